"""The highest point of a posterior: the maximum a posteriori estimate, or MAP."""

import numpy as np

from bayesbook.analytic.errors import InputError
from bayesbook.analytic.rows import Array

MOST_SWEEPS = 10_000


def beta_mode(alpha: float, beta: float) -> float:
    """Where a Beta density of θ peaks, for α, β > 1: (α − 1) / (α + β − 2)."""
    return (alpha - 1) / (alpha + beta - 2)


def beta_mode_in_log_odds(alpha: float, beta: float) -> float:
    """The θ at which the same distribution peaks as a density of log(θ / (1 − θ)).

    The change of variable multiplies the density by θ(1 − θ), which adds 1 to α and to β.
    """
    return beta_mode(alpha + 1, beta + 1)


def soft_threshold(value: float, by: float) -> float:
    """Move a value towards zero, and stop there."""
    return max(value - by, 0.0) + min(value + by, 0.0)


def lasso(x: Array, y: Array, penalty: float) -> Array:
    """The w that minimises Σ (y − xw)² + λ Σ |w|, by solving for one weight at a time."""
    weights = np.zeros(x.shape[1])
    for _ in range(MOST_SWEEPS):
        before = weights.copy()
        for j, column in enumerate(x.T):
            unexplained = y - x @ weights + column * weights[j]
            weights[j] = soft_threshold(column @ unexplained, penalty / 2) / (column @ column)
        if np.abs(weights - before).max() <= 1e-12 * np.abs(weights).max():
            return weights
    raise InputError(f"the lasso did not settle in {MOST_SWEEPS:,} sweeps; drop collinear columns")
