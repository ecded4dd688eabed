"""The command that judges another program's draws."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import click

from bayesbook.analytic.errors import InputError
from bayesbook.cli import inputs, options
from bayesbook.cli.scenarios import EPILOG, _solve, output, solving_options

OTHERS = "So can the name of a target, such as funnel; or give --reference in its place."


@click.command(cls=options.TableCommand, epilog=f"{EPILOG}\n{OTHERS}")
@click.argument("scenario", required=False)
@inputs.data_and_priors
@click.option(
    "--trace",
    metavar="FILE ...",
    type=click.Path(path_type=Path),
    multiple=True,
    required=True,
    help="ArviZ NetCDF, or CmdStan CSV files.",
)
@click.option(
    "--reference",
    metavar="FILE ...",
    type=click.Path(path_type=Path),
    multiple=True,
    help="Other draws to compare with, in any form that --trace takes.",
)
@click.option("--rename", metavar="THEIRS=OURS", multiple=True, help="Map a variable's name.")
@click.option(
    "--order",
    metavar="ORDER",
    help="Of numbered groups: reference, appearance, appearance-kept, text or caseless. Or names, "
    "as in B,A.",
)
@click.option("--weights", metavar="COLUMN", help="The weight of each draw.")
@click.option("--log-weights", metavar="COLUMN", help="The log of that weight.")
@solving_options
@output
def check(scenario: str | None, **given: Any) -> None:
    """Judge draws that another program made."""
    from bayesbook import targets
    from bayesbook.api.result import Interval
    from bayesbook.cli.output import Output
    from bayesbook.comparisons.scenarios import SCENARIOS

    rename, interval = inputs.renames(given["rename"]), Interval(given["prob"], given["interval"])
    if bool(scenario) == bool(given["reference"]):
        raise InputError("give one reference: a scenario, a model, a target, or --reference FILE")
    reference, new_inputs = given["reference"] or scenario, None
    if scenario and (scenario in SCENARIOS or scenario not in targets.names()):
        reference, new_inputs = _solve(scenario, given)
    elif inputs.any_given(given) or given["file"] or given["predict"] or given["time_limit"]:
        raise InputError("this reference is solved, and takes no data, priors or inputs; drop them")
    results = Output("check", given)
    from bayesbook.api import checking

    keywords = {name: given[name] for name in ("order", "weights", "log_weights")}
    result = checking.check(given["trace"], reference, rename=rename, **keywords)
    results.add(replace(result, interval=interval), new_inputs)
    results.finish()
