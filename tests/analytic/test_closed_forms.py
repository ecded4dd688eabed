"""The scenarios' exact answers against integration or enumeration, and their refusals."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx
from scipy import stats
from scipy.integrate import quad, simpson

import bayesbook
from bayesbook.priors import Beta, ConjugateNormal, Gamma, InverseGamma, Mixture, Normal

X = np.array([0.5, 1.0, 2.0, 2.5, 4.0, 5.0, 5.5, 7.0])
Y = np.array([1.1, 2.9, 3.2, 5.5, 6.1, 9.4, 8.8, 12.5])


def integral(f, low, high):
    return quad(f, low, high, epsabs=0, epsrel=1e-11)[0]


@pytest.mark.parametrize(
    ("prior", "density"),
    [
        (Beta(2, 5), stats.beta(2, 5).pdf),
        ("Jeffreys()", stats.beta(0.5, 0.5).pdf),
        ("Uniform(0, 1)", lambda theta: 1),
        (
            Mixture([0.7, 0.3], [Beta(20, 20), Beta(8, 2)]),
            lambda t: 0.7 * stats.beta.pdf(t, 20, 20) + 0.3 * stats.beta.pdf(t, 8, 2),
        ),
    ],
)
def test_beta_bernoulli(prior, density):
    def joint(theta):
        return density(theta) * theta**7 * (1 - theta) ** 3

    result = bayesbook.exact("beta-bernoulli", "HHHTHHTHHT", priors={"theta": prior})
    evidence = integral(joint, 0, 1)
    assert result.reference == "closed-form"
    assert result.log_evidence == approx(np.log(evidence))
    assert integral(joint, 0, result["theta"].ppf(0.3)) / evidence == approx(0.3)
    assert result.predictive().mean() == approx(integral(lambda t: t * joint(t), 0, 1) / evidence)


@pytest.mark.parametrize(
    ("prior", "density"),
    [
        (Gamma(2, 0.5), stats.gamma(2, scale=2).pdf),
        ("Exponential(3)", stats.expon(scale=1 / 3).pdf),
        ("Jeffreys()", lambda rate: rate**-0.5),
        ("HalfFlat()", lambda rate: 1),
        (
            Mixture([0.5, 0.5], [Gamma(2, 2), Gamma(40, 10)]),
            lambda r: (stats.gamma.pdf(r, 2, scale=0.5) + stats.gamma.pdf(r, 40, scale=0.1)) / 2,
        ),
    ],
)
def test_gamma_poisson(prior, density):
    def joint(rate):
        return density(rate) * stats.poisson.pmf([3, 0, 2, 5], rate).prod()

    result = bayesbook.exact("gamma-poisson", [3, 0, 2, 5], priors={"rate": prior})
    total = integral(joint, 0, 30)
    below = [integral(lambda r, k=k: stats.poisson.cdf(k, r) * joint(r), 0, 30) for k in range(12)]
    assert result.reference == "closed-form"
    assert result.posterior.log_evidence == approx(np.log(total))
    assert result["rate"].mean() == approx(integral(lambda r: r * joint(r), 0, 30) / total)
    assert result.predictive().ppf(0.9) == np.searchsorted(below, 0.9 * total)


def test_coins_match_enumeration_and_a_simulated_dirichlet():
    biases, prior = np.array([0.0, 0.3, 0.5, 0.9]), np.array([0.1, 0.2, 0.6, 0.1])
    likelihood = biases**3 * (1 - biases)
    result = bayesbook.exact("coin-bias", "HHTH", coins=dict(zip(biases, prior, strict=True)))
    p_coin = prior * likelihood / (prior @ likelihood)
    assert list(result.posterior.means.values()) == approx(p_coin)
    assert result.predictive().mean() == approx(p_coin @ biases)

    weights = np.random.default_rng(0).dirichlet(50 * prior, 400_000)
    mean = np.average(weights[:, 3], weights=weights @ likelihood)
    assert result["weights[0.9]"].mean() == approx(mean, abs=3e-4)  # 4 standard errors
    assert prior[3] != approx(mean, abs=3e-4)


def on_a_grid(log_prior, predictor):
    """The joint density of one coefficient and sigma, on a grid even in log sigma."""
    theta, sigma = np.meshgrid(np.linspace(-40, 50, 4501), np.geomspace(0.1, 300, 401))
    errors = sum((y - theta * x) ** 2 for x, y in zip(predictor, Y, strict=True))
    log_likelihood = -len(Y) * np.log(np.sqrt(2 * np.pi) * sigma) - errors / (2 * sigma**2)
    joint = np.exp(log_likelihood + log_prior(theta, sigma))

    def total(f):
        return simpson(simpson(f * joint * sigma, x=theta[0]), x=np.log(sigma[:, 0]))

    return theta, sigma, total


def conjugate(theta, sigma):
    return stats.norm.logpdf(theta, 1, 2 * sigma)


NOISE_CASES = {
    "reference": ("Flat()", {}, lambda t, s: -np.log(s), "closed-form"),
    "flat sigma": ("Flat()", {"sigma": "HalfFlat()"}, lambda t, s: 0 * s, "closed-form"),
    "flat precision": (
        "Flat()",
        {"precision": "HalfFlat()"},
        lambda t, s: np.log(2 / s**3),
        "closed-form",
    ),
    "normal-inverse-gamma": (
        ConjugateNormal(1, 2),
        {"variance": InverseGamma(3, 4)},
        lambda t, s: conjugate(t, s) + stats.invgamma.logpdf(s**2, 3, scale=4) + np.log(2 * s),
        "closed-form",
    ),
    "gamma precision": (
        ConjugateNormal(1, 2),
        {"precision": Gamma(3, 4)},
        lambda t, s: conjugate(t, s) + stats.gamma.logpdf(s**-2, 3, scale=0.25) + np.log(2 / s**3),
        "closed-form",
    ),
    "independent": (
        Normal(1, 2),
        {"sigma": "HalfCauchy(2)"},
        lambda t, s: stats.norm.logpdf(t, 1, 2) + stats.halfcauchy.logpdf(s, scale=2),
        "quadrature",
    ),
    "mixture": (
        Mixture([0.5, 0.5], [Normal(0, 1), Normal(4, 3)]),
        {"sigma": "Exponential(1)"},
        lambda t, s: np.logaddexp(stats.norm.logpdf(t), stats.norm.logpdf(t, 4, 3)) - np.log(2) - s,
        "quadrature",
    ),
}


@pytest.mark.parametrize("case", NOISE_CASES)
@pytest.mark.parametrize("label", ["mu", "weights[x]"])
def test_unknown_noise(case, label):
    prior, noise, log_prior, reference = NOISE_CASES[case]
    priors = {label: prior, **noise}
    if label == "mu":
        result = bayesbook.exact("gaussian-gaussian", Y, priors=priors)
        predictive, new, predictor = result.predictive(), 1, np.ones_like(X)
    else:
        result = bayesbook.exact("linear-regression", x=X, y=Y, intercept=False, priors=priors)
        predictive, new, predictor = result.predictive([3.0]), 3, X
    theta, sigma, total = on_a_grid(log_prior, predictor)
    evidence = total(1)
    mean = total(theta) / evidence
    close = {"rel": 2e-4}  # the grid ends where Student-t tails still hold a little variance
    assert result.reference == reference
    assert result.posterior.log_evidence == approx(np.log(evidence), **close)
    assert result[label].mean() == approx(mean, **close)
    assert result[label].std() ** 2 == approx(total((theta - mean) ** 2) / evidence, **close)
    assert result["sigma"].mean() == approx(total(sigma) / evidence, **close)
    below = total(stats.norm.cdf(4, new * theta, sigma)) / evidence
    assert predictive.cdf(np.array([4.0])) == approx([below], **close)


def test_known_noise_regression_matches_conditioning_a_joint_normal():
    x = np.c_[X, np.sin(X)]
    features, m, s = np.c_[np.ones(8), x], np.array([1, 0, 0.5]), np.array([3, 1, 0.2])
    labels = ["intercept", "weights[x1]", "weights[x2]"]
    priors = dict(zip(labels, map(Normal, m, s, strict=True), strict=True))
    result = bayesbook.exact("linear-regression", x=x, y=Y, sigma=0.7, priors=priors)

    across = np.diag(s**2) @ features.T
    of_y = features @ across + 0.49 * np.eye(8)
    mean = m + across @ np.linalg.solve(of_y, Y - features @ m)
    covariance = np.diag(s**2) - across @ np.linalg.solve(of_y, across.T)
    new = np.array([1, 9, -1])
    assert [result[label].mean() for label in labels] == approx(mean)
    assert [result[label].std() ** 2 for label in labels] == approx(np.diag(covariance))
    assert result.log_evidence == approx(stats.multivariate_normal(features @ m, of_y).logpdf(Y))
    assert result.predictive([[9, -1]]).var() == approx([new @ covariance @ new + 0.49])
    points = result.posterior.points(np.random.default_rng(0), 100_000).values
    assert np.cov(list(points.values())) == approx(covariance, abs=0.02 * covariance.max())


@given(st.integers(0, 2**32), st.floats(-9, 9), st.floats(-9, 9), st.floats(0, 6))
def test_the_default_posterior_of_a_slope_follows_the_units(seed, log_x, log_y, log_offset):
    rng = np.random.default_rng(seed)
    x = rng.normal(size=12)
    y = 2 * x + rng.normal(size=12)
    plain = bayesbook.exact("linear-regression", x=x, y=y)["weights[x]"]
    moved = {"x": 10**log_x * (x + 10**log_offset), "y": 10**log_y * (y - 10**log_offset)}
    scaled = bayesbook.exact("linear-regression", **moved)["weights[x]"]
    back = scaled.ppf([0.1, 0.9]) * 10 ** (log_x - log_y)
    assert back == approx(plain.ppf([0.1, 0.9]), abs=1e-7 * plain.std())


def test_moments_that_do_not_exist_are_null():
    two, three = (bayesbook.exact("gaussian-gaussian", y).to_dict() for y in ([1, 2], [1, 2, 4]))
    assert two["parameters"]["mu"]["exact"]["mean"] is None
    assert two["parameters"]["mu"]["exact"]["q975"] == approx(1.5 + 0.5 * np.tan(0.475 * np.pi))
    assert three["parameters"]["mu"]["exact"]["mean"] == approx(7 / 3)
    assert three["parameters"]["sigma"]["exact"]["sd"] is None
    assert three["log_evidence"] is None


@pytest.mark.parametrize(
    ("scenario", "inputs", "cause"),
    [
        ("gaussian-gaussian", {"y": [3]}, "too few"),
        ("gaussian-gaussian", {"y": [3, 4], "priors": {"sigma": "HalfFlat()"}}, "too few"),
        ("gaussian-gaussian", {"y": [0.1] * 9}, "perfectly"),
        ("gaussian-gaussian", {"y": [3], "priors": {"mu": "Cauchy(0, 1)"}}, "perfectly"),
        ("linear-regression", {"y": 1e9 + 3 * X, "x": X}, "perfectly"),
        ("linear-regression", {"y": Y, "x": np.c_[X, 0.1 * X + 7]}, "intercept, weights.x1."),
        ("linear-regression", {"y": Y, "x": np.c_[X, 0 * X]}, "all zeros"),
        ("linear-regression", {"y": Y[:2], "x": np.c_[X, X**2][:2]}, "too few for 3"),
        (
            "logistic-regression",
            {"y": X > 3, "x": X, "priors": {"weights": "Flat()", "intercept": "Flat()"}},
            "separate",
        ),
    ],
)
def test_an_improper_posterior_is_refused_with_its_cause(scenario, inputs, cause):
    with pytest.raises(bayesbook.InputError, match=f"improper.*{cause}"):
        bayesbook.exact(scenario, **inputs)


def test_the_suggested_prior_fixes_a_perfect_fit():
    with pytest.raises(bayesbook.InputError) as refusal:
        bayesbook.exact("linear-regression", x=X, y=3 * X)
    name, prior = str(refusal.value).split('"')[1::2]
    fixed = bayesbook.exact("linear-regression", x=X, y=3 * X, priors={name: prior})
    assert fixed["weights[x]"].mean() == approx(3)
