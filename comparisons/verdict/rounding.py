"""How draws were rounded on their way here, read from the values themselves.

A rounding is believed only if the distinct values at large show it. A value that merely repeats,
as a stuck chain's does, shows none.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from bayesbook.analytic.rows import Array

SAMPLED = 200  # distinct values whose digits are counted
MOST_DIGITS = 14
MOST_FILES = 16  # up to so many chains may each have been written in another way
LEAST_DISTINCT = 20


@dataclass(frozen=True, eq=False)
class Rounding:
    """The coarsest float type, decimal format and grid that some values fit."""

    dtype: np.dtype[np.floating]
    digits: float
    """Significant digits; infinite if they are all there."""
    last_place: float
    """The power of ten of the last decimal place that is used."""
    grid: tuple[Array, Array] | None
    """Values, and the step at each, if they lie on a grid of any other kind."""

    @classmethod
    def of(cls, draws: Array) -> Self:
        """From one unknown's draws (chain, draw).

        >>> draws = np.random.default_rng(0).normal(size=(4, 100)).round(3)
        >>> Rounding.of(draws).error(np.array([0.25])).round(6)
        array([0.0005])
        """
        distinct = np.unique(draws).astype(float)
        chains = map(np.unique, draws[:, : 5 * SAMPLED]) if len(draws) <= MOST_FILES else ()
        groups = [distinct, *(each for each in chains if len(each) >= LEAST_DISTINCT)]
        singles, digits, places = zip(*map(_format, groups), strict=True)
        dtype = np.dtype(np.float32) if any(singles) and draws.itemsize > 4 else draws.dtype
        return cls(dtype, min(digits), max(places), _grid(distinct))

    def format_error(self, x: Array) -> Array:
        """How far a float type and a decimal format can have moved each value."""
        spacing = _spacing(x, self.dtype)
        # The float type may have moved a value just below a power of ten, where digits are finer.
        decimal_error = _decimal_error(abs(x) + spacing, self.digits, self.last_place)
        return np.maximum(spacing, spacing / 2 + decimal_error)

    def error(self, x: Array) -> Array:
        """How far each stored value can be from the value that was drawn."""
        return np.maximum(self.format_error(x), np.interp(x, *self.grid) / 2 if self.grid else 0)


def _spacing(x: Array, dtype: np.dtype[np.floating]) -> Array:
    with np.errstate(over="ignore", invalid="ignore"):  # too large for the type, so never in it
        return np.asarray(np.fmax(np.spacing(abs(x).astype(dtype)), np.spacing(abs(x))), float)


def _first_place(x: Array) -> Array:
    return np.asarray(np.floor(np.log10(np.maximum(np.abs(x, dtype=float), 1e-290))))


def _decimal_error(x: Array, digits: float, last_place: float) -> Array:
    return np.asarray(0.5 * 10 ** np.maximum(_first_place(x) + 1 - digits, last_place))


def _format(distinct: Array) -> tuple[bool, float, float]:
    """Whether these values passed through float32, their significant digits and last place."""
    x = distinct[:: -(-len(distinct) // SAMPLED)].astype(float)
    if not len(x := x[abs(x) > 1e-290]):
        return False, np.inf, -np.inf
    with np.errstate(over="ignore"):
        from_single = abs(x - x.astype(np.float32))
    noise = 4 * np.spacing(abs(x)) if from_single.any() else _spacing(x, np.dtype("f4")) / 2
    places = _first_place(x) - np.arange(MOST_DIGITS)[:, None]
    fits = abs(np.round(x / (units := 10**places)) * units - x) <= noise
    if not fits.any(axis=0).all():
        return bool((from_single <= 10.0**-MOST_DIGITS * abs(x)).all()), np.inf, -np.inf
    used = fits.argmax(axis=0)
    digits, last_place = float(used.max() + 1), float((places[0] - used).min())
    single = (from_single <= _decimal_error(x, digits, last_place) + noise).all()
    return bool(single), digits, last_place


def _grid(distinct: Array) -> tuple[Array, Array] | None:
    """Rounded and then transformed, as sigma from a precision, values keep nearly even gaps.

    Of the neighbouring gaps between unrounded values, only one pair in nine is within a quarter.
    """
    gaps = np.diff(distinct)
    wider = np.maximum(gaps[1:], gaps[:-1])
    even = wider <= 1.25 * np.minimum(gaps[1:], gaps[:-1])
    if len(even) < 4 or even.mean() < 0.5:
        return None
    # Stray values can be evenly spaced too, so a step counts only near the size of the usual one.
    even &= wider <= 20 * np.median(wider[even])
    return distinct[1:-1][even], wider[even]
