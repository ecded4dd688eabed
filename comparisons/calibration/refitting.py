"""The runs of a calibration: draw a truth, simulate data, sample, and rank the truth in the draws.

If the posterior is right, the truth is just one more draw from it, so its rank is uniform
(Talts and others, 2018). This is the part that runs in the workers.
"""

import pickle
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from bayesbook.analytic.errors import InputError
from bayesbook.analytic.rows import Array
from bayesbook.comparisons.calibration.composed import scenario_fitter
from bayesbook.comparisons.calibration.fitting import BUILDING, FAILURES, FULL_TUNE, KEPT, Fitter
from bayesbook.comparisons.calibration.mixing import least_ess
from bayesbook.comparisons.calibration.simulation import Experiment, Simulator, SimulatorError
from bayesbook.comparisons.calibration.uniformity import rank
from bayesbook.comparisons.calibration.user_model import ModelFitter
from bayesbook.comparisons.sampling import own_seed
from bayesbook.models.sampler.settings import CAUTIOUS_TARGET

WANTED_ESS = 2 * KEPT  # the kept draws are then two autocorrelation times apart
MOST_THINNING = 512
MOST_STEPS = 100_000  # a chain that took more leapfrog steps is not made longer


def records(pickled: bytes, runs: Sequence[int]) -> Array:
    """The records of these runs of a pickled experiment. A process compiles each model once."""
    with threadpool_limits(1), np.errstate(all="ignore"):
        with BUILDING:
            refitter = _prepared(pickled)
        return np.concatenate([refitter.record(run) for run in runs])


@lru_cache(maxsize=2)
def _prepared(pickled: bytes) -> Refitter[Any]:
    experiment: Experiment = pickle.loads(pickled)
    if isinstance(experiment.simulator, Simulator):
        return Refitter(experiment, scenario_fitter(experiment.simulator, experiment))
    return Refitter(experiment, ModelFitter(experiment.simulator, experiment))


@dataclass(frozen=True)
class Refitter[Case]:
    """An experiment with its compiled model."""

    experiment: Experiment
    fitter: Fitter[Case]

    def record(self, run: int) -> Array:
        """One run. If it fails, its record says why."""
        record, rng = self.experiment.records(1), self.experiment.rng(run)
        record["run"] = run
        try:
            values, size, diverged = self._fit(self.fitter.simulate(rng), rng)
        except SimulatorError:
            raise
        except FAILURES as error:
            cause = str(error).partition("\n")[0].partition(";")[0]
            record["trouble"] = cause.encode("ascii", "replace") or b"it failed"
            return record
        step = (values.shape[1] - 1) // KEPT
        record["ranks"] = [rank(row[0], row[step::step], rng) for row in values]
        record["ess"], record["fit"] = size, values[-1, 1:].mean()
        if diverged or size < WANTED_ESS:
            record["trouble"] = (
                "NUTS diverged" if diverged else f"{self.fitter.name} mixed too slowly"
            )
        return record

    def _fit(self, case: Case, rng: np.random.Generator) -> tuple[Array, float, bool]:
        """Sample ever longer until the ESS is large enough, whatever the ranks would be."""
        settings = self.fitter.settings
        while True:
            seeded = own_seed(rng, settings)
            values, run = self.fitter.fit(case, seeded, rng)
            if np.isnan(values).any():
                raise InputError("some draws are NaN")
            size = least_ess(values[:, 1:])
            diverged, steps = (run.statistics[name].sum() for name in ("diverging", "n_steps"))
            if diverged and settings.tune < FULL_TUNE and steps <= MOST_STEPS:
                # The short warm-up may be all that was wrong.
                settings = replace(settings, tune=FULL_TUNE, first_target=CAUTIOUS_TARGET)
                continue
            hopeless = diverged or steps > MOST_STEPS or settings.draws >= KEPT * MOST_THINNING
            if size >= WANTED_ESS or hopeless:
                return values, size, bool(diverged)
            growth = 2 if size > WANTED_ESS / 2 else 8
            draws = min(settings.draws * growth, KEPT * MOST_THINNING)
            settings = replace(settings, draws=draws, tune=max(FULL_TUNE, draws // 8))
