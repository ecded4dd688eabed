"""Causes from draws alone. Each wrong posterior is worked out by hand, and drawn from by NumPy."""

import itertools
import json
import time

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import bayesbook
from bayesbook.api import comparing
from bayesbook.comparisons.causes import work_budget
from bayesbook.comparisons.causes.mistakes import Number
from bayesbook.comparisons.causes.moments import Moments
from bayesbook.pages.report import report

SHAPE = (4, 2500)
Y = np.array([3, 0, 2, 5, 1, 9])  # 20 in all
X = np.linspace(1, 5, 12)
LINE = 1 + 2 * X + np.sin(7 * X)


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def counts(prior="Gamma(3, 4)"):
    return bayesbook.exact("gamma-poisson", Y, priors={"rate": prior})


def line(**priors):
    priors = {"intercept": "Normal(0, 2)", "weights": "Normal(0, 2)"} | priors
    return bayesbook.exact("linear-regression", y=LINE, x={"x": X}, sigma=1, priors=priors)


def line_draws(rng, x=X, y=LINE, sds=(2, 2), mean_field=False):
    design = np.c_[np.ones(len(x)), x]
    precision = design.T @ design + np.diag(np.power(sds, -2.0))
    covariance = np.diag(1 / np.diag(precision)) if mean_field else np.linalg.inv(precision)
    draws = rng.multivariate_normal(np.linalg.solve(precision, design.T @ y), covariance, SHAPE)
    return {"intercept": draws[..., 0], "weights[x]": draws[..., 1]}


def first(draws, reference):
    cause = bayesbook.check(draws, reference).causes[0]
    return cause["kind"], cause["unknown"], cause["text"]


@pytest.mark.parametrize(
    ("shape", "rate", "kind", "unknown", "words"),
    [
        (3 + 20, 1 / 4 + 6, "prior", "rate", "`rate ~ Gamma(3, 0.25)`: were a rate and a scale"),
        (3 + 20 - 1, 4 + 6, "jacobian", "rate", "without the Jacobian of rate"),
        (3, 4, "likelihood", None, "the prior alone"),
        (3 + 20 / 6, 4 + 1, "likelihood", None, "averaged over the rows"),
        (3 + 11, 4 + 5, "likelihood", None, "without its last row"),
        (22 / 3 + 1, 10 / 3, "sampler", None, "temperature 3"),
    ],
)
def test_a_mistake_in_a_gamma_update_is_named(rng, shape, rate, kind, unknown, words):
    found = first({"rate": rng.gamma(shape, 1 / rate, SHAPE)}, counts())
    assert found[:2] == (kind, unknown)
    assert words in found[2]


@pytest.mark.parametrize(
    ("mistake", "kind", "words"),
    [
        ({"sds": (2, 0.3)}, "prior", "`weights ~ Normal(0, 0.3)`"),
        ({"x": X - 3}, "data", "x centred"),
        ({"mean_field": True}, "sampler", "mean-field"),
    ],
)
def test_a_mistake_in_a_regression_is_named(rng, mistake, kind, words):
    found = first(line_draws(rng, **mistake), line())
    assert found[0] == kind
    assert words in found[2]


def test_a_prior_on_the_precision_is_shown_as_one(rng):
    # With a flat prior on mu, the precision is Gamma(2 + (n − 1) / 2, 5 + Σ (y − ȳ)² / 2).
    exact = bayesbook.exact("gaussian-gaussian", Y, priors={"precision": "Gamma(2, 0.2)"})
    sigma = rng.gamma(2 + 2.5, 1 / (5 + 3 * Y.var()), SHAPE) ** -0.5
    draws = {"mu": rng.normal(Y.mean(), sigma / 6**0.5), "sigma": sigma}
    assert "`1/sigma² ~ Gamma(2, 5)`" in first(draws, exact)[2]


def test_groups_side_by_side_share_a_mistake(rng):
    table = {"y": Y, "arm": list("aaabbb")}
    exact = bayesbook.exact("gamma-poisson", table, y="y", by="arm", priors={"rate": "Gamma(3, 4)"})
    draws = {f"rate[{k}]": rng.gamma(3 + n, 1 / 3.25, SHAPE) for k, n in (("a", 5), ("b", 15))}
    assert "`rate ~ Gamma(3, 0.25)`" in first(draws, exact)[2]


