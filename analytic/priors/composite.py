"""Priors made from other priors: by truncating, mixing or a change of variables."""

from collections.abc import Sequence
from functools import cached_property
from typing import ClassVar, cast

import numpy as np
from scipy import integrate

from bayesbook.analytic.bounds import Bounds
from bayesbook.analytic.errors import InputError
from bayesbook.analytic.priors.base import (
    Joint,
    Limit,
    Prior,
    probabilities,
)
from bayesbook.analytic.priors.coins import Coins
from bayesbook.analytic.priors.distributions import Floats, MixtureDistribution
from bayesbook.analytic.priors.known import Known
from bayesbook.analytic.rows import Array

NOISE_POWERS = {"sigma": 1, "variance": 2, "precision": -2}


class Truncated(Prior):
    """p(x) = f(x) / (F(upper) − F(lower)) between the bounds."""

    dist: Prior
    lower: Limit = -np.inf
    upper: Limit = np.inf

    def __post_init__(self) -> None:
        super().__post_init__()
        require_density(self.dist, "Truncated")
        if not self.mass > 1e-300:
            raise InputError(f"{self} keeps none of the mass of {self.dist}; widen the bounds")

    @cached_property
    def mass(self) -> float:
        return float(self._between(self.lower, self.upper))

    def _between(self, low: Floats, high: Floats) -> Array:
        """The mass between two points, taken from the nearer tail so that it keeps its digits."""
        below = self.dist.cdf(low)
        return np.where(
            below < 0.5, self.dist.cdf(high) - below, self.dist.sf(low) - self.dist.sf(high)
        )

    def logpdf(self, x: Floats) -> Array:
        inside = (self.lower <= np.asarray(x)) & (np.asarray(x) <= self.upper)
        return np.where(inside, self.dist.logpdf(x) - np.log(self.mass), -np.inf)

    def cdf(self, x: Floats) -> Array:
        return self._between(self.lower, np.clip(x, self.lower, self.upper)) / self.mass

    def sf(self, x: Floats) -> Array:
        return self._between(np.clip(x, self.lower, self.upper), self.upper) / self.mass

    def ppf(self, q: Floats) -> Array:
        share, (low, high) = np.asarray(q) * self.mass, self.support()
        if self.dist.sf(low) < 1e-6 and hasattr(self.dist._frozen, "isf"):
            return cast(
                Array,
                np.clip(self.dist._frozen.isf(self.dist.sf(high) + self.mass - share), low, high),
            )
        return np.clip(self.dist.ppf(np.minimum(self.dist.cdf(low) + share, 1)), low, high)

    def mean(self) -> float:
        return self._moment(0, 1)

    def std(self) -> float:
        return float(np.sqrt(self._moment(self.mean(), 2)))

    def _moment(self, centre: float, power: int) -> float:
        """∫ (quantile − centre)^power, unless the quantiles grow too fast towards either end."""
        far, farther = abs(self.ppf(np.array([[1e-6, 1 - 1e-6], [1e-9, 1 - 1e-9]])) - self.bulk[0])
        if (farther >= far * 1000 ** (0.99 / power)).any():
            return np.inf
        return float(integrate.tanhsinh(lambda q: (self.ppf(q) - centre) ** power, 0, 1).integral)

    def support(self) -> Bounds:
        lower, upper = self.dist.support()
        return Bounds(max(lower, self.lower), min(upper, self.upper))

    def landmarks(self) -> Array:
        return np.append(super().landmarks(), np.clip(self.dist.landmarks(), *self.support()))


class Restricted(Truncated, listed=False):
    """p(x) = f(x) between the bounds, not normalised again: what data that rule out the rest leave.

    `dist` may be improper.
    """

    proper: ClassVar[bool] = False
    mass: ClassVar[float] = 1.0

    def __post_init__(self) -> None:
        """Any prior can be restricted."""


class Mixture(Prior):
    """p(x) = Σ wₖ fₖ(x)."""

    w: Sequence[float]
    comp_dists: Sequence[Prior]

    def __post_init__(self) -> None:
        object.__setattr__(self, "w", probabilities(self.w, "a Mixture's weights"))
        if not isinstance(self.comp_dists, Sequence) or len(self.comp_dists) != len(self.w):
            raise InputError(
                f"a Mixture with {len(self.w)} weights needs a list of as many distributions; "
                "write Mixture([0.7, 0.3], [Beta(20, 20), Beta(8, 2)])"
            )
        object.__setattr__(self, "comp_dists", tuple(self.comp_dists))
        for part in self.comp_dists:
            require_density(part, "Mixture")

    def scipy(self) -> MixtureDistribution:
        return MixtureDistribution(np.array(self.w), self.comp_dists)

    def landmarks(self) -> Array:
        return np.concatenate([part.landmarks() for part in self.comp_dists])


class Noise(Prior, listed=False):
    """The prior on sigma that follows from one on v = sigma^p: p(sigma) = f(v) |dv/dsigma|."""

    on: str
    dist: Prior

    @property
    def power(self) -> int:
        return NOISE_POWERS[self.on]

    @property
    def proper(self) -> bool:  # type: ignore[override]
        return self.dist.proper

    def _sigma(self, v: Floats | Bounds) -> Array:
        with np.errstate(divide="ignore"):
            return np.asarray(np.asarray(v, dtype=float) ** (1 / self.power))

    def logpdf(self, x: Floats) -> Array:
        with np.errstate(all="ignore"):
            log_slope = np.log(abs(self.power)) + (self.power - 1) * np.log(x)
            density = self.dist.logpdf(np.asarray(x, dtype=float) ** self.power) + log_slope
        return np.where(np.asarray(x) > 0, density, -np.inf)

    def ppf(self, q: Floats) -> Array:
        return self._sigma(self.dist.ppf(q if self.power > 0 else 1 - np.asarray(q)))

    def support(self) -> Bounds:
        return Bounds(*sorted(self._sigma(self.dist.support()).tolist()))

    def landmarks(self) -> Array:
        points = self._sigma(self.dist.landmarks())
        return np.asarray(points[(points > 1e-50) & (points < 1e50)])


def components(prior: Prior) -> list[tuple[float, Prior]]:
    """A mixture's components with their weights, or else the prior itself with weight 1."""
    if isinstance(prior, Noise):
        return [(weight, Noise(prior.on, part)) for weight, part in components(prior.dist)]
    if not isinstance(prior, Mixture):
        return [(1.0, prior)]
    pairs = zip(prior.w, prior.comp_dists, strict=True)
    return [(outer * inner, part) for outer, each in pairs for inner, part in components(each)]


def require_density(part: object, inside: str) -> None:
    """Refuse what cannot be a part of another prior."""
    if not isinstance(part, Prior) or not part.proper or isinstance(part, Known | Joint | Coins):
        remedy = "for a flat prior within bounds, write Uniform(lower, upper) or HalfFlat()"
        if isinstance(part, Known):
            remedy = "to weigh a point against a distribution, use `bayesbook priors`"
        if inside == "Centred":
            remedy = "a flat or known intercept needs no Centred"
        raise InputError(
            f"{inside} takes proper densities such as Normal(0, 1), got {part}; {remedy}"
        )
