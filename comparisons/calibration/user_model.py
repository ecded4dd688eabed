"""Fitting a user's own model to many simulated data sets."""

from collections.abc import Mapping
from contextlib import nullcontext

import cloudpickle
import numpy as np
import pymc as pm
import pytensor
import pytensor.tensor as pt

from bayesbook.analytic.errors import InputError
from bayesbook.analytic.rows import Array
from bayesbook.comparisons.any_model.graphs import flat
from bayesbook.comparisons.calibration.fitting import (
    BUILDING,
    FULL_TUNE,
    SMALL_CHAIN,
    Fit,
    first_settings,
    probes,
)
from bayesbook.comparisons.calibration.forward import (
    Named,
)
from bayesbook.comparisons.calibration.simulation import (
    TOO_EXTREME,
    Experiment,
    ModelSimulator,
)
from bayesbook.comparisons.calibration.source import Source
from bayesbook.models.sampler.compiling import float64
from bayesbook.models.sampler.nuts import LOW_RANK_SIZE, Sampler
from bayesbook.models.sampler.settings import Settings
from bayesbook.models.sampler.stepping import StepSampler


class ModelFitter:
    """A user's model, compiled once, with a container in place of each of its outcomes."""

    @float64()
    def __init__(self, simulator: ModelSimulator, experiment: Experiment) -> None:
        self.source = Source(*cloudpickle.loads(simulator.pickled))
        model, (example,) = self.source.model, probes(self.source, 1)
        self.model, self.containers = _with_containers(model, example)
        likelihood = self.model.logp([*model.observed_RVs, *model.potentials], jacobian=False)
        row = pt.specify_shape(flat([*model.free_RVs, likelihood]), len(experiment.quantities))
        row.name = "quantities"
        self.sampler: Sampler | StepSampler
        if model.discrete_value_vars:
            self.sampler = StepSampler(self.model, [row], experiment.target_accept)
        else:
            self.sampler = Sampler(self.model, outputs=[row], changing=self.containers.values())
        self.name = "PyMC's step methods" if model.discrete_value_vars else "NUTS"
        self.size = len(simulator.labels)
        draws, tune = SMALL_CHAIN
        tune = tune if self.size <= LOW_RANK_SIZE else FULL_TUNE
        self.settings = first_settings(draws, tune, experiment.target_accept)

    def simulate(self, rng: np.random.Generator) -> tuple[Array, Named]:
        """The true quantities, and the containers' values."""
        values = self.source(rng)
        data = {container: values[name] for name, container in self.containers.items()}
        with BUILDING:
            for name in self.containers.keys() & data.keys():  # a bound may depend on a pm.Data
                self.model[name].set_value(data[name])
            point = [*self.source.unconstrained(values).values()]
            # By the code that computes the draws' quantities, so that both round alike.
            outside = any(np.isnan(each).any() for each in point)
            truth = np.full(self.size + 1, np.nan)
            truth = truth if outside else self.sampler.outputs_at(point, data)[0]
        if self.source.is_own:
            stated = np.concatenate([values[name] for name in self.source.shapes], axis=None)
            kept = np.allclose(truth[:-1], stated, atol=1e-9 * abs(stated).max())
            if not kept or np.isnan(truth[-1]):
                truth = np.r_[stated, -np.inf]  # the model rules this truth out
        elif not np.isfinite(truth).all():
            raise InputError(TOO_EXTREME)
        return truth, data

    def fit(self, case: tuple[Array, Named], settings: Settings, rng: np.random.Generator) -> Fit:
        truth, data = case
        settings.require_room(self.size)
        with BUILDING if isinstance(self.sampler, StepSampler) else nullcontext():
            run = self.sampler.run(settings, data=data, cores=1)
        return Fit(np.vstack([truth, run.draws["quantities"][0]]).T, run)


def _with_containers(
    model: pm.Model, example: Mapping[str, Array]
) -> tuple[pm.Model, dict[str, str]]:
    """A model of the same variables, and the name of the container for each simulated outcome."""
    copy = pm.Model(model=None, check_bounds=model.check_bounds)
    containers = {each.name: each.name for each in model.data_vars if each.name in example}
    for each in model.data_vars:
        copy.register_data_var(each)
    for rv in model.free_RVs:
        start = model.rvs_to_initial_values[rv]
        copy.register_rv(
            rv,
            rv.name,
            default_transform=None,
            transform=model.rvs_to_transforms[rv],
            initval=None if isinstance(start, str) else start,  # "prior" would not be seeded
        )
    for rv in model.observed_RVs:
        value = model.rvs_to_values[rv]
        if rv.name in example:
            outcomes = example[rv.name].astype(rv.dtype)
            value = pytensor.shared(outcomes, f"simulated {rv.name}", shape=outcomes.shape)
            copy.register_data_var(value)
            containers[rv.name] = value.name
        copy.register_rv(rv, rv.name, observed=value)
    copy.potentials.extend(model.potentials)
    return copy, containers
