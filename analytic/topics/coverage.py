"""Confidence intervals for a coin, and how often any kind of interval holds the truth."""

import numpy as np
from scipy import stats

from bayesbook.analytic.rows import Array


def wald_interval(heads: Array, n: int, level: float) -> Array:
    """The MLE ± z standard errors, with the MLE put in for θ. Returns (..., 2)."""
    mle, z = heads / n, stats.norm.ppf((1 + level) / 2)
    half = z * np.sqrt(mle * (1 - mle) / n)
    return np.stack([mle - half, mle + half], axis=-1)


def clopper_pearson_interval(heads: Array, n: int, level: float) -> Array:
    """Every θ that puts the observed count in neither tail of its binomial. Returns (..., 2)."""
    tail = (1 - level) / 2
    lower = np.where(heads == 0, 0, stats.beta.ppf(tail, heads, n - heads + 1))
    upper = np.where(heads == n, 1, stats.beta.isf(tail, heads + 1, n - heads))
    return np.stack([lower, upper], axis=-1)


def holds(intervals: Array, theta: Array | float) -> Array:
    """Whether each of `intervals` (..., 2) contains θ."""
    return (intervals[..., 0] <= theta) & (theta <= intervals[..., 1])


def coverage(intervals: Array, theta: float) -> float:
    """Σ P(k heads | θ), over the counts k whose interval holds θ. Row k of `intervals` is for k."""
    n = len(intervals) - 1
    return float(stats.binom.pmf(np.arange(n + 1), n, theta) @ holds(intervals, theta))
