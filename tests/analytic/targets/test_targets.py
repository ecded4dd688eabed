import subprocess
import sys

import numpy as np
import pytest
from pytest import approx
from scipy import integrate, special, stats

from bayesbook import InputError, assert_agrees, check, exact, targets

ALL = pytest.mark.parametrize("name", targets.names())


def differences(target, x, step=1e-6):
    steps = step * np.eye(target.dim)[:20]
    return (target.logp(x[:, None] + steps) - target.logp(x[:, None] - steps)) / (2 * step)


def stein(target, size=20_000):
    """E[∂ⱼ log p · f + ∂ⱼ f] = 0 only if the draws follow p. In standard errors, for f = tanh."""
    x = target.draw(size, seed=0)
    slopes, x = target.grad(x)[:, :12], x[:, :12]
    scale = stats.iqr(x, axis=0)
    f = np.tanh((x - np.median(x, axis=0)) / scale)
    terms = slopes[:, :, None] * f[:, None] + np.eye(len(scale)) * ((1 - f**2) / scale)[:, None]
    return abs(terms.mean(axis=0)) / stats.sem(terms)


@ALL
def test_the_gradient_is_that_of_logp_for_points_and_batches(name):
    target = targets.get(name)
    x = target.draw(3, seed=1)
    assert target.grad(x)[:, :20] == approx(differences(target, x), rel=1e-4, abs=1e-4)
    assert isinstance(target.logp(x[0]), float)
    assert target.logp(x[0]) == approx(target.logp(x)[0])
    assert target.grad(x[0]) == approx(target.grad(x)[0])


@ALL
def test_draws_follow_the_density_and_the_marginals(name):
    target = targets.get(name)
    assert stein(target, 20_000 if target.dim < 100 else 2000).max() < 4.5
    x = target.draw(4000, seed=2)
    for j in {0, min(1, target.dim - 1), target.dim - 1}:
        assert stats.kstest(x[:, j], target.posterior.marginals[target.labels[j]].cdf).pvalue > 1e-4


@pytest.mark.parametrize("name", ["banana", "ring", "unequal-modes", "correlated"])
def test_logp_integrates_to_the_marginal_density(name):
    target = targets.get(name)
    grid, marginal = np.linspace(-90, 90, 9001), target.posterior.marginals["x[1]"]
    for b in marginal.ppf(np.array([0.001, 0.4, 0.9999])):
        area = integrate.trapezoid(np.exp(target.logp(np.c_[grid, 0 * grid + b])), grid)
        assert area == approx(np.exp(marginal.logpdf(b)), rel=1e-6)


@pytest.mark.parametrize("name", ["student-t", "rotated", "regression", "eight-schools-noncentred"])
def test_logp_integrates_to_one(name):
    target = targets.get(name)
    x = target.draw(4000, seed=0)
    proposal = stats.multivariate_t(x.mean(axis=0), np.cov(x.T), df=3, seed=0)
    points = proposal.rvs(40_000)
    weights = np.exp(target.logp(points) - proposal.logpdf(points))
    assert abs(weights.mean() - 1) < 4 * stats.sem(weights) < 0.05


@pytest.mark.parametrize("name", ["banana", "funnel", "correlated", "student-t", "ring"])
def test_right_marginals_with_wrong_dependence_disagree(name):
    target = targets.get(name)
    x = target.draw(4000, seed=0)
    assert_agrees(x.reshape(4, 1000, -1), target)
    with pytest.raises(AssertionError, match=r"^disagree: .*(correlation|given)"):
        assert_agrees(np.random.default_rng(0).permuted(x, axis=0), target)


def test_a_scenario_counts_the_jacobian():
    target = targets.get("beta-bernoulli", "HHHT", priors={"theta": "Beta(2, 2)"})
    theta = special.expit(u := np.array([[-1.0], [0.3], [2]]))[:, 0]
    expected = stats.beta.logpdf(theta, 5, 3) + np.log(theta * (1 - theta))
    assert target.logp(u) - target.log_evidence == approx(expected)
    assert target.grad(u)[:, 0] == approx(5 - 8 * theta, abs=1e-6)
    assert check(target.draw(4000, seed=0), target)
    without = special.logit(np.random.default_rng(0).beta(4, 2, 4000))
    assert check(without, target).verdict == "disagree"


@pytest.mark.parametrize(
    "inputs",
    [
        {"scenario": "linear-regression"},
        {"scenario": "dirichlet-multinomial"},
        {"scenario": "poisson-regression"},
        {"scenario": "pareto-uniform"},
        {"scenario": "hierarchical-binomial"},
        {"scenario": "multivariate-normal", "data": np.random.default_rng(0).normal(size=(9, 4))},
        {"scenario": "dirichlet-multinomial", "y": [*"abcabb"], "by": [*"xxxyyy"]},
        {
            "scenario": "gaussian-gaussian",
            "data": {"y": [1, 2, 4, 3, 5, 9, 7, 8.5], "g": [*"aaaabbbb"]},
            "y": "y",
            "by": "g",
        },
    ],
)
def test_a_result_of_exact_gives_a_target(inputs):
    target = targets.get(exact(**inputs))
    assert stein(target, 4000).max() < 4.5
    x = target.draw(2, seed=0)
    assert target.grad(x) == approx(differences(target, x), rel=1e-3, abs=1e-3)
    assert check(target.draw(4000, seed=0), target)


@pytest.mark.long
def test_a_model_gives_a_target_that_says_how_precise_its_draws_are():
    import pymc as pm

    with pm.Model() as model:
        pm.Dirichlet("p", np.array([2.0, 3, 4]))
    target = targets.get(model)
    assert target.dim == 2
    assert stein(target, 4000).max() < 4.5
    assert check(target.draw(4000, seed=0), target)
    assert "importance sampling" in repr(target)
    object.__setattr__(target.posterior, "ess", 100)
    with pytest.warns(UserWarning, match="only as precise as 80"):
        target.draw(400)


def test_bad_requests_are_refused():
    for call, message in [
        (lambda: targets.get("funel"), "did you mean funnel"),
        (lambda: targets.get("coin-bias"), "discrete"),
        (lambda: targets.get("funnel").logp(np.zeros(3)), "length 10"),
        (lambda: targets.get("funnel").draw(0), "from 1 up"),
    ]:
        with pytest.raises(InputError, match=message):
            call()


def test_targets_need_only_numpy_and_scipy():
    code = """import sys, bayesbook
for t in map(bayesbook.targets.get, bayesbook.targets.names()): t.grad(t.draw(2))
assert not {"pymc", "pandas", "xarray", "arviz_stats"} & set(sys.modules)"""
    subprocess.run([sys.executable, "-c", code], check=True)
