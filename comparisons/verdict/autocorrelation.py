"""Effective sample sizes that hold under correlation at long lags and across chains.

The usual estimate adds up autocorrelations until they first die out, and takes the chains for
independent. Interleaved walkers, and chains from one seed, are correlated far beyond that. So the
draws are read in several orders, each gives an estimate, and the most cautious one counts.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import fft, special

from bayesbook.analytic.rows import Array

FINE, COARSE = 4096, 32  # how many batch means a series is reduced to
FIRST_LAGS = 32  # among batch means, correlation seldom lasts longer
SEARCHED = 8  # unknowns searched for a period: they all share one layout
PERIOD_THRESHOLD = 6.5  # standard errors, which chance does not reach at any of a million lags
ACROSS_THRESHOLD = 3.5  # standard errors, for the one correlation across chains
CHANCE = 0.002  # how often a coarse estimate may displace the fine one by chance


def rank_scores(x: Array) -> Array:
    """Φ⁻¹ of each value's rank, with ties broken at random."""
    shuffled = np.random.default_rng(0).permutation(x.size)
    scores = np.empty(x.size)
    order = shuffled[np.argsort(x.ravel()[shuffled])]
    scores[order] = special.ndtri((np.arange(x.size) + 0.5) / x.size)
    return scores.reshape(x.shape)


def autocovariance(series: Array, lags: int | None = None) -> Array:
    """At the first few `lags` directly, or else at all of them by the FFT."""
    n, centred = len(series), series - series.mean()
    if lags and lags < n:
        return np.asarray(np.correlate(np.append(centred, np.zeros(lags - 1)), centred) / n)
    length = fft.next_fast_len(2 * n, real=True)
    return np.asarray(fft.irfft(abs(fft.rfft(centred, length)) ** 2, length)[:n] / n)


def _variance(x: Array) -> float:
    """`x.var()`, in a third of the time."""
    centred = x - x.sum() / len(x)
    return float(centred @ centred) / len(x)


