"""What the exact answers of a scenario and of a user's own model have in common."""

from abc import abstractmethod
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from bayesbook.analytic.errors import InputError
from bayesbook.analytic.posterior import Posterior
from bayesbook.analytic.priors.distributions import Distribution
from bayesbook.analytic.solvers.budget import Budget
from bayesbook.analytic.unknowns import Values
from bayesbook.analytic.wording import worded
from bayesbook.api import saved
from bayesbook.api.result import Interval, Result, exact_statistics, jsonable
from bayesbook.comparisons.predictive_check import PredictiveCheck
from bayesbook.comparisons.verdict.names import briefly
from bayesbook.models.sampler.settings import Advance, Settings

if TYPE_CHECKING:
    import pandas as pd
    import xarray as xr
    from matplotlib.figure import Figure

    from bayesbook.comparisons.causes.terms import Terms
    from bayesbook.drawing.solved import Solved


@dataclass(frozen=True, eq=False, repr=False)
class Answer(Result):
    """An exact answer. `result["theta"]` is that unknown's marginal, used like one of SciPy's."""

    posterior: Posterior
    interval: Interval

    def __getitem__(self, label: str) -> Distribution:
        return self.posterior.marginals[label]

    @property
    def reference(self) -> str:
        return self.posterior.reference

    @property
    @abstractmethod
    def name(self) -> str:
        """Of the scenario or the model."""

    @property
    @abstractmethod
    def labels(self) -> list[str]:
        """What draws are judged on."""

    @property
    def notes(self) -> tuple[str, ...]:
        if not (labels := self.posterior.unestimated):
            return ()
        names = briefly(labels, 5)
        return (f"Moments that rest on a far tail are left out for {names}; use the quantiles.",)

    @property
    @abstractmethod
    def priors(self) -> dict[str, str]:
        """The priors in force, as text."""

    @property
    @abstractmethod
    def log_evidence(self) -> float | None:
        """log p(data). None under an improper prior, which has no scale."""

    @property
    @abstractmethod
    def solved(self) -> "Solved":
        """What a figure needs."""

    @abstractmethod
    def rng(self, seed: int) -> np.random.Generator:
        """Random numbers that repeat, and that no other problem gets from the same seed."""

    @abstractmethod
    def run_sampler(self, settings: Settings, advance: Advance | None) -> tuple["xr.DataTree", str]:
        """Draws of the same problem by MCMC, and the sampler's name."""

    @abstractmethod
    def _own_facts(self) -> Mapping[str, object]: ...

    def terms(self, budget: Budget) -> "Terms | None":
        """Its log density term by term, if that can be had."""
        return None

    def completed(self, draws: Values) -> Values:
        """A sampler's draws, with those of any unknown that it summed out."""
        return draws

    def predictive_check(self, draws: Values) -> PredictiveCheck | None:
        """Of the model against its data. The draws serve only if there is no exact posterior."""
        return None

    def derived_from(self, draws: Values) -> Values:
        """The draws of the quantities that are derived from these."""
        return {}

    def predict(self, x: object = None, draws: Values | None = None) -> "pd.DataFrame":
        """The mean, sd and equal-tailed interval of a new outcome at each row of `x`."""
        raise InputError(
            "prediction needs a scenario; for your own model, pass result.idata to "
            "pm.sample_posterior_predictive"
        )

    def sample(self, draws: int = 1000, *, chains: int = 4, seed: int = 0) -> "xr.DataTree":
        """Independent draws of the posterior. Other data or priors get other random numbers."""
        from bayesbook.api.idata import as_idata

        Settings(draws, chains, tune=20, seed=seed).require_room(len(self.posterior.marginals))
        values = self.posterior.draw(self.rng(seed), chains * draws)
        kept = {label: values[label] for label in self.posterior.marginals}
        return as_idata(self.posterior.variables, kept, (chains, draws))

    @cached_property
    def idata(self) -> "xr.DataTree":
        """4 × 1,000 such draws, for ArviZ's plots."""
        return self.sample()

    def plot(self) -> "Figure":
        from bayesbook.drawing.comparison import comparison_figure

        return comparison_figure(self.solved, None)

    def to_dict(self) -> dict[str, Any]:
        return dict(jsonable(self._facts))

    @cached_property
    def _facts(self) -> dict[str, object]:
        posterior, statistics = self.posterior, exact_statistics(self.posterior, self.interval)
        facts = {
            "format": saved.FORMAT,
            "scenario": self.name,
            "priors": self.priors,
            "reference": posterior.reference,
            "reference_error": posterior.error,
            "log_evidence": self.log_evidence,
            "interval": asdict(self.interval),
            "parameters": {label: {"exact": row} for label, row in statistics.items()},
            "shown": posterior.most_telling(),
            "notes": self.notes,
        }
        if posterior.failure:
            remedy = "`bayesbook calibrate` can still test the model"
            facts["reason"] = worded(f"{posterior.failure}; {remedy}")
        return facts | dict(self._own_facts())
