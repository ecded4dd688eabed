"""The Normal hierarchy against dense Gaussian algebra and plain grids, which use no summary."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pytest import approx
from scipy import special, stats

import bayesbook
from bayesbook import InputError

NAME, GROUPED = "hierarchical-normal", {"y": "y", "by": "g"}
EFFECTS = np.array([28.0, 8, -3, 7, -1, 1, 18, 12])
ERRORS = np.array([15.0, 10, 16, 11, 9, 11, 10, 18])


def made_up(groups, rows, predictors=0, tau=1.0):
    rng = np.random.default_rng(0)
    g, x = np.r_[:groups, rng.integers(groups, size=rows - groups)], rng.normal(3, 1, (3, rows))
    y = tau * rng.normal(size=groups)[g] + x[:predictors].sum(axis=0) + rng.normal(size=rows)
    return {"y": y, "g": g, **{f"x{j}": x[j] for j in range(predictors)}}


def exact(data=None, **inputs):
    return bayesbook.exact(NAME, data, **(GROUPED if data else {}), **inputs)


def assert_matches(marginal, weights, means, sds, tolerance):
    """Against a mixture of Normals: in sds for its moments, and in probability for its CDF."""
    mean = (weights * means).sum()
    sd = np.sqrt((weights * (sds**2 + (means - mean) ** 2)).sum())
    assert (marginal.mean(), marginal.std()) == approx((mean, sd), abs=tolerance * sd)
    for level in (0.001, 0.025, 0.3, 0.5, 0.9):
        below = (weights * special.ndtr((marginal.ppf(level) - means) / sds)).sum()
        assert below == approx(level, abs=max(tolerance, 2e-4) * np.sqrt(level))


@pytest.mark.parametrize(
    ("weights", "known_errors", "tolerance"),
    [
        ("Normal(1, 2)", False, 1e-5),
        ("Normal(1, 2)", True, 1e-6),
        ("StudentT(1e9, 1, 2)", False, 0),
    ],
)
def test_every_marginal_and_the_evidence_match_the_dense_formula(weights, known_errors, tolerance):
    """Given the scales, y and (mu, weight, thetas, a new row) are jointly Gaussian."""
    data, se = made_up(4, 14, 1), np.linspace(0.5, 2, 14)
    logs = np.linspace(-14, 3, 86), np.zeros(1) if known_errors else np.linspace(-1.7, 1.7, 30)
    tau, sigma = (each.ravel() for each in np.meshgrid(*map(np.exp, logs)))
    prior = np.zeros((len(tau), 6, 6))
    prior[np.ix_(range(len(tau)), *[[0, 2, 3, 4, 5]] * 2)] = 25
    prior[:, 1, 1], prior[:, 2:, 2:] = 4, 25 + tau[:, None, None] ** 2 * np.eye(4)
    design = np.c_[0 * se, data["x0"], np.eye(4)[data["g"]]]
    noise = sigma[:, None, None] ** 2 * np.diag(se**2 if known_errors else 1 + 0 * se)
    covariance, gaps = design @ prior @ design.T + noise, data["y"] - data["x0"]
    gain = prior @ design.T @ np.linalg.inv(covariance)
    means, covariances = np.eye(6)[1] + gain @ gaps, prior - gain @ design @ prior
    log_joint = -(np.linalg.inv(covariance) @ gaps) @ gaps / 2
    log_joint -= np.linalg.slogdet(2 * np.pi * covariance)[1] / 2
    for scale, grid in zip((tau, sigma), logs[: 2 - known_errors], strict=False):
        log_joint += stats.halfnorm.logpdf(scale, 0, 2) + np.log(scale * (grid[1] - grid[0]))
    masses = special.softmax(log_joint)

    priors = {"mu": "Normal(0, 5)", "tau": "HalfNormal(2)", "weights": weights}
    extra = {"se": "se"} if known_errors else {}
    priors |= {} if known_errors else {"sigma": "HalfNormal(2)"}
    result = exact(
        data | {"se": se}, x=["x0"], priors=priors, derive="d=theta[0]-theta[1]", **extra
    )
    assert result.reference == ("quadrature" if tolerance else "importance")
    tolerance = tolerance or 4 * result.posterior.error
    assert result.log_evidence == approx(special.logsumexp(log_joint), abs=tolerance)
    assert result["tau"].mean() == approx(masses @ tau, rel=tolerance)

    def along(direction, extra_variance=0):
        variances = covariances @ direction @ direction + extra_variance
        return masses, means @ direction, np.sqrt(variances)

    labels = ["mu", "weights[x0]", *(f"theta[{j}]" for j in range(4))]
    for label, unit in zip(labels, np.eye(6), strict=True):
        assert_matches(result[label], *along(unit), tolerance)
    error = result.posterior.precision("d").error
    assert_matches(result["d"], *along(np.array([0, 0, 1, -1, 0, 0])), 4 * error)
    row = 0 if known_errors else sigma**2
    for group, direction, more in (
        (2, [0, 5, 0, 0, 1, 0], row),
        (9, [1, 5, 0, 0, 0, 0], row + tau**2),
    ):
        new = result.predictive({"g": [group], "x0": [5]})
        assert_matches(new, *along(np.array(direction), more), max(tolerance, 5e-4))


@pytest.mark.parametrize(
    ("mu", "tau"),
    [
        ("Cauchy(0, 5)", "HalfNormal(5)"),
        ("Uniform(0, 3)", "Uniform(0, 20)"),
        ("Laplace(0, 2)", "Known(0.05)"),
        ("Mixture([0.5, 0.5], [Normal(-5, 0.3), Normal(15, 1)])", "Exponential(1)"),
    ],
)
def test_other_hyperpriors_match_a_plain_grid(mu, tau):
    result = exact(priors={"mu": mu, "tau": tau})
    priors = result.problem.priors

    def midpoints(label, low, high, count):
        low, high = np.clip([low, high], *priors[label].support())
        x = low + (high - low) * (np.arange(count) + 0.5) / count
        return x, priors[label].logpdf(x) + np.log((high - low) / count)

    mus, on_mu = midpoints("mu", -35, 45, 2000)
    taus, on_tau = (np.array([0.05]), [0]) if priors.known else midpoints("tau", 0, 25, 250)
    mus, taus = mus[:, None], taus[None]
    rows = (
        stats.norm.logpdf(y, mus, np.hypot(taus, se)) for y, se in zip(EFFECTS, ERRORS, strict=True)
    )
    log_joint = sum(rows) + np.add.outer(on_mu, on_tau)
    variance = 1 / (taus**-2 + 15.0**-2)
    theta = variance * (mus / taus**2 + 28 / 15**2), np.sqrt(variance)
    assert result.log_evidence == approx(special.logsumexp(log_joint), abs=1e-3)
    assert result["mu"].mean() == approx((special.softmax(log_joint) * mus).sum(), abs=2e-3)
    assert_matches(result["theta[A]"], special.softmax(log_joint), *theta, 1e-3)


def test_eight_schools_have_the_published_quartiles():
    """Gelman and others, Bayesian Data Analysis, table 5.3: whole numbers from 200 draws."""
    result = exact(priors={"mu": "Flat()", "tau": "HalfFlat()"})
    assert result["theta[A]"].ppf(np.array([0.25, 0.5, 0.75])) == approx([7, 10, 16], abs=1.1)


@pytest.mark.parametrize(("groups", "moments"), [(3, 0), (4, 1), (5, 2)])
def test_under_flat_priors_tau_has_a_moment_for_each_group_beyond_three(groups, moments):
    """Its density falls as tau^(1 − J), and mu spreads out with it."""
    result = exact(made_up(groups, 30), priors={"tau": "HalfFlat()"})
    for each in result["tau"], result["mu"], result.predictive({"g": [99]}):
        assert np.isfinite([each.mean(), each.std()]).sum() == moments
    assert np.isfinite(result["theta[0]"].std())


@settings(max_examples=4)
@given(st.integers(3, 6), st.integers(-25, 25), st.sampled_from([0, -1e3, 1e9]))
def test_the_defaults_follow_the_units_and_the_offset(groups, power, offset):
    data, unit = made_up(groups, 3 * groups), 10.0**power
    plain, moved = exact(data), exact(data | {"y": unit * (offset + data["y"])})
    for label in "mu", "tau", "sigma", "theta[1]":
        shift = 0 if label in ("tau", "sigma") else offset
        assert moved[label].ppf(0.9) / unit - shift == approx(plain[label].ppf(0.9), abs=2e-4)


def test_many_groups_match_the_sum_over_every_node(monkeypatch):
    """With many groups, nodes that are nearly alike are merged."""
    data = made_up(300, 900, tau=0.1)
    merged = exact(data)["theta[7]"]
    monkeypatch.setattr("bayesbook.analytic.solvers.hierarchy.MOST_TERMS", 2**23)
    monkeypatch.setattr("bayesbook.analytic.linear.normal_groups._mixture", lambda *a: a[2])
    assert (merged.mean(), merged.std()) == approx(exact(data)["theta[7]"], abs=3e-4 * merged.std())


def test_errors_that_differ_by_many_powers_of_ten_lose_no_digits():
    se = np.array([1e-9, 1, 1e3, 2])
    data = {"y": EFFECTS[:4], "se": se, "g": [*"abcd"]}
    result = exact(data, se="se", priors={"mu": "Normal(0, 5)", "tau": "Known(3)"})
    dense = stats.multivariate_normal(np.zeros(4), 25 + np.diag(9 + se**2))
    assert result.log_evidence == approx(dense.logpdf(EFFECTS[:4]), abs=1e-9)


def test_batches_with_new_groups_and_counted_rows_give_the_whole_tables_posterior():
    data = made_up(5, 30, 1)
    data = {k: v[np.argsort(data["g"] + (np.arange(30) % 3 == 0))] for k, v in data.items()}
    first = exact({k: v[:12] for k, v in data.items()})
    later = {k: v[12:] for k, v in data.items()} | {"n": np.full(18, 2)}
    second = exact(later, counts="n", prior_from=first.to_dict())
    whole = {k: np.r_[v, v[12:]] for k, v in data.items()}
    priors = first.problem.priors.texts()
    assert {*data["g"][:12]} < {*data["g"]}
    for label, marginal in exact(whole, priors=priors).posterior.marginals.items():
        assert second[label].ppf(0.8) == approx(marginal.ppf(0.8), abs=1e-6)


ALIKE = {"y": [1.0, 1, 2, 2, 5, 5], "g": [*"aabbcc"]}
LEVEL = made_up(3, 12)


@pytest.mark.parametrize(
    ("data", "priors", "cause", "remedy"),
    [
        (made_up(8, 800), {"tau": "Jeffreys()"}, "tau = 0", {"tau": "HalfFlat()"}),
        (made_up(2, 9), {"tau": "HalfFlat()"}, "2 groups are too few", {"mu": "Normal(0, 9)"}),
        (
            LEVEL | {"x": LEVEL["g"] ** 2},
            {"tau": "HalfFlat()"},
            "constant",
            {"weights": "Normal()"},
        ),
        (LEVEL | {"x": 3 + 0 * LEVEL["y"]}, {}, "combination", {"weights": "Normal()"}),
        (ALIKE, {}, "no spread", {"variance": "InverseGamma(2, 1)"}),
        (made_up(5, 5), {"sigma": "Jeffreys()"}, "no spread", {"sigma": "HalfNormal(1)"}),
    ],
)
def test_an_improper_posterior_is_refused_and_its_remedy_is_solved(data, priors, cause, remedy):
    with pytest.raises(InputError, match=f"improper.*{cause}"):
        exact(data, priors=priors)
    assert exact(data, priors=priors | remedy).reference == "quadrature"


def test_mass_beyond_the_reach_of_floats_gives_no_answer():
    assert exact(priors={"tau": "Gamma(0.001, 0.001)"}).reference == "none"


@pytest.mark.parametrize(
    ("mu", "tau", "theta"),
    [("mu", "tau", "theta.{}"), ("Intercept", "1|group_sigma", "1|group[{}]")],
    ids=["Stan", "Bambi, which has no theta"],
)
def test_other_programs_draws_are_judged(mu, tau, theta):
    result = exact()
    drawn = result.posterior.draw(np.random.default_rng(0), 4000)
    names = [mu, tau, *map(theta.format, range(1, 9))]
    trace = {k: drawn[label].reshape(4, -1) for k, label in zip(names, result.labels, strict=True)}
    right = bayesbook.check(trace, result)
    assert right.verdict == "agree", right.reason
    assert ("theta[A]" in right.draws.values) == theta.startswith("theta")
    assert bayesbook.check(trace | {tau: 1.3 * trace[tau]}, result).verdict == "disagree"
