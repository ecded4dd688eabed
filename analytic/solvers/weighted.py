"""A marginal distribution read from weighted points."""

from dataclasses import dataclass
from typing import cast

import numpy as np
from scipy import special

from bayesbook.analytic.bounds import Bounds
from bayesbook.analytic.priors.distributions import Floats
from bayesbook.analytic.rows import Array

SCORES = np.linspace(-5, 5, 1001)
WINDOW = 0.1  # in normal scores, on each side of the point at which a density is read


@dataclass(frozen=True, eq=False)
class Weighted:
    """Kept as its quantiles at the normal `SCORES`."""

    quantiles: Array
    moments: tuple[float, float]
    bounds: Bounds

    @classmethod
    def of(cls, x: Array, weights: Array, bounds: Bounds) -> Weighted:
        """From points in ascending order."""
        quantiles = np.interp(special.ndtr(SCORES), np.cumsum(weights) - weights / 2, x)
        x = x - (median := quantiles[len(SCORES) // 2])
        with np.errstate(over="ignore", invalid="ignore"):  # as where there are no moments
            mean = weights @ x
            sd = np.sqrt(weights @ (x - mean) ** 2)
        return cls(quantiles, (float(median + mean), float(sd)), bounds)

    def score(self, x: Floats) -> Array:
        return np.asarray(np.clip(np.interp(x, self.quantiles, SCORES), SCORES[0], SCORES[-1]))

    def cdf(self, x: Floats) -> Array:
        probability: Array = special.ndtr(self.score(x))
        return probability

    def ppf(self, q: Floats) -> Array:
        quantile: Array = np.interp(special.ndtri(q), SCORES, self.quantiles)
        return quantile

    def logpdf(self, x: Floats) -> Array:
        """The CDF's slope over a window that follows the points' spacing, and stops at a bound."""
        (lower, upper), score = self.bounds, self.score(x)
        steps = np.add.outer([-WINDOW, -WINDOW / 10, WINDOW / 10, WINDOW], score)
        low, near_low, near_high, high = np.interp(steps, SCORES, self.quantiles)
        # Beside a valley between modes, the wide window would reach across it.
        across = high - low > 50 * (near_high - near_low)
        low, high = np.where(across, near_low, low), np.where(across, near_high, high)
        first, quartile, last_quartile, last = np.interp(
            [-2, -0.67, 0.67, 2], SCORES, self.quantiles
        )
        # Against a bound the points are as dense as anywhere, so the window has no need to shrink.
        against = 0.2 * (last_quartile - quartile)
        if first - lower < against:
            low, high = np.where(x < first, lower, low), np.maximum(high, (lower + first) / 2)
        if upper - last < against:
            low, high = np.minimum(low, (last + upper) / 2), np.where(x > last, upper, high)
        with np.errstate(divide="ignore", invalid="ignore"):
            density = (self.cdf(high) - self.cdf(low)) / (high - low)
            return np.log(np.where((low <= x) & (x <= high), density, 0))

    def mean(self) -> float:
        return self.moments[0]

    def std(self) -> float:
        return self.moments[1]

    def support(self) -> Bounds:
        return self.bounds


@dataclass(frozen=True, eq=False)
class Atoms:
    """A quantity that takes only a few `values`, in ascending order."""

    values: Array
    probabilities: Array
    moments: tuple[float, float] | None = None
    """The mean and the sd, if they are not those of the values."""

    @classmethod
    def of(cls, x: Array, weights: Array) -> Atoms:
        values, places = np.unique(x, return_inverse=True)
        moments = None if np.isfinite(values).all() else (np.nan, np.inf)
        return cls(values.astype(float), np.bincount(places, weights), moments)

    def cdf(self, x: Floats) -> Array:
        below = np.r_[0, np.cumsum(self.probabilities)[:-1], 1]
        return cast(Array, np.minimum(below, 1)[np.searchsorted(self.values, x, side="right")])

    def ppf(self, q: Floats) -> Array:
        return self.values[np.searchsorted(np.cumsum(self.probabilities)[:-1], q)]

    def pmf(self, x: Floats) -> Array:
        return self.cdf(x) - self.cdf(np.nextafter(x, -np.inf))

    def logpmf(self, x: Floats) -> Array:
        with np.errstate(divide="ignore"):
            return np.log(self.pmf(x))

    logpdf = logpmf

    def mean(self) -> float:
        if self.moments:
            return self.moments[0]
        return float(self.values[0] + self.probabilities @ (self.values - self.values[0]))

    def std(self) -> float:
        if self.moments:
            return self.moments[1]
        return float(np.sqrt(self.probabilities @ (self.values - self.mean()) ** 2))

    def support(self) -> Bounds:
        """Points can miss a rare value, so none is ruled out."""
        return Bounds()


def resampled(u: Array, weights: Array, size: int) -> Array:
    """So many of the points, chosen by their weights, and the same ones each time."""
    return np.asarray(u[np.random.default_rng(0).choice(len(u), size, p=weights)])
