"""The top of a uniform distribution, as a PyMC model.

Below the largest observation the density is 0, and NUTS diverges when it runs into such a wall.
So it samples the log of theta's distance from that edge.
"""

from math import isinf

import pymc as pm
from pymc.distributions.transforms import Interval

from bayesbook.analytic.priors.composite import Restricted
from bayesbook.analytic.priors.model_prior import Priors
from bayesbook.analytic.rows import Array, Rows
from bayesbook.analytic.summaries import Maximum
from bayesbook.models.variables import Tensor, observed, unknown


def textbook(y: Array) -> pm.Model:
    edge = max(y.max(), 1)
    with pm.Model() as model:
        above = {"default_transform": Interval(edge, None), "initval": 2 * edge}
        theta = pm.Pareto("theta", alpha=2, m=1, **above)
        pm.Uniform("y", 0, theta, observed=y)
    return model


def plain(priors: Priors, rows: Rows) -> pm.Model:
    """The same under any prior."""
    with pm.Model() as built:
        pm.Uniform("y", 0, _above_edge(priors, Maximum.of(rows)), observed=rows.y)
    return built


def model(priors: Priors, data: Maximum) -> pm.Model:
    """The same density from two numbers: above the edge, each observation contributes 1/theta."""
    with pm.Model() as built:
        (n,) = observed(data, "n")
        pm.Potential("rows", -n * pm.math.log(_above_edge(priors, data)))
    return built


def _above_edge(priors: Priors, data: Maximum) -> Tensor:
    """theta with its prior. Chains start 1/n above the edge, whatever the data's units."""
    prior = Restricted(priors["theta"], lower=data.largest)
    theta, (edge, top) = unknown("theta", priors.replaced(theta=prior)), prior.support()
    if start := edge / data.n:
        built = pm.modelcontext(None)
        (distance,) = built.free_RVs  # from the edge; under a top, as a share of the way there
        built.set_initval(distance, start if isinf(top) else min(start / (top - edge), 0.5))
    return theta
