"""The evidence by brute force, which works in a few dimensions and no more."""

from collections.abc import Callable

import numpy as np
from scipy.special import logsumexp

from bayesbook.analytic.rows import Array


def log_integral(
    log_density: Callable[[Array], Array], box: list[tuple[float, float]], points: int
) -> float:
    """log Σ density × cell volume, over `points` cells along each side of the box.

    `log_density` takes the cells' centres, shaped (pointsᵈ, d).

    >>> round(log_integral(lambda x: np.log(2 * x[:, 0]), [(0, 1)], points=4), 12)
    0.0
    """
    centres = [low + (high - low) * (np.arange(points) + 0.5) / points for low, high in box]
    cells = np.stack(np.meshgrid(*centres), axis=-1).reshape(-1, len(box))
    log_volume = sum(np.log((high - low) / points) for low, high in box)
    return float(logsumexp(log_density(cells)) + log_volume)
