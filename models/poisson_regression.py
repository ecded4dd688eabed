"""Poisson regression, as a PyMC model."""

import pymc as pm

from bayesbook.analytic.priors.model_prior import Priors
from bayesbook.analytic.rows import Array, Rows
from bayesbook.analytic.totals import Totals
from bayesbook.models.sampler import glm
from bayesbook.models.variables import unknown, with_priors


def textbook(x: Array, y: Array, exposure: Array | int = 1) -> pm.Model:
    with pm.Model() as model:
        intercept = pm.Normal("intercept", 0, 2)
        weights = pm.Normal("weights", 0, 1, shape=x.shape[1])
        pm.Poisson("y", exposure * pm.math.exp(intercept + x @ weights), observed=y)
    return model


def plain(priors: Priors, rows: Rows) -> pm.Model:
    """The same under any priors."""
    return with_priors(textbook(rows.x, rows.y, rows.column("exposure")), priors)


def model(priors: Priors, rows: Rows) -> pm.Model:
    """The same density, with one Poisson for all the rows that share their predictors."""
    with pm.Model() as built:
        intercept = unknown("intercept", priors)
        weights = unknown("weights", priors)
        totals = Totals.of_counts(rows)
        pm.Potential("counts", glm.log_likelihood("poisson", intercept, weights, totals))
    return built
