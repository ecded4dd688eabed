"""Tables from what a Python user has: data frames, dicts, series, arrays and lists."""

from collections.abc import Collection, Iterable, Mapping, Sequence, Sized
from contextlib import suppress
from decimal import Decimal
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from bayesbook.analytic.errors import InputError
from bayesbook.analytic.rows import Array
from bayesbook.tables import limits
from bayesbook.tables.column_types import describe_unsupported_column
from bayesbook.tables.predictors import array_names
from bayesbook.tables.spelling import MISSING, quoted, tidy
from bayesbook.tables.summary_rows import refuse_summary_rows
from bayesbook.tables.table import (
    Column,
    Table,
    build_unsupported_error,
    format_unsupported_notes,
    is_among,
    is_text,
    require_same_length,
)

type Cells = Array | pd.Categorical


def has_names(data: object) -> bool:
    """Whether `data` is a collection of named columns."""
    return isinstance(data, Mapping) or hasattr(data, "columns") or bool(_fields(data))


def read_frame(data: Any, labelled: Collection[str] = ()) -> Table:
    """The named columns of a data frame of any library, a dict or a record array."""
    numeric = isinstance(data, pd.DataFrame) and not labelled
    if numeric and all(kind.kind in "biuf" for kind in data.dtypes):
        limits.require_shape(len(data), len(data.columns), "the table")
        frame = data.astype(float)
        frame.index, frame.columns = pd.RangeIndex(len(data)), [*map(str, data.columns.tolist())]
        return Table(frame, "the table")
    if hasattr(data, "items"):
        pairs = list(data.items())
    else:
        names = _fields(data) or getattr(data, "column_names", data.columns)
        pairs = [(name, data[name]) for name in names]
    longest = max((len(values) for _, values in pairs if isinstance(values, Sized)), default=0)
    limits.require_shape(longest, len(pairs), "the table")
    require_same_index(*(values for _, values in pairs))
    table = _table(pairs, "the table", labelled)
    if any(map(is_text, table.columns)):  # as when pandas has read a spreadsheet with its totals
        refuse_summary_rows(table)
    return table


def read_vector(values: object, as_labels: bool = False) -> Column:
    """Outcomes from values shaped (n,) or (n, 1)."""
    name = name_of(values) or "y"
    if contents := _describe_unsupported(values, as_labels):
        raise build_unsupported_error(name, contents)
    return pd.Series(_cells(values, name, as_labels), name=name, copy=False)


def read_predictors(
    values: object, names: list[str] | None, labelled: Collection[str] = ()
) -> Table:
    """Predictors from named columns, or from values shaped (n,) or (n, d) that `names` names."""
    if has_names(values):
        return read_frame(values, labelled)
    if isinstance(values, pd.Series) and names is not None and len(names) != 1:  # one row
        return read_frame({name: [value] for name, value in values.items()})
    if isinstance(values, pd.Series | pd.Categorical):
        return _table([(names[0] if names else name_of(values) or "x", values)], "x")
    shape = (array := _array(values, "x")).shape
    if array.ndim == 1:
        array = array[None, :] if names and len(names) > 1 else array[:, None]
    if array.ndim != 2 or (names is not None and array.shape[1] != len(names)):
        width = "d" if names is None else len(names)
        raise InputError(
            f"the predictors must be shaped (n, {width}), a row for each observation, "
            f"but are {shape}"
        )
    limits.require_shape(len(array), array.shape[1], "x")
    return _table(zip(names or array_names(array.shape[1]), array.T, strict=True), "x")


def _table(
    pairs: Iterable[tuple[object, object]], source: str, labelled: Collection[str] = ()
) -> Table:
    columns: list[tuple[str, Cells]] = []
    unsupported: dict[str, str] = {}
    for label, values in pairs:
        name = str(label)
        as_labels = is_among(name, labelled)
        if contents := _describe_unsupported(values, as_labels):
            unsupported[name] = contents
        else:
            columns.append((name, _cells(values, name, as_labels)))
    notes = format_unsupported_notes(unsupported)
    return Table(frame_of(columns), source, notes, unsupported=unsupported)


