"""Random priors, data, units and offsets through `compare`: does the verdict ever blame right NUTS?

usage: python benchmarks/sweep.py [--models 70] [--each 5] [--seed 0]

A model is a scenario with a family for each unknown. It is compiled once, and then meets several
draws of its parameters and its data.
"""

import argparse
from collections import Counter
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from scipy import special

import bayesbook
from bayesbook import priors as p

type Family = Callable[[np.random.Generator, float, float], p.Prior]

# Each takes a centre c and a width w in the unknown's own units.
ON_THE_LINE: dict[str, Family] = {
    "Flat": lambda rng, c, w: p.Flat(),
    "Normal": lambda rng, c, w: p.Normal(c, w),
    "StudentT": lambda rng, c, w: p.StudentT(rng.uniform(1, 10), c, w),
    "Cauchy": lambda rng, c, w: p.Cauchy(c, w),
    "Laplace": lambda rng, c, w: p.Laplace(c, w),
    "Logistic": lambda rng, c, w: p.Logistic(c, w),
    "SkewNormal": lambda rng, c, w: p.SkewNormal(rng.uniform(-4, 4), c, w),
    "Gumbel": lambda rng, c, w: p.Gumbel(c, w),
    "Uniform": lambda rng, c, w: p.Uniform(c - 2 * w, c + 2 * w),
    "Triangular": lambda rng, c, w: p.Triangular(c - 3 * w, c + 3 * w, c + rng.uniform(-2, 2) * w),
    "TruncatedNormal": lambda rng, c, w: p.TruncatedNormal(c, w, lower=c - w),
    "Truncated": lambda rng, c, w: p.Truncated(p.StudentT(4, c, w), upper=c + w),
    "Mixture": lambda rng, c, w: p.Mixture([0.6, 0.4], [p.Normal(c, w / 2), p.Normal(c + w, w)]),
}
POSITIVE: dict[str, Family] = {
    "Jeffreys": lambda rng, c, w: p.Jeffreys(),
    "HalfFlat": lambda rng, c, w: p.HalfFlat(),
    "HalfNormal": lambda rng, c, w: p.HalfNormal(c),
    "HalfStudentT": lambda rng, c, w: p.HalfStudentT(rng.uniform(1, 10), c),
    "HalfCauchy": lambda rng, c, w: p.HalfCauchy(c),
    "LogNormal": lambda rng, c, w: p.LogNormal(np.log(c), rng.uniform(0.2, 2)),
    "Exponential": lambda rng, c, w: p.Exponential(1 / c),
    "Gamma": lambda rng, c, w: p.Gamma(a := rng.uniform(0.5, 8), a / c),
    "InverseGamma": lambda rng, c, w: p.InverseGamma(a := rng.uniform(0.5, 8), a * c),
    "Weibull": lambda rng, c, w: p.Weibull(rng.uniform(0.7, 3), c),
    "Pareto": lambda rng, c, w: p.Pareto(rng.uniform(0.5, 3), c / 3),
    "Uniform": lambda rng, c, w: p.Uniform(0, 5 * c),
    "Truncated": lambda rng, c, w: p.Truncated(p.Normal(c, c), lower=0),
}
CHANCE: dict[str, Family] = {
    "Beta": lambda rng, c, w: p.Beta(*10 ** rng.uniform(-0.7, 2, 2)),
    "Kumaraswamy": lambda rng, c, w: p.Kumaraswamy(*rng.uniform(0.5, 5, 2)),
    "LogitNormal": lambda rng, c, w: p.LogitNormal(special.logit(c), w),
    "Triangular": lambda rng, c, w: p.Triangular(0, 1, c),
    "Uniform": lambda rng, c, w: p.Uniform(c / 2, (1 + c) / 2),
    "Truncated": lambda rng, c, w: p.Truncated(p.Laplace(c, w / 5), 0, 1),
    "Mixture": lambda rng, c, w: p.Mixture([0.5, 0.5], [p.Beta(20, 20), p.Beta(1, 1 / c)]),
}
SCENARIOS = {
    "beta-bernoulli": 0.14,
    "gamma-poisson": 0.14,
    "gaussian-gaussian": 0.3,
    "linear-regression": 0.3,
    "logistic-regression": 0.08,
    "coin-bias": 0.04,
}


