"""The small functions behind the chapters, each against a route that shares no formula with it."""

from functools import partial

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx
from scipy import integrate, optimize, special, stats
from sklearn.decomposition import PCA
from sklearn.linear_model import Lasso
from sklearn.metrics import log_loss

from bayesbook.analytic import moments
from bayesbook.analytic.errors import InputError
from bayesbook.analytic.priors.distributions import Gaussians
from bayesbook.analytic.priors.families import Normal
from bayesbook.analytic.solvers import bayes_rule
from bayesbook.analytic.topics import (
    coverage,
    diffusion,
    elbo,
    fisher,
    grid,
    likelihood,
    losses,
    modes,
    pooling,
)
from bayesbook.models.topics import autoencoder, reverse_sampler

seeds = st.integers(0, 2**32)
chances = st.floats(0.01, 0.99)
SCHEDULE = diffusion.Schedule(np.linspace(1e-4, 0.02, 1000))  # the DDPM paper's
DATA = diffusion.GaussianMixture((0.25, 0.75), (Normal(-1, 0.4), Normal(2, 0.7)))


@given(st.lists(st.integers(-50, 50), min_size=1), st.floats(-9, 9), st.floats(-9, 9))
def test_moments_match_numpy(outcomes, a, b):
    x, values = moments.Discrete.uniform(outcomes), np.array(outcomes)
    moved = moments.affine(moments.mean(x), moments.variance(x), a, b)
    assert moved == approx(((a * values + b).mean(), (a * values + b).var()), abs=1e-8)
    covariance = moments.covariance(x, np.square)
    total = moments.variance_of_sum(values.var(), (values**2).var(), covariance)
    assert total == approx((values + values**2).var(), abs=1e-6)


@pytest.mark.parametrize("probabilities", [[1, 1], [1.5, -0.5], [1], [np.nan, 1]])
def test_probabilities_must_be_probabilities(probabilities):
    with pytest.raises(InputError, match="adding to 1"):
        moments.Discrete(np.array([0, 1]), np.array(probabilities))


@given(seeds)
def test_bayes_rule_matches_a_joint_table_forwards_and_backwards(seed):
    rng = np.random.default_rng(seed)
    prior, likelihoods = rng.dirichlet(np.ones(4)), rng.random((6, 4))
    joint = prior * likelihoods.prod(axis=0)
    posterior, log_evidence = bayes_rule.update(prior, np.log(likelihoods).sum(axis=0))
    assert posterior == approx(joint / joint.sum())
    assert log_evidence == approx(np.log(joint.sum()))
    assert bayes_rule.in_sequence(prior, np.log(likelihoods[::-1]))[-1] == approx(posterior)


def test_bayes_rule_survives_likelihoods_below_any_float():
    posterior, _ = bayes_rule.update([0.5, 0.5, 0], [-1e6, -1e6 - np.log(3), 0])
    assert posterior == approx([0.75, 0.25, 0])


def test_impossible_data_are_refused():
    with pytest.raises(InputError, match="impossible under every hypothesis"):
        bayes_rule.update([1, 0], [-np.inf, 0])


@given(seeds)
def test_gaussian_likelihood_and_its_maximum_match_scipy(seed):
    y = np.random.default_rng(seed).normal(3, 2, size=7)
    mu, variance = likelihood.gaussian_mle(y)
    assert (mu, np.sqrt(variance)) == approx(stats.norm.fit(y))
    assert likelihood.gaussian_log_likelihood(1, 3, y) == approx(stats.norm.logpdf(y, 1, 3).sum())


def test_a_certain_coin_has_a_finite_likelihood():
    assert likelihood.bernoulli_log_likelihood([0, 1], [0, 4], [4, 0]).tolist() == [0, 0]


@given(chances)
def test_information_is_the_variance_of_the_slope(theta):
    y = np.array([0, 1])
    slope = np.subtract(*(stats.bernoulli.logpmf(y, theta + h) for h in (1e-7, -1e-7))) / 2e-7
    assert fisher.bernoulli_score(theta, y) == approx(slope, rel=1e-6)
    assert fisher.bernoulli_information(theta) == approx(slope**2 @ [1 - theta, theta], rel=1e-6)


def test_gaussian_information_by_integration():
    squared = stats.norm(1, 3).expect(lambda y: fisher.gaussian_score(1, 3, y) ** 2)
    assert fisher.gaussian_information(3) == approx(squared)


