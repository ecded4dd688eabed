"""The largest input that is read. Each limit is checked before the memory is spent."""

from bayesbook.analytic.errors import InputError

ROWS = 10_000_000
COLUMNS = 10_000
CELLS = 50_000_000
BYTES = 1_500_000_000
PREDICTORS = 2_000
LEVELS = 500
GROUPS = 20_000
# A spreadsheet is read a cell at a time, at ten times the cost of text.
SHEET_CELLS = 5_000_000
WORKBOOK_BYTES = 300_000_000


def require(count: int, limit: int, what: str, source: str, remedy: str = "") -> None:
    """Refuse a `source` that has more than `limit` of something."""
    if count > limit:
        remedy = remedy or "keep only the rows and columns that you need"
        raise InputError(f"{source} is past the limit of {limit:,} {what}; {remedy}")


def require_shape(rows: int, columns: int, source: str) -> None:
    """Refuse a table that is too long, too wide or too large."""
    require(rows, ROWS, "rows", source)
    require(columns, COLUMNS, "columns", source)
    require(rows * columns, CELLS, "cells", source)
