"""Cross-entropy as a likelihood, and logistic regression three ways."""

import numpy as np
from numpy.random import Generator
from scipy import optimize, stats
from scipy.special import expit

from bayesbook.analytic import logistic_regression
from bayesbook.analytic.priors.families import Normal
from bayesbook.analytic.rows import Array, Rows
from bayesbook.analytic.solvers import bayes_rule
from bayesbook.analytic.topics import grid, losses
from bayesbook.comparisons.logistic_regression import SCENARIO
from bayesbook.drawing.style import DATA, EXACT, NUTS
from bayesbook.lessons.blocks import Blocks, Exercise, Table, say
from bayesbook.lessons.checks import OPTIMISER, below, equal
from bayesbook.lessons.figures import TAILS, axes, picture
from bayesbook.lessons.listings import code, try_it
from bayesbook.lessons.sampling import agrees, mean_matches, run_nuts

TAU = 2.5
PRIORS = {"intercept": Normal(0, TAU), "weights[x]": Normal(0, TAU)}
SEPARATED = Rows.of([0, 0, 0, 1, 1, 1], x=[-3, -2, -1, 1, 2, 3])

INVITATION = r"""
It fits the six separable points. Widen the prior, and the weight follows it: these data set no
upper limit of their own.
"""
SCRIPT = """
import bayesbook

prior = "Normal(0, 2.5)"  # try "Normal(0, 25)"
data = {"x": [-3, -2, -1, 1, 2, 3], "y": [0, 0, 0, 1, 1, 1]}
priors = {"intercept": prior, "weights": prior}
fit = bayesbook.exact("logistic-regression", data, y="y", priors=priors)
peak = fit.to_dict()["estimates"]["map"]["weights[x]"]
print(f"w: MAP {peak:.2f}, posterior mean {fit['weights[x]'].mean():.1f}")
"""


def write(rng: Generator) -> Blocks:
    rows = SCENARIO.example_rows()
    nuts = run_nuts(rng, SCENARIO.name, rows, priors=PRIORS)
    draws = np.array([nuts.draws.values[label] for label in PRIORS])  # (unknown, chain, draw)
    yield from cross_entropy(rows)
    yield from inputs_cancel(rows)
    yield from three_ways(rows, draws.reshape(2, -1))
    yield agrees("NUTS finds the same posterior as importance sampling.", nuts)
    yield from separable(rng)
    yield from try_it(INVITATION, SCRIPT)
    yield from exercises(rows, draws)


def cross_entropy(rows: Rows) -> Blocks:
    logits = 0 + 2 * rows.x[:, 0]
    loss = losses.cross_entropy(rows.y, logits)
    bernoulli = -stats.bernoulli.logpmf(rows.y, expit(logits)).mean()
    yield say(r"""
        In chapter 8, squared error was a Gaussian likelihood. A classifier's loss is a likelihood
        too: that of the coin.

        ## A coin for every input

        Each input $x_i$ has a label $y_i$ of 0 or 1. *Logistic regression* says that the label is a
        flip of a coin whose log-odds are a line in $x_i$, with intercept $b$ and weight $w$.
        Log-odds are also called *logits*. The probability $p_i$ of a 1 then follows an S-shaped
        curve, the *sigmoid*:

        $$p_i = \frac{1}{1 + e^{-(b + w\,x_i)}}$$

        The likelihood of one label is $p_i$ if it is 1, and $1 - p_i$ if it is 0. Take minus the
        log and average over the $n$ rows, and you have written down *binary cross-entropy*:

        $$-\frac{1}{n} \sum_i [y_i \log p_i + (1 - y_i) \log(1 - p_i)]$$
        """)
    use = """
        y = np.repeat([0, 1], 30)
        x = np.random.default_rng(0).normal(2 * y - 1)
        print(cross_entropy(y, logits=0 + 2 * x))
        """
    yield code(losses.cross_entropy, then=use)
    yield say(
        """
        Those are our data: thirty points of each class, around −1 and 1. At $b = 0$ and $w = 2$,
        their cross-entropy is <<cross_entropy:.9f>>, and their mean negative Bernoulli
        log-likelihood is <<negative_log_likelihood:.9f>>. To train on cross-entropy is to find the
        MLE.
        """,
        cross_entropy=loss,
        negative_log_likelihood=bernoulli,
    )
    yield equal("The two losses are one.", loss, bernoulli, by="SciPy's Bernoulli")


