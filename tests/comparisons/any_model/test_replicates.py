import logging

import numpy as np
import pymc as pm
import pymc.dims as pmd
import pytensor.tensor as pt
import pytest
import xarray as xr
from pytensor.compile import Mode
from pytensor.graph.traversal import graph_inputs
from pytensor.tensor.random.type import RandomType
from pytest import approx
from scipy import stats

from bayesbook.comparisons.any_model.model_copy import copy_model
from bayesbook.comparisons.any_model.replicates import check_model_fit

X = np.linspace(0, 1, 120)


def run_check(model, **samplers):
    """Return the check of `model`. A sampler is a constant, or a function of a draw count."""

    def sample_posterior(draw_count):
        variables = {}
        for name, sampler in samplers.items():
            draws = sampler(draw_count) if callable(sampler) else np.array([sampler] * draw_count)
            variables[name] = (["chain", "draw", f"{name}_index"][: draws.ndim + 1], draws[None])
        return xr.DataTree.from_dict({"posterior": xr.Dataset(variables)})

    return check_model_fit(copy_model(model), sample_posterior)


def check_hierarchy(rng, group_size, outlier=0.0):
    """Return the check of 25 Normal(0, 2) group means, observed with sd 1."""
    group = np.repeat(np.arange(25), group_size)
    y = rng.normal(rng.normal(0, 2, 25)[group])
    y[0] += outlier
    with pm.Model() as model:
        pm.Normal("y", pm.Normal("means", 0, 2, shape=25)[group], 1, observed=y)
    variance = 1 / (1 / 4 + group_size)
    mean = variance * np.bincount(group, y)
    return run_check(model, means=lambda count: rng.normal(mean, variance**0.5, (count, 25)))


def test_hierarchy_has_standard_normal_residuals_only_within_a_draw():
    """Pooled over the draws they have an sd near 0.6, which is the negative control."""
    rng = np.random.default_rng(0)
    checks = [check_hierarchy(rng, group_size=2) for _ in range(12)]
    outcomes = [check.worst_outcome for check in checks]
    single = np.concatenate([outcome.values[:, 0] for outcome in outcomes])
    pooled = np.concatenate([outcome.below.mean(axis=1) for outcome in outcomes])
    assert stats.kstest(single, "norm").pvalue > 1e-3
    assert stats.kstest(pooled, "uniform").pvalue < 1e-6
    assert sum(bool(check.faults) for check in checks) < 2  # at 1%, 2 of 12 has a chance of 0.6%


def test_outlier_in_a_hierarchy_is_found():
    check = check_hierarchy(np.random.default_rng(0), group_size=5, outlier=9)
    assert "there is an outlier" in check.faults


def test_parameter_for_each_row_clears_nothing():
    assert "too little power" in check_hierarchy(np.random.default_rng(0), group_size=1).finding


def compute_censored_limits(y):
    cdf = stats.norm.cdf(y, 1 + X)
    return np.where(y == 1, 0, cdf), np.where(y == 2, 1, cdf)


def compute_zero_inflated_limits(y):
    return [(each >= 0) * (0.4 + 0.6 * stats.poisson.cdf(each, 1 + X)) for each in (y - 1, y)]


def compute_hurdle_limits(y):
    cdf = 0.4 + 0.6 * stats.gamma.cdf(y, 2, scale=1 / (1 + X))
    return np.where(y == 0, 0, cdf), cdf


# Each has a likelihood of m, which is 1; its data; and SciPy's P(Y < y) and P(Y ≤ y).
LIKELIHOODS = {
    "heavy-tailed": (
        lambda m, y: pm.Cauchy("y", m + X, 2, observed=y),
        np.tan(9 * X),
        lambda y: [stats.cauchy.cdf(y, 1 + X, 2)] * 2,
    ),
    "discrete": (
        lambda m, y: pm.Binomial("y", 3, m / 4, observed=y),
        np.arange(120) % 4,
        lambda y: stats.binom.cdf([y - 1, y], 3, 0.25),
    ),
    "censored": (
        lambda m, y: pm.Censored("y", pm.Normal.dist(m + X), 1, 2, observed=y),
        (3 * X).clip(1, 2),
        compute_censored_limits,
    ),
    "truncated": (
        lambda m, y: pm.TruncatedNormal("y", m, 1, lower=0, observed=y),
        3 * X + 0.1,
        lambda y: [stats.truncnorm.cdf(y, -1, np.inf, 1)] * 2,
    ),
    "mixture": (
        lambda m, y: pm.NormalMixture("y", [0.3, 0.7], [m, m + 4], 1, observed=y),
        6 * X,
        lambda y: [0.3 * stats.norm.cdf(y, 1) + 0.7 * stats.norm.cdf(y, 5)] * 2,
    ),
    "zero-inflated": (
        lambda m, y: pm.ZeroInflatedPoisson("y", 0.6, m + X, observed=y),
        np.arange(120) % 4,
        compute_zero_inflated_limits,
    ),
    "hurdle": (
        lambda m, y: pm.HurdleGamma("y", 0.6, 2, m + X, observed=y),
        np.arange(120.0) % 4,
        compute_hurdle_limits,
    ),
}


