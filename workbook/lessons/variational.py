"""The ELBO, an autoencoder that is trained on it, and what a mean-field fit loses."""

import numpy as np
from arviz_stats.base import array_stats
from numpy.random import Generator
from scipy import stats

from bayesbook.analytic.priors.distributions import Gaussians
from bayesbook.analytic.priors.families import Normal
from bayesbook.analytic.priors.known import Known
from bayesbook.analytic.rows import Array, Rows
from bayesbook.analytic.topics import elbo
from bayesbook.comparisons.linear_regression import SCENARIO
from bayesbook.comparisons.sampling import build
from bayesbook.drawing.style import EXACT
from bayesbook.lessons.blocks import Blocks, Exercise, Table, say
from bayesbook.lessons.checks import below, equal, estimated, simulated
from bayesbook.lessons.figures import LEVEL, axes, picture
from bayesbook.lessons.listings import code, try_it
from bayesbook.lessons.regression import predict, regress
from bayesbook.models.topics import advi, autoencoder
from bayesbook.models.topics.autoencoder import Autoencoder

WEIGHTS, SIGMA, X = np.array([1.0, -0.6, 0.4]), 0.5, np.array([[1.2, -0.5, 0.9]])
PRIOR, NOISE = Normal(0, 10), 0.5

INVITATION = r"""
It climbs the ELBO from the poor guess until it meets the log evidence. Tighten the prior on $z$,
and see where $q$ ends. Does the gap still close?
"""
SCRIPT = """
import numpy as np
from scipy import optimize, stats

x, w, sigma = np.array([1.2, -0.5, 0.9]), np.array([1, -0.6, 0.4]), 0.5
prior_sd = 1  # try 0.2

def elbo(m, s):
    fit = stats.norm.logpdf(x, w * m, sigma).sum() - w @ w * s**2 / (2 * sigma**2)
    return fit - (np.log(prior_sd / s) + (s**2 + m**2) / (2 * prior_sd**2) - 0.5)

m, s = optimize.minimize(lambda q: -elbo(*q), [0.5, 0.8], bounds=[(-9, 9), (0.01, 9)]).x
print(f"guess: ELBO {elbo(0.5, 0.8):.3f}")
print(f"best: Normal({m:.3f}, {s:.3f}), ELBO {elbo(m, s):.3f}")
covariance = prior_sd**2 * np.outer(w, w) + sigma**2 * np.eye(3)
print(f"log evidence {stats.multivariate_normal(cov=covariance).logpdf(x):.3f}")
"""


def write(rng: Generator) -> Blocks:
    yield from the_bound(rng)
    yield from an_autoencoder(rng)
    yield from mean_field(rng)
    yield from try_it(INVITATION, SCRIPT)
    yield from exercises(rng)


