"""`exact`: the posterior without sampling. Nothing here imports PyMC or ArviZ until asked to."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Unpack

import numpy as np

from bayesbook.analytic.errors import InputError
from bayesbook.analytic.groups import parts
from bayesbook.analytic.posterior import Points, Posterior
from bayesbook.analytic.priors.base import Prior
from bayesbook.analytic.priors.distributions import (
    Distribution,
    Frozen,
    IntervalKind,
    RootInverseGamma,
)
from bayesbook.analytic.problem import Problem
from bayesbook.analytic.rows import Rows
from bayesbook.analytic.solvers import dispatch
from bayesbook.analytic.solvers.budget import Budget
from bayesbook.analytic.unknowns import Values
from bayesbook.analytic.wording import worded
from bayesbook.api import description
from bayesbook.api.answer import Answer
from bayesbook.api.inputs import Posed, Subject, pose, refuse_with_model
from bayesbook.api.predicting import new_inputs, predictions
from bayesbook.api.reading import Inputs
from bayesbook.api.result import Interval, describe
from bayesbook.comparisons.any_model.loading import is_model
from bayesbook.comparisons.predictive_check import DRAW_COUNT, PredictiveCheck, check_scenario_fit
from bayesbook.models.sampler.settings import Advance, Settings

if TYPE_CHECKING:
    import pandas as pd
    import xarray as xr

    from bayesbook.comparisons.causes.terms import Terms
    from bayesbook.drawing.solved import Solved


def exact(
    scenario: Subject,
    data: object = None,
    *,
    prob: float = 0.95,
    interval: IntervalKind = "eti",
    time_limit: float | None = None,
    **inputs: Unpack[Inputs],
) -> Answer:
    """The exact posterior, by the best method that the priors allow.

    `data` is a file, a DataFrame, an array or typed values; without it, the built-in example is
    used. The other keywords mirror the command's options: `y`, `x`, `formula`, `intercept`,
    `successes`, `trials`, `exposure`, `se`, `counts`, `by`, `event`, `derive`, `sigma`, `priors`,
    `coins`, `prior_from` and `keep_rows`.

    A PyMC or Bambi model, a function that returns one, or its file can stand for the scenario. It
    holds its own data and priors, and is solved within about `time_limit` seconds.

    >>> print(exact("beta-bernoulli", "HHHHHHHTTT", priors={"theta": "Beta(2, 2)"})["theta"])
    Beta(alpha=9, beta=5)
    """
    return answer(scenario, data, Interval(prob, interval), time_limit, **inputs)


def answer(
    subject: Subject,
    data: object,
    interval: Interval,
    time_limit: float | None = None,
    advance: Advance | None = None,
    settings: Settings | None = None,
    groups: bool = False,
    vet: Callable[[Posed], None] = lambda posed: None,
    **inputs: Unpack[Inputs],
) -> Answer:
    """If it is for a comparison with these `settings`, one that is too large is refused first.

    `vet` sees a scenario's problem before it is solved, and may refuse it too.
    """
    if is_model(subject):
        refuse_with_model(data=data, groups=groups, **inputs)
        from bayesbook.api.own_model import solve_model

        return solve_model(subject, interval, time_limit, advance, settings)
    if time_limit is not None:
        raise InputError("--time-limit is for a model of your own; leave it out for a scenario")
    posed = pose(subject, data, **inputs)
    if not (unknowns := len(posed.problem.priors.free)):
        raise InputError("every quantity is known, so there is nothing to infer; free one of them")
    if settings:
        settings = settings.fitted(unknowns)
        settings.require_time(len(posed.counted_rows.columns))
        if settings.plain and not posed.all_rows:
            raise InputError("--plain needs every row; save the earlier batch with --keep-rows")
        if groups:
            from bayesbook.api.idata import require_room

            columns = len(posed.coding.levels) if posed.problem.scenario.outcome == "vector" else 1
            require_room(posed.n * columns, settings.chains * settings.draws)
    vet(posed)
    return Exact(posed.solve(), interval, posed)


@dataclass(frozen=True, eq=False, repr=False)
class Exact(Answer):
    """The exact answer of a scenario."""

    posed: Posed

    @property
    def problem(self) -> Problem:
        return self.posed.problem

    @property
    def name(self) -> str:
        return self.problem.scenario.name

    @property
    def labels(self) -> list[str]:
        own = [label for label in self.posterior.marginals if label not in self.posterior.derived]
        return [*self.posterior.means, *own] or [*self.problem.priors.free]

    @property
    def notes(self) -> tuple[str, ...]:
        return (*map(worded, self.posed.notes), *super().notes)

    @cached_property
    def earlier(self) -> Posterior | None:
        """The posterior that served as the prior, if one did."""
        return dispatch.solve(self.posed.earlier) if self.posed.earlier else None

    @property
    def log_evidence(self) -> float | None:
        value = self.posterior.log_evidence - (self.earlier.log_evidence if self.earlier else 0)
        updated = self.earlier.marginals if self.earlier else {}
        proper = all(
            prior.proper or label in updated for label, prior in self.problem.priors.items()
        )
        return float(value) if proper and np.isfinite(value) else None

    @property
    def priors(self) -> dict[str, str]:
        """The priors in force, as text. A vector whose elements share one has a single entry."""
        texts = self.problem.priors.texts(free=True)
        if self.posed.earlier and self.earlier:
            data = self.posed.earlier.data
            n = len(data) if isinstance(data, Rows) else getattr(data, "n", None)
            after = f"updated by {f'{n:,.0f} ' if n else ''}earlier observations"
            named = _named(self.earlier) if len(texts) == 1 else {}
            texts = {name: named.get(name, f"{text}, {after}") for name, text in texts.items()}
        return texts

    def predictive(self, x: object = None) -> Distribution:
        """The distribution of a new outcome, at each row of `x` if the scenario has predictors."""
        return self.posterior.predictive_at(new_inputs(self.posed, x).rows)

    def predict(self, x: object = None, draws: Values | None = None) -> "pd.DataFrame":
        return predictions(self.posed, self.posterior, x, draws, self.interval.probability)

    def rng(self, seed: int) -> np.random.Generator:
        return self.problem.rng(seed)

    def terms(self, budget: Budget) -> "Terms | None":
        from bayesbook.comparisons.causes.terms import MOST_ROWS, of_problem

        if self.posterior.means:  # the draws are then not of the unknowns themselves
            return None
        return of_problem(self.problem, self.posed.all_rows if self.posed.n <= MOST_ROWS else None)

    def completed(self, draws: Values) -> Values:
        return self.problem.scenario.complete(self.problem.priors, draws, self.rng(0))

    def run_sampler(self, settings: Settings, advance: Advance | None) -> tuple["xr.DataTree", str]:
        from bayesbook.api.by_group import side_by_side
        from bayesbook.comparisons import sampling

        def sample(problem: Problem, rows: Rows | None, settings: Settings) -> "xr.DataTree":
            if rows:
                return sampling.sample_plain(problem, rows, settings)
            return sampling.sample(problem, settings, advance)

        rows, name = (self.posed.all_rows, "pm.sample") if settings.plain else (None, "NUTS")
        settings = settings.fitted(len(self.problem.priors.free))
        if parts(self.problem):
            return side_by_side(sample, self.problem, rows, settings), name
        return sample(self.problem, rows, settings), name

    def predictive_check(self, draws: Values) -> PredictiveCheck | None:
        rng = self.rng(0)
        posterior = self.posterior
        points = Points.equal(draws) if posterior.failure else posterior.points(rng, DRAW_COUNT)
        resampled = points.resample(rng, DRAW_COUNT)
        return check_scenario_fit(self.problem, self.posed.counted_rows, resampled)

    def derived_from(self, draws: Values) -> Values:
        return self.posed.derived.among(draws).values(draws)

    @property
    def solved(self) -> "Solved":
        from bayesbook.drawing import solved

        posed, shown, inputs = self.posed, (self.interval.probability, self.interval.kind), None
        if (formula := posed.coding.formula) and (
            table := getattr(posed.source, "inputs", None)
        ) is not None:
            levels = {each.name: each.levels for each in posed.coding.predictors}
            inputs = solved.Inputs(
                table, levels, lambda at: formula.design(at, [*levels.values()])[0]
            )
        return solved.Solved(
            self.posterior,
            *shown,
            self.name,
            self.problem,
            posed.counted_rows,
            self.earlier,
            inputs,
        )

    def _own_facts(self) -> dict[str, object]:
        problem, posed = self.problem, self.posed
        facts: dict[str, object] = {
            "n": posed.n,
            "data": posed.batch.facts,
            "example": posed.is_example,
            "columns": description.columns(posed),
            "model": description.equation(posed),
            "default_priors": description.default_priors(posed),
            "known": problem.priors.known,
            "posterior": _named(self.posterior),
            "estimates": {
                name: point
                and {**point, **{k: float(v) for k, v in posed.derived.values(point).items()}}
                for name, point in problem.scenario.estimates(problem).items()
            },
        }
        if derived := posed.derived.texts:
            facts["derived"] = {name: text.replace("`", "") for name, text in derived.items()}
        if posed.coding.formula:
            facts["formula"] = str(posed.coding.formula)
        if self.posterior.predictive and not (problem.scenario.predictors or posed.coding.groups):
            facts |= self._next_value()
        return facts | {"state": posed.state.to_dict(posed.keep_rows)}

    def _next_value(self) -> dict[str, object]:
        new: Frozen = self.predictive()
        levels, shown = self.posed.coding.levels, Interval(self.interval.probability)
        if self.problem.scenario.outcome == "category":
            return {"chances": dict(zip(levels, new.p[0].tolist(), strict=True))}
        if levels:
            return {
                "predictives": {k: describe(new.marginal(j), shown) for j, k in enumerate(levels)}
            }
        return {"predictive": describe(new, shown)}


def _named(posterior: Posterior) -> dict[str, str]:
    """The marginals that belong to a family with a name."""
    marginals = posterior.marginals.items()
    return {k: str(each) for k, each in marginals if isinstance(each, Prior | RootInverseGamma)}
