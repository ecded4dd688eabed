"""Any solved problem as a density on ℝ^dim, with its gradient and its draws."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import linalg

from bayesbook.analytic.linear.qr import triangle
from bayesbook.analytic.posterior import Posterior
from bayesbook.analytic.rows import Array
from bayesbook.analytic.solvers.target import Target

MOST_CELLS = 2**22


@dataclass(frozen=True, eq=False)
class Unconstrained:
    """The density of a solver's `target`, Jacobian included, with draws of its `posterior`."""

    target: Target
    posterior: Posterior

    def logp(self, x: Array) -> Array:
        return self.target.logp(x)

    def grad(self, x: Array) -> Array:
        """The target's own, or else central differences along the posterior's axes."""
        if self.target.grad:
            return self.target.grad(x)
        slopes = [
            self.target.slopes(u, np.broadcast_to(self._factor, (len(u), *self._factor.shape)))
            for u in np.array_split(x, min(x.size * x.shape[1] // MOST_CELLS + 1, len(x)))
        ]
        solved = linalg.solve_triangular(self._factor.T, np.vstack(slopes).T, check_finite=False)
        return np.asarray(solved.T)

    def draw(self, rng: np.random.Generator, size: int) -> Array:
        values = self.posterior.draw(rng, size)
        for label, (lower, upper) in self.target.supports.items():
            inside = np.nextafter([lower, upper], [upper, lower])  # a bound has no coordinate
            values[label] = np.clip(values[label], *inside)
        return self.target.coordinates(values)

    @cached_property
    def _factor(self) -> Array:
        """Of the covariance of the denser half of some draws, which heavy tails cannot inflate."""
        u = self.draw(np.random.default_rng(0), size := 200 + 4 * self.target.dim)
        u = u[np.argsort(self.logp(u))[size // 2 :]]
        return np.asarray(triangle(u - u.mean(axis=0)).T / np.sqrt(len(u)))
