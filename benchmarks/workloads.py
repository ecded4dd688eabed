"""A piece of work for each feature, at any size. Each writes its files into the current folder."""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pyarrow
from pyarrow import csv
from scipy import special
from timing import regression_data, table

import bayesbook

MODEL = """\
import numpy as np
import pymc as pm

rng = np.random.default_rng(0)
group = np.repeat(np.arange({groups}), 10)
x = rng.normal(size=len(group))
y = rng.poisson(np.exp(rng.normal(1, 0.5, {groups})[group] + 0.3 * x))

with pm.Model() as model:
    mu, slope, tau = pm.Normal("mu", 1, 0.5), pm.Normal("slope", 0, 0.5), pm.HalfNormal("tau", 0.5)
    theta = pm.Normal("theta", mu, tau, shape={groups})
    pm.Poisson("y", pm.math.exp(theta[group] + slope * x), observed=y)
"""


@dataclass(frozen=True)
class Work:
    """A command, its arguments, and its options under their Python names."""

    command: str
    arguments: list[str]
    options: dict[str, object] = field(default_factory=dict)


@dataclass(frozen=True)
class Feature:
    name: str
    usual: int
    unit: str
    work: Callable[[int], Work]


FEATURES: list[Feature] = []


def feature(name: str, usual: int, unit: str) -> Callable[[Callable[[int], Work]], None]:
    return lambda work: FEATURES.append(Feature(name, usual, unit, work))


def saved(name: str = "data.csv", **columns: np.ndarray) -> str:
    csv.write_csv(pyarrow.table(columns), name)
    return name


def compare(scenario: str, file: str, **options: object) -> Work:
    return Work("compare", [scenario, file], {"y": "y", **options})


def labels(rng: np.random.Generator, rows: int, groups: int) -> tuple[np.ndarray, list[str]]:
    group = np.r_[:groups, rng.integers(groups, size=rows - groups)]
    return group, [f"g{j}" for j in group]


