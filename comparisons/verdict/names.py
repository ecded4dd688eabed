"""The name of one scalar among the draws, however a program or a person spells it."""

import re
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from math import prod
from typing import Self

_ELEMENT = re.compile(r"(.+?)(?:\[(.+)\]|((?:\.\.?\d+)+)\.?)")
_TUPLE = re.compile(r"\((['\"]).+\1,.*\)")
_ITEM = re.compile(r"'([^']*)'|\"([^\"]*)\"|(?<![\w.])(-?\d[\d.]*)")
_WHOLE_FLOAT = re.compile(r"^(-?\d+)\.0$")
_GROUP = re.compile(r"(warmup_|log_)?(posterior|prior|sample_stats|likelihood|predictions)(_\w+)?")


@dataclass(frozen=True)
class Name:
    """A variable, an index into it, and the `text` that they were written as."""

    variable: str
    index: tuple[str, ...]
    text: str = field(compare=False)

    @classmethod
    def of(cls, variable: str, index: Iterable[object] = ()) -> Self:
        """Written as `az.summary` writes it."""
        parts = tuple(map(str, index))
        return cls(variable, parts, f"{variable}[{', '.join(parts)}]" if parts else variable)

    @classmethod
    def parse(cls, text: str) -> Self:
        """From the spelling of JAGS, Stan, R or ArviZ. An index keeps its numbers.

        >>> spellings = "m[1,2]", "m[1, 2]", "m.1.2", "m.1.2.", "('posterior', 'm[0,1]', 1, 2)"
        >>> {Name.parse(text) for text in spellings} == {Name.of("m", [1, 2])}
        True
        """
        if _TUPLE.fullmatch(text):  # ArviZ's to_dataframe: group, variable, coordinates
            items = ["".join(item) for item in _ITEM.findall(text)]
            group = items.pop(0) if items[1:] and _GROUP.fullmatch(items[0]) else "posterior"
            first = cls.parse(items[0])
            prefix = "" if group == "posterior" else f"{group}/"
            return cls.of(prefix + first.variable, items[1:] or first.index)
        if not (element := _ELEMENT.fullmatch(text)):
            return cls(text, (), text)
        index = element[2].split(",") if element[2] else re.findall(r"\d+", element[3])
        return cls(element[1], tuple(map(str.strip, index)), text)

    @property
    def folded(self) -> str:
        """What is left without case and spaces."""
        return "".join(Name.of(self.variable, self.index).text.casefold().split())

    def strip_zero_decimals(self) -> Self:
        """Return this name with the whole floats of its index, such as 10.0, as integers."""
        return self.of(self.variable, (_WHOLE_FLOAT.sub(r"\1", each) for each in self.index))

    @property
    def numbered(self) -> bool:
        return all(map(str.isdecimal, self.index))


def by_variable(names: Iterable[Name]) -> dict[str, list[Name]]:
    """Each variable's elements, in order of their numbers if they have only numbers."""
    families: dict[str, list[Name]] = {}
    for name in names:
        families.setdefault(name.variable, []).append(name)
    for family in families.values():
        if all(name.numbered for name in family):
            family.sort(key=lambda name: tuple(map(int, name.index)))
    return families


def by_stem(names: Iterable[Name]) -> dict[str, list[Name]]:
    """The same, with scalars such as `b1`, `b10` and `b2` taken for the elements of one vector."""
    families: dict[str, list[Name]] = {}
    for variable, family in by_variable(names).items():
        stem = variable if family[0].index else re.sub(r"\d+", "#", variable)
        families.setdefault(stem, []).extend(family)
    for family in families.values():
        family.sort(key=lambda name: [*map(int, re.findall(r"\d+", name.variable))])
    return families


def axes(elements: Collection[Name]) -> list[list[str]] | None:
    """The coordinates along each dimension, or None if these elements do not fill an array."""
    if len({len(name.index) for name in elements}) != 1:
        return None
    found = [[*dict.fromkeys(axis)] for axis in zip(*(e.index for e in elements), strict=True)]
    return found if prod(map(len, found)) == len(elements) else None


def briefly(texts: Iterable[str], most: int = 12) -> str:
    """The first few, for a message."""
    every = [*dict.fromkeys(texts)]
    return ", ".join(every[:most]) + f" and {len(every) - most:,} more" * (len(every) > most)
