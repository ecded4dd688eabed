"""The evidence lower bound of a model whose evidence is also known, so that the gap shows.

One latent z ~ Normal(0, 1) lies behind each row x ~ Normal(weights · z, sigma) of d numbers.
"""

import numpy as np
from scipy import linalg, stats

from bayesbook.analytic.priors.distributions import Gaussians
from bayesbook.analytic.rows import Array

PRIOR = Gaussians(np.array(0.0), np.array(1.0))


def kl(q: Gaussians, p: Gaussians) -> Array:
    """KL(q ‖ p) = E_q[log q − log p], for two Gaussians.

    >>> print(kl(Gaussians(np.array(2.0), np.array(1.0)), PRIOR))
    2.0
    """
    squares = q.sigma**2 + (q.mu - p.mu) ** 2
    return np.asarray(np.log(p.sigma / q.sigma) + squares / (2 * p.sigma**2) - 1 / 2)


def latent_posterior(x: Array, weights: Array, sigma: float) -> Gaussians:
    """p(z | x) for each row of x (n, d). Precisions add, as in any Gaussian update."""
    precision = 1 + weights @ weights / sigma**2
    return Gaussians(x @ weights / sigma**2 / precision, precision**-0.5)


def log_evidence(x: Array, weights: Array, sigma: float) -> Array:
    """log p(x) for each row. With z integrated out, x is Gaussian with covariance wwᵀ + σ²I."""
    covariance = np.outer(weights, weights) + sigma**2 * np.eye(len(weights))
    return np.asarray(stats.multivariate_normal(cov=covariance).logpdf(x))


def elbo(x: Array, weights: Array, sigma: float, q: Gaussians) -> Array:
    """E_q[log p(x | z)] − KL(q ‖ prior), for each row."""
    at_the_mean = stats.norm.logpdf(x, np.outer(q.mu, weights), sigma).sum(axis=1)
    reconstruction = at_the_mean - (weights @ weights) * q.sigma**2 / (2 * sigma**2)
    return np.asarray(reconstruction - kl(q, PRIOR))


def best_decoder(x: Array) -> tuple[Array, float]:
    """The weights (up to sign) and sigma of greatest evidence: the first principal component."""
    _, lengths, directions = linalg.svd(x, full_matrices=False)
    variances = lengths**2 / len(x)
    noise = variances[1:].mean()
    return directions[0] * np.sqrt(variances[0] - noise), float(np.sqrt(noise))


def mean_field_sd(sd: Array, correlation: float) -> Array:
    """The best independent fit to two Gaussian unknowns has √(1 − ρ²) of each true sd.

    >>> mean_field_sd(np.array([1.0, 10.0]), correlation=0.6)
    array([0.8, 8. ])
    """
    return np.asarray(sd * np.sqrt(1 - correlation**2))
