"""Work that a worker does not finish falls to the caller."""

import os
import subprocess
import sys
import time

import loky
import pytest

from bayesbook.models.sampler import workers


@pytest.fixture(autouse=True)
def two_cores(monkeypatch):
    monkeypatch.setattr(workers, "count_cores", lambda: 2)


def until_it_exists(path):
    while not path.exists():
        time.sleep(0.01)


def test_a_begun_task_is_waited_for_and_a_waiting_one_is_withdrawn(tmp_path):
    def work(name):
        (tmp_path / name).touch()
        while not (tmp_path / "go on").exists():
            time.sleep(0.01)
        return os.getpid()

    with workers.offered(work, ["first", "second"]) as taken:
        until_it_exists(tmp_path / "first")
        assert taken("second") is None
        (tmp_path / "go on").touch()
        assert taken("first") not in (None, os.getpid())
    assert not (tmp_path / "second").exists()


@pytest.mark.parametrize("failure", [lambda: 1 / 0, lambda: os._exit(1)], ids=["raises", "dies"])
def test_a_failed_task_is_the_callers(failure, tmp_path):
    def work(path):
        path.touch()
        return failure()

    with workers.offered(work, [tmp_path / "begun"]) as taken:
        until_it_exists(tmp_path / "begun")
        assert taken(tmp_path / "begun") is None


def test_an_interruption_does_not_wait_for_the_workers(tmp_path):
    def endless(path):
        path.touch()
        time.sleep(10**6)

    with pytest.raises(KeyboardInterrupt), workers.offered(endless, [tmp_path / "begun"]):  # noqa: PT012
        until_it_exists(tmp_path / "begun")
        raise KeyboardInterrupt


def run_in_worker(path, exit_code=None):
    """Return the process ID of the worker that touched `path`, or None if it exited instead."""

    def work(path):
        path.touch()
        return os.getpid() if exit_code is None else os._exit(exit_code)

    with workers.offered(work, [path]) as taken:
        until_it_exists(path)
        return taken(path)


def test_a_worker_is_reused_until_it_dies(tmp_path):
    first_pid = run_in_worker(tmp_path / "first")
    assert run_in_worker(tmp_path / "second") == first_pid
    assert run_in_worker(tmp_path / "fatal", exit_code=1) is None
    assert run_in_worker(tmp_path / "third") not in (None, first_pid)


def test_the_pool_is_independent_of_the_callers_reusable_executor(tmp_path):
    executor = loky.get_reusable_executor(1, timeout=None)
    callers_pid = executor.submit(os.getpid).result()
    own_pid = run_in_worker(tmp_path / "first")
    with pytest.raises(KeyboardInterrupt), workers.offered(str, ["task"]):
        raise KeyboardInterrupt
    assert executor.submit(os.getpid).result() == callers_pid != own_pid

    own_pid = run_in_worker(tmp_path / "second")
    loky.get_reusable_executor(1, timeout=5).shutdown(kill_workers=True)
    assert run_in_worker(tmp_path / "third") == own_pid
    with pytest.raises(RuntimeError, match="after shutdown"):  # the effect of sharing an executor
        executor.submit(os.getpid)


USE_JOBLIB = """
import joblib, numpy
import {module}
parallel = joblib.Parallel(2, idle_worker_timeout=10**6)
parallel(joblib.delayed(numpy.sum)(numpy.ones(10**6)) for _ in range(2))
from joblib.externals.loky.backend import get_context
print(type(get_context()).__module__)

from bayesbook.models.sampler import workers
workers.IDLE_SECONDS = None
print(workers._get_pool(1).submit(abs, -3).result())
"""


@pytest.mark.parametrize(
    ("module", "is_intact"), [("bayesbook.comparisons.calibration.workers", True), ("loky", False)]
)
def test_importing_the_pools_leaves_joblib_its_own_processes(module, is_intact):
    command = [sys.executable, "-c", USE_JOBLIB.format(module=module)]
    process = subprocess.run(command, capture_output=True, text=True, check=True)
    context_module, result = process.stdout.split()
    assert (context_module.startswith("joblib."), result) == (is_intact, "3")
    if is_intact:
        assert process.stderr == ""
