"""A model's own simulations follow its density, transforms included. Nothing here is compiled."""

import numpy as np
import pymc as pm
import pytest
from scipy import stats

from bayesbook.comparisons.calibration.simulation import stream
from bayesbook.comparisons.calibration.source import Source

ORDERED = {"transform": pm.distributions.transforms.ordered}


def simulations(model, size=400):
    source = Source(model, None)
    made = [source(stream(0, run)) for run in range(size)]
    return {name: np.array([each[name] for each in made]) for name in made[0]}


def follows(values, cdf):
    return stats.kstest(values, cdf).pvalue > 1e-3


def test_many_exchangeable_elements_are_order_statistics():
    with pm.Model() as model:
        c = pm.Normal("c", shape=12, initval=np.arange(12), **ORDERED)
        pm.Normal("y", c, 0.1, observed=np.zeros(12))
    made = simulations(model)
    assert follows(stats.norm.cdf(made["c"][:, 2]), stats.beta(3, 10).cdf)
    assert follows((made["y"] - made["c"]).ravel(), stats.norm(0, 0.1).cdf)


def test_unlike_elements_are_conditioned_on_their_order_and_not_sorted():
    with pm.Model() as model:
        c = pm.Normal("c", [2, 0], initval=[0, 1], **ORDERED)
        pm.Normal("y", c, observed=[0, 0])
    gaps = np.diff(simulations(model)["c"]).ravel()
    assert follows(gaps, stats.truncnorm(2 / 2**0.5, np.inf, -2, 2**0.5).cdf)
    assert not follows(gaps, stats.foldnorm(2 / 2**0.5, 0, 2**0.5).cdf)


def test_the_order_conditions_a_parent_too():
    with pm.Model() as model:
        gap = pm.Normal("gap")
        c = pm.Normal("c", gap * np.array([0, 1]), 0.5**0.5, initval=[0, 1], **ORDERED)
        pm.Normal("y", c, observed=[0, 0])
    # p(gap) ∝ φ(gap) Φ(gap)
    assert follows(simulations(model)["gap"], stats.skewnorm(1).cdf)


def test_a_bound_follows_its_unknown_and_censoring_clips():
    with pm.Model() as model:
        top = pm.Gamma("top", 2, 1)
        u = pm.Uniform("u", 0, top)
        pm.Censored("y", pm.Normal.dist(u, 1), lower=None, upper=1, observed=[1.0, 0])
    made = simulations(model)
    assert follows(made["u"], stats.expon.cdf)
    assert made["y"].max() == 1


def test_an_imputed_value_is_drawn_with_the_rest_of_its_row():
    with pm.Model() as model, pytest.warns(pm.exceptions.ImputationWarning):
        pm.MvNormal("y", [0, 0], [[1, 0.9], [0.9, 1]], observed=np.array([1, np.nan]))
    made = simulations(model)
    residuals = made["y_unobserved"] - 0.9 * made["y_observed"]
    assert follows(residuals.ravel(), stats.norm(0, 0.19**0.5).cdf)
