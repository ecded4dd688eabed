"""A summary of any kind as named numbers, to be saved and pooled with a later batch's."""

import operator
from collections.abc import Callable, Mapping
from dataclasses import fields, is_dataclass
from typing import cast

import numpy as np

from bayesbook.analytic.rows import Array, Rows


class ByGroup[Data](tuple[Data | None, ...]):
    """A summary for each group, or None for one that has no rows."""

    __slots__ = ()

    @property
    def first(self) -> Data:
        return next(part for part in self if part is not None)


def statistics(summary: object) -> dict[str, Array]:
    """The numbers in a summary, by name. It is a dataclass, a named tuple or a dict."""
    if isinstance(summary, ByGroup):
        return {
            f"{j}.{k}": v for j, part in enumerate(summary) for k, v in statistics(part).items()
        }
    arrays = {name: np.asarray(value) for name, value in _fields(summary).items()}
    return {name: array for name, array in arrays.items() if array.dtype.kind in "biuf"}


def with_statistics[Data](summary: Data, numbers: Mapping[str, Array]) -> Data:
    """A summary of the same kind, with these numbers."""
    if isinstance(summary, ByGroup):
        each: list[dict[str, Array]] = [{} for _ in summary]
        for name, array in numbers.items():
            place, _, own = name.partition(".")
            each[int(place)][own] = array
        return cast(Data, ByGroup(with_statistics(summary.first, k) if k else None for k in each))
    return type(summary)(**(_fields(summary) | {k: array[()] for k, array in numbers.items()}))


def pooled[Data](first: Data, second: Data) -> Data:
    """The summary of both batches: by its own `__add__`, or else by adding up each field."""
    if first is None or second is None:
        return second if first is None else first
    if isinstance(first, ByGroup) and isinstance(second, ByGroup):
        return cast(Data, ByGroup(map(pooled, first, second, strict=True)))
    if is_dataclass(first) and hasattr(first, "__add__"):
        return cast(Data, operator.add(first, second))
    a, b = statistics(first), statistics(second)
    return with_statistics(first, {name: np.asarray(a[name] + b[name]) for name in a})


def adds_up(
    summary: object, summarise: Callable[[Rows], object], example: Callable[[], Rows]
) -> bool:
    """Whether `pooled` is right for summaries like this one, by their word or on the example."""
    summary = summary.first if isinstance(summary, ByGroup) else summary
    if is_dataclass(summary) and hasattr(summary, "__add__"):
        return True
    if isinstance(summary, Rows) or len(rows := example()) < 2:
        return False
    half = len(rows) // 2
    whole, a, b = (statistics(summarise(each)) for each in (rows, rows[:half], rows[half:]))
    return bool(whole) and all(
        a[k].shape == b[k].shape == total.shape and np.allclose(a[k] + b[k], total, 1e-9, 0)
        for k, total in whole.items()
    )


def _fields(summary: object) -> dict[str, object]:
    if is_dataclass(summary):
        return {each.name: getattr(summary, each.name) for each in fields(summary)}
    named = summary._asdict() if hasattr(summary, "_asdict") else summary
    return dict(named) if isinstance(named, Mapping) else {}
