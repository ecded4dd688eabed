"""Ancestral sampling of a diffusion model: start from noise and step back to the data."""

from collections.abc import Callable

import numpy as np

from bayesbook.analytic.rows import Array

type Step = Callable[[int, Array], tuple[Array, Array, Array]]
"""Given t and xₜ (n,), a mixture of k Gaussians for xₜ₋₁: weights, means and sds, each (n, k)."""


def sample(step: Step, steps: int, size: int, rng: np.random.Generator) -> Array:
    """Draw pure noise, then each xₜ₋₁ given xₜ. Row t of the result holds xₜ."""
    path = np.empty((steps + 1, size))
    path[steps] = rng.standard_normal(size)
    for t in range(steps, 0, -1):
        weights, means, sds = np.broadcast_arrays(*step(t, path[t]))
        chosen = np.arange(size), rng.multinomial(1, weights).argmax(axis=1)
        path[t - 1] = rng.normal(means[chosen], sds[chosen])
    return path
