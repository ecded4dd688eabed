import numpy as np
import pytest
from scipy import signal, stats

from bayesbook.analytic.bounds import REAL
from bayesbook.analytic.posterior import Points, Posterior
from bayesbook.analytic.solvers.weighted import Weighted
from bayesbook.comparisons.verdict.draws import Draws
from bayesbook.comparisons.verdict.judgement import judge


@pytest.fixture
def ar1():
    """Stationary AR(1) chains with standard normal marginals."""

    def make(seed, rho=0.5, shape=(4, 4000)):
        noise = np.random.default_rng(seed).normal(size=shape)
        noise[:, 1:] *= np.sqrt(1 - rho**2)
        return signal.lfilter([1], [1, -rho], noise, axis=1)

    return make


@pytest.fixture
def judged():
    """The judgement of one unknown's draws, by default against a standard normal."""

    def of(draws, exact=None):
        return judge(Draws({"a": np.atleast_2d(draws)}), Posterior({"a": exact or stats.norm()}))

    return of


@pytest.fixture
def weighted():
    """An importance-sampling reference for `model(z)`, where z is k standard normals."""

    def of(model, k, size):
        z = np.random.default_rng(99).normal(size=(k, size))
        z[0] *= 1.5
        weights = stats.norm.pdf(z[0]) / stats.norm.pdf(z[0], scale=1.5)
        points = Points(model(z), weights / weights.sum())
        return Posterior(
            {
                k: Weighted.of(np.sort(x), points.weights[np.argsort(x)], REAL)
                for k, x in points.values.items()
            },
            joint=lambda rng, size: points,
            reference="importance",
            ess=1 / (points.weights @ points.weights),
        )

    return of
