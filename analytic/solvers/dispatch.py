"""The exact answer under any prior, by the first method that applies.

closed form → quadrature → importance sampling → none
"""

from dataclasses import replace
from functools import partial
from math import prod
from typing import Any

import numpy as np
from scipy import stats

from bayesbook.analytic.posterior import Points, Posterior, mix
from bayesbook.analytic.priors.base import Prior
from bayesbook.analytic.priors.composite import components
from bayesbook.analytic.priors.distributions import Distribution, Frozen, MixtureDistribution
from bayesbook.analytic.priors.model_prior import Priors
from bayesbook.analytic.problem import Problem
from bayesbook.analytic.rows import Array, Rows
from bayesbook.analytic.solvers import importance
from bayesbook.analytic.solvers.estimates import WORST_ERROR
from bayesbook.analytic.solvers.parameterisation import target_of
from bayesbook.analytic.solvers.quadrature import tabulate

MOST_CELLS = 2**26  # combinations of mixtures' components × unknowns²
PREDICTIVE_POINTS = 2**14
FAR_TAIL = 1e-14  # the mass of a node at which quadrature is about to end


def solve(problem: Problem) -> Posterior:
    """The posterior by the best method that its priors allow."""
    priors = problem.priors
    problem.scenario.require_proper(priors, problem.data)
    if not priors.free:
        return Posterior({}, float(problem.log_joint({})))
    combinations = prod(len(components(prior)) for prior in priors.unshifted.values())
    affordable = combinations == 1 or combinations * len(priors.free) ** 2 <= MOST_CELLS
    affordable |= bool(priors.blocks)  # only the scenario itself can solve these
    posterior = (_by_shortcut(problem, priors) if affordable else None) or numerically(problem)
    posterior = replace(posterior, variables=posterior.variables or priors.unknowns)
    if posterior.predictive or posterior.failure:
        return posterior
    return replace(posterior, predictive=partial(_averaged, problem, posterior))


def _by_shortcut(problem: Problem, priors: Priors) -> Posterior | None:
    """The scenario's own solution, under these priors or under each component of a mixture."""
    if posterior := problem.scenario.solve(priors, problem.data):
        return posterior
    if not (mixed := [label for label, prior in priors.items() if _is_mixture(prior)]):
        return None
    (weights, choices), parts = zip(*components(priors[mixed[-1]]), strict=True), []
    for choice in choices:
        part = _by_shortcut(problem, priors.replaced(**{mixed[-1]: choice}))
        if part is None or part.failure:
            return part
        parts.append(part)
    return mix(np.array(weights), parts)


def _is_mixture(prior: Prior) -> bool:
    return components(prior)[0][1] != prior


def numerically(problem: Problem) -> Posterior:
    """Quadrature for a single unknown, and importance sampling for more."""
    priors = problem.priors
    if len(priors.free) > importance.MOST_UNKNOWNS:  # refused before any guess is made
        limit = importance.MOST_UNKNOWNS
        return Posterior.none(f"importance sampling is limited to {limit} unknowns")
    if len(priors.free) > 1 or priors.free != priors.unshifted:
        return importance.solve(target_of(problem))
    ((label, prior),) = priors.free.items()
    steps = np.array([-64, -16, -4, -1, 0, 1, 4, 16, 64])
    near = [guess.values[label] + steps * guess.full_factor.item() for guess in problem.guesses]
    landmarks = np.r_[prior.landmarks(), *near]
    marginal = tabulate(lambda x: problem.log_joint({label: x}), prior.support(), landmarks, prior)
    if marginal.failure:
        return Posterior.none(marginal.failure)
    kept = marginal.masses > 1e-18
    nodes = Points({label: marginal.nodes[kept]}, marginal.masses[kept])
    predictive = partial(_over, problem, nodes, nodes.weights < FAR_TAIL, [marginal])
    return Posterior({label: marginal}, marginal.log_total, predictive, reference="quadrature")


def _averaged(problem: Problem, posterior: Posterior, x: Array, **given: Any) -> Frozen:
    """p(y | data) = ∫ p(y | θ) p(θ | data) dθ, as an average over the posterior's points."""
    rng = np.random.default_rng(0)
    points = posterior.points(rng, PREDICTIVE_POINTS)
    size = PREDICTIVE_POINTS * (1 if problem.scenario.predictors else 8)  # there is only one row
    marginals = list(posterior.marginals.values())
    return _over(problem, points.thinned(rng, size), True, marginals, x, **given)


@np.errstate(all="ignore")  # far from the data, a rate may overflow
def _over(
    problem: Problem,
    points: Points,
    doubtful: Array | bool,
    marginals: list[Distribution],
    x: Array,
    **given: Any,
) -> Frozen:
    """The outcome's distribution, averaged over the points.

    It lacks any moment that some unknown lacks, or that rests on a few of the `doubtful` points.
    """
    columns = {name: np.broadcast_to(each, len(x)) for name, each in given.items()}
    rows = Rows(np.zeros(len(x)), x).with_arrays(**columns)
    average = MixtureDistribution(points.weights, problem.observation(points.values, rows))
    if problem.scenario.outcome == "flips":
        if "trials" in given:
            return average
        return stats.bernoulli(np.minimum(average.mean(), 1))
    mean, sd = average.mean(), average.std()
    of_mean, of_sd = average.moment_errors(doubtful)
    mean = np.where((of_mean <= WORST_ERROR) | (sd == 0), mean, np.nan)
    sd = np.where(np.isnan(mean) | (of_sd > WORST_ERROR), np.nan, sd)
    if not np.isfinite([each.std() for each in marginals]).all():
        sd = np.full_like(mean, np.inf)
        mean *= 1 if np.isfinite([each.mean() for each in marginals]).all() else np.nan
    return replace(average, moments=(mean, sd))
