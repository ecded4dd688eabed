"""What the figures are told of a result."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from bayesbook.analytic.posterior import Posterior
from bayesbook.analytic.priors.base import Joint
from bayesbook.analytic.priors.distributions import Distribution, IntervalKind
from bayesbook.analytic.problem import Problem
from bayesbook.analytic.rows import Array, Outcome, Rows
from bayesbook.analytic.unknowns import Values
from bayesbook.comparisons.verdict.draws import Draws
from bayesbook.comparisons.verdict.judgement import Judgement


class Inputs(NamedTuple):
    """A formula's variables (n, p), the `levels` of those that are labels, and their map to x."""

    table: Array
    levels: Mapping[str, Sequence[str]]
    terms: Callable[[Array], Array]


@dataclass(frozen=True)
class Solved:
    """The exact side. Only a scenario has a `problem` and `rows`."""

    posterior: Posterior
    probability: float = 0.95
    kind: IntervalKind = "eti"
    name: str = ""
    problem: Problem | None = None
    rows: Rows | None = None
    earlier: Posterior | None = None
    inputs: Inputs | None = None

    @property
    def outcome(self) -> Outcome:
        return self.problem.scenario.outcome if self.problem else "real"

    @property
    def share(self) -> str:
        return f"{100 * self.probability:g}%"

    @property
    def per_unit(self) -> str:
        """What the outcomes are called once they are divided by their trials or exposure."""
        assert self.rows
        if self.rows.levels or (self.outcome == "flips" and self.rows.groups):
            return "the share seen"
        units = {"trials": " per trial", "exposure": " per unit of exposure"}
        return self.rows.name + "".join(units.get(extra, "") for extra in self.rows.extras)

    def prior(self, label: str) -> Distribution | None:
        """The prior to draw, if this unknown has a density of its own."""
        if self.earlier:
            return self.earlier.marginals.get(label)
        prior = self.problem.priors.get(label) if self.problem else None
        return prior if prior and prior.proper and not isinstance(prior, Joint) else None


@dataclass(frozen=True)
class Sampled:
    """The draws of the sampler `name`. `values` has all chains in one array for each label."""

    name: str
    draws: Draws
    judgement: Judgement
    values: Values
