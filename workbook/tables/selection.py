"""From the chosen columns of a table to complete rows of numbers."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import combinations
from pathlib import Path
from typing import Self

import numpy as np

from bayesbook.analytic.errors import InputError
from bayesbook.analytic.rows import EXTRAS, Array, Extra, Outcome, Rows
from bayesbook.tables import extras, outcomes, predictors, values
from bayesbook.tables.coding import Coding, Predictor
from bayesbook.tables.formula import Formula
from bayesbook.tables.sources import read_file
from bayesbook.tables.spelling import counted, listed, quoted
from bayesbook.tables.table import Column, Table, missing, require_same_length, row


@dataclass(frozen=True, eq=False)
class Selection:
    """Clean `rows`, the `notes` to show the user, and the input positions that were `kept`."""

    rows: Rows
    notes: tuple[str, ...]
    kept: Array
    coding: Coding = field(default_factory=Coding)
    outcome: Outcome = "real"
    inputs: Array | None = None
    """What a formula's terms were made from: each predictor's number or place among its levels."""
    input_rows: Rows | None = None
    """If rows were left out, the group and category of every input row; -1 where it is missing."""

    @classmethod
    def of(cls, rows: Rows, outcome: Outcome = "real") -> Self:
        """Rows that are clean already."""
        named = {extra: extra for extra in EXTRAS if extra in rows.extras}
        coding = Coding(
            tuple(map(Predictor, rows.columns)),
            levels=rows.levels,
            extras=named,
            groups=rows.groups,
        )
        return cls(rows, (), np.arange(len(rows)), coding, outcome)

    def like(self, data: object, *, need_y: bool = True, y: object = None) -> Selection:
        """Other rows with the same coding: a test set, or new inputs.

        >>> from bayesbook.tables import load
        >>> first = load({"y": [1, 2, 4, 3], "site": ["a", "b", "c", "a"]}, y="y")
        >>> first.like({"site": ["c"]}, need_y=False).rows.x
        array([[0., 1.]])
        """
        from bayesbook.tables import frames

        name, names, labelled = (
            self.rows.name,
            self.coding.names,
            extras.label_columns({}, self.coding),
        )
        if isinstance(data, str | os.PathLike):
            table = read_file(
                Path(data), next(iter([*names, *self.coding.extras.values()]), name), labelled
            )
        elif need_y and y is None and not frames.has_names(data):
            raise InputError("an array of predictors has no outcomes; pass them as y")
        else:
            table = frames.read_predictors(data, names, labelled)
        coding, kind = self.coding, self.outcome
        if not need_y:
            target = table.frame.index.to_series(name=name) * 0.0  # zeros, with the rows' numbers
            coding, kind = (
                replace(coding, extras={k: v for k, v in coding.extras.items() if k != "counts"}),
                "real",
            )
        elif isinstance(y, str | None):
            target = table.find(y or name)
        else:
            frames.require_same_index(data, y)
            target = frames.read_vector(y)
        return select(
            table, Choice([target], None, extras.inherited(table, coding, {})), kind, coding
        )


@dataclass(frozen=True)
class Choice:
    """The columns to read. Without `predictors`, those of the earlier data are, or else all."""

    outcomes: Sequence[Column]
    predictors: list[Column] | None
    extras: Mapping[Extra, Column] = field(default_factory=dict)
    name: str | None = None
    """The outcome's, if the user gave it one."""
    event: str | None = None
    formula: Formula | None = None
    intercept: bool = True


