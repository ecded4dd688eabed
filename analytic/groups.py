"""Groups side by side, with no pooling: each has its own copy of a scenario's unknowns.

The groups share nothing, so the posterior is the product of theirs, and so is the evidence.
"""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from bayesbook.analytic.errors import InputError
from bayesbook.analytic.pooling import ByGroup
from bayesbook.analytic.posterior import Points, Posterior, Reference
from bayesbook.analytic.priors.assignment import Names, StatedPriors
from bayesbook.analytic.priors.base import Prior
from bayesbook.analytic.priors.distributions import Distribution, Frozen
from bayesbook.analytic.priors.model_prior import Priors
from bayesbook.analytic.problem import Problem, Scenario
from bayesbook.analytic.rows import Array, Rows
from bayesbook.analytic.solvers import dispatch
from bayesbook.analytic.unknowns import Arrays, Values, Variable, spelled

DIMENSION = "group"
MOST_GROUPS = 500
POSITIVE_DIFFERENCE = "difference > 0"
METHODS: tuple[Reference, ...] = "closed-form", "quadrature", "importance"


def in_group[T](group: str, by_label: Mapping[str, T]) -> dict[str, T]:
    """
    >>> in_group("A", {"mu": 1, "theta[red]": 2})
    {'mu[A]': 1, 'theta[A, red]': 2}
    """
    split = ((*label.partition("["), value) for label, value in by_label.items())
    return {
        f"{name}[{group}{f', {rest}' if rest else ']'}": value for name, _, rest, value in split
    }


def of_group[T](group: str, labels: Collection[str], by_label: Mapping[str, T]) -> dict[str, T]:
    """The inverse of `in_group`, for those of one group's `labels` that are there."""
    own = in_group(group, {label: label for label in labels})
    return {label: by_label[outer] for outer, label in own.items() if outer in by_label}


def _stacked[V: Variable](variables: Sequence[V], groups: Sequence[str]) -> tuple[V, ...]:
    return tuple(replace(each, coords={DIMENSION: groups, **each.coords}) for each in variables)


@dataclass(frozen=True, eq=False)
class GroupPriors(Priors):
    """The priors of all groups. A joint prior ties together only the unknowns of one."""

    parts: Mapping[str, Priors]
    common: Priors
    """Those of a group that no prior names, such as one that a later batch adds."""

    @classmethod
    def of(cls, parts: Mapping[str, Priors], common: Priors) -> GroupPriors:
        unknowns = _stacked(common.unknowns, tuple(parts))
        priors = {k: p for group, part in parts.items() for k, p in in_group(group, part).items()}
        by_label = {label: priors[label] for each in unknowns for label in each.labels}
        return cls(
            unknowns, by_label, {k: (k, prior) for k, prior in by_label.items()}, parts, common
        )

    def replaced(self, **priors: Prior) -> GroupPriors:
        return self.of(
            {g: p.replaced(**of_group(g, p, priors)) for g, p in self.parts.items()}, self.common
        )

    def log_densities(self, values: Values) -> dict[str, Array]:
        each = (in_group(g, p.log_densities(of_group(g, p, values))) for g, p in self.parts.items())
        return {label: density for part in each for label, density in part.items()}

    def draw(self, rng: np.random.Generator, size: int) -> Arrays:
        each = (in_group(group, part.draw(rng, size)) for group, part in self.parts.items())
        return Arrays(self.unknowns, {label: x for part in each for label, x in part.items()})

    def texts(self, free: bool = False) -> dict[str, str]:
        each = {group: part.texts(free) for group, part in self.parts.items()}
        texts = self.common.texts(free)
        if free:
            texts = {
                k: text
                for k, text in texts.items()
                if any(own.get(k) == text for own in each.values())
            }
        common = texts.copy()
        for group, own in each.items():
            texts |= in_group(group, {k: text for k, text in own.items() if common.get(k) != text})
        return texts


@dataclass(frozen=True, kw_only=True)
class Grouped(Scenario[ByGroup[Any]]):
    """A copy of the scenario `one` for each of the `groups`."""

    one: Scenario[Any]
    groups: tuple[str, ...]

    def priors(self, rows: Rows, *layers: StatedPriors) -> GroupPriors:
        """A prior is for every group, unless it names one: `theta[A]`."""
        names = Names(self.one.unknowns_of(rows)).labels
        meanings: dict[str, tuple[str | None, str]] = {name: (None, name) for name in names}
        for group in self.groups:
            meanings |= in_group(group, {name: (group, name) for name in names})
        each: dict[str | None, list[dict[str, Prior | str]]] = {k: [] for k in (None, *self.groups)}
        for layer in layers:
            meant: dict[str | None, dict[str, Prior | str]] = {}
            for typed, prior in layer.items():
                whose, name = meanings[spelled(typed, meanings, "this model has no unknown called")]
                meant.setdefault(whose, {})[name] = prior
            for whose, own in each.items():
                own += [meant.get(None, {}), meant.get(whose, {}) if whose else {}]
        common = self.one.priors(rows, *each[None])
        parts = {
            k: common if each[k] == each[None] else self.one.priors(rows, *each[k])
            for k in self.groups
        }
        return GroupPriors.of(parts, common)

    def __post_init__(self) -> None:
        """`one` has been checked."""


