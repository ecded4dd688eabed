"""Graph rewrites that spare numba its slowest work. Each saves a second or two in each process."""

from itertools import accumulate, pairwise

from pytensor.compile import Mode, get_mode
from pytensor.graph import Apply, Constant, FunctionGraph
from pytensor.graph.rewriting.basic import node_rewriter, out2in
from pytensor.tensor.basic import Split
from pytensor.tensor.blockwise import Blockwise
from pytensor.tensor.math import Dot
from pytensor.tensor.shape import SpecifyShape

from bayesbook.models.variables import Tensor

BEFORE_SPECIALIZE, BEFORE_FUSION = 1.9, 47  # places in PyTensor's sequence of rewrites


def numba_mode() -> Mode:
    return get_mode("NUMBA").register(
        (out2in(_split_by_slices), BEFORE_SPECIALIZE), (out2in(_length_by_reshape), BEFORE_FUSION)
    )


@node_rewriter([SpecifyShape])  # type: ignore[untyped-decorator]
def _length_by_reshape(fgraph: FunctionGraph, node: Apply) -> list[Tensor] | None:
    """The same check of a vector's length, without a message that is formatted in machine code."""
    vector, *shape = node.inputs
    return [vector.reshape(shape)] if len(shape) == 1 else None


@node_rewriter([Split])  # type: ignore[untyped-decorator]
def _split_by_slices(fgraph: FunctionGraph, node: Apply) -> list[Tensor] | None:
    """The gradient of a concatenation, without `np.split`."""
    whole, sizes = node.inputs
    if not isinstance(sizes, Constant):
        return None
    ends = accumulate(sizes.data.tolist(), initial=0)
    return [whole[(*[slice(None)] * node.op.axis, slice(a, b))] for a, b in pairwise(ends)]


@node_rewriter([Blockwise, Dot])  # type: ignore[untyped-decorator]
def _product_as_loop(fgraph: FunctionGraph, node: Apply) -> list[Tensor] | None:
    """matrix @ column as a sum of products, without BLAS."""
    if not isinstance(getattr(node.op, "core_op", node.op), Dot) or node.outputs[0].ndim != 2:
        return None
    matrix, column = node.inputs
    if column.type.shape[1] != 1:
        return None
    return [(matrix * column.T).sum(axis=1, keepdims=True)]


products_as_loops = out2in(_product_as_loop)
