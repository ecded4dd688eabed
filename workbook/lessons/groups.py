"""Comparing two groups: their difference, a decision, and a comparison that misleads."""

from collections.abc import Callable

import numpy as np
from numpy.random import Generator
from scipy import integrate, stats

from bayesbook.analytic.rows import Array
from bayesbook.api.answer import Answer
from bayesbook.api.solving import exact
from bayesbook.drawing.style import EXACT, PRIOR
from bayesbook.lessons.blocks import Blocks, Exercise, Table, say
from bayesbook.lessons.checks import Check, above, estimated, simulated
from bayesbook.lessons.figures import TAILS, Z, axes, picture
from bayesbook.lessons.listings import try_it
from bayesbook.lessons.sampling import agrees, run_nuts

PAGES = {"page": ["A", "B"], "signed": [40, 62], "shown": [1000, 1000]}
A, B = stats.beta(41, 961), stats.beta(63, 939)  # by hand, for the second route
CHANCE, GRID = "difference > 0", np.linspace(0, 0.15, 601)

INVITATION = """
Suppose that earlier pages have all had rates near 5%, as firmly as a thousand visitors would show.
Put that in the prior. What becomes of B's lead?
"""
SCRIPT = """
import bayesbook

prior = "Beta(1, 1)"  # try "Beta(50, 950)"
pages = {"page": ["A", "B"], "signed": [40, 62], "shown": [1000, 1000]}
result = bayesbook.exact(
    "beta-bernoulli", pages, y="signed", trials="shown", by="page", priors={"theta": prior}
)
print(f"B leads by {result['difference'].mean():.4f}")
print(f"and is better with probability {result['difference > 0'].mean():.3f}")
"""


def write(rng: Generator) -> Blocks:
    losses = {"loss_a": "max(theta[B] - theta[A], 0)", "loss_b": "max(theta[A] - theta[B], 0)"}
    both = exact("beta-bernoulli", PAGES, y="signed", trials="shown", by="page", derive=losses)
    yield from the_difference(both, rng)
    yield from deciding(both)
    yield from like_with_like()
    yield from try_it(INVITATION, SCRIPT)
    yield from exercises(rng)


def the_difference(both: Answer, rng: Generator) -> Blocks:
    each = [both[label] for label in ("theta[A]", "theta[B]", "difference")]
    lower, upper = np.array([one.ppf(np.array(TAILS)) for one in each]).T
    yield say(r"""
        Two versions of a web page were each shown to 1,000 visitors. On page A, 40 signed up, and
        on page B, 62. Is B better, and by how much?

        ## Ask about the difference

        Each page is a coin from chapter 5, with its own rate. Under flat priors, $\theta_A$ has the
        posterior $\mathrm{Beta}(41, 961)$ and $\theta_B$ has $\mathrm{Beta}(63, 939)$, and the two
        are independent. The question is about neither alone, but about their difference $d$:

        $$d = \theta_B - \theta_A \qquad
        \mathrm{Var}[d] = \mathrm{Var}[\theta_A] + \mathrm{Var}[\theta_B]$$

        Any function of the unknowns has a posterior of its own, and there is one way to get it for
        them all: draw the unknowns together, and apply the function to each draw. The share of
        draws with $d$ above zero is the probability that B is better.
        """)
    columns = {"mean": [one.mean() for one in each], "sd": [one.std() for one in each]}
    ends = {"95% from": lower, "to": upper}
    yield Table("pages", {"rate of": ["A", "B", "B − A"], **columns, **ends}, ".4f")
    yield say(
        """
        B is better with probability <<p_b_better:.3f>>, although the two pages' intervals overlap.
        Looking for an overlap is a common mistake. It treats the sds as if they added, when only
        the variances do (chapter 1).
        """,
        p_b_better=both[CHANCE].mean(),
    )
    yield _integrated("That is the probability.", both, CHANCE, lambda a: B.sf(a))
    yield above("The intervals overlap.", lower[1], upper[0], by="The top of A's")
    yield above("The difference's leaves out zero.", 0, lower[2], by="Its lower end")
    nuts = run_nuts(rng, "beta-bernoulli", PAGES, y="signed", trials="shown", by="page")
    yield agrees("NUTS finds both rates and their difference.", nuts)

    x = np.linspace(-0.02, 0.1, 241)
    ax = axes(
        "The rates overlap, but the difference is clear of 0", "rate of signing up", "density"
    )
    ax.plot(x, A.pdf(x), color="C2", label="page A")
    ax.plot(x, B.pdf(x), color="C4", label="page B")
    ax.plot(x[::2], np.gradient(each[2].cdf(x[::2]), x[::2]), **EXACT, label="B − A")
    ax.axvline(0, **PRIOR, linewidth=1)
    alt = "Two bells overlap. A third, for their difference, lies almost wholly to the right of 0."
    yield picture(ax, "difference", alt)


