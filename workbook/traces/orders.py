"""The order of draws that have only positions: numbered groups, or variables laid end to end."""

import csv
import io
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from bayesbook.analytic.errors import InputError
from bayesbook.analytic.rows import Rows
from bayesbook.analytic.unknowns import Variable
from bayesbook.comparisons.verdict.names import Name, briefly, by_variable

type Labels = tuple[str, ...]

DEFAULT = "reference"
CONVENTIONS = {
    "appearance": "as they first appear in the table",
    "appearance-kept": "as they first appear in the rows that were not left out",
    "text": "sorted as text",
    "caseless": "sorted as text without case",
}
APPEARANCES = "appearance", "appearance-kept"


@dataclass(frozen=True)
class Order:
    """A `convention`, or else explicit `names`: one dimension's labels, or a trace's variables."""

    convention: str = DEFAULT
    names: Labels = ()

    @classmethod
    def parse(cls, given: str | Iterable[object] | None) -> Self:
        """Return the order that the `order` argument of `check` declares.

        >>> Order.parse("text").convention, Order.parse("B, A").names
        ('text', ('B', 'A'))
        """
        if given is None:
            return cls()
        if isinstance(given, str):
            if given == DEFAULT or given in CONVENTIONS:
                return cls(given)
            given = [name.strip() for name in next(csv.reader([given], skipinitialspace=True))]
        names = tuple(map(str, given)) if isinstance(given, Iterable) else ()
        if len(names) < 2 or len(set(names)) < len(names):
            raise InputError(
                f"--order takes {', '.join([DEFAULT, *CONVENTIONS])}, or at least two distinct "
                f"names with commas between them, got {briefly(names) or repr(given)}"
            )
        return cls(names=names)

    def __str__(self) -> str:
        """Return the text that `parse` reads as this order."""
        line = io.StringIO()
        csv.writer(line, lineterminator="").writerow(self.names or [self.convention])
        return line.getvalue()

    def permute_dimensions(
        self, variables: Sequence[Variable], rows: Rows | None, input_rows: Rows | None
    ) -> dict[Labels, Labels]:
        """Return the labels in this order for each dimension of `variables` that it applies to.

        The keys are the labels in the reference's order. `rows` are a scenario's data, or None.
        `input_rows` are the same with those that were left out.
        """
        dimensions = {_get_labels(axis) for each in variables for axis in each.coords.values()}
        rows = input_rows if self.convention == "appearance" else rows
        appearances = {} if rows is None else _sort_by_appearance(rows)
        if rows is not None:  # of a scenario's dimensions, only its groups and categories
            dimensions &= appearances.keys()
        if self.names:
            return {labels: self.names for labels in dimensions if {*labels} == {*self.names}}
        # Where there is no table, a dimension whose labels are numbers has no other convention.
        groupings = {k for k in dimensions if k in appearances or not "".join(k).isdecimal()}
        if self.convention in APPEARANCES:
            return {labels: appearances[labels] for labels in groupings & appearances.keys()}
        if self.convention == DEFAULT:
            return {labels: labels for labels in groupings}
        key = str.lower if self.convention == "caseless" else str
        return {labels: tuple(sorted(labels, key=key)) for labels in groupings}

    def permute_columns(self, columns: Sequence[Name]) -> list[Name] | None:
        """Return `columns` with their variables in this order, or None if it names others."""
        families = by_variable(columns)
        if families.keys() != {*self.names}:
            return None
        return [column for name in self.names for column in families[name]]


def permute_coords(variable: Variable, permutations: Mapping[Labels, Labels]) -> Variable:
    """Return `variable` with the result of `Order.permute_dimensions` applied to its coords."""
    coords = {dim: _get_labels(axis) for dim, axis in variable.coords.items()}
    permuted = {dim: permutations.get(labels, labels) for dim, labels in coords.items()}
    return variable if permuted == coords else replace(variable, coords=permuted)


def list_group_labels(
    variable: Variable, permutations: Mapping[Labels, Labels]
) -> list[tuple[str, Labels]]:
    """Return the name and permuted labels of each dimension of `variable` in `permutations`."""
    coords = {dim: _get_labels(axis) for dim, axis in variable.coords.items()}
    return [(dim, permutations[labels]) for dim, labels in coords.items() if labels in permutations]


def _get_labels(axis: Iterable[object]) -> Labels:
    return tuple(map(str, axis))


def _sort_by_appearance(rows: Rows) -> dict[Labels, Labels]:
    """Return the groups and the outcome's categories, each in order of first appearance."""
    appearances = {}
    for labels, codes in (rows.groups, rows.group), (rows.levels, rows.y):
        if labels and codes is not None and codes.ndim == 1:
            indices = np.r_[
                codes[codes >= 0].astype(int), : len(labels)
            ]  # labels without rows come last
            appearances[tuple(labels)] = tuple(labels[j] for j in dict.fromkeys(indices.tolist()))
    return appearances
