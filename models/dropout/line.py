"""Dropout on the two weights of a line, by simulation."""

import numpy as np
from numpy.typing import ArrayLike

from bayesbook.analytic.rows import Array


def simulate(
    slope: float, intercept: float, rate: float, x: ArrayLike, passes: int, seed: int = 0
) -> Array:
    """f(x) under inverted dropout, shaped (passes, points), with a fresh mask for each entry.

    >>> simulate(2, 1, rate=0.5, x=[3], passes=1000).max().item()
    14.0
    """
    x = np.atleast_1d(np.asarray(x, float))
    keep_slope, keep_intercept = np.random.default_rng(seed).random((2, passes, len(x))) >= rate
    return np.asarray((keep_slope * slope * x + keep_intercept * intercept) / (1 - rate))
