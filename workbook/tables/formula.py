"""A regression's terms, as in `y ~ a + I(a**2) + a:b`.

formulaic expands the terms and codes their levels. It would run each factor as Python, so those
are parsed and computed here, and handed to it as plain columns.
"""

import json
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from math import prod
from typing import Any, Self

import numpy as np

from bayesbook.analytic import expressions
from bayesbook.analytic.errors import InputError
from bayesbook.analytic.expressions import Call, Expression
from bayesbook.analytic.rows import Array
from bayesbook.tables import limits

LONGEST, MOST_CROSSED, MOST_BASIS = 10_000, 12, 50
FACTORS = "C", "factor"
BASES = "poly", "bs"
LEARNED = (*BASES, "scale", "center")
"""These take numbers from the first table, such as a mean or knots, and keep them for the rest."""
FUNCTIONS = ("I", *FACTORS, *LEARNED)
_SCALE_CALL = "Call(function='scale'"  # how the keys of `learned` start
_EXAMPLE = 'write it like "y ~ a + I(a**2) + a:b", with `backticks` around a name that has spaces'
_REMEDIES = {
    r"\|": "for an intercept that varies by group, use hierarchical-normal with --by",
    r"\boffset\(": "give the exposure itself, not its log, with --exposure",
    r"\bcbind\(": "put the successes left of the ~, and give --trials",
}


