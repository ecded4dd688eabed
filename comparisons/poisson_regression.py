"""Counts that depend on predictors: the MLE, the MAP and importance sampling, against NUTS."""

import numpy as np

from bayesbook.analytic import poisson_regression as exact
from bayesbook.analytic.priors.families import Normal
from bayesbook.analytic.problem import Scenario
from bayesbook.analytic.rows import Rows
from bayesbook.comparisons.script import run_command


def example() -> Rows:
    """Forty counts over unequal times, whose rate doubles with each unit of x."""
    rng = np.random.default_rng(0)
    x, exposure = rng.normal(size=40), rng.uniform(0.5, 2, 40)
    return Rows.of(rng.poisson(exposure * 3 * 2**x), x=x).with_arrays(exposure=exposure)


SCENARIO = Scenario(
    name="poisson-regression",
    equation="{y} ~ Poisson({exposure}exp({linear}))",
    outcome="counts",
    predictors=True,
    reads=("exposure",),
    model="bayesbook.models.poisson_regression:model",
    plain="bayesbook.models.poisson_regression:plain",
    example=example,
    example_priors={"intercept": Normal(0, 2), "weights": Normal(0, 1)},
    unknowns=exact.unknowns,
    log_likelihood=exact.log_likelihood,
    observation=exact.observation,
    require_proper=exact.require_proper,
    least_squares=exact.least_squares,
    estimates=exact.estimates,
)

if __name__ == "__main__":
    run_command("compare", SCENARIO.name)
