"""A distribution kept as its log density at the Gauss-Legendre nodes of a few panels.

A mixture of thousands of components costs thousands of terms a point. Tabulated once, it costs a
few numbers, however many groups each have one.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import cast

import numpy as np
from numpy.polynomial import legendre
from scipy import special

from bayesbook.analytic.bounds import Bounds
from bayesbook.analytic.priors.distributions import Floats
from bayesbook.analytic.rows import Array

ORDER, STEPS = 10, 64  # a panel's nodes, and the steps in which its CDF is added up
NODES, WEIGHTS = legendre.leggauss(ORDER)
TO_COEFFICIENTS = np.linalg.inv(legendre.legvander(NODES, ORDER - 1)).T
TO_HALF_STEPS = TO_COEFFICIENTS @ legendre.legvander(np.linspace(-1, 1, 2 * STEPS + 1), ORDER - 1).T
TOLERANCE, MOST_PANELS = 1e-5, 500


def nodes_of(low: Array, high: Array, places: Array = NODES) -> Array:
    """These places in [−1, 1], moved into each panel: (p, places)."""
    return np.asarray(low[:, None] + (high - low)[:, None] * (places + 1) / 2)


@dataclass(frozen=True)
class Axis:
    """The free coordinate of x, as centre + width · sinh t. Even steps in t soon pass any tail."""

    bounds: Bounds
    centre: float
    width: float

    def values(self, t: Array) -> tuple[Array, Array]:
        """x(t), and log |dx/dt|."""
        x, log_slope = self.bounds.bounded(self.centre + self.width * np.sinh(t))
        return x, log_slope + np.log(self.width * np.cosh(t))

    def offset(self, x: Floats) -> Array:
        """width · sinh t, at x."""
        with np.errstate(divide="ignore", over="ignore"):
            return np.asarray(self.bounds.unbounded(np.clip(x, *self.bounds)) - self.centre)

    def coordinate(self, x: Floats) -> Array:
        return np.asarray(np.arcsinh(self.offset(x) / self.width))


@dataclass(frozen=True, eq=False)
class Interpolated:
    """On each panel, t's log density is a polynomial: `edges` (p + 1,), `log_values` (p, ORDER).

    Between its small steps, the normal score Φ⁻¹(F) is taken for a line in the free coordinate.
    """

    axis: Axis
    edges: Array
    log_values: Array
    moments: tuple[float, float]

    def _table(self) -> tuple[Array, Array, Array]:
        """At each step: the axis's offset, the normal score, and the log density of t."""
        logs = np.minimum(self.log_values @ TO_HALF_STEPS, self.log_values.max(1)[:, None] + 2)
        heights, widths = np.exp(logs), np.diff(self.edges)[:, None] / STEPS
        masses = (widths * (heights[:, :-1:2] + 4 * heights[:, 1::2] + heights[:, 2::2])).ravel()
        below, above = np.append(0, masses.cumsum()), np.append(masses[::-1].cumsum()[::-1], 0)
        tails = np.maximum(np.minimum(below, above) / below[-1], 1e-300)
        t = np.append(self.edges[:-1, None] + widths * np.arange(STEPS), self.edges[-1])
        scores = np.copysign(special.ndtri(tails), below - above)
        return self.axis.width * np.sinh(t), scores, np.append(logs[:, :-1:2], logs[-1, -1])

    def score(self, x: Floats) -> Array:
        offsets, scores, _ = self._table()
        return np.asarray(np.interp(self.axis.offset(x), offsets, scores, -np.inf, np.inf))

    def cdf(self, x: Floats) -> Array:
        return cast(Array, special.ndtr(self.score(x)))

    def sf(self, x: Floats) -> Array:
        return cast(Array, special.ndtr(-self.score(x)))

    def ppf(self, q: Floats) -> Array:
        offsets, scores, _ = self._table()
        free = self.axis.centre + np.interp(special.ndtri(q), scores, offsets, -np.inf, np.inf)
        return np.asarray(self.axis.bounds.bounded(free)[0])

    def logpdf(self, x: Floats) -> Array:
        offsets, _, logs = self._table()
        logs = logs - self.axis.values(np.arcsinh(offsets / self.axis.width))[1]
        return np.asarray(np.interp(self.axis.offset(x), offsets, logs, -np.inf, -np.inf))

    def mean(self) -> float:
        return self.moments[0]

    def std(self) -> float:
        return self.moments[1]

    def support(self) -> Bounds:
        return self.axis.bounds


def interpolate(
    log_densities: Callable[[Array], Array],
    weights: Array,
    axis: Axis,
    span: Array,
    moments: tuple[float, float],
) -> Interpolated | None:
    """A mixture, from its m components' log densities (k, m) at k offsets, all within the `span`.

    Panels are halved until polynomials fit and all the mass is found; None if it never is.
    """

    def evaluate(low: Array, high: Array) -> Array:
        t = nodes_of(low, high)
        logs = map(log_densities, axis.width * np.sinh(t))
        heights = np.array([np.exp(np.maximum(each, -500)) @ weights for each in logs])
        return np.asarray(np.log(heights * axis.width * np.cosh(t)))

    ends = np.arcsinh(span / axis.width)
    edges = np.linspace(ends[0], ends[1], int(np.ptp(ends) / 1.5) + 2)
    logs = evaluate(edges[:-1], edges[1:])
    while len(edges) < MOST_PANELS:
        widths, misfits = np.diff(edges), abs(logs @ TO_COEFFICIENTS[:, -2:]).sum(axis=1)
        masses = np.exp(logs) @ WEIGHTS * widths / 2
        split = (misfits * masses > TOLERANCE) | ((misfits > 0.1) & (masses > 1e-11))
        if not split.any() and abs(masses.sum() - 1) < 10 * TOLERANCE:
            return Interpolated(axis, edges, logs, moments)
        split |= not split.any()
        edges = np.sort(np.append(edges, (edges[:-1] + widths / 2)[split]))
        logs, new = np.repeat(logs, 1 + split, axis=0), np.repeat(split, 1 + split)
        logs[new] = evaluate(edges[:-1][new], edges[1:][new])
    return None
