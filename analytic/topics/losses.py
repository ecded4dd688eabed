"""The losses and penalties of machine learning, which are negative log densities."""

import numpy as np

from bayesbook.analytic.rows import Array


def squared_error(y: Array, predicted: Array) -> float:
    """Σ (y − ŷ)²."""
    return float(np.sum((y - predicted) ** 2))


def cross_entropy(y: Array, logits: Array) -> float:
    """The mean of −y log p − (1 − y) log(1 − p), for p = sigmoid(logits).

    −log p is log(1 + exp(−logit)), which stays finite where p itself would round to 0 or 1.

    >>> cross_entropy(np.array([0]), np.array([800.0]))
    800.0
    """
    return float(np.mean(y * np.logaddexp(0, -logits) + (1 - y) * np.logaddexp(0, logits)))


def ridge_penalty(sigma: float, prior_sd: float) -> float:
    """The λ in Σ (y − ŷ)² + λ Σ w² that a Normal(0, τ) prior implies: σ² / τ²."""
    return sigma**2 / prior_sd**2


def lasso_penalty(sigma: float, prior_scale: float) -> float:
    """The λ in Σ (y − ŷ)² + λ Σ |w| that a Laplace(0, b) prior implies: 2σ² / b."""
    return 2 * sigma**2 / prior_scale
