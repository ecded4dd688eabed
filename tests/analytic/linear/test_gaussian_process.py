import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from pytest import approx
from scipy import optimize, special, stats
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import PairwiseKernel

from bayesbook.analytic.linear import gaussian_process
from bayesbook.analytic.linear.gaussian_process import (
    RATIOS,
    GaussianProcess,
    arc_cosine,
    evidence_and_gradient,
)

VARIANCES = np.array([0.5, 0.4, 0.1])
NEW = np.array([[0.0, 0.0], [1.0, -1.0], [5.0, 3.0]])


def data(n, d=2, noise=0.3, seed=0):
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(n, d))
    return x, 7 + abs(x[:, 0]) + noise * rng.normal(size=n)


def scaled(x):
    return np.c_[np.ones(len(x)), x] * np.sqrt(VARIANCES)


def test_the_kernel_is_the_covariance_of_a_very_wide_relu_layer():
    u = scaled(np.r_[data(4)[0], NEW])
    units = np.maximum(u @ np.random.default_rng(0).normal(size=(3, 400_000)), 0)
    lengths = np.outer(*[np.linalg.norm(u, axis=1)] * 2)
    # The standard error of each is at most √(5 / 400,000) = 0.0035.
    assert_allclose(2 * units @ units.T / 400_000 / lengths, arc_cosine(u, u) / lengths, atol=0.012)


def test_one_ratio_matches_scikit_learn(monkeypatch):
    monkeypatch.setattr(gaussian_process, "RATIOS", (0.2, 0.2))
    x, y = data(12)
    found = GaussianProcess.given(VARIANCES, x, y).predictive(NEW)
    # 10⁶ stands for the intercept's flat prior.
    kernel = PairwiseKernel(metric=lambda u, v, gamma: 1e6 + arc_cosine(u[None], v[None]).item())
    peer = GaussianProcessRegressor(kernel, alpha=0.2**2, optimizer=None).fit(scaled(x), y - 7)
    mean, sd = peer.predict(scaled(NEW), return_std=True)
    assert_allclose(found.means @ found.weights, mean + 7, rtol=1e-6)
    assert_allclose(found.epistemic_sd / found.noise, sd / 0.2, rtol=1e-5)


def test_the_predictive_matches_dense_formulas_on_a_grid_of_both_sds():
    (x, y), outcomes = data(12), np.array([7.0, 9.5, 4.0])
    every = arc_cosine(*[scaled(np.r_[x, NEW])] * 2)
    edges, sigmas = np.geomspace(*RATIOS, 401), np.geomspace(1e-6, 10, 200)[:, None]
    log_weights, means, variances = [], [], []
    for ratio in np.sqrt(edges[1:] * edges[:-1]):
        k = every / ratio**2  # in units of sigma²
        inverse, cross = np.linalg.inv(k[:12, :12] + np.eye(12)), k[12:, :12]
        intercept = inverse.sum(axis=0) @ y / inverse.sum()
        squares = (y - intercept) @ inverse @ (y - intercept)
        constant = (np.linalg.slogdet(inverse)[1] - np.log(inverse.sum())) / 2
        log_weights.append(constant - 11 * np.log(sigmas) - squares / (2 * sigmas**2))
        means.append([intercept + cross @ inverse @ (y - intercept)])
        left = np.diag(k[12:, 12:] - cross @ inverse @ cross.T)
        variances.append(sigmas**2 * (left + (1 - cross @ inverse.sum(0)) ** 2 / inverse.sum()))
    weights, means, variances = special.softmax(log_weights), np.array(means), np.array(variances)
    mean = (weights * means).sum(axis=(0, 1))
    variance = (weights * (variances + (means - mean) ** 2)).sum(axis=(0, 1))
    density = weights * stats.norm.pdf(outcomes, means, np.sqrt(variances + sigmas**2))

    found = GaussianProcess.given(VARIANCES, x, y).predictive(NEW)
    assert_allclose(found.means @ found.weights, mean, rtol=1e-6)
    assert_allclose(found.epistemic_sd**2, variance, rtol=1e-5)
    assert found.noise**2 == approx((weights * sigmas**2).sum(), rel=1e-5)
    parts = stats.t.pdf(outcomes[:, None], found.nu, found.means, found.scales)
    assert_allclose(parts @ found.weights, density.sum(axis=(0, 1)), rtol=1e-5)


@settings(max_examples=10)
@given(st.lists(st.floats(-2, 1), min_size=4, max_size=4))
def test_the_gradient_matches_finite_differences(point):
    def at(point):
        return evidence_and_gradient(*data(15), point[0], np.exp(point[1:]))

    slopes = optimize.approx_fprime(point, lambda point: at(point)[0], 1e-6)
    assert_allclose(np.hstack(at(np.array(point))[1:]), slopes, atol=1e-3)


def test_a_predictor_that_does_not_matter_gets_a_small_variance():
    process = GaussianProcess.fit(*data(100))
    assert process.variances[2] < process.variances[1] / 20
    assert process.predictive(NEW).noise == approx(0.3, abs=0.06)


@pytest.mark.parametrize(("spread_rows", "covers"), [(10, True), (0.01, False)])
def test_few_rows_for_each_predictor_do_not_overfit_the_variances(monkeypatch, spread_rows, covers):
    monkeypatch.setattr(gaussian_process, "ROWS_FOR_UNIT_SPREAD", spread_rows)
    x, y = data(340, d=40, noise=1)
    found = GaussianProcess.fit(x[:40], y[:40]).predictive(x[40:])
    pit = stats.t.cdf(y[40:, None], found.nu, found.means, found.scales) @ found.weights
    assert (np.mean(abs(pit - 0.5) < 0.475) > 0.88) == covers


def test_outcomes_with_no_noise_need_no_jitter():
    x = data(60)[0]
    found = GaussianProcess.fit(np.r_[x, x], np.r_[x, x] @ [1, 2]).predictive(x)
    assert_allclose(found.means @ found.weights, x @ [1, 2], atol=1e-4)
    assert 0 < found.noise < 1e-4
