"""Fair or biased? Bayes' rule over the coins, against NUTS."""

from bayesbook.analytic import coin_bias as exact
from bayesbook.analytic.problem import Scenario
from bayesbook.analytic.summaries import Flips
from bayesbook.comparisons.script import run_command

SCENARIO = Scenario(
    name="coin-bias",
    equation="{y} ~ Bernoulli(coin)",
    outcome="flips",
    reads=("counts",),
    model="bayesbook.models.coin_bias:model",
    plain="bayesbook.models.coin_bias:plain",
    example=[1, 1, 0, 0, 1],
    summarise=Flips.of,
    unknowns=exact.UNKNOWNS,
    log_likelihood=exact.log_likelihood,
    observation=exact.observation,
    solve=exact.solve,
    complete=exact.draw_coin,
)

if __name__ == "__main__":
    run_command("compare", SCENARIO.name)
