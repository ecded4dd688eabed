"""Draws from any sampler, as one (chain, draw) array for each scalar."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import product
from typing import Any, Self

import numpy as np

from bayesbook.analytic.errors import InputError
from bayesbook.analytic.rows import Array
from bayesbook.analytic.unknowns import Variable
from bayesbook.comparisons.verdict.names import Name, briefly

# The entries that change what the others mean, by the letters of their names.
KINDS = {
    "divergent": r"(is|has|n)?diverg(ing|ent|ed|ence)(transition)?|numericalerror",
    "divergences": r"(n|num)?diverg(ences|ent|enttransitions)",  # PyMC's is a running total
    "warm-up": r"(is|in)?(warmup|burnin|tune|tuning|adapt)",
    "weight": r"(log|ln)?(importance|sample|particle|norm|normali[sz]ed)?(log)?(weights?|wts?)"
    r"|(log|ln|l)w",
}
END_TO_END = "The chains differ in length, so they were put in order and laid end to end."
_TRUTH = {"true": 1, "t": 1, "yes": 1, "1": 1, "false": 0, "f": 0, "no": 0, "0": 0}


def kind_of(variable: str) -> str | None:
    """
    >>> kind_of("divergent__"), kind_of(".log_weight"), kind_of("mu")
    ('divergent', 'weight', None)
    """
    # PyMC's Zarr backend puts the number of the step method before each of its statistics.
    name = re.sub(r"^(sample_stats/)?(sampler_\d+__(?=diverg))?", "", variable.casefold())
    letters = re.sub(r"[\s._-]", "", name)
    return next((kind for kind, words in KINDS.items() if re.fullmatch(words, letters)), None)


@dataclass(frozen=True)
class Draws:
    """`values` by label, and how many diverged, if that is known."""

    values: Mapping[str, Array]
    divergences: int | None = None
    ess: float = np.inf
    """The most independent draws that they can be worth, if they were resampled."""
    fault: str = ""
    """Why the weights that they were resampled by rule out a verdict."""

    @classmethod
    def of(cls, source: object) -> Self:
        """Every scalar of whatever `Trace.of` takes, under its own name.

        >>> list(Draws.of({"mu": np.zeros((4, 9)), "w": np.zeros((4, 9, 2))}).values)
        ['mu', 'w[0]', 'w[1]']
        """
        trace = Trace.of(source)
        return cls({name.text: each for name, each in trace.values.items()}, trace.divergences)

    @property
    def shape(self) -> tuple[int, ...]:
        return next(iter(self.values.values())).shape

    def matched(self, labels: Sequence[str]) -> Self:
        """The draws of just these labels. For a sampler with other names, see `matching`."""
        return replace(self, values={label: self.values[label] for label in labels})


@dataclass(frozen=True)
class Trace:
    """A sampler's output under its own names, and the `notes` that the user is owed about it."""

    values: Mapping[Name, Array]
    diverging: Array | None = None
    arrays: Sequence[Variable] = ()
    """The variables that came whole, with their dimensions."""
    notes: Sequence[str] = ()
    named: bool = True
    """If not, it came as one bare array."""
    has_ambiguous_axes: bool = False
    """Whether its chain axis is so long that it could as well be the draw axis."""

    @classmethod
    def of(cls, source: object) -> Self:
        """From an ArviZ DataTree, an xarray Dataset, or a dict of arrays (chain, draw, ...)."""
        values: dict[Name, Array] = {}
        flags: dict[str, list[Array]] = {kind: [] for kind in KINDS}
        arrays, skipped = [], []
        found, notes = _in_order(entries(source))
        any_named = any(map(_has_sample_dims, found.values()))
        for text, entry in found.items():
            name, named = Name.parse(text), _has_sample_dims(entry)
            entry = entry.transpose("chain", "draw", *_sort_dims(entry)) if named else entry
            kind, array = kind_of(name.variable), _numbers(entry, text)
            if kind and kind != "weight" and _is_flag(array, text, kind):
                assert array is not None
                flags[kind].append(_per_draw(array))
            elif array is None or (any_named and hasattr(entry, "dims") and not named):
                skipped.append(text)
            elif array.ndim == 0 or array.size == 0:
                raise InputError(
                    f"the draws of {text} must be shaped (chain, draw), got {array.shape}"
                )
            else:
                coords = _coords(entry, text, array.shape)
                arrays += [Variable(text, coords=coords)] if coords else []
                columns = np.moveaxis(np.atleast_2d(array)[..., None], (0, 1), (-2, -1))
                columns = columns.reshape(-1, *columns.shape[-2:])
                for index, column in zip(product(*coords.values()), columns, strict=True):
                    if (element := Name.of(text, index) if index else name) in values:
                        raise InputError(f"the draws hold {element.text} twice; keep one")
                    values[element] = column
        if skipped:
            notes.append(f"Not numbers by chain and draw, so not judged: {briefly(skipped)}.")
        diverging = _merge_divergences(flags["divergent"] or flags["divergences"])
        trace = cls(values, diverging, arrays, notes)
        warm_up = max(flags["warm-up"], key=np.count_nonzero, default=None)
        return trace._without(warm_up > 0) if warm_up is not None and warm_up.any() else trace

    @property
    def shape(self) -> tuple[int, ...]:
        return next(iter(self.values.values())).shape

    @property
    def divergences(self) -> int | None:
        return None if self.diverging is None else int(self.diverging.sum())

    def _without(self, warm_up: Array) -> Self:
        lengths = set((~warm_up).sum(axis=1).tolist()) - {0}
        every = [*self.values.values(), *([] if self.diverging is None else [self.diverging])]
        if len(lengths) != 1 or any(each.shape != warm_up.shape for each in every):
            raise InputError(
                "the draws that are not flagged as warm-up do not form chains of one length; "
                "remove the warm-up and its flag yourself"
            )
        shape = (-1, *lengths)
        return replace(
            self,
            values={name: each[~warm_up].reshape(shape) for name, each in self.values.items()},
            diverging=None if self.diverging is None else self.diverging[~warm_up].reshape(shape),
            notes=[*self.notes, "Left out the draws that are flagged as warm-up."],
        )


