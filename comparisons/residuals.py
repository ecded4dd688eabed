"""Quantile residuals under each posterior draw, and the tests that are made on them.

Under a correct model, the data and one posterior draw θ have the joint distribution of the model.
The residuals Φ⁻¹(F(y | θ)) are then independent standard normals, and independent of θ (Johnson,
2007). So each test has a known null distribution in each draw, provided that its weights depend
only on the predictors and on that same draw. Residuals or fitted values that are pooled over draws
depend on the data, and have no such property.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy import special, stats

from bayesbook.analytic.rows import Array, Rows
from bayesbook.comparisons.curvature import (
    LINE_DIRECTION_COUNT,
    build_directions,
    compute_curve_p_value,
    project_residuals,
)

FITTED = "the fitted value"
OUTLIERS_TOPIC = "outliers"
OUTLIER_FAULT = "there is an outlier"
TAILS_FAULT = "the data reach further into the tails than it allows"
LOW_SPREAD_FAULT = "the data vary less than it allows"
HIGH_SPREAD_FAULT = "the data vary more than it allows"

FAMILYWISE_ALPHA = 0.01  # for all the tests of all the outcomes together
SEED = 0x5EED_C0DE  # not a small integer, with which a caller may have simulated the data
MIN_ROW_COUNT = 3
REPLICATE_COUNT = 30
MAX_PREDICTOR_COUNT = 100
MAX_RESIDUAL = 8.0  # beyond this, a CDF rounds to 1 in double precision

# The tests of skew and of a trend in spread rest on the central limit theorem.
MIN_ASYMPTOTIC_ROW_COUNT = 20
MAX_SQUARED_WEIGHT = 0.2  # the ranks of 20 distinct values reach 0.14

# A statistic's leverage is its variance over the draws, out of a null variance of 1. It is near 1
# where the parameters absorb the misfit, as a free sd absorbs any spread. These limits decide
# which tests a finding may cite, and benchmarks/predictive_check_rates.py measures the result.
MAX_LEVERAGE = 0.6  # 100 draws estimate a leverage of 1 as less than this once in 1,500
MAX_ROW_LEVERAGE = 0.5  # a residual then keeps half of an outlier's distance
MAX_OUTCOME_PROBABILITY = 0.4  # binary outcomes average 0.5 or more
MIN_DEGREES_OF_FREEDOM = 10
MIN_DEGREES_OF_FREEDOM_WITH_FITTED_SCALE = 30  # such a scale limits any z-score to about √df
MIN_OUTLIER_DRAW_FRACTION = 0.05

# These decide only the wording of a rejection: an outlier, or tails that are too heavy throughout.
MAX_OUTLIER_COUNT = 5
REFERENCE_SPACING_COUNT = 20
MAX_GAP_P_VALUE = 0.02


class Feature(NamedTuple):
    """One test: the `fault` that it looks for, and its p-value."""

    fault: str
    p_value: float
    topic: str | None = None
    """What a finding of no misfit calls this test. None if a finding never cites it."""
    has_power: bool = False
    against: str = FITTED
    """The axis along which the residuals show the fault."""
    is_robust: bool = False
    """Whether a sample of rows can show the fault even if other rows have distorted the fit."""


@dataclass(frozen=True, eq=False)
class Residuals:
    """The outcomes of n `rows` under m posterior draws. The arrays are (n, m)."""

    rows: Rows
    below: Array
    """P(Y < y), given the draw."""
    at_or_below: Array
    """P(Y ≤ y), given the draw."""
    fitted: Array
    """The outcome's mean or median, given the draw. It is constant where neither is known."""
    replicates: Array
    """Simulated data for the figure: (n, REPLICATE_COUNT), from as many draws."""
    total_row_count: int
    """The number of rows in the data, of which `rows` may be a sample."""
    parameter_count: int
    """The number of scalar parameters on which the outcomes of all those rows depend."""
    is_simulated: bool = False
    """Whether the probabilities are ranks among simulations, which cannot resolve the tails."""
    extremes: Residuals | None = None
    """If `rows` are a sample, the residuals of the most extreme rows in all the data."""

    @property
    def is_sample(self) -> bool:
        """Whether `rows` are only a part of the data."""
        return len(self.rows) < self.total_row_count

    @cached_property
    def values(self) -> Array:
        """The randomised quantile residuals (Dunn and Smyth, 1996): (n, m)."""
        uniforms = np.random.default_rng([SEED, 1]).random(self.below.shape)
        return _convert_to_scores(self.below + uniforms * (self.at_or_below - self.below))

    @cached_property
    def features(self) -> list[Feature]:
        """All the tests that apply, by increasing p-value."""
        features = [
            _test_level(self),
            _test_spread(self),
            *_test_outliers(self),
            *_test_curvature(self),
            *_test_skew(self),
            *_test_spread_trend(self),
            *_test_group_spreads(self),
        ]
        return sorted(features, key=lambda feature: feature.p_value)

    @property
    def cleared_topics(self) -> tuple[str, ...]:
        """The topics whose every test had the power to show a gross misfit, shortest first."""
        topics = {feature.topic for feature in self.features if feature.topic}
        powerless = {feature.topic for feature in self.features if not feature.has_power}
        return tuple(sorted(topics - powerless, key=len))

    @cached_property
    def spread_scores(self) -> Array:
        """The z-score of the residuals' variance in each draw: (m,)."""
        return _convert_to_scores(_compute_variance_cdf(self.values))

    @cached_property
    def has_enough_rows(self) -> bool:
        """Whether the rows outnumber the parameters by enough for any test to have power."""
        free_fraction = 1 - self.parameter_count / self.total_row_count
        degrees_of_freedom = free_fraction * len(self.rows)
        if self.spread_scores.var() > MAX_LEVERAGE:
            return degrees_of_freedom >= MIN_DEGREES_OF_FREEDOM_WITH_FITTED_SCALE
        return degrees_of_freedom >= MIN_DEGREES_OF_FREEDOM

    def has_power(self, scores: Array) -> bool:
        """Return whether the data, and not the draws, determine a statistic's `scores` (m,).

        The parameters were fitted to all rows, so the leverage in a sample is scaled up to them.
        """
        leverage = scores.var() * self.total_row_count / len(self.rows)
        return self.has_enough_rows and bool(leverage < MAX_LEVERAGE)


