"""Which of K coins is being flipped, as a PyMC model."""

from collections.abc import Sequence

import numpy as np
import pymc as pm
from pytensor.tensor.special import xlog1py, xlogy

from bayesbook.analytic.priors.coins import Coins
from bayesbook.analytic.priors.model_prior import Priors
from bayesbook.analytic.rows import Array, Rows
from bayesbook.analytic.summaries import Flips
from bayesbook.models.variables import observed


def textbook(
    flips: Array, biases: Sequence[float] = (0.5, 0.7), p: Sequence[float] = (0.6, 0.4)
) -> pm.Model:
    with pm.Model() as model:
        which = pm.Categorical("which", p)
        pm.Bernoulli("y", pm.math.constant(np.array(biases))[which], observed=flips)
    return model


def plain(priors: Priors, rows: Rows) -> pm.Model:
    """The same for any coins. An indicator's mean is its coin's posterior probability."""
    coins = Coins.of(priors)
    with textbook(rows.y, coins.biases, coins.p) as built:
        built.add_coord("coin", coins.names)
        chosen = pm.math.eq(built["which"], np.arange(len(coins.p)))
        pm.Deterministic("p_coin", chosen.astype(float), dims="coin")
    return built


def model(priors: Priors, flips: Flips) -> pm.Model:
    """The same for NUTS, which cannot sample a discrete coin.

    The prior probabilities become unknown weights, with a Dirichlet prior whose mean is the stated
    prior, and the coin is summed out. The mean of `p_coin` is then the probability of Bayes' rule.
    """
    coins = Coins.of(priors)
    with pm.Model(coords={"coin": coins.names}) as built:
        heads, n = observed(flips, "heads", "n")
        biases = pm.Data("biases", np.array(coins.biases))

        weights = pm.Dirichlet("weights", pm.Data("alpha", coins.concentration), dims="coin")
        log_joint = pm.math.log(weights) + xlogy(heads, biases) + xlog1py(n - heads, -biases)
        pm.Potential("flips", pm.math.logsumexp(log_joint))
        pm.Deterministic("p_coin", pm.math.softmax(log_joint, axis=0), dims="coin")
    return built