def grouped(one: Scenario[Any], rows: Rows) -> Grouped:
    """The scenario for the groups of these rows."""
    groups, defaults = rows.groups, one.priors(rows)
    unknowns = defaults.unknowns
    if len(groups) > MOST_GROUPS:
        raise InputError(
            f"{one.name} takes at most {MOST_GROUPS} groups, got {len(groups):,}; "
            "merge some, or use hierarchical-normal or hierarchical-binomial"
        )

    def own(group: str, values: Values) -> Arrays:
        return Arrays(unknowns, of_group(group, defaults, values))

    def summarise(rows: Rows) -> ByGroup[Any]:
        each = each_group(rows)
        return ByGroup(one.summarise(each[group]) if group in each else None for group in groups)

    def log_likelihood(values: Values, data: ByGroup[Any]) -> Array:
        each = {
            k: Problem(one, defaults, part)
            for k, part in zip(groups, data, strict=True)
            if part is not None
        }.items()
        return np.sum([part.log_likelihood(own(group, values)) for group, part in each], axis=0)

    def observation(values: Values, x: Array, group: int, **given: Array) -> Frozen:
        return one.observation(own(groups[group], values), x, **given)

    return Grouped(
        **{
            name: getattr(one, name)
            for name in ("name", "outcome", "reads", "example", "example_priors")
        },
        one=one,
        groups=groups,
        unknowns=_stacked(unknowns, groups),
        summarise=summarise,
        log_likelihood=log_likelihood,
        observation=observation,
        solve=lambda priors, data: _solve(_problems(one, priors, data), groups),
    )


def ungrouped(scenario: Scenario[Any]) -> Scenario[Any]:
    """The scenario of which each group has a copy, or else this one."""
    return scenario.one if isinstance(scenario, Grouped) else scenario


def each_group(rows: Rows) -> dict[str, Rows]:
    """The rows of each group that has any, as a table of their own."""
    return {
        rows.groups[part.conditions()["group"]]: replace(part, group=None, groups=())
        for _, part in rows.by_group()
    }


def parts(problem: Problem) -> dict[str, Problem]:
    """The problem of each group that has rows; none unless the scenario is `Grouped`."""
    if not isinstance(problem.scenario, Grouped):
        return {}
    return _problems(problem.scenario.one, problem.priors, problem.data)


def require_rows(problem: Problem) -> None:
    if isinstance(scenario := problem.scenario, Grouped) and (
        empty := {*scenario.groups} - {*parts(problem)}
    ):
        raise InputError(f"the group {min(empty)!r} has no observations; delete its rows")


def differences(priors: Priors, groups: Sequence[str]) -> dict[str, str]:
    """What is asked of any two groups: how much they differ, and whether the second is higher."""
    own = (
        each for each in priors.unknowns if [*map(tuple, each.coords.values())] == [tuple(groups)]
    )
    if len(groups) != 2 or not (
        unknown := next((each for each in own if each.role != "noise"), None)
    ):
        return {}
    first, second = unknown.labels
    if (first not in priors.free and second not in priors.free) or "`" in first + second:
        return {}
    return {"difference": f"`{second}` - `{first}`", POSITIVE_DIFFERENCE: POSITIVE_DIFFERENCE}


def _problems(one: Scenario[Any], priors: Priors, data: ByGroup[Any]) -> dict[str, Problem]:
    assert isinstance(priors, GroupPriors)
    each = zip(priors.parts.items(), data, strict=True)
    return {k: Problem(one, own, summary) for (k, own), summary in each if summary is not None}


def _solve(problems: Mapping[str, Problem], groups: Sequence[str]) -> Posterior:
    solved = {}
    for group, problem in problems.items():
        try:
            solved[group] = dispatch.solve(problem)
        except InputError as error:
            raise InputError(f"in the group {group!r}, {error}") from None
        if failure := solved[group].failure:
            return Posterior.none(f"in the group {group!r}, {failure}")
    factors = [_renamed(group, posterior) for group, posterior in solved.items()]
    marginals = {label: each for factor in factors for label, each in factor.marginals.items()}
    variables = _stacked(next(iter(problems.values())).priors.unknowns, groups)

    def joint(rng: np.random.Generator, size: int) -> Points:
        return Points.equal({k: x for each in factors for k, x in each.draw(rng, size).items()})

    def predictive(x: Array, group: int, **given: Array) -> Distribution:
        if not (own := solved[groups[group]].predictive):
            raise InputError(f"all is known of the group {groups[group]!r}; predict for the others")
        return own(x, **given)

    return Posterior(
        {k: marginals[k] for each in variables for k in each.labels if k in marginals},
        sum(each.log_evidence for each in factors),
        predictive,
        joint,
        max((each.reference for each in factors), key=METHODS.index),
        error=max(each.error for each in factors),
        ess=min(each.ess for each in factors),
        restricted=lambda labels: [each for each in factors if each.marginals.keys() & labels],
    )


def _renamed(group: str, posterior: Posterior) -> Posterior:
    def joint(rng: np.random.Generator, size: int) -> Points:
        points = posterior.points(rng, size)
        return Points(in_group(group, points.values), points.weights)

    marginals = in_group(group, posterior.marginals)
    return replace(posterior, marginals=marginals, joint=joint if posterior.joint else None)
