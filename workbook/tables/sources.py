"""Opening a file, a pipe or standard input, and handing it to the reader of its format."""

import gzip
import sys
import zlib
from collections.abc import Collection, Iterator
from contextlib import ExitStack, contextmanager
from io import BufferedIOBase
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import IO

from bayesbook.analytic.errors import InputError
from bayesbook.tables import limits
from bayesbook.tables.summary_rows import refuse_summary_rows
from bayesbook.tables.table import Table


def read_file(path: Path, wanted: str | None, labelled: Collection[str] = ()) -> Table:
    """The table at `path`. The name of a `wanted` column helps to find its header and sheet.

    The `labelled` columns stay text, so that 1.1 is not 1.10.
    """
    source = source_of(path)
    with readable(path, source) as plain:
        table = read_plain(plain, source, wanted, labelled)
    refuse_summary_rows(table)
    return table


def read_plain(
    path: Path, source: str, wanted: str | None, labelled: Collection[str] = ()
) -> Table:
    """The table in a file that is known to be `readable`."""
    start = signature(path)
    if start.startswith(b"PAR1"):
        from bayesbook.tables.parquet import read_parquet

        return read_parquet(path, source, labelled)
    if start.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        from bayesbook.tables.excel import read_excel

        return read_excel(path, source, wanted, labelled)
    from bayesbook.tables.delimited import read_delimited

    return read_delimited(path, source, wanted, labelled)


def source_of(path: Path) -> str:
    """What messages call this input."""
    return "standard input" if path == Path("-") else str(path)


def signature(path: Path) -> bytes:
    """The first bytes, which tell a file's format better than its name does."""
    with path.open("rb") as stream:
        return stream.read(8)


@contextmanager
def readable(path: Path, source: str) -> Iterator[Path]:
    """The same content as an uncompressed file within the size limit, which can be read twice."""
    try:
        with ExitStack() as stack:
            if path == Path("-"):
                path = _copy(sys.stdin.buffer, source, stack)
            elif not (path := path.expanduser()).is_file():
                path = _copy(stack.enter_context(path.open("rb")), source, stack)
            if signature(path).startswith(b"\x1f\x8b"):
                path = _copy(stack.enter_context(gzip.open(path)), source, stack)
            limits.require(path.stat().st_size, limits.BYTES, "bytes", source)
            yield path
    except (OSError, EOFError, zlib.error) as error:
        cause = getattr(error, "strerror", None) or error
        raise InputError(f"cannot read {source}: {cause}; check the name and the file") from error


def _copy(stream: IO[bytes] | BufferedIOBase, source: str, stack: ExitStack) -> Path:
    path = Path(stack.enter_context(TemporaryDirectory(prefix="bayesbook-")), "input")
    with path.open("wb") as copy:
        while block := stream.read(1 << 22):
            limits.require(copy.tell() + len(block), limits.BYTES, "bytes", source)
            copy.write(block)
    return path
