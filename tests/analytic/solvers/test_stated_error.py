"""The stated error holds for correlations and for far tails, and a pole leaves no moment."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx
from scipy import stats

from bayesbook.analytic.solvers import any_target, estimates, importance, nested
from bayesbook.analytic.solvers.budget import Budget


def compute_standard_normal(u):
    return -(u**2).sum(axis=1) / 2


def draw_starts(dim):
    return np.random.default_rng(0).normal(size=(8, dim))


def find_largest_correlation(points):
    return abs(np.triu(np.corrcoef(points.T), 1)).max()


@given(st.integers(1, 40), st.integers(0, 2**16), st.integers(3, 8))
def test_uniforms_fill_every_stratum_of_every_coordinate(dim, seed, power):
    uniforms = estimates.draw_uniforms(dim, [seed], 0, count := 2**power)
    assert (np.sort(uniforms * count // 1, axis=0) == np.arange(count)[:, None]).all()


def test_late_coordinates_are_uncorrelated_unlike_sobol_points():
    limit = 5.5 / np.sqrt(512)  # independent points pass this in 45,000 pairs 99.8% of the time
    assert find_largest_correlation(estimates.draw_uniforms(300, [0], 0, 512)) < limit
    assert find_largest_correlation(stats.qmc.Sobol(300, rng=0).random(512)) > limit


def test_correlations_of_independent_latents_are_within_stated_error(build_target):
    target = build_target(compute_standard_normal, draw_starts(150), grad=np.negative, cost=50_000)
    posterior = nested.solve(target, target.logarithmic, target.logarithmic, Budget())
    points = posterior.points(np.random.default_rng(0), 0)
    ranks = (stats.norm.cdf([*points.values.values()]) - 0.5) * 12**0.5
    largest = abs(np.triu((ranks * points.weights) @ ranks.T, 1)).max()
    assert 2 * posterior.error < largest < 5 * posterior.error


@pytest.mark.parametrize("power", [1, 2.8, 4])
def test_quadrature_follows_moment_into_far_tail(build_target, power):
    target = build_target(
        compute_standard_normal, draw_starts(1), lambda u: {"scale": np.exp(power * u[:, 0])}
    )
    posterior, expected = any_target.by_quadrature(target), stats.lognorm(power)
    assert posterior.marginals["scale"].moments == approx(
        (expected.mean(), expected.std()), abs=5 * posterior.error * expected.std()
    )


@pytest.mark.parametrize(("dim", "power"), [(1, 20), (12, 1.5), (12, 3), (30, 2.2)])
def test_moment_on_unreached_tail_is_right_or_absent(build_target, dim, power):
    target = build_target(
        compute_standard_normal,
        draw_starts(dim),
        lambda u: {"scale": np.exp(power * u[:, -1])},
        cost=20_000,
    )
    posterior = (any_target.by_quadrature if dim == 1 else importance.solve)(target)
    mean = np.exp(power**2 / 2)
    sd = mean**2 * np.sqrt(-np.expm1(-(power**2))) if power < 10 else np.inf
    for actual, expected in zip(posterior.marginals["scale"].moments, (mean, sd), strict=True):
        assert not np.isfinite(actual) or abs(actual - expected) < 5 * posterior.error * sd
    assert np.log(posterior.marginals["scale"].ppf(0.9)) == approx(1.2816 * power, rel=0.03)


@pytest.mark.parametrize("distance", [3, 12])
def test_only_quantities_that_grow_at_a_denominators_zero_lose_moments(build_target, distance):
    def derive_quantities(u):
        a, b = u[:, 0], u[:, 1] + distance
        return {
            "ratio": a / b,
            "faint": a + 1e-5 / b,
            "root": abs(b) ** -0.7,
            "bounded": np.arctan(a / b),
            "removable": np.expm1(b / 10) / b,
        }

    target = build_target(
        compute_standard_normal,
        draw_starts(2),
        derive_quantities,
        denominators=lambda u: u[:, 1:] + distance,
    )
    marginals = importance.solve(target).marginals
    counts = {label: np.isfinite(marginal.moments).sum() for label, marginal in marginals.items()}
    assert counts == {"u0": 2, "u1": 2, "bounded": 2, "removable": 2} | {
        "ratio": 0,
        "faint": 0,
        "root": 1 if distance == 12 else 0,  # a mean exists, but a near pole leaves it too noisy
    }


def test_exponential_of_a_mean_with_unknown_variance_has_no_moments(build_target):
    """With an inverse-gamma variance, the mean is Student-t with 80 degrees of freedom."""

    def compute_logp(u):
        mean, log_variance = u.T
        return -40.5 * log_variance - (40 + 100 * mean**2 / 2) * np.exp(-log_variance)

    def derive_quantities(u):
        return {"exponential": np.exp(u[:, 0]), "cube": u[:, 0] ** 3}

    target = build_target(
        compute_logp, draw_starts(2), derive_quantities, logarithmic=np.array([False, True])
    )
    marginals = importance.solve(target).marginals
    assert not np.isfinite(marginals["exponential"].moments).any()
    assert marginals["cube"].std() == approx(stats.t(80, 0, 0.1).moment(6) ** 0.5, rel=0.02)


@pytest.mark.parametrize("shape", [1.2, 1.4, 1.8])
def test_mean_without_sd_is_within_stated_error_of_the_intervals_width(build_target, shape):
    def compute_logp(u):
        """An inverse-gamma variance, and a Normal mean with that variance."""
        log_variance, mean = u.T
        return -(shape + 0.5) * log_variance - (1 + mean**2 / 2) * np.exp(-log_variance)

    def derive_quantities(u):
        return {"variance": np.exp(u[:, 0])}

    logarithmic = np.array([True, False])
    target = build_target(compute_logp, draw_starts(2), derive_quantities, logarithmic=logarithmic)
    posterior, expected = importance.solve(target), stats.invgamma(shape)
    mean, sd = posterior.marginals["variance"].moments
    tolerance = 5 * posterior.error * np.ptp(expected.interval(0.95)) / 4
    assert not np.isfinite(sd)
    assert (np.isnan(mean) and shape < 1.8) or abs(mean - expected.mean()) < tolerance


@pytest.mark.parametrize(("far_share", "has_sd"), [(1e-8, False), (1e-14, True)])
def test_sd_that_rests_on_a_light_far_mode_is_absent(build_target, far_share, has_sd):
    """10,000 sds out, a mode with 1e-8 of the mass doubles the variance of u0."""

    def compute_logp(u):
        far = np.log(far_share) + compute_standard_normal(u - [1e4, 0])
        return np.logaddexp(compute_standard_normal(u), far)

    starts = np.r_[draw_starts(2)[:4], draw_starts(2)[4:] + np.array([1e4, 0])]
    marginals = importance.solve(build_target(compute_logp, starts)).marginals
    assert marginals["u0"].std() == approx(1 if has_sd else np.nan, abs=0.01, nan_ok=True)
    assert marginals["u1"].std() == approx(1, abs=0.01)


@pytest.mark.parametrize(("threshold", "has_sd"), [(1, True), (4, False)])
def test_sd_of_an_indicator_is_absent_if_few_points_set_it(build_target, threshold, has_sd):
    target = build_target(
        compute_standard_normal, draw_starts(2), lambda u: {"flag": 1 * (u[:, 0] > threshold)}
    )
    posterior, expected = importance.solve(target), stats.bernoulli(stats.norm.sf(threshold)).std()
    sd = posterior.marginals["flag"].std()
    assert sd == approx(expected, rel=5 * posterior.error) or (np.isnan(sd) and not has_sd)
