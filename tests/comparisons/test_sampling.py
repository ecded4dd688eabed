"""How slowly chains mix, which decides whether they are run again for longer."""

import arviz as az
import numpy as np
import pytest
from pytest import approx
from scipy import signal

from bayesbook.comparisons.sampling import SLOW_MIXING, _efficiency


def chains(rho):
    noise = np.random.default_rng(0).normal(size=(4, 11_000))
    return signal.lfilter([1], [1, -rho], noise, axis=1)[:, 1000:]


@pytest.mark.parametrize("rho", [0, 0.6, 0.9, 0.98])
def test_the_efficiency_is_arvizs_at_the_worst_of_three_quantiles(rho):
    draws = chains(rho)
    ess = min(az.ess(draws, method="quantile", prob=p) for p in (0.05, 0.5, 0.95))
    assert _efficiency(draws) == approx(ess / draws.size, rel=0.2)


def test_a_chain_that_stands_apart_mixes_slowly_and_a_constant_does_not():
    assert _efficiency(chains(0) + np.c_[[0, 0, 2, 0]]) < SLOW_MIXING / 10
    assert _efficiency(np.full((4, 1000), 0.1)) == 1
