"""Standard units, learned from the training rows alone, so that no method depends on the user's."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from bayesbook.analytic.errors import InputError
from bayesbook.analytic.rows import Array, Rows

FARTHEST = 1e9  # sds; the network's float32 arithmetic must be able to square its outputs


@dataclass(frozen=True, eq=False)
class StandardUnits:
    """The mean and sd of each column of [y x]. A constant column has an sd of 0, and is dropped."""

    centres: Array
    scales: Array

    @classmethod
    def of(cls, rows: Rows) -> Self:
        """
        >>> rows = Rows.of([1, 3], big=[0, 4e200], same=[7, 7])
        >>> StandardUnits.of(rows).applied_to(rows).x.tolist()
        [[-1.0], [1.0]]
        """
        table = np.c_[rows.y, rows.x]
        _, exponents = np.frexp(abs(table).max(axis=0))
        table = np.ldexp(table, -exponents)  # exact, and no square can now overflow
        varies = np.ptp(table, axis=0) > 4 * np.finfo(float).eps
        if not varies[0]:
            raise InputError(
                f"{rows.name} is {rows.y[0]:g} in every training row, so there is nothing to "
                "predict; choose another --y"
            )
        if not varies[1:].any():
            raise InputError(
                "a network needs a predictor that varies among the training rows; name one with --x"
            )
        return cls(*np.ldexp([table.mean(axis=0), varies * table.std(axis=0)], exponents))

    def applied_to(self, rows: Rows) -> Rows:
        """The rows in these units."""
        kept = self.scales > 0
        names = [name for name, keep in zip((rows.name, *rows.columns), kept, strict=True) if keep]
        with np.errstate(over="ignore"):
            table = (np.c_[rows.y, rows.x][:, kept] - self.centres[kept]) / self.scales[kept]
        reach = abs(table).max(axis=0)
        if reach.max() > FARTHEST:
            raise InputError(
                f"a test value of {names[reach.argmax()]} lies {reach.max():.1g} sds from the "
                f"training rows, past the limit of {FARTHEST:.0g}; give both in the same units"
            )
        return Rows(table[:, 0].copy(), table[:, 1:], tuple(names[1:]), rows.name)
