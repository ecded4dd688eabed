"""Whether draws are too narrow to be a variational or Laplace fit.

A mean-field fit of a Gaussian has each unknown's sd given all the others, and other Gaussian fits
are wider. A sampler that is stuck near its start has whatever width its steps give it.
"""

from collections.abc import Sequence

import numpy as np
from scipy import special, stats

from bayesbook.analytic.posterior import Posterior
from bayesbook.analytic.rows import Array
from bayesbook.comparisons.verdict.coverage import list_joint_parts

# The smallest ratios to that conditional sd that pass for a fit.
MIN_RATIO_OFF_CENTRE = 1 / 2
MIN_RATIO_GAUSSIAN = 1 / 3
MIN_RATIO_MARGINAL = 1 / 8  # with no joint reference; a correlation of 0.99 gives 1 / 7
MIN_RATIO_CURVED = 1 / 20  # a funnel or a banana is locally much narrower than its covariance
MAX_STUCK_RATIO = 1 / 20  # of the marginal sd; below it, draws of any shape are taken for stuck
OFF_CENTRE_SDS = 2.0
GAUSSIAN_KURTOSES = (-1.0, 3.0)  # in excess; two modes lie below, a funnel or a banana above
MAX_REGRESSOR_COUNT, REGRESSION_SIZE = 200, 4096
MIN_EIGENVALUE = 1e-14  # of a correlation matrix, below which it is rounding error


def compute_min_ratios(
    exact: Posterior, labels: Sequence[str], points: Array, shifts: Array
) -> Array:
    """Return the least width of a fit for each of `labels`, as a share of its width in `exact`.

    `points` (label, point) are from `exact`, on the unconstrained scale. `shifts` (label,) are
    the distances from their centres to those of the draws, in sds.
    """
    winsorised = np.clip(points, *np.quantile(points, [0.005, 0.995], axis=1, keepdims=True))
    kurtoses = stats.kurtosis(winsorised, axis=1)
    is_gaussian = GAUSSIAN_KURTOSES[0] < kurtoses.min() and kurtoses.max() < GAUSSIAN_KURTOSES[1]
    joint_limit = MIN_RATIO_GAUSSIAN if is_gaussian else MIN_RATIO_CURVED
    shares = _compute_conditional_shares(exact, labels)
    limits = np.array([joint_limit if label in shares else MIN_RATIO_MARGINAL for label in labels])
    limits[abs(shifts) > OFF_CENTRE_SDS] = MIN_RATIO_OFF_CENTRE
    return np.asarray(limits * [shares.get(label, 1.0) for label in labels])


def _compute_conditional_shares(exact: Posterior, labels: Sequence[str]) -> dict[str, float]:
    """Return sd(given the others) / sd for those of `labels` whose dependence `exact` states."""
    # A deterministic would explain its own arguments entirely.
    derived = {k for each in exact.variables if each.role == "deterministic" for k in each.labels}
    excluded = {*labels, *derived, *exact.derived}
    others = [label for label in exact.marginals if label not in excluded]
    shares: dict[str, float] = {}
    for members, part in list_joint_parts([*labels, *others[:MAX_REGRESSOR_COUNT]], exact):
        values = part.draw(np.random.default_rng(0), REGRESSION_SIZE)
        varying = [label for label in members if np.ptp(values[label]) > 0]
        if len(varying) < 2:
            continue
        table = np.array([values[label] for label in varying], dtype=float)
        scores = special.ndtri(stats.rankdata(table, axis=1) / (REGRESSION_SIZE + 1))
        # Normal scores suit skewed unknowns, but their noise hides a very close correlation.
        least = np.minimum(_compute_residual_sds(table), _compute_residual_sds(scores))
        shares |= zip(varying, least.tolist(), strict=True)
    return shares


def _compute_residual_sds(table: Array) -> Array:
    """Return the sd of each standardised row of `table` after regression on the other rows."""
    eigenvalues, eigenvectors = np.linalg.eigh(np.nan_to_num(np.corrcoef(table)))
    precisions = eigenvectors**2 @ (1 / np.maximum(eigenvalues, MIN_EIGENVALUE))
    return np.asarray(precisions**-0.5)
