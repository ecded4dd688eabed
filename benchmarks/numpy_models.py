"""Small models written out in NumPy. Nothing here uses bayesbook's densities."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from scipy import optimize, special

import bayesbook


def normal(sd, mean=0):
    return lambda x: -(((x - mean) / sd) ** 2) / 2


def gamma(shape, rate):
    return lambda x: (shape - 1) * np.log(x) - rate * x


def beta(a, b):
    return lambda x: (a - 1) * np.log(x) + (b - 1) * np.log1p(-x)


@dataclass(frozen=True)
class Model:
    """`priors` has a log density for each label, and `rows(values, x, y)` is (n, chains)."""

    scenario: str
    stated: dict
    priors: dict
    rows: Callable
    y: np.ndarray
    x: np.ndarray
    weight: float = 1
    jacobian: float = 1

    def exact(self):
        columns = {"x": dict(zip("abc", self.x.T, strict=False))} if self.x.size else {}
        return bayesbook.exact(self.scenario, y=self.y, priors=self.stated, **columns)

    def values(self, u):
        maps = {"theta": special.expit, "rate": np.exp, "sigma": np.exp}
        return {k: maps.get(k, np.asarray)(x) for k, x in zip(self.priors, u, strict=True)}

    def logp(self, u):
        values = self.values(u)
        slopes = [np.log(x) for k, x in values.items() if k in ("theta", "rate", "sigma")]
        slopes += [np.log1p(-values["theta"])] if "theta" in values else []
        prior = sum(self.priors[label](x) for label, x in values.items())
        likelihood = self.rows(values, self.x, self.y[:, None]).sum(axis=0)
        return prior + self.weight * likelihood + self.jacobian * sum(slopes)

    def under(self, **priors):
        """With these priors, each for the labels that start with its name."""
        own = {k: priors.get(k.partition("[")[0], prior) for k, prior in self.priors.items()}
        return replace(self, priors=own)

    def on(self, rows):
        return replace(self, y=self.y[rows], x=self.x[rows])

    def laplace(self):
        """The mode (k, 1), and the factor of a covariance."""
        start = np.full(len(self.priors), 0.1)
        with np.errstate(all="ignore"):
            mode = optimize.minimize(lambda u: -self.logp(u[:, None])[0], start).x
        steps = 1e-4 * np.eye(len(mode))
        corners = [
            i * j * self.logp((mode + i * steps[:, None] + j * steps).reshape(-1, len(mode)).T)
            for i in (1, -1)
            for j in (1, -1)
        ]
        curvature = -sum(corners).reshape(steps.shape) / 4e-8
        return mode[:, None], np.linalg.cholesky(np.linalg.inv(curvature))


def linear_predictor(values, x):
    return values["intercept"] + x @ np.array([v for k, v in values.items() if "[" in k])


def _regression(sd, columns):
    return {"intercept": normal(sd)} | {f"weights[{k}]": normal(sd) for k in columns}


def flips(rng):
    def rows(values, x, y):
        return y * np.log(values["theta"]) + (1 - y) * np.log1p(-values["theta"])

    y, priors = 1.0 * (rng.random(25) < 0.6), {"theta": beta(6, 3)}
    return Model("beta-bernoulli", {"theta": "Beta(6, 3)"}, priors, rows, y, np.empty((25, 0)))


def counts(rng):
    def rows(values, x, y):
        return y * np.log(values["rate"]) - values["rate"]

    y, priors = 1.0 * rng.poisson(2.5, 9), {"rate": gamma(3, 2)}
    return Model("gamma-poisson", {"rate": "Gamma(3, 2)"}, priors, rows, y, np.empty((9, 0)))


def mean(rng):
    def rows(values, x, y):
        return normal(3)(y - values["mu"])

    stated, y = {"mu": "Normal(0, 5)", "sigma": "Known(3)"}, rng.normal(4, 3, 30)
    return Model("gaussian-gaussian", stated, {"mu": normal(5)}, rows, y, np.empty((30, 0)))


def line(rng):
    def rows(values, x, y):
        return normal(values["sigma"])(y - linear_predictor(values, x)) - np.log(values["sigma"])

    x = rng.normal(2, 1, (25, 2))
    stated = {"intercept": "Normal(0, 3)", "weights": "Normal(0, 3)", "sigma": "Exponential(2)"}
    priors = _regression(3, "ab") | {"sigma": gamma(1, 2)}
    return Model("linear-regression", stated, priors, rows, rng.normal(1 + x @ [1, -0.5], 1.5), x)


def classes(rng):
    def rows(values, x, y):
        return special.log_expit((2 * y - 1) * linear_predictor(values, x))

    x = rng.normal(1, 1.5, (50, 2))
    y = 1.0 * (rng.random(50) < special.expit(x @ [0.8, -0.5]))
    stated = {"intercept": "Normal(0, 2)", "weights": "Normal(0, 2)"}
    return Model("logistic-regression", stated, _regression(2, "ab"), rows, y, x)


def two_modes(rng):
    model, priors = mean(rng).on(slice(2)), "Mixture([0.5, 0.5], [Normal(0, 0.3), Normal(7, 0.3)])"
    mixture = {"mu": lambda x: np.logaddexp(normal(0.3)(x), normal(0.3, 7)(x))}
    return replace(model, stated=model.stated | {"mu": priors}, priors=mixture)
