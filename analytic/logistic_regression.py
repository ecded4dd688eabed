"""Logistic regression: P(y = 1) = 1 / (1 + exp(−η)), where η = intercept + x · weights.

A row may also hold the successes y among its `trials`.

No prior is conjugate to this likelihood and no summary is smaller than the rows, so the reference
comes from `dispatch.py`: quadrature for one unknown, importance sampling for more.
"""

import numpy as np
from scipy import special, stats

from bayesbook.analytic.linear import glm
from bayesbook.analytic.priors.distributions import Frozen
from bayesbook.analytic.priors.model_prior import Priors
from bayesbook.analytic.problem import Problem
from bayesbook.analytic.rows import Array, Rows
from bayesbook.analytic.totals import Totals, once_per_table
from bayesbook.analytic.unknowns import Unknown, Values


def log_likelihood(values: Values, rows: Rows) -> Array:
    """Σ y log p + (1 − y) log(1 − p) = −Σ log(1 + exp(∓η)): minus the binary cross-entropy."""
    thetas = np.concatenate([[values["intercept"]], values["weights"]])
    against, counts, log_constant = _distinct_flips(rows)

    def terms(block: slice) -> Array:
        return _sum_of_logs(against[block] @ thetas, counts[block])

    return log_constant - glm.summed(terms, len(counts), thetas)


@once_per_table
def _distinct_flips(rows: Rows) -> tuple[Array, Array, float]:
    """∓[1 x] for each distinct x and y, and how many flips have it. The single ones come first."""
    totals = Totals.of_flips(rows)
    against = np.r_[-totals.features.T, totals.features.T]
    counts = np.r_[totals.y, totals.size - totals.y]
    order = np.argsort(counts, kind="stable")[np.count_nonzero(counts == 0) :]
    return against[order], counts[order], totals.log_constant


def _sum_of_logs(t: Array, counts: Array) -> Array:
    """Σ counts · log(1 + exp t), as max(t, 0) + log(1 + exp(−|t|)), which cannot overflow.

    For single flips the sum of logs is the log of a product, which takes one log for all.
    """
    above = np.maximum(t, 0)
    total = counts @ above
    t -= above
    t -= above  # now −|t|, without new arrays
    odds = np.exp(np.maximum(t, -700, out=t), out=t)
    if counts[-1] > 1:
        return np.asarray(total + counts @ np.log1p(odds))
    odds += 1
    return np.asarray(total + np.log(odds.prod(axis=0)))


def as_flips(rows: Rows) -> Rows:
    """A row of successes among trials becomes a row of 1s and a row of 0s, each with its count."""
    if rows.trials is None:
        return rows
    counts = np.r_[rows.y, rows.trials - rows.y]
    both = Rows(
        np.repeat([1.0, 0.0], len(rows)), np.r_[rows.x, rows.x], rows.columns, counts=counts
    )
    return both[counts > 0]


def pearson(eta: Array, flips: Rows) -> tuple[Array, Array]:
    """Each flip's sd √(p (1 − p)), and its residual (y − p) / sd."""
    sign = 2 * flips.y - 1
    sds = 0.5 / np.cosh(np.clip(eta / 2, -300, 300))
    return sds, sign * np.exp(np.minimum(-sign * eta / 2, 300))


def as_glm(rows: Rows) -> glm.Glm:
    return glm.Glm(flips := as_flips(rows), pearson, start=np.zeros(len(flips)))


def estimates(problem: Problem) -> dict[str, dict[str, float] | None]:
    return as_glm(problem.data).estimates(problem)


def require_proper(priors: Priors, rows: Rows) -> None:
    """The posterior is improper if coefficients with flat priors can separate the classes."""
    model = as_glm(rows)
    model.require_proper(priors, 2 * model.rows.y - 1, "the predictors separate the two classes")


def unknowns(rows: Rows) -> list[Unknown]:
    """The intercept's default is wide enough wherever the predictors have their zero."""
    centres, spreads = glm.centres_and_spreads(rows)
    sd = 10 * float(np.linalg.norm(np.r_[1, centres / spreads]))
    return glm.coefficients(rows, glm.rounded_normal(0, sd))


def observation(values: Values, x: Array, trials: Array | int = 1) -> Frozen:
    return stats.binom(np.int64(trials), special.expit(values["intercept"] + x @ values["weights"]))


def least_squares(rows: Rows) -> Array:
    return as_glm(rows).least_squares(unknowns(rows))
