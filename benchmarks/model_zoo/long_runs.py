"""Models with too many non-Gaussian unknowns for a grid: their answers are long NUTS runs."""

import numpy as np
import pymc as pm
from scipy.special import expit

from .registry import sampled


@sampled("time series", ["mu", "step", "h[0]", "h[25]", "h[50]", "h[99]"], 8000, 0.995)
def stochastic_volatility():
    """100 returns whose log variance is a non-centred random walk."""
    rng = np.random.default_rng(101)
    y = rng.normal(0, np.exp((-1 + np.cumsum(rng.normal(0, 0.25, 100))) / 2))
    with pm.Model() as model:
        mu = pm.Normal("mu", 0, 2)
        step = pm.HalfNormal("step", 0.3)
        z = pm.Normal("z", shape=100)
        h = pm.Deterministic("h", mu + step * z.cumsum())
        pm.Normal("y", 0, pm.math.exp(h / 2), observed=y)
    return model


@sampled("Gaussian process", ["mu", "eta", "f[0]", "f[13]", "f[26]", "f[39]"], 6000, 0.95)
def gp_poisson():
    """Counts at 40 times, with a latent Matérn process of known length scale."""
    rng = np.random.default_rng(102)
    x = np.linspace(0, 10, 40)
    y = rng.poisson(np.exp(0.8 + np.sin(x)))
    with pm.Model() as model:
        mu = pm.Normal("mu", 0, 1)
        eta = pm.HalfNormal("eta", 1)
        gp = pm.gp.Latent(cov_func=eta**2 * pm.gp.cov.Matern32(1, ls=1.5))
        pm.Poisson("y", pm.math.exp(mu + gp.prior("f", X=x[:, None])), observed=y)
    return model


@sampled("Gaussian process", ["ell", "eta", "f[0]", "f[13]", "f[26]", "f[39]"], 4000, 0.95)
def gp_bernoulli():
    """Classification of 40 points, with an unknown amplitude and length scale."""
    rng = np.random.default_rng(103)
    x = np.sort(rng.uniform(0, 10, 40))
    y = rng.binomial(1, expit(2.5 * np.sin(0.8 * x)))
    with pm.Model() as model:
        ell = pm.InverseGamma("ell", 6, 10)
        eta = pm.HalfNormal("eta", 2)
        gp = pm.gp.Latent(cov_func=eta**2 * pm.gp.cov.Matern52(1, ls=ell))
        pm.Bernoulli("y", logit_p=gp.prior("f", X=x[:, None]), observed=y)
    return model


SLOPES = ["beta[0]", "beta[1]", "sigma", "chol_stds[0]", "chol_stds[1]", "chol_corr[0, 1]"]


@sampled("mixed model", [*SLOPES, "u[0, 0]", "u[0, 1]", "u[84, 0]", "u[84, 1]"], 8000, 0.9)
def correlated_slopes():
    """Correlated intercepts and slopes for 85 groups of unequal size: 176 unknowns."""
    rng = np.random.default_rng(104)
    group = np.repeat(np.arange(85), rng.integers(2, 10, 85))
    x = rng.normal(size=group.size)
    true = rng.multivariate_normal([2, -0.7], [[0.64, 0.16], [0.16, 0.25]], 85)
    y = rng.normal(true[group, 0] + true[group, 1] * x, 1)
    with pm.Model() as model:
        beta = pm.Normal("beta", 0, 5, shape=2)
        chol, _, _ = pm.LKJCholeskyCov("chol", n=2, eta=2, sd_dist=pm.Exponential.dist(1, shape=2))
        z = pm.Normal("z", shape=(85, 2))
        u = pm.Deterministic("u", z @ chol.T)
        sigma = pm.HalfNormal("sigma", 2)
        pm.Normal("y", beta[0] + u[group, 0] + (beta[1] + u[group, 1]) * x, sigma, observed=y)
    return model


COVARIANCE = [f"{name}[{i}]" for name in ("mu", "chol_stds") for i in range(4)]
CORRELATIONS = [f"chol_corr[{pair}]" for pair in ("0, 1", "0, 3", "1, 2", "2, 3")]


@sampled("covariance", COVARIANCE + CORRELATIONS, 6000, 0.9)
def lkj_covariance():
    """The mean and the 4 × 4 covariance of 40 rows, under an LKJ prior."""
    rng = np.random.default_rng(105)
    sd = np.array([1, 2, 0.5, 3])
    correlation = 0.6 ** abs(np.subtract.outer(range(4), range(4)))
    y = rng.multivariate_normal([0, 1, -1, 4], correlation * np.outer(sd, sd), 40)
    with pm.Model() as model:
        mu = pm.Normal("mu", 0, 5, shape=4)
        chol, _, _ = pm.LKJCholeskyCov("chol", n=4, eta=2, sd_dist=pm.HalfNormal.dist(3, shape=4))
        pm.MvNormal("y", mu, chol=chol, observed=y)
    return model
