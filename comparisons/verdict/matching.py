"""Which of a trace's scalars stands for each unknown.

The first rule that gives every element of a variable decides:

1. By name: as renamed, else its own label, else the first of its aliases that the trace has,
   else its label in another case.
2. By position, from an array of the same shape whose elements have only numbers.
3. The noise, from a variance or a precision.
"""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import product

import numpy as np

from bayesbook.analytic.errors import InputError, nearest
from bayesbook.analytic.priors.composite import NOISE_POWERS
from bayesbook.analytic.rows import Array
from bayesbook.analytic.unknowns import Variable
from bayesbook.comparisons.verdict.draws import Draws, Trace
from bayesbook.comparisons.verdict.names import Name, axes, briefly, by_variable


@dataclass(frozen=True)
class Match:
    """The `draws` under our labels, and what stood for each label that is not the trace's own."""

    draws: Draws
    sources: Mapping[str, str]
    unused: Sequence[Name]
    numbered: Sequence[str]
    """The variables whose elements in the trace have numbers that are, or could be, positions."""
    columns: Sequence[Name] = ()
    """Those of the trace in order, if no name was used."""


def match(
    trace: Trace,
    labels: Sequence[str],
    variables: Sequence[Variable] = (),
    rename: Mapping[str, str] | None = None,
    aliases: Mapping[str, Sequence[str]] | None = None,
    positional: Collection[str] = (),
) -> Match:
    """`rename` maps the trace's names to ours; `aliases` maps ours to others that they go by.

    For the variables in `positional`, numbers that could be labels or positions are positions.

    >>> trace = Trace.of({"b.10": [1.0], "b.9": [2.0], "MU": [3.0]})
    >>> match(trace, ["w[x]", "w[z]", "mu"], rename={"b": "w"}).sources
    {'w[x]': 'b.9', 'w[z]': 'b.10', 'mu': 'MU'}
    """
    declared = {each.name: (each, _elements(each)) for each in variables}
    wanted, known = set(labels), {label for each in variables for label in each.labels}
    typed = by_variable(Name.parse(label) for label in labels if label not in known)
    ours = [(each, elements, True) for each, elements in declared.values()]
    ours += [(Variable(name), each, _counts_up(each)) for name, each in typed.items()]
    reserved = {name for _, elements, _ in ours for name in elements if name.text in wanted}
    pool = _Pool(trace.values, rename or {}, aliases or {}, reserved)
    values: dict[str, Array] = {}
    sources, numbered = {}, []
    taken: dict[Name, str] = {}
    for variable, elements, whole in ours:
        if not (needed := [name for name in elements if name.text in wanted]):
            continue
        found, scale = pool.by_name(variable, needed), "sigma"
        is_incomplete = len(found) < len(needed)
        ordered = {}
        if whole and (is_incomplete or (variable.coords and not _has_dims(trace, variable, found))):
            ordered = pool.by_position(variable, elements, needed, found)
        if ordered:
            numbered.append(variable.name)
        if ordered and (is_incomplete or variable.name in positional):
            found = ordered
        elif variable.name in declared:
            _refuse_ambiguous_numbers(trace, variable, found)
        if not found and variable.role == "noise":
            found, scale = pool.as_noise(needed)
        if missing := [name.text for name in needed if name not in found]:
            raise pool.lacking(variable.name, missing)
        for name in needed:
            label, theirs = name.text, found[name]
            if (other := taken.setdefault(theirs, label)) != label:
                raise InputError(
                    f"{theirs.text} could stand for {other} or for {label}; "
                    "say which is which with --rename THEIRS=OURS"
                )
            values[label], sources[label] = trace.values[theirs], theirs.text
            if scale != "sigma":
                sources[label] += f", as a {scale}"
                with np.errstate(all="ignore"):  # an impossible value becomes NaN, and is reported
                    values[label] = values[label] ** (1 / NOISE_POWERS[scale])
    pool.require_renames_used(taken, labels)
    if len(shapes := {each.shape for each in values.values()}) > 1:
        raise InputError(f"all draws must have one (chain, draw) shape, got {sorted(shapes)}")
    return Match(
        Draws({label: values[label] for label in labels}, trace.divergences),
        {label: sources[label] for label in labels if sources[label] != label},
        [name for name in trace.values if name not in taken],
        numbered,
    )


