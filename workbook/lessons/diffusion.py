"""Diffusion: forward noising, the reverse step as a Gaussian update, and sampling with it."""

from functools import partial

import numpy as np
from numpy.random import Generator

from bayesbook.analytic.priors.families import Normal
from bayesbook.analytic.rows import Array
from bayesbook.analytic.topics import diffusion
from bayesbook.analytic.topics.diffusion import GaussianMixture, Schedule
from bayesbook.drawing.style import EXACT, PRIOR
from bayesbook.lessons.blocks import Blocks, Exercise, Table, say
from bayesbook.lessons.checks import below, equal, simulated
from bayesbook.lessons.figures import HISTOGRAM, axes, picture
from bayesbook.lessons.listings import code, try_it
from bayesbook.lessons.sampling import agrees, mean_matches, run_nuts
from bayesbook.models.topics import reverse_sampler

STEPS = 200
SCHEDULE = Schedule(np.linspace(0.0005, 0.1, STEPS))
DATA = GaussianMixture(weights=(0.3, 0.7), components=(Normal(-2, 0.3), Normal(1, 0.5)))
LEVELS = np.array([0.05, 0.15, 0.25, 0.35, 0.5, 0.75, 0.95])

INVITATION = r"""
It makes data from noise. The peaks' weights are the prior of every reverse step: change them, and
the samples follow. The exercises change `times` and `rule`.
"""
SCRIPT = """
import numpy as np
from bayesbook.analytic.topics import diffusion
from bayesbook.models.topics.reverse_sampler import sample
from bayesbook.priors import Normal

weights = (0.3, 0.7)  # try (0.9, 0.1)
times, rule = range(1, 201), diffusion.exact_step
data = diffusion.GaussianMixture(weights, (Normal(-2, 0.3), Normal(1, 0.5)))
betas = np.linspace(0.0005, 0.1, 200)
schedule = diffusion.Schedule(betas).through(times)
rng = np.random.default_rng(0)
x = sample(lambda t, x_t: rule(data, schedule, t, x_t), len(times), 5000, rng)[0]
print(f"samples: sd {x.std():.2f}, {np.mean(x < -0.8):.0%} in the left peak")
print(f"data: sd {data.at(schedule, 0).std():.2f}")
"""


def write(rng: Generator) -> Blocks:
    yield from forwards(rng)
    yield from one_step_back(rng)
    yield from all_the_way_back(rng)
    yield from try_it(INVITATION, SCRIPT)
    yield from exercises(rng)


def forwards(rng: Generator) -> Blocks:
    yield say(r"""
        A diffusion model makes an image by starting from pure noise and removing a little of it at
        a time. Each removal is a posterior, of a kind that you already know. We shall watch it work
        on data of one number, where each removal can be done exactly.

        ## Forwards: drowning the data

        Call a data point $x_0$. Step $t$ shrinks it slightly and adds fresh noise
        $\epsilon \sim \mathrm{Normal}(0, 1)$. The *schedule* $\beta_t$ says how much; ours rises
        evenly from 0.0005 to 0.1 over 200 steps. Write $\alpha_t = 1 - \beta_t$ for what is kept.
        (These two letters are the custom here, and have nothing to do with the Beta prior.)

        $$x_t = \sqrt{\alpha_t}\,x_{t-1} + \sqrt{\beta_t}\,\epsilon$$

        A sum of independent Gaussians is Gaussian, and chapter 1 gives its mean and variance. Many
        such steps therefore amount to a single one. With $\bar\alpha_t$ for the product of
        $\alpha_1$ to $\alpha_t$, we can jump straight to any time:

        $$x_t \mid x_0 \sim \mathrm{Normal}(\sqrt{\bar\alpha_t}\,x_0, \sqrt{1 - \bar\alpha_t})$$
        """)
    times, path = [1, 20, 60, 120, STEPS], [np.full(10_000, 2.0)]
    for beta in SCHEDULE.betas:
        path.append(diffusion.add_noise(path[-1], beta, rng))
    jumps = [diffusion.marginal(SCHEDULE, t, mean=2) for t in times]
    means, sds = np.array([(jump.mu, jump.sigma) for jump in jumps]).T
    yield Table("forward", {"step": times, "mean, starting from 2": means, "sd": sds}, ".3f")
    reached, by = np.array(path)[times].T, "Step by step"
    yield simulated("The jump has the right mean.", means, reached, by)
    yield simulated("It has the right variance.", sds**2, (reached - means) ** 2, by)
    yield say(r"""
        By the last step the start is all but forgotten, and any data have become
        $\mathrm{Normal}(0, 1)$. Our data will have two peaks: 30% of them from
        $\mathrm{Normal}(-2, 0.3)$ and 70% from $\mathrm{Normal}(1, 0.5)$.
        """)
    ax, grid = axes("Noise melts two peaks into one bell", "x", "density"), np.linspace(-4, 4, 400)
    for t, colour in ((0, "C0"), (25, "C2"), (50, "C3")):
        ax.plot(grid, np.exp(DATA.at(SCHEDULE, t).logpdf(grid)), color=colour, label=f"step {t}")
    ax.plot(grid, np.exp(DATA.at(SCHEDULE, STEPS).logpdf(grid)), **PRIOR, label=f"step {STEPS}")
    yield picture(ax, "forward", "Two sharp peaks flatten and merge into a bell centred on zero.")