def _test_level(residuals: Residuals) -> Feature:
    scores = residuals.values.mean(axis=0) * np.sqrt(len(residuals.rows))
    direction = "higher" if scores.mean() > 0 else "lower"
    return Feature(f"the data lie {direction} than it expects", _average_p_values(scores))


def _test_spread(residuals: Residuals) -> Feature:
    scores = residuals.spread_scores
    is_high = bool(scores.mean() > 0)
    return Feature(
        HIGH_SPREAD_FAULT if is_high else LOW_SPREAD_FAULT,
        _average_p_values(scores),
        "a wrong spread",
        residuals.has_power(scores),
        is_robust=is_high,
    )


def _test_outliers(residuals: Residuals) -> Iterator[Feature]:
    """Yield the test of the largest residual in all rows, combined over draws by Simes's method.

    An outlier inflates a fitted scale, so that the draws of the largest scale would mask it in an
    average of p-values.
    """
    if residuals.is_simulated:
        return
    extremes = residuals.extremes or residuals
    scores = compute_least_extreme_scores(extremes.below, extremes.at_or_below)
    draw_count = scores.shape[1]
    row_p_values = 2 * special.ndtr(-abs(scores).max(axis=0))
    draw_p_values = np.sort(stats.binom.sf(0, residuals.total_row_count, row_p_values))
    fractions = np.arange(1, draw_count + 1) / draw_count
    p_value = (draw_p_values / fractions)[fractions >= MIN_OUTLIER_DRAW_FRACTION].min()
    has_heavy_tails = p_value < FAMILYWISE_ALPHA and not _has_tail_gap(extremes.values)
    fault = TAILS_FAULT if has_heavy_tails else OUTLIER_FAULT

    sample_scores = compute_least_extreme_scores(residuals.below, residuals.at_or_below)
    row_leverage = max(scores.var(axis=1).max(), sample_scores.var(axis=1).max())
    outcome_probability = (residuals.at_or_below - residuals.below).mean()
    is_resolved = row_leverage < MAX_ROW_LEVERAGE and outcome_probability < MAX_OUTCOME_PROBABILITY
    has_power = residuals.has_enough_rows and bool(is_resolved)
    yield Feature(fault, float(p_value), OUTLIERS_TOPIC, has_power, is_robust=True)


def compute_least_extreme_scores(below: Array, at_or_below: Array) -> Array:
    """Return the residuals nearest to 0 within each point mass, so none is a random outlier."""
    return _convert_to_scores(np.clip(0.5, below, at_or_below))


