"""The two classic samplers, small enough to read, and to break on purpose.

Each runs several chains at once from `start` (chains, dim), and returns (chains, draws, dim).
"""

from collections.abc import Callable

import numpy as np
from numpy.random import Generator

from bayesbook.analytic.rows import Array

type Function = Callable[[Array], Array]


def metropolis(logp: Function, start: Array, step: float, draws: int, rng: Generator) -> Array:
    """Propose a random jump, and accept it with probability min(1, p(new) / p(old))."""
    x, path = start, []
    for _ in range(draws):
        new = rng.normal(x, step)
        accept = np.log(rng.random(len(x))) < logp(new) - logp(x)
        x = np.where(accept[:, None], new, x)
        path.append(x)
    return np.stack(path, axis=1)


def leapfrog(grad: Function, x: Array, v: Array, step: float, steps: int) -> tuple[Array, Array]:
    """Move a ball at x with velocity v over the landscape −log p: half a push, a move, and half."""
    for _ in range(steps):
        v = v + step / 2 * grad(x)
        x = x + step * v
        v = v + step / 2 * grad(x)
    return x, v


def hamiltonian(
    logp: Function | None,
    grad: Function,
    start: Array,
    step: float,
    steps: int,
    draws: int,
    rng: Generator,
) -> Array:
    """Kick the ball, let it roll, and accept with probability min(1, exp(−gain in energy)).

    Without `logp` every move is accepted, which is the mistake of an unadjusted sampler.
    """
    x, path = start, []
    for _ in range(draws):
        v = rng.standard_normal(x.shape)
        new, new_v = leapfrog(grad, x, v, step, steps)
        gain = logp(x) - logp(new) + (new_v**2 - v**2).sum(axis=1) / 2 if logp else 0
        x = np.where((np.log(rng.random(len(x))) < -gain)[:, None], new, x)
        path.append(x)
    return np.stack(path, axis=1)
