"""Group rates that are pooled in part: quadrature with the groups integrated out, against NUTS."""

import numpy as np

from bayesbook.analytic import hierarchical_binomial as exact
from bayesbook.analytic.priors.families import Beta, LogNormal
from bayesbook.analytic.problem import Scenario
from bayesbook.analytic.rows import Rows
from bayesbook.analytic.summaries import GroupFlips
from bayesbook.comparisons.script import run_command


def example() -> Rows:
    """Made-up complications among the operations of eight hospitals, small and large."""
    operations = np.array([5.0, 12, 20, 35, 60, 90, 150, 400])
    complications = Rows.of([0, 5, 2, 9, 5, 19, 15, 66])
    return complications.with_arrays(trials=operations, group=np.arange(8), groups=(*"ABCDEFGH",))


SCENARIO = Scenario(
    name="hierarchical-binomial",
    equation="{y} ~ {flips}theta{group})",
    outcome="flips",
    reads=("group", "trials", "counts"),
    model="bayesbook.models.hierarchical_binomial:model",
    plain="bayesbook.models.hierarchical_binomial:plain",
    example=example,
    example_priors={"mu": Beta(2, 2), "kappa": LogNormal(3, 1)},
    summarise=GroupFlips.of,
    unknowns=exact.unknowns,
    log_likelihood=exact.log_likelihood,
    observation=exact.observation,
    solve=exact.solve,
    require_proper=exact.require_proper,
)

if __name__ == "__main__":
    run_command("compare", SCENARIO.name)
