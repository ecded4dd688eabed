"""A problem as a target: coordinates that are free of bounds, and places to start."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import compress, islice

import numpy as np

from bayesbook.analytic.bounds import REAL, Bounds
from bayesbook.analytic.linear.least_squares import lengths
from bayesbook.analytic.priors.base import Joint, Prior
from bayesbook.analytic.priors.composite import components
from bayesbook.analytic.priors.families import Normal
from bayesbook.analytic.priors.improper import Flat
from bayesbook.analytic.priors.model_prior import Priors
from bayesbook.analytic.problem import Problem
from bayesbook.analytic.rows import Array, Rows
from bayesbook.analytic.solvers.laplace import climb
from bayesbook.analytic.solvers.soft_bounds import SoftBounds
from bayesbook.analytic.solvers.starting_points import Guess
from bayesbook.analytic.solvers.target import Starts, Target
from bayesbook.analytic.unknowns import Arrays, Values

MOST_GUESSES, PRIOR_STARTS = 48, 32


@dataclass(frozen=True, eq=False)
class Parameterisation:
    """Coordinates u (m, k) for the free unknowns: the coefficients, and then the noise."""

    priors: Priors
    soft_bounds: SoftBounds | None
    ranges: dict[str, Bounds]
    """Of each unknown, as far as the soft bounds do not already keep it in."""

    @classmethod
    def of(cls, problem: Problem) -> Parameterisation:
        guess, priors = problem.guesses[0], problem.priors
        supports = {label: priors.unshifted[label].support() for label in guess.values}
        coefficients = [supports[label] for label in guess.labels]
        soft = SoftBounds.of(guess, coefficients) if problem.table is not None else None
        return cls(priors, soft, supports | dict.fromkeys(guess.labels if soft else (), REAL))

    def values(self, u: Array) -> tuple[Arrays, Array]:
        """Every quantity at each u, and log |d values / du|."""
        columns, values, log_jacobian = list(u.T.copy()), {}, np.zeros(len(u))
        if self.soft_bounds:
            size = len(self.soft_bounds.scale)
            x, log_jacobian = self.soft_bounds.apply(u[:, :size])
            columns[:size] = x.T
        for (label, bounds), column in zip(self.ranges.items(), columns, strict=True):
            values[label], log_slope = bounds.bounded(column)
            log_jacobian += log_slope
        return self.priors.shifted(values), log_jacobian

    def coordinates(self, values: Values) -> Array:
        unshifted = self.priors.without_shifts(values)
        u = np.transpose([bounds.unbounded(unshifted[k]) for k, bounds in self.ranges.items()])
        if self.soft_bounds:
            size = len(self.soft_bounds.scale)
            u[:, :size] = self.soft_bounds.undo(u[:, :size])
        return u

    def start(self, guess: Guess) -> tuple[Array, Array]:
        rows = zip(self.ranges.values(), guess.values.values(), guess.full_factor, strict=True)
        centre, factor = zip(*(bounds.free(x, row) for bounds, x, row in rows), strict=True)
        return np.array(centre), np.array(factor)


def target_of(problem: Problem, jacobian: bool = True) -> Target:
    """The density of u. Without the Jacobian, it is that of the unknowns as named, at u."""
    space, priors = Parameterisation.of(problem), problem.priors

    def logp(u: Array) -> Array:
        with np.errstate(all="ignore"):  # a far point overflows, and then has no density
            values, log_jacobian = space.values(u)
            height = problem.log_joint(values) + jacobian * log_jacobian
        return np.where(np.isfinite(height), height, -np.inf)

    def values(u: Array) -> Values:
        with np.errstate(all="ignore"):
            every = space.values(u)[0]
        return {label: every[label] for label in priors.free}

    with np.errstate(all="ignore"):  # a landmark on a bound has no coordinate, and is passed over
        landmarks = [r.unbounded(priors.unshifted[k].landmarks()) for k, r in space.ranges.items()]
        starts = _starts(problem, space)
    return Target(
        logp=logp,
        rounding=_rounding(problem),
        starts=starts,
        values=values,
        coordinates=space.coordinates,
        supports={label: prior.support() for label, prior in priors.free.items()},
        landmarks=landmarks,
        logarithmic=np.array([bounds != REAL for bounds in space.ranges.values()]),
        has_variance={k for k, prior in priors.free.items() if _has_variance(prior, priors.proper)},
        cost=len(priors.free) + (len(problem.data) if isinstance(problem.data, Rows) else 0),
    )


def _rounding(problem: Problem) -> float:
    """Each trial or event adds a term of about 1, and a few rows can hold 10¹² of them."""
    if not isinstance(rows := problem.data, Rows):
        return 0.0
    terms = rows.y if problem.scenario.outcome == "counts" else rows.column("trials")
    return float(10 * np.finfo(float).eps * terms @ rows.column("counts"))


def _starts(problem: Problem, space: Parameterisation) -> Starts:
    """The guesses, and then the best guess with draws of the proper priors in its place."""
    guessed = [space.start(guess) for guess in islice(_guesses(problem), MOST_GUESSES)]
    points, factors = map(np.array, zip(*guessed, strict=True))
    drawn, rng = np.tile(points[0], (PRIOR_STARTS, 1)), np.random.default_rng(0)
    for column, (label, bounds) in zip(drawn.T, space.ranges.items(), strict=True):
        if (prior := problem.priors.unshifted[label]).proper and not isinstance(prior, Joint):
            column[:] = bounds.unbounded(prior.draw(rng, PRIOR_STARTS))
    drawn = np.unique(drawn[np.isfinite(drawn).all(axis=1)], axis=0)
    return Starts(np.r_[points, rng.permutation(drawn)], np.r_[factors, factors[[0] * len(drawn)]])


def _guesses(problem: Problem) -> Iterator[Guess]:
    """Where a mode could be: each unknown near the data, its prior, or one part of a mixture."""
    yield from problem.guesses
    first, last = problem.guesses[0], problem.guesses[-1]
    torn = abs(first.centre - last.centre) > np.minimum(lengths(first.factor), lengths(last.factor))
    for label, prior in problem.priors.free.items():
        parts = [part for _, part in components(prior) if part != prior]
        conflicts = label in compress(first.labels, torn) and prior.support() == REAL
        if conflicts and prior.proper and not isinstance(prior, Joint):
            parts += [Flat(), Normal(*prior.bulk)]
        for part in parts:
            yield from replace(problem, priors=problem.priors.replaced(**{label: part})).guesses


def _has_variance(prior: Prior, all_proper: bool) -> bool:
    """Whether the prior's tails settle it, as a likelihood cannot make a tail heavier.

    An improper prior on another unknown can, by a power; then only a light tail is enough.
    """
    if all(prior.support().finite):
        return True
    if not prior.proper or isinstance(prior, Joint):
        return False
    far, farther = abs(prior.ppf(np.array([[1e-6, 1 - 1e-6], [1e-12, 1 - 1e-12]])) - prior.bulk[0])
    tail_index = 2.2 if all_proper else 10
    return bool((farther < far * 1e6 ** (1 / tail_index)).all())


def most_probable(problem: Problem) -> dict[str, float]:
    """The MAP: the values at which the posterior density of the unknowns, as named, is highest."""
    target = target_of(problem, jacobian=False)
    starts = Starts(*(each[: len(problem.guesses)] for each in target.starts))
    tops, heights = climb(target, starts, tolerance=1e-12)
    return {k: float(x[heights.argmax()]) for k, x in target.values(tops.points).items()}
