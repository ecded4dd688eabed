from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pytest import approx
from scipy import stats

from bayesbook.analytic.rows import Rows
from bayesbook.comparisons.dropout.conclusions import conclusions, ranking
from bayesbook.comparisons.dropout.differences import leaders, paired
from bayesbook.comparisons.dropout.scores import of_normal
from bayesbook.comparisons.mc_dropout import Contest, Plan


def forecasts(n, errors, seed=0):
    """Each method's mean is off by Normal errors of its own, and all meet the same noise."""
    rng = np.random.default_rng(seed)
    y = rng.normal(size=n)
    return [of_normal(rng.normal(0, e, n), rng.uniform(1, 1.3, n), 0.9, y) for e in errors]


def test_the_errors_match_the_scatter_over_fresh_test_rows():
    pair, repeats = forecasts(40_000, [0.2, 0.4]), 400
    parts = [[each.where(slice(i, None, repeats)) for each in pair] for i in range(repeats)]
    runs = [paired(*part) for part in parts]
    for score in ("rmse", "log_likelihood", "crps", "coverage95", "width95", "epistemic_sd"):
        gaps, ses, _ = np.transpose([run[score] for run in runs])
        assert np.sqrt(np.mean(ses**2)) == approx(gaps.std(), rel=0.11)  # 3 / √(2 × 400)
    unpaired = np.hypot(*(stats.sem(each.log_density) for each in parts[0]))
    assert unpaired > 1.5 * np.std([run["log_likelihood"].difference for run in runs])


def test_one_of_three_equal_methods_is_seldom_called_best():
    three = dict(zip("abc", forecasts(12_000, [0.3] * 3), strict=True))
    tables = [{k: v.where(slice(i, None, 200)) for k, v in three.items()} for i in range(200)]
    assert np.mean([len(leaders(table)) == 1 for table in tables]) < 0.05
    assert ranking(dict.fromkeys("ab", three["a"])).startswith("No method is best: a and b are")
    good, bad = forecasts(200, [0.1, 1])
    assert ranking({"bad": bad, "good": good}).endswith("above every other: good.")


@settings(max_examples=20)
@given(st.integers(2, 40), st.integers(0, 1000), st.integers(-200, 200))
def test_the_test_is_scipys_in_any_units(n, seed, power):
    first, second = forecasts(n, [0.1, 0.8], seed)
    found, peer = paired(first, second), stats.ttest_rel(first.log_density, second.log_density)
    gap, se, significant = found["log_likelihood"]
    assert (gap / se, significant) == (approx(peer.statistic), peer.pvalue < 0.05)
    rmse = [np.sqrt(np.mean((each.y - each.mean) ** 2)) for each in (first, second)]
    assert found["rmse"].difference == approx(rmse[0] - rmse[1])
    other = paired(second.in_units(0, 10.0**power), first.in_units(0, 10.0**power))
    assert other["rmse"].se / 10.0**power == approx(found["rmse"].se)


@pytest.mark.parametrize(("missed", "significant"), [(5, False), (6, True)])
def test_coverage_needs_as_many_rows_as_a_sign_test(missed, significant):
    first = replace(forecasts(60, [0])[0], pit=np.full(60, 0.5))
    second = replace(first, pit=np.where(np.arange(60) < missed, 1, 0.5))
    assert paired(first, second)["coverage95"].significant is significant  # 2 / 2⁵ > 5% > 2 / 2⁶


def test_one_row_settles_nothing():
    gap = paired(*forecasts(1, [0, 9]))["rmse"]
    assert np.isnan(gap.se)
    assert not gap.significant


@pytest.mark.parametrize(
    ("sd", "words"),
    [
        (lambda x: 0.01 + 0 * x, ["too narrow", "significantly smaller", "not clearly change"]),
        (lambda x: 9 * x, ["too wide", "significantly larger", "that sd grows"]),
        (lambda x: 2 / x, ["that sd shrinks"]),
    ],
)
def test_the_conclusions_follow_the_numbers(sd, words):
    rng, x = np.random.default_rng(0), np.linspace(1, 3, 200)
    train, test = (Rows.of(rng.normal(each), x=each) for each in (np.linspace(-1, 1, 30), x))
    contest = Contest(train, test, Plan())
    contest.run_process()
    contest.forecasts["mc-dropout"] = of_normal(x, np.hypot(sd(x), 0.3), 0.3, test.y)
    contest.details["mc-dropout"] = {}
    contest.measure_growth()
    text = " ".join(conclusions(contest))
    assert [each for each in words if each not in text] == []
    assert contest.details["exact-gp"]["growth_on_test_rows"] > 1.5
