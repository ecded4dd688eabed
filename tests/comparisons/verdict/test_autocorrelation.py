"""Effective sample sizes in every layout, against the exact ones of AR(1) chains."""

import arviz as az
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx

from bayesbook.comparisons.verdict.autocorrelation import Layout, autocovariance

ARRANGEMENTS = {  # and the factor by which each multiplies the variance of the mean
    "as drawn": (lambda z: z, 1),
    "transposed": (lambda z: z.T, 1),
    "interleaved": (lambda z: z.T.reshape(1, -1), 1),
    "copied": (lambda z: np.tile(z[:3], (8, 1)), 8),
    "copied, in one column": (lambda z: np.tile(z[:3], (8, 1)).reshape(1, -1), 8),
    "copied with a delay": (lambda z: np.vstack([z[:12], np.roll(z[:12], 90, axis=1)]), 2),
    "slightly shared": (lambda z: 0.97**0.5 * z + 0.03**0.5 * z[0, ::-1], 1 + 23 * 0.03),
}


@pytest.mark.parametrize("name", ARRANGEMENTS)
def test_the_ess_is_near_the_true_one(ar1, name):
    arrange, inflation = ARRANGEMENTS[name]
    true = 24 * 1500 * (1 - 0.7) / (1 + 0.7) / inflation
    runs = [arrange(ar1(seed, 0.7, (24, 1500))) for seed in range(9)]
    ratios = [Layout.of([z]).ess(z, 0.001) / true for z in runs]
    assert np.median(ratios) > 0.7
    assert max(ratios) < 1.25
    usual = az.ess(runs[0], method="mean")
    assert (usual / true > 1.25) == (name != "as drawn"), "the usual estimate fails"


@given(st.integers(0, 2**32), st.integers(1, 100), st.integers(1, 40))
def test_the_first_lags_are_the_same_by_either_route(seed, n, lags):
    series = np.random.default_rng(seed).normal(5, 1, n).cumsum()
    assert autocovariance(series, lags) == approx(autocovariance(series)[:lags], abs=1e-9)


@pytest.mark.parametrize("rho", [-0.6, 0, 0.95])
@pytest.mark.parametrize("shape", [(1, 9000), (4, 2500), (500, 20), (3000, 3), (5000, 1)])
def test_independent_chains_are_plain(ar1, rho, shape):
    assert Layout.of([ar1(0, rho, shape)]).plain


@pytest.mark.parametrize("shape", [(1000, 20), (4000, 5), (5000, 1), (40, 1000)])
def test_many_chains_get_a_verdict_whatever_their_r_hat(ar1, judged, shape):
    z = ar1(1, 0.9, shape)
    assert judged(z).verdict == "agree"
    assert judged(z + 0.2).verdict == "disagree"


@pytest.mark.parametrize("spoil", [lambda z: z + 2, lambda z: z / 50], ids=["apart", "stuck"])
def test_one_bad_chain_among_many_is_not_averaged_away(ar1, judged, spoil):
    z = ar1(2, 0.9, (40, 1000))
    z[7] = spoil(z[7])
    assert "R-hat" in judged(z).reason


@pytest.mark.parametrize(
    ("arrange", "advice"),
    [
        (lambda z: z.T, "(step, walker)"),
        (lambda z: z.T.ravel(), "draws 20 apart are correlated"),
        (lambda z: np.tile(z[0], (20, 1)), "its own seed"),
    ],
)
def test_a_layout_that_hides_too_few_effective_draws_is_named(ar1, judged, arrange, advice):
    judgement = judged(arrange(ar1(3, 0.98, (20, 400))))
    assert judgement.verdict == "inconclusive"
    assert advice in judgement.reason


@pytest.mark.parametrize("shape", [(2, 1000), (4, 5000), (16, 500), (200, 40)])
@pytest.mark.parametrize("width", [0, 0.01, 1])
def test_chains_in_separate_modes_are_not_blamed_on_their_layout(ar1, judged, shape, width):
    draws = width * ar1(0, 0.5, shape) + 10 * np.roll(np.arange(shape[0]), 1)[:, None]
    reason = judged(draws).reason
    assert ("R-hat" if width else "never move") in reason
    assert "rounded" not in reason
    assert "correlated" not in reason


def test_interleaved_walkers_in_separate_modes_are_still_named(ar1, judged):
    walkers = ar1(0, 0.98, (20, 400)) + 10 * (np.arange(20)[:, None] >= 10)
    assert "walkers are interleaved" in judged(walkers.T.ravel()).reason


def test_a_common_warm_up_is_not_blamed_on_the_seeds(ar1, judged):
    assert "seed" not in judged(ar1(0, 0.5, (4, 1000)) + 30 * 0.98 ** np.arange(1000)).reason
