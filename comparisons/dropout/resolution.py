"""Whether a network's passes differ by more than rounding, in any units and number format."""

from decimal import Decimal

import numpy as np

from bayesbook.analytic.rows import Array

MAX_ROW_COUNT = 500  # the rows with the widest ranges decide
MAX_DIGIT_SAMPLE_SIZE = 10_000
SIGNIFICAND_BITS = 8, 11, 24  # of bfloat16, float16 and float32

# Sums taken in another order, as on a GPU, move a float32 result by up to tens of its last place.
ARITHMETIC_ERROR = 64 * float(np.finfo(np.float32).eps)
# An offset of y counts towards that error up to this many sds, which caps the error at 0.002 sd.
MAX_OFFSET_SDS = 256
# Rounded in each layer, a binary format wanders by a few steps. Text is rounded once, and flips by
# one step; the half is a margin for the error of reading it.
BINARY_STEP_COUNT, DECIMAL_STEP_COUNT = 4.5, 1.5
# For unrelated steps, a mean resultant length of 0.9 on 10 rows has a probability under 1e-4.
MIN_GRID_ROW_COUNT, MIN_GRID_ALIGNMENT = 10, 0.9


def is_rounding_noise(passes: Array, centre: float, scale: float) -> bool:
    """Return whether rounding explains the range of every row of `passes` (rows, passes).

    `centre` and `scale` are the outcome's mean and sd, in the units of `passes`.

    >>> is_rounding_noise(np.array([[1.23, 1.24, 1.23], [4.56, 4.56, 4.56]]), centre=3, scale=2)
    True
    >>> is_rounding_noise(np.array([[1.23, 1.24, 1.2351], [4.56, 4.56, 4.56]]), centre=3, scale=2)
    False
    """
    all_ranges = np.ptp(passes, axis=1)
    widest = np.argsort(all_ranges)[-MAX_ROW_COUNT:]
    rows, ranges = passes[widest], all_ranges[widest]
    # A prediction near zero is a sum of terms of the usual size, and has their rounding error.
    magnitudes = abs(rows).max(axis=1)
    magnitudes = np.maximum(magnitudes, np.median(magnitudes))
    centred_magnitudes = np.maximum(abs(rows - centre).max(axis=1), scale)
    summed_magnitudes = np.clip(magnitudes, centred_magnitudes, MAX_OFFSET_SDS * centred_magnitudes)
    tolerances = [
        ARITHMETIC_ERROR * summed_magnitudes,
        BINARY_STEP_COUNT * _compute_binary_steps(rows, magnitudes),
        BINARY_STEP_COUNT * _estimate_rescaled_steps(rows),
        DECIMAL_STEP_COUNT * _compute_decimal_steps(rows, magnitudes),
    ]
    return bool((ranges <= np.max(tolerances, axis=0)).all())


def _compute_binary_steps(rows: Array, magnitudes: Array) -> Array:
    """Return the spacing at `magnitudes` of the narrowest float that holds all of `rows`, or 0."""
    significands, _ = np.frexp(rows)
    _, exponents = np.frexp(magnitudes)
    for bit_count in SIGNIFICAND_BITS:
        if not (np.ldexp(significands, bit_count) % 1).any():
            return np.asarray(np.ldexp(1.0, exponents - bit_count))
    return np.zeros(len(rows))


def _estimate_rescaled_steps(rows: Array) -> Array:
    """Return each row's spacing if `rows` are of a binary format that was then rescaled, or 0.

    Such spacings differ between rows by powers of two, so their logarithms to base 2 have one
    fractional part. The smallest gaps between real passes have unrelated ones.
    """
    gaps = np.diff(np.sort(rows, axis=1), axis=1)
    steps = np.min(gaps, axis=1, where=gaps > 0, initial=np.inf)
    varies = np.isfinite(steps)
    distinct_row_count = len(np.unique(rows[varies, 0]))
    if distinct_row_count < MIN_GRID_ROW_COUNT:
        return np.zeros(len(rows))
    alignment = abs(np.exp(2j * np.pi * np.log2(steps[varies])).mean())
    if alignment < MIN_GRID_ALIGNMENT:
        return np.zeros(len(rows))
    return np.where(varies, np.maximum(steps, np.median(steps[varies])), 0)


def _compute_decimal_steps(rows: Array, magnitudes: Array) -> Array:
    """Return the last decimal place at `magnitudes`, for fixed decimals or significant digits."""
    stride = -(-rows.size // MAX_DIGIT_SAMPLE_SIZE)
    decimals = [Decimal(repr(x)).normalize() for x in rows.ravel()[::stride].tolist() if x]
    digit_count = max((len(each.as_tuple().digits) for each in decimals), default=1)
    last_place = min((int(each.as_tuple().exponent) for each in decimals), default=0)
    first_places = np.array([Decimal(repr(x)).adjusted() for x in magnitudes.tolist()])
    return np.asarray(10.0 ** np.maximum(last_place, first_places - digit_count + 1))
