"""Two kinds of uncertainty, and how far MC dropout captures the one that data can remove."""

import numpy as np
from matplotlib.axes import Axes
from numpy.random import Generator

from bayesbook.analytic.posterior import Posterior
from bayesbook.analytic.priors.families import Normal
from bayesbook.analytic.rows import Array, Rows
from bayesbook.analytic.topics.dropout_line import DropoutLine
from bayesbook.comparisons.dropout.methods import last_layer
from bayesbook.comparisons.linear_regression import example
from bayesbook.drawing.style import DATA, DROPOUT, EXACT
from bayesbook.lessons.blocks import Blocks, Columns, Exercise, Picture, Slider, Table, say
from bayesbook.lessons.checks import above, below, equal, simulated
from bayesbook.lessons.figures import PALE, Z, axes, picture
from bayesbook.lessons.listings import code, try_it
from bayesbook.lessons.regression import mean_draws, predict, regress
from bayesbook.models.dropout.line import simulate
from bayesbook.models.dropout.network import Network, Settings
from bayesbook.models.dropout.training import train

SIGMA, POINTS = 0.5, np.array([3, 6, 10])
LINE = DropoutLine(slope=2.1, intercept=0.95, rate=0.3)
NETWORK = Settings(hidden=(50,), rate=0.1, noise=0.1)

INVITATION = r"""
It prints both sds for the first line. Tighten the prior: the exact sd responds, and dropout's,
which knows of no prior and no data, does not. Then change the rate.
"""
SCRIPT = """
import numpy as np

x = np.linspace(0, 5, 20)  # a posterior's width needs the inputs, but not the outcomes
prior_sd = 10  # try 0.05
rate, slope, intercept, sigma = 0.3, 2.1, 0.95, 0.5
rows = np.c_[np.ones(20), x]
covariance = np.linalg.inv(np.eye(2) / prior_sd**2 + rows.T @ rows / sigma**2)
for new in (0, 3, 6, 10):
    exact = np.sqrt([1, new] @ covariance @ [1, new])
    dropout = np.sqrt(rate / (1 - rate) * ((slope * new) ** 2 + intercept**2))
    print(f"x = {new}: dropout {dropout:.4g}, exact {exact:.4g}")
"""


def write(rng: Generator) -> Blocks:
    yield from two_kinds(rng)
    yield from on_a_line(rng)
    yield from the_rate()
    yield from moving_the_data()
    yield from a_network(rng)
    yield from try_it(INVITATION, SCRIPT)
    yield from exercises(rng)


def two_kinds(rng: Generator) -> Blocks:
    rows = example()
    posterior = _fit(rows)
    yield say(r"""
        A network's posterior has millions of dimensions, too many for NUTS. A popular shortcut is
        to leave dropout switched on and read the scatter of its predictions as uncertainty. To
        judge that, we need a case in which the right answer is known.

        ## Two kinds of uncertainty

        Fit a line $f(x) = w\,x + b$ to twenty points drawn from $2x + 1$ between 0 and 5, with
        noise $\sigma = 0.5$. With $\mathrm{Normal}(0, 10)$ priors on the slope $w$ and the
        intercept $b$, the posterior is exact. The variance of a new outcome $\tilde y$ has two
        parts:

        $$\mathrm{Var}[\tilde y \mid D] = \mathrm{Var}[f(x) \mid D] + \sigma^2$$

        The first is *epistemic*: we do not know the line. It is least amid the data, and more data
        shrink it. The second is *aleatoric*: the noise, which would remain if we knew the line.
        """)
    x = np.linspace(-5, 15, 100)
    sd, total = _epistemic_sd(posterior, x), predict(posterior, x[:, None]).std()
    ax = axes("Away from the data, doubt about the line takes over", "x", "y minus the fitted line")
    ax.fill_between(x, -Z * total, Z * total, color=PALE, label="with noise, 95%")
    ax.fill_between(x, -Z * sd, Z * sd, **EXACT, alpha=0.45, lw=0, label="epistemic, 95%")
    ax.plot(rows.x[:, 0], rows.y - predict(posterior, rows.x).mean(), ".", **DATA)
    alt = "Two bands shaped like a bow tie, narrowest amid the data. The outer one includes noise."
    yield picture(ax, "two-kinds", alt)
    new = predict(posterior, POINTS[:, None])
    outcomes = rng.normal(mean_draws(posterior, POINTS[:, None], rng, 50_000), SIGMA)
    squares = (outcomes - new.mean()) ** 2
    yield simulated("The two parts add.", new.std() ** 2, squares, "Drawing a line, then noise")


