"""A PyMC model's density and quantities, as functions of many unconstrained points at once."""

import time
import warnings
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from itertools import pairwise
from math import prod

import numpy as np
import pymc as pm
import pytensor
import pytensor.tensor as pt
from pymc.logprob.utils import local_check_parameter_to_ninf_switch
from pytensor.compile import Mode
from pytensor.graph import graph_replace, rewrite_graph
from pytensor.graph.rewriting.basic import in2out

from bayesbook.analytic.rows import Array
from bayesbook.analytic.solvers.budget import Budget
from bayesbook.models.sampler.compiling import float64
from bayesbook.models.sampler.preconditioning import cut
from bayesbook.models.variables import Tensor

INTERPRETED = Mode("py", None)
# What an operation raises at a point outside its domain, as a singular matrix or a bad index.
OUTSIDE = (np.linalg.LinAlgError, ArithmeticError, IndexError, ValueError)
BLOCK_SECONDS = 0.05  # blocks of rows grow until one takes this long


class Batched:
    """A graph of some `inputs`, compiled as a loop over rows that hold them side by side.

    What depends only on the `shared` inputs, such as a Gaussian process's Cholesky factor, is
    computed once for each run of rows in which they are equal. The budget is checked between
    blocks of rows, whose size changes no result. Compiling does not count against it.
    """

    def __init__(
        self,
        graph: Callable[[], Tensor],
        inputs: Mapping[Tensor, tuple[int, ...]],
        width: int,
        get_budget: Callable[[], Budget],
        shared: Sequence[Tensor] = (),
    ) -> None:
        self.get_budget, self.block_size = get_budget, 1
        self.graph, self.inputs, self.width, self.shared = graph, inputs, width, set(shared)
        sizes = [prod(shape) for shape in inputs.values()]
        self.is_shared = np.repeat([each in self.shared for each in inputs], sizes).astype(bool)

    @cached_property
    def function(self) -> Callable[..., Array]:
        with self.get_budget().pause_clock():
            return self._compile_graph()

    @float64()
    def _compile_graph(self) -> Callable[..., Array]:
        graph, rows, common = self.graph(), pt.matrix("rows"), pt.vector("common")

        def one(row: Tensor, common: Tensor) -> Tensor:
            swaps: dict[Tensor, Tensor] = {}
            for source, is_shared in ((row, False), (common, True)):
                own = {
                    k: shape for k, shape in self.inputs.items() if (k in self.shared) == is_shared
                }
                pieces = zip(own, cut(source, [*own.values()]), strict=True)
                swaps |= {each: piece.astype(each.dtype) for each, piece in pieces}
            return graph_replace(graph, swaps, strict=False).astype("float64").ravel()

        looped = pytensor.scan(one, [rows], non_sequences=[common], return_updates=False)
        with warnings.catch_warnings(), pytensor.config.change_flags(numba__fastmath=False):
            warnings.filterwarnings("ignore", "Numba will use object mode")  # slower, but right
            function: Callable[..., Array] = pytensor.function(
                [rows, common], looped, on_unused_input="ignore", trust_input=True
            )
            self._guarded(
                function, np.zeros((1, (~self.is_shared).sum())), np.zeros(self.is_shared.sum())
            )
        return function

    def __call__(self, points: Array) -> Array:
        """(m, width). A row is NaN if the graph cannot be computed there."""
        if not len(points):
            return np.zeros((0, self.width))
        if not self.shared:
            return self._evaluate_blocks(np.ascontiguousarray(points, float), np.zeros(0))
        rows, common = (points.compress(each, axis=1) for each in (~self.is_shared, self.is_shared))
        if (common == common[:1]).all():
            return self._evaluate_blocks(rows, common[0])
        starts = np.flatnonzero((common[1:] != common[:-1]).any(axis=1)) + 1
        spans = pairwise([0, *starts, len(points)])
        return np.concatenate([self._evaluate_blocks(rows[a:b], common[a]) for a, b in spans])

    def _evaluate_blocks(self, rows: Array, common: Array) -> Array:
        function, budget, blocks = self.function, self.get_budget(), []
        while len(rows):
            budget.check()
            began = time.monotonic()
            blocks.append(self._guarded(function, rows[: self.block_size], common))
            rows = rows[self.block_size :]
            if len(rows) and time.monotonic() - began < BLOCK_SECONDS:
                self.block_size *= 2
        return blocks[0] if len(blocks) == 1 else np.concatenate(blocks)

    def _guarded(self, function: Callable[..., Array], rows: Array, common: Array) -> Array:
        try:
            return function(rows, common)
        except OUTSIDE:
            if len(rows) == 1:
                return np.full((1, self.width), np.nan)
            return np.concatenate(
                [self._guarded(function, each, common) for each in np.array_split(rows, 2)]
            )


def stabilize_log_density(log_density: Tensor) -> Tensor:
    """Return `log_density`, stabilised. It is −∞, and no error, where a parameter is invalid."""
    checks = in2out(local_check_parameter_to_ninf_switch)
    return rewrite_graph(log_density, ["canonicalize", "stabilize"], checks, clone=True)


def flat(tensors: Sequence[Tensor]) -> Tensor:
    return pt.concatenate([pt.zeros(0), *(each.astype("float64").ravel() for each in tensors)])


def compute_shapes(tensors: Sequence[Tensor]) -> list[tuple[int, ...]]:
    """Return the shape of each tensor, inferred from its graph with no array allocated."""
    shapes = rewrite_graph(
        [tensor.shape for tensor in tensors], ["ShapeOpt", "canonicalize"], clone=True
    )
    return [tuple(shape.tolist()) for shape in interpreted([], shapes)()]


def interpreted(inputs: Sequence[Tensor], outputs: Sequence[Tensor]) -> Callable[..., list[Array]]:
    """A function that takes no time to compile, for what is computed only a few times."""
    function = pm.compile(
        inputs, outputs, random_seed=0, mode=INTERPRETED, on_unused_input="ignore"
    )

    def quietly(*values: Array) -> list[Array]:
        with np.errstate(all="ignore"):
            return [np.asarray(each) for each in function(*values)]

    return quietly
