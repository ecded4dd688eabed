"""A name for what a PyTensor graph computes, whatever data its shared variables hold.

Two graphs with one name share their machine code. So `_describe` lists the kinds of value that it
can write out in full, and a graph that holds anything else gets no name and is never cached.
"""

import hashlib
import sys
from collections.abc import Sequence

import numpy as np
from pytensor import config
from pytensor.graph import Constant, Op, Type, Variable
from pytensor.graph.fg import FrozenFunctionGraph
from pytensor.graph.traversal import toposort
from pytensor.misc.frozendict import frozendict

# The cache covers these packages' versions and this folder's source, so the name of one of their
# classes says what it does.
LIBRARIES = ("builtins.", "numpy.", "pymc.", "pytensor.", f"{__package__}.")
# An operation's documentation, and what it derives from its other attributes on first use.
DERIVED = {
    "__doc__",
    "__epydoc_asRoutine",
    "ufunc",
    "nfunc",
    "_lop_op_cache",
    "_rop_op_cache",
    "_inner_shape_template",
    "_inner_shape_frozen",
}
# The settings by which PyTensor types and rewrites a graph.
CODE_SETTINGS = (
    "cast_policy",
    "cycle_detection",
    "floatX",
    "on_opt_error",
    "optdb__max_use_ratio",
    "optdb__position_cutoff",
    "optimizer",
    "optimizer_excluding",
    "optimizer_including",
    "optimizer_requiring",
    "tensor__cmp_sloppy",
)


class _OpaqueError(Exception):
    """A value cannot be described in full."""


def fingerprint(
    outputs: Sequence[Variable], roots: Sequence[Variable], *context: object
) -> str | None:
    """A hash of every operation, constant and connection; None if any of them is opaque.

    `roots` are the graph's inputs, which count by their type and their place in that list.
    """
    settings = [getattr(config, name) for name in CODE_SETTINGS]
    try:
        return _hash(_graph(outputs, roots), context, settings)
    except _OpaqueError:
        return None


def _hash(*parts: object) -> str:
    return hashlib.sha256(repr(_describe(parts)).encode()).hexdigest()


def _graph(outputs: Sequence[Variable], roots: Sequence[Variable]) -> list[str]:
    names = {root: _hash("root", place, root.type) for place, root in enumerate(roots)}

    def name(variable: Variable) -> str:
        if variable in names:
            return names[variable]
        if not isinstance(variable, Constant):
            raise _OpaqueError
        return _hash(type(variable), variable.type, variable.data)

    for node in toposort(outputs, blockers=roots):
        result = _hash(node.op, [name(each) for each in node.inputs])
        names |= {each: _hash(result, each.index, each.type) for each in node.outputs}
    return [name(each) for each in outputs]


def _describe(value: object) -> object:
    """All that there is to a value, as nested lists of text."""
    if value is None or type(value) in (bool, int, float, complex, str):
        return repr(value)
    if isinstance(value, type):
        return _class_name(value)
    kind, parts = _class_name(type(value)), list[object]()
    if type(value) is np.ndarray or isinstance(value, np.generic):
        parts += [value.dtype, value.shape, hashlib.sha256(value.tobytes()).hexdigest()]
    elif isinstance(value, np.dtype) and value.kind in "biufc":
        parts += [value.str]
    elif type(value) is tuple or type(value) is list:
        parts += value
    elif isinstance(value, dict | frozendict):
        parts += value.items()
    elif isinstance(value, slice):
        parts += [value.start, value.stop, value.step]
    elif isinstance(value, Op | Type):
        # Every attribute, as `__props__` may leave some out. A custom gradient is a function.
        parts += [(k, v) for k, v in sorted(vars(value).items()) if k not in DERIVED]
    elif isinstance(value, FrozenFunctionGraph):
        parts += _graph(value.outputs, value.inputs)
    else:
        raise _OpaqueError
    return [kind, *map(_describe, parts)]


def _class_name(kind: type) -> str:
    """Only a library's own class has one: not a user's subclass, nor one that a function made."""
    module, name = kind.__module__, kind.__qualname__
    if not f"{module}.".startswith(LIBRARIES):
        raise _OpaqueError
    if getattr(sys.modules.get(module), name, None) is not kind:
        raise _OpaqueError
    return f"{module}.{name}"
