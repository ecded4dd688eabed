"""Draws as a Python user has them: files, tables, arrays, or a sampler of NumPyro's or emcee's."""

import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from numpy.typing import ArrayLike

from bayesbook.analytic.errors import InputError
from bayesbook.comparisons.verdict.diagnostics import LEAST_DRAWS
from bayesbook.comparisons.verdict.draws import Trace, entries, kind_of
from bayesbook.tables.frames import read_frame
from bayesbook.traces import joined, posteriordb, read_trace
from bayesbook.traces.sample_axes import is_ambiguous, refuse_ambiguous_axes, starts_with_draws
from bayesbook.traces.tabular import chains_of
from bayesbook.traces.weights import GIVEN, PLAIN

BARE = "x"  # the name of an array that has none

type Extra = Mapping[str, Any]
"""Entries to put beside the draws, so that they are sorted and dropped along with them."""


def read_draws[T](
    draws: object, match: Callable[[Trace], T], weights: ArrayLike | None = None
) -> tuple[Trace, T]:
    """Return the first reading whose names and shapes `match` accepts, with its result.

    If that reading has ambiguous axes and `match` accepts the other too, the draws are refused.
    """
    traces, refusals = [*readings(draws, weights)], []
    fitting: list[tuple[Trace, T]] = []
    for trace in traces:
        try:
            fitting.append((trace, match(trace)))
        except InputError as error:
            refusals.append(error)
        if fitting and not trace.has_ambiguous_axes:
            break
    if fitting:
        refuse_ambiguous_axes([trace for trace, _ in fitting], "the draws")
        return fitting[0]
    chains, length = traces[-1].shape if len(traces) > 1 and traces[-1].named else (0, 0)
    if chains > length and len({x.shape for x in traces[-1].values.values()}) == 1:
        raise InputError(
            f"{refusals[0]}. The arrays were read as one chain, and as {chains:,} chains of "
            f"{length:,} draws; to settle it give them a chain axis, with array[None] or with "
            "NumPyro's get_samples(group_by_chain=True)"
        ) from refusals[0]
    raise refusals[0]


def readings(draws: Any, weights: ArrayLike | None = None) -> Iterator[Trace]:
    """The traces that this could be, the likeliest first."""
    weights = _aligned(weights, draws) if isinstance(weights, pd.Series) else weights
    extra = {} if weights is None else {GIVEN: _numbers(weights, "the weights")}
    items = [draws] if isinstance(draws, str | os.PathLike) else draws
    is_list = isinstance(items, Sequence)
    if is_list and all(isinstance(each, str | os.PathLike | Mapping) for each in items):
        if extra:
            raise InputError("the weights of files or listed chains must be in them; give a name")
        if items and isinstance(items[0], Mapping):
            yield joined(posteriordb.chains_of(items, "the list"))
        else:
            yield read_trace([Path(path) for path in items])
    elif isinstance(draws, pd.DataFrame):
        levels = [name for name in draws.index.names if name and name not in draws.columns]
        frame = draws.assign(**_shaped(extra, (len(draws),))).reset_index(levels)
        yield joined(chains_of(read_frame(frame), {}))
    elif isinstance(draws, xr.DataArray) and (draws.name or "draw" in {*draws.dims, *draws.coords}):
        yield replace(_of_xarray({draws.name or BARE: draws}, weights), named=bool(draws.name))
    elif isinstance(draws, xr.Dataset | xr.DataTree):
        yield _of_xarray(draws, weights)
    elif isinstance(draws, Mapping):
        yield from _of_arrays({**draws, **extra})
    elif hasattr(draws, "split_warmup_groups"):  # PyMC's ZarrTrace
        yield _of_xarray(draws.to_inferencedata(), weights)
    elif hasattr(draws, "get_extra_fields"):
        yield _of_numpyro(draws, extra)
    elif hasattr(draws, "get_chain"):
        yield _of_emcee(draws, extra)
    else:
        yield from _of_array(_numbers(draws, "the draws"), extra)


def _aligned(weights: pd.Series, draws: object) -> pd.Series:
    """By their index, if the draws have one."""
    parts = draws.values() if isinstance(draws, dict) else [draws]
    rows = next((x.index for x in parts if isinstance(x, pd.Series | pd.DataFrame)), weights.index)
    if rows.equals(weights.index):
        return weights
    if not (weights.index.is_unique and set(rows) <= set(weights.index)):
        raise InputError(
            "the weights' index differs from the draws', so they cannot be aligned; give both one "
            "index, or if they are in the same order pass the weights' .to_numpy()"
        )
    return weights.loc[rows]


def _numbers(given: object, what: str) -> np.ndarray:
    try:
        array = np.asarray(given)
    except ValueError as error:
        raise InputError(f"the rows of {what} differ in length; cut them to one") from error
    if array.dtype.kind not in "biuf" or not array.ndim or not array.size:
        raise InputError(
            f"cannot read {what} from this {type(given).__name__}; pass an array of numbers, or "
            "for draws also a dict of arrays, a DataFrame, an ArviZ DataTree or a file"
        )
    return array


