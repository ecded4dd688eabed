"""The verdict's false alarms and catches on correlated chains whose marginal is known.

usage: python benchmarks/verdict_power.py [--right 1000] [--wrong 100] [--stated 100]

The first table is for 4 × 10,000 draws of an AR(1) process, mapped to each marginal. The second
gives each case of `known_chains.py` the very errors that its `agree` says would be caught.
"""

import argparse
from collections import Counter, defaultdict

import numpy as np
from known_chains import CASES, ar1, draws_and_exact
from scipy import special, stats

import bayesbook

MARGINALS = {"normal": stats.norm(), "skewed": stats.lognorm(0.5), "Cauchy": stats.cauchy()}


def chains(
    exact: stats.rv_continuous, rho: float, rng: np.random.Generator, fault: str
) -> np.ndarray:
    z = ar1(rng, rho)
    shift, scale = {"shift": (0.05, 1), "narrow": (0, 0.97), "wide": (0, 1.03)}.get(fault, (0, 1))
    if fault == "clipped":
        z = np.minimum(z, special.ndtri(0.99))
    if not np.isfinite(exact.std()):  # with no sd to measure by, spoil the normal scores
        return exact.ppf(special.ndtr(shift + scale * z))
    return exact.mean() + shift * exact.std() + scale * (exact.ppf(special.ndtr(z)) - exact.mean())


def check(draws, exact):
    return bayesbook.check({"a": draws}, {"a": exact})


def print_row(*cells):
    print(f"| {' | '.join(cells)} |", flush=True)


def disagreements(verdicts: Counter) -> str:
    unsure = f" ({n} inconclusive)" if (n := verdicts["inconclusive"]) else ""
    return f"{verdicts['disagree']:,} of {verdicts.total():,}{unsure}"


def fixed_faults(right: int, wrong: int) -> None:
    runs = {"none": right} | dict.fromkeys(("shift", "narrow", "wide", "clipped"), wrong)
    rng = np.random.default_rng(0)
    print_row("marginal", *runs)
    for name, exact in MARGINALS.items():
        counts = [
            Counter(
                check(chains(exact, rho, rng, fault), exact).verdict
                for rho in (-0.4, 0, 0.5)
                for _ in range(total)
            )
            for fault, total in runs.items()
        ]
        print_row(name, *map(disagreements, counts))


def stated_faults(runs: int) -> None:
    """The power that one run states is tried on the next run, whose draws are independent."""
    stated, verdicts = defaultdict(list), defaultdict(Counter)
    for index in range(runs + 1):
        for case in CASES:
            for power in stated[case][-1:]:
                faults = {"shift": power["shift"], "scale": 1 + power["sd_error"]}
                for fault, size in faults.items():
                    spoilt = draws_and_exact(case, index, **{fault: size})
                    verdicts[case, fault][check(*spoilt).verdict] += 1
            if power := check(*draws_and_exact(case, index)).judgement.power:
                stated[case].append(power)
    print_row("draws", "stated shift", "caught", "stated sd error", "caught")
    for case, powers in stated.items():
        shift, error = (np.median([each[k] for each in powers]) for k in ("shift", "sd_error"))
        caught = [disagreements(verdicts[case, fault]) for fault in ("shift", "scale")]
        print_row(case, f"{shift:.2g} sd", caught[0], f"{error:.1%}", caught[1])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--right", type=int, default=1000, help="right runs of each AR(1) chain")
    parser.add_argument("--wrong", type=int, default=100, help="runs of each fixed fault")
    parser.add_argument("--stated", type=int, default=100, help="runs of each stated fault")
    options = parser.parse_args()
    if options.right or options.wrong:
        fixed_faults(options.right, options.wrong)
    if options.stated:
        stated_faults(options.stated)


if __name__ == "__main__":
    main()
