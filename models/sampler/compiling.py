"""Turning a PyMC model into nutpie's compiled form, once for all data of one shape.

The likelihood, the prior, the change of variables and the outputs are compiled apart, each as a
kernel. A new prior then leaves the other three as they are, and the four can share the cores.
"""

import ctypes
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from math import prod

import numpy as np
import pymc as pm
import pytensor.tensor as pt
from pytensor import config, function, shared
from pytensor.compile import Mode, SharedVariable
from pytensor.graph import clone_replace
from pytensor.graph.traversal import ancestors

from bayesbook.analytic.errors import InputError
from bayesbook.analytic.rows import Array
from bayesbook.models.sampler import cache, callbacks
from bayesbook.models.sampler.kernels import SMALL, Kernel
from bayesbook.models.sampler.lazy_imports import CompiledPyMCModel
from bayesbook.models.sampler.preconditioning import Preconditioner
from bayesbook.models.variables import Tensor

# For graphs that run once or twice. PyTensor's own "FAST_COMPILE" starts by building a C module.
UNCOMPILED = Mode("py", "fast_compile")
LOG_DENSITY = ctypes.CFUNCTYPE(ctypes.c_int64, ctypes.c_uint64, *[ctypes.c_void_p] * 4)
EXPAND = ctypes.CFUNCTYPE(ctypes.c_int64, *[ctypes.c_uint64] * 2, *[ctypes.c_void_p] * 3)


@contextmanager
def float64() -> Iterator[None]:
    """Build graphs in double precision, whatever PyTensor's `floatX` is for the user's own code."""
    with config.change_flags(floatX="float64", warn_float64="ignore"):
        yield


def can_start(compiled: CompiledPyMCModel, z: Array) -> bool:
    """nutpie's rule: the log density and its gradient are finite at z, and no slope is zero."""
    gradient = np.empty(len(z))
    arrays = np.ascontiguousarray(z, float), gradient, np.empty(1), compiled.user_data
    log_density = LOG_DENSITY(compiled.compiled_logp_func.address)
    return not log_density(len(z), *(each.ctypes.data for each in arrays)) and bool(gradient.all())


def expanded(compiled: CompiledPyMCModel, z: Array) -> dict[str, Array]:
    """What nutpie would record for a draw at z. It is NaN if it cannot be computed."""
    shapes = [tuple(shape) for shape in compiled.shapes.values()]
    ends = np.cumsum([prod(shape) for shape in shapes])
    arrays = np.ascontiguousarray(z, float), np.full(ends[-1], np.nan), compiled.user_data
    expand = EXPAND(compiled.compiled_expand_func.address)
    expand(len(z), ends[-1], *(each.ctypes.data for each in arrays))
    pieces = zip(compiled.shapes, shapes, np.split(arrays[1], ends[:-1]), strict=True)
    return {name: piece.reshape(shape) for name, shape, piece in pieces}


def require_float64(model: pm.Model) -> None:
    if single := [rv for rv in model.basic_RVs if rv.dtype in ("float16", "float32")]:
        raise InputError(
            f"{single[0].name} was built in {single[0].dtype}, whose rounding can shift the "
            'posterior; build the model under pytensor.config.change_flags(floatX="float64")'
        )


