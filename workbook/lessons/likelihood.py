"""The likelihood, its maximum, and the bias of the maximum."""

import numpy as np
from numpy.random import Generator
from scipy import optimize, stats

from bayesbook.analytic.topics.likelihood import (
    bernoulli_log_likelihood,
    bernoulli_mle,
    gaussian_log_likelihood,
    gaussian_mle,
)
from bayesbook.drawing.style import EXACT, PRIOR
from bayesbook.lessons.blocks import Blocks, Exercise, say
from bayesbook.lessons.checks import OPTIMISER, equal, simulated
from bayesbook.lessons.figures import axes, picture
from bayesbook.lessons.listings import code, try_it

HEADS, TAILS = 7, 3

INVITATION = r"""
It finds the MLE by trying 999 values of $\theta$, and treats them all alike. Now tilt the search
with a prior that favours a fair coin, and see which way the peak moves. Chapter 8 names that peak.
"""
SCRIPT = """
import numpy as np

heads, tails = 7, 3
theta = np.linspace(0.001, 0.999, 999)
prior = 1  # try theta * (1 - theta)
log_likelihood = heads * np.log(theta) + tails * np.log(1 - theta)
best = np.argmax(log_likelihood + np.log(prior))
print(f"peak {theta[best]:.3f}, log-likelihood {log_likelihood[best]:.6f}")
"""


def write(rng: Generator) -> Blocks:
    yield from a_coin(rng)
    yield from its_maximum()
    yield from a_gaussian(rng)
    yield from the_bias(rng)
    yield from try_it(INVITATION, SCRIPT)
    yield from exercises()


def a_coin(rng: Generator) -> Blocks:
    yield say(r"""
        The coin of chapter 2 had one of two biases. Now let its probability of heads, $\theta$
        (theta), be any number from 0 to 1. You flip it ten times and get seven heads. Which
        $\theta$ explains that best?

        ## A story of how the data arose

        A model is a *data-generating process*: a recipe that you could run to make data like yours.
        Ours is that each flip is heads with probability $\theta$, independently of the others. Such
        a flip is called a *Bernoulli* variable, and $\theta$ is the model's *parameter*.

        Independent probabilities multiply. So a given sequence with $h$ heads and $t$ tails has a
        probability made of $h$ factors of $\theta$ and $t$ factors of $1 - \theta$. Hold the data
        fixed and read that as a function of $\theta$, and it is the *likelihood* $L$. Long products
        underflow, so we mostly use its natural logarithm, the *log-likelihood* $\ell$:

        $$L(\theta) = \theta^h (1 - \theta)^t \qquad
        \ell(\theta) = h \log \theta + t \log(1 - \theta)$$
        """)
    yield code(bernoulli_log_likelihood, then="print(bernoulli_log_likelihood(0.7, 7, 3))")
    flips = rng.random((300_000, HEADS + TAILS)) < 0.7
    yield simulated(
        "L(0.7) is how often the recipe, run with θ = 0.7, makes one given sequence.",
        np.exp(bernoulli_log_likelihood(0.7, HEADS, TAILS)),
        (flips == np.repeat([True, False], [HEADS, TAILS])).all(axis=1),
        by="Simulation",
    )


def its_maximum() -> Blocks:
    mle, theta = bernoulli_mle(HEADS, TAILS), np.linspace(0.001, 0.999, 400)
    peak = bernoulli_log_likelihood(mle, HEADS, TAILS)
    yield say(
        r"""
        ## Maximum likelihood

        The *maximum likelihood estimate*, or MLE, is the parameter under which the data were most
        probable. A hat marks an estimate. At the peak the slope of $\ell$ is zero:

        $$\frac{h}{\theta} - \frac{t}{1 - \theta} = 0 \qquad \hat\theta = \frac{h}{h + t}$$

        For seven heads in ten it is <<mle>>, where the log-likelihood is <<log_likelihood:.6f>>.
        """,
        mle=mle,
        log_likelihood=peak,
    )
    found = _search_mle([1] * HEADS + [0] * TAILS)
    yield equal("The peak is at the share of heads.", mle, found.x, "An optimiser", OPTIMISER)
    yield equal("It has that height.", peak, -found.fun, "SciPy's Bernoulli", OPTIMISER)

    ax = axes(f"The likelihood of 7 heads in 10 peaks at {mle:g}", "θ", "likelihood L(θ)")
    ax.plot(theta, np.exp(bernoulli_log_likelihood(theta, HEADS, TAILS)), **EXACT)
    ax.axvline(float(mle), **PRIOR)
    yield picture(ax, "curve", "A broad hump over θ, highest at the share of heads.")
    ax = axes("More data keep the peak and sharpen it", "θ", "ℓ(θ) minus its maximum")
    for times, colour in ((1, "C0"), (10, "C3")):
        curve = bernoulli_log_likelihood(theta, HEADS * times, TAILS * times)
        ax.plot(theta, curve - curve.max(), color=colour, label=f"{HEADS * times} of {10 * times}")
    ax.set_ylim(-8, 0.4)
    yield picture(
        ax, "log-curve", "Two log-likelihoods with one peak; ten times the data is narrow."
    )


