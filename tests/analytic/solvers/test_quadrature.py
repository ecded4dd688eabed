"""Quadrature against the closed forms, and on shapes made to be missed."""

import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from pytest import approx
from scipy import stats

import bayesbook
from bayesbook.analytic.bounds import POSITIVE, REAL, UNIT
from bayesbook.analytic.linear import linear_gaussian
from bayesbook.analytic.solvers import dispatch
from bayesbook.analytic.solvers.quadrature import tabulate
from bayesbook.priors import Beta, ConjugateNormal, Flat, Gamma, InverseGamma, Mixture, Normal

LEVELS = np.array([0.001, 0.025, 0.5, 0.975, 0.999])
seeds = st.integers(0, 2**32)


def powers(low, high):
    return st.floats(low, high).map(lambda power: 10**power)


def assert_same(numerical, closed):
    """Every marginal to 1e-6 sd, or to the few floats that separate values near a large offset."""
    assert numerical.log_evidence == approx(closed.log_evidence, rel=1e-8, abs=1e-6)
    for label, exact in closed.marginals.items():
        found, quantiles = numerical.marginals[label], exact.ppf(LEVELS)
        sd = exact.std() if np.isfinite(exact.std()) else np.ptp(quantiles)
        close = {"abs": 1e-6 * sd + 8 * np.spacing(abs(quantiles[2])), "rel": 0}
        assert found.ppf(LEVELS) == approx(quantiles, **close)
        for moment in ("mean", "std"):
            ours, theirs = getattr(found, moment)(), getattr(exact, moment)()
            assert ours == approx(theirs, **close) if np.isfinite(theirs) else not np.isfinite(ours)


def assert_scalar(scenario, **inputs):
    result = bayesbook.exact(scenario, **inputs)
    assert result.reference == "closed-form"
    assert_same(dispatch.numerically(result.problem), result.posterior)


@given(
    st.lists(st.tuples(powers(-1, 4), powers(-1, 4)), min_size=1, max_size=3),
    powers(0, 8),
    st.floats(0, 1),
)
def test_flips(shapes, trials, share):
    prior = Mixture([1 / len(shapes)] * len(shapes), [Beta(*pair) for pair in shapes])
    counts = {"trials": int(trials), "successes": round(share * int(trials))}
    assert_scalar("beta-bernoulli", priors={"theta": prior}, **counts)


@given(seeds, powers(-2, 4), powers(-9, 9), powers(-3, 5), st.integers(1, 50))
def test_counts(seed, alpha, beta, rate, n):
    counts = np.random.default_rng(seed).poisson(rate, n)
    assert_scalar("gamma-poisson", y=counts, priors={"rate": Gamma(alpha, beta)})


@given(
    seeds,
    powers(-9, 9),
    powers(0, 6),
    st.lists(st.tuples(powers(-1, 3), powers(-3, 6)), min_size=1, max_size=3),
)
@example(
    3446358, 55585.797269967494, 1.0000002744895709, [(82.6135478, 0.00323355), (10.2393158, 0.001)]
)
def test_a_mean_in_any_units(seed, unit, offset, parts):
    rng = np.random.default_rng(seed)
    y = unit * (offset + rng.normal(size=rng.integers(1, 200)))
    normals = [Normal(unit * (offset + away * rng.normal()), unit * sd) for away, sd in parts]
    prior = Mixture([1 / len(parts)] * len(parts), normals)
    assert_scalar("gaussian-gaussian", y=y, sigma=unit, priors={"mu": prior})


@settings(max_examples=30)
@given(seeds, powers(-9, 9), powers(0, 4), st.integers(1, 4), st.integers(1, 40), st.booleans())
def test_regression_in_any_units(seed, unit, offset, d, spare, flat):
    rng = np.random.default_rng(seed)
    units = 10 ** rng.uniform(-9, 9, d)
    x = units * (offset + rng.normal(size=(d + 1 + spare, d)))
    y = unit * ((x / units).sum(axis=1) + rng.normal(size=len(x)))
    priors = {
        f"weights[x{j}]": Flat() if flat else ConjugateNormal(0, 3 / u) for j, u in enumerate(units)
    }
    priors |= {} if flat else {"variance": InverseGamma(rng.uniform(0.1, 5), unit**2)}
    columns = {f"x{j}": column for j, column in enumerate(x.T)}
    result = bayesbook.exact("linear-regression", x=columns, y=y, priors=priors)
    numerical = linear_gaussian.solve(result.problem.priors, result.problem.data)
    assert_same(numerical, result.posterior)


