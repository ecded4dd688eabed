"""Whatever runs a calibration, and however it is interrupted, the records are the same.

The scenario and its prior come from a plugin, which no worker could import.
"""

import json
import os
import runpy
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import numpy as np
import psutil
import pytest
from distributed import LocalCluster

import bayesbook
from bayesbook.analytic.priors.base import FAMILIES
from bayesbook.api import calibrating
from bayesbook.comparisons.calibration import workers
from bayesbook.comparisons.scenarios import SCENARIOS
from bayesbook.models import beta_bernoulli

RUNS = 100
MODEL = Path(__file__).parents[3] / "benchmarks/models/regression.py"
PLUGIN = """
from dataclasses import replace

from scipy import stats

from bayesbook.analytic.priors.base import Positive, Prior
from bayesbook.comparisons.scenarios import find, register


class Ramp(Prior):
    a: Positive

    def scipy(self):
        return stats.powerlaw(self.a)

    @staticmethod
    def logp(value, a):
        import pymc as pm

        return pm.math.log(a) + (a - 1) * pm.math.log(value)


register(replace(find("beta-bernoulli"), name="bent-coin", example_priors={"theta": Ramp(3)}))
"""


@pytest.fixture(scope="module")
def plugin(tmp_path_factory):
    (path := tmp_path_factory.mktemp("plugin") / "bent.py").write_text(PLUGIN)
    runpy.run_path(str(path))
    yield path
    del SCENARIOS["bent-coin"], FAMILIES["Ramp"]


def in_threads(scenario="bent-coin", **options):
    with ThreadPoolExecutor(2) as executor:
        return bayesbook.calibrate(scenario, executor=executor, **{"runs": RUNS} | options)


@pytest.fixture(scope="module")
def expected(plugin):
    result = in_threads()
    assert result.verdict == "agree"
    assert result.judgement.records["run"].tolist() == list(range(RUNS))
    return result


def same(result, expected):
    return np.array_equal(result.judgement.records, expected.judgement.records)


class Once:
    """Progress that is recorded, and does something when the first batch arrives."""

    def __init__(self, act):
        self.act, self.seen = act, []

    def __call__(self, done, total):
        self.seen.append(done)
        if len(self.seen) == 1:
            self.act()


def interrupt():
    raise KeyboardInterrupt


def test_another_seed_gives_other_runs(expected):
    other = in_threads(seed=1, runs=20).judgement.records
    assert not np.array_equal(other["ranks"], expected.judgement.records["ranks"][:20])


@pytest.mark.long
def test_the_default_pool_survives_a_killed_worker(expected, monkeypatch):
    monkeypatch.setenv("LOKY_MAX_CPU_COUNT", "1")
    before = set(psutil.Process().children())

    def kill():
        new = set(psutil.Process().children()) - before
        (worker,) = [each for each in new if "popen_loky" in " ".join(each.cmdline())]
        worker.kill()

    result = bayesbook.calibrate("bent-coin", runs=RUNS, advance=(progress := Once(kill)))
    assert same(result, expected)
    assert progress.seen == [20, 40, 60, 80, 100]


def hold_later_batches(executor, gate):
    """Make each batch but the first wait for the file `gate`, so that some are sure to be lost."""
    submit, first_future = executor.submit, None

    def run_after_gate(work, *args):
        while not gate.exists():
            time.sleep(0.01)
        return work(*args)

    def submit_held(work, *args):
        nonlocal first_future
        if first_future is not None:
            return submit(run_after_gate, work, *args)
        first_future = submit(work, *args)
        first_future.result()
        return first_future

    executor.submit = submit_held


