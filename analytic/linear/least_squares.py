"""Least squares by QR, in which a Normal prior is simply one more row of data."""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import compress
from typing import Self

import numpy as np
from scipy import linalg

from bayesbook.analytic.linear.qr import triangle
from bayesbook.analytic.priors.base import Prior
from bayesbook.analytic.priors.model_prior import Priors
from bayesbook.analytic.rows import Array


@dataclass(frozen=True, eq=False)
class Design:
    """All K coefficients as θ = known + basis @ φ, where the k of φ have independent `priors`.

    Unless a prior is joint, φ is just the coefficients that are not known.
    """

    priors: Mapping[str, Prior]
    labels: list[str]
    basis: Array
    known: Array

    @classmethod
    def of(cls, priors: Priors) -> Self:
        labels = [label for label in priors if label != priors.noise]
        free = {label: prior for label, prior in priors.unshifted.items() if label != priors.noise}
        # θ at each unit vector φ with the known values at 0, and at φ = 0 with them in place.
        unit = dict(zip(labels, np.eye(len(labels)), strict=True))
        matrix = np.reshape([*priors.add_shifts(unit).values()], (len(labels), len(labels)))
        known = matrix @ [priors.known.get(label, 0) for label in labels]
        return cls(free, labels, matrix[:, [label in free for label in labels]], known)

    def only(self, kept: Array) -> Design:
        """With the other entries of φ held at 0."""
        priors = dict(compress(self.priors.items(), kept))
        return Design(priors, self.labels, self.basis[:, kept], self.known)

    def rows(self, table: Array) -> Array:
        """[X y] with a column for each entry of φ, and the known part taken from y."""
        x, y = table[:, :-1], table[:, -1]
        return np.asarray(np.c_[x @ self.basis, y - x @ self.known])

    def inputs(self, x: Array) -> tuple[Array, Array]:
        """For new predictors (m, d): y's mean is features @ φ + known. Returns the two."""
        features = np.c_[np.ones(len(x)), x]
        return features @ self.basis, features @ self.known

    @property
    def coefficients(self) -> tuple[Array, Array]:
        """Likewise for the coefficients that are not known."""
        free = [label in self.priors for label in self.labels]
        return self.basis[free], self.known[free]

    def values(self, phi: Array) -> dict[str, Array]:
        """Those coefficients by label, at each column of phi (k, m)."""
        features, known = self.coefficients
        return dict(zip(self.priors, features @ phi + known[:, None], strict=True))

    def are(self, *kinds: type[Prior]) -> Array:
        """Which entries of φ have a prior of one of these kinds."""
        return np.array([type(prior) in kinds for prior in self.priors.values()], dtype=bool)

    def prior_rows(self, kind: type[Prior]) -> tuple[Array, float]:
        """The rows for the priors of one Normal kind, and the log of those priors' constant."""
        chosen = self.are(kind)
        pairs = [
            [*p.parameters.values()] if type(p) is kind else [0, 1] for p in self.priors.values()
        ]
        means, sds = np.reshape(pairs, (-1, 2)).T
        return as_rows(means, sds)[chosen], float(-np.log(np.sqrt(2 * np.pi) * sds[chosen]).sum())


def as_rows(means: Array, sds: Array) -> Array:
    """θⱼ ~ Normal(m, s) says what the observation m/s = θⱼ/s + Normal(0, 1) says.

    >>> as_rows(np.array([3.0, 0.0]), np.array([1.0, 2.0])).tolist()
    [[1.0, 0.0, 3.0], [0.0, 0.5, 0.0]]
    """
    return np.asarray(np.c_[np.eye(len(sds)), means] / sds[:, None])


@dataclass(frozen=True, eq=False)
class Fit:
    """‖Xθ − y‖² = ‖factor⁻¹(θ − best)‖² + squared_error, so that (XᵀX)⁻¹ = factor factorᵀ."""

    best: Array
    factor: Array
    squared_error: float

    @classmethod
    def of(cls, *blocks: Array) -> Self:
        """From blocks of rows [X y]."""
        r = triangle(np.concatenate(blocks))
        solved = linalg.solve_triangular(r[:-1, :-1], np.c_[np.eye(len(r) - 1), r[:-1, -1]])
        return cls(solved[:, -1], solved[:, :-1], r[-1, -1] ** 2)

    def along(self, features: Array, known: Array) -> tuple[Array, Array]:
        """For each row f of the features: known + f · best, and √(fᵀ (XᵀX)⁻¹ f)."""
        return known + features @ self.best, lengths(features @ self.factor)

    def draw(self, rng: np.random.Generator, scales: Array) -> Array:
        """θ ~ MvNormal(best, scale² (XᵀX)⁻¹), a column for each scale."""
        z = scales * rng.standard_normal((len(self.best), len(scales)))
        return np.asarray(self.best[:, None] + self.factor @ z)

    @property
    def log_volume(self) -> float:
        """log ∫ exp(−½‖factor⁻¹(θ − best)‖²) dθ."""
        return float(np.log(np.sqrt(2 * np.pi) * np.diag(self.factor)).sum())


def lengths(rows: Array) -> Array:
    """The length of each row."""
    return np.asarray(np.linalg.norm(rows, axis=-1))
