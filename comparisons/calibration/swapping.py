"""A scenario's model, compiled once for many data sets, and the checks that it follows the data."""

from collections.abc import Sequence

import numpy as np
import pymc as pm

from bayesbook.analytic.errors import InputError
from bayesbook.analytic.problem import Problem
from bayesbook.analytic.rows import Array
from bayesbook.analytic.unknowns import Values
from bayesbook.comparisons.calibration import fitting
from bayesbook.comparisons.calibration.fitting import BUILDING, FULL_TUNE, GUIDED_CHAIN, Fit
from bayesbook.comparisons.calibration.simulation import TOO_EXTREME, Experiment, Simulator
from bayesbook.comparisons.sampling import best_guess, build, suited
from bayesbook.comparisons.verdict.draws import Draws, Trace
from bayesbook.comparisons.verdict.matching import match
from bayesbook.models.sampler.compiling import UNCOMPILED, float64
from bayesbook.models.sampler.nuts import Run, Sampler
from bayesbook.models.sampler.settings import Settings

PROBES = 6


class ScenarioFitter:
    """Data from the scenario's SciPy distributions, fitted by its PyMC model."""

    name = "NUTS"

    def __init__(self, simulator: Simulator, experiment: Experiment) -> None:
        self.simulator = simulator
        probes = [case[1] for case in fitting.probes(self.simulate, PROBES, experiment.seed)]
        self.swapper = Swapper(probes)
        draws, tune = GUIDED_CHAIN
        tune = tune if self.swapper.guided else FULL_TUNE
        self.settings = suited(
            probes[0], fitting.first_settings(draws, tune, experiment.target_accept)
        )
        self.labels: list[str] = []

    def simulate(self, rng: np.random.Generator) -> tuple[Values, Problem]:
        truth, problem = self.simulator.draw(rng)
        if not np.isfinite(problem.log_likelihood(truth)).all():
            raise InputError(TOO_EXTREME)
        return truth, problem

    def fit(
        self, case: tuple[Values, Problem], settings: Settings, rng: np.random.Generator
    ) -> Fit:
        truth, problem = case
        run = self.swapper.sample(problem, settings)
        # The model's labels, such as weights[dose], cost more to find than a run costs to sample.
        self.labels = self.labels or [*Draws.of(self.swapper.sampler.as_idata(run)).values]
        chain = [column[0] for column in Draws.of(run.draws).values.values()]
        named = dict(zip(self.labels, chain, strict=True))
        completed = Trace.of(problem.scenario.complete(problem.priors, named, rng))
        draws = match(completed, [*problem.priors.free], problem.priors.unknowns).draws.values
        both = {label: np.concatenate([truth[label], *draws[label]]) for label in draws}
        return Fit(np.array([*both.values(), problem.log_likelihood(both)]), run)


class Swapper:
    """Samples any problem that differs from the `probes` only in its data.

    If the model's containers hold attributes of the data summary under the same names, new data go
    straight in. Otherwise each problem's model is built, but not compiled, to see what they hold.
    """

    def __init__(self, probes: Sequence[Problem]) -> None:
        models = [build(probe) for probe in probes]
        self.sampler = Sampler(models[0], best_guess(probes[0]))
        self.guided = "factor" in self.sampler.compiled.units.numbers  # a guess sets its units
        self.first = _containers(models[0])
        self.by_name = all(
            _same(_containers(model), self._by_name(probe))
            for model, probe in zip(models, probes, strict=True)
        )
        expected = self._evaluated(models[0])
        if not all(self._given_first_data_computes(model, expected) for model in models[1:]):
            raise InputError(
                f"the model of {probes[0].scenario.name} holds some of its data as constants, so "
                "every run would fit the same data; put all that depends on the outcomes in a "
                'pm.Data of floats, as in observed=pm.Data("y", data.y)'
            )

    def sample(self, problem: Problem, settings: Settings) -> Run:
        settings.require_room(self.sampler.compiled.units.size)
        if self.by_name:
            data = self._by_name(problem)
        else:
            with BUILDING:
                data = _containers(build(problem))
        guess = best_guess(problem) if self.guided else None
        return self.sampler.run(settings, data=data, guess=guess, cores=1)

    def _by_name(self, problem: Problem) -> dict[str, Array]:
        return {name: getattr(problem.data, name, value) for name, value in self.first.items()}

    def _given_first_data_computes(self, model: pm.Model, expected: dict[str, Array]) -> bool:
        """If it does not, the model differs from the first in more than its containers."""
        if _containers(model).keys() != self.first.keys():
            return False
        compiled_in = {each.name for each in self.sampler.compiled.lengths}
        for name in self.first.keys() - compiled_in:
            model[name].set_value(self.first[name])
        return _same(self._evaluated(model), expected)

    @float64()
    def _evaluated(self, model: pm.Model) -> dict[str, Array]:
        """The log density and every deterministic, at a point near the first posterior."""
        units = self.sampler.compiled.units
        flat = units.numbers["origin"] + np.random.default_rng(0).normal(0, 0.1, units.size)
        parts = np.split(flat, np.cumsum([np.prod(shape, dtype=int) for shape in units.shapes]))
        places = zip(model.value_vars, parts, units.shapes, strict=False)
        point = {v.name: part.reshape(shape).astype(v.dtype) for v, part, shape in places}
        outputs = [model.logp(), *model.replace_rvs_by_values(model.deterministics)]
        options = {"mode": UNCOMPILED, "on_unused_input": "ignore"}
        values = model.compile_fn(outputs, inputs=model.value_vars, **options)(point)
        return dict(zip(["", *(each.name for each in model.deterministics)], values, strict=True))


def _containers(model: pm.Model) -> dict[str, Array]:
    return {each.name: each.get_value() for each in model.data_vars}


def _same(a: dict[str, Array], b: dict[str, Array]) -> bool:
    def equal(x: Array, y: Array) -> bool:
        return np.asarray(y).dtype.kind in "biuf" and np.array_equal(x, y, equal_nan=True)

    return a.keys() == b.keys() and all(equal(a[name], b[name]) for name in a)
