"""Bayesian linear regression, as a PyMC model."""

import pymc as pm

from bayesbook.analytic.priors.model_prior import Priors
from bayesbook.analytic.rows import Array, Rows
from bayesbook.analytic.summaries import SufficientStatistics
from bayesbook.models.variables import observed, unknown, with_priors


def textbook(x: Array, y: Array) -> pm.Model:
    with pm.Model() as model:
        intercept = pm.Normal("intercept", 0, 10)
        weights = pm.Normal("weights", 0, 10, shape=x.shape[1])
        sigma = pm.HalfNormal("sigma", 5)
        pm.Normal("y", intercept + x @ weights, sigma, observed=y)
    return model


def plain(priors: Priors, rows: Rows) -> pm.Model:
    """The same under any priors."""
    return with_priors(textbook(rows.x, rows.y), priors)


def model(priors: Priors, data: SufficientStatistics) -> pm.Model:
    """The same density from sufficient statistics, so that a million rows cost no more than ten.

    Rotating the n rows changes no density, and one rotation leaves all but d + 2 of them at 0.
    """
    with pm.Model() as built:
        ones, x, y, n = observed(data, "ones", "x", "y", "n")

        sigma = unknown("sigma", priors)
        intercept = unknown("intercept", priors)
        weights = unknown("weights", priors)
        pm.Normal("rows", mu=intercept * ones + x @ weights, sigma=sigma, observed=y)
        pm.Potential("other_rows", (n - y.size) * pm.logp(pm.Normal.dist(0, sigma), 0))
    return built
