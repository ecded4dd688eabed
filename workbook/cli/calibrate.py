"""The commands that test the testers: calibrate, and the gallery of planted bugs."""

from contextlib import nullcontext
from pathlib import Path
from typing import Any

import click

from bayesbook.cli import inputs, options
from bayesbook.cli.scenarios import EPILOG


@click.command(cls=options.TableCommand, epilog=EPILOG)
@click.argument("scenario", metavar="SCENARIO|MODEL.py[:NAME]")
@inputs.data_and_priors
@click.option("--runs", default=1000, show_default=True, help="Data sets to simulate and refit.")
@click.option("--target-accept", type=float, help="[default: from each run's divergences]")
@options.seed
@click.option("--scheduler", metavar="ADDRESS", help="Run on this Dask cluster.")
@options.out
@options.as_json
def calibrate(scenario: str, **given: Any) -> None:
    """Test a model across its whole prior, by simulation-based calibration.

    FILE lends a scenario its size and predictors. A model of your own simulates its own data, or
    takes them from a function simulate(rng) in its file, which tests its code too.
    An interrupted run resumes when the command is repeated.
    """
    from bayesbook.api import calibrating
    from bayesbook.cli.saving import Files, save
    from bayesbook.comparisons.calibration.workers import cluster
    from bayesbook.printing.calibration import show
    from bayesbook.printing.console import note, progress, stdout

    keywords = inputs.keywords(given) | {k: given[k] for k in ("runs", "seed", "target_accept")}
    folder = options.output_folder(given["out"], given["as_json"])
    with (
        cluster(given["scheduler"]) if given["scheduler"] else nullcontext() as executor,
        progress(f"{scenario}: refitting") as advance,
    ):
        result = calibrating.calibrate(
            scenario, executor=executor, checkpoint=folder, advance=advance, **keywords
        )
    for line in result.notes:
        note(line)
    facts, stem = result.to_dict(), f"{result.name}-calibration"
    if given["as_json"]:
        options.print_json(facts)
    else:
        show(facts, stdout())
    if folder and facts["ranked"] > 1:
        save(folder, Files(stem, facts, {f"{stem}.png": result.plot()}, result.idata))
    elif folder:
        save(folder, Files(stem, facts))
    options.exit_with([result.verdict])


@click.command()
@click.argument("names", metavar="[NAME ...]", nargs=-1)
@click.option("--runs", type=int, help="Also calibrate each faulty model, with this many runs.")
@options.seed
@click.option("--out", type=click.Path(path_type=Path), help="Save each bug's figures here.")
@options.as_json
def bugs(
    names: tuple[str, ...], runs: int | None, seed: int, out: Path | None, as_json: bool
) -> None:
    """Run models with planted bugs, and show each one's verdict beside its R-hat.

    The exit status is 0 if every bug is caught, and 1 if one is not.
    """
    from bayesbook.api import gallery
    from bayesbook.drawing.style import save
    from bayesbook.printing.calibration import show_bugs
    from bayesbook.printing.console import note, progress, stdout

    folder = out and options.output_folder(out, as_json)
    with progress("planting bugs") as advance:
        exhibits = gallery.exhibits(names, seed, runs, advance)
    facts = [each.to_dict() for each in exhibits]
    if as_json:
        options.print_json(facts)
    else:
        show_bugs(facts, stdout())
    if folder:
        for each in exhibits:
            save(each.comparison.plot(), folder / f"bug-{each.name}.png")
            if each.calibration is not None and len(each.calibration.judgement.ranked) > 1:
                save(each.calibration.plot(), folder / f"calibration-{each.name}.png")
        note(f"Saved the figures in {folder}")
    raise click.exceptions.Exit(int(any(each["verdict"] != "disagree" for each in facts)))