@pytest.mark.parametrize("name", LIKELIHOODS)
def test_cdf_limits_match_scipy(name):
    add_likelihood, y, compute_limits = LIKELIHOODS[name]
    with pm.Model() as model:
        add_likelihood(pm.HalfNormal("m"), y)
    expected = approx(np.array(compute_limits(y)), abs=1e-7)
    for m, is_true in [(1.0, True), (1.1, False)]:
        outcome = run_check(model, m=m).worst_outcome
        assert (np.array([outcome.below[:, 0], outcome.at_or_below[:, 0]]) == expected) == is_true


@pytest.mark.parametrize("true_scale", [1, 2])
def test_simulation_shows_a_wrong_spread_and_clears_no_outliers(true_scale):
    y = stats.skewnorm(3, X, true_scale).rvs(random_state=0)
    with pm.Model() as model:
        pm.SkewNormal("y", alpha=3, mu=pm.Normal("m") + X, sigma=1, observed=y)
    check = run_check(model, m=0.0)
    outcome = check.worst_outcome
    mid_ranks = (outcome.below + outcome.at_or_below).mean(axis=1) / 2
    assert mid_ranks == approx(stats.skewnorm.cdf(y, 3, X), abs=0.05)  # 41 ranks, 100 times
    assert ("the data vary more than it allows" in check.faults) == (true_scale == 2)
    assert "outlier" not in check.finding


def test_fitted_values_ignore_censoring_bounds_that_depend_on_the_outcome():
    y = np.random.default_rng(0).normal(X).clip(max=1)
    with pm.Model() as model:
        latent = pm.Normal.dist(pm.Normal("m") + X)
        pm.Censored("y", latent, None, np.where(y == 1, 1, np.inf), observed=y)
    assert run_check(model, m=0.0).worst_outcome.fitted[:, 0] == approx(X)


def test_each_component_of_a_vector_is_checked():
    covariance = np.array([[1, 0.9], [0.9, 1]])
    y = np.random.default_rng(0).multivariate_normal([0, 0], covariance, 100) * [1, 2]
    with pm.Model() as model:
        pm.MvNormal("y", pm.Normal("m", shape=2), covariance, observed=y)
    faults = run_check(model, m=np.zeros(2)).faults
    assert "the data vary more than it allows (y[1])" in faults
    assert not any("y[0]" in fault for fault in faults)


def test_each_observed_variable_is_checked_given_the_data_of_the_others():
    rng = np.random.default_rng(0)
    first = rng.normal(size=60)
    second = rng.normal(5 * first[:40], 0.1)
    second[7] += 1
    with pm.Model() as model:
        parent = pm.Normal("first", pm.Normal("m"), observed=first)
        pm.Normal("second", 5 * parent[:40], 0.1, observed=second)
    check = run_check(model, m=0.0)
    assert check.faults[0] == "there is an outlier (second)"
    assert check.worst_outcome.fitted[:, 0] == approx(5 * first[:40])


def test_finding_names_its_variable_if_another_is_unchecked():
    with pm.Model() as model:
        m = pm.Normal("m")
        pm.Normal("y", m, observed=np.random.default_rng(0).normal(size=50))
        pm.Normal("single", m, observed=30.0)
    assert run_check(model, m=0.0).finding == "no sign of outliers or a wrong spread (y)"


