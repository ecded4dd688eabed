"""How words became numbers, so that test rows and later batches are read the same way."""

from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass, field, replace
from typing import Any, Self

from bayesbook.analytic.errors import InputError
from bayesbook.analytic.rows import EXTRAS, Extra
from bayesbook.tables.formula import Formula
from bayesbook.tables.spelling import FLIPS, key, quoted

_OPTIONAL = "event", "levels", "extras", "groups", "formula"


@dataclass(frozen=True)
class Predictor:
    """A column of numbers, or of text with `levels`. A `baseline` level has no indicator."""

    name: str
    levels: tuple[str, ...] = ()
    baseline: bool = True

    @property
    def indicated(self) -> tuple[str, ...]:
        return self.levels[1:] if self.baseline else self.levels

    @property
    def columns(self) -> list[str]:
        """The names of its columns in the design matrix."""
        return [f"{self.name}_{level}" for level in self.indicated] if self.levels else [self.name]


@dataclass(frozen=True)
class Coding:
    """The `predictors`, the `outcome`'s name if it had one, and what each word of `flips` meant."""

    predictors: tuple[Predictor, ...] = ()
    outcome: str | None = None
    flips: tuple[tuple[str, int], ...] = ()
    event: str | None = None
    """The label that the user said counts as 1."""
    levels: tuple[str, ...] = ()
    """The outcome's categories, or its columns."""
    extras: Mapping[Extra, str] = field(default_factory=dict)
    """The name of the column that held the trials, the group and so on."""
    groups: tuple[str, ...] = ()
    formula: Formula | None = None

    @property
    def names(self) -> list[str]:
        return [predictor.name for predictor in self.predictors]

    @property
    def columns(self) -> list[str]:
        if self.formula:
            return [*self.formula.columns]
        return [column for predictor in self.predictors for column in predictor.columns]

    def with_outcome(self, name: str | None) -> Self:
        """This coding for a batch whose outcome is called `name`, which must be the same one."""
        if name is None or name == self.outcome:
            return self
        if self.outcome is not None and key(name) != key(self.outcome):
            raise InputError(
                f"the earlier outcome was {quoted(self.outcome)}, but this one is {quoted(name)}; "
                "choose the same column, or rename this one if it holds the same quantity"
            )
        if key(name) in map(key, self.names):
            raise InputError(
                f"{quoted(name)} was a predictor of the earlier data; name their outcome with --y"
            )
        return replace(self, outcome=name)

    def with_flips(self, labels: Iterable[str], notes: list[str]) -> tuple[Self, dict[str, int]]:
        """This coding with these words added, and the value of each that is of the commonest pair.

        >>> first, _ = Coding().with_flips(["T", "F"], [])
        >>> first.with_flips(["T"], [])[1], Coding().with_flips(["T"], [])[1]
        ({'T': 1}, {'T': 0})
        """
        words, known = {label: key(label) for label in labels}, dict(self.flips)

        def fit(pair: Mapping[str, int]) -> tuple[int, bool, int]:
            shared = pair.items() & known.items()
            same = any(word in words.values() for word, _ in shared)
            return sum(word in pair for word in words.values()), same, len(shared)

        pair = max(FLIPS, key=fit)
        values = {label: pair[word] for label, word in words.items() if word in pair}
        for label, value in values.items():
            if known.setdefault(words[label], value) != value:
                raise InputError(
                    f"{quoted(label)} counted as {1 - value} earlier, but means {value} "
                    "here; write the flips of both batches as 0 and 1, and start again"
                )
        examples = {value: label for label, value in values.items()}
        said = [f"{quoted(examples[value])} as {value}" for value in (1, 0) if value in examples]
        notes.append(f"Counted {' and '.join(said)}.")
        return replace(self, flips=tuple(sorted(known.items()))), values

    def to_dict(self) -> dict[str, object]:
        """The keys that a saved result's `state` holds for its coding."""
        return {
            # Pairs, since some programs reorder the keys of a JSON object.
            "predictors": [[each.name, list(each.levels)] for each in self.predictors],
            "without_baseline": [each.name for each in self.predictors if not each.baseline],
            "outcome": self.outcome,
            "flips": dict(self.flips),
        } | {name: value for name, value in asdict(self).items() if name in _OPTIONAL and value}

    @classmethod
    def from_dict(cls, state: Mapping[str, Any]) -> Self:
        """The inverse of `to_dict`. The earliest results have only the key `predictors`."""
        full, outcome = state.get("without_baseline", []), state.get("outcome")
        predictors = tuple(
            Predictor(str(name), tuple(map(str, levels)), name not in full)
            for name, levels in state["predictors"]
        )
        flips = tuple((word, int(value)) for word, value in sorted(state.get("flips", {}).items()))
        return cls(
            predictors,
            None if outcome is None else str(outcome),
            flips,
            event=str(state["event"]) if "event" in state else None,
            levels=tuple(map(str, state.get("levels", ()))),
            extras={
                name: str(text) for name in EXTRAS if (text := state.get("extras", {}).get(name))
            },
            groups=tuple(map(str, state.get("groups", ()))),
            formula=Formula.from_dict(state["formula"]) if "formula" in state else None,
        )
