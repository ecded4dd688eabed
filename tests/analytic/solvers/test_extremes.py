"""Vague priors, spikes and huge counts: a right answer or an honest refusal, never blame."""

import json

import numpy as np
import pytest
from pytest import approx
from scipy import special, stats

import bayesbook
from bayesbook.analytic.solvers import importance
from bayesbook.analytic.solvers.audit import Particles
from bayesbook.analytic.solvers.mode_census import ModeCensus
from bayesbook.priors import Cauchy, HalfStudentT, LogitNormal, Truncated


@pytest.mark.parametrize(("shape", "verdict"), [(0.01, "agree"), (0.001, "inconclusive")])
def test_draws_that_underflow_are_not_blamed(shape, verdict):
    exact = bayesbook.exact("gamma-poisson", [0, 0, 0], priors={"rate": f"Gamma({shape}, 1)"})
    result = bayesbook.check(
        {"rate": np.random.default_rng(0).gamma(shape, 0.25, (4, 10_000))}, exact
    )
    assert result.verdict == verdict
    assert "nan" not in result.reason


@pytest.mark.parametrize("sd", [10, 100])
@pytest.mark.parametrize(("flips", "sign"), [("HHHH", 1), ("TTTT", -1)])
def test_mass_within_rounding_of_a_bound(sd, flips, sign):
    u = np.linspace(-8 * sd, 8 * sd, 200_001)
    joint = stats.norm.pdf(u, 0, sd) * special.expit(sign * u) ** 4
    exact = bayesbook.exact("beta-bernoulli", flips, priors={"theta": LogitNormal(0, sd)})
    assert exact.log_evidence == approx(np.log(np.trapezoid(joint, u)), abs=1e-6)
    assert exact["theta"].mean() == approx(np.average(special.expit(u), weights=joint), abs=1e-6)
    below = np.interp(sign * 28, u, np.cumsum(joint) - joint / 2) / joint.sum()
    assert exact["theta"].cdf(special.expit(sign * 28)) == approx(below, abs=1e-4)


def test_mass_beyond_the_reach_of_floats_has_no_reference(run):
    counts = {"successes": 10**10, "trials": 10**10}
    assert (
        bayesbook.exact("beta-bernoulli", priors={"theta": LogitNormal(0, 10)}, **counts).reference
        == "none"
    )
    one = ("exact", "gaussian-gaussian", "--data", 1, "--prior")
    assert run(*one, "sigma=InverseGamma(0.001, 0.001)").exit_code == 3
    assert run(*one, "variance=InverseGamma(0.001, 0.001)").exit_code == 0


SPIKES = {"x": np.eye(2), "y": [6, 6], "intercept": False, "sigma": 1}


def one_spike():
    return bayesbook.exact("gaussian-gaussian", [6], sigma=1, priors={"mu": Cauchy(0, 1e-6)})


def test_each_weight_may_sit_at_its_prior_or_at_the_data():
    exact = bayesbook.exact("linear-regression", priors={"weights": Cauchy(0, 1e-6)}, **SPIKES)
    assert exact.log_evidence == approx(2 * one_spike().log_evidence, abs=0.01)
    assert exact["weights[x1]"].mean() == approx(one_spike()["mu"].mean(), abs=0.03)


def test_draws_that_find_a_mode_the_reference_missed_are_not_blamed(monkeypatch):
    def at_the_prior_alone(cls, target):
        particles = Particles(np.zeros((0, 2)), np.zeros(0), -np.inf)
        census = ModeCensus(target, None, particles.points)
        return cls(target, particles, census, [0.0], [np.zeros(2)], [1e-6 * np.eye(2)])

    monkeypatch.setattr(importance.Search, "of", classmethod(at_the_prior_alone))
    exact = bayesbook.exact("linear-regression", priors={"weights": Cauchy(0, 1e-6)}, **SPIKES)
    draws = one_spike()["mu"].ppf(np.random.default_rng(0).random((4, 1000, 2)))
    result = bayesbook.check({"weights": draws}, exact)
    assert result.verdict == "inconclusive"
    assert "missed a mode" in result.reason


def test_wrong_draws_are_still_blamed_under_importance_sampling():
    exact = bayesbook.exact("logistic-regression", priors={"weights": "HalfNormal(3)"})
    draws = exact.idata["posterior"].to_dataset()
    assert bayesbook.check(draws, exact).verdict == "agree"
    for spoilt in (draws + 0.2, 3 * draws, draws + 30):
        assert bayesbook.check(spoilt, exact).verdict == "disagree"


