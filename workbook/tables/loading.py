"""Telling apart the ways in which `data`, `y` and `x` can be given.

Typed values and arrays that need no cleaning become rows at once, so that pandas is not imported.
Anything with a gap, a fault or a doubt becomes a `Table`, for `selection` to judge.
"""

import os
import re
from collections.abc import Collection, Mapping
from dataclasses import replace
from pathlib import Path
from typing import TypeGuard

import numpy as np

from bayesbook.analytic.errors import InputError
from bayesbook.analytic.rows import Array, Extra, Outcome, Rows
from bayesbook.tables import extras, limits
from bayesbook.tables.choosing import (
    computed_outcome,
    extra_columns,
    formula_outcome,
    vectors,
    with_formula,
)
from bayesbook.tables.coding import Coding
from bayesbook.tables.formula import Formula, factor
from bayesbook.tables.outcomes import require_numeric
from bayesbook.tables.predictors import array_names, design_names
from bayesbook.tables.selection import Choice, Selection, select
from bayesbook.tables.sources import read_file
from bayesbook.tables.spelling import (
    FLIP_WORDS,
    key,
    listed,
    marks_of,
    number,
    proven_marks,
    quoted,
)
from bayesbook.tables.table import ANY_COLUMN, Column, Table
from bayesbook.tables.values import impossible

_FILE_NAME = re.compile(r".*\.(csv|tsv|tab|txt|dat|xls[xm]?|parquet|pq|gz)", re.IGNORECASE)
_RUN_OF_LETTERS = re.compile(r"[ht]+|[tf]+|[yn]+", re.IGNORECASE)


def inline(
    text: str,
    outcome: Outcome = "real",
    coding: Coding | None = None,
    *,
    columns: Mapping[Extra, object] = {},
    event: str | None = None,
) -> Selection:
    """Outcomes typed on the command line.

    >>> inline("HHTTH", "flips").rows.y
    array([1., 1., 0., 0., 1.])
    """
    simple = not columns and event is None and not (coding and (coding.event or coding.extras))
    words = _typed_words(text, outcome if simple or outcome != "flips" else "real")
    if simple and (clean := _from_words(words, outcome, coding)):
        return clean
    table = _typed(words)
    choice = Choice(
        table.columns, None, extra_columns(table, table.columns[0], columns, coding), event=event
    )
    return select(table, choice, outcome, coding)


