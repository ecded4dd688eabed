"""Reading text tables of any length, a block at a time, with Arrow's CSV parser."""

import re
from collections.abc import Callable, Collection, Iterator
from dataclasses import replace
from functools import partial
from itertools import islice
from pathlib import Path
from typing import IO

import numpy as np
import pyarrow as pa
from charset_normalizer import from_bytes
from pyarrow import csv

from bayesbook.analytic.errors import InputError
from bayesbook.analytic.rows import Array
from bayesbook.tables import limits
from bayesbook.tables.body import Block, read_body, rows_of
from bayesbook.tables.layout import HEAD, Layout, Row, find_layout, has_name, like_comment
from bayesbook.tables.spelling import key, marks_of, proven_marks, quoted
from bayesbook.tables.table import Table

_BLOCK = 1 << 20
_LONGEST_LINE = 1 << 22
_SAMPLE_CELLS = 20_000
_ONE_COLUMN = "\x1f"  # a separator that text does not hold
_UNIT = re.compile(r"[kmµcdn]?[gmls]|%|°[CF]|h|min|years|[$€£]|EUR|USD")


def read_delimited(path: Path, source: str, wanted: str | None, labelled: Collection[str]) -> Table:
    """The table in a text file."""
    feeds, returns, encoding = _survey(path, source)
    # Line ends are translated only if there are any to translate, which saves a pass.
    opened = partial(path.open, encoding=encoding, newline=None if returns else "\n")
    head = _head(next(_texts(opened, source))[0], source)
    separator = _separator(head, wanted, source)
    head = ["" if line.startswith(("sep=", '"sep=')) else line for line in head]
    sample = _rows(head, separator, source)
    layout = _with_row_names(find_layout(sample, source, wanted), sample, head)
    limits.require_shape(max(feeds, returns) - HEAD, len(layout.names), source)
    width = max(len(layout.names), *map(len, sample[-1:]))

    def blocks() -> Iterator[Block]:
        done = 0
        for text, last in _texts(opened, source):
            text = _regular(text, separator)
            cells, widths = _split(text, separator, width, source)
            if '"' in text and (len(cells) != text.count("\n") or last):
                _require_closed_quotes(text, separator, done, source)
            yield Block(cells, done + 1 + np.arange(len(cells)), widths, last)
            done += len(cells)

    marks = proven_marks(islice((cell for row in layout.sample for cell in row), _SAMPLE_CELLS))
    return read_body(blocks, feeds + returns + 1, layout, marks, labelled)


def _survey(path: Path, source: str) -> tuple[int, int, str]:
    """The counts of both line ends, and the encoding of the first block that is not ASCII."""
    feeds, returns, sample = 0, 0, b""
    with path.open("rb") as stream:
        while block := stream.read(_BLOCK):
            while block[-1] > 127 and len(block) < 2 * _BLOCK and (more := stream.read(2)):
                block += more  # up to the end of a character
            feeds += int(np.count_nonzero(np.frombuffer(block, np.uint8) == ord("\n")))
            returns += block.count(b"\r") if b"\r" in block else 0
            limits.require(max(feeds, returns) - HEAD, limits.ROWS, "rows", source)
            sample = sample or (b"" if block.isascii() else block)
    # A table is not prose, so one character is scored: what counts is that the bytes decode.
    match = from_bytes(
        sample,
        steps=1,
        chunk_size=1,
        threshold=100,
        cp_isolation=["utf_8", "utf_16", "cp1252"],
        preemptive_behaviour=False,
    ).best()
    if match is None:
        raise _not_text(source)
    return feeds, returns, match.encoding


def _texts(opened: Callable[[], IO[str]], source: str) -> Iterator[tuple[str, bool]]:
    """Blocks of whole rows, and whether each is the last, which is long enough for any footnote."""
    try:
        with opened() as stream:

            def read() -> str:
                text = stream.read(_BLOCK) + (rest := stream.readline(_LONGEST_LINE + 1))
                remedy = "write a line for each row"
                limits.require(len(rest), _LONGEST_LINE, "characters in a line", source, remedy)
                if '"' in text and text.count('"') % 2:  # a cell runs over several lines
                    for line in islice(iter(lambda: stream.readline(_BLOCK), ""), HEAD):
                        text += line
                        if line.count('"') % 2:
                            break
                return text

            text = read().lstrip("\ufeff")
            while len(following := read()) >= _BLOCK:
                yield text, False
                text = following
            yield (text + following).removesuffix("\n") + "\n", True
    except UnicodeError as error:
        raise _not_text(source) from error


def _not_text(source: str) -> InputError:
    return InputError(
        f"{source} is neither Excel, Parquet, nor text in one encoding "
        "(UTF-8, UTF-16 or Windows-1252); save it as CSV UTF-8"
    )


def _head(text: str, source: str) -> list[str]:
    if 4 * text.count("\0") > len(text):
        raise _not_text(source)
    if re.match(r"""\s*(\{|\[[\[{]|<[?!a-z]|%PDF)""", text):
        raise InputError(f"{source} is not a table of rows and columns; save it as CSV")
    return text.split("\n", HEAD)[:-1]


