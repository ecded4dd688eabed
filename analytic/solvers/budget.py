"""The time that a solver may take."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field


class OutOfTimeError(Exception):
    """The budget ran out before there was an answer."""


@dataclass
class Budget:
    """So many `seconds` from its making. `advance(spent, seconds)` is told how they pass."""

    seconds: float = float("inf")
    advance: Callable[[float, float], None] | None = None
    start: float = field(default_factory=lambda: time.monotonic())

    @property
    def left(self) -> float:
        return self.seconds - (time.monotonic() - self.start)

    @contextmanager
    def suspended(self) -> Iterator[None]:
        """The clock runs on, but nothing is stopped."""
        seconds, self.seconds = self.seconds, float("inf")
        advance, self.advance = self.advance, None
        try:
            yield
        finally:
            self.seconds, self.advance = seconds, advance

    @contextmanager
    def pause_clock(self) -> Iterator[None]:
        """Stop the clock, as for compiling."""
        began = time.monotonic()
        try:
            yield
        finally:
            self.start += time.monotonic() - began

    def describe_timeout(self) -> str:
        return f"its {self.seconds:g} seconds ran out; raise --time-limit"

    def check(self) -> None:
        if (left := self.left) < 0:
            raise OutOfTimeError
        if self.advance:
            self.advance(self.seconds - left, self.seconds)
