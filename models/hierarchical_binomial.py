"""Group rates from one Beta population, as a PyMC model."""

import pymc as pm
import pytensor.tensor as pt

from bayesbook.analytic.bounds import UNIT
from bayesbook.analytic.priors.model_prior import Priors
from bayesbook.analytic.rows import Array, Rows
from bayesbook.analytic.summaries import GroupFlips
from bayesbook.models.sampler.placing import apart, place
from bayesbook.models.variables import Tensor, observed, unknown


def textbook(group: Array, successes: Array, trials: Array) -> pm.Model:
    with pm.Model() as model:
        mu = pm.Beta("mu", 2, 2)
        kappa = pm.LogNormal("kappa", 3, 1)
        theta = pm.Beta("theta", mu * kappa, (1 - mu) * kappa, shape=len(set(group)))
        pm.Binomial("y", trials, theta[group], observed=successes)
    return model


def plain(priors: Priors, rows: Rows) -> pm.Model:
    """The same under any priors."""
    with pm.Model(coords={"group": rows.groups}) as built:
        mu, kappa = unknown("mu", priors), unknown("kappa", priors)
        theta = pm.Beta("theta", mu * kappa, (1 - mu) * kappa, dims="group")
        pm.Binomial("y", rows.column("trials"), theta[rows.group], observed=rows.y)
    return built


def model(priors: Priors, data: GroupFlips) -> pm.Model:
    """The same density from each group's totals, with every log-odds in units that suit it.

    NUTS samples z. Its units follow kappa in a group with few trials, and the data in one with
    many. So there is no funnel, whichever kind the groups are.
    """
    with pm.Model(coords={"group": priors.unknowns[-1].elements}) as built:
        heads, tails, log_orderings = observed(data, "heads", "tails", "log_orderings")

        kappa = unknown("kappa", priors)
        if priors["mu"].support() == UNIT:
            _standardise_mu(priors, heads, tails, (kappa + 1) / (kappa + heads + tails))
        mu = unknown("mu", priors)
        alpha, beta = mu * kappa, (1 - mu) * kappa

        z = pm.Flat("_z", shape=len(data.heads))
        log_odds, log_jacobian = _log_odds(z, alpha + heads, beta + tails)
        pm.Potential("jacobian", log_jacobian)

        # In logs, as theta itself can round to 0 or 1. This is the Beta's density of the log-odds.
        log_p, log_q = -pt.softplus(-log_odds), -pt.softplus(log_odds)
        pm.Deterministic("theta", pt.exp(log_p), dims="group")
        log_beta = pt.gammaln(alpha) + pt.gammaln(beta) - pt.gammaln(kappa)
        pm.Potential("population", (alpha * log_p + beta * log_q - log_beta).sum())
        pm.Potential("flips", (heads * log_p + tails * log_q).sum() + log_orderings)
    return built


def _log_odds(z: Tensor, a: Tensor, b: Tensor) -> tuple[Tensor, Tensor]:
    """A map that takes z of size about 1 to roughly the log-odds of Beta(a, b); its log Jacobian.

    A small a or b makes an exponential tail of length 1/a or 1/b, which a softplus supplies.
    """
    width = pt.sqrt(1 / (a + 1) + 1 / (b + 1))
    log_odds = pt.log(a / b) + width * z - pt.softplus(-z) / a + pt.softplus(z) / b
    return log_odds, pt.log(width + pt.sigmoid(-z) / a + pt.sigmoid(z) / b).sum()


def _standardise_mu(priors: Priors, heads: Tensor, tails: Tensor, discounts: Tensor) -> None:
    """Add mu likewise. A group's flips are alike, so each tells less of mu than a new group's."""
    centre, width = priors["mu"].bulk
    flips = max(centre * (1 - centre) / width**2, 1)  # as many as the prior is worth
    a = pm.Data("prior_heads", max(flips * centre, 0.5)) + (discounts * heads).sum()
    b = pm.Data("prior_tails", max(flips * (1 - centre), 0.5)) + (discounts * tails).sum()
    log_odds, log_jacobian = _log_odds(pm.Flat("_mu"), a, b)
    alone = apart(priors, "mu")
    place(alone, {alone.value_vars[0]: log_odds}, log_jacobian, "mu")
