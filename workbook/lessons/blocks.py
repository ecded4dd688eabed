"""What a chapter is made of. The terminal and the book each know how to show every block."""

import inspect
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from matplotlib.figure import Figure
from numpy.typing import ArrayLike

from bayesbook.analytic.rows import Array
from bayesbook.lessons.checks import Check
from bayesbook.lessons.wording import show

type Columns = Mapping[str, Sequence[ArrayLike] | Array]


@dataclass(frozen=True)
class Text:
    """Markdown with TeX between dollar signs, and the computed numbers that it quotes."""

    markdown: str
    numbers: Mapping[str, ArrayLike]


@dataclass(frozen=True)
class Table:
    """Columns under their headings, which are Markdown; `name` is their key in the JSON."""

    name: str
    columns: Columns
    form: str = ".4g"

    @property
    def markdown(self) -> str:
        """Words to the left of their column and numbers to the right."""
        columns = [list(column) for column in self.columns.values()]
        rule = [":--" if isinstance(column[0], str) else "--:" for column in columns]
        rows = [list(self.columns), rule, *zip(*columns, strict=True)]
        return "\n".join(f"| {' | '.join(show(cell, self.form) for cell in row)} |" for row in rows)

    @property
    def numbers(self) -> Mapping[str, object]:
        return {self.name: dict(self.columns)}


@dataclass(frozen=True)
class Code:
    """Python that runs as pasted, and what it printed."""

    source: str
    output: str


@dataclass(frozen=True)
class Picture:
    """A figure, the name of its file, and a description for those who cannot see it."""

    figure: Figure
    name: str
    alt: str

    @property
    def description(self) -> str:
        """The title, then what the eye would see."""
        return f"{' '.join(self.figure.axes[0].get_title('left').split())}. {self.alt}"


@dataclass(frozen=True)
class Slider:
    """A picture for each row of a table, whose first column is the number that the reader moves.

    Where nothing can move, as in a terminal, it is the table and the picture of row `start`.
    """

    table: Table
    pictures: Sequence[Picture]
    start: int

    @property
    def label(self) -> str:
        return next(iter(self.table.columns))

    @property
    def still(self) -> tuple[Picture, Table]:
        return self.pictures[self.start], self.table


@dataclass(frozen=True)
class Exercise:
    """A question, its computed answer, and the check of that answer."""

    question: str
    answer: Text
    check: Check


type Block = Text | Table | Code | Picture | Slider | Check | Exercise
type Blocks = Iterator[Block]


def say(template: str, **numbers: ArrayLike) -> Text:
    """Prose in which `<<name>>` or `<<name:format>>` stands for a computed number.

    >>> say("The chance is <<p:.0%>>.", p=0.25).markdown
    'The chance is 25%.'
    """

    def fill(found: re.Match[str]) -> str:
        return show(numbers[found[1]], found[2] or ".4g")

    return Text(re.sub(r"<<(\w+)(?::([^>]+))?>>", fill, inspect.cleandoc(template)), numbers)
