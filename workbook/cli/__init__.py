"""The `bayesbook` command. Each subcommand imports its heavy libraries only when it runs."""

import atexit
import gc
import traceback
from collections import Counter
from typing import Any, NoReturn

import click

from bayesbook.analytic.errors import InputError
from bayesbook.analytic.wording import command_line
from bayesbook.cli import inputs, streams
from bayesbook.cli.book import book
from bayesbook.cli.calibrate import bugs, calibrate
from bayesbook.cli.check import check
from bayesbook.cli.dropout import dropout
from bayesbook.cli.lesson import lesson
from bayesbook.cli.scenarios import compare, exact, priors

BAD_INPUT, FAULT, INTERRUPTED = 2, 70, 130
COMMANDS = [compare, exact, check, priors, calibrate, bugs, dropout, lesson, book]


class Commands(click.Group):
    """Turns what can go wrong in any subcommand into one message and an exit status.

    Python and click would end most failures with status 1, which scripts take for "disagree".
    """

    def main(self, *args: Any, **options: Any) -> NoReturn:
        options["standalone_mode"] = False
        with command_line(), streams.guarded() as stdout:
            try:
                status: int = super().main(*args, **options) or 0
            except click.ClickException as error:
                error.show()
                status = BAD_INPUT
            except click.Abort:
                click.echo("Interrupted. Files that were already saved are intact.", err=True)
                status = INTERRUPTED
            # A reader that closed the pipe has all that it wants, and the verdict stands.
            if stdout.error and not isinstance(stdout.error, BrokenPipeError):
                cause = f"cannot write to standard output: {stdout.error.strerror}"
                click.ClickException(f"{cause}; free some space or send it elsewhere").show()
                status = status if status in (FAULT, INTERRUPTED) else BAD_INPUT
        raise SystemExit(status)

    def invoke(self, ctx: click.Context) -> object:
        try:
            return super().invoke(ctx)
        except click.ClickException, click.exceptions.Exit, click.Abort:
            raise
        except KeyboardInterrupt as error:
            raise click.Abort from error
        except InputError as error:
            raise click.ClickException(str(error)) from error
        except MemoryError as error:
            raise click.ClickException(
                "out of memory; use fewer rows, columns or --draws"
            ) from error
        except BaseException as error:  # a library's panic or sys.exit is no Exception
            if message := inputs.plugin_fault(error, ctx.meta.get("plugins", ())):
                raise click.ClickException(message) from error
            traceback.print_exc()
            ctx.exit(FAULT)

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        name, command, rest = super().resolve_command(ctx, args)
        if command and not ctx.resilient_parsing:
            _refuse_repeats(click.Context(command, ctx, resilient_parsing=True), rest)
        return name, command, rest


def _refuse_repeats(ctx: click.Context, args: list[str]) -> None:
    """Of an option that holds one value, click would keep the last and drop the others."""
    parser = ctx.command.make_parser(ctx)
    for option, count in Counter(parser.parse_args(list(args))[2]).items():
        if count > 1 and isinstance(option, click.Option) and not option.multiple:
            names = "/".join(option.opts + option.secondary_opts)
            if option.secondary_opts or not option.is_flag:  # a plain flag says the same again
                raise InputError(f"{names} is given {count} times, but holds one value; keep one")


@click.group(
    cls=Commands, commands=COMMANDS, context_settings={"help_option_names": ["-h", "--help"]}
)
@click.version_option(package_name="bayesbook")
def main() -> None:
    """Does my sampler give the right posterior?

    Exit status: 0 agree, 1 disagree, 2 bad input, 3 inconclusive.
    """
    # The libraries load millions of lasting objects. Searching them for garbage, again and again
    # and once more at exit, takes a sixth of a short run.
    gc.set_threshold(1_000_000)
    atexit.register(gc.freeze)
