"""Running a user's model forwards: a truth from its prior, then outcomes from its likelihood."""

from collections.abc import Callable, Sequence

import numpy as np
import pymc as pm
import pytensor.tensor as pt
from pymc.distributions.shape_utils import change_dist_size
from pymc.distributions.transforms import Ordered
from pymc.logprob.transforms import ChainedTransform
from pymc.pytensorf import collect_default_updates
from pytensor.graph import Constant, graph_replace
from pytensor.graph.traversal import ancestors
from pytensor.tensor.random.op import RandomVariable

from bayesbook.analytic.errors import InputError
from bayesbook.analytic.rows import Array
from bayesbook.comparisons.any_model.graphs import interpreted
from bayesbook.comparisons.calibration.simulation import TOO_EXTREME, SimulatorError
from bayesbook.models.variables import Tensor

MOST_TRIES, CANDIDATES = 2000, 1000
WRITE_ONE = "write a function simulate(rng) that returns each variable's value"

type Named = dict[str, Array]


class Unconstraining:
    """From the variables' own values to the unconstrained ones on which a sampler works."""

    def __init__(self, model: pm.Model) -> None:
        self.model, self.inputs = model, upstream(model)
        self.transformed = [rv for rv in model.free_RVs if model.rvs_to_transforms[rv]]
        self.forward = interpreted(self.inputs, [self._forward(rv) for rv in self.transformed])

    def _forward(self, rv: Tensor) -> Tensor:
        return self.model.rvs_to_transforms[rv].forward(rv, *rv.owner.inputs)

    def __call__(self, values: Named) -> Named:
        """NaN stands for a value outside its transform's range, such as one out of order."""
        found = self.forward(*(values[rv.name] for rv in self.inputs)) if self.transformed else []
        if any(np.isinf(each).any() for each in found):  # it rounded to one of its bounds
            raise InputError(TOO_EXTREME)
        changed = dict(zip(self.transformed, found, strict=True))
        return {rv.name: changed.get(rv, values[rv.name]) for rv in self.model.free_RVs}

    def altered(self, values: Named) -> list[str]:
        """The variables whose transform does not give these values back."""
        backward = [
            self.model.rvs_to_transforms[rv].backward(self._forward(rv), *rv.owner.inputs)
            for rv in self.transformed
        ]
        again = interpreted(self.inputs, backward)(*(values[rv.name] for rv in self.inputs))
        return [
            rv.name
            for rv, found in zip(self.transformed, again, strict=True)
            if not np.allclose(found, values[rv.name], atol=1e-6 * abs(found).max(initial=0))
        ]


class PriorPredictive:
    """Draws from the joint distribution that the model's density describes.

    A transform such as `ordered` confines the density to a region of which PyMC's own draws know
    nothing. So the whole prior is drawn again until it falls there, which conditions on it.
    """

    def __init__(self, model: pm.Model, unconstrained: Unconstraining) -> None:
        self.unconstrained, self.first = unconstrained, upstream(model)
        self.rest = [rv for rv in model.observed_RVs if rv not in self.first]
        graphs = [*self.first]
        for place, rv in enumerate(self.first):
            if order := _order(model.rvs_to_transforms.get(rv)):
                graphs = graph_replace(graphs, {graphs[place]: _in_order(graphs[place], order)})
        self.prior, self.likelihood = _seeded([], graphs), _seeded(self.first, self.rest)

    def __call__(self, rng: np.random.Generator) -> Named:
        for _ in range(MOST_TRIES):
            drawn = self.prior(rng)
            values = {rv.name: value for rv, value in zip(self.first, drawn, strict=True)}
            if not all(np.isfinite(value).all() for value in drawn):
                raise InputError(TOO_EXTREME)
            outside = [k for k, u in self.unconstrained(values).items() if np.isnan(u).any()]
            if not outside:
                outcomes = zip(self.rest, self.likelihood(rng, *drawn), strict=True)
                return values | {rv.name: value for rv, value in outcomes}
        raise SimulatorError(
            f"draws from the prior of {outside[0]} hardly ever satisfy its transform; {WRITE_ONE}"
        )


def upstream(model: pm.Model) -> list[Tensor]:
    """The free variables, and the observed ones that must be drawn before them or with them."""
    nodes = {each.owner for each in ancestors(model.free_RVs)}
    return [*model.free_RVs, *(rv for rv in model.observed_RVs if rv.owner in nodes)]


def cannot_draw(model: pm.Model) -> Tensor | None:
    """The first variable that has no way to be drawn, such as a CustomDist with only a logp."""

    def can_draw(rv: Tensor) -> bool:
        try:
            with np.errstate(all="ignore"):
                interpreted([], [rv])()
        except NotImplementedError:
            return False
        return True

    parents_first = sorted(model.basic_RVs, key=lambda rv: len([*ancestors([rv])]))
    return next((rv for rv in parents_first if not can_draw(rv)), None)


def _seeded(inputs: Sequence[Tensor], outputs: Sequence[Tensor]) -> Callable[..., list[Array]]:
    """A function of a generator and the inputs. Each random node gets a stream of its own."""
    function = interpreted(inputs, outputs)
    streams = [*collect_default_updates(outputs, inputs=inputs)]

    def draw(rng: np.random.Generator, *values: Array) -> list[Array]:
        for stream, child in zip(streams, rng.spawn(len(streams)), strict=True):
            stream.set_value(child, borrow=True)
        return function(*values)

    return draw


def _order(transform: object) -> int:
    """1 if the transform keeps the last axis ascending, −1 if descending, and otherwise 0."""
    parts = transform.transform_list if isinstance(transform, ChainedTransform) else [transform]
    return next((1 if each.ascending else -1 for each in parts if isinstance(each, Ordered)), 0)


def _in_order(rv: Tensor, order: int) -> Tensor:
    """A shortcut, where there is an exact one, to a draw that is conditioned on its order.

    Exchangeable elements can be sorted. Others can be drawn many times over, but only if they have
    no random parents, whose distribution the condition would change too.
    """
    op, fresh = rv.owner.op, rv.owner.clone().outputs[rv.index]
    if not isinstance(op, RandomVariable):
        return fresh
    parameters = op.dist_params(rv.owner)
    if op.ndim_supp == 0 and all(map(_same_along_last_axis, parameters)):
        return pt.sort(fresh)[..., ::order]
    if rv.ndim > 1 or collect_default_updates(parameters):
        return fresh
    many = change_dist_size(fresh, CANDIDATES, expand=True)
    return pt.specify_shape(many[(order * pt.diff(many) > 0).all(axis=1).argmax()], rv.type.shape)


def _same_along_last_axis(parameter: Tensor) -> bool:
    if parameter.ndim == 0 or parameter.type.broadcastable[-1]:
        return True
    return isinstance(parameter, Constant) and not np.ptp(parameter.data, axis=-1).any()
