"""How far some points are from the draws, by their first three moments, and whether they pass."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from bayesbook.analytic.bounds import Bounds
from bayesbook.analytic.posterior import Points, Posterior
from bayesbook.analytic.priors.distributions import Distribution
from bayesbook.analytic.rows import Array
from bayesbook.analytic.solvers.weighted import Atoms, Weighted
from bayesbook.analytic.unknowns import Values
from bayesbook.comparisons.verdict.autocorrelation import Layout
from bayesbook.comparisons.verdict.draws import Draws
from bayesbook.comparisons.verdict.judgement import judge

CLIP = 4.0


def centre_and_width(x: Array) -> tuple[Array, Array]:
    """The mean and sd along the last axis, with the farthest 1% pulled in, so that they exist."""
    tame = np.clip(x, *np.quantile(x, [0.005, 0.995], axis=-1, keepdims=True))
    return tame.mean(axis=-1, keepdims=True), tame.std(axis=-1, keepdims=True)


def _whitening(rows: Array, joint: bool) -> Array:
    """The symmetric matrix that makes these rows uncorrelated, or only gives each an sd of 1."""
    covariance = np.atleast_2d(np.cov(rows))
    sizes, axes = np.linalg.eigh(covariance if joint else np.diag(np.diag(covariance)))
    kept = sizes > 1e-9 * sizes.max()
    return np.asarray(axes[:, kept] / np.sqrt(sizes[kept]) @ axes[:, kept].T)


@dataclass(frozen=True, eq=False)
class Implied:
    """The posterior that an explanation implies, as points that are worth `ess` draws."""

    points: Points
    ess: float


class Moments:
    """Bounded statistics that are uncorrelated over the draws, with their means and errors.

    Unless the reference is `joint`, each is of one unknown alone.
    """

    def __init__(self, sample: Draws, joint: bool) -> None:
        self.sample, draws = sample, sample.values
        self.draws, self.labels, self.joint = draws, [*draws], joint
        self.table = self.stacked(draws)
        self.centre, self.width = centre_and_width(self.table)
        self._axes = _whitening(self._tamed(self.table), joint)
        self._origin = self._tamed(self.table).mean(axis=1, keepdims=True)
        powers = self._powers(self.table)
        self.mixing = _whitening(powers, joint)
        statistics = self.mixing @ powers
        layout = replace(Layout.of([*draws.values()]), most_ess=sample.ess)
        self.means = statistics.mean(axis=1)
        self.ess = np.array([layout.ess(each, 0.05) for each in statistics])

    def stacked(self, values: Values) -> Array:
        return np.array([values[label].ravel() for label in self.labels], dtype=float)

    def _tamed(self, table: Array) -> Array:
        return np.asarray(CLIP * np.arcsinh((table - self.centre) / self.width / CLIP))

    def _powers(self, table: Array) -> Array:
        z = np.clip(self._axes @ (self._tamed(table) - self._origin), -CLIP, CLIP)
        i, j = np.triu_indices(len(z)) if self.joint else np.diag_indices(len(z))
        return np.vstack(
            [z, z[i] * z[j] / np.sqrt(1 + (i == j))[:, None], z * (z * z - 3) / 6**0.5]
        )

    def of(self, values: Values) -> Array:
        """The statistics at m points: (statistics, m)."""
        return np.asarray(self.mixing @ np.nan_to_num(self._powers(self.stacked(values))))

    def gaps(self, means: Array, ess: float) -> Array:
        """Means that are worth `ess` draws, less the draws' own, in standard errors."""
        return np.asarray((means - self.means) / np.sqrt(1 / self.ess + 1 / ess))

    def gaps_to(self, implied: Implied) -> Array:
        return self.gaps(self.of(implied.points.values) @ implied.points.weights, implied.ess)

    @cached_property
    def typical_ess(self) -> float:
        return float(np.median(self.ess))

    def pass_against(self, implied: Implied) -> bool:
        """Whether the verdict on the draws would be `agree`, were this the exact posterior."""
        weights = implied.points.weights[kept := implied.points.weights > 0]
        points = Points({k: implied.points.values[k][kept] for k in self.labels}, weights)

        def marginal(x: Array) -> Distribution:
            if not (x % 1).any():
                return Atoms.of(x, weights)
            order = np.argsort(x)
            return Weighted.of(x[order], weights[order], Bounds())

        posterior = Posterior(
            {label: marginal(x) for label, x in points.values.items()},
            joint=(lambda rng, size: points) if self.joint else None,
            reference="importance",
            ess=implied.ess,
        )
        return judge(self.sample, posterior).verdict == "agree"
