"""Densities that each have one feature which makes sampling hard.

Where a coordinate is Normal given another, its marginal is a mixture of Normals over a fine even
grid of that other. For integrands as smooth as these, the error falls exponentially with the step.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import linalg, special, stats

from bayesbook.analytic.priors.distributions import (
    Distribution,
    Floats,
    Frozen,
    Gaussians,
    MixtureDistribution,
)
from bayesbook.analytic.rows import Array
from bayesbook.analytic.targets.base import numbered


def normal(mu: Floats, sigma: Floats) -> Gaussians:
    return Gaussians(np.asarray(mu, float), np.asarray(sigma, float))


def mixed(log_weights: Array, mu: Floats, sigma: Floats) -> Distribution:
    """A mixture of Normals, whose weights need not add up to 1."""
    parts = normal(*np.broadcast_arrays(mu, sigma))
    return MixtureDistribution(special.softmax(log_weights), parts)


@dataclass(frozen=True, eq=False)
class Independent:
    """xⱼ / scaleⱼ all follow the SciPy `family` at these `shapes`. `score` is its d log p / dz."""

    family: Frozen
    score: Callable[[Array], Array]
    scales: Array
    shapes: tuple[float, ...] = ()

    def logp(self, x: Array) -> Array:
        return np.asarray(self.family.logpdf(x, *self.shapes, scale=self.scales).sum(axis=1))

    def grad(self, x: Array) -> Array:
        return self.score(x / self.scales) / self.scales

    def draw(self, rng: np.random.Generator, size: int) -> Array:
        z = self.family.rvs(*self.shapes, size=(size, len(self.scales)), random_state=rng)
        return np.asarray(z * self.scales)

    def marginals(self) -> dict[str, Distribution]:
        return numbered([self.family(*self.shapes, scale=each) for each in self.scales])


@dataclass(frozen=True, eq=False)
class Normal:
    """x = L z, where z is standard normal. The `factor` L is lower triangular, or its diagonal."""

    factor: Array

    @cached_property
    def whitener(self) -> Array:
        """L⁻¹."""
        if self.factor.ndim == 1:
            return 1 / self.factor
        return np.asarray(
            linalg.solve_triangular(self.factor, np.eye(len(self.factor)), lower=True)
        )

    def logp(self, x: Array) -> Array:
        diagonal = self.factor if self.factor.ndim == 1 else np.diag(self.factor)
        constant = np.log(np.sqrt(2 * np.pi) * diagonal).sum()
        return np.asarray(-(_times(x, self.whitener.T) ** 2).sum(axis=1) / 2 - constant)

    def grad(self, x: Array) -> Array:
        return -_times(_times(x, self.whitener.T), self.whitener)

    def draw(self, rng: np.random.Generator, size: int) -> Array:
        return _times(rng.normal(size=(size, len(self.factor))), self.factor.T)

    def marginals(self) -> dict[str, Distribution]:
        return numbered([normal(0, np.linalg.norm(row)) for row in self.factor])


def _times(x: Array, matrix: Array) -> Array:
    return x * matrix if matrix.ndim == 1 else x @ matrix


@dataclass(frozen=True)
class StudentT:
    """x = z / √(χ²(ν) / ν). The coordinates share that scale, so they are large together."""

    nu: float
    dim: int

    def logp(self, x: Array) -> Array:
        nu, half = self.nu, self.dim / 2
        constant = np.log(special.poch(nu / 2, half)) - half * np.log(nu * np.pi)
        return np.asarray(constant - (nu / 2 + half) * np.log1p((x**2).sum(axis=1) / nu))

    def grad(self, x: Array) -> Array:
        return np.asarray(-(self.nu + self.dim) * x / (self.nu + (x**2).sum(axis=1)[:, None]))

    def draw(self, rng: np.random.Generator, size: int) -> Array:
        scale = np.sqrt(self.nu / rng.chisquare(self.nu, (size, 1)))
        return np.asarray(scale * rng.normal(size=(size, self.dim)))

    def marginals(self) -> dict[str, Distribution]:
        return numbered([stats.t(self.nu)] * self.dim)


@dataclass(frozen=True)
class Funnel:
    """Neal's funnel: v ~ Normal(0, 3) comes first, and each other x ~ Normal(0, exp(v / 2))."""

    dim: int

    def logp(self, x: Array) -> Array:
        v, rest = x[:, 0], x[:, 1:]
        return np.asarray(normal(0, 3).logpdf(v) + normal(0, np.exp(v / 2)).logpdf(rest.T).sum(0))

    def grad(self, x: Array) -> Array:
        v, rest = x[:, :1], x[:, 1:]
        of_v = -v / 9 + (rest**2 * np.exp(-v) - 1).sum(axis=1, keepdims=True) / 2
        return np.hstack([of_v, -rest * np.exp(-v)])

    def draw(self, rng: np.random.Generator, size: int) -> Array:
        v = rng.normal(0, 3, (size, 1))
        return np.hstack([v, rng.normal(0, np.exp(v / 2), (size, self.dim - 1))])

    def marginals(self) -> dict[str, Distribution]:
        v = np.arange(-24, 30, 0.4)
        rest = mixed(normal(0, 3).logpdf(v), 0, np.exp(v / 2))
        return numbered([normal(0, 3), *[rest] * (self.dim - 1)])


