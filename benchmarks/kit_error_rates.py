"""False alarms and catches for the targets, for weighted draws, and for two sets of draws.

usage: python benchmarks/kit_error_rates.py [--runs 400] [--seed 0] [weighted] [two-sets] [targets]

A target gets `runs` / dim runs, so that each costs about the same, and at least 2. A tenth as many
runs, and again at least 2, have their first coordinate shifted by a quarter of its
interquartile range.
"""

import argparse
import zlib
from collections import Counter

import numpy as np
from known_chains import ar1, metropolis
from scipy import stats

from bayesbook import check, targets

NORMAL, BANANA = targets.get("normal"), targets.get("banana")


def importance(rng, proposal):
    x = proposal.rvs((10_000, 1), random_state=rng)
    return x, NORMAL, {"log_weights": NORMAL.logp(x) - proposal.logpdf(x[:, 0])}


def reweighted_chain(rng):
    x = 1.3 * ar1(rng, 0.5, (4, 2500))
    return x[..., None], NORMAL, {"log_weights": (x / 1.3) ** 2 / 2 - x**2 / 2}


def smc(rng):
    """Resampled once on the way from Normal(0, 3), with no move, and weighted for the rest."""
    x = rng.normal(0, 3, 10_000)
    weights = np.exp(x**2 / 18 - x**2 / 4.5)
    x = np.repeat(x, rng.multinomial(len(x), weights / weights.sum()))
    return x[:, None], NORMAL, {"log_weights": x**2 / 4.5 - x**2 / 2}


def nested(rng, live=500):
    """Perfect nested sampling of a standard normal in two dimensions, from a disc of radius 30."""
    count = 16 * live
    radii = 30 * np.exp(-np.cumsum(rng.exponential(1 / live, count)) / 2)
    x = radii[:, None] * stats.uniform_direction(2).rvs(count, random_state=rng)
    log_weights = -(radii**2) / 2 - np.arange(count) / live
    return x, stats.multivariate_normal(np.zeros(2)), {"log_weights": log_weights}


def bananas(rng, *sizes):
    return *(BANANA.draw(size, rng) for size in sizes), {}


GROUPS = {
    "weighted": {
        "importance, a wide t": lambda rng: importance(rng, stats.t(4, 1, 2)),
        "importance, sd 0.8 (k = 0.36)": lambda rng: importance(rng, stats.norm(0, 0.8)),
        "importance, sd 0.72 (k = 0.48)": lambda rng: importance(rng, stats.norm(0, 0.72)),
        "importance, sd 0.65 (k = 0.58)": lambda rng: importance(rng, stats.norm(0, 0.65)),
        "importance, off by 1 sd": lambda rng: importance(rng, stats.norm(1)),
        "reweighted AR(1) chains": reweighted_chain,
        "SMC": smc,
        "nested sampling": nested,
    },
    "two-sets": {
        "`banana`, 4,000 against 1,000": lambda rng: bananas(rng, 4000, 1000),
        "4,000 against Metropolis": lambda rng: (
            NORMAL.draw(4000, rng),
            metropolis(rng, 2.4, (4, 2000)),
            {},
        ),
        "AR(1) against AR(1)": lambda rng: (
            ar1(rng, 0.5, (4, 1000))[..., None],
            ar1(rng, 0.8, (4, 4000)),
            {},
        ),
    },
    "targets": {
        name: lambda rng, name=name: (targets.get(name).draw(2000, rng), name, {})
        for name in targets.names()
    },
}


def verdict(make, rng, shift):
    x, reference, options = make(rng)
    x[..., 0] += shift * (1.35 if options else stats.iqr(x[..., 0]))  # 1.35 is a Normal's
    return check(x, reference, **options).verdict


def share(verdicts):
    unsure = f" ({n} inconclusive)" if (n := verdicts["inconclusive"]) else ""
    return f"{verdicts['disagree']:,} of {verdicts.total():,}{unsure}"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("groups", nargs="*", default=[*GROUPS])
    parser.add_argument("--runs", type=int, default=400)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    for group in options.groups:
        totals = Counter(), Counter()
        for name, make in GROUPS[group].items():
            rng = np.random.default_rng(zlib.crc32(name.encode(), options.seed))
            runs = options.runs // (targets.get(name).dim if group == "targets" else 1)
            right = Counter(verdict(make, rng, 0) for _ in range(max(runs, 2)))
            wrong = Counter(verdict(make, rng, 0.25) for _ in range(max(runs // 10, 2)))
            totals = totals[0] + right, totals[1] + wrong
            print(f"| {name} | {share(right)} | {share(wrong)} |", flush=True)
        low, high = stats.binomtest(totals[0]["disagree"], totals[0].total()).proportion_ci()
        print(
            f"| {group} | {share(totals[0])}, {low:.3%} to {high:.3%} | {share(totals[1])} |",
            flush=True,
        )


if __name__ == "__main__":
    main()
