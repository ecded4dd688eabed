"""Groups side by side, and what is derived from them."""

import json
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from scipy import integrate, special, stats

import bayesbook
from bayesbook import InputError

ARMS = {"arm": ["new", "control"], "k": [9, 4], "n": [30, 25]}
RNG = np.random.default_rng(0)
SITES = pd.DataFrame(
    {
        "site": np.repeat([10, 2, 7], 8),
        "y": RNG.normal(np.repeat([1, 5, 9], 8), np.repeat([1, 2, 3], 8)),
    }
)


def arms(solve=bayesbook.exact, table=ARMS, **options):
    return solve("beta-bernoulli", table, y="k", trials="n", by="arm", **options)


def within_its_error(result, label, statistic, expected):
    row = result.to_dict()["parameters"][label]["exact"]
    assert 0 < row["error"] < 0.01
    assert row[statistic] == approx(expected, abs=4 * row["error"] * row["sd"])


@pytest.mark.parametrize(
    "priors",
    [
        {},
        {"mu": "ConjugateNormal(0, 3)", "variance": "InverseGamma(3, 2)"},
        {"mu": "Laplace(0, 5)", "sigma": "HalfNormal(3)"},
    ],
)
def test_each_group_has_the_answer_of_its_own_rows(priors):
    together = bayesbook.exact("gaussian-gaussian", SITES, y="y", by="site", priors=priors)
    alone = {
        k: bayesbook.exact("gaussian-gaussian", rows["y"], priors=priors)
        for k, rows in SITES.groupby("site")
    }
    assert [*together.summary().index][:3] == ["mu[2]", "mu[7]", "mu[10]"]
    for site, own in alone.items():
        assert together[f"sigma[{site}]"].mean() == approx(own["sigma"].mean())
        assert together.predict({"site": [site]})["exact_sd"][0] == approx(
            own.predict()["exact_sd"][0]
        )
    if priors:
        assert together.log_evidence == approx(sum(own.log_evidence for own in alone.values()))


def test_a_prior_may_name_one_group():
    result = arms(priors={"theta[Control]": "Beta(20, 80)", "theta": "Beta(2, 2)"})
    assert [result[k].mean() for k in ("theta[control]", "theta[new]")] == approx(
        [24 / 125, 11 / 34]
    )


def test_batches_may_drop_and_add_groups():
    priors = {
        "mu": "ConjugateNormal(0, 3)",
        "variance": "InverseGamma(3, 2)",
        "mu[2]": "ConjugateNormal(4, 1)",
    }
    options = {"y": "y", "by": "site"}
    first = bayesbook.exact("gaussian-gaussian", SITES[:12], priors=priors, **options)
    saved = json.loads(json.dumps(first.to_dict()))
    second = bayesbook.exact("gaussian-gaussian", SITES[12:], y="y", prior_from=saved)
    whole = bayesbook.exact("gaussian-gaussian", SITES, priors=priors, **options)
    assert second.summary().loc[whole.summary().index].to_numpy() == approx(
        whole.summary().to_numpy()
    )
    assert first.log_evidence + second.log_evidence == approx(whole.log_evidence)


def test_two_groups_get_their_difference_unasked():
    a, b = stats.beta(5, 22), stats.beta(10, 22)
    result = arms()
    assert result.to_dict()["derived"]["difference"] == "theta[new] - theta[control]"
    within_its_error(result, "difference", "mean", b.mean() - a.mean())
    within_its_error(result, "difference", "sd", np.hypot(a.std(), b.std()))
    within_its_error(
        result, "difference > 0", "mean", integrate.quad(lambda x: b.pdf(x) * a.cdf(x), 0, 1)[0]
    )


def test_odds_ratios_match_their_formulas():
    derive = {
        "ratio": "theta[new] / (1 - theta[new]) / (theta[control] / (1 - theta[control]))",
        "logged": "log(ratio)",
    }
    result = arms(derive=derive)
    within_its_error(result, "ratio", "mean", 10 / 21 * 22 / 4)
    within_its_error(result, "logged", "mean", special.digamma(10) - special.digamma(5))
    within_its_error(result, "logged", "sd", special.polygamma(1, [10, 22, 5, 22]).sum() ** 0.5)


