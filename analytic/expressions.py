"""Arithmetic that users type, such as `-intercept / weights[dose]`. It is parsed, and never run."""

import ast
import re
import warnings
from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from scipy import special

from bayesbook.analytic.errors import InputError, nearest
from bayesbook.analytic.rows import Array

LONGEST = 1000
COMPARISONS = {
    "Lt": np.less,
    "LtE": np.less_equal,
    "Gt": np.greater,
    "GtE": np.greater_equal,
    "Eq": np.equal,
    "NotEq": np.not_equal,
    "And": np.logical_and,
    "Or": np.logical_or,
    "Not": np.logical_not,
}
OPERATORS = COMPARISONS | {
    "Add": np.add,
    "Sub": np.subtract,
    "Mult": np.multiply,
    "Div": np.divide,
    "Pow": np.power,
    "USub": np.negative,
    "UAdd": np.positive,
}
FUNCTIONS = {
    **{name: getattr(np, name) for name in ("log", "log2", "log10", "log1p", "exp", "sqrt")},
    **{name: getattr(np, name) for name in ("abs", "sin", "cos")},
    "logit": special.logit,
    "expit": special.expit,
    "invlogit": special.expit,
    "min": np.minimum,
    "max": np.maximum,
}
# A name in backticks, or an element whose index may be any text, with brackets of its own.
_QUOTED = re.compile(r"`([^`]+)`|(\w+\s*\[(?:[^\[\]]|\[[^\[\]]*\])*\])")

type Expression = Call | str | float
"""A call, a name or a number."""


@dataclass(frozen=True)
class Call:
    """An operator or a function, with its operands and any numbers that it takes by keyword."""

    function: str
    operands: tuple[Expression, ...]
    options: tuple[tuple[str, Expression], ...] = ()


def parse(text: str, resolve: Callable[[str], str] = str, more: Collection[str] = ()) -> Expression:
    """`resolve` checks and respells each name, and `more` lists further functions.

    >>> parse("2 * theta[New York]")
    Call(function='Mult', operands=(2.0, 'theta[New York]'), options=())
    """
    if len(text) > LONGEST:
        raise InputError(f"an expression may have {LONGEST:,} characters, got {len(text):,}")
    quoted: dict[str, str] = {}

    def set_aside(match: re.Match[str]) -> str:
        quoted[stand_in := f"__name{len(quoted)}__"] = match[1] or match[2]
        return stand_in

    def read(node: ast.expr) -> Expression:
        match node:
            case ast.Constant(int() | float() as value):
                return float(value)
            case ast.Name("TRUE" | "FALSE" as word):
                return float(word == "TRUE")
            case ast.Name() | ast.Attribute() if re.fullmatch(r"[\w.]+", name := ast.unparse(node)):
                return resolve(quoted.get(name, name))
            case ast.UnaryOp(op, operand) if type(op).__name__ in OPERATORS:
                return Call(type(op).__name__, (read(operand),))
            case ast.BinOp(left, op, right) if type(op).__name__ in OPERATORS:
                return Call(type(op).__name__, (read(left), read(right)))
            case ast.BoolOp(op, values):
                return _folded(type(op).__name__, [*map(read, values)])
            case ast.Compare(left, ops, others) if {type(o).__name__ for o in ops} <= {*OPERATORS}:
                pairs = zip(ops, pairwise(map(read, [left, *others])), strict=True)
                return _folded("And", [Call(type(op).__name__, pair) for op, pair in pairs])
            case ast.Call(ast.Name(name) | ast.Attribute(ast.Name("np"), name), args, keywords):
                options = tuple((str(each.arg), read(each.value)) for each in keywords)
                return _called(name, [*map(read, args)], options, more)
        raise SyntaxError

    spelling = {"^": "**", "−": "-", "×": "*", "&": " and ", "|": " or "}
    plain = _QUOTED.sub(set_aside, text).translate(str.maketrans(spelling))
    try:
        with warnings.catch_warnings(action="ignore", category=SyntaxWarning):
            return read(ast.parse(plain.strip(), mode="eval").body)
    except InputError:
        raise
    except SyntaxError, ValueError, OverflowError, RecursionError, MemoryError:
        raise InputError(
            f"cannot read {text[:80]!r}; use names, numbers, + - * / **, comparisons, and "
            f"functions such as log, exp, sqrt and logit"
        ) from None


def _called(
    name: str,
    operands: list[Expression],
    options: tuple[tuple[str, Expression], ...],
    more: Collection[str],
) -> Expression:
    if name in more and operands:
        return Call(name, tuple(operands), options)
    if name not in FUNCTIONS and name not in more:
        raise InputError(
            f"there is no function called {name}; {nearest(name, [*FUNCTIONS, *more])}"
        )
    several = name in ("min", "max")
    if options or not operands or several != (len(operands) > 1):
        wanted, form = ("two or more values", "a, b") if several else ("one value", "a")
        raise InputError(f"{name} takes {wanted}; write {name}({form})")
    return _folded(name, operands) if several else Call(name, tuple(operands))


def _folded(function: str, operands: list[Expression]) -> Expression:
    *others, last = operands
    return Call(function, (_folded(function, others), last)) if others else last


def names(expression: Expression) -> Iterator[str]:
    if isinstance(expression, str):
        yield expression
    for operand in expression.operands if isinstance(expression, Call) else ():
        yield from names(operand)


def evaluate(
    expression: Expression,
    values: Mapping[str, Array],
    other: Callable[[Call], Array] | None = None,
) -> Array:
    """True is 1 and false is 0. What is undefined is NaN. `other` computes any further function.

    >>> evaluate(parse("1 < a^2 < 9"), {"a": np.array([1, 2, np.nan])})
    array([ 0.,  1., nan])
    """
    if not isinstance(expression, Call):
        return np.asarray(values[expression] if isinstance(expression, str) else expression, float)
    if other and expression.function not in OPERATORS | FUNCTIONS:
        return other(expression)
    operands = [evaluate(operand, values, other) for operand in expression.operands]
    with np.errstate(all="ignore"):
        result = (OPERATORS | FUNCTIONS)[expression.function](*operands)
    if expression.function in COMPARISONS:
        return np.where(np.isnan(np.broadcast_arrays(*operands)).any(axis=0), np.nan, result)
    return np.asarray(result)
