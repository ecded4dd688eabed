"""The evidence: what it is, why it is hard, and how it chooses between models."""

from math import comb

import arviz as az
import numpy as np
from numpy.random import Generator
from scipy import stats

from bayesbook.analytic import beta_bernoulli
from bayesbook.analytic.posterior import Posterior
from bayesbook.analytic.priors.families import Beta, Normal
from bayesbook.analytic.rows import Array, Rows
from bayesbook.analytic.solvers import bayes_rule
from bayesbook.analytic.summaries import Flips
from bayesbook.analytic.topics import grid
from bayesbook.analytic.topics.likelihood import bernoulli_log_likelihood
from bayesbook.drawing.style import DATA, EXACT
from bayesbook.lessons.blocks import Blocks, Exercise, Table, say
from bayesbook.lessons.checks import INTEGRATION, above, below, equal, estimated, simulated
from bayesbook.lessons.figures import axes, picture
from bayesbook.lessons.listings import code, try_it
from bayesbook.lessons.regression import mean_draws, predict, regress

FLAT, SIGMA = Beta(1, 1), 0.3
DEGREES: Array = np.arange(1, 7)

INVITATION = r"""
It makes the forty points and scores each degree. Widen the prior, and see what each extra degree
then costs.
"""
SCRIPT = """
import numpy as np
from scipy import stats

x = np.cos(np.linspace(np.pi, 0, 40))
y = np.random.default_rng(0).normal(2 * x**3 - x, 0.3)
prior_sd = 1  # try 100
for degree in range(1, 7):
    curves = prior_sd * np.polynomial.legendre.legvander(x, degree)
    before_the_data = stats.multivariate_normal(cov=curves @ curves.T + 0.3**2 * np.eye(40))
    print(f"degree {degree}: log evidence {before_the_data.logpdf(y):.2f}")
"""


def example() -> tuple[Array, Array]:
    """The same forty points near a cubic for every reader."""
    x = np.cos(np.linspace(np.pi, 0, 40))
    return x, np.random.default_rng(0).normal(_cubic(x), SIGMA)


def write(rng: Generator) -> Blocks:
    yield from the_denominator(rng)
    yield from grids()
    yield from bayes_factors(rng)
    yield from polynomials(rng)
    yield from try_it(INVITATION, SCRIPT)
    yield from exercises()


def the_denominator(rng: Generator) -> Blocks:
    count, sequence = _evidence(Flips.counted(3, 6)), _evidence(Flips(3, 3))
    yield say(
        r"""
        Since chapter 5 we have hidden the denominator of Bayes' rule behind a $\propto$. It is the
        hardest part to compute, and the only part that can say whether the model was any good.

        ## The denominator

        The *evidence*, or marginal likelihood, is the probability that the model gave to your data
        before it saw them. It is the likelihood averaged over the prior:

        $$p(D) = \int p(D \mid \theta)\,p(\theta)\,d\theta$$

        Under a flat prior, every count from none to six is equally likely in six flips, so three
        heads have evidence <<evidence_of_count:.6f>>, which is 1/7. One particular sequence, such
        as HHTTHT, is one of <<orderings>> with that count, and has <<evidence_of_sequence:.6f>>,
        or 1/140. Either will do, so long as every model is asked about the same data.
        """,
        evidence_of_count=count,
        evidence_of_sequence=sequence,
        orderings=comb(6, 3),
    )
    flips = rng.random((200_000, 6)) < rng.random((200_000, 1))
    events = np.c_[flips.sum(axis=1) == 3, (flips == [1, 1, 0, 0, 1, 0]).all(axis=1)]
    yield simulated("Coins from the prior do that so often.", [count, sequence], events)


