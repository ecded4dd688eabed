"""Joint tests, on references of every kind."""

import numpy as np
import pytest
from scipy import stats

from bayesbook.analytic.posterior import Points, Posterior
from bayesbook.comparisons.verdict.draws import Draws
from bayesbook.comparisons.verdict.judgement import judge


def closed_form(model, k, marginals):
    return Posterior(marginals, joint=lambda rng, n: Points.equal(model(rng.normal(size=(k, n)))))


@pytest.mark.parametrize(("weights", "df", "order"), [(1, 40, 1), (1, 40, -1), (25, 800, 1)])
def test_weights_whose_spread_ignores_sigma_disagree(weights, df, order):
    def model(z):
        sigma = np.sqrt(df / np.random.default_rng(z.size).chisquare(df, z.shape[1:]))
        return {f"w{i}": sigma * each for i, each in enumerate(z)} | {"sigma": sigma}

    marginals = {f"w{i}": stats.t(df) for i in range(weights)}
    marginals["sigma"] = stats.gengamma(df / 2, -2, scale=np.sqrt(df / 2))
    exact = closed_form(model, weights, marginals)
    draws = dict(
        [*model(np.random.default_rng(0).normal(size=(weights, 4, 4000))).items()][::order]
    )
    assert judge(Draws(draws), exact).verdict == "agree"
    wrong = judge(Draws(draws | {"sigma": draws["sigma"][::-1]}), exact)
    assert wrong.verdict == "disagree"
    assert "with the rank of sigma" in wrong.reason


def test_rounding_does_not_count_against_a_close_correlation(ar1):
    def model(z):
        return {"a": z[0], "b": 0.999 * z[0] + np.sqrt(1 - 0.999**2) * z[1]}

    draws = model([ar1(seed, 0, (4, 50_000)) for seed in (0, 1)])
    rounded = {label: (x * 4.5).round() / 4.5 for label, x in draws.items()}
    exact = closed_form(model, 2, dict.fromkeys("ab", stats.norm()))
    assert judge(Draws(rounded), exact).verdict == "agree"


def with_deterministics(z):
    return {
        "a": z[0],
        "copy": z[0],
        "b": z[1],
        "sum": z[0] + z[1],
        "constant": 0 * z[0] + 3,
        "one": np.sin(z[0]) ** 2 + np.cos(z[0]) ** 2,
        "flag": 1.0 * (z[1] > 1),
        "count": np.floor(np.exp(z[2] / 2)),
        "positive part": np.maximum(z[2], 0),
        "near": z[0] + 0.02 * z[3],
    }


def test_collinear_constant_and_discrete_unknowns_are_judged(ar1, weighted):
    exact = weighted(with_deterministics, 4, 30_000)
    right = with_deterministics(z := [ar1(seed) for seed in range(4)])
    assert judge(Draws(right), exact).verdict == "agree"
    for label, wrong in (
        ("near", z[0] + 0.023 * z[3]),
        ("flag", 1.0 * (z[1] > 0.8)),
        ("constant", 0 * z[0] + 3.5),
        ("copy", z[0][::-1]),
    ):
        judgement = judge(Draws(right | {label: wrong}), exact)
        assert judgement.verdict == "disagree"
        assert any(label in each.labels for each in judgement.findings if each.alarm)


def test_many_unknowns_do_not_overfit_a_small_reference(weighted):
    def model(z):
        return {f"z{i}": each for i, each in enumerate(z)}

    draws = model(np.random.default_rng(0).normal(size=(150, 4, 500)))
    judgement = judge(Draws(draws), weighted(model, 150, 2500))
    spreads = [f.difference for f in judgement.findings if "its exact spread" in f.claim]
    assert judgement.verdict == "agree"
    assert abs(np.mean(spreads[-50:])) < 0.015  # judged on the fitted points, it is 0.05
