"""The two C functions that nutpie calls. They join a model's kernels, and serve every model.

With u = T(z) the change of variables, and g the gradient of the model's log density at u,

    log p(z) = log prior(u) + log likelihood(u) + log |T′(z)|
    ∇ log p(z) = ∇_z [g · T(z) + log |T′(z)|].

The gradient of that bracket with respect to g is u itself, so one kernel serves both ways.
"""

import math
from collections.abc import Callable
from functools import partial

import numba
import numpy as np
from numba.extending import register_jitable

from bayesbook.analytic.rows import Array
from bayesbook.models.sampler.cache import Source
from bayesbook.models.sampler.pointers import call

# A plan lists, for each of these, the address of its kernel and that of its table.
LIKELIHOOD, PRIOR, CHANGE, OUTPUTS = range(4)
# To nutpie, a status above 0 is a divergence, and one below 0 ends the run.
DIVERGED, FAILED = 1, -2


def log_density(size: int, z: Array, gradient: Array, value: Array, plan: Array) -> int:
    work = np.empty((4, 2 * size + 1))
    z_and_g, change, prior, likelihood = work[0], work[1], work[2], work[3]
    for i in range(size):
        z_and_g[i], z_and_g[size + i] = z[i], 0
    u = change[1 + size :].ctypes.data  # after the log Jacobian and the gradient for z
    if (
        _run(plan, CHANGE, z_and_g.ctypes.data, change.ctypes.data)
        or _run(plan, PRIOR, u, prior.ctypes.data)
        or _run(plan, LIKELIHOOD, u, likelihood.ctypes.data)
    ):
        return DIVERGED
    for i in range(size):
        z_and_g[size + i] = prior[1 + i] + likelihood[1 + i]
    if _run(plan, CHANGE, z_and_g.ctypes.data, change.ctypes.data):
        return DIVERGED
    value[0] = prior[0] + likelihood[0] + change[0]
    finite = math.isfinite(value[0])
    for i in range(size):
        gradient[i] = change[1 + i]
        finite &= math.isfinite(gradient[i])
    return 0 if finite else DIVERGED


def expand(size: int, outputs_size: int, z: Array, outputs: int, plan: Array) -> int:
    work = np.empty((2, 2 * size + 1))
    z_and_g, change = work[0], work[1]
    for i in range(size):
        z_and_g[i], z_and_g[size + i] = z[i], 0
    if _run(plan, CHANGE, z_and_g.ctypes.data, change.ctypes.data):
        return FAILED
    return FAILED if _run(plan, OUTPUTS, change[1 + size :].ctypes.data, outputs) else 0


@register_jitable  # type: ignore[untyped-decorator]
def _run(plan: Array, kernel: int, inputs: int, outputs: int) -> int:
    status: int = call(plan[2 * kernel], inputs, outputs, plan[2 * kernel + 1])
    return status


def _source(body: Callable[..., int], arguments: str) -> Source:
    text = "def function(a, b, c, d, e):\n    return body(a, b, c, d, e)\n"
    return Source(f"int64({arguments}, CPointer(intp))", text, partial(_names, body), body.__name__)


def _names(body: Callable[..., int]) -> dict[str, object]:
    return {"body": numba.njit(body, inline="always")}


DOUBLES = "CPointer(float64)"
LOG_DENSITY = _source(log_density, f"intp, {DOUBLES}, {DOUBLES}, {DOUBLES}")
EXPAND = _source(expand, f"intp, intp, {DOUBLES}, intp")
