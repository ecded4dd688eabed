"""The posterior predictive check of a user's model, from residuals given each posterior draw."""

import warnings
from collections.abc import Callable
from contextlib import suppress
from math import prod

import numpy as np
import pymc as pm
import xarray as xr
from pymc.distributions.censored import CensoredRV
from pytensor import config

from bayesbook.analytic.rows import Array, Rows
from bayesbook.comparisons.any_model.conditional import (
    UNSUPPORTED,
    Conditional,
    find_generators,
    read_observations,
)
from bayesbook.comparisons.any_model.graphs import interpreted
from bayesbook.comparisons.predictive_check import DRAW_COUNT, PredictiveCheck
from bayesbook.comparisons.residuals import MIN_ROW_COUNT, REPLICATE_COUNT, Residuals
from bayesbook.models.sampler.compiling import float64
from bayesbook.models.variables import Tensor

MAX_VARIABLE_COUNT = 10
MAX_COMPONENT_COUNT = 10
MAX_ELEMENT_COUNT = 25_000
# More rows need fewer simulations for the same power, so all the simulations share one budget.
SIMULATED_VALUE_BUDGET = 2_000_000
MIN_SIMULATION_COUNT, MAX_SIMULATION_COUNT = 4, 40


def check_model_fit(
    model: pm.Model, sample_posterior: Callable[[int], xr.DataTree]
) -> PredictiveCheck | None:
    """Return the predictive check of `model`, or None if no observed variable has a valid one.

    `model` has plain tensors, as `copy_model` makes it. `sample_posterior(n)` returns one chain of
    n draws of its free variables.
    """
    # Even an interpreted graph would compile the inner graph of a mixture or a scan to C.
    with warnings.catch_warnings(action="ignore"), float64(), config.change_flags(cxx=""):
        data = {rv: read_observations(model, rv) for rv in model.observed_RVs}
        # No simulation follows a Potential, and it may hold rows that were selected by outcome.
        if model.potentials or any(_acts_as_potential(rv, y) for rv, y in data.items()):
            return None
        candidates = [rv for rv, y in data.items() if _is_checkable(rv, y)]
        if not candidates:
            return None
        candidates.sort(key=lambda rv: data[rv].size, reverse=True)
        posterior = sample_posterior(DRAW_COUNT)["posterior"]
        draws = {str(name): array.to_numpy()[0] for name, array in posterior.data_vars.items()}
        components_by_variable = []
        for rv in candidates[:MAX_VARIABLE_COUNT]:
            with suppress(*UNSUPPORTED):
                components = _compute_residuals(Conditional(model, rv, draws), rv.name)
                components_by_variable.append(components)
    outcomes = [outcome for components in components_by_variable for outcome in components]
    checked_count = sum(map(bool, components_by_variable))
    if not outcomes:
        return None
    return PredictiveCheck(outcomes, has_unchecked_outcomes=checked_count < len(data))


def _compute_residuals(conditional: Conditional, name: str) -> list[Residuals]:
    """Return the residuals of each component of the variable `name`; none if rows are dependent.

    A row is a term of the log density. A univariate variable has one component.
    """
    row_count = prod(conditional.row_shape)
    component_shape = conditional.observed.shape[len(conditional.row_shape) :]
    if row_count < MIN_ROW_COUNT or prod(component_shape) > MAX_COMPONENT_COUNT:
        return []
    if not conditional.has_independent_rows():
        return []
    cdf_limits = None if component_shape else conditional.compute_cdf_limits()
    limits = cdf_limits or _rank_among_simulations(conditional)
    if limits is None:
        return []

    arrays = [
        *limits,
        conditional.compute_fitted_values(),
        conditional.draw_replicates(REPLICATE_COUNT),
    ]
    below, at_or_below, fitted, replicates = (
        array.reshape(len(array), row_count, -1).T for array in arrays
    )
    observed = conditional.observed.reshape(row_count, -1).T.astype(float)
    labels = [f"{name}{list(index)}" if index else name for index in np.ndindex(component_shape)]
    return [
        Residuals(
            Rows(observed[index], np.empty((row_count, 0)), name=label),
            below[index],
            at_or_below[index],
            fitted[index],
            replicates[index],
            total_row_count=row_count,
            parameter_count=conditional.parameter_count // len(labels),
            is_simulated=cdf_limits is None,
        )
        for index, label in enumerate(labels)
    ]


def _rank_among_simulations(conditional: Conditional) -> tuple[Array, Array] | None:
    """Return each outcome's lowest and highest rank among one draw's simulations, as fractions.

    Given the draw, the outcome is exchangeable with its simulations, so a random point between the
    two is uniform for any number of them. The result is None if the simulations are invalid.
    """
    y = conditional.observed
    affordable_count = SIMULATED_VALUE_BUDGET // (y.size * conditional.draw_count)
    simulation_count = int(np.clip(affordable_count, MIN_SIMULATION_COUNT, MAX_SIMULATION_COUNT))
    simulations = conditional.simulate(simulation_count)
    if simulations.shape[2:] != y.shape or np.isnan(simulations).any():
        return None
    below = (simulations < y).sum(axis=1)
    at_or_below = (simulations <= y).sum(axis=1) + 1
    return below / (simulation_count + 1), at_or_below / (simulation_count + 1)


def _is_checkable(rv: Tensor, y: Array) -> bool:
    """Return whether the data `y` of `rv` are finite, of a usable size, and not categories."""
    has_usable_size = MIN_ROW_COUNT <= y.size <= MAX_ELEMENT_COUNT
    is_categorical = isinstance(rv.owner.op, pm.Categorical.rv_type)
    return has_usable_size and not is_categorical and bool(np.isfinite(y).all())


def _acts_as_potential(rv: Tensor, y: Array) -> bool:
    """Return whether `rv` only adds a term to the density, and describes no outcomes of its own.

    Such a variable shows it in its data `y`:

    - A Bernoulli or Binomial has only successes or only failures, and so is a power of p or 1 − p.
    - A Poisson has only zeros and ones, as in the zeros trick, or in the trick for survival times,
      where the exposure is the outcome.
    - A Censored has only censored rows.
    """
    op = rv.owner.op
    if isinstance(op, pm.Poisson.rv_type):
        return bool((y <= 1).all())
    if isinstance(op, pm.Bernoulli.rv_type):
        return bool((y == 0).all() or (y == 1).all())
    if isinstance(op, pm.Binomial.rv_type):
        trial_counts, _ = op.dist_params(rv.owner)
        return bool((y == 0).all()) or _equals_bounds(y, [trial_counts])
    if isinstance(op, CensoredRV):
        _, *bounds = rv.owner.inputs
        return _equals_bounds(y, bounds)
    return False


def _equals_bounds(y: Array, bounds: list[Tensor]) -> bool:
    """Return whether each element of `y` equals one of `bounds`, which must be data."""
    if find_generators(bounds):
        return False
    return bool(np.any([y == bound for bound in interpreted([], bounds)()], axis=0).all())
