"""The verdict on chains whose truth is known. `benchmarks/verdict_power.py` measures its rates."""

import re

import arviz as az
import numpy as np
import pytest
from pytest import approx
from scipy import signal, special, stats

import bayesbook

MARGINALS = {"normal": stats.norm(3, 2), "skewed": stats.gamma(2), "cauchy": stats.cauchy()}


def scores(seed, rho=0.5, shape=(4, 10_000)):
    """Stationary AR(1) chains with standard normal marginals."""
    noise = np.random.default_rng(seed).normal(size=shape)
    noise[:, 1:] *= np.sqrt(1 - rho**2)
    return signal.lfilter([1], [1, -rho], noise, axis=1)


def check(draws, exact=MARGINALS["normal"]):
    return bayesbook.check({"a": draws}, {"a": exact})


@pytest.mark.parametrize("rho", [-0.4, 0.5])
@pytest.mark.parametrize("name", MARGINALS)
def test_right_chains_agree_and_their_p_values_are_honest(name, rho):
    exact = MARGINALS[name]
    results = [check(exact.ppf(special.ndtr(scores(s, rho, (4, 2000)))), exact) for s in range(40)]
    assert {result.verdict for result in results} == {"agree"}
    for kind in ("location", "spread"):
        p_values = [f.p_value for r in results for f in r.judgement.findings if f.kind == kind]
        assert stats.kstest(p_values, "uniform").pvalue > 0.001


@pytest.mark.parametrize(
    ("spoil", "words"),
    [
        (lambda z: z + 0.05, "the mean of a is"),
        (lambda z: z * 0.97, "the sd of a is"),
        (lambda z: z * 1.03, "too large"),
        (lambda z: np.minimum(z, 2.6), "99.9% point"),
    ],
    ids=["shift", "narrow", "wide", "clipped"],
)
def test_small_faults_are_caught_and_named(spoil, words):
    results = [check(3 + 2 * spoil(scores(seed))) for seed in range(12)]
    assert sum(r.verdict == "disagree" and words in r.reason for r in results) >= 10


def test_the_stated_power_is_real():
    power = check(3 + 2 * scores(0, shape=(4, 1000))).judgement.power
    for spoil in (lambda z: z + power["shift"], lambda z: z * (1 + power["sd_error"])):
        verdicts = [check(3 + 2 * spoil(scores(s, shape=(4, 1000)))).verdict for s in range(40)]
        assert verdicts.count("disagree") >= 34


@pytest.mark.parametrize(
    ("draws", "cause"),
    [
        (scores(0, shape=(4, 50)), "effective draws"),
        (scores(0, shape=(4, 2)), "too short"),
        (scores(0) + [[0], [0], [0], [1]], "R-hat"),  # noqa: RUF005
        (np.where(scores(0) > 4, np.nan, scores(0)), "NaN"),
        (np.zeros((4, 1000)), "never move"),
        (np.tile(np.arange(4.0)[:, None], 1000), "never move"),
    ],
    ids=["short", "tiny", "r-hat", "nan", "constant", "stuck apart"],
)
def test_poor_draws_are_inconclusive(draws, cause):
    result = check(draws, stats.norm())
    assert result.verdict == "inconclusive"
    assert re.search(cause, result.reason)
    assert "Inconclusive" in repr(result)
    assert result.plot()


def test_one_divergence_rules_out_agreement():
    diverging = np.arange(40_000).reshape(4, -1) == 7
    idata = az.from_dict({"posterior": {"a": scores(0)}, "sample_stats": {"diverging": diverging}})
    assert bayesbook.check(idata, {"a": stats.norm()}).verdict == "inconclusive"


def test_chains_stuck_by_divergences_are_not_taken_for_interleaved_walkers():
    stuck = {"posterior": {"a": np.tile(scores(0, shape=(4, 50)), 200)}}
    diverging = {"sample_stats": {"diverging": np.ones((4, 10_000), bool)}}
    with_flags, without = (
        bayesbook.check(az.from_dict(stuck | flags), {"a": stats.norm()}).reason
        for flags in (diverging, {})
    )
    assert "walker" in without
    assert with_flags.startswith("40,000 draws diverged")


def test_one_impossible_draw_is_enough():
    draws = special.ndtr(scores(0))
    draws[2, 5] = 1.01
    assert "1 draws of a lie outside" in check(draws, stats.uniform()).reason


def test_rounding_is_not_held_against_the_draws():
    at_one = stats.beta(5.1, 0.1)
    assert check(at_one.rvs((4, 10_000), random_state=0), at_one).verdict == "agree"
    assert check(at_one.rvs((4, 10_000), random_state=0).astype("f4"), at_one).verdict != "disagree"
    for decimals, verdict in ((3, "agree"), (2, "inconclusive")):
        draws = np.round(299.85 + 0.008 * scores(0), decimals)
        assert check(draws, stats.norm(299.85, 0.008)).verdict == verdict


