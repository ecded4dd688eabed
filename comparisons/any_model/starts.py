"""Where to look for a model's posterior: PyMC's initial point, and draws of the prior."""

from collections.abc import Sequence

import numpy as np
import pymc as pm
from pymc.initial_point import make_initial_point_expression

from bayesbook.analytic.errors import InputError
from bayesbook.analytic.rows import Array
from bayesbook.comparisons.any_model.graphs import OUTSIDE, interpreted
from bayesbook.models.variables import Tensor


def initial_point(model: pm.Model) -> list[Array]:
    """The unconstrained value of each free variable at which PyMC would start."""
    return interpreted([], _expression(model, []))()


def without_prior(model: pm.Model) -> list[Tensor]:
    """The free variables that cannot be drawn, such as those with a flat prior."""

    def can_draw(rvs: Sequence[Tensor]) -> bool:
        try:
            interpreted([], _expression(model, rvs))()
        except (NotImplementedError, *OUTSIDE):
            return False
        return True

    return [] if can_draw(model.free_RVs) else [rv for rv in model.free_RVs if not can_draw([rv])]


def prior_draws(model: pm.Model, drawn: Sequence[Tensor], size: int) -> Array:
    """Unconstrained points (size, dim), in which the other variables have their initial values.

    A coordinate is NaN where a draw has no unconstrained value, as when it is not in order.
    """
    draw, points = interpreted([], _expression(model, drawn)), []
    for _ in range(size):
        try:
            points.append(np.concatenate(draw(), axis=None, dtype=float))
        except OUTSIDE:  # one variable's draw was no valid parameter of the next
            continue
    return np.array(points or [np.concatenate(initial_point(model), axis=None, dtype=float)])


def _expression(model: pm.Model, drawn: Sequence[Tensor]) -> list[Tensor]:
    strategies = {**model.rvs_to_initial_values, **dict.fromkeys(drawn, "prior")}
    return list(
        make_initial_point_expression(
            free_rvs=model.free_RVs,
            rvs_to_transforms=model.rvs_to_transforms,
            initval_strategies=strategies,
            return_transformed=True,
        )
    )


def impossible(model: pm.Model, point: Sequence[Array]) -> InputError:
    """Names the terms of the density that are not finite at this point."""
    terms = [*model.basic_RVs, *model.potentials]
    densities = interpreted(model.value_vars, [each.sum() for each in model.logp(terms, sum=False)])
    try:
        found = zip(terms, densities(*point), strict=True)
        cause = ", and ".join(
            [f"that of {v.name} is {x}" for v, x in found if not np.isfinite(x)][:3]
        )
    except OUTSIDE as error:
        cause = str(error).partition("\n")[0]
    return InputError(
        f"the model's log density is not finite at its initial point ({cause}), nor at any draw of "
        "its prior; check that variable's parameters and data, or give the unknowns a valid initval"
    )
