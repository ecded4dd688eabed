"""Functions of the unknowns, such as a difference or the chance that it is positive.

Each is computed at many points of the exact posterior, and independent replicates give its error.
"""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy import special

from bayesbook.analytic import expressions
from bayesbook.analytic.errors import InputError
from bayesbook.analytic.expressions import Expression
from bayesbook.analytic.posterior import Points, Posterior, Precision
from bayesbook.analytic.priors.distributions import Distribution
from bayesbook.analytic.rows import Array
from bayesbook.analytic.solvers.estimates import (
    HUGE,
    REPLICATES,
    WORST_ERROR,
    draw_uniforms,
    standard_errors,
)
from bayesbook.analytic.solvers.tail_index import MARGIN
from bayesbook.analytic.solvers.tail_rules import Tails, tails
from bayesbook.analytic.solvers.weighted import Atoms, Weighted
from bayesbook.analytic.unknowns import Variable, spelled

MOST_DERIVED = 50
SOBOL_POINTS, RANDOM_POINTS, MOST_CELLS = 2**18, 2**20, 2**25
KNOTS = np.linspace(-7, 7, 3501)  # normal scores, between which a quantile function is a line
BAND = 30


@dataclass(frozen=True)
class Derived:
    """Named expressions. Each may use the unknowns, the `known` quantities and those before it."""

    texts: Mapping[str, str]
    trees: Mapping[str, Expression]
    known: Mapping[str, float]

    @classmethod
    def of(
        cls, texts: Mapping[str, str], free: Collection[str], known: Mapping[str, float]
    ) -> Self:
        if len(texts) > MOST_DERIVED:
            raise InputError(f"at most {MOST_DERIVED} quantities can be derived; keep fewer")
        labels, trees = dict.fromkeys([*free, *known]), {}
        for name, text in texts.items():
            if name in labels or any(label.startswith(f"{name}[") for label in labels):
                raise InputError(
                    f"this model already has {name}; give what you derive another name"
                )
            lacks = f"in {name}={text[:80]}, there is no unknown called"
            trees[name] = expressions.parse(text, lambda k, why=lacks: spelled(k, labels, why))  # type: ignore[misc]
            if {*expressions.names(trees[name])} <= known.keys():
                raise InputError(f"{name}={text[:80]} is a constant; use an unknown in it")
            labels[name] = None
        return cls(texts, trees, known)

    @property
    def uses(self) -> list[str]:
        used = (name for tree in self.trees.values() for name in expressions.names(tree))
        return [*dict.fromkeys(k for k in used if k not in self.trees and k not in self.known)]

    def among(self, labels: Collection[str]) -> Derived:
        """Those that can be computed from these unknowns."""
        trees: dict[str, Expression] = {}
        for name, tree in self.trees.items():
            if all(k in labels or k in self.known or k in trees for k in expressions.names(tree)):
                trees[name] = tree
        return replace(self, trees=trees)

    def values(self, unknowns: Mapping[str, Array | float]) -> dict[str, Array]:
        """
        >>> Derived.of({"odds": "p / (1 - p)"}, ["p"], {}).values({"p": np.array([0.75])})
        {'odds': array([3.])}
        """
        every = {k: np.asarray(v) for k, v in self.known.items()}
        every |= {k: np.asarray(unknowns[k]) for k in self.uses}
        for name, tree in self.trees.items():
            every[name] = np.clip(expressions.evaluate(tree, every), -HUGE, HUGE)
        return {name: every[name] for name in self.trees}

    def added_to(self, posterior: Posterior) -> Posterior:
        """The posterior with a marginal, and its precision, for each of these quantities."""
        if not self.trees:
            return posterior
        variables = [*posterior.variables, *(Variable(k, role="deterministic") for k in self.trees)]
        if posterior.failure:
            return replace(posterior, variables=variables)
        if lacking := [label for label in self.uses if label not in posterior.marginals]:
            raise InputError(
                f"{lacking[0]} has no exact density, so nothing can be derived from it"
            )
        points, sets = _points(posterior, self.uses)
        shapes = {label: Tails.of(posterior.marginals[label]) for label in self.uses}
        shapes |= {label: tails(value, {}) for label, value in self.known.items()}
        marginals, precisions = dict(posterior.marginals), {}
        for name, x in self.values(points.values).items():
            if (undefined := points.weights @ np.isnan(x)) > 0:
                raise InputError(
                    f"{name}={self.texts[name]} is undefined on {100 * undefined:.2g}% of the "
                    "posterior; is it the log or the root of something that can be negative?"
                )
            shapes[name] = tails(self.trees[name], shapes)
            x = np.where(points.weights > 0, x, x[points.weights.argmax()])
            marginals[name], own = _marginal(x, points.weights, sets, shapes[name])
            precisions[name] = Precision(
                max(own.error, posterior.error), min(own.ess, posterior.ess)
            )

        def joint(rng: np.random.Generator, size: int) -> Points:
            own = (
                posterior.joint(rng, size)
                if posterior.joint
                else Points.equal(posterior.draw(rng, size))
            )
            return Points({**own.values, **self.values(own.values)}, own.weights)

        return replace(
            posterior, marginals=marginals, joint=joint, variables=variables, derived=precisions
        )


