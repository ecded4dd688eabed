"""Priors with infinite mass, which leave the posterior to the data."""

from typing import ClassVar

import numpy as np

from bayesbook.analytic.bounds import POSITIVE, REAL, Bounds
from bayesbook.analytic.priors.base import (
    Prior,
)
from bayesbook.analytic.priors.distributions import Floats
from bayesbook.analytic.rows import Array


class Flat(Prior):
    """p(x) ∝ 1 on the whole line."""

    proper: ClassVar[bool] = False

    def logpdf(self, x: Floats) -> Array:
        return np.zeros_like(x, dtype=float)

    def support(self) -> Bounds:
        return REAL


class PowerLaw(Prior, listed=False):
    """p(x) ∝ x^power for x > 0."""

    proper: ClassVar[bool] = False
    power: ClassVar[float]

    def logpdf(self, x: Floats) -> Array:
        with np.errstate(all="ignore"):
            return np.where(np.asarray(x) > 0, self.power * np.log(x), -np.inf)

    def support(self) -> Bounds:
        return POSITIVE


class HalfFlat(PowerLaw):
    """p(x) ∝ 1 for x > 0."""

    power: ClassVar[float] = 0.0


class Jeffreys(PowerLaw):
    """p(x) ∝ √(Fisher information): 1/x for a scale. Other unknowns put their own in its place."""

    power: ClassVar[float] = -1.0


class JeffreysRate(PowerLaw, listed=False):
    """p(x) ∝ 1/√x, Jeffreys' prior for a Poisson rate."""

    power: ClassVar[float] = -0.5

    def __str__(self) -> str:
        return "Jeffreys()"
