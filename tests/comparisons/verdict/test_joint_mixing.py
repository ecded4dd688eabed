"""Chains with right marginals that keep to different joint states do not agree."""

from itertools import combinations

import numpy as np
import pytest
from pytest import approx
from scipy import special, stats

from bayesbook.analytic.posterior import Posterior
from bayesbook.comparisons.verdict import interactions
from bayesbook.comparisons.verdict.draws import Draws
from bayesbook.comparisons.verdict.judgement import judge
from bayesbook.comparisons.verdict.reference_draws import as_posterior

# Each takes standard normals z (3, chain, draw), and the mode, 0 or 1, that each draw is in.


def build_opposite_correlations(z, mode):
    return [z[0], 0.4 * (2 * mode - 1) * z[0] + np.sqrt(1 - 0.4**2) * z[1]], stats.norm()


def build_parity(z, mode):
    a, b = z[:2] > 0
    return [a, b, a ^ b ^ mode], stats.bernoulli(0.5)


def build_sign_parity(z, mode):
    return [z[0], z[1], abs(z[2]) * np.sign(z[0] * z[1]) * (2 * mode - 1)], stats.norm()


def build_sum_modulo_three(z, mode):
    a, b = np.floor(3 * special.ndtr(z[:2]))
    return [a, b, (a + b + mode) % 3], stats.randint(0, 3)


def build_checkerboard(z, mode):
    u, v = 4 * special.ndtr(z[:2])
    return [u, 2 * (v // 2) + (u // 1 + mode) % 2 + v % 1], stats.uniform(0, 4)


def judge_modes(build, mode, extra_count=0):
    z = np.random.default_rng(1).normal(size=(3 + extra_count, *mode.shape))
    columns, marginal = build(z, mode)
    confined = {f"x{i}": np.asarray(each, float) for i, each in enumerate(columns)}
    extras = {f"extra{i}": each for i, each in enumerate(z[3:])}
    marginals = dict.fromkeys(extras, stats.norm()) | dict.fromkeys(confined, marginal)
    return judge(Draws(extras | confined), Posterior(marginals)), ", ".join(confined)


def assign_modes_by_chain(shape):
    return np.broadcast_to(np.arange(shape[0])[:, None] % 2, shape)


@pytest.mark.parametrize(
    "build",
    [
        build_opposite_correlations,
        build_parity,
        build_sign_parity,
        build_sum_modulo_three,
        build_checkerboard,
    ],
)
@pytest.mark.parametrize("shape", [(2, 1500), (4, 1000), (24, 200)])
def test_chains_confined_to_joint_modes_are_inconclusive(build, shape):
    mixed, _ = judge_modes(build, np.random.default_rng(0).integers(0, 2, shape))
    assert mixed.verdict == "agree"
    confined, names = judge_modes(build, assign_modes_by_chain(shape))
    assert confined.verdict == "inconclusive"
    assert f"the chains differ in the joint distribution of {names};" in confined.reason


@pytest.mark.parametrize(
    ("build", "extra_count"),
    [(build_opposite_correlations, 40), (build_parity, 40), (build_sign_parity, 20)],
)
def test_confined_unknowns_are_found_among_many(build, extra_count):
    confined, names = judge_modes(build, assign_modes_by_chain((4, 500)), extra_count)
    assert f"joint distribution of {names};" in confined.reason


def test_a_single_chain_that_changes_mode_once_is_inconclusive():
    confined, _ = judge_modes(build_parity, assign_modes_by_chain((2, 1000)).reshape(1, -1))
    assert "the two halves of the chain differ" in confined.reason


def test_confined_chains_are_no_reference():
    z = np.random.default_rng(0).normal(size=(3, 4, 1000))
    (a, b), _ = build_opposite_correlations(z, assign_modes_by_chain((4, 1000)))
    assert "joint distribution of a, b" in as_posterior(Draws({"a": a, "b": b})).failure
    assert not as_posterior(Draws({"a": a, "b": z[1]})).failure


@pytest.mark.parametrize("cut_counts", [[1, 2, 0], [7, 7, 7]])
def test_the_transform_matches_parities_summed_one_by_one(cut_counts):
    rng = np.random.default_rng(0)
    code = interactions.StateCode.from_cuts(range(3), [np.arange(n) for n in cut_counts])
    states = code.encode_states([rng.integers(0, n + 1, 50, np.uint16) for n in cut_counts])
    weights = rng.random(50)
    signs = [
        [(-1) ** int(x & mask).bit_count() for x in states] for mask in range(code.state_count)
    ]
    (sums,) = code.sum_interactions(states, np.zeros(50, int), weights)
    assert sums == approx(np.array(signs) @ weights)


def test_groups_cover_the_documented_subsets():
    groups = [set(group) for group in interactions.list_groups(50)]
    subsets = [*combinations(range(32), 3), *(range(start, start + 9) for start in range(42))]
    assert all(any(group.issuperset(subset) for group in groups) for subset in subsets)
    assert max(map(len, groups)) == interactions.STATE_BITS
