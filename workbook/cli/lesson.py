"""`bayesbook lesson`: one chapter in the terminal."""

from pathlib import Path

import click

from bayesbook.analytic.errors import InputError
from bayesbook.cli import options
from bayesbook.lessons.contents import CHAPTERS


@click.command()
@click.argument("name", required=False, metavar="[NAME]", type=click.Choice(list(CHAPTERS)))
@options.seed
@options.out
@options.as_json
def lesson(name: str | None, seed: int, out: Path | None, as_json: bool) -> None:
    """Read one chapter of the workbook. With no NAME, list them.

    Every number is computed as you read, and every claim is checked a second way. A check that
    fails makes the exit status 1.
    """
    if name is None:
        if seed or out:
            raise InputError(
                "--seed and --out apply to one chapter; name it, as in `lesson fisher`"
            )
        _list_chapters(as_json)
        return
    folder = options.output_folder(out, as_json)

    from bayesbook.drawing.style import save
    from bayesbook.lessons.lesson import work_through
    from bayesbook.lessons.terminal import print_lesson
    from bayesbook.printing.console import progress

    with progress("Working through the chapter"):
        worked, files = work_through(CHAPTERS[name], seed), {}
        if folder:
            for picture in worked.pictures:
                files[picture.name] = folder / f"lesson-{name}-{picture.name}.png"
                save(picture.figure, files[picture.name])
    if as_json:
        options.print_json(worked.to_dict() | {"figures": [str(path) for path in files.values()]})
    else:
        print_lesson(worked, files)
    raise click.exceptions.Exit(1 if worked.failures else 0)


def _list_chapters(as_json: bool) -> None:
    if as_json:
        options.print_json([vars(chapter) for chapter in CHAPTERS.values()])
        return
    for chapter in CHAPTERS.values():
        click.echo(f"{chapter.number:>2}  {chapter.name:<16}{chapter.question}")
    click.echo("\nRead one with `bayesbook lesson NAME`, or all as a page with `bayesbook book`.")
