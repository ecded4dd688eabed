"""A new outcome's mean, sd and equal-tailed interval at some rows, by each route: (4, n).

Of a vector, that is the `level`th column; of a category, whether it is the `level`th.
"""

from collections.abc import Callable

import numpy as np

from bayesbook.analytic.posterior import Points, Posterior
from bayesbook.analytic.priors.distributions import (
    LARGEST_COUNT,
    Frozen,
    MixtureDistribution,
    is_discrete,
)
from bayesbook.analytic.problem import Problem
from bayesbook.analytic.rows import Array, Rows
from bayesbook.analytic.unknowns import Values

MOST_CELLS, CELLS_AT_ONCE = 2 * 10**8, 2 * 10**6


def exact_bands(
    posterior: Posterior, rows: Rows, probability: float, level: int | None = None
) -> Array:
    def block(rows: Rows) -> list[Array]:
        new = _part(posterior.predictive_at(rows), level)
        return [new.mean(), new.std(), *new.ppf(_tails(probability)[:, None])]

    costly = isinstance(posterior.predictive_at(rows[:1]), MixtureDistribution)
    return _in_blocks(block, rows, 100 if costly else len(rows))


def sampled_bands(
    problem: Problem, draws: Values, rows: Rows, probability: float, level: int | None = None
) -> Array:
    """The interval comes from one simulated outcome a draw."""
    rng, total = np.random.default_rng(0), len(next(iter(draws.values())))
    points = Points.equal(Points.equal(draws).resample(rng, min(total, MOST_CELLS // len(rows))))
    values = problem.priors.complete(points.values)

    def block(rows: Rows) -> list[Array]:
        each = _part(problem.observation(values, rows), level)
        average = MixtureDistribution(points.weights, each)
        if is_discrete(each) and not np.max(each.mean()) < LARGEST_COUNT:  # too large to simulate
            return [average.mean(), average.std(), *average.ppf(_tails(probability)[:, None])]
        simulated = each.rvs((len(rows), len(points.weights)), random_state=rng)
        method = "inverted_cdf" if is_discrete(each) else "linear"
        ends = np.quantile(simulated, _tails(probability), 1, method=method)  # type: ignore[call-overload]
        return [average.mean(), average.std(), *ends]

    return _in_blocks(block, rows, max(CELLS_AT_ONCE // len(points.weights), 1))


def _part(outcome: Frozen, level: int | None) -> Frozen:
    return outcome if level is None else outcome.marginal(level)


def _in_blocks(compute: Callable[[Rows], list[Array]], rows: Rows, step: int) -> Array:
    def of_group(rows: Rows) -> Array:
        return np.hstack([compute(rows[at : at + step]) for at in range(0, len(rows), step)]).T

    with np.errstate(over="ignore", invalid="ignore"):  # far from the data, a rate may overflow
        return rows.per_group(of_group).T


def _tails(probability: float) -> Array:
    return np.asarray(0.5 + np.array([-0.5, 0.5]) * probability)