def on_a_line(rng: Generator) -> Blocks:
    yield say(r"""
        ## Dropout on a line

        *Dropout* sets each weight to zero with probability $r$, the rate, and divides the survivors
        by $1 - r$, so that the mean is unchanged. One such choice of which weights to keep, a 1 or
        a 0 for each, is called a *mask*. *Monte Carlo dropout*, or MC dropout, predicts many times,
        with a fresh mask for each pass. For a line, chapter 1 gives the result:

        $$\mathrm{E}[f(x)] = w\,x + b \qquad \mathrm{Var}[f(x)] = \frac{r}{1 - r}\,(w^2 x^2 + b^2)$$
        """)
    use = "print(variance(DropoutLine(slope=2.1, intercept=0.95, rate=0.3), x=3) ** 0.5)"
    yield code(DropoutLine.variance, then=use)
    yield say(
        r"""
        Say that training gave $w = <<slope>>$ and $b = <<intercept>>$, and let $r = <<rate>>$. The
        variance is then $<<odds>>\,(<<slope_squared>> x^2 + <<intercept_squared>>)$. Here it is as
        an sd, beside the exact epistemic sd.
        """,
        slope=LINE.slope,
        intercept=LINE.intercept,
        rate=LINE.rate,
        odds=LINE.rate / (1 - LINE.rate),
        slope_squared=LINE.slope**2,
        intercept_squared=LINE.intercept**2,
    )
    sds = {"dropout sd": LINE.sd(POINTS), "exact sd": _epistemic_sd(_fit(example()), POINTS)}
    yield Table("line", {"x": POINTS, "dropout mean": LINE.mean(POINTS), **sds})
    passes = _passes(LINE, POINTS, rng)
    yield simulated("That is dropout's mean.", LINE.mean(POINTS), passes, by="Running dropout")
    squares = (passes - LINE.mean(POINTS)) ** 2
    yield simulated("That is its variance.", LINE.variance(POINTS), squares, by="Running dropout")


def the_rate() -> Blocks:
    rates, x = [0.0001, 0.001, 0.01, 0.1, 0.3, 0.5], np.linspace(-5, 15, 201)
    lines = [DropoutLine(LINE.slope, LINE.intercept, rate) for rate in rates]
    exact = _epistemic_sd(_fit(example()), x)
    yield say("""
        ## Choosing the rate

        Nothing in that variance was learnt from how well the line fits. The rate, which you chose,
        sets its size. Another rate moves the whole curve up or down, and never changes its shape.
        """)

    def frame(line: DropoutLine) -> Picture:
        finding = f"At a rate of {line.rate:g}, the sd at x = 3 is {line.sd(3):.3g}"
        alt = "The exact sd dips amid the data. Dropout's dips at zero, whatever the rate."
        return picture(_sd_panel(finding, x, line.sd(x), exact, (0, 5)), "rate", alt)

    sds = np.array([line.sd([0, 3]) for line in lines])
    columns: Columns = {"dropout rate": rates, "sd at 0": sds[:, 0], "sd at 3": sds[:, 1]}
    yield Slider(Table("rates", columns, ".3g"), [*map(frame, lines)], start=4)
    listed = [[line.distribution(at).std() for at in (0, 3)] for line in lines]
    yield equal("These are the sds.", sds, listed, by="Listing the four masks")