def test_imputed_variable_of_a_submodel_is_checked_on_its_observed_rows():
    y = np.where(np.arange(120) % 10, 2 * X, np.nan)
    with pm.Model():
        m = pm.Normal("m")
        with pm.Model("inner") as inner, pytest.warns(pm.exceptions.ImputationWarning):
            pm.Normal("y", m + X, observed=y)
    outcome = run_check(inner, m=0.0).worst_outcome
    assert outcome.below[:, 0] == approx(stats.norm.cdf(X[~np.isnan(y)]))


def test_named_dims_are_matched_by_name():
    means, y = np.array([0.0, 5, 9]), np.arange(9.0).reshape(3, 3)
    with pm.Model(coords={"row": range(3), "site": range(3)}) as model:
        observed = pmd.as_xtensor(y.T, dims=("site", "row"))
        pmd.Normal("y", pmd.Normal("m", dims="site"), 2, dims=("row", "site"), observed=observed)
    outcome = run_check(model, m=means).worst_outcome
    assert outcome.below[:, 0] == approx(stats.norm.cdf(y, means, 2).ravel())


def add_selected_rows(m):
    pm.Normal("uncensored", m, observed=X)
    pm.Censored("censored", pm.Normal.dist(m), None, 1, observed=np.ones(20))


def add_censored_count(m, trial_count=20, success_count=20):
    pm.Normal("uncensored", m, observed=X)
    pm.Binomial("censored", trial_count, logit_p=m, observed=success_count)


UNCHECKABLE = {
    "count of censored rows": add_censored_count,
    "count of censored rows, as failures": lambda m: add_censored_count(m, success_count=0),
    "Poisson trick": lambda m: pm.Poisson("y", pt.exp(m) * (X + 1), observed=np.arange(120) % 2),
    "random walk": lambda m: pm.GaussianRandomWalk("y", m, init_dist=pm.Normal.dist(), observed=X),
    "custom time series": lambda m: pm.CustomDist(
        "y", m, dist=lambda m, size: pm.Normal.dist(m, size=size).cumsum(), observed=X
    ),
    "density alone": lambda m: pm.CustomDist("y", m, logp=lambda y, m: -abs(y - m), observed=X),
    "categories": lambda m: pm.Categorical(
        "y", logit_p=pt.stack([m, 0, 0]), observed=[0, 1, 2] * 9
    ),
    "potential": lambda m: [pm.Normal("y", m, observed=X), pm.Potential("term", -m)],
    "ones trick": lambda m: pm.Bernoulli("y", logit_p=m, observed=np.ones(20)),
    "rows selected by outcome": add_selected_rows,
}


@pytest.mark.parametrize("name", UNCHECKABLE)
def test_model_without_valid_residuals_has_no_check(name):
    with pm.Model() as model:
        UNCHECKABLE[name](pm.Normal("m"))
    assert run_check(model, m=0.0) is None


def test_ordinary_counts_are_not_taken_for_a_potential():
    with pm.Model() as model:
        m = pm.Normal("m")
        add_censored_count(m, trial_count=40)
        pm.Poisson("counts", pt.exp(m), observed=np.arange(120) % 3)
    assert len(run_check(model, m=0.0).outcomes) == 2


def test_every_row_of_a_large_variable_is_checked():
    y = np.random.default_rng(0).normal(size=8000)
    for outlier, expected in [(0, []), (9, ["there is an outlier"])]:
        with pm.Model() as model:
            pm.Normal("y", pm.Normal("m"), observed=np.r_[y, outlier])
        check = run_check(model, m=0.0)
        assert (check.faults, check.row_count) == (expected, 8001)


def test_check_is_repeatable_and_has_no_side_effects(caplog, capfd):
    with pm.Model() as model:
        pm.ZeroInflatedPoisson("y", 0.6, pm.HalfNormal("m"), observed=np.arange(40) % 3)

    def get_generator_states():
        inputs = [each for each in graph_inputs([model["y"]]) if isinstance(each.type, RandomType)]
        return [each.get_value().bit_generator.state for each in inputs]

    states = get_generator_states()
    with caplog.at_level(logging.INFO, "pymc"):
        first, second = (run_check(model, m=1.0).worst_outcome for _ in range(2))
    assert (first.replicates == second.replicates).all()
    assert first.replicates.std(axis=1).all()
    assert get_generator_states() == states
    assert (caplog.records, *capfd.readouterr()) == ([], "", "")

    pm.compile([], model["y"], random_seed=0, mode=Mode("py", None))
    assert get_generator_states() != states
