"""Options and endings that several commands share."""

import json
import shlex
from collections.abc import Iterable
from pathlib import Path
from typing import NoReturn

import click
from click.core import ParameterSource

as_json = click.option(
    "--json", "as_json", is_flag=True, help="Print JSON alone; write files only with --out."
)
out = click.option(
    "--out", type=click.Path(path_type=Path), help="Folder for the files.  [default: results]"
)
seed = click.option(
    "--seed",
    type=click.IntRange(0, 2**63 - 1),
    default=0,
    show_default=True,
    help="The same seed gives the same numbers.",
)
outcome = click.option("--y", metavar="COLUMN", help="The column of outcomes.")
predictors = click.option(
    "--x", metavar="COLUMN ...", multiple=True, help="Predictors.  [default: every other column]"
)


class TableCommand(click.Command):
    """A command that reads `--x a b` as `--x a --x b`, and likewise `--trace chain*.csv`."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        spelled: list[str] = []
        after_file = not any(word.startswith("--") for word in args[:2])  # else it may be the FILE
        several = [["--x"], ["--trace"], ["--reference"], *[["--y"]] * after_file]
        for word in args:
            if spelled[-2:-1] in several and not word.startswith("-"):
                spelled.append(spelled[-2])
            spelled.append(word)
        return super().parse_args(ctx, spelled)


def command_line() -> str:
    """The running command, to pass on. Files go by their names alone, which tell no folders."""
    ctx = click.get_current_context()
    words = ["bayesbook", str(ctx.info_name)]
    given = ctx.params | {"plugin": ctx.meta.get("plugins", ())}
    for each in ctx.command.params:
        name = str(each.name)
        if (
            name in ("out", "as_json")
            or ctx.get_parameter_source(name) is not ParameterSource.COMMANDLINE
        ):
            continue
        flag = each.opts[:1] if isinstance(each, click.Option) else []
        for value in given[name] if each.multiple else [given[name]]:
            is_file = isinstance(each.type, click.Path) or name == "scenario"
            words += flag if value is True else [*flag, Path(value).name if is_file else str(value)]
    return shlex.join(words)


def output_folder(out: Path | None, as_json: bool) -> Path | None:
    """The folder for this run's files, known to be writable, or None if it writes none."""
    from bayesbook.files import require_writable

    folder = out or (None if as_json else Path("results"))
    if folder:
        require_writable(folder)
    return folder


def print_json(value: object) -> None:
    """Print strict JSON on stdout."""
    click.echo(json.dumps(value, indent=1, allow_nan=False))


def exit_with(verdicts: Iterable[str]) -> NoReturn:
    """End with the status of the worst verdict."""
    found = set(verdicts)
    raise click.exceptions.Exit(1 if "disagree" in found else 3 if "inconclusive" in found else 0)
