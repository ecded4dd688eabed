import html
import re
import shlex
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import bayesbook
from bayesbook.analytic.rows import Rows
from bayesbook.comparisons.predictive_check import PredictiveCheck
from bayesbook.comparisons.residuals import TAILS_FAULT, Residuals

X = np.linspace(0, 4, 150)
RIGHT = {
    "linear-regression": lambda rng: {"y": rng.normal(X), "x": X},
    "logistic-regression": lambda rng: {"y": rng.random(150) < 1 / (1 + np.exp(2 - X)), "x": X},
    "gamma-poisson": lambda rng: {"y": rng.poisson(3 * (X + 1)), "exposure": X + 1},
    "gaussian-gaussian": lambda rng: {"y": rng.normal(size=15), "by": [*"abc"] * 5},
}


def found(scenario, **data):
    return bayesbook.exact(scenario, **data).predictive_check({}).to_dict()


@pytest.mark.parametrize(
    "scenario", [pytest.param(k, marks=[pytest.mark.long] * ("logistic" in k)) for k in RIGHT]
)
def test_a_right_model_is_seldom_faulted(scenario):
    """At under 1%, three of 25 would happen once in 500."""
    rng = np.random.default_rng(0)
    assert sum(not found(scenario, **RIGHT[scenario](rng))["fits"] for _ in range(25)) < 3


@pytest.mark.parametrize(
    ("scenario", "data", "fault"),
    [
        ("linear-regression", lambda rng: {"y": rng.normal((X - 1) ** 2), "x": X}, "curve along x"),
        ("linear-regression", lambda rng: {"y": rng.normal(X, 0.1 + X), "x": X}, "spread changes"),
        ("gaussian-gaussian", lambda rng: {"y": np.r_[rng.normal(size=50), 12]}, "an outlier"),
        ("gaussian-gaussian", lambda rng: {"y": rng.exponential(size=300)}, "skewed"),
        ("gaussian-gaussian", lambda rng: {"y": rng.normal(size=50), "sigma": 3}, "vary less"),
        ("pareto-uniform", lambda rng: {"y": rng.uniform(4, 5, 40)}, "vary less"),
        (
            "hierarchical-normal",
            lambda rng: {"y": rng.normal(0, [0.3, 2, 1] * 30), "by": [*"abc"] * 30},
            "differ in spread",
        ),
        ("gamma-poisson", lambda rng: {"y": rng.negative_binomial(2, 0.2, 80)}, "vary more"),
    ],
)
def test_a_wrong_model_is_told_what_it_misses(scenario, data, fault):
    result = found(scenario, **data(np.random.default_rng(0)))
    assert not result["fits"]
    assert fault in result["finding"]


def build_residuals(probabilities, fitted=0.0, name="y"):
    """Return the residuals of continuous outcomes with these CDF values, (rows, draws)."""
    row_count = len(probabilities)
    rows = Rows(np.zeros(row_count), np.empty((row_count, 0)), name=name)
    fitted = np.broadcast_to(fitted, probabilities.shape)
    return Residuals(rows, probabilities, probabilities, fitted, fitted, row_count, 0)


def test_each_p_value_is_uniform_when_the_parameters_are_known():
    """With one draw, each test is a classical one. Residuals of sd 1.2 are the negative control."""
    rng = np.random.default_rng(0)

    def compute_uniformity(sd):
        p_values = []
        for _ in range(400):
            probabilities = stats.norm.cdf(rng.normal(0, sd, (150, 1)))
            features = build_residuals(probabilities, X[:, None]).features
            p_values.append([feature.p_value for feature in sorted(features)])
        assert len(features) == 6
        return stats.kstest(p_values, "uniform", axis=0).pvalue.min()

    assert compute_uniformity(1) > 1e-3
    assert compute_uniformity(1.2) < 1e-6


def test_all_outcomes_share_one_false_alarm_rate():
    """A residual of 4.7 among 100 has p = 0.0003: below 1% / 4 tests, and above 1% / 48."""
    scores = np.r_[stats.norm.ppf((np.arange(99) + 0.5) / 99), 4.7]
    outcomes = [
        build_residuals(stats.norm.cdf(scores)[:, None], name=name) for name in "abcdefghijkl"
    ]
    assert PredictiveCheck(outcomes[:1]).faults == [TAILS_FAULT]
    assert PredictiveCheck(outcomes).faults == []


CURVES = {
    "quintic": lambda x: (x - 2) ** 5 / 10,
    "step": lambda x: np.sign(x - 2),
    "wave": lambda x: np.cos(5 * x),
}