def _shaped(extra: Extra, shape: tuple[int, ...]) -> Extra:
    if any(each.shape not in (shape, (np.prod(shape),)) for each in extra.values()):
        raise InputError(f"give one weight for each draw, shaped {shape}")
    return {name: each.reshape(shape) for name, each in extra.items()}


def _of_xarray(draws: object, weights: ArrayLike | None) -> Trace:
    if weights is None:
        return Trace.of(draws)
    found = entries(draws)
    if found and not isinstance(weights, xr.DataArray):
        first = next(iter(found.values()))
        first = first.isel({k: 0 for k in first.dims if k not in ("chain", "draw", "sample")})
        weights = first.copy(data=_shaped({GIVEN: np.asarray(weights)}, first.shape)[GIVEN])
    return Trace.of(found | {GIVEN: weights})


def _of_numpyro(mcmc: Any, extra: Extra) -> Trace:
    if mcmc.last_state is None:
        raise InputError("this MCMC has no draws yet; call its run method first")
    samples = mcmc.get_samples(group_by_chain=True)
    named = isinstance(samples, Mapping)  # not if it was given a potential_fn of an array
    stats = {"sample_stats": mcmc.get_extra_fields(group_by_chain=True)}
    return replace(
        Trace.of({**(samples if named else {BARE: samples}), **stats, **extra}), named=named
    )


def _of_emcee(sampler: Any, extra: Extra) -> Trace:
    """emcee does not record where burn-in ends, and the choice must not rest on the verdict."""
    if not getattr(sampler, "backend", sampler).initialized or not sampler.iteration:
        raise InputError("this emcee sampler has no draws yet; call its run_mcmc method first")
    chain = sampler.get_chain(discard=(burn_in := sampler.iteration // 2)).swapaxes(0, 1)
    places = getattr(sampler, "parameter_names", None) or {}
    arrays = {name: chain[..., place] for name, place in places.items()} or {BARE: chain}
    note = (
        f"Each walker is a chain, without its first half ({burn_in:,} steps) as burn-in; to choose "
        "that yourself, pass get_chain(discard=n).swapaxes(0, 1)."
    )
    return replace(Trace.of({**arrays, **extra}), named=bool(places), notes=[note])


def _of_array(array: np.ndarray, extra: Extra) -> Iterator[Trace]:
    """Yield an array (n, k) as n draws of a vector and as n chains, the likelier first."""
    if array.ndim != 2:
        yield replace(Trace.of({BARE: np.atleast_2d(array), **extra}), named=False, notes=[])
        return
    weight_shapes = [each.shape for each in extra.values() if len(each) == len(array)]
    shapes = [array.shape, *weight_shapes]
    first = starts_with_draws(shapes)
    for flat in (first, not first):
        yield replace(
            Trace.of({BARE: array[None] if flat else array, **extra}),
            named=False,
            notes=[f"Read the array as {'(draw, dim)' if flat else '(chain, draw)'}."],
            has_ambiguous_axes=not flat and not extra and is_ambiguous(shapes),
        )


def _of_arrays(draws: Mapping[str, object]) -> Iterator[Trace]:
    """Yield arrays (n, k) as n draws of a vector and as n chains, the likelier first."""
    arrays = {
        name: np.asarray(each)
        for name, each in draws.items()
        if getattr(each, "shape", ()) and not hasattr(each, "dims")
    }
    lengths, ranks = {len(a) for a in arrays.values()}, {a.ndim for a in arrays.values()}
    if ranks == {1} and {"chain", "draw"} <= arrays.keys():  # the columns of a table
        yield joined(chains_of(read_frame(draws), {}))
    elif len(lengths) != 1 or min(lengths) < LEAST_DRAWS or ranks == {1}:
        yield Trace.of(draws)
    else:
        tables = {k: a.shape for k, a in arrays.items() if a.ndim > 1}
        weighted = any(kind_of(k) == "weight" and k.casefold() not in PLAIN for k in tables)
        shapes = [each.shape for each in arrays.values()]
        first = not weighted and starts_with_draws(shapes)
        for flat in (first, not first):
            trace = Trace.of({**draws, **{k: a[None] for k, a in arrays.items() if flat}})
            note = (
                f"The arrays have no chain axis, so they are one chain of {min(lengths):,} draws; "
                "if their first axis is the chain, pass them as xarray with dims chain and draw."
            )
            note = note if flat else "Read the arrays as (chain, draw, ...)."
            ambiguous = not flat and not weighted and is_ambiguous(shapes)
            yield replace(trace, notes=[note, *trace.notes], has_ambiguous_axes=ambiguous)
