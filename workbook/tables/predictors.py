"""Which columns are predictors, and how text becomes indicator columns."""

import re
from collections import Counter
from collections.abc import Sequence

import numpy as np

from bayesbook.analytic.errors import InputError
from bayesbook.analytic.rows import Array
from bayesbook.tables import limits
from bayesbook.tables.coding import Coding, Predictor
from bayesbook.tables.levels import distinct, is_declared, places
from bayesbook.tables.spelling import key, listed, quoted
from bayesbook.tables.table import Column, Table, is_text, labels, missing, refuse
from bayesbook.tables.values import mostly_numbers

_DATE = re.compile(r"\d{1,4}([-/.])\w{1,3}\1\d{2,4}([ T].*)?|(\d+ days?,? )?\d+:\d\d(:[\d.]+)?")
_AMOUNT = re.compile(r"[-−(]?[$€£¥₹]? ?[-−]?\d[\d.,' ]*([^\d]*)")
_CHOOSE = "or name the predictors that you want with --x"


def by_default(columns: Sequence[Column], table: Table) -> list[Column]:
    """The columns that serve as predictors when none is named."""
    chosen = []
    for column in columns:
        if reason := _reason_to_set_aside(column, table):
            table.notes.append(f"Set aside {quoted(column.name)}: {reason}.")
        else:
            chosen.append(column)
    return chosen


def _reason_to_set_aside(column: Column, table: Table) -> str | None:
    if not (filled := len(column) - np.count_nonzero(missing(column))):
        return "it is empty"
    if table.is_index(column):
        return "it looks like a row index or an ID; name it with --x to use it"
    if (
        is_text(column)
        and len(labels(column)) == filled > 2
        and len(set(map(key, labels(column)))) == filled
        and not (is_declared(column) or mostly_numbers(column) or _are_amounts(column))
    ):
        return "its text differs in every row, like an ID; name it with --x to use it"
    return None


def remark_on_counter(name: str, values: Array, notes: list[str]) -> None:
    """0, 1, 2, ... may be a saved index or a real dose, so it is used, and the user is told."""
    if len(values) > 3 and values[0] in (0, 1) and (np.diff(values) == 1).all():
        notes.append(
            f"Used {quoted(name)} as a predictor, though it counts the rows; "
            "if it is only an index, name the others with --x."
        )


def has_levels(column: Column) -> bool:
    """Whether a predictor is text that is fit to become indicators, rather than numbers."""
    if is_declared(column):
        return True
    if mostly_numbers(column):
        return False
    filled = ~missing(column)
    if _are_amounts(column):
        refuse(column, filled, f"which is not a plain number; remove the units, {_CHOOSE}")
    if all(map(_DATE.fullmatch, labels(column))):
        refuse(column, filled, f"which is a date or a time; turn it into a number, {_CHOOSE}")
    return True


def _are_amounts(column: Column) -> bool:
    """Whether the labels are numbers in one unit: $5, 12% or 3 kg, but not 1st and 2nd."""
    units = set()
    for label in labels(column):
        if not (amount := _AMOUNT.fullmatch(label)):
            return False
        units.add(amount[1].strip(" )-"))
    return len(units - {""}) <= 1


def learn(column: Column, notes: list[str], *, baseline: bool) -> Predictor:
    """The levels that occur: in alphabetical order, unless an order is declared."""
    name = quoted(column.name)
    levels = distinct(column, notes, limits.LEVELS, f"group them, {_CHOOSE}", order=str)
    if not baseline:
        notes.append(f"{name} is text: with no intercept, each of {listed(levels)} has a weight.")
    elif len(levels) == 1:
        notes.append(f"{name} is {quoted(levels[0])} in every row, so it gets no weight.")
    else:
        notes.append(
            f"{name} is text: the baseline is {quoted(levels[0])}, "
            f"with an indicator for {listed(levels[1:])}."
        )
    return Predictor(column.name, levels, baseline)


def level_places(column: Column, predictor: Predictor, kept: Array) -> Array:
    """Each kept row's place among the predictor's levels."""
    level = places(column, predictor.levels)
    refuse(
        column,
        (level < 0) & kept,
        f"which the earlier data did not have; the known levels are {listed(predictor.levels)}",
    )
    return np.asarray(level[kept])


def design(coding: Coding, inputs: Sequence[Array], rows: int) -> Array:
    """x: numbers as they are, and for text a column for each level that has an indicator."""
    x, start = np.empty((rows, len(design_names(coding, rows))), order="F"), 0
    for predictor, each in zip(coding.predictors, inputs, strict=True):
        block, indicated = each[:, None], np.arange(int(predictor.baseline), len(predictor.levels))
        x[:, start : (start := start + len(predictor.columns))] = (
            block == indicated if predictor.levels else block
        )
    return x


def design_names(coding: Coding, rows: int) -> tuple[str, ...]:
    """The columns of the design matrix, once it is known to fit and to be unambiguous."""
    names = coding.columns
    remedy = "name fewer predictors with --x"
    limits.require(len(names), limits.PREDICTORS, "predictors", "the model", remedy)
    limits.require(rows * len(names), limits.CELLS, "cells", "the table of predictors", remedy)
    if repeated := [name for name, count in Counter(names).items() if count > 1]:
        raise InputError(
            f"more than one predictor is called {listed(repeated)}; give each its own name"
        )
    return tuple(names)


def array_names(width: int) -> list[str]:
    """What the columns of an array of predictors are called."""
    return ["x"] if width == 1 else [f"x{j + 1}" for j in range(width)]
