"""Runs made of other runs: of several groups, or with quantities derived from the unknowns."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from bayesbook.analytic.groups import Grouped, GroupPriors, each_group, in_group
from bayesbook.analytic.problem import Problem
from bayesbook.analytic.unknowns import Values
from bayesbook.comparisons.calibration.fitting import Fit, Fitter
from bayesbook.comparisons.calibration.simulation import Experiment, Simulator
from bayesbook.comparisons.calibration.swapping import ScenarioFitter
from bayesbook.comparisons.sampling import own_seed
from bayesbook.models.sampler.settings import Settings

type Case = tuple[Values, Problem]


def scenario_fitter(simulator: Simulator, experiment: Experiment) -> Fitter[Any]:
    scenario, priors = simulator.scenario, simulator.priors
    if not (isinstance(scenario, Grouped) and isinstance(priors, GroupPriors)):
        fitter = ScenarioFitter(simulator, experiment)
        return (
            Composed(simulator, [fitter], [[*priors.free]]) if simulator.derived.trees else fitter
        )
    fitters, labels = [], []
    for group, rows in each_group(simulator.rows).items():
        if free := priors.parts[group].free:
            fitters.append(
                ScenarioFitter(Simulator(scenario.one, priors.parts[group], rows), experiment)
            )
            labels.append([*in_group(group, free)])
    return Composed(simulator, fitters, labels)


@dataclass
class Composed:
    """Independent fits as one. `labels` says what the whole calls the unknowns of each."""

    simulator: Simulator
    fitters: list[ScenarioFitter]
    labels: list[list[str]]
    name: str = "NUTS"

    def __post_init__(self) -> None:
        self.settings = max((each.settings for each in self.fitters), key=lambda s: s.first_target)

    def simulate(self, rng: np.random.Generator) -> list[Case]:
        return [fitter.simulate(rng) for fitter in self.fitters]

    def fit(self, case: list[Case], settings: Settings, rng: np.random.Generator) -> Fit:
        fits = [
            fitter.fit(own, own_seed(rng, settings), rng)
            for fitter, own in zip(self.fitters, case, strict=True)
        ]
        values = {
            label: row
            for labels, fit in zip(self.labels, fits, strict=True)
            for label, row in zip(labels, fit.values[:-1], strict=True)
        }
        values |= self.simulator.derived.values(values)
        log_likelihood = sum(fit.values[-1] for fit in fits)
        worst = max((fit.run for fit in fits), key=lambda run: run.statistics["diverging"].sum())
        return Fit(
            np.array([*map(values.__getitem__, self.simulator.labels), log_likelihood]), worst
        )
