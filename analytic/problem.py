"""A scenario says how data arise; a problem is a scenario with its data and its priors."""

import hashlib
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from bayesbook.analytic.errors import InputError
from bayesbook.analytic.pooling import statistics
from bayesbook.analytic.posterior import Posterior
from bayesbook.analytic.priors.assignment import StatedPriors, assign
from bayesbook.analytic.priors.distributions import Frozen, log_density
from bayesbook.analytic.priors.model_prior import Priors
from bayesbook.analytic.rows import Array, Extra, Outcome, Rows
from bayesbook.analytic.solvers.starting_points import Guess, guesses
from bayesbook.analytic.unknowns import Unknown, Values, resolved

type Example = Rows | ArrayLike | Mapping[str, ArrayLike]


def _all_rows(rows: Rows) -> Any:
    return rows


@dataclass(frozen=True, kw_only=True)
class Scenario[Data]:
    """The functions that make up one kind of model. `Data` is its summary of the rows.

    Each takes m values of the unknowns at once: `values["mu"]` is (m,), `values["weights"]` is
    (d, m), and the predictors x are (n, d). A function that builds a PyMC model may be given as
    "module:name", which is imported only to sample.
    """

    name: str
    unknowns: Sequence[Unknown] | Callable[[Rows], Sequence[Unknown]]
    observation: Callable[..., Frozen]
    """Given values and x, an outcome's SciPy distribution, whose parameters broadcast to (n, m).

    The rows' `trials`, `exposure` and `se` come as keywords (n, 1), where the data have them. Rows
    come one group at a time, with its place as `group`.
    """
    likelihood: Callable[[Mapping[str, Any], Any], object] | None = None
    """The same as a PyMC `.dist`, of tensors without the axis m. It stands in for a `model`."""
    example: Example | Callable[[], Example]
    """The outcomes, or a dict of columns with the outcomes as "y"."""

    # The rest is optional.
    outcome: Outcome = "real"
    predictors: bool = False
    equation: str = ""
    """The model as a result states it. `api/description.py` has the fields that it may use."""
    reads: Sequence[Extra] = ()
    """The extra columns that it deals with itself. Any scenario takes `counts`, as repeated rows,
    and one without predictors takes `group`, as a copy of itself for each."""
    example_priors: StatedPriors = field(default_factory=dict)
    summarise: Callable[[Rows], Data] = _all_rows
    log_likelihood: Callable[[Values, Data], Array] | None = None
    """Of all the data: (m,). Without it, the observation's log density is summed over the rows."""
    model: str | Callable[[Priors, Data], object] | None = None
    plain: str | Callable[[Priors, Rows], object] | None = None
    """The model with one term a row, if `model` is not that."""
    solve: Callable[[Priors, Data], Posterior | None] = lambda priors, data: None
    """The posterior under the priors that allow a shortcut, else None."""
    require_proper: Callable[[Priors, Data], None] = lambda priors, data: None
    """Refuses priors and data that leave the posterior improper."""
    least_squares: Callable[[Data], Array | None] = lambda data: None
    """Rows [A b] with log-likelihood ≈ −½‖Aθ − b‖²/sigma², which tell searches where to start."""
    estimates: Callable[[Problem], Mapping[str, Mapping[str, float] | None]] = lambda problem: {}
    """Point estimates to show beside the posterior, by name."""
    complete: Callable[[Priors, Values, np.random.Generator], Values] = lambda _, draws, rng: draws
    """Adds draws of any unknown that the PyMC model sums out."""

    def __post_init__(self) -> None:
        if not (self.model or self.likelihood):
            raise InputError(f"{self.name} needs its PyMC side; give a likelihood, or a model")
        if self.summarise is not _all_rows and not (self.log_likelihood and self.model):
            raise InputError(
                f"{self.name} summarises its rows, so give a log_likelihood and a model"
            )
        if not callable(self.unknowns) and any(each.role == "weights" for each in self.unknowns):
            object.__setattr__(self, "predictors", True)

    def unknowns_of(self, rows: Rows) -> tuple[Unknown, ...]:
        declared = self.unknowns(rows) if callable(self.unknowns) else self.unknowns
        return resolved(declared, rows.columns)

    def example_rows(self) -> Rows:
        example = self.example() if callable(self.example) else self.example
        if isinstance(example, Rows):
            return example
        return Rows.of(**example) if isinstance(example, Mapping) else Rows.of(example)

    def priors(self, rows: Rows, *layers: StatedPriors) -> Priors:
        """The default priors for these rows, with these laid over them."""
        return assign(self.unknowns_of(rows), *layers, x=rows.x)

    def problem(self, rows: Rows, *priors: StatedPriors) -> Problem:
        return Problem(self, self.priors(rows, *priors), self.summarise(rows))


@dataclass(frozen=True, eq=False)
class Problem:
    """All that both routes are given. Its methods take m values of the unknowns that are free."""

    scenario: Scenario[Any]
    priors: Priors
    data: Any
    outcomes: Array | None = None
    """In their order. They only tell data with equal summaries apart, for `rng`."""

    def observation(self, values: Values, rows: Rows) -> Frozen:
        """The outcome's distribution at n rows of one group: (n, m)."""
        every = self.priors.complete(values)
        outcome = self.scenario.observation(every, rows.x, **rows.conditions(1))
        shape = (len(rows), *every.size)
        if not hasattr(outcome, "dist") or np.shape(outcome.support()[0]) == shape:
            return outcome
        stretched = [np.broadcast_to(p, shape) for p in (*outcome.args, *outcome.kwds.values())]
        named = dict(zip(outcome.kwds, stretched[len(outcome.args) :], strict=True))
        return outcome.dist(*stretched[: len(outcome.args)], **named)

    def log_likelihood(self, values: Values) -> Array:
        every, rows = self.priors.complete(values), self.data
        if self.scenario.log_likelihood:
            return self.scenario.log_likelihood(every, self.data)
        total, step = np.zeros(every.size), max(2**20 // np.prod(every.size, dtype=int), 1)
        ones = np.ones_like(every.size, int)
        for block in (rows[start : start + step] for start in range(0, len(rows), step)):
            outcome = self.scenario.observation(every, block.x, **block.conditions(*ones))
            total += log_density(outcome, block.y.reshape(-1, *ones)).sum(axis=0)
        return total

    def log_joint(self, values: Values) -> Array:
        """log likelihood + log prior: (m,)."""
        every = self.priors.complete(values)
        log_prior = sum(self.priors.log_densities(every).values())
        return np.asarray(self.log_likelihood(every) + log_prior)

    @cached_property
    def table(self) -> Array | None:
        return self.scenario.least_squares(self.data)

    @cached_property
    def guesses(self) -> list[Guess]:
        """Rough places of the posterior's modes, the most promising first."""
        n = 0 if self.table is None else getattr(self.data, "n", 0)
        return guesses(self.priors, self.table, n, self.log_joint)

    @cached_property
    def _entropy(self) -> int:
        digest = hashlib.sha256(repr((self.scenario.name, self.priors.texts())).encode())
        numbers = statistics(self.data).values() or [
            np.array(repr(getattr(self.data, "__dict__", self.data)))
        ]
        for each in (*numbers, *([] if self.outcomes is None else [self.outcomes])):
            digest.update(each.tobytes())
        return int.from_bytes(digest.digest())

    def rng(self, seed: int) -> np.random.Generator:
        """Random numbers that repeat, and that no other problem gets from the same seed."""
        return np.random.default_rng([seed, self._entropy])
