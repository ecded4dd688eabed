"""The posteriors of several unknowns in the package conjugate-models, under its names.

PyMC has no inverse Wishart, so those priors are written as a Wishart on the precision.
"""

import numpy as np
import pymc as pm
import pytensor.tensor as pt
from scipy import stats

from .registry import Truth, moments, solves

COV = np.array([[1.0, 0.9, -0.3], [0.9, 2.0, 0.2], [-0.3, 0.2, 0.5]])


def dirichlet(alpha):
    exact = stats.dirichlet(alpha)
    return Truth(moments("p", exact.mean(), np.sqrt(exact.var())), lambda p: exact.logpdf(p["p"]))


def categorical_dirichlet():
    """Forty rolls of a loaded die."""
    y = np.random.default_rng(16).choice(6, 40, p=[0.1, 0.1, 0.1, 0.1, 0.2, 0.4])
    with pm.Model() as model:
        pm.Categorical("y", pm.Dirichlet("p", np.ones(6)), observed=y)
    return model


@solves(categorical_dirichlet, "conjugate", "closed form")
def _(y):
    return dirichlet(1.0 + np.bincount(y, minlength=6))


def multinomial_dirichlet():
    """Counts of ten species, most of them rare, under a sparse prior."""
    y = np.random.default_rng(17).multinomial(60, 0.5 ** np.arange(1, 11))
    with pm.Model() as model:
        pm.Multinomial("y", 60, pm.Dirichlet("p", np.full(10, 0.5)), observed=y)
    return model


@solves(multinomial_dirichlet, "conjugate", "closed form")
def _(y):
    return dirichlet(0.5 + y)


def regression(x, y, precision, a, b, name):
    """The update of variance ~ InverseGamma(a, b), coefficients ~ Normal(0, variance / precision).

    Returns the coefficients' moments, the variance's posterior, and the log density of the
    coefficients at a point given a variance.
    """
    cov = np.linalg.inv(x.T @ x + precision * np.eye(x.shape[1]))
    mean = cov @ x.T @ y
    variance = stats.invgamma(a + y.size / 2, scale=b + y @ (y - x @ mean) / 2)
    found = moments(name, mean.squeeze(), np.sqrt(variance.mean() * cov.diagonal()).squeeze())
    return found, variance, lambda p, v: stats.multivariate_normal(mean, v * cov).logpdf(p[name])


def normal_inverse_gamma(*arguments):
    found, variance, given = regression(*arguments)
    return Truth(
        found | moments("variance", variance.mean(), variance.std()),
        lambda p: variance.logpdf(p["variance"]) + given(p, p["variance"]),
    )


def normal():
    """A mean and a variance from eight observations."""
    y = np.random.default_rng(18).normal(5, 2, 8)
    with pm.Model() as model:
        variance = pm.InverseGamma("variance", 2, 3)
        mu = pm.Normal("mu", 0, pm.math.sqrt(variance / 0.1))
        pm.Normal("y", mu, pm.math.sqrt(variance), observed=y)
    return model


@solves(normal, "conjugate", "closed form")
def _(y):
    return normal_inverse_gamma(np.ones((y.size, 1)), y, 0.1, 2, 3, "mu")


def log_normal():
    """The mean and the precision of log incomes, under a Normal-Gamma prior."""
    y = np.random.default_rng(19).lognormal(10, 0.7, 25)
    with pm.Model() as model:
        tau = pm.Gamma("tau", 2, 1)
        pm.LogNormal("y", pm.Normal("mu", 0, tau=0.01 * tau), tau=tau, observed=y)
    return model


@solves(log_normal, "conjugate", "closed form")
def _(y):
    found, variance, given = regression(np.ones((y.size, 1)), np.log(y), 0.01, 2, 1, "mu")
    tau = stats.gamma(*variance.args, scale=1 / variance.kwds["scale"])
    return Truth(
        found | moments("tau", tau.mean(), tau.std()),
        lambda p: tau.logpdf(p["tau"]) + given(p, 1 / p["tau"]),
    )


def linear_regression():
    """A quartic in raw powers, whose coefficients are strongly correlated."""
    rng = np.random.default_rng(20)
    powers = np.vander(rng.uniform(0, 5, 50), 5, increasing=True)
    y = rng.normal(powers @ [1, 2, -1, 0.1, 0.02], 0.5)
    with pm.Model() as model:
        variance = pm.InverseGamma("variance", 2, 1)
        beta = pm.Normal("beta", 0, 10 * pm.math.sqrt(variance), shape=5)
        pm.Normal("y", pm.Data("x", powers) @ beta, pm.math.sqrt(variance), observed=y)
    return model


