"""The triangle of a QR factorisation, taken a block of rows at a time."""

from collections.abc import Callable
from contextlib import nullcontext

import numpy as np
from scipy import linalg
from threadpoolctl import threadpool_limits

from bayesbook.analytic.rows import Array

CANCELLED = 1e-6  # a column's share that the earlier ones leave, below which rounding could show
NARROW = 100  # with fewer columns, BLAS's threads only get in each other's way
TALL = 100_000  # with fewer rows, it takes longer to turn them off than it saves

type Write = Callable[[slice, Array], None]
"""Puts some rows of a table into the array that it is given."""


def triangle(rows: Array) -> Array:
    """The square R of rows = QR, with no negative number on its diagonal."""
    count, size = rows.shape
    if count > 4 * size > 0:
        return tall_triangle(count, size, lambda block, out: np.copyto(out, rows[block]))
    r = np.zeros((size, size))
    if rows.size:
        r[:count] = _factorised(np.array(rows, float, order="F"))
    return r


def tall_triangle(count: int, size: int, write: Write) -> Array:
    """The same for a table (count, size) that is never held whole.

    Rounding builds up over many rows, and can swamp the residual of a column that the earlier ones
    all but determine. So a second pass factorises that residual, and the fit is then added back.
    """
    r = _in_blocks(count, size, write)
    lengths, residuals = abs(r).max(axis=0), r.diagonal()
    if not (cancelled := residuals < CANCELLED * lengths).any():
        return r
    free, fit = ~cancelled & (residuals > 0), np.zeros((size, cancelled.sum()))
    fit[free] = linalg.solve_triangular(r[free][:, free], r[free][:, cancelled], check_finite=False)
    fit *= lengths @ abs(fit) < 100 * lengths[cancelled]  # huge terms would add their own rounding

    def write_residuals(block: slice, out: Array) -> None:
        write(block, out)
        out[:, cancelled] -= out @ fit

    r = _in_blocks(count, size, write_residuals)
    r[:, cancelled] += r @ fit
    return r


def _in_blocks(count: int, size: int, write: Write) -> Array:
    """Each block fits the processor's cache, and is stacked under the triangle so far."""
    r, step = np.zeros((size, size)), max(2000, 8 * size)
    with threadpool_limits(1) if size < NARROW and count >= TALL else nullcontext():
        for start in range(0, count, step):
            stack = np.empty((size + min(step, count - start), size), order="F")  # as LAPACK has it
            stack[:size] = r
            write(slice(start, start + step), stack[size:])
            r = _factorised(stack)
    return r


def _factorised(stack: Array) -> Array:
    """The triangle of these rows, which are overwritten."""
    size = stack.shape[1]
    r = np.triu(linalg.lapack.dgeqrf(stack, lwork=64 * size, overwrite_a=True)[0][:size])
    return np.asarray(r * np.where(np.diag(r) < 0, -1, 1)[:, None] + 0.0)
