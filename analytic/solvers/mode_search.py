"""Finding all of a posterior's mass, as a sum of Gaussians from which a proposal can start.

Climbing from many starts (`mode_census.py`) finds the modes with wide basins. A spike has no wide
basin, and the slab around a spike is no mode at all. So from each Gaussian two lines are also
followed for each coordinate: the others keep to their conditional means, or stay where they are.
Mass on them that the sum so far does not explain becomes the next Gaussian, the heaviest first,
until none is left.
"""

import heapq
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from itertools import cycle, pairwise

import numpy as np
from scipy import linalg, special

from bayesbook.analytic.linear.least_squares import lengths
from bayesbook.analytic.rows import Array
from bayesbook.analytic.solvers.audit import Particles, run_tempering
from bayesbook.analytic.solvers.improper import require_proper
from bayesbook.analytic.solvers.laplace import cholesky, climb, covariance_factor
from bayesbook.analytic.solvers.mode_census import ModeCensus
from bayesbook.analytic.solvers.target import Starts, Target

MOST_GAUSSIANS = 128
MOST_TERMS = 2**28  # for the climbs, for the lines, and for each curvature
CLIMBED_FROM = 3  # Gaussians whose lines' peaks are all climbed, as a line can miss a curved ridge
NEGLIGIBLE = np.log(1e-7)
UNEXPLAINED = np.log(20)
OFFSETS = np.r_[1:8, 2.0 ** np.arange(3, 31)]  # along a line, in sds
FINE_OFFSETS = np.r_[np.arange(1, 64, 0.5), np.geomspace(64, 1024, 140), OFFSETS[OFFSETS > 1024]]
MOST_PEAKS = 64
MOST_LEFT_OUT = 0.001
MAX_CELL_COUNT = 2**16  # of the arrays for one block of Gaussians


@dataclass(frozen=True, order=True)
class Gaussian:
    """A part of the posterior, with the `points` that showed it and their shares of its mass."""

    priority: float
    centre: Array = field(compare=False)
    factor: Array = field(compare=False)
    points: Array = field(compare=False)
    heights: Array = field(compare=False)
    shares: Array = field(compare=False)
    is_mode: bool = field(compare=False)

    @property
    def log_mass(self) -> float:
        return -self.priority