def moving_the_data() -> Blocks:
    near = example()
    posterior = _fit(Rows.of(near.y + 20, x=near.x[:, 0] + 10))  # the same line, further along
    intercept, slope = (each.mean() for each in posterior.marginals.values())
    x = np.linspace(-5, 20, 251)
    dropped, exact = DropoutLine(slope, intercept, LINE.rate).sd(x), _epistemic_sd(posterior, x)
    yield say(
        """
        ## Move the data

        Dropout is far too wide, but it does grow beyond the data, which looks like the right shape.
        That is a coincidence. Its formula contains neither where the data are nor how many there
        are: only the distance from $x = 0$. Move the data to between 10 and 15, and refit. The
        exact posterior is now surest at $x = <<exact_narrowest:.1f>>$, and dropout is still surest
        at $x = <<dropout_narrowest:.1f>>$, where it has seen nothing.
        """,
        exact_narrowest=x[exact.argmin()],
        dropout_narrowest=x[dropped.argmin()],
    )
    ax = _sd_panel("Dropout is surest at zero, wherever the data are", x, dropped, exact, (10, 15))
    alt = "The exact sd dips amid the data. Dropout's dips at zero and is large amid the data."
    yield picture(ax, "moved", alt)
    surest = x[[exact.argmin(), dropped.argmin()]]
    yield equal(
        "One dip is at the data's centre, one at zero.", [12.5, 0], surest, "A scan along x"
    )


def a_network(rng: Generator) -> Blocks:
    sizes, x = (40, 4000), np.linspace(-2, 2, 200)
    inputs = [np.linspace(-1, 1, n) for n in sizes]
    data = [Rows.of(rng.normal(np.sin(3 * each), NETWORK.noise), x=each) for each in inputs]
    seed = int(rng.integers(2**31))
    networks = [train(rows.x, rows.y, NETWORK, 4000, seed) for rows in data]
    passes = [network.sample(x[:, None], 2000, seed) for network in networks]
    inside = np.abs(x) <= 1
    dropped = np.array([each[inside].std(axis=1).mean() for each in passes])
    exact = np.array([_last_layer(*pair, x[inside]) for pair in zip(networks, data, strict=True)])
    yield say("""
        ## A real network

        Does a hidden layer rescue it? We train a network of 50 units on a sine wave with noise
        0.1, dropping units at a rate of 0.1. For comparison we keep its hidden units and treat them
        as the predictors of an exact Bayesian regression. Here is the epistemic sd of each,
        averaged over the range of the data. More rows ought to shrink it, and only one of the two
        notices.
        """)
    yield Table("network", {"rows": sizes, "MC dropout": dropped, "exact last layer": exact}, ".3f")
    claim = "A hundred times the data cuts the exact sd to less than a fifth."
    yield below(claim, 1 / 5, exact[1] / exact[0], by="The ratio")
    yield above("It does not even halve dropout's.", 1 / 2, dropped[1] / dropped[0], by="The ratio")
    mean, sd = passes[0].mean(axis=1), passes[0].std(axis=1)
    ax = axes("Beyond the data, the band widens but misses the truth", "x", "y")
    ax.fill_between(x, mean - Z * sd, mean + Z * sd, **DROPOUT, alpha=0.25, lw=0)
    ax.plot(x, mean, **DROPOUT, label="MC dropout, 95%")
    ax.plot(x, np.sin(3 * x), ":", **EXACT, label="truth")
    ax.plot(data[0].x, data[0].y, ".", **DATA, label="40 rows")
    alt = "The network follows the wave amid the data, then goes straight on where the wave turns."
    yield picture(ax, "network", alt)
    yield say("""
        ## What it means

        MC dropout is cheap, and with its rate tuned on held-out data it can give useful error bars
        for inputs like those data. But its spread comes from the rate and the size of the weights,
        not from how much is known. Test it before you trust it: `bayesbook dropout` does so on your
        own table. MC dropout is one case of a general method, the subject of chapter 12.
        """)


