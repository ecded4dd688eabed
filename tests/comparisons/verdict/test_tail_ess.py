"""`ess_tail` follows the interval as ArviZ's does, and the verdict does not."""

import arviz as az
import numpy as np
import pytest
from pytest import approx
from scipy import special, stats

import bayesbook


@pytest.mark.parametrize("kind", ["eti", "hdi"])
def test_tail_ess_follows_the_interval_and_the_verdict_does_not(ar1, kind):
    draws = stats.beta(9, 5).ppf(special.ndtr(ar1(0, 0.7, (4, 1000))))
    reasons, sizes = set(), set()
    for prob in (0.5, 0.89, 0.99):
        priors = {"theta": "Beta(2, 2)"}
        exact = bayesbook.exact(
            "beta-bernoulli", [1] * 7 + [0] * 3, priors=priors, prob=prob, interval=kind
        )
        result = bayesbook.check({"theta": draws}, exact)
        expected = az.summary(result.idata, ci_prob=prob, ci_kind=kind, round_to="none")
        assert result.summary()["ess_tail"].item() == approx(expected["ess_tail"].item())
        reasons.add(result.reason)
        sizes.add(expected["ess_tail"].item())
    assert (len(reasons), len(sizes)) == (1, 3)


def test_a_reason_quotes_only_an_ess_of_the_table(ar1):
    slow = bayesbook.check({"a": ar1(0, 0.9, (4, 500))}, {"a": stats.norm()})
    assert f"only {slow.summary()['ess_bulk'].item():.0f} effective draws" in slow.reason
    signs = np.random.default_rng(0).choice([-1, 1], (4, 1000))
    slow_tails = bayesbook.check({"a": signs * ar1(0, 0.995, (4, 1000))}, {"a": stats.norm()})
    assert slow_tails.summary()["ess_bulk"].item() > 400
    assert "too few effective draws at its 11% or 89% quantile" in slow_tails.reason
