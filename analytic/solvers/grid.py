"""The posterior of up to three hyperparameters, by Gauss-Legendre quadrature on a product grid.

A coarse scan, which closes in on every peak, finds the mass. The panels that cover it are halved
until a polynomial fits the density along every line of the grid. Heavy tails are followed for a
factor of e¹⁵⁰, and a moment to which their far end still adds does not exist.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from math import prod

import numpy as np

from bayesbook.analytic.bounds import REAL
from bayesbook.analytic.errors import InputError
from bayesbook.analytic.posterior import Points, Posterior
from bayesbook.analytic.priors.base import Prior
from bayesbook.analytic.priors.known import Known
from bayesbook.analytic.rows import Array
from bayesbook.analytic.solvers.mode_search import peaks_of
from bayesbook.analytic.solvers.panels import (
    ORDER,
    TO_COEFFICIENTS,
    WEIGHTS,
    Axis,
    Interpolated,
    nodes_of,
)
from bayesbook.analytic.solvers.quadrature import EPSILON, OUT_OF_REACH
from bayesbook.analytic.unknowns import Values

REACH, FAR = 150, 120  # logs of the distance to which a tail is followed, and of its far end
LADDER = np.r_[0:4:0.5, 4:8, 8 * 1.5 ** np.arange(8)]
NEGLIGIBLE, TOLERANCE, WORST_MISFIT = 1e-14, 1e-6, 1e-3
MOST_PANELS, MOST_NODES = 200, 2**23


def moments(weights: Array, far: Array, means: Array, sds: Array | float) -> tuple[float, float]:
    """A mixture's mean and sd: NaN and ∞ if they rest on the components that are `far` out."""
    peak = means[weights.argmax()]
    shift = weights @ (means - peak)
    squares = (means - peak) ** 2 + sds**2
    has_mean, has_sd = (
        weights[far] @ each[far] <= 1e-6 * weights @ each for each in (np.sqrt(squares), squares)
    )
    sd = np.sqrt(weights @ ((means - peak - shift) ** 2 + sds**2))
    return float(peak + shift) if has_mean else np.nan, float(sd) if has_sd else np.inf


def log_size(axis: Axis, t: Array) -> Array:
    """The log of how large x is, in units of the axis; 0 if it is bounded."""
    if axis.bounds == REAL:
        return np.asarray(np.log(np.cosh(t)))
    return np.asarray(axis.width * np.sinh(t) * (not all(axis.bounds.finite)))


def _totals(array: Array, k: int) -> Array:
    return np.asarray(np.einsum(array, range(array.ndim), [k]))


def _relevance(masses: Array, axes: Mapping[str, Axis], ts: list[Array]) -> Array:
    """Each node's share of the mass, plus its shares of each unknown's first two moments."""
    factors = []
    for k, (axis, t) in enumerate(zip(axes.values(), ts, strict=True)):
        powers = np.exp(np.outer([1, 2], log_size(axis, t)))
        factors.append((1 / (powers @ _totals(masses, k))) @ powers)
    return np.asarray(masses * sum(np.ix_(*factors), start=1))


