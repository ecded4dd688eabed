"""Importance sampling nested in Laplace's approximation, for hyperparameters h and many latents.

1. At a given h, Newton's method finds the latents' mode, and Laplace's approximation p(h, data).
2. That approximation is searched for modes, and a proposal for h is adapted to it.
3. Each draw of h gets several draws of the latents, from around its own mode.

The weights use the true joint density, so the approximations cost efficiency and never accuracy.
A funnel makes no difference, since the latents' proposal narrows with it.
"""

import zlib
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np
from scipy import special

from bayesbook.analytic.linear.least_squares import lengths
from bayesbook.analytic.posterior import Posterior
from bayesbook.analytic.rows import Array
from bayesbook.analytic.solvers.budget import Budget
from bayesbook.analytic.solvers.estimates import draw_uniforms, estimate, failed
from bayesbook.analytic.solvers.importance import (
    MAX_MISSED_SHARE,
    build_proposal,
    describe_missed_mass,
)
from bayesbook.analytic.solvers.laplace import climb
from bayesbook.analytic.solvers.latent_layer import GRID, Laplace, LatentLayer
from bayesbook.analytic.solvers.mode_search import FINE_OFFSETS, MOST_TERMS, Search, peaks_of
from bayesbook.analytic.solvers.proposal import Proposal
from bayesbook.analytic.solvers.quadrature import OUT_OF_REACH
from bayesbook.analytic.solvers.target import Starts, Target
from bayesbook.analytic.unknowns import Values

MOST_HYPERPARAMETERS = 20
SEARCHING, DRAWING = 1e-6, 1e-2  # the gain in log density below which Newton's method stops
REMEMBERED, PILOT, AUDITED = 512, 512, 64
GOOD_EFFICIENCY = 0.5
LEAST_LOG_SHARE = np.log(1e-5)  # of a second mode of the latents, above which it matters
AUDITED_H_COUNT = 8
REACH = 28  # a factor of 10¹² from its start, past which floats cannot resolve a scale's latents


class SeveralModesError(Exception):
    """The latents have modes at these `points`, at one h. Another method may start from them."""

    def __init__(self, points: Array) -> None:
        super().__init__("the latent unknowns have several modes")
        self.points = points


@dataclass(eq=False)
class Marginal:
    """Laplace's approximation as a function of h. Each starts from the nearest earlier one."""

    layer: LatentLayer
    scales: Array
    """Of h, in which nearness is measured."""
    start: Array
    found: list[Laplace] = field(default_factory=list)
    places: Array = field(init=False)

    def __post_init__(self) -> None:
        self.places = np.empty((REMEMBERED, len(self.scales)))

    def at(self, h: Array, tolerance: float = SEARCHING) -> Laplace | None:
        layer, count = self.layer, len(self.found)
        if (abs(h - self.start[layer.hyper])[layer.target.logarithmic[layer.hyper]] > REACH).any():
            return None
        starts = [(self.start, np.ones(len(layer.latent)))]
        if count:
            nearest = self.found[lengths((self.places[:count] - h) / self.scales).argmin()]
            starts.insert(0, (nearest.u, nearest.cholesky.diagonal**-0.5))
        for u, sds in starts:
            (u := u.copy())[layer.hyper] = h
            if laplace := layer.approximate(u, sds, tolerance):
                # Once the memory is full, it keeps changing, so that it follows the work.
                place = count if count < REMEMBERED else zlib.crc32(h.tobytes()) % REMEMBERED
                self.found[place : place + 1], self.places[place] = [laplace], h
                return laplace
        return None

    def logp(self, h: Array) -> Array:
        heights = [found.log_marginal if (found := self.at(each)) else -np.inf for each in h]
        return np.where(np.isfinite(heights), heights, -np.inf)

    def target(self, starts: Starts) -> Target:
        whole, hyper = self.layer.target, np.flatnonzero(self.layer.hyper).tolist()
        return replace(
            whole,
            logp=self.logp,
            grad=None,
            step=0.02,  # the approximation is smooth only to within Newton's tolerance
            starts=starts,
            landmarks=[whole.landmarks[j][:16] for j in hyper],
            logarithmic=whole.logarithmic[hyper],
            improper={i: whole.improper[j] for i, j in enumerate(hyper) if j in whole.improper},
            cost=self.layer.cost,
        )


