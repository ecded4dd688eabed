"""Sufficient statistics: all that a likelihood needs of the rows, computed once.

Adding two summaries pools their data.
"""

from dataclasses import dataclass
from numbers import Real
from typing import Self

import numpy as np
from scipy import special

from bayesbook.analytic.errors import InputError
from bayesbook.analytic.linear import qr
from bayesbook.analytic.rows import Array, Rows

MOST_TRIALS = 10**12  # beyond this, rounding in the log-likelihood exceeds 0.001


@dataclass(frozen=True)
class Flips:
    """Heads and tails. A count stands for many orderings; a sequence for just one."""

    heads: float
    tails: float
    log_orderings: float = 0.0

    @classmethod
    def of(cls, rows: Rows) -> Self:
        if rows.trials is None and rows.counts is None:
            return cls(float(rows.y.sum()), float(len(rows) - rows.y.sum()))
        heads, tails = rows.y, rows.column("trials") - rows.y
        totals = np.array([heads, tails, log_choose(heads, tails)]) @ rows.column("counts")
        _require_total(totals[0] + totals[1], "trials")
        return cls(*totals.tolist())

    @classmethod
    def counted(cls, successes: float, trials: float) -> Self:
        """
        >>> round(float(np.exp(Flips.counted(3, 6).log_orderings)))
        20
        """
        if not isinstance(trials, Real) or not 1 <= trials <= MOST_TRIALS or trials % 1:
            raise InputError(
                f"trials must be a whole number from 1 to {MOST_TRIALS:,}, got {trials}; "
                "give successes and trials together"
            )
        if not isinstance(successes, Real) or successes % 1:
            raise InputError(f"successes must be a whole number, got {successes}; give a count")
        if not 0 <= successes <= trials:
            raise InputError(
                f"successes must be between 0 and trials ({trials}), got {successes}; "
                "are the two swapped?"
            )
        heads, tails = float(successes), float(trials - successes)
        return cls(heads, tails, float(log_choose(heads, tails)))

    @property
    def n(self) -> float:
        return self.heads + self.tails

    @property
    def binomial_excess(self) -> float:
        """By how much a Binomial's log probability exceeds that of these data."""
        return float(log_choose(self.heads, self.tails)) - self.log_orderings

    def __add__(self, other: Self) -> Flips:
        orderings = self.log_orderings + other.log_orderings
        return Flips(self.heads + other.heads, self.tails + other.tails, orderings)


@dataclass(frozen=True, eq=False)
class GroupFlips:
    """The heads and the tails of each group: (J,)."""

    heads: Array
    tails: Array
    log_orderings: float

    @classmethod
    def of(cls, rows: Rows) -> Self:
        group, counts = rows.column("group").astype(int), rows.column("counts")
        each = rows.y, rows.column("trials") - rows.y
        heads, tails = (np.bincount(group, counts * side, len(rows.groups)) for side in each)
        return cls(heads, tails, Flips.of(rows).log_orderings)

    @property
    def n(self) -> float:
        return float(self.heads.sum() + self.tails.sum())

    def __add__(self, other: Self) -> GroupFlips:
        orderings = self.log_orderings + other.log_orderings
        return GroupFlips(self.heads + other.heads, self.tails + other.tails, orderings)


def log_choose(heads: float | Array, tails: float | Array) -> Array:
    """The log of the number of orders in which so many heads and tails can come."""
    mixed = np.minimum(heads, tails) > 0
    return np.where(mixed, -np.log1p(heads + tails) - special.betaln(heads + 1, tails + 1), 0)


def _require_total(total: float, what: str) -> None:
    if total > MOST_TRIALS:
        raise InputError(
            f"the {what} may total at most {MOST_TRIALS:,}, got {total:g}; "
            "counts that large are as good as Normal, so use gaussian-gaussian"
        )


@dataclass(frozen=True)
class Counts:
    """The total of some counts, their total exposure n, and Σ log (yᵢ! / exposureᵢ^yᵢ)."""

    total: float
    n: float
    log_factorials: float

    @classmethod
    def of(cls, rows: Rows) -> Self:
        y, exposure, counts = rows.y, rows.column("exposure"), rows.column("counts")
        _require_total(total := float(y @ counts), "counts")
        log_factorials = special.gammaln(y + 1) - special.xlogy(y, exposure)
        return cls(total, float(exposure @ counts), float(log_factorials @ counts))

    @property
    def log_allocation(self) -> float:
        """The log probability that the total falls on the rows as it did, whatever the rate."""
        ways = special.gammaln(self.total + 1) - self.log_factorials
        return float(ways - self.total * np.log(self.n))

    def __add__(self, other: Self) -> Counts:
        factorials = self.log_factorials + other.log_factorials
        return Counts(self.total + other.total, self.n + other.n, factorials)


@dataclass(frozen=True, eq=False)
class Tally:
    """How many observations fell in each category: (k,)."""

    counts: Array

    @classmethod
    def of(cls, rows: Rows) -> Self:
        counts = np.bincount(rows.y.astype(int), rows.column("counts"), len(rows.levels))
        _require_total(counts.sum(), "counts")
        return cls(counts)

    @property
    def n(self) -> float:
        return float(self.counts.sum())

    def __add__(self, other: Self) -> Tally:
        return Tally(self.counts + other.counts)


@dataclass(frozen=True)
class Maximum:
    """The largest of n observations, none of which is negative."""

    largest: float
    n: float

    @classmethod
    def of(cls, rows: Rows) -> Self:
        if (least := rows.y.min()) < 0:
            raise InputError(
                f"Uniform(0, theta) gives no negative values, but {rows.name!r} has {least:g}; "
                "measure them from their lower limit, or correct that row"
            )
        _require_total(rows.n, "counts")
        return cls(float(rows.y.max()), rows.n)

    def __add__(self, other: Self) -> Maximum:
        return Maximum(max(self.largest, other.largest), self.n + other.n)


@dataclass(frozen=True, eq=False)
class SufficientStatistics:
    """n rows [1 x y], rotated into the triangle r of their QR factorisation: (d + 2, d + 2).

    A rotation keeps lengths, so these few rows have the same squared error as the data, for any
    intercept and weights. Row 0 is √n times the means.
    """

    r: Array
    n: float

    @classmethod
    def of(cls, rows: Rows) -> Self:
        """
        >>> SufficientStatistics.of(Rows.of([1, 1, 5, 5])).r.round(12).tolist()
        [[2.0, 6.0], [0.0, 4.0]]
        """
        means = np.r_[rows.x.mean(axis=0), rows.y.mean()]

        def write(block: slice, out: Array) -> None:
            out[:, 0], out[:, -1] = 1, rows.y[block] - means[-1]
            np.subtract(rows.x[block], means[:-1], out=out[:, 1:-1])

        r = qr.tall_triangle(len(rows), len(means) + 1, write)
        r[0, 1:] += r[0, 0] * means  # centring first spared the digits that an offset would cost
        return cls(r, len(rows))

    @property
    def ones(self) -> Array:
        return self.r[:, 0]

    @property
    def x(self) -> Array:
        return self.r[:, 1:-1]

    @property
    def y(self) -> Array:
        return self.r[:, -1]

    @property
    def mean(self) -> float:
        """ȳ."""
        return float(self.y[0] / self.ones[0])

    @property
    def scatter(self) -> float:
        """Σ (y − ȳ)²."""
        return float(self.y[1:] @ self.y[1:])

    def __add__(self, other: Self) -> SufficientStatistics:
        return SufficientStatistics(qr.triangle(np.r_[self.r, other.r]), self.n + other.n)
