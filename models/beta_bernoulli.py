"""A coin's chance of heads, as a PyMC model."""

import pymc as pm

from bayesbook.analytic.priors.model_prior import Priors
from bayesbook.analytic.rows import Array, Rows
from bayesbook.analytic.summaries import Flips
from bayesbook.models.variables import observed, unknown, with_priors


def textbook(flips: Array) -> pm.Model:
    with pm.Model() as model:
        theta = pm.Beta("theta", alpha=2, beta=2)
        pm.Bernoulli("y", theta, observed=flips)
    return model


def plain(priors: Priors, rows: Rows) -> pm.Model:
    """The same under any prior. A row that counts the heads of several flips is Binomial."""
    if rows.trials is None:
        return with_priors(textbook(rows.y), priors)
    with pm.Model() as built:
        pm.Binomial("y", rows.trials, unknown("theta", priors), observed=rows.y)
    return built


def model(priors: Priors, flips: Flips) -> pm.Model:
    """The same density from two numbers: heads ~ Binomial(n, theta)."""
    with pm.Model() as built:
        heads, n, excess = observed(flips, "heads", "n", "binomial_excess")

        theta = unknown("theta", priors)
        pm.Binomial("flips", n=n, p=theta, observed=heads)
        pm.Potential("ordering", -excess)  # a sequence is one of the orderings that a count covers
    return built
