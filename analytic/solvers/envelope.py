"""A wide distribution around all the points at which a target could have mass."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from bayesbook.analytic.linear.least_squares import lengths
from bayesbook.analytic.rows import Array
from bayesbook.analytic.solvers.target import Target

DEGREES_OF_FREEDOM = 4
LOG_PEAK = np.log(3 / 8)  # the log density of that Student-t at 0


@dataclass(frozen=True, eq=False)
class Envelope:
    """Independent Student-t distributions, with a `centre` and a `scale` for each coordinate."""

    centre: Array
    scale: Array

    @classmethod
    def from_target(cls, target: Target) -> Self:
        """Return the envelope of the starts and landmarks of `target`, which follow its prior."""
        points, factors = target.starts
        pooled = (np.r_[pair] for pair in zip(points.T, target.landmarks, strict=True))
        quartiles = [np.quantile(x[np.isfinite(x)], [0.25, 0.5, 0.75]) for x in pooled]
        lower, centre, upper = np.transpose(quartiles)
        return cls(centre, np.maximum(upper - lower, lengths(factors[0])))

    def draw(self, rng: np.random.Generator, size: int) -> Array:
        """Return points (size, dim)."""
        standard = rng.standard_t(DEGREES_OF_FREEDOM, (size, len(self.centre)))
        return np.asarray(self.centre + self.scale * standard)

    def logpdf(self, u: Array) -> Array:
        squares = ((u - self.centre) / self.scale) ** 2
        kernels = -(DEGREES_OF_FREEDOM + 1) / 2 * np.log1p(squares / DEGREES_OF_FREEDOM)
        return np.asarray(kernels.sum(axis=1) + (LOG_PEAK - np.log(self.scale)).sum())
