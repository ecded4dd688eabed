"""The posteriors of two textbook models, in unconstrained coordinates."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import linalg, special, stats

from bayesbook.analytic.bounds import REAL
from bayesbook.analytic.priors.distributions import Distribution, Gaussians
from bayesbook.analytic.rows import Array
from bayesbook.analytic.solvers.quadrature import Tabulated, tabulate
from bayesbook.analytic.targets.base import numbered
from bayesbook.analytic.targets.shapes import mixed, normal

# The estimated effects of coaching in eight schools, and their standard errors (Rubin, 1981).
EFFECTS = np.array([28.0, 8, -3, 7, -1, 1, 18, 12])
ERRORS = np.array([15.0, 10, 16, 11, 9, 11, 10, 18])


@dataclass(frozen=True)
class EightSchools:
    """Eight effects ~ Normal(theta, error), with theta ~ Normal(mu, tau).

    The priors are mu ~ Normal(0, 5) and tau ~ HalfCauchy(5).
    The coordinates are mu, log tau, and either theta or, if not `centred`, z = (theta − mu) / tau.
    Given tau all the rest is Normal, which leaves one integral. Below, mu and tau are columns.
    """

    centred: bool

    def logp(self, x: Array) -> Array:
        mu, tau, theta, z = self._unpacked(x)
        schools = normal(0, 1).logpdf(z) + normal(theta, ERRORS).logpdf(EFFECTS)
        terms = _log_prior(mu, tau) + (schools - self.centred * np.log(tau)).sum(axis=1)[:, None]
        return np.asarray(terms[:, 0] - self._log_tau.log_total)

    def grad(self, x: Array) -> Array:
        mu, tau, theta, z = self._unpacked(x)
        pull = (EFFECTS - theta) / ERRORS**2
        if self.centred:
            of_mu, of_log_tau, of_rest = z / tau, z**2 - 1, pull - z / tau
        else:
            of_mu, of_log_tau, of_rest = pull, pull * tau * z, pull * tau - z
        of_prior = np.hstack([-mu / 25, 1 - 2 / (1 + 25 / tau**2)])
        return np.hstack([of_prior + np.c_[of_mu.sum(axis=1), of_log_tau.sum(axis=1)], of_rest])

    def draw(self, rng: np.random.Generator, size: int) -> Array:
        log_tau = self._log_tau.ppf(rng.random(size))[:, None]
        given = _mu_given(tau := np.exp(log_tau))
        mu = rng.normal(given.mu, given.sigma)
        intercept, slope, sd = self._rest_given(tau)
        return np.hstack([mu, log_tau, rng.normal(intercept + slope * mu, sd)])

    def marginals(self) -> dict[str, Distribution]:
        grid = np.arange(-30, 8, 0.25)
        log_weights, mu = _log_marginal(grid), _mu_given(tau := np.exp(grid)[:, None])
        intercept, slope, sd = self._rest_given(tau)
        means, sds = intercept + slope * mu.mu, np.hypot(sd, slope * mu.sigma)
        rest = [mixed(log_weights, *each) for each in zip(means.T, sds.T, strict=True)]
        first = {"mu": mixed(log_weights, mu.mu[:, 0], mu.sigma[:, 0]), "log_tau": self._log_tau}
        return first | numbered(rest, "theta" if self.centred else "z")

    @cached_property
    def _log_tau(self) -> Tabulated:
        return tabulate(_log_marginal, REAL, np.arange(-30.0, 9))

    def _unpacked(self, x: Array) -> tuple[Array, Array, Array, Array]:
        """mu, tau, theta and z."""
        mu, tau, rest = x[:, :1], np.exp(x[:, 1:2]), x[:, 2:]
        theta, z = (rest, (rest - mu) / tau) if self.centred else (mu + tau * rest, rest)
        return mu, tau, theta, z

    def _rest_given(self, tau: Array) -> tuple[Array, Array, Array]:
        """Given mu and tau, each other coordinate is Normal(intercept + slope · mu, sd)."""
        variance = tau**2 + ERRORS**2
        gain, sd = tau / variance, ERRORS / np.sqrt(variance)  # those of z
        if self.centred:
            return tau * gain * EFFECTS, 1 - tau * gain, tau * sd
        return gain * EFFECTS, -gain, sd


def _log_prior(mu: Array, tau: Array) -> Array:
    """Of mu and log tau, so with the Jacobian tau."""
    return np.asarray(normal(0, 5).logpdf(mu) + np.log(2 / np.pi / (5 / tau + tau / 5)))


def _mu_given(tau: Array) -> Gaussians:
    """With theta integrated out, effect ~ Normal(mu, √(tau² + error²))."""
    each = 1 / (tau**2 + ERRORS**2)
    precision = 1 / 25 + each.sum(axis=-1, keepdims=True)
    return normal((each * EFFECTS).sum(axis=-1, keepdims=True) / precision, precision**-0.5)


def _log_marginal(log_tau: Array) -> Array:
    """log p(log tau, effects) = log p(mu, log tau, effects) − log p(mu | log tau, effects)."""
    given = _mu_given(tau := np.exp(np.clip(log_tau, -300, 300))[..., None])
    likelihood = normal(given.mu, np.hypot(tau, ERRORS)).logpdf(EFFECTS).sum(axis=-1)
    log_joint = (_log_prior(given.mu, tau) - given.logpdf(given.mu))[..., 0] + likelihood
    return np.where(abs(log_tau) < 300, log_joint, -np.inf)


@dataclass(frozen=True, eq=False)
class Regression:
    """y ~ Normal(design · weights, 1 / √precision), flat in the weights and in log precision.

    With design = Q R, the least-squares fit, its squared error S and ν = n − k degrees of freedom,
    precision ~ Gamma(ν / 2, S / 2), and weights ~ Normal(fit, (RᵀR)⁻¹ / precision).
    """

    design: Array
    y: Array

    @cached_property
    def _solution(self) -> tuple[Array, Array, float, int]:
        """R, the fit, S and ν."""
        q, r = np.linalg.qr(self.design)
        fit = linalg.solve_triangular(r, q.T @ self.y)
        return r, fit, float(((self.y - self.design @ fit) ** 2).sum()), len(self.y) - len(fit)

    def logp(self, x: Array) -> Array:
        r, _, squared_error, nu = self._solution
        log_evidence = special.gammaln(nu / 2) - nu / 2 * np.log(np.pi * squared_error)
        log_evidence -= np.log(abs(np.diag(r))).sum()
        outcome = normal(x[:, :-1] @ self.design.T, np.exp(-x[:, -1:] / 2))
        return np.asarray(outcome.logpdf(self.y).sum(axis=1) - log_evidence)

    def grad(self, x: Array) -> Array:
        residuals, precision = self.y - x[:, :-1] @ self.design.T, np.exp(x[:, -1:])
        of_log_precision = (1 - precision * residuals**2).sum(axis=1) / 2
        return np.column_stack([precision * residuals @ self.design, of_log_precision])

    def draw(self, rng: np.random.Generator, size: int) -> Array:
        r, fit, squared_error, nu = self._solution
        precision = rng.chisquare(nu, size) / squared_error
        steps = linalg.solve_triangular(r, rng.normal(size=(len(fit), size))) / np.sqrt(precision)
        return np.column_stack([fit + steps.T, np.log(precision)])

    def marginals(self) -> dict[str, Distribution]:
        r, fit, squared_error, nu = self._solution
        lengths = np.linalg.norm(linalg.solve_triangular(r, np.eye(len(r))), axis=1)
        scales = lengths * np.sqrt(squared_error / nu)
        weights = [stats.t(nu, *each) for each in zip(fit, scales, strict=True)]
        log_precision = stats.loggamma(nu / 2, loc=-np.log(squared_error / 2))
        return numbered(weights, "weights") | {"log_precision": log_precision}
