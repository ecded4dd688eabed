"""Expectation and variance, from one die to the average of many."""

from itertools import product

import numpy as np
from numpy.random import Generator
from scipy import stats

from bayesbook.analytic import moments
from bayesbook.analytic.moments import Discrete
from bayesbook.drawing.style import EXACT, PRIOR
from bayesbook.lessons.blocks import Blocks, Exercise, Table, say
from bayesbook.lessons.checks import equal, simulated
from bayesbook.lessons.figures import HISTOGRAM, axes, picture
from bayesbook.lessons.listings import code, try_it

FACES = np.arange(1, 7)
DIE = Discrete.uniform(FACES)

INVITATION = r"""
The weights are what you believe about the die before you roll it: chapter 2 will call them a prior.
Load it so that half its rolls are sixes. Does the variance go up or down?
"""
SCRIPT = """
import numpy as np

weights = [1, 1, 1, 1, 1, 1]  # try [1, 1, 1, 1, 1, 5]
faces, p = np.arange(1, 7), np.divide(weights, sum(weights))
mean = faces @ p
variance = (faces - mean) ** 2 @ p
print(f"one die: mean {mean:.4g}, variance {variance:.4g}")
print(f"two dice: mean {2 * mean:.4g}, variance {2 * variance:.4g}")
rng = np.random.default_rng(0)
sums = rng.choice(faces, (2, 100_000), p=p).sum(0)
print(f"rolled: mean {sums.mean():.4g}, variance {sums.var():.4g}")
"""


def write(rng: Generator) -> Blocks:
    yield from one_die(rng)
    yield from rescaling(rng)
    yield from sums()
    yield from try_it(INVITATION, SCRIPT)
    yield from exercises(rng)


def one_die(rng: Generator) -> Blocks:
    mean, variance = moments.mean(DIE), moments.variance(DIE)
    yield say(r"""
        Every answer in this book is a probability distribution, and most are summed up by two
        numbers: where the distribution sits, and how widely it spreads. We start with those.

        ## One die

        A *random variable* $X$ is a quantity whose value is not yet known, such as the face that a
        die will show. Write $P(x)$ for the probability that it takes the value $x$. Its
        *expectation*, or mean, $\mathrm{E}[X]$ weighs each value by its probability. Its *variance*
        $\mathrm{Var}[X]$ is the expected squared distance from that mean:

        $$\mathrm{E}[X] = \sum_x x\,P(x) \qquad
        \mathrm{Var}[X] = \mathrm{E}[(X - \mathrm{E}[X])^2]$$

        These functions, like all that follow a formula in this book, are the library's own:
        """)
    use = "die = Discrete.uniform([1, 2, 3, 4, 5, 6])\nprint(mean(die), variance(die))"
    yield code(moments.expectation, moments.mean, moments.variance, then=use)
    yield say(
        """
        A fair die has mean <<die_mean>>, a value it never shows, and variance <<die_variance>>.
        The square root of the variance, <<die_sd>>, is in the same units as $X$. It is called the
        *standard deviation*, or sd.

        A formula can be mistyped, so each claim is checked by a second route: here, by rolling.
        The average of $n$ rolls misses the mean by about the sd over $\\sqrt{n}$, which is called
        its *standard error*.
        """,
        die_mean=mean,
        die_variance=variance,
        die_sd=np.sqrt(variance),
    )
    rolls = rng.choice(FACES, size=100_000)
    yield simulated("Rolls average to the mean.", mean, rolls)
    squares = (rolls - mean) ** 2
    yield simulated("Squared distances average to the variance.", variance, squares)


def rescaling(rng: Generator) -> Blocks:
    a, b = 2.5, -1
    mean, variance = moments.affine(mean=3, variance=2**2, a=a, b=b)
    yield say(
        r"""
        ## Changing the units

        A continuous variable has a *density* $p(x)$: the area under it between two values is the
        probability of landing between them, and sums become integrals. The one we shall meet most
        is the bell-shaped *Gaussian*. We write $X \sim \mathrm{Normal}(\mu, \sigma)$ to say that
        $X$ is Gaussian with mean $\mu$ and sd $\sigma$. As in PyMC, the second number is always an
        sd, never a variance.

        Multiply any variable by a constant $a$ and add a constant $b$. The mean follows along. The
        variance ignores the shift, which changes no distance, and feels the stretch twice, because
        distances are squared:

        $$\mathrm{E}[aX + b] = a\,\mathrm{E}[X] + b \qquad
        \mathrm{Var}[aX + b] = a^2\,\mathrm{Var}[X]$$

        So if $X \sim \mathrm{Normal}(3, 2)$, then $2.5X - 1$ has mean <<affine_mean>> and
        variance <<affine_variance>>.
        """,
        affine_mean=mean,
        affine_variance=variance,
    )
    y = a * rng.normal(3, 2, size=100_000) + b
    yield simulated("The mean is stretched and shifted.", mean, y)
    yield simulated("The variance is stretched twice.", variance, (y - mean) ** 2)

    ax = axes(f"Stretching by {a} takes the sd from 2 to {variance**0.5:g}", "value", "density")
    grid = np.linspace(-10, 23, 300)
    ax.hist(y, np.linspace(-10, 23, 45).tolist(), **HISTOGRAM, label="simulated")
    ax.plot(grid, stats.norm.pdf(grid, 3, 2), **PRIOR, label="X")
    ax.plot(grid, stats.norm.pdf(grid, mean, variance**0.5), **EXACT, label="2.5X − 1")
    alt = "A narrow bell curve, and a wider one to its right that matches a histogram of draws."
    yield picture(ax, "rescaling", alt)


