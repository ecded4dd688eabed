"""The rate of Poisson counts, under a Gamma prior."""

import numpy as np
from scipy import special, stats

from bayesbook.analytic.bounds import POSITIVE
from bayesbook.analytic.posterior import Posterior
from bayesbook.analytic.priors.distributions import Frozen
from bayesbook.analytic.priors.families import Gamma
from bayesbook.analytic.priors.gamma_form import GammaForm
from bayesbook.analytic.priors.improper import JeffreysRate
from bayesbook.analytic.priors.model_prior import Priors
from bayesbook.analytic.rows import Array
from bayesbook.analytic.summaries import Counts
from bayesbook.analytic.unknowns import Unknown, Values, each_row

UNKNOWNS = [Unknown("rate", JeffreysRate(), POSITIVE, jeffreys=JeffreysRate())]


def update(prior: Gamma | GammaForm, counts: Counts) -> Gamma:
    """Gamma(α, β) becomes Gamma(α + Σ y, β + n), where n is the rows, or their total exposure.

    Jeffreys' prior is the limit Gamma(½, 0).

    >>> update(Gamma(2, 0.5), Counts(total=10, n=4, log_factorials=7.3))
    Gamma(alpha=12.0, beta=4.5)
    """
    return Gamma(prior.alpha + counts.total, prior.beta + counts.n)


def solve(priors: Priors, counts: Counts) -> Posterior | None:
    """The evidence is a ratio of Gamma integrals, and the next count is negative binomial."""
    if (prior := GammaForm.of(priors["rate"])) is None:
        return None
    rate = update(prior, counts)
    return Posterior(
        {"rate": rate},
        prior.log_integral(counts.total, counts.n) - counts.log_factorials,
        predictive=lambda x, exposure=1: stats.nbinom(
            each_row(rate.alpha, x), rate.beta / (rate.beta + exposure)
        ),
    )


def log_likelihood(values: Values, counts: Counts) -> Array:
    """Σ y · log rate − n · rate − Σ log y!."""
    rate = values["rate"]
    return np.asarray(special.xlogy(counts.total, rate) - counts.n * rate - counts.log_factorials)


def observation(values: Values, x: Array, exposure: Array | int = 1) -> Frozen:
    return stats.poisson(exposure * values["rate"])


def least_squares(counts: Counts) -> Array:
    """The mean count, weighted by one over its standard error."""
    root = np.sqrt(counts.total + 0.5)
    return np.array([[counts.n / root, root]])
