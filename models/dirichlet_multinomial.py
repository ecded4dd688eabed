"""The chances of several categories, as a PyMC model."""

import numpy as np
import pymc as pm
import pytensor.tensor as pt

from bayesbook.analytic.priors.dirichlet import concentrations, log_beta
from bayesbook.analytic.priors.model_prior import Priors
from bayesbook.analytic.rows import Array, Rows
from bayesbook.analytic.summaries import Tally
from bayesbook.models.variables import Tensor, observed


def textbook(y: Array, alpha: Array, levels: tuple[str, ...]) -> pm.Model:
    with pm.Model(coords={"level": levels}) as model:
        theta = pm.Dirichlet("theta", alpha, dims="level")
        pm.Categorical("y", theta, observed=y)
    return model


def plain(priors: Priors, rows: Rows) -> pm.Model:
    return textbook(rows.y, concentrations(priors), rows.levels)


def model(priors: Priors, tally: Tally) -> pm.Model:
    """The same density from the counts, and in logs, since a small α puts θ below any float.

    θ is a stick broken in turn: each level but the last takes a share of what is left.
    """
    alpha = concentrations(priors)
    with pm.Model(coords=dict(priors.unknowns[0].coords)) as built:
        (counts,) = observed(tally, "counts")

        log_odds = _log_odds(alpha + tally.counts)
        log_taken, log_left = -pt.softplus(-log_odds), -pt.softplus(log_odds)
        zero = pt.zeros(1)
        log_theta = pt.concatenate([log_taken, zero]) + pt.concatenate([zero, log_left.cumsum()])
        pm.Deterministic("theta", pt.exp(log_theta), dims="level")
        pm.Potential("jacobian", log_theta.sum())
        log_constant = pm.Data("log_constant", -log_beta(alpha))
        pm.Potential("prior", ((pm.Data("alpha", alpha) - 1) * log_theta).sum() + log_constant)
        pm.Potential("outcomes", (counts * log_theta).sum())
    return built


def _log_odds(weights: Array) -> Tensor:
    """Of each share, flat, in units that suit NUTS. Any `weights` give the same density.

    With a weight w below 1 on one side, the log-odds have an exponential tail there, 1/w long.
    In it they grow as z²/2w, which gives z a Normal's tail.
    """
    sides = np.array([weights[:-1], weights[::-1].cumsum()[-2::-1]])
    ample = np.maximum(sides, 1)
    centre = pm.Data("centre", np.log(ample[0] / ample[1]))
    width = pm.Data("width", np.sqrt((1 / ample).sum(axis=0)))
    down, up = map(pm.Data, ("down", "up"), 1 / sides - 1 / ample, strict=True)
    z = pm.Flat("_z", shape=len(weights) - 1)
    below, above = pt.softplus(-z), pt.softplus(z)
    slope = width + down * below * pt.sigmoid(-z) + up * above * pt.sigmoid(z)
    pm.Potential("units", pt.log(slope))
    return centre + width * z + (up * above**2 - down * below**2) / 2
