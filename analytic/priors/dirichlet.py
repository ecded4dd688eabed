"""The prior of probabilities that add up to 1."""

from collections.abc import Mapping, Sequence
from typing import Any, cast

import numpy as np
from scipy import special

from bayesbook.analytic.errors import InputError
from bayesbook.analytic.priors.base import Positive, Prior, checked, number_text
from bayesbook.analytic.priors.improper import Flat, Jeffreys
from bayesbook.analytic.priors.joint import Block
from bayesbook.analytic.priors.known import Known
from bayesbook.analytic.rows import Array
from bayesbook.analytic.unknowns import spelled


class Dirichlet(Block):
    """p(θ) ∝ Π θⱼ^(aⱼ − 1). `a` is one number for all, a list in the levels' order, or a dict.

    >>> print(Dirichlet(red=3, blue=2).over(["blue", "red"]))
    Dirichlet({'blue': 2, 'red': 3})
    """

    a: Any = 1.0

    @classmethod
    def variant(cls, values: Sequence[object], named: Mapping[str, object]) -> Prior | None:
        if len(values) > 1 and not named:
            return cls(values)
        return cls(named) if not values and named.keys() - {"a"} else None

    @classmethod
    def signature(cls) -> str:
        return "Dirichlet(2) for every level, or Dirichlet(red=3, blue=2)"

    def __post_init__(self) -> None:
        def entry(each: object) -> object:
            if isinstance(each, tuple) and len(each) == 2:
                return str(each[0]), checked(Dirichlet, "a", each[1], Positive)
            return checked(Dirichlet, "a", each, Positive)

        a = [*self.a.items()] if isinstance(self.a, Mapping) else self.a
        listed = isinstance(a, Sequence | np.ndarray)
        object.__setattr__(self, "a", tuple(map(entry, a)) if listed else entry(a))

    def over(self, levels: Sequence[str]) -> Dirichlet:
        """With a concentration for each of these levels by name, unless one serves for all."""
        if isinstance(self.a, float):
            return self
        names, numbers = levels, self.a
        if self.a and all(isinstance(each, tuple) for each in self.a):
            lacks = "no row is of the Dirichlet's level"
            names = [spelled(name, levels, lacks) for name, _ in self.a]
            numbers = [number for _, number in self.a]
        if len(numbers) != len(levels) or len({*names}) < len(levels):
            raise InputError(
                f"the Dirichlet needs one number for each of {', '.join(levels[:12])}"
                f"{', ...' * (len(levels) > 12)}, got {len(numbers)}; to add a level that was "
                "never seen, give it a row with 0 in the --counts column"
            )
        by_name = dict(zip(names, numbers, strict=True))
        return Dirichlet({level: by_name[level] for level in levels})

    def accept(self, name: str, priors: Sequence[Prior], elements: Sequence[str]) -> list[Prior]:
        first = priors[0]
        if known := [prior.value for prior in priors if isinstance(prior, Known)]:
            if len(known) < len(priors) or min(known) <= 0 or abs(sum(known) - 1) > 1e-6:
                raise InputError(
                    f"if {name} is known, every level needs a probability above 0, and they must "
                    f"add up to 1; for equal ones, write {name}=Known(1/{len(priors)})"
                )
            return [*priors]
        if not isinstance(first, Dirichlet | Flat | Jeffreys) or any(p != first for p in priors):
            raise InputError(
                f"the elements of {name} add up to 1, so they share one prior, a Dirichlet; "
                f"write {name}={self.signature()}"
            )
        if not isinstance(first, Dirichlet):
            first = Dirichlet(1 if isinstance(first, Flat) else 0.5)
        return [first.over(elements)] * len(priors)

    def concentrations(self, size: int) -> Array:
        """Of a prior that is `over` so many levels."""
        return (
            np.full(size, self.a)
            if isinstance(self.a, float)
            else np.array([*dict(self.a).values()])
        )

    def log_density(self, labels: Sequence[str], values: Mapping[str, Array]) -> Array:
        a, theta = self.concentrations(len(labels)), np.stack([values[k] for k in labels], -1)
        return cast(Array, special.xlogy(a - 1, theta).sum(axis=-1) - log_beta(a))

    def sample(
        self, labels: Sequence[str], given: Mapping[str, Array], rng: np.random.Generator, size: int
    ) -> dict[str, Array]:
        return dict(zip(labels, draw(self.concentrations(len(labels)), rng, size), strict=True))

    def __str__(self) -> str:
        def text(each: Any) -> str:
            return f"{each[0]!r}: {text(each[1])}" if isinstance(each, tuple) else number_text(each)

        if isinstance(self.a, float):
            return f"Dirichlet({text(self.a)})"
        entries = ", ".join(map(text, self.a))
        return f"Dirichlet({{{entries}}})" if ":" in entries else f"Dirichlet([{entries}])"


def concentrations(priors: Mapping[str, Prior]) -> Array:
    """Those of a model whose unknowns all share one Dirichlet."""
    return cast(Dirichlet, next(iter(priors.values()))).concentrations(len(priors))


def log_beta(a: Array) -> float:
    """log B(a) = Σ log Γ(aⱼ) − log Γ(Σ aⱼ), as a product of Beta functions, which cancel less."""
    return float(special.betaln(np.cumsum(a)[:-1], a[1:]).sum())


def draw(a: Array, rng: np.random.Generator, size: int) -> Array:
    """Gammas over their sum: (k, size). In logs, Gamma(a) = Gamma(a + 1) U^(1/a) never vanishes."""
    log_gammas = np.log(rng.gamma(a + 1, size=(size, len(a))))
    return cast(Array, special.softmax(log_gammas - rng.exponential(1 / a, (size, len(a))), 1).T)