@pytest.mark.parametrize(("successes", "moments"), [(0, 0), (1, 1), (8, 2)])
def test_a_ratio_has_only_the_moments_that_exist(successes, moments):
    """E[θ^−k] is finite for k below the Beta's alpha."""
    result = arms(table=ARMS | {"k": [9, successes]}, derive="risk=theta[new] / theta[control]")
    row = result.to_dict()["parameters"]["risk"]["exact"]
    assert [row["mean"] is not None, row["sd"] is not None] == [moments > 0, moments > 1]


def test_a_far_pole_leaves_no_mean_but_the_right_median():
    result = bayesbook.exact("gaussian-gaussian", [10.0], sigma=1, derive="inverse=1 / mu")
    row = result.to_dict()["parameters"]["inverse"]["exact"]
    assert (row["mean"], row["sd"], row["q50"]) == (None, None, approx(0.1, rel=1e-4))


def test_unknowns_that_are_correlated_stay_so():
    table = {"x": [10, 11, 12, 13, 14.0], "y": [1, 3, 2, 5, 4.0]}
    result = bayesbook.exact(
        "linear-regression", table, y="y", sigma=2, derive="middle=intercept + 12 * weights[x]"
    )
    within_its_error(result, "middle", "sd", 2 / 5**0.5)


def test_a_mixture_keeps_the_gap_between_its_modes():
    priors = {"theta": "Mixture([0.3, 0.7], [Beta(2000, 8000), Beta(8000, 2000)])"}
    result = bayesbook.exact(
        "beta-bernoulli", "HT", priors=priors, derive="between=0.3 < theta < 0.7"
    )
    assert result["between"].mean() == 0


@pytest.mark.parametrize(
    ("derive", "message"),
    [
        ("d=theta[nwe] - 1", r"no unknown called theta\[nwe\]; did you mean theta\[new\]"),
        ("theta=theta[new]", "already has theta"),
        ("d=log(theta[new] - theta[control])", r"undefined on 1\d% of"),
        ("d=2 + 2", "is a constant"),
        ("theta[new] >= 0.5", "one-word name"),
        ("d=lg(theta[new])", "no function called lg"),
    ],
)
def test_what_cannot_be_derived_is_refused(derive, message):
    with pytest.raises(InputError, match=message):
        arms(derive=derive)


def test_groups_with_the_same_data_are_sampled_independently():
    result = arms(bayesbook.compare, ARMS | {"k": [9, 9], "n": [30, 30]}, draws=2000, groups=True)
    posterior = result.idata["posterior"]
    assert result.verdict == "agree"
    assert posterior["difference"].std() == approx(2**0.5 * stats.beta(10, 22).std(), rel=0.05)
    theta = posterior["theta"].sel(group="new")
    assert result.idata["log_likelihood"]["y"].values[..., 0] == approx(
        stats.binom.logpmf(9, 30, theta)
    )


def test_a_derived_quantity_is_judged_from_the_other_programs_unknowns():
    exact = arms()
    u = np.random.default_rng(1).random((2, 4, 2000))
    labels = "theta[control]", "theta[new]"
    right = bayesbook.check(
        {k: exact[k].ppf(each) for k, each in zip(labels, u, strict=True)}, exact
    )
    shared = bayesbook.check({k: exact[k].ppf(u[0]) for k in labels}, exact)
    assert (right.verdict, shared.verdict) == ("agree", "disagree")
    assert "difference" in shared.reason


def test_calibration_ranks_every_group_and_what_is_derived():
    with ThreadPoolExecutor(1) as pool:
        result = arms(bayesbook.calibrate, runs=100, executor=pool)
    assert [*result.summary().index] == [
        "theta[control]",
        "theta[new]",
        "difference",
        "difference > 0",
        "log-likelihood",
    ]
    assert result.verdict == "agree"


def test_the_figure_shows_an_outlier_among_many_rows():
    y = np.r_[np.random.default_rng(2).normal(size=20_000), -40]
    for result in [
        bayesbook.exact("gaussian-gaussian", y),
        bayesbook.exact("gaussian-gaussian", y=y, by=np.arange(len(y)) % 2),
        bayesbook.exact("linear-regression", y=y, x=np.arange(len(y))),
    ]:
        assert any(np.isclose(line.get_xydata(), -40).any() for line in result.plot().axes[0].lines)


