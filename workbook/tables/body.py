"""From the cells below a header, as text, to a DataFrame without the rows that are not data.

Blocks are converted as they come, so that memory holds the numbers and never the whole text.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from bayesbook.analytic.errors import InputError
from bayesbook.analytic.rows import Array
from bayesbook.tables.frames import Cells, frame_of, text_of
from bayesbook.tables.layout import HEAD, Layout, Row, is_blank, like_comment
from bayesbook.tables.spelling import MISSING, counted, marks_of, quoted, tidy
from bayesbook.tables.table import FILE_ROW, Table, is_among

_PADDING = " \t\u00a0\u202f\u200b\ufeff\x1a\0"


@dataclass(frozen=True)
class Block:
    """Rows of text `cells`, with their `lines` and, unless on a sheet, their `widths`."""

    cells: pa.Table
    lines: Array
    widths: Array | None
    last: bool


def read_body(
    blocks: Callable[[], Iterable[Block]],
    most_rows: int,
    layout: Layout,
    marks: frozenset[str],
    labelled: Collection[str],
) -> Table:
    """The table in the blocks, which are read again if a column of numbers turns into text."""
    texts = {j for j, name in enumerate(layout.names) if is_among(name, labelled)}
    while True:
        numbers: dict[int, Array] = defaultdict(lambda: np.empty(most_rows))
        words: dict[int, list[pa.Array]] = defaultdict(list)
        lines, notes, size = np.empty(most_rows, dtype=np.int32), list(layout.notes), 0
        comments: list[int] = []
        for block in _read_ahead(iter(blocks())):
            cells, places = _data(block, layout, notes, comments)
            end = size + len(places)
            lines[size:end] = places
            for j, strings in enumerate(cells.columns):
                if j not in texts and (values := _plain_numbers(strings, marks)) is not None:
                    numbers[j][size:end] = values
                else:
                    texts.add(j)
                    words[j].extend(strings.chunks)
            size = end
        if not texts & numbers.keys():
            break
    columns: list[tuple[str, Cells]] = []
    for j in sorted(numbers.keys() | words.keys()):
        column = numbers[j][:size] if j in numbers else _text(words.pop(j))
        if (name := layout.names[j] if j < len(layout.names) else "") or pd.notna(column).any():
            columns.append((name or f"Unnamed: {j}", column))
    pa.default_memory_pool().release_unused()
    if comments:
        notes.append(f"Skipped {counted(len(comments), 'comment')}, from row {comments[0]}.")
    span = range(lines[0], lines[size - 1] + 1) if size else range(0)
    if blanks := len(span) - size - sum(line in span for line in comments):
        meaning = ", as missing" if len(columns) == 1 else ""
        notes.append(f"Left out {counted(blanks, 'blank row')}{meaning}.")
    frame = frame_of(columns, pd.Index(lines[:size], name=FILE_ROW, copy=False))
    return Table(frame, layout.source, notes, marks, named=layout.named)


def _read_ahead(blocks: Iterator[Block]) -> Iterator[Block]:
    """Arrow parses the next block while this one is turned into numbers."""
    with ThreadPoolExecutor(1) as reader:
        coming = reader.submit(next, blocks, None)
        while block := coming.result():
            coming = reader.submit(next, blocks, None)
            yield block


def rows_of(cells: pa.Table) -> list[Row]:
    columns = ([cell or "" for cell in column.to_pylist()] for column in cells.columns)
    return list(zip(*columns, strict=True))


def _data(
    block: Block, layout: Layout, notes: list[str], comments: list[int]
) -> tuple[pa.Table, Array]:
    """The block's cells and lines, without the header, blank rows, comments and footnotes."""
    cells, lines, width = block.cells, block.lines, len(layout.names)
    keep = (lines > layout.start) & _filled(cells)
    first = pc.utf8_ltrim(cells[0], _PADDING)
    marked = pc.or_(pc.starts_with(first, "#"), pc.starts_with(first, "```")).fill_null(False)
    if len(places := np.flatnonzero(keep & marked.to_numpy())):
        for at, row in zip(places, rows_of(cells.take(places)), strict=True):
            keep[at] = not _is_comment(row, layout, f"row {lines[at]} of {layout.source}")
        comments += lines[places[~keep[places]]].tolist()
    short = np.zeros_like(keep) if block.widths is None else block.widths < width
    for at in np.flatnonzero(keep)[: -HEAD - 1 : -1] if block.last else []:
        (row,) = rows_of(cells.slice(at, 1))
        if not _is_footnote(row, layout, short=short[at]):
            break
        keep[at] = False
        notes.append(f"Skipped row {lines[at]}, below the table: {quoted(row[0])}.")
    if block.widths is not None:
        beyond = cells.select(range(width, cells.num_columns))
        if (uneven := keep & (short | _filled(beyond))).any():
            at = uneven.argmax()
            raise InputError(
                f"row {lines[at]} of {layout.source} has {counted(block.widths[at], 'cell')} but "
                f"the header has {width}; look for a missing separator, or for one inside a number "
                "or text without quotes"
            )
        cells = cells.select(range(width))
    return (cells, lines) if keep.all() else (cells.filter(keep), lines[keep])


