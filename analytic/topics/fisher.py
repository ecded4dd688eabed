"""How much one observation says about a parameter, and the limit that this sets on estimates."""

import numpy as np

from bayesbook.analytic.rows import Array


def bernoulli_score(theta: float, y: Array) -> Array:
    """d/dθ log p(y | θ) = y/θ − (1 − y)/(1 − θ)."""
    return np.asarray(y / theta - (1 - y) / (1 - theta))


def bernoulli_information(theta: float) -> float:
    """I(θ) = 1 / (θ(1 − θ)).

    >>> round(bernoulli_information(0.3), 6)
    4.761905
    """
    return 1 / (theta * (1 - theta))


def gaussian_score(mu: float, sigma: float, y: Array) -> Array:
    """d/dμ log p(y | μ, σ) = (y − μ) / σ²."""
    return (y - mu) / sigma**2


def gaussian_information(sigma: float) -> float:
    """I(μ) = 1 / σ², whatever μ is."""
    return 1 / sigma**2


def cramer_rao_bound(information: float, n: int) -> float:
    """No unbiased estimate from n observations has a variance below 1 / (n I).

    >>> round(cramer_rao_bound(bernoulli_information(0.3), n=50), 6)
    0.0042
    """
    return 1 / (n * information)
