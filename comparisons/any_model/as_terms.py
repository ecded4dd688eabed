"""A PyMC model's density term by term, as functions of its variables on their own scales.

The graphs are vectorised and then interpreted, since compiling would outlast all their use.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cached_property, partial

import numpy as np
import pymc as pm
import pytensor.tensor as pt
from pymc.logprob.utils import local_check_parameter_to_ninf_switch
from pytensor.graph import FunctionGraph, graph_replace, vectorize_graph
from pytensor.graph.rewriting.basic import in2out
from pytensor.graph.traversal import ancestors

from bayesbook.analytic.bounds import Bounds
from bayesbook.analytic.errors import InputError
from bayesbook.analytic.priors.base import FAMILIES, Prior
from bayesbook.analytic.rows import Array
from bayesbook.analytic.solvers.budget import Budget
from bayesbook.analytic.unknowns import Values
from bayesbook.comparisons.any_model.graphs import OUTSIDE, flat, interpreted
from bayesbook.comparisons.any_model.structure import Structure
from bayesbook.comparisons.causes.terms import LikelihoodTerm, PriorTerm, Terms, independent
from bayesbook.models.sampler.compiling import float64
from bayesbook.models.variables import Tensor

ENDS_IN_SD = ("Normal", "StudentT", "LogNormal", "HalfNormal")
BLOCK, MOST_DISTINCT = 2**20, 30


class _Function:
    """A graph of the `free` variables, by label, and of `settings` that have default values."""

    def __init__(
        self,
        owner: ModelTerms,
        graph: Callable[[], Tensor],
        settings: Mapping[Tensor, Array | float] | None = None,
    ) -> None:
        self.owner, self.graph, self.settings, self.block = owner, graph, settings or {}, 32

    @cached_property
    @float64()
    def _compiled(self) -> tuple[list[Tensor], Callable[..., list[Array]]]:
        whole = FunctionGraph(outputs=[self.graph()], copy_inputs=False, copy_orphans=False)
        in2out(local_check_parameter_to_ninf_switch).rewrite(whole)
        used = [rv for rv, value in self.owner.inputs.items() if value in whole.variables]
        batches = {
            self.owner.inputs[rv]: pt.tensor(dtype=rv.dtype, shape=(None, *rv.type.shape))
            for rv in used
        }
        outputs = vectorize_graph(whole.outputs, batches)
        return used, interpreted([*batches.values(), *self.settings], outputs)

    def __call__(
        self, values: Values, changed: Mapping[Tensor, Array | float] | None = None
    ) -> Array:
        """(m, width). Blocks start small and double, so that the budget can stop a slow graph."""
        (used, function), size = self._compiled, len(next(iter(values.values())))
        arrays = [self.owner.array(rv, values) for rv in used]
        given = [np.asarray(x, k.dtype) for k, x in {**self.settings, **(changed or {})}.items()]
        found: list[Array] = []
        while (start := sum(map(len, found))) < size:
            self.owner.budget.check()
            count = min(self.block, size - start)
            (block,) = function(*(each[start : start + count] for each in arrays), *given)
            found.append(np.broadcast_to(block, (count, block.shape[-1])))
            self.block = max(self.block, min(2 * count, BLOCK // self.owner.cost))
        return np.concatenate(found)


class ModelTerms:
    """The terms of the model, or of as much of it as the data and these `quantities` depend on."""

    def __init__(
        self, structure: Structure, budget: Budget, quantities: Sequence[Tensor] | None = None
    ) -> None:
        self.structure, self.model, self.budget = structure, structure.model, budget
        self.variables = dict(zip(structure.shown, structure.variables, strict=True))
        ends = [*(quantities or self.model.free_RVs), *self.model.observed_RVs]
        needed = set(ancestors([*ends, *self.model.potentials]))
        self.free = [rv for rv in self.model.free_RVs if rv in needed and rv in self.variables]
        self.labels = [label for rv in self.free for label in self.variables[rv].labels]
        self.inputs = {rv: rv.type() for rv in self.free}
        self.cost = len(self.labels) + structure.observations

    def array(self, rv: Tensor, values: Values) -> Array:
        variable = self.variables[rv]
        table = np.transpose([values[label] for label in variable.labels])
        return table.reshape(-1, *variable.shape).astype(rv.dtype)

    def _given(
        self, graphs: Sequence[Tensor], more: Mapping[Tensor, Tensor] | None = None
    ) -> list[Tensor]:
        """With values in place of the random variables."""
        observed = {rv: self.model.rvs_to_values[rv] for rv in self.model.observed_RVs}
        swaps = {**observed, **self.inputs, **(more or {})}
        return [swaps[g] if g in swaps else graph_replace(g, swaps, strict=False) for g in graphs]

    def quantities(self, shown: Sequence[Tensor]) -> Callable[[Values], Values]:
        """From the free variables to these, by label."""
        function = _Function(self, lambda: flat(self._given(shown)))
        labels = [label for each in shown for label in self.variables[each].labels]
        return lambda values: dict(zip(labels, function(values).T, strict=True))

    def terms(self, bounds: Mapping[str, Bounds], probe: Values) -> Terms | None:
        """None if they cannot be computed at `probe`, which holds a few values of each variable."""
        try:
            priors = [self._prior(rv, probe) for rv in self.free]
            likelihoods = [*map(self._likelihood, self.model.observed_RVs)]
            likelihoods += map(self._potential, self.model.potentials)
            for term in likelihoods:
                term.log_density(probe)
        except (NotImplementedError, *OUTSIDE):
            return None
        drawable = not any(_family(rv) in ("Flat", "HalfFlat") for rv in self.free)
        return Terms(priors, likelihoods, bounds, self.cost, self._draw if drawable else None)

    def _draw(self, rng: np.random.Generator, size: int) -> Values:
        rows = []
        try:
            draw = interpreted([], self.free)
            for _ in range(size):
                self.budget.check()
                rows.append(np.concatenate(draw(), axis=None, dtype=float))
        except (NotImplementedError, *OUTSIDE):
            return {}
        return dict(zip(self.labels, np.transpose(rows), strict=True))

    def _logp(
        self, rv: Tensor, value: Tensor, misread: Tensor, data: Mapping[Tensor, Tensor]
    ) -> Tensor:
        inputs = self._given(rv.owner.inputs, data)
        if _family(rv) in ENDS_IN_SD:
            inputs[-1] = misread[0] * inputs[-1] ** misread[1]
        own = rv.owner.clone_with_new_inputs(inputs, strict=False).outputs[rv.index]
        return pm.logp(own, value, warn_rvs=False)

    def _sd(self, rv: Tensor) -> str | None:
        if _family(rv) not in ENDS_IN_SD:
            return None
        named = (each.name for each in ancestors(rv.owner.inputs[-1:]))
        return next((name for name in named if name in self.model.named_vars), "sigma")

    def _prior(self, rv: Tensor, probe: Values) -> PriorTerm:
        value, misread, transform = self.inputs[rv], pt.dvector(), self.model.rvs_to_transforms[rv]

        def log_jacobian() -> Tensor:
            inputs = self._given(rv.owner.inputs)
            return transform.log_jac_det(transform.forward(value, *inputs), *inputs).sum()

        def graph() -> Tensor:
            logp = self._logp(rv, value, misread, {}).sum()
            if transform:  # which can narrow the range, as an ordering does
                logp = pt.switch(pt.isnan(log_jacobian()), -np.inf, logp)
            return logp[None]

        function, jacobian = (
            _Function(self, graph, {misread: np.ones(2)}),
            _Function(self, lambda: log_jacobian()[None]),
        )

        def log_density(values: Values, power: float = 1, factor: float = 1) -> Array:
            return function(values, {misread: np.array([factor, power])})[:, 0]

        right = partial(np.allclose, log_density(probe), rtol=1e-6, atol=1e-6)
        priors = next((each for each in self._readings(rv) if right(independent(probe, each))), {})
        return PriorTerm(
            name=rv.name,
            labels=self.variables[rv].labels,
            log_density=log_density,
            priors=priors,
            sd=None if priors else self._sd(rv),
            log_jacobian=(lambda values: jacobian(values)[:, 0]) if transform else None,
        )

    def _readings(self, rv: Tensor) -> Iterator[dict[str, Prior]]:
        """Its prior as one of our families. PyMC's inner parameters may hold a scale or a zero."""
        family, variable = FAMILIES.get(_family(rv)), self.variables[rv]
        if not family or self.structure.parents[rv] or not hasattr(rv.owner.op, "dist_params"):
            return
        inner = interpreted([], [*rv.owner.op.dist_params(rv.owner)])()
        columns = [np.broadcast_to(each, variable.shape).ravel().tolist() for each in inner]
        rows = [*zip(*columns, strict=True)] or [()] * len(variable.labels)
        readings: list[Callable[..., Sequence[float]]] = [
            lambda *p: p,
            lambda *p: (*p[:-1], 1 / p[-1]),
            lambda *p: p[1:],
        ]
        for reading in readings if len(set(rows)) <= MOST_DISTINCT else ():
            try:
                priors = {row: family(*reading(*row)) for row in set(rows)}
            except InputError, ZeroDivisionError, IndexError:
                continue
            yield dict(zip(variable.labels, map(priors.__getitem__, rows), strict=True))

    def _potential(self, potential: Tensor) -> LikelihoodTerm:
        function = _Function(self, lambda: self._given([potential])[0].sum()[None])
        return LikelihoodTerm(
            name=potential.name, log_density=lambda values: function(values)[:, 0]
        )

    def _likelihood(self, rv: Tensor) -> LikelihoodTerm:
        """Its predictors are the arrays of floats in its graph that have a row for each outcome."""
        observed = self.model.rvs_to_values[rv]
        outcomes = np.atleast_1d(interpreted([], [observed])()[0])
        leaves = [
            each
            for each in ancestors(rv.owner.inputs, blockers=self.model.basic_RVs)
            if not each.owner and getattr(each, "dtype", "").startswith("float") and each.ndim
        ]
        arrays = dict(zip(leaves, interpreted([], leaves)(), strict=True))
        columns = [k for k, x in arrays.items() if len(x) == len(outcomes) > 2 and np.ptp(x)]
        names = [each.name or f"predictor {j + 1}" for j, each in enumerate(columns)]
        data, value = {each: each.type() for each in columns}, observed.type()
        misread, counts = pt.dvector(), pt.dvector()

        def graph() -> Tensor:
            each = pt.atleast_1d(self._logp(rv, value, misread, data))
            each = each.sum(axis=[*range(1, each.ndim)])
            return pt.switch(counts > 0, counts * each, 0).sum()[None]

        shape = outcomes.shape if observed.ndim else ()
        settings: dict[Tensor, Array | float] = {
            misread: np.ones(2),
            value: outcomes.reshape(shape),
        }
        settings[counts] = np.ones(len(outcomes))
        function = _Function(self, graph, settings | {data[k]: arrays[k] for k in columns})

        def log_density(
            values: Values,
            y: Array = outcomes,
            x: Mapping[str, Array] | None = None,
            rows: Array | None = None,
            power: float = 1,
            factor: float = 1,
        ) -> Array:
            given: dict[Tensor, Array | float] = {value: y.reshape(shape)}
            given[misread] = np.array([factor, power])
            given |= zip(data.values(), x.values(), strict=True) if x else ()
            given |= {} if rows is None else {counts: np.bincount(rows, minlength=len(y))}
            return function(values, given)[:, 0]

        return LikelihoodTerm(
            name=rv.name,
            log_density=log_density,
            sd=self._sd(rv),
            y=outcomes.astype(float),
            x=dict(zip(names, map(arrays.__getitem__, columns), strict=True)),
        )


def _family(rv: Tensor) -> str:
    return type(rv.owner.op).__name__.removesuffix("RV").removeprefix("PyMC")
