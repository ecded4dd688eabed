"""Time series, change points and a smooth curve."""

import numpy as np
import pymc as pm
import pytensor
import pytensor.tensor as pt
from scipy import signal, special, stats

from .grids import columns, gaussian_grid, grid, half_normal, normal
from .registry import Truth, moments, solves


def autoregression():
    """An observed AR(2) with a constant, 120 steps long."""
    y = signal.lfilter([1], [1, -0.6, 0.3], np.random.default_rng(31).normal(0.5, 0.8, 120))
    with pm.Model() as model:
        rho = pm.Normal("rho", 0, 1, shape=3)
        sigma = pm.HalfNormal("sigma", 2)
        start = pm.Normal.dist(0, 5, shape=2)
        pm.AR("y", rho, sigma=sigma, constant=True, init_dist=start, observed=y)
    return model


@solves(autoregression, "time series", "grid")
def _(y):
    lags = np.column_stack([np.ones(y.size - 2), y[1:-1], y[:-2]])

    def layer(sigma):
        return half_normal(sigma, 2) + normal(y[:2], 0, 5).sum(), lags, np.ones(3), sigma

    rows = {f"rho[{i}]": row for i, row in enumerate(np.eye(3))}
    return gaussian_grid(layer, y[2:], {"sigma": (0, 5)}, rows, lambda p: p["rho"])


def local_level():
    """A centred Gaussian random walk of 80 steps, seen through noise."""
    rng = np.random.default_rng(32)
    y = rng.normal(np.cumsum(rng.normal(0, 0.4, 80)), 0.8)
    with pm.Model() as model:
        step, sigma = pm.HalfNormal("step", 1), pm.HalfNormal("sigma", 1)
        level = pm.GaussianRandomWalk("level", sigma=step, init_dist=pm.Normal.dist(0, 5), shape=80)
        pm.Normal("y", level, sigma, observed=y)
    return model


@solves(local_level, "time series", "grid")
def _(y):
    sums = np.tri(80)

    def layer(step, sigma):
        return (
            half_normal(step, 1) + half_normal(sigma, 1),
            sums,
            columns((5, 1), (step, 79)),
            sigma,
        )

    rows = {f"level[{i}]": sums[i] for i in (0, 20, 40, 79)}
    limits = {"step": (0, 3), "sigma": (0, 3)}
    return gaussian_grid(layer, y, limits, rows, lambda p: np.diff(p["level"], prepend=0))


def grow(size, rate, capacity):
    return size + rate * size * (1 - size / capacity)


def sizes(rate, capacity):
    path = [5.0]
    for _ in range(30):
        path.append(grow(path[-1], rate, capacity))
    return np.array(path[1:])


def logistic_growth():
    """Thirty steps of logistic growth in a scan, with log-normal errors."""
    y = np.random.default_rng(33).lognormal(np.log(sizes(0.3, 200)), 0.15)
    with pm.Model() as model:
        rate = pm.Beta("rate", 2, 4)
        capacity = pm.LogNormal("capacity", 5, 0.5)
        sigma = pm.HalfNormal("sigma", 0.5)
        path = pytensor.scan(
            grow,
            outputs_info=pt.constant(5.0, dtype="float64"),
            non_sequences=[rate, capacity],
            n_steps=30,
            return_updates=False,
        )
        pm.LogNormal("y", pt.log(pm.Deterministic("size", path)), sigma, observed=y)
    return model


@solves(logistic_growth, "time series", "grid")
def _(y):
    def terms(rate, capacity, sigma):
        path = sizes(rate, capacity)
        prior = stats.beta.logpdf(rate, 2, 4) + half_normal(sigma, 0.5)
        prior += normal(np.log(capacity), 5, 0.5) - np.log(capacity)
        likelihood = normal(np.log(y)[:, None], np.log(path), sigma).sum(0) - np.log(y).sum()
        return prior + likelihood, {f"size[{i}]": (path[i], 0) for i in (10, 29)}

    return grid(terms, {"rate": (0.1, 0.6), "capacity": (80, 450), "sigma": (0, 1)}, nodes=80)