def draws_file(name: str, draws: np.ndarray, names: list[str]) -> str:
    """Draws (n, dim) as a table of four chains."""
    chain, draw = np.divmod(np.arange(len(draws)), len(draws) // 4)
    return saved(name, chain=chain, draw=draw, **dict(zip(names, draws.T, strict=True)))


def own_model(groups: int) -> str:
    Path("own.py").write_text(MODEL.format(groups=groups))
    return "own.py"


@feature("`gamma-poisson --exposure`", 10_000, "rows")
def _(rows):
    rng = np.random.default_rng(rows)
    time = rng.uniform(1, 9, rows)
    return compare("gamma-poisson", saved(y=rng.poisson(time), time=time), exposure="time")


@feature("`pareto-uniform`", 10_000, "rows")
def _(rows):
    return compare("pareto-uniform", saved(y=np.random.default_rng(rows).uniform(0, 7, rows)))


@feature("`dirichlet-multinomial --counts`", 20, "categories")
def _(size):
    counts = np.random.default_rng(size).integers(5, 500, size)
    file = saved(y=[f"c{j}" for j in range(size)], n=counts)
    return compare("dirichlet-multinomial", file, counts="n")


@feature("`multivariate-normal`", 3, "columns")
def _(size):
    x = regression_data(1000, size)[0]
    return Work(
        "compare", ["multivariate-normal", saved(**{f"x{j}": c for j, c in enumerate(x.T)})]
    )


@feature("`poisson-regression`, 5 predictors", 10_000, "rows")
def _(rows):
    x, eta = regression_data(rows, 5)
    y = np.random.default_rng(rows).poisson(np.exp(eta / 2))
    return compare("poisson-regression", saved(y=y, **{f"x{j}": c for j, c in enumerate(x.T)}))


@feature("`logistic-regression`, two text predictors", 100_000, "rows")
def _(rows):
    rng = np.random.default_rng(rows)
    (a, site), (b, arm) = labels(rng, rows, 5), labels(rng, rows, 3)
    y = np.where(rng.random(rows) < special.expit(0.2 * a - 0.5 * b), "case", "control")
    return compare("logistic-regression", saved(y=y, site=site, arm=arm), event="case")


@feature("`beta-bernoulli --trials --by`", 10, "groups")
def _(groups):
    rng = np.random.default_rng(groups)
    file = saved(y=rng.binomial(200, 0.2, 10 * groups), g=labels(rng, 10 * groups, groups)[1])
    return compare("beta-bernoulli", file, trials=200, by="g")


@feature("`hierarchical-normal`", 50, "groups")
def _(groups):
    group, names = labels(rng := np.random.default_rng(groups), 20 * groups, groups)
    file = saved(y=rng.normal(rng.normal(5, 1, groups)[group]), g=names)
    return compare("hierarchical-normal", file, by="g")


@feature("`hierarchical-binomial`", 50, "groups")
def _(groups):
    rng = np.random.default_rng(groups)
    file = saved(y=rng.binomial(60, rng.beta(4, 12, groups)), g=labels(rng, groups, groups)[1])
    return compare("hierarchical-binomial", file, trials=60, by="g")


@feature("`--derive`", 5, "quantities")
def _(size):
    derive = {f"at{k}": f"exp(intercept + {k / size} * weights[x1])" for k in range(size)}
    return compare("linear-regression", table(100, 5), derive=derive)


@feature("`--formula`, with a spline", 10_000, "rows")
def _(rows):
    formula = "y ~ bs(x1, df=5) + x2 * x3 + I(x4**2)"
    return Work("compare", ["linear-regression", table(rows, 5)], {"formula": formula})


@feature("`Centred` and `MvNormal` priors", 5, "predictors")
def _(size):
    weights = f"MvNormal({[0] * size}, {(np.eye(size, dtype=int) + 1).tolist()})"
    priors = {"intercept": "Centred(StudentT(3, 0, 2.5))", "weights": weights}
    return compare("linear-regression", table(1000, size), priors=priors)


@feature("`--plain`", 1000, "rows")
def _(rows):
    return compare("linear-regression", table(rows, 5), plain=True)


@feature("`exact --keep-rows`", 10_000, "rows")
def _(rows):
    arguments = ["logistic-regression", table(rows, 5, classes=True)]
    return Work("exact", arguments, {"y": "y", "keep_rows": True})


@feature("`--html`", 10_000, "rows")
def _(rows):
    return compare("linear-regression", table(rows, 5), html=True)


@feature("`exact` of your own model", 10, "groups")
def _(groups):
    return Work("exact", [own_model(groups)])


@feature("`compare` of it", 10, "groups")
def _(groups):
    return Work("compare", [own_model(groups)])


@feature("`calibrate` of it, 10 groups", 50, "runs")
def _(runs):
    return Work("calibrate", [own_model(10)], {"runs": runs})


@feature("`check` of a target", 10_000, "draws")
def _(size):
    target = bayesbook.targets.get("funnel")
    file = draws_file("draws.csv", target.draw(size, seed=size), target.labels)
    return Work("check", ["funnel"], {"trace": file})


@feature("`check --log-weights`", 10_000, "draws")
def _(size):
    target = bayesbook.targets.get("skewed")
    x = -2 + 2 * np.random.default_rng(size).standard_t(4, (size, target.dim))
    lw = target.logp(x) + 2.5 * np.log1p(((x + 2) / 2) ** 2 / 4).sum(axis=1)
    file = saved("draws.csv", **dict(zip(target.labels, x.T, strict=True)), lw=lw)
    return Work("check", ["skewed"], {"trace": file, "log_weights": "lw"})


@feature("`check --reference`", 10_000, "draws")
def _(size):
    target = bayesbook.targets.get("rotated")
    a, b = (draws_file(f"{k}.csv", target.draw(size, seed=k), target.labels) for k in (1, 2))
    return Work("check", [], {"trace": a, "reference": b})


@feature("`check` that finds a cause", 3, "predictors")
def _(size):
    file = table(20 * size, size)
    wrong = bayesbook.exact("linear-regression", file, y="y", priors={"weights": "Normal(0, 0.09)"})
    values = wrong.posterior.points(rng := np.random.default_rng(size), 8000).resample(rng, 8000)
    trace = draws_file("draws.csv", np.transpose([*values.values()]), [*values])
    options = {"y": "y", "priors": {"weights": "Normal(0, 0.3)"}, "trace": trace}
    return Work("check", ["linear-regression", file], options)


@feature("`dropout`, with its Gaussian process", 250, "rows")
def _(rows):
    return Work("dropout", [table(rows, 5)], {"y": "y"})
