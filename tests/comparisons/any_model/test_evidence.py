"""The log evidence is that of the normalised prior, or absent."""

import numpy as np
import pymc as pm
import pytensor.tensor as pt
import pytest
from pymc.distributions import transforms
from pytest import approx
from scipy import stats

import bayesbook
from bayesbook.comparisons.any_model.evidence import classify_terms
from bayesbook.comparisons.any_model.structure import Structure


def classify_names(model):
    structure = Structure(model)
    terms = classify_terms(structure, np.full((2, structure.size), 0.5))
    return {kind: [each.name for each in found] for kind, found in vars(terms).items() if found}


def test_only_restricting_transforms_need_normalising():
    with pm.Model() as model:
        scale = pm.HalfNormal("scale")
        pm.Uniform("share", 0, scale)
        pm.Dirichlet("shares", np.ones(3))
        pm.ZeroSumNormal("effects", shape=3)
        pm.VonMises("angle", 0, 1)
        pm.Gamma("untransformed", 2, 1, default_transform=None)
        pm.Normal("positive", transform=transforms.log, initval=1)
        pm.Uniform("narrowed", 0, 9, default_transform=transforms.Interval(1, 2), initval=1.5)
        pm.Gamma("sorted", 2, 1, shape=2, transform=transforms.ordered, initval=[1, 2])
        pm.CAR("field", np.zeros(2), np.array([[0.0, 1], [1, 0]]), 0.5, 1)
    assert classify_names(model) == {"variables": ["positive", "narrowed", "sorted", "field"]}


def test_potential_is_constraint_likelihood_or_ambiguous():
    with pm.Model() as model:
        x = pm.Normal("x")
        pm.Potential("positive", pt.switch(x > 0, 0, -np.inf))
        assert classify_names(model) == {"ambiguous": ["positive"]}
        pm.Potential("likelihood", -((x - 2) ** 2))
    assert classify_names(model) == {"constraints": ["positive"]}
    with model:
        pm.Normal("y", x, observed=1)
    assert classify_names(model) == {"constraints": ["positive"], "ambiguous": ["likelihood"]}


def test_constraint_has_the_evidence_of_the_truncated_prior():
    with pm.Model() as model:
        x = pm.Normal("x")
        pm.Potential("floor", pt.switch(x > 1, 0, -np.inf))
        pm.Normal("y", x, observed=3)
    result = bayesbook.exact(model)
    kept = stats.norm.logsf(1, 1.5, 0.5**0.5) - stats.norm.logsf(1)
    assert result.log_evidence == approx(stats.norm.logpdf(3, 0, 2**0.5) + kept, abs=1e-4)
    assert "integrates to 0.159" in result.notes[0]


@pytest.mark.long
def test_ordering_does_not_change_the_evidence_of_a_symmetric_likelihood():
    with pm.Model() as model:
        cuts = pm.Normal("cuts", shape=4, transform=transforms.ordered, initval=np.arange(4))
        pm.Normal("y", cuts.sum(), observed=1.5)
    expected = stats.norm.logpdf(1.5, 0, 5**0.5)
    assert bayesbook.exact(model).log_evidence == approx(expected, abs=0.01)


@pytest.mark.long
def test_ambiguous_potential_gives_no_evidence_and_says_why():
    with pm.Model() as model:
        pm.Normal("y", x := pm.Normal("x"), observed=3)
        pm.Potential("penalty", -abs(x))
    result = bayesbook.exact(model)
    assert result.log_evidence is None
    assert "penalty could belong to the prior" in result.notes[0]
