"""A distribution from its unnormalised log density, by adaptive Gauss-Legendre quadrature.

Panels start at the caller's landmarks and grow geometrically towards each end of the range. They
are split until a polynomial fits the density on each. What lies beyond the last panel is a power
law, whose exponent also tells which moments exist.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import cast

import numpy as np
from numpy.polynomial import legendre
from scipy import special

from bayesbook.analytic.bounds import Bounds
from bayesbook.analytic.errors import InputError
from bayesbook.analytic.priors.base import Prior
from bayesbook.analytic.priors.distributions import Floats, invert_cdf
from bayesbook.analytic.rows import Array
from bayesbook.analytic.solvers.tails import LogDensity, Tail

ORDER = 16
NODES, WEIGHTS = legendre.leggauss(ORDER)
TO_COEFFICIENTS = legendre.legvander(NODES, ORDER - 1) * WEIGHTS[:, None] * (np.arange(ORDER) + 0.5)
TOLERANCE = 1e-10
STEEP_DROP = 8  # a fall in log density that the nodes do not resolve
REACH = 4.0 ** np.arange(61)  # panels run on for a factor of 1e36 past the landmarks
WORST_DOUBT = 1e-4
OUT_OF_REACH = "too much of the posterior lies where floats cannot resolve it; use a narrower prior"
EPSILON = np.finfo(float).eps


@dataclass(frozen=True, eq=False)
class Tabulated:
    """A density known at the nodes of panels: `edges` (p + 1,), `log_values` (p, ORDER)."""

    log_density: LogDensity
    bounds: Bounds
    edges: Array
    log_values: Array
    tails: tuple[Tail, Tail]

    @cached_property
    def _log_masses(self) -> Array:
        inner = self.log_values + np.log(np.diff(self.edges)[:, None] / 2 * WEIGHTS)
        return np.hstack([self.tails[0].log_mass, inner.ravel(), self.tails[1].log_mass])

    @cached_property
    def log_total(self) -> float:
        """The log of the integral."""
        return float(special.logsumexp(self._log_masses))

    @cached_property
    def nodes(self) -> Array:
        inner = _nodes(self.edges[:-1], self.edges[1:]).ravel()
        return np.hstack([self.edges[0], inner, self.edges[-1]])

    @cached_property
    def masses(self) -> Array:
        """The probability that each node stands for. The first and last stand for the tails."""
        return np.asarray(special.softmax(self._log_masses))

    @property
    def failure(self) -> str:
        """Why these numbers cannot be trusted, if they cannot."""
        doubts = self.masses[[0, -1]] * [min(tail.doubt, 1) for tail in self.tails]
        return OUT_OF_REACH if doubts.sum() > WORST_DOUBT else ""

    def moment_weights(self, power: int) -> Array | None:
        """Weights on the nodes for the mean of anything that grows as x^power; None if infinite."""
        stretches = [tail.stretch(power) for tail in self.tails]
        if np.isinf(stretches).any():
            return None
        return np.asarray(
            self.masses * np.r_[stretches[0], np.ones(self.log_values.size), stretches[1]]
        )

    def mean(self) -> float:
        weights, peak = self.moment_weights(1), self.nodes[self.masses.argmax()]
        return np.nan if weights is None else float(peak + weights @ (self.nodes - peak))

    def std(self) -> float:
        if (weights := self.moment_weights(2)) is None:
            return np.inf
        return float(np.linalg.norm(np.sqrt(weights) * (self.nodes - self.mean())))

    def logpdf(self, x: Floats) -> Array:
        """At a bound, it is the limit from inside."""
        lower, upper = self.bounds
        inside = np.clip(x, np.nextafter(lower, upper) + 1e-300, np.nextafter(upper, lower))
        heights = self.log_density(np.ravel(inside)).reshape(np.shape(x))
        return np.where(
            (np.clip(x, lower, upper) == x) & (heights > -1e300), heights - self.log_total, -np.inf
        )

    @cached_property
    def _below_edges(self) -> Array:
        return np.asarray(np.cumsum(self.masses)[:-1:ORDER])

    @cached_property
    def _integrals(self) -> Array:
        """The Legendre series of the mass from each panel's left edge: (ORDER + 1, p)."""
        heights = self.masses[1:-1].reshape(-1, ORDER) / WEIGHTS
        return legendre.legint((heights @ TO_COEFFICIENTS).T, lbnd=-1)

    def cdf(self, x: Floats) -> Array:
        x, (left, right) = np.asarray(x, dtype=float), self.tails
        panel = np.clip(np.searchsorted(self.edges, x) - 1, 0, len(self.edges) - 2)
        position = (
            2 * (np.clip(x, *self.edges[[0, -1]]) - self.edges[panel]) / np.diff(self.edges)[panel]
            - 1
        )
        within = legendre.legval(position, self._integrals[:, panel], tensor=False)
        mass = np.where(
            x < left.edge, self.masses[0] * left.beyond(x), self._below_edges[panel] + within
        )
        return cast(
            Array,
            np.clip(np.where(x > right.edge, 1 - self.masses[-1] * right.beyond(x), mass), 0, 1),
        )

    def ppf(self, q: Floats) -> Array:
        q = np.asarray(q, dtype=float)
        ends = np.r_[max(self.bounds.lower, -1e300), self.edges, min(self.bounds.upper, 1e300)]
        inside = np.clip(q, 1e-15, 1 - 1e-15)
        panel = np.searchsorted(self._below_edges, inside)
        x = invert_cdf(self, inside, ends[panel], ends[panel + 1])
        x = np.where(abs(x) > 1e299, np.copysign(np.inf, x), x)
        return np.where(q <= 0, self.bounds.lower, np.where(q >= 1, self.bounds.upper, x))

    def support(self) -> Bounds:
        return self.bounds


