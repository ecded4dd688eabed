"""exp and log(1 + x) in plain arithmetic, for numba's loops.

The C library's versions take one number at a time. A loop over these takes four or eight, and is
right to the same last digit or two.
"""

from collections.abc import Callable
from math import factorial
from typing import Any, cast

import numpy as np
from numba.extending import intrinsic, register_jitable

EXP_SERIES = tuple(1 / factorial(k) for k in range(14))
ATANH_SERIES = tuple(1 / (2 * k + 1) for k in range(16))
# log 2 in two parts. The first has so few digits that its multiples are exact.
LOG_2, LOG_2_REST = 0.6931471803691238, 1.9082149292705877e-10
ROUNDER = 1.5 * 2**52  # added to a number, it leaves the nearest whole one in the last bits


def inlined[F: Callable[..., object]](function: F) -> F:
    """For use in numba's loops. A product and a sum may fuse, but nothing is reordered."""
    options = {"forceinline": True, "error_model": "numpy", "fastmath": {"contract"}}
    return cast(F, register_jitable(**options)(function))


@inlined
def exp(x: float) -> float:
    """2ᵏ exp(r), where x = k log 2 + r. It stops falling at exp(−707), and is ∞ above 709.78."""
    x = -707.0 if x < -707 else 710.0 if x > 710 else x
    rounded = np.float64(x * (1 / LOG_2) + ROUNDER)
    k = rounded - ROUNDER
    half_power = np.int64((rounded.view(np.int64) + 1022) << 52).view(np.float64)
    return float(2 * _polynomial(EXP_SERIES, x - k * LOG_2 - k * LOG_2_REST) * half_power)


@inlined
def log1p(x: float) -> float:
    """2 atanh(x / (2 + x)), for x from 0 to 1."""
    s = x / (2 + x)
    return float(2 * s * _polynomial(ATANH_SERIES, s * s))


@intrinsic  # type: ignore[untyped-decorator]
def _polynomial(typing_context: Any, coefficients: Any, x: Any) -> Any:
    """Estrin's scheme, written out: a + b x for each pair of terms, and then the same in x².

    Left as a loop, it would keep the loop around it scalar. In Horner's rule each step would wait
    for the one before.
    """

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        terms = [builder.extract_value(arguments[0], k) for k in range(len(coefficients))]
        power = arguments[1]
        while len(terms) > 1:
            pairs = zip(terms[::2], terms[1::2], strict=False)
            odd_one = terms[len(terms) // 2 * 2 :]
            terms = [builder.fadd(a, builder.fmul(b, power)) for a, b in pairs] + odd_one
            power = builder.fmul(power, power)
        return terms[0]

    return x(coefficients, x), generate
