"""Making up data sets whose true unknowns are known."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from bayesbook.analytic.derived import Derived
from bayesbook.analytic.errors import InputError
from bayesbook.analytic.priors.model_prior import Priors
from bayesbook.analytic.problem import Problem, Scenario
from bayesbook.analytic.rows import Array, Rows
from bayesbook.analytic.unknowns import Values

LOG_LIKELIHOOD = "log-likelihood"
TOO_EXTREME = "the simulated data are too extreme to compute with"

type Simulate = Callable[[np.random.Generator], Mapping[str, object]]
"""A user's own simulator: it gives a truth and outcomes, by the names of the model's variables."""


class SimulatorError(InputError):
    """The simulator itself is at fault, so this ends the calibration and not just one run."""


def stream(seed: int, run: int) -> np.random.Generator:
    """Each run has a stream of its own, so it matters not where or when it is made."""
    return np.random.default_rng(np.random.SeedSequence(seed, spawn_key=[run]))


@dataclass(frozen=True, eq=False)
class Simulator:
    """Data sets with the size and the predictors of `rows`, and outcomes from the scenario."""

    scenario: Scenario[Any]
    priors: Priors
    rows: Rows
    derived: Derived = field(default_factory=lambda: Derived({}, {}, {}))

    @property
    def name(self) -> str:
        return self.scenario.name

    @property
    def labels(self) -> Sequence[str]:
        return [*self.priors.free, *self.derived.trees]

    def identity(self, *settings: object) -> bytes:
        """What tells a calibration with these settings from any other."""
        priors = {label: str(prior) for label, prior in self.priors.items()}
        priors |= self.derived.texts
        design = b"".join(each.tobytes() for each in (self.rows.x, *self.rows.extras.values()))
        return repr((priors, self.rows.x.shape, *settings)).encode() + design

    def rows_at(self, truth: Values, rng: np.random.Generator) -> Rows:
        """y ~ p(y | truth), where `truth` has one value (1,) for each free unknown."""
        every = self.priors.complete(truth)

        def outcomes(rows: Rows) -> Array:
            outcome = self.scenario.observation(every, rows.x, **rows.conditions(1))
            return np.asarray(outcome.rvs(size=(len(rows), 1), random_state=rng), dtype=float)[:, 0]

        return replace(self.rows, y=self.rows.per_group(outcomes))

    def draw(self, rng: np.random.Generator) -> tuple[Values, Problem]:
        """truth ~ prior, then y ~ p(y | truth): the truth, and the problem of finding it again."""
        truth = self.priors.draw(rng, 1)
        data = self.scenario.summarise(self.rows_at(truth, rng))
        return truth, Problem(self.scenario, self.priors, data)


@dataclass(frozen=True, eq=False)
class ModelSimulator:
    """A user's model and any `simulate` of theirs, pickled so that only a worker needs PyMC."""

    name: str
    pickled: bytes
    labels: Sequence[str]
    priors: Mapping[str, str]
    n: int
    file: str | None
    digest: str
    """Of one seeded simulation, which another prior or other predictors would change."""
    is_own: bool
    """Whether the data come from the user's `simulate`, and not from the model itself."""

    def identity(self, *settings: object) -> bytes:
        return repr((self.digest, self.is_own, *settings)).encode()


@dataclass(frozen=True, eq=False)
class Experiment:
    """All that decides the outcome of each run of a calibration."""

    simulator: Simulator | ModelSimulator
    seed: int
    target_accept: float | None = None

    @property
    def quantities(self) -> list[str]:
        """What is ranked. The unknowns alone would pass a model that ignores its data."""
        return [*self.simulator.labels, LOG_LIKELIHOOD]

    def rng(self, run: int) -> np.random.Generator:
        return stream(self.seed, run)

    def records(self, size: int) -> Array:
        """Blank records, one a run.

        `trouble` says why the run failed or is in doubt, and one that failed has no `ess`. `fit` is
        the draws' mean log-likelihood, which almost any change to the model would alter.
        """
        ranks = ("ranks", "i1", (len(self.quantities),))
        return np.zeros(
            size, [("run", "i8"), ranks, ("ess", "f4"), ("fit", "f8"), ("trouble", "S99")]
        )