def one_step_back(rng: Generator) -> Blocks:
    t, x_t, x_0 = 60, 0.5, 2.0
    prior, beta = diffusion.marginal(SCHEDULE, t - 1, x_0), SCHEDULE.beta(t)
    step = diffusion.undo_step(prior, x_t, beta)
    paper = diffusion.ddpm_posterior(SCHEDULE, t, np.array(x_t), np.array(x_0))
    yield say(r"""
        ## One step back

        Suppose that you see $x_t$, and are also told $x_0$. Where was $x_{t-1}$? The jump from
        $x_0$ is a Gaussian *prior* for it. And $x_t/\sqrt{\alpha_t}$ is $x_{t-1}$ plus Gaussian
        noise of variance $\beta_t/\alpha_t$: one noisy *measurement*. This is the Gaussian update
        of chapter 5, and the code calls that very function.
        """)
    use = """
        schedule = Schedule(np.linspace(0.0005, 0.1, 200))
        step = undo_step(marginal(schedule, 59, mean=2), x_t=0.5, beta=schedule.beta(60))
        print(f"mean {step.mu:.6f}, variance {step.sigma**2:.6f}")
        """
    yield code(diffusion.undo_step, then=use)
    yield say(
        r"""
        Add the precisions, tidy up, and you have the mean $\tilde\mu$ and the variance
        $\tilde\beta$ in the paper on denoising diffusion probabilistic models, or DDPM (Ho, Jain
        and Abbeel, 2020):

        $$\tilde\mu = \frac{\sqrt{\bar\alpha_{t-1}}\,\beta_t\,x_0
        + \sqrt{\alpha_t}\,(1 - \bar\alpha_{t-1})\,x_t}{1 - \bar\alpha_t} \qquad
        \tilde\beta = \frac{1 - \bar\alpha_{t-1}}{1 - \bar\alpha_t}\,\beta_t$$

        With $x_0 = 2$ and $x_{60} = 0.5$, the update gives $x_{59}$ a mean of <<update_mean:.6f>>
        and a variance of <<update_variance:.6f>>. The paper's formulas give <<ddpm_mean:.6f>> and
        <<ddpm_variance:.6f>>. The step leans a little from where we are towards where we began.
        """,
        update_mean=step.mu,
        update_variance=step.sigma**2,
        ddpm_mean=paper.mu,
        ddpm_variance=paper.sigma**2,
    )
    ours, theirs = [step.mu, step.sigma], [paper.mu, paper.sigma]
    yield equal("The update is the paper's step.", ours, theirs, by="Its formulas")
    measured, noise = [x_t / np.sqrt(1 - beta)], np.sqrt(beta / (1 - beta))
    nuts = run_nuts(rng, "gaussian-gaussian", measured, sigma=noise, priors={"mu": prior})
    yield agrees("Sampling finds the same posterior.", nuts)
    yield mean_matches("Its mean is the paper's.", paper.mu, nuts.idata.posterior["mu"].values)


