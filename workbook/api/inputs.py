"""From what the user gives to a problem that both routes can solve."""

import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Unpack

import numpy as np

from bayesbook import tables
from bayesbook.analytic import groups
from bayesbook.analytic.derived import Derived
from bayesbook.analytic.errors import InputError
from bayesbook.analytic.pooling import pooled
from bayesbook.analytic.posterior import Posterior
from bayesbook.analytic.priors.assignment import Names, StatedPriors
from bayesbook.analytic.priors.base import Prior
from bayesbook.analytic.priors.coins import Coins
from bayesbook.analytic.priors.known import Known
from bayesbook.analytic.priors.model_prior import Priors
from bayesbook.analytic.priors.parsing import parse
from bayesbook.analytic.problem import Problem, Scenario
from bayesbook.analytic.rows import Rows
from bayesbook.analytic.solvers import dispatch
from bayesbook.analytic.summaries import Flips
from bayesbook.api import reading, saved
from bayesbook.api.batches import Batch, require_new
from bayesbook.api.reading import Inputs
from bayesbook.comparisons.scenarios import find

type Subject = Any
"""A scenario or its name; or a PyMC or Bambi model, a function that returns one, or its file."""


@dataclass(frozen=True, eq=False)
class Posed:
    """A problem, with the rows behind it. With a `start`, the problem pools the two batches."""

    problem: Problem
    source: tables.Selection | Flips
    layers: tuple[StatedPriors, ...]
    """The priors that were stated, each set over those before it."""
    is_example: bool = False
    file: str | None = None
    start: saved.State | None = None
    earlier: Problem | None = None
    keep_rows: bool = False
    questions: Mapping[str, str] = field(default_factory=dict)
    """The expressions that the user asked to derive, by name."""

    def under(self, *layers: StatedPriors) -> Posed:
        """The same data under other priors."""
        has_text = any(len(predictor.levels) > 1 for predictor in self.coding.predictors)
        if has_text and not self.start and _has_intercept(layers) != _has_intercept(self.layers):
            raise InputError(
                "a text predictor is coded differently with and without an intercept, so these "
                "priors cannot share one table; solve each with `exact`, and compare the evidence"
            )
        priors = self.priors_under(*layers)
        return replace(self, problem=replace(self.problem, priors=priors), layers=layers)

    def priors_under(self, *layers: StatedPriors) -> Priors:
        scenario = self.problem.scenario
        return scenario.priors(_summarisable(scenario, self.source), *layers)

    @property
    def n(self) -> int:
        return int(self.source.n) if isinstance(self.source, Flips) else self.source.rows.n

    @cached_property
    def derived(self) -> Derived:
        """What the user asked for, and with two groups, their difference."""
        priors = self.problem.priors
        unasked = groups.differences(priors, self.coding.groups)
        if unasked.keys() & self.questions.keys():
            unasked = {}
        return Derived.of({**unasked, **self.questions}, priors.free, priors.known)

    def solve(self) -> Posterior:
        derived = self.derived  # a misspelt name is refused before the long work
        return derived.added_to(dispatch.solve(self.problem))

    @property
    def notes(self) -> tuple[str, ...]:
        return () if isinstance(self.source, Flips) else self.source.notes

    @property
    def coding(self) -> tables.Coding:
        """How words became numbers. A batch given as a count passes on the earlier coding."""
        if isinstance(self.source, Flips):
            return self.start.coding if self.start else tables.Coding()
        return self.source.coding

    @property
    def counted_rows(self) -> Rows:
        """The rows as they were given, each of which may stand for many observations."""
        return _as_rows(self.source)

    @cached_property
    def rows(self) -> Rows:
        """The observations one by one, even if they were given as a count."""
        return self.counted_rows.expanded()

    @cached_property
    def all_rows(self) -> Rows | None:
        """Those of every batch so far, unless the earlier ones are known only by their summary."""
        return (
            self.rows if not self.start else self.start.rows and self.start.rows.joined(self.rows)
        )

    @cached_property
    def batch(self) -> Batch:
        data = self.source if isinstance(self.source, Flips) else self.source.rows
        return Batch.of(data, self.problem.scenario.outcome, self.file, self.coding.outcome)

    @cached_property
    def state(self) -> saved.State:
        """What the next batch would start from."""
        numbers = saved.sufficient(self.problem.scenario, self.problem.data)
        batches = (*(self.start.batches if self.start else ()), self.batch)
        rows = self.all_rows if self.keep_rows or not numbers else None
        return saved.State(self.problem.priors.texts(), self.coding, batches, numbers, rows)


