"""A user's own PyMC model, against closed forms and enumeration. `benchmarks/` has many more."""

import json
from pathlib import Path

import arviz as az
import numpy as np
import pandas as pd
import pymc as pm
import pytest
from pytest import approx
from scipy import special, stats

import bayesbook
from bayesbook import InputError

Y, SE = np.array([2.1, -0.4, 1.3, 0.2]), np.array([1.0, 0.8, 1.5, 1.2])


def hierarchy():
    with pm.Model(coords={"site": [*"abcd"]}) as model:
        tau = pm.LogNormal("tau", 0, 0.5)
        theta = pm.Normal("theta", 0, tau, dims="site")
        pm.Deterministic("gap", theta[0] - theta[1])
        pm.Normal("y", theta, SE, observed=pm.Data("outcomes", Y))
    return model


@pytest.fixture(scope="module")
def solved():
    return bayesbook.exact(hierarchy)


def test_a_hierarchy_matches_a_grid_over_its_hyperparameter(solved):
    h = np.linspace(-3, 3, 300)
    variances = np.exp(2 * h)[:, None]
    log_joint = stats.norm.logpdf(Y, 0, np.sqrt(variances + SE**2)).sum(axis=1) + stats.norm.logpdf(
        h, 0, 0.5
    )
    weights, means = special.softmax(log_joint), Y * variances / (variances + SE**2)
    assert solved.log_evidence == approx(
        special.logsumexp(log_joint) + np.log(h[1] - h[0]), abs=0.01
    )
    for label, given in {
        "tau": np.exp(h),
        "theta[c]": means[:, 2],
        "gap": means[:, 0] - means[:, 1],
    }.items():
        assert solved[label].mean() == approx(
            weights @ given, abs=5 * solved.posterior.error * solved[label].std()
        )


def test_its_labels_and_draws_are_arvizs(solved):
    assert list(az.summary(solved.idata).index) == list(solved.summary().index)
    assert solved.to_dict()["n"] == 4
    assert solved.plot().axes


def test_draws_are_judged_on_the_deterministics_that_they_have(solved):
    draws = solved.sample(2500, seed=1)["posterior"].to_dataset()
    without = bayesbook.check(draws.drop_vars("gap"), solved)
    assert without.verdict == "agree"
    assert "not tested: gap" in without.notes[0]
    assert "not whether it is the model you meant" in without.reason
    assert bayesbook.check(draws.assign(gap=1.2 * draws["gap"]), solved).verdict == "disagree"


def test_draws_of_a_hierarchys_prior_are_named_as_that(solved):
    rng = np.random.default_rng(0)
    tau = rng.lognormal(0, 0.5, (4, 1000))
    draws = {"tau": tau, "theta": tau[..., None] * rng.normal(size=(4, 1000, 4))}
    assert "the prior alone" in bayesbook.check(draws, solved).causes[0]["text"]


MIRRORED = """
import pymc as pm
print("building")
with pm.Model() as squares:
    x = pm.Normal("x", 1, 3, initval=3)
    pm.Normal("y", x**2, 0.3, observed=[9.2, 8.7])
"""


@pytest.mark.long
def test_a_missed_mode_is_named_with_its_place_and_mass(run):
    Path("mirror.py").write_text(MIRRORED)
    done = run("compare", "mirror.py", "--draws", 2000, "--json", "--html", "--out", "out")
    facts = json.loads(done.stdout)
    mass = special.expit(-2 * np.sqrt(8.95) / 9)  # the prior's odds of −x against x
    assert (done.exit_code, facts["reference"]) == (1, "quadrature")
    assert facts["parameters"]["x"]["sampled"]["r_hat"] < 1.01
    assert f"miss a mode of x, at -2.99 ({mass:.0%} of the mass)" in facts["reason"]
    assert "miss a mode" in Path("out/mirror.html").read_text()
    assert run("check", "mirror.py:squares", "--trace", "out/mirror.nc", "--json").exit_code == 1


