"""Columns whose cells are labels: groups, categories and the levels of a predictor."""

import re
from collections import Counter
from collections.abc import Callable, Collection, Sequence
from math import inf
from typing import Any

from bayesbook.analytic.errors import InputError
from bayesbook.analytic.rows import Array
from bayesbook.tables import limits
from bayesbook.tables.spelling import key, listed, number, quoted
from bayesbook.tables.table import Column, is_text, labels, spread


def is_declared(column: Column) -> bool:
    return is_text(column) and bool(column.dtype.ordered)


def as_labels(column: Column) -> Column:
    """The same as text. Numbers keep their order."""
    if is_text(column):
        return column
    limits.require(column.nunique(), limits.GROUPS, "labels", quoted(column.name), "merge some")
    ordered = (column + 0.0).astype("category").cat.as_ordered()
    return ordered.cat.rename_categories(lambda value: str(value).removesuffix(".0"))


def cleaned(label: str) -> str:
    """Without the zeros that programs add to a whole number, a date or a time.

    >>> [*map(cleaned, ["3.0", "1.10", "2024-01-31T00:00:00.000"])]
    ['3', '1.10', '2024-01-31']
    """
    if moment := re.fullmatch(r"(\d{4}-\d\d-\d\d)[T ](\d\d:\d\d:\d\d)(\.0+)?", label):
        return f"{moment[1]} {moment[2]}".removesuffix(" 00:00:00")
    return re.sub(r"^(-?\d+)[.,]0$", r"\1", label)


def identity(label: str) -> str:
    """What all spellings of one label have in common. A spreadsheet's true is 1."""
    return {"true": "1", "false": "0"}.get(folded := key(cleaned(label)), folded)


def naturally(text: str) -> tuple[float, list[tuple[int, str]]]:
    """
    >>> sorted(["g10", "g2", "0.5", "-1"], key=naturally)
    ['-1', '0.5', 'g2', 'g10']
    """
    value = next((x for mark in ".," if (x := number(text, mark)) is not None), inf)
    return value, [(len(part) * (j % 2), part) for j, part in enumerate(re.split(r"0*(\d+)", text))]


def distinct(
    column: Column,
    notes: list[str],
    limit: int,
    remedy: str,
    order: Callable[[str], Any] = naturally,
    unseen_too: bool = False,
) -> tuple[str, ...]:
    """The labels that occur, each in its commonest spelling: sorted, or in a declared order."""
    column, name = as_labels(column), quoted(column.name)
    spellings: dict[str, Counter[str]] = {}
    for label, count in column.value_counts(sort=False).items():
        if count or (unseen_too and is_declared(column)):
            spellings.setdefault(identity(label), Counter())[cleaned(label)] += count
            limits.require(len(spellings), limit, "levels", name, remedy)
    for same in spellings.values():
        _refuse_telling_case(same, name)
    notes.extend(
        f"Read {listed(same)} in {name} as one level."
        for same in spellings.values()
        if len(same) > 1
    )
    keys = list(spellings) if is_declared(column) else sorted(sorted(spellings), key=order)
    return tuple(spellings[each].most_common(1)[0][0] for each in keys)


def _refuse_telling_case(spellings: Collection[str], name: str) -> None:
    """Yes and YES are slips of typing, but Aa and AA, or rY and Ry, are genotypes."""
    first = next(iter(spellings))
    if len(spellings) < 2 or len(first) > 8 or not first.isalpha():
        return
    odd = len(first) <= 4 and any(s not in (s.lower(), s.upper(), s.title()) for s in spellings)
    if odd or re.fullmatch(r"(?:(.)\1)+", first.lower()):
        raise InputError(
            f"{listed(spellings)} in {name} differ only in letter case, so they could be one label "
            "or several; spell them alike, or make them differ in more, as with A1 and A2"
        )


def places(column: Column, levels: Sequence[str]) -> Array:
    """Each cell's place among the levels, or -1 if it is missing or none of them."""
    column = as_labels(column)
    known = {identity(level): place for place, level in enumerate(levels)}
    return spread(column, [known.get(identity(label), -1) for label in labels(column)], -1).astype(
        int
    )
