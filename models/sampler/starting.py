"""Where chains start: at points where the log density and its gradient are finite.

nutpie would look for them itself, but it searches only nearby, and names no cause if it fails.
"""

from collections.abc import Callable, Iterator, Mapping

import numpy as np
import pymc as pm
import pytensor.tensor as pt
from pytensor.graph import graph_replace

from bayesbook.analytic.rows import Array
from bayesbook.models.sampler.compiling import UNCOMPILED, float64
from bayesbook.models.sampler.preconditioning import Preconditioner

type IsValid = Callable[[Array], bool]

SEARCH_RADII = 2.0 ** np.array(sorted(range(-6, 21), key=abs))  # 1, ½, 2, ¼, 4, ...
JITTER_RADII = np.repeat(0.5 ** np.arange(40), 4)


def find_start(is_valid: IsValid, size: int, tries: int) -> Array | None:
    """The origin if it is valid, or else the first valid point in boxes of many sizes around it."""

    def candidates() -> Iterator[Array]:
        yield np.zeros(size)
        rng = np.random.default_rng(0)
        for radius in SEARCH_RADII:
            yield from radius * rng.uniform(-1, 1, (tries, size))
            # Chance alone would not make many unknowns all large enough, or all small enough.
            yield from (np.full(size, radius), np.full(size, -radius))

    return next(filter(is_valid, candidates()), None)


def jittered(start: Array, is_valid: IsValid, seed: int) -> Array:
    """One chain's start: within 1 of the origin, or else as close to `start` as it has to be."""
    rng = np.random.default_rng(seed)
    if is_valid(usual := rng.uniform(-1, 1, len(start))):
        return usual
    candidates = (start + radius * rng.uniform(-1, 1, len(start)) for radius in JITTER_RADII)
    return next(filter(is_valid, candidates), start)


@float64()
def fault(model: pm.Model, units: Preconditioner, data: Mapping[str, Array]) -> str:
    """Which variables spoil a point near the origin, from the model's terms one by one."""
    terms = [*model.basic_RVs, *model.potentials]
    densities = [each.sum() for each in model.logp(terms, sum=False)]
    gradients = pt.grad(model.logp(), model.value_vars, disconnected_inputs="ignore")
    numbers = {name: pt.constant(value) for name, value in units.numbers.items()}
    z = pt.vector("z", shape=(units.size,))
    placed = units.values(model, units.change(model, z, numbers)[0])
    graphs = graph_replace([*densities, *gradients], placed, strict=False)
    swapped = {v: np.asarray(data[v.name], v.dtype) for v in model.data_vars if v.name in data}
    with np.errstate(all="ignore"):
        options = {"givens": swapped, "mode": UNCOMPILED, "on_unused_input": "ignore"}
        # Not the origin itself, where a sound variable's gradient is often zero.
        near = np.random.default_rng(0).uniform(-0.1, 0.1, units.size)
        values = pm.compile([z], graphs, **options)(near)
    faults = [
        f"the log density of {term.name} is {value}"
        for term, value in zip(terms, values, strict=False)
        if not np.isfinite(value)
    ] or [
        f"the gradient for {rv.name} is {'zero' if np.isfinite(gradient).all() else 'not finite'}"
        for rv, gradient in zip(model.free_RVs, values[len(terms) :], strict=True)
        if not (np.isfinite(gradient) & (gradient != 0)).all()
    ]
    return ", and ".join(faults[:3]) or "the log density or its gradient overflows"
