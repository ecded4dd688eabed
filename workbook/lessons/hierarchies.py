"""Groups that learn from each other, and the funnel that this makes for a sampler."""

from dataclasses import replace

import numpy as np
from numpy.random import Generator
from scipy import stats

from bayesbook.analytic.priors.distributions import Gaussians
from bayesbook.analytic.priors.families import Normal
from bayesbook.analytic.rows import Array
from bayesbook.analytic.topics import pooling
from bayesbook.api.answer import Answer
from bayesbook.api.checking import check
from bayesbook.api.solving import exact
from bayesbook.comparisons.hierarchical_normal import example
from bayesbook.comparisons.sampling import sample_model
from bayesbook.drawing.style import DATA, EXACT, NUTS
from bayesbook.lessons.blocks import Blocks, Columns, Exercise, Picture, Slider, Table, say
from bayesbook.lessons.checks import INTEGRATION, below, equal, simulated
from bayesbook.lessons.figures import Z, axes, picture
from bayesbook.lessons.listings import code, try_it
from bayesbook.lessons.sampling import agrees, judged
from bayesbook.models.sampler.settings import Settings
from bayesbook.models.topics.funnel import hierarchy

SCHOOLS, Y, SE = example().groups, example().y, example().column("se")
MU_PRIOR, TAU_PRIOR = Normal(0, 5), stats.halfcauchy(scale=5)
DATA_LINES = """
y = np.array([28, 8, -3, 7, -1, 1, 18, 12])
se = np.array([15, 10, 16, 11, 9, 11, 10, 18])
"""

INVITATION = r"""
Eight noisy schools say little about $\tau$, so its prior matters. Widen it, and watch school A.
"""
SCRIPT = f"""
import numpy as np
import bayesbook
{DATA_LINES}priors = {{"mu": "Normal(0, 5)"}}
priors["tau"] = "HalfCauchy(5)"  # try "HalfCauchy(50)"
schools = {{"school": list("ABCDEFGH"), "y": y, "se": se}}
fit = bayesbook.exact("hierarchical-normal", schools, y="y", se="se", by="school", priors=priors)
for name in ("mu", "tau", "theta[A]"):
    print(f"{{name}}: mean {{fit[name].mean():.2f}}, sd {{fit[name].std():.2f}}")
"""


def write(rng: Generator) -> Blocks:
    answer = exact("hierarchical-normal")
    yield from partial_pooling()
    yield from learning_tau(answer)
    yield from the_funnel(answer, rng)
    yield from try_it(INVITATION, SCRIPT)
    yield from exercises(rng)


def partial_pooling() -> Blocks:
    yield say(r"""
        Eight schools each tested a coaching course, and estimated its effect $y_j$ on a test score,
        with a standard error $s_j$ (Rubin, 1981). School A gained 28 points. Is its course really
        that good, or was it the luckiest of eight?
        """)
    yield Table("schools", {"school": SCHOOLS, "effect, y": Y, "standard error, s": SE})
    yield say(r"""
        ## A prior that is learnt

        You could believe each school's own figure, which is *no pooling*, or give them all one
        effect, which is *complete pooling*. A *hierarchical* model lies between. It says that the
        true effects $\theta_j$ come from one population, with mean $\mu$ and sd $\tau$:

        $$\theta_j \sim \mathrm{Normal}(\mu, \tau) \qquad y_j \sim \mathrm{Normal}(\theta_j, s_j)$$

        Given $\mu$ and $\tau$, each school is the Gaussian update of chapter 5, with the population
        as its prior. Its mean shrinks towards $\mu$, and the noisier the school, the further:

        $$\mathrm{E}[\theta_j] = w_j\,y_j + (1 - w_j)\,\mu \qquad
        w_j = \frac{\tau^2}{\tau^2 + s_j^2}$$

        What is new is that $\mu$ is unknown too. We give it a $\mathrm{Normal}(0, 5)$ prior, and
        all eight schools measure it. That leaves $\tau$, which sets how much is pooled.
        """)
    use = f"{DATA_LINES}print(pooled(y, se, tau=5, prior=Normal(0, 5)).mu.round(2))"
    yield code(pooling.pooled, then=use)
    taus = [0, 2, 5, 10, 20, 50, 200]
    fits = [pooling.pooled(Y, SE, tau, MU_PRIOR) for tau in taus]

    def frame(tau: int, fit: Gaussians) -> Picture:
        ax = axes(f"With τ = {tau}, school A's 28 becomes {fit.mu[0]:.1f}", "school", "effect")
        ax.plot(SCHOOLS, Y, "x", **DATA, label="its own figure")
        ax.errorbar(SCHOOLS, fit.mu, Z * fit.sigma, fmt="o", color="C2", label="posterior, 95%")
        ax.set_ylim(-36, 60)
        return picture(
            ax, "pooling", "The smaller τ is, the closer the schools are drawn together."
        )

    means = np.array([fit.mu for fit in fits])
    columns: Columns = {"population sd, τ": taus, "school A": means[:, 0], "school C": means[:, 2]}
    yield Slider(Table("pooling", columns, ".2f"), [*map(frame, taus, fits, strict=True)], start=3)
    found, by = [_conditioned(tau) for tau in taus], "Conditioning one joint Gaussian"
    yield equal("These are the means and sds.", [(f.mu, f.sigma) for f in fits], found, by)


