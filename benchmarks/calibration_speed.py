"""Time calibration against simuk on the same models, and measure its memory.

    python benchmarks/calibration_speed.py [CASE ...] [--runs 1000] [--simuk-runs N] [--trial 12]

The cases are the built-in regression, and the unmodified model files in `models/`. Each time is
that of a whole process. simuk gets the shortest chain that ours ever starts with, 100 warm-up steps
and 312 draws, and it is credited with its fastest sampler, which a short trial of each finds. It
has no parallel mode, so ours is also timed on one worker.
"""

import argparse
import os
import runpy
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import psutil

FILES = {path.stem: path for path in sorted(Path(__file__).with_name("models").glob("*.py"))}
CASES = ["linear-regression", *FILES]
SIMUK_SETTINGS = {
    "nutpie": {"nuts_sampler": "nutpie"},
    "PyMC's NUTS, numba": {"nuts_sampler": "pymc", "compile_kwargs": {"mode": "NUMBA"}},
    "PyMC's NUTS, C": {"nuts_sampler": "pymc", "compile_kwargs": {"mode": "CVM"}},
}


def built_in():
    """The built-in regression, as a user of simuk would write it."""
    import numpy as np
    import pymc as pm

    x = np.linspace(0, 5, 20)
    with pm.Model() as model:
        intercept, weight = pm.Normal("intercept", 0, 10), pm.Normal("weight", 0, 10)
        pm.Normal("y", intercept + weight * x, 0.5, observed=pm.Data("outcomes", 2 * x + 1))
    return model


def run_simuk(case, setting, runs):
    import simuk

    model = runpy.run_path(FILES[case])["model"] if case in FILES else built_in()
    chain = {"draws": 312, "tune": 100, "chains": 1, "cores": 1, **SIMUK_SETTINGS[setting]}
    options = {"sample_kwargs": chain, "seed": 0, "keep_fits": False, "progress_bar": False}
    calibration = simuk.SBC(model, num_simulations=runs, **options)
    calibration.run_simulations()
    if calibration.simulations["prior_sbc"].sizes["draw"] != runs:
        sys.exit("simuk stopped early")


def measure(command, **environment):
    """Seconds, and the peak resident MB of the process and its workers together."""
    start, peak = time.perf_counter(), 0
    options = {"env": os.environ | environment, "stdout": subprocess.DEVNULL}
    with psutil.Popen([sys.executable, *map(str, command)], **options) as process:
        while process.poll() is None:
            with suppress(psutil.Error):
                family = [process, *process.children(recursive=True)]
                peak = max(peak, sum(each.memory_info().rss for each in family))
            time.sleep(0.05)
    if process.returncode not in (0, 3):
        sys.exit(f"{command} ended with status {process.returncode}")
    return time.perf_counter() - start, peak / 2**20


def theirs(case, setting, runs):
    return measure([__file__, case, "--simuk", setting, "--runs", runs])


def fastest_setting(case, trial):
    """By the time of further refits, so that neither imports nor a first compile count."""
    each = {}
    for setting in SIMUK_SETTINGS:
        theirs(case, setting, 2)  # fills PyTensor's cache
        each[setting] = (theirs(case, setting, 2 + trial)[0] - theirs(case, setting, 2)[0]) / trial
        print(f"{case}: simuk, {setting}: {each[setting]:.2f} s a refit", file=sys.stderr)
    return min(each, key=each.get)


def simuk_row(case, setting, runs, timed):
    """With fewer runs `timed`, only the refits are scaled up, and start-up counts once."""
    if timed >= runs:
        return f"simuk, {setting}", (runs, *theirs(case, setting, runs))
    theirs(case, setting, 2)  # fills PyTensor's cache
    (start, _), (seconds, memory) = theirs(case, setting, 2), theirs(case, setting, timed)
    scaled = start + (seconds - start) * (runs - 2) / (timed - 2)
    return f"simuk, {setting}, timed on {timed} runs and scaled", (runs, scaled, memory)


def our_rows(case, runs):
    with TemporaryDirectory() as scratch:

        def ours(runs, *words, **environment):
            command = ["-m", "bayesbook", "calibrate", FILES.get(case, case), "--runs", runs]
            return runs, *measure([*command, *words], BAYESBOOK_CACHE=scratch, **environment)

        rows = {
            "bayesbook, first use, so compiling": ours(runs, "--json"),
            "bayesbook": ours(runs, "--json"),
            "bayesbook, with its figure and files": ours(runs, "--out", scratch),
            "bayesbook, one worker": ours(runs, "--json", LOKY_MAX_CPU_COUNT="1"),
        }
        if case not in FILES:
            rows["bayesbook, ten times the runs"] = ours(10 * runs, "--json")
    return rows


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("cases", nargs="*", choices=CASES, help="by default, all")
    parser.add_argument("--runs", type=int, default=1000)
    parser.add_argument("--simuk-runs", type=int, help="time simuk on fewer runs, and scale up")
    parser.add_argument("--trial", type=int, default=12, help="refits to try each setting on")
    parser.add_argument("--setting", choices=SIMUK_SETTINGS, help="simuk's, in place of a trial")
    parser.add_argument("--simuk", choices=SIMUK_SETTINGS, help="run only simuk, in this setting")
    given = parser.parse_args()
    runs = given.runs
    if given.simuk:
        return run_simuk(given.cases[0], given.simuk, runs)
    if given.simuk_runs is not None and given.simuk_runs < 10:
        parser.error("--simuk-runs must be at least 10")
    print("| model | program | runs | seconds | times as fast as simuk | peak MB, all processes |")
    print("| --- | --- | --- | --- | --- | --- |")
    for case in given.cases or CASES:
        rows = our_rows(case, runs)
        setting = given.setting or fastest_setting(case, given.trial)
        name, peer = simuk_row(case, setting, runs, given.simuk_runs or runs)
        for program, (count, seconds, memory) in (rows | {name: peer}).items():
            ratio = f"{peer[1] / seconds:.1f}" if count == runs else ""
            print(f"| {case} | {program} | {count:,} | {seconds:.1f} | {ratio} | {memory:,.0f} |")
    return None


if __name__ == "__main__":
    main()
