"""Working a chapter through."""

from dataclasses import asdict, dataclass
from importlib import import_module

import numpy as np

from bayesbook.api.result import jsonable
from bayesbook.drawing.style import styled
from bayesbook.lessons.blocks import Block, Exercise, Picture, Slider, Table, Text
from bayesbook.lessons.checks import Check
from bayesbook.lessons.contents import Chapter


@dataclass(frozen=True)
class Lesson:
    """A chapter with its numbers computed, its figures drawn and its checks made."""

    chapter: Chapter
    blocks: tuple[Block, ...]

    @property
    def still(self) -> list[Block]:
        """The blocks, with each slider as its first picture and its table."""
        return [b for each in self.blocks for b in (each.still if type(each) is Slider else [each])]

    @property
    def exercises(self) -> list[Exercise]:
        return [block for block in self.blocks if isinstance(block, Exercise)]

    @property
    def pictures(self) -> list[Picture]:
        return [block for block in self.still if isinstance(block, Picture)]

    @property
    def checks(self) -> list[Check]:
        in_text = [block for block in self.blocks if isinstance(block, Check)]
        return in_text + [exercise.check for exercise in self.exercises]

    @property
    def failures(self) -> list[Check]:
        return [check for check in self.checks if not check.passed]

    @property
    def quoting(self) -> list[Text | Table]:
        """The blocks that hold computed numbers."""
        in_text = [block for block in self.still if isinstance(block, Text | Table)]
        return in_text + [exercise.answer for exercise in self.exercises]

    def to_dict(self) -> dict[str, object]:
        """What `lesson NAME --json` prints."""
        numbers = {name: value for block in self.quoting for name, value in block.numbers.items()}
        return {
            "format": 1,
            "lesson": self.chapter.name,
            "title": self.chapter.title,
            "numbers": _plain(numbers),
            "checks": [asdict(check) for check in self.checks],
            "passed": not self.failures,
        }


@styled
def work_through(chapter: Chapter, seed: int = 0) -> Lesson:
    """Run a chapter's `write`. The seed settles its simulations and its samplers."""
    module = import_module(f"bayesbook.lessons.{chapter.name.replace('-', '_')}")
    return Lesson(chapter, tuple(module.write(np.random.default_rng([seed, chapter.number]))))


def _plain(value: object) -> object:
    if isinstance(value, dict):
        return {name: _plain(item) for name, item in value.items()}
    return jsonable(np.asarray(value).tolist())  # a NaN fails its check, and must still print
