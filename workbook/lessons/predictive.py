"""The posterior predictive: shrinkage, and why one estimate cannot stand in for a posterior."""

import numpy as np
from numpy.random import Generator
from scipy import integrate, stats

from bayesbook.analytic import beta_bernoulli, gaussian_gaussian
from bayesbook.analytic.priors.families import Beta, Normal
from bayesbook.analytic.rows import Array
from bayesbook.analytic.summaries import Flips
from bayesbook.analytic.topics.likelihood import bernoulli_mle
from bayesbook.drawing.style import EXACT, PRIOR
from bayesbook.lessons.blocks import Blocks, Exercise, say
from bayesbook.lessons.checks import INTEGRATION, equal, simulated
from bayesbook.lessons.figures import axes, picture
from bayesbook.lessons.listings import code, try_it

FLIPS = "HHHTHTHHTHHHTHH"
FLAT = Beta(1, 1)

INVITATION = r"""
It predicts from the fifteen flips. Make the prior stronger, and watch two things: the pull towards
one half grows, and plugging in the mean does less harm. Why?
"""
SCRIPT = """
import bayesbook

prior = "Beta(2, 2)"  # try "Beta(50, 50)"
flips = "HHHTHTHHTHHHTHH"
theta = bayesbook.exact("beta-bernoulli", flips, priors={"theta": prior})["theta"]
mean, variance = theta.mean(), theta.std() ** 2
print(f"heads next: {mean:.6f}, MLE {flips.count('H') / len(flips):.6f}")
print(f"two heads next: {mean**2 + variance:.4f}, plugged in {mean**2:.4f}")
"""


def write(rng: Generator) -> Blocks:
    yield from the_next_flip()
    yield from plugging_in(rng)
    yield from try_it(INVITATION, SCRIPT)
    yield from exercises(rng)


def the_next_flip() -> Blocks:
    prior, n = Beta(2, 2), np.arange(1, len(FLIPS) + 1)
    heads = np.cumsum([flip == "H" for flip in FLIPS])
    posteriors = [beta_bernoulli.update(prior, Flips(h, t)) for h, t in np.c_[heads, n - heads]]
    predicted = np.array([beta_bernoulli.predictive(each).mean() for each in posteriors])
    mle = bernoulli_mle(heads, n - heads)
    yield say(
        r"""
        We rarely care about a parameter for its own sake. We want to know what happens next, and we
        have a whole posterior of parameters to predict with. Which should we use?

        ## All of them

        Let each $\theta$ predict the new observation $\tilde y$, and weigh its prediction by its
        posterior. This is the law of total probability again, and the result is the *posterior
        predictive* distribution:

        $$p(\tilde y \mid D) = \int p(\tilde y \mid \theta)\,p(\theta \mid D)\,d\theta$$

        For one flip, the chance of heads given $\theta$ is $\theta$ itself, so the integral is the
        posterior mean. After $h$ heads in $n$ flips, under a $\mathrm{Beta}(\alpha, \beta)$ prior:

        $$P(\text{heads} \mid D) = \frac{\alpha + h}{\alpha + \beta + n}$$

        Take a $\mathrm{Beta}(2, 2)$ prior and the flips <<flips>>. After the first of them the MLE
        is certain of heads, while the predictive says <<predictive_after_one>>. After all fifteen,
        the predictive is <<predictive:.6f>> and the MLE <<mle:.6f>>.
        """,
        flips=FLIPS,
        predictive_after_one=predicted[0],
        predictive=predicted[-1],
        mle=mle[-1],
    )
    integral = _average(prior, heads[-1], n[-1] - heads[-1])
    yield equal(
        "That is the integral.", predicted[-1], integral, "Doing it numerically", INTEGRATION
    )
    ax = axes("The predictive is steadier than the MLE", "flip", "chance of heads next")
    ax.axhline(prior.mean(), **PRIOR, label="prior mean")
    ax.plot(n, mle, "s:", color="C4", markersize=4, label="MLE")
    ax.plot(n, predicted, "o-", **EXACT, markersize=4, label="predictive")
    ax.set_xticks(n, list(FLIPS))
    alt = "The MLE starts at 1 and swings; the predictive stays between it and the prior mean."
    yield picture(ax, "running", alt)
    yield from shrinkage(prior, n / (n + prior.alpha + prior.beta), mle, predicted)


def shrinkage(prior: Beta, weight: Array, mle: Array, predicted: Array) -> Blocks:
    yield say(
        r"""
        ## Shrinkage

        The predictive always lies between the MLE $\hat\theta$ and the prior mean $m$. It is their
        weighted average, and the data's weight $w$ is their share of all the flips, real and
        imagined:

        $$P(\text{heads} \mid D) = w\,\hat\theta + (1 - w)\,m \qquad
        w = \frac{n}{n + \alpha + \beta}$$

        Here $w$ grows from <<first_weight>> to <<last_weight:.2f>>. The pull towards the prior is
        called *shrinkage*. It is strong when data are few and fades by itself as they arrive.
        """,
        first_weight=weight[0],
        last_weight=weight[-1],
    )
    average = weight * mle + (1 - weight) * prior.mean()
    yield equal("It holds after every flip.", predicted, average, by="The weighted average")