@dataclass(frozen=True)
class Formula:
    """Each of the `terms` is a product of factors. `learned` is JSON, and `columns` their names."""

    outcome: str | None
    terms: tuple[tuple[str, ...], ...]
    intercept: bool
    learned: str = "{}"
    columns: tuple[str, ...] = ()

    @classmethod
    def parse(cls, text: str, available: Sequence[str] = ()) -> Self:
        """A dot stands for all of the `available` columns but the outcome.

        >>> Formula.parse("y ~ a * b - 1")
        Formula(outcome='y', terms=(('a',), ('b',), ('a', 'b')), intercept=False, ...)
        """
        import formulaic

        _require_modest(text)
        context = {"__formulaic_variables_available__": [*available]}
        try:
            parsed: Any = formulaic.Formula(_outside_backticks(r"\^", "**", text), _context=context)
        except (formulaic.errors.FormulaicError, SyntaxError, RecursionError) as error:
            cause = str(error).partition("\n")[0].rstrip(".")
            raise InputError(
                f"cannot read the formula {text[:80]!r} ({cause}); {_EXAMPLE}"
            ) from None
        left, right = getattr(parsed, "lhs", []), getattr(parsed, "rhs", parsed)
        outcome, terms = (
            [tuple(map(_text, term.factors)) for term in side] for side in (left, right)
        )
        own = tuple(term for term in terms if term != ("1",))
        return cls(outcome[0][0] if outcome else None, own, ("1",) in terms)

    @classmethod
    def from_dict(cls, saved: Mapping[str, Any]) -> Self:
        terms = tuple(tuple(map(str, term)) for term in saved["terms"])
        outcome = None if saved["outcome"] is None else str(saved["outcome"])
        return cls(
            outcome,
            terms,
            bool(saved["intercept"]),
            str(saved["learned"]),
            tuple(map(str, saved["columns"])),
        )

    def __str__(self) -> str:
        terms = ["0"] * (not self.intercept) + [":".join(term) for term in self.terms]
        return f"{self.outcome or ''} ~ {' + '.join(terms) or 1}".strip()

    @cached_property
    def factors(self) -> dict[str, Expression]:
        return {text: factor(text) for term in self.terms for text in term}

    @property
    def variables(self) -> list[str]:
        """The columns of the table that the terms use."""
        return [
            *dict.fromkeys(k for each in self.factors.values() for k in expressions.names(each))
        ]

    @property
    def categorical(self) -> set[str]:
        """Those that are to be read as labels, even if they hold numbers."""
        calls = (each for each in self.factors.values() if isinstance(each, Call))
        return {k for call in calls if call.function in FACTORS for k in expressions.names(call)}

    @property
    def outcome_variables(self) -> list[str]:
        return [*dict.fromkeys(expressions.names(factor(self.outcome)))] if self.outcome else []

    def with_population_sd(self) -> Self:
        """Return this formula with nothing learned, and with ddof=0 as the default of `scale`."""
        calls = [call for call in json.loads(self.learned) if call.startswith(_SCALE_CALL)]
        return replace(
            self, learned=json.dumps({call: {"ddof": 0} for call in calls if "'ddof'" not in call})
        )

    def outcomes(self, values: Mapping[str, Array]) -> Array:
        """y, from the numbers in the `outcome_variables`."""
        return _computed(expressions.parse(self.outcome or "", more=["I"]), values, {})

    def design(self, inputs: Array, levels: Sequence[Sequence[str]]) -> tuple[Array, Self]:
        """x, from the numbers or the places among their `levels` of the `variables`: (n, p)."""
        import formulaic
        import pandas as pd

        values = dict(zip(self.variables, inputs.T, strict=True))
        labels = {k: each for k, each in zip(self.variables, levels, strict=True) if each}
        learned = json.loads(self.learned, object_hook=_with_whole_keys)
        context: dict[str, object] = {}
        names: dict[str, str] = {}
        widths = {}
        for j, (text, each) in enumerate(self.factors.items()):
            shown = text.replace("`", "")
            if (name := _labelled(each, text, labels)) is not None:
                context[f"f{j}"] = pd.Categorical.from_codes(
                    values[name].astype(int), [*map(str, range(len(labels[name])))]
                )
                suffixes = [f"{name}_{level}" for level in labels[name]]
            else:
                columns = _computed(each, values, learned).reshape(len(inputs), -1)
                context[f"f{j}"] = dict(enumerate(columns.T))
                suffixes = (
                    [f"{shown}_{k + 1}" for k in range(columns.shape[1])]
                    if _is_basis(each)
                    else [shown]
                )
            names |= {f"f{j}[{k}]": suffix for k, suffix in enumerate(suffixes)}
            widths[text] = len(suffixes)
        width = sum(prod(widths[text] for text in term) for term in self.terms)
        limits.require(width, limits.PREDICTORS, "predictors", "the formula", "use fewer terms")
        limits.require(width * len(inputs), limits.CELLS, "cells", "the formula", "use fewer terms")
        stand_ins = {text: f"f{j}" for j, text in enumerate(self.factors)}
        terms = ["1"] * self.intercept + [
            ":".join(map(stand_ins.__getitem__, term)) for term in self.terms
        ]
        matrix = formulaic.model_matrix(
            terms,
            pd.DataFrame(index=range(len(inputs))),
            context=context,
            output="numpy",
            na_action="ignore",
        )
        made = [name.replace("[T.", "[") for name in matrix.model_spec.column_names][
            self.intercept :
        ]
        shown_names = tuple(":".join(names[part] for part in name.split(":")) for name in made)
        x = np.asarray(matrix, dtype=float)[:, int(self.intercept) :]
        return x, replace(self, learned=json.dumps(learned, default=float), columns=shown_names)


def factor(text: str) -> Expression:
    return expressions.parse(text, more=FUNCTIONS)


def _text(parsed: Any) -> str:
    """A factor as it would be typed, without spaces."""
    if parsed.eval_method.value == "lookup" and not parsed.expr.isidentifier():
        return f"`{parsed.expr}`"
    return (
        _outside_backticks(" ", "", parsed.expr)
        if " and " not in parsed.expr and " or " not in parsed.expr
        else str(parsed.expr)
    )


def _outside_backticks(pattern: str, new: str, text: str) -> str:
    return re.sub(f"(`[^`]*`)|{pattern}", lambda match: match[1] or new, text)


