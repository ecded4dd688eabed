"""Reading a column as numbers, flips or counts, or saying which cell stands in the way."""

import numpy as np

from bayesbook.analytic.rows import Array, Outcome
from bayesbook.tables.coding import Coding
from bayesbook.tables.spelling import FLIP_WORDS, key, marks_of, number, quoted
from bayesbook.tables.table import Column, Table, is_text, labels, missing, refuse, spread

_PROBLEMS = {
    "real": "which is not finite; correct it, or empty the cell",
    "flips": "which is not a flip; write 0/1, H/T, heads/tails, yes/no or true/false. "
    "For two other labels, say which counts with --event; for successes, give --trials",
    "counts": "which is not a count; write whole numbers from 0 up",
}


def impossible(values: Array, kind: Outcome) -> Array:
    """Which numbers cannot be of this kind. NaN, a missing value, can be of any."""
    bad: Array = np.isinf(values)
    if kind in ("flips", "counts"):
        bad |= (values < 0) | (values > np.floor(values))
    return bad | (values > 1) if kind == "flips" else bad


def numbers(column: Column, table: Table, kind: Outcome = "real") -> Array:
    """The column as finite numbers of this kind, with NaN where one is missing."""
    values = parsed(column, table, kind)
    refuse(column, impossible(values, kind), _PROBLEMS[kind])
    return values


def flips(column: Column, table: Table, coding: Coding) -> tuple[Array, Coding]:
    """A column of words as 0 and 1, and the coding with those words added."""
    words = labels(column)
    refuse(column, column.isin([w for w in words if key(w) not in FLIP_WORDS]), _PROBLEMS["flips"])
    coding, values = coding.with_flips(words, table.notes)
    mixed = "which is another kind of flip than the rest; use one pair, such as H/T, throughout"
    refuse(column, column.isin(set(words) - values.keys()), mixed)
    return spread(column, [values[word] for word in words]), coding


def mostly_numbers(column: Column) -> bool:
    """Whether at least half of the filled cells are numbers, so that any word is a stray."""
    if not is_text(column):
        return True
    each = column.value_counts(sort=False).to_numpy()
    numeric = np.array([bool(marks_of(label)) for label in labels(column)], dtype=bool)
    return bool(2 * each[numeric].sum() >= each.sum())


def reading(column: Column, mark: str) -> Array:
    """A column of text under this decimal mark, with NaN for whatever is no number."""
    return spread(column, np.array([number(label, mark) for label in labels(column)], dtype=float))


def parsed(column: Column, table: Table, kind: Outcome = "real") -> Array:
    """The column as numbers, finite or not. Text is read with either decimal mark, to choose."""
    if not is_text(column):
        return np.asarray(column.values)
    point, comma, filled = reading(column, "."), reading(column, ","), ~missing(column)
    no_point, no_comma = np.isnan(point) & filled, np.isnan(comma) & filled
    refuse(
        column,
        no_point & no_comma,
        "which is not a number; write a plain number, or empty the cell to leave the row out",
    )
    if no_point.any() and no_comma.any():
        mixed = "whose decimal mark differs from the column's; use points or commas throughout"
        refuse(column, min(no_point, no_comma, key=np.count_nonzero), mixed)
    if no_point.any():
        return comma
    if no_comma.any() or not (differ := (point != comma) & filled).any():
        return point
    return _settle(column, table, kind, differ, {".": point, ",": comma})


def _settle(
    column: Column, table: Table, kind: Outcome, differ: Array, readings: dict[str, Array]
) -> Array:
    """Choose between 1.234 and 1234 by the decimal mark of the table's other numbers."""
    first, words = int(differ.argmax()), labels(column)
    # A count, or a neighbour such as 987, hints that the point separates thousands.
    hint = kind == "counts" or any(len(word) == 3 and word.isdigit() for word in words)
    if not (hint or "," in table.marks or any("," in word for word in words)):
        return readings["."]
    if len(table.marks) != 1:
        refuse(
            column,
            differ,
            f"which could be {readings['.'][first]:g} or {readings[','][first]:g}; "
            "save the numbers with no thousands separator, and with more or fewer than 3 decimals",
        )
    (mark,) = table.marks
    if mark not in (example := column.iloc[first]):
        table.notes.append(
            f"Read {quoted(example)} in {quoted(column.name)} as {readings[mark][first]:g}, "
            f"since the table's other numbers have {quoted(mark)} as their decimal mark."
        )
    return readings[mark]
