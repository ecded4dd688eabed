"""Every pair is tested or named as untested, and a printed correlation is Spearman's."""

import re

import numpy as np
import pytest
from pytest import approx
from scipy import special, stats

import bayesbook
from bayesbook.analytic.posterior import Points, Posterior
from bayesbook.comparisons.verdict import coverage, screening
from bayesbook.comparisons.verdict.draws import Draws
from bayesbook.comparisons.verdict.judgement import judge

SHAPE = (4, 1000)


def build_independent(marginals):
    def draw_points(rng, size):
        return Points.equal({k: x.rvs(size, random_state=rng) for k, x in marginals.items()})

    return Posterior(marginals, joint=draw_points)


def copy_ranks(source, target):
    """Return the values of `target`, permuted into the rank order of `source`."""
    return np.sort(target, None)[source.ravel().argsort().argsort()].reshape(target.shape)


def build_hierarchy(group_count):
    y = np.random.default_rng(1).normal(0, 2, group_count)
    table = {"site": [f"s{i:03}" for i in range(group_count)], "y": y, "se": np.ones(group_count)}
    exact = bayesbook.exact("hierarchical-normal", table, y="y", se="se", by="site").posterior
    points = exact.draw(np.random.default_rng(2), 2000)
    return exact, {label: points[label].reshape(4, -1) for label in exact.marginals}


@pytest.mark.long
def test_dependence_between_any_two_groups_of_a_hierarchy_is_detected():
    exact, draws = build_hierarchy(240)
    assert judge(Draws(draws), exact).verdict == "agree"
    draws["theta[s239]"] = copy_ranks(draws["theta[s151]"], draws["theta[s239]"])
    assert "of theta[s151] and theta[s239] is 1.00" in judge(Draws(draws), exact).reason


def test_pairs_beyond_the_limit_are_named(monkeypatch):
    exact, draws = build_hierarchy(8)
    assert "not tested" not in judge(Draws(draws), exact).reason
    draws["theta[s007]"] = copy_ranks(draws["theta[s000]"], draws["theta[s007]"])
    assert judge(Draws(draws), exact).verdict == "disagree"
    monkeypatch.setattr(coverage, "MAX_JOINT_UNKNOWNS", 7)
    expected = "pairs that include the 3 unknowns from theta[s005] to theta[s007] were not tested"
    assert expected in judge(Draws(draws), exact).reason


def test_dependence_that_the_reference_does_not_state_is_named():
    z = np.random.default_rng(0).normal(size=(*SHAPE, 3))
    draws = {"v": z[..., :2], "w": z[..., 2]}
    vector = stats.multivariate_normal([0, 0])
    reason = bayesbook.check(draws, {"v": vector, "w": stats.norm()}).reason
    assert "dependence between (v[0], v[1]), w was not tested" in reason
    assert "not tested" not in bayesbook.check({"v": draws["v"]}, {"v": vector}).reason


def test_dependence_between_independent_groups_is_detected():
    table = {"y": [3, 0, 2, 5], "arm": list("aabb")}
    exact = bayesbook.exact("gamma-poisson", table, y="y", by="arm")
    points = exact.posterior.draw(np.random.default_rng(0), 4000)
    draws = {label: points[label].reshape(SHAPE) for label in ("rate[a]", "rate[b]")}
    assert bayesbook.check(draws, exact).verdict == "agree"
    draws["rate[b]"] = copy_ranks(draws["rate[a]"], draws["rate[b]"])
    findings = bayesbook.check(draws, exact).findings
    assert any("rank correlation of rate[a] and rate[b]" in each["text"] for each in findings)


def test_a_precise_small_gap_is_not_hidden_by_noisy_wide_ones(ar1):
    draws = {f"slow{i}": ar1(i, 0.96, (4, 10_000)) for i in range(14)}
    draws |= {"a": ar1(20, 0, (4, 10_000)), "b": ar1(21, 0, (4, 10_000))}
    exact = build_independent(dict.fromkeys(draws, stats.norm()))
    assert not any(each.alarm for each in judge(Draws(draws), exact).findings)
    draws["b"] = 0.045 * draws["a"] + np.sqrt(1 - 0.045**2) * draws["b"]
    gaps = abs(np.triu(np.corrcoef([x.ravel() for x in draws.values()]), 1))
    assert (gaps > gaps[-2, -1]).sum() >= 5, "five raw gaps are wider"
    alarms = [each for each in judge(Draws(draws), exact).findings if each.alarm]
    assert ("a", "b") in [each.labels for each in alarms]


def test_batch_variances_match_the_variance_of_batch_means():
    table = np.random.default_rng(0).normal(3, 1, (32, 7))
    estimates = screening.estimate_means(table / 32, np.full(32, 1 / 32))
    assert estimates.means == approx(table.mean(axis=0))
    assert estimates.variances == approx(table.var(axis=0) / 32)


@pytest.mark.parametrize("rho", [1, 0.6, -1])
@pytest.mark.parametrize(
    "marginal",
    [stats.bernoulli(0.5), stats.bernoulli(0.2), stats.binom(2, 0.5), stats.poisson(2), stats.t(3)],
)
def test_a_printed_rank_correlation_is_spearmans(marginal, rho):
    z = np.random.default_rng(0).normal(size=(2, *SHAPE))
    a, b = marginal.ppf(special.ndtr([z[0], rho * z[0] + np.sqrt(1 - rho**2) * z[1]]))
    exact = build_independent({"a": marginal, "b": marginal})
    claims = [each.claim for each in judge(Draws({"a": a, "b": b}), exact).findings]
    printed = [float(m[1]) for k in claims if (m := re.search(r"correlation.* is (\S+),", k))]
    # Two printed decimals, and ranks from the exact marginal in place of the sample's.
    assert printed[0] == approx(stats.spearmanr(a.ravel(), b.ravel()).statistic, abs=0.015)
    assert max(map(abs, printed)) <= 1


@pytest.mark.parametrize("bit_count", [3, 6])
def test_a_parity_constraint_in_all_chains_disagrees(bit_count):
    bits = np.random.default_rng(0).integers(0, 2, (bit_count + 1, *SHAPE)).astype(float)
    draws = {f"b{i}": each for i, each in enumerate(bits)}
    exact = build_independent(dict.fromkeys(draws, stats.bernoulli(0.5)))
    assert judge(Draws(draws), exact).verdict == "agree"
    judgement = judge(Draws(draws | {"b0": bits[1:-1].sum(axis=0) % 2}), exact)
    assert judgement.verdict == "disagree"
    assert f"states of {', '.join([*draws][:-1])} holds 0.0% of the draws" in judgement.reason


def test_rare_third_value_of_a_two_valued_unknown_raises_no_alarm():
    def draw_counts(rng, size):
        first = rng.choice(3, size, p=[0.51, 0.4898, 0.0002])
        return {"a": first, "b": first + rng.integers(0, 3, size), "c": rng.poisson(2 + first)}

    rng = np.random.default_rng(0)
    reference = draw_counts(rng, (4, 10_000))
    verdicts = {bayesbook.check(draw_counts(rng, (4, 500)), reference).verdict for _ in range(6)}
    assert verdicts == {"agree"}
