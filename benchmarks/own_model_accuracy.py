"""Is the stated error honest? `exact` on every model of the zoo, against its known answer.

    python benchmarks/own_model_accuracy.py [NAME ...]

A miss is measured in standard errors: `reference_error` times the sd, with the answer's own error.
"""

import sys
import time
from collections import defaultdict

import numpy as np
from model_zoo import MODELS, answers
from scipy import stats

import bayesbook

STORED_DIGITS = 1e-6  # in sds; what rounding leaves of a stored closed form
# The known answers integrate the density as written. These priors keep only their ordered part,
# whose mass is that of the gaps between neighbours being positive.
PRIOR_MASSES = {
    "poisson_mixture": 0.5,
    "ordinal_regression": stats.multivariate_normal.cdf([1, 1], cov=[[8, -4], [-4, 8]]),
    "potential_constraint": stats.norm.cdf(1, scale=2**0.5),
}


def misses(facts, answer):
    """The largest miss of a mean or an sd, and how many moments are absent or invented."""
    worst, absent, invented = 0.0, 0, 0
    for label, known in answer["moments"].items():
        found = facts["parameters"][label]["exact"]
        scale = known["sd"] or (found["q975"] - found["q025"]) / 4
        for moment in ("mean", "sd"):
            if known[moment] is None:
                invented += found[moment] is not None and "log_evidence" in answer
            elif found[moment] is None:
                absent += 1
            else:
                own = max(facts["reference_error"], STORED_DIGITS) * scale
                error = np.hypot(own, known[f"{moment}_error"] or 0)
                worst = max(worst, abs(found[moment] - known[moment]) / (error or 1e-12))
    return worst, absent, invented


def main(names):
    known, kinds = answers(), defaultdict(list)
    for name in names or MODELS:
        start = time.perf_counter()
        facts = bayesbook.exact(MODELS[name].build).to_dict()
        line, row = f"{name}: {facts['reference']}, {time.perf_counter() - start:.0f} s", None
        if facts["reference"] == "none":
            line += f", {facts['reason'].split(';')[0]}"
        else:
            pair = facts["log_evidence"], known[name].get("log_evidence")
            gap = 0 if None in pair else abs(pair[0] + np.log(PRIOR_MASSES.get(name, 1)) - pair[1])
            row = facts["reference_error"], *misses(facts, known[name]), gap
            line += (
                ", error {:.4f} sd, miss {:.1f}, {} absent, {} invented, evidence {:.3f}".format(
                    *row
                )
            )
        kinds[MODELS[name].kind].append(row)
        print(line, file=sys.stderr, flush=True)
    print("| kind | answered | largest stated error, sds | largest miss, standard errors |")
    print("| --- | --- | --- | --- |")
    for kind, rows in [*kinds.items(), ("all", [row for each in kinds.values() for row in each])]:
        error, miss = np.max([row[:2] for row in rows if row] or [[np.nan] * 2], axis=0)
        print(f"| {kind} | {sum(map(bool, rows))} of {len(rows)} | {error:.4f} | {miss:.1f} |")


if __name__ == "__main__":
    main(sys.argv[1:])
