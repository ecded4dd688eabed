"""Each scenario's fast model against its textbook model, and both against the exact route."""

import numpy as np
import pymc as pm
import pytest
from pytest import approx
from scipy import special

import bayesbook
from bayesbook.api.inputs import pose
from bayesbook.comparisons import sampling
from bayesbook.models import (
    beta_bernoulli,
    coin_bias,
    dirichlet_multinomial,
    gamma_poisson,
    gaussian_gaussian,
    linear_regression,
    logistic_regression,
    multivariate_normal,
    pareto_uniform,
    poisson_regression,
)
from bayesbook.models.sampler.preconditioning import Preconditioner

RNG = np.random.default_rng(0)
X, Y = RNG.normal(3, 1, size=(9, 3)), RNG.normal(5, 2, size=9)
FLIPS, COUNTS = np.array([1, 1, 0, 1, 0, 1, 1, 0, 1]), np.array([3, 0, 2, 5])
LINE = {"intercept": "Normal(0, 10)", "weights": "Normal(0, 10)", "sigma": "HalfNormal(5)"}
CURVE = {"intercept": "Normal(0, 2.5)", "weights": "Normal(0, 2.5)"}
MEAN = {"mu": "Normal(0, 10)", "sigma": "HalfNormal(5)"}


def log_density(model, point):
    """At unconstrained values, by name."""
    values = [point[value.name] for value in model.value_vars]
    return pm.compile(model.value_vars, model.logp(), mode="FAST_COMPILE")(*values)


def somewhere(model):
    shapes = Preconditioner.of(model, None).shapes
    return {v.name: RNG.normal(0, 0.5, s) for v, s in zip(model.value_vars, shapes, strict=True)}


def assert_same_density(ours, theirs):
    point = somewhere(theirs)
    expected = approx(log_density(theirs, point), rel=1e-7)  # PyMC keeps 2 as a float32
    assert log_density(ours, point) == expected
    assert log_density(ours, {name: value + 0.01 for name, value in point.items()}) != expected


@pytest.mark.parametrize(
    ("module", "data", "priors"),
    [
        (beta_bernoulli, {"y": FLIPS}, {"theta": "Beta(2, 2)"}),
        (gamma_poisson, {"y": COUNTS}, {"rate": "Gamma(2, 0.5)"}),
        (gaussian_gaussian, {"y": Y}, MEAN),
        (linear_regression, {"x": X, "y": Y}, LINE),
        (linear_regression, {"x": X[:2], "y": Y[:2]}, LINE),
        (logistic_regression, {"x": X, "y": FLIPS}, CURVE),
        (logistic_regression, {"x": X[[0, 1, 0, 2]], "y": COUNTS, "trials": COUNTS + 2}, CURVE),
        (
            poisson_regression,
            {"x": X[:4], "y": COUNTS, "exposure": X[4:8, 0]},
            {"intercept": "Normal(0, 2)", "weights": "Normal(0, 1)"},
        ),
    ],
)
def test_the_fast_model_has_the_textbook_models_density_constants_included(module, data, priors):
    problem = pose(module.__name__.rpartition(".")[2], priors=priors, **data).problem
    assert_same_density(sampling.build(problem), module.textbook(*data.values()))


def test_the_coins_model_sums_the_textbook_models_coin_out():
    textbook = coin_bias.textbook(FLIPS)
    each = [log_density(textbook, {"which": which}) for which in (0, 1)]
    fast = sampling.build(pose("coin-bias", FLIPS).problem)
    outputs = fast.replace_rvs_by_values([fast["flips"], fast["p_coin"]])
    at_the_prior_mean = (
        fast.rvs_to_transforms[fast["weights"]]
        .forward(np.array([0.6, 0.4]))
        .eval(mode="FAST_COMPILE")
    )
    total, p_coin = pm.compile(fast.value_vars, outputs, mode="FAST_COMPILE")(at_the_prior_mean)
    assert total == approx(special.logsumexp(each))
    assert p_coin == approx(special.softmax(each))


def test_a_count_has_the_binomials_density():
    with pm.Model() as binomial:
        pm.Binomial("y", 9, pm.Beta("theta", 1, 1), observed=6)
    ours = sampling.build(pose("beta-bernoulli", successes=6, trials=9).problem)
    assert_same_density(ours, binomial)


def outputs_and_density(model, names):
    """At one point: these variables, and the log density of their first elements.

    That is the model's own less log |d elements / d point|, which is found by differences.
    """
    shapes = Preconditioner.of(model, None).shapes
    ends = np.cumsum([np.prod(shape, dtype=int) for shape in shapes])
    outputs = model.replace_rvs_by_values([model[name] for name in names])
    compiled = pm.compile(model.value_vars, [model.logp(), *outputs], mode="FAST_COMPILE")

    def at(u):
        return compiled(*map(np.reshape, np.split(u, ends[:-1]), shapes, strict=True))

    def elements(u):
        return np.concatenate(at(u)[1:], axis=None)[: len(u)]

    u = np.random.default_rng(0).normal(0, 0.5, ends[-1])
    slopes = [(elements(u + step) - elements(u - step)) / 2e-6 for step in 1e-6 * np.eye(len(u))]
    logp, *values = at(u)
    return values, logp - np.linalg.slogdet(slopes)[1]


