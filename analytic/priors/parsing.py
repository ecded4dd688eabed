"""Reading prior text such as `Truncated(Normal(0.5, 0.1), lower=0.4)`. It is never evaluated."""

import ast
import warnings
from collections.abc import Callable
from contextlib import suppress
from itertools import accumulate
from math import inf

from bayesbook.analytic.errors import InputError, nearest
from bayesbook.analytic.priors import (  # noqa: F401  (declaring a family makes it known)
    covariance,
    dirichlet,
    families,
)
from bayesbook.analytic.priors.base import FAMILIES, Prior, plain

LONGEST = 10_000
DEEPEST = 8
OTHER_NAMES = {
    "gaussian": "Normal",
    "t": "StudentT",
    "doubleexponential": "Laplace",
    "centered": "Centred",
}
STANS_ORDER = {"SkewNormal": "mu, sigma, alpha", "Pareto": "m, alpha"}


def parse(text: str) -> Prior:
    """The prior that `text` spells.

    >>> parse("gamma(2, beta=1/4)")
    Gamma(alpha=2.0, beta=0.25)
    """
    prior = _parsed(
        text, lambda tree: _read(ast.Call(tree, [], []) if isinstance(tree, ast.Name) else tree)
    )
    if not isinstance(prior, Prior):
        raise InputError(f"cannot read the prior {text[:80]!r}; write it like Normal(0, 10)")
    return prior


def parse_number(text: str) -> float | None:
    """A number or a fraction such as 1/3; None if it is neither."""
    with suppress(InputError):
        return _parsed(text, _number)
    return None


def _parsed[T](text: str, read: Callable[[ast.expr], T]) -> T | None:
    if len(text) > LONGEST:
        raise InputError(f"prior text is limited to {LONGEST:,} characters, got {len(text):,}")
    if max(accumulate((c in "([{") - (c in ")]}") for c in text), default=0) > DEEPEST:
        raise InputError(f"prior text may nest {DEEPEST} brackets deep; flatten the Mixtures")
    try:
        with warnings.catch_warnings(action="ignore", category=SyntaxWarning):
            return read(ast.parse(text.strip().replace("−", "-"), mode="eval").body)
    except InputError:
        raise
    except SyntaxError, ValueError, ArithmeticError, RecursionError, MemoryError:
        return None


def _read(node: ast.expr) -> object:
    match node:
        case ast.Call(func=ast.Name(name) | ast.Attribute(ast.Name("pm"), name)):
            family = _family(name)
            if node.args and name != (ours := family.__name__) and ours in STANS_ORDER:
                raise InputError(
                    f"Stan's {name} takes ({STANS_ORDER[ours]}), and PyMC's is "
                    f"{family.signature().partition(')')[0]}); name each parameter, as alpha=4"
                )
            named = {str(keyword.arg): _read(keyword.value) for keyword in node.keywords}
            if len(named) < len(node.keywords):
                raise InputError(f"a parameter of {name} is given twice; keep one")
            return family(*map(_read, node.args), **named)
        case ast.List(items) | ast.Tuple(items):
            return [_read(item) for item in items]
        case ast.Dict(keys, values):
            return [(_key(key), _read(value)) for key, value in zip(keys, values, strict=True)]
    return _number(node)


def _key(node: ast.expr | None) -> str:
    """The name in {red: 1}, {"New York": 1} or {6: 1}."""
    match node:
        case ast.Constant(str() as text) | ast.Name(text):
            return text
    return ast.unparse(node) if node else ""


def _number(node: ast.expr) -> float:
    match node:
        case ast.Constant(int() | float() as value) if not isinstance(value, bool):
            return float(value)
        case ast.Name("inf" | "Inf"):
            return inf
        case ast.UnaryOp(ast.USub() | ast.UAdd() as sign, operand):
            return -_number(operand) if isinstance(sign, ast.USub) else _number(operand)
        case ast.BinOp(top, ast.Div(), bottom):
            return _number(top) / _number(bottom)
    raise InputError(
        f"a prior's parameters must be plain numbers, got {ast.unparse(node)[:80]}; "
        "prior text is not run as code, so write the value itself"
    )


def _family(name: str) -> type[Prior]:
    for known, family in FAMILIES.items():
        if plain(known) == plain(name) or known == OTHER_NAMES.get(plain(name)):
            return family
    raise InputError(f"there is no family of priors called {name}; {nearest(name, FAMILIES)}")
