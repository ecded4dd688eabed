"""The exact regression with known noise, in the form that several chapters want."""

import numpy as np

from bayesbook.analytic.posterior import Posterior
from bayesbook.analytic.priors.base import Prior
from bayesbook.analytic.priors.distributions import Distribution
from bayesbook.analytic.priors.known import Known
from bayesbook.analytic.rows import Array, Rows
from bayesbook.analytic.solvers.dispatch import solve
from bayesbook.analytic.unknowns import Arrays
from bayesbook.comparisons.linear_regression import SCENARIO


def regress(rows: Rows, sigma: float, **priors: Prior) -> Posterior:
    """The posterior under Normal or flat priors for `intercept` and `weights`."""
    return solve(SCENARIO.problem(rows, priors, {"sigma": Known(sigma)}))


def mean_draws(posterior: Posterior, x: Array, rng: np.random.Generator, size: int) -> Array:
    """intercept + x · weights at each row of x, for independent draws: (size, rows)."""
    draws = Arrays(posterior.variables, posterior.points(rng, size).values)
    return np.asarray(draws["intercept"] + x @ draws["weights"]).T


def predict(posterior: Posterior, x: Array) -> Distribution:
    """The posterior predictive at each row of x (m, d)."""
    assert posterior.predictive is not None
    return posterior.predictive(x)
