"""The audit of a sum over discrete states: how much of the posterior lies outside its table?

At draws of the reference, the density is evaluated at the states that border the table, along each
truncated range, and on wide grids of all the scalars together. The share of each quantity's
variance at these states is the error of the truncation.
"""

from dataclasses import dataclass, replace
from itertools import permutations

import numpy as np
from scipy import special

from bayesbook.analytic.posterior import Posterior
from bayesbook.analytic.rows import Array
from bayesbook.analytic.solvers.weighted import Atoms, Weighted
from bayesbook.comparisons.any_model.density import Density
from bayesbook.comparisons.any_model.discrete import DISTANCES, MAX_DISTANCE, PROBE_COUNT

MAX_OMITTED_SHARE = 1e-5
ERROR_FACTOR = 10  # only the border and some lines are summed, and not all that is omitted
MAX_CELL_COUNT = 2**24
UNDERFLOW = -1500  # a log share that even the square of the largest float cannot raise
MIN_GRID_SIZE, MAX_GRID_SIZE, GRID_TERM_COUNT = 2**12, 2**18, 2**26


@dataclass(frozen=True, eq=False)
class Truncation:
    """Omitted `rows`, the heaviest first, and for each label their share of its variance."""

    rows: Array
    shares: dict[str, float]

    def find_truncated_label(self, labels: list[str]) -> str | None:
        """Return the first of `labels` of which too much was omitted, if there is one."""
        return next((k for k in labels if self.shares.get(k, 0) > MAX_OMITTED_SHARE), None)

    def adjust_posterior(self, posterior: Posterior) -> Posterior:
        """Return `posterior` with this error counted, and no moment that rests on omitted rows."""
        marginals, error = dict(posterior.marginals), 0.0
        for label, share in self.shares.items():
            if share <= MAX_OMITTED_SHARE:
                error = max(error, ERROR_FACTOR * share)
            elif isinstance(marginal := marginals[label], Atoms | Weighted):
                marginals[label] = replace(marginal, moments=(np.nan, np.nan))
        return replace(posterior, marginals=marginals, error=posterior.error + error)


def measure_truncation(density: Density, posterior: Posterior, draws: Array) -> Truncation:
    """Return what the table of `density` omits. `draws` are rows drawn from `posterior`."""
    points = np.unique(draws[:, : density.size], axis=0)
    log_totals = special.logsumexp(density.by_state(points), axis=1)
    # Every nearby state is evaluated at every point, and each state of the grids at one of them.
    nearby = _list_nearby_states(density, draws[0, density.size :])
    far = _exclude_states(_list_grid_states(density), np.vstack([density.table, nearby]))
    states = np.vstack([np.repeat(nearby, len(points), axis=0), far])
    point_indices = np.arange(len(states)) % len(points)
    rows = np.c_[points[point_indices], states]
    log_shares = density.evaluate_rows(rows) - log_totals[point_indices]
    log_shares[: len(states) - len(far)] -= np.log(len(points))
    heaviest = np.argsort(-log_shares)[: MAX_CELL_COUNT // density.structure.width]
    heaviest = heaviest[log_shares[heaviest] > UNDERFLOW]
    rows, log_shares, shares = rows[heaviest], log_shares[heaviest], {}
    for label, values in density.quantities(rows).items() if len(rows) else ():
        marginal = posterior.marginals[label]
        with np.errstate(all="ignore"):
            squares = ((values - marginal.mean()) / marginal.std()) ** 2
            # Where a value overflows, or a moment is absent already, only the mass counts.
            log_factors = np.log1p(np.where(np.isfinite(squares), squares, 0))
            shares[label] = float(np.exp(log_shares + log_factors).sum())
    return Truncation(rows[:PROBE_COUNT], shares)


def _list_nearby_states(density: Density, state: Array) -> Array:
    """Return the states that border the table, and those on lines from `state` through its ends."""
    assert density.states
    table, units = density.table, np.eye(len(state))
    joint = units[density.state_space.is_joint]  # a Multinomial's counts move two at a time
    steps = [*units, *-units, *(up - down for up, down in permutations(joint, 2))]
    outside = [table + step for step in steps]
    for index in np.flatnonzero(density.states.is_truncated):
        values = np.r_[table[:, index].min() - DISTANCES, table[:, index].max() + DISTANCES]
        outside.append(state + np.outer(values - state[index], units[index]))
    return _exclude_states(np.vstack(outside), table)


def _list_grid_states(density: Density) -> Array:
    """Return a dense grid around the table and a coarse one far beyond it.

    They show a mode that several scalars reach only together, as a count and its thinning do.
    """
    assert density.states
    table, structure = density.table, density.structure
    if table.shape[1] < 2 or not density.states.is_truncated.any():
        return table[:0]
    children = [rv for rv in structure.discrete if structure.parents[rv] & {*structure.discrete}]
    is_open = density.states.is_truncated | structure.marks(children, among=structure.discrete)
    closed_states = np.unique(table * ~is_open, axis=0)
    size = np.clip(GRID_TERM_COUNT * len(table) // density.cost, MIN_GRID_SIZE, MAX_GRID_SIZE)
    side = max(int((size / len(closed_states)) ** (1 / is_open.sum())), 1)
    dense_axes, coarse_axes = [], []
    for column in table.T[is_open]:
        centre, is_count = np.median(column) // 1, column.min() >= 0
        dense_axes.append(np.arange(side) + max(centre - side // 2, 0 if is_count else -np.inf))
        distances = np.geomspace(1, MAX_DISTANCE, side if is_count else side // 2) // 1
        coarse_axes.append(centre + np.unique(distances if is_count else [distances, -distances]))
    grids = []
    for axes in (dense_axes, coarse_axes):
        open_states = np.stack(np.meshgrid(*axes), axis=-1).reshape(-1, len(axes))
        grids.append(np.repeat(closed_states, len(open_states), axis=0))
        grids[-1][:, is_open] = np.tile(open_states, (len(closed_states), 1))
    return np.vstack(grids)


def _exclude_states(states: Array, excluded: Array) -> Array:
    """Return the distinct rows of `states` that are not rows of `excluded`."""
    distinct, first_indices = np.unique(np.vstack([excluded, states]), axis=0, return_index=True)
    return np.asarray(distinct[first_indices >= len(excluded)])
