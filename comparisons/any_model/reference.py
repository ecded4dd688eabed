"""The posterior of a PyMC model, by a route that never sees a draw of the sampler."""

from dataclasses import replace

import numpy as np
from scipy import special
from threadpoolctl import threadpool_limits

from bayesbook.analytic.errors import InputError
from bayesbook.analytic.posterior import Points, Posterior
from bayesbook.analytic.rows import Array
from bayesbook.analytic.solvers import any_target
from bayesbook.analytic.solvers.budget import Budget, OutOfTimeError
from bayesbook.analytic.solvers.weighted import Atoms
from bayesbook.comparisons.any_model import starts
from bayesbook.comparisons.any_model.as_target import compute_rows, target_of
from bayesbook.comparisons.any_model.density import Density
from bayesbook.comparisons.any_model.discrete import MAX_STATE_COUNT, PROBE_COUNT
from bayesbook.comparisons.any_model.evidence import classify_terms
from bayesbook.comparisons.any_model.model_copy import copy_model
from bayesbook.comparisons.any_model.singularities import has_point_mass
from bayesbook.comparisons.any_model.truncation import measure_truncation
from bayesbook.models.sampler.compiling import float64
from bayesbook.models.sampler.settings import Advance

MOST_UNKNOWNS = 2500
MAX_EXTENSION_COUNT = 12  # how often the table of states may follow the posterior


@float64()
def solve(
    density: Density, seconds: float, advance: Advance | None = None
) -> tuple[Posterior, list[str]]:
    """Return the posterior, or the reason that there is none, and the notes on its evidence.

    It takes about so many `seconds` at most, compiling aside.
    """
    budget, notes = Budget(seconds, advance), list[str]()
    with threadpool_limits(1):  # every matrix here is too small to gain from threads
        posterior = _integrate_density(density, budget)
        if not posterior.failure:
            log_prior_mass, notes = _integrate_prior(density, posterior, budget)
            posterior = replace(posterior, log_evidence=posterior.log_evidence - log_prior_mass)
    return replace(posterior, variables=density.structure.variables), notes


def _integrate_density(density: Density, budget: Budget) -> Posterior:
    """Return the posterior. Its `log_evidence` is the log integral of the density as written."""
    structure = density.structure
    if density.size > MOST_UNKNOWNS:
        return Posterior.none(f"the reference is limited to {MOST_UNKNOWNS:,} unknowns")
    density.budget = budget
    try:
        if failure := _describe_point_mass(density):
            return Posterior.none(failure)
        return _sum_over_states(density) if structure.discrete else _solve_table(density)
    except OutOfTimeError:
        return Posterior.none(budget.describe_timeout())
    finally:
        density.budget = Budget()


def _describe_point_mass(density: Density) -> str:
    """Return why there is no reference if a continuous unknown has a point mass, or else ""."""
    for rv in density.structure.continuous:
        draws = density.prior_rows[:, np.flatnonzero(density.structure.marks([rv]))]
        if has_point_mass(density.model, rv, draws[:0] if rv in density.without_prior else draws):
            return (
                f"the prior of {rv.name} has a point mass, which samplers of a density miss too; "
                f"make {rv.name} a Deterministic of continuous or discrete unknowns, such as "
                "pm.math.clip(latent, lower, upper)"
            )
    return ""


def _sum_over_states(density: Density) -> Posterior:
    """Solve with a table of states, and again with another while the table omits too much."""
    names = [rv.name for rv in density.structure.discrete]
    labels = [
        k
        for variable in density.structure.variables
        if variable.name in names
        for k in variable.labels
    ]
    limit = f"the {MAX_STATE_COUNT:,} joint states that can be summed"
    failure = f"{', '.join(names)} has more than {limit}"
    probes, previous = density.prior_rows, np.zeros(0)
    for _ in range(MAX_EXTENSION_COUNT):
        density.states = density.state_space.enumerate_states(probes)
        if not density.states or np.array_equal(density.table, previous):
            break
        if (posterior := _solve_table(density)).failure:
            return posterior
        with density.budget.suspended():
            draws = _draw_rows(density, posterior)
            truncation = measure_truncation(density, posterior, draws)
        if not (label := truncation.find_truncated_label(labels)):
            return truncation.adjust_posterior(posterior)
        failure = f"{label} reaches past {limit}"
        probes, previous = np.vstack([truncation.rows[::2], draws[::2], probes]), density.table
    return Posterior.none(failure)


def _solve_table(density: Density) -> Posterior:
    """Return the posterior given that the discrete unknowns are in a state of the table."""
    if density.size:
        return any_target.solve(target_of(density), *density.structure.layers, density.budget)
    if not np.isfinite(log_joint := density.by_state(np.zeros((1, 0)))[0]).any():
        raise starts.impossible(density.model, density.structure.initial)
    kept = np.isfinite(log_joint)
    points = Points(density.quantities(density.table[kept]), special.softmax(log_joint[kept]))
    return Posterior(
        {label: Atoms.of(x, points.weights) for label, x in points.values.items()},
        float(special.logsumexp(log_joint)),
        joint=lambda rng, size: Points.equal(
            Posterior({}, joint=lambda *_: points).draw(rng, size)
        ),
    )


def _draw_rows(density: Density, posterior: Posterior) -> Array:
    """Return a few draws of `posterior`, as continuous coordinates and then a state."""
    rows = compute_rows(density.structure, posterior.draw(np.random.default_rng(0), PROBE_COUNT))
    return np.nan_to_num(rows, posinf=40, neginf=-40)  # a value may round to its bound


def _integrate_prior(
    density: Density, posterior: Posterior, budget: Budget
) -> tuple[float, list[str]]:
    """Return the log integral of the prior as written, NaN if it is unknown, and notes on it."""
    if density.without_prior:
        return np.nan, []
    draws = _draw_rows(density, posterior) if density.model.potentials else np.zeros((0, 0))
    terms = classify_terms(density.structure, draws)
    if terms.ambiguous:
        return np.nan, [
            f"There is no log evidence, as the Potential {terms.ambiguous[0].name} could belong to "
            "the prior or to the likelihood; write data as observed variables."
        ]
    if not (unnormalized := [*terms.variables, *terms.constraints]):
        return 0.0, []
    names = ", ".join(variable.name for variable in unnormalized)
    try:
        with budget.pause_clock():
            prior_density = Density(copy_model(density.model, unnormalized))
        prior = _integrate_density(prior_density, budget)
    except InputError as error:
        prior = Posterior.none(str(error))
    if prior.failure:
        return np.nan, [
            f"There is no log evidence, as {names} was not normalised: {prior.failure}."
        ]
    note = (
        f"The log evidence is that of the normalised prior. As written, with {names}, the prior "
        f"integrates to {np.exp(prior.log_evidence):.3g}."
    )
    return prior.log_evidence, [note]
