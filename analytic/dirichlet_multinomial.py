"""The chance, theta, of each of several categories, under a Dirichlet prior."""

import numpy as np
from scipy import special

from bayesbook.analytic.bounds import UNIT
from bayesbook.analytic.errors import InputError
from bayesbook.analytic.posterior import Points, Posterior
from bayesbook.analytic.priors import dirichlet
from bayesbook.analytic.priors.distributions import Frozen
from bayesbook.analytic.priors.families import Beta
from bayesbook.analytic.priors.model_prior import Priors
from bayesbook.analytic.priors.multivariate import Categorical
from bayesbook.analytic.rows import Array, Rows
from bayesbook.analytic.summaries import Tally
from bayesbook.analytic.unknowns import Unknown, Values, each_row


def unknowns(rows: Rows) -> list[Unknown]:
    if len(rows.levels) < 2:
        raise InputError(
            f"dirichlet-multinomial needs two or more categories, but {rows.name!r} has one; give "
            "each of the others a row with 0 in a --counts column"
        )
    return [Unknown("theta", dirichlet.Dirichlet(1), UNIT, coords={"level": rows.levels})]


def update(alpha: Array, tally: Tally) -> Array:
    """Dirichlet(α) becomes Dirichlet(α + counts).

    >>> update(np.ones(3), Tally(np.array([7, 0, 3])))
    array([8., 1., 4.])
    """
    return np.asarray(alpha + tally.counts)


def solve(priors: Priors, tally: Tally) -> Posterior:
    """Each chance is Beta(αⱼ, the other αs' sum), and the next outcome has the chances α / Σ α.

    The evidence, that of the observations in their order, is B(α + counts) / B(α).
    """
    before = dirichlet.concentrations(priors)
    alpha = update(before, tally)

    def joint(rng: np.random.Generator, size: int) -> Points:
        return Points.equal(dict(zip(priors, dirichlet.draw(alpha, rng, size), strict=True)))

    def predictive(x: Array) -> Frozen:
        return Categorical(each_row(alpha / alpha.sum(), x))

    return Posterior(
        {label: Beta(alpha[j], np.delete(alpha, j).sum()) for j, label in enumerate(priors)},
        dirichlet.log_beta(alpha) - dirichlet.log_beta(before),
        predictive,
        joint,
    )


def log_likelihood(values: Values, tally: Tally) -> Array:
    """Σ countⱼ log θⱼ."""
    return np.asarray(special.xlogy(tally.counts, values["theta"].T).sum(axis=-1))


def observation(values: Values, x: Array) -> Categorical:
    return Categorical(each_row(values["theta"].T, x))
