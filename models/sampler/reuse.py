"""One numba function for each kind of operation, however often it occurs.

PyTensor makes a new function for every node of a graph, and numba would compile each `+` anew.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from pytensor.graph import Apply, Op
from pytensor.link.numba.dispatch.basic import (
    numba_funcify,
    numba_funcify_and_cache_key,
    numba_funcify_default_op_cache_key,
)

_functions: dict[object, Callable[..., object]] = {}


@contextmanager
def shared_functions() -> Iterator[None]:
    """Within this, nodes share a function if PyTensor's own cache would give them the same."""
    keyed = {*numba_funcify_and_cache_key.registry, *numba_funcify_default_op_cache_key.registry}
    usual = {kind: numba_funcify.registry[kind] for kind in keyed if issubclass(kind, Op)}
    try:
        for kind in usual:
            numba_funcify.register(kind, _shared)
        yield
    finally:
        for kind, funcify in usual.items():
            numba_funcify.register(kind, funcify)


def _shared(op: Op, node: Apply, **options: object) -> Callable[..., object]:
    function: Callable[..., object]
    function, key = numba_funcify_and_cache_key(op, node=node, **options)
    types = tuple(each.type for each in (*node.inputs, *node.outputs))
    return _functions.setdefault((op, key, types), function) if key else function
