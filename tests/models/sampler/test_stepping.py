import numpy as np
import pymc as pm
from scipy import stats

from bayesbook.models.sampler.settings import Settings
from bayesbook.models.sampler.stepping import StepSampler


def test_a_chain_follows_its_own_data_and_no_earlier_chain():
    with pm.Model() as model:
        count, shift = pm.Poisson("count", 4), pm.Normal("shift")
        pm.Normal("y", count + shift, 1, observed=pm.Data("seen", 0.0))
    sampler, settings = StepSampler(model, [count]), Settings(1000, 1, 200)
    first, _, again = (sampler.run(settings, data={"seen": y}).draws["count"] for y in (9, -2, 9))
    assert np.array_equal(first, again)
    k = np.arange(40)
    mean = np.average(k, weights=stats.poisson.pmf(k, 4) * stats.norm.pdf(9, k, 2**0.5))
    assert abs(first.mean() - mean) < 0.6  # 4 standard errors at an ESS of 75
