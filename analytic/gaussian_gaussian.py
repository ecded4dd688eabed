"""The mean mu of Normal observations, with their sd sigma known or unknown.

This is a regression with an intercept and no predictors, so `linear_regression.py` supplies the
answer under any other noise prior.
"""

import numpy as np
from scipy import stats

from bayesbook.analytic import linear_regression
from bayesbook.analytic.posterior import Points, Posterior
from bayesbook.analytic.priors.distributions import Frozen, RootInverseGamma
from bayesbook.analytic.priors.families import Normal, StudentT
from bayesbook.analytic.priors.gamma_form import GammaForm
from bayesbook.analytic.priors.improper import Flat
from bayesbook.analytic.priors.joint import ConjugateNormal
from bayesbook.analytic.priors.known import Known
from bayesbook.analytic.priors.model_prior import Priors
from bayesbook.analytic.rows import Array
from bayesbook.analytic.summaries import SufficientStatistics
from bayesbook.analytic.unknowns import SIGMA, Unknown, Values, each_row

UNKNOWNS = [Unknown("mu", Flat(), jeffreys=Flat()), SIGMA]


def update(prior: Normal | Flat, mean: float, standard_error: float) -> Normal:
    """Precisions add, and the new mean is the precision-weighted average of the two means.

    1/s′² = 1/s² + n/σ²,    m′ = s′² (m/s² + ȳ n/σ²),    where standard_error = σ/√n.

    >>> update(Normal(0, 3), mean=25, standard_error=4)
    Normal(mu=9.0, sigma=2.4)
    """
    if isinstance(prior, Flat):
        return Normal(mean, standard_error)
    prior_precision, data_precision = prior.sigma**-2, standard_error**-2
    precision = prior_precision + data_precision
    return Normal((prior.mu * prior_precision + mean * data_precision) / precision, precision**-0.5)


def known_noise(prior: Normal | Flat, sigma: float, data: SufficientStatistics) -> Posterior:
    """mu is Normal. A new observation is Normal too, and its variance is that of mu plus σ²."""
    mu = update(prior, data.mean, sigma / np.sqrt(data.n))
    # Bayes' rule holds at any mu, so it gives the evidence: likelihood × prior / posterior.
    at = {"mu": np.array(mu.mu), "sigma": np.array(sigma)}
    log_joint = log_likelihood(at, data) + prior.logpdf(mu.mu)
    return Posterior(
        {"mu": mu},
        float(log_joint - mu.logpdf(mu.mu)),
        predictive=lambda x: stats.norm(each_row(mu.mu, x), np.hypot(mu.sigma, sigma)),
    )


def unknown_noise(priors: Priors, noise: GammaForm, data: SufficientStatistics) -> Posterior:
    """The Normal-inverse-gamma update. The prior mean m counts as κ = 1/k² observations.

    κ′ = κ + n,      m′ = (κ m + n ȳ) / κ′,
    α′ = α + n/2,    β′ = β + ½ Σ (y − ȳ)² + ½ κ n (ȳ − m)² / κ′

    Then σ² ~ InverseGamma(α′, β′), and mu is Student-t. A flat prior has κ = 0, and n − 1 in α′.
    """
    prior = priors["mu"]
    m, kappa = (prior.mu, prior.k**-2) if isinstance(prior, ConjugateNormal) else (0, 0)
    count = kappa + data.n
    mean = m * (kappa / count) + data.mean * (data.n / count)
    alpha = noise.alpha + (data.n - isinstance(prior, Flat)) / 2
    beta = noise.beta + (data.scatter + kappa * data.n / count * (data.mean - m) ** 2) / 2
    sigma, scale = RootInverseGamma(alpha, beta), np.sqrt(beta / alpha)

    def joint(rng: np.random.Generator, size: int) -> Points:
        sigmas = sigma.draw(rng, size)
        return Points.equal({"mu": rng.normal(mean, sigmas / np.sqrt(count)), "sigma": sigmas})

    at = {"mu": np.array(mean), "sigma": np.array(scale)}
    log_joint = log_likelihood(at, data) + sum(priors.log_densities(at).values())
    log_posterior = sigma.logpdf(scale) + stats.norm.logpdf(0, scale=scale / np.sqrt(count))
    return Posterior(
        {"mu": StudentT(2 * alpha, mean, scale / np.sqrt(count)), "sigma": sigma},
        float(log_joint - log_posterior),
        predictive=lambda x: stats.t(2 * alpha, each_row(mean, x), scale * np.sqrt(1 + 1 / count)),
        joint=joint,
    )


def solve(priors: Priors, data: SufficientStatistics) -> Posterior | None:
    mu, sigma = priors["mu"], priors["sigma"]
    if isinstance(sigma, Known) and (type(mu) is Normal or type(mu) is Flat):
        return known_noise(mu, sigma.value, data)
    if isinstance(mu, ConjugateNormal | Flat) and (noise := GammaForm.of_precision(sigma)):
        return unknown_noise(priors, noise, data)
    return linear_regression.solve(priors, data)


def log_likelihood(values: Values, data: SufficientStatistics) -> Array:
    """−n log(√(2π) σ) − [Σ (y − ȳ)² + n (ȳ − μ)²] / 2σ²."""
    mu, sigma = values["mu"], values["sigma"]
    errors = np.hypot(np.sqrt(data.scatter), np.sqrt(data.n) * (data.mean - mu))
    return np.asarray(-data.n * np.log(np.sqrt(2 * np.pi) * sigma) - (errors / sigma) ** 2 / 2)


def observation(values: Values, x: Array) -> Frozen:
    return stats.norm(values["mu"], values["sigma"])