def _refuse_ambiguous_numbers(trace: Trace, variable: Variable, found: Mapping[Name, Name]) -> None:
    """Against our coords 2, 0, 1, their 0, 1, 2 may be the same coords sorted, or positions."""
    if not found or any(not ours.numbered or ours.index != found[ours].index for ours in found):
        return
    matched = set(found.values())
    theirs = [name for name in trace.values if name in matched]
    has_our_dims = _has_dims(trace, variable, found)
    if _counts_up(theirs) and not _counts_up([*found]) and not has_our_dims:
        raise InputError(
            f"the trace has {briefly(name.text for name in theirs)} and the model "
            f"{briefly(name.text for name in found)}, so its numbers could be labels or positions; "
            "give the trace the model's dims and coords, or sort the model's coords"
        )


def _has_dims(trace: Trace, variable: Variable, found: Mapping[Name, Name]) -> bool:
    """Return whether the trace's array among `found` has the dimension names of `variable`."""
    names = {name.variable for name in found.values()}
    return any(each.name in names and [*each.coords] == [*variable.coords] for each in trace.arrays)


def _elements(variable: Variable) -> list[Name]:
    if not variable.coords:
        return [Name.parse(variable.name)]
    return [Name.of(variable.name, index) for index in product(*variable.coords.values())]


def _counts_up(elements: Sequence[Name]) -> bool:
    """Whether these fill an array, and any numbers along a dimension count from 0 or from 1."""
    return (found := axes(elements)) is not None and all(
        [*map(int, axis)] in ([*range(len(axis))], [*range(1, len(axis) + 1)])
        for axis in found
        if all(map(str.isdecimal, axis))
    )


def _shape(elements: Sequence[Name]) -> list[int] | None:
    found = axes(elements)
    return None if found is None else [len(axis) for axis in found if len(axis) > 1]


