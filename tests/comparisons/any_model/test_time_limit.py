"""The time limit, on a simulated clock that only the density advances."""

from types import SimpleNamespace

import numpy as np
import pymc as pm
import pytensor
import pytensor.tensor as pt

import bayesbook
from bayesbook.analytic.solvers import budget
from bayesbook.comparisons.any_model import graphs

CLOCK = SimpleNamespace(seconds=0.0, monotonic=lambda: CLOCK.seconds)


@pytensor.wrap_py(itypes=[pt.dvector], otypes=[pt.dscalar])
def compute_slow_likelihood(x):
    CLOCK.seconds += 2
    return np.array(-abs(x).sum())


def test_slow_density_stops_within_one_evaluation_of_the_limit(monkeypatch):
    monkeypatch.setattr(budget, "time", CLOCK)
    monkeypatch.setattr(graphs, "time", CLOCK)
    with pm.Model() as model:
        pm.Potential("likelihood", compute_slow_likelihood(pm.Normal("x", shape=3)))
    result = bayesbook.exact(model, time_limit=25)
    assert 25 < CLOCK.seconds <= 25 + 2 + 2  # compiling makes one evaluation of its own
    assert "25 seconds ran out" in result.posterior.failure
