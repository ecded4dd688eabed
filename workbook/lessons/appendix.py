"""The pages of the basic scenarios: the data, the model, the closed form and the PyMC model."""

import inspect
from importlib import import_module
from typing import NamedTuple

from bayesbook.comparisons.scenarios import find
from bayesbook.lessons.blocks import Blocks, say
from bayesbook.lessons.listings import code


class Page(NamedTuple):
    """`story` may quote the outcomes. `script` builds `model` on the same data."""

    story: str
    solution: str
    script: str


PAGES = {
    "coin-bias": Page(
        r"""
        A coin is either fair or lands heads 70% of the time, as in chapter 2. Its five flips, with
        1 for heads, are <<y>>. Coin $k$ has bias $b_k$ and prior probability $p_k$:

        $$b = (0.5, 0.7) \qquad p = (0.6, 0.4) \qquad y_i \sim \mathrm{Bernoulli}(b_k)$$
        """,
        r"""
        With $h$ heads and $t$ tails, Bayes' rule gives each coin's probability, `p_coin`:

        $$P(k \mid y) = \frac{p_k\,b_k^h\,(1 - b_k)^t}{\sum_j p_j\,b_j^h\,(1 - b_j)^t}$$

        NUTS follows gradients, and a choice of coin has none. So its model sums the coin out, and
        samples `weights` in place of $p$, under a Dirichlet prior (a Beta for several shares) whose
        mean is $p$. The mean of its `p_coin` is the same probability.
        """,
        "model = textbook(np.array([1, 1, 0, 0, 1]))",
    ),
    "beta-bernoulli": Page(
        r"""
        A coin has an unknown chance of heads, $\theta$, as in chapter 5. Its ten flips, with 1 for
        heads, are <<y>>.

        $$\theta \sim \mathrm{Beta}(2, 2) \qquad y_i \sim \mathrm{Bernoulli}(\theta)$$
        """,
        r"""
        The $h$ heads and $t$ tails are added to the prior's $\alpha$ and $\beta$:

        $$\theta \mid y \sim \mathrm{Beta}(\alpha + h, \beta + t) \allowbreak
        = \mathrm{Beta}(2 + 7, 2 + 3)$$
        """,
        "model = textbook([1] * 7 + [0] * 3)",
    ),
    "gaussian-gaussian": Page(
        r"""
        A hundred measurements have an unknown mean $\mu$ and a known sd, $\sigma = 2$, as in
        chapter 5. They were drawn from $\mathrm{Normal}(5, 2)$ by the code below. Only their number
        and their average matter, and that is $\bar y = <<average>>$.

        $$\mu \sim \mathrm{Normal}(0, 10) \qquad y_i \sim \mathrm{Normal}(\mu, \sigma)$$
        """,
        r"""
        Under a $\mathrm{Normal}(m, s)$ prior, precisions add:

        $$\mu \mid y \sim \mathrm{Normal}(m', s') \qquad
        \frac{1}{{s'}^2} = \frac{1}{s^2} + \frac{n}{\sigma^2} \qquad
        m' = {s'}^2 \left( \frac{m}{s^2} + \frac{n\,\bar y}{\sigma^2} \right)$$
        """,
        """
        y = np.random.default_rng(0).normal(5, 2, size=100)
        model = pm.do(textbook(y), {"sigma": 2.0})  # here sigma is known
        """,
    ),
    "linear-regression": Page(
        r"""
        Twenty points were drawn around the line $2x + 1$, as in chapter 11, at evenly spaced $x$
        from 0 to 5. To two decimals, their $y$ are <<y:.2f>>. The noise has a known sd,
        $\sigma = 0.5$. We want the intercept $b$ and the weight $w$:

        $$b, w \sim \mathrm{Normal}(0, 10) \qquad y_i \sim \mathrm{Normal}(b + w\,x_i, \sigma)$$
        """,
        r"""
        Let $X$ have a row $(1, x_i)$ for each point, let $I$ be the identity matrix, and let
        $s = 10$ be the prior's sd. Precisions add, now as matrices. The posterior of $(b, w)$ is
        Gaussian, with covariance matrix $S$ and mean $m$:

        $$S = \left( \frac{I}{s^2} + \frac{X^T X}{\sigma^2} \right)^{-1} \qquad
        m = \frac{S\,X^T y}{\sigma^2}$$

        Each unknown's sd is the square root of its entry on the diagonal of $S$. At a new row
        $u = (1, x)$, the variances of the line and of the noise add:

        $$\tilde y \mid y \sim \mathrm{Normal}(u \cdot m, \sqrt{u^T S\,u + \sigma^2})$$
        """,
        """
        x = np.linspace(0, 5, 20)
        y = np.random.default_rng(0).normal(2 * x + 1, 0.5)
        model = pm.do(textbook(x[:, None], y), {"sigma": 0.5})  # here sigma is known
        """,
    ),
    "logistic-regression": Page(
        r"""
        These are the sixty points of chapter 9. The code below draws thirty of class 0 from
        $\mathrm{Normal}(-1, 1)$, and thirty of class 1 from $\mathrm{Normal}(1, 1)$. We want the
        intercept $b$ and the weight $w$:

        $$b, w \sim \mathrm{Normal}(0, 2.5) \qquad y_i \sim \mathrm{Bernoulli}(p_i) \qquad
        p_i = \frac{1}{1 + e^{-(b + w\,x_i)}}$$
        """,
        r"""
        No prior is conjugate, so there is no closed form. *Importance sampling* takes points
        $\theta_k = (b, w)$ from an easy density $q$, and gives each a weight $r_k$ that makes up
        the difference. It uses no chain, and so shares none of NUTS's ways of failing.

        $$r_k = \frac{p(y \mid \theta_k)\,p(\theta_k)}{q(\theta_k)} \qquad
        \mathrm{E}[\theta \mid y] \approx \frac{\sum_k r_k\,\theta_k}{\sum_k r_k}$$
        """,
        """
        y = np.repeat([0, 1], 30)
        x = np.random.default_rng(0).normal(2 * y - 1)
        model = textbook(x[:, None], y)
        """,
    ),
    "gamma-poisson": Page(
        r"""
        The counts of events in six equal periods are <<y>>. Independent events at a steady `rate`,
        $\lambda$, give *Poisson* counts. A $\mathrm{Gamma}(\alpha, \beta)$ prior on it is worth
        $\alpha$ events in $\beta$ periods, and has mean $\alpha/\beta$.

        $$\lambda \sim \mathrm{Gamma}(2, 0.5) \qquad y_i \sim \mathrm{Poisson}(\lambda)$$
        """,
        r"""
        The Gamma is conjugate, as the Beta was in chapter 5. Add the events and the $n$ periods:

        $$\lambda \mid y \sim \mathrm{Gamma}(\alpha + \sum_i y_i, \beta + n) \allowbreak
        = \mathrm{Gamma}(2 + 15, 0.5 + 6)$$
        """,
        "model = textbook([3, 0, 2, 5, 1, 4])",
    ),
}


def write(name: str) -> Blocks:
    """What stands above a scenario's result."""
    page, y, file = PAGES[name], find(name).example_rows().y, name.replace("-", "_")
    yield say("## The data and the model")
    yield say(page.story, y=y, average=y.mean())
    yield say("## The exact answer")
    yield say(page.solution)
    yield say(f"""
        ## In PyMC

        This is the model as a textbook would write it, and `pm.sample(model=model)` samples it.
        The run below uses a faster form, from `models/{file}.py`. The exact route is in
        `analytic/{file}.py`.
        """)
    script = f"{inspect.cleandoc(page.script)}\nprint(sorted(rv.name for rv in model.free_RVs))"
    yield code(import_module(f"bayesbook.models.{file}").textbook, then=script)