def entries(source: object) -> dict[str, Any]:
    """The posterior's entries, and those of the sampler's statistics that bear on them, unread."""
    if not isinstance(source, Mapping):
        raise InputError(
            "draws must be an ArviZ DataTree or a dict of arrays shaped (chain, draw), "
            f"got {type(source).__name__}; pass {{'name': array}}"
        )
    groups = {key: each for key, each in source.items() if isinstance(each, Mapping)}
    if groups and "posterior" not in groups and len(groups) == len(source):
        raise InputError(f"the trace has no posterior group, only {briefly(map(str, groups))}")
    found = {}
    for prefix, group in (
        ("", groups.get("posterior", source)),
        ("sample_stats/", groups.get("sample_stats", {})),
    ):
        drawn = getattr(group, "data_vars", group)
        for key in [*drawn, *getattr(group, "coords", ())]:
            if key != "sample_stats" and (kind_of(str(key)) or (not prefix and key in drawn)):
                found[f"{prefix}{key}"] = group[key]
    return found


def _in_order(found: Mapping[str, Any]) -> tuple[dict[str, Any], list[str]]:
    """The entries by chain and in the order of drawing, since shuffling hides autocorrelation."""
    ordered, notes = dict(found), list[str]()
    for text, entry in found.items():
        dims = getattr(entry, "dims", ())
        if "draw" in dims:
            draw = entry["draw"].values
            # Numbers that repeat are those of runs that were joined, which are in order already.
            if draw.dtype.kind in "iuf" and (np.diff(np.sort(draw)) > 0).all():
                entry = entry if (draw[1:] > draw[:-1]).all() else entry.isel(draw=draw.argsort())
            ordered[text] = entry if "chain" in dims else entry.expand_dims("chain")
        elif dims and "draw" in entry.coords and entry["draw"].ndim == 1:
            ordered[text], equal = _unstacked(entry)
            notes = notes if equal else [END_TO_END]
    return ordered, notes


