"""Repeat the extrapolation and gap experiments on fresh data, since 20 points can mislead.

python benchmarks/dropout_seeds.py [--seeds 8] [--no-nuts]
"""

import argparse

import pandas as pd
from threadpoolctl import threadpool_limits

from bayesbook.comparisons.dropout import experiments
from bayesbook.comparisons.mc_dropout import Plan, quietly


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--seeds", type=int, default=8)
    parser.add_argument("--no-nuts", dest="nuts", action="store_false", help="skip the slow part")
    given = parser.parse_args()
    plans = [Plan(steps=experiments.STEPS, nuts=given.nuts, seed=s) for s in range(given.seeds)]
    for experiment in (experiments.extrapolation, experiments.gap):
        runs = [experiment(plan, quietly) for plan in plans]
        print(runs[0].question)
        if given.nuts:
            done = sum(run.contests["here"].details["nuts-network"]["converged"] for run in runs)
            print(f"NUTS converged in {done} of {len(runs)} runs.")
        rows = pd.DataFrame([row for run in runs for row in run.table])
        summary = rows.groupby("method", sort=False).agg(["mean", "sem", "min", "max"])
        print(summary.stack().round(3).to_string(), end="\n\n")


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
