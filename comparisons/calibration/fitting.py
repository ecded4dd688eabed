"""What a run asks of a scenario or of a user's model: to simulate a data set, and to fit it."""

from collections.abc import Callable
from threading import RLock
from typing import NamedTuple, Protocol

import numpy as np

from bayesbook.analytic.errors import InputError
from bayesbook.analytic.rows import Array
from bayesbook.comparisons.calibration.simulation import SimulatorError, stream
from bayesbook.comparisons.calibration.uniformity import RANKS
from bayesbook.models.sampler.nuts import Run
from bayesbook.models.sampler.settings import Settings

KEPT = RANKS - 1
# The first chain's draws and warm-up steps. Each costs least in all, as a poor chain is run again.
GUIDED_CHAIN = 8 * KEPT, 100  # where a guess has set the units
SMALL_CHAIN = 12 * KEPT, 150  # for a user's model of few unknowns
FULL_TUNE = 400
FAILURES = (InputError, ValueError, ArithmeticError)  # what data from far out in a prior can cause
BUILDING = RLock()  # PyTensor changes global settings while it builds a graph


class Fit(NamedTuple):
    values: Array
    """A row for each test quantity: its true value, then its value at each draw."""
    run: Run


class Fitter[Case](Protocol):
    """A compiled model. A case is a truth with the data that were simulated from it."""

    name: str
    settings: Settings

    def simulate(self, rng: np.random.Generator) -> Case: ...

    def fit(self, case: Case, settings: Settings, rng: np.random.Generator) -> Fit: ...


def first_settings(draws: int, tune: int, target_accept: float | None) -> Settings:
    """The short chain with which every run starts."""
    return Settings(draws, 1, tune, target_accept=target_accept)


def probes[Case](
    simulate: Callable[[np.random.Generator], Case], count: int, seed: int = 0
) -> list[Case]:
    """The first few cases that can be simulated."""
    found = []
    for run in range(120):
        try:
            found.append(simulate(stream(seed, run)))
        except SimulatorError:
            raise
        except FAILURES as error:
            cause = str(error).partition("\n")[0].partition(";")[0]
        if len(found) == count:
            break
    if not found:
        raise InputError(f"these priors give no data to compute with ({cause}); narrow them")
    return found
