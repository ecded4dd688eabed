"""`bayesbook book`: the whole workbook as one HTML file."""

from pathlib import Path

import click

from bayesbook.analytic.errors import InputError
from bayesbook.cli import options


@click.command()
@options.seed
@click.option(
    "--out",
    type=click.Path(path_type=Path),
    default="results",
    show_default=True,
    help="A folder for book.html, or a file whose name ends in .html.",
)
def book(seed: int, out: Path) -> None:
    """Compute every chapter and scenario, and write one HTML file that works offline.

    A check that fails is marked in the page, and makes the exit status 1.
    """
    from bayesbook.files import atomic, require_writable
    from bayesbook.printing.console import note

    path = out if out.suffix.lower() == ".html" else out / "book.html"
    if path.is_dir():
        raise InputError(f"{path} is a folder, so the book cannot take that name; change --out")
    require_writable(path.parent)

    from bayesbook.pages.book import compute

    computed = compute(seed, starting=lambda part: note(f"Computing {part}"))
    note("Drawing the figures")
    page = computed.html()
    with atomic(path) as draft:
        draft.write_text(page, encoding="utf-8")
    for check in computed.failures:
        click.echo(f"Failed: {check.claim} {check.finding}")
    passed = len(computed.checks) - len(computed.failures)
    click.echo(f"{passed} of {len(computed.checks)} checks pass. Saved {path}")
    raise click.exceptions.Exit(1 if computed.failures else 0)
