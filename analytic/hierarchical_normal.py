"""Groups that borrow strength from each other: thetaⱼ ~ Normal(mu, tau), and each row is

    y = theta[group] + x · weights + Normal(0, sigma or its known se).

Every theta integrates out: a group's mean is then Normal(mu + x̄ · weights, √(tau² + sigma²/n)).
`linear/normal_groups.py` solves that regression, and mixes each theta over what is left.
"""

from collections.abc import Mapping, Sequence
from typing import ClassVar

import numpy as np
from scipy import stats

from bayesbook.analytic.bounds import POSITIVE
from bayesbook.analytic.linear.group_statistics import GroupStatistics
from bayesbook.analytic.linear.least_squares import lengths
from bayesbook.analytic.priors.distributions import Frozen, Gaussians
from bayesbook.analytic.priors.families import HalfStudentT
from bayesbook.analytic.priors.improper import Flat, Jeffreys
from bayesbook.analytic.priors.joint import Multivariate
from bayesbook.analytic.rows import NEW_GROUP, Array, Rows
from bayesbook.analytic.unknowns import Arrays, Unknown, Values


class NormalPopulation(Multivariate, listed=False):
    """Where the groups come from."""

    structural: ClassVar[bool] = True

    def log_density(self, labels: Sequence[str], values: Mapping[str, Array]) -> Array:
        thetas = np.array([values[label] for label in labels])
        return np.asarray(Gaussians(values["mu"], values["tau"]).logpdf(thetas).sum(axis=0))

    def sample(
        self, labels: Sequence[str], given: Mapping[str, Array], rng: np.random.Generator, size: int
    ) -> dict[str, Array]:
        return {label: rng.normal(given["mu"], given["tau"], size) for label in labels}

    def __str__(self) -> str:
        return "Normal(mu, tau)"


def unknowns(rows: Rows) -> list[Unknown]:
    """No prior on tau is both free of units and safe, so the scales' priors take the data's."""
    counts = rows.column("counts")
    variance = np.average((rows.y - np.average(rows.y, weights=counts)) ** 2, weights=counts)
    if rows.se is not None:
        variance += 1 / np.average(rows.se**-2.0, weights=counts)
    scale = HalfStudentT(3, float(f"{np.sqrt(variance) or 1:.6g}"))
    return [
        Unknown("mu", Flat(), jeffreys=Flat(), role="intercept"),
        Unknown("tau", scale, POSITIVE, Jeffreys(), role="hyperparameter"),
        *[Unknown("sigma", scale, jeffreys=Jeffreys(), role="noise")] * (rows.se is None),
        Unknown("weights", Flat(), jeffreys=Flat(), role="weights"),
        Unknown("theta", NormalPopulation(), coords={"group": rows.groups}, optional=True),
    ]


def log_likelihood(values: Values, data: GroupStatistics) -> Array:
    """−Σ log(√(2π) σ se) − ½ Σ ((y − theta − x · weights) / σ se)², group by group."""
    weights, sigma = values["weights"], values.get("sigma", 1.0)
    gaps = data.means[:, -1] - (values["theta"] + data.means[:, :-1] @ weights).T
    within = lengths(data.within[:, -1] - (data.within[:, :-1] @ weights).T)
    squares = (gaps**2 @ data.sizes + within**2) / sigma**2
    return np.asarray(-data.n * np.log(np.sqrt(2 * np.pi) * sigma) - data.log_errors - squares / 2)


def observation(values: Arrays, x: Array, group: int = NEW_GROUP, se: Array | float = 0) -> Frozen:
    """A new group's theta is integrated out. With no error of any kind, the outcome is theta."""
    noise, fitted = values.get("sigma", se), x @ values["weights"]
    if group == NEW_GROUP:
        return stats.norm(values["mu"] + fitted, np.hypot(values["tau"], noise))
    theta = values[values.variables["theta"].labels[group]]
    return stats.norm(theta + fitted, np.maximum(noise, np.finfo(float).tiny))
