"""What every prior, marginal and predictive can do, and the few that SciPy does not have."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal, Protocol, cast

import numpy as np
from numpy.typing import ArrayLike
from scipy import optimize, special, stats
from scipy.optimize.elementwise import find_root

from bayesbook.analytic.rows import Array

type IntervalKind = Literal["eti", "hdi"]
type Floats = float | Array
type Frozen = Any
"""A frozen SciPy distribution, whose parameters may be arrays."""

LARGEST_COUNT = 2.0**52


class Distribution(Protocol):
    """The part of a frozen SciPy distribution that we use. A missing moment is not finite."""

    def logpdf(self, x: Floats) -> Array: ...
    def cdf(self, x: Floats) -> Array: ...
    def ppf(self, q: Floats) -> Array: ...
    def mean(self) -> Any: ...
    def std(self) -> Any: ...
    def support(self) -> tuple[Any, Any]: ...


def is_discrete(distribution: object) -> bool:
    """Whether this is a distribution over separate values."""
    inner = getattr(distribution, "parts", distribution)
    if isinstance(inner, Sequence):
        return is_discrete(inner[0])
    return hasattr(inner, "logpmf") and not isinstance(
        getattr(inner, "dist", None), stats.rv_continuous
    )


def log_density(distribution: Distribution, x: Floats) -> Array:
    """The log of the density at x, or of the probability if the distribution is discrete."""
    return np.asarray((getattr(distribution, "logpmf", None) or distribution.logpdf)(x))


def interval(
    distribution: Distribution, probability: float, kind: IntervalKind = "eti"
) -> tuple[float, float]:
    """The interval with equal tails ("eti"), or the shortest one ("hdi").

    >>> np.round(interval(stats.beta(1, 9), 0.89, "hdi"), 4)
    array([0.    , 0.2175])
    """
    outside = 1 - probability

    def width(below: Floats) -> Array:
        return distribution.ppf(np.minimum(below + probability, 1)) - distribution.ppf(below)

    below = outside / 2
    if kind == "hdi":
        grid = np.linspace(0, outside, 41)
        best = int(np.nanargmin(width(grid)))
        around = grid[max(best - 1, 0)], grid[min(best + 1, 40)]
        found = optimize.minimize_scalar(width, bounds=around, options={"xatol": 1e-10}).x
        below = min(grid[best], found, key=width)
    lower, upper = distribution.ppf(np.array([below, min(below + probability, 1)]))
    return float(lower), float(upper)


def invert_cdf(distribution: Distribution, q: Array, low: Array, high: Array) -> Array:
    """Solve cdf(x) = q between low and high."""
    q, low, high = np.broadcast_arrays(q, low, high)

    def gap(x: Array, places: Array) -> Array:
        """SciPy passes only the unsolved places, and the distribution may differ at each."""
        every = low.astype(float)
        every.flat[places] = x
        return np.asarray(np.ravel((distribution.cdf(every) - q) / np.minimum(q, 1 - q))[places])

    with np.errstate(all="ignore"):
        places = np.arange(q.size).reshape(q.shape)
        found = find_root(gap, (low, high), args=(places,), tolerances={"fatol": 1e-11, "xatol": 0})
    # Where rounding puts the answer just outside the bracket, it is the nearer end.
    return np.where(np.isnan(found.x), np.where(found.f_bracket[0] > 0, low, high), found.x)


@dataclass(frozen=True, eq=False)
class MixtureDistribution:
    """A mixture: F(x) = Σ wₖ Fₖ(x).

    `parts` is a list of k distributions, or one distribution whose parameters end in an axis of k.
    """

    weights: Array
    parts: Frozen
    moments: tuple[Any, Any] | None = None
    """The mean and sd, where the parts stand for a tail that reaches further than they do."""

    def _each(self, method: str, *x: Floats) -> Array:
        """Call a method of every part. The parts run along the result's last axis."""
        if isinstance(self.parts, Sequence):
            return np.stack(np.broadcast_arrays(*(getattr(p, method)(*x) for p in self.parts)), -1)
        return np.asarray(getattr(self.parts, method)(*(np.asarray(v)[..., None] for v in x)))

    def logpdf(self, x: Floats) -> Array:
        each = self._each("logpmf" if is_discrete(self) else "logpdf", x)
        with np.errstate(divide="ignore"):
            return cast(Array, np.logaddexp.reduce(each + np.log(self.weights), axis=-1))

    def cdf(self, x: Floats) -> Array:
        return cast(Array, np.clip(self._each("cdf", x) @ self.weights, 0, 1))

    def sf(self, x: Floats) -> Array:
        return self._each("sf", x) @ self.weights

    def ppf(self, q: Floats) -> Array:
        if is_discrete(self):
            return self._count_at(np.asarray(q))
        each = self._each("ppf", q)  # the mixture's quantile lies among those of its parts
        low, high = each.min(-1), each.max(-1)
        inside = (np.asarray(q) > 0) & (np.asarray(q) < 1)
        ends = np.where(np.asarray(q) <= 0, low, high)
        low, high = (np.where(inside, np.clip(each, -1e300, 1e300), 0) for each in (low, high))
        return np.where(inside, invert_cdf(self, np.asarray(q), low, high), ends)

    def _count_at(self, q: Array) -> Array:
        """By bisection within Chebyshev's bounds. SciPy's own quantiles stall on large counts.

        It is NaN beyond the whole numbers that a float can hold.
        """
        bare = MixtureDistribution(self.weights, self.parts)
        reach = bare.std() / np.sqrt(np.maximum(np.minimum(q, 1 - q), 1e-12))
        high = np.ceil(np.fmin(bare.mean() + reach, LARGEST_COUNT))
        low = np.floor(np.fmin(np.fmax(bare.mean() - reach, 0), high))
        for _ in range(int(np.log2(np.max(high - low) + 1)) + 1):
            middle = (low + high) // 2
            enough = self.cdf(middle) >= q
            low, high = np.where(enough, low, middle + 1), np.where(enough, middle, high)
        return np.where(high < LARGEST_COUNT, high, np.nan)

    def moment_errors(self, doubtful: Array | bool) -> tuple[Array, Array]:
        """If the `doubtful` parts are there by chance: the relative standard errors of the mean,
        against the mean distance from it, and of the sd."""
        offsets = self._each("mean") - np.asarray(self.mean())[..., None]
        squares, weights = self._each("std") ** 2 + offsets**2, self.weights * doubtful
        shares = squares / (squares @ self.weights)[..., None]
        of_mean = np.linalg.norm(weights * offsets, axis=-1) / (squares**0.5 @ self.weights)
        return of_mean, np.linalg.norm(weights * (shares - 1), axis=-1) / 2

    def mean(self) -> Any:
        if self.moments:
            return self.moments[0]
        with np.errstate(invalid="ignore"):
            return self._each("mean") @ self.weights

    def std(self) -> Any:
        """The variance within the parts plus the variance between them."""
        if self.moments:
            return self.moments[1]
        with np.errstate(invalid="ignore"):
            between = (self._each("mean") - np.asarray(self.mean())[..., None]) ** 2
            return np.sqrt((self._each("std") ** 2 + between) @ self.weights)

    def support(self) -> tuple[Any, Any]:
        parts = self.parts if isinstance(self.parts, Sequence) else [self.parts]
        lows, highs = zip(*(part.support() for part in parts), strict=True)
        return np.min(lows), np.max(highs)


