"""The rate of Poisson counts, as a PyMC model."""

import pymc as pm

from bayesbook.analytic.priors.model_prior import Priors
from bayesbook.analytic.rows import Array, Rows
from bayesbook.analytic.summaries import Counts
from bayesbook.models.variables import observed, unknown, with_priors


def textbook(counts: Array, exposure: Array | int = 1) -> pm.Model:
    with pm.Model() as model:
        rate = pm.Gamma("rate", alpha=2, beta=0.5)
        pm.Poisson("y", exposure * rate, observed=counts)
    return model


def plain(priors: Priors, rows: Rows) -> pm.Model:
    """The same under any prior."""
    return with_priors(textbook(rows.y, rows.column("exposure")), priors)


def model(priors: Priors, counts: Counts) -> pm.Model:
    """The same density from the counts' total, which is Poisson(n · rate)."""
    with pm.Model() as built:
        total, n, log_allocation = observed(counts, "total", "n", "log_allocation")

        rate = unknown("rate", priors)
        pm.Poisson("counts", mu=n * rate, observed=total)
        pm.Potential("allocation", log_allocation)  # how the total is spread says nothing of rate
    return built