@pytest.mark.long
def test_a_dask_cluster_survives_a_killed_worker(expected, plugin, run, tmp_path, monkeypatch):
    monkeypatch.setattr(workers, "CONNECT_TIMEOUT_SECONDS", 10**6)
    gate = tmp_path / "gate"
    options = {"host": "127.0.0.1", "dashboard_address": None, "silence_logs": 100}
    options["scheduler_kwargs"] = {"dashboard": False, "dashboard_address": "127.0.0.1:0"}
    with LocalCluster(n_workers=2, threads_per_worker=1, **options) as cluster:
        address = cluster.scheduler_address
        family = [me := psutil.Process(), *me.children()]
        listening = [c for each in family for c in each.net_connections() if c.status == "LISTEN"]
        assert {each.laddr.ip for each in listening} == {"127.0.0.1"}

        def kill():
            while not any(each.processing for each in cluster.scheduler.workers.values()):
                time.sleep(0.01)
            busiest = max(cluster.scheduler.workers.values(), key=lambda w: len(w.processing))
            os.kill(busiest.pid, signal.SIGKILL)
            gate.touch()

        with workers.cluster(address) as executor:
            progress = Once(kill)
            hold_later_batches(executor, gate)
            result = bayesbook.calibrate(
                "bent-coin", runs=RUNS, executor=executor, advance=progress
            )
        words = "--plugin", plugin, "--runs", RUNS, "--scheduler", address, "--json"
        facts = json.loads(run("calibrate", "bent-coin", *words).stdout)
        own = json.loads(run("calibrate", MODEL, "--runs", 20, *words[-3:]).stdout)
    assert own["quantities"] == in_threads(MODEL, runs=20).to_dict()["quantities"]
    assert same(result, expected)
    assert progress.seen == [20, 40, 60, 80, 100]
    assert facts == expected.to_dict()


INTERRUPT_AFTER_FIRST_SAVE = """
import os, signal
from bayesbook.api import checkpoint
from bayesbook.cli import main

def save_and_interrupt(self):
    checkpoint.Checkpoint._save = save
    save(self)
    os.killpg(0, signal.SIGINT)  # as a terminal does, to the workers too

# A suite run in the background would pass on its deafness to Ctrl-C.
signal.signal(signal.SIGINT, signal.default_int_handler)
save = checkpoint.Checkpoint._save
checkpoint.Checkpoint._save = save_and_interrupt
checkpoint.SAVE_EVERY = -1
main()
"""


def test_ctrl_c_then_resume(expected, plugin, tmp_path):
    words = "calibrate", "bent-coin", "--plugin", plugin, "--runs", "99999", "--out", tmp_path
    command = subprocess.run(
        [sys.executable, "-c", INTERRUPT_AFTER_FIRST_SAVE, *words],
        env=os.environ | {"LOKY_MAX_CPU_COUNT": "1"},
        stderr=subprocess.PIPE,
        text=True,
        start_new_session=True,
    )
    said = command.stderr
    assert command.returncode == 130
    assert said.startswith("Interrupted")
    assert len(said.splitlines()) == 1
    result = in_threads(checkpoint=tmp_path)
    assert result.resumed >= 20
    assert same(result, expected)


@pytest.fixture
def half_done(plugin, tmp_path):
    with pytest.raises(KeyboardInterrupt):
        in_threads(checkpoint=tmp_path, advance=Once(interrupt))
    (path,) = tmp_path.iterdir()
    return path


def test_resuming_makes_only_the_missing_runs(expected, half_done):
    result = in_threads(checkpoint=half_done.parent, advance=(progress := Once(list)))
    assert (result.resumed, progress.seen) == (20, [40, 60, 80, 100])
    assert same(result, expected)
    assert not half_done.exists()


def test_runs_of_a_model_that_has_since_changed_are_not_resumed(half_done):
    edited = replace(
        SCENARIOS["bent-coin"], model=lambda priors, data: beta_bernoulli.model(priors, data + data)
    )
    result = in_threads(edited, checkpoint=half_done.parent, runs=20)
    assert result.resumed == 0
    assert "another version of the model" in result.notes[0]


def test_another_calibration_leaves_the_saved_runs_alone(half_done):
    before = half_done.read_bytes()
    assert in_threads(checkpoint=half_done.parent, seed=1, runs=20).resumed == 0
    assert half_done.read_bytes() == before


def test_a_damaged_checkpoint_is_made_afresh(expected, half_done):
    half_done.write_bytes(half_done.read_bytes()[:-50])
    result = in_threads(checkpoint=half_done.parent, runs=20)
    assert "could not be read" in result.notes[0]
    assert np.array_equal(result.judgement.records, expected.judgement.records[:20])


def test_workers_that_keep_dying_get_one_message(plugin, monkeypatch):
    def doomed(runs):
        return ThreadPoolExecutor(1, initializer=sys.exit)

    monkeypatch.setattr(calibrating, "this_machine", doomed)
    with pytest.raises(bayesbook.InputError, match="workers were lost"):
        bayesbook.calibrate("bent-coin", runs=1)
