"""From weighted points to a posterior, with the error that independent replicates show."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import pairwise

import numpy as np
from scipy import special, stats

from bayesbook.analytic.posterior import Points, Posterior
from bayesbook.analytic.priors.distributions import Distribution
from bayesbook.analytic.rows import Array
from bayesbook.analytic.solvers.budget import Budget
from bayesbook.analytic.solvers.quadrature import OUT_OF_REACH
from bayesbook.analytic.solvers.tail_index import EXTREME_LEVELS, finite_moments
from bayesbook.analytic.solvers.target import Target
from bayesbook.analytic.solvers.weighted import Atoms, Weighted, resampled

REPLICATES = 16
WANTED_ERROR, WANTED_ESS = 0.002, 100_000
FAIR_ERROR, WORST_ERROR, WORST_HILL, LEAST_ESS = 0.005, 0.02, 0.7, 2000
USUAL_POINTS, USUAL_TERMS = 2**18, 2**30
MOST_POINTS, MOST_CELLS = 2**21, 2**26
MOST_ATOMS, HUGE = 1000, 1e300
LEVELS = np.array([0.001, 0.01, 0.05, 0.25, 0.5, 0.75, 0.95, 0.99, 0.999])
MAX_SOBOL_DIM = 16
PAIRED_COUNT = 16  # quantities from each end of the list whose correlations' errors are measured
TAIL_TERM_COUNT = 64

type Draw = Callable[[int, int, int], tuple[Array, Array]]
"""Given a replicate, a start and a stop, those of its points u, and the logs of their weights."""


def estimate(target: Target, draw: Draw, budget: Budget, first: int, cost: int) -> Posterior:
    """Add ever more points, until the answer is as good as is wanted or as can be afforded.

    Each point costs about `cost` terms. Past the usual effort, only a poor answer is improved, and
    only if there is a time limit to stop it. Every count is a multiple of the `first`.
    """
    room = min(MOST_POINTS, MOST_CELLS // (target.dim + len(target.supports)))
    usual = min(max(USUAL_TERMS // cost, 2**12), USUAL_POINTS, room)
    u, log_weights = np.empty((REPLICATES, 0, target.dim)), np.empty((REPLICATES, 0))
    size = first = min(first, _power_of_two(usual))
    allowed = budget.left
    while True:
        done, each = u.shape[1], size // REPLICATES
        u = np.pad(u, [(0, 0), (0, each - done), (0, 0)])
        log_weights = np.pad(log_weights, [(0, 0), (0, each - done)])
        for j in range(REPLICATES):
            u[j, done:], log_weights[j, done:] = draw(j, done, each)
        with budget.suspended():  # points that were paid for are not thrown away
            posterior = _from_replicates(target, u.reshape(size, -1), log_weights.ravel())
        shortfall = max((posterior.error / WANTED_ERROR) ** 2, WANTED_ESS / posterior.ess)
        shortfall = max(shortfall, 4 * bool(posterior.unestimated))
        most: float = _power_of_two(usual)
        if np.isfinite(allowed):
            most = room if posterior.error > FAIR_ERROR and posterior.ess > size / 1000 else most
            most = min(most, size * (1 + 0.7 * budget.left / (allowed - budget.left)))
        if shortfall <= 1 or most < max(1.4 * size, size + first):
            return posterior
        size = min(_power_of_two(size * min(2 * shortfall, 8)), int(most) // first * first)
        del posterior  # its values would double the memory


def _power_of_two(most: float) -> int:
    return int(2 ** np.floor(np.log2(most)))


def draw_uniforms(dim: int, seed: Sequence[int], start: int, stop: int) -> Array:
    """Return a stretch of one evenly spread sequence (stop − start, dim), strictly within (0, 1).

    The first coordinates are scrambled Sobol points, and the rest a Latin hypercube. In a short
    Sobol sequence, some pairs of the later coordinates would be strongly correlated.
    """
    count, sobol_dim = stop - start, min(dim, MAX_SOBOL_DIM)
    engine = stats.qmc.Sobol(sobol_dim, rng=np.random.default_rng(seed))
    first = (engine.fast_forward(start) if start else engine).random(count) + 2.0**-31
    rng = np.random.default_rng([*seed, start, 1])
    strata = rng.permuted(np.tile(np.arange(count), (dim - sobol_dim, 1)), axis=1)
    rest = (strata + rng.uniform(1e-9, 1 - 1e-9, strata.shape)) / count
    return np.hstack([first, rest.T])


def hill_estimate(log_weights: Array) -> float:
    """Hill's estimate of the k in P(weight > w) ∝ w^(−1/k). Above 0.7, averages mislead."""
    tail = np.sort(log_weights)[-int(3 * np.sqrt(len(log_weights))) :]
    return float(np.mean(tail[1:] - tail[0])) if np.isfinite(tail[0]) else np.inf