@dataclass(frozen=True, eq=False)
class Gaussians:
    """An array of Normals, without the cost that SciPy's `norm` has on every call."""

    mu: Array
    sigma: Array

    def logpdf(self, x: Floats) -> Array:
        return cast(
            Array,
            -0.5 * ((x - self.mu) / self.sigma) ** 2 - np.log(self.sigma * np.sqrt(2 * np.pi)),
        )

    def cdf(self, x: Floats) -> Array:
        return cast(Array, special.ndtr((x - self.mu) / self.sigma))

    def sf(self, x: Floats) -> Array:
        return cast(Array, special.ndtr((self.mu - x) / self.sigma))

    def ppf(self, q: Floats) -> Array:
        return cast(Array, self.mu + self.sigma * special.ndtri(q))

    def draw(self, rng: np.random.Generator, size: int) -> Array:
        return rng.normal(self.mu, self.sigma, size)

    def mean(self) -> Any:
        return self.mu

    def std(self) -> Any:
        return self.sigma

    def support(self) -> tuple[float, float]:
        return -np.inf, np.inf


def merged(mixture: ArrayLike) -> Array:
    """A mixture's weights, means and sds (3, p), with Gaussians that are nearly alike made one.

    Those within 0.1 sd in mean and 4% in sd keep their mean and variance together, so the CDF
    moves by less than 0.0001.
    """
    weights, means, sds = np.asarray(mixture)
    width = np.floor(np.log(sds) / 0.04)
    place = np.floor(means / (0.1 * np.exp(0.04 * width)))
    cell = np.unique(place * 2**16 + width, return_inverse=True)[1]
    total = np.bincount(cell, weights)
    mean = np.bincount(cell, weights * means) / total
    variance = np.bincount(cell, weights * (sds**2 + (means - mean[cell]) ** 2)) / total
    return np.array([total, mean, np.sqrt(variance)])


@dataclass(frozen=True)
class RootInverseGamma:
    """The distribution of sigma when sigma² ~ InverseGamma(alpha, beta)."""

    alpha: float
    beta: float

    @cached_property
    def _variance(self) -> Frozen:
        return stats.invgamma(self.alpha, scale=self.beta)

    def logpdf(self, x: Floats) -> Array:
        with np.errstate(all="ignore"):
            return np.where(x > 0, self._variance.logpdf(np.square(x)) + np.log(2 * x), -np.inf)

    def cdf(self, x: Floats) -> Array:
        return cast(Array, self._variance.cdf(np.square(np.maximum(x, 0))))

    def ppf(self, q: Floats) -> Array:
        with np.errstate(divide="ignore", over="ignore"):  # a quantile may be beyond any float
            return cast(Array, np.sqrt(self._variance.ppf(q)))

    def mean(self) -> float:
        return np.sqrt(self.beta) * special.poch(self.alpha, -0.5) if self.alpha > 0.5 else np.inf

    def std(self) -> float:
        if self.alpha <= 1:
            return np.inf
        return float(np.sqrt(self.beta / (self.alpha - 1) - self.mean() ** 2))

    def support(self) -> tuple[float, float]:
        return 0.0, np.inf

    def draw(self, rng: np.random.Generator, size: int) -> Array:
        return np.sqrt(self.beta / np.maximum(rng.gamma(self.alpha, size=size), 1e-100))

    def __str__(self) -> str:
        return f"sqrt(InverseGamma(alpha={self.alpha:.10g}, beta={self.beta:.10g}))"
