"""A PyMC model's density against a scenario's, and a PyMC model as the reference of causes."""

from dataclasses import replace

import numpy as np
import pymc as pm
import pytensor.tensor as pt
import pytest
from arviz_base import from_dict
from scipy import stats

import bayesbook
from bayesbook.analytic.bounds import POSITIVE
from bayesbook.analytic.solvers.budget import Budget
from bayesbook.comparisons.any_model.as_terms import ModelTerms
from bayesbook.comparisons.any_model.structure import Structure
from bayesbook.comparisons.causes.search import find_causes
from bayesbook.comparisons.causes.terms import Evaluated

RNG = np.random.default_rng(0)
X = RNG.normal(3, 1, 10_000)
Y = RNG.normal(1 + 2 * X, 2)


@pytest.fixture(scope="module")
def passed():
    """A comparison of right draws, whose trace also holds them in other parameterisations."""
    priors = {"intercept": "Normal(0, 10)", "weights": "Normal(0, 5)", "sigma": "HalfNormal(4)"}
    exact = bayesbook.exact("linear-regression", y=Y, x={"x": X}, priors=priors)
    draws = exact.sample(500)["posterior"]
    a, b, sigma = (draws[k].values.reshape(4, 500) for k in ("intercept", "weights", "sigma"))
    others = {"z": b / 5, "centred": a + b * X.mean(), "log_sigma": np.log(sigma), "s": sigma}
    every = {"intercept": a, "b": b, "sigma": sigma, "variance": sigma**2, "unused": a, **others}
    result = bayesbook.check(from_dict({"posterior": every}), exact, rename={"b": "weights"})
    assert result.verdict == "agree"
    return result


def regression(intercept=None, b=None, sigma=None, likelihood=None):
    with pm.Model() as model:
        b = b() if b else pm.Normal("b", 0, 5)
        intercept = intercept(b) if intercept else pm.Normal("intercept", 0, 10)
        sigma = sigma() if sigma else pm.HalfNormal("sigma", 4)
        if likelihood:
            likelihood(intercept, b, sigma)
        else:
            pm.Normal("y", intercept + b * X, sigma, observed=Y)
    return model


def on_log_scale(jacobians):
    log_sigma = pm.Flat("log_sigma")
    sigma = pm.Deterministic("sigma", pt.exp(log_sigma))
    pm.Potential("prior", pm.logp(pm.HalfNormal.dist(4), sigma) + jacobians * log_sigma)
    return sigma


def on_variance():
    # The square of a HalfNormal(4) is 16 χ²(1).
    return pm.Deterministic("sigma", pt.sqrt(pm.Gamma("variance", 0.5, 1 / 32)))


def centred(b, matching=1):
    shift = b * X.mean()
    return pm.Deterministic("intercept", pm.Normal("centred", shift * matching, 10) - shift)


def by_sums(a, b, sigma):
    table = np.c_[np.ones(len(X)), X, Y]
    v = pt.stack([a, b, -1.0])
    pm.Potential("y", -len(Y) * pt.log(sigma) - v @ (table.T @ table) @ v / 2 / sigma**2)


def in_single_precision(a, b, sigma):
    pm.Normal("y", a + b * X.astype("f4"), sigma, observed=Y.astype("f4"))
    pm.Normal("unused", a, sigma)


RIGHT = {
    "as stated": {},
    "non-centred": {"b": lambda: pm.Deterministic("b", 5 * pm.Normal("z"))},
    "on the variance": {"sigma": on_variance},
    "log sigma": {"sigma": lambda: on_log_scale(1)},
    "centred predictors": {"intercept": centred},
    "sufficient statistics": {"likelihood": by_sums},
    "rounded data and a prediction": {"likelihood": in_single_precision},
}


@pytest.mark.parametrize("name", RIGHT)
def test_a_right_model_in_another_form_has_the_same_density(passed, name):
    result = passed.with_density_of(regression(**RIGHT[name]))
    assert (result.verdict, result.density_causes) == ("agree", [])


def test_rounding_far_out_under_flat_priors_is_no_difference(passed):
    exact = bayesbook.exact("linear-regression", y=Y, x={"x": X})
    model = regression(
        lambda b: pm.Flat("intercept"),
        lambda: pm.Uniform("b", -100, 100),
        lambda: pm.Deterministic("sigma", pt.exp(pm.Flat("log_sigma"))),
    )
    assert replace(passed, exact=exact).with_density_of(model).density_causes == []


