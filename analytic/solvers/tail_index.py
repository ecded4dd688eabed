"""Which moments exist. If P(|x| > r) falls as r^−ν, those of order below the tail index ν do."""

from collections.abc import Mapping

import numpy as np
from scipy import special

from bayesbook.analytic.rows import Array
from bayesbook.analytic.solvers.poles import compute_pole_indices
from bayesbook.analytic.solvers.target import Target
from bayesbook.analytic.solvers.weighted import Weighted, resampled

MARGIN = 1.1  # a moment of an order this close to ν exists, but no sample could estimate it
FAR = np.array([1e4, 1e8])
STEEP = 1e5  # a fall in log mass between those two that no power law has
SCALE_POWERS = np.array([1, 2])  # an sd grows as the values do, a variance as their square
_UPPER = special.ndtr(np.linspace(3, 3.7, 6))
EXTREME_LEVELS = np.r_[_UPPER, 1 - _UPPER]
MOST_PROBED = 16  # quantities, those with the heaviest tails, whose extreme points are magnified


def finite_moments(
    target: Target,
    marginals: Mapping[str, Weighted],
    extremes: Mapping[str, Array],
    u: Array,
    weights: Array,
) -> dict[str, int]:
    """How many of each quantity's first two moments exist. `extremes` index its outer points u."""
    near = {k: _index(v, 0.02, 0.001) for k, v in marginals.items() if k not in target.has_variance}
    counts = dict.fromkeys(marginals, 2)
    if not near:
        return counts
    probed = np.unique([extremes[k] for k in sorted(near, key=near.__getitem__)[:MOST_PROBED]])
    with np.errstate(all="ignore"):
        of_poles = compute_pole_indices(target, marginals, resampled(u, weights, 1024))
        rays = [_magnified(target, u[probed], u, weights, factor) for factor in FAR]
        falls = np.subtract(*(target.logp(far) + log_volume for far, log_volume in rays))
        kept = np.isfinite(falls) & (falls < STEEP)
        points, falls = [far[kept] for far, _ in rays], falls[kept]
        of_rays = _compute_ray_indices(target, {k: marginals[k] for k in near}, points, falls)
        for label in near:
            index = near[label] if _is_power_law(marginals[label]) else np.inf
            index = min(index, of_poles.get(label, np.inf), of_rays.get(label, np.inf))
            counts[label] = sum(index > MARGIN * power for power in (1, 2))
    return counts


def _compute_ray_indices(
    target: Target, marginals: Mapping[str, Weighted], points: list[Array], falls: Array
) -> dict[str, float]:
    """Return the least tail index of each quantity on rays along which it would lack a moment.

    `points` has each ray's nearer and farther point, between which the log mass `falls`.
    """
    if not len(falls):
        return {}
    values, rows = [*map(target.values, points)], []
    for label, marginal in marginals.items():
        first, second = (abs(far[label] - marginal.ppf(0.5)) for far in values)
        growths = np.where(np.isinf(second), np.inf, np.log(second / first))
        rows.append(np.where((growths > 1) & (first > 0), falls / growths, np.inf))
    indices = np.array(rows)
    is_decisive = (indices <= 2 * MARGIN).any(axis=0)
    for far in points:
        if is_decisive.any():
            is_decisive[is_decisive] = target.resolved(far[is_decisive])
    return dict(zip(marginals, indices.min(axis=1, where=is_decisive, initial=np.inf), strict=True))


def _index(marginal: Weighted, inner: float, outer: float) -> float:
    """ν between two tail shares: the distance that a share p exceeds grows as p^(−1/ν)."""
    levels = np.array([[inner, 1 - inner], [outer, 1 - outer]])
    near, far = abs(marginal.ppf(levels) - marginal.ppf(0.5)).max(axis=1)
    return float(np.log(inner / outer) / np.log(far / near)) if far > near > 0 else np.inf


def _is_power_law(marginal: Weighted) -> bool:
    """Whether ν holds steady. It climbs for a log-normal, and jumps where a rare slab begins."""
    indices = [_index(marginal, share, share / 10) for share in (0.1, 0.01, 0.001)]
    return max(indices) < 1.5 * min(indices)


def _magnified(
    target: Target, extreme: Array, u: Array, weights: Array, factor: float
) -> tuple[Array, Array]:
    """Points far beyond any drawn, where a tail may turn heavy at last, and their log volumes.

    Each extreme point is magnified about the centre in its 1, 2, 4, ... most unusual coordinates.
    """
    low, centre, high = np.quantile(resampled(u, weights, 512), [0.25, 0.5, 0.75], axis=0)
    away = extreme - centre
    ranks = np.argsort(np.argsort(-abs(away) / (high - low)))
    moved = ranks < 2 ** np.arange((target.dim - 1).bit_length() + 1)[:, None, None]
    log_steps = np.multiply.outer(SCALE_POWERS, np.sign(away) * np.log(factor))
    steps = np.where(target.logarithmic, log_steps, away * (factor - 1))[:, None]
    log_volume = (moved & ~target.logarithmic).sum(axis=-1) * np.log(factor)
    points = (extreme + moved * steps).reshape(-1, target.dim)
    return points, np.tile(log_volume.ravel(), len(SCALE_POWERS))
