"""What a prior is. The other files here declare the built-in ones."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, fields
from functools import cache, cached_property
from inspect import Signature, signature
from numbers import Real
from typing import (
    Annotated,
    Any,
    ClassVar,
    cast,
    dataclass_transform,
    get_origin,
    get_type_hints,
)

import numpy as np

from bayesbook.analytic.bounds import REAL, Bounds
from bayesbook.analytic.errors import InputError
from bayesbook.analytic.priors.distributions import Floats, Frozen
from bayesbook.analytic.rows import Array

LARGEST = 1e100  # the square of anything larger, summed or divided, leaves the range of a float

Number = Annotated[float, "a finite number", lambda value: abs(value) <= LARGEST]
Positive = Annotated[float, "positive and finite", lambda value: 1 / LARGEST <= value <= LARGEST]
Limit = Annotated[float, "a number", lambda value: not np.isnan(value)]

FAMILIES: dict[str, type[Prior]] = {}

type Conversion = Callable[..., dict[str, float]]
"""From a family's other parameters, by name, to its own."""


class _Family(type):
    """Lets a family be called with its other parameters: Normal(0, tau=4) is Normal(0, 0.5)."""

    def __call__(cls: Any, *values: object, **named: Any) -> Any:
        if variant := cls.variant(values, named):
            return variant
        name, own = cls.__name__, {}
        for convert in cls.other_parameters if named else ():
            if (others := signature(convert).parameters.keys()) <= named.keys():
                given = {k: checked(cls, k, named.pop(k), Positive) for k in others}
                own = convert(**given)
                if twice := own.keys() & named.keys():
                    raise InputError(f"{name}: {min(given)} already sets {min(twice)}; drop one")
                break
        try:
            _signature(cls).bind(None, *values, **named, **own)
        except TypeError as error:
            raise InputError(f"{name}: {error}; write {cls.signature()}") from None
        return super().__call__(*values, **named, **own)


@dataclass_transform(frozen_default=True)
@dataclass(frozen=True)
class Prior(metaclass=_Family):
    """An immutable distribution with named parameters.

    To add a family, subclass this, list its parameters and return its SciPy distribution. Prior
    text can name it at once. If PyMC has no distribution of that name and those parameters, add a
    static method `logp(value, **parameters)`, written with `pymc.math`.
    """

    proper: ClassVar[bool] = True
    other_parameters: ClassVar[Sequence[Conversion]] = ()

    def __init_subclass__(cls, listed: bool = True) -> None:
        dataclass(frozen=True)(cls)
        if not listed:
            return
        for name, family in FAMILIES.items():
            if plain(name) == plain(cls.__name__) and family.__module__.startswith("bayesbook."):
                raise InputError(f"{name} is a built-in family of priors; rename your class")
        FAMILIES[cls.__name__] = cls

    @classmethod
    def variant(cls, values: Sequence[object], named: Mapping[str, object]) -> Prior | None:
        """The prior that these arguments stand for, if they are not the family's parameters."""
        return None

    def __post_init__(self) -> None:
        for name, kind in _numeric_parameters(type(self)).items():
            object.__setattr__(self, name, checked(type(self), name, getattr(self, name), kind))
        if not getattr(self, "lower", -np.inf) < getattr(self, "upper", np.inf):
            raise InputError(f"lower must be below upper in {self}; are the two swapped?")

    def scipy(self) -> Frozen:
        """The frozen SciPy distribution."""
        raise InputError(f"{type(self).__name__} has no density; give it a scipy() method")

    @cached_property
    def _frozen(self) -> Frozen:
        return self.scipy()

    def logpdf(self, x: Floats) -> Array:
        with np.errstate(all="ignore"):  # far in a tail the density underflows, and -inf is right
            return cast(Array, self._frozen.logpdf(x))

    def pdf(self, x: Floats) -> Array:
        return np.exp(self.logpdf(x))

    def cdf(self, x: Floats) -> Array:
        return cast(Array, self._frozen.cdf(x))

    def sf(self, x: Floats) -> Array:
        return cast(Array, self._frozen.sf(x))

    def ppf(self, q: Floats) -> Array:
        with np.errstate(over="ignore", divide="ignore"):
            return cast(Array, self._frozen.ppf(q))

    def mean(self) -> float:
        return float(self._frozen.mean())

    def std(self) -> float:
        return float(self._frozen.std())

    def support(self) -> Bounds:
        lower, upper = map(float, self._frozen.support())
        # SciPy rebuilds bounds from a location and a scale, which can move their last digit.
        return Bounds(getattr(self, "lower", lower), getattr(self, "upper", upper))

    def draw(self, rng: np.random.Generator, size: int) -> Array:
        """Independent draws. A family whose quantiles are slow has a way of its own."""
        return np.asarray(self.ppf(rng.random(size)))

    def landmarks(self) -> Array:
        """Points that show an integrator where the mass, the kinks and the bounds are."""
        tail = np.array([1e-9, 1e-4, 0.02, 0.16])
        quantiles = self.ppf(np.r_[tail, 0.5, 1 - tail]) if self.proper else np.zeros(0)
        points: Array = np.append(self.support(), quantiles)
        return points[abs(points) <= LARGEST]

    @cached_property
    def bulk(self) -> tuple[float, float]:
        """A centre and a width that exist even where the mean and sd do not."""
        low, middle, high = np.clip(
            self.ppf(np.array([0.158655, 0.5, 0.841345])), -LARGEST, LARGEST
        )
        return float(middle), float(max((high - low) / 2, np.spacing(abs(middle)), 1 / LARGEST))

    @cached_property
    def piles_up(self) -> bool:
        """Whether its mass runs on towards a bound over many powers of ten, as Beta(0.1, 0.1)'s."""
        if not self.proper or not any((bounds := self.support()).finite):
            return False
        with np.errstate(all="ignore"):
            return not (
                abs(np.diff(bounds.unbounded(self.ppf(np.array([0.16, 0.5, 0.84]))))) < 3
            ).all()

    @property
    def parameters(self) -> dict[str, Any]:
        return {field.name: getattr(self, field.name) for field in fields(self)}

    @classmethod
    def signature(cls) -> str:
        others = [" and ".join(signature(each).parameters) for each in cls.other_parameters]
        own = ", ".join(field.name for field in fields(cls))
        return f"{cls.__name__}({own})" + "".join(f", or name {each}" for each in others)

    def __str__(self) -> str:
        """Prior text that reads back to the same prior."""
        shown = {k: v for k, v in self.parameters.items() if v not in (np.inf, -np.inf)}
        return f"{type(self).__name__}({', '.join(f'{k}={_text(v)}' for k, v in shown.items())})"