@settings(max_examples=20)
@given(seeds, powers(-9, 9), st.integers(1, 6), st.integers(1, 30))
def test_normal_priors_with_sigma_all_but_known(seed, unit, d, n):
    """The SVD for every sigma against the QR for one, with columns in wildly different units."""
    rng = np.random.default_rng(seed)
    x = 10 ** rng.uniform(-6, 6, d) * (1 + rng.normal(size=(n, d)))
    data = {"x": x, "y": unit * rng.normal(size=n)}
    priors = {"weights": Normal(0, 10 * unit)}
    narrow = {"sigma": f"Uniform({unit * (1 - 1e-5)}, {unit * (1 + 1e-5)})"}
    known = bayesbook.exact("linear-regression", sigma=unit, priors=priors, **data)
    nearly = bayesbook.exact("linear-regression", priors=priors | narrow, **data)
    assert nearly.reference == "quadrature"
    assert_same(nearly.posterior, known.posterior)


def test_the_comparison_can_fail():
    one, other = (bayesbook.exact("gaussian-gaussian", [y], sigma=1).posterior for y in (0, 1e-5))
    with pytest.raises(AssertionError):
        assert_same(one, other)


def test_a_narrow_mode_far_from_every_landmark_and_a_second_one():
    def log_density(x):
        return np.logaddexp(stats.norm.logpdf(x, 31_415.9, 0.01), stats.norm.logpdf(x, -7e5, 3))

    found = tabulate(log_density, REAL, np.array([0.0, 1.0]))
    assert found.log_total == approx(np.log(2), abs=1e-8)
    assert found.ppf(np.array([0.25, 0.75])) == approx([-7e5, 31_415.9], abs=1e-7)


@pytest.mark.parametrize(
    ("exact", "bounds"),
    [
        (stats.laplace(0.37, 0.01), REAL),
        (stats.t(2.05), REAL),
        (stats.beta(0.05, 0.1), UNIT),
        (stats.invgamma(2.1), POSITIVE),
        (stats.lognorm(3), POSITIVE),
    ],
    ids=["unmarked kink", "barely a variance", "two poles", "heavy tail", "very skewed"],
)
def test_awkward_shapes(exact, bounds):
    if exact.dist.name == "laplace":
        found = tabulate(lambda x: -abs(x - 0.37) / 0.01 - np.log(0.02), bounds, np.array([0.5]))
    else:
        found = tabulate(exact.logpdf, bounds, np.array([0.5]))
    assert found.log_total == approx(0, abs=1e-7)
    assert (found.mean(), found.std()) == approx(
        (exact.mean(), exact.std()), abs=1e-6 * exact.std()
    )
    assert found.cdf(exact.ppf([0.01, 0.4, 0.8])) == approx([0.01, 0.4, 0.8], abs=1e-7)


def test_missing_moments_and_missing_mass():
    cauchy = tabulate(stats.cauchy.logpdf, REAL, np.array([0.0, 1.0]))
    assert np.isnan(cauchy.mean())
    assert np.isinf(cauchy.std())
    with pytest.raises(bayesbook.InputError, match="improper"):
        tabulate(lambda x: -np.log1p(x), POSITIVE, np.array([1.0]))


def test_the_density_at_a_bound_is_its_limit():
    theta = bayesbook.exact("beta-bernoulli", "HHHH", priors={"theta": "Triangular(0, 1, 1)"})[
        "theta"
    ]
    assert np.exp(theta.logpdf(np.array([-0.1, 0, 1, 1.1]))) == approx([0, 0, 6, 0])
