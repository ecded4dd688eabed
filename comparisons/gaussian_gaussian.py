"""The mean of Normal observations: the Gaussian update, against NUTS."""

import numpy as np

from bayesbook.analytic import gaussian_gaussian as exact
from bayesbook.analytic import linear_regression
from bayesbook.analytic.linear import propriety
from bayesbook.analytic.priors.families import Normal
from bayesbook.analytic.priors.known import Known
from bayesbook.analytic.problem import Scenario
from bayesbook.analytic.summaries import SufficientStatistics
from bayesbook.comparisons.script import run_command

SCENARIO = Scenario(
    name="gaussian-gaussian",
    equation="{y} ~ Normal(mu{group}, sigma{group})",
    model="bayesbook.models.gaussian_gaussian:model",
    plain="bayesbook.models.gaussian_gaussian:plain",
    example=np.random.default_rng(0).normal(5, 2, size=100),
    example_priors={"mu": Normal(0, 10), "sigma": Known(2)},
    summarise=SufficientStatistics.of,
    unknowns=exact.UNKNOWNS,
    log_likelihood=exact.log_likelihood,
    observation=exact.observation,
    solve=exact.solve,
    require_proper=propriety.require_proper,
    least_squares=linear_regression.least_squares,
)

if __name__ == "__main__":
    run_command("compare", SCENARIO.name)