def plugging_in(rng: Generator) -> Blocks:
    posterior = beta_bernoulli.update(FLAT, Flips(1, 3))
    two_heads = 1 - beta_bernoulli.predictive(posterior, flips=2).cdf(1)
    yield say(
        r"""
        ## Why not plug in the mean?

        It is tempting to keep the posterior mean and forget the rest. That works for one flip and
        fails for two. Under a flat prior, one head in four flips gives a posterior mean of
        <<posterior_mean>>. Squaring it puts the chance of two heads next at
        <<two_heads_plug_in:.6f>>, one in nine. The right answer is <<two_heads:.6f>>, one in seven:

        $$P(\text{two heads} \mid D) = \mathrm{E}[\theta^2] \allowbreak
        = \mathrm{E}[\theta]^2 + \mathrm{Var}[\theta]$$

        Flips are independent only once $\theta$ is known. To us, a first head is news that $\theta$
        is higher than we thought, and it makes a second more likely. Averaged over a Beta, the
        number of heads in several flips follows the *Beta-Binomial* distribution.
        """,
        posterior_mean=posterior.mean(),
        two_heads_plug_in=posterior.mean() ** 2,
        two_heads=two_heads,
    )
    yield code(beta_bernoulli.predictive, then="print(predictive(Beta(2, 4), flips=2).pmf(2))")
    theta = rng.random(200_000)
    like_ours = theta[rng.binomial(4, theta) == 1]
    claim = "Of coins that showed one head in four, one in seven shows two heads next."
    yield simulated(claim, two_heads, rng.binomial(2, like_ours) == 2)

    k, full = np.arange(21), beta_bernoulli.predictive(posterior, flips=20)
    plugged = stats.binom(20, posterior.mean())
    yield say(
        """
        The further ahead you look, the worse it gets. Over twenty more flips the number of heads
        has an sd of <<sd_of_20:.2f>>, and plugging in claims <<sd_of_20_plug_in:.2f>>.
        """,
        sd_of_20=full.std(),
        sd_of_20_plug_in=plugged.std(),
    )
    squares = (rng.binomial(20, like_ours) - full.mean()) ** 2
    yield simulated(
        "The wider variance is the true one.", full.std() ** 2, squares, "The same coins"
    )
    ax = axes("Plugging in the mean is overconfident", "heads in 20 more flips", "probability")
    ax.bar(k - 0.2, full.cdf(k) - full.cdf(k - 1), 0.4, **EXACT, label="posterior predictive")
    ax.bar(k + 0.2, plugged.pmf(k), 0.4, color="C4", label="mean plugged in")
    ax.set_xticks(k[::2])
    yield picture(ax, "plug-in", "Two sets of bars with one mean; the plug-in's is half as wide.")
    yield say("""
        ## What it means

        A prediction is uncertain for two reasons: the coin is random, and we do not know the coin.
        A single estimate, however good, keeps the first and drops the second. Chapter 11 gives the
        two their names.
        """)


def exercises(rng: Generator) -> Blocks:
    tail = 1 - beta_bernoulli.predictive(beta_bernoulli.update(FLAT, Flips(3, 0))).mean()
    yield Exercise(
        "After three heads in three flips, the MLE ruled out a tail. What does a flat prior say?",
        say(
            """
            Heads has probability $(1 + 3)/(1 + 1 + 3)$, which leaves <<tail_after_three_heads>> for
            a tail. Adding one to each count is Laplace's *rule of succession*, known in machine
            learning as add-one smoothing.
            """,
            tail_after_three_heads=tail,
        ),
        equal("A tail is possible.", tail, 1 - _average(FLAT, 3, 0), "The integral", INTEGRATION),
    )
    mu = gaussian_gaussian.update(Normal(0, 10), mean=5, standard_error=2 / np.sqrt(4))
    new, variance = rng.normal(rng.normal(mu.mu, mu.sigma, size=100_000), 2), mu.sigma**2 + 2**2
    yield Exercise(
        r"Four measurements with known $\sigma = 2$ average 5, and the prior on their mean is "
        r"$\mathrm{Normal}(0, 10)$. What is the sd of a fifth? And after a million measurements?",
        say(
            r"""
            By chapter 5, $\mu$ has precision $1/10^2 + 4/2^2 = 1.01$, and so sd <<mu_sd>>. The new
            noise is independent of it, so the variances add, and the sd is
            $\sqrt{1/1.01 + 2^2} = <<next_measurement_sd>>$. More data remove the first part only:
            the sd never falls below 2.
            """,
            mu_sd=mu.sigma,
            next_measurement_sd=np.sqrt(variance),
        ),
        simulated("The variances add.", variance, (new - mu.mu) ** 2),
    )


def _average(prior: Beta, heads: int, tails: int) -> float:
    """The posterior mean of θ by brute force, with no use of conjugacy."""

    def integral(h: int) -> float:
        return float(integrate.quad(lambda p: p**h * (1 - p) ** tails * prior.pdf(p), 0, 1)[0])

    return integral(heads + 1) / integral(heads)