def learning_tau(answer: Answer) -> Blocks:
    means = [answer[label].mean() for label in ("tau", "theta[A]")]
    yield say(
        r"""
        ## Let the data choose

        Complete pooling is $\tau = 0$, and no pooling is a very large $\tau$. We need not choose.
        Each $\tau$ is a model with an evidence (chapter 10), so Bayes' rule gives it a posterior.
        Our prior is $\mathrm{HalfCauchy}(5)$: positive, with median 5 and a long tail.

        The schools differ about as much as their noise alone would make them, so $\tau$ is probably
        small: its posterior mean is <<tau_mean:.2f>>. Averaged over every $\tau$, school A's effect
        has mean <<school_a_mean:.2f>> and sd <<school_a_sd:.2f>>. Its 28 was probably mostly luck.
        """,
        tau_mean=means[0],
        school_a_mean=means[1],
        school_a_sd=answer["theta[A]"].std(),
    )
    taus = np.geomspace(1e-7, 1e3, 161)  # even steps of log τ, which each stand for τ of length
    evidences = np.exp([pooling.log_evidence(Y, SE, tau, MU_PRIOR) for tau in taus])
    mass = evidences * TAU_PRIOR.pdf(taus) * taus
    given = np.array([(tau, pooling.pooled(Y, SE, tau, MU_PRIOR).mu[0]) for tau in taus])
    yield equal(
        "These are the means.", means, mass @ given / mass.sum(), "A grid of τ", INTEGRATION
    )


