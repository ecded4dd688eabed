"""Finding the table among the first rows of a file: its header, and what its columns hold."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from statistics import median_high

from bayesbook.analytic.errors import InputError
from bayesbook.tables.spelling import (
    FLIP_WORDS,
    FLIPS,
    MISSING,
    counted,
    key,
    marks_of,
    quoted,
    tidy,
)

HEAD = 200  # rows that are looked at to find the layout

type Row = Sequence[str]


@dataclass(frozen=True)
class Layout:
    """The columns of `source`, whose data begin after `start` rows with those of `sample`."""

    source: str
    names: list[str]
    start: int
    notes: list[str]
    sample: list[list[str]]
    named: bool = True

    def holds_numbers(self, column: int) -> bool:
        cells = [cell for row in self.sample for cell in row[column : column + 1] if cell]
        return 2 * sum(bool(marks_of(cell)) for cell in cells) > len(cells)


def find_layout(head: Sequence[Row], source: str, wanted: str | None) -> Layout:
    """Find the header among the first rows, below any title."""
    every = [_trimmed([tidy(cell) for cell in row]) for row in head]
    rows = {place: row for place, row in enumerate(every) if row and not like_comment(row)}
    if not rows:
        raise InputError(f"{source} is empty: it has no rows; check that it was saved in full")
    top, notes = _header(rows, wanted), []
    if above := [place for place in rows if place < top]:
        notes.append(
            f"Skipped {counted(len(above), 'row')} above the table, "
            f"from {quoted(' '.join(rows[above[0]]).strip())}."
        )
    first, *below = body = [row for place, row in rows.items() if place >= top]
    start = top  # of the rows right above, which begin with # and have a cell for each column
    while start and like_comment(every[start - 1]) and len(every[start - 1]) == len(first):
        start -= 1
    if not has_name(first, wanted):
        for place in range(start, top):
            if has_name(every[place], wanted):  # NumPy writes "# x,y"
                names = [cell.removeprefix("# ") for cell in every[place]]
                return Layout(source, names, place + 1, notes, body)
        if _is_data(first, below) or re.fullmatch(r"column\d+", key(wanted or "")):
            notes.append(f"{source} has no header, so its first row is read as data.")
            names = [f"column{j + 1}" for j in range(max(map(len, body)))]
            return Layout(source, names, start, notes, body, named=False)
    return Layout(source, first, top + 1, notes, below)


def is_blank(row: Row) -> bool:
    return not any(map(tidy, row))


def like_comment(row: Row) -> bool:
    """Whether the row begins as a comment or a code fence does, and not as #REF! or #1 does."""
    first = tidy(row[0]) if row else ""
    if first.startswith(("# ", "## ", "```")):
        return True
    broken = first.endswith(("!", "?", "###")) or first.lower() in MISSING
    return first.startswith("#") and not broken and is_blank(row[1:])


def _trimmed(row: list[str]) -> list[str]:
    while row and not row[-1]:
        row.pop()
    return row


def has_name(row: Row, wanted: str | None) -> bool:
    """Whether a cell of the row is the wanted column's name."""
    return wanted is not None and key(wanted) in map(key, row)


def _is_value(cell: str) -> bool:
    return bool(marks_of(cell)) or (key(cell) in FLIP_WORDS and key(cell) not in ("y", "n"))


def _is_data(row: list[str], below: list[list[str]]) -> bool:
    """Whether a first row is data: numbers, or a flip that is written like those below it."""
    if all(marks_of(cell) for cell in row if cell.lower() not in MISSING):
        return True
    first, flips = row[0], {cell for other in below for cell in other if key(cell) in FLIP_WORDS}
    if len(row) > 1 or (below and not flips) or (first == "y" and not any(map(str.islower, flips))):
        return False
    one_pair = any(pair.keys() >= {key(first), *map(key, flips)} for pair in FLIPS)
    return one_pair and (not flips or (len(first) == 1) in {len(flip) == 1 for flip in flips})


def _header(rows: dict[int, list[str]], wanted: str | None) -> int:
    """The first row as wide as the table, unless a gap or the wanted name marks a later one."""
    width = median_high(map(len, rows.values()))
    # A header may lack one name, but a single cell above several columns is a title.
    wide = [place for place, row in rows.items() if len(row) >= max(width - 1, min(width, 2))]
    top = wide[0]
    for place, following in pairwise(wide):
        names = not any(_is_value(cell) for cell in rows[place])
        fuller = len(rows[place]) >= len(rows[top])
        set_apart = place - 1 not in rows or len(rows[top]) < len(rows[place])
        if names and fuller and set_apart and any(map(_is_value, rows[following])):
            only_above = has_name(rows[top], wanted) and not has_name(rows[place], wanted)
            if rows[place] != rows[top] and not only_above:
                top = place
            break
        if _is_value(rows[place][0]):
            break
    if has_name(rows[top], wanted):
        return top
    for place in wide:
        if has_name(rows[place], wanted):
            return place
        if all(map(marks_of, rows[place])):
            break
    return top
