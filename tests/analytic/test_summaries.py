"""Sufficient statistics lose nothing that a likelihood needs."""

from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx

from bayesbook.analytic.linear.qr import triangle
from bayesbook.analytic.rows import Rows
from bayesbook.analytic.summaries import SufficientStatistics


@given(st.integers(0, 2**32), st.integers(2, 5000), st.integers(0, 4))
def test_reducing_and_pooling_keep_every_squared_error(seed, n, d):
    rng = np.random.default_rng(seed)
    x, y, theta = rng.normal(size=(n, d)), rng.normal(size=n), rng.normal(size=d + 1)
    cut = n // 2
    pooled = SufficientStatistics.of(Rows(y[:cut], x[:cut])) + SufficientStatistics.of(
        Rows(y[cut:], x[cut:])
    )
    for data in (SufficientStatistics.of(Rows(y, x)), pooled):
        reduced = data.y - theta[0] * data.ones - data.x @ theta[1:]
        assert reduced @ reduced == approx(((y - theta[0] - x @ theta[1:]) ** 2).sum())
        assert data.n == n


def test_a_tall_table_gets_numpys_triangle_and_is_left_as_it_was():
    rows = np.asfortranarray(np.random.default_rng(0).normal(size=(4001, 3)) * [1e-9, 1, 1e9])
    before, expected = rows.copy(), np.linalg.qr(rows, mode="r")

    assert triangle(rows) == approx(expected * np.sign(np.diag(expected))[:, None], 1e-11, 0)
    assert (rows == before).all()


@pytest.mark.parametrize("place", [0, -1])
@pytest.mark.parametrize("twin", [False, True])
def test_rounding_does_not_build_up_beside_a_huge_row(place, twin):
    rng = np.random.default_rng(0)
    x, noise = rng.integers(-1000, 1000, (2, 100_000))
    x[place] = 6 * 10**15
    y = x + noise
    a, b = x.astype(object) * len(x) - int(x.sum()), y.astype(object)  # whole numbers of any size
    slope, sd = Fraction(a @ b * len(x), a @ a), noise.std() / x[place]

    r = SufficientStatistics.of(Rows(1.0 * y, 1.0 * np.c_[x, x][:, : 1 + twin])).r

    assert abs(Fraction(r[1, -1] / r[1, 1]) - slope) < 0.01 * sd
    assert np.linalg.norm(r[2:, -1]) == approx(np.sqrt(len(x)) * noise.std(), 1e-4)
    assert (np.tril(r, -1) == 0).all()


@given(st.integers(0, 2**32), st.sampled_from([30, 2001]), st.sampled_from([0, 1e-12, 1e-7, 1e-5]))
def test_columns_that_depend_on_others_keep_their_products(seed, n, gap):
    rng = np.random.default_rng(seed)
    mixing = rng.integers(-1, 2, (3, 6))
    rows = rng.normal(size=(n, 3)) @ mixing + gap * rng.normal(size=(n, 6))
    units = 10.0 ** rng.integers(-30, 30, 6)

    r = triangle(rows * units) / units

    assert r.T @ r == approx(rows.T @ rows, abs=1e-12 * n)
    assert (np.tril(r, -1) == 0).all()
    assert (np.diag(r) >= 0).all()
