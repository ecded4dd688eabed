"""A PyTensor graph as a C function, which takes its data as arguments.

    status = kernel(inputs, outputs, table)

`inputs` and `outputs` are the addresses of doubles, one array's after another's. `table` holds the
number of outputs, and then each data array's address and shape. The status is 0 on success.
"""

import warnings
from collections.abc import Callable, Mapping, Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from itertools import accumulate, count
from math import prod

import numba
import numpy as np
import pytensor
import pytensor.tensor as pt
from pytensor.compile import SharedVariable
from pytensor.graph import Constant, clone_replace, rewrite_graph
from pytensor.graph.traversal import ancestors

from bayesbook.analytic.rows import Array
from bayesbook.models.sampler import pointers, rewrites
from bayesbook.models.sampler.cache import Source
from bayesbook.models.sampler.fingerprint import fingerprint
from bayesbook.models.variables import Tensor

SMALL = 20_000  # numbers in an array; on more, BLAS saves more time than it takes to compile
SIGNATURE = "int64(intp, intp, CPointer(intp))"
TEXT = """\
def function(inputs, outputs, table):
    try:
        results = graph({arguments})
    except Exception:
        return 1
    if {size} != table[0]:
        return 1
{stores}
    return 0
"""
# With fast math, a seed's draws could change with the compiler's choices. PyTensor's own cache
# would have numba compile each operation twice.
FLAGS = {
    "floatX": "float64",
    "warn_float64": "ignore",
    "numba__fastmath": False,
    "numba__cache": False,
}


class Kernel:
    """`outputs` at the `inputs`, and then the gradient of any `objective` with respect to those.

    `stand_in` gives each shared variable's place in the code: a constant, or a new variable whose
    static shape is compiled in.
    """

    def __init__(
        self,
        inputs: Sequence[Tensor],
        outputs: Sequence[Tensor],
        objective: Tensor | None,
        stand_in: Callable[[Tensor], Tensor],
        check_bounds: bool,
    ) -> None:
        graphs = [*outputs] if objective is None else [*outputs, objective]
        shared = {v: stand_in(v) for v in ancestors(graphs) if isinstance(v, SharedVariable)}
        self.data = [v for v, other in shared.items() if not isinstance(other, Constant)]
        self.small = all(v.get_value(borrow=True).size <= SMALL for v in self.data)
        roots = [*inputs, *(shared[v] for v in self.data)]
        graphs = clone_replace(graphs, shared)
        options = len(inputs), objective is not None, check_bounds, self.small
        name = fingerprint(graphs, roots, options)
        graph = _Graph(roots, graphs, *options, built_in=bool(name))
        self.source = Source(SIGNATURE, graph.text(), graph.names, name)

    def table(self, outputs: int, values: Mapping[Tensor, Array]) -> Array:
        """For C-contiguous arrays, which must outlive it."""
        arrays = [values[v] for v in self.data]
        return np.array([outputs, *(n for a in arrays for n in (a.ctypes.data, *a.shape))], np.intp)


@dataclass(frozen=True)
class _Graph:
    """All that a worker needs to compile a kernel. The inputs come first among the `roots`."""

    roots: list[Tensor]
    graphs: list[Tensor]
    inputs: int
    has_objective: bool
    check_bounds: bool
    small: bool
    built_in: bool
    """Whether every operation is a library's, and so cannot be defined anew in this process."""

    def text(self) -> str:
        shapes = [v.type.shape for v in self.roots[: self.inputs]]
        starts = accumulate(map(prod, shapes), initial=0)
        arrays = [
            f"carray(at(inputs + {8 * start}), {shape}, np.float64)"
            for shape, start in zip(shapes, starts, strict=False)
        ]
        entries = (f"table[{place}]" for place in count(1))
        for v in self.roots[self.inputs :]:
            address, shape = next(entries), "".join(f"{next(entries)}, " for _ in range(v.ndim))
            arrays.append(f"carray(at({address}), ({shape}), np.{np.dtype(v.dtype).type.__name__})")
        size = len(self.graphs) + (self.inputs - 1 if self.has_objective else 0)
        results = [f"results[{k}]" for k in range(size)]
        return TEXT.format(
            arguments=", ".join(arrays),
            size=" + ".join(f"{each}.size" for each in results),
            stores="\n".join(f"    outputs = store({each}, outputs)" for each in results),
        )

    def names(self) -> dict[str, object]:
        from bayesbook.models.sampler.reuse import shared_functions  # slow to import

        sharing = shared_functions() if self.built_in else nullcontext()
        with pytensor.config.change_flags(**FLAGS), sharing, warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Numba will use object mode")  # slower, but right
            jitted = self.function().vm.jit_fn
        # Inlined by numba, the graph would run on past an error. It needs no wrapper for Python.
        graph = numba.njit(jitted.py_func, no_cpython_wrapper=True, no_cfunc_wrapper=True)
        tools = {"at": pointers.at, "store": pointers.store, "carray": numba.carray, "np": np}
        return {"graph": graph, **tools}

    def function(self) -> pytensor.compile.Function:
        checks = "local_check_parameter_to_ninf_switch"
        early = ["canonicalize", "stabilize"]
        if not self.check_bounds:
            early.append(checks := "local_remove_check_parameter")
        loops = rewrites.products_as_loops if self.small else None
        graphs = rewrite_graph(self.graphs, [], loops, clone=True)
        # Rewritten before its slope is taken, log(1 − logistic(u)) keeps one where it rounds.
        graphs = rewrite_graph(graphs, ["stabilize"], clone=True)
        graphs = rewrite_graph(graphs, early, clone=True)
        if self.has_objective:
            inputs = self.roots[: self.inputs]
            graphs += pt.grad(graphs.pop(), inputs, disconnected_inputs="ignore")
        return pytensor.function(
            self.roots,
            [pytensor.Out(each.astype("float64"), borrow=True) for each in graphs],
            mode=rewrites.numba_mode().including(checks),
            on_unused_input="ignore",
        )
