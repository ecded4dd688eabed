"""Group means that are pooled in part: quadrature with the groups integrated out, against NUTS."""

import numpy as np

from bayesbook.analytic import hierarchical_normal as exact
from bayesbook.analytic.linear import hierarchy_propriety, normal_groups
from bayesbook.analytic.linear.group_statistics import GroupStatistics
from bayesbook.analytic.priors.families import HalfCauchy, Normal
from bayesbook.analytic.problem import Scenario
from bayesbook.analytic.rows import Rows
from bayesbook.comparisons.script import run_command


def example() -> Rows:
    """The effects of coaching in eight schools, with their standard errors (Rubin, 1981)."""
    errors = np.array([15.0, 10, 16, 11, 9, 11, 10, 18])
    effects = Rows.of([28, 8, -3, 7, -1, 1, 18, 12])
    return effects.with_arrays(se=errors, group=np.arange(8), groups=tuple("ABCDEFGH"))


SCENARIO = Scenario(
    name="hierarchical-normal",
    equation="{y} ~ Normal(theta{group}{terms}, {noise})",
    predictors=True,
    reads=("group", "se", "counts"),
    model="bayesbook.models.hierarchical_normal:model",
    plain="bayesbook.models.hierarchical_normal:plain",
    example=example,
    example_priors={"mu": Normal(0, 5), "tau": HalfCauchy(5)},
    summarise=GroupStatistics.of,
    unknowns=exact.unknowns,
    log_likelihood=exact.log_likelihood,
    observation=exact.observation,
    solve=normal_groups.solve,
    require_proper=hierarchy_propriety.require_proper,
)

if __name__ == "__main__":
    run_command("compare", SCENARIO.name)
