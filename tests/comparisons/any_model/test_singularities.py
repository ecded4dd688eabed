"""Point masses get no reference, and denominators are found wherever they hide."""

import numpy as np
import pymc as pm
import pytensor.tensor as pt
import pytest
from pytest import approx

import bayesbook
from bayesbook.comparisons.any_model.singularities import find_denominators, has_point_mass


def clip_normal(mu, size):
    return pt.maximum(pm.Normal.dist(mu, size=size), -3)


def shift_gamma(mu, size):
    return pt.maximum(mu, 0) + pm.Gamma.dist(2, 1, size=size)


def test_point_masses_are_told_from_densities():
    with pm.Model() as model:
        mu = pm.Normal("mu")
        censored = pm.Censored("censored", pm.Normal.dist(mu), lower=None, upper=4)
        pm.HurdleGamma("hurdle", 0.99, 2, 1, default_transform=None)
        pm.CustomDist("clipped", mu, dist=clip_normal)
        pm.Normal("child", pt.clip(censored, 0, 1))
        pm.Truncated("truncated", pm.Gamma.dist(2, 1), lower=1)
        pm.CustomDist("shifted", mu, dist=shift_gamma)
        pm.CustomDist("wrapped", mu, dist=lambda mu, size: pm.Censored.dist(pm.Normal.dist(mu), -9))
        spike = pm.CustomDist("spike", logp=lambda x: -abs(x), random=lambda rng, size: 0.0)
    distinct, repeated = np.array([[0.0], [1], [2]]), np.array([[0.0], [1], [0]])
    names = [rv.name for rv in model.free_RVs if has_point_mass(model, rv, distinct)]
    assert names == ["censored", "hurdle", "clipped", "wrapped"]
    assert has_point_mass(model, spike, repeated)


def test_latent_censored_variable_is_declined_with_a_remedy():
    with pm.Model() as model:
        level = pm.Censored("level", pm.Exponential.dist(1), lower=None, upper=2)
        pm.Normal("y", level, observed=2.5)
    facts = bayesbook.exact(model).to_dict()
    assert facts["reference"] == "none"
    assert "make level a Deterministic" in facts["reason"]


@pytest.mark.parametrize(
    ("derive", "expected"),
    [
        (lambda a, scale: 1 / (a - 1), [2]),
        (lambda a, scale: (a * scale) ** -2, [3]),
        (lambda a, scale: 1 / pt.sqrt(abs(a + 1)), [4]),
        (lambda a, scale: pt.tan(a), [np.cos(3)]),
        (lambda a, scale: a**2 / scale / pt.exp(a) / 7, []),
    ],
)
def test_denominators_are_reduced_to_factors_that_can_change_sign(derive, expected):
    with pm.Model() as model:
        a, scale = pm.Normal("a"), pm.HalfNormal("scale")
    denominators = find_denominators(model, [derive(a, scale)])
    assert [each.eval({a: 3}, mode="FAST_COMPILE") for each in denominators] == approx(expected)


@pytest.mark.long
def test_median_dose_has_quantiles_and_no_moments():
    with pm.Model() as model:
        intercept, slope = pm.Normal("intercept", -4, 0.01), pm.Normal("slope", 2, 0.25)
        pm.Deterministic("dose", -intercept / slope)
    result = bayesbook.exact(model)
    assert not np.isfinite([result["dose"].mean(), result["dose"].std()]).any()
    assert result["dose"].ppf(0.8413) == approx(4 / 1.75, rel=0.002)
    assert result["slope"].std() == approx(0.25, rel=0.01)
