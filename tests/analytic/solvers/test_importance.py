"""Importance sampling against exact answers, and its honesty when it cannot find one."""

import numpy as np
import pytest
from pytest import approx
from scipy import special, stats
from sklearn.linear_model import LogisticRegression

import bayesbook
from bayesbook.analytic.bounds import REAL
from bayesbook.analytic.solvers import estimates, importance
from bayesbook.analytic.solvers.parameterisation import target_of
from bayesbook.analytic.solvers.proposal import Proposal
from bayesbook.analytic.solvers.target import Starts, Target
from bayesbook.priors import Mixture, Normal

RNG = np.random.default_rng(0)
X = RNG.normal(size=(40, 3)) + RNG.normal(size=(40, 1))
Y = X @ [1, 0, -0.3] + RNG.normal(size=40)
CLASSES = RNG.random(40) < special.expit(X[:, 0])
SPIKE_AND_SLAB = Mixture([0.5, 0.5], [Normal(0, 0.01), Normal(0, 2)])


@pytest.mark.parametrize(
    "inputs",
    [
        {"x": X[:9], "y": Y[:9]},
        {"x": 1e-6 * (X + 1e4), "y": 1e9 * Y, "priors": {"sigma": "HalfCauchy(1e9)"}},
        {"x": X, "y": Y, "sigma": 1, "priors": {"weights": SPIKE_AND_SLAB}},
    ],
    ids=["a funnel", "odd units", "many modes"],
)
def test_it_is_within_its_own_error_of_the_exact_answer(inputs):
    exact = bayesbook.exact("linear-regression", **inputs)
    found = importance.solve(target_of(exact.problem))
    allowed = 5 * found.error + 0.002
    assert found.reference == "importance"
    assert found.log_evidence == approx(exact.posterior.log_evidence, abs=0.01)
    for label, marginal in exact.posterior.marginals.items():
        scores = special.ndtri(marginal.cdf(found.marginals[label].ppf(special.ndtr([-1, 0, 1]))))
        assert scores == approx([-1, 0, 1], abs=2 * allowed)
        assert found.marginals[label].mean() == approx(
            marginal.mean(), abs=allowed * marginal.std()
        )


def test_logistic_regression_matches_a_grid():
    result = bayesbook.exact("logistic-regression", x=X[:, 0], y=CLASSES)
    sds = [prior.sigma for prior in result.problem.priors.values()]
    a, b = np.meshgrid(np.linspace(-4, 4, 201), np.linspace(-3, 7, 251))
    p = special.expit(a[..., None] + b[..., None] * X[:, 0])
    joint = (
        np.where(CLASSES, p, 1 - p).prod(-1)
        * stats.norm.pdf(a, 0, sds[0])
        * stats.norm.pdf(b, 0, sds[1])
    )
    assert result.log_evidence == approx(np.log(joint.sum() * 0.04**2), abs=1e-3)
    assert result["weights[x]"].mean() == approx(np.average(b, weights=joint), abs=1e-3)
    chance = np.average(special.expit(a + 2 * b), weights=joint)
    assert result.predict([2.0])["exact_mean"].item() == approx(chance, abs=0.004)


def test_the_mle_and_the_map_match_scikit_learn():
    priors = {"intercept": "Flat()", "weights": "Normal(0, 0.5)"}
    found = bayesbook.exact("logistic-regression", x=X, y=CLASSES, priors=priors).to_dict()
    for name, precision in (("mle", 0), ("map", 4)):
        fit = LogisticRegression(alpha=precision, tol=1e-10).fit(X, CLASSES)
        expected = [*fit.intercept_, *fit.coef_[0]]
        assert list(found["estimates"][name].values()) == approx(expected, abs=1e-4)


def test_the_default_logistic_prior_does_not_care_about_units():
    plain, moved = (
        bayesbook.exact("logistic-regression", x=x, y=CLASSES)["weights[x]"]
        for x in (X[:, 0], 1e-6 * (X[:, 0] + 2000))
    )
    assert moved.ppf([0.1, 0.9]) * 1e-6 == approx(plain.ppf([0.1, 0.9]), abs=0.03 * plain.std())


@pytest.mark.long
def test_a_reference_that_fails_says_so_and_does_not_blame_the_draws():
    rng = np.random.default_rng(1)
    data = {"x": rng.normal(size=(10, 40)), "y": rng.normal(size=10), "intercept": False}
    hopeless = bayesbook.exact(
        "linear-regression", sigma=1, priors={"weights": "Cauchy(0, 0.01)"}, **data
    )
    result = bayesbook.check({"weights": rng.normal(size=(2, 500, 40))}, hopeless)
    assert hopeless.reference == "none"
    assert result.verdict == "inconclusive"
    assert "importance sampling failed" in result.reason
    assert "calibrate" in result.reason
    assert result.summary()["ess_bulk"].min() > 400
    assert result.plot().axes


def test_hills_estimate_recovers_a_known_tail():
    log_weights = np.random.default_rng(0).exponential(0.9, 100_000)
    assert estimates.hill_estimate(log_weights) == approx(0.9, abs=0.1)


@pytest.mark.parametrize(
    ("d", "spread", "spike"), [(6, 0.02, 1e-3), (5, 1, 1e-5), (12, 0.02, 1e-3)]
)
@pytest.mark.long
def test_among_many_modes_and_slabs_it_is_right_or_gives_no_answer(d, spread, spike):
    rng = np.random.default_rng(d)
    x = rng.normal(size=(50, 1)) + spread * rng.normal(size=(50, d))
    priors = {"weights": Mixture([0.85, 0.15], [Normal(0, spike), Normal(0, 2)])}
    y = 2 * x[:, 0] + rng.normal(size=50)
    exact = bayesbook.exact("linear-regression", x=x, y=y, sigma=1, priors=priors)
    found = importance.solve(target_of(exact.problem))
    assert found.reference == ("importance" if d < 12 else "none")
    for label, marginal in found.marginals.items():
        allowed = 5 * found.error * exact[label].std()
        assert marginal.mean() == approx(exact[label].mean(), abs=allowed)
        if label not in found.unestimated:
            assert marginal.std() == approx(exact[label].std(), abs=allowed)


