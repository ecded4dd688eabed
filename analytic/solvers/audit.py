"""A second route to a target's mass, which shares no mode and no proposal with the first.

Sequential Monte Carlo (Del Moral, Doucet and Jasra, 2006) moves particles from a wide envelope q to
the target p through the densities q^(1 − β) p^β. The particles are too few to be a reference, but
their weights estimate the mass of any region without bias. So they show what a reference lacks.
"""

from dataclasses import dataclass

import numpy as np
from scipy import special

from bayesbook.analytic.rows import Array
from bayesbook.analytic.solvers.envelope import Envelope
from bayesbook.analytic.solvers.target import Target

TERMS_PER_SWEEP = 2**20  # the number of particles is this over the cost of one evaluation
MIN_PARTICLE_COUNT, MAX_PARTICLE_COUNT = 32, 2048
MAX_STAGE_COUNT = 40
SWEEPS_PER_STAGE = 3
TARGET_EFFICIENCY = 0.4  # the share of the particles that stay effective in one stage
STEP_FRACTIONS = 0.5 ** np.arange(0, 70, 0.5)  # of the distance from β to 1


@dataclass(frozen=True, eq=False)
class Particles:
    """Equally weighted `points` (m, dim), their `log_densities`, and the log of their mass."""

    points: Array
    log_densities: Array
    log_mass: float


def run_tempering(target: Target) -> Particles:
    """Return particles of `target`. There are none if no draw of its envelope is possible."""
    envelope, rng = Envelope.from_target(target), np.random.default_rng(4)
    count = int(np.clip(TERMS_PER_SWEEP // target.cost, MIN_PARTICLE_COUNT, MAX_PARTICLE_COUNT))
    points = envelope.draw(rng, count)
    log_densities, beta, log_mass = target.logp(points), 0.0, 0.0
    if not np.isfinite(log_densities).any():
        return Particles(points[:0], log_densities[:0], -np.inf)
    for stage in range(1, MAX_STAGE_COUNT + 1):
        log_ratios = log_densities - envelope.logpdf(points)
        fraction = 1.0 if stage == MAX_STAGE_COUNT else _select_fraction((1 - beta) * log_ratios)
        log_weights = fraction * (1 - beta) * log_ratios
        beta += fraction * (1 - beta)
        log_mass += float(special.logsumexp(log_weights) - np.log(count))
        chosen = rng.choice(count, count, p=special.softmax(log_weights))
        points, log_densities = points[chosen], log_densities[chosen]
        for _ in range(SWEEPS_PER_STAGE):
            _move_particles(target, envelope, beta, points, log_densities, rng)
        if fraction == 1:
            break
    return Particles(points, log_densities, log_mass)


def _select_fraction(log_weights: Array) -> float:
    """Return the largest power of these weights that keeps `TARGET_EFFICIENCY`."""
    possible = log_weights[np.isfinite(log_weights)]
    possible = possible - possible.max()
    for fraction in STEP_FRACTIONS:
        weights = np.exp(fraction * possible)
        if weights.sum() ** 2 >= TARGET_EFFICIENCY * len(weights) * (weights @ weights):
            break
    return float(fraction)


def _move_particles(
    target: Target,
    envelope: Envelope,
    beta: float,
    points: Array,
    log_densities: Array,
    rng: np.random.Generator,
) -> None:
    """Make one Metropolis step in place, by differential evolution (ter Braak, 2006).

    A step is a multiple of the difference of two other particles, so it follows the posterior's
    shape. The multiples vary over two decades, so that some steps fit inside a narrow mode.
    """
    count, dim = points.shape
    differences = points[rng.permutation(count)] - points[rng.permutation(count)]
    multiples = 10 ** rng.uniform(-1.5, 0.5, (count, 1)) / np.sqrt(dim)
    proposed = points + multiples * differences
    proposed_densities = target.logp(proposed)
    log_ratios = beta * (proposed_densities - log_densities)
    log_ratios += (1 - beta) * (envelope.logpdf(proposed) - envelope.logpdf(points))
    accepted = log_ratios > -rng.exponential(size=count)
    points[accepted], log_densities[accepted] = proposed[accepted], proposed_densities[accepted]
