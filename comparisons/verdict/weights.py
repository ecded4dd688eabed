"""Weighted draws, as from importance sampling, SMC or nested sampling, made into plain ones.

Each draw is repeated in proportion to its weight, and keeps its place. The copies then look like a
Metropolis chain's rejections, so every test's own effective sample size counts the weights, along
with any correlation that the draws had. None may exceed the ESS of the weights themselves.
"""

import zlib
from dataclasses import replace

import numpy as np
from arviz_stats.base import array_stats
from scipy import special

from bayesbook.analytic.rows import Array
from bayesbook.analytic.solvers.estimates import hill_estimate
from bayesbook.comparisons.verdict.diagnostics import LEAST_ESS
from bayesbook.comparisons.verdict.draws import Draws
from bayesbook.comparisons.verdict.marginals import LEAST_EXPECTED

WORST_PARETO_K = 0.5  # beyond it the weights have no variance, so a mean has no standard error
LIGHT_TAIL = 0.2  # a Pareto k below which the mass beyond the draws is negligible
MARGIN = 5  # the ESS is lowered until each tail that is tested holds so many times that mass
COPIES = 4  # resampled draws for each effective one, at most
BATCHES = 256
SORTED = (
    "the weights rise and fall just once, so the draws are either sorted, or nested sampling's "
    "with too few live points; pass them in the order of drawing, or use more live points"
)


def resampled(draws: Draws, log_weights: Array) -> Draws:
    """By systematic resampling. `log_weights` has the draws' shape, and any constant added."""
    log_weights = log_weights.ravel().astype(float)
    weights, chains = special.softmax(log_weights), draws.shape[0]
    ess = 1 / (weights @ weights)
    k, unseen = _tail(log_weights, weights) if ess >= LEAST_ESS else (np.nan, 0.0)
    fault = _too_uneven(ess, k)
    rng = np.random.default_rng(zlib.crc32(weights.tobytes()))
    order, design_effect = np.arange(len(weights)), 1.0
    if chains == 1 and not fault and _is_sorted(weights):
        order, design_effect = rng.permutation(order), _design_effect_of_nesting(weights)
        fault = SORTED * bool(ess / design_effect < LEAST_ESS / 2)
    size = chains * int(np.ceil(min(len(weights), COPIES * max(ess, LEAST_ESS)) / chains))
    marks = (rng.random() + np.arange(size)) / size
    chosen = order[np.searchsorted(np.cumsum(weights[order])[:-1], marks)]
    fractions = size * weights % 1  # the chance of one more copy
    variance = (
        design_effect / ess
        + fractions @ (1 - fractions) / size**2
        + MARGIN * unseen / LEAST_EXPECTED
    )
    values = {label: x.ravel()[chosen].reshape(chains, -1) for label, x in draws.values.items()}
    return replace(draws, values=values, ess=float(1 / variance), fault=fault)


def _tail(log_weights: Array, weights: Array) -> tuple[float, float]:
    """The weights' Pareto k, and the share of the mass that their tail puts beyond every draw.

    Hill's estimate of k is the steadier one, but it is too high if the weights have a bound.
    ArviZ's is too high if they are nearly equal.
    """
    if (hill := hill_estimate(log_weights[weights > 0])) < LIGHT_TAIL:
        return hill, 0.0
    fitted = array_stats.pareto_khat(weights[None], r_eff=1, tail="right")
    heaviest = np.sort(weights)[-int(3 * np.sqrt(len(weights))) :]
    unseen = heaviest.sum() * len(heaviest) ** (min(hill, WORST_PARETO_K) - 1)
    return float(np.fmin(hill, fitted)), 0.0 if fitted < 0 else float(unseen)


def _too_uneven(ess: float, k: float) -> str:
    if ess < LEAST_ESS:
        cause = f"leave {ess:.0f} effective draws, and a verdict needs {LEAST_ESS}"
    elif k > WORST_PARETO_K:
        cause = f"are heavy-tailed (Pareto k is {k:.2f}, above {WORST_PARETO_K})"
    else:
        return ""
    return f"the weights {cause}; take more draws, or use a wider proposal with heavier tails"


def _is_sorted(weights: Array) -> bool:
    """Whether the weights rise and fall just once, so that the order is no chain's."""
    means = np.array([each.mean() for each in np.array_split(weights, BATCHES)])
    return bool(abs(np.diff(means)).sum() < 3 * np.ptp(means))


def _design_effect_of_nesting(weights: Array) -> float:
    """Nested sampling only estimates the prior volume X of each draw, so the weights err together.

    That multiplies the variance of a mean by up to about 1 + Var(log X). From one draw to the next,
    log X falls by one over the number of live points. The likelihood only rises, at times by almost
    nothing, so this step is the steepest fall of the log weights, in whichever order they come.
    """
    slopes = np.diff(np.log(weights[weights > 1e-12 * weights.max()]))
    log_volumes = np.arange(len(weights)) * max(min(slopes.max(), -slopes.min()), 0)
    return float(1 + weights @ (log_volumes - weights @ log_volumes) ** 2)
