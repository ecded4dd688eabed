"""What brms and Bambi call a regression's unknowns, and the traces that cannot be judged as is."""

import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain, islice, permutations, product

from bayesbook.analytic.errors import InputError
from bayesbook.analytic.unknowns import Variable
from bayesbook.comparisons.verdict.draws import Draws, Trace
from bayesbook.comparisons.verdict.matching import Match, match
from bayesbook.comparisons.verdict.names import Name, briefly, by_stem, by_variable
from bayesbook.tables.coding import Coding
from bayesbook.tables.spelling import quoted
from bayesbook.traces.matrices import unpacked
from bayesbook.traces.orders import Order
from bayesbook.traces.weights import STATISTIC, looks_like_weights

_BRMS = str.maketrans(
    {"+": "P", "-": "M", "*": "MU", "/": "D", "^": "E", "=": "EQ"} | dict.fromkeys(" ()[],\"'?")
)
_BASIS_COLUMN = re.compile(r"((?:poly|bs)\(.+\))_(\d+)")
_NUMPY_PREFIX = re.compile(r"(?<![\w.])(?:np|numpy)\.(?=\w+\()")
_FACTOR = re.compile(r"C\(([^,]+?)(?:, *(?:Treatment|levels).*)?\)|T\(([^,]+?)(?:,.*)?\)")


def matched(
    trace: Trace,
    labels: Sequence[str],
    variables: Sequence[Variable],
    coding: Coding,
    rename: Mapping[str, str],
    positional: Collection[str] = (),
) -> tuple[Match, list[str]]:
    """The draws of these labels in another program's trace, and the notes on it.

    `positional` is as for `match`.
    """
    trace, rename = unpacked(trace, variables, rename)
    spellings = _Spellings(trace, coding, rename)
    aliases = {k: v for each in variables for k, v in spellings.aliases(each).items()}
    saved = {name.variable.casefold() for name in trace.values}
    saved |= {Name.parse(new).variable.casefold() for new in rename.values()}
    absent = [v for v in variables if v.optional and v.name.casefold() not in saved]
    absent *= len(absent) < len(variables)
    skipped = {label for each in absent for label in each.labels}
    labels = [label for label in labels if label not in skipped]
    found = match(trace, labels, variables, rename, aliases, positional)
    notes = [*trace.notes]
    if absent:
        notes.append(f"Not in the draws, so not tested: {briefly(each.name for each in absent)}.")
    for each in variables:
        if each.role == "weights" and each.name in found.numbered and len(each.labels) > 1:
            notes.append(f"Took the numbered {each.name} in the order {briefly(each.elements)}.")
    judged = {name.variable for name in trace.values.keys() - found.unused}
    unused = [name.text if name.variable in judged else name.variable for name in found.unused]
    weights = {name.text for name in found.unused if looks_like_weights(trace, name)}
    if unused := [text for text in unused if not STATISTIC.search(text) and text not in weights]:
        notes.append(f"Not judged: {briefly(unused)}.")
    return found, notes


def by_position(
    trace: Trace,
    columns: Sequence[Name],
    labels: Sequence[str],
    variables: Sequence[Variable],
    order: Order,
) -> tuple[Match, list[str]]:
    """The columns in `order`, for all the labels or for all but a model's Deterministics."""
    computed = {k for each in variables if each.role == "deterministic" for k in each.labels}
    labels = labels if len(columns) == len(labels) else [k for k in labels if k not in computed]
    if len(columns) != len(labels) or len({trace.values[name].shape for name in columns}) > 1:
        raise InputError(
            f"the draws have {len(columns):,} value(s) each and the reference {len(labels):,}: "
            f"{briefly(labels, 6)}; pass an array shaped (chain, draw, {len(labels)})"
        )
    places = {name: place for place, name in enumerate(columns)}
    for family in by_stem(columns).values():  # sorted as text, 10 would come before 2
        places |= zip(family, sorted(map(places.__getitem__, family)), strict=True)
    columns = order.permute_columns(columns) or sorted(columns, key=places.__getitem__)
    pairs = dict(zip(labels, columns, strict=True))
    draws = Draws({label: trace.values[name] for label, name in pairs.items()}, trace.divergences)
    sources = {label: name.text for label, name in pairs.items() if name.text != label}
    unused = [*trace.values.keys() - set(columns)]
    return Match(draws, sources, unused, (), columns), [*trace.notes]


def find_foreign_terms(
    trace: Trace, variables: Sequence[Variable], coding: Coding, rename: Mapping[str, str]
) -> dict[str, str]:
    """Return the name in `trace` of each weight that it has only as brms or Bambi spells it."""
    spellings = _Spellings(trace, coding, rename)
    renamed = {Name.parse(new).folded for new in rename.values()}
    terms = {}
    for variable in (each for each in variables if each.role == "weights"):
        for label, column in zip(variable.labels, variable.elements, strict=True):
            is_declared = not renamed.isdisjoint([variable.name, Name.parse(label).folded])
            names = spellings.present(spellings.of_column(variable.name, column))
            if names and not is_declared and not spellings.present([label]):
                terms[label] = names[0]
    return terms


@dataclass(frozen=True)
class _FactorSpelling:
    """One factor of a column: its name in R, and its names and element `index` in Bambi."""

    in_r: str
    in_bambi: Sequence[str]
    index: str = ""


