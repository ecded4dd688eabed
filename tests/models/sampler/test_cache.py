"""The cache of compiled functions must never change a result."""

import os
from functools import partial

import numba
import pytest

import bayesbook
from bayesbook.analytic.rows import Rows
from bayesbook.analytic.summaries import SufficientStatistics
from bayesbook.comparisons.scenarios import SCENARIOS
from bayesbook.models.sampler import cache, kernels, workers


@pytest.fixture
def fresh(monkeypatch, tmp_path):
    """Calls a function as a new process would, and counts how often it has been compiled."""
    monkeypatch.setenv("BAYESBOOK_CACHE", str(tmp_path / "cache"))
    asked = []

    def call(fingerprint="seven"):
        def names():
            asked.append(fingerprint)
            return {"factor": 7}

        monkeypatch.setattr(cache, "_in_memory", {})
        text = "def function(x):\n    return factor * x\n"
        (function,) = cache.compiled([cache.Source("int64(int64)", text, names, fingerprint)])
        return function.ctypes(6), len(asked)

    return call


def test_stored_code_is_used_again_and_bad_files_are_replaced(fresh, tmp_path, monkeypatch):
    assert fresh() == fresh() == (42, 1)
    (file,) = (tmp_path / "cache").iterdir()
    stored = file.read_bytes()
    flipped = bytearray(stored)
    flipped[len(stored) // 2] ^= 1
    for count, damaged in enumerate([b"", stored[:-1], flipped], 2):
        file.write_bytes(damaged)
        assert fresh() == fresh() == (42, count)

    monkeypatch.setattr(cache, "_toolchain", lambda: "after an upgrade")
    assert fresh() == (42, 5)
    monkeypatch.setenv("BAYESBOOK_CACHE", str(file / "not a folder"))
    assert fresh() == (42, 6)


def test_a_users_folder_for_numba_is_neither_used_nor_changed(fresh, tmp_path, monkeypatch):
    monkeypatch.setattr(numba.config, "CACHE_DIR", theirs := str(tmp_path / "theirs"))
    assert fresh() == fresh() == (42, 1)
    assert theirs == numba.config.CACHE_DIR
    assert not (tmp_path / "theirs").exists()


def test_a_function_with_no_fingerprint_is_kept_nowhere(fresh, tmp_path):
    assert [fresh(None), fresh(None)] == [(42, 1), (42, 2)]
    assert not list(tmp_path.iterdir())


def test_only_the_files_last_used_are_kept(fresh, tmp_path, monkeypatch):
    monkeypatch.setattr(cache, "MOST_FILES", 2)

    def an_hour_later(name):  # two calls can fall within one tick of the file system's clock
        for file in tmp_path.glob("cache/*"):
            os.utime(file, (earlier := file.stat().st_mtime - 3600, earlier))
        return fresh(name)[1]

    assert [an_hour_later(name) for name in "abacab"] == [1, 2, 2, 3, 3, 4]
    assert len(list((tmp_path / "cache").iterdir())) == 2


def test_functions_from_workers_are_each_their_own(tmp_path, monkeypatch):
    monkeypatch.setenv("BAYESBOOK_CACHE", str(tmp_path))
    monkeypatch.setattr(workers, "count_cores", lambda: 2)
    text = "def function(x):\n    return x + k\n"
    sources = [cache.Source("int64(int64)", text, partial(dict, k=k), f"k={k}") for k in range(4)]
    assert [function.ctypes(10) for function in cache.compiled(sources)] == [10, 11, 12, 13]
    assert len(list(tmp_path.iterdir())) == 4


def test_the_files_hold_none_of_the_data():
    data = [123456.789, 123457.5]
    bayesbook.compare("gaussian-gaussian", data, sigma=2, draws=200)
    stored = b"".join(file.read_bytes() for file in cache.folder().glob("*.model"))
    assert stored
    assert not any(value.tobytes() in stored for value in SufficientStatistics.of(Rows.of(data)).y)


@pytest.mark.parametrize("scenario", SCENARIOS)
def test_each_example_is_stored_and_gives_the_same_draws_again(scenario, monkeypatch):
    monkeypatch.setattr(cache, "_in_memory", {})
    first = bayesbook.compare(scenario, draws=200).summary()
    monkeypatch.setattr(cache, "_in_memory", {})
    monkeypatch.delattr(kernels._Graph, "function")
    assert bayesbook.compare(scenario, draws=200).summary().equals(first)
