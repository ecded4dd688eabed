"""A PyMC model's density as a solver's target: where to start, and each variable's range."""

from functools import partial
from math import prod

import numpy as np
import pytensor.tensor as pt
from pymc.logprob.transforms import (
    IntervalTransform,
    LogOddsTransform,
    LogTransform,
    SimplexTransform,
)
from pytensor.graph import vectorize_graph
from pytensor.graph.traversal import ancestors

from bayesbook.analytic.bounds import POSITIVE, REAL, UNIT, Bounds
from bayesbook.analytic.rows import Array
from bayesbook.analytic.solvers.any_target import FEW_LATENTS
from bayesbook.analytic.solvers.target import Starts, Target
from bayesbook.analytic.unknowns import Values
from bayesbook.comparisons.any_model import starts
from bayesbook.comparisons.any_model.density import PRIOR_DRAWS, Density
from bayesbook.comparisons.any_model.graphs import interpreted
from bayesbook.comparisons.any_model.structure import Structure
from bayesbook.models.variables import Tensor

MOST_STARTS = 128


def target_of(density: Density) -> Target:
    """Return the density as a target, with starts at which it is finite."""
    structure, rng = density.structure, np.random.default_rng(0)
    continuous, extra = ~structure.is_discrete, len(structure.discrete[:1])
    initial = np.concatenate(structure.initial, axis=None, dtype=float)[continuous]
    initial[~np.isfinite(initial)] = 0  # PyMC may start outside a transform's range
    drawn = np.resize(density.prior_rows[:, : density.size], (PRIOR_DRAWS, density.size))
    # Where the prior gives no place, try many distances from the initial point.
    around = initial + rng.normal(size=drawn.shape) * 2 ** rng.uniform(-2, 3, (len(drawn), 1))
    drawn = np.where(np.isfinite(drawn) & ~structure.marks(density.without_prior), drawn, around)
    points = np.pad(np.r_[[initial], drawn, around], [(0, 0), (0, extra)])
    room = int(np.clip(2**25 // (density.size + 1) ** 2, 8, MOST_STARTS))
    if not len(points := points[np.isfinite(density.logp(points))][:room]):
        raise starts.impossible(density.model, structure.initial)
    logarithmic = np.r_[structure.marks(structure.constrained), np.zeros(extra, bool)]
    widths = np.r_[np.ptp(np.quantile(drawn, [0.25, 0.75], axis=0), axis=0), np.ones(extra)]
    widths = np.where(widths > 0, np.minimum(widths, np.where(logarithmic, 1, np.inf)), 1)
    owners = [rv for rv in structure.continuous for _ in range(prod(structure.shapes[rv]))]
    gradient_pays = density.size >= FEW_LATENTS or structure.layers[2]
    return Target(
        logp=density.logp,
        grad=density.grad if gradient_pays and density.is_differentiable else None,
        starts=Starts(points, np.broadcast_to(np.diag(widths), (*points.shape, len(widths)))),
        values=density.values,
        coordinates=partial(_coordinates, structure),
        supports=_supports(structure),
        landmarks=[*drawn.T, *np.zeros((extra, 0))],
        logarithmic=logarithmic,
        improper={j: rv.name for j, rv in enumerate(owners) if rv in density.without_prior},
        cost=density.cost,
        denominators=density.denominators,
    )


def _coordinates(structure: Structure, values: Values) -> Array:
    """NaN if some free variable has no values."""
    rows = compute_rows(structure, values)[:, : structure.size]
    return np.pad(rows, [(0, 0), (0, len(structure.discrete[:1]))])


def compute_rows(structure: Structure, values: Values) -> Array:
    """Return the continuous coordinates and then the state of each draw in `values`."""
    size, batches, arrays = len(next(iter(values.values()))), {}, []
    for rv, variable in zip(structure.shown, structure.variables, strict=True):
        if rv in structure.shapes:
            batches[rv] = pt.tensor(dtype=rv.dtype, shape=(None, *rv.type.shape))
            columns = [values.get(label, np.full(size, np.nan)) for label in variable.labels]
            with np.errstate(invalid="ignore"):
                arrays.append(np.transpose(columns).reshape(size, *variable.shape).astype(rv.dtype))
    moved = []
    for rv in structure.continuous + structure.discrete:
        transform = structure.model.rvs_to_transforms[rv]
        moved.append(transform.forward(rv, *rv.owner.inputs) if transform else rv)
    forward = interpreted([*batches.values()], vectorize_graph(moved, batches))
    return np.hstack([array.reshape(size, -1) for array in forward(*arrays)], dtype=float)


def _supports(structure: Structure) -> dict[str, Bounds]:
    """The range of each free variable's elements. An end that depends on unknowns is infinite."""
    found = {label: REAL for each in structure.variables for label in each.labels}
    for rv, variable in zip(structure.shown, structure.variables, strict=True):
        transform = structure.model.rvs_to_transforms.get(rv)
        if isinstance(transform, SimplexTransform | LogOddsTransform):
            found |= dict.fromkeys(variable.labels, UNIT)
        elif isinstance(transform, LogTransform):
            found |= dict.fromkeys(variable.labels, POSITIVE)
        elif isinstance(transform, IntervalTransform):
            ends = [
                infinity if end is None or _is_unknown(structure, end) else end
                for end, infinity in zip(transform.args_fn(*rv.owner.inputs), REAL, strict=True)
            ]
            arrays = interpreted([], [pt.broadcast_to(end, variable.shape) for end in ends])()
            lower, upper = (array.astype(float).ravel().tolist() for array in arrays)
            found |= zip(variable.labels, map(Bounds, lower, upper, strict=True), strict=True)
    return found


def _is_unknown(structure: Structure, bound: Tensor) -> bool:
    return not set(structure.model.basic_RVs).isdisjoint(ancestors([pt.as_tensor(bound)]))