@dataclass(frozen=True, eq=False)
class _Split:
    """One choice of h, at its mode, with the share of latent draws that count there."""

    marginal: Marginal
    starts: Starts
    laplace: Laplace
    efficiency: float


def solve(target: Target, hyper: Array, scalars: Array, budget: Budget) -> Posterior:
    """`hyper` marks the coordinates that surely belong in h, and `scalars` some that may."""
    with np.errstate(all="ignore"):  # far from the mode, anything may overflow
        return _solve(target, hyper, scalars, budget)


def _solve(target: Target, hyper: Array, scalars: Array, budget: Budget) -> Posterior:
    rng, splits = np.random.default_rng(0), list[_Split]()
    for layer in _layers(target, hyper, scalars, rng):
        splits += _tried(layer, splits[-1].laplace.u if splits else target.starts.points[0], rng)
        if splits and splits[-1].efficiency > GOOD_EFFICIENCY:
            break
    if not splits:
        return failed("the latent unknowns have no mode")
    best = max(splits, key=lambda each: each.efficiency)
    marginal, layer = best.marginal, best.marginal.layer
    if best.efficiency < 0.02:
        return failed("the latent unknowns are far from Normal, even given the hyperparameters")
    for u in [*target.starts.points[:24], *_find_far_peaks(layer, best.laplace)]:
        if other := _other_mode(layer, best.laplace, u):
            if other.log_marginal < best.laplace.log_marginal + np.log(1e7):
                raise SeveralModesError(np.array([other.u, best.laplace.u]))
            return _solve(target.starting_at(other.u[None]), hyper, scalars, budget)
    proposal, left_out = None, 0.0
    if layer.hyper.any():
        search = Search.of(outer := marginal.target(best.starts))
        if search.failure:
            return failed(search.failure)
        edges = np.diag((REACH - 3) * outer.logarithmic)[outer.logarithmic]
        edges = np.where(
            np.r_[edges, -edges],
            marginal.start[layer.hyper] + np.r_[edges, -edges],
            best.laplace.u[layer.hyper],
        )
        if (outer.resolved(edges) & (outer.logp(edges) > best.laplace.log_marginal - 12)).any():
            return failed(OUT_OF_REACH)
        size = 256 * min(2 ** int(np.log2(outer.dim)), 4)
        proposal, left_out = build_proposal(outer, search, size, rounds=5)
        if left_out > MAX_MISSED_SHARE:
            return failed(describe_missed_mass(left_out))
        marginal.scales = lengths(proposal.factors[proposal.shares.argmax()])
        _audit_latent_layer(marginal, proposal)
    # The fewer dimensions h has, the fewer points cover it.
    for_each = 8 * 2 ** max(4 - int(layer.hyper.sum()), 0) // (1 + 3 * (target.dim > 200))
    for_each = max(for_each, 8)
    draw = partial(_draw, marginal, proposal, for_each)
    cost = layer.cost // for_each + target.cost + 10 * target.dim
    posterior = estimate(target, draw, budget, 512 * for_each, cost)
    if posterior.failure:
        return posterior
    unseen = partial(_unseen, marginal, proposal, posterior.log_evidence)
    return replace(posterior, unseen=unseen, error=posterior.error + left_out)