def exercises(rng: Generator) -> Blocks:
    target = _epistemic_sd(_fit(example()), POINTS[:1]).item()
    odds = target**2 / ((LINE.slope * 3) ** 2 + LINE.intercept**2)
    tuned = DropoutLine(LINE.slope, LINE.intercept, rate=odds / (1 + odds))
    yield Exercise(
        "What rate would give dropout on the first line the exact epistemic sd at $x = 3$? Is it "
        "then right at $x = 0$? The code above prints both exact values.",
        say(
            r"""
            At $x = 3$, $w^2 x^2 + b^2$ is $4.41 \times 9 + 0.9025 = 40.59$. So $r/(1 - r)$ must be
            $<<exact_sd_at_3>>^2/40.59$, and $r$ is <<tuned_rate:.2g>>. At $x = 0$ the sd is then
            $0.95 \sqrt{<<tuned_rate:.2g>>} = <<tuned_sd_at_0:.2g>>$, where the exact one is
            <<exact_sd_at_0:.2g>>. A rate can fix the size but not the shape.
            """,
            exact_sd_at_3=target,
            tuned_rate=tuned.rate,
            tuned_sd_at_0=tuned.sd(0),
            exact_sd_at_0=_epistemic_sd(_fit(example()), np.zeros(1)).item(),
        ),
        equal(
            "It matches at x = 3.", target, tuned.distribution(3).std(), "Listing the four masks"
        ),
    )
    zero = LINE.distribution(3).pmf(0)
    yield Exercise(
        "At the rate of 0.3, how many different values can $f(3)$ take, and how often is it 0?",
        say(
            """
            There are <<values>>, one for each mask: 0, $0.95/0.7$, $6.3/0.7$ and $7.25/0.7$. It is
            0 when both weights are dropped, with probability $0.3^2 = <<p_zero>>$. The exact
            posterior is a Gaussian; this is nothing like one.
            """,
            values=len(LINE.distribution(3).dist.xk),
            p_zero=zero,
        ),
        simulated(
            "It is 0 that often.", zero, _passes(LINE, POINTS[:1], rng) == 0, "Running dropout"
        ),
    )


def _sd_panel(finding: str, x: Array, dropped: Array, exact: Array, data: tuple[int, int]) -> Axes:
    ax = axes(finding, "x", "epistemic sd, log scale")
    ax.axvspan(*data, color=PALE, label="the data")
    ax.semilogy(x, dropped, **DROPOUT, label="MC dropout")
    ax.semilogy(x, exact, **EXACT, label="exact posterior")
    ax.set_yticks([0.01, 0.1, 1, 10], ["0.01", "0.1", "1", "10"])
    ax.set_ylim(0.007, 40)
    return ax


def _fit(rows: Rows) -> Posterior:
    return regress(rows, SIGMA, intercept=Normal(0, 10), weights=Normal(0, 10))


def _epistemic_sd(posterior: Posterior, x: Array, sigma: float = SIGMA) -> Array:
    return np.asarray(np.sqrt(predict(posterior, x.reshape(len(x), -1)).std() ** 2 - sigma**2))


def _passes(line: DropoutLine, x: Array, rng: Generator) -> Array:
    seed = int(rng.integers(2**31))
    return simulate(line.slope, line.intercept, line.rate, x, 100_000, seed)


def _last_layer(network: Network, rows: Rows, x: Array) -> float:
    """The mean epistemic sd at x of an exact regression on the network's hidden units."""
    units = last_layer(network, rows)
    posterior = regress(units, NETWORK.noise, intercept=Normal(0, 1), weights=Normal(0, 1))
    return float(_epistemic_sd(posterior, network.features(x[:, None]), NETWORK.noise).mean())
