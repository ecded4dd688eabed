"""Experiments on y = 2x + 1 + Normal(0, 0.5), where the right answer is known.

Each returns a table and a finding worded from its numbers. The network has one layer of 50 units
and a Normal(0, 1) prior throughout, for dropout and for NUTS alike.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from bayesbook.analytic.posterior import Posterior
from bayesbook.analytic.rows import Array, Rows
from bayesbook.analytic.topics.dropout_line import DropoutLine
from bayesbook.comparisons.dropout.conclusions import factor
from bayesbook.comparisons.dropout.differences import paired
from bayesbook.comparisons.dropout.scores import Forecast, root_mean_square
from bayesbook.comparisons.mc_dropout import Contest, Plan, Stage, quietly
from bayesbook.comparisons.verdict.draws import Draws
from bayesbook.comparisons.verdict.judgement import Judgement, judge
from bayesbook.models.dropout.line import simulate
from bayesbook.models.dropout.tuning import GRID, Grid

type Record = dict[str, Any]  # a row of a table, as it goes into the JSON

LINE = DropoutLine(slope=2.1, intercept=0.95, rate=0.3)  # a typical fit to these data
LINE_POINTS = (3, 6, 10)
NOISE = 0.5
MOVE = 10
SIZES = (10, 30, 100, 300, 1000, 3000, 10_000)
USUAL_RATE = 0.05
TEST_ROWS = 1000
STEPS = 8000  # for each trial; a line is quickly learned


@dataclass(frozen=True, eq=False)
class Experiment:
    """A `table` of rows, what it shows, and the contests that a figure can draw."""

    name: str
    question: str
    finding: str
    table: list[Record]
    contests: dict[str, Contest] = field(default_factory=dict)


def truth(x: Array) -> Array:
    """The line behind every experiment."""
    return np.asarray(2 * x + 1)


def check_line(seed: int) -> tuple[Experiment, Judgement]:
    """Simulated dropout on a line against its closed form, the whole distribution included."""
    passes = simulate(LINE.slope, LINE.intercept, LINE.rate, LINE_POINTS, 40_000, seed)
    draws = {f"f({x})": passes[:, i].reshape(4, -1) for i, x in enumerate(LINE_POINTS)}
    distributions = {f"f({x})": LINE.distribution(x) for x in LINE_POINTS}
    table = [
        {
            "x": x,
            "exact_mean": float(LINE.mean(x)),
            "simulated_mean": f.mean(),
            "exact_sd": float(LINE.sd(x)),
            "simulated_sd": f.std(ddof=1),
        }
        for x, f in zip(LINE_POINTS, passes.T, strict=True)
    ]
    judgement = judge(Draws(draws), Posterior(distributions))
    question = f"Dropout at rate {LINE.rate} on the line {LINE.slope}x + {LINE.intercept}"
    finding = f"Our simulation of {len(passes):,} passes, against the formula: {judgement.verdict}."
    return Experiment("line", question, finding, table), judgement


def extrapolation(plan: Plan, stage: Stage) -> Experiment:
    """Twenty points on [0, 5] and predictions beyond them; then the same points on [10, 15]."""
    x, grid = np.linspace(0, 5, 20), np.linspace(-5, 10, TEST_ROWS)
    here = _contest(x, grid, plan, stage).run()
    moved = _contest(x + MOVE, np.linspace(-5, 10 + MOVE, TEST_ROWS), plan, stage)
    moved.run_dropout()
    moved.run_linear()
    moved.run_process()
    table = _by_region(here, (grid >= 0) & (grid <= 5), "beyond")
    places = moved.given_test.x[:, 0]
    sds = [moved.forecasts[k].epistemic_sd for k in ("exact-linear", "mc-dropout")]
    exact, network, line = (round(places[sd.argmin()], 1) + 0 for sd in (*sds, LINE.sd(places)))
    finding = (
        f"Beyond the data, {_contrast(table, 'beyond')}. With the data on [{MOVE}, {MOVE + 5}], "
        f"the exact line is surest at x = {exact:g}, the network (which centres x) at "
        f"{network:g}, and dropout on a line at {line:g}."
    )
    question = "Extrapolation: 20 points on [0, 5], predictions on [−5, 10]"
    return Experiment("extrapolation", question, finding, table, {"here": here, "moved": moved})


def gap(plan: Plan, stage: Stage) -> Experiment:
    """Two clusters of ten points, and predictions between them."""
    x, grid = np.r_[np.linspace(0, 1, 10), np.linspace(4, 5, 10)], np.linspace(0, 5, TEST_ROWS)
    contest = _contest(x, grid, plan, stage).run()
    table = _by_region(contest, (grid <= 1) | (grid >= 4), "in_gap")
    finding = f"In the gap, {_contrast(table, 'in_gap')}."
    question = "A gap: 10 points on [0, 1] and 10 on [4, 5]"
    return Experiment("gap", question, finding, table, {"here": contest})


def sample_size(plan: Plan, stage: Stage) -> Experiment:
    """The epistemic sd among the data as they grow, at one rate and at a rate tuned for each n."""
    table: list[Record] = []
    with stage("Growing the data") as advance:
        for n in SIZES:
            advance(len(table), len(SIZES))
            tuned, fixed = (_on_even_points(n, plan, rate) for rate in (None, USUAL_RATE))
            row = {"n": n, "exact_linear": _epistemic(tuned.run_linear())}
            row["dropout_fixed"] = _epistemic(fixed.run_dropout())
            row["dropout_tuned"] = _epistemic(tuned.run_dropout())
            row["tuned_rate"] = tuned.network.settings.rate
            row["exact_last_layer"] = _epistemic(tuned.run_last_layer())
            process = tuned.run_process()
            table.append(row | {"exact_gp": _epistemic(process) if process else None})
    exact, fixed_rate, tuned_rate = (
        power_of_n(table, name) for name in ("exact_linear", "dropout_fixed", "dropout_tuned")
    )
    finding = (
        f"The epistemic sd goes as n to the power {exact:.2f} for the exact posterior, "
        f"{fixed_rate:.2f} for dropout at rate {USUAL_RATE}, and {tuned_rate:.2f} for dropout "
        "with its rate tuned at each n."
    )
    return Experiment("sample-size", "More data: the epistemic sd on [0, 5]", finding, table)


def rate_sweep(plan: Plan, stage: Stage) -> Experiment:
    """The same 100 points at each rate, with the noise still chosen on validation rows."""
    rates = GRID["rate"]
    exact = _on_even_points(100, plan, None).run_linear()
    table = [_swept("exact-linear", None, exact, exact)]
    with stage("Sweeping the rate") as advance:
        for done, rate in enumerate(rates):
            advance(done, len(rates))
            forecast = _on_even_points(100, plan, rate).run_dropout()
            table.append(_swept("mc-dropout", rate, forecast, exact))
    low, high = (table[i]["epistemic_sd"] / table[0]["epistemic_sd"] for i in (1, -1))
    gains = sorted((row["gain"], row["gain_se"]) for row in table[1:])
    least, most = (f"{gain:+.3f} ± {se:.3f}" for gain, se in (gains[0], gains[-1]))
    finding = (
        f"From rate {rates[0]} to {rates[-1]}, dropout's epistemic sd goes from {low:.2f} to "
        f"{high:.1f} times the exact one, while its test log-likelihood, less the exact one, "
        f"stays between {least} and {most}."
    )
    return Experiment("rate", "The dropout rate: 100 points on [0, 5]", finding, table)


ALL = extrapolation, gap, sample_size, rate_sweep


def conclusions(done: Sequence[Experiment]) -> Iterator[str]:
    """What the experiments together found about dropout's epistemic sd."""
    tables = {each.name: each.table for each in done}

    def ratio(name: str, column: str) -> str:
        sds = {row["method"]: row[column] for row in tables[name]}
        return factor(sds["mc-dropout"] / sds["exact-gp"])

    yield (
        f"Dropout's epistemic sd is {ratio('extrapolation', 'sd_at_data')} times the Gaussian "
        f"process's among 20 points, {ratio('extrapolation', 'sd_beyond')} times beyond them, and "
        f"{ratio('gap', 'sd_in_gap')} times in a gap."
    )
    first, *_, last = tables["sample-size"]
    tuned, exact = (factor(last[k] / first[k]) for k in ("dropout_tuned", "exact_linear"))
    yield (
        f"From {first['n']} to {last['n']:,} rows it is multiplied by {tuned}, with the rate tuned "
        f"at each size, and the exact line's by {exact}."
    )
    sds = [row["epistemic_sd"] for row in tables["rate"][1:]]
    yield f"On the same rows, the rate alone changes it {factor(max(sds) / min(sds))}-fold."