@pytest.mark.parametrize("row_count", [40, 200])
@pytest.mark.parametrize("name", CURVES)
def test_curve_without_a_quadratic_term_is_found(name, row_count):
    """The same noise about a line is the negative control."""
    x = np.linspace(0, 4, row_count)
    noise = np.random.default_rng(0).normal(0, 0.1, row_count)
    assert (
        "a curve along x" in found("linear-regression", y=CURVES[name](x) + noise, x=x)["finding"]
    )
    assert found("linear-regression", y=x + noise, x=x)["fits"]


def test_wrong_spread_is_not_called_a_curve():
    y = np.random.default_rng(0).normal(X, 3)
    finding = found("linear-regression", y=y, x=X, sigma=1)["finding"]
    assert "vary more" in finding
    assert "curve" not in finding


@pytest.mark.parametrize("outlier", [-12, 1e5])
@pytest.mark.parametrize("row_count", [1500, 30_000])
def test_outlier_in_any_row_is_the_only_fault(outlier, row_count):
    y = np.r_[np.random.default_rng(0).normal(size=row_count - 1), outlier]
    finding = found("gaussian-gaussian", y=y)["finding"]
    assert finding == "the model does not fit, as there is an outlier"


def test_outliers_are_screened_in_counted_rows_and_in_every_group():
    counts = np.r_[np.round(50_000 * stats.poisson.pmf(np.arange(13), 3)), 1]
    table = {"y": np.r_[np.arange(13), 30], "counts": counts}
    assert found("gamma-poisson", **table)["finding"].endswith("as there is an outlier")
    assert found("gamma-poisson", **{name: each[:-1] for name, each in table.items()})["fits"]

    y = np.random.default_rng(0).poisson(5, 2400)
    groups = np.repeat(np.arange(120), 20).astype(str)
    assert found("gamma-poisson", y=y, by=groups)["fits"]
    for index in (0, 1200, 2399):
        contaminated = np.where(np.arange(2400) == index, 40, y)
        assert "an outlier" in found("gamma-poisson", y=contaminated, by=groups)["finding"]


def test_finding_from_a_sample_says_so():
    y = np.random.default_rng(0).normal(size=6000)
    sample = "in a sample of 2,000 of the 6,000 rows"
    assert found("gaussian-gaussian", y=y, sigma=1)["finding"] == (
        f"no sign of outliers in any of the 6,000 rows; nor of a wrong spread {sample}"
    )
    assert (
        f"vary less than it allows {sample}" in found("gaussian-gaussian", y=y, sigma=2)["finding"]
    )
    assert "spread" not in found("gaussian-gaussian", y=y)["finding"]  # a free sd absorbs it
    assert "sample" not in found("gaussian-gaussian", y=y[:2000], sigma=2)["finding"]


@pytest.mark.parametrize(
    ("scenario", "data"),
    [
        ("gaussian-gaussian", lambda rng: {"y": rng.normal(0, 1.6, 150), "sigma": 1}),
        ("gamma-poisson", lambda rng: {"y": rng.negative_binomial(4, 0.4, 150)}),
        ("linear-regression", lambda rng: {"y": rng.normal(5 * X, np.exp(0.7 * X)), "x": X}),
    ],
)
def test_outlier_is_named_only_if_it_stands_out(scenario, data):
    """At the gap test's level of 3%, four of 20 would happen once in 370."""
    rng = np.random.default_rng(0)
    results = [found(scenario, **data(rng)) for _ in range(20)]
    assert not any(result["fits"] for result in results)
    assert sum("outlier" in result["finding"] for result in results) < 4


def test_outlier_is_named_beside_a_wrong_spread():
    y = np.r_[np.random.default_rng(0).normal(0, 1.3, 300), 15]
    finding = found("gaussian-gaussian", y=y, sigma=1)["finding"]
    assert "there is an outlier" in finding
    assert "vary more" in finding


def test_several_outliers_do_not_mask_each_other():
    y = np.r_[np.random.default_rng(0).normal(size=300), 9, 9.1, -9]
    assert "there is an outlier" in found("gaussian-gaussian", y=y)["finding"]


