"""PyMC models that are wrong on purpose. Each runs without complaint, and its chains mix well.

Where a mistake amounts to handing the right model the wrong numbers, that is how it is written.
"""

import pymc as pm

from bayesbook.analytic.priors.families import Beta, Gamma
from bayesbook.analytic.priors.known import Known
from bayesbook.analytic.priors.model_prior import Priors
from bayesbook.analytic.rows import Rows
from bayesbook.analytic.summaries import Counts, Flips, SufficientStatistics
from bayesbook.models import beta_bernoulli, gamma_poisson, gaussian_gaussian, linear_regression
from bayesbook.models.variables import observed, unknown


def variance_as_sd(priors: Priors, rows: Rows) -> pm.Model:
    """The textbook's N(mu, σ²), typed as pm.Normal(mu, sigma**2)."""
    sigma = priors.known["sigma"]
    return gaussian_gaussian.model(
        priors.replaced(sigma=Known(sigma**2)), SufficientStatistics.of(rows)
    )


def rate_as_scale(priors: Priors, rows: Rows) -> pm.Model:
    """SciPy's Gamma takes a scale and PyMC's a rate, which is one over it."""
    alpha, beta = priors["rate"].parameters.values()
    return gamma_poisson.model(priors.replaced(rate=Gamma(alpha, 1 / beta)), Counts.of(rows))


def swapped_beta(priors: Priors, rows: Rows) -> pm.Model:
    """Alpha counts heads and beta counts tails, not the other way round."""
    alpha, beta = priors["theta"].parameters.values()
    return beta_bernoulli.model(priors.replaced(theta=Beta(beta, alpha)), Flips.of(rows))


def column_broadcast(priors: Priors, rows: Rows) -> pm.Model:
    """A mean shaped (n, 1) against outcomes shaped (n,) pairs every x with every y."""
    with pm.Model() as built:
        x, y = observed(rows, "x", "y")

        sigma, intercept = unknown("sigma", priors), unknown("intercept", priors)
        weights = unknown("weights", priors)
        mean = intercept + (x @ weights)[:, None]
        pm.Potential("rows", pm.logp(pm.Normal.dist(mean, sigma), y))
    return built


def data_used_twice(priors: Priors, rows: Rows) -> pm.Model:
    """As after a join that doubles every row."""
    return gaussian_gaussian.model(
        priors, SufficientStatistics.of(rows) + SufficientStatistics.of(rows)
    )


def observation_dropped(priors: Priors, rows: Rows) -> pm.Model:
    """A slice that ends one short."""
    return linear_regression.model(priors, SufficientStatistics.of(rows[:-1]))


def missing_jacobian(priors: Priors, rows: Rows) -> pm.Model:
    """Sampling log rate, under the density of rate, needs the further term log rate."""
    with pm.Model() as built:
        total, n = observed(Counts.of(rows), "total", "n")

        rate = pm.Deterministic("rate", pm.math.exp(pm.Flat("log_rate")))
        pm.Potential("prior", pm.logp(pm.Gamma.dist(**priors["rate"].parameters), rate))
        pm.Poisson("counts", mu=n * rate, observed=total)
    return built


def binomial_on_flips(priors: Priors, rows: Rows) -> pm.Model:
    """pm.Binomial(n, theta, observed=flips) reads each 0 or 1 as the heads among n flips."""
    return beta_bernoulli.model(priors, Flips.counted(rows.y.sum(), len(rows) ** 2))


def ignored_likelihood(priors: Priors, rows: Rows) -> pm.Model:
    """The log-likelihood is computed, but no pm.Potential adds it to the model."""
    with pm.Model() as built:
        (y,) = observed(rows, "y")

        sigma, mu = unknown("sigma", priors), unknown("mu", priors)
        pm.logp(pm.Normal.dist(mu, sigma), y)
    return built
