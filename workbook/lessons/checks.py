"""Each claim of a chapter is put to a second, independent route. A NaN fails every check."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from bayesbook.lessons.wording import show


class Tolerance(NamedTuple):
    """An allowed gap, as a share of the largest expected value, and the reason for it."""

    share: float
    reason: str


ROUNDING = Tolerance(1e-9, "rounding")
INTEGRATION = Tolerance(1e-6, "numerical integration")
DIFFERENCES = Tolerance(1e-6, "finite differences")
OPTIMISER = Tolerance(1e-4, "the search's precision")

# Chance alone passes this limit once in 150,000 tries, and the book makes a few hundred.
STANDARD_ERRORS = 4.5
# Anything agrees with a noisy enough estimate, so its error must be this small beside the answer.
LARGEST_ERROR = 0.05


@dataclass(frozen=True)
class Check:
    """A claim, whether the second route bore it out, and what that route found."""

    claim: str
    passed: bool
    finding: str


def equal(
    claim: str, expected: ArrayLike, found: ArrayLike, by: str, within: Tolerance = ROUNDING
) -> Check:
    """Two routes without chance in them give the same numbers.

    >>> equal("Halves add up.", 1, 0.5 + 0.5, by="Addition").finding
    'Addition: 1 against 1 (allowed: 1e−9, for rounding).'
    """
    allowed = within.share * _size(expected)
    gap, pair = _worst(expected, found, allowed)
    finding = f"{by}: {pair} (allowed: {show(allowed, '.1g')}, for {within.reason})."
    return Check(claim, gap <= 1, finding)


def estimated(
    claim: str, expected: ArrayLike, found: ArrayLike, error: ArrayLike, by: str
) -> Check:
    """A Monte Carlo estimate is as close to the expected value as its standard error allows."""
    gap, pair = _worst(expected, found, error)
    if np.max(np.asarray(error)) > LARGEST_ERROR * _size(expected):
        return Check(claim, False, f"{by}: {pair}, but too noisy to show anything.")
    return Check(claim, gap <= STANDARD_ERRORS, f"{by}: {pair}, {gap:.1f} standard errors apart.")


def simulated(claim: str, expected: ArrayLike, samples: ArrayLike, by: str = "Simulation") -> Check:
    """Independent `samples` (n, ...) average to the expected value."""
    values = np.asarray(samples, dtype=float)
    error = values.std(axis=0, ddof=1) / np.sqrt(len(values))
    return estimated(claim, expected, values.mean(axis=0), error, f"{by} ({len(values):,} draws)")


def below(claim: str, limit: float, found: ArrayLike, by: str) -> Check:
    """Everything found is less than the limit."""
    most = np.max(np.asarray(found))
    return Check(claim, bool(most < limit), f"{by}: {show(most)} (must be below {show(limit)}).")


def above(claim: str, limit: float, found: ArrayLike, by: str) -> Check:
    """Everything found is more than the limit."""
    least = np.min(np.asarray(found))
    return Check(claim, bool(least > limit), f"{by}: {show(least)} (must be above {show(limit)}).")


def _size(expected: ArrayLike) -> float:
    return float(np.abs(expected).max() or 1)


def _worst(expected: ArrayLike, found: ArrayLike, unit: ArrayLike) -> tuple[float, str]:
    """The widest gap, in units, and the pair of values that has it."""
    want, got, units = (a.ravel() for a in np.broadcast_arrays(expected, found, unit))
    with np.errstate(divide="ignore", invalid="ignore"):  # either way, the check fails
        gaps = np.abs(got - want) / units
    at = np.argmax(gaps)
    among = f" at the worst of {gaps.size} values" if gaps.size > 1 else ""
    return float(gaps[at]), f"{show(got[at], '.5g')} against {show(want[at], '.5g')}{among}"
