"""A private copy of a user's model, as a plain `pm.Model` of tensors.

The copy has its own data and random generators. So a later `pm.set_data` does not reach it, and
compiling it does not reseed the caller's model. PyMC's own `copy` refuses sub-models and initial
values, and reorders the variables.
"""

from collections import defaultdict
from collections.abc import Collection, Mapping
from typing import Any

import pymc as pm
from pytensor.compile import SharedVariable
from pytensor.graph.basic import clone_get_equiv
from pytensor.graph.traversal import ancestors

from bayesbook.comparisons.any_model import named_dims
from bayesbook.models.sampler.compiling import UNCOMPILED
from bayesbook.models.variables import Tensor


def copy_model(
    model: pm.Model,
    variables: Collection[Tensor] | None = None,
    transforms: Mapping[Tensor, Any] | None = None,
) -> pm.Model:
    """Return a copy of any PyMC model: a frozen one, a sub-model, or one of `pymc.dims`.

    If `variables` are given, the copy has only these and what they depend on. `transforms`
    replaces the transforms of some free variables.
    """
    model, transforms = _find_complete_model(model), transforms or {}
    own = [*model.named_vars.values()] if variables is None else variables
    used = set(ancestors(own))
    data = [variable for variable in model.root.data_vars if variable in used]
    others = [*data, *model.free_RVs, *model.observed_RVs, *model.deterministics]
    others = [variable for variable in others if variable in used]
    potentials = [potential for potential in model.potentials if potential in set(own)]
    observations = [model.rvs_to_values[rv] for rv in model.observed_RVs if rv in used]
    clones = _clone_graphs([*others, *potentials, *observations, *model.dim_lengths.values()])
    # pm.Potential renames its argument, so one variable can have several roles and names.
    names = defaultdict(list)
    for name, variable in model.root.named_vars.items():
        names[variable].append(name)

    copy = pm.Model(model=None, check_bounds=model.check_bounds)
    for dim, length in model.dim_lengths.items():
        copy.add_coord(dim, model.coords[dim], length=clones[length])
    for variable in others:
        clone, name = clones[variable], names[variable].pop(0)
        dims = model.root.named_vars_to_dims.get(name)
        if variable in model.deterministics:
            pm.Deterministic(name, clone, model=copy, dims=dims)
            continue
        clone.name = name
        if variable in model.free_RVs:
            transform = transforms.get(variable, model.rvs_to_transforms[variable])
            _add_free_variable(copy, clone, dims, transform, model.rvs_to_initial_values[variable])
        elif variable in model.observed_RVs:
            _add_observed_variable(copy, clone, dims, clones[model.rvs_to_values[variable]])
        else:
            copy.register_data_var(clone, dims)
    for potential in potentials:
        pm.Potential(names[potential].pop(0), clones[potential].copy(), model=copy)
    return copy


def _find_complete_model(model: pm.Model) -> pm.Model:
    """Return `model`, or its root if it depends on a random variable of an enclosing model."""
    outer = set(model.root.basic_RVs) - set(model.basic_RVs)
    return model.root if outer.intersection(ancestors(model.named_vars.values())) else model


def _clone_graphs(outputs: list[Tensor]) -> dict[Tensor, Tensor]:
    """Return a tensor for each of `outputs`, in a new graph with copies of all shared variables."""
    lowered = named_dims.lower_to_tensors(outputs)
    leaves = {
        variable: type(variable)(
            variable.type, variable.get_value(borrow=False), strict=False, name=variable.name
        )
        for variable in ancestors(lowered)
        if isinstance(variable, SharedVariable)
    }
    clones = clone_get_equiv([], lowered, copy_orphans=False, memo=leaves)
    return {output: clones[tensor] for output, tensor in zip(outputs, lowered, strict=True)}


def _add_free_variable(
    model: pm.Model, rv: Tensor, dims: tuple[str, ...] | None, transform: Any, initial: Any
) -> None:
    """Register `rv`. A transposed one is a Deterministic of the variable in its own axis order."""
    if hasattr(initial, "eval"):
        initial = initial.eval(mode=UNCOMPILED)
    base, axes = named_dims.undo_transpose(rv)
    if base is not rv:
        base.name = f"{rv.name}_transposed"
        initial = initial.transpose(axes) if hasattr(initial, "transpose") else initial
        _add_free_variable(model, base, dims and tuple(dims[j] for j in axes), transform, initial)
        pm.Deterministic(rv.name, rv, model=model, dims=dims)
        return
    transform = named_dims.convert_transform(transform, rv)
    model.free_RVs.append(rv)
    model.create_value_var(rv, transform=transform, default_transform=None)
    model.add_named_variable(rv, dims)
    model.set_initval(rv, initial)


def _add_observed_variable(
    model: pm.Model, rv: Tensor, dims: tuple[str, ...] | None, value: Tensor
) -> None:
    base, axes = named_dims.undo_transpose(rv)
    if base is not rv:
        base.name, value = rv.name, value.transpose(axes)
        dims = dims and tuple(dims[j] for j in axes)
    base.tag.observations = value
    model.observed_RVs.append(base)
    model.create_value_var(base, transform=None, default_transform=None, value_var=value)
    model.add_named_variable(base, dims)
