"""The top of a uniform distribution, against integration."""

import numpy as np
import pytest
from pytest import approx
from scipy import stats
from scipy.integrate import quad

import bayesbook
from bayesbook import InputError

Y = np.array([0.4, 2.9, 1.7, 3.6, 0.8])


def exact(y=Y, prior=None, **inputs):
    return bayesbook.exact("pareto-uniform", y, priors=prior and {"theta": prior}, **inputs)


@pytest.mark.parametrize(
    ("prior", "density", "reference"),
    [
        ("Pareto(3, 1)", stats.pareto(3).pdf, "closed-form"),
        ("Pareto(3, 5)", stats.pareto(3, scale=5).pdf, "closed-form"),
        (None, lambda theta: 1 / theta, "closed-form"),
        ("Flat()", lambda theta: 1, "closed-form"),
        ("Gamma(2, 1)", stats.gamma(2).pdf, "quadrature"),
        ("Uniform(0, 5)", stats.uniform(0, 5).pdf, "quadrature"),
        (
            "Mixture([0.5, 0.5], [Uniform(0, 1), Exponential(1)])",
            lambda theta: np.exp(-theta) / 2,
            "quadrature",
        ),
    ],
)
def test_the_posterior_evidence_and_predictive_match_integration(prior, density, reference):
    def integral(f):
        pieces = (3.6, 5), (5, np.inf)
        return sum(quad(lambda t: f(t) * density(t) / t**5, *p, epsabs=0)[0] for p in pieces)

    result, evidence = exact(prior=prior), integral(lambda t: 1)
    assert result.reference == reference
    assert result["theta"].mean() == approx(integral(lambda t: t) / evidence, rel=1e-6)
    assert result["theta"].cdf(3.59) == 0
    assert result.posterior.log_evidence == approx(np.log(evidence))
    below = integral(lambda t: min(5 / t, 1)) / evidence
    assert result.predictive().cdf(5.0) == approx(below, abs=1e-4)


def test_the_edge_is_resolved_under_a_million_observations():
    theta = exact([2.0], "LogNormal(0, 1)", counts=10**6)["theta"]
    assert (theta.mean() - 2, theta.std()) == approx((2e-6, 2e-6), rel=1e-4)


def test_batches_and_groups_keep_their_own_largest_values():
    both = exact(Y[4:], prior_from=exact(Y[:4]).to_dict())
    assert both["theta"] == exact()["theta"]
    assert str(exact(by=[*"aabba"])["theta[a]"]) == "Pareto(alpha=3, m=2.9)"


@pytest.mark.parametrize(
    ("y", "prior", "message"),
    [
        (Y, "Uniform(0, 3)", "its prior ends at 3 and the largest is 3.6"),
        ([1, -2], None, "no negative values"),
        ([1], "Flat()", "one observation is too few"),
        ([0, 0], None, "every observation is 0"),
    ],
)
def test_refusals_name_the_cause(y, prior, message):
    with pytest.raises(InputError, match=message):
        exact(y, prior)


@pytest.mark.parametrize("units", [1e-20, 1e20])
@pytest.mark.long
def test_nuts_does_not_diverge_at_the_edge(units):
    priors = {"theta": f"Pareto(2, {units})"}
    result = bayesbook.compare("pareto-uniform", Y * units, priors=priors, draws=1500)
    assert result.verdict == "agree", result.reason
