"""Neyman's smooth test for a curve in independent Normal residuals along one axis."""

import numpy as np
from scipy import special, stats

from bayesbook.analytic.rows import Array

# The directions are x², then cos(kπu) for k = 1 to 8, where u is the rank of x on (0, 1). Each band
# of them has its own test, so that a simple curve does not pay for the degrees of freedom of all.
COSINE_COUNT = 8
BANDS = (slice(0, 1), slice(1, 3), slice(3, None))
LINE_DIRECTION_COUNT = 2  # 1 and x
RESOLUTION_DECIMALS = 6  # values that agree to this many decimals of the range of x are tied
MIN_RELATIVE_NORM = 1e-6  # a direction that keeps less after projection is rounding error
MIN_SUM_OF_SQUARES = 1e-9  # residuals that leave less lie on a line, within rounding error


def build_directions(axis: Array) -> Array:
    """Return orthonormal directions (d, n, m) for each column x of `axis` (n, m), by Gram–Schmidt.

    They are 1, x and then the curves. A direction is 0 where x has too few distinct values for it.
    """
    shifted = axis - axis.min(axis=0)
    widths = shifted.max(axis=0)
    x = shifted / np.where(widths > 0, widths, 1)
    ranks = (stats.rankdata(x.round(RESOLUTION_DECIMALS), axis=0) - 0.5) / len(x)
    cosines = [np.cos(k * np.pi * ranks) for k in range(1, COSINE_COUNT + 1)]
    directions = np.stack([np.ones_like(x), x, x**2, *cosines])
    min_norms = MIN_RELATIVE_NORM * np.linalg.norm(directions, axis=1).clip(min=1)
    for index, direction in enumerate(directions):
        previous = directions[:index]
        direction -= np.einsum("dm,dnm->nm", project_residuals(direction, previous), previous)
        norms = np.linalg.norm(direction, axis=0)
        direction /= np.where(norms > min_norms[index], norms, np.inf)
    return directions


def project_residuals(residuals: Array, directions: Array) -> Array:
    """Return the z-scores (d, m) of `residuals` (n, m) along `directions` (d, n, m or 1)."""
    if directions.shape[-1] == 1:
        return np.asarray(directions[..., 0] @ residuals)
    return np.asarray(np.einsum("dnm,nm->dm", directions, residuals))


def compute_curve_p_value(residuals: Array, directions: Array) -> float | None:
    """Return the p-value of a curve in `residuals` (n, m), or None if no band can be tested.

    A band's fraction of the sum of squares that earlier directions leave has a Beta distribution,
    whatever the residuals' scale, so a wrong spread is not taken for a curve. Each band's p-value
    is averaged over the m draws. The fractions are independent, so Šidák's correction applies.
    """
    line_squares, curve_squares = np.split(
        project_residuals(residuals, directions) ** 2, [LINE_DIRECTION_COUNT]
    )
    is_nonzero = directions[LINE_DIRECTION_COUNT:].any(axis=1)
    remaining_squares = (residuals**2).sum(axis=0) - line_squares.sum(axis=0)
    remaining_count: int | Array = len(residuals) - LINE_DIRECTION_COUNT
    p_values = []
    for band in BANDS:
        band_squares = curve_squares[band].sum(axis=0)
        band_count = is_nonzero[band].sum(axis=0)
        fractions = band_squares / remaining_squares.clip(min=MIN_SUM_OF_SQUARES)
        remaining_squares = remaining_squares - band_squares
        remaining_count = remaining_count - band_count
        is_testable = (band_count > 0) & (remaining_count > 0)
        if is_testable.any():
            tails = stats.beta.sf(fractions, band_count / 2, remaining_count / 2)
            p_values.append(np.where(is_testable, tails, 1).mean())
    if not p_values:
        return None
    return float(special.bdtrc(0, len(p_values), min(p_values)))
