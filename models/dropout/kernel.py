"""Backpropagation, Adam and repeated passes for the dropout network, compiled by numba.

A step on 128 rows is a few microseconds of arithmetic, far less than Python would spend on
calling it, so whole runs of steps are compiled. The random numbers are drawn outside, by NumPy.

All layers share flat float32 arrays. With `widths = [inputs, hidden, ..., 1]`:

- `theta` holds each layer's matrix (outputs, inputs + 1) in turn; the last column is the bias;
- `units` (units, batch) holds each layer's inputs in turn, then a row of ones for its bias;
- `uniforms` (units, batch) holds uniform 16-bit numbers, and a unit is dropped if its number is
  below `rate × UINT16_RANGE`.
"""

from collections.abc import Callable
from typing import cast

import numba
import numpy as np

from bayesbook.analytic.rows import Array

UINT16_RANGE = 2**16
ZERO, ONE = np.float32(0), np.float32(1)
BETA1, BETA2, EPSILON = np.float32(0.9), np.float32(0.999), np.float32(1e-8)
# Decay drives unused weights towards subnormal numbers, on which many processors crawl.
NEGLIGIBLE = np.float32(1e-15)


def _compiled[F: Callable[..., None]](function: F) -> F:
    return cast(F, numba.njit(cache=True, nogil=True, fastmath=True, error_model="numpy")(function))


@_compiled
def gradient(
    theta: Array,
    widths: Array,
    rates: Array,
    y: Array,
    uniforms: Array,
    units: Array,
    errors: Array,
    out: Array,
) -> None:
    """Write to `out` the gradient of ½ mean (f(x) − y)², for x in the first rows of `units`."""
    batch, row, at = len(y), 0, 0
    for layer in range(len(rates)):
        n_in, n_out = widths[layer] + 1, widths[layer + 1]
        cut, scale = np.uint16(rates[layer] * UINT16_RANGE), np.float32(1 / (1 - rates[layer]))
        floor = ZERO if layer else np.float32(-3e38)  # ReLU, on all but the inputs
        for unit in range(row, row + n_in - 1):
            values, random = units[unit], uniforms[unit]
            for i in range(batch):
                values[i] = max(values[i], floor) * (scale if random[i] >= cut else ZERO)
        weights = theta[at : at + n_out * n_in].reshape(n_out, n_in)
        np.dot(weights, units[row : row + n_in], units[row + n_in : row + n_in + n_out])
        row, at = row + n_in, at + n_out * n_in

    for i in range(batch):
        errors[row, i] = (units[row, i] - y[i]) / np.float32(batch)

    for layer in range(len(rates) - 1, -1, -1):
        n_in, n_out = widths[layer] + 1, widths[layer + 1]
        above = errors[row : row + n_out]
        row, at = row - n_in, at - n_out * n_in
        np.dot(above, units[row : row + n_in].T, out[at : at + n_out * n_in].reshape(n_out, n_in))
        if layer:
            weights = theta[at : at + n_out * n_in].reshape(n_out, n_in)
            np.dot(weights.T, above, errors[row : row + n_in])
            scale = np.float32(1 / (1 - rates[layer]))
            for unit in range(row, row + n_in - 1):
                values, error = units[unit], errors[unit]
                for i in range(batch):  # a unit that is off or dropped passes nothing back
                    error[i] *= scale if values[i] > ZERO else ZERO


@_compiled
def adam_steps(
    state: Array,
    widths: Array,
    rates: Array,
    decay: Array,
    x: Array,
    y: Array,
    batches: Array,
    uniforms: Array,
    step_sizes: Array,
    units: Array,
) -> None:
    """Take an Adam step on ½ mean (f(x) − y)² + Σ decay × theta² for each row of `batches`.

    The rows of `state` are theta and the running means of its gradient and squared gradient.
    """
    theta, first, second = state[0], state[1], state[2]
    errors, grad = np.empty_like(units), np.empty_like(theta)
    targets = np.empty(batches.shape[1], np.float32)
    for step in range(len(batches)):
        for i in range(len(targets)):
            row = batches[step, i]
            targets[i] = y[row]
            for column in range(x.shape[1]):
                units[column, i] = x[row, column]
        gradient(theta, widths, rates, targets, uniforms[step], units, errors, grad)
        size = step_sizes[step]
        for k in range(len(theta)):
            g = grad[k] + np.float32(2) * decay[k] * theta[k]
            m = BETA1 * first[k] + (ONE - BETA1) * g
            v = max(BETA2 * second[k] + (ONE - BETA2) * g * g, NEGLIGIBLE * NEGLIGIBLE)
            moved = theta[k] - size * m / (np.sqrt(v) + EPSILON)
            first[k], second[k] = m if abs(m) > NEGLIGIBLE else ZERO, v
            theta[k] = moved if abs(moved) > NEGLIGIBLE else ZERO


@_compiled
def repeat_passes(theta: Array, widths: Array, dropped: Array, units: Array, out: Array) -> None:
    """Write to `out[t]` the output with the units `dropped[t]` left out, for x as in `gradient`.

    Here `theta` is already divided by 1 − rate. A layer's output is its `whole` output less the
    share of its few dropped inputs, and `whole` stands until an earlier layer's mask changes.
    """
    whole, gone = np.empty_like(units), np.empty(len(units), np.int64)
    for t in range(len(dropped)):
        row, at, stale = 0, 0, t == 0
        for layer in range(len(widths) - 1):
            n_in, n_out = widths[layer] + 1, widths[layer + 1]
            weights, top = theta[at : at + n_out * n_in].reshape(n_out, n_in), row + n_in
            if stale and n_out == 1:  # BLAS is quicker with a vector than with a one-row matrix
                np.dot(weights[0], units[row:top], whole[top])
            elif stale:
                np.dot(weights, units[row:top], whole[top : top + n_out])
            count = 0
            for unit in range(row, top):
                gone[count] = unit
                count += dropped[t, unit]
                stale |= dropped[t, unit] != dropped[t - 1, unit]
            last = layer == len(widths) - 2
            for j in range(n_out if stale or last else 0):
                values, start = out[t] if last else units[top + j], whole[top + j]
                for i in range(len(values)):
                    values[i] = start[i]
                for k in range(count):
                    weight, source = weights[j, gone[k] - row], units[gone[k]]
                    for i in range(len(values)):
                        values[i] -= weight * source[i]
                for i in range(0 if last else len(values)):
                    values[i] = max(values[i], ZERO)
            row, at = top, at + n_out * n_in