def power_of_n(table: list[Record], column: str) -> float:
    """The slope of a column against n, on log scales.

    >>> round(power_of_n([{"n": 1, "sd": 3}, {"n": 100, "sd": 0.3}], "sd"), 6)
    -0.5
    """
    log_n, log_values = np.log([[row[k] for row in table] for k in ("n", column)])
    return float(np.polyfit(log_n, log_values, 1)[0])


def _contest(x: Array, grid: Array, plan: Plan, stage: Stage = quietly) -> Contest:
    rng = np.random.default_rng(plan.seed)
    train, test = (Rows.of(rng.normal(truth(points), NOISE), x=points) for points in (x, grid))
    fixed: Grid = {"hidden": [(50,)], "length_scale": [1.0]}
    return Contest(train, test, replace(plan, fixed=fixed), stage)


def _on_even_points(n: int, plan: Plan, rate: float | None) -> Contest:
    return _contest(np.linspace(0, 5, n), np.linspace(0, 5, TEST_ROWS), replace(plan, rate=rate))


def _epistemic(forecast: Forecast) -> float:
    return root_mean_square(forecast.epistemic_sd)


def _holds_line(forecast: Forecast, x: Array) -> float:
    """The share of points at which the true line is within two epistemic sds of the mean."""
    return float(np.mean(abs(forecast.mean - truth(x)) <= 2 * forecast.epistemic_sd))