@dataclass(frozen=True, eq=False)
class Grid:
    """`log_density` is that of the axes' coordinates t, on their open mesh, less a constant."""

    axes: Mapping[str, Axis]
    edges: list[Array]
    log_density: Callable[[list[Array]], Array]

    @cached_property
    def ts(self) -> list[Array]:
        return [nodes_of(each[:-1], each[1:]).ravel() for each in self.edges]

    @cached_property
    def xs(self) -> list[Array]:
        return [axis.values(t)[0] for axis, t in zip(self.axes.values(), self.ts, strict=True)]

    @cached_property
    def steps(self) -> list[Array]:
        """The length of t that each node stands for."""
        return [np.outer(np.diff(each) / 2, WEIGHTS).ravel() for each in self.edges]

    @cached_property
    def _normalised(self) -> tuple[Array, float]:
        logs = self.log_density(self.ts)
        masses = np.exp(logs - logs.max()) * prod(np.ix_(*self.steps))
        return np.asarray(masses / masses.sum()), float(logs.max() + np.log(masses.sum()))

    @property
    def masses(self) -> Array:
        return self._normalised[0]

    @cached_property
    def relevance(self) -> Array:
        return _relevance(self.masses, self.axes, self.ts)

    def misfits(self, masses: Array, k: int) -> Array:
        """For each panel of an axis, the two highest Legendre coefficients, over all its lines."""
        lines = np.moveaxis(masses, k, 0).reshape(len(self.edges[k]) - 1, ORDER, -1)
        return np.asarray(abs(TO_COEFFICIENTS[:, -2:].T / WEIGHTS @ lines).sum(axis=(1, 2)))

    def better_edges(self, k: int, scanned: Array) -> Array:
        """With the poorly fitted panels halved, and one more at an end that still holds mass."""
        edges, shares = self.edges[k], _totals(self.relevance, k)
        x = self.xs[k].reshape(-1, ORDER)
        resolution = abs(x).max(axis=1) / np.maximum(np.ptp(x, axis=1), 1e-300)
        rounding = 100 * EPSILON * (abs(self._normalised[1]) + resolution)
        tolerance = TOLERANCE * (30 if len(self.axes) > 2 else 1)
        allowed = tolerance + rounding * shares.reshape(-1, ORDER).sum(axis=1)
        middles = (edges[:-1] + np.diff(edges) / 2)[self.misfits(self.relevance, k) > allowed]
        lower = scanned[scanned < edges[0]][-2:][: int(shares[0] > 100 * NEGLIGIBLE)]
        upper = scanned[scanned > edges[-1]][:2][::-1][: int(shares[-1] > 100 * NEGLIGIBLE)]
        return np.unique(np.r_[lower, edges, middles, upper])

    @cached_property
    def marginals(self) -> dict[str, Interpolated]:
        found = {}
        for k, (label, axis) in enumerate(self.axes.items()):
            masses, far = _totals(self.masses, k), log_size(axis, self.ts[k]) > FAR
            logs = np.log(np.maximum(masses / self.steps[k], 1e-300)).reshape(-1, ORDER)
            own = moments(masses, far, self.xs[k], 0)
            found[label] = Interpolated(axis, self.edges[k], logs, own)
        return found

    @property
    def failure(self) -> str:
        """Why these numbers cannot be trusted, if they cannot."""
        for k, (label, axis) in enumerate(self.axes.items()):
            ends = (_totals(self.masses, k) / self.steps[k])[[0, -1]]
            slopes = 1 if axis.bounds == REAL else axis.width * np.cosh(self.edges[k][[0, -1]])
            if not (ends / slopes < 1e-5).all():
                return OUT_OF_REACH
            if self.misfits(self.masses, k).sum() > WORST_MISFIT:
                return (
                    f"quadrature cannot resolve {label}; give it a narrower prior, or if a group "
                    "has billions of observations, solve the groups side by side"
                )
        return ""

    def draw(
        self, rng: np.random.Generator, size: int
    ) -> tuple[dict[str, Array], dict[str, Array]]:
        """Draws, and the node that each is near. Within a node they follow the exact marginals."""
        chosen = rng.choice(self.masses.size, size, p=self.masses.ravel())
        places = np.unravel_index(chosen, self.masses.shape) if self.axes else ()
        draws, nodes = {}, {}
        for k, (label, at) in enumerate(zip(self.axes, places, strict=True)):
            masses = _totals(self.masses, k)
            levels = np.clip(masses.cumsum()[at] - masses[at] * rng.random(size), 1e-15, 1 - 1e-15)
            draws[label], nodes[label] = self.marginals[label].ppf(levels), self.xs[k][at]
        return draws, nodes

    def posterior(self, log_constant: float = 0.0) -> Posterior:
        return Posterior(
            self.marginals,
            self._normalised[1] + log_constant,
            joint=lambda rng, size: Points(self.draw(rng, size)[0], np.full(size, 1 / size)),
            reference="quadrature" if self.axes else "closed-form",
        )