def _layers(
    target: Target, hyper: Array, scalars: Array, rng: np.random.Generator
) -> Iterator[LatentLayer]:
    """With the fewest hyperparameters first. Then also with those that touch all of the latents."""
    assert target.grad
    nonzero = np.eye(target.dim, dtype=bool)
    for u in target.starts.points[0] + rng.normal(0, 0.1, (2, target.dim)):
        for block in np.array_split(np.flatnonzero(~hyper), target.dim // 256 + 1):
            moved = u + 0.1 * (block[:, None] == np.arange(target.dim))
            nonzero[block] |= target.grad(moved) != target.grad(u[None])
    yield (first := LatentLayer.of(target, hyper, nonzero := nonzero | nonzero.T))
    border = np.isin(np.arange(target.dim), first.latent[first.pattern.banded :])
    for more in (hyper | border, hyper | scalars):
        if hyper.sum() < more.sum() <= min(MOST_HYPERPARAMETERS, target.dim - 1):
            yield LatentLayer.of(target, more, nonzero)
            return


def _tried(layer: LatentLayer, start: Array, rng: np.random.Generator) -> list[_Split]:
    """Climb to the mode of h. There, the latents' skew is followed if that pays."""
    hyper, (points, factors) = layer.hyper, layer.target.starts
    factor = factors[0][np.ix_(hyper, hyper)]
    starts = Starts(np.r_[[start], points[1:4]][:, hyper], np.array([factor] * len(points[:4])))
    marginal, h = Marginal(layer, lengths(factor), start), np.zeros(0)
    if hyper.any():
        starts, heights = climb(marginal.target(starts), starts, tolerance=0.01)
        h = starts.points[heights.argmax()]
    splits = []
    for skewed in (False, True):
        if not (laplace := marginal.at(h)):
            break
        if skewed:
            marginal = Marginal(replace(layer, skewed=True), marginal.scales, laplace.u)
            laplace = marginal.at(h) or laplace
        u, log_density = layer.draw(laplace, rng.random((PILOT, len(layer.latent) + 1)))
        weights = special.softmax(layer.target.logp(u) - log_density)
        splits.append(
            _Split(marginal, starts, laplace, np.nan_to_num(1 / PILOT / (weights @ weights)))
        )
        if splits[-1].efficiency > 0.85:
            break
    return sorted(splits, key=lambda each: each.efficiency)


def _audit_latent_layer(marginal: Marginal, proposal: Proposal) -> None:
    """Raise SeveralModesError if the latents have a second mode at some plausible h."""
    hs = proposal.draw([6], 0, AUDITED_H_COUNT)
    laplaces = [laplace for laplace in map(marginal.at, hs) if laplace]
    top = max((laplace.log_marginal for laplace in laplaces), default=0)
    for laplace in laplaces:
        least_log_share = LEAST_LOG_SHARE + top - laplace.log_marginal
        for u in _find_axis_peaks(marginal.layer, laplace):
            if other := _other_mode(marginal.layer, laplace, u, least_log_share):
                raise SeveralModesError(np.array([other.u, laplace.u]))


def _find_far_peaks(layer: LatentLayer, laplace: Laplace) -> list[Array]:
    return [*_peaks_on_lines(layer, laplace), *_find_axis_peaks(layer, laplace)]


def _find_axis_peaks(layer: LatentLayer, laplace: Laplace) -> Array:
    """Return the highest peaks that one latent alone reaches, beyond what its proposal covers.

    Latents that share no term move together, so a few scans of the gradient serve all groups.
    """
    offsets, sds = np.r_[-FINE_OFFSETS[::-1], FINE_OFFSETS], laplace.cholesky.diagonal**-0.5
    affordable = max(MOST_TERMS // (32 * len(offsets) * layer.target.cost), 1)
    covered = 2 if laplace.scores is None else GRID[-2]
    steps = []
    for is_moved in layer.pattern.moves[1:][:affordable]:
        slopes = layer.gradients(laplace.u, np.outer(offsets, sds * is_moved))
        is_peak = (slopes[:-1] > 0) & (slopes[1:] < 0) & is_moved
        rows, latents = np.nonzero(is_peak & (abs(offsets[1:, None]) > covered))
        nearest = np.argsort(abs(offsets[rows]))[: len(sds)]
        rows, latents = rows[nearest], latents[nearest]
        middles = (offsets[rows] + offsets[rows + 1]) / 2
        steps.append(middles[:, None] * sds * (latents[:, None] == np.arange(len(sds))))
    if not len(points := layer.moved(laplace.u, np.vstack(steps))):
        return points
    return np.asarray(points[np.argsort(-layer.target.logp(points))[:8]])


def _peaks_on_lines(layer: LatentLayer, laplace: Laplace) -> list[Array]:
    """The highest peaks far from the mode, as one latent moves and the rest follow it.

    The latents that touch all others come first.
    """
    offsets, count = np.r_[-FINE_OFFSETS[::-1], 0, FINE_OFFSETS], len(layer.latent)
    lines = int(np.clip(MOST_TERMS / 8 / len(offsets) / layer.target.cost, 1, min(count, 32)))
    whitened = laplace.cholesky.solve(np.eye(count, lines, lines - count)[:, ::-1])
    found = []
    for direction in laplace.cholesky.solve_transposed(whitened / lengths(whitened.T)).T:
        heights = layer.target.logp(u := layer.moved(laplace.u, np.outer(offsets, direction)))
        found += [(heights[j], u[j]) for j in peaks_of(heights) if abs(offsets[j]) > 2]
    return [u for _, u in sorted(found, key=lambda each: -each[0])[:8]]


def _other_mode(
    layer: LatentLayer, laplace: Laplace, start: Array, least_log_share: float = LEAST_LOG_SHARE
) -> Laplace | None:
    """The mode to which these latents lead at the same h, if it matters and is across a valley."""
    u, plain = np.where(layer.hyper, laplace.u, start), replace(layer, skewed=False)
    if not (other := plain.approximate(u, laplace.cholesky.diagonal**-0.5, SEARCHING)):
        return None
    heights = layer.target.logp(np.linspace(laplace.u, other.u, 9))
    log_volumes = laplace.cholesky.log_determinant - other.cholesky.log_determinant
    matters = heights[-1] - heights[0] + log_volumes > least_log_share
    return other if matters and heights.min() < min(heights[0], heights[-1]) - 0.5 else None


def _draw(
    marginal: Marginal,
    proposal: Proposal | None,
    for_each: int,
    replicate: int,
    start: int,
    stop: int,
) -> tuple[Array, Array]:
    layer, size, rng = marginal.layer, stop - start, np.random.default_rng([3, replicate, start])
    count = size // for_each
    hs = (
        proposal.draw([1, replicate], start // for_each, stop // for_each)
        if proposal
        else np.zeros((count, 0))
    )
    uniforms = draw_uniforms(len(layer.latent) + 1, [2, replicate], start, stop)
    u = np.tile(marginal.start, (count, size // count, 1))
    log_weights = np.full(u.shape[:2], -np.inf)
    for j, block in enumerate(rng.permutation(uniforms.reshape(*u.shape[:2], -1))):
        if laplace := marginal.at(hs[j], DRAWING):
            u[j], log_density = layer.draw(laplace, rng.permutation(block))
            log_weights[j] = layer.target.logp(u[j]) - log_density
    log_weights -= proposal.logpdf(hs)[:, None] if proposal else 0
    return u.reshape(size, -1), np.nan_to_num(log_weights.ravel(), nan=-np.inf, neginf=-np.inf)


def _unseen(
    marginal: Marginal, proposal: Proposal | None, log_evidence: float, values: Values
) -> float:
    """The share of these values in a mode of h, or of the latents, that the proposal lacks."""
    layer, missed = marginal.layer, 0
    with np.errstate(all="ignore"):
        points = layer.target.coordinates(values)
        for u in points[:: len(points) // AUDITED + 1]:
            if np.isfinite(u).all() and (laplace := marginal.at(h := u[layer.hyper])):
                other = _other_mode(layer, laplace, u)
                log_weight = (other or laplace).log_marginal - log_evidence
                log_weight -= proposal.logpdf(h[None])[0] if proposal else 0
                missed += log_weight > (-10 if other else np.log(1000))
    return missed / AUDITED
