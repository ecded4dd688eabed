"""Bayesian linear regression: y = intercept + x · weights + Normal(0, sigma).

Below, θ holds the intercept and the weights, and X has a column of ones. The formulas mention
XᵀX and inverses, but the code only factorises: `least_squares.py` turns each Normal prior into one
more row of data, and solves the stack by QR. Normal takes an sd, and MvNormal a covariance matrix.
"""

import numpy as np
from scipy import stats

from bayesbook.analytic.linear import linear_gaussian
from bayesbook.analytic.linear.least_squares import Design, Fit, lengths
from bayesbook.analytic.posterior import Points, Posterior
from bayesbook.analytic.priors.composite import components
from bayesbook.analytic.priors.distributions import Frozen, RootInverseGamma
from bayesbook.analytic.priors.families import Normal, StudentT
from bayesbook.analytic.priors.gamma_form import GammaForm
from bayesbook.analytic.priors.improper import Flat
from bayesbook.analytic.priors.joint import ConjugateNormal
from bayesbook.analytic.priors.known import Known
from bayesbook.analytic.priors.model_prior import Priors
from bayesbook.analytic.rows import Array
from bayesbook.analytic.summaries import SufficientStatistics
from bayesbook.analytic.unknowns import SIGMA, Unknown, Values

UNKNOWNS = [
    Unknown("intercept", Flat(), jeffreys=Flat(), role="intercept"),
    Unknown("weights", Flat(), jeffreys=Flat(), role="weights"),
    SIGMA,
]


def known_noise(design: Design, sigma: float, data: SufficientStatistics) -> Posterior:
    """Under θ ~ MvNormal(m, S), the posterior is MvNormal(m′, S′); a flat prior has S⁻¹ = 0.

    S′ = (S⁻¹ + XᵀX/σ²)⁻¹,    m′ = S′ (S⁻¹ m + Xᵀy/σ²),    new y ~ Normal(x · m′, √(xᵀS′x + σ²))
    """
    prior_rows, log_constant = design.prior_rows(Normal)
    fit = Fit.of(design.rows(data.r) / sigma, prior_rows)
    log_peak = log_constant - data.n * np.log(np.sqrt(2 * np.pi) * sigma) - fit.squared_error / 2

    def predictive(x: Array) -> Frozen:
        mean, sd = fit.along(*design.inputs(x))
        return stats.norm(mean, np.hypot(sd, sigma))

    means, sds = fit.along(*design.coefficients)
    return Posterior(
        {label: Normal(m, s) for label, m, s in zip(design.priors, means, sds, strict=True)},
        log_peak + fit.log_volume,
        predictive,
        joint=lambda rng, size: Points.equal(design.values(fit.draw(rng, np.ones(size)))),
    )


def unknown_noise(design: Design, noise: GammaForm, data: SufficientStatistics) -> Posterior:
    """Under θ ~ MvNormal(m, σ² V) and σ² ~ InverseGamma(α, β), the posterior has the same form.

    V′ = (V⁻¹ + XᵀX)⁻¹,    m′ = V′ (V⁻¹ m + Xᵀy),    α′ = α + n/2,    β′ = β + ½ squared error,

    where the squared error counts the prior's rows, and each flat prior takes one from n. With σ
    integrated out, θ is Student-t with 2α′ degrees of freedom, centre m′ and scale (β′/α′) V′.
    """
    prior_rows, log_constant = design.prior_rows(ConjugateNormal)
    fit = Fit.of(design.rows(data.r), prior_rows)
    degrees_of_freedom = data.n - design.are(Flat).sum()
    alpha, beta = noise.alpha + degrees_of_freedom / 2, noise.beta + fit.squared_error / 2
    sigma, scale = RootInverseGamma(alpha, beta), np.sqrt(beta / alpha)
    means, spreads = fit.along(*design.coefficients)
    thetas = [StudentT(2 * alpha, m, scale * s) for m, s in zip(means, spreads, strict=True)]

    def predictive(x: Array) -> Frozen:
        mean, spread = fit.along(*design.inputs(x))
        return stats.t(2 * alpha, mean, scale * np.hypot(spread, 1))

    def joint(rng: np.random.Generator, size: int) -> Points:
        sigmas = sigma.draw(rng, size)
        return Points.equal(design.values(fit.draw(rng, sigmas)) | {"sigma": sigmas})

    over_theta = log_constant - data.n / 2 * np.log(2 * np.pi) + fit.log_volume
    return Posterior(
        {**dict(zip(design.priors, thetas, strict=True)), "sigma": sigma},
        over_theta + noise.log_integral(degrees_of_freedom / 2, fit.squared_error / 2),
        predictive,
        joint,
    )


def solve(priors: Priors, data: SufficientStatistics) -> Posterior | None:
    design, sigma = Design.of(priors), priors["sigma"]
    if isinstance(sigma, Known) and design.are(Flat, Normal).all():
        return known_noise(design, sigma.value, data)
    if design.are(Flat, ConjugateNormal).all():
        if noise := GammaForm.of_precision(sigma):
            return unknown_noise(design, noise, data)
        if len(components(sigma)) > 1:
            return None  # each component may have a closed form
    return linear_gaussian.solve(priors, data) if linear_gaussian.applies(design) else None


def log_likelihood(values: Values, data: SufficientStatistics) -> Array:
    """−n log(√(2π) σ) − ‖y − Xθ‖² / 2σ²."""
    fitted = np.multiply.outer(data.ones, values["intercept"]) + data.x @ values["weights"]
    errors, sigma = lengths(data.y - fitted.T), values["sigma"]
    return np.asarray(-data.n * np.log(np.sqrt(2 * np.pi) * sigma) - (errors / sigma) ** 2 / 2)


def observation(values: Values, x: Array) -> Frozen:
    return stats.norm(values["intercept"] + x @ values["weights"], values["sigma"])


def least_squares(data: SufficientStatistics) -> Array:
    return data.r
