"""Means and variances of variables that take finitely many values."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from bayesbook.analytic.errors import InputError
from bayesbook.analytic.rows import Array


@dataclass(frozen=True, eq=False)
class Discrete:
    """A variable X that takes each of `values` (k,) with the matching one of `probabilities`."""

    values: Array
    probabilities: Array

    def __post_init__(self) -> None:
        p = self.probabilities
        if p.shape != self.values.shape or (p < 0).any() or not np.isclose(p.sum(), 1):
            raise InputError(
                f"each of the {self.values.size} values needs a probability, none negative and "
                f"all adding to 1, got {p}; if these are weights, divide them by their sum"
            )

    @classmethod
    def uniform(cls, outcomes: ArrayLike) -> Self:
        """Equally likely outcomes; a value that is listed twice is twice as likely."""
        values, counts = np.unique(outcomes, return_counts=True)
        return cls(values, counts / counts.sum())


def expectation(x: Discrete, f: Callable[[Array], Array]) -> float:
    """E[f(X)] = Σ f(x) P(x)."""
    return float(np.sum(f(x.values) * x.probabilities))


def mean(x: Discrete) -> float:
    """E[X].

    >>> mean(Discrete.uniform([1, 2, 3, 4]))
    2.5
    """
    return expectation(x, lambda value: value)


def variance(x: Discrete) -> float:
    """Var[X] = E[(X − E[X])²].

    >>> variance(Discrete.uniform([1, 2, 3, 4]))
    1.25
    """
    return expectation(x, lambda value: (value - mean(x)) ** 2)


def affine(mean: float, variance: float, a: float, b: float) -> tuple[float, float]:
    """E[aX + b] = a E[X] + b, and Var[aX + b] = a² Var[X].

    >>> affine(mean=3, variance=4, a=2.5, b=-1)
    (6.5, 25.0)
    """
    return a * mean + b, a**2 * variance


def covariance(x: Discrete, f: Callable[[Array], Array]) -> float:
    """Cov[X, Y] = E[(X − E[X])(Y − E[Y])], for Y = f(X)."""
    return expectation(x, lambda value: (value - mean(x)) * (f(value) - expectation(x, f)))


def variance_of_sum(variance_x: float, variance_y: float, covariance: float) -> float:
    """Var[X + Y] = Var[X] + Var[Y] + 2 Cov[X, Y]."""
    return variance_x + variance_y + 2 * covariance
