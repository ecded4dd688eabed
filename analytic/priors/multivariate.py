"""The distributions of outcomes that are not one number: a category, and a vector.

As with SciPy's, their parameters may be arrays of many. `marginal(j)` is about one level.
"""

from dataclasses import dataclass

import numpy as np
from scipy import special, stats

from bayesbook.analytic.priors.distributions import Frozen
from bayesbook.analytic.rows import Array


@dataclass(frozen=True, eq=False)
class Categorical:
    """The place of one of k levels, which have the probabilities `p` (..., k)."""

    p: Array

    def marginal(self, level: int) -> Frozen:
        """Whether the outcome is this level."""
        return stats.bernoulli(self.p[..., level])

    def logpmf(self, y: Array) -> Array:
        places = np.broadcast_to(y, self.p.shape[:-1]).astype(int)[..., None]
        return np.asarray(special.xlogy(1, np.take_along_axis(self.p, places, -1)[..., 0]))

    def rvs(self, size: tuple[int, ...], random_state: np.random.Generator) -> Array:
        left, y = random_state.random(size), np.zeros(size, int)
        for p in np.moveaxis(self.p, -1, 0)[:-1]:
            left -= p
            y += left >= 0
        return y


@dataclass(frozen=True, eq=False)
class MultivariateT:
    """With a centre and scales (..., k), and a correlation `rho` for each pair (..., pairs).

    With infinitely many degrees of freedom it is the multivariate Normal, whose scales are sds.
    """

    centre: Array
    scales: Array
    rho: Array
    degrees_of_freedom: float = np.inf

    def marginal(self, column: int) -> Frozen:
        place = self.centre[..., column], self.scales[..., column]
        nu = self.degrees_of_freedom
        return stats.norm(*place) if np.isinf(nu) else stats.t(nu, *place)

    def logpdf(self, y: Array) -> Array:
        whitening, log_determinant = whitened(self.scales, self.rho)
        squares = (np.matvec(whitening, y - self.centre) ** 2).sum(axis=-1)
        nu, k = self.degrees_of_freedom, self.scales.shape[-1]
        if np.isinf(nu):
            return np.asarray(log_determinant - (k * np.log(2 * np.pi) + squares) / 2)
        constant = (
            special.gammaln((nu + k) / 2) - special.gammaln(nu / 2) - k * np.log(nu * np.pi) / 2
        )
        return np.asarray(log_determinant + constant - (nu + k) / 2 * np.log1p(squares / nu))

    def rvs(self, size: tuple[int, ...], random_state: np.random.Generator) -> Array:
        """(*size, k)."""
        z = random_state.standard_normal((*size, self.scales.shape[-1]))
        if np.isfinite(nu := self.degrees_of_freedom):
            z /= np.sqrt(random_state.chisquare(nu, (*size, 1)) / nu)
        variances, axes = np.linalg.eigh(correlation_matrix(self.rho))
        return np.asarray(self.centre + self.scales * np.matvec(axes, abs(variances) ** 0.5 * z))


def correlation_matrix(rho: Array) -> Array:
    """From the correlations of the pairs (0, 1), (0, 2), ..., (1, 2), ...

    >>> correlation_matrix(np.array([0.5])).tolist()
    [[1.0, 0.5], [0.5, 1.0]]
    """
    k = int(np.sqrt(2 * rho.shape[-1])) + 1
    matrix, (i, j) = np.ones((*rho.shape[:-1], k, k)), np.triu_indices(k, 1)
    matrix[..., i, j] = matrix[..., j, i] = rho
    return matrix


def sds_and_correlations(covariance: Array) -> Array:
    """The k sds and then each pair's correlation, along the last axis."""
    sds = np.sqrt(np.diagonal(covariance, axis1=-2, axis2=-1))
    i, j = np.triu_indices(sds.shape[-1], 1)
    return np.concatenate([sds, covariance[..., i, j] / sds[..., i] / sds[..., j]], axis=-1)


def whitened(sds: Array, rho: Array) -> tuple[Array, Array]:
    """A matrix W with WᵀW = Σ⁻¹, and log |W|, which is −∞ if there is no such covariance Σ."""
    variances, axes = np.linalg.eigh(correlation_matrix(rho))
    valid = variances[..., 0] > 0
    roots = np.sqrt(np.where(valid[..., None], variances, 1))
    log_determinant = np.where(valid, -(np.log(roots) + np.log(sds)).sum(axis=-1), -np.inf)
    return axes.mT / roots[..., :, None] / sds[..., None, :], log_determinant