@dataclass(frozen=True)
class Banana:
    """a ~ Normal(0, 10), and b ~ Normal(curvature · (a² − 100), 1)."""

    curvature: float

    def _given(self, a: Array) -> Gaussians:
        return normal(self.curvature * (a**2 - 100), 1)

    def logp(self, x: Array) -> Array:
        a, b = x.T
        return normal(0, 10).logpdf(a) + self._given(a).logpdf(b)

    def grad(self, x: Array) -> Array:
        a, b = x.T
        residual = b - self._given(a).mu
        return np.column_stack([-a / 100 + 2 * self.curvature * a * residual, -residual])

    def draw(self, rng: np.random.Generator, size: int) -> Array:
        a = rng.normal(0, 10, size)
        return np.column_stack([a, self._given(a).draw(rng, size)])

    def marginals(self) -> dict[str, Distribution]:
        a = np.arange(0.125, 80, 0.25)  # b is the same at −a
        return numbered([normal(0, 10), mixed(normal(0, 10).logpdf(a), self._given(a).mu, 1)])


@dataclass(frozen=True)
class Ring:
    """A uniform point on a circle, plus standard normal noise: p ∝ exp(−(r² + R²) / 2) I₀(r R)."""

    radius: float

    def logp(self, x: Array) -> Array:
        r = np.hypot(*x.T)
        bessel = special.i0e(r * self.radius)  # I₀(t) exp(−t)
        return np.asarray(-((r - self.radius) ** 2) / 2 + np.log(bessel / (2 * np.pi)))

    def grad(self, x: Array) -> Array:
        t = np.maximum(self.radius * np.hypot(*x.T), 1e-100)[:, None]
        return np.asarray(x * (self.radius**2 * special.i1e(t) / (t * special.i0e(t)) - 1))

    def draw(self, rng: np.random.Generator, size: int) -> Array:
        angle = rng.uniform(0, 2 * np.pi, size)
        return np.asarray(rng.normal(self.radius * np.c_[np.cos(angle), np.sin(angle)]))

    def marginals(self) -> dict[str, Distribution]:
        angle = np.pi * (np.arange(64) + 0.5) / 64
        return numbered([mixed(np.zeros(64), self.radius * np.cos(angle), 1)] * 2)


@dataclass(frozen=True, eq=False)
class Modes:
    """A mixture of k round Normals, with `weights` (k,), `centres` (k, dim) and `sds` (k,)."""

    weights: Array
    centres: Array
    sds: Array

    def _log_terms(self, x: Array) -> Array:
        each = normal(self.centres, self.sds[:, None]).logpdf(x[:, None])
        return np.asarray(np.log(self.weights) + each.sum(axis=2))

    def logp(self, x: Array) -> Array:
        return np.asarray(np.logaddexp.reduce(self._log_terms(x), axis=1))

    def grad(self, x: Array) -> Array:
        pulls = special.softmax(self._log_terms(x), axis=1) / self.sds**2
        return np.asarray(pulls @ self.centres - pulls.sum(axis=1)[:, None] * x)

    def draw(self, rng: np.random.Generator, size: int) -> Array:
        mode = rng.choice(len(self.weights), size, p=self.weights)
        return np.asarray(rng.normal(self.centres[mode], self.sds[mode, None]))

    def marginals(self) -> dict[str, Distribution]:
        return numbered([mixed(np.log(self.weights), each, self.sds) for each in self.centres.T])
