"""The effective sample size of every quantity of a run at once.

This is ArviZ's estimator (Vehtari and others, 2021). ArviZ takes the quantities one by one, which
costs as much as sampling them.
"""

import numpy as np
from scipy import fft

from bayesbook.analytic.rows import Array


def least_ess(chains: Array) -> float:
    """The least ESS of each row's ranks, and of their distances from the middle rank."""
    ranks = [np.searchsorted(np.sort(chain), chain) for chain in chains]
    centred = np.array(ranks) / chains.shape[1] - 0.5
    return float(effective_sizes(np.vstack([centred, abs(centred)])).min())


def effective_sizes(chains: Array) -> Array:
    """n / (2 Σ pairs − 1) for each row, split in halves, by Geyer's initial monotone sequence."""
    n = chains.shape[1] // 2
    halves = np.stack([chains[:, :n], chains[:, -n:]], axis=1)
    means, length = halves.mean(axis=2), fft.next_fast_len(2 * n, real=True)
    power = (abs(fft.rfft(halves - means[..., None], length)) ** 2).mean(axis=1)
    covariances = fft.irfft(power, length)[:, :n] / n
    moves = np.ptp(halves, axis=(1, 2)) > 0
    variance = np.where(moves, covariances[:, 0] + means.var(axis=1, ddof=1), 1)
    rho = 1 - (covariances[:, :1] * n / (n - 1) - covariances) / variance[:, None]
    rho[:, 0] = 1
    even, odd = rho[:, 0 : n - 2 : 2], rho[:, 1 : n - 1 : 2]
    pairs = even + odd
    counted = np.logical_and.accumulate(pairs > 0, axis=1)
    counted[:, -1] = False
    total = (np.minimum.accumulate(pairs, axis=1) * counted).sum(axis=1)
    end = np.arange(len(chains)), counted.sum(axis=1)
    last = np.where(pairs[end] >= 0, even[end], even[end].clip(0))
    times = np.maximum(2 * total - 1 + last, 1 / np.log10(2 * n))
    return np.asarray(np.where(moves, 2 * n / times, 2 * n))