def load(
    data: object = None,
    *,
    y: object = None,
    x: object = None,
    outcome: Outcome = "real",
    predictors: bool = True,
    intercept: bool = True,
    coding: Coding | None = None,
    columns: Mapping[Extra, object] = {},
    event: str | None = None,
    formula: str | None = None,
    refuse_labels: bool = False,
) -> Selection:
    """Clean rows from a file, a frame, arrays or typed values.

    `y`, `x` and the extra `columns` name columns of `data`, or are the values themselves. With no
    `x` or `formula`, every other column is a predictor. With no `intercept`, the first text
    predictor has no baseline. The `coding` of an earlier selection fixes the outcome, the flips,
    the predictors and their levels. With `refuse_labels`, an outcome column of text or categories
    raises a `LabelOutcomeError`.

    >>> load({"dose": [0, 1, 2], "y": [1.5, None, 4]}, y="y").notes
    ("Left out 1 row of 3 with a missing value in 'y': row 2 (counting from 1).",)
    """
    if outcome == "vector":
        return vectors(data, x if y is None else y, coding, columns)
    x = x if predictors else None
    if _is_typed(data) and y is None and x is None and formula is None:
        return inline(data, outcome, coding, columns=columns, event=event)
    values = data if y is None else y if data is None else None
    simple = coding is None and not columns and event is None and formula is None
    if simple and (clean := _from_arrays(values, x, outcome)):
        return clean
    from bayesbook.tables import frames

    if isinstance(y, int) and frames.has_names(data):  # the label of a frame made from an array
        y = str(y)
    frames.require_same_index(data, y, x, *columns.values())
    terms = Formula.parse(formula) if formula is not None else coding.formula if coding else None
    if terms and terms.outcome:
        y = formula_outcome(terms, y)
    has_labels = outcome == "category" or event is not None or bool(coding and coding.event)
    labelled = extras.label_columns(columns, coding)
    if has_labels:
        labelled += [y] if isinstance(y, str) else [ANY_COLUMN]
    table = _read(data, y, outcome, labelled)
    if terms and terms.outcome and not isinstance(factor(terms.outcome), str):
        target = computed_outcome(terms, table)
        name = target.name
    elif isinstance(y, str | None):
        target = _only_outcome(table, columns) if y is None else table.find(y)
        name = target.name if table.named else None
    else:
        target, name = frames.read_vector(y, has_labels), frames.name_of(y)
    if refuse_labels:
        require_numeric(target)
    choice = Choice(
        [target],
        None,
        extra_columns(table, target, columns, coding),
        name,
        event,
        intercept=intercept,
    )
    if formula is not None:
        return select(table, with_formula(choice, formula, table, coding), outcome, coding)
    if x is None:
        chosen: list[Column] | None = None if predictors else []
    elif isinstance(x, str):
        chosen = [table.find(x)]
    elif not frames.has_names(x) and _are_names(x, table):
        chosen = [table.find(each) for each in x]
    else:
        used = [target, *choice.extras.values()]
        if unused := [c.name for c in table.columns if not any(c is each for each in used)]:
            table.notes.append(f"Took the predictors from x, and did not use {listed(unused)}.")
        given = frames.read_predictors(x, coding.names if coding else None)
        for column_name in coding.names if coding else given.unsupported:
            given.require_supported(column_name)
        table = replace(table, frame=given.frame, source=given.source)
        chosen = None if frames.has_names(x) else table.columns
    return select(table, replace(choice, predictors=chosen, formula=terms), outcome, coding)


def _is_typed(data: object) -> TypeGuard[str]:
    # Unlike Path.exists, this is False for a run of flips too long to be a file's name.
    return isinstance(data, str) and not os.path.isfile(data) and not _FILE_NAME.fullmatch(data)  # noqa: PTH113


def _typed(words: list[str]) -> Table:
    from bayesbook.tables.frames import read_vector

    marks = proven_marks(set(words))
    return Table(read_vector(words).to_frame(), "the typed data", marks=marks, named=False)


def _read(data: object, y: object, outcome: Outcome, labelled: list[str]) -> Table:
    from bayesbook.tables import frames

    if data is None:
        if isinstance(y, str | None):
            raise InputError("there are no data; give a file or a table, or the values themselves")
        return Table(frames.frame_of([]), "the data")
    if frames.has_names(data):
        return frames.read_frame(data, labelled)
    if isinstance(data, str | os.PathLike) and (isinstance(y, str) or not _is_typed(data)):
        return read_file(Path(data), y if isinstance(y, str) else None, labelled)
    if not isinstance(y, str | None):
        raise InputError("the outcomes are given twice, as data and as y; pass predictors as x")
    if isinstance(data, str):
        return _typed(_typed_words(data, outcome))
    return Table(
        frames.read_vector(data, bool(labelled)).to_frame(),
        "the data",
        named=bool(frames.name_of(data)),
    )


def _are_names(x: object, table: Table) -> TypeGuard[Collection[str]]:
    """Whether `x` lists column names. Text with an entry for each row is a predictor instead."""
    if not isinstance(x, Collection) or hasattr(x, "iloc"):
        return False
    if len(x) == 0:
        return True
    if not table.columns or not all(isinstance(name, str) for name in x):
        return False
    return len(x) != len(table.frame) or any(table.matches(name) for name in set(x))


