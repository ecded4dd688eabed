"""The commands that solve a scenario: compare, exact and priors."""

import re
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from bayesbook.analytic.errors import InputError
from bayesbook.cli import inputs, options
from bayesbook.models.sampler.settings import TIME_LIMIT, Settings

if TYPE_CHECKING:
    from bayesbook.api.answer import Answer
    from bayesbook.api.inputs import Posed
    from bayesbook.tables import Selection

EPILOG = """\b
Scenarios: coin-bias, beta-bernoulli, gaussian-gaussian, linear-regression,
logistic-regression, gamma-poisson, poisson-regression, pareto-uniform,
dirichlet-multinomial, multivariate-normal, hierarchical-normal,
hierarchical-binomial. With no data, each runs its built-in example.
MODEL.py[:NAME], a file with a PyMC or Bambi model, can stand for a scenario."""

output = inputs.stack(
    click.option("--prob", default=0.95, show_default=True, help="The intervals' probability."),
    click.option(
        "--interval",
        type=click.Choice(["eti", "hdi"], case_sensitive=False),
        default="eti",
        show_default=True,
        help="Equal-tailed, or of highest density.",
    ),
    options.out,
    options.as_json,
)
solving_options = inputs.stack(
    click.option(
        "--predict", type=click.Path(path_type=Path), help="A table of new inputs to predict at."
    ),
    click.option(
        "--time-limit",
        type=float,
        metavar="SECONDS",
        help=f"For solving a model of your own.  [default: {TIME_LIMIT}]",
    ),
    click.option("--keep-rows", is_flag=True, help="Put the rows in the JSON, for --prior-from."),
)


def _solve(
    scenario: str, given: dict[str, Any], settings: Settings | None = None
) -> tuple["Answer", "Selection | None"]:
    """The exact answer and the inputs to predict at, with every refusal before any long work."""
    from bayesbook.api import solving
    from bayesbook.api.predicting import new_inputs
    from bayesbook.api.result import Interval
    from bayesbook.comparisons.any_model.loading import is_model
    from bayesbook.printing.console import note, progress

    shown, keywords = Interval(given["prob"], given["interval"]), inputs.keywords(given)
    keywords["keep_rows"] = given["keep_rows"]
    if is_model(scenario) and given["predict"]:
        raise InputError("--predict needs a scenario; a model of your own takes no new inputs")
    new: Selection | None = None

    def vet(posed: "Posed") -> None:
        nonlocal new
        _refuse_rerun(posed, given)
        new = new_inputs(posed, given["predict"]) if given["predict"] else None

    with progress(f"{scenario}: solving") as advance:
        result = solving.answer(
            scenario,
            interval=shown,
            time_limit=given["time_limit"],
            advance=advance,
            settings=settings,
            groups=given.get("groups", False),
            vet=vet,
            **keywords,
        )
    for line in result.notes:
        note(line)
    for line in new.notes if new else ():
        note(f"{given['predict']}: {line}")
    return result, new


def _refuse_rerun(posed: "Posed", given: dict[str, Any]) -> None:
    start, folder = posed.start, (given["out"] or Path("results")).resolve()
    repeated = start and [each.facts for each in start.batches[-1:]] == [posed.batch.facts]
    if repeated and given["prior_from"].resolve().parent == folder:
        raise InputError(
            f"{given['prior_from']} has just counted these very data; if they are a new batch "
            "with the same values, save this result in another --out folder"
        )


@click.command(cls=options.TableCommand, epilog=EPILOG)
@click.argument("scenario", required=False)
@inputs.data_and_priors
@click.option("--draws", default=Settings.draws, show_default=True, help="Draws in each chain.")
@click.option("--chains", default=Settings.chains, show_default=True)
@click.option("--tune", default=Settings.tune, show_default=True, help="Warm-up in each chain.")
@click.option("--target-accept", type=float, help="[default: from the model and its divergences]")
@options.seed
@solving_options
@click.option("--groups", is_flag=True, help="Add prior, predictive and log-likelihood groups.")
@click.option("--plain", is_flag=True, help="Sample the textbook model with pm.sample.")
@click.option("--html", is_flag=True, help="Also write a report to share.")
@output
def compare(scenario: str | None, **given: Any) -> None:
    """Solve exactly and with NUTS, and give a verdict. No scenario: the first four examples."""
    from bayesbook.cli.output import Output
    from bayesbook.comparisons.scenarios import FIRST_FOUR
    from bayesbook.printing.console import progress

    settings = Settings(
        **{k: given[k] for k in ("draws", "chains", "tune", "seed", "target_accept", "plain")}
    )
    if not scenario and inputs.any_given(given):
        raise InputError(
            "data and priors belong to one scenario; name it, as in `compare coin-bias`"
        )
    answers = [_solve(name, given, settings) for name in ([scenario] if scenario else FIRST_FOUR)]
    results = Output("compare", given, as_list=not scenario)
    from bayesbook.api.comparing import sampled

    for answer, new_inputs in answers:
        with progress(f"{answer.name}: sampling") as advance:
            result = sampled(answer, settings, given["groups"], advance)
        results.add(result, new_inputs)
    results.finish()


@click.command(cls=options.TableCommand, epilog=EPILOG)
@click.argument("scenario")
@inputs.data_and_priors
@solving_options
@output
def exact(scenario: str, **given: Any) -> None:
    """Give the exact answer alone, at once. Files are written only with --out or --predict."""
    from bayesbook.cli.output import Output

    result, new_inputs = _solve(scenario, given)
    results = Output("exact", given)
    results.add(result, new_inputs)
    results.finish()


@click.command(cls=options.TableCommand, epilog=EPILOG)
@click.argument("scenario")
@inputs.data_and_priors
@click.option(
    "--candidate",
    metavar="PRIOR[; PRIOR]",
    multiple=True,
    help="One set of priors, laid over those of --prior; give two or more.",
)
@output
def priors(scenario: str, **given: Any) -> None:
    """Set several priors side by side, with their evidence and Bayes factors."""
    from bayesbook.api.bayes_factors import compare_priors
    from bayesbook.cli.output import output_candidates

    each = {text: inputs.priors(re.split(r"(?<=\))\s*;(?=.)", text)) for text in given["candidate"]}
    if len(each) < len(given["candidate"]):
        raise InputError("the same --candidate is given twice; keep one")
    shown = {name: given[name] for name in ("prob", "interval")}
    result = compare_priors(scenario, candidates=each, **shown, **inputs.keywords(given))
    output_candidates(result, given)
