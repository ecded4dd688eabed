"""The whole workbook as one HTML page."""

import base64
import hashlib
import re
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from bayesbook.api.comparing import Comparison, compare
from bayesbook.comparisons.scenarios import BUILT_IN
from bayesbook.lessons import appendix
from bayesbook.lessons.blocks import Block
from bayesbook.lessons.checks import STANDARD_ERRORS, Check
from bayesbook.lessons.contents import CHAPTERS, PARTS
from bayesbook.lessons.lesson import Lesson, work_through
from bayesbook.lessons.sampling import agrees
from bayesbook.pages.markup import render

ANCHORS = {f"chapter {each.number}": each.name for each in CHAPTERS.values()}
ANCHORS |= {"scenarios at the end": "scenarios", "paste this into python": "install"}
MENTION = re.compile("|".join(rf"\b{words}\b" for words in ANCHORS).replace(" ", r"\s+"), re.I)


class Place(NamedTuple):
    """A part of the book that the reader can turn to."""

    anchor: str
    label: str
    title: str


@dataclass(frozen=True)
class Example:
    """A scenario's built-in example, described and solved both ways."""

    name: str
    blocks: tuple[Block, ...]
    comparison: Comparison


@dataclass(frozen=True)
class Book:
    """Every chapter and every scenario, computed from one seed."""

    lessons: list[Lesson]
    examples: list[Example]
    seed: int

    @property
    def checks(self) -> list[Check]:
        verdicts = [agrees(f"NUTS solves {each.name}.", each.comparison) for each in self.examples]
        return [check for lesson in self.lessons for check in lesson.checks] + verdicts

    @property
    def failures(self) -> list[Check]:
        return [check for check in self.checks if not check.passed]

    def around(self, anchor: str) -> tuple[Place | None, Place, Place]:
        """The place before this one, itself, and the next. After the last come the contents."""
        chapters = [lesson.chapter for lesson in self.lessons]
        places = [
            Place("top", "Introduction", "Introduction"),
            *(Place(each.name, f"Chapter {each.number}", each.title) for each in chapters),
            Place("scenarios", "Appendix", "The scenarios"),
            *(Place(f"scenario-{each.name}", "Scenario", each.name) for each in self.examples),
            Place("contents", "", "Back to the start"),
        ]
        at = [place.anchor for place in places].index(anchor)
        return places[at - 1] if at else None, places[at], places[at + 1]

    def html(self) -> str:
        """A page that loads nothing from anywhere, and may run no script but its own."""
        script = Path(__file__).with_name("sliders.js").read_text(encoding="utf-8")
        return render(
            "book.html",
            book=self,
            parts=PARTS,
            others=[name for name in BUILT_IN if name not in appendix.PAGES],
            link=link,
            script=script,
            script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
            standard_errors=STANDARD_ERRORS,
        )


def link(markdown: str) -> str:
    """Make a link of each mention of another part of the book.

    >>> link("See chapter 2's rule.")
    "See [chapter 2](#bayes-rule)'s rule."
    """
    return MENTION.sub(lambda m: f"[{m[0]}](#{ANCHORS[' '.join(m[0].lower().split())]})", markdown)


def compute(seed: int, starting: Callable[[str], None]) -> Book:
    """Work through the book, telling `starting` the name of each part as it begins."""
    lessons, examples = [], []
    for chapter in CHAPTERS.values():
        starting(f"chapter {chapter.number} of {len(CHAPTERS)}: {chapter.title}")
        lessons.append(work_through(chapter, seed))
    for name in appendix.PAGES:
        starting(f"scenario {name}")
        examples.append(Example(name, tuple(appendix.write(name)), compare(name, seed=seed)))
    return Book(lessons, examples, seed)
