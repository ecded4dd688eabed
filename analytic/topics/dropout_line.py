"""Dropout on the two weights of a line, in closed form.

A pass keeps each weight with probability 1 − rate and divides what it keeps by 1 − rate:

    f(x)     = (a slope x + b intercept) / (1 − rate),      a, b ~ Bernoulli(1 − rate)
    E f(x)   = slope x + intercept
    Var f(x) = rate / (1 − rate) × (slope² x² + intercept²)

The data appear nowhere in the variance: it is least at x = 0, wherever they lie and however many.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy import stats

from bayesbook.analytic.errors import InputError
from bayesbook.analytic.priors.distributions import Frozen
from bayesbook.analytic.rows import Array


@dataclass(frozen=True)
class DropoutLine:
    """A line whose slope and intercept are each dropped with probability `rate`.

    >>> line = DropoutLine(slope=2.1, intercept=0.95, rate=0.3)
    >>> line.sd([3, 6, 10]).round(6).tolist()
    [4.170945, 8.272048, 13.761787]
    """

    slope: float
    intercept: float
    rate: float

    def __post_init__(self) -> None:
        if not 0 <= self.rate < 1:
            raise InputError(f"a dropout rate must be at least 0 and below 1, got {self.rate}")

    def mean(self, x: ArrayLike) -> Array:
        """The line itself, which is the purpose of dividing by 1 − rate."""
        return np.asarray(self.slope * np.asarray(x) + self.intercept)

    def variance(self, x: ArrayLike) -> Array:
        """The two masks are independent, so their variances add."""
        odds = self.rate / (1 - self.rate)
        return np.asarray(odds * (np.square(self.slope * np.asarray(x)) + self.intercept**2))

    def sd(self, x: ArrayLike) -> Array:
        """The square root of the variance."""
        return np.sqrt(self.variance(x))

    def distribution(self, x: float) -> Frozen:
        """The whole distribution of f(x): four masks, four values."""
        keep = 1 - self.rate
        values = np.add.outer([0, self.slope * x], [0, self.intercept]) / keep
        probabilities = np.outer([self.rate, keep], [self.rate, keep])
        distinct, which = np.unique(values.ravel(), return_inverse=True)
        return stats.rv_discrete(values=(distinct, np.bincount(which, probabilities.ravel())))()
