"""A Uniform whose bounds depend on another unknown. Given that, it is a truncated Normal."""

import numpy as np
import pymc as pm
from scipy import special, stats

from .oracle import Case, Grid, reduce_normal_sample


def _generate_bounded(rng, define, log_prior, find_bounds, typical, **grid):
    """`define()` makes the unknown b, and `find_bounds(b)` gives the range of x."""
    sd = rng.uniform(0.4, 2)
    y = rng.normal(rng.uniform(*find_bounds(typical)), sd, rng.integers(1, 8))
    with pm.Model() as model:
        pm.Normal("y", pm.Uniform("x", *find_bounds(define())), sd, observed=y)
    centre, error, constant = reduce_normal_sample(y, sd)

    def standardize_bounds(b):
        return [(end + 0 * b - centre) / error for end in find_bounds(b)]

    def log_density(b):
        low, high = standardize_bounds(b)
        mass = np.where(low > 0, -np.diff(special.ndtr([-low, -high]), axis=0)[0], 0)
        mass = np.where(low > 0, mass, special.ndtr(high) - special.ndtr(low))
        return log_prior(b) + np.log(np.maximum(mass, 1e-300) / (error * (high - low))) + constant

    posterior = Grid(log_density, **grid)
    given = stats.truncnorm(*standardize_bounds(posterior.nodes), centre, error)
    with np.errstate(all="ignore"):
        means, variances = np.nan_to_num(given.stats("mv"))
    moments = {
        "b": posterior.compute_moments(posterior.nodes),
        "x": posterior.compute_moments(means, variances),
    }

    def draw(rng, size):
        b = posterior.draw(rng, size)
        return {
            "b": b,
            "x": stats.truncnorm.rvs(*standardize_bounds(b), centre, error, random_state=rng),
        }

    return Case(model, moments, posterior.log_total, draw)


def _choose_bounds(rng):
    width = rng.uniform(0.5, 3)
    return [
        lambda b: (0, width * (b + 0.5)),
        lambda b: (-width * (b + 0.5), b + 1),
        lambda b: (b, b + 1 + width),
    ][rng.integers(3)]


def generate_bound_from_category(rng):
    chances = rng.dirichlet(np.full(rng.integers(2, 9), 0.7)) * 0.999
    chances += 0.001 / len(chances)
    return _generate_bounded(
        rng,
        lambda: pm.Categorical("b", chances),
        lambda b: np.log(chances[b]),
        _choose_bounds(rng),
        rng.integers(len(chances)),
        nodes=np.arange(len(chances)),
    )


def generate_bound_from_count(rng):
    prior = stats.poisson(rate := rng.uniform(1, 6))
    typical = prior.isf(10 ** rng.uniform(-3, -0.2))
    return _generate_bounded(
        rng,
        lambda: pm.Poisson("b", rate),
        prior.logpmf,
        _choose_bounds(rng),
        typical,
        nodes=np.arange(80),
    )


def generate_bound_from_scale(rng):
    shape, rate = rng.uniform(2, 6), rng.uniform(0.5, 2)
    prior = stats.gamma(shape, scale=1 / rate)
    return _generate_bounded(
        rng,
        lambda: pm.Gamma("b", shape, rate),
        prior.logpdf,
        _choose_bounds(rng),
        prior.isf(10 ** rng.uniform(-3, -0.2)),
        edges=prior.isf(1e-14) * np.linspace(0, 1, 4001) ** 2,
    )


GENERATORS = [generate_bound_from_category, generate_bound_from_count, generate_bound_from_scale]
