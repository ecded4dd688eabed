"""The mean mu of Normal vectors, with their covariance Σ known or unknown.

Σ is reported as an sd `sigma` for each column, and a correlation `rho` for each pair.
"""

from itertools import combinations

import numpy as np
from scipy import special

from bayesbook.analytic.bounds import POSITIVE, Bounds
from bayesbook.analytic.errors import InputError
from bayesbook.analytic.linear.least_squares import Design, Fit, lengths
from bayesbook.analytic.linear.qr import triangle
from bayesbook.analytic.posterior import Points, Posterior
from bayesbook.analytic.priors.covariance import (
    KNOWN,
    Covariance,
    PriorRows,
    covariance_factors,
    known_covariance,
    log_wishart_integral,
)
from bayesbook.analytic.priors.distributions import Distribution, Frozen, RootInverseGamma
from bayesbook.analytic.priors.families import Normal, StudentT
from bayesbook.analytic.priors.improper import Flat
from bayesbook.analytic.priors.model_prior import Priors
from bayesbook.analytic.priors.multivariate import MultivariateT, sds_and_correlations, whitened
from bayesbook.analytic.rows import Array, Rows
from bayesbook.analytic.solvers.quadrature import OUT_OF_REACH, Tabulated, tabulate
from bayesbook.analytic.summaries import SufficientStatistics
from bayesbook.analytic.unknowns import Unknown, Values, each_row

MOST_COLUMNS = 30
CORRELATION = Bounds(-1.0, 1.0)
COLLINEAR = 1e-6  # of a column's sd; with less left unexplained, a correlation rounds to ±1


def unknowns(rows: Rows) -> list[Unknown]:
    if not 2 <= len(rows.levels) <= MOST_COLUMNS:
        raise InputError(
            f"multivariate-normal takes a table of 2 to {MOST_COLUMNS} columns, got "
            f"{len(rows.levels) or 1}; name each with --y, or for one use gaussian-gaussian"
        )
    columns, pairs = {"column": rows.levels}, [*map(", ".join, combinations(rows.levels, 2))]
    return [
        Unknown("mu", Flat(), jeffreys=Flat(), coords=columns),
        Unknown("sigma", Covariance(), POSITIVE, coords=columns),
        Unknown("rho", Covariance(), CORRELATION, coords={"pair": pairs}),
    ]


def summarise(rows: Rows) -> SufficientStatistics:
    """The triangle of [1 y]: √n times the means in row 0, and below it a root of the scatter."""
    return SufficientStatistics.of(Rows(rows.y[:, -1], rows.y[:, :-1]))


def unknown_covariance(priors: Priors, data: SufficientStatistics) -> Posterior:
    """The Normal-inverse-Wishart update. The prior mean m counts as κ observations.

    κ′ = κ + n,    m′ = (κ m + n ȳ) / κ′,
    ν′ = ν + n,    Ψ′ = Ψ + Σ (y − ȳ)(y − ȳ)ᵀ + (κ n / κ′)(ȳ − m)(ȳ − m)ᵀ

    One QR of the prior's rows and the data's gives all of these. A flat mean has κ = 0, and n − 1
    in ν′. With k columns, mu and a new vector are Student-t with ν′ − k + 1 degrees of freedom.
    """
    prior = PriorRows.of(priors)
    r = triangle(np.r_[data.r, prior.r])
    kappa, mean, u = r[0, 0] ** 2, r[0, 1:] / r[0, 0], r[1:, 1:]
    k, n = len(mean), data.n - (not prior.conjugate)
    nu = prior.nu + n
    roots, rho = np.split(sds_and_correlations(u.T @ u), [k])
    if (np.diag(u) < COLLINEAR * roots).any():
        return Posterior.none(OUT_OF_REACH)
    scales = roots / np.sqrt(degrees_of_freedom := nu - k + 1)
    correlations = [correlation(each, nu - k + 2) for each in rho]
    if failures := [each.failure for each in correlations if each.failure]:
        return Posterior.none(failures[0])
    marginals: list[Distribution] = [
        *(StudentT(degrees_of_freedom, *each) for each in np.c_[mean, scales / np.sqrt(kappa)]),
        *(RootInverseGamma(degrees_of_freedom / 2, root**2 / 2) for root in roots),
        *correlations,
    ]

    def joint(rng: np.random.Generator, size: int) -> Points:
        factors = covariance_factors(nu, u, rng, size)
        mu = mean + np.matvec(factors, rng.standard_normal((size, k))) / np.sqrt(kappa)
        columns = np.c_[mu, sds_and_correlations(factors @ factors.mT)].T
        return Points.equal(dict(zip(priors, columns, strict=True)))

    def predictive(x: Array) -> Frozen:
        wider = scales * np.sqrt(1 + 1 / kappa)
        return MultivariateT(each_row(mean, x), wider, rho, degrees_of_freedom)

    over_mu = -k / 2 * (np.log(kappa) + (data.n - 1) * np.log(2 * np.pi))
    return Posterior(
        dict(zip(priors, marginals, strict=True)),
        prior.log_constant + over_mu + log_wishart_integral(nu, u),
        predictive,
        joint,
    )