def select(table: Table, choice: Choice, outcome: Outcome, earlier: Coding | None) -> Selection:
    """The complete rows of the chosen columns, coded as any `earlier` ones were."""
    coding, target = (
        (earlier or Coding(formula=choice.formula)).with_outcome(choice.name),
        choice.outcomes[0],
    )
    coding = replace(coding, event=coding.event if choice.event is None else choice.event)
    given = table.columns[:1] if choice.predictors is None else choice.predictors
    own = [*choice.outcomes, *choice.extras.values()]
    require_same_length([(column.name, column) for column in [*own, *given]])
    if not len(target):
        raise InputError(f"{table.source} has no rows; give at least one observation")
    kind = "counts" if outcome == "flips" and "trials" in choice.extras else outcome
    y, coding = outcomes.read(choice.outcomes, table, kind, coding, earlier)
    if kind == "category" and not earlier and "counts" not in choice.extras:
        outcomes.refuse_counts(target)
    columns = _predictors(table, choice, earlier)
    if earlier:
        textual = [bool(predictor.levels) for predictor in earlier.predictors]
    else:
        declared = (
            [table.find(name) for name in choice.formula.categorical] if choice.formula else []
        )
        textual = [any(c is d for d in declared) or predictors.has_levels(c) for c in columns]
    numbers = {j: values.numbers(c, table) for j, c in enumerate(columns) if not textual[j]}
    kept = _complete(table, [*own, *columns])
    sizes, coding = extras.read(choice.extras, table, kept, coding)
    kept = extras.observed(y, target, sizes, kept, table.notes)
    if not earlier:
        coding = replace(
            coding, predictors=_learned(table, choice, columns, textual, numbers, kept)
        )
    inputs = [
        predictors.level_places(column, predictor, kept)
        if textual[j]
        else numbers[j]
        if kept.all()
        else numbers[j][kept]
        for j, (column, predictor) in enumerate(zip(columns, coding.predictors, strict=True))
    ]
    positions = np.flatnonzero(kept)
    blank = Rows(
        y[kept], np.empty((len(positions), 0)), (), target.name, coding.levels, groups=coding.groups
    )
    rows = blank.with_arrays(**{extra: each[kept] for extra, each in sizes.items()})
    input_rows = None
    if not kept.all() and (coding.groups or coding.levels):
        input_rows = replace(blank, y=y, x=np.empty((len(y), 0)), group=sizes.get("group"))
    if not coding.formula:
        rows = replace(
            rows, x=predictors.design(coding, inputs, len(rows)), columns=tuple(coding.columns)
        )
        return Selection(rows, tuple(table.notes), positions, coding, outcome, None, input_rows)
    # A formula's means and knots are those of the observations, so any counts are spent first.
    rows = replace(rows, x=np.column_stack([positions, *inputs])).expanded()
    positions, table_inputs = rows.x[:, 0].astype(int), rows.x[:, 1:]
    x, formula = coding.formula.design(table_inputs, [each.levels for each in coding.predictors])
    for name, undefined in zip(formula.columns, ~np.isfinite(x.T), strict=True):
        if undefined.any():
            place = row(target, positions[undefined.argmax()])
            raise InputError(
                f"{name} is not a finite number in {place}; change the term or the row"
            )
    coding = replace(coding, formula=formula)
    rows = replace(rows, x=x, columns=predictors.design_names(coding, len(rows)))
    return Selection(rows, tuple(table.notes), positions, coding, outcome, table_inputs, input_rows)


def _learned(
    table: Table,
    choice: Choice,
    columns: Sequence[Column],
    textual: list[bool],
    numbers: Mapping[int, Array],
    kept: Array,
) -> tuple[Predictor, ...]:
    # With no intercept to stand for it, the first baseline needs a weight of its own.
    full = textual.index(True) if any(textual) and not choice.intercept else None
    learned = tuple(
        predictors.learn(column[kept], table.notes, baseline=j != full)
        if textual[j]
        else Predictor(column.name)
        for j, column in enumerate(columns)
    )
    for j in numbers if choice.predictors is None else ():
        predictors.remark_on_counter(columns[j].name, numbers[j], table.notes)
    return learned


def _predictors(table: Table, choice: Choice, earlier: Coding | None) -> list[Column]:
    """The columns to use. Every other one is named in a note."""
    chosen, own = choice.predictors, [*choice.outcomes, *choice.extras.values()]
    if twice := [a.name for a, b in combinations(own, 2) if a is b]:
        raise InputError(f"{quoted(twice[0])} is named twice; give each option its own column")
    # `y=frame["y"]` gives the outcome as a column of its own, and so does a formula's log(y).
    apart = {each.name for each in own if not any(each is column for column in table.columns)}
    apart |= (
        {table.find(k).name for k in choice.formula.outcome_variables} if choice.formula else set()
    )
    others = [
        c for c in table.columns if c.name not in apart and not any(c is each for each in own)
    ]
    if earlier:
        columns = [table.find(name) for name in earlier.names]
        if chosen is not None and set(map(id, chosen)) != set(map(id, columns)):
            raise InputError(
                f"the earlier data had the predictors {listed(earlier.names)}; "
                "leave out --x to use those"
            )
    elif chosen is None:
        return predictors.by_default(others, table)
    else:
        columns = chosen
    used = set(map(id, columns))
    if id(target := choice.outcomes[0]) in used:
        raise InputError(f"{quoted(target.name)} is the outcome; leave it out of --x")
    if unused := [column.name for column in others if id(column) not in used]:
        table.notes.append(f"Did not use {counted(len(unused), 'column')}: {listed(unused)}.")
    return columns


def _complete(table: Table, columns: Sequence[Column]) -> Array:
    """Which rows have a value in every column."""
    lacking = np.zeros(len(columns[0]), dtype=bool)
    gaps = []
    for column in columns:
        if (absent := missing(column)).any():
            lacking |= absent
            gaps.append(column.name)
    if lacking.all():
        raise InputError(
            f"no rows of {table.source} are left, since each has a missing value in "
            f"{listed(gaps)}; fill them in, or choose other columns"
        )
    if count := int(lacking.sum()):
        first = row(columns[0], int(lacking.argmax()))
        table.notes.append(
            f"Left out {counted(count, 'row')} of {len(lacking):,} with a missing value in "
            f"{listed(gaps)}: {'the first is ' if count > 1 else ''}{first}."
        )
    return ~lacking
