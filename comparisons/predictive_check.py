"""A posterior predictive check: could the fitted model have made data like these?

`residuals.py` has the tests. This module combines them into a finding, and computes a scenario's
residuals. `any_model/replicates.py` computes those of a user's model.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from operator import itemgetter

import numpy as np

from bayesbook.analytic.priors.distributions import Frozen, is_discrete
from bayesbook.analytic.problem import Problem
from bayesbook.analytic.rows import Array, Rows
from bayesbook.analytic.unknowns import Values
from bayesbook.comparisons.residuals import (
    FAMILYWISE_ALPHA,
    LOW_SPREAD_FAULT,
    MIN_ROW_COUNT,
    OUTLIER_FAULT,
    OUTLIERS_TOPIC,
    REPLICATE_COUNT,
    SEED,
    TAILS_FAULT,
    Feature,
    Residuals,
    compute_least_extreme_scores,
)

DRAW_COUNT = 100
MAX_ROW_COUNT = 2000
MAX_GROUP_COUNT = 60
MAX_LISTED_COUNT = 3

# Where the other tests read a sample, every row is screened for outliers under a few draws, and
# the most extreme rows are then tested under all the draws.
SCREENING_DRAW_COUNT = 3
SCREENING_BLOCK_SIZE = 100_000
EXTREME_ROW_COUNT = 50


@dataclass(frozen=True, eq=False)
class PredictiveCheck:
    """The residuals of each checked outcome: an observed variable, or a component of a vector."""

    outcomes: Sequence[Residuals]
    has_unchecked_outcomes: bool = False

    @property
    def worst_outcome(self) -> Residuals:
        """The outcome with the smallest p-value."""
        return min(self.outcomes, key=lambda outcome: outcome.features[0].p_value)

    @cached_property
    def features(self) -> list[Feature]:
        """The tests of all the outcomes, by increasing p-value."""
        features = [
            feature._replace(fault=feature.fault + self._format_names([outcome]))
            for outcome in self.outcomes
            for feature in outcome.features
        ]
        return sorted(features, key=lambda feature: feature.p_value)

    @property
    def faults(self) -> list[str]:
        """The faults whose tests reject after Bonferroni's correction."""
        threshold = FAMILYWISE_ALPHA / len(self.features)
        faults = []
        for outcome in self.outcomes:
            for feature in _select_faults(outcome, threshold):
                scope = "" if feature.topic == OUTLIERS_TOPIC else _format_sample(outcome)
                fault = feature.fault + scope + self._format_names([outcome])
                faults.append((feature.p_value, fault))
        return [fault for _, fault in sorted(faults, key=itemgetter(0))]

    @property
    def row_count(self) -> int:
        """The number of rows checked, in the outcome that has most."""
        return max(len(outcome.rows) for outcome in self.outcomes)

    @property
    def finding(self) -> str:
        """The faults found, or else the topics that were tested with some power."""
        if self.faults:
            return f"the model does not fit, as {'; '.join(self.faults[:MAX_LISTED_COUNT])}"
        outcomes_by_claim = defaultdict(list)
        for outcome in self.outcomes:
            for claim in _format_claims(outcome):
                outcomes_by_claim[claim].append(outcome)
        if not outcomes_by_claim:
            return (
                f"no misfit was found{_format_sample(self.worst_outcome)}, "
                "but the tests have too little power here to rule one out"
            )
        claims = [claim + self._format_names(each) for claim, each in outcomes_by_claim.items()]
        return f"no sign of {'; nor of '.join(claims)}"

    def to_dict(self) -> dict[str, object]:
        return {
            "fits": not self.faults,
            "finding": self.finding,
            "rows": self.row_count,
            "p_values": {feature.fault: feature.p_value for feature in self.features},
        }

    def _format_names(self, outcomes: Sequence[Residuals]) -> str:
        """Return the names of `outcomes` in parentheses, or "" if the model has only one."""
        if len(self.outcomes) == 1 and not self.has_unchecked_outcomes:
            return ""
        return f" ({', '.join(outcome.rows.name for outcome in outcomes)})"


def _select_faults(outcome: Residuals, threshold: float) -> list[Feature]:
    """Return the tests of `outcome` with p < `threshold`, without the artefacts of extreme rows.

    Such rows shift the fitted level and inflate the fitted scale. A sample that lacks them then
    misfits in ways that the data do not, and residuals that are clipped seem to vary too little.
    """
    rejected = [feature for feature in outcome.features if feature.p_value < threshold]
    faults = {feature.fault for feature in rejected}
    if OUTLIER_FAULT not in faults and not faults >= {TAILS_FAULT, LOW_SPREAD_FAULT}:
        return rejected
    if outcome.is_sample:
        return [feature for feature in rejected if feature.is_robust]
    return [feature for feature in rejected if feature.fault != LOW_SPREAD_FAULT]


def _format_sample(outcome: Residuals) -> str:
    """Return the size of the sample that `outcome` holds, or "" if it has all the rows."""
    if not outcome.is_sample:
        return ""
    return f" in a sample of {len(outcome.rows):,} of the {outcome.total_row_count:,} rows"


def _format_claims(outcome: Residuals) -> list[str]:
    """Return the cleared topics of `outcome`, as one phrase for each set of rows that was read."""
    topics_by_scope = defaultdict(list)
    for topic in outcome.cleared_topics:
        scope = _format_sample(outcome)
        if scope and topic == OUTLIERS_TOPIC:
            scope = f" in any of the {outcome.total_row_count:,} rows"
        topics_by_scope[scope].append(topic)
    grouping = " within the groups" if outcome.rows.groups else ""
    claims = []
    for scope, (*leading, last) in topics_by_scope.items():
        topics = f"{', '.join(leading)} or {last}" if leading else last
        claims.append(topics + grouping + scope)
    return claims


