"""Hierarchies whose group effects integrate out, one at a time or as a Gaussian."""

import numpy as np
import pymc as pm
from scipy import linalg, special, stats

from .grids import columns, gaussian_grid, grid, half_normal, normal
from .registry import solves


def crossed_effects():
    """Twelve subjects by six items, a fifth of the cells empty, non-centred."""
    rng = np.random.default_rng(41)
    subjects, items = np.nonzero(rng.random((12, 6)) < 0.8)
    y = rng.normal(3 + rng.normal(0, 1, 12)[subjects] + rng.normal(0, 0.5, 6)[items], 0.7)
    with pm.Model() as model:
        mu = pm.Normal("mu", 0, 10)
        a = pm.HalfNormal("subject_sd", 1) * pm.Normal("subject_z", shape=12)
        b = pm.HalfNormal("item_sd", 1) * pm.Normal("item_z", shape=6)
        a, b = pm.Deterministic("a", a), pm.Deterministic("b", b)
        mean = mu + a[pm.Data("subject", subjects)] + b[pm.Data("item", items)]
        pm.Normal("y", mean, pm.HalfNormal("sigma", 1), observed=y)
    return model


@solves(crossed_effects, "mixed model", "grid")
def _(subject, item, y):
    design = np.column_stack([np.ones(y.size), np.eye(12)[subject], np.eye(6)[item]])

    def layer(subject_sd, item_sd, sigma):
        prior = half_normal(subject_sd, 1) + half_normal(item_sd, 1) + half_normal(sigma, 1)
        return prior, design, columns((10, 1), (subject_sd, 12), (item_sd, 6)), sigma

    def latents(p):
        return np.r_[p["mu"], p["subject_z"], p["item_z"]]

    rows = dict(
        zip(["mu", "a[0]", "a[11]", "b[0]", "b[5]"], np.eye(19)[[0, 1, 12, 13, 18]], strict=True)
    )
    limits = {"subject_sd": (0, 7), "item_sd": (0, 7), "sigma": (0, 3)}
    return gaussian_grid(layer, y, limits, rows, latents, centred=np.arange(19) == 0)


REGIONS = ["north", "east", "south", "west", "centre"]


def zero_sum_effects():
    """Five named regions whose effects sum to zero, with an unknown scale."""
    rng = np.random.default_rng(42)
    regions = rng.integers(0, 5, 45)
    y = rng.normal(10 + np.array([1.5, -0.5, 0, -2, 1])[regions], 1)
    with pm.Model(coords={"region": REGIONS}) as model:
        mu = pm.Normal("mu", 0, 20)
        effect = pm.ZeroSumNormal("effect", sigma=pm.HalfNormal("tau", 2), dims="region")
        mean = mu + effect[pm.Data("index", regions)]
        pm.Normal("y", mean, pm.HalfNormal("sigma", 2), observed=y)
    return model


@solves(zero_sum_effects, "mixed model", "grid")
def _(index, y):
    contrasts = linalg.helmert(5)
    design = np.column_stack([np.ones(y.size), contrasts.T[index]])

    def layer(tau, sigma):
        return (
            half_normal(tau, 2) + half_normal(sigma, 2),
            design,
            columns((20, 1), (tau, 4)),
            sigma,
        )

    rows = {f"effect[{name}]": np.r_[0, contrasts[:, i]] for i, name in enumerate(REGIONS)}
    rows["mu"] = np.eye(5)[0]
    limits = {"tau": (0, 15), "sigma": (0, 5)}
    return gaussian_grid(
        layer, y, limits, rows, lambda p: np.r_[p["mu"], contrasts @ p["effect"]], nodes=120
    )


def gaussian_thousand_groups():
    """A centred Normal hierarchy: 1,000 groups of one to six observations."""
    rng = np.random.default_rng(43)
    groups = np.repeat(np.arange(1000), rng.integers(1, 7, 1000))
    y = rng.normal(rng.normal(50, 4, 1000)[groups], 8)
    with pm.Model() as model:
        theta = pm.Normal("theta", pm.Normal("mu", 40, 20), pm.HalfNormal("tau", 10), shape=1000)
        pm.Normal("y", theta[pm.Data("group", groups)], pm.HalfNormal("sigma", 10), observed=y)
    return model


