"""Timing whole processes and calls, and making the tables that they read."""

import os
import subprocess
import sys
import time
import timeit
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryFile

import numpy as np
import pyarrow
from pyarrow import csv
from scipy import special

BAYESBOOK = str(Path(sys.executable).with_name("bayesbook"))


@dataclass(frozen=True)
class Timed:
    seconds: float
    megabytes: float
    output: str
    cpu_seconds: float

    def __str__(self) -> str:
        return f"{self.seconds:.2f} s, {self.megabytes:,.0f} MB"


def once(*command: object, statuses: tuple[int, ...] = (0, 3), **variables: str) -> Timed:
    """Wall time, peak memory and CPU time. Every process may keep its bytecode.

    Status 3 passes by default, as a run that only fills the caches is inconclusive.
    """
    environment = {k: v for k, v in os.environ.items() if k != "PYTHONDONTWRITEBYTECODE"}
    with TemporaryFile("w+") as output, TemporaryFile("w+") as errors:
        start = time.perf_counter()
        process = subprocess.Popen(
            list(map(str, command)), stdout=output, stderr=errors, env=environment | variables
        )
        _, status, usage = os.wait4(process.pid, 0)
        seconds, process.returncode = time.perf_counter() - start, os.waitstatus_to_exitcode(status)
        output.seek(0)
        errors.seek(0)
        if process.returncode not in statuses:
            raise RuntimeError(f"{command}: {errors.read()[-2000:]}{output.read()[-500:]}")
        cpu_seconds = usage.ru_utime + usage.ru_stime
        return Timed(seconds, usage.ru_maxrss / 1024, output.read(), cpu_seconds)


def warm(*command: object, repeats: int = 3) -> Timed:
    """The median run, after one that fills the caches."""
    return median([once(*command) for _ in range(repeats + 1)][1:])


def median(runs: Sequence[Timed]) -> Timed:
    return sorted(runs, key=lambda run: run.seconds)[len(runs) // 2]


def call(function: Callable[[], object], repeats: int = 5) -> float:
    """The median seconds of a call in this process, after a first one."""
    return float(np.median(timeit.repeat(function, number=1, repeat=repeats + 1)[1:]))


def regression_data(
    rows: int, columns: int, classes: bool = False
) -> tuple[np.ndarray, np.ndarray]:
    """Correlated predictors, and an outcome that is linear in them."""
    rng = np.random.default_rng([rows, columns])
    x = rng.normal(size=(rows, columns)) + 0.5 * rng.normal(size=(rows, 1))
    eta = 0.5 + x @ rng.normal(0, 1 / np.sqrt(columns), columns)
    return x, 1.0 * (rng.random(rows) < special.expit(eta)) if classes else rng.normal(eta)


def write_table(rows: int, columns: int, classes: bool = False) -> None:
    x, y = regression_data(rows, columns, classes)
    numbers = {"y": y.round(6)} | {f"x{j}": column.round(6) for j, column in enumerate(x.T, 1)}
    csv.write_csv(pyarrow.table(numbers), f"{rows}x{columns}{'-classes' * classes}.csv")


def table(rows: int, columns: int, classes: bool = False) -> str:
    """The name of such data as a CSV file. Another process writes it, to keep this one small:
    a child's peak memory starts at that of its parent."""
    name = f"{rows}x{columns}{'-classes' * classes}.csv"
    if not Path(name).exists():
        code = f"import timing; timing.write_table({rows}, {columns}, {classes})"
        once(sys.executable, "-c", code, PYTHONPATH=str(Path(__file__).parent))
    return name
