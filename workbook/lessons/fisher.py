"""Fisher information, as a curvature and as a variance, and the Cramér-Rao bound."""

from collections.abc import Callable

import numpy as np
from numpy.random import Generator

from bayesbook.analytic.rows import Array
from bayesbook.analytic.topics import fisher
from bayesbook.analytic.topics.likelihood import (
    bernoulli_log_likelihood,
    bernoulli_mle,
    gaussian_log_likelihood,
)
from bayesbook.drawing.style import EXACT, PRIOR
from bayesbook.lessons.blocks import Blocks, Exercise, say
from bayesbook.lessons.checks import DIFFERENCES, equal, simulated
from bayesbook.lessons.figures import PALE, axes, picture
from bayesbook.lessons.listings import code, try_it

THETA, FLIPS, SIGMA = 0.3, 50, 2.0
INFORMATION = fisher.bernoulli_information(THETA)

INVITATION = r"""
It repeats the experiment 100,000 times. Add two imaginary heads and two imaginary tails to each,
which is a prior, and set the error beside the bound. Then move $\theta$ to 0.05.
"""
SCRIPT = """
import numpy as np

theta, n = 0.3, 50
imaginary = 0  # try 2
information = 1 / (theta * (1 - theta))
print(f"information {information:.6f}, bound {1 / (n * information):.4g}")
heads = np.random.default_rng(0).binomial(n, theta, size=100_000)
estimates = (heads + imaginary) / (n + 2 * imaginary)
print(f"mean squared error {np.mean((estimates - theta) ** 2):.3g}")
"""


def write(rng: Generator) -> Blocks:
    yield from as_curvature()
    yield from as_variance(rng)
    yield from the_bound(rng)
    yield from try_it(INVITATION, SCRIPT)
    yield from exercises(rng)


def as_curvature() -> Blocks:
    yield say(
        r"""
        More flips made the log-likelihood's peak sharper. A sharp peak rules out its neighbours and
        a flat one does not, so sharpness ought to measure what the data can tell us.

        ## Information as curvature

        Let $\ell(\theta)$ be the log-likelihood of a single observation, $\ell'$ its slope and
        $\ell''$ its second derivative. The *Fisher information* $I(\theta)$ is how sharply $\ell$
        bends downwards at the true $\theta$, averaged over the observations that might occur:

        $$I(\theta) = -\mathrm{E}[\ell''(\theta)]$$

        A head has $\ell = \log \theta$, whose second derivative is $-1/\theta^2$, and it comes with
        probability $\theta$. Add the matching term for a tail:

        $$I(\theta) = \frac{\theta}{\theta^2} + \frac{1 - \theta}{(1 - \theta)^2} \allowbreak
        = \frac{1}{\theta(1 - \theta)}$$

        So $I(0.3) = <<information:.6f>>$. Log-likelihoods add, and $n$ independent flips carry
        $n\,I(\theta)$.
        """,
        information=INFORMATION,
    )

    def expected(theta: Array) -> Array:
        return bernoulli_log_likelihood(theta, THETA * FLIPS, (1 - THETA) * FLIPS)

    found = _curvature(expected, THETA) / FLIPS
    yield equal("That is the curvature.", INFORMATION, found, "Measuring the curve", DIFFERENCES)
    theta = np.linspace(0.1, 0.55, 200)
    finding = f"At its peak, ℓ for 15 heads in 50 has curvature {FLIPS * INFORMATION:.0f}"
    ax = axes(finding, "θ", "ℓ(θ) minus its maximum")
    ax.plot(theta, expected(theta) - expected(np.array(THETA)), **EXACT, label="log-likelihood")
    parabola = -FLIPS * INFORMATION * (theta - THETA) ** 2 / 2
    ax.plot(theta, parabola, **PRIOR, label="parabola of curvature 50 I(0.3)")
    yield picture(ax, "curvature", "A log-likelihood and a parabola that coincide near the peak.")


def as_variance(rng: Generator) -> Blocks:
    gaussian = fisher.gaussian_information(SIGMA)
    yield say(
        r"""
        ## Information as a variance

        The slope $\ell'(\theta)$ is called the *score*. It says which way one observation pulls
        the estimate, and how hard. At the true $\theta$ the pulls cancel on average. Their variance
        turns out to be the same number as the curvature:

        $$\mathrm{E}[\ell'(\theta)] = 0 \qquad \mathrm{Var}[\ell'(\theta)] = I(\theta)$$

        Both follow from differentiating "the probabilities add up to 1" with respect to $\theta$,
        once for the first and twice for the second.

        For the mean $\mu$ of a Gaussian with known sd $\sigma$, an observation $y$ has the score
        $(y - \mu)/\sigma^2$, and so $I(\mu) = 1/\sigma^2$. With $\sigma = 2$ that is
        <<gaussian_information>>. One over a variance is called a *precision*.
        """,
        gaussian_information=gaussian,
    )
    use = "print(bernoulli_score(0.3, np.array([0, 1])), gaussian_score(5, 2, y=7))"
    yield code(fisher.bernoulli_score, fisher.gaussian_score, then=use)
    scores = fisher.bernoulli_score(THETA, rng.binomial(1, THETA, size=100_000))
    yield simulated("A coin's score averages zero.", 0, scores)
    yield simulated("Its variance is the information.", INFORMATION, scores**2)
    y = rng.normal(5, SIGMA, size=100_000)
    scores = fisher.gaussian_score(5, SIGMA, y)
    yield simulated("So is the variance of a Gaussian's.", gaussian, scores**2)
    found = _curvature(lambda mu: gaussian_log_likelihood(mu, SIGMA, y[:1]), 5)
    yield equal("And so is its curvature.", gaussian, found, "Measuring the curve", DIFFERENCES)