def a_gaussian(rng: Generator) -> Blocks:
    y = rng.normal(5, 2, size=20)
    mu, variance = gaussian_mle(y)
    yield say(
        r"""
        ## A Gaussian

        For measurements $y_1, \ldots, y_n$ the usual story is that each is an independent draw from
        $\mathrm{Normal}(\mu, \sigma)$. Each adds the log of the Gaussian density to $\ell$:

        $$\ell(\mu, \sigma) = -n \log(\sigma \sqrt{2\pi}) \allowbreak
        {} - \frac{1}{2\sigma^2} \sum_i (y_i - \mu)^2$$

        The best $\mu$ makes the squared errors smallest, and the best $\sigma^2$ is their average:

        $$\hat\mu = \frac{1}{n} \sum_i y_i \qquad
        \hat\sigma^2 = \frac{1}{n} \sum_i (y_i - \hat\mu)^2$$

        Twenty draws from $\mathrm{Normal}(5, 2)$ gave $\hat\mu = <<mu_mle>>$ and
        $\hat\sigma = <<sigma_mle>>$.
        """,
        mu_mle=mu,
        sigma_mle=np.sqrt(variance),
    )
    found = optimize.minimize(
        lambda p: -gaussian_log_likelihood(p[0], np.exp(p[1]), y), [0, 0], method="Powell", tol=1e-9
    )
    searched = [found.x[0], np.exp(found.x[1])]
    yield equal("These maximise ℓ.", [mu, variance**0.5], searched, "An optimiser", OPTIMISER)


def the_bias(rng: Generator) -> Blocks:
    sizes, truth = np.arange(2, 21), 2**2
    y = rng.normal(5, 2, size=(20_000, sizes[-1]))
    estimates = np.column_stack([gaussian_mle(y[:, :n])[1] for n in sizes])
    expected = truth * (sizes - 1) / sizes
    yield say(
        r"""
        ## The best fit flatters itself

        An estimate is *unbiased* if, over many data sets, it averages to the truth. Otherwise the
        gap is its *bias*, which has nothing to do with a coin's. The estimate $\hat\mu$ is
        unbiased, but $\hat\sigma^2$ is not. It measures distances from $\hat\mu$, which was chosen
        to make those very distances small:

        $$\mathrm{E}[\hat\sigma^2] = \frac{n - 1}{n}\,\sigma^2$$

        With five points and a true variance of 4, it averages <<mean_variance_mle_of_5>>. Dividing
        by $n - 1$ instead of $n$ removes the bias.
        """,
        mean_variance_mle_of_5=expected[sizes == 5].item(),
    )
    yield simulated("The MLE of a variance is too small by that factor.", expected, estimates)
    ax = axes("The MLE of the variance is too small on average", "points, n", "average estimate")
    ax.axhline(truth, **PRIOR, label="truth")
    ax.plot(sizes, expected, **EXACT, label="formula")
    ax.plot(sizes, estimates.mean(axis=0), "o", color="C3", markersize=4, label="simulated")
    ax.set_xticks(sizes[::2])
    yield picture(
        ax, "bias", "The average estimate starts at half the truth and climbs towards it."
    )
    yield say(r"""
        ## What it means

        Training a model by minimising a loss is usually maximum likelihood, and the bias above is
        overfitting in its smallest form. Note too what the likelihood is not: a distribution over
        $\theta$. Its area is not 1, and to say how probable a value of $\theta$ is takes a prior.
        """)


def exercises() -> Blocks:
    mle = bernoulli_mle(3, 0)
    yield Exercise(
        "You flip a new coin three times and see three heads. What chance does the MLE give to a "
        "tail on the next flip?",
        say(
            r"""
            $\hat\theta = 3/(3 + 0) = <<mle_of_three_heads>>$, so none at all: it would stake
            everything on three flips. Chapter 6 fixes this.
            """,
            mle_of_three_heads=mle,
        ),
        equal("The peak is at the edge.", mle, _search_mle([1] * 3).x, "An optimiser", OPTIMISER),
    )
    best, fair = bernoulli_log_likelihood([0.7, 0.5], HEADS, TAILS)
    counted = stats.binom.pmf(HEADS, 10, 0.7) / stats.binom.pmf(HEADS, 10, 0.5)
    yield Exercise(
        r"How much better does $\theta = 0.7$ explain seven heads in ten than a fair coin does? "
        "Does it matter whether you know the order of the flips?",
        say(
            r"""
            The likelihoods are $0.7^7 \times 0.3^3 = 0.002224$ and $0.5^{10} = 0.000977$, so it is
            only <<likelihood_ratio:.3g>> times better. Forgetting the order multiplies both by the
            number of orders, which cancels.
            """,
            likelihood_ratio=np.exp(best - fair),
        ),
        equal("Counts give the same ratio.", np.exp(best - fair), counted, "SciPy's binomial"),
    )


def _search_mle(flips: list[int]) -> optimize.OptimizeResult:
    """Search for the MLE, knowing neither formula."""
    return optimize.minimize_scalar(
        lambda theta: -stats.bernoulli.logpmf(flips, theta).sum(), bounds=(0, 1)
    )