def pose(scenario: str | Scenario[Any], data: object = None, **inputs: Unpack[Inputs]) -> Posed:
    """Read the data and settle the priors. With no data, take the scenario's built-in example."""
    if unexpected := inputs.keys() - Inputs.__annotations__.keys():
        raise TypeError(f"unexpected keyword {min(unexpected)!r}; use {[*Inputs.__annotations__]}")
    scenario, layers = find(scenario), _stated_priors(inputs)
    start = None if inputs.get("prior_from") is None else saved.read(inputs["prior_from"], scenario)
    source = reading.read(
        scenario, data, inputs, start.coding if start else None, _has_intercept(layers)
    )
    if is_example := source is None:
        if start:
            raise InputError("--prior-from needs new data; give a FILE, --data or --successes")
        layers = scenario.example_priors, *layers
    source = source or tables.Selection.of(scenario.example_rows(), scenario.outcome)
    rows = _summarisable(scenario, source)
    if (
        not isinstance(source, Flips)
        and (formula := source.coding.formula)
        and not formula.intercept
    ):
        layers = *layers[:-1], {**layers[-1], "intercept": Known(0)}
    if rows.groups and "group" not in scenario.reads:
        scenario = groups.grouped(scenario, rows)
    _require_one_prior_each(groups.ungrouped(scenario), rows, *layers[-2:])
    priors = scenario.priors(rows, *([start.priors] if start else layers))
    summary = source if isinstance(source, Flips) else scenario.summarise(rows)
    path = (
        str(data)
        if isinstance(data, str | os.PathLike) and not isinstance(data, reading.Typed)
        else ""
    )
    # Unlike Path.is_file, this is False for a run of flips too long to be a file's name.
    file = Path(path).name if os.path.isfile(path) else None  # noqa: PTH113
    posed = Posed(Problem(scenario, priors, summary, rows.y), source, layers, is_example, file)
    posed = replace(
        posed, keep_rows=inputs.get("keep_rows", False), questions=_questions(inputs.get("derive"))
    )
    posed = _continued(posed, start) if start else posed
    groups.require_rows(posed.problem)
    if posed.keep_rows and (
        not (kept := posed.all_rows) or kept.x.size + len(kept) > saved.MOST_KEPT
    ):
        raise InputError(
            f"--keep-rows needs the rows of every batch, with at most {saved.MOST_KEPT:,} numbers "
            "in all; leave it out"
        )
    return posed


def _as_rows(source: tables.Selection | Flips) -> Rows:
    if isinstance(source, Flips):
        counts = np.array([source.heads, source.tails])
        return Rows.of([1, 0]).with_arrays(counts=counts)[counts > 0]
    return source.rows


def _summarisable(scenario: Scenario[Any], source: tables.Selection | Flips) -> Rows:
    rows = _as_rows(source)
    return rows if "counts" in scenario.reads or isinstance(source, Flips) else rows.expanded()


def _require_one_prior_each(
    scenario: Scenario[Any], rows: Rows, general: StatedPriors, fixed: StatedPriors
) -> None:
    """An option such as --sigma is short for a prior, in every group."""
    if not fixed:
        return
    names = Names(scenario.unknowns_of(rows))
    bare = {
        k.partition("[")[0] if rows.groups and "group" not in scenario.reads else k: p
        for k, p in general.items()
    }
    stated = names.by_label(bare)
    for label in stated.keys() & names.by_label(fixed).keys():
        raise InputError(
            f"{stated[label][0]} has a prior, but another option fixes it; drop one of the two"
        )


def _questions(derive: Mapping[str, str] | Sequence[str] | str | None) -> dict[str, str]:
    """
    >>> _questions(["better = theta[B] >= theta[A]"])
    {'better': 'theta[B] >= theta[A]'}
    """
    if isinstance(derive, Mapping):
        derive = [f"{name}={text}" for name, text in derive.items()]
    texts = [derive] if isinstance(derive, str) else derive
    found: dict[str, str] = {}
    for text in texts or ():
        if not (parts := re.fullmatch(r"\s*([^\W\d]\w*)\s*=(?!=)(.+)", str(text), re.DOTALL)):
            raise InputError(
                f"cannot read {str(text)[:80]!r}; give a one-word name and an expression, "
                'as in --derive "lift=theta[B] - theta[A]"'
            )
        if parts[1] in found or parts[1] in ("chain", "draw", groups.DIMENSION):
            raise InputError(f"the name {parts[1]} is taken; give what you derive another")
        found[parts[1]] = parts[2].strip()
    return found


def refuse_with_model(**given: object) -> None:
    """Refuse any of these options that is set."""
    if unexpected := given.keys() - {"data", "groups", *Inputs.__annotations__}:
        raise TypeError(f"unexpected keyword {min(unexpected)!r}")
    for name, value in given.items():
        if (
            value is not None
            and value is not (name == "intercept")
            and not (isinstance(value, dict | list) and not value)
        ):
            raise InputError(
                f"a model of your own holds its data and priors, so it takes no {name}; "
                "change the model itself, or name a scenario"
            )


def _continued(posed: Posed, start: saved.State) -> Posed:
    """The problem of both batches, under the first one's priors."""
    problem = posed.problem
    posed = replace(posed, start=start)
    if posed.under(start.priors, *posed.layers).problem.priors.texts() != problem.priors.texts():
        raise InputError("--prior-from already fixes every prior and sigma; drop the other priors")
    if not isinstance(posed.source, Flips):
        require_new(posed.batch, posed.source.rows, problem.scenario.outcome, start.batches)
    start = start.among(posed.coding.groups)
    before = start.summary(problem.scenario, problem.data)
    if start.rows and not start.statistics:
        both = problem.scenario.summarise(start.rows.joined(posed.rows))
    else:
        both = pooled(before, problem.data)
    earlier = replace(problem, data=before)
    return replace(posed, problem=replace(problem, data=both), earlier=earlier)


def _stated_priors(inputs: Inputs) -> tuple[StatedPriors, ...]:
    """`priors`, and the three options that are short for one."""
    if not isinstance(priors := inputs.get("priors") or {}, Mapping):
        raise InputError('priors must be a dict such as {"theta": "Beta(2, 2)"}')
    short: dict[str, Prior] = {}
    if (sigma := inputs.get("sigma")) is not None:
        short["sigma"] = Known(sigma)
    if not inputs.get("intercept", True):
        short["intercept"] = Known(0)
    if coins := inputs.get("coins"):
        short["coin"] = Coins(list(coins), list(coins.values()))
    return priors, short


def _has_intercept(layers: tuple[StatedPriors, ...]) -> bool:
    """This decides how text predictors are coded, so it is needed before the unknowns are known."""
    priors = [
        p for each in layers for k, p in each.items() if str(k).strip().lower() == "intercept"
    ]
    return not priors or (parse(last) if isinstance(last := priors[-1], str) else last) != Known(0)
