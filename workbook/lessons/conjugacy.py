"""Two posteriors that can be written down, each set against NUTS."""

import numpy as np
from matplotlib.axes import Axes
from numpy.random import Generator
from scipy import integrate, stats

from bayesbook.analytic import beta_bernoulli, gaussian_gaussian
from bayesbook.analytic.priors.base import Prior
from bayesbook.analytic.priors.families import Beta, Normal
from bayesbook.analytic.rows import Array
from bayesbook.analytic.summaries import Flips
from bayesbook.api.comparing import Comparison
from bayesbook.drawing.style import EXACT, NUTS, PRIOR
from bayesbook.lessons.blocks import Blocks, Columns, Exercise, Picture, Slider, Table, say
from bayesbook.lessons.checks import INTEGRATION, equal
from bayesbook.lessons.figures import HISTOGRAM, axes, picture
from bayesbook.lessons.listings import code, try_it
from bayesbook.lessons.sampling import agrees, run_nuts

FLIPS, THETA = Flips(heads=7, tails=3), np.linspace(0, 1, 2001)
Y, SIGMA, MU_PRIOR = np.array([4.1, 7.3, 5.6, 3.4, 6.1]), 2.0, Normal(0, 2)

INVITATION = r"""
It solves the coin both ways. Make the prior stronger. Then try `"Uniform(0.4, 0.6)"`, which is not
conjugate: the exact route changes to a numerical integral, and NUTS carries on as before.
"""
SCRIPT = """
import bayesbook

prior = "Beta(2, 2)"  # try "Beta(50, 50)"
result = bayesbook.compare("beta-bernoulli", "HHHHHHHTTT", priors={"theta": prior})
theta = result.summary().loc["theta"]
print(f"exact: mean {theta['exact_mean']:.4f}, sd {theta['exact_sd']:.4f}")
print(f"NUTS:  mean {theta['mean']:.2f}, sd {theta['sd']:.2f}; {result.verdict}")
"""


def write(rng: Generator) -> Blocks:
    yield from a_coin(rng)
    yield from prior_strength()
    yield from sample_size()
    yield from a_mean(rng)
    yield from try_it(INVITATION, SCRIPT)
    yield from exercises()


def a_coin(rng: Generator) -> Blocks:
    prior = Beta(2, 2)
    posterior = beta_bernoulli.update(prior, FLIPS)
    yield say(r"""
        Maximum likelihood answered seven heads in ten with one number. Bayes' rule answers with a
        distribution over every possible $\theta$. It is chapter 2's rule, with densities in place
        of probabilities. The sign $\propto$ means "is proportional to": the evidence is the same
        for every $\theta$, so it can be left out and restored at the end.

        $$p(\theta \mid D) \propto p(D \mid \theta)\,p(\theta)$$

        ## Beta and Bernoulli

        Choose a prior with the same shape as the likelihood. The *Beta* distribution has two
        positive parameters, $\alpha$ and $\beta$, and its mean is $\alpha/(\alpha + \beta)$.
        Multiply it by the likelihood of $h$ heads and $t$ tails, and the exponents just add:

        $$p(\theta) \propto \theta^{\alpha - 1} (1 - \theta)^{\beta - 1} \qquad
        p(\theta \mid D) \propto \theta^{\alpha + h - 1} (1 - \theta)^{\beta + t - 1}$$

        The posterior is another Beta. A prior whose family survives the update is *conjugate*, and
        all of inference shrinks to one line:
        """)
    yield code(beta_bernoulli.update, then="print(update(Beta(2, 2), Flips(heads=7, tails=3)))")
    yield say(
        r"""
        $\mathrm{Beta}(2, 2)$ is a mild belief that the coin is near fair. Seven heads and three
        tails make it $\mathrm{Beta}(<<alpha>>, <<beta>>)$, with mean <<theta_mean>> and sd
        <<theta_sd>>.

        ## A second route: sampling

        Most models have no such formula. A *sampler* needs none. Given only prior times likelihood,
        it wanders among the values of $\theta$ so as to visit each in proportion to its posterior.
        We use the No-U-Turn Sampler, *NUTS*, on a model written in PyMC, and the ArviZ library to
        summarise its draws.

        Each draw depends on the one before. The number of independent draws that would be as
        precise is the *effective sample size*, or ESS, which sets their standard errors. It is
        below the number of draws if each resembles the last, and above it if each tends to land on
        the other side of the mean, as NUTS's often do (chapter 16). The *verdict* tests the draws'
        centre, spread and tails against the exact posterior. It says "agree" only if it also had
        the power to catch a small error.
        """,
        alpha=posterior.alpha,
        beta=posterior.beta,
        theta_mean=posterior.mean(),
        theta_sd=posterior.std(),
    )
    nuts = run_nuts(rng, "beta-bernoulli", "H" * 7 + "T" * 3, priors={"theta": prior})
    curves = prior, beta_bernoulli.update(Beta(1, 1), FLIPS), posterior
    yield from _against_nuts("theta", np.linspace(0, 1, 201), curves, nuts)


