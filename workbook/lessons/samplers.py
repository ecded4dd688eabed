"""How a sampler works, five ways in which it fails, and what catches each."""

from collections.abc import Mapping

import numpy as np
from numpy.random import Generator
from scipy import stats

from bayesbook.analytic.priors.distributions import Frozen, MixtureDistribution
from bayesbook.analytic.priors.families import Normal
from bayesbook.analytic.rows import Array
from bayesbook.api.checking import check
from bayesbook.api.comparing import Comparison
from bayesbook.api.solving import exact
from bayesbook.drawing.style import EXACT
from bayesbook.lessons.blocks import Blocks, Columns, Exercise, Table, say
from bayesbook.lessons.checks import above, below
from bayesbook.lessons.figures import PALE, Z, axes, picture
from bayesbook.lessons.listings import code, try_it
from bayesbook.lessons.sampling import agrees, judged, mean_matches
from bayesbook.models.topics.mcmc import hamiltonian, leapfrog, metropolis

DRAWS, WARM_UP, R_HAT = 5000, 200, 1.01
BELL, APART = {"x": stats.norm()}, np.array([[-2.0], [-1], [1], [2]])

INVITATION = """
It samples the rate, this time with its Jacobian. Change the prior in the sampler and not in the
exact answer, as a slip in your code would, and read the verdict and its guess at the cause. Then
try `1, 1`: two different mistakes can give the very same draws.
"""
SCRIPT = """
import numpy as np
import bayesbook
from bayesbook.models.topics.mcmc import metropolis

exact = bayesbook.exact("gamma-poisson", [0, 1, 2], priors={"rate": "Gamma(2, 1)"})
alpha, beta = 2, 1  # try 4, 1
logp = lambda u: (alpha + 3) * u[:, 0] - (beta + 3) * np.exp(u[:, 0])  # 3 events, 3 periods
u = metropolis(logp, np.zeros((4, 1)), 1.2, 5200, np.random.default_rng(0))
result = bayesbook.check({"rate": np.exp(u[:, 200:, 0])}, exact)
print(f"exact mean {exact['rate'].mean():.2f}; {result.verdict}: {result.reason}")
for cause in result.causes:
    print(cause["text"])
"""


def write(rng: Generator) -> Blocks:
    yield from a_random_walk(rng)
    yield from a_rolling_ball(rng)
    yield from silent_failures(rng)
    yield from try_it(INVITATION, SCRIPT)
    yield from exercises(rng)


def a_random_walk(rng: Generator) -> Blocks:
    yield say(r"""
        A sampler always returns numbers, and wrong ones look just like right ones. To learn the
        signs, we shall build two samplers, and break them on posteriors that we know.

        ## A random walk

        The *Metropolis* sampler proposes a random jump from $x$ to $x'$. It always accepts a jump
        uphill, and one downhill with probability

        $$\frac{p(x')}{p(x)}$$

        Otherwise it stays, and counts $x$ again. The traffic between any two places then balances
        just when each is visited in proportion to $p$. The evidence cancels from the ratio, which
        is why a sampler needs only prior times likelihood. One run is a *chain*, and its first
        draws, the *warm-up*, are thrown away.
        """)
    use = """
        logp = lambda x: -x[:, 0] ** 2 / 2  # Normal(0, 1)
        draws = metropolis(logp, np.zeros((4, 1)), 2.4, 5000, np.random.default_rng(0))
        print(f"mean {draws.mean():.2f}, sd {draws.std():.2f}")
        """
    yield code(metropolis, then=use)
    walks = [metropolis(_bell, APART, step, WARM_UP + DRAWS, rng) for step in (2.4, 0.02)]
    good, slow = (_judge(walk, BELL) for walk in walks)
    yield say(r"""
        ## Failure 1: too slow

        With tiny jumps nearly all are accepted, and the chain goes nowhere. So run four chains from
        different places, and compare them. *R-hat*, or `r_hat`, is roughly the sd of all the draws
        over the sd within one chain. It should be below 1.01, and the ESS should be above 400.
        """)
    yield _report("walks", {"jumps of 2.4": good, "jumps of 0.02": slow})
    ax = axes("With tiny jumps, the four chains never mix", "draw", "x")
    ax.axhspan(-Z, Z, color=PALE, label="95% of the posterior")
    for chain, colour in zip(walks[1], ("C0", "C2", "C3", "C4"), strict=True):
        ax.plot(np.arange(0, len(chain), 10), chain[::10], color=colour, linewidth=1)
    yield picture(ax, "chains", "Four lines drift slowly, each in its own part of the posterior.")
    yield agrees("Jumps of the right size find the posterior.", good)
    yield above("R-hat catches the slow chains.", R_HAT, _stat(slow, "r_hat"), by="Their R-hat")


