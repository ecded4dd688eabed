"""The tests of uniform ranks, against enumeration and simulation. Nothing here samples a model."""

from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx
from scipy import stats

from bayesbook.api.inputs import pose
from bayesbook.comparisons.calibration import uniformity
from bayesbook.comparisons.calibration.judgement import RankJudgement
from bayesbook.comparisons.calibration.simulation import Experiment, Simulator
from bayesbook.comparisons.calibration.uniformity import RANKS, SCORES, SumTest


def judged(ranks, trouble=()):
    """The verdict on these ranks of theta, beside evenly spread ones of the log-likelihood."""
    posed = pose("beta-bernoulli")
    experiment = Experiment(Simulator(posed.problem.scenario, posed.problem.priors, posed.rows), 0)
    records = experiment.records(len(ranks))
    records["ranks"] = np.c_[ranks, np.arange(len(ranks)) * 17 % RANKS]
    records["ess"] = 100
    records["trouble"][: len(trouble)] = trouble
    return RankJudgement(experiment.quantities, records)


def normal_ranks(shape, shift=0.0, ratio=1.0):
    """Ranks of a standard normal truth among draws of Normal(shift, ratio)."""
    rng = np.random.default_rng(0)
    return rng.binomial(RANKS - 1, stats.norm(shift, ratio).cdf(rng.normal(size=shape)))


@pytest.mark.parametrize("name", SCORES)
def test_limits_of_a_sum_match_enumeration(name):
    scores = SCORES[name]
    sums = np.add.outer(np.add.outer(scores, scores), scores)
    low, high = SumTest(scores, 3, alpha=0.0123).limits
    assert np.mean(sums < low) <= 0.0123 / 2 < np.mean(sums <= low)
    assert np.mean(sums > high) <= 0.0123 / 2 < np.mean(sums >= high)


def test_chance_of_staying_in_the_band_matches_enumeration():
    low, high = uniformity.band(3, 0.2)
    every = np.array([*product(range(RANKS), repeat=3)])
    counts = (every[:, :, None] < np.arange(1, RANKS)).sum(axis=1)
    inside = ((low <= counts) & (counts <= high)).all(axis=1).mean()
    assert uniformity.stays(3, low, high) == approx(inside, rel=1e-12)
    assert 0.8 <= inside < 1


@pytest.mark.parametrize("runs", [200, 100_000])
def test_the_band_spends_its_level(runs):
    low, high = uniformity.band(runs, 0.05)
    counts = np.random.default_rng(0).multinomial(runs, [1 / RANKS] * RANKS, 20_000).cumsum(axis=1)
    left = ((counts[:, :-1] < low) | (counts[:, :-1] > high)).any(axis=1).mean()
    assert left == approx(0.05, abs=0.006)  # four standard errors


def test_the_stated_power_is_real():
    judgement = judged(np.arange(200) % RANKS)
    assert judgement.verdict == "agree"
    shift, error = judgement.power["shift"], judgement.power["sd_error"]

    def caught(test, **fault):
        return np.mean([*map(judgement.tests[test].alarm, normal_ranks((2000, 200), **fault))])

    assert caught("location", shift=shift) == approx(0.95, abs=0.02)  # four standard errors
    assert caught("spread", ratio=1 + error) == approx(0.95, abs=0.02)
    assert caught("spread", ratio=1 - error) > 0.95
    assert caught("location") + caught("spread") < 0.003


@given(st.lists(st.integers(0, 3), max_size=39), st.integers(0, 3), st.integers(0, 2**32))
def test_a_rank_lies_among_its_ties(draws, truth, seed):
    rank = uniformity.rank(truth, np.array(draws), np.random.default_rng(seed))
    assert sum(each < truth for each in draws) <= rank <= sum(each <= truth for each in draws)


def test_ties_leave_the_ranks_of_a_coin_uniform():
    rng = np.random.default_rng(0)
    coins = rng.random((2000, RANKS)) < 0.3
    assert judged([uniformity.rank(row[0], row[1:], rng) for row in coins]).verdict == "agree"
    assert judged((coins[:, 1:] < coins[:, :1]).sum(axis=1)).verdict == "disagree"


@pytest.mark.parametrize(
    ("fault", "words"),
    [
        ({"shift": 0.4}, "theta is too high"),
        ({"shift": -0.4}, "theta is too low"),
        ({"ratio": 0.7}, "theta is too narrow"),
        ({"ratio": 1.4}, "theta is too wide"),
    ],
)
def test_the_reason_says_what_is_wrong(fault, words):
    judgement = judged(normal_ranks(1000, **fault))
    assert judgement.verdict == "disagree"
    assert words in judgement.reason


def test_the_band_sees_what_location_and_spread_miss():
    ranks = np.arange(2000) % RANKS
    ranks[(ranks >= 16) & (ranks < 20)] = 15  # a hole in the middle
    ranks[(ranks >= 20) & (ranks < 24)] = 24
    assert [alarm.test for alarm in judged(ranks).alarms] == ["band"]


@pytest.mark.parametrize(
    ("runs", "troubled", "verdict"),
    [(1, 0, "inconclusive"), (49, 0, "inconclusive"), (50, 0, "agree"), (200, 2, "agree")],
)
def test_a_verdict_needs_enough_runs(runs, troubled, verdict):
    assert judged(np.arange(runs) * 7 % RANKS, ["NUTS diverged"] * troubled).verdict == verdict


def test_troubled_runs_forbid_a_verdict_but_keep_the_hint():
    judgement = judged(normal_ranks(200, shift=1), ["NUTS diverged"] * 3)
    assert judgement.verdict == "inconclusive"
    assert "3 of 200 runs" in judgement.reason
    assert "looks as if the posterior of theta is too high" in judgement.reason
