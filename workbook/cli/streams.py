"""Output streams on which printing cannot fail, so that a command always gets to save its files."""

import codecs
import io
import os
import sys
import unicodedata
from collections.abc import Buffer, Iterator
from contextlib import contextmanager, redirect_stderr, redirect_stdout
from typing import TextIO

SYMBOLS = {"−": "-", "–": "-", "—": "--", "±": "+/-", "×": "x", "·": "*", "≈": "~", "≤": "<="}
SYMBOLS |= {"≥": ">=", "∞": "inf", "√": "sqrt", "∝": "~", "∫": "int", "∑": "sum", "∏": "prod"}
SYMBOLS |= {"✓": "ok", "✗": "x", "•": "*", "→": "->", "∂": "d", "′": "'", "’": "'", "⁄": "/"}
SYMBOLS |= {"⊤": "T", "‖": "||", "⋅": "*", "∣": "|", "∼": "~", "“": '"', "”": '"'}
SYMBOLS |= {"\N{COMBINING CIRCUMFLEX ACCENT}": "_hat", "\N{COMBINING MACRON}": "_bar"}


def in_ascii(character: str) -> str:
    r"""A stand-in for a character that the terminal lacks.

    >>> print(*map(in_ascii, "θΣ²ₖ≤é雨"))
    theta Sigma ^2 _k <= e \u96e8
    """
    if character.isascii() or character in SYMBOLS:
        return SYMBOLS.get(character, character)
    match unicodedata.name(character, "").split():
        case ["GREEK", "SMALL" | "CAPITAL" as size, "LETTER", name]:
            return name.lower() if size == "SMALL" else name.title()
    if (parts := unicodedata.normalize("NFKD", character)) != character:
        mark = {"<super>": "^", "<sub>": "_"}.get(
            unicodedata.decomposition(character).split(" ")[0], ""
        )
        return mark + "".join(in_ascii(each) for each in parts if not unicodedata.combining(each))
    return character.encode("ascii", "backslashreplace").decode()


def _spell_out(error: UnicodeError) -> tuple[str, int]:
    if not isinstance(error, UnicodeEncodeError):
        raise error
    return "".join(map(in_ascii, error.object[error.start : error.end])), error.end


codecs.register_error("bayesbook.spell_out", _spell_out)


class Sink(io.RawIOBase):
    """Passes bytes on to a stream. If that fails, it keeps the error and discards the rest."""

    def __init__(self, stream: TextIO) -> None:
        self.stream = stream
        self.error: OSError | None = None

    def write(self, data: Buffer) -> int:
        try:
            self.stream.buffer.write(data)
            self.stream.buffer.flush()
        except OSError as error:
            self.error = error
            # Or else Python would fail again at exit, on what is left in the buffer.
            with open(os.devnull, "wb") as nowhere:  # noqa: PTH123
                os.dup2(nowhere.fileno(), self.fileno())
        return memoryview(data).nbytes

    def writable(self) -> bool:
        return True

    def isatty(self) -> bool:
        return self.stream.isatty()

    def fileno(self) -> int:
        return self.stream.fileno()

    def as_text(self) -> TextIO:
        if not hasattr(self.stream, "buffer"):  # text in memory, which cannot fail
            return self.stream
        encoding, errors = self.stream.encoding, "bayesbook.spell_out"
        return io.TextIOWrapper(self, encoding, errors, write_through=True)  # type: ignore[type-var]


@contextmanager
def guarded() -> Iterator[Sink]:
    """Guard stdout and stderr, and yield the first. Python leaves one that was closed as None."""
    out, err = (Sink(stream or io.StringIO()) for stream in (sys.stdout, sys.stderr))
    with redirect_stdout(out.as_text()), redirect_stderr(err.as_text()):
        yield out
