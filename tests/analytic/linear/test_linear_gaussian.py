"""Mixtures of Normal priors and joint priors, against the marginal likelihood in full."""

from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx
from scipy import special, stats

import bayesbook
from bayesbook.analytic.priors.distributions import merged
from bayesbook.analytic.priors.parsing import parse
from bayesbook.priors import Centred, Mixture, MvNormal, Normal

SPIKE_AND_SLAB = Mixture([0.8, 0.2], [Normal(0, 0.003), Normal(0.5, 2)])


def regression(seed, n, d):
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(n, 1)) + 0.2 * rng.normal(size=(n, d))
    return x, 1.5 * x[:, 0] + rng.normal(size=n)


def conditioned(x, y, mean, covariance, sigma):
    """y ~ Normal(X m, X S Xᵀ + σ² I): its log density, and the posterior means and variances."""
    outcomes = x @ covariance @ x.T + sigma**2 * np.eye(len(y))
    gain = np.linalg.solve(outcomes, x @ covariance).T
    log_evidence = stats.multivariate_normal.logpdf(y, x @ mean, outcomes)
    return log_evidence, mean + gain @ (y - x @ mean), np.diag(covariance - gain @ x @ covariance)


def enumerated(x, y, sigmas, log_priors):
    logs, means, variances = [], [], []
    for slab, (sigma, log_prior) in product(
        map(np.array, product([0, 1], repeat=x.shape[1])), zip(sigmas, log_priors, strict=True)
    ):
        log, mean, variance = conditioned(
            x, y, 0.5 * slab, np.diag(np.where(slab, 2, 0.003) ** 2), sigma
        )
        logs.append(log + log_prior + np.log(np.where(slab, 0.2, 0.8)).sum())
        means.append(mean)
        variances.append(variance)
    return special.logsumexp(logs), special.softmax(logs), np.array(means), np.sqrt(variances)


@pytest.mark.parametrize(("d", "noise"), [(9, "Known(1)"), (4, "LogNormal(0, 0.5)")])
def test_spike_and_slab_priors_are_summed_over_every_combination(d, noise):
    x, y = regression(0, 12, d)
    steps = np.linspace(-1.5, 1.8, 34)
    grid = np.exp(steps), stats.norm.logpdf(steps, 0, 0.5) + np.log(0.1)
    log_evidence, weights, means, sds = enumerated(
        x, y, *(([1], [0]) if "Known" in noise else grid)
    )
    priors = {"weights": SPIKE_AND_SLAB, "sigma": noise}
    result = bayesbook.exact("linear-regression", x=x, y=y, intercept=False, priors=priors)
    assert result.log_evidence == approx(log_evidence, abs=1e-5)
    draws = result.sample(5000)["posterior"]["weights"].values.reshape(-1, d)
    for j in range(d):
        found, mean = result[f"weights[x{j + 1}]"], weights @ means[:, j]
        assert found.mean() == approx(mean, abs=1e-5)
        assert found.std() ** 2 == approx(
            weights @ (sds[:, j] ** 2 + (means[:, j] - mean) ** 2), rel=1e-4
        )
        assert found.cdf(0.002) == approx(
            weights @ stats.norm.cdf(0.002, means[:, j], sds[:, j]), abs=1e-5
        )
        assert draws[:, j].mean() == approx(mean, abs=4 * found.std() / np.sqrt(len(draws)))


@pytest.mark.long
def test_sixteen_spike_and_slab_weights_on_orthogonal_columns_are_sixteen_separate_problems():
    y = np.linspace(-1, 4, 16)
    options = {"sigma": 1, "priors": {"weights": SPIKE_AND_SLAB}}
    result = bayesbook.exact("linear-regression", x=np.eye(16), y=y, intercept=False, **options)
    alone = [
        bayesbook.exact("gaussian-gaussian", [v], sigma=1, priors={"mu": SPIKE_AND_SLAB}) for v in y
    ]
    assert result.reference == "closed-form"
    assert result.log_evidence == approx(sum(each.log_evidence for each in alone))
    for found, each in zip(result.posterior.marginals.values(), alone, strict=True):
        assert [found.mean(), found.std()] == approx([each["mu"].mean(), each["mu"].std()])
        assert found.cdf(each["mu"].ppf(0.9)) == approx(0.9, abs=1e-4)


@given(st.integers(0, 2**32))
def test_merging_alike_components_moves_the_cdf_by_less_than_it_claims(seed):
    rng = np.random.default_rng(seed)
    mixture = np.array(
        [rng.dirichlet(np.ones(300)), rng.normal(0, 0.2, 300), rng.lognormal(0, 0.05, 300)]
    )
    x = np.linspace(-4, 4, 41)[:, None]
    before, after = (stats.norm.cdf(x, mu, sd) @ w for w, mu, sd in (mixture, merged(mixture)))
    assert merged(mixture).shape[1] < 150
    assert after == approx(before, abs=1e-4)


def test_joint_priors_are_the_multivariate_normal_that_they_state():
    x, y = regression(1, 10, 2)
    x += [5, -3]
    mean, covariance = np.array([1, 0.0]), np.array([[2, -1.2], [-1.2, 1]])
    priors = {"intercept": Centred(Normal(0.5, 0.4)), "weights": MvNormal(mean, covariance)}
    result = bayesbook.exact("linear-regression", x=x, y=y, sigma=0.8, priors=priors)
    to_intercept = np.r_[[[1, *-x.mean(axis=0)]], np.eye(3)[1:]]
    whole = np.pad(covariance, (1, 0)) + np.diag([0.16, 0, 0])
    log_evidence, means, variances = conditioned(
        np.c_[np.ones(10), x],
        y,
        to_intercept @ [0.5, *mean],
        to_intercept @ whole @ to_intercept.T,
        0.8,
    )
    assert result.log_evidence == approx(log_evidence)
    assert result.summary()["mean"].values == approx(means)
    assert result.summary()["sd"].values == approx(np.sqrt(variances))
    assert parse(result.priors["intercept"]).at == approx(x.mean(axis=0))


@pytest.mark.parametrize("prior", ["Normal(1, 0.3)", "StudentT(3, 1, 0.3)"])
def test_a_centred_prior_is_a_plain_one_on_centred_predictors(prior):
    x, y = regression(2, 15, 2)
    centred, moved = (
        bayesbook.exact("linear-regression", x=each, y=y, priors={"intercept": text})
        for each, text in ((x - x.mean(axis=0), prior), (x + 40, f"Centred({prior})"))
    )
    for label in ("weights[x1]", "sigma"):
        assert moved[label].ppf([0.1, 0.9]) == approx(
            centred[label].ppf([0.1, 0.9]), abs=0.02 * centred[label].std()
        )
    at_the_means = moved.predict(x.mean(axis=0) + 40)["exact_mean"].item()
    assert at_the_means == approx(centred["intercept"].mean(), abs=0.01)
