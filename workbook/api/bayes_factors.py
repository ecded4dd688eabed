"""`compare_priors`: several priors on the same data, with their evidence and Bayes factors."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Unpack

import numpy as np

from bayesbook.analytic.errors import InputError
from bayesbook.analytic.priors.assignment import StatedPriors
from bayesbook.analytic.priors.distributions import IntervalKind
from bayesbook.analytic.problem import Scenario
from bayesbook.analytic.rows import Array
from bayesbook.api import saved
from bayesbook.api.inputs import pose
from bayesbook.api.reading import Inputs
from bayesbook.api.result import Interval, jsonable
from bayesbook.api.solving import Exact

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure

MOST_CANDIDATES = 50


def compare_priors(
    scenario: str | Scenario[Any],
    data: object = None,
    *,
    candidates: Sequence[StatedPriors] | Mapping[str, StatedPriors],
    prob: float = 0.95,
    interval: IntervalKind = "eti",
    **inputs: Unpack[Inputs],
) -> Candidates:
    """Solve the same data under each candidate: a dict of priors, laid over those in `priors`.

    >>> fair_or_not = [{"theta": "Known(0.5)"}, {"theta": "Beta(1, 1)"}]
    >>> both = compare_priors("beta-bernoulli", "HHHTTT", candidates=fair_or_not)
    >>> both.log_bayes_factors.round(3)
    array([ 0.   , -0.783])
    """
    given = candidates.values() if isinstance(candidates, Mapping) else candidates
    if not all(isinstance(priors, Mapping) for priors in given):
        raise InputError('each candidate must be a dict of priors, as {"theta": "Beta(1, 1)"}')
    if not isinstance(candidates, Mapping):
        candidates = {"; ".join(f"{k}={v}" for k, v in each.items()): each for each in candidates}
    if not 2 <= len(candidates) <= MOST_CANDIDATES:
        raise InputError(
            f"give 2 to {MOST_CANDIDATES} different candidates, got {len(candidates)}; "
            'write --candidate "theta=Beta(1, 1)" --candidate "theta=Beta(5, 5)"'
        )
    if inputs.get("prior_from") is not None:
        raise InputError("--prior-from fixes every prior, so there are none to compare; drop it")
    base = pose(scenario, data, **inputs)
    each = {name: base.under(*base.layers, priors) for name, priors in candidates.items()}
    wanted = Interval(prob, interval)
    return Candidates({k: Exact(posed.solve(), wanted, posed) for k, posed in each.items()})


@dataclass(frozen=True, eq=False, repr=False)
class Candidates:
    """The exact answer under each candidate, by its name."""

    results: Mapping[str, Exact]

    @property
    def log_bayes_factors(self) -> Array:
        """Each against the best. Improper priors cancel only among candidates that share them."""
        improper = [
            {label: prior for label, prior in each.problem.priors.items() if not prior.proper}
            for each in self.results.values()
        ]
        comparable = [mine == max(improper, key=improper.count) for mine in improper]
        logs = np.where(
            comparable, [each.posterior.log_evidence for each in self.results.values()], np.nan
        )
        return logs - np.nanmax(logs) if np.isfinite(logs).sum() > 1 else logs * np.nan

    def summary(self) -> "pd.DataFrame":
        """One row a candidate: its evidence, its Bayes factor, and each unknown's mean and sd."""
        import pandas as pd

        def row(each: dict[str, Any]) -> dict[str, Any]:
            moments = {
                f"{label} {moment}": routes["exact"][moment]
                for label, routes in each["parameters"].items()
                for moment in ("mean", "sd")
            }
            return {key: each[key] for key in ("log_evidence", "bayes_factor")} | moments

        rows = {each["name"]: row(each) for each in self.to_dict()["candidates"]}
        return pd.DataFrame.from_dict(rows, orient="index", dtype=float)

    def plot(self) -> "Figure":
        from bayesbook.drawing.candidates import candidates_figure

        return candidates_figure(
            {k: each.solved for k, each in self.results.items()}, self.log_bayes_factors
        )

    def to_dict(self) -> dict[str, Any]:
        each = [
            {"name": name, "bayes_factor": np.exp(log), "log_bayes_factor": log, **result.to_dict()}
            for (name, result), log in zip(
                self.results.items(), self.log_bayes_factors, strict=True
            )
        ]
        shared = {key: each[0][key] for key in ("scenario", "n", "example", "interval")}
        return dict(jsonable({"format": saved.FORMAT, **shared, "candidates": each}))

    def __repr__(self) -> str:
        return str(self.summary().to_string())

    def _repr_html_(self) -> str:
        return str(self.summary().to_html())
