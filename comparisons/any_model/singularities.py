"""What a model's graph shows and its density does not: point masses and denominators."""

from collections.abc import Iterator, Sequence

import numpy as np
import pymc as pm
import pytensor.tensor as pt
from pymc.distributions import transforms
from pytensor import scalar
from pytensor.graph import Constant
from pytensor.graph.traversal import ancestors
from pytensor.tensor.elemwise import DimShuffle
from pytensor.tensor.random.type import RandomType

from bayesbook.analytic.rows import Array
from bayesbook.models.variables import Tensor

POINT_MASS_FAMILIES = ("Censored", "DiracDelta", "Hurdle")
CUSTOM_FAMILIES = ("CustomDist", "CustomSymbolicDist")
# These map a whole interval to one value.
FLATTENING_OPS = (
    scalar.Clip, scalar.Maximum, scalar.Minimum, scalar.Floor, scalar.Ceil, scalar.RoundHalfToEven
)  # fmt: skip
# These are 0 only where an input is.
ZERO_PRESERVING_OPS = scalar.Mul, scalar.Sqr, scalar.Sqrt, scalar.Abs, scalar.Neg


def has_point_mass(model: pm.Model, rv: Tensor, draws: Array) -> bool:
    """Return whether the prior of the continuous `rv` gives single values a probability.

    `draws` (m, coordinates) come from that prior. They serve for a custom distribution.
    """
    parents = [variable for variable in model.basic_RVs if variable is not rv]
    own = [
        variable
        for variable in ancestors([rv], blockers=parents)
        if variable.owner and variable not in parents
    ]
    custom = [variable.owner.op for variable in own if _has_family(variable, CUSTOM_FAMILIES)]
    inner = [output for op in custom for output in getattr(op, "inner_outputs", ())]
    if any(_has_family(variable, POINT_MASS_FAMILIES) for variable in [*own, *ancestors(inner)]):
        return True
    ascending = np.sort(draws if custom else draws[:0], axis=0)
    if ((ascending[1:] == ascending[:-1]) & np.isfinite(ascending[1:])).any():
        return True
    return _flattens_draws([*inner, rv] if _get_scalar_op(rv) else inner)


def _has_family(variable: Tensor, families: Sequence[str]) -> bool:
    """Return whether the class of the operation of `variable`, or a base class, has such a name."""
    classes = type(variable.owner.op).__mro__ if variable.owner else ()
    return any(cls.__name__.strip("_").removesuffix("RV") in families for cls in classes)


def _flattens_draws(outputs: Sequence[Tensor]) -> bool:
    return any(
        isinstance(_get_scalar_op(variable), FLATTENING_OPS)
        and any(isinstance(source.type, RandomType) for source in ancestors([variable]))
        for variable in ancestors(outputs)
    )


def find_denominators(model: pm.Model, quantities: Sequence[Tensor]) -> list[Tensor]:
    """Return the expressions of the unknowns at whose zeros `quantities` may be infinite."""
    free = set(model.free_RVs)
    denominators = []
    for variable in ancestors(quantities, blockers=free):
        op = None if variable in free else _get_scalar_op(variable)
        if isinstance(op, scalar.TrueDiv | scalar.Reciprocal):
            denominators.append(variable.owner.inputs[-1])
        elif isinstance(op, scalar.Pow) and not _is_positive_constant(variable.owner.inputs[1]):
            denominators.append(variable.owner.inputs[0])
        elif isinstance(op, scalar.Tan):
            denominators.append(pt.cos(variable.owner.inputs[0]))
    factors = (factor for variable in denominators for factor in _list_factors(model, variable))
    return [
        variable for variable in dict.fromkeys(factors) if free.intersection(ancestors([variable]))
    ]


def _list_factors(model: pm.Model, expression: Tensor) -> Iterator[Tensor]:
    """Yield the factors that can change sign where `expression` is 0, as x does for x²."""
    op = _get_scalar_op(expression)
    if model.rvs_to_transforms.get(expression) in (transforms.log, transforms.logodds):
        return
    if isinstance(op, scalar.Pow | scalar.TrueDiv) or _is_reshaped(expression):
        yield from _list_factors(model, expression.owner.inputs[0])
    elif isinstance(op, ZERO_PRESERVING_OPS):
        for variable in expression.owner.inputs:
            yield from _list_factors(model, variable)
    elif not isinstance(op, scalar.Exp):
        yield expression


def _is_positive_constant(exponent: Tensor) -> bool:
    if _is_reshaped(exponent):
        return _is_positive_constant(exponent.owner.inputs[0])
    return isinstance(exponent, Constant) and bool((exponent.data >= 0).all())


def _is_reshaped(variable: Tensor) -> bool:
    return bool(variable.owner) and isinstance(variable.owner.op, DimShuffle)


def _get_scalar_op(variable: Tensor) -> object:
    """Return the scalar operation that computes each element of `variable`, if there is one."""
    is_elementwise = variable.owner and isinstance(variable.owner.op, pt.elemwise.Elemwise)
    return variable.owner.op.scalar_op if is_elementwise else None