def sums() -> Blocks:
    die = moments.variance(DIE)
    covariances = [0, *(moments.covariance(DIE, f) for f in (lambda x: x, lambda x: 7 - x))]
    variances = [moments.variance_of_sum(die, die, covariance) for covariance in covariances]
    means = [2 * moments.mean(DIE)] * 3
    yield say(r"""
        ## Sums

        Means always add. Variances add too, but with an extra term, the *covariance*, which is
        positive when $X$ and a second variable $Y$ tend to be high together:

        $$\mathrm{Cov}[X, Y] = \mathrm{E}[(X - \mathrm{E}[X])(Y - \mathrm{E}[Y])] \qquad
        \mathrm{Var}[X + Y] = \mathrm{Var}[X] + \mathrm{Var}[Y] \allowbreak
        {} + 2\,\mathrm{Cov}[X, Y]$$

        Two variables are *independent* if knowing one tells you nothing about the other, and then
        their covariance is zero. Here are three ways to add two faces. In each, $Y$ taken alone is
        a perfectly fair die.
        """)
    kinds = ["a second die", "the same face again", "the opposite face"]
    yield Table(
        "sums",
        {"Y is": kinds, "covariance": covariances, "mean of sum": means, "variance": variances},
    )
    totals = [np.array([x + y for x, y in product(FACES, FACES)]), 2 * FACES, FACES + FACES[::-1]]
    listing = "Listing every outcome"
    yield equal("The means add in all three.", means, [t.mean() for t in totals], listing)
    yield equal("The covariance sets the variance.", variances, [t.var() for t in totals], listing)

    ax = axes("The same mean, but independent dice partly cancel", "sum", "probability")
    for total, shift, label, colour in zip(
        totals, (-0.18, 0.18), kinds, ("C0", "C5"), strict=False
    ):
        spread = Discrete.uniform(total)
        ax.bar(spread.values + shift, spread.probabilities, width=0.36, color=colour, label=label)
    ax.set_xticks(range(2, 13))
    alt = "The sum of two dice forms a triangle that peaks at 7; one die doubled is flat and wider."
    yield picture(ax, "sums", alt)
    yield say(
        """
        ## What it means

        Two independent dice have mean <<two_dice_mean>> and variance <<two_dice_variance>>, half
        that of one die counted twice. Independent errors partly cancel, and copies of one error do
        not. That is why more data help, and why a sampler's draws, if each resembles the one
        before, are worth less than their number suggests (chapter 16).
        """,
        two_dice_mean=means[0],
        two_dice_variance=variances[0],
    )


def exercises(rng: Generator) -> Blocks:
    square = moments.expectation(DIE, np.square)
    yield Exercise(
        "A game pays the square of a die's face. Is the square of the mean a fair price?",
        say(
            r"""
            No. The square of the mean is $3.5^2 = <<square_of_mean>>$, but the six prizes 1, 4, 9,
            16, 25 and 36 average $91/6 = <<mean_of_square>>$. The gap is the variance:
            $\mathrm{E}[X^2] = \mathrm{E}[X]^2 + \mathrm{Var}[X]$. Putting a mean into a curved
            function is a mistake that will come back in chapter 6.
            """,
            square_of_mean=moments.mean(DIE) ** 2,
            mean_of_square=square,
        ),
        equal("The gap is the variance.", FACES.var(), square - moments.mean(DIE) ** 2, "NumPy"),
    )
    mean, variance = moments.affine(25 * moments.mean(DIE), 25 * moments.variance(DIE), 1 / 25, 0)
    averages = rng.choice(FACES, size=(20_000, 25)).mean(axis=1)
    yield Exercise(
        "What is the sd of the average of 25 independent rolls?",
        say(
            """
            The sum has 25 times the variance of one roll, and dividing by 25 divides that by
            $25^2$. The sd is $\\sqrt{2.917/25} = <<sd_of_average>>$, a fifth of one roll's. This is
            where the $\\sqrt{n}$ in a standard error comes from.
            """,
            sd_of_average=np.sqrt(variance),
        ),
        simulated("Averages have that variance.", variance, (averages - mean) ** 2),
    )
