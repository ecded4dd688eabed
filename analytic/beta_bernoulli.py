"""A coin's chance of heads, theta, under a Beta prior."""

import numpy as np
from scipy import special, stats

from bayesbook.analytic.bounds import UNIT
from bayesbook.analytic.posterior import Posterior
from bayesbook.analytic.priors.distributions import Frozen
from bayesbook.analytic.priors.families import Beta, Uniform
from bayesbook.analytic.priors.model_prior import Priors
from bayesbook.analytic.rows import Array
from bayesbook.analytic.summaries import Flips
from bayesbook.analytic.unknowns import Unknown, Values, each_row

UNKNOWNS = [Unknown("theta", Beta(1, 1), UNIT, jeffreys=Beta(0.5, 0.5))]


def update(prior: Beta, flips: Flips) -> Beta:
    """Beta(α, β) becomes Beta(α + heads, β + tails).

    >>> update(Beta(2, 2), Flips(heads=7, tails=3))
    Beta(alpha=9.0, beta=5.0)
    """
    return Beta(prior.alpha + flips.heads, prior.beta + flips.tails)


def log_evidence(prior: Beta, flips: Flips) -> float:
    """p(flips) = B(α + heads, β + tails) / B(α, β), for each ordering that the data stand for.

    >>> round(1 / float(np.exp(log_evidence(Beta(1, 1), Flips.counted(3, 6)))))
    7
    """
    after = update(prior, flips)
    ratio = special.betaln(after.alpha, after.beta) - special.betaln(prior.alpha, prior.beta)
    return float(flips.log_orderings + ratio)


def predictive(posterior: Beta, flips: int | Array = 1) -> Frozen:
    """The number of heads in further flips is Beta-Binomial.

    >>> round(float(predictive(Beta(9, 5)).mean()), 4)
    0.6429
    """
    return stats.betabinom(flips, posterior.alpha, posterior.beta)


def solve(priors: Priors, flips: Flips) -> Posterior | None:
    prior = Beta(1, 1) if priors["theta"] == Uniform(0, 1) else priors["theta"]
    if type(prior) is not Beta:
        return None
    theta = update(prior, flips)
    return Posterior(
        {"theta": theta},
        log_evidence(prior, flips),
        predictive=lambda x, trials=None: (
            stats.bernoulli(each_row(theta.mean(), x))
            if trials is None
            else predictive(theta, trials.astype(int))
        ),
    )


def log_likelihood(values: Values, flips: Flips) -> Array:
    """heads · log θ + tails · log(1 − θ)."""
    theta = values["theta"]
    terms = special.xlogy(flips.heads, theta) + special.xlog1py(flips.tails, -theta)
    return np.asarray(flips.log_orderings + terms)


def observation(values: Values, x: Array, trials: Array | int = 1) -> Frozen:
    return stats.binom(np.int64(trials), values["theta"])


def least_squares(flips: Flips) -> Array:
    """The share of heads, weighted by one over its standard error."""
    share = (flips.heads + 0.5) / (flips.n + 1)
    error = np.sqrt(share * (1 - share) / (flips.n + 1))
    return np.array([[1 / error, share / error]])
