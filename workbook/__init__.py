"""Does my sampler give the right posterior? Solve it exactly, sample it, and get a verdict."""

import os
from collections.abc import Callable, Iterator, Mapping
from functools import wraps
from importlib import import_module
from types import FunctionType
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from bayesbook import targets as targets
    from bayesbook.analytic.bounds import POSITIVE as POSITIVE
    from bayesbook.analytic.bounds import UNIT as UNIT
    from bayesbook.analytic.errors import InputError as InputError
    from bayesbook.analytic.problem import Scenario as Scenario
    from bayesbook.analytic.unknowns import Unknown as Unknown
    from bayesbook.api.bayes_factors import compare_priors as compare_priors
    from bayesbook.api.calibrating import calibrate as calibrate
    from bayesbook.api.checking import assert_agrees as assert_agrees
    from bayesbook.api.checking import check as check
    from bayesbook.api.comparing import compare as compare
    from bayesbook.api.mc_dropout import dropout as dropout
    from bayesbook.api.solving import exact as exact
    from bayesbook.comparisons.scenarios import register as register

# Each name is imported on first use, so that `bayesbook exact` never waits for PyMC.
_HOMES = {
    "InputError": "analytic.errors",
    "POSITIVE": "analytic.bounds",
    "Scenario": "analytic.problem",
    "UNIT": "analytic.bounds",
    "Unknown": "analytic.unknowns",
    "assert_agrees": "api.checking",
    "calibrate": "api.calibrating",
    "check": "api.checking",
    "compare": "api.comparing",
    "compare_priors": "api.bayes_factors",
    "dropout": "api.mc_dropout",
    "exact": "api.solving",
    "register": "comparisons.scenarios",
}
__all__ = [*_HOMES, "targets"]


def __getattr__(name: str) -> Any:
    if name == "targets":
        return import_module("bayesbook.targets")
    if name not in _HOMES:
        raise AttributeError(f"module 'bayesbook' has no attribute {name!r}")
    found = getattr(import_module(f"bayesbook.{_HOMES[name]}"), name)
    globals()[name] = _public(found) if isinstance(found, FunctionType) else found
    return globals()[name]


def _public(function: Callable[..., object]) -> Callable[..., object]:
    """Tells an InputError which texts are the caller's, so that none is taken for an option."""
    from bayesbook.analytic.errors import InputError

    @wraps(function)
    def call(*args: object, **keywords: object) -> object:
        __tracebackhide__ = True
        try:
            return function(*args, **keywords)
        except InputError as error:
            error.verbatim = [text for text in _texts([*args, *keywords.values()]) if "--" in text]
            raise

    call.__module__ = __name__  # where pickle looks for it
    return call


def _texts(given: object) -> Iterator[str]:
    if isinstance(given, str | os.PathLike):
        yield str(given)
    elif isinstance(given, Mapping):
        yield from _texts([*given, *given.values()])
    elif isinstance(given, list | tuple):
        yield from (text for each in given for text in _texts(each))


def __dir__() -> list[str]:
    return __all__
