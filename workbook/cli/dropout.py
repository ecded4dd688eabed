"""`bayesbook dropout`: MC dropout against full Bayesian regression."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from bayesbook.cli import options
from bayesbook.cli.saving import Files, save
from bayesbook.printing.console import Advance, note, progress, stderr, stdout

if TYPE_CHECKING:
    from bayesbook.api.mc_dropout import DropoutResult


@click.command(cls=options.TableCommand)
@click.argument("file", required=False, type=click.Path(path_type=Path))
@options.outcome
@options.predictors
@click.option(
    "--test",
    type=click.Path(path_type=Path),
    metavar="FILE",
    help="Rows to score on.  [default: a seeded fifth of FILE]",
)
@click.option(
    "--task",
    metavar="regression",
    help="Fit an outcome that looks like class labels as a quantity.",
)
@click.option(
    "--own-passes",
    type=click.Path(path_type=Path),
    metavar="FILE",
    help="Your own network's passes over the test rows, in the units of y: .npy or a table.",
)
@click.option(
    "--own-noise",
    type=float,
    metavar="SD",
    help="That network's noise sd.  [default: the most likely on the test rows]",
)
@click.option(
    "--hidden",
    type=int,
    multiple=True,
    metavar="UNITS",
    help="A hidden layer; repeat it for more.  [default: chosen on validation rows]",
)
@click.option(
    "--rate", type=float, help="The hidden units' dropout rate.  [default: chosen likewise]"
)
@click.option("--passes", default=10_000, show_default=True, help="Masks to predict with.")
@click.option(
    "--steps",
    type=int,
    help="Adam steps for each setting tried.  [default: 20000; 8000 with no FILE]",
)
@click.option(
    "--nuts/--no-nuts",
    default=None,
    help="Sample the same network with NUTS too.  [default: on small data]",
)
@options.seed
@options.out
@options.as_json
def dropout(
    file: Path | None,
    x: tuple[str, ...],
    hidden: tuple[int, ...],
    out: Path | None,
    as_json: bool,
    **given: Any,
) -> None:
    """MC dropout against full Bayesian regression.

    With FILE and --y, score each method on test rows. With no FILE, run four experiments on a
    line. The exit status is the verdict on the references, not on dropout.
    """
    folder = options.output_folder(out, as_json)

    from bayesbook.api import mc_dropout
    from bayesbook.printing.dropout import show

    result = mc_dropout.dropout(
        file, x=list(x) or None, hidden=hidden or None, stage=_stage, **given
    )
    facts = result.to_dict()
    for line in result.notes:
        note(line)
    if as_json:
        options.print_json(facts)
    else:
        show(facts, stdout())
    if folder:
        save(folder, _files(result, facts))
    options.exit_with([result.verdict])


@contextmanager
def _stage(doing: str) -> Iterator[Advance]:
    """A bar on a terminal, and one line in a log."""
    if not stderr().is_terminal:
        note(f"{doing}...")
    with progress(doing) as advance:
        yield advance


def _files(result: "DropoutResult", facts: dict[str, object]) -> Files:
    from bayesbook.drawing.dropout import FIGURES

    table = None
    if not result.experiments:
        table = result.predictions().reset_index()
        table["row"] += 1
    figures = {f"dropout-{name}.png": result.plot(name) for name in result.figure_names}
    others = [f"dropout-{name}.png" for name in ("calibration", *FIGURES)]
    return Files("dropout", facts, figures, result.idata, table, other_names=others)
