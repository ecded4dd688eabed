"""The one kind of error that is the input's fault, and the remedy for a misspelt name."""

from collections.abc import Iterable
from difflib import get_close_matches

from bayesbook.analytic.wording import worded


class InputError(ValueError):
    """Input that cannot be used. The message gives the rule, the value and the remedy."""

    verbatim: Iterable[str] = ()
    """The user's own texts, which stay as they are in the message."""

    def __str__(self) -> str:
        return worded(super().__str__(), self.verbatim)


def nearest(word: str, choices: Iterable[str]) -> str:
    """A question that offers the nearest spelling, or else the choices.

    >>> nearest("thta", ["mu", "theta"])
    'did you mean theta?'
    """
    spellings = {choice.lower(): choice for choice in choices}
    if close := get_close_matches(word.lower(), spellings, n=1):
        return f"did you mean {spellings[close[0]]}?"
    return f"choose from {', '.join(list(spellings.values())[:40])}"
