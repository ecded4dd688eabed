"""The largest value that could occur: the Pareto update, against NUTS."""

from bayesbook.analytic import pareto_uniform as exact
from bayesbook.analytic.priors.families import Pareto
from bayesbook.analytic.problem import Scenario
from bayesbook.analytic.summaries import Maximum
from bayesbook.comparisons.script import run_command

SCENARIO = Scenario(
    name="pareto-uniform",
    equation="{y} ~ Uniform(0, theta{group})",
    reads=("counts",),
    model="bayesbook.models.pareto_uniform:model",
    plain="bayesbook.models.pareto_uniform:plain",
    example=[4.2, 0.7, 7.9, 3.3, 6.1, 1.8, 5.4, 2.6],
    example_priors={"theta": Pareto(2, 1)},
    summarise=Maximum.of,
    unknowns=exact.UNKNOWNS,
    log_likelihood=exact.log_likelihood,
    observation=exact.observation,
    solve=exact.solve,
    require_proper=exact.require_proper,
)

if __name__ == "__main__":
    run_command("compare", SCENARIO.name)
