"""Confidence intervals and credible intervals: two promises, each tested on its own terms."""

import numpy as np
from numpy.random import Generator

from bayesbook.analytic import beta_bernoulli
from bayesbook.analytic.priors.distributions import interval
from bayesbook.analytic.priors.families import Beta
from bayesbook.analytic.rows import Array
from bayesbook.analytic.summaries import Flips
from bayesbook.analytic.topics.coverage import (
    clopper_pearson_interval,
    coverage,
    holds,
    wald_interval,
)
from bayesbook.drawing.style import EXACT, PRIOR
from bayesbook.lessons.blocks import Blocks, Exercise, Table, say
from bayesbook.lessons.checks import above, equal, simulated
from bayesbook.lessons.figures import LEVEL, TAILS, axes, picture
from bayesbook.lessons.listings import code, try_it

N, RUNS = 20, 100_000
COUNTS: Array = np.arange(N + 1)
FLAT = Beta(1, 1)

INVITATION = r"""
It gives both intervals for no heads in eight. Change the prior to one that rules out the ends, and
the two move closer together. ArviZ's own default is `prob=0.89`, as a reminder that the level is a
choice: try that too.
"""
SCRIPT = """
import bayesbook

prior = "Beta(1, 1)"  # try "Beta(5, 5)"
for kind in ("eti", "hdi"):
    result = bayesbook.exact(
        "beta-bernoulli", "TTTTTTTT", priors={"theta": prior}, prob=0.95, interval=kind
    )
    mean, sd, lower, upper = result.summary().loc["theta"]
    print(f"{kind}: [{lower:.4f}, {upper:.4f}]")
"""


def write(rng: Generator) -> Blocks:
    kinds = {
        "Wald": wald_interval(COUNTS, N, LEVEL),
        "Clopper-Pearson": clopper_pearson_interval(COUNTS, N, LEVEL),
        "credible": _credible(FLAT),
    }
    yield from one_coin(kinds, rng)
    yield from many_coins(kinds, rng)
    yield from two_shapes()
    yield from try_it(INVITATION, SCRIPT)
    yield from exercises(rng)


def one_coin(kinds: dict[str, Array], rng: Generator) -> Blocks:
    yield say(r"""
        An estimate should come with an interval. Two schools offer one, and the two often look
        alike, but they promise different things. Every interval in this book holds 95%, though that
        number is only a habit.

        ## What is held fixed

        To a *frequentist*, $\theta$ is fixed and the data are random. A *confidence interval* is a
        recipe with a promise: whatever $\theta$ is, if you repeat the experiment, at least 95% of
        the intervals will hold it. The share that really do is the recipe's *coverage*.

        To a *Bayesian*, the data are fixed, since you have seen them, and $\theta$ is uncertain. A
        *credible interval* holds 95% of the posterior. With $a$ and $b$ for the ends, the two
        promises differ only in what stands after the bar:

        $$P(a \le \theta \le b \mid \theta) \ge 0.95 \qquad P(a \le \theta \le b \mid D) = 0.95$$

        ## One coin, many experiments

        Test the frequentist promise first, with 20 flips an experiment. The familiar *Wald*
        interval is the MLE plus or minus 1.96 standard errors. The *Clopper-Pearson* interval keeps
        every $\theta$ under which the count is not extreme. Our credible interval uses a flat
        prior. There are only 21 possible counts, so coverage is a short sum:
        """)
    use = "print(coverage(wald_interval(np.arange(21), n=20, level=0.95), theta=0.1))"
    yield code(coverage, then=use)
    thetas = np.array([0.02, 0.1, 0.5])
    exact = {name: [coverage(each, theta) for theta in thetas] for name, each in kinds.items()}
    yield Table("coverage", {"true θ": thetas, **exact}, ".3f")
    heads = rng.binomial(N, thetas, size=(RUNS, len(thetas)))
    hits = np.stack([holds(each[heads], thetas) for each in kinds.values()], axis=1)
    yield simulated(
        "These are the coverages.", list(exact.values()), hits, "Repeating the experiment"
    )

    grid = np.linspace(0.002, 0.5, 250)
    ax = axes("Only Clopper-Pearson covers 95% for every coin", "true θ", "coverage")
    ax.axhline(LEVEL, **PRIOR, label="promised")
    curves = {name: [coverage(each, theta) for theta in grid] for name, each in kinds.items()}
    for (name, curve), colour in zip(curves.items(), ("C4", "C3", "C0"), strict=True):
        ax.plot(grid, curve, color=colour, linewidth=1.3, label=name)
    ax.set_ylim(0.5, 1.01)
    alt = """Three saw-toothed curves. Clopper-Pearson stays above 0.95, the credible interval
        swings about it, and Wald is mostly below it and collapses near zero."""
    yield picture(ax, "coverage", alt)
    yield above(
        "Clopper-Pearson keeps the promise.", LEVEL, curves["Clopper-Pearson"], "Its worst θ"
    )
    yield say(r"""
        Wald fails for a rare event: with no heads, its interval is the single point 0. The credible
        interval covers some coins too often and others too seldom. But it never made this promise.
        """)


