"""A kernel computes what PyTensor's Python code does, and reports what it cannot compute."""

import ctypes

import numba
import numpy as np
import pytensor
import pytensor.tensor as pt
import pytest
from pytensor.link.numba.dispatch import numba_funcify
from pytensor.raise_op import Assert
from pytest import approx

from bayesbook.models.sampler import cache, pointers
from bayesbook.models.sampler.compiling import UNCOMPILED
from bayesbook.models.sampler.kernels import Kernel
from bayesbook.models.sampler.reuse import shared_functions

A, B = pt.tensor(shape=()), pt.tensor(shape=(3,))
POINT = np.array([0.7, -1.0, 0.5, 2.0])


def compiled(outputs, objective=None):
    kernel = Kernel([A, B], outputs, objective, lambda v: v.type(), check_bounds=True)
    (function,) = cache.compiled([kernel.source])

    def run(size, point=POINT):
        found = np.full(size + 1, np.nan)
        table = kernel.table(size, {v: v.get_value(borrow=True) for v in kernel.data})
        pointer = table.ctypes.data_as(ctypes.POINTER(ctypes.c_ssize_t))
        status = function.ctypes(point.ctypes.data, found.ctypes.data, pointer)
        assert np.isnan(found[-1]), "it wrote past its outputs"
        return status, found[:-1]

    return run


def test_values_and_gradients_follow_data_of_any_length_and_type():
    x, rows = pytensor.shared(np.ones((2, 3))), pytensor.shared(np.zeros(2, "int32"))
    joined = pt.concatenate([B, A[None]])
    objective = pt.sin(x @ B + A).sum() + (joined[rows] ** 2).sum()
    outputs = [objective, pt.outer(B, joined).T, A > 0]
    slow = pytensor.function([A, B], [*outputs, *pt.grad(objective, [A, B])], UNCOMPILED)
    run, rng = compiled(outputs, objective), np.random.default_rng(0)
    for length in (0, 1, 7):
        x.set_value(rng.normal(size=(length, 3)))
        rows.set_value(rng.integers(4, size=length, dtype="int32"))
        expected = np.concatenate(slow(POINT[0], POINT[1:]), axis=None)
        assert run(len(expected)) == (0, approx(expected, rel=1e-13))


def test_an_error_or_a_wrong_size_is_a_status():
    run = compiled([Assert()(B, A > 0)[B > 0]])
    assert run(2) == (0, approx([0.5, 2]))
    assert [run(2, -POINT)[0], run(1)[0], run(3)[0]] == [1, 1, 1]


@pytest.mark.parametrize("array", [np.array(3.0), np.arange(6.0).reshape(2, 3).T])
def test_arrays_of_any_layout_are_stored_in_order(array):
    signature = numba.types.Array(numba.float64, array.ndim, "A"), numba.intp
    store = numba.njit(signature)(lambda values, address: pointers.store(values, address))
    found = np.zeros(array.size)
    assert store(array, found.ctypes.data) == found.ctypes.data + found.nbytes
    assert found.tolist() == array.ravel().tolist()


def test_equal_operations_share_a_function_and_pytensor_is_left_as_it_was():
    nodes = [each.owner for each in (pt.exp(B), pt.exp(2 * B), pt.log(B), pt.exp(A))]
    usual = dict(numba_funcify.registry)

    with shared_functions():
        first, same, other, scalar = (numba_funcify(node.op, node=node) for node in nodes)

    assert first is same
    assert len({first, other, scalar}) == 3
    assert numba_funcify.registry == usual
