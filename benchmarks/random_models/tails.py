"""Quantities whose moments rest on a far tail, or do not exist."""

import numpy as np
import pymc as pm
from scipy import special, stats

from .oracle import Case, Grid, draw_log_uniform


def generate_transformed_normals(rng):
    """Log-normals, and a ratio whose denominator is from 1 to 8 sds from zero."""
    size, power = int(rng.integers(1, 7)), rng.uniform(0.5, 3)
    y = np.r_[2 * rng.uniform(1, 8), rng.normal(0, 1, size - 1)]
    with pm.Model() as model:
        x = pm.Normal("x", 0, 2**0.5, shape=size)
        pm.Deterministic("growth", pm.math.exp(power * x))
        pm.Deterministic("ratio", (x.sum() + 1) / x[0])
        pm.Normal("y", x, 2**0.5, observed=y)
    growth = stats.lognorm(power, scale=np.exp(power * y / 2))
    return Case(
        model,
        {"x": (y / 2, np.ones(size)), "growth": (growth.mean(), growth.std())}
        | {"ratio": (np.nan, np.nan)},
        stats.norm.logpdf(y, 0, 2).sum(),
        lambda rng, count: {"x": rng.normal(y / 2, 1, (count, size))},
    )


def generate_vague_variance(rng):
    """A Normal-inverse-gamma model of a few rows, whose tail indices are from 1.2 to 8."""
    shape, count = rng.uniform(0.7, 2.5), int(rng.integers(1, 4))
    y = rng.normal(1, 2, count)
    with pm.Model() as model:
        sd = pm.math.sqrt(pm.InverseGamma("variance", shape, 1))
        pm.Normal("y", pm.Normal("mu", 0, sd), sd, observed=y)
    centre, precision = y.sum() / (count + 1), count + 1
    alpha, beta = shape + count / 2, 1 + (y @ y - precision * centre**2) / 2
    variance = stats.invgamma(alpha, scale=beta)
    mu = stats.t(2 * alpha, centre, np.sqrt(beta / alpha / precision))
    log_evidence = special.gammaln(alpha) - special.gammaln(shape) - alpha * np.log(beta)
    log_evidence -= (np.log(precision) + count * np.log(2 * np.pi)) / 2

    def draw(rng, size):
        drawn = variance.rvs(size, random_state=rng)
        return {"variance": drawn, "mu": rng.normal(centre, np.sqrt(drawn / precision))}

    moments = {"variance": (variance.mean(), variance.std()), "mu": (mu.mean(), mu.std())}
    return Case(model, moments, log_evidence, draw)


def generate_conflicting_tails(rng):
    """Student-t priors against Student-t observations far from them: up to 8 modes."""
    size, prior_nu, nu = int(rng.integers(1, 4)), rng.uniform(1, 4), rng.uniform(1, 4)
    y, scale = draw_log_uniform(rng, 1, 30, size), draw_log_uniform(rng, 0.2, 2)
    with pm.Model() as model:
        x = pm.StudentT("x", nu=prior_nu, shape=size)
        pm.StudentT("y", nu=nu, mu=x, sigma=scale, observed=y)

    def build_grid(seen):
        return Grid(
            lambda x: stats.t.logpdf(x, prior_nu) + stats.t.logpdf(seen, nu, x, scale),
            np.sinh(np.linspace(-25, 25, 200_001)),
        )

    grids = [*map(build_grid, y)]
    return Case(
        model,
        {"x": np.transpose([grid.compute_moments(grid.nodes) for grid in grids])},
        sum(grid.log_total for grid in grids),
        lambda rng, size: {"x": np.transpose([grid.draw(rng, size) for grid in grids])},
    )


GENERATORS = [generate_transformed_normals, generate_vague_variance, generate_conflicting_tails]
