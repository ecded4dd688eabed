"""Which moments an expression lacks, from its form. Points alone would miss a far pole.

A ratio whose denominator can be 0 has no mean, however seldom the denominator comes near it.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import product

import numpy as np

from bayesbook.analytic.bounds import REAL, UNIT, Bounds
from bayesbook.analytic.expressions import COMPARISONS, Call, Expression, evaluate
from bayesbook.analytic.priors.distributions import Distribution, RootInverseGamma
from bayesbook.analytic.priors.families import StudentT

SOME_POWER = 1000.0  # the tail index of a power law that has a variance
LOGARITHMS = "log", "log2", "log10", "log1p", "logit"


@dataclass(frozen=True)
class Tails:
    """A quantity's range, and a bound on its tail index: it has no moment of that order."""

    bounds: Bounds
    index: float = np.inf

    @classmethod
    def of(cls, marginal: Distribution) -> Tails:
        bounds = Bounds(*map(float, marginal.support()))
        if not np.isfinite(marginal.std()):
            return cls(bounds, 2 if np.isfinite(marginal.mean()) else 1)
        if isinstance(marginal, StudentT | RootInverseGamma):
            return cls(bounds, SOME_POWER)
        # From one in a million to one in a trillion, an exponential tail's quantile doubles.
        levels = np.array([[1e-6, 1 - 1e-6], [1e-12, 1 - 1e-12]])
        near, far = abs(marginal.ppf(levels) - marginal.ppf(0.5)).max(axis=1)
        return cls(bounds, SOME_POWER if far > 2.3 * near else np.inf)


def tails(expression: Expression, known: Mapping[str, Tails]) -> Tails:
    """
    >>> from bayesbook.analytic.expressions import parse
    >>> [tails(parse(text), {"a": Tails(REAL)}).index for text in ("1 / a", "1 / (1 + a**2)")]
    [1, inf]
    """
    if not isinstance(expression, Call):
        return (
            known[expression] if isinstance(expression, str) else Tails(Bounds(*[expression] * 2))
        )
    function, parts = expression.function, [tails(each, known) for each in expression.operands]
    if function in COMPARISONS:
        return Tails(UNIT)
    first, last = parts[0], parts[-1]
    index, bounds = min(part.index for part in parts), _range(function, parts)
    if function == "Div":
        index = min(first.index, 1 if _spans_zero(last) else np.inf)
    elif function == "Pow" and last.bounds.lower == last.bounds.upper:
        power = last.bounds.lower
        index = (first.index if power > 0 else 1 if _spans_zero(first) else np.inf) / (
            abs(power) or 1
        )
    elif function in ("exp", "Pow"):
        index = 0 if np.isfinite(last.index) else first.index
    elif function == "sqrt":
        index *= 2
    elif function in LOGARITHMS:
        index = np.inf
    return Tails(bounds, np.inf if all(bounds.finite) else index)


def _spans_zero(part: Tails) -> bool:
    return part.bounds.lower < 0 < part.bounds.upper


def _range(function: str, parts: list[Tails]) -> Bounds:
    """Interval arithmetic: each function is monotone between its operands' ends and zero."""
    if function in ("sin", "cos"):
        return Bounds(-1, 1)
    zeros = [-0.0, 0.0]  # a zero's sign tells from which side a pole is approached
    ends = [
        [low + 0.0, -(0.0 - high), *zeros * (low < 0 < high)]
        for low, high in (p.bounds for p in parts)
    ]
    corners = dict(zip("ab", np.transpose([*product(*ends)]), strict=False))
    values = evaluate(Call(function, tuple(corners)), corners)
    if function in ("Mult", "Div"):  # 0 × ∞ and 0 / 0 lie between the other corners
        values = values[~np.isnan(values)]
    if np.isnan(values).any() or not len(values):
        return Bounds(0, np.inf) if function == "sqrt" else REAL
    return Bounds(float(values.min()), float(values.max()))
