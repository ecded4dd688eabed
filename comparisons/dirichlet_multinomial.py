"""The chances of several categories: the Dirichlet update, against NUTS."""

from dataclasses import replace

import numpy as np

from bayesbook.analytic import dirichlet_multinomial as exact
from bayesbook.analytic.problem import Scenario
from bayesbook.analytic.rows import Rows
from bayesbook.analytic.summaries import Tally
from bayesbook.comparisons.script import run_command

SCENARIO = Scenario(
    name="dirichlet-multinomial",
    equation="{y} ~ Categorical(theta{group})",
    outcome="category",
    reads=("counts",),
    model="bayesbook.models.dirichlet_multinomial:model",
    plain="bayesbook.models.dirichlet_multinomial:plain",
    example=replace(Rows.of(np.repeat([0, 1, 2], [11, 3, 16])), levels=("blue", "green", "red")),
    summarise=Tally.of,
    unknowns=exact.unknowns,
    log_likelihood=exact.log_likelihood,
    observation=exact.observation,
    solve=exact.solve,
)

if __name__ == "__main__":
    run_command("compare", SCENARIO.name)
