"""MLE, MAP and the whole posterior; ridge and lasso as priors."""

from collections.abc import Callable

import numpy as np
from numpy.random import Generator
from scipy import optimize, stats

from bayesbook.analytic.priors.base import Prior
from bayesbook.analytic.priors.families import Laplace, Normal
from bayesbook.analytic.priors.improper import Flat
from bayesbook.analytic.priors.known import Known
from bayesbook.analytic.rows import Array, Rows
from bayesbook.analytic.topics import losses, modes
from bayesbook.drawing.style import EXACT, NUTS, PRIOR
from bayesbook.lessons.blocks import Blocks, Exercise, Table, say
from bayesbook.lessons.checks import OPTIMISER, above, equal
from bayesbook.lessons.figures import TAILS, axes, picture
from bayesbook.lessons.listings import code, try_it
from bayesbook.lessons.regression import regress
from bayesbook.lessons.sampling import agrees, run_nuts

TRUE_WEIGHTS = np.array([1.5, -1, 0, 0, 0, 0])
SIGMA, TAU, B = 1.0, 0.5, 0.2

INVITATION = r"""
It makes the chapter's data, and prints ridge's weights twice: from the penalty, and as the
posterior mean under the matching prior. Tighten the prior, and then make it very wide.
"""
SCRIPT = """
import numpy as np
import bayesbook

rng = np.random.default_rng(0)
x = rng.standard_normal((30, 6))
y = rng.normal(x @ [1.5, -1, 0, 0, 0, 0], 1)
tau = 0.5  # try 0.1
print("ridge:", np.linalg.solve(x.T @ x + np.eye(6) / tau**2, x.T @ y).round(3))
prior = {"weights": f"Normal(0, {tau})"}
fit = bayesbook.exact("linear-regression", x=x, y=y, sigma=1, intercept=False, priors=prior)
print("Bayes:", fit.summary()["mean"].to_numpy().round(3))
"""


def example() -> Rows:
    """The same thirty rows for every reader."""
    rng = np.random.default_rng(0)
    x = rng.standard_normal((30, len(TRUE_WEIGHTS)))
    return Rows(rng.normal(x @ TRUE_WEIGHTS, SIGMA), x, tuple(f"x{j}" for j in range(1, 7)))


def write(rng: Generator) -> Blocks:
    rows = example()
    yield from squared_error(rows)
    yield from ridge_and_lasso(rows)
    yield from the_whole_posterior(rows, rng)
    yield from a_fickle_peak()
    yield from try_it(INVITATION, SCRIPT)
    yield from exercises(rows)


def squared_error(rows: Rows) -> Blocks:
    mle = _mode(rows, Flat())
    yield say(r"""
        Machine learning fits a model by minimising a loss plus a penalty. Both can look like
        arbitrary choices. They are a likelihood and a prior, with the logarithm taken.

        ## Three answers to one question

        In *linear regression* each outcome $y_i$ is a weighted sum of predictors $x_i$, plus
        Gaussian noise: $y_i \sim \mathrm{Normal}(x_i \cdot w, \sigma)$. We want the weights $w$.
        The MLE maximises the likelihood. The *maximum a posteriori* estimate, or MAP, maximises
        the posterior. The third answer is the posterior itself, with nothing maximised.

        Take minus the log of Bayes' rule and drop what does not depend on $w$. With chapter 3's
        Gaussian log-likelihood, the MAP is the $w$ that minimises

        $$\frac{1}{2\sigma^2} \sum_i (y_i - x_i \cdot w)^2 - \log p(w)$$

        So *a Gaussian likelihood is squared error*. A flat prior makes the second term a constant,
        and then the MAP is the MLE, which is least squares. Our example has 30 rows, $\sigma = 1$
        and six predictors, of which only the first two matter. The code under "Try it" makes them.
        """)
    found = _search_map(rows, lambda size: 0)
    yield equal("Under a flat prior the MAP is the MLE.", mle, found, "An optimiser", OPTIMISER)
    tried = [mle, TRUE_WEIGHTS]
    squares = np.diff([losses.squared_error(rows.y, rows.x @ w) for w in tried]) / (2 * SIGMA**2)
    logs = -np.diff([stats.norm.logpdf(rows.y, rows.x @ w, SIGMA).sum() for w in tried])
    claim = "From the MLE to the true weights, the loss rises as the log-likelihood falls."
    yield equal(claim, squares, logs, by="SciPy's Gaussian")