def _filled(cells: pa.Table) -> Array:
    """Which rows are not blank."""
    filled = np.zeros(len(cells), dtype=bool)
    for strings in cells.columns:
        if not filled.all():
            filled |= pc.binary_length(pc.utf8_trim(strings, _PADDING)).to_numpy() > 0
    return filled


def _is_comment(row: Row, layout: Layout, where: str) -> bool:
    """A row that begins with # is data if its cells fit the columns, as "# 1,10" may."""
    if not like_comment(row):
        return False
    filled = {j: cell for j, cell in enumerate(map(tidy, row)) if cell.lower() not in MISSING}
    if len(filled) < 2 or max(filled) >= len(layout.names) or layout.holds_numbers(0):
        return True
    if not all(marks_of(cell) for j, cell in filled.items() if layout.holds_numbers(j)):
        return True
    if not re.match(r"# \d", filled[0]):
        raise InputError(
            f"{where} begins with {quoted(filled[0])}, so it could be a comment or an observation; "
            "delete the row, or its #"
        )
    return False


def _is_footnote(row: Row, layout: Layout, *, short: bool) -> bool:
    """Whether a last row is a remark: it begins like one, or has only words in its first cell."""
    first = tidy(row[0])
    if re.match(r"(?i)(sources?|notes?|quelle|fuente) ?: .|\*+ [^\W\d]", first):
        return True  # even if it holds the separator
    alone = len(layout.names) > 1 and is_blank(row[1:])
    return alone and not marks_of(first) and (" " in first or short)


def _plain_numbers(strings: pa.ChunkedArray, marks: frozenset[str]) -> Array | None:
    """The cells as correctly rounded numbers, or None if any of them needs a closer look."""
    if len(marks) > 1:
        return None
    points = marks != {"."} and pc.any(pc.match_substring(strings, ".")).as_py()
    if "," in marks:
        if points:
            return None
        strings = pc.replace_substring(strings, ",", ".")
    if (values := _floats(strings)) is not None and points:  # 1.000 may be a thousand
        hundreds = pc.any(pc.match_substring_regex(strings, r"^\s*\d{3}\s*$")).as_py()
        return None if hundreds or not (values > np.floor(values)).any() else values
    return values


def _floats(strings: pa.ChunkedArray) -> Array | None:
    with suppress(pa.ArrowInvalid):
        return np.asarray(strings.cast(pa.float64()))
    strings = pc.ascii_trim_whitespace(strings)
    absent = pc.is_in(pc.ascii_lower(strings), pa.array(sorted(MISSING)))
    with suppress(pa.ArrowInvalid):
        return np.asarray(pc.if_else(absent, None, strings).cast(pa.float64()))
    return None


def _text(chunks: list[pa.Array]) -> pd.Categorical:
    return text_of(pa.chunked_array(chunks, pa.string()).dictionary_encode().to_pandas().array)
