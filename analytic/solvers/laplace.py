"""Laplace's approximation: climb to a mode, and fit a Gaussian to the curvature there."""

import numpy as np

from bayesbook.analytic.linear.least_squares import lengths
from bayesbook.analytic.rows import Array
from bayesbook.analytic.solvers.target import Starts, Target

MOST_STEPS = 300
NEWTON_STEPS = 4.0 ** np.arange(1, -4, -1)  # as multiples of the step that the curvature asks for
FIXED_STEPS = 16.0 ** np.arange(2, -3, -1)  # in sds, for where the curvature misleads


def climb(target: Target, starts: Starts, tolerance: float = 1e-4) -> tuple[Starts, Array]:
    """Where BFGS leads from each start, with its estimate of the covariance; and the log densities.

    A climb that ends in rounding noise gets −∞.
    SciPy would take one start at a time. Here all advance together, in one call of the target.
    """
    u, factors = (each.astype(float) for each in starts)
    heights = target.logp(u)
    active = np.flatnonzero(np.isfinite(heights))
    with np.errstate(all="ignore"):  # far from a mode, anything may overflow
        slopes = target.slopes(u[active], factors[active]) if len(active) else u[:0]
        for _ in range(MOST_STEPS):
            if not len(active):
                break
            slopes = np.nan_to_num(slopes, nan=0, posinf=1e100, neginf=-1e100)
            fixed = FIXED_STEPS / lengths(slopes)[:, None]
            sizes = np.c_[np.tile(NEWTON_STEPS, (len(active), 1)), np.nan_to_num(fixed, posinf=0)]
            directions = np.einsum("sij,sj->si", factors[active], slopes)
            trials = u[active, None] + sizes[..., None] * directions[:, None]
            tried = target.logp(trials.reshape(-1, target.dim)).reshape(sizes.shape)
            best = np.arange(len(active)), tried.argmax(axis=1)
            gains = tried[best] - heights[active]
            u[active[gains > 0]] = trials[best][gains > 0]
            heights[active] = np.maximum(heights[active], tried[best])
            going = gains > max(tolerance, target.rounding)
            active, steps, before = (
                active[going],
                (sizes[best][:, None] * slopes)[going],
                slopes[going],
            )
            if len(active):
                slopes = target.slopes(u[active], factors[active])
                change = _update(steps, before - slopes)
                factors[active] += (factors[active] @ steps[..., None]) * change[:, None]
                slopes += change * (steps * slopes).sum(axis=1, keepdims=True)
    return Starts(u, factors), np.where(target.resolved(u), heights, -np.inf)


def _update(steps: Array, falls: Array) -> Array:
    """BFGS multiplies the factor by I + step aᵀ; this is a. Where no slope fell, steps double."""
    curvature, square = ((steps * each).sum(axis=1, keepdims=True) for each in (falls, steps))
    change = steps / np.sqrt(curvature * square) - falls / curvature
    is_concave = np.isfinite(change).all(axis=1, keepdims=True)
    return np.asarray(np.where(is_concave, change, steps / square))


def covariance_factor(target: Target, mode: Array, factor: Array) -> Array:
    """Refine a factor until it fits the peak. Differences over an sd make a kink look smooth."""
    for _ in range(6):
        with np.errstate(all="ignore"):
            curvature = np.nan_to_num(_curvature(target, mode, factor), nan=0, posinf=1e4)
        sizes, directions = np.linalg.eigh(curvature)
        factor = factor @ directions / np.sqrt(np.clip(abs(sizes), 0.1, 1e4))
        if sizes.min() > 0.5 and sizes.max() < 2:
            break
    return factor


def _curvature(target: Target, mode: Array, factor: Array) -> Array:
    """Minus the Hessian along the factor's columns."""
    if target.grad:
        ahead, behind = np.split(target.grad(mode + np.r_[factor.T, -factor.T] / 2) @ factor, 2)
        if np.isfinite(falls := behind - ahead).all():
            return np.asarray(falls + falls.T) / 2
    i, j = np.triu_indices(target.dim)
    steps = (factor.T[i] + factor.T[j]) / 2
    here, ahead, behind = np.split(
        target.logp(mode + np.r_[[0 * mode], steps, -steps]), [1, len(i) + 1]
    )
    along = np.zeros_like(factor)
    along[i, j] = along[j, i] = np.minimum(2 * here - ahead - behind, 1e4)
    return np.asarray(2 * along - (np.diag(along)[:, None] + np.diag(along)) / 2)


def cholesky(factor: Array) -> Array:
    """The lower-triangular L with L Lᵀ = factor factorᵀ."""
    upper = np.linalg.qr(factor.T, mode="r")
    return np.asarray(upper.T * np.sign(np.diag(upper)))
