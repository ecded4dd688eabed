"""Addresses in numba's code, as plain integers."""

from typing import Any

import numba
import numpy as np
from llvmlite import ir
from numba.extending import intrinsic, register_jitable

from bayesbook.analytic.rows import Array


@intrinsic  # type: ignore[untyped-decorator]
def at(typing_context: Any, address: Any) -> Any:
    """An address as a pointer."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.inttoptr(arguments[0], context.get_value_type(numba.types.voidptr))

    return numba.types.voidptr(numba.intp), generate


@intrinsic  # type: ignore[untyped-decorator]
def call(typing_context: Any, function: Any, a: Any, b: Any, c: Any) -> Any:
    """Call the C function at this address, which takes three addresses and gives a status."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        kind = ir.FunctionType(ir.IntType(64), [each.type for each in arguments[1:]])
        return builder.call(builder.inttoptr(arguments[0], kind.as_pointer()), arguments[1:])

    return numba.int64(*[numba.intp] * 4), generate


@register_jitable  # type: ignore[untyped-decorator]
def store(array: Array, address: int) -> int:
    """Copy an array there as doubles, and give the address after it."""
    for index in np.ndindex(array.shape):  # numba's `flat` misreads some arrays of no dimensions
        numba.carray(at(address), 1, np.float64)[0] = array[index]
        address += 8
    return address