def prior_strength() -> Blocks:
    priors = [Beta(k, k) for k in (1, 2, 5, 10, 20, 50)]
    posteriors = [beta_bernoulli.update(prior, FLIPS) for prior in priors]
    names = [f"Beta({prior.alpha:g}, {prior.beta:g})" for prior in priors]
    means, sds = [each.mean() for each in posteriors], [each.std() for each in posteriors]
    yield say(r"""
        ## How strong is a prior?

        In the update, $\alpha$ and $\beta$ stand exactly where heads and tails do. So a Beta prior
        is worth $\alpha + \beta$ imaginary flips. $\mathrm{Beta}(1, 1)$, the *flat* prior, holds
        every $\theta$ equally likely. Here are the same ten flips under six priors centred on 0.5.
        """)

    def frame(name: str, prior: Beta, posterior: Beta) -> Picture:
        ax = axes(f"Under {name}, the posterior mean is {posterior.mean():.3f}", "θ", "density")
        curves = prior, beta_bernoulli.update(Beta(1, 1), FLIPS), posterior
        _three_curves(ax, THETA[::10], curves)
        ax.set_ylim(0, 9)
        return picture(ax, "strength", "The stronger the prior, the closer the posterior is to it.")

    table = Table("strength", {"prior": names, "posterior mean": means, "posterior sd": sds}, ".4f")
    yield Slider(table, [*map(frame, names, priors, posteriors, strict=True)], start=2)
    integrals = [_mean(prior, 7, 3) for prior in priors]
    yield equal("These are the means.", means, integrals, "A grid", INTEGRATION)


def sample_size() -> Blocks:
    sizes, priors = [10, 30, 100, 300, 1000, 3000], {"mild": Beta(2, 2), "firm": Beta(50, 50)}
    counts = [Flips(0.7 * n, 0.3 * n) for n in sizes]
    pairs = [[beta_bernoulli.update(prior, each) for prior in priors.values()] for each in counts]
    means = np.array([[each.mean() for each in pair] for pair in pairs])
    yield say(r"""
        ## How much data?

        A hundred imaginary flips outvote ten real ones, but not a thousand. One reader starts from
        the mild $\mathrm{Beta}(2, 2)$ and another from the firm $\mathrm{Beta}(50, 50)$, and 70% of
        the flips are heads. The data bring them together, and narrow both posteriors.
        """)

    def frame(n: int, pair: list[Beta]) -> Picture:
        gap = pair[0].mean() - pair[1].mean()
        ax = axes(f"After {n:,} flips, their means differ by {gap:.3f}", "θ", "posterior density")
        for name, posterior, colour in zip(priors, pair, ("C0", "C4"), strict=True):
            ax.plot(THETA, posterior.pdf(THETA), color=colour, label=f"from the {name} prior")
        ax.set_xlim(0.2, 1)
        return picture(ax, "sample-size", "With more flips, two posteriors close in on 0.7.")

    columns: Columns = {
        "flips": sizes,
        "mild prior's mean": means[:, 0],
        "firm prior's mean": means[:, 1],
    }
    yield Slider(
        Table("sample_size", columns, ".4f"), [*map(frame, sizes, pairs, strict=True)], start=2
    )
    found = [[_mean(prior, c.heads, c.tails) for prior in priors.values()] for c in counts]
    yield equal("These are the means.", means, found, "A grid", INTEGRATION)


