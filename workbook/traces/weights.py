"""Finding the weights of weighted draws among a trace's entries."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self

import numpy as np

from bayesbook.analytic.errors import InputError, nearest
from bayesbook.analytic.rows import Array
from bayesbook.comparisons.verdict.draws import Draws, Trace, kind_of
from bayesbook.comparisons.verdict.names import Name, briefly
from bayesbook.comparisons.verdict.weights import resampled

STATISTIC = re.compile("__$|^sample_stats/")
GIVEN = "weight__"  # the entry under which an array of weights joins the draws
PLAIN = ("weight", "weights", "wt", "wts")  # names that an unknown may have too


@dataclass(frozen=True)
class Weights:
    """The entry that holds the weights, or their logs."""

    entry: str
    are_logs: bool

    @classmethod
    def among(cls, trace: Trace, unused: Iterable[Name]) -> Self | None:
        """By their name, among the entries that stand for no unknown."""
        names = [name for name in unused if looks_like_weights(trace, name)]
        if len(names) > 1 or (names and _could_be_unknown(trace, names[0])):
            raise InputError(
                f"{briefly(name.text for name in names)} could be a weight for each draw; to "
                "resample by it, name it with --weights or --log-weights, or else leave it out"
            )
        if not names:
            return None
        return cls(names[0].text, bool(re.search(r"log|ln|l[\s._-]?w", names[0].text.casefold())))

    def applied(self, trace: Trace, draws: Draws) -> tuple[Draws, str]:
        """The draws resampled, and a note on it."""
        new = resampled(draws, self._logs(trace, draws.shape))
        source = f" in {self.entry}" * (self.entry != GIVEN)
        return new, (
            f"Resampled {np.prod(draws.shape):,} draws by their {'log ' * self.are_logs}weights"
            f"{source}, which leave at most {new.ess:,.0f} effective ones."
        )

    def _logs(self, trace: Trace, shape: tuple[int, ...]) -> Array:
        """The log weights of draws of this shape."""
        if (values := trace.values.get(Name.parse(self.entry))) is None and self.entry != GIVEN:
            known = (name.text for name in trace.values)
            raise InputError(
                f"the draws have no entry {self.entry!r}; {nearest(self.entry, known)}"
            )
        if values is None or values.shape not in (shape, (1, np.prod(shape))):
            raise InputError(f"give one weight for each draw, shaped (chain, draw) = {shape}")
        with np.errstate(all="ignore"):
            logs = (values if self.are_logs else np.log(values.astype(float))).reshape(shape)
        if not np.isfinite(logs.max()):
            raise InputError(
                "weights must be finite, none negative or missing, and not all 0; if these are "
                "their logs, give them as --log-weights"
            )
        return logs


def columns_of(trace: Trace) -> list[Name]:
    """The entries that can be unknowns: all but the sampler's statistics and the weights."""
    names = [name for name in trace.values if not STATISTIC.search(name.text)]
    return [k for k in names if not looks_like_weights(trace, k) or _could_be_unknown(trace, k)]


def looks_like_weights(trace: Trace, name: Name) -> bool:
    if name.index or kind_of(name.variable) != "weight":
        return False
    values = trace.values[name]
    return bool(np.any(values != values[0, 0]))


def _could_be_unknown(trace: Trace, name: Name) -> bool:
    """A plain `weight` in the output of MCMC is more likely an unknown."""
    is_mcmc = len(trace.values[name]) > 1 or trace.diverging is not None
    return is_mcmc and name.variable.casefold() in PLAIN
