"""Chains that start at exact draws and stay there do not agree, however many they are."""

import numpy as np
import pytest
from scipy import stats

import bayesbook


@pytest.mark.parametrize("shape", [(4, 1000), (1500, 30), (3000, 4)])
@pytest.mark.parametrize("exact", [stats.gamma(3), stats.poisson(4)])
def test_constant_chains_are_inconclusive(judged, shape, exact):
    draws = exact.rvs(shape, random_state=0).astype(float)
    assert judged(draws, exact).verdict == "agree"
    frozen = judged(np.repeat(draws[:, :1], shape[1], axis=1), exact)
    assert frozen.verdict == "inconclusive"
    assert "never move" in frozen.reason
    assert "more draws" not in frozen.reason


@pytest.mark.parametrize("shape", [(1000, 20), (4000, 5)])
def test_chains_that_barely_move_are_inconclusive(judged, ar1, shape):
    assert judged(ar1(0, 0.8, shape)).verdict == "agree"
    slow = judged(ar1(0, 0.9999, shape))
    assert slow.verdict == "inconclusive"
    assert "barely moves" in slow.reason


@pytest.mark.parametrize("shape", [(4, 1000), (600, 40), (3000, 6)])
def test_chains_in_separate_modes_are_inconclusive(shape):
    rng = np.random.default_rng(0)
    noise = rng.normal(size=(*shape, 1))
    mixed = noise + rng.choice([-5, 5], noise.shape)
    assert bayesbook.check(mixed, "separated-modes").verdict == "agree"
    modes = rng.permutation(np.resize([-5, 5], shape[0]))
    confined = bayesbook.check(noise + modes[:, None, None], "separated-modes")
    assert confined.verdict == "inconclusive"
    assert "separate modes" in confined.reason
    assert "more draws" not in confined.reason


def test_a_discrete_unknown_that_rarely_changes_agrees(judged):
    rng = np.random.default_rng(0)
    flips = rng.random((2000, 20)) < 0.002
    flips[:, 0] = rng.random(2000) < 0.5
    assert judged(flips.cumsum(axis=1) % 2.0, stats.bernoulli(0.5)).verdict == "agree"


def test_advice_names_no_option_of_compare(ar1):
    reason = bayesbook.check(ar1(0, 0.99, (4, 300)), stats.norm()).reason
    assert "take more draws after a longer warm-up" in reason
    assert "raise" not in reason