def failed(cause: str, ess: float = 1.0) -> Posterior:
    return replace(Posterior.none(f"importance sampling failed, as {cause}"), error=np.inf, ess=ess)


def _from_replicates(target: Target, u: Array, log_weights: Array) -> Posterior:
    """The answer from points whose `REPLICATES` independent sets follow one another."""
    heaviest = np.argsort(log_weights)[-16:]
    if len(outliers := heaviest[log_weights[heaviest] > log_weights[heaviest[0]] + 3]):
        log_weights[outliers[~target.resolved(u[outliers])]] = -np.inf
    if (k := hill_estimate(log_weights)) > WORST_HILL:
        return failed(f"its weights are too uneven (Hill's estimate of their tail is {k:.2f})")
    weights, size = special.softmax(log_weights), len(u)
    if (ess := 1 / (weights**2).sum()) < LEAST_ESS:
        return failed(f"its {size:,} points have an effective sample size of only {ess:,.0f}", ess)
    if _runs_off_an_edge(target, u, weights):
        return failed(OUT_OF_REACH)
    posterior = from_points(target, u, weights, np.arange(size) * REPLICATES // size)
    if not (error := posterior.ess**-0.5) <= WORST_ERROR:
        return failed(f"its replicates differ by a standard error of {error:.3f} sd", ess)
    log_evidence = float(special.logsumexp(log_weights) - np.log(size))
    return replace(posterior, log_evidence=log_evidence, ess=min(ess, posterior.ess))


def _rounding_noise(target: Target, u: Array) -> dict[str, float]:
    """The quantities that vary only by rounding, such as a simplex's total, with their values."""
    here, nudged = target.values(u), target.values(u * (1 + 1e-14))
    return {
        label: 0.0 if abs(x).max() < 100 * np.ptp(x) else float(np.median(x))
        for label, x in here.items()
        if x.dtype.kind == "f"
        and abs(nudged[label] - x).max() > 0.1 * np.ptp(x)
        and np.ptp(x) < 1e-9 * abs(x).max(initial=1)
    }


def _runs_off_an_edge(target: Target, u: Array, weights: Array) -> bool:
    """Whether mass goes on to where a value rounds to its bound, and so has no density."""
    typical = resampled(u, weights, 2000)
    far = target.logarithmic & (abs(typical) > 25)
    farther = np.where(far, 1.3 * typical, typical)[far.any(axis=1)]
    return bool(len(farther) and 0 < np.isinf(target.logp(farther)).mean() < 0.9)


def from_points(target: Target, u: Array, weights: Array, replicates: Array) -> Posterior:
    """Each quantity's marginal. `replicates` says to which independent set each point belongs."""
    u[void := weights < 1e-200] = u[weights.argmax()]  # so that every value is a possible one
    weights = np.where(void, 0, weights)
    points = Points(target.values(u), weights)
    marginals: dict[str, Distribution] = {}
    continuous, extremes, errors, ranks = {}, {}, {}, []
    labels = [*points.values]
    paired = {*labels[:PAIRED_COUNT], *labels[-PAIRED_COUNT:]}
    constants = _rounding_noise(target, resampled(u, weights, 64))
    for label, values in points.values.items():
        if label in constants:
            values[:] = constants[label]
        if values.dtype.kind == "f":  # one that overflows in a far tail still has its quantiles
            np.clip(values, -HUGE, HUGE, out=values)
        order = np.argsort(values)
        x, shares, sets = values[order], weights[order], replicates[order]
        if np.isnan(x[-1]) or weights @ (abs(values) == HUGE) > 0.001:
            return replace(Posterior.none(f"{label} is not finite all over it"), error=np.inf)
        if np.count_nonzero(np.diff(x)) < min(MOST_ATOMS, len(x) / 256) or x.dtype.kind != "f":
            marginals[label] = Atoms.of(x, shares)
        else:
            marginals[label] = continuous[label] = Weighted.of(x, shares, target.supports[label])
            extremes[label] = order[np.searchsorted(np.cumsum(shares)[:-1], EXTREME_LEVELS)]
            if label in paired:
                ranks.append(np.empty(len(x), "f4"))
                ranks[-1][order] = np.cumsum(shares) - shares / 2
        errors[label] = standard_errors(marginals[label], x, shares, sets)
        if isinstance(atoms := marginals[label], Atoms) and len(atoms.values) > 1:
            # Where one value has nearly all the mass, the sd rests on the few points elsewhere.
            with np.errstate(all="ignore"):
                squares = ((x - atoms.mean()) / atoms.std()) ** 2
                of_sd = np.fmax((shares * squares).max(), weights.mean() * squares.max()) / 2
            if not of_sd <= FAIR_ERROR:
                marginals[label] = replace(atoms, moments=(atoms.mean(), np.nan))
            else:
                errors[label][3] = max(errors[label][3], of_sd)
    for label, count in finite_moments(target, continuous, extremes, u, weights).items():
        if count == 1:  # without a variance, the points' own sd is arbitrarily large and no unit
            width = np.ptp(continuous[label].ppf(np.array([0.025, 0.975]))) / 4
            errors[label][2] *= continuous[label].std() / width
        pinned = min(count, int(np.argmin([*(errors[label][2:] <= WORST_ERROR), False])))
        mean, sd = continuous[label].moments
        moments = mean if pinned else np.nan, np.inf if count < 2 else sd if pinned > 1 else np.nan
        marginals[label] = replace(continuous[label], moments=moments)
        errors[label][2 + pinned :] = 0
    of_scores, of_cdf, *of_moments = np.nan_to_num([*errors.values()]).max(axis=0)
    of_ranks = max(of_scores, of_cdf, _compute_correlation_error(ranks, weights, replicates), 1e-9)
    return Posterior(
        marginals,
        joint=lambda rng, size: points,
        reference="importance",
        error=float(max(of_ranks, *of_moments)),
        ess=float(of_ranks**-2),
    )


def _compute_correlation_error(ranks: list[Array], weights: Array, replicates: Array) -> float:
    """Return the standard error of the rank correlations of the quantity for which it is largest.

    `ranks` has each quantity's CDF at the points.
    """
    if len(ranks) < 2:
        return 0.0
    standard, sums, totals = (np.array(ranks) - np.float32(0.5)) * np.float32(12**0.5), [], []
    for replicate in range(REPLICATES):
        own = np.flatnonzero(replicates == replicate)
        sums.append((standard[:, own] * weights[own]) @ standard[:, own].T)
        totals.append(weights[own].sum())
    residuals = sums - np.multiply.outer(totals, np.sum(sums, axis=0))
    variances = residuals.var(axis=0, ddof=1) * REPLICATES
    return float(np.sqrt(variances.mean(axis=1).max()))


def _estimate_unreached_sum(terms: Array) -> float:
    """Return how much a sum of non-negative `terms` may lack, because its rare terms are large.

    The largest terms are fitted by a Pareto tail of shape k. Beyond the largest that it predicts,
    such a tail holds k / (1 − k) times as much again, which no replicate shows.
    """
    largest = np.partition(terms, -TAIL_TERM_COUNT - 1)[-TAIL_TERM_COUNT - 1 :]
    shape = np.log(largest[1:] / largest[0]).mean()
    if not shape < 1:
        return np.inf
    return float(largest[0] * TAIL_TERM_COUNT**shape * shape / (1 - shape))


def standard_errors(marginal: Distribution, x: Array, weights: Array, sets: Array) -> Array:
    """In sds, from sorted points: of the normal scores' moments, the CDF, the mean and the sd."""

    def of_moments(z: Array) -> Array:
        sums = [np.bincount(sets, weights * each, REPLICATES) for each in (z, (z**2 - 1) / 2)]
        return np.asarray(np.std(sums, axis=1, ddof=1) * np.sqrt(REPLICATES))

    with np.errstate(all="ignore"):
        moments = of_moments(z := (x - marginal.mean()) / marginal.std())
        unreached = [_estimate_unreached_sum(weights * terms) for terms in (abs(z), z**2 / 2)]
    ends = np.r_[0, np.searchsorted(x, marginal.ppf(LEVELS), side="right"), len(x)]
    cells = [np.bincount(sets[a:b], weights[a:b], REPLICATES) for a, b in pairwise(ends)]
    below = np.cumsum(cells, axis=0)
    shares = below[:-1].sum(axis=1)
    variances = (below[:-1] - np.outer(shares, below[-1])).var(axis=1, ddof=1) * REPLICATES
    cdf = np.sqrt(np.mean(variances / np.maximum(shares * (1 - shares), 1e-4)))
    if isinstance(marginal, Weighted):
        moments = np.maximum(moments, np.divide(unreached, 2))  # a bias of two standard errors
        return np.array([of_moments(marginal.score(x)).max(), cdf, *moments])
    # A rare value's share can be known closely while the sd that it makes is not.
    return np.array([0, cdf, moments[0], min(moments[1], cdf)])
