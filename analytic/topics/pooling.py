"""Partial pooling at a given tau: θⱼ ~ Normal(mu, tau), and yⱼ ~ Normal(θⱼ, seⱼ)."""

import numpy as np
from scipy import stats

from bayesbook.analytic.priors.distributions import Gaussians
from bayesbook.analytic.priors.families import Normal
from bayesbook.analytic.rows import Array


def pooled(y: Array, se: Array, tau: float, prior: Normal) -> Gaussians:
    """Each θⱼ is pulled from yⱼ towards mu, which all the groups estimate together.

    The `prior` is that of mu.

    >>> pooled(np.array([-4.0, 4.0]), np.ones(2), tau=1, prior=Normal(0, 10)).mu
    array([-2.,  2.])
    """
    precisions = 1 / (se**2 + tau**2)  # of each yⱼ as a measurement of mu
    mu_variance = 1 / (precisions.sum() + prior.sigma**-2)
    mu = mu_variance * (precisions @ y + prior.mu / prior.sigma**2)
    w = tau**2 * precisions
    return Gaussians(w * y + (1 - w) * mu, np.sqrt(w * se**2 + (1 - w) ** 2 * mu_variance))


def log_evidence(y: Array, se: Array, tau: float, prior: Normal) -> float:
    """log p(y | tau). With mu and every θⱼ integrated out, the yⱼ are jointly Gaussian."""
    covariance = prior.sigma**2 + np.diag(se**2 + tau**2)
    return float(stats.multivariate_normal(cov=covariance).logpdf(y - prior.mu))
