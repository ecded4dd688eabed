"""The mean and covariance of Normal vectors: the Normal-inverse-Wishart update, against NUTS."""

import numpy as np

from bayesbook.analytic import multivariate_normal as exact
from bayesbook.analytic.priors.covariance import InverseWishart
from bayesbook.analytic.priors.joint import ConjugateNormal
from bayesbook.analytic.problem import Scenario
from bayesbook.analytic.rows import Rows
from bayesbook.comparisons.script import run_command


def example() -> Rows:
    """Thirty pairs with means 1 and 3, sds 1 and 2, and a correlation of 0.6."""
    y = [1, 3] + np.random.default_rng(0).normal(size=(30, 2)) @ [[1, 1.2], [0, 1.6]]
    return Rows(y, np.empty((len(y), 0)), levels=("a", "b"))


SCENARIO = Scenario(
    name="multivariate-normal",
    equation="{y} ~ MvNormal(mu{group}, sigma{group}, rho{group})",
    outcome="vector",
    model="bayesbook.models.multivariate_normal:model",
    plain="bayesbook.models.multivariate_normal:plain",
    example=example,
    example_priors={"mu": ConjugateNormal(0, 10), "cov": InverseWishart(scale=1)},
    summarise=exact.summarise,
    unknowns=exact.unknowns,
    log_likelihood=exact.log_likelihood,
    observation=exact.observation,
    solve=exact.solve,
    require_proper=exact.require_proper,
)

if __name__ == "__main__":
    run_command("compare", SCENARIO.name)
