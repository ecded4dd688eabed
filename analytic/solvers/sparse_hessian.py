"""Hessians that are banded but for a dense border, as those of most latent layers are.

Independent groups give a diagonal, and a time series three diagonals. The few unknowns that touch
every group, such as a mean, form the border. Unknowns that share no row of the Hessian can be moved
together, so a handful of gradients give all of it.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from scipy import sparse
from scipy.linalg import lapack
from scipy.sparse.csgraph import reverse_cuthill_mckee

from bayesbook.analytic.rows import Array

DAMPING = np.r_[0, 10.0 ** np.arange(-6, 9)]


@dataclass(frozen=True, eq=False)
class Pattern:
    """An `order` of the unknowns in which the first `banded` have this `bandwidth`."""

    order: Array
    banded: int
    bandwidth: int

    @classmethod
    def of(cls, nonzero: Array) -> Self:
        """The pattern that needs the fewest gradients. The busiest unknowns go to the border."""
        degrees, graph = nonzero.sum(axis=1), sparse.csr_array(nonzero)
        found = [cls(np.arange(len(nonzero)), 0, 0)]
        levels = np.unique(degrees)
        for most in np.union1d(levels[:: len(levels) // 16 + 1], levels[-4:]):
            inner = np.flatnonzero(degrees <= most)
            inner = inner[reverse_cuthill_mckee(graph[inner][:, inner], symmetric_mode=True)]
            rows, columns = graph[inner][:, inner].nonzero()
            order = np.r_[inner, np.flatnonzero(degrees > most)]
            found.append(cls(order, len(inner), int(np.max(rows - columns, initial=0))))
        return min(found, key=lambda each: each.gradients)

    @property
    def colours(self) -> int:
        return min(2 * self.bandwidth + 1, self.banded)

    @property
    def gradients(self) -> int:
        return self.colours + len(self.order) - self.banded

    @cached_property
    def moves(self) -> Array:
        """Which unknowns each gradient moves, in this order. The first moves none."""
        colour = np.r_[np.arange(self.banded) % max(self.colours, 1), self.colours : self.gradients]
        return np.asarray(colour == np.arange(-1, self.gradients)[:, None])

    @cached_property
    def _band(self) -> tuple[Array, Array]:
        """Where in the gradients' changes each entry of LAPACK's band storage is."""
        columns = np.arange(self.banded)
        rows = np.minimum(columns + np.arange(self.bandwidth + 1)[:, None], self.banded - 1)
        return columns % max(self.colours, 1) + 0 * rows, rows

    def factorised(self, falls: Array, steps: Array) -> Cholesky | None:
        """Minus the Hessian, from how the gradient falls under the later `moves` by `steps`.

        Where it is not positive definite, its diagonal is raised until it is.
        """
        n = self.banded
        band, border = falls[self._band] / steps[:n], (falls[self.colours :] / steps[n:, None]).T
        if not (np.isfinite(band).all() and np.isfinite(border).all()):
            return None
        sizes = abs(np.concatenate([band[0], border[n:].diagonal()]))
        for damping in DAMPING:
            raised = damping * np.where(sizes > 0, sizes, 1)
            lower, cross = band.copy(), border[:n]
            lower[0] += raised[:n]
            if n:
                lower, indefinite = lapack.dpbtrf(lower, lower=1)
                if indefinite:
                    continue
                cross = lapack.dtbtrs(lower, cross, uplo="L")[0] if cross.size else cross
            corner = border[n:] - cross.T @ cross + np.diag(raised[n:])
            corner, indefinite = lapack.dpotrf(corner, lower=1) if corner.size else (corner, 0)
            if not indefinite:
                return Cholesky(lower, cross, corner, sizes + raised)
        return None


@dataclass(frozen=True, eq=False)
class Cholesky:
    """A precision matrix as L Lᵀ, where L = [[band, 0], [crossᵀ, corner]]; and its `diagonal`."""

    band: Array
    cross: Array
    corner: Array
    diagonal: Array

    @property
    def log_determinant(self) -> float:
        """Of L."""
        return float(np.log(self.band[0]).sum() + np.log(self.corner.diagonal()).sum())

    def solve(self, x: Array) -> Array:
        """L⁻¹ x, for each column of x."""
        first = self._banded(x[: len(self.cross)], "N")
        return np.concatenate([first, self._dense(x[len(first) :] - self.cross.T @ first, 0)])

    def solve_transposed(self, z: Array) -> Array:
        """L⁻ᵀ z, which has this precision if z is standard normal."""
        last = self._dense(z[len(self.cross) :], 1)
        return np.concatenate([self._banded(z[: len(self.cross)] - self.cross @ last, "T"), last])

    def _banded(self, x: Array, trans: str) -> Array:
        if len(self.band) == 1:
            return np.asarray(x / self.band.T)
        return np.asarray(lapack.dtbtrs(self.band, x, uplo="L", trans=trans)[0])

    def _dense(self, x: Array, trans: int) -> Array:
        return np.asarray(lapack.dtrtrs(self.corner, x, lower=1, trans=trans)[0]) if len(x) else x
