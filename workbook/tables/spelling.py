"""How people write numbers, flips, names and missing values."""

import re
import unicodedata
from collections.abc import Iterable

# "None" is absent on purpose: it is a common level of a text predictor.
MISSING = frozenset({"", "na", "n/a", "nan", "-nan", "null", "#n/a", "<na>"})

# A T is tails, unless an F stands beside it.
FLIPS = (
    {"h": 1, "head": 1, "heads": 1, "t": 0, "tail": 0, "tails": 0},
    {"y": 1, "yes": 1, "n": 0, "no": 0},
    {"t": 1, "true": 1, "f": 0, "false": 0},
    {"success": 1, "failure": 0},
)
FLIP_WORDS = frozenset(word for pair in FLIPS for word in pair)

_SPACES = " \u00a0\u202f\u2009'’"
_GROUPS = {".": "," + _SPACES, ",": "." + _SPACES}
_NUMBER = {
    mark: re.compile(
        rf"[-+−]?(?:(?:(?:\d+|[1-9]\d{{0,2}}([{groups}])\d{{3}}(?:\1\d{{3}})*)(?:[{mark}]\d*)?"
        rf"|[{mark}]\d+)(?:e[-+−]?\d+)?|inf|infinity)",
        re.IGNORECASE,
    )
    for mark, groups in _GROUPS.items()
}
_TO_PYTHON = {mark: str.maketrans(mark + "−", ".-", groups) for mark, groups in _GROUPS.items()}


def number(text: str, mark: str) -> float | None:
    """The number that `text` spells with this decimal mark, correctly rounded.

    >>> number("1.234,5", ","), number("1,234.5", "."), number("1,5", ".")
    (1234.5, 1234.5, None)
    """
    return float(text.translate(_TO_PYTHON[mark])) if _NUMBER[mark].fullmatch(text) else None


def marks_of(text: str) -> list[str]:
    """The decimal marks under which `text` is a number."""
    return [mark for mark, pattern in _NUMBER.items() if pattern.fullmatch(text)]


def proven_marks(cells: Iterable[str]) -> frozenset[str]:
    """The decimal marks that some cell cannot be read without.

    >>> proven_marks(["1.234", "2,5", "7"])
    frozenset({','})
    """
    return frozenset(marks[0] for marks in map(marks_of, cells) if len(marks) == 1)


def tidy(text: str) -> str:
    """Text without padding or doubled spaces, and with its accents composed."""
    return unicodedata.normalize("NFC", " ".join(text.split()).strip("\0\ufeff\u200b\x1a"))


def key(text: str) -> str:
    """What two spellings of one name or label have in common.

    >>> key(" North.") == key("NORTH")
    True
    """
    folded = unicodedata.normalize("NFKC", tidy(text)).casefold()
    return folded.removeprefix("# ").removesuffix(".") or folded


def quoted(text: str) -> str:
    """A user's text, short enough for a message."""
    return repr(text if len(text) <= 40 else text[:37] + "...")


def listed(names: Iterable[str], most: int = 12) -> str:
    """The first few names, for a message."""
    every = list(names)
    rest = f" and {len(every) - most:,} more" if len(every) > most else ""
    return ", ".join(map(quoted, every[:most])) + rest


def counted(count: int, noun: str) -> str:
    """A count with its noun: 1 row, 2 rows."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
