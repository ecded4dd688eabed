"""`hierarchical-normal` at ever more groups, and beside Bambi. Leave the machine otherwise idle.

usage: python benchmarks/hierarchy_speed.py [--rows N] [--groups J ...] [--beside J]

All are whole processes with warm caches. `compare` has its defaults, and its time includes the
exact answer, the verdict, the figure and the files. Bambi takes its default 1,000 draws in each of
four chains, in both of its forms. The effective draws are the smallest bulk ESS.
"""

import argparse
import json
import sys
from contextlib import chdir
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pyarrow
from pyarrow import csv
from timing import BAYESBOOK, once, warm

PEER = Path(__file__).resolve().with_name("peers") / "hierarchy.py"
FORMS = ["centred", "non-centred"]


def table(rows: int, groups: int) -> str:
    """Groups of uneven sizes, with tau = sigma = 1."""
    rng = np.random.default_rng([rows, groups])
    group = np.r_[:groups, rng.integers(groups, size=rows - groups)]
    y = rng.normal(rng.normal(5, 1, groups)[group]).round(6)
    csv.write_csv(pyarrow.table({"y": y, "group": [f"g{j}" for j in group]}), f"{groups}.csv")
    return f"{groups}.csv"


def measure(file: str, forms: list[str]) -> None:
    data = ["hierarchical-normal", file, "--y", "y", "--by", "group"]
    print(f"  exact: {warm(BAYESBOOK, 'exact', *data)}", flush=True)
    once(BAYESBOOK, "compare", *data, "--json", "--draws", 2, "--tune", 20, "--target-accept", 0.8)
    ours = once(BAYESBOOK, "compare", *data, "--out", out := Path(file).stem)
    facts = json.loads(Path(out, "hierarchical-normal.json").read_text(encoding="utf-8"))
    ess = min(each["sampled"]["ess_bulk"] for each in facts["parameters"].values())
    rate, run = ess / ours.seconds, f"4 × {facts['sampling']['draws']:,} draws, {facts['verdict']}"
    print(f"  compare: {ours}, {run}, {rate:,.1f} effective draws a second", flush=True)
    for form in forms:
        once(sys.executable, PEER, file, 10, form)
        peer = once(sys.executable, PEER, file, 1000, form)
        theirs = float(peer.output.split()[-1]) / peer.seconds
        print(f"  Bambi, {form}: {peer}, {theirs:,.1f} a second; ours is {rate / theirs:.1f} times")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=100_000)
    parser.add_argument("--groups", type=int, nargs="+", default=[100, 1000, 10_000])
    parser.add_argument("--beside", type=int, default=1000, help="the groups at which Bambi runs")
    parser.add_argument("--forms", nargs="*", choices=FORMS, default=FORMS, help="of Bambi's model")
    options = parser.parse_args()
    with TemporaryDirectory() as scratch, chdir(scratch):
        for groups in options.groups:
            print(f"{options.rows:,} rows in {groups:,} groups", flush=True)
            measure(table(options.rows, groups), options.forms * (groups == options.beside))


if __name__ == "__main__":
    main()