def inputs_cancel(rows: Rows) -> Blocks:
    yield say(r"""
        ## What about the inputs?

        The data are inputs as well as labels, yet we modelled only the labels. Write $\theta$ for
        $b$ and $w$ together, and $x$ and $y$ for all the rows. If the way the inputs arise has
        nothing to do with $\theta$, their density $p(x)$ stands above and below the line, and
        cancels:

        $$p(\theta \mid x, y) = \frac{p(y \mid x, \theta)\,p(x)\,p(\theta)}{p(y \mid x)\,p(x)}$$

        That is why a classifier of images needs no model of images. It is also why it cannot tell
        when an image is unlike any that it has seen.
        """)
    weights = np.linspace(0, 5, 51)
    labels = logistic_regression.log_likelihood(
        {"intercept": 0 * weights, "weights": weights[None]}, rows
    )
    prior = Normal(0, TAU).pdf(weights) / Normal(0, TAU).pdf(weights).sum()
    inputs = [each.logpdf(rows.x).sum() for each in (stats.norm(0, 1), stats.cauchy(5, 3))]
    whole = [bayes_rule.update(prior, labels + log_p_x)[0] for log_p_x in inputs]
    claim = "Whatever p(x) is, the posterior is the same."
    yield equal(
        claim, bayes_rule.update(prior, labels)[0], whole, "Two models of x, on a grid of w"
    )


def three_ways(rows: Rows, draws: Array) -> Blocks:
    mle, most_probable = _estimates(rows)
    yield say(r"""
        ## MLE, MAP and posterior

        Give $b$ and $w$ a $\mathrm{Normal}(0, 2.5)$ prior each. No prior is conjugate here, so
        Newton's method finds the MLE, a search finds the MAP, and NUTS's draws give the posterior
        mean and sd.
        """)
    columns = {"MLE": mle, "MAP": most_probable, "mean": draws.mean(1), "sd": draws.std(1)}
    yield Table("estimates", {"unknown": ["b", "w"], **columns}, ".3f")
    by = "Minimising the loss"
    yield equal("Cross-entropy gives the MLE.", mle, _train(rows, np.inf), by, OPTIMISER)
    yield equal(
        "With weight decay it gives the MAP.", most_probable, _train(rows, TAU), by, OPTIMISER
    )
    yield say("""
        Each draw is one S-curve. The band below holds 95% of them, and their average is the
        posterior predictive of chapter 6.
        """)
    x = np.linspace(-4, 4, 81)
    curves = expit(np.c_[np.ones(len(x)), x] @ draws[:, ::10])
    ax = axes("The MLE is one curve of many that fit", "x", "probability of class 1")
    ax.fill_between(x, *np.quantile(curves, TAILS, axis=1), **NUTS, lw=0, label="95% band")
    ax.plot(x, curves.mean(axis=1), **EXACT, label="predictive")
    ax.plot(x, expit(mle[0] + mle[1] * x), ":", color="C2", label="MLE")
    ax.plot(rows.x[:, 0], rows.y, "|", **DATA, label="data")
    alt = "An S-curve rises from the class 0 points to the class 1 points, inside a band of others."
    yield picture(ax, "curves", alt)


def separable(rng: Generator) -> Blocks:
    nuts = run_nuts(rng, SCENARIO.name, SEPARATED, priors=PRIORS)
    mle, most_probable = _estimates(SEPARATED)
    weights = np.linspace(0, 10, 101)
    loss, penalised = (
        np.array([_loss([0, w], SEPARATED, t) for w in weights]) for t in (np.inf, TAU)
    )
    yield say(
        """
        ## When the classes do not overlap

        Let the points −3, −2 and −1 be class 0, and 1, 2 and 3 be class 1. Now any steeper curve
        fits better. The loss falls for ever as $w$ grows, so the MLE <<separable_mle>>, and an
        optimiser returns wherever it grew tired, sure of every label. Six points cannot justify
        that. With the prior, the MAP of $w$ is <<separable_map:.2f>> and its posterior mean is
        <<separable_mean:.2f>>: the data rule out a gentle curve, and the prior rules out a cliff.
        """,
        separable_mle="exists" if mle.size else "does not exist",
        separable_map=most_probable[1],
        separable_mean=nuts.idata.posterior["weights"].values.mean(),
    )
    ax = axes("Only the prior gives the loss a bottom", "weight, w", "total loss")
    ax.plot(weights, loss, ":", color="C2", label="cross-entropy")
    ax.plot(weights, penalised, **EXACT, label="with the prior")
    ax.plot(most_probable[1], _loss(most_probable, SEPARATED, TAU), "o", color="C3", label="MAP")
    yield picture(
        ax, "separable", "One loss slides towards zero for ever; the other turns back up."
    )
    yield below(
        "The loss never stops falling.", 0, np.diff(loss), by="Its change at each step of w"
    )
    yield equal(
        "The MAP is finite.", most_probable[1], _train(SEPARATED, TAU)[1], "Weight decay", OPTIMISER
    )
    yield agrees("The posterior is well behaved.", nuts)
    yield say("""
        ## What it means

        Choosing a loss is choosing how you think the labels arose. A large network can usually
        separate its training set, so its cross-entropy has no minimum either. Weight decay is the
        prior that keeps its confidence finite.
        """)


