"""Logistic regression, as a PyMC model."""

import pymc as pm

from bayesbook.analytic.priors.model_prior import Priors
from bayesbook.analytic.rows import Array, Rows
from bayesbook.analytic.totals import Totals
from bayesbook.models.sampler import glm
from bayesbook.models.variables import unknown, with_priors


def textbook(x: Array, y: Array, trials: Array | None = None) -> pm.Model:
    with pm.Model() as model:
        intercept = pm.Normal("intercept", 0, 2.5)
        weights = pm.Normal("weights", 0, 2.5, shape=x.shape[1])
        if trials is None:
            pm.Bernoulli("y", logit_p=intercept + x @ weights, observed=y)
        else:
            pm.Binomial("y", trials, logit_p=intercept + x @ weights, observed=y)
    return model


def plain(priors: Priors, rows: Rows) -> pm.Model:
    """The same under any priors."""
    return with_priors(textbook(rows.x, rows.y, rows.trials), priors)


def model(priors: Priors, rows: Rows) -> pm.Model:
    """The same density, with one Binomial for all the rows that share their predictors."""
    with pm.Model() as built:
        intercept = unknown("intercept", priors)
        weights = unknown("weights", priors)
        totals = Totals.of_flips(rows)
        pm.Potential("flips", glm.log_likelihood("binomial", intercept, weights, totals))
    return built