def test_discrete_draws_and_a_single_chain():
    draws = np.random.default_rng(0).poisson(3, 30_000)
    assert bayesbook.check({"a/b": draws}, {"a/b": stats.poisson(3)}).verdict == "agree"
    assert check(draws, stats.poisson(3.1)).verdict == "disagree"


@pytest.mark.parametrize("decimals", [15, 1], ids=["distinct", "tied"])
def test_the_summary_is_arvizs_in_any_units(decimals):
    draws = stats.gamma(2).ppf(special.ndtr(scores(0, shape=(4, 9999)))).round(decimals)
    idata = az.from_dict({"posterior": {"a": draws}})
    theirs = az.summary(idata, ci_prob=0.95, round_to="none")
    ours, tiny = check(draws).summary(), check(1e-20 * draws).summary()
    for column in theirs:
        assert ours[column].item() == approx(theirs[column].item(), rel=1e-4), column
    assert tiny["mcse_mean"].item() * 1e20 == approx(theirs["mcse_mean"].item())


def exact_draws(exact, seed):
    values = exact.posterior.points(np.random.default_rng(seed), 40_000).values
    return {label: column.reshape(4, -1) for label, column in values.items()}


def test_right_marginals_with_no_correlation_disagree():
    exact = bayesbook.exact("linear-regression")
    draws = exact_draws(exact, 0)
    assert bayesbook.check(draws, exact).verdict == "agree"
    result = bayesbook.check(draws | {"intercept": exact_draws(exact, 1)["intercept"]}, exact)
    assert result.verdict == "disagree"
    assert "rank correlation of intercept and weights[x] is" in result.reason


def test_dependence_without_correlation_is_tested_too():
    exact = bayesbook.exact("gaussian-gaussian", [1, 3, 2, 5, 4, 4, 2, 6])
    result = bayesbook.check(exact_draws(exact, 0) | {"mu": exact_draws(exact, 1)["mu"]}, exact)
    assert "distance from the median of mu with the rank of sigma" in result.reason


def test_a_ridge_that_is_a_tenth_too_thick_disagrees():
    x = np.arange(2000.0, 2020)
    exact = bayesbook.exact("linear-regression", x=x, y=np.sin(x), sigma=1)
    draws = exact_draws(exact, 0)
    across = draws["intercept"] + x.mean() * draws["weights[x]"] - np.sin(x).mean()
    result = bayesbook.check(draws | {"intercept": draws["intercept"] + 0.1 * across}, exact)
    assert "given intercept, weights[x] has 1.1" in result.reason


def test_other_programs_names():
    rng = np.random.default_rng(0)
    exact = bayesbook.exact("linear-regression", x=rng.normal(size=(30, 2)), y=rng.normal(size=30))
    ours = {label: draws[:, :1000] for label, draws in exact_draws(exact, 0).items()}
    a, b, c, sigma = ours.values()
    stan = {"beta": np.stack([a, b, c], axis=-1), "tau": sigma**-2}
    rename = {"beta[0]": "intercept", "beta": "weights", "tau": "precision"}
    bambi = {"Intercept": a, "x2": c, "x1": b, "sigma": sigma}
    named = az.from_dict(
        {"posterior": {"intercept": a, "weights": np.stack([c, b], axis=-1), "sigma": sigma}},
        dims={"weights": ["p"]},
        coords={"p": ["x2", "x1"]},
    )
    expected = bayesbook.check(ours, exact).summary()["mean"].to_list()
    for draws, names in ((stan, rename), (bambi, None), (named, None)):
        assert bayesbook.check(draws, exact, rename=names).summary()["mean"].to_list() == approx(
            expected
        )
    with pytest.raises(bayesbook.InputError, match=r'rename={"THEIRS": "intercept"}'):
        bayesbook.check(stan, exact)
    with pytest.raises(bayesbook.InputError, match="did you mean beta"):
        bayesbook.check(stan, exact, rename={"betas": "weights"})


def test_draws_of_the_coin_itself_are_judged_by_their_frequencies():
    exact = bayesbook.exact("coin-bias")
    for chance, verdict in ((0.602933, "agree"), (0.62, "disagree")):
        fair = np.random.default_rng(0).random((4, 10_000)) < chance
        assert bayesbook.check({"p_coin": np.stack([fair, ~fair], -1)}, exact).verdict == verdict


@pytest.mark.parametrize("reference", [{}, {"a": stats.norm}, {"a": stats.norm([0, 1])}, 3])
def test_a_bad_reference_is_refused(reference):
    with pytest.raises(bayesbook.InputError, match="reference"):
        bayesbook.check({"a": scores(0)}, reference)