@pytest.mark.parametrize(
    ("nu", "intercept", "moments"),
    [
        (1, "Normal(0, 1)", 0),
        (2, "Normal(0, 1)", 1),
        (3, "Flat()", 1),
        (2, "Flat()", 0),
        (8, "Flat()", 2),
    ],
)
def test_separated_classes_leave_only_the_moments_that_the_tail_allows(nu, intercept, moments):
    """The likelihood is 1 far out, over a range of intercepts that grows with the weight."""
    priors = {"weights": f"StudentT({nu}, 0, 1)", "intercept": intercept}
    found = bayesbook.exact(
        "logistic-regression", x=[-2, -0.5, 1, 4], y=[0, 0, 1, 1], priors=priors
    )
    assert np.isfinite([found["weights[x]"].mean(), found["weights[x]"].std()]).sum() == moments


def test_a_tail_that_turns_heavy_beyond_every_point_has_no_sd():
    def logp(u):
        tail = np.log(1e-9) + stats.cauchy.logpdf(u[:, 0])
        return np.logaddexp(stats.norm.logpdf(u[:, 0]), tail) + stats.norm.logpdf(u[:, 1])

    target = Target(
        logp=logp,
        starts=Starts(np.ones((1, 2)), np.eye(2)[None]),
        values=lambda u: {"heavy": u[:, 0], "light": u[:, 1]},
        coordinates=lambda values: np.transpose([*values.values()]),
        supports={"heavy": REAL, "light": REAL},
        landmarks=np.zeros((2, 0)),
        logarithmic=np.zeros(2, bool),
    )
    found = importance.solve(target).marginals
    assert found["heavy"].std() == np.inf
    assert found["light"].std() == approx(1, abs=0.01)


@pytest.mark.parametrize("x", [0, 1e-9, 0.01, 0.5, 1.5, 1.99, 2])
def test_the_density_holds_up_to_the_bounds(x):
    priors = {"weights[x1]": "Uniform(0, 2)", "weights[x2]": "Normal(0, 1)"}
    exact = bayesbook.exact(
        "linear-regression", x=np.eye(2), y=[0.6, 0], sigma=1, intercept=False, priors=priors
    )
    assert np.exp(exact["weights[x1]"].logpdf(x)) == approx(
        stats.truncnorm.pdf(x, -0.6, 1.4, 0.6), rel=0.08
    )
    assert exact["weights[x1]"].logpdf(-0.01) == -np.inf


def test_the_proposals_density_is_scipys_multivariate_t():
    factor, u = np.array([[2, 0], [1, 0.5]]), np.random.default_rng(0).normal(size=(5, 2))
    each = [
        share * stats.multivariate_t.pdf(u, [1, 0], width**2 * factor @ factor.T, nu)
        for share, nu, width in ((0.9, 10, 1), (0.1, 3, 1.5))
    ]
    assert Proposal(np.ones(1), np.array([[1, 0]]), factor[None]).logpdf(u) == approx(
        np.log(sum(each))
    )


def test_the_predictive_of_weighted_points_matches_an_integral():
    """Given mu, with sigma integrated out, a new outcome is Student-t with n degrees of freedom."""
    y, mu = np.array([0.5, 2.5, 1, 4]), np.linspace(-25, 25, 5001)
    squares = ((y - mu[:, None]) ** 2).sum(axis=1)
    weights = special.softmax(-abs(mu) - 2 * np.log(squares))
    new = bayesbook.exact("gaussian-gaussian", y, priors={"mu": "Laplace(0, 1)"}).to_dict()[
        "predictive"
    ]
    assert weights @ stats.t.cdf(new["q025"], 4, mu, np.sqrt(squares / 4)) == approx(
        0.025, abs=5e-4
    )
    assert new["sd"] ** 2 == approx(weights @ (squares / 2 + (mu - weights @ mu) ** 2), rel=0.02)


def test_a_long_tail_is_no_missing_moment_but_a_ratio_has_none():
    def logp(u):
        slab = [np.log(p) + stats.norm.logpdf(u[:, 2], 0, sd) for p, sd in ((0.99, 0.1), (0.01, 2))]
        return stats.norm.logpdf(u[:, :2]).sum(axis=1) + np.logaddexp(*slab)

    def values(u):
        a, b, slab = u.T
        return {"a": a, "b": b, "slab": slab, "log-normal": np.exp(2 * a), "ratio": a / b}

    target = Target(
        logp=logp,
        starts=Starts(np.ones((1, 3)), np.eye(3)[None]),
        values=values,
        coordinates=lambda values: np.transpose([values[k] for k in ("a", "b", "slab")]),
        supports=dict.fromkeys(["a", "b", "slab", "log-normal", "ratio"], REAL),
        landmarks=np.zeros((3, 0)),
        logarithmic=np.zeros(3, bool),
    )
    found = importance.solve(target).marginals
    assert found["slab"].std() == approx(np.sqrt(0.99 * 0.1**2 + 0.01 * 2**2), rel=0.05)
    assert found["log-normal"].std() == approx(stats.lognorm(2).std(), rel=0.05)
    assert not np.isfinite([found["ratio"].mean(), found["ratio"].std()]).any()