def _spell_factor(factor: str, levels: Mapping[str, tuple[str, str]]) -> _FactorSpelling:
    """Return the spellings of `factor`. `levels` has the predictor and level of each indicator."""
    if factor in levels:
        predictor, level = levels[factor]
        return _FactorSpelling(predictor + level, [predictor, f"C({predictor})"], level)
    call, number = basis.groups() if (basis := _BASIS_COLUMN.fullmatch(factor)) else (factor, "")
    synonym = re.sub(r"\bscale\(", "standardize(", call)
    index = str(int(number) - 1) if number else ""  # R counts from 1, and Bambi from 0
    return _FactorSpelling(call + number, [*dict.fromkeys([call, synonym])], index)


def _normalize_term(name: Name) -> str:
    """Return `name` without case, spaces or the `np.` that Bambi needs before a function."""
    return _NUMPY_PREFIX.sub("", name.folded)


class _Spellings:
    """The names that a regression's terms may have in one trace, brms's before Bambi's."""

    def __init__(self, trace: Trace, coding: Coding, rename: Mapping[str, str]) -> None:
        self.coding, self.targets = coding, {Name.parse(new).variable for new in rename.values()}
        moved = set(map(Name.parse, rename))
        kept = [name for name in trace.values if not {name, Name.of(name.variable)} & moved]
        self.theirs = {_normalize_term(name): name.text for name in kept}
        self.factors: dict[str, list[str]] = {}
        for variable in by_variable(kept):
            if factor := _FACTOR.fullmatch(variable):
                self.factors.setdefault(factor[1] or factor[2], []).append(variable)
        self.terms = {
            column: (each.name, level)
            for each in coding.predictors
            for column, level in zip(each.columns, each.indicated or ("",), strict=False)
        }
        marks = ["lprior", "b_Intercept", *(self.of("", *term)[0] for term in self.terms.values())]
        self.from_brms = bool(self.present(marks))

    def of(self, vector: str, predictor: str, level: str) -> list[str]:
        """Those of the weight of a predictor, or of one `level` of it."""
        in_r = dict.fromkeys([predictor, re.sub(r"[^\w.]", ".", predictor)])
        calls = ("", "factor", "as.factor") if level else ("",)
        brms = [f"b_{call}{each}{level}".translate(_BRMS) for each in in_r for call in calls]
        if not level:
            return [*brms, predictor]
        bambi = [f"{each}[{level}]" for each in (predictor, *self.factors.get(predictor, ()))]
        plain = [*bambi, f"{predictor}_{level}", f"{predictor}{level}"]
        return [*brms, *plain, *(f"{vector}[{each}]" for each in plain)]

    def of_column(self, vector: str, column: str) -> list[str]:
        """The same for any column of x, such as a formula's `a:site_b` or `I(a**2)`."""
        if column in self.terms or not self.coding.formula:
            return self.of(vector, *self.terms.get(column, (column, "")))
        levels = {f"{p.name}_{k}": (p.name, k) for p in self.coding.predictors for k in p.levels}
        factors = [_spell_factor(each, levels) for each in column.split(":")]
        found = []
        for order in islice(permutations(factors), 24):
            index = ", ".join(each.index for each in order if each.index)
            in_r = ":".join(each.in_r for each in order).replace("**", "^").replace("np.", "")
            found.append(f"b_{in_r}".translate(_BRMS))
            for names in product(*(each.in_bambi for each in order)):
                found.append(":".join(names) + f"[{index}]" * bool(index))
        return [*dict.fromkeys([*found, *self.present(found)])]

    def present(self, texts: Iterable[str]) -> list[str]:
        keys = (_normalize_term(Name.parse(text)) for text in texts)
        return [self.theirs[key] for key in keys if key in self.theirs]

    def aliases(self, variable: Variable) -> dict[str, list[str]]:
        """Other names for the variable, and for each of its labels."""
        name = variable.name
        if variable.role == "noise":
            return {name: ["sigma", f"{self.coding.outcome or 'y'}_sigma"]}
        if variable.role == "intercept":
            self._refuse_centred(name)
            return {name: ["b_Intercept", "Intercept"]}
        if name == "tau" and (group := self.coding.extras.get("group")):
            return {name: [f"sd_{group}__Intercept", f"1|{group}_sigma"]}
        if variable.role != "weights":
            return {}
        found = {
            label: self.of_column(name, column)
            for label, column in zip(variable.labels, variable.elements, strict=True)
        }
        self._refuse_other_baseline(name, set(self.present(chain(*found.values()))))
        return found | {name: ["b"] * self.from_brms}

    def _refuse_centred(self, intercept: str) -> None:
        have = set(self.present([intercept, "b_Intercept", "Intercept"]))
        if (
            self.from_brms
            and self.terms
            and have == {"Intercept"}
            and intercept not in self.targets
        ):
            raise InputError(
                "brms's Intercept is that of the centred predictors, and the trace has no "
                "b_Intercept; save it too, or if this one is not centred, say so with "
                f"--rename Intercept={intercept}"
            )

    def _refuse_other_baseline(self, vector: str, expected: set[str]) -> None:
        for each in (each for each in self.coding.predictors if each.levels):
            first, *others = (self.present(self.of(vector, each.name, k)) for k in each.levels)
            level, name = quoted(each.levels[0]), quoted(each.name)
            if strangers := [text for text in first if text not in expected]:
                raise InputError(
                    f"the trace has a weight, {strangers[0]}, for {level}, which is the baseline "
                    f"of {name} here, so its weights mean something else; fit it with that "
                    "baseline, or give the data as indicator columns of your own"
                )
            have = [*map(bool, (first, *others))]
            if not each.baseline and any(have) and not all(have) and vector not in self.targets:
                raise InputError(
                    f"the trace takes {quoted(each.levels[have.index(False)])} as the baseline of "
                    f"{name}, but here each level has a weight; give both models an intercept, "
                    "or neither"
                )