def _unstacked(entry: Any) -> tuple[Any, bool]:
    """Undo `az.extract`, and say whether the chains are equally long. If not, they become one."""
    (sample,), draw = entry["draw"].dims, entry["draw"].values
    chain = np.broadcast_to(entry.coords.get("chain", 0), draw.shape)
    lengths = np.unique_counts(chain).counts
    equal = len(set(lengths)) == 1
    places = np.lexsort((draw, chain)).reshape(len(lengths) if equal else 1, -1)
    bare = entry.drop_vars([name for name in entry.coords if name in (sample, "chain", "draw")])
    return bare.isel({sample: type(entry)(places, dims=("chain", "draw"))}), equal


def _has_sample_dims(entry: object) -> bool:
    return {"chain", "draw"} <= set(getattr(entry, "dims", ()))


def _sort_dims(entry: Any) -> list[str]:
    """Return the further dimensions. Generated names such as `x_dim_1` state their own position."""
    dims = [dim for dim in entry.dims if dim not in ("chain", "draw")]
    if all(re.fullmatch(rf"{re.escape(str(entry.name))}_dim_\d", str(dim)) for dim in dims):
        return sorted(dims)
    return dims


def _coords(entry: Any, variable: str, shape: tuple[int, ...]) -> dict[str, Sequence[object]]:
    """The labels along each further dimension; positions, if there are none or some repeat."""
    if not _has_sample_dims(entry):
        return {f"{variable}_dim_{k}": range(size) for k, size in enumerate(shape[2:])}
    given = {dim: entry[dim].values for dim in entry.dims[2:]}
    given = {
        dim: each.astype(str) if each.dtype.kind == "S" else each for dim, each in given.items()
    }
    return {k: [*v] if len({*map(str, v)}) == len(v) else range(len(v)) for k, v in given.items()}


def _numbers(entry: object, text: str) -> Array | None:
    """Floats in their own precision, from numbers or from words for true and false."""
    if isinstance(entry, Mapping):
        return None
    try:
        array = np.asarray(entry)
    except ValueError as error:
        raise InputError(f"the chains of {text} differ in length; cut them to one") from error
    if array.dtype.kind == "O":
        array = np.array(array.tolist())
    if array.dtype.kind in "US":
        words, places = np.unique(array.astype(str), return_inverse=True)
        array = np.array([_TRUTH.get(word.strip().lower()) for word in words])[places, ...]
    if array.dtype.kind not in "biuf":
        return None
    return array if array.dtype.kind == "f" else array.astype(float)


def _is_flag(array: Array | None, text: str, kind: str) -> bool:
    """Whether the entry is what its name suggests, and no unknown that happens to be so called."""
    if array is None or np.isnan(array).any():
        raise InputError(f"{text} must be true or false in every draw; write it as 1 and 0")
    most = 1 if kind == "warm-up" else np.inf
    return bool(((array >= 0) & (array <= most) & (array == np.floor(array))).all())


def _merge_divergences(flags: Sequence[Array]) -> Array | None:
    """Return one array of `flags`, in which a draw diverged if any of its step methods did."""
    if len({each.shape for each in flags}) == 1:
        return np.asarray(np.max(flags, axis=0))
    return max(flags, key=np.count_nonzero, default=None)


def _per_draw(flags: Array) -> Array:
    """One flag for a draw of several steps. A bare count stays a count."""
    return np.atleast_2d(flags) if flags.ndim < 2 else flags.any(axis=(*range(2, flags.ndim),))
