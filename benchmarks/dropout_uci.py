"""Score MC dropout and its opponents, with default settings, on published UCI splits.

    BAYESBOOK_DATA=FOLDER python benchmarks/dropout_uci.py [--hidden 50] [--splits N] [NAME ...]

FOLDER/uci holds NAME.csv, with the outcome in a column `y`, and NAME.json, with each split's
`test_rows` and the `published_log_likelihood` and `published_rmse` of DropoutUncertaintyExps.
"""

import argparse
import json
import os
import sys
from pathlib import Path

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from bayesbook import tables
from bayesbook.comparisons.mc_dropout import Contest, Plan


def one_split(table, test_rows, plan):
    selection = tables.load(table.drop(index=test_rows), y="y")
    contest = Contest(selection.rows, selection.like(table.loc[test_rows]).rows, plan).run()
    contest.measure_growth()
    return contest.scores()


def mean_and_error(values):
    return f"{np.mean(values):.3f} ± {np.std(values, ddof=1) / np.sqrt(len(values)):.3f}"


def report(path, splits, plan):
    table, known = pd.read_csv(path), json.loads(path.with_suffix(".json").read_text())
    found = []
    for test_rows in known["test_rows"][:splits]:
        found.append(one_split(table, test_rows, plan))
        print(path.stem, len(found), json.dumps(found[-1]["mc-dropout"]), file=sys.stderr)
    published = {k: known[f"published_{k}"][:splits] for k in ("log_likelihood", "rmse")}
    cells = [mean_and_error(values) for values in published.values()]
    print(f"| {path.stem} | published | {' | '.join(cells)} | | | | | |")
    process = pd.DataFrame([split["exact-gp"] for split in found])["log_likelihood"]
    for method in found[0]:
        scores = pd.DataFrame([split[method] for split in found])
        gain = scores["log_likelihood"] - published["log_likelihood"]
        cells = [mean_and_error(v) for v in (scores["log_likelihood"], scores["rmse"])]
        cells += [f"{scores['coverage95'].mean():.1%}", mean_and_error(gain)]
        cells += [mean_and_error(scores["log_likelihood"] - process)]
        cells += [f"{scores[k].mean():.3g}" for k in ("epistemic_sd", "sd_far_outside")]
        print(f"| | {method} | {' | '.join(cells)} |")


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("names", nargs="*", help="data sets (default: all)")
    parser.add_argument("--splits", type=int, default=20)
    parser.add_argument("--hidden", type=int, nargs="+", help="fix the layers' widths")
    given = parser.parse_args()
    if not (folder := os.environ.get("BAYESBOOK_DATA")):
        parser.error("set BAYESBOOK_DATA to the folder that holds uci/")
    print("| set | method | log-likelihood | RMSE | 95% coverage | gain on published", end=" ")
    print("| gain on exact-gp | epistemic sd | far outside |")
    print("| --- " * 9 + "|")
    for path in sorted(Path(folder, "uci").glob("*.csv")):
        if path.stem in given.names or not given.names:
            report(path, given.splits, Plan(hidden=given.hidden and tuple(given.hidden)))


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