def grids() -> Blocks:
    coins = np.array([1, 2, 3, 4, 6, 8, 10])
    points = np.floor(100_000 ** (1 / coins)).astype(int)
    exact = coins * beta_bernoulli.log_evidence(FLAT, Flips(30, 70))
    found = [
        grid.log_integral(lambda p: bernoulli_log_likelihood(p, 30, 70).sum(1), [(0, 1)] * d, k)
        for d, k in zip(coins, points, strict=True)
    ]
    ratio = np.exp(found - exact)
    yield say("""
        ## Why not use a grid?

        Without a formula, the obvious plan is to cut each unknown's range into cells and add them
        up. Try it on several coins at once, each of which showed 30 heads in 100. We know the true
        evidence, since it is a product, and we allow the grid 100,000 cells.
        """)
    use = """
        three_of_six = lambda p: np.log(20 * p[:, 0] ** 3 * (1 - p[:, 0]) ** 3)
        print(np.exp(log_integral(three_of_six, box=[(0, 1)], points=100)).round(6))
        """
    yield code(grid.log_integral, then=use)
    yield Table("grid", {"unknowns": coins, "cells a side": points, "grid over truth": ratio})
    yield equal("In up to three dimensions it is right.", 1, ratio[:3], "The formula", INTEGRATION)
    yield below("In ten it misses nearly all the posterior.", 0.01, ratio[-1], "Grid over truth")
    yield say(
        """
        The posterior fills a small part of each axis, and those small parts multiply. To keep 20
        cells a side for 30 unknowns would take <<cells_for_30:.0e>> cells. NUTS avoids the integral
        altogether, and chapter 12 settles for a bound on it.
        """,
        cells_for_30=20.0**30,
    )


def bayes_factors(rng: Generator) -> Blocks:
    evidences = np.array([0.5**6, _evidence(Flips(3, 3))])
    (fair, _), _ = bayes_rule.update([0.5, 0.5], np.log(evidences))
    yield say(
        r"""
        ## Bayes factors

        Treat two whole models, $M_1$ and $M_2$, as the hypotheses of chapter 2. Their likelihoods
        are their evidences, and the ratio of those is the *Bayes factor*:

        $$\frac{P(M_1 \mid D)}{P(M_2 \mid D)} \allowbreak
        = \frac{p(D \mid M_1)}{p(D \mid M_2)} \times \frac{P(M_1)}{P(M_2)}$$

        "The coin is fair" gave HHTTHT a probability of 1/64. "It could have any bias" gave it
        1/140. The Bayes factor is <<bayes_factor:.2f>> for fairness, which takes even odds to
        <<p_fair:.1%>>. The flexible model can fit these data just as well, but it spread its bets
        over data that did not occur. This is Occam's razor, with no penalty added by hand.
        """,
        bayes_factor=evidences[0] / evidences[1],
        p_fair=fair,
    )
    is_fair = rng.random(200_000) < 0.5
    heads = rng.binomial(6, np.where(is_fair, 0.5, rng.random(len(is_fair))))
    yield simulated("That share of such coins are fair.", fair, is_fair[heads == 3])


