"""Discrete unknowns whose ranges depend on other unknowns, against sums over wide grids."""

from itertools import product

import numpy as np
import pymc as pm
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx
from scipy import stats

import bayesbook
from bayesbook.comparisons.any_model.as_target import _supports
from bayesbook.comparisons.any_model.discrete import StateSpace
from bayesbook.comparisons.any_model.structure import Structure


def assert_moments(result, label, values, weights):
    mean = np.average(values, weights=weights)
    sd = np.sqrt(np.average((values - mean) ** 2, weights=weights))
    tolerance = sd * (5 * result.posterior.error + 1e-9)
    assert (result[label].mean(), result[label].std()) == approx((mean, sd), abs=tolerance)


@given(st.integers(1, 12), st.integers(1, 4), st.integers(0, 3))
def test_every_possible_state_is_listed_from_one_probe(size, slope, width):
    def compute_log_priors(rows):
        n, k = rows.T
        is_possible = [(n >= 0) & (n <= size), (slope * n <= k) & (k <= slope * n + width)]
        return np.where(is_possible, 0, -np.inf).T

    space = StateSpace(compute_log_priors, None, np.zeros(2, bool), np.ones(2, bool))
    states = space.enumerate_states(np.zeros((1, 2)))
    expected = [[n, slope * n + j] for n, j in product(range(size + 1), range(width + 1))]
    assert states.table.tolist() == expected
    assert not states.is_truncated.any()


@pytest.mark.long
def test_chain_of_counts_follows_data_far_into_its_priors_tail():
    with pm.Model() as model:
        eggs = pm.Poisson("eggs", 3)
        hatched = pm.Binomial("hatched", eggs, 0.9)
        pm.Deterministic("factorial", pm.math.exp(pm.math.gammaln(eggs + 1.0)))
        pm.Normal("y", hatched, 0.8, observed=[41.0, 40.2])
    eggs, hatched = np.mgrid[:120, :120]
    joint = stats.poisson.pmf(eggs, 3) * stats.binom.pmf(hatched, eggs, 0.9)
    joint *= stats.norm.pdf([41.0, 40.2], hatched[..., None], 0.8).prod(axis=-1)
    result = bayesbook.exact(model)
    assert result.log_evidence == approx(np.log(joint.sum()))
    assert_moments(result, "eggs", eggs, joint)
    assert_moments(result, "hatched", hatched, joint)
    assert np.isnan(result["factorial"].std())  # its terms grow without end, past any cut


@pytest.mark.long
def test_multinomial_reaches_counts_that_its_prior_never_draws():
    chances = [0.9, 0.08, 0.02]
    with pm.Model() as model:
        pm.Normal("y", pm.Multinomial("counts", 20, chances)[2], 0.5, observed=14)
    states = np.array([(20 - b - c, b, c) for b, c in product(range(21), repeat=2) if b + c <= 20])
    joint = stats.multinomial.pmf(states, 20, chances) * stats.norm.pdf(14, states[:, 2], 0.5)
    result = bayesbook.exact(model)
    for index in range(3):
        assert_moments(result, f"counts[{index}]", states[:, index], joint)


@pytest.mark.long
def test_range_set_by_continuous_unknown_follows_the_posterior():
    with pm.Model() as model:
        limit = pm.Exponential("limit", 1)
        pm.Normal("y", pm.DiscreteUniform("k", 0, pm.math.floor(limit)), 0.7, observed=11)
    top, k = np.mgrid[:60, :60]
    joint = np.exp(-top) * (k <= top) / (top + 1) * stats.norm.pdf(11, k, 0.7)
    assert_moments(bayesbook.exact(model), "k", k, joint)


def test_bound_is_infinite_only_on_the_side_that_depends_on_unknowns():
    with pm.Model() as model:
        top = pm.Categorical("top", [0.999, 0.001]) + 1
        pm.Uniform("x", -2, top)
        pm.TruncatedNormal("floor", top, 1, lower=pm.Data("known", [1.0, 3]), shape=2)
    supports = _supports(Structure(model))
    assert supports["x"] == (-2, np.inf)
    assert [supports["floor[0]"], supports["floor[1]"]] == [(1, np.inf), (3, np.inf)]


@pytest.mark.long
def test_mode_that_two_counts_reach_only_together_is_found():
    with pm.Model() as model:
        total = pm.Poisson("total", 3)
        kept = pm.Binomial("kept", total, 0.9)
        pm.Potential("evidence", pm.math.switch(abs(kept - 70) < 2, 400.0, -0.1 * kept))
    total, kept = np.mgrid[:150, :150]
    joint = stats.poisson.pmf(total, 3) * stats.binom.pmf(kept, total, 0.9)
    joint *= np.exp(np.where(abs(kept - 70) < 2, 400.0, -0.1 * kept))
    assert_moments(bayesbook.exact(model), "total", total, joint)
