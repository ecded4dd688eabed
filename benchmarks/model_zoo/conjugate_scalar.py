"""The posteriors of one unknown in the package conjugate-models, under its names."""

import numpy as np
import pymc as pm
from scipy import stats

from .registry import Truth, moments, solves


def conjugate(name, update):
    """Add the decorated model, whose unknown `name` has the SciPy distribution `update(y)`."""

    def add(build):
        @solves(build, "conjugate", "closed form")
        def _(y):
            exact = update(y.astype(float))
            log_density = exact.logpdf if hasattr(exact, "logpdf") else exact.logpmf
            return Truth(moments(name, exact.mean(), exact.std()), lambda p: log_density(p[name]))

        return build

    return add


@conjugate("p", lambda y: stats.beta(2 + y.sum(), 5 + (30 - y).sum()))
def binomial_beta():
    """Successes in six batches of 30."""
    y = np.random.default_rng(1).binomial(30, 0.2, 6)
    with pm.Model() as model:
        pm.Binomial("y", 30, pm.Beta("p", 2, 5), observed=y)
    return model


@conjugate("p", lambda y: stats.beta(0.5 + y.sum(), 0.5 + (1 - y).sum()))
def bernoulli_beta():
    """A rare event in 25 trials, under Jeffreys's prior."""
    y = np.random.default_rng(2).binomial(1, 0.03, 25)
    with pm.Model() as model:
        pm.Bernoulli("y", pm.Beta("p", 0.5, 0.5), observed=y)
    return model


@conjugate("p", lambda y: stats.beta(1 + 4 * y.size, 1 + y.sum()))
def negative_binomial_beta():
    """Failures before the fourth success."""
    y = np.random.default_rng(3).negative_binomial(4, 0.35, 12)
    with pm.Model() as model:
        pm.NegativeBinomial("y", n=4, p=pm.Beta("p", 1, 1), observed=y)
    return model


@conjugate("p", lambda y: stats.beta(1 + y.size, 3 + (y - 1).sum()))
def geometric_beta():
    """Trials up to the first success."""
    y = np.random.default_rng(4).geometric(0.02, 8)
    with pm.Model() as model:
        pm.Geometric("y", pm.Beta("p", 1, 3), observed=y)
    return model


@conjugate("faulty", lambda y: stats.betabinom(200 - 30, 2 + y, 6 + 30 - y, loc=y))
def hypergeometric_beta_binomial():
    """The number of faulty items in a lot of 200, from a sample of 30: a discrete unknown."""
    y = np.random.default_rng(5).hypergeometric(45, 155, 30)
    with pm.Model() as model:
        faulty = pm.BetaBinomial("faulty", n=200, alpha=2, beta=6)
        pm.HyperGeometric("y", N=200, k=faulty, n=30, observed=y)
    return model


@conjugate("rate", lambda y: stats.gamma(2 + y.sum(), scale=1 / (0.01 + y.size)))
def poisson_gamma():
    """Large counts, which give a narrow posterior far from the prior's mean."""
    y = np.random.default_rng(6).poisson(1500, 200)
    with pm.Model() as model:
        pm.Poisson("y", pm.Gamma("rate", 2, 0.01), observed=y)
    return model


@conjugate("rate", lambda y: stats.gamma(0.001 + y.size, scale=1 / (0.001 + y.sum())))
def exponential_gamma():
    """Five lifetimes in hours, under the vague prior of BUGS."""
    y = np.random.default_rng(7).exponential(20_000, 5)
    with pm.Model() as model:
        pm.Exponential("y", pm.Gamma("rate", 0.001, 0.001), observed=y)
    return model


@conjugate("rate", lambda y: stats.gamma(2 + 3 * y.size, scale=1 / (1 + y.sum())))
def gamma_known_shape():
    """The rate of Gamma observations of shape 3."""
    y = np.random.default_rng(8).gamma(3, 2, 15)
    with pm.Model() as model:
        pm.Gamma("y", 3, pm.Gamma("rate", 2, 1), observed=y)
    return model


@conjugate("scale", lambda y: stats.gamma(2 + 4 * y.size, scale=1 / (0.5 + (1 / y).sum())))
def inverse_gamma_known_rate():
    """The scale of inverse-Gamma observations of shape 4."""
    y = 6 / np.random.default_rng(9).gamma(4, 1, 10)
    with pm.Model() as model:
        pm.InverseGamma("y", 4, pm.Gamma("scale", 2, 0.5), observed=y)
    return model


def normal_mean(y, precision, prior_mean, prior_precision):
    total = prior_precision + y.size * precision
    return stats.norm((prior_mean * prior_precision + y.sum() * precision) / total, total**-0.5)


@conjugate("mu", lambda y: normal_mean(y, 80.0**-2, 300_000, 1000.0**-2))
def normal_known_variance():
    """A mean in raw units, thousands of posterior sds from zero."""
    y = np.random.default_rng(10).normal(299_792, 80, 20)
    with pm.Model() as model:
        pm.Normal("y", pm.Normal("mu", 300_000, 1000), 80, observed=y)
    return model


@conjugate("mu", lambda y: normal_mean(y, 4, 0, 25))
def normal_known_precision():
    """A mean whose prior conflicts with the data."""
    y = np.random.default_rng(11).normal(3, 0.5, 6)
    with pm.Model() as model:
        pm.Normal("y", pm.Normal("mu", 0, tau=25), tau=4, observed=y)
    return model


@conjugate("variance", lambda y: stats.invgamma(3 + y.size / 2, scale=2 + ((y - 1) ** 2).sum() / 2))
def normal_known_mean():
    """The variance of Normal observations with mean 1."""
    y = np.random.default_rng(12).normal(1, 2, 12)
    with pm.Model() as model:
        pm.Normal("y", 1, pm.math.sqrt(pm.InverseGamma("variance", 3, 2)), observed=y)
    return model


@conjugate("upper", lambda y: stats.pareto(2 + y.size, scale=max(1, y.max())))
def uniform_pareto():
    """The upper end of a Uniform: the density peaks at an edge that no transform knows of."""
    y = np.random.default_rng(13).uniform(0, 7, 10)
    with pm.Model() as model:
        upper = pm.Pareto("upper", alpha=2, m=1, initval=1.5 * y.max())
        pm.Uniform("y", 0, upper, observed=y)
    return model


@conjugate("alpha", lambda y: stats.gamma(2 + y.size, scale=1 / (1 + np.log(y / 10).sum())))
def pareto_gamma():
    """The tail index of losses above 10."""
    y = 10 * (1 + np.random.default_rng(14).pareto(1.5, 30))
    with pm.Model() as model:
        pm.Pareto("y", alpha=pm.Gamma("alpha", 2, 1), m=10, observed=y)
    return model


@conjugate("theta", lambda y: stats.invgamma(2 + y.size, scale=10 + (y**1.5).sum()))
def weibull_inverse_gamma_known_shape():
    """Weibull lifetimes of shape 1.5, with theta = scale^1.5."""
    y = 8 * np.random.default_rng(15).weibull(1.5, 20)
    with pm.Model() as model:
        pm.Weibull("y", 1.5, pm.InverseGamma("theta", 2, 10) ** (1 / 1.5), observed=y)
    return model
