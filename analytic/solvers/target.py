"""A posterior as the solvers see it. They know nothing of the model behind it."""

from collections.abc import Callable, Mapping, Sequence, Set
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from bayesbook.analytic.bounds import Bounds
from bayesbook.analytic.rows import Array
from bayesbook.analytic.unknowns import Values


class Starts(NamedTuple):
    """Points (s, dim), each with the factor (s, dim, dim) of a covariance that may suit it."""

    points: Array
    factors: Array


@dataclass(frozen=True, eq=False, kw_only=True)
class Target:
    """An unnormalised density on ℝ^dim. Its functions take a batch of points u: (m, dim)."""

    logp: Callable[[Array], Array]
    """(m,), and −∞ where the density is 0 or cannot be computed."""
    grad: Callable[[Array], Array] | None = None
    """(m, dim). Without it, central differences serve."""
    step: float = 1e-4
    """Of those differences, in sds."""
    rounding: float = 0.0
    """How much of a change in `logp` may be rounding alone."""
    starts: Starts
    """Where to look for modes, the most promising first."""
    values: Callable[[Array], Values]
    """The named quantities."""
    coordinates: Callable[[Values], Array]
    """The inverse of `values`."""
    supports: Mapping[str, Bounds]
    landmarks: Sequence[Array]
    """For each coordinate, places at which a narrow mode could hide."""
    logarithmic: Array
    """Which coordinates are the log of a distance to a bound, or a log-odds."""
    has_variance: Set[str] = frozenset()
    """The quantities whose variance is known to exist."""
    improper: Mapping[int, str] = field(default_factory=dict)
    """The coordinates whose prior may have no finite integral, with their unknowns' names."""
    cost: int = 1
    """About how many terms one evaluation of `logp` adds up."""
    denominators: Callable[[Array], Array] | None = None
    """(m, r): expressions at whose zeros some of the quantities may be infinite."""

    @property
    def dim(self) -> int:
        return len(self.logarithmic)

    def starting_at(self, points: Array) -> Target:
        """With these points as its first starts, and its last ones dropped."""
        points = np.r_[points, self.starts.points][: len(self.starts.points)]
        return replace(self, starts=self.starts._replace(points=points))

    def resolved(self, u: Array) -> Array:
        """Where floats still resolve the density. Far out, terms cancel and leave only noise."""
        nudges = 1 + 1e-14 * np.random.default_rng(0).uniform(-1, 1, (6, self.dim))
        heights = self.logp((u[:, None] * nudges).reshape(-1, self.dim)).reshape(-1, 6)
        with np.errstate(invalid="ignore"):
            return np.asarray(np.ptp(heights, axis=1) < 1)

    def slopes(self, u: Array, factors: Array) -> Array:
        """The derivatives at each point along the columns of its factor: (m, dim)."""
        if self.grad:
            return np.asarray(np.einsum("mi,mij->mj", self.grad(u), factors))
        step = max(self.step, self.rounding**0.5)
        steps = step * factors.swapaxes(1, 2)
        around = u[:, None] + np.array([steps, -steps])
        ahead, behind = self.logp(around.reshape(-1, self.dim)).reshape(2, *u.shape)
        return np.asarray((ahead - behind) / (2 * step))
