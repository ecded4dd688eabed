"""A line through noisy points: Bayesian least squares, against NUTS."""

import numpy as np

from bayesbook.analytic import linear_regression as exact
from bayesbook.analytic.linear import propriety
from bayesbook.analytic.priors.families import Normal
from bayesbook.analytic.priors.known import Known
from bayesbook.analytic.problem import Scenario
from bayesbook.analytic.rows import Rows
from bayesbook.analytic.summaries import SufficientStatistics
from bayesbook.comparisons.script import run_command


def example() -> Rows:
    """y = 2x + 1 + Normal(0, 0.5) at 20 even points of [0, 5]."""
    x = np.linspace(0, 5, 20)
    return Rows.of(np.random.default_rng(0).normal(2 * x + 1, 0.5), x=x)


SCENARIO = Scenario(
    name="linear-regression",
    equation="{y} ~ Normal({linear}, sigma)",
    model="bayesbook.models.linear_regression:model",
    plain="bayesbook.models.linear_regression:plain",
    example=example,
    example_priors={"intercept": Normal(0, 10), "weights": Normal(0, 10), "sigma": Known(0.5)},
    summarise=SufficientStatistics.of,
    unknowns=exact.UNKNOWNS,
    log_likelihood=exact.log_likelihood,
    observation=exact.observation,
    solve=exact.solve,
    require_proper=propriety.require_proper,
    least_squares=exact.least_squares,
)

if __name__ == "__main__":
    run_command("compare", SCENARIO.name)
