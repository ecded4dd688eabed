"""Reading the passes of a user's own network: a NumPy file, a table, a tensor or an array."""

import os
import re
from collections import Counter
from pathlib import Path

import numpy as np

from bayesbook.analytic.errors import InputError
from bayesbook.analytic.rows import Array
from bayesbook.tables import frames, limits, values
from bayesbook.tables.sources import read_plain, readable, signature, source_of
from bayesbook.tables.spelling import listed
from bayesbook.tables.table import Column, Table

FEWEST_PASSES = 10


def read_passes(given: object, kept: Array, notes: list[str]) -> Array:
    """Finite numbers (test rows, passes), from either orientation.

    `kept` has the test rows' places in their own table, which may have had incomplete rows too.
    """
    if isinstance(given, str | os.PathLike):
        passes = _read_file(Path(given), notes)
    elif frames.has_names(given):
        passes = _of_table(frames.read_frame(given), notes)
    else:
        passes = _of_array(given)
    shape, lengths = passes.shape, {len(kept), int(kept[-1]) + 1}
    if passes.ndim > 2 and shape[-1] == 1:  # a network's output is (rows, 1)
        passes = passes[..., 0]
    axes = [axis for axis, length in enumerate(passes.shape) if length in lengths]
    if passes.ndim != 2 or not axes:
        raise InputError(
            f"the passes must be shaped (passes, {len(kept)}) or ({len(kept)}, passes), with a "
            f"number for each complete test row, but are {shape}; give the rows that your network "
            "predicted, in the same order, with --test"
        )
    if len(axes) == 2:
        raise InputError(
            f"the passes are shaped {shape}, so either axis could be the test rows; "
            "save a few passes more"
        )
    passes = passes.T if axes == [1] else passes
    passes = passes if len(passes) == len(kept) else passes[kept]
    if passes.shape[1] < FEWEST_PASSES:
        raise InputError(
            f"a spread needs at least {FEWEST_PASSES} passes, got {passes.shape[1]}; "
            "save each pass, not their mean and sd"
        )
    if len(bad := np.argwhere(~np.isfinite(passes))):
        raise InputError(
            f"pass {bad[0, 1] + 1} has {passes[*bad[0]]} for test row {kept[bad[0, 0]] + 1} "
            f"(counting from 1), and {len(bad):,} of the numbers are missing or not finite; look "
            "for missing inputs, or for training that diverged"
        )
    return np.array(passes, float, order="C")


def _read_file(path: Path, notes: list[str]) -> Array:
    source = source_of(path)
    if path.suffix.lower() in (".npz", ".pt", ".pth", ".pkl"):
        raise InputError(
            f"{source} is an archive or a pickle, which is not read; save one array with "
            'np.save("passes.npy", passes)'
        )
    with readable(path, source) as plain:
        if not signature(plain).startswith(b"\x93NUMPY"):
            return _of_table(read_plain(plain, source, None), notes)
        try:
            stored = np.load(plain, mmap_mode="r")
        except ValueError as error:
            raise InputError(
                f"{source} is damaged, or no array of numbers ({error}); save it again with np.save"
            ) from error
        return np.array(_of_array(stored))


def _of_array(given: object) -> Array:
    try:
        array = np.asarray(
            [*map(_untracked, given)] if isinstance(given, list | tuple) else _untracked(given)
        )
    except ValueError as error:
        raise InputError("the passes differ in length; predict every test row in each") from error
    if array.dtype.kind not in "iuf":
        raise InputError(f"the passes must be real numbers, got {array.dtype}; give a 2-D array")
    limits.require(array.size, limits.CELLS, "numbers", "the array of passes", "save fewer passes")
    return np.where(given.mask, np.nan, array) if isinstance(given, np.ma.MaskedArray) else array


def _untracked(array: object) -> object:
    """NumPy cannot take a PyTorch tensor that has gradients, is on a GPU or is bfloat16."""
    return array.detach().cpu().double().numpy() if hasattr(array, "detach") else array


def _of_table(table: Table, notes: list[str]) -> Array:
    """The numbers, without the labels and the other columns that were saved beside them.

    If most names differ only in a number, as in pass1 and pass2, the rest are something else.
    """
    stems = [re.sub(r"\d+", "", column.name) for column in table.columns]
    usual = [stem for stem, count in Counter(stems).items() if 2 * count > len(stems)]
    used: list[Column] = []
    unused: list[Column] = []
    for stem, column in zip(stems, table.columns, strict=True):
        belongs = stem in usual if usual else not table.is_index(column)
        (used if belongs and values.mostly_numbers(column) else unused).append(column)
    remarks = [*table.notes, *[f"Did not use {listed(c.name for c in unused)}."] * bool(unused)]
    numbers = np.array([values.parsed(column, table) for column in used], ndmin=2).T
    if min(numbers.shape) > 2:
        body = numbers[1:, 1:]
        top = not table.named and _are_labels(numbers[0, 1:], body)
        left = _are_labels(numbers[1:, 0], body)
        remarks += ["Its first row turns out to number the columns."] * top
        remarks += ["Its first column only numbers the rows."] * left
        numbers = numbers[int(top) :, int(left) :]
    notes += [f"Own passes: {remark}" for remark in remarks]
    return numbers


def _are_labels(edge: Array, body: Array) -> bool:
    """pandas writes distinct whole numbers above the columns and beside the rows."""
    distinct = (edge == edge.round()).all() and len(set(edge)) == len(edge)
    return bool(distinct and ((body != body.round()).any() or (np.diff(edge) == 1).all()))
