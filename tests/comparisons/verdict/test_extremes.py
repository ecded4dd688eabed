"""A few wrong draws among many right ones."""

import numpy as np
import pytest
from scipy import special, stats

from bayesbook.comparisons.verdict.draws import Draws
from bayesbook.comparisons.verdict.judgement import judge


@pytest.mark.parametrize("sign", [-1, 1])
@pytest.mark.parametrize(
    ("where", "far"),
    [(np.s_[2, 77], 6.5), (np.s_[:, 0], 5), (np.s_[1, :4], [300, 40, 9, 3]), (np.s_[0, 0], 1e30)],
    ids=["one draw", "every start", "a short warm-up", "overflowing"],
)
def test_distant_draws_disagree(ar1, judged, where, far, sign):
    z = ar1(0)
    z[where] = sign * np.array(far)
    judgement = judged(z)
    assert judgement.verdict == "disagree"
    assert "is warm-up left in?" in judgement.reason
    assert {f.labels for f in judgement.findings} == {("a",)}


def test_distance_is_measured_by_the_exact_tail(ar1, judged):
    draws = stats.cauchy.ppf(special.ndtr(ar1(1)))
    for far, verdict in ((1e5, "agree"), (1e11, "disagree")):
        draws[0, 0] = far
        assert judged(draws, stats.cauchy()).verdict == verdict


def test_the_tails_p_values_are_not_too_small(ar1, judged):
    runs = [judged(ar1(seed, 0.6, (4, 800))).findings for seed in range(60)]
    p_values = np.array([f.p_value for each in runs for f in each if f.kind == "extreme"])
    assert len(p_values) > 200
    assert stats.binomtest((p_values < 0.1).sum(), len(p_values), 0.1, "greater").pvalue > 0.001


def test_the_stated_power_covers_an_error_that_a_heavy_tail_excuses(ar1, judged):
    exact = stats.t(3)
    draws = exact.ppf(special.ndtr(ar1(2)))
    draws[0, 0] = 250
    assert judged(draws, exact).power["sd_error"] >= draws.std() / exact.std() - 1.0001 > 0.3


def test_a_spike_of_one_value_disagrees(ar1, judged):
    z = ar1(3)
    z[np.random.default_rng(0).random(z.shape) < 0.004] = 0
    assert "are exactly 0" in judged(z).reason


def test_a_value_that_a_discrete_unknown_cannot_take_disagrees(judged):
    for value, words in ((2.5, "cannot take"), (-1, "outside its range"), (60, "up to 60")):
        draws = np.random.default_rng(0).poisson(3, (4, 2000)).astype(float)
        draws[1, 9] = value
        assert words in judged(draws, stats.poisson(3)).reason


def test_weighted_points_neither_blame_nor_pass_a_draw_beyond_their_tails(ar1, weighted):
    exact, z = weighted(lambda z: {"a": z[0]}, 1, 20_000), ar1(4)
    for far, verdict in ((5, "agree"), (200, "inconclusive")):
        z[0, 0] = far
        assert judge(Draws({"a": z}), exact).verdict == verdict
