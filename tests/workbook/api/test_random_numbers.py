"""Draws repeat, and those of different problems are independent."""

import numpy as np
import pytest
from pytest import approx
from scipy import integrate, stats

import bayesbook


@pytest.mark.parametrize("route", [bayesbook.exact, bayesbook.compare])
def test_the_chance_that_one_rate_exceeds_another(route):
    low, high = (
        route("gamma-poisson", y).idata["posterior"]["rate"].values for y in ([3, 4], [5, 4])
    )
    a, b = stats.gamma(7.5, scale=0.5), stats.gamma(9.5, scale=0.5)
    chance = integrate.quad(lambda x: b.pdf(x) * a.cdf(x), 0, np.inf)[0]
    assert (high > low).mean() == approx(chance, abs=4 * 0.5 / np.sqrt(4000))


@pytest.mark.parametrize(
    "scenario", ["beta-bernoulli", "coin-bias", "linear-regression", "logistic-regression"]
)
def test_exact_draws_repeat_follow_their_seed_and_pass_the_verdict(scenario):
    first, again = (bayesbook.exact(scenario) for _ in range(2))
    assert first.idata.equals(again.sample(1000, chains=4, seed=0))
    other = first.sample(2500, chains=2, seed=1)
    assert (other["posterior"].sizes["chain"], other["posterior"].sizes["draw"]) == (2, 2500)
    assert not other.equals(first.sample(2500, chains=2, seed=2))
    assert scenario == "coin-bias" or bayesbook.check(other, first)


def test_only_a_result_that_agrees_is_true():
    z = np.random.default_rng(0).normal(size=(4, 1000))
    results = [bayesbook.check({"x": each}, {"x": stats.norm()}) for each in (z, z + 1, z[:, :30])]
    assert [(each.verdict, bool(each)) for each in results] == [
        ("agree", True),
        ("disagree", False),
        ("inconclusive", False),
    ]


def test_every_public_name_can_be_imported():
    assert all(getattr(bayesbook, name) for name in bayesbook.__all__)


@pytest.mark.parametrize("route", [bayesbook.exact, bayesbook.compare])
def test_groups_that_tie_in_their_counts_are_independent_too(route):
    a, b = (route("beta-bernoulli", y).idata.posterior["theta"].values for y in ("HHTT", "THTH"))
    assert (b > a).mean() == approx(0.5, abs=4 * 0.5 / np.sqrt(4000))