def test_densities_that_cannot_be_lined_up_are_not_compared(passed):
    folded = regression(sigma=lambda: pm.Deterministic("sigma", abs(pm.Normal("s", 1, 4))))
    scale_mixture = regression(b=lambda: pm.Normal("b", 0, pm.HalfNormal("s")))
    for model in folded, scale_mixture:
        result = passed.with_density_of(model)
        assert (result.verdict, result.density_causes) == ("agree", None)


def short(a, b, sigma):
    pm.Normal("y", a + b * X[:-1], sigma, observed=Y[:-1])


def robust(a, b, sigma):
    pm.StudentT("y", nu=50, mu=a + b * X, sigma=sigma, observed=Y)


@pytest.mark.parametrize(
    ("wrong", "kind", "unknown", "words"),
    [
        ({"b": lambda: pm.Normal("b", 0, 25)}, "prior", "weights", "variance used as the sd"),
        ({"b": lambda: pm.HalfNormal("b", 5)}, "prior", "weights", "`b ~ HalfNormal(5)`"),
        ({"sigma": lambda: on_log_scale(0)}, "jacobian", "sigma", "without the Jacobian"),
        ({"intercept": lambda b: centred(b, 0)}, "prior", "intercept", "Centred"),
        ({"likelihood": short}, "likelihood", None, "without its last row"),
        ({"likelihood": robust}, "likelihood", None, "likelihood (y) is not the reference's"),
    ],
)
def test_a_wrong_density_disagrees_though_the_draws_pass(passed, wrong, kind, unknown, words):
    result = passed.with_density_of(regression(**wrong))
    assert (result.verdict, [each["kind"] for each in result.findings]) == ("disagree", ["density"])
    assert (result.causes[0]["kind"], result.causes[0]["unknown"]) == (kind, unknown)
    assert words in result.causes[0]["text"]


def test_a_models_terms_are_scipys_densities():
    with pm.Model() as model:
        tau = pm.Gamma("tau", 2, 4)
        theta = pm.Normal("theta", 1, tau, shape=2)
        pm.Poisson("y", pt.exp(theta[[0, 1, 1]]), observed=[2, 0, 5])
    values = {"tau": np.array([0.3, 2]), "theta[0]": np.array([0.1, -1]), "theta[1]": np.ones(2)}
    terms = ModelTerms(Structure(model), Budget()).terms({}, values)
    tau, *theta = values.values()
    expected = [
        stats.gamma(2, scale=1 / 4).logpdf(tau),
        stats.norm(1, tau).logpdf(theta).sum(axis=0),
        stats.poisson(np.exp(theta)[[0, 1, 1]]).logpmf(np.c_[[2, 0, 5]]).sum(axis=0),
    ]
    np.testing.assert_allclose([*Evaluated(terms, values).each.values()], expected, rtol=1e-6)
    assert str(terms.priors[0].priors["tau"]) == "Gamma(alpha=2, beta=4)"
    squared = stats.norm(1, tau**2).logpdf(theta).sum(axis=0)
    np.testing.assert_allclose(terms.priors[1].log_density(values, power=2), squared, rtol=1e-6)


@pytest.mark.parametrize(
    ("shape", "rate", "words"),
    [(13, 4.25, "`rate ~ Gamma(3, 0.25)`"), (12, 8, "Jacobian"), (6, 7, "without its last row")],
)
def test_a_models_terms_explain_draws(shape, rate, words):
    with pm.Model() as model:
        pm.Poisson("y", pm.Gamma("rate", 3, 4), observed=[2, 0, 1, 7])
    draws = np.random.default_rng(0).gamma(shape, 1 / rate, (4, 2500))
    result = bayesbook.check({"rate": draws}, {"rate": stats.gamma(13, scale=1 / 8)})

    def terms(budget):
        bounds = {"rate": POSITIVE}
        return ModelTerms(Structure(model), budget).terms(bounds, {"rate": draws[0, :8]})

    assert words in find_causes(result.draws, result.posterior, result.judgement, terms)[0]["text"]