def tabulate(
    log_density: LogDensity, bounds: Bounds, landmarks: Array, prior: Prior | None = None
) -> Tabulated:
    """Normalise exp(log_density). `landmarks` mark each kink, and each place that may hold mass.

    >>> gamma = tabulate(lambda x: 2 * np.log(x) - x, Bounds(0), np.array([1.0]))
    >>> round(gamma.mean(), 9), round(float(np.exp(gamma.log_total)), 9)
    (3.0, 2.0)
    """

    def quiet(x: Array) -> Array:
        with np.errstate(all="ignore"):  # the panels reach far past where any density underflows
            inside = (bounds.lower < x) & (x < bounds.upper)
            return np.fmax(
                np.nan_to_num(np.where(inside, log_density(x), -np.inf), nan=-1e300), -1e300
            )

    def evaluate(low: Array, high: Array) -> Array:
        return quiet(_nodes(low, high).ravel()).reshape(-1, ORDER)

    edges, centre = _first_edges(bounds, landmarks)
    low, high = edges[:-1], edges[1:]
    log_values = evaluate(low, high)
    if log_values.max() <= -1e300:
        raise InputError(
            "the model gives these data no probability at all; check that each outcome is one "
            "that it can produce, or use a wider prior"
        )
    for _ in range(50):
        split = _poorly_fitted(low, high, log_values) | _hiding_a_peak(log_values)
        split |= _find_unresolved_edges(high - low, log_values)
        split &= high - low > 4096 * np.spacing(np.maximum(abs(low), abs(high)))
        if not split.any() or len(low) > 20_000:
            break
        cuts = np.linspace(low[split], high[split], 4, axis=1)
        new_low, new_high = cuts[:, :-1].ravel(), cuts[:, 1:].ravel()
        order = np.argsort(np.r_[low[~split], new_low])
        low, high = np.r_[low[~split], new_low][order], np.r_[high[~split], new_high][order]
        log_values = np.r_[log_values[~split], evaluate(new_low, new_high)][order]
    left = Tail.fit(quiet, edges[2::-1], bounds.lower, centre, prior)
    right = Tail.fit(quiet, edges[-3:], bounds.upper, centre, prior)
    return Tabulated(quiet, bounds, np.r_[low, high[-1]], log_values, (left, right))


