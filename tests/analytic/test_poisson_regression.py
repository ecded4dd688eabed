"""Poisson regression against a grid, and against the closed form of a single rate."""

import numpy as np
import pytest
from pytest import approx
from scipy import optimize, special, stats

import bayesbook
from bayesbook import InputError

X = np.array([-1.2, -0.4, 0.1, 0.6, 0.9, 1.7, 2.0])
Y, HOURS = np.array([0, 2, 1, 6, 3, 14, 9]), np.array([1, 2.5, 0.5, 3, 1, 2, 1.5])
FLAT = {"intercept": "Flat()", "weights": "Flat()"}


def exact(y=Y, x=X, exposure=HOURS, **inputs):
    return bayesbook.exact("poisson-regression", y=y, x={"x": x}, exposure=exposure, **inputs)


def test_the_posterior_evidence_and_prediction_match_a_grid():
    result = exact(priors={"intercept": "StudentT(4, 0, 2)", "weights": "Laplace(0, 1)"})
    a, b = np.meshgrid(*[np.arange(-3, 3, 0.01)] * 2)
    joint = stats.t.pdf(a, 4, 0, 2) * stats.laplace.pdf(b)
    joint *= stats.poisson.pmf(Y, HOURS * np.exp(a[..., None] + b[..., None] * X)).prod(axis=-1)
    assert result.log_evidence == approx(np.log(joint.sum() * 0.01**2), abs=2e-3)
    assert result["intercept"].mean() == approx(np.average(a, weights=joint), abs=2e-3)
    assert result["weights[x]"].mean() == approx(np.average(b, weights=joint), abs=2e-3)
    predicted = result.predict({"x": [1.0], "exposure": [4.0]})["exact_mean"].item()
    assert predicted == approx(np.average(4 * np.exp(a + b), weights=joint), rel=5e-3)


@pytest.mark.parametrize("times", [1, 10**9])
def test_with_a_known_slope_the_rate_is_a_gamma(times):
    result = exact(Y * times, priors={"intercept": "Flat()", "weights": "Known(0)"})
    sd = special.polygamma(1, Y.sum() * times) ** 0.5
    mean = special.digamma(Y.sum() * times) - np.log(HOURS.sum())
    assert result["intercept"].mean() == approx(mean, abs=1e-3 * sd)
    assert result["intercept"].std() == approx(sd, rel=1e-3)


@pytest.mark.parametrize("scenario", ["poisson-regression", "logistic-regression"])
def test_without_predictors_there_is_only_an_intercept(scenario):
    assert bayesbook.exact(scenario, [1, 0, 1]).reference == "quadrature"


def test_the_mle_is_found_past_a_far_zero_that_makes_newton_overshoot():
    x, y = np.array([0, 1, 2, 3, 40.0]), np.array([100, 1000, 9000, 80000, 0])
    features = np.c_[np.ones(5), x]
    score = optimize.root(lambda w: features.T @ (y - np.exp(features @ w)), [10, -0.05]).x
    assert [*exact(y, x, 1).to_dict()["estimates"]["mle"].values()] == approx(score, rel=1e-6)


def test_the_defaults_ignore_units_and_zeros():
    first, second = exact(), exact(x=2000 + 100 * X, exposure=3600 * HOURS)
    assert 100 * second["weights[x]"].mean() == approx(first["weights[x]"].mean(), abs=2e-3)
    assert second.log_evidence == approx(first.log_evidence, abs=0.01)


def test_flat_priors_are_refused_only_if_a_rate_can_fall_for_ever():
    with pytest.raises(InputError, match="counts are all 0 in a part"):
        exact([0, 0, 3, 5], [0, 0, 1, 1], 1, priors=FLAT)
    assert exact([0, 0, 3, 5], [0, 0, 1, 1], 1).to_dict()["estimates"]["mle"] is None
    assert exact([0, 4, 0], [0, 1, 2], 1, priors=FLAT)["weights[x]"].ppf(0.5) == approx(0, abs=0.02)


@pytest.mark.parametrize(
    ("intercept", "x"), [(True, [3, 5, 6, 8, 10, 15, 300]), (False, [3, 30, 50, 100, 150, 2000])]
)
def test_a_predicted_moment_is_right_or_absent(intercept, x):
    """Far from the data, the moments of exp(η) rest on a tail that no set of points reaches."""
    priors = {"weights": "Normal(0, 2)"} | ({"intercept": "Normal(0, 5)"} if intercept else {})
    counts = [1, 2, 4, 7]
    a, b = np.meshgrid(np.linspace(-30, 5, 701) if intercept else 0, np.linspace(-3, 12, 1001))
    log_joint = sum(y * (a + b * k) - np.exp(a + b * k) for k, y in enumerate(counts))
    log_masses = special.log_softmax(log_joint - (a / 5) ** 2 / 2 - (b / 2) ** 2 / 2)

    options = {"priors": priors, "intercept": intercept}
    table = bayesbook.exact("poisson-regression", x=range(4), y=counts, **options).predict(x)

    for at, mean, sd in table[["x", "exact_mean", "exact_sd"]].dropna(thresh=2).to_numpy():
        first, second = (np.exp(special.logsumexp(log_masses + k * (a + b * at))) for k in (1, 2))
        assert mean == approx(first, rel=0.04)
        assert np.isnan(sd) or sd == approx(np.sqrt(first + second - first**2), rel=0.04)
    assert table["exact_sd"][:2].notna().all()
    assert "too rare to measure" in table.attrs["notes"][0]


def test_a_rate_that_overflows_leaves_the_other_predictions_whole():
    result = bayesbook.exact("poisson-regression", x=range(4), y=[1, 2, 4, 7])
    draws = result.posterior.draw(np.random.default_rng(0), 4000)

    table = result.predict([3, 2020], draws)[["exact_upper", "sampled_upper"]]

    assert table.to_numpy() == approx(np.array([[15, 15], [np.nan] * 2]), abs=1, nan_ok=True)
