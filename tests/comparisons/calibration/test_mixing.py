import numpy as np
import pytest
from arviz_stats.base import array_stats
from scipy.signal import lfilter

from bayesbook.comparisons.calibration.mixing import effective_sizes, least_ess


@pytest.mark.parametrize("length", [20, 311, 312, 2496])
def test_effective_sizes_are_those_of_arviz(length):
    rng = np.random.default_rng(length)
    chains = [lfilter([1], [1, -r], rng.normal(size=length)) for r in np.linspace(-0.95, 1, 40)]
    chains += [np.zeros(length), 1.0 * (rng.random(length) < 0.05)]
    expected = [float(array_stats.ess(chain[None], method="mean")) for chain in chains]
    assert effective_sizes(np.array(chains)) == pytest.approx(expected, rel=1e-9)


def test_a_chain_whose_spread_drifts_has_a_small_ess():
    noise = np.random.default_rng(0).normal(size=(2, 1000))
    assert least_ess(noise) > 700
    assert least_ess(noise * [np.ones(1000), np.geomspace(0.01, 100, 1000)]) < 20
