"""Reading draws that another program made: NetCDF, Zarr, CmdStan CSV, CODA, JSON or a table."""

from collections.abc import Mapping, Sequence
from contextlib import nullcontext
from pathlib import Path

import numpy as np

from bayesbook.analytic.errors import InputError
from bayesbook.comparisons.verdict.draws import Trace
from bayesbook.tables.sources import readable, source_of
from bayesbook.tables.spelling import listed
from bayesbook.traces import coda, posteriordb
from bayesbook.traces.dimensions import align_dimensions, gather_arrays
from bayesbook.traces.stores import read_store, require_small
from bayesbook.traces.tabular import read_chains


def read_trace(paths: Sequence[Path]) -> Trace:
    """The chains of all these files, in memory."""
    if not paths:
        raise InputError("there is no trace; name a NetCDF file, or a CSV file for each chain")
    if len({path.resolve() for path in paths}) < len(paths):
        raise InputError("a trace file is named twice; name each chain once")
    parts: dict[str, Trace] = {}
    index, paths = coda.find_index(paths)
    for path in paths:
        source, path = source_of(path), path.expanduser()
        with nullcontext(path) if path.is_dir() else readable(path, source) as plain:
            stored = coda.read_chain(plain, source, index) if index else read_store(plain, source)
            chains = {source: stored} if stored else posteriordb.read_chains(plain, source)
            parts |= chains or read_chains(plain, source)
        require_small(
            sum(v.size for part in parts.values() for v in part.values.values()), "the trace"
        )
    return joined(parts)


def joined(parts: Mapping[str, Trace]) -> Trace:
    """One trace from chains of the same model, which are keyed by what messages call them."""
    source, first = next(iter(parts.items()))
    parts = {name: align_dimensions(part, first.arrays, {}) for name, part in parts.items()}
    for other, part in parts.items():
        if not part.values:
            raise InputError(f"{other} has no column of draws; give each unknown a column")
        if part.shape[1] != first.shape[1]:
            raise InputError(
                f"chains must be equally long, but {source} has {first.shape[1]:,} draws and "
                f"{other} has {part.shape[1]:,}; was a run cut short?"
            )
        if differing := sorted(name.text for name in first.values.keys() ^ part.values.keys()):
            raise InputError(
                f"{source} and {other} differ in {listed(differing)}; give chains of one model"
            )
    every = parts.values()
    diverging = None
    if any(part.diverging is not None for part in every):
        flags = [np.zeros(p.shape) if p.diverging is None else p.diverging for p in every]
        diverging = np.concatenate(
            [np.broadcast_to(f > 0, p.shape) for f, p in zip(flags, every, strict=True)]
        )
    return Trace(
        {name: np.concatenate([part.values[name] for part in every]) for name in first.values},
        diverging,
        first.arrays or gather_arrays(first),
        [*dict.fromkeys(note for part in every for note in part.notes)],
    )