def test_shrinkage_runs_from_each_groups_own_share_to_that_of_all():
    result = bayesbook.exact("hierarchical-binomial", y=[1, 9, 6], trials=[10, 10, 20], by=[*"abc"])
    lines = [line.get_ydata() for line in result.plot().axes[1].lines[:3]]
    alone, partly, pooled = np.transpose(lines)
    assert (alone, pooled) == (approx([0.1, 0.9, 0.3]), approx([0.4] * 3))
    assert (abs(partly - pooled) < abs(alone - pooled)).all()


@pytest.mark.parametrize(
    ("scenario", "inputs", "statistic", "expected"),
    [
        ("gamma-poisson", {"y": [0, 1], "derive": "q=1 / rate"}, "mean", 4),
        ("gaussian-gaussian", {"y": [0.5], "sigma": 3, "derive": "q=exp(mu)"}, "mean", np.exp(5)),
        ("gaussian-gaussian", {"y": [0, 0, 0, 2, 2, 2], "derive": "q=sigma^2"}, "sd", 8**0.5),
        ("beta-bernoulli", {"y": [1] * 2 + [0] * 8, "derive": "q=1 / theta"}, "sd", 24.75**0.5),
    ],
)
def test_moments_that_rest_on_a_far_tail_are_right(scenario, inputs, statistic, expected):
    row = bayesbook.exact(scenario, **inputs).to_dict()["parameters"]["q"]["exact"]
    assert row[statistic] == approx(expected, rel=min(4 * row["error"], 0.005))


def test_labels_are_text_even_if_they_look_like_numbers(tmp_path):
    (path := tmp_path / "d.csv").write_text("g,y\n1.10,1\n1.1,0\n01,1\n1,0\n1.0,0\n-2,1\n")
    first = bayesbook.exact("beta-bernoulli", path, y="y", by="g")
    assert [*first.summary().index] == [f"theta[{k}]" for k in ("-2", "01", "1", "1.1", "1.10")]
    later = bayesbook.exact(
        "beta-bernoulli", {"g": ["01", "x"], "y": [1, 1]}, y="y", prior_from=first
    )
    assert later["theta[01]"].mean() == approx(3 / 4)
    assert "Took as new groups: 'x'." in later.notes


@pytest.mark.parametrize(
    "labels", [[True, False], pd.to_datetime(["2024-01-01", "2024-02-01"]), [2**60, 2**60 + 1]]
)
def test_groups_keep_their_identity_through_a_file(labels, tmp_path):
    table = pd.DataFrame({"g": labels, "k": [1, 7]})
    table.to_csv(tmp_path / "d.csv", index=False)
    table.to_parquet(tmp_path / "d.parquet")
    for data in table, tmp_path / "d.parquet":
        result = bayesbook.exact("beta-bernoulli", data, y="k", trials=8, by="g")
        assert result.predict(tmp_path / "d.csv")["exact_mean"].tolist() == approx([0.2, 0.8])


def test_a_declared_category_counts_though_no_row_has_it():
    result = bayesbook.exact("dirichlet-multinomial", pd.Series(pd.Categorical([*"aab"], [*"abc"])))
    assert result.summary()["mean"].tolist() == approx([1 / 2, 1 / 3, 1 / 6])


def test_a_trace_without_the_groups_is_judged_without_what_is_derived_from_them():
    exact = bayesbook.exact("hierarchical-normal", derive=["d=theta[A] - theta[B]", "v=tau^2"])
    draws = exact.posterior.draw(np.random.default_rng(0), 2000)
    result = bayesbook.check({k: draws[k] for k in ("mu", "tau")}, exact)
    assert (result.verdict, [*result.draws.values]) == ("agree", ["mu", "tau", "v"])


def test_a_hierarchys_default_suits_rare_events():
    result = bayesbook.exact(
        "hierarchical-binomial", y=[12, 9, 15, 11, 8], trials=10**5, by=[*"abcde"]
    )
    assert 1e-4 < result["mu"].ppf(0.5) < 1.5e-4
    assert result.predict({"trials": [10**5]})["exact_upper"][0] < 50
