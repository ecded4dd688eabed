"""What becomes of an earlier result's files when a run takes their names."""

import json
import os
from pathlib import Path

import pandas as pd
import pytest

from bayesbook.cli.saving import Files, save

FIRST = {"n": 3, "priors": {"mu": "Flat()"}, "data": {"digest": "a"}, "seed": 0}


def contents(folder):
    return {path.name: path.read_text() for path in folder.iterdir()}


def test_other_flips_keep_the_earlier_json_and_a_rerun_adds_nothing(run):
    def exact(flips):
        return run("exact", "beta-bernoulli", "--data", flips, "--out", "out", "--json")

    first = json.loads(exact("HHT").stdout)
    note = exact("HTT").stderr
    (kept,) = Path("out").glob("beta-bernoulli-exact.*.json")
    assert json.loads(kept.read_text()) == first
    assert kept.name in note
    assert "kept" not in exact("HTT").stderr
    assert len(list(Path("out").iterdir())) == 3


@pytest.mark.parametrize(
    ("change", "keeps"),
    [
        *(({key: "other"}, True) for key in ("data", "n", "priors", "known", "state", "digest")),
        ({"methods": {"mc-dropout": {"hidden": [9]}}}, True),
        ({"methods": {"mc-dropout": {"seconds": 2}}}, False),
        ({"seed": 1}, False),
    ],
)
def test_only_other_data_or_priors_keep_the_json(tmp_path, change, keeps):
    for facts in (FIRST, FIRST | change):
        save(tmp_path, Files("a", facts))
    assert len(contents(tmp_path)) == 1 + keeps
    assert json.loads(contents(tmp_path)["a.json"]) == FIRST | change


@pytest.mark.parametrize("text", ["", "[1]", '{"n": 3', '{"n": 3, "priors": {"mu": "Flat()"}}'])
def test_a_json_that_does_not_show_its_data_is_kept(tmp_path, text):
    (tmp_path / "a.json").write_text(text)
    save(tmp_path, Files("a", FIRST))
    assert text in contents(tmp_path).values()


def test_going_back_and_forth_keeps_each_result_once(tmp_path):
    for n in (1, 2) * 4:
        save(tmp_path, Files("a", FIRST | {"n": n}))
    assert len(contents(tmp_path)) == 3


def test_stale_companions_are_renamed_with_a_note(tmp_path, capsys):
    table, pages = pd.DataFrame({"mean": [1.5]}), {"a.html": "page", "a-check.html": "another's"}
    save(tmp_path, Files("a", FIRST, predictions=table, pages=pages))
    before = contents(tmp_path)
    save(tmp_path, Files("a", FIRST))
    assert contents(tmp_path) == before
    save(tmp_path, Files("a", FIRST | {"n": 4}))
    after, notes = contents(tmp_path), capsys.readouterr().err
    assert set(before.values()) < set(after.values())
    assert before.keys() & after.keys() == {"a.json", "a-check.html"}
    assert all(name in notes for name in after.keys() - before.keys())


def test_a_failed_save_renames_nothing(tmp_path):
    save(tmp_path, Files("a", FIRST))
    before = contents(tmp_path)
    with pytest.raises(TypeError):
        save(tmp_path, Files("a", FIRST | {"n": 4}), Files("b", {"no JSON": object()}))
    assert contents(tmp_path) == before


@pytest.mark.skipif(not Path("/dev/fd").exists(), reason="names a pipe by its descriptor")
def test_the_table_to_predict_at_may_be_a_pipe(run):
    reader, writer = os.pipe()
    os.write(writer, b"x\n1\n2\n")
    os.close(writer)
    done = run("exact", "linear-regression", "--predict", f"/dev/fd/{reader}", "--json")
    os.close(reader)
    assert [row["x"] for row in json.loads(done.stdout)["predictions"]] == [1, 2]