def check_scenario_fit(problem: Problem, rows: Rows, draws: Values) -> PredictiveCheck | None:
    """Return the predictive check of `rows` under `draws` of the posterior of `problem`.

    It is None for categories and for flips without predictors, which only repeat their own shares.
    """
    kind = problem.scenario.outcome
    has_only_shares = kind == "flips" and rows.trials is None and not rows.columns
    if has_only_shares or kind == "category" or rows.n < MIN_ROW_COUNT:
        return None
    rng = np.random.default_rng(SEED)
    sample = _sample_rows(rows, rng)
    outcomes = []
    for component in range(len(rows.levels)) if kind == "vector" else [None]:
        outcome = _ScenarioOutcome(problem, problem.priors.complete(draws), component)
        residuals = outcome.compute_residuals(sample, rows.n, rng)
        if residuals.is_sample:
            extremes = outcome.compute_residuals(outcome.find_extreme_rows(rows), rows.n, rng)
            residuals = replace(residuals, extremes=extremes)
        outcomes.append(residuals)
    return PredictiveCheck(outcomes)


@dataclass(frozen=True, eq=False)
class _ScenarioOutcome:
    """The outcome of `problem`, or one `component` of a vector, given each draw in `values`."""

    problem: Problem
    values: Values
    component: int | None

    def compute_residuals(
        self, rows: Rows, total_row_count: int, rng: np.random.Generator
    ) -> Residuals:
        """Return the residuals of `rows`, which are among `total_row_count` observations."""

        def evaluate_group(group_rows: Rows) -> Array:
            distribution = self._build_distribution(self.values, group_rows)
            below, at_or_below = _compute_cdf_limits(distribution, group_rows.y)
            fitted = distribution.mean()
            if not np.isfinite(fitted).all():
                fitted = distribution.median()
            replicates = distribution.rvs(at_or_below.shape, random_state=rng)
            return np.stack(np.broadcast_arrays(below, at_or_below, fitted, replicates), axis=-1)

        rows = self._select_component(rows)
        with np.errstate(all="ignore"):
            arrays = rows.per_group(evaluate_group)
        below, at_or_below, fitted, replicates = np.moveaxis(arrays, -1, 0)
        replicates = replicates[:, :REPLICATE_COUNT]
        component_count = 1 if self.component is None else len(rows.levels)
        parameter_count = len(self.problem.priors.free) // component_count
        return Residuals(
            rows, below, at_or_below, fitted, replicates, total_row_count, parameter_count
        )

    def find_extreme_rows(self, rows: Rows) -> Rows:
        """Return the EXTREME_ROW_COUNT observations of `rows` with the largest residuals."""
        priors = self.problem.priors
        values = priors.complete(
            {label: self.values[label][:SCREENING_DRAW_COUNT] for label in priors.free}
        )

        def screen_group(group_rows: Rows) -> Array:
            magnitudes = []
            for start in range(0, len(group_rows), SCREENING_BLOCK_SIZE):
                block = group_rows[start : start + SCREENING_BLOCK_SIZE]
                limits = _compute_cdf_limits(self._build_distribution(values, block), block.y)
                magnitudes.append(abs(compute_least_extreme_scores(*limits)).mean(axis=1))
            return np.concatenate(magnitudes)

        with np.errstate(all="ignore"):
            magnitudes = self._select_component(rows).per_group(screen_group)
        observations = np.arange(min(EXTREME_ROW_COUNT, rows.n))
        order = np.argsort(-magnitudes)
        cumulative_counts = np.cumsum(rows.column("counts")[order])
        indices = order[np.searchsorted(cumulative_counts, observations, "right")]
        return rows[indices].with_arrays(counts=None)

    def _select_component(self, rows: Rows) -> Rows:
        if self.component is None:
            return rows
        return replace(rows, y=rows.y[:, self.component], name=rows.levels[self.component])

    def _build_distribution(self, values: Values, group_rows: Rows) -> Frozen:
        distribution = self.problem.observation(values, group_rows)
        return distribution if self.component is None else distribution.marginal(self.component)


def _compute_cdf_limits(distribution: Frozen, y: Array) -> tuple[Array, Array]:
    """Return P(Y < y) and P(Y ≤ y), each (n, m), for the outcomes `y` (n,)."""
    at_or_below = distribution.cdf(y[:, None])
    below = distribution.cdf(y[:, None] - 1) if is_discrete(distribution) else at_or_below
    return below, at_or_below


def _sample_rows(rows: Rows, rng: np.random.Generator) -> Rows:
    """Return up to MAX_ROW_COUNT random observations, from up to MAX_GROUP_COUNT random groups."""
    if rows.group is not None:
        groups = np.unique(rows.group)
        if len(groups) > MAX_GROUP_COUNT:
            rows = rows[np.isin(rows.group, rng.choice(groups, MAX_GROUP_COUNT, replace=False))]
    if rows.n <= MAX_ROW_COUNT:
        return rows.expanded()
    observations = np.sort(rng.choice(rows.n, MAX_ROW_COUNT, replace=False))
    indices = np.searchsorted(np.cumsum(rows.column("counts")), observations, "right")
    return rows[indices].with_arrays(counts=None)