def many_coins(kinds: dict[str, Array], rng: Generator) -> Blocks:
    theta = rng.random(4 * RUNS)
    heads = rng.binomial(N, theta)
    hits = {name: holds(each[heads], theta) for name, each in kinds.items()}
    yield say(r"""
        ## Many coins, one result

        Now test the Bayesian promise. Draw a new $\theta$ from the prior for every experiment, and
        sort the experiments by what they showed. Among those with the same data, how often does the
        interval hold the truth?
        """)
    shown = [0, 2, 10]
    shares = {name: [hit[heads == k].mean() for k in shown] for name, hit in hits.items()}
    yield Table("coverage_given_data", {"heads seen": shown, **shares}, ".3f")
    fewest = np.bincount(heads).min()
    by_count = np.column_stack([hits["credible"][heads == k][:fewest] for k in COUNTS])
    claim = "The credible interval is right 95% of the time, whatever count you saw."
    yield simulated(claim, LEVEL, by_count)


def two_shapes() -> Blocks:
    posterior = beta_bernoulli.update(FLAT, Flips(heads=0, tails=8))
    equal_tailed, highest = interval(posterior, LEVEL, "eti"), interval(posterior, LEVEL, "hdi")
    yield say(
        r"""
        ## Which 95%?

        Many intervals hold 95% of a posterior. The *equal-tailed interval*, `eti` in ArviZ's
        tables, cuts 2.5% from each side. (Its ends are *quantiles*: values with a given share of
        the distribution below them.) The
        *highest-density interval*, or HDI, is the shortest. For a symmetric bell they are the same.

        After no heads in eight flips, under a flat prior, they are not. The equal-tailed interval
        is [<<equal_tailed:.4f>>], which leaves out $\theta = 0$, the most probable value of all.
        The HDI is [<<hdi:.4f>>].
        """,
        equal_tailed=equal_tailed,
        hdi=highest,
    )
    # By hand: the chance that θ exceeds x is (1 − x)⁹.
    by_hand = 1 - np.array([[0.975, 0.025], [1, 0.05]]) ** (1 / 9)
    yield equal("These are the ends.", [equal_tailed, highest], by_hand, "Integrating 9(1 − θ)⁸")
    theta = np.linspace(0, 0.5, 200)
    ax = axes("The HDI is shorter, and keeps the peak", "θ", "posterior density")
    ax.plot(theta, posterior.pdf(theta), **EXACT, label="posterior")
    ax.plot(highest, [-0.5] * 2, "|-", color="C3", markeredgewidth=2, label="HDI")
    ax.plot(equal_tailed, [-1.2] * 2, "|-", color="C4", markeredgewidth=2, label="equal-tailed")
    ax.fill_between(theta, posterior.pdf(theta), where=theta <= highest[1], color="C3", alpha=0.15)
    ax.set_yticks(range(0, 10, 2))
    alt = "The density falls from θ = 0. The HDI starts there; the other, longer one does not."
    yield picture(ax, "shapes", alt)
    yield say(r"""
        ## What it means

        "There is a 95% chance that $\theta$ is in here" is what most people want to say, and only
        a credible interval says it. Its price is a prior. A confidence interval needs none, but its
        promise is about the recipe, not about the interval in your hand.
        """)


def exercises(rng: Generator) -> Blocks:
    overconfident, theta = _credible(Beta(50, 50)), rng.random(RUNS)
    cdf = [beta_bernoulli.update(FLAT, Flips(k, N - k)).cdf(overconfident[k]) for k in COUNTS]
    share = np.diff(cdf).mean()  # under a flat prior, every count is as likely as any other
    yield Exercise(
        r"The coins' biases are spread evenly from 0 to 1, but you use a $\mathrm{Beta}(50, 50)$ "
        "prior. After 20 flips its posterior has an sd of about 0.045, whatever they show. Roughly "
        "how often does your 95% credible interval hold the truth?",
        say(
            r"""
            The interval reaches $1.96 \times 0.045 = 0.088$ either side of the posterior mean. With
            about $20\theta$ heads, that mean is $(50 + 20\theta)/120$, which misses $\theta$ by 5/6
            of its distance from 0.5. So the interval holds the coins within
            $0.088 \times 6/5 = 0.106$ of 0.5, which are 21% of them. Summing over every count gives
            <<wrong_prior_coverage:.1%>>. The promise is as good as the prior.
            """,
            wrong_prior_coverage=share,
        ),
        simulated("It fails.", share, holds(overconfident[rng.binomial(N, theta)], theta)),
    )
    posterior = beta_bernoulli.update(FLAT, Flips(heads=0, tails=8))
    ends = np.array(interval(posterior, LEVEL))
    odds = ends / (1 - ends)
    draws = rng.beta(posterior.alpha, posterior.beta, size=(RUNS, 1))
    yield Exercise(
        r"For no heads in eight, what is the equal-tailed interval of the odds, "
        r"$\theta/(1 - \theta)$?",
        say(
            """
            Just convert the ends, as $<<lower_end:.4f>>/(1 - <<lower_end:.4f>>)$ and
            $<<upper_end:.4f>>/(1 - <<upper_end:.4f>>)$: [<<odds_interval:.3g>>]. An increasing
            function keeps values in order, so it keeps the tails. An HDI does not in general
            convert in this way, because stretching an axis changes which interval is shortest.
            """,
            lower_end=ends[0],
            upper_end=ends[1],
            odds_interval=odds,
        ),
        simulated("Each tail holds 2.5%.", TAILS, draws / (1 - draws) < odds),
    )


def _credible(prior: Beta) -> Array:
    """The equal-tailed interval for each possible count."""
    return np.array(
        [interval(beta_bernoulli.update(prior, Flips(k, N - k)), LEVEL) for k in COUNTS]
    )
