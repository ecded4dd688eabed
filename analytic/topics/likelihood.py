"""Log-likelihoods of a coin and of a Gaussian, and the estimates that maximise them."""

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import xlog1py, xlogy

from bayesbook.analytic.rows import Array


def bernoulli_log_likelihood(theta: ArrayLike, heads: ArrayLike, tails: ArrayLike) -> Array:
    """ℓ(θ) = heads · log θ + tails · log(1 − θ), where 0 · log 0 is 0.

    >>> print(bernoulli_log_likelihood(0.7, heads=7, tails=3).round(6))
    -6.108643
    """
    return np.asarray(xlogy(heads, theta) + xlog1py(tails, np.negative(theta)))


def bernoulli_mle(heads: ArrayLike, tails: ArrayLike) -> Array:
    """The share of heads."""
    return np.asarray(np.divide(heads, np.add(heads, tails)))


def gaussian_log_likelihood(mu: Array | float, sigma: float, y: Array) -> Array:
    """ℓ(μ, σ) = Σ [−log(σ √(2π)) − (y − μ)² / (2σ²)], summed over the last axis."""
    z = (y - mu) / sigma
    return np.asarray(np.sum(-np.log(sigma * np.sqrt(2 * np.pi)) - z**2 / 2, axis=-1))


def gaussian_mle(y: Array) -> tuple[Array, Array]:
    """The mean, and the mean squared distance from it, of each data set along the last axis.

    >>> print(*gaussian_mle(np.array([1.0, 3.0])))
    2.0 1.0
    """
    mu = y.mean(axis=-1)
    return mu, np.mean((y - mu[..., None]) ** 2, axis=-1)