def polynomials(rng: Generator) -> Blocks:
    x, y = example()
    fits = [_fit(x, y, degree) for degree in DEGREES]
    evidences = np.array([fit.log_evidence for fit in fits])
    scores = [_loo(fit, _features(x, d), y, rng) for d, fit in zip(DEGREES, fits, strict=True)]
    loo, errors = np.array(scores).T
    yield say(r"""
        ## Choosing a polynomial's degree

        Forty points were drawn around a cubic, with $\sigma = 0.3$. A polynomial is a linear
        regression whose predictors are curves of rising degree (we use Legendre's, which are all
        about the same size), and each weight gets a $\mathrm{Normal}(0, 1)$ prior. A higher degree
        can always fit more closely, so the fit cannot choose the degree. The evidence can.

        So can *leave-one-out cross-validation*, or LOO: predict each point from all the others, and
        add up the logs of those posterior predictives. ArviZ estimates it from one set of posterior
        draws, with no refitting. For both scores, higher is better.
        """)
    yield Table("degrees", {"degree": DEGREES, "log evidence": evidences, "LOO": loo}, ".2f")
    claim = "The evidence is the density of all forty points under the prior."
    yield equal(
        claim, evidences, [_at_once(x, y, d) for d in DEGREES], "One 40-dimensional Gaussian"
    )
    exact = [_gaussian_loo(y, _covariance(x, degree)) for degree in DEGREES]
    yield estimated(
        "ArviZ's LOO is right.", exact, loo, errors, "Its estimate against the exact value"
    )

    ax, smooth = axes("A line cannot fit; a cubic is enough", "x", "y"), np.linspace(-1, 1, 200)
    ax.plot(x, y, ".", **DATA)
    for degree, look in ((1, {"color": "C4"}), (3, EXACT), (6, {"color": "C3", "ls": ":"})):
        curve = predict(fits[degree - 1], _features(smooth, degree)).mean()
        ax.plot(smooth, curve, **look, label=f"degree {degree}")
    yield picture(ax, "fits", "A line misses the points' S shape; degrees 3 and 6 both follow it.")
    ax = axes("Both scores punish underfitting most", "degree", "score minus the best")
    ax.plot(DEGREES, evidences - evidences.max(), "o-", **EXACT, label="log evidence")
    ax.plot(DEGREES, loo - loo.max(), "s:", color="C3", label="LOO")
    yield picture(ax, "scores", "Both leap at degree 3. Then the evidence sags and LOO does not.")
    yield from many_data_sets(DEGREES[evidences.argmax()], DEGREES[loo.argmax()], rng)


def many_data_sets(by_evidence: int, by_loo: int, rng: Generator) -> Blocks:
    x, _ = example()
    ys = rng.normal(_cubic(x), SIGMA, size=(2000, len(x)))
    covariances = [_covariance(x, degree) for degree in DEGREES]
    evidences = [stats.multivariate_normal(cov=each).logpdf(ys) for each in covariances]
    loos = [_gaussian_loo(ys, each) for each in covariances]
    right = [np.mean(DEGREES[np.argmax(scores, axis=0)] == 3) for scores in (evidences, loos)]
    yield say(
        """
        Both scores reject degrees 1 and 2 outright. Among the rest, the evidence leans to degree
        <<best_by_evidence>> and LOO to <<best_by_loo>>, by margins that the noise in forty points
        can easily supply. Over 2,000 fresh data sets, the evidence picks the cubic
        <<evidence_right:.0%>> of the time, and LOO <<loo_right:.0%>>.
        """,
        best_by_evidence=by_evidence,
        best_by_loo=by_loo,
        evidence_right=right[0],
        loo_right=right[1],
    )
    yield above("The evidence finds the true degree more often.", right[1], right[0], "Simulation")
    yield say("""
        ## What it means

        The two scores ask different things. The evidence asks how well the *prior* predicted the
        data, so it charges for every weight that was not needed. LOO asks how well the *posterior*
        predicts new data, and an unneeded weight, once fitted to nearly zero, costs it little. Use
        the first to ask which model made the data, and the second to ask which will predict.
        """)


