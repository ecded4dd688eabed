"""Two classes: the MLE, the MAP and the posterior by importance sampling, against NUTS."""

import numpy as np

from bayesbook.analytic import logistic_regression as exact
from bayesbook.analytic.priors.families import Normal
from bayesbook.analytic.problem import Scenario
from bayesbook.analytic.rows import Rows
from bayesbook.comparisons.script import run_command


def example() -> Rows:
    """Thirty points of each class, from Normals whose centres are 2 sds apart."""
    y = np.repeat([0, 1], 30)
    return Rows.of(y, x=np.random.default_rng(0).normal(2 * y - 1))


SCENARIO = Scenario(
    name="logistic-regression",
    equation="{y} ~ {flips}expit({linear}))",
    outcome="flips",
    predictors=True,
    reads=("trials",),
    model="bayesbook.models.logistic_regression:model",
    plain="bayesbook.models.logistic_regression:plain",
    example=example,
    example_priors={"intercept": Normal(0, 2.5), "weights": Normal(0, 2.5)},
    unknowns=exact.unknowns,
    log_likelihood=exact.log_likelihood,
    observation=exact.observation,
    require_proper=exact.require_proper,
    least_squares=exact.least_squares,
    estimates=exact.estimates,
)

if __name__ == "__main__":
    run_command("compare", SCENARIO.name)