@solves(linear_regression, "conjugate", "closed form")
def _(x, y):
    return normal_inverse_gamma(x, y, 0.01, 2, 1, "beta")


def vector_mean(y, precision):
    cov = np.linalg.inv(np.eye(3) / 4 + len(y) * precision)
    exact = stats.multivariate_normal(cov @ precision @ y.sum(0), cov)
    return Truth(moments("mu", exact.mean, cov.diagonal() ** 0.5), lambda p: exact.logpdf(p["mu"]))


def multivariate_normal_known_covariance():
    """The mean of ten correlated rows."""
    y = np.random.default_rng(21).multivariate_normal([1, -2, 0], COV, 10)
    with pm.Model() as model:
        mu = pm.MvNormal("mu", np.zeros(3), cov=4 * np.eye(3))
        pm.MvNormal("y", mu, cov=COV, observed=y)
    return model


@solves(multivariate_normal_known_covariance, "conjugate", "closed form")
def _(y):
    return vector_mean(y, np.linalg.inv(COV))


def multivariate_normal_known_precision():
    """The mean of four rows, written with precision matrices."""
    y = np.random.default_rng(22).multivariate_normal([0, 3, 1], np.linalg.inv(COV), 4)
    with pm.Model() as model:
        mu = pm.MvNormal("mu", np.zeros(3), tau=np.eye(3) / 4)
        pm.MvNormal("y", mu, tau=COV, observed=y)
    return model


@solves(multivariate_normal_known_precision, "conjugate", "closed form")
def _(y):
    return vector_mean(y, COV)


def wishart(nu, psi):
    """The precision's distribution, and the moments of its upper triangle and its inverse's."""
    exact, excess = stats.wishart(nu, np.linalg.inv(psi)), nu - len(psi)
    var = (excess + 1) * psi**2 + (excess - 1) * np.outer(psi.diagonal(), psi.diagonal())
    found = moments("precision", exact.mean(), np.sqrt(exact.var()))
    found |= moments(
        "cov", psi / (excess - 1), np.sqrt(var / (excess * (excess - 3))) / (excess - 1)
    )
    return exact, {label: answer for label, answer in found.items() if label[-5] <= label[-2]}


def multivariate_normal_known_mean():
    """The 3 × 3 covariance of 20 rows with mean zero."""
    y = np.random.default_rng(23).multivariate_normal(np.zeros(3), COV, 20)
    with pm.Model() as model:
        precision = pm.Wishart("precision", nu=5, V=np.eye(3))
        pm.Deterministic("cov", pt.linalg.inv(precision))
        pm.MvNormal("y", np.zeros(3), tau=precision, observed=y)
    return model


@solves(multivariate_normal_known_mean, "conjugate", "closed form")
def _(y):
    exact, found = wishart(5 + len(y), np.eye(3) + y.T @ y)
    return Truth(found, lambda p: exact.logpdf(p["precision"]))


def multivariate_normal():
    """The mean and the covariance of 15 pairs, under a Normal-inverse-Wishart prior."""
    y = np.random.default_rng(24).multivariate_normal([2, -1], COV[:2, :2], 15)
    with pm.Model() as model:
        precision = pm.Wishart("precision", nu=4, V=np.eye(2))
        pm.Deterministic("cov", pt.linalg.inv(precision))
        mu = pm.MvNormal("mu", np.zeros(2), tau=0.5 * precision)
        pm.MvNormal("y", mu, tau=precision, observed=y)
    return model


@solves(multivariate_normal, "conjugate", "closed form")
def _(y):
    kappa, nu = 0.5 + len(y), 4 + len(y)
    mean = y.sum(0) / kappa
    psi = np.eye(2) + y.T @ y - kappa * np.outer(mean, mean)
    exact, found = wishart(nu, psi)

    def log_density(p):
        given = stats.multivariate_normal(mean, np.linalg.inv(kappa * p["precision"]))
        return exact.logpdf(p["precision"]) + given.logpdf(p["mu"])

    return Truth(
        found | moments("mu", mean, (psi.diagonal() / (nu - 3) / kappa) ** 0.5), log_density
    )
