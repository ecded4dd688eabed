"""The nearest that logistic and Poisson regression come to sufficient statistics."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import wraps
from typing import Self
from weakref import WeakKeyDictionary

import numpy as np

from bayesbook.analytic.rows import Array, Rows
from bayesbook.analytic.summaries import Counts, Flips


@dataclass(frozen=True, eq=False)
class Totals:
    """Flips or counts, added up over the rows that share their predictors.

    Each of the k distinct rows has its `features` [1 x], a column of (d + 1, k), its total `y`, and
    its `size`: the total of its trials or exposures. No unknown enters `log_constant`.
    """

    features: Array
    y: Array
    size: Array
    log_constant: float

    @classmethod
    def of_flips(cls, rows: Rows) -> Self:
        """
        >>> totals = Totals.of_flips(Rows.of([1, 0, 1, 1], dose=[5, 5, 5, 5]))
        >>> totals.y, totals.size
        (array([3.]), array([4.]))
        """
        return cls(*_merged(rows, rows.column("trials")), Flips.of(rows).log_orderings)

    @classmethod
    def of_counts(cls, rows: Rows) -> Self:
        return cls(*_merged(rows, rows.column("exposure")), -Counts.of(rows).log_factorials)


def _merged(rows: Rows, size: Array) -> tuple[Array, Array, Array]:
    """Sorted along a random direction, equal rows lie side by side."""
    direction = np.random.default_rng(0).normal(size=rows.x.shape[1])
    units = abs(rows.x).max(axis=0, initial=1e-300)
    order = np.argsort(rows.x @ (direction / units), kind="stable")
    x = rows.x[order]
    starts = np.flatnonzero(np.r_[True, (x[1:] != x[:-1]).any(axis=1)][: len(x)])
    y, size = (np.add.reduceat((rows.column("counts") * v)[order], starts) for v in (rows.y, size))
    return np.array([np.ones(len(starts)), *x[starts].T]), y, size


def once_per_table[Summary](summarise: Callable[[Rows], Summary]) -> Callable[[Rows], Summary]:
    """Remember the summary for as long as its rows are in use."""
    known = WeakKeyDictionary[Rows, Summary]()

    @wraps(summarise)
    def remembered(rows: Rows) -> Summary:
        return known[rows] if rows in known else known.setdefault(rows, summarise(rows))

    return remembered
