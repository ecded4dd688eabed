"""The prior language: SciPy's densities against PyMC's, and text in and out."""

import numpy as np
import pymc as pm
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx
from scipy import stats
from scipy.integrate import quad

import bayesbook
from bayesbook import priors
from bayesbook.analytic.priors.assignment import assign
from bayesbook.analytic.priors.base import FAMILIES
from bayesbook.analytic.priors.parsing import parse
from bayesbook.analytic.unknowns import Unknown
from bayesbook.models.variables import unknown

EXAMPLES = """
Normal(1, 2); StudentT(3, 1, 2); Cauchy(1, 2); Laplace(1, 2); Logistic(1, 2); SkewNormal(3, 1, 2)
Gumbel(1, 2); HalfNormal(2); HalfStudentT(3, 2); HalfCauchy(2); LogNormal(1, 0.5); Exponential(2)
Gamma(3, 2); InverseGamma(3, 2); Weibull(3, 2); Pareto(3, 2); Beta(3, 2); LogitNormal(1, 0.5)
Kumaraswamy(3, 2); Uniform(1, 4); Triangular(1, 4, 2); TruncatedNormal(1, 2, 0, 3)
TruncatedNormal(1, 2, upper=0); Truncated(SkewNormal(3), 0, 1); Truncated(Cauchy(0, 1), lower=2)
Truncated(Normal(0, 1), lower=9); Truncated(Logistic(0, 1), upper=-1); Truncated(Gamma(2, 1), 1, 3)
Mixture([0.3, 0.7], [Normal(0, 1), Gamma(3, 2)])
Mixture([0.5, 0.5], [Uniform(0, 2), Uniform(1, 5)])
Truncated(Mixture([0.5, 0.5], [Laplace(0, 1), HalfNormal(2)]), -1, 2)
"""
PROPER = [text.strip() for line in EXAMPLES.strip().splitlines() for text in line.split(";")]


def test_every_family_has_an_example():
    special = {
        "Flat",
        "HalfFlat",
        "Jeffreys",
        "Known",
        "ConjugateNormal",
        "Coins",
        "Centred",
        "MvNormal",
        "Dirichlet",
        "InverseWishart",
    }
    built_in = {name for name, kind in FAMILIES.items() if kind.__module__.startswith("bayesbook")}
    assert {text.split("(")[0] for text in PROPER} == built_in - special
    assert built_in - {"Coins"} <= set(priors.__all__)


@pytest.mark.parametrize("text", [*PROPER, "Flat()", "HalfFlat()", "Jeffreys()"])
def test_scipy_and_pymc_have_the_same_density(text):
    """PyMC's density is that of the free coordinate, so this holds the transforms to ours too."""
    prior = parse(text)
    with pm.Model() as model:
        value = unknown("a", assign([Unknown("a", prior, jeffreys=prior)]))
    outputs = [model.logp(), *model.replace_rvs_by_values([value])]
    evaluate = pm.compile(model.value_vars, outputs, mode="FAST_COMPILE")
    for u in (-1.3, 0.2, 0.9):
        x, log_slope = prior.support().bounded(u)
        assert evaluate(u) == approx([prior.logpdf(np.array(x)) + log_slope, x], rel=1e-7)


@pytest.mark.parametrize("text", PROPER)
def test_quantiles_match_the_density_and_text_reads_back(text):
    prior = parse(text)
    low, high = prior.ppf(np.array([0.1, 0.8]))
    assert quad(lambda x: prior.pdf(np.array(x)), low, high)[0] == approx(0.7, rel=1e-6)
    assert parse(str(prior)) == prior


@pytest.mark.parametrize("text", ["Laplace(0, 1e-3)", "LogitNormal(0, 0.01)", "Pareto(500, 0.01)"])
def test_a_log_density_survives_far_in_the_tail(text):
    assert np.isfinite(parse(text).logpdf(np.array(0.99)))


@pytest.mark.parametrize(
    "text",
    [
        "normal(1,2)",
        " Normal( mu = 1, sigma = 2 ) ",
        "pm.Normal(1., sigma=4/2)",
        "Gaussian(+1, 2e0)",
    ],
)
def test_text_as_people_type_it(text):
    assert parse(text) == priors.Normal(1, 2)


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("theta", "Betta(2, 2)", "did you mean Beta"),
        ("thetta", "Beta(2, 2)", "did you mean theta"),
        ("theta", "Beta(2)", r"write Beta\(alpha, beta\)"),
        ("theta", "Beta(a=2, b=2)", r"write Beta\(alpha, beta\)"),
        ("theta", "Beta(0, 2)", "alpha must be positive"),
        ("theta", "Beta(inf, 2)", "finite"),
        ("theta", "Beta(2, 2", "cannot read"),
        ("theta", "Beta(1/0, 2)", "cannot read"),
        ("theta", "Beta('2', 2)", "plain numbers"),
        ("theta", "Beta(2**9**9**9, 2)", "not run as code"),
        ("theta", "Beta([1], 2)", "alpha must be positive"),
        ("theta", "Uniform(0.8, 0.2)", "swapped"),
        ("theta", "Triangular(0, 1, 2)", "peak"),
        ("theta", "Gamma(2, 2)", r"Truncated\(Gamma\(alpha=2, beta=2\), lower=0, upper=1\)"),
        ("theta", "Truncated(Beta(2, 2), lower=1)", "none of the mass"),
        ("theta", "Truncated(Flat(), 0, 1)", "Uniform"),
        ("theta", "Mixture([0.5, 0.2], [Beta(1, 1), Beta(2, 2)])", "add up to 1"),
        ("theta", "Mixture([0.5, 0.5], [Beta(1, 1)])", "as many"),
        ("theta", "Mixture(1, Beta(1, 1))", "list of positive"),
        ("theta", "Known(0.5)", "nothing to infer"),
        ("theta", "Truncated(" * 9 + "Beta(1, 1)" + ")" * 9, "8 brackets"),
        ("theta", "Beta(" + "-" * 9000 + "1, 1)", "cannot read"),
        ("theta", "Beta(1, 1)" + " " * 10_000, "10,000 characters"),
    ],
    ids=lambda value: value[:24],
)
def test_a_bad_prior_gets_its_remedy(name, text, message):
    with pytest.raises(bayesbook.InputError, match=message):
        bayesbook.exact("beta-bernoulli", "HHT", priors={name: text})


