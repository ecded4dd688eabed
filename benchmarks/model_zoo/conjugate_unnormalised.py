"""The posteriors in conjugate-models whose moments have no closed form, under its names.

All but the first have no known normalising constant either. PyMC has no such priors, so each is
a flat prior and a Potential.
"""

import numpy as np
import pymc as pm
import pytensor.tensor as pt
from scipy import special, stats

from .grids import grid
from .registry import solves


def von_mises_known_concentration():
    """A direction close to π, so that the posterior wraps round the ends of (−π, π)."""
    y = np.random.default_rng(25).vonmises(3, 2, 10)
    with pm.Model() as model:
        pm.VonMises("y", pm.VonMises("direction", 2, 0.5), 2, observed=y)
    return model


@solves(von_mises_known_concentration, "conjugate", "grid")
def _(y):
    def terms(direction):
        likelihood = stats.vonmises.logpdf(y[:, None], 2, direction).sum(0)
        return stats.vonmises.logpdf(direction, 0.5, 2) + likelihood, {}

    return grid(terms, {"direction": (-np.pi, np.pi)}, nodes=200, support=["direction"])


def von_mises_known_direction():
    """The concentration of angles about 0, under the prior exp(r κ) / I₀(κ)^c, c = 2, r = 1."""
    y = np.random.default_rng(26).vonmises(0, 3, 25)
    with pm.Model() as model:
        kappa = pm.HalfFlat("kappa")
        pm.Potential("prior", kappa - 2 * pt.log(pt.i0(kappa)))
        pm.VonMises("y", 0, kappa, observed=y)
    return model


@solves(von_mises_known_direction, "conjugate", "grid")
def _(y):
    def terms(kappa):
        prior = kappa - 2 * np.log(special.i0(kappa))
        return prior + stats.vonmises.logpdf(y[:, None], kappa).sum(0), {}

    return grid(terms, {"kappa": (0, 50)}, nodes=200)


def gamma_known_rate():
    """A Gamma's shape at rate 2, under the prior a^(α−1) 2^(αc) / Γ(α)^b, a = b = c = 1."""
    y = np.random.default_rng(27).gamma(3, 0.5, 20)
    with pm.Model() as model:
        alpha = pm.HalfFlat("alpha")
        pm.Potential("prior", alpha * np.log(2) - pt.gammaln(alpha))
        pm.Gamma("y", alpha, 2, observed=y)
    return model


@solves(gamma_known_rate, "conjugate", "grid")
def _(y):
    def terms(alpha):
        prior = alpha * np.log(2) - special.gammaln(alpha)
        return prior + stats.gamma.logpdf(y[:, None], alpha, scale=0.5).sum(0), {}

    return grid(terms, {"alpha": (0, 30)}, nodes=200)


def gamma():
    """Shape and rate, under the prior p^(α−1) exp(−βq) β^(αs) / Γ(α)^r, p = r = s = 1, q = 2."""
    y = np.random.default_rng(28).gamma(4, 0.5, 30)
    with pm.Model() as model:
        alpha, beta = pm.HalfFlat("alpha"), pm.HalfFlat("beta")
        pm.Potential("prior", alpha * pt.log(beta) - 2 * beta - pt.gammaln(alpha))
        pm.Gamma("y", alpha, beta, observed=y)
    return model


@solves(gamma, "conjugate", "grid")
def _(y):
    def terms(alpha, beta):
        prior = alpha * np.log(beta) - 2 * beta - special.gammaln(alpha)
        return prior + stats.gamma.logpdf(y[:, None], alpha, scale=1 / beta).sum(0), {}

    return grid(terms, {"alpha": (0, 40), "beta": (0, 30)}, nodes=200)


def beta():
    """A Beta's two shapes, under the prior p^α q^β / B(α, β)^k, p = q = 1/4, k = 1."""
    y = np.random.default_rng(29).beta(2, 5, 30)
    with pm.Model() as model:
        a, b = pm.HalfFlat("alpha"), pm.HalfFlat("beta")
        pm.Potential("prior", (a + b) * np.log(0.25) - pt.special.betaln(a, b))
        pm.Beta("y", a, b, observed=y)
    return model


@solves(beta, "conjugate", "grid")
def _(y):
    def terms(a, b):
        prior = (a + b) * np.log(0.25) - special.betaln(a, b)
        return prior + stats.beta.logpdf(y[:, None], a, b).sum(0), {}

    return grid(terms, {"alpha": (0, 30), "beta": (0, 60)}, nodes=200)