def deciding(both: Answer) -> Blocks:
    yield say(
        r"""
        ## From belief to decision

        You must keep one page. The chance of being wrong is half of what matters, and the other
        half is how wrong. If you keep B, you lose $-d$ sign-ups a visitor when $d$ is negative, and
        nothing otherwise. The *expected loss* averages that over the posterior.

        For every 100,000 visitors, keeping B has an expected loss of <<loss_keeping_b:.1f>>
        sign-ups, and keeping A, of <<loss_keeping_a:,.0f>>. So keep B. The smaller figure is also
        the most that further testing could be expected to gain.
        """,
        loss_keeping_b=100_000 * both["loss_b"].mean(),
        loss_keeping_a=100_000 * both["loss_a"].mean(),
    )

    def shortfall(a: Array) -> Array:
        """E[max(a − θ_B, 0)] is the area under θ_B's CDF up to a."""
        return np.asarray(integrate.cumulative_simpson(B.cdf(a), x=a, initial=0))

    yield _integrated("That is B's expected loss.", both, "loss_b", shortfall)


def like_with_like() -> Blocks:
    cells = ["A_desktop", "B_desktop", "A_phone", "B_phone"]
    signed, shown = np.array([16, 56, 24, 6]), np.array([200, 700, 800, 300])
    fair = "0.45 * (theta[B_desktop] - theta[A_desktop]) + 0.55 * (theta[B_phone] - theta[A_phone])"
    split = exact(
        "beta-bernoulli",
        {"cell": cells, "signed": signed, "shown": shown},
        y="signed",
        trials="shown",
        by="cell",
        derive={"fair": fair, "better": "fair > 0"},
    )
    yield say("""
        ## Like with like

        All this says that B's visitors sign up more often. It says that the page is the cause only
        if the visitors were otherwise alike. Suppose that they were not assigned at random, and
        that the same counts split by device like this:
        """)
    names = [cell.replace("_", ", ") for cell in cells]
    columns = {"signed up": signed, "shown": shown, "share": signed / shown}
    yield Table("devices", {"page and device": names, **columns}, ".0%")
    yield say(
        """
        B is ahead on neither device. It only had more of the desktop visitors, who sign up more
        often on any page. This is *Simpson's paradox*, and the device is a *confounder*. To compare
        like with like, take the difference on each device, and weigh the two as the devices occur
        among all the visitors: 45% and 55%. That difference has mean <<fair_mean:.4f>> and sd
        <<fair_sd:.4f>>, and B is now better with probability <<p_b_better_fairly:.2f>>.
        """,
        fair_mean=split["fair"].mean(),
        fair_sd=split["fair"].std(),
        p_b_better_fairly=split["better"].mean(),
    )
    rates, weights = stats.beta(1 + signed, 1 + shown - signed), np.array([-9, 9, -11, 11]) / 20
    by_hand = [weights @ rates.mean(), np.sqrt(weights**2 @ rates.var())]
    found, error = [split["fair"].mean(), split["fair"].std()], _error(split, "fair")
    yield estimated(
        "Those are its mean and sd.", by_hand, found, error, "Adding means and variances"
    )
    yield say("""
        ## What it means

        Compute the posterior of the thing that you care about, be it a difference, a ratio or a
        loss. It will be exact about the question that you asked, and silent about a confounder that
        you left out. For more than a few groups, chapter 15 does better than one prior each.
        """)


def exercises(rng: Generator) -> Blocks:
    mean, sd = B.mean() - A.mean(), np.hypot(A.std(), B.std())
    yield Exercise(
        "Call both pages' posteriors Gaussian, with the means and sds in the first table. How many "
        "sds is their difference from zero, and how likely is B to be better?",
        say(
            r"""
            The difference has mean $0.0629 - 0.0409$ and sd
            $\sqrt{0.0063^2 + 0.0077^2} = <<gaussian_sd:.4f>>$, so it is <<sds_from_zero:.2f>> sds
            from zero. A Gaussian has <<gaussian_chance:.3f>> of its mass below that many: a
            thousand visitors make a Beta very nearly Gaussian.
            """,
            gaussian_sd=sd,
            sds_from_zero=mean / sd,
            gaussian_chance=stats.norm.cdf(mean / sd),
        ),
        simulated(
            "That is its variance.", sd**2, (B.rvs(10**5, rng) - A.rvs(10**5, rng) - mean) ** 2
        ),
    )
    touching = stats.norm.cdf(2 * Z / np.sqrt(2))
    yield Exercise(
        "Two independent Gaussian posteriors have the same sd $s$, and their 95% intervals just "
        "touch. How likely is the higher one to be truly higher?",
        say(
            r"""
            The means are $2 \times 1.96\,s$ apart, and the difference has sd $\sqrt{2}\,s$. That is
            2.77 sds, and a probability of <<p_when_touching:.3f>>: far more than the 0.975 at which
            the difference's own interval clears zero.
            """,
            p_when_touching=touching,
        ),
        simulated(
            "It is higher that often.",
            touching,
            rng.normal(2 * Z, 1, 10**5) > rng.normal(size=10**5),
        ),
    )


def _error(answer: Answer, label: str) -> float:
    """The standard error of a derived quantity's mean, which the library takes from points."""
    return float(answer.posterior.precision(label).error * answer[label].std())


def _integrated(claim: str, both: Answer, label: str, given_a: Callable[[Array], Array]) -> Check:
    """A derived quantity's mean is its mean given A's rate, averaged over that rate."""
    integral = integrate.simpson(given_a(GRID) * A.pdf(GRID), x=GRID)
    return estimated(
        claim, integral, both[label].mean(), _error(both, label), "Against an integral"
    )
