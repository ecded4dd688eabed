"""Climbing from ever more starts, until the climbs stop finding new modes.

If n climbs from random starts end in f modes that no other climb reached, the next one finds a new
mode with a probability of about f / n (Good, 1953). The search is finished when that is small.
"""

from dataclasses import dataclass, field
from typing import Self

import numpy as np
from scipy.spatial.distance import cdist

from bayesbook.analytic.rows import Array
from bayesbook.analytic.solvers.audit import Particles
from bayesbook.analytic.solvers.envelope import Envelope
from bayesbook.analytic.solvers.laplace import climb
from bayesbook.analytic.solvers.target import Starts, Target

# Shares of the climbs that end in a mode of their own. Below the first, the search is finished.
# The second will do if none of those modes rivals the highest.
FINISHED_SHARE, TOLERATED_SHARE = 0.005, 0.03
TOLERATED_COUNT = 2
MIN_CLIMB_COUNT = 200  # if there are several modes; fewer climbs cannot show so small a share
RIVAL_LOG_RATIO = 7  # a mode less than this below the highest may hold a share of the mass
MAX_CLIMB_COUNT, MAX_TERM_COUNT = 2**14, 2**30
EVALUATIONS_PER_DIM = 200  # of one climb
CANDIDATES_PER_START = 16  # a random start is the highest of so many draws of the envelope
BATCH_SIZE = 256
VALLEY_DEPTH, STALL_GAIN = 0.5, 0.01  # in log density
FRACTIONS = np.r_[0.5 ** np.arange(1, 13), 0.375, 0.625, 0.875]  # of a segment between two ends


