"""What a mistake is, how its numbers are fitted, and what it costs to believe in it.

A cost is minus the log of a prior probability. A common slip costs about 3, and each number that
has to be fitted costs more, the more digits it needs: people type 2 and 0.5, not 1.87.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from decimal import ROUND_CEILING, ROUND_FLOOR, ROUND_HALF_EVEN, Context
from functools import cache, partial
from typing import Literal, TypedDict

import numpy as np
from scipy import optimize

from bayesbook.analytic.rows import Array
from bayesbook.comparisons.causes.terms import Evaluated, Term

type Kind = Literal["prior", "jacobian", "likelihood", "data", "sampler"]
type Residuals = Callable[[Sequence[float]], Array]

COMMON, UNUSUAL, RARE = 3.0, 4.0, 5.5
WINDOW = 4.0  # a cause is listed unless the best one is e⁴, or 55, times as probable
MOST_CAUSES = 3
MANTISSAS = {1: 0.3, 2: 0.12, 5: 0.12, 3: 0.06, 1.5: 0.03, 2.5: 0.03}
BY_DIGITS = {1: 0.03, 2: 0.14 / 79, 3: 0.05 / 810}
# The significant digits and the direction of each rounding that a fitted number is tried at.
ROUNDINGS = (1, ROUND_FLOOR), (1, ROUND_CEILING), (2, ROUND_HALF_EVEN), (3, ROUND_HALF_EVEN)
# What a model's own code may raise on parameters or rows that it was never meant to get.
UNFIT = (ArithmeticError, LookupError, ValueError)


class Cause(TypedDict):
    """A mistake that explains the draws, and the unknown that it is about, if there is one."""

    kind: Kind
    unknown: str | None
    text: str


@dataclass(frozen=True, eq=False)
class Explanation:
    """A cause, with its cost + ½ χ²."""

    cause: Cause
    score: float


def distinct[E: Explanation](found: Iterable[E]) -> list[E]:
    """The best first, without those that say the same as a better one before their question."""
    kept: dict[str, E] = {}
    for each in sorted(found, key=lambda each: each.score):
        kept.setdefault(each.cause["text"].rsplit(": ", 1)[0], each)
    return [*kept.values()]


@dataclass(frozen=True)
class Number:
    """A number to fit, from its right `value`. With no `scale` it is fitted in logs."""

    value: float
    scale: float | None = None

    def at(self, step: float) -> float:
        if self.scale is None:
            return float(self.value * np.exp(np.clip(step, -25, 25)))
        return float(self.value + self.scale * step)

    def rounded(self, x: float) -> dict[float, float]:
        """The round numbers near x, each with its cost.

        >>> [*Number(1).rounded(0.3712)]
        [0.3, 0.4, 0.37, 0.371]
        """
        costs = {} if self.scale is None else {0.0: 1.0}
        for digits, direction in ROUNDINGS:
            # Decimal arithmetic is exact next to a power of ten, where floor(log10(x)) is not.
            decimal = Context(digits, direction).create_decimal(repr(float(x)))
            value = float(decimal)
            if value == 0 or not np.isfinite(value):
                continue
            mantissa = float(decimal.scaleb(-decimal.adjusted()))
            cost = 1.2 - np.log(MANTISSAS.get(abs(mantissa), BY_DIGITS[digits]))
            if self.scale is None:
                cost += abs(np.log10(abs(value)) - np.log10(abs(self.value))) / 2
            else:
                cost += 0.7 + 2 * np.log(np.hypot(1, (value - self.value) / self.scale))
            costs.setdefault(value, float(cost))
        return costs


@dataclass(frozen=True, eq=False)
class Mistake:
    """`change(evaluated, *numbers)` gives the terms that differ, and `text(*numbers)` says how."""

    kind: Kind
    unknown: str | None
    cost: float
    text: str | Callable[..., str]
    change: Callable[..., Mapping[Term, Array | float]]
    numbers: Sequence[Number] = ()

    @property
    def least_cost(self) -> float:
        return self.cost + 2 * len(self.numbers)

    def cause(self, lead: str, numbers: Sequence[float]) -> Cause:
        text = self.text if isinstance(self.text, str) else self.text(*numbers)
        return Cause(kind=self.kind, unknown=self.unknown, text=f"{lead} {text}")

    def log_density(self, at: Evaluated, numbers: Sequence[float]) -> Array:
        """Of the posterior that it implies; −∞ everywhere if the model refuses it."""
        try:
            return at.total(self.change(at, *numbers))
        except UNFIT:
            return np.full_like(at.total(), -np.inf)

    def fitted(self, stages: Sequence[Residuals], bar: float) -> tuple[float, Sequence[float]]:
        """The least of cost + ½ Σ residuals² over round numbers, if it can be under the `bar`.

        The last of the `stages` gives the residuals. Any before it only lead the fit near them.
        """
        start = np.zeros(len(self.numbers))
        return min(self._fits(stages, bar, start, (), self.cost), default=(np.inf, ()))

    def _fits(
        self,
        stages: Sequence[Residuals],
        bar: float,
        steps: Array,
        fixed: tuple[float, ...],
        cost: float,
    ) -> Iterator[tuple[float, Sequence[float]]]:
        """Fit the numbers that are not yet `fixed`, round the last of them, and fit again."""
        if cost > bar:
            return
        if not len(steps):
            yield cost + float((stages[-1](fixed) ** 2).sum()) / 2, fixed
            return

        def residuals(stage: Residuals, *steps: float) -> Array:
            return stage([*map(Number.at, self.numbers, steps, strict=False), *fixed])

        for stage in stages:
            hopeless = 4 * bar + 100 if stage is stages[-1] else np.inf
            steps, least = _descended(cache(partial(residuals, stage)), steps, hopeless)
        if cost + least < bar:
            last = self.numbers[len(steps) - 1]
            for value, extra in last.rounded(last.at(steps[-1])).items():
                rest = steps[:-1], (value, *fixed), cost + extra
                for found in self._fits(stages[-1:], bar, *rest):
                    bar = min(bar, found[0])
                    yield found


def _descended(
    residuals: Callable[..., Array], start: Array, hopeless: float
) -> tuple[Array, float]:
    """Least squares, which stops once a linear model promises little gain or a `hopeless` end."""

    def slopes(x: Array) -> Array:
        here = residuals(*x)
        table = np.transpose([residuals(*x + step) - here for step in 1e-5 * np.eye(len(x))]) / 1e-5
        rest = here - table @ np.linalg.lstsq(table, here)[0]
        return np.asarray(table * (rest @ rest < min(0.97 * here @ here, 2 * hopeless)))

    most = 12 * len(start) ** 2
    fit = optimize.least_squares(lambda x: residuals(*x), start, slopes, gtol=1e-14, max_nfev=most)
    return fit.x, fit.cost