def _by_region(contest: Contest, at_data: Array, elsewhere: str) -> list[Record]:
    """Each method's scores in two regions. Validation sees only one, so a fixed rate is added."""
    table = []
    fixed = Contest(contest.given_train, contest.given_test, replace(contest.plan, rate=USUAL_RATE))
    forecasts = {f"mc-dropout at {USUAL_RATE}": fixed.run_dropout(), **contest.forecasts}
    for name, forecast in forecasts.items():
        row: Record = {"method": name}
        for region, rows in {"at_data": at_data, elsewhere: ~at_data}.items():
            scores = forecast.where(rows).scores()
            row[f"sd_{region}"] = scores["epistemic_sd"]
            row[f"log_likelihood_{region}"] = scores["log_likelihood"]
            row[f"coverage95_{region}"] = scores["coverage95"]
        exact = contest.forecasts["exact-gp"]
        row |= _gain(forecast.where(~at_data), exact.where(~at_data), f"_{elsewhere}")
        table.append(row)
    return table


def _contrast(table: list[Record], region: str) -> str:
    words = {
        "mc-dropout": "dropout",
        "exact-gp": "the Gaussian process",
        "nuts-network": "the same network under NUTS",
        "exact-linear": "the exact line",
    }
    rows = {row["method"]: row for row in table}
    changes = [
        f"{rows[name]['sd_at_data']:.2g} to {rows[name][f'sd_{region}']:.2g} for {method}"
        for name, method in words.items()
        if name in rows
    ]
    return f"the epistemic sd goes from {', '.join(changes[:-1])}, and {changes[-1]}"


def _gain(forecast: Forecast, exact: Forecast, region: str = "") -> Record:
    """The log-likelihood less that of an exact method, with its paired standard error."""
    gain, se, _ = paired(forecast, exact)["log_likelihood"]
    return {f"gain{region}": gain, f"gain{region}_se": se}


def _swept(method: str, rate: float | None, forecast: Forecast, exact: Forecast) -> Record:
    scores = forecast.scores()
    shown = {k: scores[k] for k in ("epistemic_sd", "aleatoric_sd", "log_likelihood", "coverage95")}
    holds_line = _holds_line(forecast, np.linspace(0, 5, TEST_ROWS))
    return {"method": method, "rate": rate, **shown, "holds_line": holds_line} | _gain(
        forecast, exact
    )