def exercises() -> Blocks:
    factor = 0.5**100 / _evidence(Flips(60, 40))
    summed = grid.log_integral(lambda p: stats.binom.logpmf(60, 100, p[:, 0]), [(0, 1)], 1000)
    counted = stats.binom.pmf(60, 100, 0.5) / np.exp(summed)
    yield Exercise(
        "A coin shows 60 heads in 100, a count that a fair coin gives with probability 0.01084. "
        "What is the Bayes factor for a fair coin against a flat prior on its bias?",
        say(
            r"""
            Under a flat prior, each of the 101 counts has evidence 1/101. The factor is
            $0.01084 \times 101 = <<factor_for_60_of_100:.3f>>$: no reason to give up fairness,
            although the count is two sds from 50. The result is unlikely for a fair coin, and as
            unlikely for the rival.
            """,
            factor_for_60_of_100=factor,
        ),
        equal("Counts give the same factor.", factor, counted, "A grid", INTEGRATION),
    )
    x, y = example()
    usual, vague = _fit(x, y, 3), _fit(x, y, 3, prior_sd=100)
    fitted = np.array([each.mean() for each in usual.marginals.values()])
    yield Exercise(
        say(
            """
            The cubic's four coefficients are <<fitted:.2f>>, with sds of about 0.1 or less. Widen
            their priors from an sd of 1 to 100. What becomes of the fit, and of the log evidence?
            (How much lower is each prior's density at its coefficient?)
            """,
            fitted=fitted,
        ).markdown,
        say(
            r"""
            The data are far more precise than either prior, so the fit barely moves: at $x = 1$,
            from <<fit_at_1:.3f>> to <<vague_fit_at_1:.3f>>. But the evidence is in proportion to
            the prior's density there. At a coefficient $w$, its log falls by $\log 100 - w^2/2$.
            The four together lose $18.42 - <<half_squares:.2f>> = <<roughly_lost:.1f>>$, and the
            exact loss is <<evidence_lost:.1f>>. A vague prior is harmless for estimation and
            ruinous for a Bayes factor.
            """,
            half_squares=fitted @ fitted / 2,
            roughly_lost=4 * np.log(100) - fitted @ fitted / 2,
            fit_at_1=predict(usual, _features(x, 3)).mean()[-1],
            vague_fit_at_1=predict(vague, _features(x, 3)).mean()[-1],
            evidence_lost=usual.log_evidence - vague.log_evidence,
        ),
        equal(
            "That is the new evidence.", vague.log_evidence, _at_once(x, y, 3, 100), "One Gaussian"
        ),
    )


def _evidence(flips: Flips) -> float:
    return float(np.exp(beta_bernoulli.log_evidence(FLAT, flips)))


def _features(x: Array, degree: int) -> Array:
    return np.polynomial.legendre.legvander(x, degree)[:, 1:]


def _fit(x: Array, y: Array, degree: int, prior_sd: float = 1) -> Posterior:
    rows = Rows(y, _features(x, degree), tuple(map(str, range(degree))))
    return regress(rows, SIGMA, intercept=Normal(0, prior_sd), weights=Normal(0, prior_sd))


def _cubic(x: Array) -> Array:
    return np.asarray(2 * x**3 - x)


def _covariance(x: Array, degree: int, prior_sd: float = 1) -> Array:
    """Before any data, the outcomes are jointly Gaussian, with mean 0 and this covariance."""
    curves = prior_sd * np.polynomial.legendre.legvander(x, degree)
    return np.asarray(curves @ curves.T + SIGMA**2 * np.eye(len(x)))


def _at_once(x: Array, y: Array, degree: int, prior_sd: float = 1) -> float:
    return float(stats.multivariate_normal(cov=_covariance(x, degree, prior_sd)).logpdf(y))


def _gaussian_loo(y: Array, covariance: Array) -> Array:
    """Σ log p(yᵢ | the rest), exactly: one part of a Gaussian, given the others, is Gaussian."""
    precision = np.linalg.inv(covariance)
    variances = 1 / precision.diagonal()
    return np.asarray(stats.norm.logpdf(y @ precision * variances, 0, variances**0.5).sum(axis=-1))


def _loo(fit: Posterior, features: Array, y: Array, rng: Generator) -> tuple[float, float]:
    """ArviZ's estimate from independent posterior draws, and its Monte Carlo standard error."""
    pointwise = stats.norm.logpdf(y, mean_draws(fit, features, rng, 4000), SIGMA)  # (draws, rows)
    idata = az.from_dict({"log_likelihood": {"y": pointwise[None]}})
    # Row i's estimate is −log mean(1 / likelihood), so each draw moves the total by this much.
    influence = np.sum(np.exp(-pointwise) / np.exp(-pointwise).mean(axis=0), axis=1)
    return float(az.loo(idata, reff=1).elpd), float(stats.sem(influence))