@pytest.mark.long
def test_a_discrete_unknown_without_an_upper_bound_is_summed_out():
    """n ~ Poisson(6) and p ~ Beta(2, 2), of which 4 of the n were seen."""
    with pm.Model() as model:
        pm.Binomial("seen", pm.Poisson("n", 6), pm.Beta("p", 2, 2), observed=4)
    found, n = bayesbook.exact(model), np.arange(4, 60)
    joint = stats.poisson.pmf(n, 6) * stats.betabinom.pmf(4, n, 2, 2)
    assert found.log_evidence == approx(np.log(joint.sum()), abs=1e-3)
    assert found["n"].pmf(n) == approx(joint / joint.sum(), abs=2e-3)
    assert found["p"].mean() == approx(np.average(6 / (n + 4), weights=joint), abs=1e-3)


def test_too_many_discrete_states_get_no_answer_and_a_pointer_to_calibrate():
    with pm.Model() as model:
        pm.Normal("y", pm.Bernoulli("z", 0.5, shape=30), observed=np.zeros(30))
    facts = bayesbook.exact(model).to_dict()
    assert facts["reference"] == "none"
    assert "1,000 joint states" in facts["reason"]
    assert "calibrate" in facts["reason"]


START = "import pymc as pm\nwith pm.Model() as model:\n"


@pytest.mark.parametrize(
    ("source", "name", "words"),
    [
        ("x = 1", "", "has no model"),
        ("import pymc as pm\na, b = pm.Model(), pm.Model()", "", "several models (a, b)"),
        ("def build():\n    return 1", ":buidl", "did you mean build"),
        ("def build():\n    return 1", ":build", "not a model"),
        ("def build(n):\n    return 1", ":build", "needs arguments"),
        ("x = 1\ny = x / 0", "", "line 2: ZeroDivisionError"),
        ("x = (", "", "line 1: SyntaxError"),
        ("raise SystemExit(1)", "", "SystemExit"),
        (START + "    pm.Normal('y', observed=1)", "", "no unknowns"),
        (
            START + "    pm.Normal('y', pm.Flat('a') + pm.Flat('b'), observed=[1, 2])",
            "",
            "improper",
        ),
        (START + "    pm.Exponential('wait', pm.HalfNormal('r'), observed=-1)", "", "wait is -inf"),
    ],
)
def test_a_bad_file_gets_one_message(run, source, name, words):
    Path("mine.py").write_text(source)
    done = run("exact", f"mine.py{name}")
    assert done.exit_code == 2
    assert words in done.stderr
    assert "Traceback" not in done.stderr


@pytest.mark.parametrize(
    "option", [{"data": [1.0]}, {"priors": {"tau": "Gamma(2, 1)"}}, {"sigma": 1}, {"time_limit": 0}]
)
def test_options_that_a_model_cannot_use_are_refused(option):
    with pytest.raises(InputError, match=next(iter(option))):
        bayesbook.exact(hierarchy, **option)


def with_outliers(centre, y):
    parts = [pm.Normal.dist(centre + np.zeros(np.shape(y)), 0.5), pm.Normal.dist(0, 100)]
    pm.Mixture("y", w=[0.9, 0.1], comp_dists=parts, observed=y)


def test_an_endless_count_is_followed_to_where_the_data_put_it():
    y, counts = np.tile([70.0, 70.6, 69.9], 10), np.arange(500)
    with pm.Model() as model:
        with_outliers(pm.Poisson("n", 4), y)
    each = 0.9 * stats.norm.pdf(y[:, None], counts, 0.5) + 0.1 * stats.norm.pdf(y[:, None], 0, 100)
    log_joint = stats.poisson.logpmf(counts, 4) + np.log(each).sum(axis=0)
    found = bayesbook.exact(model)
    assert found.log_evidence == approx(special.logsumexp(log_joint))
    assert found["n"].mean() == approx(special.softmax(log_joint) @ counts)


@pytest.mark.long
def test_a_hierarchy_finds_a_far_mode_that_shows_no_slope():
    """Given tau and no outlier, the groups' means are jointly Normal."""
    y, tau = 15 + np.linspace(-0.5, 0.5, 24).reshape(4, 6), np.linspace(0.01, 8, 800)
    with pm.Model() as model:
        mu = pm.Normal("mu")
        with_outliers(pm.Normal("theta", mu, pm.HalfNormal("tau", 0.3), shape=(4, 1)), y)
    means, variances = y.mean(axis=1), tau**2 + 0.25 / 6
    log_joint = [stats.multivariate_normal.logpdf(means, cov=1 + v * np.eye(4)) for v in variances]
    weights = special.softmax(log_joint + stats.norm.logpdf(tau, 0, 0.3))
    expected = weights @ (means.sum() / (4 + variances))
    assert bayesbook.exact(model)["mu"].mean() == approx(expected, abs=0.05)