def the_bound(rng: Generator) -> Blocks:
    sizes = np.array([5, 10, 20, FLIPS, 100, 200, 500])
    bounds = np.array([fisher.cramer_rao_bound(INFORMATION, n) for n in sizes])
    heads = rng.binomial(sizes, THETA, size=(20_000, len(sizes)))
    errors = (bernoulli_mle(heads, sizes - heads) - THETA) ** 2
    yield say(
        r"""
        ## The Cramér-Rao bound

        Information sets a limit. However cleverly an unbiased estimate $\hat\theta$ is made from
        $n$ observations, it varies from one data set to the next by at least this much:

        $$\mathrm{Var}[\hat\theta] \ge \frac{1}{n\,I(\theta)}$$

        For 50 flips with $\theta = 0.3$ the bound is <<bound>>, an sd of <<bound_sd:.3f>>. The
        share of heads meets it exactly, so no unbiased method can do better.
        """,
        bound=fisher.cramer_rao_bound(INFORMATION, FLIPS),
        bound_sd=np.sqrt(fisher.cramer_rao_bound(INFORMATION, FLIPS)),
    )
    yield simulated("The MLE's variance is the bound, at every n.", bounds, errors)
    ax = axes("The share of heads sits on the bound", "flips, n", "variance of the estimate")
    ax.loglog(sizes, bounds, **EXACT, label="Cramér-Rao bound")
    ax.loglog(sizes, errors.mean(axis=0), "o", color="C3", label="simulated MLE")
    ax.fill_between(sizes, bounds, 2e-4, color=PALE, label="no unbiased estimate")
    ax.set(xlim=(4.5, 560), ylim=(2e-4, 0.06))
    ax.set_xticks(sizes, map(str, sizes))
    ax.set_yticks([0.001, 0.01], ["0.001", "0.01"])
    yield picture(ax, "bound", "On log axes, simulated variances lie on the bound's falling line.")
    yield say("""
        ## What it means

        Information grows in step with the data, so errors shrink as $1/\\sqrt{n}$: one more digit
        costs a hundred times the observations. The same quantity will set the width of a posterior
        once the data outweigh the prior.
        """)


def exercises(rng: Generator) -> Blocks:
    needed = round(fisher.cramer_rao_bound(fisher.bernoulli_information(0.5), 1) / 0.01**2)
    shares = rng.binomial(needed, 0.5, size=20_000) / needed
    yield Exercise(
        r"Which $\theta$ is hardest to pin down, and how many flips give it an sd of 0.01?",
        say(
            r"""
            $\theta(1 - \theta)$ is largest at $\theta = 0.5$, where the information is only 4. The
            variance $1/(4n)$ must be $0.01^2$, so it takes <<flips_needed>> flips.
            """,
            flips_needed=needed,
        ),
        simulated("The variance is then 0.01².", 0.01**2, (shares - 0.5) ** 2),
    )
    bias = (FLIPS * THETA + 2) / (FLIPS + 4) - THETA
    variance = FLIPS / INFORMATION / (FLIPS + 4) ** 2
    padded = (rng.binomial(FLIPS, THETA, size=100_000) + 2) / (FLIPS + 4)
    yield Exercise(
        r"Add two imaginary heads and two imaginary tails to the 50 flips, with $\theta = 0.3$. "
        "What is the mean squared error of the share of heads now? Is the bound broken?",
        say(
            r"""
            The estimate is $(h + 2)/54$, and the count of heads $h$ has mean 15 and variance
            $50 \times 0.3 \times 0.7 = 10.5$. So its variance is $10.5/54^2 = <<padded_variance>>$,
            and its bias is $17/54 - 0.3 = <<padded_bias>>$. The mean squared error, variance plus
            squared bias, is <<padded_error>>: below the bound, which holds only for unbiased
            estimates. Those imaginary flips are a prior, as chapter 5 shows.
            """,
            padded_variance=variance,
            padded_bias=bias,
            padded_error=variance + bias**2,
        ),
        simulated("That is its error.", variance + bias**2, (padded - THETA) ** 2),
    )


def _curvature(curve: Callable[[Array], Array], at: float, step: float = 2e-4) -> float:
    """Minus the second derivative, from three nearby points."""
    left, middle, right = (curve(np.array(at + shift)) for shift in (-step, 0, step))
    return float((2 * middle - left - right) / step**2)
