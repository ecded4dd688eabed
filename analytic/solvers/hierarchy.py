"""From the hyperparameters' posterior to the groups': p(θⱼ | y) = ∫ p(θⱼ | h, y) p(h | y) dh.

The integral is a sum over the nodes of a grid, so each group's marginal is a mixture. The grid's
axes are scales, such as tau, and perhaps last of all the location mu.
"""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, replace
from math import prod

import numpy as np
from numpy.polynomial import legendre
from scipy import sparse

from bayesbook.analytic.posterior import Points, Posterior
from bayesbook.analytic.priors.distributions import Distribution
from bayesbook.analytic.rows import Array
from bayesbook.analytic.solvers.grid import FAR, NEGLIGIBLE, Grid, log_size, moments
from bayesbook.analytic.solvers.panels import ORDER, TO_COEFFICIENTS, WEIGHTS
from bayesbook.analytic.unknowns import Values

MOST_TERMS = 2**19  # groups × rows, above which rows that are nearly alike are merged
COARSEST, MOST_ROWS = 0.03, 4000  # the log scales of merged rows differ by more only above so many
FINEST = 0.025  # in sds of mu: the spacing of its nodes where the groups crowd around it
SMOOTHING = 0.75  # components at least so many spacings wide add up to a smooth curve


@dataclass(frozen=True, eq=False)
class Nodes:
    """m weighted nodes. Each has one `row` of the `scales` (r,), and a value of `mu`."""

    scales: Mapping[str, Array]
    row: Array
    mu: Array
    resolution: Array
    """The narrowest sd in mu that the nodes around this one add up smoothly."""
    weights: Array
    far: Array

    @classmethod
    def of(cls, grid: Grid, groups: int, width: Callable[[Values], Array] | None = None) -> Nodes:
        """For moments or, given the `width` in mu of a node's component, for densities."""
        scales, table, far = _rows(grid, MOST_TERMS // (groups * (20 if "mu" in grid.axes else 1)))
        if "mu" not in grid.axes:
            parts = [_flattened(table, np.zeros(1), np.zeros(1))]
        else:
            axis, t, steps = grid.axes["mu"], grid.ts[-1], grid.steps[-1]
            mu, resolution = _spaced(grid, t, steps)
            values = {"mu": mu, **{label: each[:, None] for label, each in scales.items()}}
            unresolved = table * (width(values) < resolution if width else 0)
            narrow = unresolved.sum(axis=1, keepdims=True) > 1e-6
            parts = [_flattened(table * ~narrow, mu, resolution)]
            parts += [_flattened(*_finer(grid, table * narrow))] if narrow.any() else []
        row, mu, resolution, weights = np.hstack(parts)
        far = far[row := row.astype(int)]
        if "mu" in grid.axes:
            far |= log_size(axis, axis.coordinate(mu).clip(t[0], t[-1])) > FAR
        kept = weights > (NEGLIGIBLE if width else 0)
        return cls(scales, *(each[kept] for each in (row, mu, resolution, weights, far)))

    def moments(self, means: Array, sds: Array) -> tuple[float, float]:
        return moments(self.weights, self.far, means, sds)


def _flattened(table: Array, mu: Array, resolution: Array) -> Array:
    row, column = table.nonzero()
    return np.array([row, mu[column], resolution[column], table[row, column]])


def _spaced(grid: Grid, t: Array, steps: Array) -> tuple[Array, Array]:
    mu, log_slope = grid.axes["mu"].values(t)
    return mu, SMOOTHING * steps * np.exp(log_slope)


def _rows(grid: Grid, most: int) -> tuple[dict[str, Array], Array, Array]:
    """The scales (r,), the masses of each row along mu (r, columns), and which rows are far out."""
    labels = [label for label in grid.axes if label != "mu"]
    count = prod(grid.masses.shape[: len(labels)])
    relevance = grid.relevance.reshape(count, -1)
    masses = grid.masses.reshape(count, -1) * (relevance > NEGLIGIBLE / 100)
    kept = np.flatnonzero(masses.any(axis=1))
    places = np.unravel_index(kept, grid.masses.shape[: len(labels)]) if labels else ()
    logs = np.reshape([np.log(grid.xs[k][at]) for k, at in enumerate(places)], (-1, len(kept)))
    sizes = [log_size(grid.axes[labels[k]], grid.ts[k][at]) for k, at in enumerate(places)]
    # Rows are merged within cells of the log scales, which are the wider the less they matter.
    shares, cell, size = relevance[kept].sum(axis=1), np.arange(len(kept)), 2.0**-12
    level = np.floor(np.log(shares.max() / shares) / 6)
    while cell.max() >= (most if size < COARSEST else max(most, MOST_ROWS)):
        size *= 2**0.5
        keys = 2.0 ** (22 * np.arange(1, len(logs) + 1)) @ np.floor(logs / size / 2**level)
        cell = np.unique(keys + level, return_inverse=True)[1]
    add = sparse.csr_array((np.ones(len(kept)), (cell, np.arange(len(kept)))))
    table, totals = add @ masses[kept], masses[kept].sum(axis=1)
    centres = [np.exp(add @ (totals * each) / (add @ totals)) for each in logs]
    far = add @ (np.max([0 * totals, *sizes], axis=0) > FAR) > 0
    return dict(zip(labels, centres, strict=True)), table, far


def _finer(grid: Grid, table: Array) -> tuple[Array, Array, Array]:
    """Each panel's mass along mu, shared out among even cells by its polynomial."""
    edges, marginal = grid.edges[-1], grid.marginals["mu"]
    scores = marginal.score(grid.axes["mu"].values(edges)[0]).clip(-4.5, 4.5)
    counts = np.ceil(abs(np.diff(scores)) / FINEST).clip(ORDER).astype(int)
    integrals = legendre.legint((TO_COEFFICIENTS / WEIGHTS[:, None]).T)
    cuts = [np.linspace(-1, 1, count + 1) for count in counts]
    panels = zip(np.split(table, len(counts), axis=1), cuts, strict=True)
    finer = np.hstack([each @ np.diff(legendre.legval(cut, integrals)) for each, cut in panels])
    steps = np.repeat(np.diff(edges) / counts, counts)
    return np.maximum(finer, 0), *_spaced(grid, edges[0] + steps.cumsum() - steps / 2, steps)


def with_groups(
    top: Posterior,
    groups: Mapping[str, Distribution],
    draw: Callable[[Values, int, np.random.Generator, int], Array],
) -> Posterior:
    """Add the groups to the posterior of the rest. Given values of that, they are independent.

    `draw` takes those values, a group's place, random numbers, and how many values there are.
    """
    places = {label: j for j, label in enumerate(groups)}

    def holding(labels: Collection[str]) -> Posterior:
        own = [label for label in labels if label in groups]

        def joint(rng: np.random.Generator, size: int) -> Points:
            points = top.points(rng, size)
            drawn = {k: draw(points.values, places[k], rng, len(points.weights)) for k in own}
            return Points({**points.values, **drawn}, points.weights)

        return replace(top, marginals={**top.marginals, **{k: groups[k] for k in own}}, joint=joint)

    return replace(holding(groups), restricted=lambda labels: [holding(labels)])
