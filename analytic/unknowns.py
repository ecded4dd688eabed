"""What is inferred: each unknown's shape, coordinates, constraint and role."""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import groupby, product
from typing import Literal, get_args

import numpy as np

from bayesbook.analytic.bounds import POSITIVE, REAL, Bounds
from bayesbook.analytic.errors import InputError, nearest
from bayesbook.analytic.priors.base import Prior
from bayesbook.analytic.priors.improper import Flat, Jeffreys
from bayesbook.analytic.rows import Array

type Role = Literal["parameter", "intercept", "weights", "noise", "hyperparameter", "deterministic"]
"""`weights` has an element for each predictor, and `noise` is the sd of the outcomes."""

type Values = Mapping[str, Array]
"""m values of each scalar, by label: `mu`, `weights[dose]`."""


@dataclass(frozen=True)
class Variable:
    """A scalar, or an array whose `coords` name the elements along each dimension.

    >>> Variable("weights", coords={"predictor": ["dose", "age"]}).labels
    ('weights[dose]', 'weights[age]')
    """

    name: str
    coords: Mapping[str, Sequence[object]] = field(default_factory=dict, kw_only=True)
    role: Role = field(default="parameter", kw_only=True)
    optional: bool = field(default=False, kw_only=True)
    """Whether a trace may lack it, because it follows from other variables or they from it."""
    circular: bool = field(default=False, kw_only=True)
    """Whether it is an angle in radians. Its marginal is then on the interval from −π to π."""

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(map(len, self.coords.values()))

    @cached_property
    def elements(self) -> tuple[str, ...]:
        return tuple(", ".join(map(str, each)) for each in product(*self.coords.values()))

    @cached_property
    def labels(self) -> tuple[str, ...]:
        """One for each element, as `az.summary` writes them."""
        return tuple(f"{self.name}[{each}]" if self.coords else self.name for each in self.elements)


@dataclass(frozen=True)
class Unknown(Variable):
    """A variable to infer, with its range and the prior that it has unless the user gives one.

    `default` is one prior for every element, or a list with one for each.
    """

    default: Prior | str | Sequence[Prior | str] = field(default_factory=Flat)
    bounds: Bounds = REAL
    jeffreys: Prior | None = None

    def __post_init__(self) -> None:
        if self.role not in (roles := get_args(Role.__value__)):
            raise InputError(f"{self.name} has the role {self.role}; {nearest(self.role, roles)}")
        bounds = POSITIVE if self.role == "noise" else Bounds(*map(float, self.bounds))
        object.__setattr__(self, "bounds", bounds)

    @property
    def defaults(self) -> Sequence[Prior | str]:
        alike = isinstance(self.default, Prior | str)
        return [self.default] * len(self.labels) if alike else self.default  # type: ignore[list-item, return-value]


SIGMA = Unknown("sigma", Jeffreys(), jeffreys=Jeffreys(), role="noise")


def resolved(declared: Sequence[Unknown], columns: Sequence[str]) -> tuple[Unknown, ...]:
    """The unknowns for data with these predictors. Elements declared one by one become a vector.

    >>> resolved([Unknown("w[a]"), Unknown("w[b]")], ["a", "b"])[0].role
    'weights'
    """
    unknowns = []
    for name, group in groupby(declared, key=lambda each: re.split(r"\[", each.name)[0]):
        first, *_ = parts = list(group)
        if first.name != name:
            if any(part.bounds != first.bounds for part in parts):
                raise InputError(f"the elements of {name} differ in bounds; give each its own name")
            elements = tuple(part.name[len(name) + 1 : -1] for part in parts)
            first = replace(
                first,
                name=name,
                default=[part.defaults[0] for part in parts],
                coords={f"{name}_dim_0": elements},
                role="weights" if elements == tuple(columns) else first.role,
            )
        is_weights = first.role == "weights"
        unknowns.append(replace(first, coords={"predictor": columns}) if is_weights else first)
    if len({each.name for each in unknowns}) < len(unknowns):
        raise InputError("two unknowns of the scenario have one name; give each its own")
    return tuple(unknowns)


def spelled(name: str, labels: Collection[str], complaint: str) -> str:
    """The label that a typed name stands for, whatever its letter case, spaces and quotes.

    >>> spelled("Theta['new york']", ["theta[New York]"], "there is no")
    'theta[New York]'
    """
    if name in labels:
        return name
    typed = str(name).strip()
    for ignored, fold in product(("$^", r"""[\s'"`]"""), (False, True)):
        bare = [re.sub(ignored, "", each.casefold() if fold else each) for each in (typed, *labels)]
        if bare[1:].count(bare[0]) == 1:
            return [*labels][bare.index(bare[0], 1) - 1]
    if (pair := re.sub(r"^(rho\[(?:.*, ?)??)([^,]+), ?([^,]+)\]$", r"\1\3, \2]", typed)) in labels:
        return pair  # a correlation has no order
    meant = next((label for label in labels if label.endswith(f"[{typed}]")), typed)
    raise InputError(f"{complaint} {name}; {nearest(meant, labels)}")


class Arrays(dict[str, Array]):
    """Values by label, from which an array can also be taken whole, by name: (*shape, m)."""

    def __init__(self, variables: Sequence[Variable], values: Values) -> None:
        super().__init__(values)
        self.variables = {each.name: each for each in variables}
        self.size = np.shape(next(iter(values.values())))

    def __missing__(self, name: str) -> Array:
        variable = self.variables[name]
        return np.reshape([self[label] for label in variable.labels], (*variable.shape, *self.size))


def each_row(value: Array | float, x: Array) -> Array:
    """A value (m,) that does not depend on the predictors, repeated for each row of x: (n, m)."""
    return np.broadcast_to(value, (len(x), *np.shape(value)))