def _describe_unsupported(values: object, as_labels: bool) -> str | None:
    """As `describe_unsupported_column`, but pandas' periods and intervals can serve `as_labels`."""
    if as_labels and isinstance(getattr(values, "dtype", None), pd.IntervalDtype | pd.PeriodDtype):
        return None
    return describe_unsupported_column(values)


def name_of(values: object) -> str | None:
    """The name of a series, or of a frame's only column."""
    names = getattr(values, "columns", [getattr(values, "name", None)])
    return str(names[0]) if len(names) == 1 and isinstance(names[0], str) and names[0] else None


def require_same_index(*parts: object) -> None:
    """Rows are paired by position, which is only safe if pandas would pair them the same way."""
    indexes = [part.index for part in parts if isinstance(part, pd.Series | pd.DataFrame)]
    if any(len(index) == len(indexes[0]) and not index.equals(indexes[0]) for index in indexes):
        raise InputError(
            "the pandas indexes of the columns differ, so their rows may not belong together; "
            "align them with y.loc[x.index], or pass .to_numpy() to pair them by position"
        )


def frame_of(columns: Sequence[tuple[str, Cells]], index: pd.Index | None = None) -> pd.DataFrame:
    """A frame that shares its memory with the columns, whose names may repeat."""
    require_same_length(columns)
    frame = pd.DataFrame({j: cells for j, (_, cells) in enumerate(columns)}, index, copy=False)
    frame.columns = [name for name, _ in columns]
    return frame


def _cells(values: object, name: str, as_labels: bool) -> Cells:
    """Values shaped (n,) or (n, 1) as numbers if none of them is anything else, or as text.

    As labels, whole numbers keep every digit, and categories that no row has are kept.
    """
    if isinstance(getattr(values, "dtype", None), pd.CategoricalDtype):
        declared = pd.Categorical(values)
        return text_of(
            declared if as_labels else declared.remove_unused_categories(), declared=True
        )
    array = _array(values, name)
    if array.shape[1:] not in ((), (1,)):
        raise InputError(
            f"{quoted(name)} must be one column, shaped (n,) or (n, 1), but is {array.shape}"
        )
    array = array.reshape(-1)
    if as_labels and array.dtype.kind in "biu":
        return text_of(pd.Categorical(array))
    if array.dtype.kind in "biuf":
        return array.astype(float, copy=False)
    if array.dtype.kind == "c":
        raise InputError(f"{quoted(name)} holds complex numbers; pass their real part or modulus")
    objects = array.astype(str) if array.dtype.kind in "mMS" else array
    cells = np.where(pd.isna(array), np.array(None), objects).tolist()
    if all(isinstance(v, float | Real | Decimal | np.bool_ | None) or v == "" for v in cells):
        with suppress(OverflowError):  # read as text, such an integer is refused with its row
            return np.array([None if v == "" else v for v in cells], dtype=float)
    # Written as 4.0, a whole number would seem to have a decimal point among decimal commas.
    words = [str(v).removesuffix(".0") if isinstance(v, float) else v for v in cells]
    return text_of(pd.Categorical(["" if word is None else str(word) for word in words]))


def text_of(raw: pd.Categorical, *, declared: bool = False) -> pd.Categorical:
    """Tidy the labels, and take those that spell a missing value as missing."""
    tidied = (tidy(str(label)) for label in raw.categories.tolist())
    labels = [None if label.lower() in MISSING else label for label in tidied]
    places, distinct = pd.factorize(pd.Index(labels, dtype="str"))
    return pd.Categorical.from_codes(np.append(places, -1)[raw.codes], distinct, ordered=declared)


def _fields(data: object) -> tuple[str, ...] | None:
    return data.dtype.names if isinstance(data, np.ndarray) else None


def _array(values: object, name: str) -> Array:
    if isinstance(values, Sized) and getattr(values, "shape", None) != ():
        limits.require(len(values), limits.ROWS, "rows", quoted(name))
    if isinstance(values, np.ma.MaskedArray):
        return np.where(np.ma.getmaskarray(values), np.array(None), values.data)
    try:
        array = np.asarray(values)
    except ValueError as error:
        raise InputError(f"the rows of {quoted(name)} differ in length; make them equal") from error
    if array.ndim == 0 and array.dtype.kind not in "biuf":
        raise InputError(
            f"{quoted(name)} must be a list, an array or a column, not {type(values).__name__}"
        )
    return np.atleast_1d(array)
