"""Bayes' rule over any finite set of hypotheses."""

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import logsumexp, softmax

from bayesbook.analytic.errors import InputError
from bayesbook.analytic.rows import Array


def update(prior: ArrayLike, log_likelihood: ArrayLike) -> tuple[Array, float]:
    """P(h | data) = P(data | h) P(h) / P(data), and log P(data) = log Σ P(data | h) P(h).

    Both arguments have one entry a hypothesis. The work is done in logs, because the likelihood
    of a few thousand observations is smaller than any float.

    >>> posterior, log_evidence = update([0.01, 0.99], np.log([0.95, 0.10]))
    >>> posterior.round(4), round(float(np.exp(log_evidence)), 4)
    (array([0.0876, 0.9124]), 0.1085)
    """
    with np.errstate(divide="ignore"):  # a hypothesis that is ruled out has log probability −∞
        log_joint = np.log(prior) + np.asarray(log_likelihood)
    log_evidence = float(logsumexp(log_joint))
    if log_evidence == -np.inf:
        raise InputError(
            "the data are impossible under every hypothesis that the prior allows; "
            "give some prior probability to one that could have produced them"
        )
    return softmax(log_joint), log_evidence


def in_sequence(prior: ArrayLike, log_likelihoods: ArrayLike) -> Array:
    """Each posterior is the next prior. Takes (steps, hypotheses); row 0 returned is the prior.

    >>> in_sequence([0.6, 0.4], np.log([[0.5, 0.7], [0.5, 0.3]]))[:, 0].round(4)
    array([0.6   , 0.5172, 0.641 ])
    """
    beliefs = [np.asarray(prior, dtype=float)]
    for log_likelihood in np.asarray(log_likelihoods):
        beliefs.append(update(beliefs[-1], log_likelihood)[0])
    return np.array(beliefs)
