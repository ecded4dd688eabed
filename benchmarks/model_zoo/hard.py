"""Posteriors with several modes, or with a funnel for each unknown."""

import numpy as np
import pymc as pm
from scipy import stats

from .grids import grid, normal
from .registry import Truth, moments, solves

BEACONS = np.array([[-4.0, 0.0], [0.0, 0.3], [5.0, 0.0]])


def mirrored_position():
    """A position from its distances to three beacons almost in line: two unequal modes."""
    y = np.random.default_rng(71).normal(np.hypot(*(BEACONS - [1, 6]).T), 0.25, (2, 3))
    with pm.Model() as model:
        position = pm.Normal("position", 0, 10, shape=2)
        pm.Normal("y", pm.math.sqrt(((BEACONS - position) ** 2).sum(1)), 0.25, observed=y)
    return model


@solves(mirrored_position, "separated modes", "grid")
def _(y):
    def terms(east, north):
        distances = np.hypot(BEACONS[:, :1] - east, BEACONS[:, 1:] - north)
        prior = normal(east, 0, 10) + normal(north, 0, 10)
        return prior + normal(y[..., None], distances, 0.25).sum((0, 1)), {}

    return grid(terms, {"position[0]": (-12, 12), "position[1]": (-12, 12)}, nodes=400)


def label_switching():
    """Three Normal components with nothing to order them: six equal modes."""
    y = np.random.default_rng(72).normal(np.repeat([-5, 0, 5], 25), 1)
    with pm.Model() as model:
        pm.NormalMixture("y", np.ones(3) / 3, pm.Normal("mu", 0, 5, shape=3), sigma=1, observed=y)
    return model


@solves(label_switching, "hard", "grid")
def _(y):
    def terms(*mu):
        mu = np.array(mu)
        total = np.log(np.exp(normal(y[:, None, None], mu)).mean(1)).sum(0) + normal(mu, 0, 5).sum(
            0
        )
        return total, dict.fromkeys(limits, (mu.mean(0), mu.var(0)))  # any order is as likely

    limits = {"mu[0]": (-8, -2.5), "mu[1]": (-2.5, 2.5), "mu[2]": (2.5, 8)}
    return grid(terms, limits, nodes=40, copies=6)


def horseshoe():
    """Twenty Normal means, three of them far from zero, under a non-centred horseshoe."""
    y = np.random.default_rng(73).normal(np.r_[6, -4, 3, np.zeros(17)], 1)
    with pm.Model() as model:
        tau, local = pm.HalfCauchy("tau", 1), pm.HalfCauchy("local", 1, shape=20)
        theta = pm.Deterministic("theta", tau * local * pm.Normal("z", shape=20))
        pm.Normal("y", theta, 1, observed=y)
    return model


@solves(horseshoe, "hard", "grid")
def _(y):
    local = np.exp(np.arange(-30, 30, 0.2))  # the trapezoid rule in log(local)
    weights = 0.2 * local * stats.halfcauchy.pdf(local)

    def masses(tau):
        """Prior variances (grid, node), and their joint mass with each y: (y, grid, node)."""
        var = np.outer(tau, local) ** 2
        return var, weights * np.exp(normal(y[:, None, None], 0, np.sqrt(1 + var)))

    def terms(tau):
        var, mass = masses(tau)
        given = {}
        for i in range(7):
            first, second = (np.average((var / (1 + var)) ** k, 1, mass[i]) for k in (1, 2))
            given[f"theta[{i}]"] = y[i] * first, first + y[i] ** 2 * (second - first**2)
        return stats.halfcauchy.logpdf(tau) + np.log(mass.sum(2)).sum(0), given

    def conditional(p):
        joint = stats.halfcauchy.logpdf(p["local"]) + normal(p["z"])
        joint += normal(y, p["tau"] * p["local"] * p["z"])
        return (joint - np.log(masses(p["tau"])[1].sum((1, 2)))).sum()

    return grid(terms, {"tau": (0, 40)}, nodes=400, conditional=conditional)


def small_network():
    """A regression by five tanh units: 17 unknowns, and 3,840 copies of every mode."""
    rng = np.random.default_rng(74)
    x = rng.uniform(-3, 3, 50)
    y = rng.normal(np.sin(1.5 * x), 0.2)
    with pm.Model() as model:
        w1, b1, w2 = (pm.Normal(name, 0, 1.5, shape=5) for name in ("w1", "b1", "w2"))
        mean = pm.math.tanh(x[:, None] * w1 + b1) @ w2 + pm.Normal("b2", 0, 1)
        pm.Normal("y", mean, pm.HalfNormal("sigma", 0.5), observed=y)
    return model


@solves(small_network, "hard", "none")
def _(y):
    """A unit's three weights can change sign together, so their means are 0. No sd is known."""
    return Truth(
        {k: v for name in ("w1", "b1", "w2") for k, v in moments(name, [0, 0], np.nan).items()}
    )
