"""All that a Normal hierarchy needs of its rows: each group's means, and the scatter within."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from bayesbook.analytic.linear.least_squares import lengths
from bayesbook.analytic.linear.qr import triangle
from bayesbook.analytic.priors.model_prior import Priors
from bayesbook.analytic.rows import Array, Rows


@dataclass(frozen=True, eq=False)
class GroupStatistics:
    """Of n rows [x y] in J groups. A row with a known error weighs 1/se², and then sigma is 1.

    For any theta and weights w, the rows' squared error is
    Σ sizeⱼ (ȳⱼ − x̄ⱼ · w − thetaⱼ)² + ‖within @ [w, −1]‖².
    """

    sizes: Array
    """(J,): each group's total weight, which without errors is its number of rows."""
    means: Array
    """(J, d + 1), and zeros for a group with no rows."""
    within: Array
    """(d + 1, d + 1): the triangle of the rows less their groups' means."""
    n: float
    log_errors: float
    """Σ log se."""

    @classmethod
    def of(cls, rows: Rows) -> Self:
        """
        >>> rows = Rows.of([1, 3, 7]).with_arrays(group=np.array([0, 0, 1]), groups=("a", "b"))
        >>> GroupStatistics.of(rows).means.tolist()
        [[2.0], [7.0]]
        """
        group, count, errors = rows.column("group").astype(int), len(rows.groups), rows.column("se")
        weights, table = rows.column("counts") / errors**2, np.c_[rows.x, rows.y]
        sizes, origins = np.bincount(group, weights, count), np.zeros((count, table.shape[1]))
        # Less one row of its own group, a column that is constant in the group is exactly zero.
        origins[group] = table
        table -= origins[group]
        sums = np.transpose([np.bincount(group, weights * column, count) for column in table.T])
        shifts = sums / np.where(sizes > 0, sizes, 1)[:, None]
        within = triangle(np.sqrt(weights)[:, None] * (table - shifts[group]))
        log_errors = float(rows.column("counts") @ np.log(errors))
        return cls(sizes, origins + shifts, within, rows.n, log_errors)

    def __add__(self, other: Self) -> GroupStatistics:
        sizes, gaps = self.sizes + other.sizes, other.means - self.means
        share = (other.sizes / np.where(sizes > 0, sizes, 1))[:, None]
        between = np.sqrt(self.sizes[:, None] * share) * gaps
        within = triangle(np.r_[self.within, other.within, between])
        totals = self.n + other.n, self.log_errors + other.log_errors
        return GroupStatistics(sizes, self.means + share * gaps, within, *totals)

    @property
    def table(self) -> Array:
        """Rows [1 x y] for mu and the weights: one for each group, and then those within."""
        ones = np.r_[np.ones(len(self.sizes)), np.zeros(len(self.within))]
        return np.asarray(np.c_[ones, np.r_[self.means, self.within]])

    def precisions(self, tau: float, sigma: float) -> Array:
        """Of those rows. With theta integrated out, a group's mean has variance τ² + σ²/size."""
        between = self.sizes / (sigma**2 + tau**2 * self.sizes)
        return np.asarray(np.r_[between, np.full(len(self.within), sigma**-2.0)])

    def weighted(self, tau: float, sigma: float) -> Array:
        """Those rows, each with an error of sd 1."""
        return np.asarray(np.sqrt(self.precisions(tau, sigma))[:, None] * self.table)

    def rough_scales(self, priors: Priors) -> tuple[float, float]:
        """tau and sigma by the method of moments, in turn with generalised least squares."""
        known, seen = priors.known | ({} if priors.noise else {"sigma": 1.0}), self.sizes > 0
        count, table = seen.sum(), self.table
        table[: len(seen), 1:] -= self.means[self.sizes.argmax()]
        spread = np.ptp(self.means[seen, -1]) + lengths(self.within[:, -1]) / np.sqrt(self.n)
        tau = spread = spread or 1.0
        sigma = known.get("sigma", spread)
        for _ in range(5):
            rows = np.sqrt(self.precisions(tau, sigma))[:, None] * table
            units = np.maximum(lengths(rows.T[:-1]), 1e-150)
            errors = (
                table @ np.r_[np.linalg.lstsq(rows[:, :-1] / units, rows[:, -1])[0] / units, -1]
            )
            between, within = errors[: len(seen)][seen], lengths(errors[len(seen) :])
            sigma = within / np.sqrt(self.n - count) if within and self.n > count else spread / 4
            noise = (sigma := known.get("sigma", sigma)) ** 2 * np.median(1 / self.sizes[seen])
            tau = known.get("tau", np.sqrt(max(np.mean(between**2) - noise, noise / count**0.5)))
        return float(tau), float(sigma)


def only(priors: Priors, *names: str) -> Priors:
    """The priors of these unknowns alone."""
    unknowns = tuple(each for each in priors.unknowns if each.name in names)
    labels = [label for each in unknowns for label in each.labels]
    return Priors(unknowns, {k: priors[k] for k in labels}, {k: priors.stated[k] for k in labels})