@given(st.integers(1, 40), chances, st.floats(0.5, 0.99))
def test_clopper_pearson_matches_scipy_and_never_undercovers(n, theta, level):
    intervals = coverage.clopper_pearson_interval(np.arange(n + 1), n, level)
    for k in (0, n // 2, n):
        assert intervals[k] == approx(stats.binomtest(k, n).proportion_ci(level), abs=1e-9)
    assert coverage.coverage(intervals, theta) >= level


def test_wald_undercovers_with_few_flips_and_covers_with_many():
    def covered(n):
        return coverage.coverage(coverage.wald_interval(np.arange(n + 1), n, 0.9), 0.05)

    assert covered(10) < 0.5
    assert covered(100_000) == approx(0.9, abs=0.003)  # one count at the edge weighs 0.0015


@given(seeds)
def test_cross_entropy_matches_scikit_learn(seed):
    y, logits = np.arange(10) % 2, np.random.default_rng(seed).normal(0, 3, size=10)
    assert losses.cross_entropy(y, logits) == approx(log_loss(y, special.expit(logits)))


@given(seeds, st.floats(0.1, 60))
def test_lasso_matches_scikit_learn(seed, penalty):
    rng = np.random.default_rng(seed)
    x, y = rng.normal(size=(20, 4)) * [1, 2, 0.5, 3], rng.normal(size=20)
    theirs = Lasso(penalty / 40, fit_intercept=False, tol=1e-13, max_iter=10**5).fit(x, y).coef_
    assert modes.lasso(x, y, penalty) == approx(theirs, abs=1e-8)


def test_a_lasso_that_cannot_settle_says_so(monkeypatch):
    monkeypatch.setattr(modes, "MOST_SWEEPS", 3)
    with pytest.raises(InputError, match="did not settle"):
        modes.lasso(np.array([[1, 1], [1, 1.01]]), np.array([1, 2]), penalty=1e-6)


def test_the_mode_in_log_odds_is_the_peak_of_that_density():
    def slope_of_cdf(u):
        return np.diff(stats.beta.cdf(special.expit([u + 1e-4, u - 1e-4]), 3, 7)).item()

    peak = special.expit(optimize.minimize_scalar(slope_of_cdf, bounds=(-4, 4)).x)
    assert modes.beta_mode_in_log_odds(3, 7) == approx(peak, abs=1e-4)


def test_a_grid_integrates_a_gaussian():
    density = stats.multivariate_normal([1, 0], [[1, 0.5], [0.5, 2]]).logpdf
    assert grid.log_integral(density, [(-8, 10), (-12, 12)], 60) == approx(0, abs=1e-9)


def test_kl_matches_integration():
    q, p = stats.norm(1, 0.5), stats.norm(-1, 2)
    integral = q.expect(lambda z: q.logpdf(z) - p.logpdf(z))
    assert elbo.kl(Gaussians(1, 0.5), Gaussians(-1, 2)) == approx(integral)


@given(seeds)
def test_evidence_is_elbo_plus_kl_for_any_q(seed):
    rng = np.random.default_rng(seed)
    model = rng.normal(size=(5, 3)), rng.normal(size=3), rng.uniform(0.2, 2)
    q = Gaussians(rng.normal(size=5), rng.uniform(0.1, 3))
    gap = elbo.kl(q, elbo.latent_posterior(*model))
    assert elbo.elbo(*model, q) + gap == approx(elbo.log_evidence(*model))


def test_the_best_decoder_is_probabilistic_pca():
    x = np.random.default_rng(0).normal(size=(200, 3)) * [3, 1, 0.5]
    x -= x.mean(axis=0)
    weights, sigma = elbo.best_decoder(x)
    theirs = PCA(1).fit(x).get_covariance() * 199 / 200  # scikit-learn divides by n − 1
    assert np.outer(weights, weights) + sigma**2 * np.eye(3) == approx(theirs)


def test_mean_field_sds_minimise_kl():
    target = stats.multivariate_normal(cov=[[4, -4.2], [-4.2, 9]])

    def kl(sds):  # these four points have q's first two moments, which is all that log p feels
        points = np.sqrt(2) * np.r_[np.diag(sds), -np.diag(sds)]
        return -stats.norm(0, sds).entropy().sum() - target.logpdf(points).mean()

    best = optimize.minimize(kl, [1, 1], bounds=[(0.1, 9)] * 2, tol=1e-12).x
    assert elbo.mean_field_sd(np.array([2, 3]), -0.7) == approx(best, rel=1e-5)


def test_the_autoencoders_gradient_is_that_of_the_exact_elbo():
    rng = np.random.default_rng(0)
    x, flat = rng.normal(size=(6, 2)), rng.normal(0, 0.5, size=6)

    def exact(p):
        return elbo.elbo(x, p[3:5], np.exp(p[5]), Gaussians(x @ p[:2], np.exp(p[2]))).mean()

    model = autoencoder.Autoencoder(flat[:2], flat[2], flat[3:5], flat[5])
    # The estimate is quadratic in ε, so its average over ε = ±1 is its expectation.
    ours = autoencoder.gradient(model, np.r_[x, x], np.repeat([1, -1], len(x)))
    assert np.hstack(ours) == approx(optimize.approx_fprime(flat, exact), rel=1e-4)


@given(st.integers(2, 1000), st.floats(-4, 4), st.floats(-4, 4))
def test_the_gaussian_update_is_the_ddpm_posterior(t, x_t, x_0):
    ours = diffusion.undo_step(diffusion.marginal(SCHEDULE, t - 1, x_0), x_t, SCHEDULE.beta(t))
    paper = diffusion.ddpm_posterior(SCHEDULE, t, x_t, x_0)
    assert (ours.mu, ours.sigma) == approx((paper.mu, paper.sigma), abs=1e-9)


@pytest.mark.parametrize("t", [1, 2, 3])
def test_the_exact_step_matches_bayes_rule_on_a_grid(t):
    schedule, before, x_t = SCHEDULE.through([100, 300, 1000]), np.linspace(-9, 9, 4001), 0.3
    step = stats.norm(np.sqrt(1 - schedule.beta(t)) * before, np.sqrt(schedule.beta(t)))
    joint = np.exp(DATA.at(schedule, t - 1).logpdf(before)) * step.pdf(x_t)
    weights, means, sds = diffusion.exact_step(DATA, schedule, t, np.array([x_t]))
    ours = stats.norm.pdf(before[:, None], means[0], sds) @ weights[0]
    assert ours == approx(joint / integrate.trapezoid(joint, before), abs=1e-9)


def test_plugging_in_gives_the_exact_steps_mean():
    x_t = np.linspace(-3, 3, 7)
    weights, means, _ = diffusion.exact_step(DATA, SCHEDULE, 200, x_t)
    plugged = diffusion.plug_in_step(DATA, SCHEDULE, 200, x_t)[1]
    assert plugged[:, 0] == approx((weights * means).sum(axis=1))


@pytest.mark.parametrize(
    ("step", "right"), [(diffusion.exact_step, True), (diffusion.plug_in_step, False)]
)
def test_only_exact_steps_remake_the_data_in_three_jumps(step, right):
    schedule = SCHEDULE.through([200, 500, 1000])
    path = reverse_sampler.sample(partial(step, DATA, schedule), 3, 5000, np.random.default_rng(0))
    assert (stats.kstest(path[0], DATA.at(schedule, 0).cdf).pvalue > 1e-4) == right


@given(st.floats(0.1, 30), st.floats(-20, 20), st.integers(0, 100))
def test_pooling_matches_solving_for_mu_and_every_theta_at_once(tau, prior_mean, seed):
    rng = np.random.default_rng(seed)
    y, se = rng.normal(0, 10, 4), rng.uniform(1, 10, 4)
    # One row of least squares for each yⱼ, for each θⱼ − mu, and for mu's prior.
    rows = np.r_[np.c_[np.diag(1 / se), np.zeros(4)], np.c_[np.eye(4), -np.ones(4)] / tau]
    rows = np.r_[rows, [[0, 0, 0, 0, 1 / 3]]]
    covariance = np.linalg.inv(rows.T @ rows)
    mean = covariance @ rows.T @ np.r_[y / se, np.zeros(4), prior_mean / 3]
    found = pooling.pooled(y, se, tau, Normal(prior_mean, 3))
    assert found.mu == approx(mean[:4], abs=1e-8)
    assert found.sigma == approx(np.sqrt(covariance.diagonal()[:4]))
