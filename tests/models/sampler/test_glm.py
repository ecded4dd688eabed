"""Both routes' sums over merged rows, against SciPy's distributions row by row."""

import numpy as np
import pymc as pm
import pytensor.tensor as pt
import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from pytensor.gradient import NullTypeGradError
from pytest import approx
from scipy import special, stats

from bayesbook.analytic import logistic_regression, poisson_regression
from bayesbook.analytic.rows import Rows
from bayesbook.analytic.totals import Totals
from bayesbook.models.sampler import glm
from bayesbook.models.sampler.compiling import UNCOMPILED

# Around the ends of the blocks, with no predictor or several, and with rows that repeat or not.
TABLES = {
    "rows": st.sampled_from([1, 2, 255, 257, 512, 513, 1300]),
    "predictors": st.integers(0, 3),
    "digits": st.sampled_from([0, 1, 9]),
    "sized": st.booleans(),
    "scale": st.sampled_from([0.01, 1, 8]),
}


def table(rows, predictors, digits, scale):
    rng = np.random.default_rng([rows, predictors])
    x, theta = rng.normal(size=(rows, predictors)).round(digits), rng.normal(size=predictors + 1)
    return rng, x, scale * theta, scale * (theta[0] + x @ theta[1:])


def fused(family, theta, totals):
    with pm.Model():
        at = pt.vector()
        value = glm.log_likelihood(family, at[0], at[1:], totals)
    return pm.compile([at], [value, pt.grad(value, at)], mode=UNCOMPILED)(theta)


def at(theta):
    return {"intercept": theta[:1], "weights": theta[1:, None]}


@given(**TABLES)
@example(rows=1300, predictors=3, digits=9, sized=False, scale=8)  # products that overflow
def test_flips(rows, predictors, digits, sized, scale):
    rng, x, theta, eta = table(rows, predictors, digits, scale)
    trials = rng.integers(1, 30, rows) if sized else np.ones(rows, int)
    y = rng.binomial(trials, 0.4)
    data = Rows(1.0 * y, x, trials=1.0 * trials if sized else None)
    terms = y * special.log_expit(eta) + (trials - y) * special.log_expit(-eta)
    expected = (terms + np.log(special.comb(trials, y))).sum()

    value, gradient = fused("binomial", theta, Totals.of_flips(data))

    assert value == approx(expected, rel=1e-11)
    assert logistic_regression.log_likelihood(at(theta), data) == approx([expected], rel=1e-11)
    residuals = y - trials * special.expit(eta)
    assert gradient == approx(np.r_[residuals.sum(), residuals @ x], rel=1e-11, abs=1e-10)


@given(**TABLES)
def test_counts(rows, predictors, digits, sized, scale):
    rng, x, theta, eta = table(rows, predictors, digits, scale)
    exposure = rng.uniform(0.1, 5, rows) if sized else np.ones(rows)
    y = rng.poisson(3 * exposure)
    data = Rows(1.0 * y, x, exposure=exposure if sized else None)
    expected = stats.poisson(exposure * np.exp(eta)).logpmf(y).sum()

    value, gradient = fused("poisson", theta, Totals.of_counts(data))

    assert value == approx(expected, rel=1e-11)
    assert poisson_regression.log_likelihood(at(theta), data) == approx([expected], rel=1e-11)
    residuals = y - exposure * np.exp(eta)
    assert gradient == approx(np.r_[residuals.sum(), residuals @ x], rel=1e-11, abs=1e-10)


def test_classes_that_are_far_apart_lose_no_digit():
    rows = Rows(np.array([0, 1e11]), np.array([[-1.0], [1.0]]), trials=np.full(2, 1e11))
    theta = np.array([0, 60.0])

    value, gradient = fused("binomial", theta, Totals.of_flips(rows))

    assert [value, gradient[1]] == approx(2e11 * np.exp(-60) * np.array([-1, 1]), rel=1e-13, abs=0)
    assert logistic_regression.log_likelihood(at(theta), rows)[0] == approx(value, 1e-13, 0)


def test_equal_rows_merge_whatever_their_units_and_unequal_ones_never_do():
    x = np.array([[1e30, 1e-30], [1e30, 2e-30], [1e30, 1e-30], [1e30, np.nextafter(1e-30, 1)]])

    assert sorted(Totals.of_flips(Rows(np.ones(3), x[:3])).size) == [1, 2]
    assert Totals.of_flips(Rows(np.ones(2), x[2:])).size.tolist() == [1, 1]


def test_no_rows_have_a_likelihood_of_one():
    rows, theta = Rows(np.zeros(0), np.zeros((0, 1))), np.ones(2)

    assert fused("binomial", theta, Totals.of_flips(rows))[0] == 0
    assert logistic_regression.log_likelihood(at(theta), rows) == [0]
    assert poisson_regression.log_likelihood(at(theta), rows) == [0]


def test_a_second_derivative_is_refused_and_not_taken_for_zero():
    with pm.Model():
        theta = pt.vector()
        value = glm.log_likelihood("poisson", theta[0], theta[1:], Totals.of_counts(Rows.of([1])))

    with pytest.raises(NullTypeGradError):
        pt.grad(pt.grad(value, theta)[0], theta)


def test_threads_add_up_every_row_once_at_points_near_and_far():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(20_001, 1))
    thetas = rng.normal(size=(2, 500)) * np.geomspace(0.1, 1e4, 500)
    rows = Rows(1.0 * rng.integers(0, 2, len(x)), x)
    values, eta = {"intercept": thetas[0], "weights": thetas[1:]}, thetas[0] + x * thetas[1]
    y = rows.y[:, None]

    with np.errstate(over="ignore", invalid="ignore"):  # which must reach the threads too
        flips = logistic_regression.log_likelihood(values, rows)
        counts = poisson_regression.log_likelihood(values, rows)

    assert flips == approx(special.log_expit((2 * y - 1) * eta).sum(axis=0), 1e-12)
    assert counts[:150] == approx((y * eta[:, :150] - np.exp(eta[:, :150])).sum(axis=0), 1e-12)
    assert counts[-1] == -np.inf
