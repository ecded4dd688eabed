"""Chains that each stay in one part of the posterior, whose pooled draws only reflect their starts.

Many chains are joined before R-hat is held to its limit, which hides this. If they start at exact
draws, their pooled draws are right even if the sampler rejects every proposal.
"""

import numpy as np

from bayesbook.analytic.rows import Array
from bayesbook.comparisons.verdict.autocorrelation import rank_scores

MIN_WITHIN_SHARE = 0.05  # chains of 5 draws with autocorrelation 0.97 have 0.06
CENTRAL_SHARE = 0.8  # of a chain's draws; the rest may lie in the tail of another mode
MIN_SIDE_SHARE = 0.05  # of the chains; a few right ones can lie apart in a heavy tail


def is_frozen(draws: Array) -> bool:
    """Return whether every chain of `draws` (chain, draw) repeats its first value throughout."""
    return draws.shape[1] > 1 and bool((draws == draws[:, :1]).all())


def is_nearly_frozen(draws: Array) -> bool:
    """Return whether under `MIN_WITHIN_SHARE` of the rank scores' variance lies within chains.

    An unknown with fewer values than there are chains is discrete, and may rarely change.
    """
    if draws.shape[1] < 2 or len(np.unique(draws)) < len(draws):
        return False
    return bool(rank_scores(draws).var(axis=1, ddof=1).mean() < MIN_WITHIN_SHARE)


def find_separating_value(draws: Array) -> float | None:
    """Return a value that the central range of no chain spans, with chains on both sides of it.

    `draws` is (chain, draw). Of several such values, it is the middle of the widest gap.
    """
    chain_count, length = draws.shape
    if length < 2:
        return None
    margin = int(length * (1 - CENTRAL_SHARE) / 2)
    lows, highs = np.sort(draws.astype(float), axis=1)[:, [margin, -1 - margin]].T
    order = np.argsort(lows)
    gap_starts, gap_ends = np.maximum.accumulate(highs[order])[:-1], lows[order][1:]
    counts_below = np.arange(1, chain_count)
    side_shares = np.minimum(counts_below, chain_count - counts_below) / chain_count
    widths = np.where(side_shares >= MIN_SIDE_SHARE, gap_ends - gap_starts, 0)
    if not (widths > 0).any():
        return None
    widest = widths.argmax()
    return float(gap_starts[widest] + widths[widest] / 2)
