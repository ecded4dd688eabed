"""The latent unknowns given the hyperparameters h: their mode, its curvature, and draws."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from scipy import special

from bayesbook.analytic.rows import Array
from bayesbook.analytic.solvers.sparse_hessian import Cholesky, Pattern
from bayesbook.analytic.solvers.target import Target

STEP = 1e-3  # of the differences that give the Hessian, in conditional sds
MOST_NEWTON_STEPS = 60
SHORTER = 4.0 ** -np.arange(1, 9)
GRID = 3 * np.sinh(np.linspace(-2.1, 2.1, 41))  # along an axis, in Laplace's sds
GUARDED, GUARD_NU = 8, 4.0  # one draw in 8 comes from a Student-t, against tails that are missed


@dataclass(frozen=True, eq=False)
class Laplace:
    """The Gaussian at the mode `u`, whose log integral approximates log p(h, data).

    A skewed axis has the normal `scores` that its own distribution gives each point of `GRID`.
    """

    u: Array
    cholesky: Cholesky
    log_marginal: float
    scores: Array | None = None


@dataclass(frozen=True, eq=False)
class LatentLayer:
    """The coordinates of a target that are not `hyper`. If `skewed`, their skew is followed."""

    target: Target
    hyper: Array
    pattern: Pattern
    skewed: bool = False

    @classmethod
    def of(cls, target: Target, hyper: Array, nonzero: Array) -> Self:
        return cls(target, hyper, Pattern.of(nonzero[np.ix_(~hyper, ~hyper)]))

    @cached_property
    def latent(self) -> Array:
        """The latent coordinates, in the pattern's order."""
        return np.asarray(np.flatnonzero(~self.hyper)[self.pattern.order])

    @property
    def cost(self) -> int:
        """Of one approximation, in terms. Python's own share is about that of 50,000."""
        gradients = 3 * self.pattern.gradients + self.skewed * len(GRID)
        return 50_000 + 2 * gradients * self.target.cost

    def moved(self, u: Array, steps: Array) -> Array:
        """u, with each row of steps added to its latent coordinates."""
        whole = np.zeros((len(u), len(steps)))
        whole[self.latent] = steps.T
        return np.asarray(u + whole.T)

    def gradients(self, u: Array, steps: Array) -> Array:
        assert self.target.grad
        return self.target.grad(self.moved(u, steps))[:, self.latent]

    def approximate(self, u: Array, sds: Array, tolerance: float) -> Laplace | None:
        """By Newton's method from u. `sds` say roughly how wide each latent is, given the rest."""
        if not np.isfinite(height := self.target.logp(u[None])[0]):
            return None
        for _ in range(MOST_NEWTON_STEPS):
            steps = np.maximum(STEP * sds, 1e-11 * abs(u[self.latent]))
            slopes = self.gradients(u, self.pattern.moves * steps)
            if (cholesky := self.pattern.factorised(slopes[0] - slopes[1:], steps)) is None:
                return None
            step, gain = _newton(cholesky, slopes[:1])
            trials, sds = self.moved(u, step), cholesky.diagonal**-0.5
            if gain > tolerance:
                if not (heights := self.target.logp(trials))[0] > height:
                    heights = self.target.logp(trials := self.moved(u, SHORTER[:, None] * step))
                if not heights.max() > height:
                    break
                u, height = trials[heights.argmax()], heights.max()
                # If the old curvature foresaw the new slope, it has not changed.
                step, gain = _newton(cholesky, self.gradients(u, 0 * step))
            if gain <= tolerance:
                u, height = self.moved(u, step)[0], height + gain
                break
        assert cholesky
        log_volume = len(sds) / 2 * np.log(2 * np.pi) - cholesky.log_determinant
        laplace = Laplace(u, cholesky, height + log_volume)
        if not self.skewed:
            return laplace
        independent = self.pattern.banded > 0 == self.pattern.bandwidth
        return self._with_skew(laplace) if independent else self._at_the_mean(laplace)

    @cached_property
    def _probes(self) -> Array:
        signs = np.random.default_rng(0).choice([-1.0, 1.0], (len(self.latent), len(GRID) // 2))
        return np.hstack([signs, -signs])

    def _at_the_mean(self, laplace: Laplace) -> Laplace:
        """Skew moves the mean off the mode, to where the gradient is zero on average."""
        steps = laplace.cholesky.solve_transposed(self._probes).T
        slopes = self.gradients(laplace.u, steps).mean(axis=0, keepdims=True)
        step, gain = _newton(laplace.cholesky, slopes)
        if not gain < len(self.latent) / 2:
            return laplace
        return replace(
            laplace, u=self.moved(laplace.u, step)[0], log_marginal=laplace.log_marginal + gain
        )

    def _with_skew(self, laplace: Laplace) -> Laplace:
        """Integrate each independent latent along its own axis. One gradient serves all of them."""
        n, scales = self.pattern.banded, 1 / laplace.cholesky.band[0]
        steps = np.zeros((len(GRID), len(self.latent)))
        steps[:, :n] = np.outer(GRID, scales)
        slopes = self.gradients(laplace.u, steps)[:, :n] * scales
        slopes = np.clip(np.where(np.isnan(slopes), -1e3 * GRID[:, None], slopes), -1e3, 1e3)
        widths = np.diff(GRID)[:, None]
        heights = np.cumsum(np.r_[slopes[:1] * 0, widths * (slopes[1:] + slopes[:-1]) / 2], axis=0)
        density = np.exp(np.clip(heights - heights[len(GRID) // 2], -600, 50))
        # The trapezoid rule, with the correction that the slopes allow.
        rough = widths * (density[1:] + density[:-1]) / 2
        masses = np.maximum(rough - widths**2 / 12 * np.diff(density * slopes, axis=0), rough / 8)
        total = masses.sum(axis=0)
        below, above = np.cumsum(masses, axis=0)[:-1], np.cumsum(masses[::-1], axis=0)[-2::-1]
        scores = special.ndtri(np.minimum(below, above) / total) * np.sign(above - below + 1e-300)
        log_marginal = laplace.log_marginal + np.log(total / np.sqrt(2 * np.pi)).sum()
        return replace(laplace, log_marginal=log_marginal, scores=scores.T + 1e-6 * GRID[1:-1])

    def draw(self, laplace: Laplace, uniforms: Array) -> tuple[Array, Array]:
        """Points from uniforms (m, latents + 1), and the log of their density given h."""
        z, k = special.ndtri(uniforms[:, 1:]), len(self.latent)
        guards = slice(len(z) // GUARDED)
        z[guards] *= np.sqrt(GUARD_NU / special.chdtri(GUARD_NU, uniforms[guards, :1]))
        squares = np.einsum("ij,ij->i", z, z)
        student = special.gammaln((GUARD_NU + k) / 2) - special.gammaln(GUARD_NU / 2)
        student -= k / 2 * np.log(GUARD_NU * np.pi) + (GUARD_NU + k) / 2 * np.log1p(
            squares / GUARD_NU
        )
        normal = -squares / 2 - k / 2 * np.log(2 * np.pi)
        log_density = np.logaddexp(normal + np.log(GUARDED - 1), student) - np.log(GUARDED)
        if laplace.scores is not None:
            z[:, : len(laplace.scores)], log_slopes = _from_scores(
                z[:, : len(laplace.scores)], laplace.scores
            )
            log_density -= log_slopes
        steps = laplace.cholesky.solve_transposed(z.T).T
        return self.moved(laplace.u, steps), log_density + laplace.cholesky.log_determinant


def _newton(cholesky: Cholesky, slopes: Array) -> tuple[Array, float]:
    """Newton's step as a row, and the gain in log density that it promises."""
    whitened = cholesky.solve(slopes.T)
    return cholesky.solve_transposed(whitened).T, float((whitened**2).sum() / 2)


def _from_scores(z: Array, scores: Array) -> tuple[Array, Array]:
    """Each column of z through the broken line from its `scores` to the grid, and the log slope."""
    (axes, knots), grid = scores.shape, GRID[1:-1]
    offsets = 100.0 * np.arange(axes)  # which lay all the axes' scores on one ascending line
    places = np.searchsorted(
        (scores + offsets[:, None]).ravel(), (np.clip(z, -49, 49) + offsets).T
    ).T
    piece = np.clip(places - knots * np.arange(axes) - 1, 0, knots - 2)
    start, end = (scores[np.arange(axes), piece + side] for side in (0, 1))
    slopes = np.diff(grid)[piece] / (end - start)
    return grid[piece] + slopes * (z - start), np.log(slopes).sum(axis=1)