def test_importance_sampling_gives_no_moment_that_does_not_exist():
    data = {"x": [-1, -2, 1, 2], "y": [1, 1, 0, 0]}
    separated = bayesbook.exact("logistic-regression", priors={"weights": Cauchy(0, 2.5)}, **data)
    assert separated.reference == "none" or np.isnan(separated["weights[x]"].mean())
    three = bayesbook.exact("gaussian-gaussian", [1, 2, 4], priors={"mu": "HalfFlat()"})
    assert three.to_dict()["predictive"]["sd"] is None


def test_a_truncated_prior_has_only_the_moments_that_exist():
    assert Truncated(Cauchy(0, 1), lower=0).mean() == HalfStudentT(2).std() == np.inf
    assert HalfStudentT(2).mean() == approx(np.sqrt(2), rel=1e-6)
    assert HalfStudentT(5).std() ** 2 + HalfStudentT(5).mean() ** 2 == approx(5 / 3, rel=1e-6)


@pytest.mark.long
def test_huge_counts():
    exact = bayesbook.exact("gamma-poisson", [10**9, 10**9 + 4], priors={"rate": "HalfCauchy(1)"})
    upper = 1e9 + 2 + stats.norm.ppf(0.975) * np.sqrt(1.5e9)
    assert exact.to_dict()["predictive"]["q975"] == approx(upper, abs=5)
    with pytest.raises(bayesbook.InputError, match="gaussian-gaussian"):
        bayesbook.exact("gamma-poisson", [10**13])


@pytest.mark.parametrize("ninths", [(3, 4.5, 6), (4.5, 4.5, 4.5), (6, 4.5, 3), (1.8, 4.5, 7.2)])
def test_a_logistic_regression_on_a_trillion_trials(ninths):
    """The log-odds lie on a line, and so many trials leave a Gaussian around it."""
    x, trials, p = np.arange(3.0), np.full(3, 3e11), np.array(ninths) / 9
    features, logits = np.c_[np.ones(3), x], special.logit(p)
    sds = np.diag(np.linalg.inv(features.T * (trials * p * (1 - p)) @ features)) ** 0.5

    exact = bayesbook.exact("logistic-regression", (trials * p).round(), x=x, trials=trials)

    found = exact["intercept"], exact["weights[x]"]
    for marginal, mean, sd in zip(found, (logits[0], logits[1] - logits[0]), sds, strict=True):
        assert (marginal.mean(), marginal.std()) == approx((mean, sd), abs=0.002 * sd)


@pytest.mark.parametrize("mirrored", [False, True])
def test_nuts_is_started_among_the_rates_of_very_rare_events(mirrored):
    events, trials = np.array([1, 0, 3]), np.full(3, 10**11)
    y = trials - events if mirrored else events
    exact = bayesbook.exact("logistic-regression", y, x=np.arange(3.0), trials=trials)

    guess = exact.problem.guesses[0]

    for label, value in guess.values.items():
        assert value == approx(exact[label].mean(), abs=exact[label].std())


def test_bounds_that_exclude_the_degenerate_fit_leave_the_posterior_proper():
    away = bayesbook.exact("gaussian-gaussian", [1, 1, 1], priors={"mu": "Uniform(2, 3)"})
    assert away["mu"].ppf(0.5) == approx(1 + np.sqrt(1.6), abs=0.005)  # density ∝ (mu − 1)⁻³
    data = {"x": [-1, -2, 1, 2], "intercept": False, "priors": {"weights": "HalfFlat()"}}
    assert bayesbook.exact("logistic-regression", y=[1, 1, 0, 0], **data).reference == "quadrature"
    with pytest.raises(bayesbook.InputError, match="separate"):
        bayesbook.exact("logistic-regression", y=[0, 0, 1, 1], **data)


@pytest.mark.parametrize(
    "options",
    [
        ["--data", "1,2,4", "--prior", "mu=Gamma(0.001, 0.001)"],
        ["--data", "1001,1002,1004", "--sigma", 1, "--prior", "mu=Gumbel(2000, 1)"],
    ],
)
def test_priors_far_from_the_data_leak_no_warning(run, options):
    done = run("exact", "gaussian-gaussian", *options, "--json")
    assert done.stderr == ""
    assert "nan" not in json.loads(done.stdout).get("reason", "")


def test_a_fault_of_ours_is_not_mistaken_for_a_verdict(run, monkeypatch):
    monkeypatch.setattr("bayesbook.analytic.solvers.dispatch.solve", lambda problem: 1 / 0)
    done = run("exact", "beta-bernoulli")
    assert done.exit_code == 70
    assert "ZeroDivisionError" in done.stderr
