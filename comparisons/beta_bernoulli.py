"""A coin's chance of heads: the Beta update, against NUTS."""

from bayesbook.analytic import beta_bernoulli as exact
from bayesbook.analytic.priors.families import Beta
from bayesbook.analytic.problem import Scenario
from bayesbook.analytic.summaries import Flips
from bayesbook.comparisons.script import run_command

SCENARIO = Scenario(
    name="beta-bernoulli",
    equation="{y} ~ {flips}theta{group})",
    outcome="flips",
    reads=("trials", "counts"),
    model="bayesbook.models.beta_bernoulli:model",
    plain="bayesbook.models.beta_bernoulli:plain",
    example=[1] * 7 + [0] * 3,
    example_priors={"theta": Beta(2, 2)},
    summarise=Flips.of,
    unknowns=exact.UNKNOWNS,
    log_likelihood=exact.log_likelihood,
    observation=exact.observation,
    solve=exact.solve,
    least_squares=exact.least_squares,
)

if __name__ == "__main__":
    run_command("compare", SCENARIO.name)
