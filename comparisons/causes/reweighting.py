"""The posterior that a mistake implies, by reweighting one pool of points for all mistakes.

A mistake that explains the draws implies a posterior that lies where they do. So one proposal,
fitted to the draws, serves for every mistake that matters. In a hierarchy no such proposal is good,
and the wider of the two samples is reweighted to the other: the exact points by the mistake, or the
draws by its inverse. That serves for mistakes that do not move the posterior far.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from scipy import special

from bayesbook.analytic.bounds import REAL, Bounds
from bayesbook.analytic.posterior import Points
from bayesbook.analytic.rows import Array
from bayesbook.analytic.solvers.proposal import Proposal
from bayesbook.analytic.unknowns import Values
from bayesbook.comparisons.causes.mistakes import Mistake
from bayesbook.comparisons.causes.moments import Implied, Moments, centre_and_width
from bayesbook.comparisons.causes.terms import Evaluated, Terms

MOST_UNKNOWNS, LEAST_ESS, FEW_POINTS = 40, 400, 256


def holding(bounds: Bounds, x: Array) -> Bounds:
    """These bounds, without any that the draws x cross."""
    lower = bounds.lower if x.min() >= bounds.lower else REAL.lower
    return Bounds(lower, bounds.upper if x.max() <= bounds.upper else REAL.upper)


def unconstrained(draws: Mapping[str, Array], bounds: Mapping[str, Bounds]) -> Array:
    """(unknowns, draws), without the draws that lie on a bound."""
    u = np.array([each.unbounded(draws[k].ravel().astype(float)) for k, each in bounds.items()])
    return u.compress(np.isfinite(u).all(axis=0), axis=1)


@dataclass(frozen=True, eq=False)
class Pool:
    """Points that were drawn from the density exp(`log_source`)."""

    at: Evaluated
    log_source: Array
    moments: Moments
    gain: float = 1.0
    """By how much even spacing makes them better than independent points."""
    most_ess: float = np.inf
    backwards: bool = False
    """Whether they are the draws, from which the weights are to take the mistake out."""

    @classmethod
    def of(
        cls,
        values: Values,
        ess: float,
        terms: Terms,
        moments: Moments,
        size: int,
        backwards: bool = False,
    ) -> Self:
        """From a sample of the exact posterior, or from the draws, which are worth `ess`."""
        step = max(len(next(iter(values.values()))) // size, 1)
        at = Evaluated(terms, {label: x[::step].astype(float) for label, x in values.items()})
        return cls(at, at.total(), moments, 1, ess, backwards)

    @classmethod
    def around(
        cls, draws: Mapping[str, Array], terms: Terms, moments: Moments, size: int
    ) -> Self | None:
        """From a Student-t with the draws' covariance, if they are continuous and not too many."""
        labels = terms.bounds
        if len(labels) > MOST_UNKNOWNS or not all(
            k in draws and (draws[k] % 1).any() for k in labels
        ):
            return None
        bounds = {label: holding(each, draws[label]) for label, each in labels.items()}
        if (u := unconstrained(draws, bounds)).shape[1] < LEAST_ESS:
            return None
        centre, width = centre_and_width(u)
        z = (u - centre) / width
        z = z / np.maximum(abs(z).max(axis=0) / 6, 1)  # a wild draw is pulled in along its own line
        covariance = np.atleast_2d(np.cov(z)) if moments.joint else np.eye(len(z))
        if not (np.isfinite(covariance).all() and np.linalg.eigvalsh(covariance)[0] > 1e-10):
            return None
        proposal = Proposal(np.ones(1), centre.T, (width * np.linalg.cholesky(covariance))[None])
        u = proposal.draw([0], 0, size)
        pairs = map(Bounds.bounded, bounds.values(), u.T.copy(), strict=True)
        values, slopes = zip(*pairs, strict=True)
        at = Evaluated(terms, dict(zip(bounds, values, strict=True)))
        return cls(at, proposal.logpdf(u) - sum(slopes), moments, max(8 / len(bounds), 1))

    @cached_property
    def _statistics(self) -> Array:
        return self.moments.of(self.at.values)

    @cached_property
    def _first(self) -> Evaluated:
        return Evaluated(self.at.terms, {k: x[:FEW_POINTS] for k, x in self.at.values.items()})

    def implied(self, mistake: Mistake, numbers: Sequence[float]) -> Implied:
        log_weights = mistake.log_density(self.at, numbers) - self.log_source
        if (
            self.backwards
        ):  # a draw that the mistake rules out takes all the weight, and so refutes it
            log_weights = np.minimum(-log_weights, 1e300)
        log_weights[~np.isfinite(log_weights)] = -1e300
        weights = special.softmax(log_weights) * (log_weights.max() > -1e300)
        ess = 1 / max(weights @ weights, 1 - weights.sum())
        ess = 1 / (1 / (self.gain * ess) + 1 / self.most_ess) if ess >= LEAST_ESS else 0.0
        return Implied(Points(self.at.values, weights), ess)

    def scored(self, mistake: Mistake, bar: float) -> tuple[float, Sequence[float]]:
        """Its cost + ½ χ², and its numbers."""

        def unevenness(numbers: Sequence[float]) -> Array:
            """Far from the draws a single point has all the weight, and the gaps show no way on."""
            log_weights = mistake.log_density(self._first, numbers) - self.log_source[:FEW_POINTS]
            centred = np.nan_to_num(log_weights - np.median(log_weights), nan=1e300)
            return np.asarray(np.arcsinh(centred))

        def gaps(numbers: Sequence[float]) -> Array:
            implied = self.implied(mistake, numbers)
            if not implied.ess:
                return np.full(len(self._statistics) + 1, 1e3)
            # A vague prediction is easier to meet, and so earns less.
            vagueness = np.sqrt(2 * np.log1p(self.moments.typical_ess / implied.ess))
            means = self._statistics @ implied.points.weights
            return np.append(self.moments.gaps(means, implied.ess), vagueness)

        return mistake.fitted([unevenness, gaps], bar)
