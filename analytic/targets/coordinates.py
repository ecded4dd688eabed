"""A scenario's unknowns stretched over the whole of ℝ^dim, block by block, as Stan and PyMC do."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Protocol

import numpy as np
from scipy import special

from bayesbook.analytic.bounds import Bounds
from bayesbook.analytic.groups import GroupPriors, in_group
from bayesbook.analytic.posterior import Posterior
from bayesbook.analytic.priors.covariance import Covariance
from bayesbook.analytic.priors.dirichlet import Dirichlet
from bayesbook.analytic.priors.model_prior import Priors
from bayesbook.analytic.priors.multivariate import correlation_matrix
from bayesbook.analytic.problem import Problem
from bayesbook.analytic.rows import Array
from bayesbook.analytic.solvers.target import Starts, Target
from bayesbook.analytic.unknowns import Values


class Transform(Protocol):
    """Between coordinates u (m, dim) and values x (m, k)."""

    @property
    def dim(self) -> int: ...
    def constrained(self, u: Array) -> tuple[Array, Array]:
        """x, and the log Jacobian (m,)."""

    def unconstrained(self, x: Array) -> Array: ...


@dataclass(frozen=True)
class Scalar:
    """The log of the distance to a bound, or the log-odds between two."""

    bounds: Bounds
    dim: int = 1

    def constrained(self, u: Array) -> tuple[Array, Array]:
        x, log_slope = self.bounds.bounded(u[:, 0])
        return x[:, None], np.asarray(log_slope)

    def unconstrained(self, x: Array) -> Array:
        return np.asarray(self.bounds.unbounded(x))


@dataclass(frozen=True)
class Simplex:
    """Chances that add up to 1, as uⱼ = log(θⱼ / θₖ) for j < k. The Jacobian is ∏ θ, over all k."""

    dim: int

    def constrained(self, u: Array) -> tuple[Array, Array]:
        logs = special.log_softmax(np.pad(u, [(0, 0), (0, 1)]), axis=1)
        return np.exp(logs), logs.sum(axis=1)

    def unconstrained(self, x: Array) -> Array:
        return np.log(x[:, :-1]) - np.log(x[:, -1:])


@dataclass(frozen=True)
class Correlations:
    """tanh u is the partial correlation of a pair (i, j), given the columns before i."""

    dim: int

    def constrained(self, u: Array) -> tuple[Array, Array]:
        partial = np.tril(correlation_matrix(np.tanh(u)))
        i, j = np.triu_indices(k := partial.shape[-1], 1)
        left = np.cumprod(1 - partial**2, axis=-1)  # of each row's unit length
        cholesky = partial * np.sqrt(np.insert(left[..., :-1], 0, 1, axis=-1))
        log_slopes = np.log(4) - 2 * np.logaddexp(u, -u)  # log(1 − tanh² u)
        return (cholesky @ cholesky.mT)[:, i, j], log_slopes @ ((k - i) / 2)

    def unconstrained(self, x: Array) -> Array:
        cholesky = np.linalg.cholesky(correlation_matrix(x))
        i, j = np.triu_indices(cholesky.shape[-1], 1)
        left = np.cumsum(cholesky[..., ::-1] ** 2, axis=-1)[..., ::-1]
        return np.asarray(np.arctanh(cholesky[:, j, i] / np.sqrt(left[:, j, i])))


def target_of(problem: Problem, posterior: Posterior) -> Target:
    """The coordinates follow the order of the unknowns."""
    supports = {
        k: Bounds(*map(float, posterior.marginals[k].support())) for k in problem.priors.free
    }
    shared = dict(_blocks(problem.priors))
    within = {label: labels for labels in shared for label in labels}
    blocks = {
        (labels := within.get(k, (k,))): shared.get(labels) or Scalar(bounds)
        for k, bounds in supports.items()
    }
    ends = np.cumsum([each.dim for each in blocks.values()])

    def constrained(u: Array) -> tuple[Values, Array]:
        values: dict[str, Array] = {}
        log_jacobian = np.zeros(len(u))
        for (labels, transform), own in zip(blocks.items(), np.split(u, ends[:-1], 1), strict=True):
            x, log_slope = transform.constrained(own)
            values |= dict(zip(labels, x.T, strict=True))
            log_jacobian += log_slope
        return {label: values[label] for label in supports}, log_jacobian

    def logp(u: Array) -> Array:
        values, log_jacobian = constrained(u)
        return np.where(
            np.isfinite(height := problem.log_joint(values) + log_jacobian), height, -np.inf
        )

    def coordinates(values: Values) -> Array:
        return np.hstack(
            [
                each.unconstrained(np.transpose([values[k] for k in labels]))
                for labels, each in blocks.items()
            ]
        )

    return Target(
        logp=logp,
        values=np.errstate(all="ignore")(lambda u: constrained(u)[0]),
        coordinates=coordinates,
        supports=supports,
        starts=Starts(np.zeros((0, ends[-1])), np.zeros((0, ends[-1], ends[-1]))),
        landmarks=(),
        logarithmic=np.zeros(ends[-1], bool),
    )


def _blocks(priors: Priors) -> Iterator[tuple[tuple[str, ...], Transform]]:
    """The labels whose values constrain one another."""
    if isinstance(priors, GroupPriors):
        for group, part in priors.parts.items():
            for own, transform in _blocks(part):
                yield (*in_group(group, dict.fromkeys(own)),), transform
        return
    for prior, labels in priors.blocks.items():
        if isinstance(prior, Dirichlet):
            yield (*labels,), Simplex(len(labels) - 1)
        elif isinstance(prior, Covariance):
            pairs = tuple(label for label in labels if label.startswith("rho["))
            yield pairs, Correlations(len(pairs))