def discrete_change_point():
    """A Poisson rate that changes in one of 100 years."""
    year = np.arange(100)
    y = np.random.default_rng(34).poisson(np.where(year < 38, 3, 1.6))
    with pm.Model() as model:
        change = pm.DiscreteUniform("change", 0, 99)
        early, late = pm.Exponential("early", 0.5), pm.Exponential("late", 0.5)
        pm.Poisson("y", pm.math.switch(year < change, early, late), observed=y)
    return model


@solves(discrete_change_point, "change point", "closed form")
def _(y):
    year, before = np.arange(100), np.cumsum(y) - y
    gammas = {"early": (1 + before, 0.5 + year), "late": (1 + y.sum() - before, 100.5 - year)}
    chance = special.softmax(sum(special.gammaln(a) - a * np.log(b) for a, b in gammas.values()))
    found = {}
    given = {"change": (year, 0)} | {name: (a / b, a / b**2) for name, (a, b) in gammas.items()}
    for name, (mean, var) in given.items():
        found |= moments(name, chance @ mean, np.sqrt(chance @ (var + (mean - chance @ mean) ** 2)))

    def log_density(p):
        k = p["change"]
        rates = [
            stats.gamma.logpdf(p[name], a[k], scale=1 / b[k]) for name, (a, b) in gammas.items()
        ]
        return np.log(chance[k]) + sum(rates)

    return Truth(found, log_density)


def smooth_change_point():
    """A level that moves along a sigmoid of unknown place and width."""
    days = np.arange(60.0)
    y = np.random.default_rng(35).normal(1 + 2 * special.expit((days - 35) / 3), 0.5)
    with pm.Model() as model:
        place = pm.Uniform("place", 0, 60)
        width = pm.Gamma("width", 3, 1)
        level = pm.Normal("level", 0, 5, shape=2)
        late = pm.math.sigmoid((pm.Data("t", days) - place) / width)
        pm.Normal(
            "y", level[0] * (1 - late) + level[1] * late, pm.HalfNormal("sigma", 1), observed=y
        )
    return model


@solves(smooth_change_point, "change point", "grid")
def _(t, y):
    def layer(place, width, sigma):
        late = special.expit((t - place[:, None]) / width[:, None])
        prior = stats.gamma.logpdf(width, 3) + half_normal(sigma, 1) - np.log(60)
        return prior, np.stack([1 - late, late], -1), np.full(2, 5.0), sigma

    rows = {f"level[{i}]": row for i, row in enumerate(np.eye(2))}
    limits = {"place": (0, 60), "width": (0, 40), "sigma": (0, 2)}
    return gaussian_grid(layer, y, limits, rows, lambda p: p["level"], nodes=88, support=["place"])


INPUTS = np.linspace(-3, 3, 60)


def hsgp_regression():
    """A curve through 60 points, by a Hilbert-space Gaussian process with 20 basis functions."""
    y = np.random.default_rng(36).normal(np.sin(1.7 * INPUTS) + 0.2 * INPUTS, 0.3)
    with pm.Model() as model:
        ell = pm.Gamma("ell", 6, 6)
        eta = pm.HalfNormal("eta", 1)
        gp = pm.gp.HSGP(m=[20], L=[5.0], cov_func=eta**2 * pm.gp.cov.ExpQuad(1, ls=ell))
        pm.Normal("y", gp.prior("f", X=INPUTS[:, None]), pm.HalfNormal("sigma", 1), observed=y)
    return model


@solves(hsgp_regression, "Gaussian process", "grid")
def _(y):
    omega = np.pi * np.arange(1, 21) / 10
    basis = np.sin(np.outer(INPUTS + 5, omega)) / np.sqrt(5)

    def layer(ell, eta, sigma):
        prior = (
            stats.gamma.logpdf(ell, 6, scale=1 / 6) + half_normal(eta, 1) + half_normal(sigma, 1)
        )
        height = eta * np.sqrt(np.sqrt(2 * np.pi) * ell)
        return prior, basis, height[:, None] * np.exp(-(np.outer(ell, omega) ** 2) / 4), sigma

    rows = {f"f[{i}]": basis[i] for i in (0, 20, 40, 59)}
    limits = {"ell": (0, 4), "eta": (0, 8), "sigma": (0, 1.5)}
    return gaussian_grid(layer, y, limits, rows, lambda p: p["f_hsgp_coeffs"], centred=False)