def _separator(head: list[str], wanted: str | None, source: str) -> str:
    """The first separator that splits most lines. Commas come late: they also mark decimals."""
    if stated := re.fullmatch(r'"?sep=([\t -!#-~])"?', head[0]):
        return stated[1]
    lines = [line for line in head if line.strip() and not line.startswith(("# ", "## ", "```"))]
    lines = [line for line in lines if " " not in line or not re.fullmatch(r"#[^,;\t|]*", line)]
    fitting: list[str] = []
    for separator in "\t;|, ":
        if fitting and separator == " ":  # a title may hold the wanted name as a word
            break
        if not any(separator in line for line in lines):
            continue
        rows = [row for row in _rows(lines, separator, source) if not like_comment(row)]
        split = [len(row) > 1 for row in rows]
        mostly = 2 * sum(split) > len(split) or split[-2:] == [True, True]
        if mostly and not (separator in ", " and _is_one_column(lines, rows, wanted, source)):
            if wanted is None or any(has_name(row, wanted) for row in rows if any(row[1:])):
                return separator
            fitting.append(separator)
    return fitting[0] if fitting else _ONE_COLUMN


def _is_one_column(lines: list[str], rows: list[Row], wanted: str | None, source: str) -> bool:
    """Whether the separator only splits the numbers of one column: 1,5 or 1 200."""
    numbers = [place for place, line in enumerate(lines) if marks_of(line.strip())]
    if len(rows) != len(lines) or 2 * len(numbers) < len(lines):
        return False
    if not numbers[0]:
        return not all(len(row) > 1 for row in rows)
    header, names = lines[numbers[0] - 1], rows[numbers[0] - 1]
    if len(names) == 1 or key(header) == key(wanted or ""):
        return True
    like_one_name = ", " in header or _UNIT.fullmatch(names[-1].strip(" )]"))
    if "," in header and len(names) == 2 and like_one_name and not has_name(names[1:], wanted):
        raise InputError(
            f"{quoted(header)} in {source} could head two columns, or one with decimal commas; "
            f"for one, pass --y {quoted(header)}, and for two, put semicolons between the cells"
        )
    return False


def _rows(lines: list[str], separator: str, source: str) -> list[Row]:
    text = _regular("\n".join(lines) + "\n", separator)
    cells, widths = _split(text, separator, 1, source)
    return [row[:width] for row, width in zip(rows_of(cells), widths, strict=True)]


def _regular(text: str, separator: str) -> str:
    """Text without the padding, and the lone quotes in comments, that would mislead the parser."""
    if "#" in text:
        text = re.sub(r"(?m)^#+ .*", lambda comment: _plain_comment(comment[0]), text)
    if separator == " ":
        while "  " in text:
            text = text.replace("  ", " ")
        return text.replace("\n ", "\n").replace(" \n", "\n").lstrip(" ")
    if " " in text and ' "' in text:
        text = re.sub(f'{re.escape(separator)} +"(?!")', lambda _: separator + '"', text)
    return text


def _plain_comment(line: str) -> str:
    line = line.replace(" ", "\u00a0", 1)  # so that the # is no cell of its own
    return line.replace('"', "") if line.count('"') % 2 else line


def _split(text: str, separator: str, width: int, source: str) -> tuple[pa.Table, Array]:
    """The cells of each row, padded to the widest, and how many each row had."""
    uneven: list[csv.InvalidRow] = []

    def set_aside(row: csv.InvalidRow) -> str:
        uneven.append(row)
        return "skip"

    def parse(text: str, width: int) -> pa.Table:
        data, names = text.encode(), [str(j) for j in range(width)]
        return csv.read_csv(
            pa.BufferReader(data),
            csv.ReadOptions(use_threads=False, block_size=len(data) + 1, column_names=names),
            csv.ParseOptions(
                delimiter=separator,
                newlines_in_values='"' in text,
                ignore_empty_lines=False,
                invalid_row_handler=set_aside,
            ),
            csv.ConvertOptions(
                check_utf8=False,
                column_types=dict.fromkeys(names, pa.string()),
                null_values=[""],
                strings_can_be_null=True,
            ),
        )

    cells = parse(text, width)
    widths = np.full(len(cells) + len(uneven), width)
    if uneven:
        widths[[row.number - 1 for row in uneven]] = [row.actual_columns for row in uneven]
        widest, order = int(widths.max()), np.argsort(widths != width, kind="stable")
        limits.require_shape(len(widths), widest, source)
        padded = (row.text + separator * (widest - row.actual_columns) for row in uneven)
        rest = parse("\n".join(padded) + "\n", widest)
        if len(cells) + len(rest) < len(widths):  # an open quote has swallowed the padding
            rest = pa.concat_tables([rest, pa.table({"0": [""]})], promote_options="default")
        cells = pa.concat_tables([cells, rest], promote_options="default").take(order.argsort())
    return cells, widths


def _require_closed_quotes(text: str, separator: str, done: int, source: str) -> None:
    """The parser would take all the rows up to the next quote for one cell."""
    ends = re.escape(separator) + r"\n"
    for cell in re.finditer(rf'"(?<![^{ends}]")(?:[^"]++|"")*+(" *[{ends}])?', text):
        if not cell[1] and "\n" in cell[0]:
            line = done + 1 + text.count("\n", 0, cell.start())
            raise InputError(
                f"row {line} of {source} has a quotation mark that is not closed where its cell "
                "ends; close or remove it"
            )


def _with_row_names(layout: Layout, sample: list[Row], head: list[str]) -> Layout:
    """R's write.table puts a quoted name before each row, and nothing above those names."""
    body = [row for row in sample[layout.start :] if any(row)]
    longer = all(len(row) == len(layout.names) + 1 and row[-1] for row in body)
    named = all(line.startswith('"') for line in head[layout.start :] if line.strip())
    return replace(layout, names=["", *layout.names]) if body and longer and named else layout