def a_mean(rng: Generator) -> Blocks:
    error = SIGMA / np.sqrt(len(Y))
    posterior = gaussian_gaussian.update(MU_PRIOR, Y.mean(), error)
    yield say(r"""
        ## Gaussian and Gaussian

        Now take $n$ measurements with an unknown mean $\mu$ and a known sd $\sigma$, whose average
        is $\bar y$. A $\mathrm{Normal}(m, s)$ prior on $\mu$ is conjugate, because the sum of two
        quadratics in an exponent is a quadratic. The posterior is $\mathrm{Normal}(m', s')$:

        $$\frac{1}{{s'}^2} = \frac{1}{s^2} + \frac{n}{\sigma^2} \qquad
        m' = {s'}^2 \left( \frac{m}{s^2} + \frac{n\,\bar y}{\sigma^2} \right)$$

        *Precisions add*, and the data's share, $n/\sigma^2$, is their Fisher information. The new
        mean is an average of the old mean and $\bar y$, each weighted by its precision.
        """)
    use = "print(update(Normal(0, 2), mean=5.3, standard_error=2 / np.sqrt(5)))"
    yield code(gaussian_gaussian.update, then=use)
    yield say(
        r"""
        The measurements <<measurements>> average <<average>>. With $\sigma = 2$ and a
        $\mathrm{Normal}(0, 2)$ prior, which is worth one measurement, $\mu$ has posterior mean
        <<mu_mean>> and sd <<mu_sd>>.
        """,
        measurements=Y,
        average=Y.mean(),
        mu_mean=posterior.mu,
        mu_sd=posterior.sigma,
    )
    nuts = run_nuts(rng, "gaussian-gaussian", Y, sigma=SIGMA, priors={"mu": MU_PRIOR})
    curves = MU_PRIOR, Normal(Y.mean(), error), posterior
    yield from _against_nuts("mu", np.linspace(-3, 9, 201), curves, nuts)
    yield say("""
        ## What it means

        A posterior is a compromise in which the better informed side has more say. Conjugate models
        are few, but they are where a sampler can be caught out, since the right answer is known.
        The scenarios at the end of the book set each formula beside its PyMC model.
        """)


def exercises() -> Blocks:
    prior = Beta(50, 50)
    needed = next(h for h in range(999) if beta_bernoulli.update(prior, Flips(h, 0)).mean() >= 0.75)
    yield Exercise(
        r"How many heads in a row take the mean of a $\mathrm{Beta}(50, 50)$ prior to 0.75?",
        say(
            """
            The mean after $h$ heads is $(50 + h)/(100 + h)$. Setting it to 0.75 gives
            $0.25h = 25$, so it takes <<heads_needed>>. Anyone would suspect a two-headed coin long
            before. A prior should allow for its own chance of being wrong.
            """,
            heads_needed=needed,
        ),
        equal("The mean is then 0.75.", 0.75, _mean(prior, needed, 0), "A grid", INTEGRATION),
    )
    at_once, belief = gaussian_gaussian.update(MU_PRIOR, Y.mean(), SIGMA / len(Y) ** 0.5), MU_PRIOR
    steps = [belief := gaussian_gaussian.update(belief, y, SIGMA) for y in Y[::-1]]
    yield Exercise(
        "Take the five measurements one at a time, last first, with each posterior as the next "
        "prior. Where do you end?",
        say(
            """
            The prior has precision 1/4, and each measurement adds 1/4. So each mean is a plain
            average of the prior's 0 and the measurements so far: $6.1/2$, then $(6.1 + 3.4)/3$, and
            so on through <<stepwise_means>>. The last precision is 6/4. You end at mean
            <<stepwise_mean>> and sd <<stepwise_sd>>, as before, since a product of likelihoods does
            not care about order.
            """,
            stepwise_means=[step.mu for step in steps],
            stepwise_mean=belief.mu,
            stepwise_sd=belief.sigma,
        ),
        equal("It is the same.", [belief.mu, belief.sigma], [at_once.mu, at_once.sigma], "At once"),
    )


def _mean(prior: Beta, heads: float, tails: float) -> float:
    """The mean of prior × likelihood on a grid, with no use of conjugacy."""
    height = prior.pdf(THETA) * stats.binom.pmf(round(heads), round(heads + tails), THETA)
    return float(integrate.simpson(THETA * height) / integrate.simpson(height))


def _three_curves(ax: Axes, grid: Array, curves: tuple[Prior, ...]) -> None:
    prior, likelihood, posterior = (curve.pdf(grid) for curve in curves)
    ax.plot(grid, prior, **PRIOR, label="prior")
    ax.plot(grid, likelihood, ":", color="C3", label="likelihood, scaled")
    ax.plot(grid, posterior, **EXACT, label="exact posterior")


def _against_nuts(name: str, grid: Array, curves: tuple[Prior, ...], nuts: Comparison) -> Blocks:
    symbol, family = {"theta": ("θ", "Beta"), "mu": ("μ", "Gaussian")}[name]
    draws = nuts.idata.posterior[name].values
    ax = axes(f"The posterior of {symbol} lies between prior and likelihood", symbol, "density")
    _three_curves(ax, grid, curves)
    ax.hist(draws.ravel(), grid[::4].tolist(), **HISTOGRAM | NUTS, label="NUTS")
    alt = "The posterior is narrower than either, and a histogram of NUTS draws fills its outline."
    yield picture(ax, name, alt)
    yield agrees(f"NUTS finds the same {family}.", nuts)
