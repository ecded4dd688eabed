"""What a PyMC model's graph says of it: its variables, and which are hyperparameters."""

from collections.abc import Sequence
from functools import cached_property
from math import prod

import numpy as np
import pandas as pd
import pymc as pm
from pymc.distributions import transforms
from pytensor.graph.traversal import ancestors
from pytensor.tensor.random.type import RandomType

from bayesbook.analytic.errors import InputError
from bayesbook.analytic.rows import Array
from bayesbook.analytic.unknowns import Role, Variable
from bayesbook.comparisons.any_model import starts
from bayesbook.comparisons.any_model.graphs import compute_shapes, interpreted
from bayesbook.comparisons.any_model.model_copy import copy_model
from bayesbook.models.sampler.compiling import require_float64
from bayesbook.models.variables import Tensor

MOST_DETERMINISTIC = 1200  # labels; past this, the largest Deterministics are left out
LARGEST_HYPER, MOST_HYPER = 10, 16


class Structure:
    """The `continuous` variables' unconstrained values lie side by side, as `size` coordinates."""

    def __init__(self, model: pm.Model) -> None:
        self.angle_names = {
            rv.name for rv in model.free_RVs if model.rvs_to_transforms[rv] is transforms.circular
        }
        self.model = model = _unwrapped(model)
        self.initial = starts.initial_point(model)
        self.shapes = {
            rv: point.shape for rv, point in zip(model.free_RVs, self.initial, strict=True)
        }
        self.discrete = [
            rv for rv in model.free_RVs if model.rvs_to_values[rv] in model.discrete_value_vars
        ]
        self.continuous = [rv for rv in model.free_RVs if rv not in self.discrete]
        self.is_discrete = self.marks(self.discrete, among=model.free_RVs)
        self.size = int((~self.is_discrete).sum())
        require_float64(model)
        if _is_random(model.logp()):
            raise InputError(
                "the model's density is itself random, as with a Minibatch or a Simulator, so it "
                "has no exact posterior; give it all the data, and a likelihood"
            )
        noisy = [v for v in model.deterministics if _is_random(*model.replace_rvs_by_values([v]))]
        every = model.free_RVs + [each for each in model.deterministics if each not in noisy]
        graphs = interpreted(model.value_vars, model.replace_rvs_by_values(every))
        self.examples = dict(zip(every, graphs(*self.initial), strict=True))
        by_size = sorted(every[len(model.free_RVs) :], key=lambda each: self.examples[each].size)
        totals = np.cumsum([self.examples[each].size for each in by_size])
        self.left_out = noisy + [
            each for each, total in zip(by_size, totals, strict=True) if total > MOST_DETERMINISTIC
        ]
        self.shown = [
            each for each in every if each not in self.left_out and self.examples[each].size
        ]

    def marks(self, rvs: Sequence[Tensor], among: Sequence[Tensor] | None = None) -> Array:
        """Which coordinates belong to these variables."""
        among = self.continuous if among is None else among
        return np.repeat(
            [rv in rvs for rv in among], [prod(self.shapes[rv]) for rv in among]
        ).astype(bool)

    def split_row(self, row: Array) -> list[Array]:
        """Return each free variable's value, from continuous coordinates and then a state."""
        rvs = self.continuous + self.discrete
        pieces = np.split(row, np.cumsum([prod(self.shapes[rv]) for rv in rvs])[:-1])
        values = dict(zip(rvs, pieces, strict=True))
        return [values[rv].reshape(shape).astype(rv.dtype) for rv, shape in self.shapes.items()]

    @property
    def width(self) -> int:
        """How many scalars are shown."""
        return sum(self.examples[each].size for each in self.shown)

    @cached_property
    def observations(self) -> int:
        sizes = [self.model.rvs_to_values[rv].size for rv in self.model.observed_RVs]
        return int(sum(interpreted([], sizes)()))

    @cached_property
    def variables(self) -> list[Variable]:
        linked = set(ancestors([each for each in self.shown if each not in self.shapes]))

        def variable(each: Tensor) -> Variable:
            shape = self.examples[each].shape
            dims = [*self.model.named_vars_to_dims.get(each.name, ()), *[None] * len(shape)]
            names = [
                dim or f"{each.name}_dim_{axis}" for axis, dim in enumerate(dims[: len(shape)])
            ]
            known = [self.model.coords.get(name) or () for name in names]
            coords = [*map(_elements, known, shape, strict=True)]
            role: Role = "hyperparameter" if each in self.hyperparameters else "parameter"
            role = role if each in self.shapes else "deterministic"
            return Variable(
                each.name,
                coords=dict(zip(names, coords, strict=True)),
                role=role,
                optional=each in linked,
                circular=each.name in self.angle_names,
            )

        return [variable(each) for each in self.shown]

    @cached_property
    def parents(self) -> dict[Tensor, set[Tensor]]:
        free = set(self.model.free_RVs)
        return {rv: free.intersection(ancestors(rv.owner.inputs, blockers=free)) for rv in free}

    @cached_property
    def constrained(self) -> list[Tensor]:
        """The variables whose coordinates are logs or log-odds."""
        linear = (type(None), transforms.Ordered, transforms.ZeroSumTransform)
        return [
            rv for rv in self.continuous if not isinstance(self.model.rvs_to_transforms[rv], linear)
        ]

    @cached_property
    def hyperparameters(self) -> list[Tensor]:
        """The small constrained variables, such as sds. A vector with random parents is latent."""
        sizes = {rv: prod(self.shapes[rv]) for rv in self.constrained}
        small = [rv for rv, n in sizes.items() if n <= (1 if self.parents[rv] else LARGEST_HYPER)]
        small.sort(key=sizes.__getitem__)
        totals = np.cumsum([sizes[rv] for rv in small])
        return [rv for rv, total in zip(small, totals, strict=True) if total <= MOST_HYPER]

    @cached_property
    def layers(self) -> tuple[Array, Array, bool]:
        """The coordinates of those, and of all scalars; and whether the hierarchy is centred."""
        hyper, extra = self.hyperparameters, np.zeros(len(self.discrete[:1]), bool)
        scalars = [rv for rv in self.continuous if prod(self.shapes[rv]) == 1]
        centred = any(
            self.parents[rv].intersection(hyper) for rv in self.continuous if rv not in hyper
        )
        return np.r_[self.marks(hyper), extra], np.r_[self.marks(scalars), extra], centred


def _elements(coords: Sequence[object], size: int) -> Sequence[object]:
    """As a trace would hold them; positions, unless they tell every element apart."""
    held = [*pd.Index(coords, tupleize_cols=False).to_numpy()]
    return held if len(held) == len(set(map(str, held))) == size else range(size)


def _is_random(graph: Tensor) -> bool:
    return any(isinstance(each.type, RandomType) for each in ancestors([graph]))


def _unwrapped(model: pm.Model) -> pm.Model:
    """PyMC lets an angle wind round and round, where its density would have no finite integral."""
    circle = transforms.Interval(lower=-np.pi, upper=np.pi)
    angles = [rv for rv in model.free_RVs if model.rvs_to_transforms[rv] is transforms.circular]
    if not angles:
        return model
    copy = copy_model(model, transforms=dict.fromkeys(angles, circle))
    for angle in (copy[rv.name] for rv in angles):  # PyMC would start at a mean, which may be π
        copy.set_initval(angle, np.zeros(compute_shapes([angle])[0]))
    return copy
