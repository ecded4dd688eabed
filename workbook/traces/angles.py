"""Angles, whose draws are compared with the reference on the circle."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from bayesbook.analytic.bounds import Bounds
from bayesbook.analytic.posterior import Posterior
from bayesbook.comparisons.verdict.draws import Draws
from bayesbook.comparisons.verdict.names import briefly

SIGNED, UNSIGNED = Bounds(-np.pi, np.pi), Bounds(0, 2 * np.pi)
ROUNDING_TOLERANCE = 1e-3  # 2π stored with four digits is within this
MAX_OUTSIDE_MASS = 1e-6  # an unbounded reference with less beyond an interval lies within it


def wrap_angles(draws: Draws, intervals: Mapping[str, Bounds]) -> tuple[Draws, list[str]]:
    """Return `draws` with each label of `intervals` wrapped into its interval, and the notes.

    An interval is one period long. Values inside it, and values that are not finite, are unchanged.
    """
    wrapped = {}
    for label in (label for label in intervals if label in draws.values):
        angles, (lower, upper) = draws.values[label], intervals[label]
        precise = angles.astype(float)
        outside = np.isfinite(precise) & ((precise < lower) | (precise > upper))
        if outside.any():
            wrapped[label] = angles.copy()
            wrapped[label][outside] = lower + (precise[outside] - lower) % (upper - lower)
    if not wrapped:
        return draws, []
    note = f"Compared on the circle, by wrapping onto the reference's interval: {briefly(wrapped)}."
    return replace(draws, values={**draws.values, **wrapped}), [note]


def find_unmarked_angles(draws: Draws, exact: Posterior) -> dict[str, Bounds]:
    """Return the reference's interval for each label whose draws lie only on the other one.

    The two intervals are [−π, π] and [0, 2π].
    """
    intervals = {}
    for label in (label for label in draws.values if label in exact.marginals):
        minimum, maximum = draws.values[label].min(), draws.values[label].max()
        excluding = [
            (lower, upper)
            for lower, upper in (SIGNED, UNSIGNED)
            if minimum < lower - ROUNDING_TOLERANCE or maximum > upper + ROUNDING_TOLERANCE
        ]
        if len(excluding) == 1:
            margins = np.array([-ROUNDING_TOLERANCE, ROUNDING_TOLERANCE])
            lower_cdf, upper_cdf = exact.marginals[label].cdf(margins + excluding[0])
            if upper_cdf - lower_cdf >= 1 - MAX_OUTSIDE_MASS:
                intervals[label] = Bounds(*excluding[0])
    return intervals