def exercises(rows: Rows, draws: Array) -> Blocks:
    guessing = -stats.bernoulli.logpmf(1, 0.5)
    yield Exercise(
        "An untrained classifier says 0.5 for everything. What is its loss?",
        say(
            r"Whatever its label, each row costs $-\log 0.5$. So the mean is <<untrained_loss>>.",
            untrained_loss=guessing,
        ),
        equal("It is.", guessing, losses.cross_entropy(rows.y, 0 * rows.y), by="The loss itself"),
    )
    logit, averaged = _estimates(rows)[1] @ [1, 2], _class_0_at(2, rows)
    plugged = expit(-logit)
    five = np.quantile(draws[0] + 2 * draws[1], [0.1, 0.3, 0.5, 0.7, 0.9]).round(1)
    yield Exercise(
        say(
            """
            How likely is class 0 at $x = 2$ according to the MAP in the table, and according to the
            posterior predictive? For the second, let five equally likely values stand for the
            posterior of the logit $b + 2w$: <<five:.1f>>.
            """,
            five=five,
        ).markdown,
        say(
            """
            Class 0 has probability $1/(1 + e^z)$ at a logit $z$. The MAP's logit is
            $b + 2w = <<far_logit:.2f>>$, which gives <<far_map:.2g>>. The five values give
            <<far_five:.2g>>, whose average is <<far_five_mean:.2g>>. The whole posterior, with its
            tails, gives <<far_predictive:.2g>>: <<far_ratio:.1f>> times the MAP's answer. The
            gentlest curves supply most of that chance, and the MAP has forgotten them.
            """,
            far_logit=logit,
            far_five=expit(-five),
            far_five_mean=expit(-five).mean(),
            far_map=plugged,
            far_predictive=averaged,
            far_ratio=averaged / plugged,
        ),
        mean_matches("That is the predictive.", averaged, expit(-draws[0] - 2 * draws[1])),
    )


def _class_0_at(x: float, rows: Rows) -> float:
    """The predictive is a ratio of evidences: with the new point, and without it."""

    def log_evidence(rows: Rows) -> float:
        joint = SCENARIO.problem(rows, PRIORS).log_joint
        box = [(-5.0, 5.0), (-2.0, 12.0)]
        return grid.log_integral(lambda at: joint(dict(zip(PRIORS, at.T, strict=True))), box, 80)

    one_more = rows.joined(Rows.of([0], x=[x]))
    return float(np.exp(log_evidence(one_more) - log_evidence(rows)))


def _estimates(rows: Rows) -> tuple[Array, Array]:
    """(b, w) by maximum likelihood, empty if there is no maximum, and by MAP."""
    found = logistic_regression.estimates(SCENARIO.problem(rows, PRIORS))
    mle, most_probable = (np.array([*(found[k] or {}).values()]) for k in ("mle", "map"))
    return mle, most_probable


def _loss(theta: Array | list[float], rows: Rows, tau: float) -> float:
    fit = len(rows) * losses.cross_entropy(rows.y, theta[0] + theta[1] * rows.x[:, 0])
    return float(fit + np.sum(np.square(theta)) / (2 * tau**2))


def _train(rows: Rows, tau: float) -> Array:
    return np.asarray(optimize.minimize(_loss, [0, 0], args=(rows, tau)).x)