def ridge_and_lasso(rows: Rows) -> Blocks:
    ridge, lasso = _mode(rows, Normal(0, TAU)), _lasso(rows)
    penalty = losses.ridge_penalty(SIGMA, TAU)
    yield say(
        r"""
        ## Two priors, two penalties

        Give each weight $w_j$ a $\mathrm{Normal}(0, \tau)$ prior. Minus its log is
        $w_j^2/(2\tau^2)$, plus a constant. Multiply through by $2\sigma^2$ and you have *ridge
        regression*, or weight decay, with its penalty $\lambda$ explained:

        $$\sum_i (y_i - x_i \cdot w)^2 + \lambda \sum_j w_j^2 \qquad
        \lambda = \frac{\sigma^2}{\tau^2}$$

        The *Laplace* prior with scale $b$ has a sharp point at zero, and minus its log is
        $|w_j|/b$. It gives the *lasso*:

        $$\sum_i (y_i - x_i \cdot w)^2 + \lambda \sum_j |w_j| \qquad \lambda = \frac{2\sigma^2}{b}$$

        With $\tau = 0.5$, ridge has $\lambda = <<ridge_penalty>>$. With $b = 0.2$, the lasso has
        $\lambda = <<lasso_penalty>>$. Ridge shrinks the weights; the lasso also sets <<zeros>> of
        them to exactly zero. In scikit-learn these are `Ridge(alpha=<<ridge_penalty>>)` and, since
        it divides the squared error by $2n$, `Lasso(alpha=<<lasso_alpha>>)`, with no intercept.
        """,
        ridge_penalty=penalty,
        lasso_penalty=losses.lasso_penalty(SIGMA, B),
        lasso_alpha=losses.lasso_penalty(SIGMA, B) / (2 * len(rows)),
        zeros=np.sum(lasso == 0),
    )
    found = {"MLE": _mode(rows, Flat()), "ridge": ridge, "lasso": lasso}
    yield Table("weights", {"predictor": rows.columns, "truth": TRUE_WEIGHTS, **found}, ".3f")
    fitted = optimize.minimize(
        lambda w: losses.squared_error(rows.y, rows.x @ w) + penalty * w @ w, np.zeros(len(ridge))
    ).x
    claim = "The peak of the posterior under a Gaussian prior is ridge."
    yield equal(claim, ridge, fitted, "Minimising the penalised loss", OPTIMISER)
    peak = _search_map(rows, lambda size: Laplace(0, B).logpdf(size).sum())
    claim = "The lasso is the peak of the posterior under a Laplace prior."
    yield equal(claim, lasso, peak, "Climbing the posterior", OPTIMISER)


def the_whole_posterior(rows: Rows, rng: Generator) -> Blocks:
    lasso = _lasso(rows)
    priors = {"weights": Laplace(0, B)}
    nuts = run_nuts(rng, "linear-regression", rows, sigma=SIGMA, intercept=False, priors=priors)
    draws = nuts.idata.posterior["weights"].values.reshape(-1, len(lasso))
    means = draws.mean(axis=0)
    yield say(r"""
        ## The peak is sparse, the posterior is not

        A fit with exact zeros in it is called *sparse*. The zeros come from the point of the
        Laplace prior. For a single weight, the MAP is least squares moved towards zero by a fixed
        amount, and stopped there:
        """)
    use = "print([soft_threshold(w, by=0.5) for w in (-2, -0.3, 0.3, 2)])"
    yield code(modes.soft_threshold, then=use)
    yield say(
        """
        But a point has no width, and holds no probability. Where the lasso has its zeros, the
        posterior means are <<means_at_zeros:.3f>>, and none of NUTS's <<draws>> draws has a zero in
        it. The Laplace prior is not conjugate, so the verdict's reference here is a numerical
        integral by *importance sampling*: points are drawn from an easy distribution, and weighted
        to make up for the difference.
        """,
        means_at_zeros=means[lasso == 0],
        draws=len(draws),
    )
    ax = axes("The lasso's zeros are not certainties", "predictor", "weight")
    ax.axhline(0, **PRIOR, linewidth=1)
    ends = np.quantile(draws, TAILS, axis=0)
    ax.vlines(rows.columns, *ends, **NUTS, linewidth=9, label="95% interval")
    ax.plot(rows.columns, means, "o", **EXACT, markersize=4, label="posterior mean")
    ax.plot(rows.columns, lasso, "_", color="C3", markersize=24, markeredgewidth=2, label="lasso")
    alt = "For each weight, a wide interval surrounds the lasso's value, even where that is zero."
    yield picture(ax, "sparsity", alt)
    yield agrees("The draws come from that posterior.", nuts)
    yield above(
        "No draw is sparse.", 0, np.abs(draws), by="The least size of any weight that NUTS drew"
    )
    yield above("The MAP is sparse.", 0, np.sum(lasso == 0), by="Counting its zeros")


