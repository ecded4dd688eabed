"""Which of K coins is being flipped? Bayes' rule over a finite set of hypotheses."""

import numpy as np
from scipy import special, stats

from bayesbook.analytic import beta_bernoulli
from bayesbook.analytic.bounds import UNIT
from bayesbook.analytic.posterior import Points, Posterior
from bayesbook.analytic.priors.coins import Coins
from bayesbook.analytic.priors.distributions import Frozen, MixtureDistribution
from bayesbook.analytic.priors.families import Beta
from bayesbook.analytic.priors.model_prior import Priors
from bayesbook.analytic.rows import Array
from bayesbook.analytic.solvers import bayes_rule
from bayesbook.analytic.summaries import Flips
from bayesbook.analytic.unknowns import Unknown, Values, Variable

UNKNOWNS = [Unknown("coin", Coins([0.5, 0.7], [0.6, 0.4]), UNIT)]


def update(prior: Coins, flips: Flips) -> tuple[Array, float]:
    """P(coin k | flips) = Lₖ pₖ / Σ Lⱼ pⱼ with Lₖ = biasₖ^heads (1 − biasₖ)^tails, and log Σ Lⱼ pⱼ.

    >>> update(Coins([0.5, 0.7], [0.6, 0.4]), Flips(heads=3, tails=2))[0].round(4)
    array([0.6029, 0.3971])
    """
    return bayes_rule.update(prior.p, log_likelihood({"coin": np.array(prior.biases)}, flips))


def solve(priors: Priors, flips: Flips) -> Posterior:
    """Beside the coin's probabilities, the posterior of the weights that NUTS samples.

    If weights ~ Dirichlet(α) and the coin is drawn from them, then learning that it is coin k adds
    1 to αₖ. We do not learn it for sure, so the posterior is Σ P(coin k | flips) Dirichlet(α + eₖ).
    """
    prior = Coins.of(priors)
    p_coin, log_evidence = update(prior, flips)
    alpha, biases = prior.concentration, np.array(prior.biases)
    weights, chances = (
        Variable(name, coords={"coin": prior.names}) for name in ("weights", "p_coin")
    )

    def weight(k: int) -> MixtureDistribution:
        rest = alpha.sum() - alpha[k]
        either = [Beta(alpha[k] + 1, rest), Beta(alpha[k], rest + 1)]
        return MixtureDistribution(np.array([p_coin[k], 1 - p_coin[k]]), either)

    def joint(rng: np.random.Generator, size: int) -> Points:
        coin = rng.choice(len(alpha), size, p=p_coin)
        gammas = rng.gamma(alpha[:, None] + (np.arange(len(alpha))[:, None] == coin))
        drawn = dict(zip(weights.labels, gammas / gammas.sum(axis=0), strict=True))
        return Points.equal(drawn | {"coin": biases[coin]})

    return Posterior(
        {label: weight(k) for k, label in enumerate(weights.labels)},
        log_evidence,
        predictive=lambda x: stats.bernoulli(np.full(len(x), min(p_coin @ biases, 1))),
        joint=joint,
        means=dict(zip(chances.labels, p_coin.tolist(), strict=True)),
        variables=(chances, weights),
    )


def draw_coin(priors: Priors, draws: Values, rng: np.random.Generator) -> Values:
    """Draw the coin that NUTS summed out, once for each draw of the probabilities."""
    prior = Coins.of(priors)
    p_coin = np.stack([draws[f"p_coin[{name}]"] for name in prior.names], axis=-1)
    chosen = (special.xlogy(1, p_coin) + rng.gumbel(size=p_coin.shape)).argmax(axis=-1)
    return {**draws, "coin": np.array(prior.biases)[chosen]}


def log_likelihood(values: Values, flips: Flips) -> Array:
    return beta_bernoulli.log_likelihood({"theta": values["coin"]}, flips)


def observation(values: Values, x: Array) -> Frozen:
    return beta_bernoulli.observation({"theta": values["coin"]}, x)
