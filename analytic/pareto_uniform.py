"""The top, theta, of Uniform(0, theta), under a Pareto prior.

The likelihood is theta^−n above the largest observation and 0 below, so under any prior the
posterior has a hard edge there.
"""

import numpy as np
from scipy import stats

from bayesbook.analytic.bounds import POSITIVE, Bounds
from bayesbook.analytic.errors import InputError
from bayesbook.analytic.posterior import Posterior
from bayesbook.analytic.priors.base import Prior
from bayesbook.analytic.priors.composite import components
from bayesbook.analytic.priors.distributions import Frozen, MixtureDistribution
from bayesbook.analytic.priors.families import Pareto
from bayesbook.analytic.priors.improper import Jeffreys, PowerLaw
from bayesbook.analytic.priors.model_prior import Priors
from bayesbook.analytic.rows import Array
from bayesbook.analytic.solvers.quadrature import tabulate
from bayesbook.analytic.summaries import Maximum
from bayesbook.analytic.unknowns import Unknown, Values, each_row

UNKNOWNS = [Unknown("theta", Jeffreys(), POSITIVE, jeffreys=Jeffreys())]


def update(prior: Pareto | PowerLaw, data: Maximum) -> Pareto:
    """Pareto(α, m) becomes Pareto(α + n, max(m, largest y)).

    Jeffreys' 1/theta is the limit Pareto(0, 0), and a flat prior is Pareto(−1, 0).

    >>> update(Pareto(2, 1), Maximum(largest=5, n=6))
    Pareto(alpha=8.0, m=5.0)
    """
    alpha, m = (prior.alpha, prior.m) if isinstance(prior, Pareto) else (-prior.power - 1, 0)
    return Pareto(alpha + data.n, max(m, data.largest))


def predictive(theta: Pareto, x: Array) -> MixtureDistribution:
    """A new value is uniform below m, or with probability 1/(α + 1) sets a record, as a Pareto."""
    m = each_row(theta.m, x)
    parts = [stats.uniform(0, m), stats.pareto(theta.alpha, scale=m)]
    return MixtureDistribution(np.array([theta.alpha, 1]) / (theta.alpha + 1), parts)


def solve(priors: Priors, data: Maximum) -> Posterior | None:
    prior = priors["theta"]
    if isinstance(prior, Pareto | PowerLaw):
        theta = update(prior, data)
        # Bayes' rule holds at any theta, so it gives the evidence: likelihood × prior / posterior.
        log_evidence = log_joint(prior, data, np.array(theta.m)) - theta.logpdf(theta.m)
        return Posterior({"theta": theta}, float(log_evidence), lambda x: predictive(theta, x))
    if all(isinstance(part, Pareto) for _, part in components(prior)):
        return None  # each component has the closed form
    return by_quadrature(prior, data)


def by_quadrature(prior: Prior, data: Maximum) -> Posterior:
    """From the edge upwards. The likelihood falls by a factor of e within 1/n of the edge."""
    lower, upper = prior.support()
    bounds = Bounds(max(lower, data.largest), upper)
    landmarks = np.r_[prior.landmarks(), bounds.lower * (1 + 4.0 ** np.arange(-1, 4) / data.n)]
    theta = tabulate(lambda x: log_joint(prior, data, x), bounds, landmarks)
    if theta.failure:
        return Posterior.none(theta.failure)
    return Posterior({"theta": theta}, theta.log_total, reference="quadrature")


def require_proper(priors: Priors, data: Maximum) -> None:
    prior, remedy = priors["theta"], 'such as --prior "theta=Pareto(2, {:g})"'
    remedy = remedy.format(data.largest or 1)
    lower, upper = prior.support()
    if lower < data.largest and upper <= data.largest:
        raise InputError(
            f"theta must be above every observation, but its prior ends at {upper:g} and the "
            f"largest is {data.largest:g}; give one that reaches higher, {remedy}"
        )
    if isinstance(prior, PowerLaw) and (not data.largest or data.n <= prior.power + 1):
        cause = "one observation is too few" if data.largest else "every observation is 0"
        raise InputError(
            f"the posterior is improper under theta={prior}, as {cause}; add rows, or give a "
            f"proper prior {remedy}"
        )


def log_likelihood(values: Values, data: Maximum) -> Array:
    """−n log θ, where θ is at least the largest observation."""
    theta = values["theta"]
    return np.where(theta >= data.largest, -data.n * np.log(theta), -np.inf)


def log_joint(prior: Prior, data: Maximum, theta: Array) -> Array:
    return np.asarray(log_likelihood({"theta": theta}, data) + prior.logpdf(theta))


def observation(values: Values, x: Array) -> Frozen:
    return stats.uniform(0, values["theta"])