def _require_modest(text: str) -> None:
    """Refuse what would be expanded for ever, or into something else than was meant."""
    if len(text) > LONGEST:
        raise InputError(f"a formula may have {LONGEST:,} characters; use a dot for all columns")
    bare = re.sub(r"`[^`]*`", "name", text)
    terms = re.sub(r"\w+\((?:[^()]|\((?:[^()]|\([^()]*\))*\))*\)|\{[^{}]*\}", "call", bare)
    for pattern, remedy in _REMEDIES.items():
        if re.search(pattern, terms if pattern == r"\|" else bare):
            raise InputError(f"the formula {text[:80]!r} has more than fixed terms; {remedy}")
    if power := re.search(r"(\w+)\s*(?:\^|\*\*)\s*(\d+)", terms):
        raise InputError(
            "in a formula, a power crosses terms, and does not raise a column; "
            f"write I(x**{power[2]})"
        )
    if terms.count("~") > 1:
        raise InputError(f"a formula has one ~; {_EXAMPLE}")
    if re.search(r"[-+*/:].*~", terms):
        raise InputError("a formula has one outcome left of the ~; to compute it, write I(a - b)")
    orders = [int(each) for each in re.findall(r"(?:\^|\*\*)\s*(\d{1,9})", terms)]
    if terms.replace("**", "").count("*") > MOST_CROSSED or prod(orders) > 4:
        raise InputError("the formula crosses too many terms; list those that you want, as a + a:b")


def _labelled(expression: Expression, text: str, labels: Mapping[str, Sequence[str]]) -> str | None:
    """The column of labels that a factor is, if it is one."""
    match expression:
        case str(name) | Call("C" | "factor", (str(name),), ()) if name in labels:
            return name
    if texts := labels.keys() & expressions.names(expression):
        raise InputError(f"{text} needs numbers, but {min(texts)} holds labels; use it as it is")
    return None


def _is_basis(expression: Expression) -> bool:
    return isinstance(expression, Call) and expression.function in BASES


def _computed(
    expression: Expression, values: Mapping[str, Array], learned: dict[str, Any]
) -> Array:
    """A factor's column, or the several of a basis. `learned` is filled in where it is blank."""
    from formulaic import transforms

    def other(call: Call) -> Array:
        first, *numbers = call.operands
        options: dict[str, Any] = dict(call.options)
        is_small = [
            isinstance(k, float) and k in range(MOST_BASIS) for k in (*numbers, *options.values())
        ]
        if (
            call.function in FACTORS
            or not all(is_small)
            or (_is_basis(call) and call is not expression)
        ):
            raise InputError(
                f"cannot use {call.function} like this; write C(a), I(a + b), scale(a), center(a), "
                f"poly(a, 2) or bs(a, df=5), with at most {MOST_BASIS - 1} columns"
            )
        x = expressions.evaluate(first, values, other)
        if call.function == "I":
            return x
        options = {k: int(v) for k, v in options.items()} | {
            "_state": learned.setdefault(repr(call), {})
        }
        options |= {"extrapolation": "extend"} if call.function == "bs" else {}
        try:
            with np.errstate(all="ignore"):
                result = transforms.TRANSFORMS[call.function](x, *np.array(numbers, int), **options)
        except (TypeError, ValueError, LookupError) as error:
            raise InputError(
                f"cannot compute {call.function} ({str(error).rstrip('.')}); correct it"
            ) from None
        return np.column_stack([*result.values()]) if call.function == "bs" else np.asarray(result)

    if not [*expressions.names(expression)]:
        raise InputError(f"a term of a formula needs a column; {_EXAMPLE}")
    return expressions.evaluate(expression, values, other)


def _with_whole_keys(saved: Mapping[str, object]) -> dict[object, object]:
    """JSON's keys are text, and those of `poly` are degrees."""
    return {int(k) if k.isdecimal() else k: value for k, value in saved.items()}
