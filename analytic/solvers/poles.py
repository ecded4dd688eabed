"""Which moments a quantity lacks because one of its denominators passes through zero.

However rare that zero is, a ratio then has no mean. So the zeros are sought far beyond the points,
and the quantities' growth beside each one gives their tail index.
"""

from collections.abc import Callable, Iterator, Mapping

import numpy as np

from bayesbook.analytic.rows import Array
from bayesbook.analytic.solvers.target import Target
from bayesbook.analytic.solvers.weighted import Weighted

AXIS_DISTANCES = 4.0 ** np.arange(13)  # in sds
BISECTION_COUNT = 50
APPROACH = np.array([1e-5, 1e-8, 1e-11])  # distances to a zero, as shares of the segment to it
MIN_GROWTH = 0.2  # as a power of the distance; a logarithm or a jump has none
MIN_SIZE = 100  # in interquartile ranges, which rounding noise does not reach
BLOCK_SIZE = 64


def compute_pole_indices(
    target: Target, marginals: Mapping[str, Weighted], points: Array
) -> dict[str, float]:
    """Return the tail index of each quantity that has a pole. `points` are posterior draws."""
    if not target.denominators:
        return {}
    centre, indices = points[target.logp(points[:BLOCK_SIZE]).argmax()], dict[str, float]()
    log_step = np.log(APPROACH[-2] / APPROACH[-1])
    for zeros in _find_zeros(target.denominators, centre, points):
        beside = (zeros + APPROACH[:, None, None] * (centre - zeros)).reshape(-1, target.dim)
        log_densities, values = (
            target.logp(beside).reshape(len(APPROACH), -1),
            target.values(beside),
        )
        # If the density falls as distance^a and x grows as distance^−b, the index is (1 + a) / b.
        mass_powers = 1 + (log_densities[-2] - log_densities[-1]) / log_step
        for label, marginal in marginals.items():
            first, second = abs(np.diff(values[label].reshape(len(APPROACH), -1), axis=0))
            growths = np.log(second / first) / log_step
            is_large = second > MIN_SIZE * (marginal.ppf(0.75) - marginal.ppf(0.25))
            is_pole = np.isfinite(mass_powers) & is_large & ~(growths < MIN_GROWTH)
            tail_indices = np.nan_to_num(mass_powers / growths)  # an overflow has the index 0
            indices[label] = np.min(tail_indices, where=is_pole, initial=indices.get(label, np.inf))
    return indices


def _find_zeros(
    denominators: Callable[[Array], Array], centre: Array, points: Array
) -> Iterator[Array]:
    """Yield blocks of points (m, dim), with one zero for each denominator that changes sign."""
    signs, axes = np.sign(denominators(centre[None])[0]), np.diag(points.std(axis=0))
    probes = np.vstack([points, *(centre + d * np.r_[axes, -axes] for d in AXIS_DISTANCES)])
    is_sought = np.ones(len(signs), bool)
    for block in np.array_split(probes, len(probes) // BLOCK_SIZE + 1):
        has_flipped = denominators(block) * signs < 0
        flipped = np.flatnonzero(is_sought & has_flipped.any(axis=0))
        is_sought[flipped] = False
        for start in range(0, len(flipped), BLOCK_SIZE):
            columns = flipped[start : start + BLOCK_SIZE]
            outer = block[has_flipped[:, columns].argmax(axis=0)]
            inner = np.broadcast_to(centre, outer.shape)
            for _ in range(BISECTION_COUNT):
                middle = (inner + outer) / 2
                own = denominators(middle)[np.arange(len(columns)), columns]
                is_inner = (own * signs[columns] > 0)[:, None]
                inner, outer = np.where(is_inner, middle, inner), np.where(is_inner, outer, middle)
            yield inner
