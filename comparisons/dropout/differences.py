"""Differences between two methods' scores, with standard errors paired over the test rows.

Both methods meet the same rows, so a hard row cancels in their difference. The errors describe
the choice of test rows only, for these training rows and this seed.
"""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
from scipy import special, stats

from bayesbook.comparisons.dropout.scores import Forecast

LEVEL = 0.05  # how often a difference may be called significant where there is none


class Difference(NamedTuple):
    """One score less another. A single test row gives no `se`, and nothing `significant`."""

    difference: float
    se: float
    significant: bool


def paired(first: Forecast, second: Forecast) -> dict[str, Difference]:
    """Each of the first's scores less the second's, under a two-sided paired t test.

    Coverage differs only by the few rows that one interval holds and the other misses, so it gets
    McNemar's exact test.
    """
    found, n, theirs = {}, len(first.y), second.terms()
    for score, ours in first.terms().items():
        gaps = ours - theirs[score]
        difference, size = float(gaps.mean()), float(abs(gaps).max()) or 1.0
        se = size * float(np.std(gaps / size, ddof=1) / np.sqrt(n)) if n > 1 else np.nan
        significant = abs(difference) > special.stdtrit(n - 1, 1 - LEVEL / 2) * se
        if score == "coverage95" and significant:
            significant = stats.binomtest(sum(gaps > 0), sum(gaps != 0)).pvalue < LEVEL
        found[score] = Difference(difference, se, bool(significant))
    return found


def leaders(forecasts: Mapping[str, Forecast]) -> list[str]:
    """The method with the highest log-likelihood, and those not significantly below it."""
    top = max(forecasts.values(), key=lambda forecast: forecast.log_density.mean())
    return [k for k, v in forecasts.items() if not paired(top, v)["log_likelihood"].significant]