class _Pool:
    """The trace's names once renamed, indexed so that each look-up takes constant time."""

    def __init__(
        self,
        theirs: Iterable[Name],
        rename: Mapping[str, str],
        aliases: Mapping[str, Sequence[str]],
        reserved: set[Name],
    ) -> None:
        self.rename, self.aliases, self.reserved = rename, aliases, reserved
        self.families = by_variable(theirs)
        self.origins = {name: name for family in self.families.values() for name in family}
        self.renamed: dict[Name, str] = {}  # the key of `rename` that moved each of theirs
        moved: dict[Name, Name] = {}
        for old in sorted(rename, key=self.families.__contains__):  # an element before its array
            new = Name.parse(rename[old])
            if old not in self.families and Name.parse(old) not in self.origins:
                known = [*self.families, *(name.text for name in self.origins)]
                raise InputError(f"the draws have no variable {old}; {nearest(old, known)}")
            family = self.families.get(old) or [self.origins[Name.parse(old)]]
            for name in (name for name in family if name not in self.renamed):
                alone = (
                    old not in self.families or not name.index or (new.index and len(family) == 1)
                )
                target = new if alone else Name.of(new.variable, new.index + name.index)
                if (other := moved.setdefault(target, name)) != name:
                    raise InputError(
                        f"{other.text} and {name.text} are both renamed {target.text}; keep one"
                    )
                self.renamed[name] = old
        self.targets = set(rename.values())
        kept = (n for n in self.origins if n not in self.renamed and n.variable not in self.targets)
        self.origins = {name: name for name in kept} | moved
        self.arrays = by_variable(self.origins)
        self.folded: dict[str, list[Name]] = {}
        for name in self.origins:
            for spelling in {name.folded, name.strip_zero_decimals().folded}:
                self.folded.setdefault(spelling, []).append(name)

    def _is_target(self, variable: Variable) -> bool:
        """Whether a rename gives it its draws, so that nothing else may."""
        scales = NOISE_POWERS if variable.role == "noise" else ()
        names = [variable.name, *(each for each in scales if Name.of(each) not in self.reserved)]
        return not self.targets.isdisjoint(names)

    def by_name(self, variable: Variable, needed: Sequence[Name]) -> dict[Name, Name]:
        found, is_target = {}, self._is_target(variable)
        for name in needed:
            others = [*map(Name.parse, self.aliases.get(name.text, ())), name]
            options = [[self.origins[name]]] if name in self.origins else []
            options += [each for other in others if (each := self._spelt(other, name))]
            chosen = [each for each in options if each[0] in self.renamed]
            if options := chosen if chosen or is_target else options:
                if len(options[0]) > 1:
                    raise InputError(
                        f"{briefly(each.text for each in options[0])} could each stand for "
                        f"{name.text}; choose one with --rename THEIRS={name.text}"
                    )
                found[name] = options[0][0]
        return found

    def _spelt(self, spelling: Name, ours: Name) -> list[Name]:
        """Those of this spelling, or failing that in another case, that are no other unknown's."""
        near = [spelling] if spelling in self.origins else self.folded.get(spelling.folded, [])
        return [self.origins[name] for name in near if name == ours or name not in self.reserved]

    def by_position(
        self,
        variable: Variable,
        elements: Sequence[Name],
        needed: Sequence[Name],
        named: Mapping[Name, Name],
    ) -> dict[Name, Name]:
        """Elements that were renamed one by one keep their match, and the rest go in order."""
        moves = {theirs: self.rename.get(self.renamed.get(theirs, "")) for theirs in named.values()}
        pinned = {k: v for k, v in named.items() if moves[v] not in (None, variable.name)}
        is_target, gone = self._is_target(variable), set(pinned.values())
        if is_target and variable.name not in self.targets:
            return {}
        # Where some elements go by name, the missing ones are not to be sought under an alias.
        others = () if is_target or named != pinned else self.aliases.get(variable.name, ())
        for array in [variable.name, *others]:
            free = [name for name in self.arrays.get(array, ()) if self.origins[name] not in gone]
            if not free or not all(name.numbered for name in free):
                continue
            for candidates in elements, needed:  # a trace may hold the elements that are known too
                rest = [name for name in candidates if name not in pinned]
                fits = len(rest) == len(free) and _shape(rest) == _shape(free)
                if fits and (is_target or _counts_up(self.families.get(array, []))):
                    return pinned | {k: self.origins[v] for k, v in zip(rest, free, strict=True)}
        return {}

    def as_noise(self, needed: Sequence[Name]) -> tuple[dict[Name, Name], str]:
        for scale in sorted(NOISE_POWERS, key=lambda scale: scale not in self.targets):
            if len(found := self._spelt(Name.of(scale), needed[0])) == 1:
                return {needed[0]: found[0]}, scale
        return {}, "sigma"

    def lacking(self, variable: str, missing: Sequence[str]) -> InputError:
        elements = [self.origins[name].text for name in self.arrays.get(variable, ())]
        shown = elements or [name for name in self.families if not name.endswith("__")]
        # Renaming a whole array keeps its labels, so other labels are renamed one by one.
        has_labels = not all(name.numbered for name in self.arrays.get(variable, ()))
        target = f"{missing[0]} and so on" if has_labels else variable
        return InputError(
            f"there are no draws for {briefly(missing, 6)}: the trace has "
            f"{briefly(shown) or 'no numbers'}; say which is which with --rename THEIRS={target}"
        )

    def require_renames_used(self, taken: Iterable[Name], labels: Sequence[str]) -> None:
        used = {self.renamed.get(name) for name in taken}
        for old, new in self.rename.items():
            if old not in used:
                raise InputError(
                    f"renaming {old} to {new} gives no unknown its draws; leave it out, or "
                    f"correct it ({nearest(new, labels)})"
                )
