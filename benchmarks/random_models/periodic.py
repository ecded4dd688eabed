"""A sinusoid of unknown frequency, whose posterior has from a few modes to about a thousand."""

import numpy as np
import pymc as pm
from scipy import stats

from .oracle import Case, Grid, draw_log_uniform


def _simulate_series(rng):
    """Return times, outcomes, the noise's sd, the largest frequency and the phase."""
    duration, limit = draw_log_uniform(rng, 4, 400), rng.uniform(0.5, 2.5)
    times, sd = np.sort(rng.uniform(0, duration, rng.integers(12, 50))), rng.uniform(0.3, 1)
    if rng.random() < 0.3:  # nearly regular times give each frequency strong aliases
        times = times.round() + rng.normal(0, 0.03, len(times))
    phase = rng.uniform(0, 2 * np.pi)
    y = rng.normal(np.sin(2 * np.pi * rng.uniform(0.05, limit) * times + phase), sd)
    return times, y, sd, limit, phase


def generate_known_amplitude(rng):
    times, y, sd, limit, phase = _simulate_series(rng)
    with pm.Model() as model:
        angles = 2 * np.pi * pm.Uniform("f", 0, limit) * times + phase
        pm.Normal("y", pm.math.sin(angles), sd, observed=y)

    def log_density(f):
        pairs = zip(times, y, strict=True)
        terms = (stats.norm.logpdf(x, np.sin(2 * np.pi * f * t + phase), sd) for t, x in pairs)
        return sum(terms) - np.log(limit)

    grid = Grid(log_density, np.linspace(0, limit, 400_001))
    moments = {"f": grid.compute_moments(grid.nodes)}
    return Case(model, moments, grid.log_total, lambda rng, size: {"f": grid.draw(rng, size)})


def generate_unknown_amplitudes(rng):
    """Given the frequency, the two amplitudes are those of a linear regression."""
    times, y, sd, limit, _ = _simulate_series(rng)
    with pm.Model() as model:
        angles, c = 2 * np.pi * pm.Uniform("f", 0, limit) * times, pm.Normal("c", shape=2)
        pm.Normal("y", c[0] * pm.math.cos(angles) + c[1] * pm.math.sin(angles), sd, observed=y)

    def fit_amplitudes(f):
        angles = 2 * np.pi * np.outer(f, times)
        x = np.stack([np.cos(angles), np.sin(angles)], axis=1) / sd
        covariances, moments = np.linalg.inv(np.eye(2) + x @ x.swapaxes(1, 2)), x @ y / sd
        means = np.einsum("mij,mj->mi", covariances, moments)
        gains = (means * moments).sum(axis=1) / 2 + np.log(np.linalg.det(covariances)) / 2
        return means, covariances, gains

    constant = stats.norm.logpdf(y, 0, sd).sum() - np.log(limit)
    grid = Grid(lambda f: fit_amplitudes(f)[2] + constant, np.linspace(0, limit, 200_001))
    means, covariances, _ = fit_amplitudes(grid.nodes)
    moments = {
        "f": grid.compute_moments(grid.nodes),
        "c": grid.compute_moments(means, covariances.diagonal(axis1=1, axis2=2)),
    }

    def draw(rng, size):
        means, covariances, _ = fit_amplitudes(f := grid.draw(rng, size))
        noise = np.linalg.cholesky(covariances) @ rng.normal(size=(size, 2, 1))
        return {"f": f, "c": means + noise[..., 0]}

    return Case(model, moments, grid.log_total, draw)


GENERATORS = [generate_known_amplitude, generate_unknown_amplitudes]
