"""The mean of Normal observations, as a PyMC model."""

import pymc as pm

from bayesbook.analytic.priors.model_prior import Priors
from bayesbook.analytic.rows import Array, Rows
from bayesbook.analytic.summaries import SufficientStatistics
from bayesbook.models.variables import observed, unknown, with_priors


def textbook(y: Array) -> pm.Model:
    with pm.Model() as model:
        mu = pm.Normal("mu", 0, 10)
        sigma = pm.HalfNormal("sigma", 5)
        pm.Normal("y", mu, sigma, observed=y)
    return model


def plain(priors: Priors, rows: Rows) -> pm.Model:
    """The same under any priors."""
    return with_priors(textbook(rows.y), priors)


def model(priors: Priors, data: SufficientStatistics) -> pm.Model:
    """The same density from sufficient statistics.

    Rotating the n rows changes no density. Rotated, the first is √n ȳ, with mean √n mu. The second
    is √Σ(y − ȳ)², and the others are 0; all of those have mean 0.
    """
    with pm.Model() as built:
        ones, y, n = observed(data, "ones", "y", "n")

        sigma = unknown("sigma", priors)
        mu = unknown("mu", priors)
        pm.Normal("rows", mu=mu * ones, sigma=sigma, observed=y)
        pm.Potential("other_rows", (n - y.size) * pm.logp(pm.Normal.dist(0, sigma), 0))
    return built
