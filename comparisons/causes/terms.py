"""A posterior's log density as a sum of named terms, each of which a mistake could change."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from bayesbook.analytic.bounds import REAL, Bounds
from bayesbook.analytic.priors.base import Joint, Prior
from bayesbook.analytic.priors.distributions import Distribution, log_density
from bayesbook.analytic.priors.joint import is_structural
from bayesbook.analytic.priors.known import Known
from bayesbook.analytic.problem import Problem
from bayesbook.analytic.rows import Array, Rows
from bayesbook.analytic.unknowns import Unknown, Values

MOST_ROWS = 100_000


@dataclass(frozen=True, eq=False, kw_only=True)
class Term:
    """`log_density(values)` takes m values of the free unknowns, and gives (m,)."""

    name: str
    log_density: Callable[..., Array]
    sd: str | None = None
    """What its sd is called, if `log_density` can make that `factor` · sd^`power`."""


@dataclass(frozen=True, eq=False, kw_only=True)
class PriorTerm(Term):
    """The prior of one variable."""

    labels: Sequence[str]
    priors: Mapping[str, Prior] = field(default_factory=dict)
    """By label, where they are known as families with fixed parameters."""
    under: Callable[[Values, Mapping[str, Prior]], Array] = lambda values, priors: independent(
        values, priors
    )
    """The term with other `priors`."""
    log_jacobian: Callable[[Values], Array] | None = None
    """Of the map from the unconstrained values that samplers work with."""
    centring: tuple[tuple[str, float], ...] = ()
    """For an intercept, each weight's label and minus its predictor's mean."""


@dataclass(frozen=True, eq=False, kw_only=True)
class LikelihoodTerm(Term):
    """If it has `y`, its `log_density` also takes another `y`, other `x`, and the `rows` to use."""

    y: Array | None = None
    x: Mapping[str, Array] = field(default_factory=dict)
    trials: Array | float = 1.0


@dataclass(frozen=True, eq=False)
class Terms:
    """All the terms, and the range of each free unknown."""

    priors: Sequence[PriorTerm]
    likelihoods: Sequence[LikelihoodTerm]
    bounds: Mapping[str, Bounds]
    cost: int = 1
    """About how many numbers one evaluation reads."""
    draw_prior: Callable[[np.random.Generator, int], Values] | None = None


@dataclass(frozen=True, eq=False)
class Evaluated:
    """Each term at some points, computed once for all the mistakes that leave it as it is."""

    terms: Terms
    values: Values

    @cached_property
    def each(self) -> dict[Term, Array]:
        every = (*self.terms.priors, *self.terms.likelihoods)
        return {term: term.log_density(self.values) for term in every}

    def total(self, changed: Mapping[Term, Array | float] | None = None) -> Array:
        """The log density with some terms changed, and −∞ where it cannot be computed."""
        total = sum(
            {**self.each, **(changed or {})}.values(), 0.0 * next(iter(self.values.values()))
        )
        return np.where(np.isfinite(total), total, -np.inf)


def independent(values: Values, priors: Mapping[str, Prior]) -> Array:
    return np.asarray(sum(prior.logpdf(values[label]) for label, prior in priors.items()))


def _log_jacobian(bounds: Mapping[str, Bounds]) -> Callable[[Values], Array] | None:
    def log_jacobian(values: Values) -> Array:
        return np.asarray(sum(b.bounded(b.unbounded(values[k]))[1] for k, b in bounds.items()))

    return log_jacobian if set(bounds.values()) != {REAL} else None


def of_marginals(marginals: Mapping[str, Distribution]) -> Terms:
    """A reference that is only a distribution for each unknown has no prior or likelihood apart."""
    bounds = {label: Bounds(*map(float, each.support())) for label, each in marginals.items()}

    def term(label: str) -> PriorTerm:
        return PriorTerm(
            name=label,
            labels=[label],
            log_density=lambda values: log_density(marginals[label], values[label]),
            log_jacobian=_log_jacobian({label: bounds[label]}),
        )

    return Terms([*map(term, marginals)], [], bounds)


def _misread(values: Values, sds: Sequence[str], power: float, factor: float) -> Values:
    if power == factor == 1:
        return values
    return {k: factor * x**power if k in sds else x for k, x in values.items()}


def of_problem(problem: Problem, rows: Rows | None) -> Terms:
    """A scenario's terms. Without the `rows`, no mistake in the data can be tried."""
    priors = problem.priors
    bounds = {label: prior.support() for label, prior in priors.free.items()}

    def prior_term(unknown: Unknown) -> PriorTerm:
        def under(values: Values, own: Mapping[str, Prior]) -> Array:
            if not any(isinstance(prior, Joint) for prior in own.values()):
                return independent(values, own)
            every = priors.replaced(**own).log_densities(values).items()
            return np.asarray(sum(x for k, x in every if k.partition("[")[0] == unknown.name))

        def log_prior(values: Values, power: float = 1, factor: float = 1) -> Array:
            return under(_misread(values, ["tau"], power, factor), own)

        own = {label: priors[label] for label in unknown.labels if label in priors.free}
        centred = rows is not None and unknown.role == "intercept"
        means = rows.x.mean(axis=0).tolist() if rows is not None and centred else []
        return PriorTerm(
            name=unknown.name,
            labels=[*own],
            priors=own,
            log_density=log_prior,
            sd="tau" if "tau" in bounds and any(map(is_structural, own.values())) else None,
            under=under,
            log_jacobian=_log_jacobian({label: bounds[label] for label in own}),
            centring=tuple((k, -m) for k, m in zip(priors.labels("weights"), means, strict=False)),
        )

    sds, given = priors.labels("noise"), rows
    known_sds = {k: priors.known[k] for k in sds if k in priors.known}

    def log_likelihood(
        values: Values,
        power: float = 1,
        factor: float = 1,
        y: Array | None = None,
        x: Mapping[str, Array] | None = None,
        rows: Array | None = None,
    ) -> Array:
        changed = problem
        if known_sds and not power == factor == 1:
            known = {label: Known(factor * sd**power) for label, sd in known_sds.items()}
            changed = replace(changed, priors=priors.replaced(**known))
        if given is not None and not (y is None and x is None and rows is None):
            other = given if y is None else replace(given, y=y)
            other = replace(other, x=np.transpose([*x.values()])) if x else other
            other = other if rows is None else other[rows]
            changed = replace(changed, data=problem.scenario.summarise(other))
        return changed.log_likelihood(_misread(values, sds, power, factor))

    likelihood = LikelihoodTerm(
        name=rows.name if rows else "y",
        log_density=log_likelihood,
        sd=next(iter(sds), "").partition("[")[0] or None,
        y=rows.y if rows else None,
        x=dict(zip(rows.columns, rows.x.T, strict=True)) if rows else {},
        trials=rows.column("trials") if rows else 1.0,
    )
    return Terms(
        [prior_term(each) for each in priors.unknowns if priors.free.keys() & each.labels],
        [likelihood],
        bounds,
        len(bounds) + (len(problem.data) if isinstance(problem.data, Rows) else 0),
        priors.draw if priors.proper else None,
    )
