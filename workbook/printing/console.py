"""The two output streams. Neither reads markup, so a user's text stays text."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from io import StringIO

from rich.console import Console
from rich.progress import Progress, TimeElapsedColumn

type Advance = Callable[[float, float], None]

WIDE = 200  # columns, where there is no terminal


def stdout() -> Console:
    """Results. Into a pipe or a file, tables keep their full width."""
    return _console(width=None if sys.stdout.isatty() else WIDE)


def stderr() -> Console:
    """Notes and progress."""
    return _console(stderr=True)


def _console(width: int | None = None, stderr: bool = False) -> Console:
    """Only a terminal gets its lines wrapped, so that a log can be searched."""
    console = Console(markup=False, emoji=False, highlight=False, width=width, stderr=stderr)
    console.soft_wrap = not console.is_terminal
    return console


def captured[Value](show: Callable[[Value, Console], None], value: Value) -> str:
    """What `show` prints of the value, without colour."""
    text = StringIO()
    page = Console(file=text, width=WIDE, soft_wrap=True, force_jupyter=False, color_system=None)
    show(value, page)
    return "\n".join(line.rstrip() for line in text.getvalue().splitlines())


def note(text: str) -> None:
    """Tell the user something beside the result."""
    stderr().print(text)


@contextmanager
def progress(doing: str) -> Iterator[Advance]:
    """Show a bar on a terminal while work goes on; yields `advance(done, total)`."""
    console = stderr()
    with Progress(
        *Progress.get_default_columns(),
        TimeElapsedColumn(),
        console=console,
        transient=True,
        disable=not console.is_terminal,
    ) as bar:
        task = bar.add_task(doing, total=None)
        yield lambda done, total: bar.update(task, completed=done, total=total)
