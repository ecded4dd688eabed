"""The scenarios, by name."""

from importlib import import_module
from typing import Any

from bayesbook.analytic.errors import InputError, nearest
from bayesbook.analytic.problem import Scenario

BUILT_IN = (
    "coin-bias",
    "beta-bernoulli",
    "gaussian-gaussian",
    "linear-regression",
    "logistic-regression",
    "gamma-poisson",
    "poisson-regression",
    "pareto-uniform",
    "dirichlet-multinomial",
    "multivariate-normal",
    "hierarchical-normal",
    "hierarchical-binomial",
)
FIRST_FOUR = BUILT_IN[:4]
SCENARIOS: dict[str, Scenario[Any]] = {
    name: import_module(f"bayesbook.comparisons.{name.replace('-', '_')}").SCENARIO
    for name in BUILT_IN
}


def register(scenario: Scenario[Any]) -> None:
    """Make a scenario known to every command and function."""
    if (name := _spelled(scenario.name)) in BUILT_IN:
        raise InputError(f"{name} is a built-in scenario; give yours another name")
    SCENARIOS[name] = scenario


def _spelled(name: str) -> str:
    return str(name).lower().replace("_", "-")


def find(scenario: str | Scenario[Any]) -> Scenario[Any]:
    """The scenario of this name, however its hyphen and its case are typed."""
    if isinstance(scenario, Scenario):
        return scenario
    if (name := _spelled(scenario)) not in SCENARIOS:
        if not isinstance(scenario, str) or ".py" in name:
            raise InputError("this takes a scenario, and not a model of your own; name one")
        raise InputError(f"there is no scenario called {scenario}; {nearest(name, SCENARIOS)}")
    return SCENARIOS[name]