def _batch_means(series: Array, most: int) -> Array:
    width = -(-len(series) // most)
    batches = series[: len(series) // width * width].reshape(-1, width)
    return np.asarray(batches @ np.full(width, 1 / width))


def variance_of_mean(series: Array) -> tuple[float, float]:
    """Geyer's initial monotone sequence estimate on batch means, and its degrees of freedom."""
    n = len(means := _batch_means(series, FINE))
    for most in (FIRST_LAGS, None):
        gamma = autocovariance(means, most)
        pairs = np.minimum.accumulate(gamma[:-1:2] + gamma[1::2])
        if (pairs <= 0).any():
            break
    pairs = pairs[pairs > 0]
    lags = max(4 * len(pairs) - 1, 1)
    # Subtracting the series' own mean takes the variance of that mean from every lag.
    return float(2 * pairs.sum() - gamma[0]) / max(n - lags, 1), n / lags


def _variance_of_batches(series: Array) -> tuple[float, float]:
    """A rough estimate of the same, from a few long batches that are taken for independent."""
    means = _batch_means(series, COARSE)
    return _variance(means) / (len(means) - 1), len(means) - 1


def _innovations(z: Array) -> Array:
    """What each standardised draw adds to the one before it in its chain."""
    rho = (z[:, 1:] * z[:, :-1]).sum() / max(z[:, 1:].size, 1)
    return np.hstack([z[:, :1] * np.sqrt(max(1 - rho**2, 0)), z[:, 1:] - rho * z[:, :-1]])


@dataclass(frozen=True)
class Layout:
    """The shape (chain, draw) of some draws, and how they are correlated beyond short lags."""

    shape: tuple[int, ...]
    period: int | None = None
    """A lag at which correlation returns, along the chains laid end to end."""
    design_effect: float = 1.0
    """By how much correlation across the chains multiplies the variance of a mean."""
    most_ess: float = np.inf

    @classmethod
    def of(cls, unknowns: Sequence[Array]) -> Self:
        """Both show most clearly in the innovations, however slowly the chains move."""
        shape, size = unknowns[0].shape, unknowns[0].size
        first = max(size // FINE, 2) + 1  # shorter lags fall within a batch
        spikes, design_effect = np.zeros(size), 1.0
        for values in unknowns[:: -(-len(unknowns) // SEARCHED)]:
            new = _innovations(rank_scores(values))
            gamma = abs(autocovariance(new.ravel()))
            spikes[first:] = np.maximum(spikes[first:], np.diff(gamma)[first - 1 :] / gamma[0])
            across = new.sum(axis=0) ** 2 - (squares := (new**2).sum(axis=0))
            if shape[1] > 4 * first and across.sum() > ACROSS_THRESHOLD * np.linalg.norm(across):
                design_effect = max(design_effect, 1 + across.sum() / squares.sum())
        found = spikes.max() * np.sqrt(size) > PERIOD_THRESHOLD
        return cls(shape, int(spikes.argmax()) if found else None, design_effect)

    @property
    def plain(self) -> bool:
        """Whether draws that are far apart, or in different chains, look independent."""
        return not self.period and self.design_effect == 1

    def ess(self, statistic: Array, alpha: float) -> float:
        """The effective sample size for the mean of a statistic, in a test at level `alpha`.

        It is lowered by (z / t)², so that a normal test allows for its being an estimate.
        """
        flat = statistic.ravel().astype(float, copy=False)
        variance = _variance(flat)
        if not variance > 0 or not np.ptp(flat):  # a mean can round off a constant
            return min(flat.size, self.most_ess)
        of_mean, df = variance_of_mean(flat)
        usual = of_mean * self.design_effect, max(df / self.design_effect, 1)
        orders = [flat, flat.reshape(self.shape).mean(axis=0)]
        if self.period:
            table = np.resize(flat, (-(-flat.size // self.period), self.period))
            orders.append(table.mean(axis=0))
            fine = map(variance_of_mean, (table.T.ravel(), table.mean(axis=0), table.mean(axis=1)))
            usual = max([usual, *fine], key=lambda each: (min(each[1], COARSE), each[0]))
        # A rough estimate counts only if it is larger than chance would make it.
        rough = [_variance_of_batches(series) for series in orders if len(series) >= COARSE / 2]
        larger = [(v, df) for v, df in rough if v * df > usual[0] * special.chdtri(df, CHANCE)]
        of_mean, df = max([usual, *larger])
        ess = variance / max(of_mean, variance / flat.size / np.log10(flat.size))  # ArviZ's cap
        ess = min(ess, self.most_ess)
        return float(ess * (special.ndtri(alpha / 2) / special.stdtrit(df, alpha / 2)) ** 2)


def describe_layout(unknowns: Sequence[Array]) -> list[str]:
    """Return a sentence on how `unknowns` (chain, draw) were probably stored, if they show that.

    Chains that lie apart, stick or drift can also give a `Layout` that is not plain. So each chain
    is ranked alone, and the correlation that a sentence names must be there.
    """
    chain_count, length = unknowns[0].shape
    searched = unknowns[:: -(-len(unknowns) // SEARCHED)]
    scores = [_rank_within_chains(values) for values in searched]
    layout = Layout.of(scores)
    if layout.period and (chain_count == 1 or layout.period < length / 2):
        if not any(_has_peak(each.ravel(), layout.period) for each in scores):
            return []
        return [
            f"draws {layout.period:,} apart are correlated, as when walkers are interleaved in a "
            "flat array; give each walker a chain of its own, shaped (chain, draw)"
        ]
    remedy = "give each chain its own seed"
    if chain_count > length:
        remedy = f"if the array is (step, walker), as emcee's is, swap those axes, or else {remedy}"
    elif not layout.plain:
        # Independent chains move together too, while they warm up from one start.
        layout = Layout.of([_rank_within_chains(each[:, length // 2 :]) for each in searched])
    return [] if layout.plain else [f"the chains are correlated with each other; {remedy}"]


def _rank_within_chains(draws: Array) -> Array:
    """Return Φ⁻¹ of the rank of each of `draws` in its own chain, with ties broken at random."""
    order = np.lexsort((np.random.default_rng(0).random(draws.shape), draws))
    ranks = np.argsort(order, axis=1)
    return np.asarray(special.ndtri((ranks + 0.5) / draws.shape[1]))


def _has_peak(series: Array, lag: int) -> bool:
    """Return whether `series` is clearly more correlated at `lag` than at some shorter lag."""
    covariances = autocovariance(series)[: lag + 1]
    rise = (covariances[lag] - max(covariances[1:lag].min(), 0)) / covariances[0]
    return bool(rise * np.sqrt(len(series)) > PERIOD_THRESHOLD)
