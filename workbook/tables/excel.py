"""Reading Excel workbooks."""

import re
import zlib
from collections.abc import Collection, Sequence
from pathlib import Path
from zipfile import BadZipFile, ZipFile, is_zipfile

import numpy as np
import pyarrow as pa
from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

from bayesbook.analytic.errors import InputError
from bayesbook.tables import limits
from bayesbook.tables.body import Block, read_body
from bayesbook.tables.layout import HEAD, find_layout, is_blank
from bayesbook.tables.spelling import key, listed, proven_marks, quoted
from bayesbook.tables.table import Table

type Sheet = list[Sequence[object]]

_REMEDY = "delete stray cells and unused sheets, or save the sheet as CSV"


def read_excel(path: Path, source: str, wanted: str | None, labelled: Collection[str]) -> Table:
    """The table on the first visible sheet that has the wanted column."""
    try:
        if is_zipfile(path):
            _require_small(path, source)
        with path.open("rb") as stream, CalamineWorkbook.from_filelike(stream) as book:
            visible = SheetVisibleEnum.Visible
            sheets = [sheet.name for sheet in book.sheets_metadata if sheet.visible == visible]
            name, typed = _choose(book, sheets, source, wanted)
    except (CalamineError, BadZipFile, zlib.error) as error:
        raise InputError(
            f"{source} is damaged, locked or not an Excel workbook ({error}); "
            "save it again as .xlsx or CSV"
        ) from error
    rows = [[*map(_text, row)] for row in typed]
    layout = find_layout(rows[:HEAD], source, wanted)
    if others := [sheet for sheet in sheets if sheet != name]:
        layout.notes.append(f"Read the sheet {quoted(name)}, and not {listed(others)}.")
    cells = pa.table({str(j): column for j, column in enumerate(zip(*rows, strict=True))})
    block = Block(cells, np.arange(1, len(rows) + 1), None, last=True)
    marks = proven_marks(cell for row in typed[:HEAD] for cell in row if isinstance(cell, str))
    return read_body(lambda: [block], len(rows), layout, marks, labelled)


def _text(cell: object) -> str:
    """A cell as a text file would hold it. A fourth decimal shows that 1.234 is not 1234."""
    if not isinstance(cell, bool | float):
        return str(cell)
    text = repr(float(cell)).removesuffix(".0")
    return text + "0" if text[-4:-3] == "." and text[-3:].isdigit() else text


def _choose(
    book: CalamineWorkbook, sheets: list[str], source: str, wanted: str | None
) -> tuple[str, Sheet]:
    first: tuple[str, Sheet] = ("", [])
    for name in sheets:
        sheet = book.get_sheet_by_name(name, load_merged_cells=False)
        last_row, last_column = sheet.end or (0, 0)
        _require_extent(last_row + 1, last_column + 1, source)
        rows: Sheet = list(sheet.to_python(skip_empty_area=False))
        if all(is_blank([*map(str, row)]) for row in rows):
            continue
        if wanted is None or key(wanted) in (key(str(c)) for row in rows[:HEAD] for c in row):
            return name, rows
        first = first if first[1] else (name, rows)
    return first


def _require_extent(rows: int, columns: int, source: str) -> None:
    limits.require(rows * columns, limits.SHEET_CELLS, "cells on a sheet", source, _REMEDY)


def _require_small(path: Path, source: str) -> None:
    """A sheet is held as a full rectangle, so one far-off cell could ask for all memory."""
    with ZipFile(path) as archive:
        parts = archive.infolist()
        unpacked = sum(part.file_size for part in parts)
        limits.require(unpacked, limits.WORKBOOK_BYTES, "bytes once unpacked", source, _REMEDY)
        if "xl/workbook.xml" not in archive.namelist():
            raise BadZipFile("it is another kind of archive")
        for part in parts:
            if part.filename.startswith("xl/worksheets/"):
                _require_extent(*_extent(archive.read(part)), source)


def _extent(sheet: bytes) -> tuple[int, int]:
    """The last row and column with a value. A cell that is only formatted closes at once."""
    rows = columns = 0
    for cell in re.finditer(rb"""c r=["']([A-Z]{1,3})(\d+)["'][^>/]*>""", sheet):
        column = 0
        for letter in cell[1]:
            column = 26 * column + letter - ord("A") + 1
        rows, columns = max(rows, int(cell[2])), max(columns, column)
        if rows * columns > limits.SHEET_CELLS:
            break
    return rows, columns
