"""Are these ranks uniform? Three exact tests, and what they can detect.

A rank is how many of 39 posterior draws lie below the truth. The runs are independent, so under a
right posterior each statistic has a distribution that can be computed, for any number of runs.
"""

from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np
from scipy import fft, optimize, special, stats

from bayesbook.analytic.rows import Array
from bayesbook.comparisons.verdict.marginals import POWER

RANKS = 40  # so that the central 50%, 80%, 90% and 95% are each a whole number of ranks
GRID = np.arange(1, RANKS) / RANKS

# The ranks' normal scores and their squares, in whole tenths so that their sums can be counted.
_Z = special.ndtri((np.arange(RANKS) + 0.5) / RANKS)
SCORES = {"location": np.rint(10 * _Z).astype(int), "spread": np.rint(10 * _Z**2).astype(int)}


def rank(truth: float, draws: Array, rng: np.random.Generator) -> int:
    """How many draws lie below the truth. Among those that equal it, it takes a random place.

    >>> rank(2.5, np.array([1, 2, 3]), np.random.default_rng(0))
    2
    """
    return int((draws < truth).sum() + rng.integers((draws == truth).sum() + 1))


def coverage(ranks: Array, probability: float) -> float:
    """How often the central interval of this probability held the truth.

    >>> coverage(np.arange(RANKS), 0.95)
    0.95
    """
    return float(np.mean(abs(ranks - (RANKS - 1) / 2) < probability * RANKS / 2))


@dataclass(frozen=True, eq=False)
class SumTest:
    """A two-sided test of the sum, over `runs` ranks, of a whole-number score for each rank."""

    scores: Array
    runs: int
    alpha: float

    @cached_property
    def limits(self) -> tuple[int, int]:
        """The least and the greatest sum that raise no alarm.

        A sum's distribution is a repeated convolution, which is a power of a Fourier transform.
        """
        least = int(self.scores.min())
        size = fft.next_fast_len(self.runs * int(np.ptp(self.scores)) + 1, real=True)
        one = fft.rfft(np.bincount(self.scores - least) / RANKS, size)
        cumulative = np.cumsum(fft.irfft(one**self.runs, size))
        low, high = np.searchsorted(cumulative, [self.alpha / 2, 1 - self.alpha / 2])
        return int(low) + least * self.runs, int(high) + least * self.runs

    def alarm(self, ranks: Array) -> bool:
        return not self.limits[0] <= self.scores[ranks].sum() <= self.limits[1]

    def standard_errors(self, ranks: Array) -> float:
        excess = self.scores[ranks].mean() - self.scores.mean()
        return float(excess / self.scores.std() * np.sqrt(self.runs))

    def power(self, shift: float = 0, ratio: float = 1) -> float:
        """The chance of an alarm if a Normal posterior is `shift` sds off and `ratio` too wide."""
        truths = (special.ndtri((np.arange(1000) + 0.5) / 1000) - shift) / ratio
        below = special.ndtr(truths)[:, None].clip(1e-12, 1 - 1e-12)
        chances = np.diff(special.bdtr(np.arange(RANKS), RANKS - 1, below).mean(axis=0), prepend=0)
        mean = chances @ self.scores
        sd = np.sqrt(self.runs * chances @ (self.scores - mean) ** 2)
        low, high = (np.array(self.limits) - self.runs * mean) / sd
        return float(special.ndtr(low) + special.ndtr(-high))


def detectable(location: SumTest, spread: SumTest) -> dict[str, float]:
    """The shift in sds, and the relative error in an sd, that are caught 95% of the time."""
    shift = optimize.brentq(lambda d: location.power(shift=d) - POWER, 0, 4, rtol=1e-3)
    # An sd that is too large by some share is harder to see than one too small by that share.
    error = optimize.brentq(lambda e: spread.power(ratio=1 + e) - POWER, 0, 10, rtol=1e-3)
    return {"shift": shift, "sd_error": error}


@lru_cache(maxsize=8)
def band(runs: int, alpha: float) -> tuple[Array, Array]:
    """For each point of GRID, the least and the most ranks that may lie below it.

    Uniform ranks stay inside at all points together with probability at least 1 − alpha. Each point
    gets a binomial interval, at the level that makes this so (Säilynoja and others, 2022).
    """

    def at(level: float) -> tuple[Array, Array]:
        low, high = stats.binom.interval(1 - level, runs, GRID)
        return low.astype(int), high.astype(int)

    safe, unsafe = alpha / len(GRID), alpha
    for _ in range(10):
        level = np.sqrt(safe * unsafe)
        safe, unsafe = (level, unsafe) if stays(runs, *at(level)) >= 1 - alpha else (safe, level)
    return at(safe)


def stays(runs: int, low: Array, high: Array) -> float:
    """The probability that the running counts of uniform ranks keep within these limits.

    The counts of the ranks are independent Poissons, given that they add up to `runs`.
    """
    step = stats.poisson.pmf(np.arange(int((high - np.r_[0, low[:-1]]).max()) + 1), runs / RANKS)
    chances, start = np.ones(1), 0
    for least, most in zip(low, high, strict=True):
        chances, start = np.convolve(chances, step)[least - start : most - start + 1], least
    last = stats.poisson.pmf(runs - start - np.arange(len(chances)), runs / RANKS)
    return float(chances @ last / stats.poisson.pmf(runs, runs))


def running_counts(ranks: Array) -> Array:
    """How many ranks lie below each point of GRID."""
    return np.cumsum(np.bincount(ranks, minlength=RANKS))[:-1]
