"""The proposal of importance sampling: a mixture of multivariate Student-t distributions."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import linalg, special

from bayesbook.analytic.rows import Array
from bayesbook.analytic.solvers.estimates import draw_uniforms
from bayesbook.analytic.solvers.laplace import cholesky

GUARD_SHARE, GUARD_NU, GUARD_WIDTH = 0.1, 3.0, 1.5
FEW = 3


@dataclass(frozen=True, eq=False)
class Proposal:
    """c parts in k dimensions: `shares` (c,), `centres` (c, k) and Cholesky `factors` (c, k, k).

    Each part has a wider, heavier-tailed twin, which guards against tails that the fit missed.
    """

    shares: Array
    centres: Array
    factors: Array

    @property
    def _kinds(self) -> list[tuple[float, float, float]]:
        """The share, degrees of freedom and width of a part and of its twin."""
        nu = 6.0 + 2 * self.centres.shape[1]
        return [(1 - GUARD_SHARE, nu, 1.0), (GUARD_SHARE, GUARD_NU, GUARD_WIDTH)]

    def draw(self, seed: Sequence[int], start: int, stop: int) -> Array:
        """Scrambled Sobol points (m, k). They are the more even, the fewer coordinates they use.

        The first picks the part, and what is left of it serves again. In a few dimensions each
        coordinate is a Student-t given the earlier ones; in more, a further one sets the radius.
        """
        k, (shares, nus, widths) = self.centres.shape[1], np.transpose(self._kinds)
        u = draw_uniforms(k + (k > FEW), seed, start, stop)
        edges = np.r_[0, np.cumsum(np.outer(self.shares, shares))[:-1], 1]
        chosen = np.searchsorted(edges, u[:, 0]) - 1
        u[:, 0] = np.clip(
            (u[:, 0] - edges[chosen]) / np.diff(edges)[chosen], 2.0**-31, 1 - 2.0**-31
        )
        part, kind = np.divmod(chosen, 2)
        nu, z = nus[kind], np.empty((len(u), k))
        if k > FEW:
            z = special.ndtri(u[:, 1:]) * np.sqrt(nu / special.chdtri(nu, u[:, 0]))[:, None]
        for j in range(k if k <= FEW else 0):
            scale = np.sqrt((nu + (z[:, :j] ** 2).sum(axis=1)) / (nu + j))
            z[:, j] = scale * special.stdtrit(nu + j, u[:, j])
        z *= widths[kind, None]
        for index, (centre, factor) in enumerate(zip(self.centres, self.factors, strict=True)):
            z[part == index] = centre + z[part == index] @ factor.T
        return np.asarray(z)

    def log_parts(self, z: Array) -> Array:
        """log(share × density) of each part, with its twin: (c, m)."""
        k, parts = z.shape[1], []
        for share, centre, factor in zip(self.shares, self.centres, self.factors, strict=True):
            squares = (linalg.solve_triangular(factor, (z - centre).T, lower=True) ** 2).sum(axis=0)
            pair = [
                np.log(kind_share)
                + special.gammaln((nu + k) / 2)
                - special.gammaln(nu / 2)
                - k / 2 * np.log(nu * np.pi * width**2)
                - (nu + k) / 2 * np.log1p(squares / (nu * width**2))
                for kind_share, nu, width in self._kinds
            ]
            parts.append(np.logaddexp(*pair) + np.log(share) - np.log(np.diag(factor)).sum())
        return np.array(parts)

    def logpdf(self, z: Array) -> Array:
        return np.asarray(np.logaddexp.reduce(self.log_parts(z), axis=0))

    def refitted(self, z: Array, weights: Array) -> Proposal:
        """One step of EM on weighted points. A part that few points speak for moves little."""
        claims = special.softmax(self.log_parts(z), axis=0) * weights
        moved = [
            _moved(centre, factor, z, claim)
            for centre, factor, claim in zip(self.centres, self.factors, claims, strict=True)
        ]
        shares = claims.sum(axis=1) + 0.05 / max(
            len(claims), 5
        )  # no part is ever starved of points
        return Proposal(shares / shares.sum(), *map(np.array, zip(*moved, strict=True)))

    def grown(self, z: Array, weights: Array) -> Proposal:
        """With one more part, around the heaviest point, where the proposal is thinnest."""
        heaviest = z[weights.argmax()]
        factor = self.factors[self.log_parts(heaviest[None]).argmax()]
        return Proposal(
            np.r_[0.85 * self.shares, 0.15],
            np.r_[self.centres, [heaviest]],
            np.r_[self.factors, [0.7 * factor]],
        )

    def add_part(self, z: Array, mass_share: float) -> Proposal:
        """Return this with one more part, for the points z and about their `mass_share`."""
        centre = z.mean(axis=0)
        nearest = self.factors[self.log_parts(centre[None]).argmax()]
        factor = cholesky(np.c_[(z - centre).T / np.sqrt(len(z)), 0.5 * nearest])
        share = np.clip(mass_share, 0.05, 0.5)
        return Proposal(
            np.r_[(1 - share) * self.shares, share],
            np.r_[self.centres, [centre]],
            np.r_[self.factors, [factor]],
        )


def _moved(centre: Array, factor: Array, z: Array, claim: Array) -> tuple[Array, Array]:
    if not claim.sum() > 1e-100:
        return centre, factor
    weights = claim / claim.sum()
    trust = 1 / (1 + 3 * len(centre) * (weights**2).sum())
    mean = weights @ z
    scatter = np.sqrt(trust * weights) * (z - mean).T
    return centre + trust * (mean - centre), cholesky(np.c_[scatter, np.sqrt(1 - trust) * factor])
