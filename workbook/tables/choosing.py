"""The columns that a formula, a vector of outcomes or an option such as --by picks from a table."""

import os
import re
from collections.abc import Collection, Mapping
from dataclasses import replace
from pathlib import Path

import numpy as np

from bayesbook.analytic.errors import InputError
from bayesbook.analytic.rows import Extra
from bayesbook.tables import extras
from bayesbook.tables.coding import Coding
from bayesbook.tables.formula import Formula
from bayesbook.tables.predictors import by_default
from bayesbook.tables.selection import Choice, Selection, select
from bayesbook.tables.sources import read_file
from bayesbook.tables.spelling import (
    key,
    listed,
)
from bayesbook.tables.table import Column, Table, refuse
from bayesbook.tables.values import mostly_numbers, numbers


def extra_columns(
    table: Table, target: Column, given: Mapping[Extra, object], earlier: Coding | None
) -> dict[Extra, Column]:
    found = extras.find(table, target, given)
    if earlier:
        extras.require_like_earlier(earlier, found := extras.inherited(table, earlier, found))
    return found


def formula_outcome(formula: Formula, y: object) -> str:
    """The column to look for."""
    first = next(iter(formula.outcome_variables), "")
    if y is not None and not (isinstance(y, str) and key(y) == key(first)):
        raise InputError(f"the formula's outcome is {formula.outcome}; leave out --y")
    return first


def computed_outcome(formula: Formula, table: Table) -> Column:
    columns = {name: table.find(name) for name in formula.outcome_variables}
    read = {name: numbers(column, table) for name, column in columns.items()}
    y, first = formula.outcomes(read), next(iter(columns.values()))
    gaps = np.isnan([*read.values()]).any(axis=0)
    refuse(first, ~np.isfinite(y) & ~gaps, f"where {formula.outcome} is not finite; change one")
    return first.index.to_series(name=formula.outcome) * 0.0 + y


def with_formula(choice: Choice, text: str, table: Table, earlier: Coding | None) -> Choice:
    """The choice of the columns that a formula uses."""
    formula = Formula.parse(text)
    if re.search(r"(?<![\w.`])\.(?![\w.`])", text):  # a dot stands for every other column
        taken = [
            *choice.outcomes,
            *choice.extras.values(),
            *map(table.find, formula.outcome_variables),
        ]
        others = [column for column in table.columns if not any(column is each for each in taken)]
        formula = Formula.parse(text, [column.name for column in by_default(others, table)])
    formula = replace(formula, intercept=formula.intercept and choice.intercept)
    if (
        earlier
        and key(str(earlier.formula or "")).partition("~")[2] != key(str(formula)).partition("~")[2]
    ):
        had = f"the formula {earlier.formula}" if earlier.formula else "no formula"
        raise InputError(f"the earlier data had {had}; leave out --formula to get the same terms")
    chosen = [table.find(name) for name in formula.variables]
    return replace(choice, predictors=chosen, formula=formula, intercept=formula.intercept)


def vectors(
    data: object, y: object, earlier: Coding | None, columns: Mapping[Extra, object]
) -> Selection:
    """Several outcomes a row: the named columns, the earlier data's, or all that hold numbers."""
    from bayesbook.tables import frames

    data, y = (y, None) if data is None else (data, y)
    names = [y] if isinstance(y, str) else [*map(str, y)] if isinstance(y, Collection) else []
    labelled = extras.label_columns(columns, earlier)
    if isinstance(data, str | os.PathLike):
        table = read_file(Path(data), next(iter(names), None), labelled)
    else:
        table = frames.read_predictors(data, [*earlier.levels] if earlier else None, labelled)
    if len(names) == 1 and not table.matches(names[0]):
        names = [name.strip() for name in names[0].split(",")]
    if earlier and names and {*map(key, names)} != {*map(key, earlier.levels)}:
        raise InputError(
            f"the earlier data had the columns {listed(earlier.levels)}; leave out --y"
        )
    found = extra_columns(table, table.frame.index.to_series(), columns, earlier)
    chosen = [table.find(name) for name in (earlier.levels if earlier else names)]
    if not chosen:
        others = [c for c in table.columns if not any(c is each for each in found.values())]
        chosen = by_default([*filter(mostly_numbers, others)], table)
    if len(chosen) < 2:
        raise InputError(
            f"this needs two or more columns of numbers, got {len(chosen)}; name each with --y, "
            "or use gaussian-gaussian"
        )
    return select(table, Choice(chosen, [], found), "vector", earlier)