def _nodes(low: Array, high: Array) -> Array:
    return np.asarray(low[:, None] + (high - low)[:, None] * (NODES + 1) / 2)


def _first_edges(bounds: Bounds, landmarks: Array) -> tuple[Array, float]:
    """Edges at the landmarks and out to both ends, and the landmarks' centre."""
    lower, upper = bounds
    marks = np.unique(landmarks[(lower < landmarks) & (landmarks < upper)])
    if not len(marks):
        marks = np.array([bounds.bounded(0.0)[0]])
    centre, span = float(np.median(marks)), float(np.ptp(marks)) or abs(marks[0]) or 1.0

    def towards(bound: float, sign: int) -> Array:
        if np.isinf(bound):
            return np.asarray(centre + sign * 2 * span * REACH)
        farthest, nearest = abs(marks - bound).max(), abs(marks - bound).min()
        # A bound other than 0 can be approached only as far as floats resolve it.
        closest = max(1e-10 * min(span, abs(bound)), 64 * np.spacing(abs(bound)))
        closest = min(closest, farthest / 64) if bound else max(nearest / REACH[-1], 1e-150)
        steps = max(np.ceil(np.log(farthest / closest) / np.log(4)), 3)
        return np.asarray(bound - sign * closest * 4 ** np.arange(steps)[::-1])

    left, right = towards(lower, -1), towards(upper, 1)
    inner = np.r_[marks, left, right]
    inner = inner[(left[-3] < inner) & (inner < right[-3])]
    return np.unique(np.r_[left[-3:], inner, right[-3:]]), centre


def _poorly_fitted(low: Array, high: Array, log_values: Array) -> Array:
    """The panels whose highest Legendre coefficients could still move the mean or the variance."""
    width, top = high - low, log_values.max(axis=1)
    coefficients = abs(np.exp(log_values - top[:, None]) @ TO_COEFFICIENTS)
    roughness = coefficients[:, -2:].sum(axis=1) / coefficients[:, 0]
    log_mass = top + np.log(coefficients[:, 0] * width)
    best = log_mass.argmax()
    log_leverage = 2 * np.log1p(abs(low - low[best]) / width[best])
    matters = np.exp(np.minimum(log_mass - log_mass[best] + log_leverage, 0))
    rounding = 100 * EPSILON * (abs(top) + np.maximum(abs(low), abs(high)) / width)
    return np.asarray((roughness * matters > TOLERANCE) & (roughness > np.minimum(rounding, 0.1)))


def _hiding_a_peak(log_values: Array) -> Array:
    """The steep panels next to a local maximum, which could be a narrow mode between two nodes."""
    flat, drop = log_values.ravel(), np.ptp(log_values, axis=1)
    peaks = np.flatnonzero((flat[1:-1] > flat[:-2]) & (flat[1:-1] >= flat[2:])) + 1
    near = np.zeros(len(log_values), dtype=bool)
    near[(peaks - 1) // ORDER] = near[(peaks + 1) // ORDER] = True
    could_matter = log_values.max(axis=1) + 10 * drop > flat.max() - 60
    return np.asarray(near & (drop > STEEP_DROP) & could_matter)


def _find_unresolved_edges(widths: Array, log_values: Array) -> Array:
    """Return which panels may hide the tail of a neighbour's peak before their own first node."""
    outside = np.array([np.r_[-np.inf, log_values[:-1, -1]], np.r_[log_values[1:, 0], -np.inf]])
    is_steep = outside > log_values[:, [0, -1]].T + STEEP_DROP
    log_hidden = outside + np.log(widths * (NODES[0] + 1) / 2)
    log_heaviest = (log_values.max(axis=1) + np.log(widths)).max()
    return np.asarray((is_steep & (log_hidden > log_heaviest + np.log(TOLERANCE))).any(axis=0))