def the_bound(rng: Generator) -> Blocks:
    q = Gaussians(np.array([0.5]), np.array(0.8))
    posterior = elbo.latent_posterior(X, WEIGHTS, SIGMA)
    bound, evidence = elbo.elbo(X, WEIGHTS, SIGMA, q), elbo.log_evidence(X, WEIGHTS, SIGMA)
    yield say(r"""
        A posterior is hard because of an integral, and what machine learning does well is optimise.
        *Variational inference* trades one for the other: pick a simple family of distributions, and
        search it for the member nearest to the posterior.

        ## A hidden cause

        Suppose that each observation $x$, a list of three numbers, comes from one *latent*, or
        hidden, number $z$. The model is a prior and a likelihood, with three weights $w$:

        $$z \sim \mathrm{Normal}(0, 1) \qquad x \mid z \sim \mathrm{Normal}(w\,z, \sigma)$$

        We approximate the posterior $p(z \mid x)$ by a Gaussian $q(z \mid x)$. "Nearest" is
        measured by the *Kullback-Leibler divergence*, KL, which is zero if two distributions are
        equal and positive otherwise. $\mathrm{E}_q$ is an expectation over $z$ drawn from $q$:

        $$\mathrm{KL}(q \,\|\, p) = \mathrm{E}_q[\log q - \log p]$$

        That seems to need the very posterior that we lack. But Bayes' rule says that the log
        posterior is $\log p(x \mid z) + \log p(z) - \log p(x)$. Put that in, take the last term
        outside the expectation, since it has no $z$ in it, and the log evidence splits in two. One
        part, the *evidence lower bound* or ELBO, needs only the prior and the likelihood:

        $$\log p(x) = \mathrm{ELBO} + \mathrm{KL}(q \,\|\, \text{posterior}) \qquad
        \mathrm{ELBO} = \mathrm{E}_q[\log p(x \mid z)] \allowbreak
        {} - \mathrm{KL}(q \,\|\, \text{prior})$$

        The evidence does not depend on $q$. So whatever change of $q$ raises the ELBO moves it
        nearer to the posterior. The ELBO's first term rewards explaining $x$, and its second,
        staying near the prior.
        """)
    use = """
        x, w = np.array([[1.2, -0.5, 0.9]]), np.array([1, -0.6, 0.4])
        print(elbo(x, w, sigma=0.5, q=Gaussians(0.5, 0.8)))
        """
    yield code(elbo.kl, elbo.elbo, then=use)
    yield say(
        r"""
        This model is simple enough to solve exactly, so we can see all three terms. Take
        $w = (1, -0.6, 0.4)$, $\sigma = 0.5$ and the observation $x = (1.2, -0.5, 0.9)$. For a poor
        guess, $q = \mathrm{Normal}(0.5, 0.8)$, the log evidence is <<log_evidence>> and the ELBO is
        <<elbo>>. The gap, <<gap>>, is the KL to the posterior, <<kl>>.
        """,
        log_evidence=evidence.item(),
        elbo=bound.item(),
        gap=(evidence - bound).item(),
        kl=elbo.kl(q, posterior).item(),
    )
    yield equal(
        "The gap is the KL.", evidence - bound, elbo.kl(q, posterior), "The exact posterior"
    )
    yield simulated("That is the ELBO.", bound, _log_ratios(q, rng), "Averaging over q")


def an_autoencoder(rng: Generator) -> Blocks:
    x = rng.normal(np.outer(rng.standard_normal(500), WEIGHTS), SIGMA)
    path = autoencoder.train(x, rng)
    steps = np.unique(np.geomspace(1, len(path) - 1, 60).astype(int))
    bounds, evidences = np.array([_scores(path[step], x) for step in steps]).T
    best, trained = elbo.log_evidence(x, *elbo.best_decoder(x)).mean(), path[-1]
    exact = elbo.latent_posterior(x, trained.weights, float(np.exp(trained.log_sigma)))
    yield say(r"""
        ## An autoencoder

        A *variational autoencoder* learns both directions at once. Its *decoder* is the likelihood,
        with $w$ and $\sigma$ unknown. Its *encoder* maps any $x$ straight to its $q$; ours gives a
        mean $m$ that is linear in $x$, and one sd $s$. Both climb the ELBO.

        A random draw of $z$ has no gradient. The *reparameterisation trick* moves the randomness
        aside, into a draw $\epsilon$ from $\mathrm{Normal}(0, 1)$. Then $z = m + s\,\epsilon$ is an
        ordinary function of $m$ and $s$, and the chain rule passes through it:
        """)
    use = """
        model = Autoencoder(np.zeros(3), 0, np.array([1, -0.6, 0.4]), np.log(0.5))
        print(gradient(model, np.array([[1.2, -0.5, 0.9]]), epsilon=np.array([0.3])).encoder)
        """
    yield code(autoencoder.gradient, then=use)
    ax = axes("Training raises the evidence and closes the gap", "step", "average over the rows")
    ax.semilogx(steps, evidences, **EXACT, label="log evidence")
    ax.semilogx(steps, bounds, color="C3", label="ELBO")
    ax.fill_between(steps, bounds, evidences, color="C3", alpha=0.2, lw=0, label="KL to posterior")
    ax.set_xticks([1, 10, 100, 1000], ["1", "10", "100", "1,000"])
    yield picture(ax, "training", "The ELBO climbs beneath the log evidence until the two meet.")
    yield say(
        """
        After <<steps>> steps on 500 rows, the encoder's sd is <<encoder_sd:.3f>>, and that of the
        exact posterior under the trained decoder is <<posterior_sd:.3f>>. The KL that remains is
        <<trained_kl:.1g>>. The encoder has learnt Bayes' rule without being shown it.
        """,
        steps=len(path) - 1,
        encoder_sd=np.exp(trained.log_s),
        posterior_sd=exact.sigma,
        trained_kl=evidences[-1] - bounds[-1],
    )
    by = "KL to the exact posterior, where 0.001 is a shift of 0.045 sd"
    yield below("The encoder is the posterior.", 0.001, evidences[-1] - bounds[-1], by)
    by = "Log evidence short of the best, which principal components give"
    yield below("The decoder is the MLE.", 0.001, best - evidences[-1], by)


