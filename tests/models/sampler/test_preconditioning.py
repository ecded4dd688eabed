"""The changes of variables, against Jacobians from finite differences."""

import numpy as np
import pymc as pm
import pytensor.tensor as pt
import pytest
from pytensor.graph import graph_replace
from pytest import approx

import bayesbook
from bayesbook.analytic.solvers.parameterisation import Parameterisation
from bayesbook.api.inputs import pose
from bayesbook.comparisons import sampling
from bayesbook.models.sampler.preconditioning import Preconditioner

RNG = np.random.default_rng(0)
X, Y = RNG.normal(3, 1, size=(9, 3)), RNG.normal(5, 2, size=9)


def changed(priors):
    """z ↦ (u, log Jacobian, log density) for a regression with five unknowns."""
    problem = pose("linear-regression", x=X, y=Y, priors=priors).problem
    model, z = sampling.build(problem), pt.vector("z")
    units = Preconditioner.of(model, sampling.best_guess(problem))
    u, log_jacobian = units.change(model, z, {k: pt.constant(v) for k, v in units.numbers.items()})
    logp = graph_replace(model.logp(), units.values(model, u)) + log_jacobian
    return pm.compile([z], [u, log_jacobian, logp], mode="FAST_COMPILE")


BOUNDED = {
    "weights[x1]": "Uniform(0, 0.4)",
    "weights[x2]": "HalfNormal(1)",
    "weights[x3]": "TruncatedNormal(0, 1, upper=0.2)",
}
POINTS = np.array([[0.3, -1, 0.5, 1.2, 1.5], [-2, 0.1, 1.5, -1, -0.7]])


def log_volume(f, point):
    slopes = [(f(point + h) - f(point - h)) / 2e-6 for h in 1e-6 * np.eye(len(point))]
    return np.linalg.slogdet(slopes)[1]


@pytest.mark.parametrize(
    "priors",
    [{"weights": "Normal(0, 0.3)"}, BOUNDED, {"weights[x1]": "Gamma(0.05, 1)"}],
    ids=["free", "bounded", "piled at zero"],
)
def test_the_change_of_variables_counts_its_jacobian(priors):
    evaluate = changed(priors | {"precision": "Gamma(2, 1)"})
    stated = np.diff([evaluate(point)[1] for point in POINTS])
    measured = np.diff([log_volume(lambda z: evaluate(z)[0], point) for point in POINTS])
    assert stated == approx(measured, abs=1e-6)
    assert abs(stated) > 0.01


def test_the_space_of_importance_sampling_counts_its_jacobian():
    problem = pose("linear-regression", x=X, y=Y, priors=BOUNDED).problem
    space = Parameterisation.of(problem)
    for point in POINTS / 4:
        measured = log_volume(lambda z: np.ravel([*space.values(z[None])[0].values()]), point)
        values, log_slope = space.values(point[None])
        assert log_slope == approx([measured], abs=1e-6)
        assert space.coordinates(values)[0] == approx(point)


def test_at_any_sigma_the_coefficients_become_standard_normal():
    evaluate = changed({"weights": "Normal(0, 0.3)"})
    for point in POINTS:
        fall = evaluate(point * [0, 0, 0, 0, 1])[2] - evaluate(point)[2]
        assert fall == approx(point[:4] @ point[:4] / 2, abs=1e-6)


@pytest.mark.parametrize(
    ("scenario", "inputs"),
    [
        ("beta-bernoulli", {"successes": 0, "trials": 60, "priors": {"theta": "Beta(0.02, 0.3)"}}),
        ("beta-bernoulli", {"successes": 9, "trials": 60, "priors": {"theta": "Beta(0.02, 0.3)"}}),
        ("gamma-poisson", {"y": [0, 0, 0, 0], "priors": {"rate": "Gamma(0.03, 0.001)"}}),
    ],
)
@pytest.mark.long
def test_nuts_samples_a_prior_whose_mass_piles_up_at_zero(scenario, inputs):
    result = bayesbook.compare(scenario, **inputs)
    assert result.verdict == "agree", result.reason


@pytest.mark.long
def test_nuts_samples_a_family_whose_shape_pymc_does_not_infer():
    result = bayesbook.compare("linear-regression", priors={"weights": "Weibull(2, 1)"}, draws=2000)
    assert result.verdict == "agree", result.reason