@solves(gaussian_thousand_groups, "mixed model", "grid")
def _(group, y):
    n = np.bincount(group)[:, None]
    means = np.bincount(group, y)[:, None] / n
    within = ((y - means[group, 0]) ** 2).sum()

    def effects(mu, tau, sigma, chosen):
        var = 1 / (n[chosen] / sigma**2 + 1 / tau**2)
        return var * ((n * means)[chosen] / sigma**2 + mu / tau**2), var

    def terms(mu, tau, sigma):
        total = normal(mu, 40, 20) + half_normal(tau, 10) + half_normal(sigma, 10)
        total += normal(means, mu, np.sqrt(tau**2 + sigma**2 / n)).sum(0) - np.log(n).sum() / 2
        total -= (within / sigma**2 + (y.size - 1000) * np.log(2 * np.pi * sigma**2)) / 2
        return total, {f"theta[{i}]": effects(mu, tau, sigma, i) for i in (0, 1, 500, 999)}

    def conditional(p):
        mean, var = effects(p["mu"], p["tau"], p["sigma"], slice(None))
        return normal(p["theta"][:, None], mean, np.sqrt(var)).sum()

    limits = {"mu": (45, 55), "tau": (1, 8), "sigma": (6, 10)}
    return grid(terms, limits, nodes=40, conditional=conditional)


def binomial_thousand_groups():
    """Normal log-odds for 1,000 groups of 3 to 12 trials, non-centred."""
    rng = np.random.default_rng(44)
    trials = rng.integers(3, 13, 1000)
    y = rng.binomial(trials, special.expit(rng.normal(-1, 0.8, 1000)))
    with pm.Model() as model:
        mu, tau = pm.Normal("mu", 0, 1.5), pm.HalfNormal("tau", 1)
        p = pm.Deterministic("p", pm.math.invlogit(mu + tau * pm.Normal("z", shape=1000)))
        pm.Binomial("y", pm.Data("n", trials), p, observed=y)
    return model


@solves(binomial_thousand_groups, "mixed model", "grid")
def _(n, y):
    z, weights = special.roots_hermitenorm(120)
    (trials, hits), cell, counts = np.unique(
        [n, y], axis=1, return_inverse=True, return_counts=True
    )

    def masses(mu, tau):
        """Chances (grid, node), and their joint mass with each (n, y): (cell, grid, node)."""
        p = special.expit(np.reshape(mu, (-1, 1)) + np.outer(tau, z))
        k, m = hits[:, None, None], trials[:, None, None]
        return p, special.comb(m, k) * p**k * (1 - p) ** (m - k) * weights / weights.sum()

    def terms(mu, tau):
        p, mass = masses(mu, tau)
        given = {}
        for i in (0, 1, 500, 999):
            first, second = (np.average(p**k, axis=1, weights=mass[cell[i]]) for k in (1, 2))
            given[f"p[{i}]"] = first, second - first**2
        return normal(mu, 0, 1.5) + half_normal(tau, 1) + counts @ np.log(mass.sum(2)), given

    def conditional(p):
        joint = normal(p["z"]) + stats.binom.logpmf(
            y, n, special.expit(p["mu"] + p["tau"] * p["z"])
        )
        return joint.sum() - counts @ np.log(masses(p["mu"], p["tau"])[1].sum((1, 2)))

    return grid(terms, {"mu": (-2, 0), "tau": (0, 2)}, nodes=40, conditional=conditional)


def gamma_poisson_small_counts():
    """Failure rates of 30 machines, many of which never failed."""
    rng = np.random.default_rng(45)
    years = rng.uniform(0.5, 4, 30)
    y = rng.poisson(rng.gamma(0.9, 0.7, 30) * years)
    with pm.Model() as model:
        rate = pm.Gamma("rate", pm.Exponential("alpha", 1), pm.Gamma("beta", 2, 1), shape=30)
        pm.Poisson("y", rate * pm.Data("exposure", years), observed=y)
    return model


@solves(gamma_poisson_small_counts, "mixed model", "grid")
def _(exposure, y):
    def terms(alpha, beta):
        a, b = alpha + y[:, None], beta + exposure[:, None]
        total = stats.nbinom.logpmf(y[:, None], alpha, beta / b).sum(0)
        given = {
            f"rate[{i}]": (a[i] / b[i], a[i] / b[i] ** 2) for i in (y.argmin(), y.argmax(), 29)
        }
        return total - alpha + stats.gamma.logpdf(beta, 2), given

    def conditional(p):
        return stats.gamma.logpdf(p["rate"], p["alpha"] + y, scale=1 / (p["beta"] + exposure)).sum()

    return grid(terms, {"alpha": (0, 30), "beta": (0, 40)}, nodes=200, conditional=conditional)