def a_rolling_ball(rng: Generator) -> Blocks:
    yield say(r"""
        ## A rolling ball

        In many dimensions, only tiny random jumps are accepted. *Hamiltonian Monte Carlo*, or HMC,
        uses the gradient. It treats $-\log p$ as a landscape, kicks a ball to a random velocity
        $v$, and lets it roll. A real ball would keep its energy $H$, and the Metropolis test
        corrects for whatever the simulation gains:

        $$H = -\log p(x) + \frac{v^2}{2}$$

        NUTS is HMC that chooses how long to roll.
        """)
    use = "print(leapfrog(lambda x: -x, x=1.0, v=0.0, step=0.2, steps=10))"
    yield code(leapfrog, then=use)
    x = hamiltonian(_bell, np.negative, APART, 0.2, 10, WARM_UP + DRAWS, rng)
    rho = np.cos(10 * np.arccos(1 - 0.2**2 / 2))
    ess = round(_stat(_judge(x, BELL), "ess_bulk"))
    yield say(
        r"""
        On $\mathrm{Normal}(0, 1)$ the ball swings like a pendulum, and those ten steps carry it
        past the middle. So each draw has a correlation of $\rho = <<lag_correlation:.2f>>$ with the
        one before. For $n$ such draws, chapter 1's covariances add up to

        $$\mathrm{ESS} = n\,\frac{1 - \rho}{1 + \rho}$$

        A negative $\rho$ makes errors cancel, and the ESS is *above* the number of draws. For our
        <<draws>>, the formula gives <<ess_by_formula>> and ArviZ estimates <<ess>>.
        """,
        lag_correlation=rho,
        draws=4 * DRAWS,
        ess_by_formula=round(4 * DRAWS * (1 - rho) / (1 + rho)),
        ess=ess,
    )
    kept = x[:, WARM_UP:, 0]
    yield mean_matches("That is the correlation.", rho, kept[:, 1:] * kept[:, :-1], by="HMC")
    yield above("The ESS is above the number of draws.", 4 * DRAWS, ess, "ArviZ")

    steps = [0.2, 1.0, 1.9, 2.1]
    paths = [
        [leapfrog(np.negative, np.zeros(1), np.ones(1), step, k + 1) for k in range(20)]
        for step in steps
    ]
    gains = [max((x @ x + v @ v - 1) / 2 for x, v in path) for path in paths]
    yield say("""
        ## Failure 2: divergence

        The simulation is stable only while its step is less than twice the posterior's sd, in its
        narrowest direction. Beyond that, each step overshoots further than the last. NUTS calls an
        energy gain above 1,000 a *divergence*. It marks a place that the chain cannot enter, such
        as the neck of chapter 15's funnel. Here is the largest gain in twenty steps, for a ball
        that starts in the middle with a velocity of 1:
        """)
    yield Table("energy", {"step, in sds": steps, "largest gain in energy": gains}, ".2g")
    yield below("Under two sds, the energy stays bounded.", 5, gains[:-1], "The largest gain")
    yield above("Over two, it diverges.", 1000, gains[-1], by="The gain")


def silent_failures(rng: Generator) -> Blocks:
    def two_peaks(x: Array) -> Array:
        return np.asarray(np.logaddexp(_bell(x - 10), _bell(x + 10)))

    peaks = {"x": MixtureDistribution(np.full(2, 0.5), [Normal(-10, 1), Normal(10, 1)])}
    rate = exact("gamma-poisson", [0, 1, 2], priors={"rate": "Gamma(2, 1)"})
    rates = np.exp(metropolis(_no_jacobian, APART, 1.2, WARM_UP + DRAWS, rng))
    wide = hamiltonian(None, np.negative, APART, 0.8, 2, WARM_UP + DRAWS, rng)
    runs = {
        "missed peak": _judge(metropolis(two_peaks, APART + 10, 2.4, WARM_UP + DRAWS, rng), peaks),
        "no test": _judge(wide, BELL),
        "no Jacobian": check({"rate": rates[:, WARM_UP:, 0]}, rate),
    }
    yield say(r"""
        ## Failures 3 to 5: no symptom

        R-hat and the ESS ask whether the chains agree with each other. Chains can agree and all be
        wrong.

        - *A missed peak.* The posterior has equal peaks at −10 and 10, and every chain starts near
          the second.
        - *No Metropolis test.* HMC accepts every move, with steps of 0.8. Its variance is then
          $1/(1 - 0.8^2/4)$ times too large.
        - *No Jacobian.* A rate $\lambda$ has the posterior $\mathrm{Gamma}(5, 4)$, whose density is
          in proportion to $\lambda^4 e^{-4\lambda}$. To keep it positive, we sample its log. A
          density changes with the ruler (chapter 8), here by a factor $\lambda$ called the
          *Jacobian*, and we forget it.
        """)
    yield _report("silent", runs)
    yield below(
        "R-hat sees nothing.", R_HAT, [_stat(r, "r_hat") for r in runs.values()], "Its worst"
    )
    for name, run in runs.items():
        yield judged(f"The exact answer catches it: {name}.", run, "disagree")
    squares = wide[:, WARM_UP:, 0] ** 2
    yield mean_matches("That is the untested variance.", 1 / (1 - 0.8**2 / 4), squares, by="HMC")
    yield say("""
        An sd that is 9% too large hides in a histogram. The *ECDF*, or empirical cumulative
        distribution function, is the share of the draws below each value. Subtract the exact
        probability of being below it, the CDF, and a small error stands out. Draws that are too
        wide make a wave, and draws that are shifted make a hump.
        """)
    ax, u = (
        axes("Each fault has its own shape", "exact CDF", "ECDF − exact CDF"),
        np.linspace(0, 1, 201),
    )
    ax.axhline(0, **EXACT, linewidth=0.8)
    for name, cdf, colour in (
        ("no test", stats.norm.cdf(wide), "C1"),
        ("no Jacobian", rate["rate"].cdf(rates), "C2"),
    ):
        ax.plot(
            u, stats.ecdf(cdf[:, WARM_UP:].ravel()).cdf.evaluate(u) - u, color=colour, label=name
        )
    yield picture(ax, "ecdf", "One curve is a small wave about zero. The other is a tall hump.")
    yield from a_test_of_your_own()