def correlation(r: float, nu: float) -> Tabulated:
    """That of a 2 × 2 InverseWishart(ν, Ψ), where Ψ has the correlation r. As Fisher found,

    p(ρ) ∝ (1 − ρ²)^((ν − 3)/2) (1 − rρ)^(½ − ν) ₂F₁(½, ½; ν + ½; (1 + rρ)/2).
    """

    def log_density(rho: Array) -> Array:
        gap = ((1 - r) * (1 + rho) + (1 + r) * (1 - rho)) / 2  # 1 − rρ, with all its digits
        log_gap = np.where(gap < 0.5, np.log(gap), np.log1p(-r * rho))
        powers = (nu - 3) / 2 * (np.log1p(-rho) + np.log1p(rho)) + (0.5 - nu) * log_gap
        if nu < 50:
            return np.asarray(powers + np.log(special.hyp2f1(0.5, 0.5, nu + 0.5, 1 - gap / 2)))
        j = np.arange(16)[:, None]  # SciPy's overflows, but the series is done in a few terms
        terms = np.cumprod((j + 0.5) ** 2 / (j + nu + 0.5) / (j + 1) * (1 - gap / 2), axis=0)
        return np.asarray(powers + np.log1p(terms.sum(axis=0)))

    landmarks = np.tanh(np.arctanh(r) + np.array([-8, -3, -1, 0, 1, 3, 8]) / np.sqrt(nu))
    return tabulate(log_density, CORRELATION, landmarks)


def mean_only(design: Design, covariance: Array, data: SufficientStatistics) -> Posterior:
    """Under mu ~ MvNormal(m, S), the posterior is MvNormal(m′, S′); a flat prior has S⁻¹ = 0.

    S′ = (S⁻¹ + n Σ⁻¹)⁻¹,    m′ = S′ (S⁻¹ m + n Σ⁻¹ ȳ),    new y ~ MvNormal(m′, S′ + Σ)
    """
    k, (prior_rows, log_constant) = len(covariance), design.prior_rows(Normal)
    whitening, log_determinant = whitened(*np.split(sds_and_correlations(covariance), [k]))
    basis, offset, mean = design.basis[:k], design.known[:k], data.r[0, 1:] / data.r[0, 0]
    fit = Fit.of(np.sqrt(data.n) * whitening @ np.c_[basis, mean - offset], prior_rows)
    squares = ((data.r[1:, 1:] @ whitening.T) ** 2).sum() + fit.squared_error
    log_peak = log_constant + data.n * (log_determinant - k / 2 * np.log(2 * np.pi)) - squares / 2

    def predictive(x: Array) -> Frozen:
        factor = basis @ fit.factor
        sds, rho = np.split(sds_and_correlations(covariance + factor @ factor.T), [k])
        return MultivariateT(each_row(offset + basis @ fit.best, x), sds, rho)

    means, sds = fit.along(*design.coefficients)
    return Posterior(
        {label: Normal(m, s) for label, m, s in zip(design.priors, means, sds, strict=True)},
        float(log_peak + fit.log_volume),
        predictive,
        joint=lambda rng, size: Points.equal(design.values(fit.draw(rng, np.ones(size)))),
    )


def solve(priors: Priors, data: SufficientStatistics) -> Posterior:
    if (covariance := known_covariance(priors)) is None:
        return unknown_covariance(priors, data)
    return mean_only(Design.of(priors), covariance, data)


def require_proper(priors: Priors, data: SufficientStatistics) -> None:
    """Under Jeffreys' prior, the rows must scatter in every direction."""
    if known_covariance(priors) is not None or (prior := PriorRows.of(priors)).nu:
        return
    r, columns = triangle(np.r_[data.r, prior.r]), priors.unknowns[0].elements
    spreads, rounding = lengths(r[1:, 1:].T), 1e-14 * lengths(r[:, 1:].T)
    if not (flat := np.diag(r)[1:] <= np.maximum(COLLINEAR * spreads, rounding)).any():
        return
    j = int(flat.argmax())
    if data.n + prior.conjugate <= len(columns):
        cause = f"{data.n:g} row(s) are too few for {len(columns)} columns; add rows"
    elif spreads[j] <= rounding[j]:
        cause = f"{columns[j]!r} never varies; leave it out"
    else:
        cause = f"{columns[j]!r} is a combination of the columns before it; leave it out"
    raise InputError(
        f"the posterior of the covariance is improper: {cause}, or give a prior such as "
        f'--prior "cov=InverseWishart({len(columns) + 2}, [VARIANCE, ...])" or "cov={KNOWN}"'
    )


def log_likelihood(values: Values, data: SufficientStatistics) -> Array:
    """−(n/2) log |2πΣ| − ½ Σ (y − mu)ᵀ Σ⁻¹ (y − mu)."""
    mu = values["mu"].T
    whitening, log_determinant = whitened(values["sigma"].T, values["rho"].T)
    errors = (data.r[:, 1:] - data.ones[:, None] * mu[..., None, :]) @ whitening.mT
    log_peak = log_determinant - mu.shape[-1] / 2 * np.log(2 * np.pi)
    return np.asarray(data.n * log_peak - (errors**2).sum(axis=(-2, -1)) / 2)


def observation(values: Values, x: Array) -> MultivariateT:
    return MultivariateT(each_row(values["mu"].T, x), values["sigma"].T, values["rho"].T)