def _has_tail_gap(values: Array) -> bool:
    """Return whether a gap separates the largest few of `values` (n, m) from the rest.

    In an exponential tail of any scale, j times the gap below the j-th largest value is an
    independent exponential (Rényi's representation). Each such spacing is compared with the mean
    of the next ones by an F test, at a level that falls as 1 / j², in the median draw.
    """
    descending = -np.sort(-abs(values), axis=0)[: MAX_OUTLIER_COUNT + REFERENCE_SPACING_COUNT + 1]
    spacings = -np.diff(descending, axis=0) * np.arange(1, len(descending))[:, None]
    for outlier_count in range(1, min(MAX_OUTLIER_COUNT, (len(values) - 1) // 2) + 1):
        reference = spacings[outlier_count : outlier_count + REFERENCE_SPACING_COUNT]
        critical_ratio = stats.f.isf(MAX_GAP_P_VALUE / outlier_count**2, 2, 2 * len(reference))
        has_gap = spacings[outlier_count - 1] > critical_ratio * reference.mean(axis=0)
        if has_gap.mean() > 0.5:
            return True
    return False


def _test_curvature(residuals: Residuals) -> Iterator[Feature]:
    """Yield a test of smooth curves along each predictor, and along each draw's fitted values."""
    names = residuals.rows.columns[:MAX_PREDICTOR_COUNT]
    axes = {name: residuals.rows.x[:, [index]] for index, name in enumerate(names)}
    if len(names) != 1:  # the fitted value would only repeat a single predictor
        axes[FITTED] = residuals.fitted
    subject = "the predictors" if len(names) > 1 else next(iter(axes))
    is_complete = len(names) == len(residuals.rows.columns)
    for name, axis in axes.items():
        if not np.ptp(axis, axis=0).any():
            continue
        p_value = compute_curve_p_value(residuals.values, build_directions(axis))
        if p_value is None:
            continue
        # The leverage needs directions that are fixed, since a draw's own can be mostly noise.
        fixed_curves = build_directions(np.median(axis, axis=1)[:, None])[LINE_DIRECTION_COUNT:]
        fixed_scores = project_residuals(residuals.values, fixed_curves)
        is_resolved = bool(fixed_curves.any()) and all(map(residuals.has_power, fixed_scores))
        is_cited = name != FITTED or not names
        yield Feature(
            f"there is a curve along {name}",
            p_value,
            f"curvature along {subject}" if is_cited else None,
            is_complete and is_resolved,
            against=name,
            is_robust=True,
        )


def _test_skew(residuals: Residuals) -> Iterator[Feature]:
    """Yield the test of a clipped cubic, whose linear term makes it blind to the level."""
    row_count = len(residuals.rows)
    if row_count < MIN_ASYMPTOTIC_ROW_COUNT:
        return

    def compute_cubic(values: Array) -> Array:
        clipped = values.clip(-2.5, 2.5)
        return np.asarray(clipped * (clipped**2 - 2.6))

    normal_quantiles = special.ndtri((np.arange(4000) + 0.5) / 4000)
    terms = compute_cubic(residuals.values) / compute_cubic(normal_quantiles).std()
    scores = terms.sum(axis=0) / np.sqrt(row_count)
    yield Feature("the data are skewed", _average_p_values(scores))


def _test_spread_trend(residuals: Residuals) -> Iterator[Feature]:
    """Yield the test of |residual| against the ranks of each draw's fitted values."""
    if len(residuals.rows) < MIN_ASYMPTOTIC_ROW_COUNT:
        return
    weights = _normalise_columns(stats.rankdata(residuals.fitted, axis=0))
    if not 0 < (weights**2).max() <= MAX_SQUARED_WEIGHT:
        return
    half_normal_sd = np.sqrt(1 - 2 / np.pi)
    scores = (weights * abs(residuals.values)).sum(axis=0) / half_normal_sd
    yield Feature(f"the spread changes with {FITTED}", _average_p_values(scores))


def _test_group_spreads(residuals: Residuals) -> Iterator[Feature]:
    """Yield the test of the most extreme variance in any group, with Bonferroni's correction."""
    p_values = [
        _average_p_values(_convert_to_scores(_compute_variance_cdf(residuals.values[indices])))
        for indices, _ in residuals.rows.by_group()
        if len(indices) >= MIN_ROW_COUNT
    ]
    if len(p_values) > 1:
        yield Feature("the groups differ in spread", min(min(p_values) * len(p_values), 1.0))


def _convert_to_scores(probabilities: Array) -> Array:
    """Return the standard normal quantiles of `probabilities`, within ±MAX_RESIDUAL."""
    return np.asarray(special.ndtri(probabilities.clip(0, 1)).clip(-MAX_RESIDUAL, MAX_RESIDUAL))


def _compute_variance_cdf(values: Array) -> Array:
    """Return the χ² CDF of the sample variance of each column of `values`."""
    return np.asarray(special.chdtr(len(values) - 1, len(values) * values.var(axis=0)))


def _normalise_columns(matrix: Array) -> Array:
    """Return the columns of `matrix` with mean 0 and length 1. A constant column becomes 0."""
    centred = matrix - matrix.mean(axis=0)
    lengths = np.linalg.norm(centred, axis=0)
    return np.asarray(centred / np.where(lengths > 0, lengths, 1))


def _average_p_values(scores: Array) -> float:
    """Return the two-sided posterior predictive p-value of a z-score in each draw."""
    return float(2 * min(special.ndtr(scores).mean(), special.ndtr(-scores).mean()))