@dataclass
class Search:
    """The Gaussians found, with triangular factors, and the share of mass that had no room."""

    target: Target
    particles: Particles
    """Those of the audit, which owe nothing to this search."""
    census: ModeCensus
    log_masses: list[float] = field(default_factory=list)
    centres: list[Array] = field(default_factory=list)
    factors: list[Array] = field(default_factory=list)
    inverse_factors: list[Array] = field(default_factory=list)
    left_out: float = 0.0

    @classmethod
    def of(cls, target: Target) -> Search:
        dim = target.dim
        affordable = min(MOST_TERMS // (200 * dim * target.cost), np.sqrt(MOST_TERMS / dim**3))
        room = int(np.clip(affordable, 8, MOST_GAUSSIANS))
        with np.errstate(all="ignore"):  # far from the mode, anything may overflow
            particles = run_tempering(target)
            census = ModeCensus.from_target(target, room, particles)
        search = cls(target, particles, census)
        waiting = sorted(_list_census_gaussians(census))
        while waiting and search.left_out <= MOST_LEFT_OUT:
            found = heapq.heappop(waiting)
            share = found.log_mass - np.logaddexp.reduce([*search.log_masses, found.log_mass])
            if share < NEGLIGIBLE - 20 * found.is_mode:  # BFGS knows a volume only roughly
                continue
            if found.shares @ search.unexplained(found.points, found.heights) < 0.5:
                continue
            if len(search.centres) == room:
                search.left_out += np.exp(share)
            elif search.add(found):
                if search.log_masses[-1] == max(search.log_masses):
                    require_proper(target, search.centres[-1], search.factors[-1])
                if dim == 1 and len(search.centres) > CLIMBED_FROM:  # all lines are one line
                    continue
                for each in search.neighbours(climbs=room * (len(search.centres) <= CLIMBED_FROM)):
                    heapq.heappush(waiting, each)
        return search

    @property
    def failure(self) -> str:
        """Why no proposal can start from these Gaussians, if none can."""
        if not self.centres:
            return "it found no point at which the data are possible"
        if self.left_out > MOST_LEFT_OUT:
            return f"the posterior has more than the {len(self.centres)} modes that it follows"
        if self.census.is_unfinished:
            return (
                f"the last of its {len(self.census.ends):,} searches for a mode still found new "
                "ones, so it may have missed the highest"
            )
        return ""

    def add(self, found: Gaussian) -> bool:
        """Take a Gaussian in, unless a closer look shows noise, or negligible mass."""
        factor, log_mass = found.factor, found.log_mass
        if not found.is_mode and not self.target.resolved(found.points[[found.shares.argmax()]]):
            return False
        if found.is_mode and (
            self.target.grad or self.target.dim**2 * self.target.cost < MOST_TERMS
        ):
            factor = covariance_factor(self.target, found.centre, factor)
            log_mass = found.heights[0] + _log_volume(factor)
        least, factor = max(self.log_masses, default=-np.inf) + NEGLIGIBLE, cholesky(factor)
        if not (log_mass > least and (np.diag(factor) > 0).all()):
            return False
        self.log_masses.append(log_mass)
        self.centres.append(found.centre)
        self.factors.append(factor)
        self.inverse_factors.append(
            linalg.solve_triangular(factor, np.eye(len(factor)), lower=True)
        )
        return True

    def unexplained(self, u: Array, heights: Array) -> Array:
        """Where the density is far above that of the Gaussians, with a proposal's heavier tails."""
        total, step = np.full(len(u), -np.inf), MAX_CELL_COUNT // (u.size + 1) + 1
        for start in range(0, len(self.centres), step):
            log_masses, centres, inverses = (
                np.array(parts[start : start + step])
                for parts in (self.log_masses, self.centres, self.inverse_factors)
            )
            squares = ((inverses @ (u - centres[:, None]).swapaxes(1, 2)) ** 2).sum(axis=1)
            log_peaks = np.log(inverses.diagonal(0, 1, 2) / np.sqrt(2 * np.pi)).sum(axis=1)
            kernels = np.logaddexp(-squares / 2, np.log(0.02) - 2.5 * np.log1p(squares / 7))
            log_parts = (log_masses + log_peaks)[:, None] + kernels
            total = np.logaddexp(total, np.logaddexp.reduce(log_parts, axis=0))
        return np.asarray(heights > total + UNEXPLAINED)

    def neighbours(self, climbs: int) -> Iterator[Gaussian]:
        """The unexplained mass on the lines through the newest Gaussian, valley by valley."""
        centre, factor, inverse = self.centres[-1], self.factors[-1], self.inverse_factors[-1]
        units = np.r_[factor, inverse.T] / lengths(np.r_[factor, inverse.T])[:, None]
        directions = units @ factor.T  # each one sd long
        marks = [
            (self.target.landmarks[j] - centre[j]) / direction[j]
            for j, direction in zip(cycle(range(len(centre))), directions)
        ]
        log_across = _log_volume(factor) - np.log(2 * np.pi) / 2
        lines, peaks = self._followed(centre, directions, marks), []
        t, heights = np.hstack(lines)
        sizes = [len(line[0]) for line in lines]
        points = centre + t[:, None] * np.repeat(directions, sizes, axis=0)
        masses = heights + np.log(np.hstack([np.gradient(line[0]) for line in lines]))
        # A peak is kept however low it is here, as a climb may find it higher.
        kept = masses + log_across > max(self.log_masses) + 2 * NEGLIGIBLE
        kept[peaks_of(heights)] = True
        kept[kept] = self.unexplained(points[kept], heights[kept])
        pieces = (
            np.split(each, np.cumsum(sizes)[:-1])
            for each in (points, np.where(kept, masses, -np.inf))
        )
        for (t, heights), u, log_masses, direction, unit in zip(
            lines, *pieces, directions, units, strict=True
        ):
            for basin in (slice(*ends) for ends in pairwise([0, *peaks_of(-heights), len(t)])):
                if np.isneginf(log_masses[basin]).all():
                    continue
                shares = special.softmax(log_masses[basin])
                mean = shares @ t[basin]
                sd = np.sqrt(shares @ ((t[basin] - mean) ** 2 + np.gradient(t)[basin] ** 2 / 12))
                log_mass = special.logsumexp(log_masses[basin]) + log_across
                stretched = factor + (sd - 1) * np.outer(direction, unit)
                seen = u[basin], heights[basin], shares
                yield (
                    found := Gaussian(-log_mass, centre + mean * direction, stretched, *seen, False)
                )
                if not t[basin][0] <= 0 <= t[basin][-1]:
                    peaks.append(found)
        if peaks := sorted(peaks)[:climbs]:
            starts = Starts(
                *map(np.array, zip(*[(p.centre, p.factor) for p in peaks], strict=True))
            )
            (ends, factors), log_densities = climb(self.target, starts)
            yield from _list_gaussians(ends, factors, log_densities)

    def _followed(self, centre: Array, directions: Array, marks: list[Array]) -> list[Array]:
        """For each line, offsets and log densities (2, m), close enough to resolve each peak."""
        lines = [np.empty((2, 0))] * len(marks)
        # A mode on a plateau, as an outlier mixture makes, gives no sign of itself from afar.
        terms = 2 * len(FINE_OFFSETS) * len(marks) * self.target.cost
        offsets = FINE_OFFSETS if len(self.centres) == 1 and terms < MOST_TERMS / 8 else OFFSETS
        wanted = [np.unique(np.r_[-offsets, 0, offsets, each[abs(each) < 1e30]]) for each in marks]
        for _ in range(12):
            u = np.concatenate(
                [centre + np.outer(*pair) for pair in zip(wanted, directions, strict=True)]
            )
            if not len(u):
                break
            heights = np.split(self.target.logp(u), np.cumsum([*map(len, wanted)])[:-1])
            lines = [
                np.c_[line, np.array(new)]
                for line, *new in zip(lines, wanted, heights, strict=True)
            ]
            lines = [line[:, np.unique(line[0], return_index=True)[1]] for line in lines]
            wanted = [_closer(*line) for line in lines]
        return lines


def _list_census_gaussians(census: ModeCensus) -> Iterator[Gaussian]:
    """Yield a Gaussian for each end. None comes before that of the highest end in its mode.

    A climb that stalled below the top may have a vast factor, and would pass for the heaviest.
    """
    top_priorities: dict[int, float] = {}
    for index in np.argsort(-census.log_densities, kind="stable"):
        own = slice(index, index + 1)
        for gaussian in _list_gaussians(
            census.ends[own], census.factors[own], census.log_densities[own]
        ):
            top_priority = top_priorities.setdefault(census.mode_indices[index], gaussian.priority)
            yield replace(gaussian, priority=max(gaussian.priority, top_priority))
            top_priorities[census.mode_indices[index]] = np.nextafter(top_priority, np.inf)


def _list_gaussians(
    ends: Array, factors: Iterable[Array], log_densities: Array
) -> Iterator[Gaussian]:
    """Yield the Gaussian at the end of each climb that succeeded."""
    for end, factor, log_density in zip(ends, factors, log_densities[:, None], strict=True):
        if np.isfinite(log_mass := log_density[0] + _log_volume(factor)):
            yield Gaussian(-log_mass, end, factor, end[None], log_density, np.ones(1), is_mode=True)


def peaks_of(heights: Array) -> Array:
    """The places of the local maxima."""
    return np.flatnonzero((heights[1:-1] > heights[:-2]) & (heights[1:-1] >= heights[2:])) + 1


def _closer(t: Array, heights: Array) -> Array:
    """Further offsets around each of the highest peaks whose neighbours are still far below it."""
    peaks = peaks_of(heights)
    peaks = peaks[np.argsort(-heights[peaks])[:MOST_PEAKS]]
    steep = peaks[np.minimum(heights[peaks - 1], heights[peaks + 1]) < heights[peaks] - 2]
    return np.ravel([np.linspace(t[steep], t[steep + side], 5)[1:-1] for side in (-1, 1)])


def _log_volume(factor: Array) -> float:
    """log ∫ exp(−½‖factor⁻¹ u‖²) du."""
    return float(np.linalg.slogdet(np.sqrt(2 * np.pi) * factor)[1])
