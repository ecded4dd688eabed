"""The families of priors, with PyMC's names and parameters and SciPy's densities."""

from typing import cast

import numpy as np
from scipy import special, stats

from bayesbook.analytic.errors import InputError
from bayesbook.analytic.priors.base import Limit, Number, Positive, Prior
from bayesbook.analytic.priors.composite import Truncated
from bayesbook.analytic.priors.distributions import Floats, Frozen
from bayesbook.analytic.rows import Array


def _from_tau(tau: float) -> dict[str, float]:
    return {"sigma": tau**-0.5}


def _from_mean(mu: float, nu: float) -> dict[str, float]:
    if not (mu < 1 and nu > 0):
        raise InputError("a Beta needs mu below 1 and sigma below √(mu (1 − mu)); lower them")
    return {"alpha": mu * nu, "beta": (1 - mu) * nu}


# On the whole line


class Normal(Prior):
    mu: Number = 0
    sigma: Positive = 1
    other_parameters = (_from_tau,)

    def scipy(self) -> Frozen:
        return stats.norm(self.mu, self.sigma)

    def mean(self) -> float:
        return self.mu

    def std(self) -> float:
        return self.sigma


class StudentT(Prior):
    nu: Positive
    mu: Number = 0
    sigma: Positive = 1
    other_parameters = (lambda lam: {"sigma": lam**-0.5},)

    def scipy(self) -> Frozen:
        return stats.t(self.nu, self.mu, self.sigma)

    def mean(self) -> float:
        return self.mu if self.nu > 1 else super().mean()

    def std(self) -> float:
        return self.sigma * (self.nu / (self.nu - 2)) ** 0.5 if self.nu > 2 else super().std()


class Cauchy(Prior):
    alpha: Number
    beta: Positive

    def scipy(self) -> Frozen:
        return stats.cauchy(self.alpha, self.beta)


class Laplace(Prior):
    mu: Number
    b: Positive

    def scipy(self) -> Frozen:
        return stats.laplace(self.mu, self.b)

    def logpdf(self, x: Floats) -> Array:
        """SciPy takes the log of the density, which underflows 745 scales from mu."""
        return cast(Array, -abs(np.asarray(x) - self.mu) / self.b - np.log(2 * self.b))


class Logistic(Prior):
    mu: Number = 0
    s: Positive = 1

    def scipy(self) -> Frozen:
        return stats.logistic(self.mu, self.s)


class SkewNormal(Prior):
    alpha: Number = 1
    mu: Number = 0
    sigma: Positive = 1
    other_parameters = (_from_tau,)

    def scipy(self) -> Frozen:
        return stats.skewnorm(self.alpha, self.mu, self.sigma)


class Gumbel(Prior):
    mu: Number
    beta: Positive

    def scipy(self) -> Frozen:
        return stats.gumbel_r(self.mu, self.beta)


# Positive


class HalfNormal(Prior):
    sigma: Positive = 1
    other_parameters = (_from_tau,)

    def scipy(self) -> Frozen:
        return stats.halfnorm(scale=self.sigma)


class HalfStudentT(Prior):
    nu: Positive
    sigma: Positive = 1
    other_parameters = (lambda lam: {"sigma": lam**-0.5},)

    def scipy(self) -> Frozen:
        return Truncated(StudentT(self.nu, 0, self.sigma), lower=0)


class HalfCauchy(Prior):
    beta: Positive

    def scipy(self) -> Frozen:
        return stats.halfcauchy(scale=self.beta)


class LogNormal(Prior):
    mu: Number = 0
    sigma: Positive = 1
    other_parameters = (_from_tau,)

    def scipy(self) -> Frozen:
        if abs(self.mu) > 200:
            raise InputError(f"mu is the mean of the logarithm in {self}; did you mean log(mu)?")
        return stats.lognorm(self.sigma, scale=np.exp(self.mu))


class Exponential(Prior):
    lam: Positive = 1
    other_parameters = (lambda scale: {"lam": 1 / scale},)

    def scipy(self) -> Frozen:
        return stats.expon(scale=1 / self.lam)


class Gamma(Prior):
    """Shape alpha and rate beta."""

    alpha: Positive
    beta: Positive
    other_parameters = (lambda mu, sigma: {"alpha": (mu / sigma) ** 2, "beta": mu / sigma**2},)

    def scipy(self) -> Frozen:
        return stats.gamma(self.alpha, scale=1 / self.beta)

    def draw(self, rng: np.random.Generator, size: int) -> Array:
        return rng.gamma(self.alpha, 1 / self.beta, size)