def _only_outcome(table: Table, taken: Mapping[Extra, object]) -> Column:
    """The outcomes when no column is named: the only column, apart from any index or extra."""
    names = {key(name) for name in taken.values() if isinstance(name, str)}
    candidates = [c for c in table.columns if not table.is_index(c) and key(c.name) not in names]
    if len(table.columns) == 1 or len(candidates) == 1:
        return (candidates or table.columns)[0]
    if not table.columns:
        for name in table.unsupported:
            table.require_supported(name)
        raise InputError(f"{table.source} has no columns; give at least one")
    raise InputError(
        "say which column holds the outcomes, with --y; "
        f"{table.source} has {listed(table.frame.columns)}"
    )


def _from_arrays(y: object, x: object, outcome: Outcome) -> Selection | None:
    """The selection, if `y` (n,) and `x`, (n,), (n, d) or None, hold finite numbers."""
    if outcome == "category" or (outcomes := _finite(y)) is None or outcomes.ndim != 1:
        return None
    design = np.empty((len(outcomes), 0)) if x is None else _finite(x)
    if design is None or design.ndim > 2 or len(design) != len(outcomes):
        return None
    if impossible(outcomes, outcome).any():
        return None
    design = _by_columns(design[:, None] if design.ndim == 1 else design)
    rows = Rows(outcomes.astype(float), design, tuple(array_names(design.shape[1])))
    selection = Selection.of(rows, outcome)
    design_names(selection.coding, len(rows))
    return selection


def _by_columns(table: Array) -> Array:
    """A copy in column order. All at once, NumPy would read the whole table for each column."""
    copy = np.empty(table.shape, order="F")
    for start in range(0, len(table), 2000):
        copy[start : start + 2000] = table[start : start + 2000]
    return copy


def _finite(values: object) -> Array | None:
    plain = isinstance(values, list | tuple) and set(map(type, values)) <= {bool, int, float}
    if not plain and type(values) is not np.ndarray:
        return None
    array = np.asarray(values)
    if array.dtype.kind not in "biuf" or not array.ndim or not array.size:
        return None
    limits.require_shape(len(array), array[0].size, "the data")
    return array if np.isfinite(array).all() else None


def _from_words(words: list[str], outcome: Outcome, earlier: Coding | None) -> Selection | None:
    """The selection, if the words are all flips of one pair, or all unambiguous numbers."""
    coding, distinct = earlier or Coding(), list(dict.fromkeys(words))
    notes: list[str] = []
    if outcome == "flips" and FLIP_WORDS.issuperset(map(key, distinct)):
        coding, flips = coding.with_flips(distinct, notes)
        values: dict[str, float | None] = dict(flips)
    else:
        plain = (word for word in distinct if word.isdigit() or marks_of(word) == ["."])
        values = {word: number(word, ".") for word in plain}
    clean = _from_arrays([values.get(word) for word in words], None, outcome)
    if clean is None or coding.predictors:
        return None
    return Selection(clean.rows, tuple(notes), clean.kept, coding, outcome)


def _typed_words(text: str, outcome: Outcome) -> list[str]:
    """The values in HHTTH, 0110, "1, 2, 3" or "yes no"."""
    limits.require(len(text), limits.ROWS, "characters", "the typed data", "put them in a file")
    words = _split(text.strip().strip("[]").strip(" ,;"), outcome)
    if outcome == "flips":
        # Only a lone run of digits is a sequence: in "1, 10" the 10 is a mistake.
        digits = len(words) == 1 and not words[0].strip("01")
        runs = (word if digits or _RUN_OF_LETTERS.fullmatch(word) else [word] for word in words)
        words = [flip for run in runs for flip in run]
    return words


def _split(text: str, outcome: Outcome) -> list[str]:
    if ";" in text:
        return [word.strip() for word in text.split(";")]
    pieces = [piece.rstrip(",") for piece in text.split()]
    doubtful = [piece for piece in pieces if "," in piece and marks_of(piece)]
    if doubtful and len(pieces) > 1 and outcome != "flips":
        raise InputError(
            f"{quoted(doubtful[0])} could be one number or two; write decimals with a point, "
            "no thousands separators, and the same separator between all values"
        )
    return [word.strip("'\"") for word in re.split(r"\s*,\s*|\s+", text)]
