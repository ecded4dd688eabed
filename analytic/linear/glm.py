"""What generalised linear models share: each outcome depends on η = intercept + x · weights.

Newton's method fits one by iteratively reweighted least squares.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy import optimize

from bayesbook.analytic.errors import InputError
from bayesbook.analytic.linear.least_squares import Design, Fit
from bayesbook.analytic.linear.propriety import require_independent
from bayesbook.analytic.linear.qr import triangle
from bayesbook.analytic.priors.assignment import assign
from bayesbook.analytic.priors.base import Prior
from bayesbook.analytic.priors.families import Normal
from bayesbook.analytic.priors.improper import Flat
from bayesbook.analytic.priors.model_prior import Priors
from bayesbook.analytic.problem import Problem
from bayesbook.analytic.rows import Array, Rows
from bayesbook.analytic.solvers.parameterisation import most_probable
from bayesbook.analytic.summaries import SufficientStatistics
from bayesbook.analytic.threads import MOST_THREADS, in_background
from bayesbook.analytic.unknowns import Unknown, resolved

MOST_STEPS = 35  # where there is no maximum, η moves by about 1 a step for ever
WORTH_THREADS = 2**22  # terms


def summed(terms: Callable[[slice], Array], rows: int, thetas: Array) -> Array:
    """The total over runs of rows, whose η at all the thetas (d + 1, ...) fit the cache."""
    step = int(np.clip(2**16 // thetas[0].size, 8, 256))
    starts = range(0, rows, step)

    @np.errstate(**np.geterr())  # which a thread does not inherit
    def total(starts: range) -> Array:
        return sum((terms(slice(at, at + step)) for at in starts), np.zeros(thetas.shape[1:]))

    if rows * thetas[0].size < WORTH_THREADS:
        return total(starts)
    with in_background(total, [starts[k::MOST_THREADS] for k in range(MOST_THREADS)]) as totals:
        return np.asarray(sum(totals))


def centres_and_spreads(rows: Rows) -> tuple[Array, Array]:
    """Each predictor's mean and sd. A constant one has its size for a spread."""
    centres = np.average(rows.x, 0, trials := rows.column("trials"))
    spreads = np.average((rows.x - centres) ** 2, 0, trials) ** 0.5
    varies = np.ptp(rows.x, axis=0) > 0
    return centres, np.where(varies, spreads, np.where(centres, abs(centres), 1))


def rounded_normal(mu: float, sigma: float) -> Normal:
    """To three digits, as a default prior is read and typed again."""
    return Normal(float(f"{mu:.3g}") + 0.0, float(f"{sigma:.3g}"))


def coefficients(rows: Rows, intercept: Prior) -> list[Unknown]:
    """By default, one sd of a predictor moves η by about 2.5, whatever its units."""
    weights = [rounded_normal(0, 2.5 / spread) for spread in centres_and_spreads(rows)[1]]
    return [
        Unknown("intercept", intercept, role="intercept"),
        Unknown("weights", weights, role="weights"),
    ]


@dataclass(frozen=True)
class Glm:
    """The outcome's rows of one model, as Newton's method and the test of propriety need them."""

    rows: Rows
    pearson: Callable[[Array, Rows], tuple[Array, Array]]
    """At η: each outcome's sd, and its residual (y − mean) / sd."""
    start: Array
    """A first η for each row."""
    longest_rise: float = np.inf
    """How far one step may raise η above where it was, or where it started."""

    def newton_rows(self, eta: Array) -> Array:
        """The least-squares problem that matches the log-likelihood's slope and curve at η.

        Its weights are the variances, and its target is η + (y − mean) / variance.
        """
        sds, residuals = self.pearson(eta, self.rows)
        table = np.c_[sds, self.rows.x * sds[:, None], sds * eta + residuals]
        return triangle(table * np.c_[self.rows.column("counts")] ** 0.5)

    def newton(self, design: Design, *prior_rows: Array) -> tuple[Array, Array | None]:
        """The last η, and the coefficients if they have converged."""
        (features, known), eta = design.inputs(self.rows.x), self.start
        for _ in range(MOST_STEPS):
            best = Fit.of(design.rows(self.newton_rows(eta)), *prior_rows).best
            if abs((fitted := known + features @ best) - eta).max() < 1e-5:
                return fitted, best
            eta = np.minimum(fitted, np.maximum(eta, self.start) + self.longest_rise)
        return eta, None

    def least_squares(self, unknowns: list[Unknown]) -> Array:
        """Newton's problem near the mode under the default priors, so that there always is one."""
        design = Design.of(assign(resolved(unknowns, self.rows.columns), x=self.rows.x))
        return self.newton_rows(self.newton(design, design.prior_rows(Normal)[0])[0])

    def maximum_likelihood(self, design: Design) -> dict[str, float] | None:
        """The MLE of coefficients with flat priors; None unless there is one."""
        try:
            require_independent(design, SufficientStatistics.of(self.rows))
            best = self.newton(design)[1]
        except InputError, np.linalg.LinAlgError:
            return None
        return None if best is None else dict(zip(design.priors, best.tolist(), strict=True))

    def estimates(self, problem: Problem) -> dict[str, dict[str, float] | None]:
        flat = problem.priors.replaced(**dict.fromkeys(problem.priors.free, Flat()))
        return {"mle": self.maximum_likelihood(Design.of(flat)), "map": most_probable(problem)}

    def require_proper(self, priors: Priors, sides: Array, cause: str) -> None:
        """Refuse flat priors that allow a direction in which the likelihood never falls.

        A row's `side` is 1 if a higher η always suits it better, −1 if a lower one does, else 0.
        """
        if priors.proper:
            return
        design = Design.of(priors)
        require_independent(design, SufficientStatistics.of(self.rows))
        flat = design.only(np.array([not prior.proper for prior in design.priors.values()]))
        if not self.maximum_likelihood(flat) and _separable(flat, self.rows.x, sides):
            raise InputError(
                f"the posterior is improper under a flat prior: {cause}; leave the default priors "
                "in place, or give proper ones"
            )


def _separable(design: Design, x: Array, sides: Array) -> bool:
    """Whether the priors allow a direction that moves no row the wrong way: a linear program."""
    features = design.inputs(x)[0]
    features /= abs(features).max(axis=0)
    gains, fixed = (features * sides[:, None])[sides != 0], features[sides == 0]
    box = np.clip([prior.support() for prior in design.priors.values()], -1, 1)
    constraints = -gains, np.zeros(len(gains)), fixed, np.zeros(len(fixed))
    return bool(optimize.linprog(-gains.sum(axis=0), *constraints, bounds=box).fun < -1e-9)