class InverseGamma(Prior):
    alpha: Positive
    beta: Positive = 1
    other_parameters = (
        lambda mu, sigma: {"alpha": 2 + (mu / sigma) ** 2, "beta": mu * (1 + (mu / sigma) ** 2)},
    )

    def scipy(self) -> Frozen:
        return stats.invgamma(self.alpha, scale=self.beta)


class Weibull(Prior):
    alpha: Positive
    beta: Positive

    def scipy(self) -> Frozen:
        return stats.weibull_min(self.alpha, scale=self.beta)


class Pareto(Prior):
    alpha: Positive
    m: Positive

    def scipy(self) -> Frozen:
        return stats.pareto(self.alpha, scale=self.m)

    def logpdf(self, x: Floats) -> Array:
        """SciPy takes the log of the density, which underflows far in the tail."""
        inside = np.log(self.alpha / self.m) - (self.alpha + 1) * np.log(np.maximum(x / self.m, 1))
        return np.where(x >= self.m, inside, -np.inf)


# Between 0 and 1


class Beta(Prior):
    alpha: Positive
    beta: Positive
    other_parameters = (
        lambda mu, sigma: _from_mean(mu, mu * (1 - mu) / sigma**2 - 1),
        _from_mean,
    )

    def scipy(self) -> Frozen:
        return stats.beta(self.alpha, self.beta)

    def draw(self, rng: np.random.Generator, size: int) -> Array:
        return rng.beta(self.alpha, self.beta, size)


class LogitNormal(Prior):
    mu: Number = 0
    sigma: Positive = 1
    other_parameters = (_from_tau,)

    def scipy(self) -> Frozen:
        return stats.johnsonsb(-self.mu / self.sigma, 1 / self.sigma)

    def logpdf(self, x: Floats) -> Array:
        """SciPy takes the log of the density, which underflows 38 sds from mu."""
        with np.errstate(all="ignore"):
            inside = stats.norm.logpdf(special.logit(x), self.mu, self.sigma) - np.log(x * (1 - x))
        return np.where((x > 0) & (x < 1), inside, -np.inf)


class Kumaraswamy(Prior):
    """F(x) = 1 − (1 − xᵃ)ᵇ."""

    a: Positive
    b: Positive

    def scipy(self) -> Frozen:
        return _Kumaraswamy(a=0, b=1, shapes="p, q")(self.a, self.b)


class _Kumaraswamy(stats.rv_continuous):  # type: ignore[misc]
    def _logpdf(self, x: Array, p: float, q: float) -> Array:
        rest = -np.expm1(p * np.log(x))
        return cast(Array, np.log(p * q) + special.xlogy(p - 1, x) + special.xlogy(q - 1, rest))

    def _pdf(self, x: Array, p: float, q: float) -> Array:
        return np.exp(self._logpdf(x, p, q))

    def _cdf(self, x: Array, p: float, q: float) -> Array:
        return -np.expm1(q * np.log1p(-(x**p)))

    def _sf(self, x: Array, p: float, q: float) -> Array:
        return (-np.expm1(p * np.log(x))) ** q

    def _ppf(self, u: Array, p: float, q: float) -> Array:
        return (-np.expm1(np.log1p(-u) / q)) ** (1 / p)


# Between any bounds


class Uniform(Prior):
    lower: Number = 0
    upper: Number = 1

    def scipy(self) -> Frozen:
        return stats.uniform(self.lower, self.upper - self.lower)


class Triangular(Prior):
    lower: Number = 0
    upper: Number = 1
    c: Number = 0.5

    def scipy(self) -> Frozen:
        if not self.lower <= self.c <= self.upper:
            raise InputError(f"the peak c must lie between lower and upper in {self}; move it")
        width = self.upper - self.lower
        return stats.triang((self.c - self.lower) / width, self.lower, width)

    def landmarks(self) -> Array:
        return np.append(super().landmarks(), self.c)


class TruncatedNormal(Prior):
    mu: Number = 0
    sigma: Positive = 1
    lower: Limit = -np.inf
    upper: Limit = np.inf
    other_parameters = (_from_tau,)

    def scipy(self) -> Frozen:
        bounds = (np.array([self.lower, self.upper]) - self.mu) / self.sigma
        return stats.truncnorm(*bounds, self.mu, self.sigma)