def all_the_way_back(rng: Generator) -> Blocks:
    yield say(r"""
        ## All the way back

        When we make new data, nobody tells us $x_0$. But we know that it came from one of the two
        peaks. Chapter 2's rule gives each peak's probability, given $x_t$. Within a peak everything
        is Gaussian, and the same update applies. So the reverse step is exact: choose a peak, then
        draw from its update. Start from noise and do so 200 times.
        """)
    use = """
        data = GaussianMixture((0.3, 0.7), (Normal(-2, 0.3), Normal(1, 0.5)))
        schedule = Schedule(np.linspace(0.0005, 0.1, 200))
        step = lambda t, x_t: exact_step(data, schedule, t, x_t)
        print(sample(step, 200, size=6, rng=np.random.default_rng(0))[0].round(2))
        """
    yield code(reverse_sampler.sample, diffusion.exact_step, then=use)
    path = reverse_sampler.sample(partial(diffusion.exact_step, DATA, SCHEDULE), STEPS, 8000, rng)
    ax = axes("From noise, each path settles on a peak", "step, t", "x")
    for track in path.T[:24]:
        ax.plot(track, color="C2" if track[0] < -0.8 else "C0", linewidth=0.6, alpha=0.7)
    ax.invert_xaxis()
    yield picture(ax, "paths", "Jagged paths start in one cloud and split into two narrow bundles.")

    ax, grid = axes("The reverse steps remake the data", "x", "density"), np.linspace(-4, 4, 400)
    ax.hist(path[0], 80, range=(-4, 4), **HISTOGRAM, label="made from noise")
    ax.plot(grid, np.exp(DATA.at(SCHEDULE, 0).logpdf(grid)), **EXACT, label="the data's density")
    yield picture(ax, "samples", "A histogram of samples matches both of the density's peaks.")
    claim = "The samples fall below each of the data's quantiles as often as they should."
    yield simulated(claim, LEVELS, _below_quantiles(path[0]), by="Reverse sampling")
    yield say(r"""
        ## What it means

        A diffusion model is a chain of small Bayesian updates. For images the peaks are unknown, so
        a network is trained to guess $x_0$ from $x_t$, and its guess is put into $\tilde\mu$. The
        loss comes from the ELBO of chapter 12, with $x_1$ to $x_{200}$ as the latent variables and
        the forward steps as a fixed encoder. The prior, likelihood and posterior that told a fair
        coin from a biased one are all there is to it.
        """)


def exercises(rng: Generator) -> Blocks:
    half = next(t for t in range(STEPS) if SCHEDULE.alpha_bar(t) < 0.5)
    x = np.zeros(20_000)
    for beta in SCHEDULE.betas[:half]:
        x = diffusion.add_noise(x, beta, rng)
    yield Exercise(
        "If the data have variance 1, at which step does the noise first outweigh the signal? Our "
        r"schedule is $\beta_t = 0.0005\,t$, and $\log(1 - \beta)$ is close to $-\beta$.",
        say(
            r"""
            The signal's variance is $\bar\alpha_t$, which must fall below one half. Its log is
            about minus the sum of the $\beta$ so far, $-0.00025\,t\,(t + 1)$. That reaches
            $\log 0.5 = -0.693$ near $t = 52$. The exact product first falls below one half at step
            <<half_way_step>>, where the noise has variance <<half_way_noise>>. Most of the steps
            are spent in deep noise.
            """,
            half_way_step=half,
            half_way_noise=1 - SCHEDULE.alpha_bar(half),
        ),
        simulated(
            "The noise has that variance.", 1 - SCHEDULE.alpha_bar(half), x**2, "Step by step"
        ),
    )
    short = SCHEDULE.through([50, 100, 150, STEPS])
    exact, plugged = (
        reverse_sampler.sample(partial(step, DATA, short), len(short), 20_000, rng)[0]
        for step in (diffusion.exact_step, diffusion.plug_in_step)
    )
    yield Exercise(
        "Cover the same noise in four long steps, with `times` set to `[50, 100, 150, 200]`. Do "
        "the exact steps still remake the data? Decide before you run it.",
        say(
            r"""
            Yes: a long step is still Gaussian noise, and nothing in the update assumed a short one.
            The data have mean 0.1 and mean square $0.3 \times 4.09 + 0.7 \times 1.25 = 2.102$, so
            their sd is $\sqrt{2.102 - 0.1^2} = <<data_sd:.2f>>$. That of 20,000 samples is
            <<four_exact_steps_sd:.2f>>.
            """,
            four_exact_steps_sd=exact.std(),
            data_sd=DATA.at(SCHEDULE, 0).std(),
        ),
        simulated("The quantiles are right.", LEVELS, _below_quantiles(exact), "Reverse sampling"),
    )
    yield Exercise(
        r"Now take the four steps as a perfectly trained network would, putting the posterior mean "
        r"of $x_0$ into $\tilde\mu$: set `rule` to `diffusion.plug_in_step`. What goes wrong?",
        say(
            r"""
            The sd falls to about <<four_plug_in_steps_sd:.2f>>. A true step's variance is
            $\tilde\beta$ plus that of $\tilde\mu$, which varies with the unknown $x_0$. Plugging in
            a mean throws the second part away: chapter 6's mistake. In a short step $x_0$ has
            little weight in $\tilde\mu$, so little is lost, and this is why diffusion models take
            so many.
            """,
            four_plug_in_steps_sd=plugged.std(),
        ),
        below("The samples are too narrow.", 0.9 * exact.std(), plugged.std(), "Their sd"),
    )


def _below_quantiles(samples: Array) -> Array:
    return np.asarray(samples[:, None] < DATA.at(SCHEDULE, 0).ppf(LEVELS))
