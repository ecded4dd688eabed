"""Naming the modes that draws missed. They are read off the exact marginals, valley by valley."""

from collections.abc import Mapping
from itertools import pairwise

import numpy as np

from bayesbook.analytic.priors.distributions import Distribution, is_discrete
from bayesbook.analytic.rows import Array
from bayesbook.analytic.solvers.mode_search import peaks_of

LEVELS = np.linspace(0.001, 0.999, 500)
VALLEY = 10  # the density on each side of a valley is at least this many times its own
LEAST_MASS, MOST_NAMED, MOST_SEARCHED = 0.005, 3, 20


def missed_modes(draws: Mapping[str, Array], marginals: Mapping[str, Distribution]) -> str:
    """A sentence on the unknown whose missed modes hold the most mass; empty if there are none."""
    labels = [label for label in draws if label in marginals][:MOST_SEARCHED]
    found = {k: _missed(draws[k], marginals[k]) for k in labels if not is_discrete(marginals[k])}
    label = max(found, key=lambda k: round(sum(mass for mass, _ in found[k]), 2), default=None)
    if label is None or not (modes := sorted(found[label], reverse=True)):
        return ""
    named = [f"{place:.3g} ({100 * mass:.2g}% of the mass)" for mass, place in modes[:MOST_NAMED]]
    which = "a mode" if len(modes) == 1 else f"{len(modes)} modes"
    which += f" of {label}, {'the largest ' * (len(modes) > MOST_NAMED)}"
    return f"the draws miss {which}at {', '.join(named)}"


def _missed(draws: Array, exact: Distribution) -> list[tuple[float, float]]:
    """The mass and the place of each mode that has under a tenth of its share of the draws."""
    quantiles = exact.ppf(LEVELS)
    gaps = np.diff(quantiles)  # each is in proportion to one over the density there
    valleys, start = [], 0
    for end in peaks_of(gaps):
        deeper = np.flatnonzero(gaps[end:] > gaps[end])
        beyond = gaps[end : end + deeper[0]] if len(deeper) else gaps[end:]
        if gaps[end] > VALLEY * max(gaps[start : end + 1].min(), beyond.min()):
            valleys.append(start := int(end) + 1)
    cuts = np.r_[-np.inf, [quantiles[j - 1] / 2 + quantiles[j] / 2 for j in valleys], np.inf]
    masses = np.diff(np.r_[0, exact.cdf(cuts[1:-1]), 1]) if valleys else []
    shares = np.histogram(draws, cuts)[0] / draws.size
    return [
        (float(mass), float(np.median(quantiles[a:b])))
        for mass, share, (a, b) in zip(
            masses, shares, pairwise([0, *valleys, len(LEVELS)]), strict=False
        )
        if mass > LEAST_MASS and share < mass / 10
    ]
