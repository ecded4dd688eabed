"""Do the paired standard errors match the scatter of differences over fresh test rows?

    python benchmarks/dropout_errors.py [--repeats 2000]

Two methods have independent errors of the same size in their means, so no score truly differs. In
the last case one is also too narrow and the other as much too wide by log-likelihood, which skews
the differences; only that score is then equal.
"""

import argparse

import numpy as np
from scipy import optimize, stats

from bayesbook.comparisons.dropout.differences import paired
from bayesbook.comparisons.dropout.scores import of_normal

POOL = 1_000_000
SCORES = "rmse", "log_likelihood", "crps", "coverage95"
NARROW = 0.75
WIDE = optimize.brentq(lambda s: np.log(s / NARROW) + (s**-2 - NARROW**-2) / 2, 1, 10)
CASES = {
    "Normal noise": (stats.norm(), (1, 1), SCORES),
    "Student-t noise, ν = 5": (stats.t(5, scale=0.6**0.5), (1, 1), SCORES),
    "narrow against wide": (stats.norm(), (NARROW, WIDE), ["log_likelihood"]),
}


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--repeats", type=int, default=2000)
    repeats, rng = parser.parse_args().repeats, np.random.default_rng(0)
    print("| case | test rows | score | se / true sd | called significant |")
    print("| --- | --- | --- | --- | --- |")
    for case, (noise, widths, scores) in CASES.items():
        y = 0.8 * noise.rvs(POOL, rng)
        pair = [of_normal(rng.normal(0, 0.6, POOL), np.full(POOL, w), 0.5, y) for w in widths]
        for n in (20, 60, 500):
            samples = rng.integers(POOL, size=(repeats, n))
            runs = [paired(*(each.where(rows) for each in pair)) for rows in samples]
            for score in scores:
                gaps, ses, significant = np.transpose([run[score] for run in runs])
                ratio = np.sqrt(np.mean(ses**2)) / gaps.std()
                print(f"| {case} | {n} | {score} | {ratio:.2f} | {significant.mean():.1%} |")


if __name__ == "__main__":
    main()
