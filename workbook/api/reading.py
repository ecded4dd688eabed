"""The keywords that describe data, checked against what a scenario takes, and read."""

from collections.abc import Mapping, Sequence
from typing import Any, TypedDict

import numpy as np

from bayesbook import tables
from bayesbook.analytic.errors import InputError
from bayesbook.analytic.priors.assignment import StatedPriors
from bayesbook.analytic.problem import Scenario
from bayesbook.analytic.rows import Extra, Rows
from bayesbook.analytic.summaries import Flips
from bayesbook.comparisons.scenarios import SCENARIOS
from bayesbook.tables.extras import option
from bayesbook.tables.spelling import listed, number

LARGEST_VALUE = 1e40  # so that squares, and ratios of squares, stay within the range of a float


class Inputs(TypedDict, total=False):
    """The keywords that describe data and priors. Each mirrors the option of the same name."""

    y: object
    x: object
    formula: str | None
    intercept: bool
    successes: int | None
    trials: object
    exposure: object
    se: object
    counts: object
    by: object
    event: object
    derive: Mapping[str, str] | Sequence[str] | str | None
    sigma: float | None
    priors: StatedPriors | None
    coins: Mapping[float, float] | None
    prior_from: object
    keep_rows: bool


class Typed(str):
    """Values typed after --data, which are never taken for a file's name."""

    __slots__ = ()


class Names(tuple[str, ...]):
    """Several columns named after --y, which are never taken for the outcomes themselves."""

    __slots__ = ()


def read(
    scenario: Scenario[Any],
    data: object,
    inputs: Inputs,
    coding: tables.Coding | None,
    intercept: bool,
) -> tables.Selection | Flips | None:
    """The rows or the count that the user gave; None if there are no data."""
    y, x, formula, event = (inputs.get(name) for name in ("y", "x", "formula", "event"))
    columns = _extra_columns(inputs)
    no_rows = data is None and y is None and x is None
    if inputs.get("successes") is not None or (no_rows and "trials" in columns):
        return _counted(
            scenario, inputs, alone=no_rows and len(columns) < 2 and not event, earlier=coding
        )
    if no_rows:
        if named := [
            *map(option, columns),
            *["--formula"] * bool(formula),
            *["--event"] * bool(event),
        ]:
            raise InputError(f"{named[0]} describes your own data; give them too")
        return None
    _require_suited(scenario, inputs, columns)
    label = None if event is None else str(event).removesuffix(".0")
    if isinstance(data, Typed):
        selection = tables.inline(data, scenario.outcome, coding, columns=columns, event=label)
    else:
        summarised = "se" in columns and x is None and formula is None  # estimates come as they are
        selection = tables.load(
            data,
            y=y,
            x=x,
            outcome=scenario.outcome,
            predictors=scenario.predictors and not summarised,
            intercept=intercept,
            coding=coding,
            columns=columns,
            event=label,
            formula=inputs.get("formula"),
        )
    _require_groups(scenario, selection.coding)
    _require_moderate(selection.rows)
    return selection


def _extra_columns(inputs: Inputs) -> dict[Extra, object]:
    given: dict[Extra, object] = {
        "trials": inputs.get("trials"),
        "exposure": inputs.get("exposure"),
        "se": inputs.get("se"),
        "counts": inputs.get("counts"),
        "group": inputs.get("by"),
    }
    return {extra: each for extra, each in given.items() if each is not None}


def _counted(
    scenario: Scenario[Any], inputs: Inputs, alone: bool, earlier: tables.Coding | None
) -> Flips:
    if scenario.summarise != Flips.of or not alone or (earlier and earlier.groups):
        raise InputError(
            "--successes and --trials stand for all the data of coin-bias or beta-bernoulli; "
            "give either them or the observations. For a table, write --y COLUMN --trials COLUMN"
        )
    trials = inputs.get("trials")
    if isinstance(trials, str) and (typed := number(trials, ".")) is not None:
        trials = int(typed) if typed.is_integer() else typed
    return Flips.counted(inputs.get("successes"), trials)  # type: ignore[arg-type]


def _require_suited(
    scenario: Scenario[Any], inputs: Inputs, columns: Mapping[Extra, object]
) -> None:
    name, has_x, has_formula = (
        scenario.name,
        inputs.get("x") is not None,
        inputs.get("formula") is not None,
    )
    if isinstance(y := inputs.get("y"), Names) and scenario.outcome != "vector":
        raise InputError(f"--y is given {len(y)} times, but {name} has one outcome; keep one")
    if not scenario.predictors and (
        has_formula or (has_x and (scenario.outcome != "vector" or y is not None))
    ):
        raise InputError(
            f"{name} has no predictors; drop {'--x' if has_x else '--formula'}, or use a regression"
        )
    if has_x and has_formula:
        raise InputError("--x and --formula both name the predictors; drop one")
    if inputs.get("event") is not None and (scenario.outcome != "flips" or "trials" in columns):
        raise InputError("--event is for outcomes that are one of two labels; drop it")
    for extra in columns.keys() - {*scenario.reads, "counts", "group"}:
        takers = [other for other, each in SCENARIOS.items() if extra in each.reads]
        raise InputError(f"{name} takes no {option(extra)}; drop it, or use {' or '.join(takers)}")
    if "group" in columns and "group" not in scenario.reads:
        if scenario.predictors:
            raise InputError(
                f'{name} takes no --by; make the group a term, as in --formula "y ~ x * group", '
                "or pool the groups with hierarchical-normal"
            )
        if scenario.complete is not Scenario.complete:
            raise InputError(f"{name} takes no --by; solve each group by itself")


def _require_groups(scenario: Scenario[Any], coding: tables.Coding) -> None:
    if "group" in scenario.reads and not coding.groups:
        raise InputError(f"{scenario.name} needs groups; name their column with --by")
    if len(coding.groups) == 1:
        raise InputError(
            f"--by needs two or more groups, but every row is {listed(coding.groups)}; "
            "choose another column, or fit this one group without --by or a hierarchy"
        )


def _require_moderate(rows: Rows) -> None:
    named = [
        (rows.x, rows.columns),
        (rows.y.reshape(len(rows), -1), rows.levels if rows.y.ndim > 1 else [rows.name]),
    ]
    named += [(each[:, None], [extra]) for extra, each in rows.extras.items()]
    for table, names in named:
        for name, size in zip(
            names, np.maximum(table.max(axis=0), -table.min(axis=0)), strict=True
        ):
            if size > LARGEST_VALUE or 0 < size < 1 / LARGEST_VALUE:
                raise InputError(
                    f"the largest value of {name!r} must be between {1 / LARGEST_VALUE:g} and "
                    f"{LARGEST_VALUE:g} in size, got {size:.3g}; change its units"
                )
