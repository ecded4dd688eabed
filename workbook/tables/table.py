"""What every reader returns: a DataFrame whose columns are numbers or text, not yet judged.

Numbers are float64. Text is categorical, so that each distinct label is judged once, however long
the column. Categories that the user declared are marked as ordered: they are levels in a chosen
order, even if they look like numbers. The index of a file's table holds its row numbers.
"""

import re
from collections.abc import Collection, Mapping, Sequence, Sized
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from bayesbook.analytic.errors import InputError, nearest
from bayesbook.analytic.rows import Array
from bayesbook.tables.spelling import counted, key, marks_of, quoted

if TYPE_CHECKING:
    import pandas as pd

type Column = pd.Series

ANY_COLUMN = "\1"  # among the names of columns to read as labels, it stands for all
FILE_ROW = "row"  # the name of an index that numbers the rows as an editor does
_UNNAMED = re.compile(r"Unnamed: \d+(\.\d+)?|\.\.\.\d+|__index_level_\d+__")
_ID_NAME = re.compile(
    r"(?i:#|index|idx|level_0|obs|no\.?|nr\.?|row([ _.]?(names?|id|num|number))?"
    r"|(.*[ _.-])?(id|uuid)|id[ _.-].*)|.*[a-z](Id|ID)"
)


@dataclass(frozen=True, eq=False)
class Table:
    """The `frame` read from `source`, and the `notes` that the user is owed about it."""

    frame: "pd.DataFrame"
    source: str
    notes: list[str] = field(default_factory=list)
    marks: frozenset[str] = frozenset()  # the decimal marks that it is known to use
    saved_indexes: tuple[str, ...] = ()  # columns that the file says were a data frame's index
    named: bool = True  # whether the names are the user's own
    unsupported: Mapping[str, str] = field(default_factory=dict)
    """What the cells hold, by name, in each column that is left out of `frame` for its type."""

    @cached_property
    def columns(self) -> list[Column]:
        return [column for _, column in self.frame.items()]

    def matches(self, name: str) -> list[Column]:
        """The columns of exactly this name, or failing that, of this name in another case."""
        exact = [column for column in self.columns if column.name == name]
        if exact:
            return exact
        self.require_supported(name)
        return [column for column in self.columns if key(column.name) == key(name)]

    def require_supported(self, name: str) -> None:
        """Raise an InputError if the column `name` was left out for its type."""
        for column_name, contents in self.unsupported.items():
            if key(column_name) == key(name):
                raise build_unsupported_error(column_name, contents)

    def find(self, name: str) -> Column:
        """The one column of this name."""
        found = self.matches(name)
        if len(found) > 1:
            raise InputError(
                f"{self.source} has {len(found)} columns called {quoted(name)}; "
                "give each its own name"
            )
        if not found:
            hint = nearest(quoted(name), map(quoted, self.frame.columns))
            raise InputError(f"{self.source} has no column {quoted(name)}; {hint}")
        return found[0]

    def is_index(self, column: Column) -> bool:
        """Whether the column is named like a row index or an ID, and holds what one would."""
        if column.name in self.saved_indexes or _UNNAMED.fullmatch(column.name):
            return True
        if not _ID_NAME.fullmatch(column.name):
            return False
        if is_text(column):
            return not all(marks_of(label) for label in labels(column)) or all(
                map(str.isdigit, labels(column))
            )
        return not (column % 1 > 0).any()


def build_unsupported_error(name: str, contents: str) -> InputError:
    """Return the error for using the column `name`, whose cells hold `contents`."""
    return InputError(
        f"a column must hold numbers or text, but {quoted(name)} holds {contents}; "
        "convert it, as with .astype(str), or choose another column"
    )


def format_unsupported_notes(unsupported: Mapping[str, str]) -> list[str]:
    """Return a note for each column of a `Table.unsupported`."""
    return [f"Set aside {quoted(k)}: its cells hold {held}." for k, held in unsupported.items()]


def is_among(name: str, names: Collection[str]) -> bool:
    return ANY_COLUMN in names or key(name) in map(key, names)


def require_same_length(columns: Sequence[tuple[str, Sized]]) -> None:
    for name, cells in columns[1:]:
        if len(cells) != len(columns[0][1]):
            raise InputError(
                f"{quoted(columns[0][0])} has {counted(len(columns[0][1]), 'row')} but "
                f"{quoted(name)} has {len(cells):,}; give one row of predictors for each outcome"
            )


def is_text(column: Column) -> bool:
    return bool(column.dtype.kind != "f")


def labels(column: Column) -> list[str]:
    return list(column.dtype.categories.tolist())


def codes(column: Column) -> Array:
    """Each cell's place among the labels, or -1 if it is missing."""
    return np.asarray(column.array.codes)


def spread(column: Column, values: ArrayLike, absent: float = np.nan) -> Array:
    """A value for each cell, from a value for each label."""
    return np.append(values, absent)[codes(column)]


def missing(column: Column) -> Array:
    return codes(column) < 0 if is_text(column) else np.isnan(column.values)


def row(column: Column, position: int) -> str:
    """Where a person finds the cell at this position."""
    if column.index.name == FILE_ROW:
        return f"row {column.index[position]}"
    return f"row {position + 1} (counting from 1)"


def refuse(column: Column, bad: Array, problem: str) -> None:
    """Raise an error that names the first of the `bad` cells, if there is one."""
    if bad.any():
        first, others = int(bad.argmax()), int(bad.sum()) - 1
        cell = column.iloc[first]
        value = quoted(cell) if is_text(column) else str(cell).removesuffix(".0")
        more = f" (and {others:,} more)" if others else ""
        raise InputError(
            f"{quoted(column.name)} has {value} in {row(column, first)}{more}, {problem}"
        )
