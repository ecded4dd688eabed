"""The rate of some counts: the Gamma update, against NUTS."""

from bayesbook.analytic import gamma_poisson as exact
from bayesbook.analytic.priors.families import Gamma
from bayesbook.analytic.problem import Scenario
from bayesbook.analytic.summaries import Counts
from bayesbook.comparisons.script import run_command

SCENARIO = Scenario(
    name="gamma-poisson",
    equation="{y} ~ Poisson({exposure}rate{group})",
    outcome="counts",
    reads=("exposure", "counts"),
    model="bayesbook.models.gamma_poisson:model",
    plain="bayesbook.models.gamma_poisson:plain",
    example=[3, 0, 2, 5, 1, 4],
    example_priors={"rate": Gamma(2, 0.5)},
    summarise=Counts.of,
    unknowns=exact.UNKNOWNS,
    log_likelihood=exact.log_likelihood,
    observation=exact.observation,
    solve=exact.solve,
    least_squares=exact.least_squares,
)

if __name__ == "__main__":
    run_command("compare", SCENARIO.name)
