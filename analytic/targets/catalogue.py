"""The targets that have names. Each is built when it is first asked for."""

from collections.abc import Callable
from functools import cache

import numpy as np
from scipy import fft, linalg, stats

from bayesbook.analytic.targets.base import ExactTarget, KnownDensity
from bayesbook.analytic.targets.posteriors import EightSchools, Regression
from bayesbook.analytic.targets.shapes import (
    Banana,
    Funnel,
    Independent,
    Modes,
    Normal,
    Ring,
    StudentT,
)


def _autoregressive(rho: float, dim: int) -> Normal:
    return Normal(np.linalg.cholesky(linalg.toeplitz(rho ** np.arange(dim))))


def _rotated() -> Normal:
    axes = fft.dct(np.eye(10), norm="ortho") * np.geomspace(10, 0.01, 10)
    return Normal(np.linalg.cholesky(axes @ axes.T))


def _parabola() -> Regression:
    """The noise is a formula, so that the data never change with NumPy's generator."""
    t = np.arange(1.0, 21)
    return Regression(np.vander(t, 3, increasing=True), 2 + t - 0.03 * t**2 + np.sin(t**2))


CATALOGUE: dict[str, tuple[str, Callable[[], KnownDensity]]] = {
    "normal": ("a standard normal", lambda: Normal(np.ones(1))),
    "normal-1000": ("independent standard normals", lambda: Normal(np.ones(1000))),
    "ill-conditioned": (
        "independent Normals, with sds from 0.01 to 100",
        lambda: Normal(np.geomspace(0.01, 100, 20)),
    ),
    "correlated": ("a Normal with correlation 0.99", lambda: _autoregressive(0.99, 2)),
    "rotated": ("a Normal with sds from 0.01 to 10 along slanted axes", _rotated),
    "autoregressive": (
        "a Normal series whose neighbours have correlation 0.9",
        lambda: _autoregressive(0.9, 100),
    ),
    "funnel": ("Neal's funnel", lambda: Funnel(10)),
    "banana": ("a Normal bent along a parabola", lambda: Banana(0.03)),
    "ring": ("a ring of radius 10 and sd 1", lambda: Ring(10)),
    "student-t": ("a multivariate t with 3 degrees of freedom", lambda: StudentT(3, 5)),
    "cauchy": ("tails so heavy that there is no mean", lambda: StudentT(1, 1)),
    "laplace": (
        "independent Laplaces, whose gradient jumps at the mode",
        lambda: Independent(stats.laplace, lambda z: -np.sign(z), np.ones(2)),
    ),
    "skewed": (
        "logs of Gamma(0.5): a long tail on one side, and a wall on the other",
        lambda: Independent(stats.loggamma, lambda z: 0.5 - np.exp(z), np.ones(3), (0.5,)),
    ),
    "separated-modes": (
        "two equal modes, 10 sds apart",
        lambda: Modes(np.full(2, 0.5), np.array([[-5.0], [5]]), np.ones(2)),
    ),
    "unequal-modes": (
        "modes with 70%, 25% and 5% of the mass, and sds of 1, 0.5 and 0.25",
        lambda: Modes(
            np.array([0.7, 0.25, 0.05]), np.array([[0, 0], [5, 5], [-5, 4]]), 0.5 ** np.arange(3)
        ),
    ),
    "eight-schools-centred": ("a hierarchy with a funnel", lambda: EightSchools(centred=True)),
    "eight-schools-noncentred": ("a hierarchy in z-scores", lambda: EightSchools(centred=False)),
    "regression": ("a parabola through 20 points, with unknown noise", _parabola),
}


@cache
def named(name: str) -> ExactTarget:
    description, build = CATALOGUE[name]
    return ExactTarget.of(name, description, build())
