"""The exact answer of a user's own PyMC model."""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property, partial
from numbers import Real
from typing import TYPE_CHECKING

import numpy as np
import xarray as xr
from pymc.printing import str_for_dist

from bayesbook.analytic.bounds import Bounds
from bayesbook.analytic.errors import InputError
from bayesbook.analytic.solvers.budget import Budget
from bayesbook.analytic.unknowns import Values
from bayesbook.analytic.wording import worded
from bayesbook.api.answer import Answer
from bayesbook.api.result import Interval
from bayesbook.comparisons.any_model import reference
from bayesbook.comparisons.any_model.as_terms import ModelTerms
from bayesbook.comparisons.any_model.density import Density
from bayesbook.comparisons.any_model.loading import UserModel, load
from bayesbook.comparisons.any_model.replicates import check_model_fit
from bayesbook.comparisons.causes.terms import Terms
from bayesbook.comparisons.predictive_check import PredictiveCheck
from bayesbook.models.sampler.compiling import float64
from bayesbook.models.sampler.settings import TIME_LIMIT, Advance, Settings

if TYPE_CHECKING:
    from bayesbook.drawing.solved import Solved


def solve_model(
    given: object,
    interval: Interval,
    time_limit: float | None,
    advance: Advance | None = None,
    settings: Settings | None = None,
) -> ModelAnswer:
    """With the `settings` of a comparison, one that is too large is refused before any work."""
    seconds = TIME_LIMIT if time_limit is None else time_limit
    if not (isinstance(seconds, Real) and 0 < float(seconds) < np.inf):
        raise InputError(f"time_limit must be a positive number of seconds, got {seconds}; try 120")
    with float64():
        own = load(given)
        density = Density(own.model)
    if settings:
        settings.fitted(density.structure.width)
    posterior, evidence_notes = reference.solve(density, seconds, advance)
    return ModelAnswer(posterior, interval, own, density, evidence_notes)


@dataclass(frozen=True, eq=False, repr=False)
class ModelAnswer(Answer):
    """Its labels are those of the model's free variables and Deterministics."""

    own: UserModel
    density: Density
    evidence_notes: list[str]

    @property
    def name(self) -> str:
        return self.own.name

    @property
    def labels(self) -> list[str]:
        return [label for each in self.posterior.variables for label in each.labels]

    @property
    def notes(self) -> tuple[str, ...]:
        names = ", ".join(each.name for each in self.density.structure.left_out)
        left_out = [f"Left out, as random or too large to keep: {names}."] if names else []
        return (*left_out, *map(worded, self.evidence_notes), *super().notes)

    @property
    def priors(self) -> dict[str, str]:
        """The families alone, as PyMC's text has its inner parameters, like a Gamma's scale."""
        rvs = self.own.model.free_RVs
        return {rv.name: str_for_dist(rv, include_params=False).rpartition(" ~ ")[2] for rv in rvs}

    @property
    def log_evidence(self) -> float | None:
        value = self.posterior.log_evidence
        return value if np.isfinite(value) else None

    @property
    def solved(self) -> "Solved":
        from bayesbook.drawing.solved import Solved

        return Solved(self.posterior, self.interval.probability, self.interval.kind, self.name)

    @cached_property
    def _digest(self) -> str:
        return hashlib.sha256(repr(self.labels).encode() + self.density.fingerprint).hexdigest()

    def rng(self, seed: int) -> np.random.Generator:
        return np.random.default_rng([seed, int(self._digest, 16)])

    def terms(self, budget: Budget) -> Terms | None:
        if self.posterior.failure:
            return None
        own = ModelTerms(self.density.structure, budget)
        bounds = {label: Bounds(*self[label].support()) for label in own.labels}
        return own.terms(bounds, self.posterior.draw(np.random.default_rng(0), 8))

    def run_sampler(self, settings: Settings, advance: Advance | None) -> tuple[xr.DataTree, str]:
        from bayesbook.comparisons import sampling

        structure = self.density.structure
        settings = replace(
            settings.fitted(structure.width), plain=settings.plain or bool(structure.discrete)
        )
        names = [each.name for each in self.posterior.variables]
        idata = sampling.sample_own(
            self.own.model, names, settings, self.rng(settings.seed), advance
        )
        return idata, "pm.sample" if settings.plain else "NUTS"

    def predictive_check(self, draws: Values) -> PredictiveCheck | None:
        if self.posterior.failure:
            return None
        return check_model_fit(self.own.model, partial(self.sample, chains=1))

    def _own_facts(self) -> Mapping[str, object]:
        n, names = (
            self.density.structure.observations,
            [v.name for v in self.own.model.observed_RVs],
        )
        data = {
            "file": self.own.file,
            "outcome": ", ".join(names) or None,
            "n": n,
            "digest": self._digest,
        }
        lines = "\n".join(
            str_for_dist(rv, include_params=False) for rv in self.own.model.observed_RVs
        )
        blank: dict[str, object] = {"known": {}, "posterior": {}, "estimates": {}, "state": None}
        return {"n": n, "data": data, "example": False, "own_model": True, "model": lines, **blank}
