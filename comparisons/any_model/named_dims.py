"""The graphs and transforms of `pymc.dims`, rewritten for plain tensors."""

import warnings
from typing import Any

import numpy as np
import pymc as pm
import pytensor
import pytensor.tensor as pt
from pymc.distributions import transforms
from pytensor.compile import SharedVariable, ViewOp
from pytensor.compile.builders import OpFromGraph
from pytensor.graph import Apply, Constant, FunctionGraph, clone_replace, rewrite_graph
from pytensor.graph.rewriting.basic import in2out, node_rewriter
from pytensor.graph.traversal import ancestors
from pytensor.tensor.elemwise import DimShuffle
from pytensor.tensor.random.rewriting import local_dimshuffle_rv_lift
from pytensor.tensor.rewriting.ofg import inline_ofg_node

from bayesbook.analytic.errors import InputError
from bayesbook.models.sampler.compiling import UNCOMPILED
from bayesbook.models.variables import Tensor

ELEMENTWISE_TRANSFORMS = {"log": transforms.log, "logodds": transforms.logodds}


def lower_to_tensors(outputs: list[Tensor]) -> list[Tensor]:
    """Return `outputs` as graphs of plain tensors, or unchanged if they use no named dims."""
    if not any(map(_has_named_dims, ancestors(outputs))):
        return outputs
    tensors = [variable.values if _has_named_dims(variable) else variable for variable in outputs]
    graph = FunctionGraph(outputs=tensors, clone=True, copy_inputs=False)
    in2out(_inline_named_graph).rewrite(graph)
    rewrite_graph(graph, ["lower_xtensor"])
    in2out(local_dimshuffle_rv_lift).rewrite(graph)
    # What is left of named dims is the casts of constants, data and generators.
    casts = [
        variable
        for variable in ancestors(graph.outputs)
        if variable.owner and variable.owner.inputs and _has_named_dims(variable.owner.inputs[0])
    ]
    leaves = {leaf: _convert_leaf(leaf) for leaf in {cast.owner.inputs[0] for cast in casts}}
    replacements = {cast: leaves[cast.owner.inputs[0]] for cast in casts}
    return list(clone_replace(graph.outputs, replacements, rebuild_strict=False))


def _has_named_dims(variable: Tensor) -> bool:
    return type(variable.type).__module__.startswith("pytensor.xtensor")


@node_rewriter([OpFromGraph, ViewOp])  # type: ignore[untyped-decorator]
def _inline_named_graph(graph: FunctionGraph, node: Apply) -> list[Tensor] | None:
    """Return the outputs of a view or an inner graph with named dims, which hide their inputs."""
    if not any(map(_has_named_dims, node.outputs)):
        return None
    return list(node.inputs if isinstance(node.op, ViewOp) else inline_ofg_node(node))


def _convert_leaf(leaf: Tensor) -> Tensor:
    """Return the plain constant or shared variable that has the value of `leaf`."""
    if isinstance(leaf, Constant):
        return pt.constant(leaf.data)
    if not isinstance(leaf, SharedVariable):
        raise InputError(
            f"the operation {leaf.owner.op} of pymc.dims has no form for plain tensors; write "
            "that part of the model with pm distributions"
        )
    return pytensor.shared(leaf.get_value(borrow=True), name=leaf.name, borrow=True)


def undo_transpose(rv: Tensor) -> tuple[Tensor, list[int]]:
    """Return the variable that `rv` transposes, and the axes of `rv` in that variable's order."""
    if isinstance(rv.owner.op, DimShuffle) and rv.owner.op.is_transpose:
        return rv.owner.inputs[0], np.argsort(rv.owner.op.shuffle).tolist()
    return rv, [*range(rv.ndim)]


def get_default_transform(rv: Tensor) -> Any:
    """Return the transform that PyMC gives `rv` unless it is told otherwise."""
    scratch = pm.Model(model=None)
    with warnings.catch_warnings(action="ignore"):  # that a mixture has none
        scratch.register_rv(clone := rv.owner.clone().outputs[rv.index], "scratch")
    return scratch.rvs_to_transforms[clone]


def convert_transform(transform: Any, rv: Tensor) -> Any:
    """Return the transform of the tensor `rv` that equals `transform`, which may name dims."""
    if not type(transform).__module__.startswith("pymc.dims"):
        return transform
    default = get_default_transform(rv)
    is_default = getattr(default, "name", None) == transform.name
    if transform.name == "interval":
        bounds = [transform.lower.data, transform.upper.data]
        if is_default and _has_bounds(rv, default, bounds):
            return default
        if all(np.ndim(bound) == 0 for bound in bounds):
            return transforms.Interval(*(x if np.isfinite(x) else None for x in bounds))
    elif is_default:
        return default
    elif transform.name in ELEMENTWISE_TRANSFORMS:
        return ELEMENTWISE_TRANSFORMS[transform.name]
    raise InputError(
        f"the {transform.name} transform of {rv.name} has no form for plain tensors; use the "
        "default transform, or define that variable with a pm distribution"
    )


def _has_bounds(rv: Tensor, transform: Any, bounds: list[Any]) -> bool:
    """Return whether the interval `transform` of `rv` has these `bounds`, in any axis order."""
    for own, bound in zip(transform.args_fn(*rv.owner.inputs), bounds, strict=True):
        values = np.inf if own is None else pt.as_tensor(own).eval(mode=UNCOMPILED)
        actual, expected = (np.unique(np.where(np.isinf(x), np.inf, x)) for x in (values, bound))
        if not np.array_equal(actual, expected):
            return False
    return True