def a_test_of_your_own() -> Blocks:
    yield say("""
        ## A test for your own sampler

        The library keeps hard densities whose answers are exact, such as a ring and the funnel, and
        `bayesbook.targets.names()` lists them. In a test, `assert_agrees` fails, with the reason,
        unless the verdict is "agree".
        """)
    yield code(
        then="""
        import numpy as np
        import bayesbook.targets
        from bayesbook.models.topics.mcmc import metropolis

        for name, step in (("normal", 2.4), ("funnel", 0.5)):
            target, rng = bayesbook.targets.get(name), np.random.default_rng(0)
            draws = metropolis(target.logp, target.draw(4, rng), step, 4000, rng)
            try:
                print(name, bayesbook.assert_agrees(draws, target).verdict)
            except AssertionError:
                print(name, "fails")
        """
    )
    yield say("""
        ## What it means

        Look at R-hat, the ESS and the divergences every time: one bad sign is reason to distrust
        the draws. Good ones prove nothing. To trust a sampler or a model's code, run it where
        the answer is known, as the scenarios at the end of the book do. `bayesbook check` does so
        for your own draws, and names the likely cause. Where no exact answer is in reach,
        `bayesbook calibrate` simulates data from the prior and tests that the intervals keep the
        promise of chapter 7.
        """)


def exercises(rng: Generator) -> Blocks:
    r_hat = np.sqrt(10**2 + 1)
    x = metropolis(lambda x: _bell(abs(x) - 10), 10 * np.sign(APART), 2.4, 2000, rng)[..., 0]
    yield Exercise(
        "The two peaks, at −10 and 10, each have sd 1. Start two chains in each. Roughly what is "
        "R-hat, as this chapter defined it?",
        say(
            r"""
            Within a chain the variance is 1. All the draws together have variance $10^2 + 1$. So
            it is $\sqrt{101} = <<two_peak_r_hat:.1f>>$. (ArviZ works on ranks, and gives a
            smaller number, still far above 1.01.) R-hat can catch a missed peak, if some chain
            finds it.
            """,
            two_peak_r_hat=r_hat,
        ),
        mean_matches("That is their variance.", r_hat**2, x**2, by="Metropolis"),
    )
    u = metropolis(_no_jacobian, APART, 1.2, WARM_UP + DRAWS, rng)
    yield Exercise(
        r"A $\mathrm{Gamma}(\alpha, \beta)$ density is in proportion to "
        r"$\lambda^{\alpha - 1} e^{-\beta\lambda}$, and has mean $\alpha/\beta$. Which "
        "distribution did the sampler with no Jacobian draw from, and what is its mean?",
        say(
            r"""
            It lacks one factor of $\lambda$, which leaves $\lambda^3 e^{-4\lambda}$. That is
            $\mathrm{Gamma}(4, 4)$, with mean <<no_jacobian_mean>> in place of
            <<exact_rate_mean>>. It has lost one event, so with thousands of events the bug would
            hide: test on small data.
            """,
            exact_rate_mean=stats.gamma(5, scale=1 / 4).mean(),
            no_jacobian_mean=stats.gamma(4, scale=1 / 4).mean(),
        ),
        mean_matches("That is its mean.", 4 / 4, np.exp(u[:, WARM_UP:, 0]), by="Metropolis"),
    )


def _bell(x: Array) -> Array:
    return np.asarray(-(x[:, 0] ** 2) / 2)


def _no_jacobian(u: Array) -> Array:
    """The log density of Gamma(5, 4) at exp(u), which is not that of u."""
    return np.asarray(4 * u[:, 0] - 4 * np.exp(u[:, 0]))


def _judge(chains: Array, reference: Mapping[str, Frozen]) -> Comparison:
    return check({"x": chains[:, WARM_UP:, 0]}, reference)


def _stat(run: Comparison, name: str) -> float:
    (row,) = run.judgement.summary.values()
    return float(row[name])


def _report(name: str, runs: Mapping[str, Comparison]) -> Table:
    columns: Columns = {
        "R-hat": [_stat(run, "r_hat") for run in runs.values()],
        "ESS": [round(_stat(run, "ess_bulk")) for run in runs.values()],
        "verdict": [run.verdict for run in runs.values()],
    }
    return Table(name, {"sampler": [*runs], **columns}, ".3f")