class Compiled:
    """A model's log density and its `outputs`, as machine code that takes the data as arguments.

    An array with a value for each row may change its length. The other shapes are compiled in.
    """

    def __init__(
        self,
        model: pm.Model,
        outputs: list[Tensor],
        units: Preconditioner,
        changing: Collection[str] = (),
    ) -> None:
        self.units = units
        self.numbers = {name: shared(np.asarray(v, float)) for name, v in units.numbers.items()}
        terms = [*model.basic_RVs, *model.potentials]
        of_prior = [v for v in terms if hasattr(v.tag, "priors")]
        others = [v for v in terms if not hasattr(v.tag, "priors")]
        graphs = [model.logp(part) if part else pt.zeros(()) for part in (others, of_prior)]
        graphs += model.replace_rvs_by_values(outputs)
        u = [pt.tensor(shape=shape) for shape in units.shapes]
        placed = {v: each.astype(v.dtype) for v, each in zip(model.value_vars, u, strict=True)}
        likelihood, prior, *outputs = graphs = clone_replace(graphs, placed)
        z, g = (pt.vector(shape=(units.size,)) for _ in range(2))
        moved, log_jacobian = units.change(model, z, self.numbers)

        arrays = [v for v in ancestors(graphs) if isinstance(v, SharedVariable) and _is_array(v)]
        self.cells = sum(prod(_shape(v)) for v in arrays)
        # The outputs' shapes are compiled in, and so are those of the arrays that they depend on.
        self.sizing = {*ancestors(outputs), *self.numbers.values()}
        fixed = self.sizing | {*model.dim_lengths.values()}
        self.lengths = [
            v
            for v in arrays
            if v.ndim == 0 and v.dtype != "float64" and v in fixed and v.name not in changing
        ]
        self.shapes = _shapes(u, outputs, units)
        options = self._stand_in, model.check_bounds
        self.kernels = [
            Kernel(u, [likelihood], likelihood, *options),
            Kernel(u, [prior], prior, *options),
            Kernel([z, g], [log_jacobian], (g * moved).sum() + log_jacobian, *options),
            Kernel(u, outputs, None, *options),
        ]
        self.small = all(kernel.small for kernel in self.kernels)
        sources = [each.source for each in self.kernels]
        *self.functions, self.log_density, self.expand = cache.compiled(
            [*sources, callbacks.LOG_DENSITY, callbacks.EXPAND]
        )

    def with_data(
        self, data: Mapping[str, Array], numbers: Mapping[str, Array]
    ) -> CompiledPyMCModel:
        """nutpie's model, with new values for any `pm.Data` and for the change of variables."""
        given = {variable: numbers[name] for name, variable in self.numbers.items()}
        values = {}
        for v in {v for kernel in self.kernels for v in kernel.data}:
            value = given[v] if v in given else data.get(v.name, v.get_value(borrow=True))
            value = np.array(value, v.dtype, order="C")
            values[v] = value.reshape(_shape(v)) if self._is_fixed(v) else value
            if values[v].ndim != v.ndim:
                raise ValueError(f"{v.name} must have {v.ndim} dimensions, got {value.ndim}")
        size, widths = self.units.size, [prod(shape) for shape in self.shapes]
        sizes = 1 + size, 1 + size, 1 + 2 * size, sum(widths)
        tables = [kernel.table(n, values) for kernel, n in zip(self.kernels, sizes, strict=True)]
        plan = [(f.address, t.ctypes.data) for f, t in zip(self.functions, tables, strict=True)]
        names = [f"output{index}" for index in range(len(self.shapes))]
        return CompiledPyMCModel(
            compiled_logp_func=self.log_density,
            compiled_expand_func=self.expand,
            user_data=np.array(plan, np.intp),
            shared_data={"kept alive": (values, tables, self.functions)},
            shared_var_keys={},
            n_expanded=sum(widths),
            shape_info=(names, None, self.shapes),
            _n_dim=size,
            _shapes=dict(zip(names, self.shapes, strict=True)),
            **dict.fromkeys(("dims", "_coords", "initial_point_func", "logp_func", "expand_func")),
        )

    def _is_fixed(self, variable: Tensor) -> bool:
        short = max(_shape(variable), default=0) <= min(self.units.size + 2, SMALL)
        return variable in self.sizing or (short and variable.dtype == "float64")

    def _stand_in(self, variable: Tensor) -> Tensor:
        """Only arrays can be arguments. A sparse matrix or the like is compiled in."""
        if variable in self.lengths or not _is_array(variable):
            return variable.type.make_constant(variable.get_value())
        shape = _shape(variable) if self._is_fixed(variable) else variable.type.shape
        return pt.tensor(dtype=variable.dtype, shape=shape)


def _shapes(u: list[Tensor], outputs: list[Tensor], units: Preconditioner) -> list[tuple[int, ...]]:
    """The outputs' shapes. Those that their types leave open are found at the origin."""
    unknown = {each: pt.as_tensor(each.shape) for each in outputs if None in each.type.shape}
    if unknown:
        evaluate = function(u, [*unknown.values()], UNCOMPILED, on_unused_input="ignore")
        pieces = np.split(units.numbers["origin"], np.cumsum([*map(prod, units.shapes)])[:-1])
        found = evaluate(*map(np.reshape, pieces, units.shapes, strict=True))
        unknown = dict(zip(unknown, found, strict=True))
    return [tuple(map(int, unknown.get(each, each.type.shape))) for each in outputs]


def _is_array(variable: Tensor) -> bool:
    return type(variable.type) is pt.TensorType


def _shape(variable: Tensor) -> tuple[int, ...]:
    return tuple(np.shape(variable.get_value(borrow=True)))