def test_a_samplers_faults_need_only_marginals(rng):
    reference = {"a": stats.norm(), "b": stats.norm(1, 2)}
    right = {"a": rng.normal(size=SHAPE), "b": rng.normal(1, 2, SHAPE)}
    narrow = {"a": 0.5 * right["a"], "b": 0.6 * (right["b"] - 1) + 1}
    assert "mean-field" in first(narrow, reference)[2]
    early = right | {"a": right["a"] + 30 * 0.5 ** np.arange(SHAPE[1])}
    assert "warm-up" in first(early, reference)[2]
    late = right | {"a": early["a"][:, ::-1]}
    assert bayesbook.check(late, reference).causes == []


def test_a_missed_mode_is_not_blamed_on_the_prior(rng):
    priors = {"mu": "Mixture([0.6, 0.4], [Normal(3, 0.3), Normal(-3, 0.5)])"}
    exact = bayesbook.exact("gaussian-gaussian", [0], sigma=1000, priors=priors)
    (cause,) = bayesbook.check({"mu": rng.normal(3, 0.3, SHAPE)}, exact).causes
    assert cause["kind"] == "sampler"
    assert "miss a mode of mu, at -3" in cause["text"]


def test_draws_in_a_mode_of_almost_no_mass_are_not_blamed_on_the_prior(rng):
    priors = {"mu": "Mixture([0.0001, 0.9999], [Normal(0, 0.3), Normal(7, 0.3)])"}
    exact = bayesbook.exact("gaussian-gaussian", [0], sigma=1000, priors=priors)
    causes = bayesbook.check({"mu": rng.normal(0, 0.3, SHAPE)}, exact).causes
    assert {each["kind"] for each in causes} == {"sampler"}


def test_a_shift_that_only_an_odd_prior_would_give_has_no_cause(rng):
    exact = bayesbook.exact("gaussian-gaussian", [1, 2], sigma=1, priors={"mu": "Normal(0, 10)"})
    result = bayesbook.check({"mu": exact["mu"].draw(rng, 10_000).reshape(SHAPE) + 1.234}, exact)
    assert (result.verdict, result.causes) == ("disagree", [])
    assert "none of the known mistakes" in repr(result)


def test_no_cause_is_named_unless_the_verdict_accepts_it(rng):
    draws = rng.gamma(3, 1 / 4, SHAPE)
    draws[:, ::200] = 0.75  # a spike, which leaves the moments as they were
    assert bayesbook.check({"rate": draws}, counts()).causes == []


def test_an_inconclusive_run_does_not_blame_the_model(rng):
    result = bayesbook.check({"rate": rng.gamma(3, 1 / 4, (4, 50))}, counts())
    assert (result.verdict, result.causes) == ("inconclusive", [])


def test_nothing_is_sought_on_agree_or_before_it_is_asked_for(rng, monkeypatch):
    monkeypatch.setattr(Moments, "__init__", None)
    facts = bayesbook.check({"rate": rng.gamma(23, 1 / 10, SHAPE)}, counts()).to_dict()
    assert (facts["verdict"], facts["causes"], facts["findings"]) == ("agree", [], [])
    monkeypatch.setattr(comparing, "find_causes", None)
    assert bayesbook.check({"rate": rng.gamma(3, 1, SHAPE)}, counts()).verdict == "disagree"


def test_a_search_that_runs_out_of_work_keeps_the_samplers_causes(rng, monkeypatch):
    monkeypatch.setattr(work_budget, "WORK_LIMIT", 0)
    assert bayesbook.check(line_draws(rng, sds=(2, 0.3)), line()).causes == []
    assert "mean-field" in first(line_draws(rng, mean_field=True), line())[2]


def test_a_slow_machine_finds_the_same_causes(rng, monkeypatch):
    draws = line_draws(rng, sds=(2, 0.3))
    expected = bayesbook.check(draws, line()).causes
    assert expected
    result = bayesbook.check(draws, line())
    hours = itertools.count(step=3600.0)
    for clock in "monotonic", "perf_counter", "process_time", "thread_time":
        monkeypatch.setattr(time, clock, lambda: next(hours))
    assert result.causes == expected


def test_every_failed_test_and_cause_is_shown_everywhere(rng):
    result = bayesbook.check({"rate": rng.gamma(3, 1 / 4, SHAPE)}, counts())
    facts = json.loads(json.dumps(result.to_dict()))
    assert len(result.findings) == sum(each.alarm for each in result.judgement.findings)
    assert {"location", "quantile"} <= {each["kind"] for each in facts["findings"]}
    assert facts["causes"] == result.causes
    assert result.findings[0]["text"] == result.reason
    for shown in (repr(result), result._repr_html_(), report([result])):
        for each in (*result.findings, *result.causes):
            assert each["text"] in " ".join(shown.split())