def the_funnel(answer: Answer, rng: Generator) -> Blocks:
    yield say(r"""
        ## The funnel

        When $\tau$ is small, every $\theta_j$ must sit within a hair of $\mu$. When it is large,
        they roam. So the posterior is a funnel, and NUTS has one step size for all of it. A step
        that suits the mouth overshoots the walls of the neck. NUTS notices when that happens, and
        reports a *divergence* (chapter 16 shows how).

        The fix changes no belief. In place of the *centred* form above, sample each school's
        distance from $\mu$ in units of $\tau$. In this *non-centred* form the prior has no funnel:

        $$z_j \sim \mathrm{Normal}(0, 1) \qquad \theta_j = \mu + \tau\,z_j$$
        """)
    yield code(hierarchy, then=f"{DATA_LINES}print(hierarchy(y, se, centred=False).free_RVs)")
    yield say("""
        NUTS runs on each form with `target_accept` at 0.95, which asks for small steps. The
        non-centred run may raise it if a stray step diverges, as the library's runs do.
        """)
    settings = Settings(seed=int(rng.integers(2**31)), first_target=0.95)
    centred, other = runs = [
        check(sample_model(hierarchy(Y, SE, form), replace(settings, target_accept=fixed)), answer)
        for form, fixed in ((True, 0.95), (False, None))
    ]
    sizes = [round(run.judgement.summary["tau"]["ess_bulk"]) for run in runs]
    columns: Columns = {
        "divergences": [run.draws.divergences or 0 for run in runs],
        "ESS of τ, bulk": sizes,
        "tail": [round(run.judgement.summary["tau"]["ess_tail"]) for run in runs],
        "verdict": [run.verdict for run in runs],
    }
    yield Table("forms", {"form": ["centred", "non-centred"], **columns})
    diverged = np.ravel(centred.idata["sample_stats"]["diverging"])
    tau, gap = centred.values["tau"], centred.values["theta[A]"] - centred.values["mu"]
    ax = axes("The centred form diverges at the funnel's neck", "school A's θ − μ", "τ, log scale")
    right = answer.posterior.draw(rng, 1500)
    ax.semilogy(right["theta[A]"] - right["mu"], right["tau"], ".", **EXACT, ms=3, label="exact")
    step = len(tau) // 1500
    ax.plot(gap[::step], tau[::step], ".", **NUTS, ms=3, label="NUTS, centred")
    ax.plot(gap[diverged][:200], tau[diverged][:200], "x", color="C3", ms=4, label="divergence")
    ax.set(xlim=(-25, 35), ylim=(0.01, 40))
    ax.set_yticks([0.01, 0.1, 1, 10], ["0.01", "0.1", "1", "10"])
    alt = (
        "Exact draws fill a funnel down to its tip. NUTS's stop part of the way, amid divergences."
    )
    yield picture(ax, "funnel", alt)
    yield agrees("The non-centred form finds the exact posterior.", other)
    yield judged("The centred form is not passed.", centred, "disagree", "inconclusive")
    yield below("It has under a fifth of the ESS.", 1 / 5, sizes[0] / sizes[1], by="The ratio")
    middle = np.median(tau[diverged]) if diverged.any() else np.nan
    yield below("It diverges at small τ.", np.median(right["tau"]), middle, "Their median τ")
    yield say(r"""
        ## What it means

        A hierarchy lets groups lend each other strength, by as much as the data say that they are
        alike. It is the cure for believing the best of many noisy results. Its price is a funnel,
        so write it non-centred when each group has few data, and never ignore a divergence. When
        each group has many, the centred form is the easier one.
        """)


def exercises(rng: Generator) -> Blocks:
    weights = 5**2 / (5**2 + SE[[0, 6]] ** 2)
    means = weights * Y[[0, 6]] + (1 - weights) * 4
    known = pooling.pooled(Y, SE, 5, Normal(4, 1e-9)).mu[[0, 6]]
    yield Exercise(
        r"Suppose that $\mu = 4$ and $\tau = 5$ are known. Which has the higher posterior mean, "
        "school A or school G?",
        say(
            r"""
            A's weight is $25/(25 + 225) = 0.1$, so its mean is
            $0.1 \times 28 + 0.9 \times 4 = <<known_a>>$. G's is $25/(25 + 100) = 0.2$, and its mean
            is $0.2 \times 18 + 0.8 \times 4 = <<known_g>>$. Shrinkage can change the ranking: G's
            figure is lower, but better measured.
            """,
            known_a=means[0],
            known_g=means[1],
        ),
        equal("These are the means.", means, known, by="A prior that fixes μ"),
    )
    theta = rng.normal(4, 5, size=100_000)
    errors = (0.2 * rng.normal(theta, 10) + 0.8 * 4 - theta) ** 2
    yield Exercise(
        r"Many schools come from that population, each with $s = 10$. What is the mean squared "
        "error of a school's own figure, and of its shrunk one?",
        say(
            r"""
            Its own figure has $s^2 = 100$. The shrunk one keeps $w = 0.2$ of the noise and misses
            0.8 of the school's distance from $\mu$. The two are independent, so the error is
            $0.2^2 \times 100 + 0.8^2 \times 25 = <<shrunk_error>>$, a fifth as much.
            """,
            shrunk_error=(error := 0.2**2 * 10**2 + 0.8**2 * 5**2),
        ),
        simulated("That is its error.", error, errors),
    )


def _conditioned(tau: float) -> tuple[Array, Array]:
    """The means and sds of θ given y, from their joint covariance, with no word of pooling."""
    of_theta = MU_PRIOR.sigma**2 + tau**2 * np.eye(len(Y))
    gain = np.linalg.solve(of_theta + np.diag(SE**2), of_theta).T
    return gain @ Y, np.sqrt(np.diag(of_theta - gain @ of_theta))