def test_fitted_values_respect_correlated_parameters():
    """With predictors near 50,000, the separate medians of the draws are the negative control."""
    design = np.column_stack([np.ones(150), X, np.sin(9 * X)])
    y = np.random.default_rng(0).normal(design @ [30, 2, 1])
    x = 50_000 + design[:, 1:]
    result = bayesbook.exact("linear-regression", y=y, x=x)
    expected = design @ np.linalg.lstsq(design, y)[0]
    fitted = result.predictive_check({}).worst_outcome.fitted
    assert fitted.mean(axis=1) == pytest.approx(expected, abs=0.1)

    medians = result.sample(100, chains=1)["posterior"].median(["chain", "draw"])
    from_medians = medians["intercept"].item() + x @ medians["weights"].to_numpy()
    assert abs(from_medians - expected).max() > 1


@pytest.mark.parametrize("row_count", [5, 10, 15, 20, 40, 400])
def test_an_outlier_is_never_cleared(row_count):
    """In few rows it inflates the fitted sd and masks itself. Then nothing may be claimed."""
    y = np.r_[np.random.default_rng(row_count).normal(size=row_count - 1), 10]
    result = found("gaussian-gaussian", y=y)
    assert "outliers" not in result["finding"]
    assert row_count < 20 or "there is an outlier" in result["finding"]


@pytest.mark.parametrize(
    ("scenario", "data", "expected"),
    [
        ("gaussian-gaussian", lambda rng: {"y": rng.normal(X * 0)}, "outliers"),
        (
            "gaussian-gaussian",
            lambda rng: {"y": rng.normal(X * 0), "sigma": 1},
            "outliers or a wrong spread",
        ),
        ("linear-regression", RIGHT["linear-regression"], "outliers or curvature along x"),
        (
            "gamma-poisson",
            lambda rng: {"y": rng.poisson(9, 60), "by": [*"abc"] * 20},
            "outliers or a wrong spread within the groups",
        ),
    ],
)
def test_finding_cites_only_tests_with_power(scenario, data, expected):
    """A free sd absorbs any spread, so only a known or an implied one is cleared."""
    assert found(scenario, **data(np.random.default_rng(1)))["finding"] == f"no sign of {expected}"


@pytest.mark.parametrize(
    ("scenario", "data"),
    [
        ("hierarchical-normal", lambda rng: {"y": rng.normal(size=50), "se": np.ones(50)}),
        ("hierarchical-binomial", lambda rng: {"y": rng.poisson(6, 50), "trials": np.full(50, 40)}),
        ("gamma-poisson", lambda rng: {"y": rng.poisson(6, 50)}),
    ],
)
def test_groups_of_one_row_clear_nothing(scenario, data):
    groups = [f"g{index}" for index in range(50)]
    result = found(scenario, by=groups, **data(np.random.default_rng(0)))
    assert "too little power" in result["finding"]


def test_the_report_tells_the_data_the_model_and_the_command(run, tmp_path):
    y = np.random.default_rng(0).normal((X - 1) ** 2)
    pd.DataFrame({"dose": X, "<b>mass": y}).to_csv("my trial.csv", index=False)
    options = (
        "--y",
        "<b>mass",
        "--prior",
        "intercept=Normal(0, 10)",
        "--prior",
        "weights=Normal(0, 10)",
        "--draws",
        1000,
        "--html",
    )
    done = run("compare", "linear-regression", tmp_path / "my trial.csv", *options)
    page = Path("results/linear-regression.html").read_text(encoding="utf-8")
    assert (done.exit_code, "<b>mass" in page, str(tmp_path) in page) == (0, False, False)
    for text in (" ".join(done.stdout.split()), html.unescape(page)):
        assert "my trial.csv; outcome <b>mass; predictor dose" in text
        assert "<b>mass ~ Normal(intercept + weights[dose] · dose, sigma)" in text
        assert re.findall(r"(\w+) ~ \w+\([^()]*\) \(default\)", text) == ["sigma"]
        assert "a curve along dose" in text
    command = html.unescape(re.search(r"<code>bayesbook (.*?)</code>", page)[1])
    assert run(*shlex.split(command)).stdout == done.stdout


@pytest.mark.parametrize(("least", "curved"), [(1e-200, False), (1e-3, True)])
def test_fitted_values_that_all_but_take_two_values_show_no_curve(least, curved):
    fitted = np.tile([0, least, 1, 1], 10)
    check = PredictiveCheck([build_residuals(np.full((40, 1), 0.5), fitted[:, None])])
    assert ("there is a curve along the fitted value" in check.to_dict()["p_values"]) == curved


def test_the_figure_keeps_the_weight_that_matters():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(80, 6))
    figure = bayesbook.exact("linear-regression", y=rng.normal(2 * x[:, 5]), x=x).plot()
    assert "weights[x6]" in [axes.get_xlabel() for axes in figure.axes]
    assert figure.get_supxlabel().startswith("4 of the 8")