@dataclass(eq=False)
class ModeCensus:
    """The ends of all climbs so far. Two ends belong to one mode if no valley lies between them."""

    target: Target
    envelope: Envelope
    ends: Array
    log_densities: Array = field(default_factory=lambda: np.zeros(0))
    mode_indices: list[int] = field(default_factory=list)
    """For each end, the index of the first end in its mode."""
    factors: list[Array] = field(default_factory=list)
    given_count: int = 0
    """How many of the ends came from the target's own starts, which are no random sample."""

    @classmethod
    def from_target(cls, target: Target, start_count: int, particles: Particles) -> Self:
        """Climb from `start_count` starts of `target`, from `particles`, and then as needed."""
        census = cls(target, Envelope.from_target(target), np.zeros((0, target.dim)))
        census.record_climbs(Starts(*(array[:start_count] for array in target.starts)))
        census.given_count = len(census.ends)
        census.record_climbs(_select_starts(target, particles, max(start_count // 8, 2)))
        affordable = MAX_TERM_COUNT // (EVALUATIONS_PER_DIM * target.dim * target.cost)
        remaining, rng = min(affordable, MAX_CLIMB_COUNT), np.random.default_rng(5)
        batch_size = start_count
        while remaining > 0 and census.needs_more_climbs:
            census.record_climbs(census.draw_starts(rng, min(batch_size, remaining)))
            remaining, batch_size = remaining - batch_size, min(2 * batch_size, BATCH_SIZE)
        return census

    @property
    def random_count(self) -> int:
        return len(self.ends) - self.given_count

    @property
    def needs_more_climbs(self) -> bool:
        has_several_modes = len(set(self.mode_indices)) > 1
        return has_several_modes and (len(self.ends) < MIN_CLIMB_COUNT or self.is_unfinished)

    @property
    def is_unfinished(self) -> bool:
        """Whether the modes that no climb has found may hold a share of the mass."""
        singletons = self.find_singletons(self.given_count)
        if len(singletons) <= FINISHED_SHARE * self.random_count:
            return False
        has_rival = (
            self.log_densities[singletons].max() > self.log_densities.max() - RIVAL_LOG_RATIO
        )
        tolerated = max(TOLERATED_SHARE * self.random_count, TOLERATED_COUNT)
        return bool(has_rival or len(singletons) > tolerated)

    def find_singletons(self, first_index: int = 0) -> Array:
        """Return the indices, from `first_index` on, of the ends that are alone in their mode."""
        indices = np.flatnonzero(np.bincount(np.array(self.mode_indices, int)) == 1)
        return np.asarray(indices[indices >= first_index])

    def draw_starts(self, rng: np.random.Generator, count: int) -> Starts:
        candidates = self.envelope.draw(rng, count * CANDIDATES_PER_START)
        best = self.target.logp(candidates).reshape(count, -1).argmax(axis=1)
        points = candidates[CANDIDATES_PER_START * np.arange(count) + best]
        return Starts(points, self.target.starts.factors[[0] * count])

    def record_climbs(self, starts: Starts) -> None:
        """Climb from `starts`, and assign each end to a known mode or to a new one."""
        if not len(starts.points):
            return
        (ends, factors), log_densities = self._run_climbs(starts)
        order = np.argsort(-log_densities)[: np.isfinite(log_densities).sum()]
        if not len(order):
            return
        indices = len(self.ends) + np.arange(len(order))
        self.ends = np.r_[self.ends, ends[order]]
        self.log_densities = np.r_[self.log_densities, log_densities[order]]
        self.factors += [*factors[order]]
        # Each end is compared with the nearest earlier one, and with the highest earlier one.
        scaled, is_earlier = (
            self.ends / self.envelope.scale,
            np.arange(len(self.ends)) < indices[:, None],
        )
        nearest = np.where(is_earlier, cdist(scaled[indices], scaled), np.inf).argmin(axis=1)
        highest = np.where(is_earlier, self.log_densities, -np.inf).argmax(axis=1)
        linked = indices.copy()
        for others in (nearest, highest):
            unlinked = np.flatnonzero((linked == indices) & (indices > 0))
            unlinked = unlinked[~self._detect_valleys(indices[unlinked], others[unlinked])]
            linked[unlinked] = others[unlinked]
        for index, other in zip(indices.tolist(), linked.tolist(), strict=True):
            self.mode_indices.append(index if other == index else self.mode_indices[other])

    def _run_climbs(self, starts: Starts) -> tuple[Starts, Array]:
        """Return the result of `climb`, continued in the units of the highest mode.

        In the prior's units a climb can stall beside a narrow peak, and pass for a new mode.
        """
        first, log_densities = climb(self.target, starts)
        highest = [*self.factors, *first.factors][np.r_[self.log_densities, log_densities].argmax()]
        restarts = Starts(first.points, np.broadcast_to(highest, first.factors.shape))
        second, continued = climb(self.target, restarts)
        has_stalled = continued > log_densities + STALL_GAIN
        for own, other in zip(first, second, strict=True):
            own[has_stalled] = other[has_stalled]
        return first, np.where(has_stalled, continued, log_densities)

    def _detect_valleys(self, first: Array, second: Array) -> Array:
        """Return whether the density dips between each pair of ends, given by their indices."""
        if not len(first):
            return np.zeros(0, bool)
        is_lower = self.log_densities[first] < self.log_densities[second]
        lower, higher = np.where(is_lower, first, second), np.where(is_lower, second, first)
        steps = FRACTIONS[:, None, None] * (self.ends[higher] - self.ends[lower])
        between = self.target.logp((self.ends[lower] + steps).reshape(-1, self.target.dim))
        floors = self.log_densities[lower] - VALLEY_DEPTH - self.target.rounding
        return np.asarray(between.reshape(len(FRACTIONS), -1).min(axis=0) < floors)


def _select_starts(target: Target, particles: Particles, count: int) -> Starts:
    """Return `count` distinct particles, evenly spaced in density from the highest down."""
    _, distinct = np.unique(-particles.log_densities, return_index=True)
    chosen = distinct[:: len(distinct) // count + 1]
    return Starts(particles.points[chosen], target.starts.factors[[0] * len(chosen)])