def mean_field(rng: Generator) -> Blocks:
    rows = SCENARIO.example_rows()
    mean, sd, rho = _exact_line(rows)
    priors = {"intercept": PRIOR, "weights[x]": PRIOR, "sigma": Known(NOISE)}
    model = build(SCENARIO.problem(rows, priors))
    paths = np.array(advi.fit(model, seed=int(rng.integers(2**31))))
    late = paths[:, paths.shape[1] // 3 :].transpose(0, 2, 1)  # (mean or sd, unknown, step)
    fitted, errors = late.mean(axis=-1), array_stats.mcse(late[:, :, None], method="mean")
    yield say(
        r"""
        ## When the family is too small

        That gap closed because the true posterior was in the family. PyMC's *ADVI* (automatic
        differentiation variational inference) fits any model, with an independent Gaussian for each
        unknown: a *mean-field* family. Try it on the line of chapter 11.

        A steeper line needs a lower intercept, so the two are tied. Their *correlation* $\rho$, the
        covariance divided by both sds, is <<correlation:.3f>>. An independent $q$ cannot tilt, and
        KL punishes it most for going where the posterior is not. So it huddles in the middle, with
        the right means and each sd too small by a factor of $\sqrt{1 - \rho^2} =
        <<shrinkage:.3f>>$.
        """,
        correlation=rho,
        shrinkage=np.sqrt(1 - rho**2),
    )
    columns = {"exact sd": sd, "ADVI sd": fitted[1], "ratio": fitted[1] / sd}
    yield Table("advi", {"unknown": ["intercept", "slope"], **columns}, ".3f")
    by = "ADVI, averaged over its later steps"
    yield estimated("The means are right.", mean, fitted[0], errors[0], by)
    yield estimated(
        "The sds shrink by that factor.", elbo.mean_field_sd(sd, rho), fitted[1], errors[1], by
    )
    ax = axes(f"ADVI reports {np.mean(fitted[1] / sd):.0%} of the true sd", "intercept", "slope")
    ax.plot(*_ellipse(mean, sd, rho), **EXACT, label="exact posterior, 95%")
    ax.plot(*_ellipse(fitted[0], fitted[1], 0), color="C3", label="ADVI, 95%")
    yield picture(
        ax, "mean-field", "A small upright ellipse covers only the middle of a long tilted one."
    )
    yield say("""
        ## What it means

        Variational inference scales to models that no sampler can touch, and its answer is only as
        good as its family. A sampler's error shrinks if you wait; this error does not, and it is
        usually on the side of overconfidence. MC dropout is the same method with a stranger family:
        weights that are either kept or zero.
        """)


def exercises(rng: Generator) -> Blocks:
    q = Gaussians(np.zeros(1), np.array(1.0))
    lazy = elbo.elbo(X, WEIGHTS, SIGMA, q)
    yield Exercise(
        "An encoder ignores $x$ and returns the prior. What is its KL to the prior, and its ELBO "
        r"for $x = (1.2, -0.5, 0.9)$, with $w = (1, -0.6, 0.4)$ and $\sigma = 0.5$? Chapter 3 has "
        "the Gaussian's log density.",
        say(
            r"""
            The KL is <<collapsed_kl>>, so only the first term is left. With $z$ of mean 0 and sd 1,
            each squared error $(x_j - w_j z)^2$ averages $x_j^2 + w_j^2$, and the three add up to
            $2.5 + 1.52$. The ELBO is

            $$-3 \log(0.5 \sqrt{2\pi}) - \frac{4.02}{2 \times 0.5^2} \allowbreak
            = <<collapsed_elbo>>$$

            It is so low because such a $z$ explains nothing. With a decoder strong enough to do
            without $z$ there would be no such cost, and training can end there: it is called
            *posterior collapse*.
            """,
            collapsed_kl=elbo.kl(q, elbo.PRIOR).item(),
            collapsed_elbo=lazy.item(),
        ),
        simulated("That is its ELBO.", lazy, _log_ratios(q, rng), by="Averaging over q"),
    )
    rows = SCENARIO.example_rows()
    centred = Rows.of(rows.y, x=rows.x[:, 0] - rows.x.mean())
    draws = regress(centred, NOISE, intercept=PRIOR, weights=PRIOR).points(rng, 50_000).values
    products = np.prod(stats.zscore(list(draws.values()), axis=1), axis=0)
    rho = _exact_line(centred)[2]
    yield Exercise(
        r"Under wide priors, a line's $\rho$ is minus the mean of $x$, over the square root of the "
        "mean of $x^2$. Our twenty $x$ have mean 2.5, and their squares 8.553. Check ADVI's "
        "factor. What one change to the data would make it 1?",
        say(
            r"""
            $\rho = -2.5/\sqrt{8.553} = -0.855$, and $\sqrt{1 - 0.855^2} = 0.519$. Subtract the mean
            from $x$, and $\rho$ is 0: the intercept is then the line's height amid the data, which
            a change of slope leaves alone. The factor becomes <<centred_shrinkage:.3f>>.
            """,
            centred_shrinkage=np.sqrt(1 - rho**2),
        ),
        simulated("The correlation is gone.", 0, products, by="The exact posterior"),
    )


def _log_ratios(q: Gaussians, rng: Generator) -> Array:
    """log p(x, z) − log q(z) at draws from q, which averages to the ELBO."""
    z = rng.normal(q.mu, q.sigma, size=50_000)
    likelihood = stats.norm.logpdf(X, np.outer(z, WEIGHTS), SIGMA).sum(axis=1)
    return np.asarray(likelihood + stats.norm.logpdf(z) - q.logpdf(z))


def _scores(model: Autoencoder, x: Array) -> tuple[float, float]:
    q = Gaussians(x @ model.encoder, np.exp(model.log_s))
    decoder = model.weights, float(np.exp(model.log_sigma))
    return elbo.elbo(x, *decoder, q).mean(), elbo.log_evidence(x, *decoder).mean()


def _exact_line(rows: Rows) -> tuple[Array, Array, float]:
    """Means, sds and correlation. The variance of intercept + slope gives away their covariance."""
    posterior = regress(rows, NOISE, intercept=PRIOR, weights=PRIOR)
    mean, sd = np.array([(each.mean(), each.std()) for each in posterior.marginals.values()]).T
    of_sum = predict(posterior, np.ones((1, 1))).std().item() ** 2 - NOISE**2
    return mean, sd, (of_sum - sd @ sd) / (2 * sd.prod())


def _ellipse(mean: Array, sd: Array, rho: float) -> Array:
    angle = np.linspace(0, 2 * np.pi, 200)
    reach = np.sqrt(stats.chi2.ppf(LEVEL, df=2)) * sd[:, None]
    return np.asarray(mean[:, None] + reach * np.cos([angle, angle + np.arccos(rho)]))
