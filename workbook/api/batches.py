"""Which data a result has counted, so that no batch is counted twice."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from bayesbook.analytic.errors import InputError
from bayesbook.analytic.rows import Array, Outcome, Rows
from bayesbook.analytic.summaries import Flips

COINCIDENCE = 30  # bits; two batches that hold less than this may be equal by chance
RUN, MARKS = 4, 16
MIXER = np.uint64(0x9E3779B97F4A7C15)
MEASURED = 8  # bits that a real number is taken to hold


@dataclass(frozen=True)
class Batch:
    """n rows, from a `file` if they had one. The `digest` is of their numbers, not of its bytes."""

    file: str | None
    outcome: str | None
    n: int
    digest: str
    marks: Sequence[str] = ()
    """Checksums of a few runs of rows, by which a table that overlaps this one is known."""

    @classmethod
    def of(cls, data: Rows | Flips, kind: Outcome, file: str | None, outcome: str | None) -> Self:
        if isinstance(data, Flips):
            return cls(file, outcome, int(data.n), _digest(np.array([data.heads, data.tails])))
        # Flips and counts alone are told apart by their order; other rows count in any order.
        keys = _row_keys(data)
        ordered = np.sort(keys) if _measured(data, kind) else keys
        # Only outcomes that seldom repeat make it sure that equal runs are no chance.
        varied = kind in ("real", "vector") and len(np.unique(data.y[:1000])) > 0.8 * len(
            data.y[:1000]
        )
        runs = _run_keys(keys) if varied else keys[:0]
        marks = tuple(f"{key:x}" for key in runs[:: len(runs) // MARKS + 1])
        return cls(file, outcome, len(data), _digest(ordered), marks)

    @property
    def facts(self) -> dict[str, object]:
        return {"file": self.file, "outcome": self.outcome, "n": self.n, "digest": self.digest}


def require_new(batch: Batch, rows: Rows, kind: Outcome, earlier: Sequence[Batch]) -> None:
    """Refuse rows that are, begin with or overlap an earlier batch."""
    keys = _row_keys(rows)
    runs = np.r_[_run_keys(keys), _run_keys(keys[::-1])]
    for old in earlier:
        if np.isin(np.array([int(mark, 16) for mark in old.marks], np.uint64), runs).any():
            raise _counted("some rows", batch, old)
        first = rows[: old.n]
        if old.n > len(rows) or Batch.of(first, kind, None, None).digest != old.digest:
            continue
        if (batch.file and batch.file == old.file) or _bits(first, kind) > COINCIDENCE:
            which = "the rows" if old.n == len(rows) else f"the first {old.n:,} rows"
            raise _counted(which, batch, old)


def _counted(which: str, batch: Batch, old: Batch) -> InputError:
    return InputError(
        f"{which} of {batch.file or 'these data'} were already counted"
        f"{f', from {old.file}' if old.file else ''}; give --prior-from only new rows, "
        "or put all the rows in one table and leave it out"
    )


def _measured(rows: Rows, kind: Outcome) -> bool:
    return kind in ("real", "vector") or bool(rows.columns) or bool(rows.extras.keys() - {"group"})


def _row_keys(rows: Rows) -> Array:
    """A whole number for each row, which equal rows share."""
    keys = np.zeros(len(rows), np.uint64)
    for column in (*np.c_[rows.y].T, *rows.x.T, *rows.extras.values()):
        keys ^= (column + 0.0).view(np.uint64)  # adding 0 makes −0 the same as 0
        keys ^= keys >> np.uint64(32)
        keys *= MIXER
    return keys


def _run_keys(keys: Array) -> Array:
    """A checksum of each `RUN` consecutive rows."""
    size = max(len(keys) - RUN + 1, 0)
    total = np.zeros(size, np.uint64)
    for start in range(RUN):
        total = (total ^ keys[start : start + size]) * MIXER
    return total


def _digest(numbers: Array) -> str:
    return hashlib.sha256(numbers.data).hexdigest()


def _bits(rows: Rows, kind: Outcome) -> float:
    counts = np.unique(_row_keys(rows), return_counts=True)[1]
    if _measured(rows, kind):
        return MEASURED * len(counts)
    return float(counts @ np.log2(len(rows) / counts))
