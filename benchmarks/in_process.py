"""Timings within one process: a second `compare`, quadrature, and `exact` beside its peers."""

from fractions import Fraction
from functools import partial
from itertools import count

import numpy as np
from conjugate import distributions, models
from sklearn.linear_model import BayesianRidge
from timing import call, regression_data

import bayesbook
from bayesbook.priors import Beta, ConjugateNormal, InverseGamma, Normal

K = 1e4  # the prior sd of each weight, in noise sds
ROWS = 100, 30_000, 1_000_000


def second_compare() -> None:
    fresh = count(1)

    def flips() -> object:
        i = next(fresh)
        return bayesbook.compare(
            "beta-bernoulli", successes=i, trials=90, priors={"theta": Beta(i, 2)}
        )

    def line(sigma: float | None) -> object:
        x, y = regression_data(20 + (i := next(fresh)), 1)
        priors = {"intercept": Normal(0, i), "weights": Normal(0, 2 * i)}
        return bayesbook.compare("linear-regression", x=x, y=y, sigma=sigma, priors=priors)

    print(f"second compare, beta-bernoulli: {call(flips):.2f} s")
    print(f"second compare, a line with sigma known: {call(lambda: line(1)):.2f} s")
    print(f"second compare, a line with sigma unknown: {call(lambda: line(None)):.2f} s")


def quadrature() -> None:
    x, y = regression_data(500, 50)
    priors = {"weights": "Normal(0, 1)", "sigma": "HalfCauchy(1)"}

    def scalar() -> object:
        return bayesbook.exact(
            "gaussian-gaussian", [4], sigma=1, priors={"mu": "Cauchy(0, 0.1)"}
        ).to_dict()

    def wide() -> object:
        return bayesbook.exact("linear-regression", x=x, y=y, priors=priors).to_dict()

    print(f"quadrature with its quantiles, a scalar: {1000 * call(scalar):.0f} ms")
    print(f"quadrature with its quantiles, 50 predictors: {1000 * call(wide):.0f} ms")


def defaults_beside_bayesian_ridge() -> None:
    for rows in ROWS:
        x, y = regression_data(rows, 20)
        ours, peer = (
            call(each, repeats=min(101, 5 + 1_000_000 // rows))
            for each in (
                partial(bayesbook.exact, "linear-regression", x=x, y=y),
                partial(BayesianRidge().fit, x, y),
            )
        )
        print(
            f"default settings, {rows:,} rows: exact {1000 * ours:.2f} ms, "
            f"BayesianRidge {1000 * peer:.2f} ms; {peer / ours:.2f} times as fast"
        )


# Three routes to one posterior mean: ridge regression through the origin, with penalty 1/K².


def ours(x: np.ndarray, y: np.ndarray) -> np.ndarray:
    priors = {"weights": ConjugateNormal(0, K), "variance": InverseGamma(1, 1)}
    result = bayesbook.exact("linear-regression", x=x, y=y, intercept=False, priors=priors)
    return np.array([each.mean() for each in result.posterior.marginals.values()][:-1])


def conjugate_models(x: np.ndarray, y: np.ndarray) -> np.ndarray:
    d = x.shape[1]
    prior = distributions.NormalInverseGamma(np.zeros(d), 1, 1, delta_inverse=K**2 * np.eye(d))
    return models.linear_regression(X=x, y=y, prior=prior).mu


def bayesian_ridge(x: np.ndarray, y: np.ndarray) -> np.ndarray:
    """Hyperpriors so tight that both precisions stay at their stated values."""
    fixed = {"alpha_1": 1e30, "alpha_2": 1e30, "lambda_1": 1e30, "lambda_2": 1e30 * K**2}
    model = BayesianRidge(fit_intercept=False, alpha_init=1, lambda_init=K**-2, max_iter=1, **fixed)
    return model.fit(x, y).coef_


def in_fractions(x: np.ndarray, y: np.ndarray) -> np.ndarray:
    """The same mean with no rounding at all, by Gauss-Jordan elimination."""
    rows = np.vectorize(Fraction)(np.c_[x, y])
    system = (
        rows[:, :-1].T @ rows + np.eye(x.shape[1], x.shape[1] + 1, dtype=object) * Fraction(K) ** -2
    )
    for j in range(len(system)):
        pivot = system[j] / system[j, j]
        system -= np.outer(system[:, j], pivot)
        system[j] = pivot
    return system[:, -1].astype(float)


def exact_beside_peers() -> None:
    t = np.linspace(3, 9, 80)
    hard = np.vander(t, 9, increasing=True), np.random.default_rng(0).normal(np.sin(t), 0.01)
    truth = in_fractions(*hard)
    sizes = [regression_data(rows, 20) for rows in ROWS]
    for solve in (ours, conjugate_models, bayesian_ridge):
        times = ", ".join(f"{1000 * call(lambda s=solve, d=data: s(*d), 9):.2f}" for data in sizes)
        digits = -np.log10(abs(solve(*hard) / truth - 1).max())
        print(
            f"{solve.__name__}: {times} ms at 100, 30,000 and 1,000,000 rows; {digits:.1f} digits"
        )


if __name__ == "__main__":
    second_compare()
    quadrature()
    defaults_beside_bayesian_ridge()
    exact_beside_peers()
