"""Poisson regression: y ~ Poisson(exposure · exp(η)), where η = intercept + x · weights.

No prior is conjugate to this likelihood, so the reference comes from `dispatch.py`: quadrature for
one unknown, importance sampling for more.
"""

import numpy as np
from scipy import stats

from bayesbook.analytic.linear import glm
from bayesbook.analytic.priors.distributions import Frozen
from bayesbook.analytic.priors.joint import Centred
from bayesbook.analytic.priors.model_prior import Priors
from bayesbook.analytic.problem import Problem
from bayesbook.analytic.rows import Array, Rows
from bayesbook.analytic.totals import Totals, once_per_table
from bayesbook.analytic.unknowns import Unknown, Values


def log_likelihood(values: Values, rows: Rows) -> Array:
    """Σ y log λ − λ − log y!, where λ = exposure · exp(η).

    Each λ is written as c · exp(t), with c near y, so that large counts do not cancel.
    """
    thetas = np.concatenate([[values["intercept"]], values["weights"]])
    totals, c, offsets, at_c = _around_the_counts(rows)

    def terms(block: slice) -> Array:
        t = ((totals.features.T[block] @ thetas).T + offsets[block]).T
        return np.asarray(totals.y[block] @ t - c[block] @ np.expm1(t))

    return at_c + glm.summed(terms, len(c), thetas)


@once_per_table
def _around_the_counts(rows: Rows) -> tuple[Totals, Array, Array, float]:
    """The totals, each one's c and t − η, and the log-likelihood where every λ is its c."""
    totals = Totals.of_counts(rows)
    offsets = np.log(totals.size / (c := np.maximum(totals.y, 1)))
    return totals, c, offsets, totals.log_constant - (totals.y @ offsets + c.sum())


def pearson(eta: Array, rows: Rows) -> tuple[Array, Array]:
    """Each count's sd √λ, and its residual (y − λ) / sd."""
    sds = np.exp(np.clip(eta + np.log(rows.column("exposure")), -600, 600) / 2)
    return sds, rows.y / sds - sds


def as_glm(rows: Rows) -> glm.Glm:
    """Each row starts at its own rate. A step up can overshoot far, and comes down 1 at a time."""
    return glm.Glm(rows, pearson, np.log((rows.y + 0.5) / rows.column("exposure")), longest_rise=2)


def estimates(problem: Problem) -> dict[str, dict[str, float] | None]:
    return as_glm(problem.data).estimates(problem)


def require_proper(priors: Priors, rows: Rows) -> None:
    """The posterior is improper if flat coefficients can lower the rates of zero counts alone."""
    cause = "the counts are all 0 in a part of the data, whose rate can fall without limit"
    as_glm(rows).require_proper(priors, np.sign(rows.y) - 1, cause)


def unknowns(rows: Rows) -> list[Unknown]:
    """By default, an average row's expected count is 1, give or take a factor of e⁵."""
    intercept = glm.rounded_normal(-np.log(rows.column("exposure").mean()), 5)
    return glm.coefficients(rows, Centred(intercept) if rows.columns else intercept)


def observation(values: Values, x: Array, exposure: Array | int = 1) -> Frozen:
    return stats.poisson(exposure * np.exp(values["intercept"] + x @ values["weights"]))


def least_squares(rows: Rows) -> Array:
    return as_glm(rows).least_squares(unknowns(rows))
