"""Choosing, among many statistics, those that could fail their test.

A full effective sample size for each of a million pairs would take too long. Batch means give
every statistic a standard error of its own for the cost of its mean, autocorrelation included.
"""

from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

import numpy as np
from scipy import special

from bayesbook.analytic.rows import Array
from bayesbook.comparisons.verdict.marginals import TestResult

BATCH_COUNT = 32
SCREENING_MARGIN = 0.7  # 32 batches overstate an error by 1 / 0.7 once in 2,000 times
MIN_TEST_COUNT, MAX_TEST_COUNT = 5, 100
MIN_VARIANCE = 1e-10  # above the error of sums in float32


class Estimates(NamedTuple):
    """The means of many statistics, and the variances of those means."""

    means: Array
    variances: Array


def assign_batches(size: int) -> Array:
    """Return the index of the batch for each of `size` consecutive draws."""
    return np.arange(size) * min(BATCH_COUNT, size) // size


def estimate_means(batch_sums: Iterable[Array], batch_weights: Array) -> Estimates:
    """Return the estimates from each batch's weighted sums. `batch_weights` sum to 1."""
    total, squares, cross = np.zeros((3, 1))
    for sums, weight in zip(batch_sums, batch_weights, strict=True):
        sums = sums.astype(float)
        total = total + sums
        squares = squares + sums**2
        cross = cross + weight * sums
    # Σ (sums − weight × total)², expanded so that no batch has to be kept.
    variances = squares - 2 * total * cross + total**2 * (batch_weights @ batch_weights)
    return Estimates(total, np.maximum(variances, 0))


def compute_z_scores(sampled: Estimates, exact: Estimates, design_effect: float) -> Array:
    """Return the gaps in standard errors. `design_effect` multiplies the variances of `exact`."""
    variances = sampled.variances + design_effect * exact.variances + MIN_VARIANCE
    return np.asarray(abs(sampled.means - exact.means) / np.sqrt(variances))


def run_screened_tests(
    z_scores: Array, run_test: Callable[[int, float], TestResult], alpha: float
) -> Iterator[TestResult]:
    """Yield `run_test(index, level)` for the largest `z_scores`, and for all that near an alarm.

    Every statistic has an equal share of `alpha`, whether or not its test is run.
    """
    if not len(z_scores):
        return
    level = alpha / len(z_scores)
    threshold = -SCREENING_MARGIN * special.ndtri(level / 2)
    alarm_count = 0
    for rank, index in enumerate(find_largest(z_scores, MAX_TEST_COUNT)):
        if rank >= MIN_TEST_COUNT and z_scores[index] < threshold:
            return
        result = run_test(index, level)
        yield result
        alarm_count += result.alarm
        if alarm_count == MIN_TEST_COUNT:
            return


def find_largest(values: Array, count: int) -> list[int]:
    """Return the indices of the `count` largest of the flat `values`, largest first."""
    indices = np.arange(len(values))
    if len(values) > count:
        indices = np.sort(np.argpartition(-values, count)[:count])
    return [int(index) for index in indices[np.argsort(-values[indices], kind="stable")]]