def integrate(
    log_likelihood: Callable[[Values], Array],
    priors: Mapping[str, Prior],
    rough: Mapping[str, tuple[float, float]],
) -> Grid:
    """The likelihood is given arrays that broadcast. `rough` has a centre and an sd to start from.

    >>> from bayesbook.analytic.priors.families import Exponential
    >>> both = {"a": Exponential(1), "b": Exponential(1)}
    >>> grid = integrate(lambda v: np.log(v["a"] + v["b"]), both, {"a": (1, 1), "b": (1, 1)})
    >>> round(grid.marginals["a"].mean(), 8)
    1.5
    """
    known = {k: np.array(prior.value) for k, prior in priors.items() if isinstance(prior, Known)}
    axes = {k: _axis(prior, *rough[k]) for k, prior in priors.items() if k not in known}

    def log_density(ts: list[Array]) -> Array:
        values, total = dict(known), np.zeros(())
        with np.errstate(all="ignore"):  # the scan reaches far past where any density underflows
            for (label, axis), t in zip(axes.items(), np.ix_(*ts), strict=True):
                values[label], log_slope = axis.values(t)
                total = total + log_slope + priors[label].logpdf(values[label])
            total = total + log_likelihood(values)
        return np.where(np.isfinite(total), total, -np.inf)

    marks = [axis.coordinate(priors[k].landmarks()) for k, axis in axes.items()]
    scanned, shares = _scan(
        log_density, axes, [*map(_first_points, axes.values(), marks, strict=True)]
    )
    grid = Grid(axes, [*map(_first_edges, scanned, shares, marks, strict=True)], log_density)
    while True:
        edges = [grid.better_edges(k, each) for k, each in enumerate(scanned)]
        sizes = [*map(len, edges)]
        if sizes == [*map(len, grid.edges)] or max(sizes) > MOST_PANELS:
            return grid
        if prod(sizes) * ORDER ** len(sizes) > MOST_NODES:
            return grid
        grid = Grid(axes, edges, log_density)


def _axis(prior: Prior, x: float, sd: float) -> Axis:
    lower, upper = bounds = prior.support()
    if not lower < x < upper:
        gap = min(max(sd, 1e-9 * abs(lower if x <= lower else upper)), (upper - lower) / 4)
        x = lower + gap if x <= lower else upper - gap
    centre, (width,) = bounds.free(x, np.array([3 * sd]))
    return Axis(bounds, centre, abs(width))


def _first_points(axis: Axis, marks: Array) -> Array:
    """A ladder and the prior's landmarks, as far out as floats resolve the distance to a bound."""
    reach = REACH if axis.bounds == REAL else np.arcsinh(REACH / axis.width)
    inside = axis.bounds + 16 * np.spacing(np.abs(np.nan_to_num(axis.bounds)) / 2) * [1, -1]
    ends = np.sort(axis.coordinate(inside)).clip(-reach, reach)
    marks = np.unique(marks.clip(*ends))
    return np.unique(
        np.r_[-LADDER, LADDER, ends, marks, marks[1:] - np.diff(marks) / 2].clip(*ends)
    )


def _scan(
    log_density: Callable[[list[Array]], Array], axes: Mapping[str, Axis], ts: list[Array]
) -> tuple[list[Array], list[Array]]:
    """Points along each axis, close enough to resolve each peak, and the relevance of each."""
    for rounds_left in reversed(range(50)):
        heights = log_density(ts)
        if np.isinf(top := heights.max()):
            raise InputError("these priors give the data no probability at all; use wider ones")
        profiles = (np.moveaxis(heights, k, 0).reshape(len(t), -1).max(1) for k, t in enumerate(ts))
        closer = [*map(_closer, ts, profiles, strict=True)]
        if not rounds_left or [*map(len, closer)] == [*map(len, ts)]:
            break
        ts = closer
    masses = np.exp(heights - top) * prod(np.ix_(*map(np.gradient, ts)))
    relevance = _relevance(masses / masses.sum(), axes, ts)
    return ts, [_totals(relevance, k) for k in range(len(ts))]


def _closer(t: Array, heights: Array) -> Array:
    """With more points on each steep side of a peak that could turn out to be the highest."""
    heights = np.maximum(heights, -1e300)
    peaks = np.tile(peaks_of(heights), 2)
    sides = peaks + np.repeat([-1, 1], len(peaks) // 2)
    drops = heights[peaks] - heights[sides]
    steep = (drops > 4) & (drops < 1e299) & (heights[peaks] + 10 * drops > heights.max() - 60)
    return np.union1d(t, np.linspace(t[peaks[steep]], t[sides[steep]], 4))


def _first_edges(t: Array, shares: Array, marks: Array) -> Array:
    """Around the relevant points: every fourth of them, and any kink of the prior."""
    first, last = np.flatnonzero(shares > NEGLIGIBLE)[[0, -1]]
    t = t[max(first - 1, 0) : last + 2]
    is_mark = np.isin(t, marks)
    return np.unique(np.r_[t[~is_mark][::4], t[is_mark], t[[0, -1]]])