@given(st.floats(1e-6, 1e6))
def test_a_number_costs_more_the_more_digits_it_needs(x):
    costs = Number(x).rounded(x)
    assert min(abs(value / x - 1) for value in costs) <= 0.005
    cheapest = min(costs, key=costs.get)
    assert float(f"{cheapest:.1e}") == cheapest


@pytest.mark.parametrize("scale", [None, 1.0])
@pytest.mark.parametrize("exponent", [-300, -100, -5, 0, 6, 15, 23, 100, 300])
def test_numbers_next_to_a_power_of_ten_round_to_it(exponent, scale):
    power = float(f"1e{exponent}")
    for x in np.nextafter(power, 0), power, np.nextafter(power, np.inf):
        costs = Number(power, scale).rounded(x)
        assert np.isfinite([*costs.values()]).all()
        assert min(costs.keys() - {0}, key=costs.get) == power
    assert power not in Number(power, scale).rounded(3.7 * power)


@pytest.mark.parametrize("x", [0.0, np.inf, np.nan])
def test_zero_and_non_finite_numbers_have_no_rounding_in_logs(x):
    assert Number(2.0).rounded(x) == {}
    assert [*Number(2.0, scale=1.0).rounded(x)] == [0]


def normal_draws(rng, sigma_of_sd):
    """Of Y's mean and sd, with a flat prior on mu and 1/sigma on sigma, which is then 1/sd too."""
    sd = rng.gamma(2.5, 1 / (3 * Y.var()), SHAPE) ** -0.5
    return {"mu": rng.normal(Y.mean(), sd / 6**0.5), "sigma": sigma_of_sd(sd)}


@pytest.mark.parametrize(
    ("sigma_of_sd", "words"),
    [
        (lambda sd: sd**-2, "1/√sigma for y: was the sd used as the precision?"),
        (lambda sd: sd * 2**0.5, "sigma/√2 for y: is the ½ missing from the exponent?"),
    ],
)
def test_an_unknown_sd_that_is_misread_is_named(rng, sigma_of_sd, words):
    found = first(normal_draws(rng, sigma_of_sd), bayesbook.exact("gaussian-gaussian", Y))
    assert found == ("likelihood", "sigma", f"the draws fit an sd of {words}")


def test_a_hierarchys_sd_read_as_a_precision_is_named(rng):
    # The errors are so small that theta is y, and then mu and tau are as for a Normal sample.
    table = {"y": Y, "se": np.full(6, 1e-3), "group": list("abcdef")}
    priors = {"mu": "Flat()", "tau": "HalfFlat()"}
    exact = bayesbook.exact("hierarchical-normal", table, y="y", se="se", by="group", priors=priors)
    precision = rng.gamma(2.5 + 1, 1 / (3 * Y.var()), SHAPE)
    draws = {f"theta[{k}]": rng.normal(y, 1e-3, SHAPE) for k, y in zip("abcdef", Y, strict=True)}
    draws |= {"mu": rng.normal(Y.mean(), (6 * precision) ** -0.5), "tau": precision}
    assert "1/√tau for theta: was the sd used as the precision?" in first(draws, exact)[2]


def test_exchanged_columns_are_not_blamed_on_the_model(rng):
    a, b = line_draws(rng).values()
    (cause,) = bayesbook.check({"intercept": b, "weights[x]": a}, line()).causes
    assert cause["kind"] == "sampler"
    assert "intercept, weights[x] exchanged: are they in another order" in cause["text"]


def test_only_the_columns_that_are_out_of_order_are_named(rng):
    reference = {k: stats.norm(j, 1 + j) for j, k in enumerate("abcd")}
    draws = {k: rng.normal(j, 1 + j, SHAPE) for j, k in enumerate("acdb")}
    assert "columns of b, c, d exchanged" in first(draws, reference)[2]


def test_a_normal_prior_has_a_precision_and_no_rate(rng):
    text = first(line_draws(rng, sds=(0.5, 0.5)), line())[2]
    assert text.endswith("Normal(0, 0.5)`: was the variance used as the precision?")


@pytest.mark.parametrize(
    ("prior", "shape", "rate", "words"),
    [
        ("Gamma(2, 1)", 2, 0.5, "`rate ~ Gamma(2, 0.5)`: is beta off by a factor of 2?"),
        (
            "Gamma(6, 2)",
            9,
            1.5,
            "`rate ~ Gamma(9, 1.5)`: were alpha and beta read as mu and sigma?",
        ),
    ],
)
def test_a_prior_in_another_convention_is_named(rng, prior, shape, rate, words):
    exact = bayesbook.exact("gamma-poisson", [0, 1, 2], priors={"rate": prior})
    assert words in first({"rate": rng.gamma(shape + 3, 1 / (rate + 3), (4, 10_000))}, exact)[2]
