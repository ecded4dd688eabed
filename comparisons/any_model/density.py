"""A PyMC model's log density and quantities, with its discrete unknowns summed out."""

from collections.abc import Callable
from functools import cached_property
from math import prod

import numpy as np
import pymc as pm
import pytensor.tensor as pt
from pytensor.gradient import NullTypeGradError
from pytensor.graph import Constant
from pytensor.graph.traversal import ancestors
from scipy import special, stats

from bayesbook.analytic.rows import Array
from bayesbook.analytic.solvers.any_target import FEW_LATENTS
from bayesbook.analytic.solvers.budget import Budget
from bayesbook.analytic.unknowns import Values
from bayesbook.comparisons.any_model import starts
from bayesbook.comparisons.any_model.discrete import States, StateSpace
from bayesbook.comparisons.any_model.graphs import (
    Batched,
    compute_shapes,
    flat,
    stabilize_log_density,
)
from bayesbook.comparisons.any_model.singularities import find_denominators
from bayesbook.comparisons.any_model.structure import Structure
from bayesbook.models.variables import Tensor

PRIOR_DRAWS = 256
BLOCK = 2**22  # terms evaluated at once


class Density:
    """The model's continuous unknowns, unconstrained and side by side in one vector u.

    Discrete unknowns are summed out. One more coordinate, a standard normal, then picks their state
    by its quantile, so that they are quantities like any other.
    """

    def __init__(self, model: pm.Model) -> None:
        self.structure, self.budget = Structure(model), Budget()
        self.model, self.size = self.structure.model, self.structure.size
        self.states: States | None = None
        """Those that are summed over, once they are chosen."""

    @cached_property
    def without_prior(self) -> list[Tensor]:
        return starts.without_prior(self.model)

    @cached_property
    def prior_rows(self) -> Array:
        """Draws of the prior: (m, coordinates and then discrete scalars)."""
        with self.budget.pause_clock():
            rvs = [rv for rv in self.model.free_RVs if rv not in self.without_prior]
            draws = starts.prior_draws(self.model, rvs, PRIOR_DRAWS)
        is_discrete = self.structure.is_discrete
        return np.hstack([draws[:, ~is_discrete], draws[:, is_discrete]])

    @cached_property
    def state_space(self) -> StateSpace:
        rvs, shapes = self.structure.discrete, self.structure.shapes
        terms, sizes = self.model.logp(rvs, sum=False), [prod(shapes[rv]) for rv in rvs]
        is_joint = [term.ndim < rv.ndim for rv, term in zip(rvs, terms, strict=True)]
        by_scalar = [
            pt.broadcast_to(term.sum() if joint else term, shapes[rv])
            for rv, term, joint in zip(rvs, terms, is_joint, strict=True)
        ]
        return StateSpace(
            log_priors=self._batched(lambda: stabilize_log_density(flat(by_scalar)), sum(sizes)),
            log_density=self.evaluate_rows,
            is_joint=np.repeat(is_joint, sizes),
            variable_ends=np.isin(np.arange(sum(sizes)), np.cumsum(sizes) - 1),
        )

    # The compiled functions, of rows that hold u and then a state

    def _batched(self, graph: Callable[[], Tensor], width: int, shared: bool = False) -> Batched:
        values = self.model.rvs_to_values
        inputs = {
            values[rv]: self.structure.shapes[rv]
            for rv in self.structure.continuous + self.structure.discrete
        }
        layered = shared and self.size - self.structure.layers[0].sum() >= FEW_LATENTS
        hyperparameters = [values[rv] for rv in self.structure.hyperparameters if layered]
        return Batched(graph, inputs, width, lambda: self.budget, hyperparameters)

    @cached_property
    def _graph(self) -> Tensor:
        return stabilize_log_density(self.model.logp())

    @cached_property
    def _logp(self) -> Batched:
        return self._batched(lambda: self._graph, 1, shared=True)

    @cached_property
    def _gradient(self) -> Batched:
        wrt = [self.model.rvs_to_values[rv] for rv in self.structure.continuous]
        slopes = flat(pt.grad(self._graph, wrt, disconnected_inputs="ignore"))
        return self._batched(lambda: slopes, self.size, shared=True)

    @cached_property
    def _quantities(self) -> Batched:
        width = self.structure.width
        return self._batched(
            lambda: flat(self.model.replace_rvs_by_values(self.structure.shown)), width, shared=True
        )

    @cached_property
    def denominators(self) -> Callable[[Array], Array] | None:
        """The function from points u to the Deterministics' denominators, if they have any."""
        if not (graphs := find_denominators(self.model, self.structure.shown)):
            return None
        width = sum(map(prod, compute_shapes(graphs)))
        function = self._batched(lambda: flat(self.model.replace_rvs_by_values(graphs)), width)
        return lambda u: function(self._add_states(u))

    @property
    def table(self) -> Array:
        """(states, scalars). A model with no discrete unknown has one empty state."""
        return self.states.table if self.states else np.zeros((1, 0))

    @property
    def cost(self) -> int:
        """The numbers that the density reads, for every state."""
        return self._cost_per_state * len(self.table)

    @cached_property
    def _cost_per_state(self) -> int:
        leaves = [
            v
            for v in ancestors([self._graph])
            if isinstance(v, Constant) or hasattr(v, "get_value")
        ]
        data = sum(
            np.size(v.data if isinstance(v, Constant) else v.get_value(borrow=True)) for v in leaves
        )
        return int(data + self.size + 10)

    def _every_state(self, function: Batched, u: Array) -> Array:
        """(m, states, width)."""
        step, found = max(BLOCK // self.cost, 1), []
        for start in range(0, len(u), step):
            rows = u[start : start + step, : self.size]
            if self.structure.discrete:
                rows = np.c_[
                    np.repeat(rows, len(self.table), axis=0), np.tile(self.table, (len(rows), 1))
                ]
            found.append(function(rows))
        return np.concatenate(found or [np.zeros((0, function.width))]).reshape(
            len(u), len(self.table), function.width
        )

    def evaluate_rows(self, rows: Array) -> Array:
        """Return the log density at rows that hold the continuous coordinates and then a state."""
        log_densities = self._logp(rows)[:, 0]
        return np.where(np.isfinite(log_densities), log_densities, -np.inf)

    def by_state(self, u: Array) -> Array:
        """The log density at each point and state."""
        heights = self._every_state(self._logp, u)[..., 0]
        return np.where(np.isfinite(heights), heights, -np.inf)

    def _in_blocks(self, u: Array) -> list[Array]:
        return np.array_split(u, len(u) * (len(self.table) + self.structure.width) // 2**21 + 1)

    def logp(self, u: Array) -> Array:
        if not self.structure.discrete:
            return self.by_state(u)[:, 0]
        summed = [np.logaddexp.reduce(self.by_state(each), axis=1) for each in self._in_blocks(u)]
        return np.asarray(np.concatenate(summed) + stats.norm.logpdf(u[:, -1]))

    def grad(self, u: Array) -> Array:
        slopes = self._every_state(self._gradient, u)
        if not self.structure.discrete:
            return slopes[:, 0]
        chances = special.softmax(self.by_state(u), axis=1)[..., None]
        return np.hstack([np.where(chances > 0, chances * slopes, 0).sum(axis=1), -u[:, -1:]])

    def quantities(self, rows: Array) -> Values:
        """By label, at rows that hold the continuous coordinates and then a state."""
        found, start = np.empty((self._quantities.width, len(rows))), 0
        for block in filter(len, self._in_blocks(rows)):
            found[:, start : (start := start + len(block))] = self._quantities(block).T
        whole = [self.structure.examples[each].dtype.kind != "f" for each in self.structure.shown]
        kinds = [
            (k, is_whole)
            for v, is_whole in zip(self.structure.variables, whole, strict=True)
            for k in v.labels
        ]
        with np.errstate(invalid="ignore"):
            return {
                k: x.astype(int) if is_whole else x
                for (k, is_whole), x in zip(kinds, found, strict=True)
            }

    def values(self, u: Array) -> Values:
        return self.quantities(self._add_states(u))

    def _add_states(self, u: Array) -> Array:
        """Return rows in which the state that it picks replaces the last coordinate of u."""
        if not self.structure.discrete:
            return u
        chosen = []
        for block in self._in_blocks(u):
            with np.errstate(invalid="ignore"):
                below = np.cumsum(special.softmax(self.by_state(block), axis=1), axis=1)[:, :-1]
            chosen.append((below < special.ndtr(block[:, -1:])).sum(axis=1))
        return np.hstack([u[:, :-1], self.table[np.concatenate(chosen)]])

    @property
    def fingerprint(self) -> bytes:
        """The log density at some prior draws, which almost any change to the model would alter."""
        return self._logp(self.prior_rows[:16]).tobytes()

    @cached_property
    def is_differentiable(self) -> bool:
        try:
            return bool(self._gradient.function)
        except NotImplementedError, NullTypeGradError:
            return False
