"""The columns that go with the outcomes: trials, exposure, standard errors, counts and groups."""

from collections.abc import Mapping
from dataclasses import replace
from numbers import Real

import numpy as np

from bayesbook.analytic.errors import InputError
from bayesbook.analytic.rows import Array, Extra
from bayesbook.tables import levels, limits, values
from bayesbook.tables.coding import Coding
from bayesbook.tables.spelling import counted, listed, number, quoted
from bayesbook.tables.table import Column, Table, refuse, row

SIZES: tuple[Extra, ...] = ("trials", "exposure", "counts")
"""A row with none of one of these holds no observation."""


def option(extra: Extra) -> str:
    return "--by" if extra == "group" else f"--{extra}"


def label_columns(given: Mapping[Extra, object], earlier: Coding | None) -> list[str]:
    """The name of the groups' column, if there is one to look for."""
    name = given.get("group", earlier.extras.get("group") if earlier else None)
    return [name] if isinstance(name, str) else []


def find(table: Table, target: Column, given: Mapping[Extra, object]) -> dict[Extra, Column]:
    """Each is a column's name, one number for every row, or the values themselves."""
    from bayesbook.tables import frames

    found = {}
    for extra, each in given.items():
        if isinstance(each, str) and not table.matches(each):
            each = each if (constant := number(each, ".")) is None else constant
        if isinstance(each, str):
            found[extra] = table.find(each)
        elif isinstance(each, Real):
            found[extra] = target.index.to_series(name=extra) * 0.0 + float(each)
        else:
            found[extra] = frames.read_vector(each, extra == "group").rename(
                frames.name_of(each) or extra
            )
    return found


def inherited(table: Table, earlier: Coding, given: Mapping[Extra, Column]) -> dict[Extra, Column]:
    """A later table's columns go by the earlier names, unless others are given."""
    names = earlier.extras.items()
    same = {extra: table.find(name) for extra, name in names if table.matches(name)}
    return same | dict(given)


def require_like_earlier(earlier: Coding, columns: Mapping[Extra, Column]) -> None:
    """Trials and counts may come and go, since a row without them is one observation."""
    extra: Extra
    for extra in ("exposure", "se", "group"):
        if extra in earlier.extras and extra not in columns:
            column = f" from {quoted(earlier.extras[extra])}" * (earlier.extras[extra] != extra)
            raise InputError(f"the earlier data had {option(extra)}{column}; give it for these too")
        if extra in columns and extra not in earlier.extras and extra != "exposure":
            raise InputError(f"the earlier data had no {option(extra)}; leave it out for these too")


def read(
    columns: Mapping[Extra, Column], table: Table, kept: Array, coding: Coding
) -> tuple[dict[str, Array], Coding]:
    """The numbers in each column. Groups that the coding lacks are added after its own."""
    numbers: dict[str, Array] = {}
    for extra, column in columns.items():
        if extra == "group":
            found = levels.distinct(column[kept], table.notes, limits.GROUPS, "merge some")
            known = set(map(levels.identity, coding.groups))
            new = [group for group in found if levels.identity(group) not in known]
            if new and known:
                table.notes.append(f"Took as new groups: {listed(new)}.")
            coding = replace(coding, groups=(*coding.groups, *new))
            numbers[extra] = levels.places(column, coding.groups)
            continue
        numbers[extra] = x = values.numbers(
            column, table, "real" if extra in ("exposure", "se") else "counts"
        )
        if extra == "se":
            refuse(column, x <= 0, "but a standard error is above 0; correct it, or empty the cell")
        refuse(column, x < 0, "but an exposure is never negative; correct it, or empty the cell")
    names = {extra: column.name for extra, column in columns.items()}
    return numbers, replace(coding, extras={**coding.extras, **names})


def observed(
    y: Array, target: Column, numbers: Mapping[str, Array], kept: Array, notes: list[str]
) -> Array:
    """Which of the kept rows hold an observation, once the outcomes are known to be possible."""
    if "trials" in numbers:
        trials = numbers["trials"][np.argmax(above := (y > numbers["trials"]) & kept)]
        refuse(
            target, above, f"but that row has only {trials:g} trials; are --y and --trials swapped?"
        )
    if "exposure" in numbers:
        impossible = (numbers["exposure"] == 0) & (y > 0) & kept
        refuse(target, impossible, "but that row has no exposure; correct one, or delete the row")
    for extra in (extra for extra in SIZES if extra in numbers):
        if (empty := kept & (numbers[extra] == 0)).sum() == kept.sum():
            raise InputError(f"{option(extra)} is 0 in every row; give at least one observation")
        if empty.any() and extra != "counts":
            notes.append(
                f"Left out {counted(int(empty.sum()), 'row')} with no {extra}, "
                f"from {row(target, int(empty.argmax()))} on."
            )
        kept = kept & ~empty
    return kept