def _points(posterior: Posterior, labels: Sequence[str]) -> tuple[Points, Array]:
    """Points of these unknowns, and the replicate that each belongs to."""
    factors = posterior.factors(labels)
    if all(len(factor.marginals) == 1 and np.isinf(factor.ess) for factor in factors):
        size = SOBOL_POINTS // REPLICATES
        levels = np.concatenate(
            [draw_uniforms(len(labels), [j], 0, size) for j in range(REPLICATES)]
        )
        # Points that are spread wider than the posterior, and weighted down, reach its far tails.
        stretch = 1 + 1 / len(labels)
        scores = stretch * special.ndtri(levels)
        weights = special.softmax((scores**2).sum(axis=1) * (stretch**-2 - 1) / 2)
        columns = zip(labels, scores.T.clip(KNOTS[0], KNOTS[-1]), strict=True)
        points = Points({k: _quantiles(posterior.marginals[k], z) for k, z in columns}, weights)
    elif len(factors) == 1 and np.isfinite(factors[0].ess):
        points = factors[0].points(np.random.default_rng(0), RANDOM_POINTS)
    else:
        rng, width = np.random.default_rng(0), sum(len(factor.marginals) for factor in factors)
        size = min(RANDOM_POINTS, max(MOST_CELLS // width, SOBOL_POINTS)) // REPLICATES
        each = [
            {k: x for factor in factors for k, x in factor.draw(rng, size).items() if k in labels}
            for _ in range(REPLICATES)
        ]
        points = Points.equal({k: np.concatenate([one[k] for one in each]) for k in labels})
    return points, np.arange(total := len(points.weights)) * REPLICATES // total


def _quantiles(marginal: Distribution, scores: Array) -> Array:
    """A quantile function can be costly, so it is interpolated wherever it runs smoothly."""
    at_knots = marginal.ppf(special.ndtr(KNOTS))
    steps = np.diff(at_knots)
    kinked = (abs(np.diff(steps)) > 0.05 * steps[1:]) & (abs(KNOTS[1:-1]) < 5)
    rough = np.r_[False, np.r_[kinked, False] | np.r_[False, kinked]]
    quantiles, own = np.interp(scores, KNOTS, at_knots), rough[np.searchsorted(KNOTS, scores)]
    quantiles[own] = marginal.ppf(special.ndtr(scores[own]))
    return np.asarray(quantiles)


def _beyond(terms: Array, weights: Array) -> float:
    """How much of a sum over points, from the outermost inwards, lies beyond all of them.

    The outermost few points make one band, and the next has 30 times their mass. The sums of
    further bands would shrink by the same ratio, or never, if the moment does not exist.
    """
    below = np.cumsum(weights)
    first = max(BAND, int(np.searchsorted(below, 1e-10)))
    second = int(np.searchsorted(below, BAND * below[first - 1]))
    outer, inner = terms[:first].sum(), terms[first:second].sum()
    return float(outer**2 / (inner - outer) if outer < inner else np.inf if outer else 0)


def _marginal(
    x: Array, weights: Array, sets: Array, shape: Tails
) -> tuple[Distribution, Precision]:
    order = np.argsort(x)
    x, weights, sets = x[order], weights[order], sets[order]
    marginal: Distribution
    if np.count_nonzero(np.diff(x)) < len(x) / 1000:
        errors = standard_errors(marginal := Atoms.of(x, weights), x, weights, sets)
    else:
        errors = standard_errors(
            marginal := Weighted.of(x, weights, shape.bounds), x, weights, sets
        )
        low, middle, high = marginal.ppf(np.array([0.16, 0.5, 0.84]))
        with np.errstate(all="ignore"):
            sd = marginal.std()
            sums = [weights * abs(x - middle) ** power for power in (1, 2)]
            missed = [_beyond(each, weights) + _beyond(each[::-1], weights[::-1]) for each in sums]
            missed = [0, 0] if all(shape.bounds.finite) else missed
            exist = sum(shape.index > MARGIN * p and np.isfinite(missed[p - 1]) for p in (1, 2))
            unit = sd if exist > 1 else (high - low) / 2 or sd
            errors[2:] = np.hypot(
                errors[2:] * [sd / unit, 1], [missed[0] / unit, missed[1] / (2 * sd**2)]
            )
        pinned = min(exist, int(np.argmin([*(errors[2:] <= WORST_ERROR), False])))
        mean = marginal.mean()
        moments = mean if pinned else np.nan, np.inf if exist < 2 else sd if pinned > 1 else np.nan
        marginal, errors = replace(marginal, moments=moments), errors[: 2 + pinned]
    errors = np.nan_to_num(errors)
    ess = min(max(*errors[:2], 1e-9) ** -2, 1 / (weights @ weights))
    return marginal, Precision(float(max(errors[0], 0, *errors[2:])), float(ess))