def cases(rng: np.random.Generator, count: int) -> Iterator[tuple[str, dict[str, Any]]]:
    """One model, with `count` sets of parameters and data, as the arguments of `compare`."""
    scenario = str(rng.choice(list(SCENARIOS), p=list(SCENARIOS.values())))
    first, second, positive, chance = (
        kinds[rng.choice(list(kinds))] for kinds in (ON_THE_LINE, ON_THE_LINE, POSITIVE, CHANCE)
    )
    noise = str(rng.choice(["known", "sigma", "sigma", "variance", "precision"]))
    d = 0 if scenario == "gaussian-gaussian" else int(rng.integers(1, 5))
    for _ in range(count):
        n = int(10 ** rng.uniform(0.3, 4)) + d + 3
        theta, width = rng.uniform(0.03, 0.97), rng.uniform(0.3, 3)
        flips = {"successes": int(rng.binomial(n, theta)), "trials": n}
        if scenario == "coin-bias":
            coins = zip(rng.random(d + 1), rng.dirichlet(np.full(d + 1, 2)), strict=True)
            yield scenario, flips | {"coins": dict(coins)}
        elif scenario == "beta-bernoulli":
            yield scenario, flips | {"priors": {"theta": chance(rng, rng.uniform(0.1, 0.9), width)}}
        elif scenario == "gamma-poisson":
            rate = 10 ** rng.uniform(-2, 5)
            prior = positive(rng, rate * rng.lognormal(0, 0.7), 0)
            yield scenario, {"y": rng.poisson(rate, n), "priors": {"rate": prior}}
        else:
            yield scenario, regression(rng, scenario, n, d, first, second, positive, noise)


def regression(
    rng: np.random.Generator,
    scenario: str,
    n: int,
    d: int,
    first: Family,
    second: Family,
    positive: Family,
    noise: str,
) -> dict[str, Any]:
    """Correlated predictors and an outcome, each in units from 1e-9 to 1e9 and far from zero."""
    logistic = scenario == "logistic-regression"
    n = min(n + 20, 500) if logistic else n
    units, unit = 10 ** rng.uniform(-9, 9, d), 1 if logistic else 10 ** rng.uniform(-9, 9)
    x = units * (rng.normal(size=(n, d)) + rng.normal(size=(n, 1)) + 10 ** rng.uniform(-1, 2, d))
    weights = rng.normal(size=d) * unit / units
    offset = -x.mean(axis=0) @ weights if logistic else unit * 10 ** rng.uniform(-1, 6)
    mean = offset + x @ weights
    y = rng.random(n) < special.expit(mean) if logistic else rng.normal(mean, unit)

    def near(family: Family, value: float, scale: float) -> p.Prior:
        width = scale * 10 ** rng.uniform(-1, 2)
        return family(rng, value + width * rng.normal(), width)

    priors = {"intercept" if d else "mu": near(first, offset, 100 * unit if d else unit)}
    names = ["x"] if d == 1 else [f"x{j + 1}" for j in range(d)]
    for name, weight, scale in zip(names, weights, unit / units, strict=True):
        priors[f"weights[{name}]"] = near(second, weight, scale)
    if not logistic:
        size = unit * rng.lognormal(0, 0.7)
        power = {"known": 1, "sigma": 1, "variance": 2, "precision": -2}[noise]
        prior = p.Known(unit) if noise == "known" else positive(rng, size**power, 0)
        priors[noise.replace("known", "sigma")] = prior
    return {"y": y, "priors": priors} | ({"x": dict(zip(names, x.T, strict=True))} if d else {})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--models", type=int, default=70)
    parser.add_argument("--each", type=int, default=5)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    tally: Counter[str] = Counter()
    for model in range(options.models):
        rng = np.random.default_rng([options.seed, model])
        for case, (scenario, inputs) in enumerate(cases(rng, options.each)):
            try:
                result = bayesbook.compare(scenario, seed=model * options.each + case, **inputs)
            except bayesbook.InputError as error:
                verdict, story = "refused", str(error)
            else:
                verdict, facts = result.verdict, result.to_dict()
                story = f"{result.reason} (n = {facts['n']}, {facts['priors']})"
                tally[f"reference: {facts['reference']}"] += 1
            tally[verdict] += 1
            if verdict != "agree":
                print(f"{model}.{case} {scenario} {verdict}: {story}", flush=True)
    print(*(f"{name}: {count}" for name, count in sorted(tally.items())), sep="\n")


if __name__ == "__main__":
    main()
