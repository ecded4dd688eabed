"""Dependence that no pair of unknowns shows is tested against the reference, or disclosed."""

from itertools import combinations

import numpy as np
import pytest
from scipy import stats

from bayesbook.analytic.posterior import Points, Posterior
from bayesbook.comparisons.verdict import parities
from bayesbook.comparisons.verdict.draws import Draws
from bayesbook.comparisons.verdict.judgement import judge

SHAPE = (4, 1000)


def label_rows(rows):
    return {f"x{index}": np.asarray(row, float) for index, row in enumerate(rows)}


def judge_independent(rows, marginal):
    def draw_points(rng, size):
        return Points.equal(label_rows(marginal.rvs((len(rows), size), random_state=rng)))

    values = label_rows(rows)
    return judge(Draws(values), Posterior(dict.fromkeys(values, marginal), joint=draw_points))


@pytest.mark.parametrize(("count", "order"), [(3, 3), (12, 5)])
def test_normals_confined_to_alternate_orthants_disagree(count, order):
    z = np.random.default_rng(0).normal(size=(count, *SHAPE))
    right = judge_independent(z, stats.norm())
    assert right.verdict == "agree"
    assert ";" not in right.reason
    z[0] = abs(z[0]) * np.sign(z[1:order].prod(axis=0))
    wrong = judge_independent(z, stats.norm())
    assert wrong.verdict == "disagree"
    assert "a set of joint states of x0, x1, x2" in wrong.reason


def test_rounding_across_a_bin_edge_is_no_alarm():
    def build_values(z):
        return {"a": z, "b": np.pi * z}

    exact = Posterior(
        {"a": stats.norm(), "b": stats.norm(0, np.pi)},
        joint=lambda rng, size: Points.equal(build_values(rng.normal(size=size))),
    )
    values = build_values(np.random.default_rng(0).normal(size=(4, 40_000)))
    values["b"] = values["b"].round(3)
    assert judge(Draws(values), exact).verdict == "agree"


@pytest.mark.parametrize(("count", "terms"), [(14, range(1, 14)), (50, [17, 49])])
def test_a_parity_constraint_across_groups_is_found(count, terms):
    bits = np.random.default_rng(0).integers(0, 2, (count, *SHAPE))
    right = judge_independent(bits, stats.bernoulli(0.5))
    assert right.verdict == "agree"
    assert f"of {count} discrete unknowns were tested only in groups of up to 12" in right.reason
    bits[0] = bits[list(terms)].sum(axis=0) % 2
    assert judge_independent(bits, stats.bernoulli(0.5)).verdict == "disagree"
    bits[0, ::2] ^= 1
    by_chain = judge_independent(bits, stats.bernoulli(0.5))
    assert by_chain.verdict == "inconclusive"
    assert "the chains differ in the joint distribution of x0, " in by_chain.reason


def test_one_group_of_discrete_unknowns_needs_no_disclosure():
    bits = np.random.default_rng(0).integers(0, 2, (12, *SHAPE))
    assert ";" not in judge_independent(bits, stats.bernoulli(0.5)).reason


def test_elimination_matches_a_search_of_all_subsets():
    bits = np.random.default_rng(0).integers(0, 2, (9, 500))
    bits[6] = 1 ^ bits[0] ^ bits[3] ^ bits[8]
    subsets = [list(each) for size in range(1, 10) for each in combinations(range(9), size)]
    expected = [each for each in subsets if np.ptp(bits[each].sum(axis=0) % 2) == 0]
    assert parities.find_constant_parities(list(bits), 1) == expected == [[0, 3, 6, 8]]


def test_fewer_states_than_bits_give_no_constraint():
    bits = np.random.default_rng(0).integers(0, 2, (60, 50))
    assert parities.find_constant_parities(list(np.tile(bits, 20)), 1) == []
