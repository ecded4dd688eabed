"""Priors with all their mass on one value."""

from collections.abc import Mapping, Sequence

import numpy as np

from bayesbook.analytic.bounds import Bounds
from bayesbook.analytic.priors.base import (
    Joint,
    Number,
    Prior,
)
from bayesbook.analytic.priors.distributions import Floats
from bayesbook.analytic.rows import Array


class Known(Prior):
    """All mass on one value: this quantity is not an unknown."""

    value: Number

    @classmethod
    def variant(cls, values: Sequence[object], named: Mapping[str, object]) -> Prior | None:
        rows = values[0] if len(values) == 1 and not named else None
        nested = isinstance(rows, list | np.ndarray) and np.asarray(rows, object).ndim == 2
        return KnownMatrix(rows) if nested else None

    def support(self) -> Bounds:
        return Bounds(self.value, self.value)

    def ppf(self, q: Floats) -> Array:
        return np.full(np.shape(q), self.value)


class KnownMatrix(Joint, listed=False):
    """Known([[4, 1], [1, 9]]), which stands for known sds and correlations."""

    rows: object

    def __str__(self) -> str:
        return "Known([[...]])"
