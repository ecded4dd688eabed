"""Known answers: a grid on one parameter, with the others in closed form given it."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pymc as pm
from scipy import special


@dataclass(frozen=True)
class Case:
    """A model with its known answer. A moment that does not exist is NaN or infinite."""

    model: pm.Model
    moments: dict
    """For each variable, its means and sds."""
    log_evidence: float
    draw: Callable
    """From a generator and a count n to independent draws (n, ...) of each free variable."""


class Grid:
    """The midpoint rule on the cells between `edges`, or a sum over whole-number `nodes`."""

    def __init__(self, log_density, edges=None, nodes=None):
        self.edges = edges
        self.nodes = nodes if edges is None else (edges[1:] + edges[:-1]) / 2
        log_masses = log_density(self.nodes) + (0 if edges is None else np.log(np.diff(edges)))
        self.log_total, self.weights = special.logsumexp(log_masses), special.softmax(log_masses)

    def compute_moments(self, means, variances=0.0):
        """Return the mean and sd of a quantity, from its mean and variance (nodes, ...) at each."""
        mean = self.weights @ means
        return mean, np.sqrt(self.weights @ (variances + (means - mean) ** 2))

    def draw(self, rng, count):
        if self.edges is None:
            return rng.choice(self.nodes, count, p=self.weights)
        return np.interp(rng.random(count), np.r_[0, self.weights.cumsum()], self.edges)


def draw_log_uniform(rng, low, high, size=None):
    return np.exp(rng.uniform(np.log(low), np.log(high), size))


def draw_categories(rng, probabilities):
    """Return one column index for each row of unnormalised `probabilities`."""
    totals = probabilities.cumsum(axis=1)
    return (totals < rng.random((len(totals), 1)) * totals[:, -1:]).sum(axis=1)


def reduce_normal_sample(y, sd):
    """Return the mean of y, its sd, and log p(y | μ) − log N(mean | μ, that sd)."""
    error = sd / np.sqrt(len(y))
    squares = ((y - y.mean()) ** 2).sum() / sd**2
    constant = -squares / 2 - len(y) * np.log(sd * np.sqrt(2 * np.pi))
    return y.mean(), error, constant + np.log(error * np.sqrt(2 * np.pi))
