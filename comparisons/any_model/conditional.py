"""The distribution of an observed variable of a PyMC model, given each posterior draw."""

from collections.abc import Callable, Mapping, Sequence
from functools import cached_property

import numpy as np
import pymc as pm
import pytensor.tensor as pt
from pymc.distributions.censored import CensoredRV
from pymc.distributions.moments import mean
from pymc.distributions.shape_utils import change_dist_size
from pymc.exceptions import UndefinedMomentException
from pytensor.graph import clone_replace
from pytensor.graph.traversal import ancestors, graph_inputs
from pytensor.tensor.random.type import RandomType

from bayesbook.analytic.rows import Array
from bayesbook.comparisons.any_model.graphs import interpreted
from bayesbook.comparisons.residuals import SEED
from bayesbook.models.variables import Tensor

# What PyMC raises where a distribution lacks a method, and PyTensor where a graph cannot run.
UNSUPPORTED = (RuntimeError, ValueError, TypeError, ArithmeticError, LookupError, AssertionError)
# F(y − ε) excludes a point mass at y. This ε, relative to the data, is a few hundred roundings.
LEFT_LIMIT_STEP = 1e-13


def find_generators(graphs: Sequence[Tensor]) -> list[Tensor]:
    """Return the random number generators on which `graphs` depend."""
    return [variable for variable in graph_inputs(graphs) if isinstance(variable.type, RandomType)]


def read_observations(model: pm.Model, rv: Tensor) -> Array:
    """Return the data of the observed variable `rv`."""
    return interpreted([], [model.rvs_to_values[rv]])()[0]


class Conditional:
    """A copy of the graph of `rv`, whose parents are inputs. The model is never modified.

    `draws` has an array (m, *shape) for each free variable, by name. Other observed variables
    take their data. In the arrays that the methods return, the first axis is the draws.
    """

    def __init__(self, model: pm.Model, rv: Tensor, draws: Mapping[str, Array]) -> None:
        others = [variable for variable in model.basic_RVs if variable is not rv]
        upstream = set(ancestors([rv], blockers=others))
        parents = [variable for variable in others if variable in upstream]
        free_parents = [variable for variable in parents if variable in model.free_RVs]
        self.observed = read_observations(model, rv)
        self.draws = [draws[variable.name].astype(variable.dtype) for variable in free_parents]
        self.draw_count = len(next(iter(draws.values())))
        self.inputs = [
            pt.tensor(dtype=variable.dtype, shape=variable.type.shape) for variable in free_parents
        ]
        self.rng = np.random.default_rng(SEED)

        tensors = dict(zip(free_parents, self.inputs, strict=True))
        for parent in parents:
            if parent not in tensors:
                tensors[parent] = pt.constant(read_observations(model, parent))
        self.rv = clone_replace(rv, tensors)

    @property
    def parameter_count(self) -> int:
        """The number of free scalars on which the variable depends directly."""
        return sum(variable[0].size for variable in self.draws)

    @cached_property
    def row_shape(self) -> tuple[int, ...]:
        """The shape of the log density. Any further axes of the data are components of a row."""
        return self._compute_log_densities(self.observed).shape

    def draw_replicates(self, replicate_count: int) -> Array:
        """Return one simulated data set for each of the first `replicate_count` draws."""
        return self._evaluate([self.rv], replicate_count)[0]

    def simulate(self, simulation_count: int) -> Array:
        """Return (m, simulation_count, *shape) simulated data sets."""
        return self._evaluate([change_dist_size(self.rv, simulation_count, expand=True)])[0]

    def compute_cdf_limits(self) -> tuple[Array, Array] | None:
        """Return P(Y < y) and P(Y ≤ y) for each element, or None if PyMC has no usable CDF."""
        y = self.observed
        if y.dtype.kind == "f":
            preceding = y - LEFT_LIMIT_STEP * np.maximum(abs(y), np.median(abs(y)))
            preceding = np.nextafter(preceding, -np.inf)
        else:
            preceding = y.astype(np.int64) - 1
        try:
            graphs = [pm.logcdf(self.rv, pt.constant(variable)) for variable in (preceding, y)]
            below, at_or_below = np.exp(self._evaluate(graphs))
        except UNSUPPORTED:
            return None
        is_usable = below.shape[1:] == y.shape and np.isfinite([below, at_or_below]).all()
        return (below, at_or_below) if is_usable else None

    def compute_fitted_values(self) -> Array:
        """Return the mean of each element, or else its median, or else zeros.

        For a censored variable they are those before censoring, since a bound is often given only
        for the rows that reached it, and so depends on the outcome.
        """
        rv = self.rv
        while isinstance(rv.owner.op, CensoredRV):
            rv = rv.owner.inputs[0]
        shape = (self.draw_count, *self.observed.shape)
        for build_graph in (mean, lambda rv: pm.icdf(rv, 0.5)):
            try:
                [fitted] = self._evaluate([pt.broadcast_to(build_graph(rv), shape[1:])])
            except (UndefinedMomentException, *UNSUPPORTED):
                continue
            if np.isfinite(fitted).all():
                return fitted.astype(float)
        return np.zeros(shape)

    def has_independent_rows(self) -> bool:
        """Return whether each term of the log density depends on its own row alone.

        A custom distribution can be a time series with a term for each element. So half of the
        rows are replaced by a replicate, which must leave the terms of the others unchanged.
        """
        terms = self._compute_log_densities(self.observed)
        if terms.shape != self.observed.shape[: terms.ndim]:
            return False
        [replicate] = self.draw_replicates(1)
        component_axes = tuple(range(terms.ndim, self.observed.ndim))
        is_in_half = self.rng.permutation(terms.size).reshape(terms.shape) % 2 == 0
        for is_replaced in (is_in_half, ~is_in_half):
            mixed = np.where(np.expand_dims(is_replaced, component_axes), replicate, self.observed)
            is_unchanged = np.isclose(self._compute_log_densities(mixed), terms)
            if not is_unchanged[~is_replaced].all():
                return False
        return True

    @cached_property
    def _log_density_function(self) -> Callable[..., list[Array]]:
        value = pt.tensor(dtype=self.rv.dtype, shape=self.observed.shape)
        return interpreted([*self.inputs, value], [pm.logp(self.rv, value)])

    def _compute_log_densities(self, y: Array) -> Array:
        """Return the terms of the log density of the data `y`, given the first draw."""
        first_draw = [variable[0] for variable in self.draws]
        return self._log_density_function(*first_draw, y.astype(self.rv.dtype))[0]

    def _evaluate(self, graphs: Sequence[Tensor], draw_count: int | None = None) -> list[Array]:
        """Return each of `graphs` at the first `draw_count` draws, or by default at all.

        The model's random number generators are replaced by inputs, and so keep their state.
        """
        generators = find_generators(graphs)
        generator_inputs = {variable: variable.type() for variable in generators}
        outputs = clone_replace(graphs, generator_inputs)
        function = interpreted([*self.inputs, *generator_inputs.values()], outputs)
        results = [
            function(
                *(variable[index] for variable in self.draws), *self.rng.spawn(len(generators))
            )
            for index in range(self.draw_count)[:draw_count]
        ]
        return [np.stack(arrays) for arrays in zip(*results, strict=True)]
