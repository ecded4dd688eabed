"""Chains of draws from tables: CmdStan's output, or any table with a column for each unknown."""

import math
import re
from dataclasses import replace
from itertools import takewhile
from pathlib import Path

import numpy as np

from bayesbook.analytic.errors import InputError
from bayesbook.analytic.rows import Array
from bayesbook.comparisons.verdict.draws import END_TO_END, Trace, kind_of
from bayesbook.comparisons.verdict.names import Name
from bayesbook.tables import limits
from bayesbook.tables.sources import read_plain
from bayesbook.tables.spelling import counted, key, quoted
from bayesbook.tables.table import Column, Table, codes, is_text, labels, missing, row
from bayesbook.tables.values import mostly_numbers, parsed
from bayesbook.traces.dimensions import gather_arrays

_CHAIN = ("chain", ".chain", "chain__")
_ORDER = (".iteration", "iteration", "iter", "iter__", "draw", ".draw", "draw__")
_SETTING = re.compile(r"#\s*(\w+)\s*=\s*(\S+)")
_PAIR = re.compile(r"\((\d+), (\d+)\)")
_MOST_CHAINS = 1_000


def read_chains(path: Path, source: str) -> dict[str, Trace]:
    """The chains in one file, after warm-up, by what messages call them."""
    settings = _stan_settings(path)
    if settings.get("method", "sample") != "sample":
        raise InputError(
            f"{source} comes from Stan's {quoted(settings['method'])} method, "
            "which makes no chains; run method=sample"
        )
    table = read_plain(path, source, "lp__")
    names = [name for name in table.frame.columns if not name.endswith("__")]
    first = names[: len(names) // 3]
    if first and names == [prefix + name for prefix in ("", "p_", "g_") for name in first]:
        raise InputError(
            f"{source} is Stan's diagnostic_file, with unconstrained values, momenta (p_) and "
            "gradients (g_); name the output file of the same run"
        )
    # Comments are part of Stan's format, and need no note.
    return chains_of(replace(table, notes=[]) if "thin" in settings else table, settings)


def chains_of(table: Table, settings: dict[str, str]) -> dict[str, Trace]:
    """The chains in a table, without the warm-up that Stan's `settings` say it holds."""
    source = table.source
    if table.frame.empty:
        raise InputError(f"{source} has no draws; was the run cut short?")
    columns = {
        column.name: _draws(table.find(column.name), table)
        for column in table.columns
        if _holds_draws(column, table)
    }
    chains = _rows_by_chain(table)
    if len(chains) == 1 and (skipped := _warm_up(settings, len(chains[0]), source)):
        chains = [chains[0][skipped:]]
        table.notes.append(f"Left out {counted(skipped, 'draw')} of warm-up from each chain.")
    traces = {}
    for number, rows in enumerate(chains, 1):
        name = source if len(chains) == 1 else f"chain {number} of {source}"
        wide, dims = _widened({k: values[rows] for k, values in columns.items()}, source)
        trace = Trace.of(wide)
        arrays = gather_arrays(trace, dims) if dims else ()
        traces[name] = replace(trace, arrays=arrays, notes=[*table.notes, *trace.notes])
    return traces


def _holds_draws(column: Column, table: Table) -> bool:
    """Labels of the rows do not, nor do Stan's statistics unless they bear on the draws."""
    if key(column.name) in _CHAIN + _ORDER or _pairs(column) is not None:
        return False
    if column.name.endswith("__"):
        return kind_of(column.name) is not None
    return not (table.is_index(column) and column.is_unique)


def _pairs(column: Column) -> Array | None:
    """Each row's chain and draw, from a column of `(0, 17)` as ArviZ writes it."""
    if not is_text(column) or missing(column).any():
        return None
    pairs = [pair.groups() for pair in map(_PAIR.fullmatch, labels(column)) if pair]
    return np.array(pairs, float)[codes(column)].T if len(pairs) == len(labels(column)) else None


def _draws(column: Column, table: Table) -> Array:
    """NaN and infinity are kept: they are a fault of the sampler, for the verdict to report."""
    if mostly_numbers(column):
        return parsed(column, table)
    return np.array([*labels(column), ""], dtype=object)[codes(column)]


def _widened(
    columns: dict[str, Array], source: str
) -> tuple[dict[str, Array], dict[str, list[str]]]:
    """Return a column for each scalar, and the dimension names of each variable.

    `columns` are arrays (draw, row), with a row for each element of a draw.
    That is how xarray exports: the columns that are the same in every draw hold the coordinates,
    and a variable is repeated along the dimensions that it lacks.
    """
    if all(values.shape[1] == 1 for values in columns.values()):
        return {name: values[:, 0] for name, values in columns.items()}, {}
    dims = {k: v[0].tolist() for k, v in columns.items() if (v == v[0]).all() and len({*v[0]}) > 1}
    points = [
        [str(each).removesuffix(".0") for each in point]
        for point in zip(*dims.values(), strict=True)
    ]
    shape = [len({*axis}) for axis in dims.values()]
    if not dims or not len({*map(tuple, points)}) == len(points) == math.prod(shape):
        raise _repeated(source)
    places = [np.unique(axis, return_index=True, return_inverse=True)[1:] for axis in dims.values()]
    grid = np.lexsort([first[place] for first, place in reversed(places)]).reshape(shape)
    wide, dim_names = {}, {}
    for name in (name for name in columns if name not in dims):
        values = columns[name]
        repeats = [_same(values[:, grid], values[:, grid.take([0], k)]) for k in range(len(shape))]
        dim_names[name] = [dim for dim, each in zip(dims, repeats, strict=True) if not each]
        for at in grid[tuple(slice(1 if each else None) for each in repeats)].flat:
            index = [label for label, each in zip(points[at], repeats, strict=True) if not each]
            wide[Name.of(name, index).text] = values[:, at]
    return wide, dim_names


def _same(a: Array, b: Array) -> bool:
    return bool(((a == b) | ((a != a) & (b != b))).all())


def _repeated(source: str) -> InputError:
    return InputError(
        f"{source} has the same draw of a chain in several rows; "
        "give each draw one row, and each unknown its own column"
    )


def _rows_by_chain(table: Table) -> list[Array]:
    """For each chain, the positions (draw, row) of its rows, in the order of drawing."""
    size = len(table.frame)
    chain, order = _labels(table, _CHAIN), _labels(table, _ORDER)
    if chain is None and order is None:
        pairs = (each for each in map(_pairs, table.columns) if each is not None)
        chain, order = next(pairs, (None, None))
    labelled, order = chain is not None, np.arange(size) if order is None else order
    if chain is None:  # a count of draws that starts again marks a new chain
        chain = np.cumsum((order == order[0]) & (np.diff(order, prepend=np.nan) != 0))
    rows = np.lexsort((order, chain))
    starts = np.flatnonzero(np.diff(chain[rows])) + 1
    limits.require(len(starts) + 1, _MOST_CHAINS, "chains", table.source, "check its chain column")
    chains = np.split(rows, starts)
    each = {n for rows in chains for n in np.unique(np.unique_counts(order[rows]).counts)}
    if len(each) > 1:
        raise _repeated(table.source)
    chains = [rows.reshape(-1, *each) for rows in chains]
    # Uneven steps between the draws' numbers mark a random subset, and not a run cut short.
    subset = labelled and any(np.diff(order[rows[:, 0]], 2).any() for rows in chains)
    if subset and len({*map(len, chains)}) > 1:
        table.notes.append(END_TO_END)
        return [np.concatenate(chains)]
    return chains


def _labels(table: Table, names: tuple[str, ...]) -> Array | None:
    for column in (column for name in names for column in table.matches(name)):
        if missing(column).any():
            where = row(column, int(missing(column).argmax()))
            raise InputError(f"{quoted(column.name)} is empty in {where}; fill it in")
        if not mostly_numbers(column):
            return codes(column).astype(int)
        return parsed(column, table)
    return None


def _stan_settings(path: Path) -> dict[str, str]:
    """The `name = value` comments that open a file of Stan's. The first of a name counts."""
    with path.open(encoding="utf-8-sig", errors="replace") as text:
        comments = takewhile(lambda line: line.startswith("#"), text.read(1 << 16).splitlines())
    found = [setting for line in comments if (setting := _SETTING.match(line))]
    return {setting[1]: setting[2] for setting in reversed(found)}


def _warm_up(settings: dict[str, str], rows: int, source: str) -> int:
    """How many of the first rows are warm-up, once the count of rows is seen to be right."""
    counts = {name: int(value) for name, value in settings.items() if value.isdecimal()}
    thin = counts.get("thin") or 1
    warm_up = counts.get("num_warmup", counts.get("warmup", 0))
    saved = settings.get("save_warmup", "0").lower() in ("1", "true")
    skipped = (
        math.ceil(warm_up / thin) if saved and settings.get("algorithm") != "fixed_param" else 0
    )
    if "num_samples" in counts:
        expected = skipped + math.ceil(counts["num_samples"] / thin)
    elif "iter" in counts and "warmup" in counts:  # RStan counts warm-up among the iterations
        expected = skipped + math.ceil((counts["iter"] - warm_up) / thin)
    else:
        expected = rows
    if rows != expected or rows <= skipped:
        raise InputError(
            f"{source} has {rows:,} rows, {skipped:,} of them meant as warm-up, where its settings "
            f"call for {expected:,}; was the run cut short, or the file edited?"
        )
    return skipped
