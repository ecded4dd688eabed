"""The outcomes of a table as numbers, whatever their kind."""

from collections.abc import Sequence
from dataclasses import replace
from difflib import get_close_matches

import numpy as np

from bayesbook.analytic.errors import InputError, nearest
from bayesbook.analytic.rows import Array, Outcome
from bayesbook.tables import levels, limits, values
from bayesbook.tables.coding import Coding
from bayesbook.tables.spelling import listed, number, quoted
from bayesbook.tables.table import Column, Table, missing, refuse


class LabelOutcomeError(InputError):
    """The outcome `column_name` holds labels, where the caller requires numbers."""

    column_name: str


def require_numeric(column: Column) -> None:
    """Raise a LabelOutcomeError if `column` holds declared categories, or mostly text."""
    if levels.is_declared(column) or not values.mostly_numbers(column):
        error = LabelOutcomeError(f"{quoted(column.name)} holds labels; give a column of numbers")
        error.column_name = column.name
        raise error


def read(
    columns: Sequence[Column], table: Table, kind: Outcome, coding: Coding, earlier: Coding | None
) -> tuple[Array, Coding]:
    """y, with anything at all where a cell is missing, and the coding that it adds to."""
    if kind == "vector":
        y = np.column_stack([values.numbers(column, table) for column in columns])
        return y, replace(coding, levels=coding.levels or tuple(each.name for each in columns))
    (column,) = columns
    if kind == "category":
        return _categories(column, table, coding)
    if kind == "flips" and coding.event is not None:
        if earlier and not earlier.flips and levels.identity(coding.event) == "0":
            raise InputError("the earlier data counted the 1s; leave out --event, or start again")
        return _events(column, table, coding, coding.event)
    if kind == "flips" and not values.mostly_numbers(column):
        return values.flips(column, table, coding)
    return values.numbers(column, table, kind), coding


def _categories(column: Column, table: Table, coding: Coding) -> tuple[Array, Coding]:
    """The prior is over a fixed set of categories, so a later batch cannot add one."""
    known = coding.levels or levels.distinct(
        column, table.notes, limits.LEVELS, "merge some", unseen_too=True
    )
    y = levels.places(column, known)
    refuse(
        column,
        (y < 0) & ~missing(column),
        f"which is none of the earlier categories, {listed(known)}; "
        "start again with a row for it in the first batch, with 0 in its --counts column",
    )
    return y.astype(float), replace(coding, levels=known)


def refuse_counts(column: Column) -> None:
    """Large numbers that never repeat are the counts of categories, and not their names."""
    cells = [number(str(cell), ".") for cell in column.dropna()[: limits.LEVELS + 1]]
    whole = [cell for cell in cells if cell is not None and cell.is_integer()]
    if len({*whole}) == len(cells) > 1 and max(whole) > 2 * len(cells):
        raise InputError(
            f"{quoted(column.name)} looks like counts, but each outcome is a category's name; "
            "give a table with a column of names for --y, and these numbers for --counts"
        )


def _events(column: Column, table: Table, coding: Coding, event: str) -> tuple[Array, Coding]:
    """1 for the label that the user named, and 0 for the only other one."""
    found = levels.distinct(column, table.notes, limits.GROUPS, "choose a column of two labels")
    meant = levels.identity(event)
    words = dict(coding.flips) | {k: int(k == meant) for k in map(levels.identity, found)}
    if (
        meant not in words
        and (len(words) > 1 or get_close_matches(meant, words))
        and not coding.flips
    ):
        raise InputError(
            f"no row of {quoted(column.name)} is {quoted(event)}; "
            f"{nearest(quoted(event), map(quoted, found))}"
        )
    if len({meant, *words}) > 2 or not words.items() >= set(coding.flips):
        raise InputError(
            f"{quoted(column.name)} must have two labels, with the same --event in every batch, "
            f"but there are {listed(sorted({meant, *words}))}; correct them, "
            "or use dirichlet-multinomial"
        )
    said = [f"{quoted(label)} as {words[levels.identity(label)]}" for label in found]
    table.notes.append(f"Counted {' and '.join(said)}.")
    y = levels.places(column, [event]) == 0
    return y.astype(float), replace(coding, flips=tuple(sorted(words.items())))