def a_fickle_peak() -> Blocks:
    alpha, beta = 2, 4  # one head in four, under a flat prior
    peaks = [modes.beta_mode(alpha, beta), modes.beta_mode_in_log_odds(alpha, beta)]
    yield say(
        r"""
        ## A peak depends on the ruler

        One head in four, under a flat prior, gives a posterior whose peak is at
        $\theta = <<map_in_theta>>$. Describe the same coin by its *log-odds*,
        $\log(\theta/(1 - \theta))$, with the same beliefs. A density is probability per unit of
        length, and the new ruler stretches the ends more than the middle. The peak moves to
        $\theta = <<map_in_log_odds>>$. Every probability, and so every quantile, stays as it was.
        """,
        map_in_theta=peaks[0],
        map_in_log_odds=peaks[1],
    )
    theta = np.linspace(0.01, 0.99, 98_001)
    mass, middles = np.diff(stats.beta.cdf(theta, alpha, beta)), (theta[1:] + theta[:-1]) / 2
    rulers = theta, np.log(theta / (1 - theta))
    found = [middles[np.argmax(mass / np.diff(ruler))] for ruler in rulers]
    yield equal("One posterior, two peaks.", peaks, found, "Probability over length", OPTIMISER)
    yield say("""
        ## What it means

        To choose a penalty is to choose a prior, so you can ask whether you believe it. And a MAP
        is only a summary: it has no error bar, its zeros claim more than the data know, and it
        changes with the parameterisation. The posterior has none of these faults.
        """)


def exercises(rows: Rows) -> Blocks:
    tau = SIGMA / np.sqrt(100)
    solved = np.linalg.solve(rows.x.T @ rows.x + 100 * np.eye(6), rows.x.T @ rows.y)
    yield Exercise(
        r"A colleague fits these data, whose $\sigma$ is 1, by ridge with $\lambda = 100$. What "
        "prior is that, and how plausible does it find the true first weight, 1.5?",
        say(
            r"""
            Turn $\lambda = \sigma^2/\tau^2$ round: $\tau = 1/\sqrt{100} = <<implied_sd>>$. The true
            weight is <<sds_out:.0f>> such sds from zero, so the prior all but forbids it. With that
            `tau`, the code above estimates it as <<overshrunk:.2f>>.
            """,
            implied_sd=tau,
            sds_out=TRUE_WEIGHTS[0] / tau,
            overshrunk=solved[0],
        ),
        equal("That prior gives that fit.", _mode(rows, Normal(0, tau)), solved, "Ridge's formula"),
    )
    sums = rows.x.T @ rows.y
    strongest = 2 * np.abs(sums).max()
    left = [np.count_nonzero(modes.lasso(rows.x, rows.y, k * strongest)) for k in (0.999, 1.001)]
    yield Exercise(
        say(
            r"""
            Write $x_{ij}$ for predictor $j$ of row $i$. For our six predictors,
            $\sum_i x_{ij}\,y_i$ is <<sums:.2f>>. From what $\lambda$ does the lasso set every
            weight to zero? (Compare the slopes of its two terms at $w = 0$.)
            """,
            sums=sums,
        ).markdown,
        say(
            r"""
            At $w = 0$ the squared error's slope in $w_j$ is $-2 \sum_i x_{ij}\,y_i$, and the
            penalty's is $\lambda$ in size. Nothing moves once $\lambda$ is above the steepest of
            those slopes, $2 \times <<largest_sum:.2f>> = <<all_zero_penalty:.1f>>$.
            """,
            largest_sum=strongest / 2,
            all_zero_penalty=strongest,
        ),
        equal("One weight survives just below it, none above.", [1, 0], left, "Fitting the lasso"),
    )


def _mode(rows: Rows, prior: Prior) -> Array:
    """With a Gaussian or flat prior the posterior is Gaussian, so its peak is its mean."""
    marginals = regress(rows, SIGMA, weights=prior, intercept=Known(0)).marginals
    return np.array([each.mean() for each in marginals.values()])


def _lasso(rows: Rows) -> Array:
    return modes.lasso(rows.x, rows.y, losses.lasso_penalty(SIGMA, B))


def _search_map(rows: Rows, log_prior: Callable[[Array], float]) -> Array:
    """The MAP by search. Each weight is one positive number less another, so there is no kink."""

    def loss(signed_parts: Array) -> float:
        up, down = signed_parts.reshape(2, -1)
        log_likelihood = stats.norm.logpdf(rows.y, rows.x @ (up - down), SIGMA).sum()
        return float(-log_likelihood - log_prior(up + down))

    start = np.ones(2 * rows.x.shape[1])
    found = optimize.minimize(loss, start, bounds=optimize.Bounds(0, np.inf), tol=1e-13)
    return np.asarray(np.subtract(*found.x.reshape(2, -1)))
