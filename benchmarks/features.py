"""Each feature at its usual size and at ten times that, as a command and from Python.

usage: python benchmarks/features.py [WORD ...]    (only the features whose names have one)

The command has its default output, with any figure and files. Python prints the result. A run
before them fills the caches.
"""

import shutil
import sys
from concurrent.futures import ProcessPoolExecutor
from contextlib import chdir
from dataclasses import replace
from tempfile import TemporaryDirectory

from timing import BAYESBOOK, Timed, once
from workloads import FEATURES, Work

JUDGED = 0, 1, 3
BRIEF = {"compare": {"draws": 20, "tune": 20, "target_accept": 0.8}, "calibrate": {"runs": 40}}


def as_command(work: Work) -> list[object]:
    words: list[object] = [BAYESBOOK, work.command, *work.arguments]
    for name, value in work.options.items():
        flag = "--" + name.replace("_", "-").replace("priors", "prior")
        values = [f"{k}={v}" for k, v in value.items()] if isinstance(value, dict) else [value]
        words += [flag] if value is True else [f"{flag}={each}" for each in values]
    return words


def as_python(work: Work) -> list[object] | None:
    options, arguments = dict(work.options), ", ".join(map(repr, work.arguments))
    if "html" in options:  # Python writes no files
        return None
    if work.command == "check":
        trace, reference = options.pop("trace"), repr(options.pop("reference", None))
        if len(work.arguments) > 1:
            reference, options = f"bayesbook.exact({arguments}, **{options})", {}
        arguments = f"{trace!r}, {arguments if len(work.arguments) == 1 else reference}"
    code = f"import bayesbook; print(bayesbook.{work.command}({arguments}, **{options}))"
    return [sys.executable, "-c", code]


def afresh(command: list[object]) -> Timed:
    shutil.rmtree("results", ignore_errors=True)  # or a calibration would resume
    return once(*command, statuses=JUDGED)


def cells(work: Work) -> list[str]:
    afresh(as_command(replace(work, options=work.options | BRIEF.get(work.command, {}))))
    runs = [each and afresh(each) for each in (as_command(work), as_python(work))]
    return [f"{run.seconds:.1f} s, {run.megabytes:,.0f} MB" if run else "" for run in runs]


def prepared(place: int, factor: int) -> Work:
    return FEATURES[place].work(factor * FEATURES[place].usual)


def main(words: list[str]) -> None:
    print("| feature | usual size | command | Python | ten times: command | Python |")
    print("| --- | --- | --- | --- | --- | --- |")
    # Another process writes the files, since a child's peak memory starts at that of its parent.
    with ProcessPoolExecutor(1) as writer:
        for place, each in enumerate(FEATURES):
            if not words or any(word in each.name for word in words):
                works = (writer.submit(prepared, place, factor).result() for factor in (1, 10))
                times = " | ".join(cell for work in works for cell in cells(work))
                print(f"| {each.name} | {each.usual:,} {each.unit} | {times} |", flush=True)


if __name__ == "__main__":
    with TemporaryDirectory() as scratch, chdir(scratch):
        main(sys.argv[1:])