@given(st.text("Beta(Mixture[1.5,-e=/ ])'\x00_", max_size=30))
def test_any_text_gives_a_prior_or_a_refusal(text):
    try:
        prior = parse(text)
    except bayesbook.InputError:
        return
    assert parse(str(prior)) == prior


def test_one_weight_overrides_all_weights_and_a_new_noise_prior_frees_sigma():
    data = {"a": [0, 1, 2, 4], "B": [1, 0, 0, 2], "y": [1, 2, 2, 5]}
    stated = {"weights[b]": "Normal(5, 1)", "Weights": "Normal(0, 1)"}
    found = bayesbook.exact("linear-regression", data, y="y", sigma=1, priors=stated).priors
    assert found["weights[a]"] == "Normal(mu=0, sigma=1)"
    assert found["weights[B]"] == "Normal(mu=5, sigma=1)"
    example = bayesbook.exact("gaussian-gaussian", priors={"precision": "Gamma(2, 3)"})
    assert example.priors == {"mu": "Normal(mu=0, sigma=10)", "precision": "Gamma(alpha=2, beta=3)"}


@pytest.mark.parametrize(
    ("inputs", "message"),
    [
        ({"sigma": 0}, "sigma must be above 0"),
        ({"sigma": float("nan")}, "finite"),
        ({"sigma": 1, "priors": {"variance": "Gamma(1, 1)"}}, "another option fixes it"),
        ({"priors": {"sigma": "Gamma(1, 1)", "precision": "Gamma(1, 1)"}}, "the same unknown"),
        ({"priors": {"sigma": "Normal(0, 1)"}}, r"Truncated\(Normal\(mu=0, sigma=1\), lower=0\)"),
    ],
)
def test_a_bad_noise_gets_its_remedy(inputs, message):
    with pytest.raises(bayesbook.InputError, match=message):
        bayesbook.exact("gaussian-gaussian", [1, 2, 4], **inputs)


@pytest.mark.parametrize(
    "text",
    [
        "Normal(1,tau=4)",
        "StudentT(3,1,lam=4)",
        "SkewNormal(2,tau=4)",
        "HalfNormal(tau=4)",
        "HalfStudentT(3,lam=4)",
        "LogNormal(1,tau=4)",
        "LogitNormal(tau=4)",
        "TruncatedNormal(1,tau=4,lower=0)",
        "Exponential(scale=3)",
        "Exponential()",
        "Gamma(mu=3,sigma=2)",
        "InverseGamma(mu=3,sigma=2)",
        "Beta(mu=0.3,sigma=0.1)",
        "Beta(mu=0.3,nu=8)",
    ],
)
def test_pymcs_other_parameters_mean_what_they_mean_there(text):
    family, _, arguments = text.partition("(")
    theirs = pm.logp(eval(f"pm.{family}.dist({arguments}"), 0.4).eval(mode="FAST_COMPILE")
    assert parse(text).logpdf(0.4) == approx(theirs, rel=1e-5)
    assert eval(f"priors.{text}") == parse(text)


@pytest.mark.parametrize(
    ("stated", "message"),
    [
        ({"intercept": "pareto(1, 3)"}, "Stan's pareto takes"),
        ({"intercept": "Normal(0, sigma=1, tau=4)"}, "already sets sigma"),
        ({"intercept": "Normal(0, 1, tau=4)"}, "multiple values"),
        ({"intercept": "Normal(mu=0, mu=1)"}, "twice|cannot read"),
        ({"intercept": "Beta(mu=0.5, sigma=0.6)"}, "sigma below"),
        ({"weights": "Normal(0, 1)", "Weights": "Normal(0, 2)"}, "the same unknown"),
        ({"weights": "Centred(Normal(0, 1))"}, "only an intercept"),
        ({"intercept": "Centred(Flat())"}, "needs no Centred"),
        ({"weights": "MvNormal([0, 0], [[1, 0], [0, 1]])"}, "2 elements, for 1"),
        ({"weights": "MvNormal([0], [[-1]])"}, "positive definite"),
        ({"weights": "MvNormal([0, 0], [[1, 2], [0, 1]])"}, "symmetric"),
    ],
)
def test_a_prior_that_could_be_misread_is_refused(stated, message):
    with pytest.raises(bayesbook.InputError, match=message):
        bayesbook.exact("linear-regression", priors=stated)


@pytest.mark.parametrize(
    "text", ["Normal(3, 2)", "StudentT(7, 3, 2)", "Beta(2, 0.5)", "Gamma(0.5, 4)"]
)
def test_a_familys_own_moments_and_draws_are_scipys(text):
    prior = parse(text)
    draws = prior.draw(np.random.default_rng(0), 20_000)

    assert [prior.mean(), prior.std()] == approx([prior.scipy().mean(), prior.scipy().std()])
    assert stats.kstest(draws, prior.scipy().cdf).pvalue > 0.001
