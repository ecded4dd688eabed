"""Draws pushed through their exact CDF. If they are right, Φ⁻¹(F(x)) is a standard normal."""

from dataclasses import dataclass

import numpy as np
from scipy import special

from bayesbook.analytic.priors.distributions import Distribution, is_discrete
from bayesbook.analytic.rows import Array
from bayesbook.comparisons.verdict.rounding import Rounding

LARGEST = 8.0  # beyond 8 sds, a CDF rounds to 1
KNOTS = special.ndtr(np.linspace(-5, 5, 800))
LEVELS = np.linspace(0, 1, 201)[1:-1]
ARITHMETIC = 1e-12  # the relative error within which two computed values are the same


@dataclass(frozen=True, eq=False)
class Scores:
    """One unknown's draws (chain, draw), and their normal scores in the same shape."""

    draws: Array
    values: Array
    rounding: Rounding
    rounding_step: float = 0.0
    """The typical step between rounded values, in sds."""
    impossible: int = 0
    """How many draws lie between the values that a discrete unknown can take."""
    discrete: bool = False


def normal_scores(
    draws: Array, exact: Distribution, reference_ess: float, rng: np.random.Generator
) -> Scores:
    """A stored value stands for a small range, as a Beta draw of 1.0 does for all that rounds to 1.

    Within that range it gets the score of its rank, so rounding never counts against a sampler.
    """
    rounding, x = Rounding.of(draws), draws.ravel().astype(float)
    largest = min(LARGEST, -special.ndtri(0.5 / reference_ess))

    def score(probability: Array) -> Array:
        return np.asarray(np.clip(special.ndtri(probability), -largest, largest))

    # Weighted points do not say whether they are discrete, but their quantiles repeat if so.
    quantiles = exact.ppf(LEVELS) if np.isfinite(reference_ess) else LEVELS
    tied = np.diff(quantiles) <= ARITHMETIC * abs(quantiles[1:])
    if is_discrete(exact) or tied.mean() > 0.9:
        low, high = _steps(x, exact, rounding)
        random = score(low + (high - low) * rng.random(len(x))).reshape(draws.shape)
        between = (low == high) & (low > 0) & (high < 1)
        return Scores(draws, random, rounding, impossible=int(between.sum()), discrete=True)
    shuffled = rng.permutation(len(x))
    order = shuffled[np.argsort(x[shuffled])]
    x = x[order]
    # The CDF can be costly, and between near neighbours a line through the scores is enough.
    knots = np.unique(x[np.r_[0, (KNOTS * len(x)).astype(int), -1]])
    with np.errstate(all="ignore"):
        ends = exact.cdf(knots + np.array([[-1], [1]]) * rounding.error(knots))
    widths = np.where(np.isin(knots, quantiles[1:][tied]), 0, ends[1] - ends[0])
    after = np.searchsorted(knots, x)
    before = np.maximum(after - 1, 0)
    # Not np.interp, whose slopes overflow between knots as small as 1e-310.
    back = np.divide(knots[after] - x, knots[after] - knots[before], out=0 * x, where=after > 0)
    low, high, width = (
        each[after] - back * (each[after] - each[before]) for each in (*score(ends), widths)
    )
    scores = np.empty(len(x))
    scores[order] = np.clip(special.ndtri((np.arange(len(x)) + 0.5) / len(x)), low, high)
    step = width.mean() * 2 * np.sqrt(np.pi)  # a normal density's mean height is 1 / (2√π)
    return Scores(draws, scores.reshape(draws.shape), rounding, float(step))


def _steps(x: Array, exact: Distribution, rounding: Rounding) -> tuple[Array, Array]:
    """A discrete CDF just below and above each draw. Only a value with no mass can be rounded."""
    values, where = np.unique(x, return_inverse=True)
    sides = np.array([[-1], [1]])
    own = exact.cdf(values + sides * ARITHMETIC * (np.median(abs(values)) or 1))
    # A few values such as 0 and 1 are too little evidence of rounding to a single digit.
    error = np.minimum(rounding.format_error(values), abs(values).max() / 20)
    rounded = exact.cdf(values + sides * error)
    low, high = np.where(own[1] > own[0], own, rounded)
    return low[where], high[where]
