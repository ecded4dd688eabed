"""A chapter in the terminal."""

import re
import textwrap
from collections.abc import Iterable, Mapping
from pathlib import Path

from rich import table
from rich.console import Console, RenderableType
from rich.markdown import Markdown
from rich.syntax import Syntax
from rich.text import Text as Words

from bayesbook.lessons.blocks import Block, Code, Exercise, Picture, Table, Text
from bayesbook.lessons.checks import Check
from bayesbook.lessons.formulas import as_text
from bayesbook.lessons.lesson import Lesson
from bayesbook.lessons.mathematics import pieces
from bayesbook.printing.console import stdout

PROSE_WIDTH = 88


def print_lesson(lesson: Lesson, files: Mapping[str, Path]) -> None:
    """The text, the exercises and last their answers. `files` says where each figure was saved."""
    console, chapter = stdout(), lesson.chapter
    console.soft_wrap = False  # prose is wrapped, in a pipe too
    console.print(f"{chapter.number}. {chapter.title}", style="bold underline")
    console.print(chapter.question, style="italic", end="\n\n")
    _print(console, (b for b in lesson.still if not isinstance(b, Exercise)), files)
    numbered = list(enumerate(lesson.exercises, start=1))
    questions = "".join(f"\n\n**{n}.** {exercise.question}" for n, exercise in numbered)
    _print(console, [Text(f"## Exercises{questions}\n\n## Answers", {})], files)
    for n, exercise in numbered:
        _print(console, [Text(f"**{n}.** {exercise.answer.markdown}", {}), exercise.check], files)
    console.print(
        f"{len(lesson.checks) - len(lesson.failures)} of {len(lesson.checks)} checks pass."
    )


def _print(console: Console, blocks: Iterable[Block], files: Mapping[str, Path]) -> None:
    for block in blocks:
        match block:
            case Text() | Table():
                console.print(_prose(block.markdown), width=PROSE_WIDTH)
            case Check():
                console.print(_check(block), width=PROSE_WIDTH)
            case Code():
                _print_code(console, block)
            case Picture():
                console.print(f"Figure: {block.description}", style="cyan", width=PROSE_WIDTH)
                console.print(str(files[block.name]), style="cyan", soft_wrap=True)
        console.print()


def _print_code(console: Console, code: Code) -> None:
    """Neither indented nor wrapped, so that it can be copied from the terminal and run."""
    source = Syntax("", "python", theme="ansi_dark").highlight(code.source)
    console.print(source, soft_wrap=True)
    console.print(Words(textwrap.indent(code.output, "# "), "dim"), soft_wrap=True)


def _prose(markdown: str) -> Markdown:
    def inline(tex: str) -> str:
        return re.sub(r"([\\*_\[\]<|])", r"\\\1", as_text(tex))

    def display(found: re.Match[str]) -> str:
        return "  \n".join("&nbsp;" * 4 + inline(piece) for piece in pieces(found[1]))

    markdown = re.sub(r"\$\$([^$]+)\$\$", display, markdown)
    return Markdown(re.sub(r"\$([^$]+)\$", lambda found: inline(found[1]), markdown))


def _check(check: Check) -> RenderableType:
    grid = table.Table.grid(padding=(0, 1))
    mark = Words("  ✓", "green") if check.passed else Words("  ✗ FAILED", "bold red")
    grid.add_row(mark, Words.assemble(check.claim, " ", (check.finding, "dim")))
    return grid