@pytest.mark.long
def test_coords_that_repeat_give_way_to_positions_and_dates_read_as_in_arviz():
    coords = {"name": ["x", "x"], "day": pd.date_range("2020-01-01", periods=2)}
    with pm.Model(coords=coords) as model:
        pm.Normal("a", [5, 9], dims="name")
        pm.Normal("b", [1, 2], dims="day")
    found, draws = bayesbook.exact(model), pm.sample_prior_predictive(4000, model, random_seed=0)
    assert [found["a[0]"].mean(), found["a[1]"].mean()] == approx([5, 9], abs=0.01)
    assert [*found.summary().index[2:]] == [*az.summary(draws, "b", group="prior").index]
    assert bayesbook.check(draws["prior"].to_dataset(), found).verdict == "agree"


def test_a_deterministic_that_overflows_keeps_its_quantiles():
    with pm.Model() as model:
        pm.Deterministic("huge", pm.math.exp(pm.StudentT("t", nu=5, mu=0, sigma=20)))
    huge = bayesbook.exact(model)["huge"]
    assert not np.isfinite([huge.mean(), huge.std()]).any()
    assert np.log(huge.ppf(0.9)) == approx(stats.t(5, 0, 20).ppf(0.9), rel=0.001)


@pytest.mark.long
def test_a_low_plateau_and_an_endless_ridge_are_improper_and_a_long_ridge_is_not():
    with pm.Model() as plateau:
        pm.Normal("y", 0, pm.math.sqrt(1 + pm.math.exp(pm.Flat("log_var"))), observed=[30.0, -20])
    with pytest.raises(InputError, match=r"improper.*log_var"):
        bayesbook.exact(plateau)
    with pm.Model() as trap:
        mean = pm.Flat("intercept") + pm.Flat("levels", shape=3)[[0, 0, 1, 1, 2, 2]]
        pm.Normal("y", mean, pm.HalfNormal("sigma"), observed=[1.0, 2, 3, 4, 2, 5])
    with pytest.raises(InputError, match=r"improper.*intercept"):
        bayesbook.exact(trap)
    seconds = 1.7e9 + 60 * np.arange(20)
    with pm.Model() as ridge:
        pm.Normal("y", pm.Flat("a") + pm.Flat("b") * seconds, observed=np.sin(np.arange(20)))
    assert bayesbook.exact(ridge)["b"].std() == approx(1 / (seconds.std() * 20**0.5), rel=0.02)


@pytest.mark.long
def test_numbers_that_could_be_labels_or_positions_are_refused():
    with pm.Model(coords={"id": [2, 0, 1]}) as model:
        pm.Normal("a", [1, 5, 9], dims="id")
    found = bayesbook.exact(model)
    draws = found.sample(1000, seed=1)["posterior"].to_dataset()
    assert bayesbook.check(draws.sortby("id"), found).verdict == "agree"
    with pytest.raises(InputError, match="labels or positions"):
        bayesbook.check({"a": draws["a"].to_numpy()}, found)


@pytest.mark.long
def test_exact_draws_of_many_independent_skewed_rates_agree():
    events = np.arange(48) % 4
    with pm.Model() as model:
        pm.Poisson("events", pm.Gamma("rate", 1.5, 1, shape=48), observed=events)
    reference = bayesbook.exact(model)
    draws = np.random.default_rng(0).gamma(1.5 + events, 0.5, (4, 1000, 48))
    assert bayesbook.check({"rate": draws}, reference).verdict == "agree"
    assert bayesbook.check({"rate": 1.1 * draws}, reference).verdict == "disagree"


@pytest.mark.long
def test_no_log_line_of_pymc_is_emitted(caplog):
    with pm.Model() as model:
        pm.Normal("y", pm.Bernoulli("shift", 0.5) + pm.Normal("mu"), observed=Y)
    caplog.set_level("INFO", "pymc")
    bayesbook.compare(model, draws=500, chains=1).to_dict()
    assert not caplog.records
    pm.sample_prior_predictive(1, model)
    assert caplog.records
