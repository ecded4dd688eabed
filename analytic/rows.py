"""Observations as clean numbers, before any scenario summarises them."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from bayesbook.analytic.errors import InputError

type Array = NDArray[Any]
type Outcome = Literal["real", "flips", "counts", "category", "vector"]
type Extra = Literal["trials", "exposure", "se", "counts", "group"]

EXTRAS: tuple[Extra, ...] = ("trials", "exposure", "se", "counts", "group")
NEW_GROUP = -1
MOST_EXPANDED = 10_000_000


@dataclass(frozen=True, eq=False)
class Rows:
    """Outcomes `y` (n,) called `name`, and predictors `x` (n, d) called `columns`; all finite.

    A category is its place among the `levels`. Vectors are (n, k), and `levels` names their
    columns. Each of the extra columns is (n,), or None if the data have none.
    """

    y: Array
    x: Array
    columns: tuple[str, ...] = ()
    name: str = "y"
    levels: tuple[str, ...] = ()
    trials: Array | None = None
    """With these, y counts the successes among them."""
    exposure: Array | None = None
    se: Array | None = None
    """The known standard error of each y."""
    counts: Array | None = None
    """How many observations each row stands for."""
    group: Array | None = None
    """Each row's place among the `groups`. A row to predict at may be of a `NEW_GROUP`."""
    groups: tuple[str, ...] = ()

    @classmethod
    def of(cls, y: ArrayLike, **predictors: ArrayLike) -> Self:
        """Rows from numbers that need no checking.

        >>> Rows.of([1, 3, 5], dose=[0, 1, 2]).x.shape
        (3, 1)
        """
        outcomes = np.asarray(y, dtype=float)
        x = np.array(list(predictors.values()), dtype=float).reshape(len(predictors), len(outcomes))
        return cls(outcomes, x.T, tuple(predictors))

    @property
    def extras(self) -> dict[str, Array]:
        return {name: each for name in EXTRAS if (each := getattr(self, name)) is not None}

    @property
    def arrays(self) -> dict[str, Array]:
        return {"y": self.y, "x": self.x, **self.extras}

    def with_arrays(self, **arrays: Any) -> Self:
        return replace(self, **arrays)

    def column(self, name: Extra) -> Array:
        """The trials, exposure or counts of each row: 1 where the data give none."""
        return self.extras.get(name, np.ones(len(self)))

    @property
    def n(self) -> int:
        """The observations, which `counts` make more than the rows."""
        return len(self) if self.counts is None else int(self.counts.sum())

    def expanded(self) -> Self:
        """A row for each observation.

        >>> Rows.of([1, 0]).with_arrays(counts=np.array([1, 3])).expanded().y
        array([1., 0., 0., 0.])
        """
        if self.counts is None:
            return self
        if self.n * max(self.x.shape[1] / 5, 1) > MOST_EXPANDED:
            raise InputError(
                f"this needs a row for each of the {self.n:,} observations, and there is room for "
                f"{int(MOST_EXPANDED / max(self.x.shape[1] / 5, 1)):,}; use a part of the data"
            )
        return replace(self[np.repeat(np.arange(len(self)), self.counts.astype(int))], counts=None)

    def by_group(self) -> Iterator[tuple[Array, Self]]:
        """The positions and the rows of each group that has any. Without groups, all are one."""
        if self.group is None:
            yield np.arange(len(self)), self
            return
        order = np.argsort(self.group, kind="stable")
        for positions in np.split(order, np.flatnonzero(np.diff(self.group[order])) + 1):
            yield positions, self[positions]

    def per_group(self, compute: Callable[[Self], Array]) -> Array:
        """What `compute` gives for each group's rows, along a first axis in the rows' own order."""
        if self.group is None:
            return compute(self)
        positions, parts = zip(*self.by_group(), strict=True)
        return np.concatenate([*map(compute, parts)])[np.argsort(np.concatenate(positions))]

    def conditions(self, *shape: int) -> dict[str, Any]:
        """What, beside x, the outcomes of one group's rows depend on: columns (n, *shape)."""
        given = {k: v.reshape(-1, *shape) for k, v in self.extras.items() if k != "counts"}
        if self.group is None:
            return given
        if np.ptp(self.group):
            raise InputError("these rows are of several groups; take one at a time, or use predict")
        return given | {"group": int(self.group[0])}

    def __getitem__(self, chosen: slice | Array) -> Self:
        return self.with_arrays(**{name: each[chosen] for name, each in self.arrays.items()})

    def joined(self, other: Self) -> Self:
        """Both sets of rows, under the other's names."""
        first, second = (
            {k: np.ones(len(each)) for k in EXTRAS} | each.arrays for each in (self, other)
        )
        names = self.arrays | other.arrays
        return other.with_arrays(**{k: np.concatenate([first[k], second[k]]) for k in names})

    def __len__(self) -> int:
        return len(self.y)
