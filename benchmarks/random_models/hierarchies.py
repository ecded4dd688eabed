"""Hierarchies of 10 to 1,000 groups, whose latents are conjugate given one hyperparameter."""

import numpy as np
import pymc as pm
from scipy import stats

from .oracle import Case, Grid, draw_log_uniform


def _draw_group_count(rng):
    return round(draw_log_uniform(rng, 10, 1000))


def _generate_normal(rng, is_centred):
    size = _draw_group_count(rng)
    se = draw_log_uniform(rng, 0.5, 2, size)
    y = rng.normal(rng.normal(1, draw_log_uniform(rng, 0.2, 3), size), se)
    with pm.Model() as model:
        mu, tau = pm.Normal("mu", 0, 5), pm.HalfNormal("tau", 2)
        if is_centred:
            theta = pm.Normal("theta", mu, tau, shape=size)
        else:
            theta = mu + tau * pm.Normal("z", shape=size)
        pm.Normal("y", theta, se, observed=y)

    def condition_mu(tau):
        """Return the groups' marginal precisions, and the mean and variance of mu."""
        precisions = 1 / (se**2 + tau[:, None] ** 2)
        variance = 1 / (precisions.sum(axis=1) + 1 / 25)
        return precisions, variance * (precisions @ y), variance

    def log_density(tau):
        precisions, mean, variance = condition_mu(tau)
        at_zero = stats.norm.logpdf(y, 0, precisions**-0.5).sum(axis=1)
        gain = mean**2 / variance / 2 + np.log(variance / 25) / 2
        return stats.halfnorm.logpdf(tau, 0, 2) + at_zero + gain

    def condition_latent(tau):
        """Given tau and mu, the latent is Normal(a + b mu, v). Return a, b and v."""
        tau, precisions = tau[:, None], condition_mu(tau)[0]
        if is_centred:
            return tau**2 * precisions * y, se**2 * precisions, tau**2 * se**2 * precisions
        return tau * precisions * y, -tau * precisions, se**2 * precisions

    grid, name = Grid(log_density, np.linspace(0, 14, 7001)), "theta" if is_centred else "z"
    _, mean, variance = condition_mu(grid.nodes)
    a, b, v = condition_latent(grid.nodes)
    moments = {
        "tau": grid.compute_moments(grid.nodes),
        "mu": grid.compute_moments(mean, variance),
        name: grid.compute_moments(a + b * mean[:, None], v + b**2 * variance[:, None]),
    }

    def draw(rng, count):
        _, mean, variance = condition_mu(tau := grid.draw(rng, count))
        mu, (a, b, v) = rng.normal(mean, variance**0.5), condition_latent(tau)
        return {"tau": tau, "mu": mu, name: rng.normal(a + b * mu[:, None], v**0.5)}

    return Case(model, moments, grid.log_total, draw)


def generate_centred_normal(rng):
    return _generate_normal(rng, is_centred=True)


def generate_noncentred_normal(rng):
    return _generate_normal(rng, is_centred=False)


def _solve_conjugate(model, log_likelihoods, condition):
    """Return the case of a model whose `strength` has the prior LogNormal(2, 0.6)."""
    grid = Grid(
        lambda s: stats.lognorm.logpdf(s, 0.6, 0, np.exp(2)) + log_likelihoods(s[:, None]).sum(1),
        np.exp(np.linspace(-3, 7, 5001)),
    )
    moments = {
        "strength": grid.compute_moments(grid.nodes),
        "rate": grid.compute_moments(*condition(grid.nodes[:, None]).stats("mv")),
    }

    def draw(rng, count):
        strength = grid.draw(rng, count)
        return {"strength": strength, "rate": condition(strength[:, None]).rvs(random_state=rng)}

    return Case(model, moments, grid.log_total, draw)


def generate_gamma_poisson(rng):
    size, truth = _draw_group_count(rng), rng.lognormal(2, 0.6)
    exposure = draw_log_uniform(rng, 0.5, 30, size)
    y = rng.poisson(exposure * rng.gamma(truth, 1 / truth, size))
    with pm.Model() as model:
        strength = pm.LogNormal("strength", 2, 0.6)
        pm.Poisson("y", exposure * pm.Gamma("rate", strength, strength, shape=size), observed=y)
    return _solve_conjugate(
        model,
        lambda s: stats.nbinom.logpmf(y, s, s / (s + exposure)),
        lambda s: stats.gamma(s + y, scale=1 / (s + exposure)),
    )


def generate_beta_binomial(rng):
    size, truth, mean = _draw_group_count(rng), rng.lognormal(2, 0.6), rng.uniform(0.25, 0.5)
    trials = rng.integers(3, 60, size)
    y = rng.binomial(trials, rng.beta(truth * mean, truth * (1 - mean), size))
    with pm.Model() as model:
        strength = pm.LogNormal("strength", 2, 0.6)
        rate = pm.Beta("rate", strength * mean, strength * (1 - mean), shape=size)
        pm.Binomial("y", trials, rate, observed=y)
    return _solve_conjugate(
        model,
        lambda s: stats.betabinom.logpmf(y, trials, s * mean, s * (1 - mean)),
        lambda s: stats.beta(s * mean + y, s * (1 - mean) + trials - y),
    )


GENERATORS = [
    generate_centred_normal,
    generate_noncentred_normal,
    generate_gamma_poisson,
    generate_beta_binomial,
]
