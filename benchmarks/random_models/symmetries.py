"""Likelihoods that do not change under a reflection or a permutation, and ordered priors."""

import numpy as np
import pymc as pm
from scipy import stats

from .oracle import Case, Grid, draw_log_uniform


def generate_reflections(rng):
    """Only the squares of up to four unknowns are seen, so there are up to 16 modes."""
    size = int(rng.integers(1, 5))
    centres, sd = rng.normal(0, 1.5, size), draw_log_uniform(rng, 0.1, 1)
    y = rng.uniform(0.5, 4, size) ** 2
    with pm.Model() as model:
        pm.Normal("y", pm.Normal("x", centres, 2) ** 2, sd, observed=y)

    def build_grid(centre, seen):
        return Grid(
            lambda x: stats.norm.logpdf(x, centre, 2) + stats.norm.logpdf(seen, x**2, sd),
            np.linspace(-6, 6, 60_001),
        )

    grids = [*map(build_grid, centres, y, strict=True)]
    return Case(
        model,
        {"x": np.transpose([grid.compute_moments(grid.nodes) for grid in grids])},
        sum(grid.log_total for grid in grids),
        lambda rng, size: {"x": np.transpose([grid.draw(rng, size) for grid in grids])},
    )


def generate_product(rng):
    """Only a × b is seen. Given a, b is Normal."""
    centre, sd, y = rng.normal(0, 0.7), draw_log_uniform(rng, 0.15, 1), rng.uniform(0.5, 5)
    with pm.Model() as model:
        pm.Normal("y", pm.Normal("a", centre, 1.5) * pm.Normal("b", 0, 1), sd, observed=y)

    def condition_b(a):
        return a * y / (a**2 + sd**2), sd**2 / (a**2 + sd**2)

    grid = Grid(
        lambda a: stats.norm.logpdf(a, centre, 1.5) + stats.norm.logpdf(y, 0, np.hypot(a, sd)),
        np.linspace(-16, 16, 40_001),
    )

    def draw(rng, size):
        mean, variance = condition_b(a := grid.draw(rng, size))
        return {"a": a, "b": rng.normal(mean, variance**0.5)}

    moments = {"a": (grid.nodes, 0), "b": condition_b(grid.nodes)}
    moments = {name: grid.compute_moments(*given) for name, given in moments.items()}
    return Case(model, moments, grid.log_total, draw)


def generate_label_switching(rng):
    """The two means of a mixture, on a square grid."""
    share, gap, count = rng.uniform(0.35, 0.5), rng.uniform(1, 5), rng.integers(8, 30)
    y = rng.normal(np.where(rng.random(count) < share, gap, -gap) / 2)
    with pm.Model() as model:
        pm.NormalMixture("y", [share, 1 - share], pm.Normal("mu", 0, 2, shape=2), 1, observed=y)
    axis, width = np.linspace(-14, 14, 1401, retstep=True)
    pairs = np.stack(np.meshgrid(axis, axis, indexing="ij"), axis=-1).reshape(-1, 2)

    def log_density(_):
        prior = stats.norm.logpdf(axis, 0, 2) + np.log(width)
        kernels = (stats.norm.pdf(x, axis) for x in y)
        terms = (np.log(np.add.outer(share * kernel, (1 - share) * kernel)) for kernel in kernels)
        return (np.add.outer(prior, prior) + sum(terms)).ravel()

    grid = Grid(log_density, nodes=np.arange(len(pairs)))

    def draw(rng, size):
        return {"mu": pairs[grid.draw(rng, size)] + width * rng.uniform(-0.5, 0.5, (size, 2))}

    return Case(model, {"mu": grid.compute_moments(pairs)}, grid.log_total, draw)


def generate_ordered_levels(rng):
    """An ordering breaks the symmetry. It is a Markov chain, and is solved level by level."""
    size, sd = int(rng.integers(2, 6)), rng.uniform(0.4, 1.2)
    centres = np.linspace(-1, 1, size) * rng.integers(2)  # exchangeable, or not
    y = rng.normal(np.sort(rng.normal(centres, 2)), sd)
    with pm.Model() as model:
        ordering = {"transform": pm.distributions.transforms.ordered, "initval": np.arange(size)}
        pm.Normal("y", pm.Normal("level", centres, 2, **ordering), sd, observed=y)
    axis, width = np.linspace(-16, 16, 16_001, retstep=True)
    priors = stats.norm.pdf(axis, centres[:, None], 2) * width
    masses = priors * stats.norm.pdf(y[:, None], axis, sd)

    def accumulate_masses(factors):
        """Return, for each level, the mass of the earlier ones that lies below each node."""
        below = [np.ones(len(axis))]
        for factor in factors[:-1]:
            below.append(np.cumsum(factor * below[-1]) - factor * below[-1] / 2)
        return np.array(below)

    below, above = accumulate_masses(masses), accumulate_masses(masses[::-1, ::-1])[::-1, ::-1]
    evidence = masses[-1] @ below[-1]
    weights = below * masses * above / evidence
    means = weights @ axis

    def draw(rng, count):
        """By inversion, from the highest level down."""
        edges, levels = np.r_[axis - width / 2, axis[-1]], [np.full(count, np.inf)]
        for factor in (below * masses)[::-1]:
            totals = np.r_[0, factor.cumsum()]
            share = rng.random(count) * np.interp(levels[0], edges, totals)
            levels.insert(0, np.interp(share, totals, edges))
        return {"level": np.transpose(levels[:-1])}

    moments = {"level": (means, np.sqrt(weights @ axis**2 - means**2))}
    return Case(
        model, moments, np.log(evidence / (priors[-1] @ accumulate_masses(priors)[-1])), draw
    )


GENERATORS = [
    generate_reflections,
    generate_product,
    generate_label_switching,
    generate_ordered_levels,
]