CATEGORIES = np.array([0, 2, 2, 1, 0, 2])
WISHART = {"mu": "ConjugateNormal(0, 10)", "cov": "InverseWishart(5, 1)"}
COVARIANCE = "Known([[2, 1, 0], [1, 4, 1], [0, 1, 3]])"


@pytest.mark.parametrize("plain", [False, True])
@pytest.mark.parametrize(
    ("scenario", "inputs", "priors"),
    [
        ("pareto-uniform", {"y": Y}, {}),
        ("pareto-uniform", {"y": Y}, {"theta": "Uniform(1, 20)"}),
        ("dirichlet-multinomial", {"y": [*"abc"], "counts": [4, 0, 0]}, {"theta": "Jeffreys()"}),
        ("multivariate-normal", {"y": X}, WISHART),
        ("multivariate-normal", {"y": X[:, :2]}, {}),
        ("multivariate-normal", {"y": X}, {"cov": COVARIANCE, "mu": "ConjugateNormal(1, 2)"}),
    ],
)
def test_a_model_with_its_own_coordinates_has_the_exact_routes_density(
    scenario, inputs, priors, plain
):
    posed = pose(scenario, priors=priors, **inputs)
    problem = posed.problem
    model = sampling.build_plain(problem, posed.rows) if plain else sampling.build(problem)
    names = dict.fromkeys(label.partition("[")[0] for label in problem.priors.free)
    arrays, density = outputs_and_density(model, names)
    values = dict(zip(problem.priors.free, np.c_[np.hstack(arrays)], strict=True))
    assert [density] == approx(problem.log_joint(values), abs=1e-5)


def test_those_textbook_models_have_the_exact_routes_density():
    def log_joint(scenario, y, priors, values):
        problem = pose(scenario, y=y, priors=priors).problem
        return problem.log_joint(dict(zip(problem.priors, np.c_[values], strict=True)))[0]

    (theta,), density = outputs_and_density(pareto_uniform.textbook(Y), ["theta"])
    assert density == approx(log_joint("pareto-uniform", Y, {"theta": "Pareto(2, 1)"}, [theta]))

    textbook = dirichlet_multinomial.textbook(CATEGORIES, np.ones(3), "012")
    (theta,), density = outputs_and_density(textbook, ["theta"])
    assert density == approx(log_joint("dirichlet-multinomial", CATEGORIES, {}, theta))

    with multivariate_normal.textbook(X) as textbook:
        cov = pm.math.matrix_inverse(textbook["precision"])
        sigma = pm.Deterministic("sigma", cov.diagonal() ** 0.5)
        pm.Deterministic("rho", (cov / sigma / sigma[:, None])[np.triu_indices(3, 1)])
    arrays, density = outputs_and_density(textbook, ["mu", "sigma", "rho"])
    assert density == approx(log_joint("multivariate-normal", X, WISHART, np.hstack(arrays)))


OTHER_PRIORS = [
    {"sigma": "HalfCauchy(2)", "weights": "Laplace(0, 2)"},
    {"weights": "ConjugateNormal(1, 2)", "variance": "InverseGamma(3, 4)"},
    {"weights": "Normal(0, 1)", "weights[x2]": "Gamma(2, 1)", "weights[x3]": "Known(7)"},
    {"intercept": "Centred(StudentT(3, 5, 2))", "weights[x1]": "Known(0.5)", "sigma": "Known(2)"},
    {
        "intercept": "Centred(Uniform(2, 9))",
        "weights": "MvNormal([0, 1, 0], [[2, 1, 0], [1, 2, 1], [0, 1, 3]])",
    },
]


@pytest.mark.parametrize("priors", OTHER_PRIORS)
def test_under_other_priors_both_models_have_the_exact_routes_density(priors):
    posed = pose("linear-regression", x=X, y=Y, priors=priors)
    fast = sampling.build(posed.problem)
    assert_same_density(fast, sampling.build_plain(posed.problem, posed.rows))
    unknowns, point = posed.problem.priors.unknowns, somewhere(fast)
    outputs = fast.replace_rvs_by_values([fast[each.name] for each in unknowns])
    evaluate = pm.compile(
        fast.value_vars, [fast.logp(jacobian=False), *outputs], mode="FAST_COMPILE"
    )
    logp, *arrays = evaluate(*point.values())
    values = dict(zip(posed.problem.priors, np.hstack(arrays), strict=True))
    log_jacobian = np.log(2 * values["sigma"]) if "variance" in priors else 0
    assert logp + log_jacobian == approx(posed.problem.log_joint(values))


@pytest.mark.parametrize("scenario", ["coin-bias", "linear-regression"])
def test_plain_samples_the_textbook_model_with_pm_sample(scenario):
    result = bayesbook.compare(scenario, plain=True, draws=2000, chains=2)
    assert result.verdict == "agree", result.reason
    assert result.to_dict()["sampling"]["sampler"] == "pm.sample"
    assert len(result.idata["observed_data"]["y"]) == result.to_dict()["n"]


@pytest.mark.long
def test_the_verdict_notices_plain_nuts_in_a_minor_mode():
    inputs = {"y": 1000 + 0.1 * RNG.normal(size=10), "priors": {"mu": "Normal(0, 100)"}}
    plain = bayesbook.compare("gaussian-gaussian", plain=True, draws=1000, **inputs)
    assert plain.verdict == "disagree"
    assert plain.summary()["r_hat"].max() < 1.01
    assert bayesbook.compare("gaussian-gaussian", **inputs).verdict == "agree"