class Joint(Prior, listed=False):
    """A prior that involves other unknowns, and so has no density of its own; see `joint.py`."""

    def support(self) -> Bounds:
        return REAL


def plain(name: str) -> str:
    """What all spellings of a family's name have in common."""
    return name.lower().replace("_", "")


@cache
def _signature(family: type[Prior]) -> Signature:
    return signature(family.__init__)


@cache
def _numeric_parameters(family: type[Prior]) -> dict[str, object]:
    kinds = {"Number": Number, "Positive": Positive}  # for annotations that are kept as text
    hints = get_type_hints(family, localns=kinds, include_extras=True)
    hints = {name: Number if hint is float else hint for name, hint in hints.items()}
    return {name: hint for name, hint in hints.items() if get_origin(hint) is Annotated}


def checked(family: type[Prior], name: str, value: object, kind: Any) -> float:
    rule, holds = kind.__metadata__
    if isinstance(value, bool) or not isinstance(value, (float, Real)) or not holds(value):
        raise InputError(
            f"{family.__name__}'s {name} must be {rule}, got {value}; write {family.signature()}"
        )
    return float(value)


def _text(value: object) -> str:
    if isinstance(value, Sequence) and not isinstance(value, str):
        return f"[{', '.join(map(_text, value))}]"
    return number_text(value) if isinstance(value, float) else str(value)


def number_text(value: float) -> str:
    """The shortest text that reads back to the same number.

    >>> number_text(2.0), number_text(0.1)
    ('2', '0.1')
    """
    return repr(float(value)).removesuffix(".0")


def probabilities(values: object, what: str) -> tuple[float, ...]:
    """Check that `values` are positive and add up to 1, give or take how people round a third."""
    numbers = list(values) if isinstance(values, Sequence | np.ndarray) else []
    if not numbers or not all(isinstance(value, Real) and float(value) > 0 for value in numbers):
        raise InputError(f"{what} must be a list of positive numbers, got {values}; omit any zero")
    if not abs((total := sum(numbers)) - 1) <= 0.011:
        raise InputError(f"{what} must add up to 1, got {total:g}; divide each by that total")
    return tuple(float(value if abs(total - 1) < 1e-12 else value / total) for value in numbers)
