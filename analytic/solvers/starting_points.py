"""A rough place and size for the posterior, by least squares.

Searches start here, and NUTS takes its units from here. A poor guess costs time, never accuracy.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from scipy import linalg

from bayesbook.analytic.bounds import Bounds
from bayesbook.analytic.errors import InputError
from bayesbook.analytic.linear.least_squares import Design, Fit, as_rows, lengths
from bayesbook.analytic.priors.base import Prior
from bayesbook.analytic.priors.families import Normal
from bayesbook.analytic.priors.joint import ConjugateNormal
from bayesbook.analytic.priors.known import Known
from bayesbook.analytic.priors.model_prior import Priors
from bayesbook.analytic.rows import Array
from bayesbook.analytic.unknowns import Values


@dataclass(frozen=True, eq=False)
class Guess:
    """The coefficients are near `centre + factor @ z`, the noise near `sigma · exp(log_sd · z)`.

    These are the quantities of `Priors.unshifted`. `noise` is the noise's label, if it is unknown.
    """

    labels: tuple[str, ...]
    centre: Array
    factor: Array
    sigma: float
    log_sd: float
    rows: Array
    """The rows [A b] of the fit whose weight is 1/sigma."""
    noise: str | None = None
    tails: Array | None = None
    """How far each value's free coordinate reaches down and up (2, k), if mass piles at a bound."""

    @property
    def values(self) -> dict[str, float]:
        """The coefficients, and then the noise."""
        noise = {self.noise: self.sigma} if self.noise else {}
        return dict(zip(self.labels, self.centre, strict=True)) | noise

    @property
    def full_factor(self) -> Array:
        """The factor for all of those values."""
        noise = [[[self.sigma * self.log_sd]]] if self.noise else []
        return np.asarray(linalg.block_diag(self.factor, *noise))


def guesses(
    priors: Priors, table: Array | None, n: float, log_joint: Callable[[Values], Array]
) -> list[Guess]:
    """One guess that starts from the data and, if that could differ, one from the prior."""
    design = Design.of(priors)
    if table is not None and table.shape[1] != len(design.labels) + 1:
        raise InputError(
            f"least_squares must give a column for each of {', '.join(design.labels[:12])} and one "
            f'for the outcomes, got {table.shape[1]}; declare a noise sd with role="noise"'
        )
    rows = np.zeros((0, len(design.priors) + 1)) if table is None else design.rows(table)
    conjugate = design.prior_rows(ConjugateNormal)[0]
    noise = priors[priors.noise] if priors.noise else Known(1)
    n += len(conjugate)
    stiffnesses = [1.0] if isinstance(noise, Known) and _all_normal(design) else [1e-3, 1e3]
    found = [_settle(design, np.r_[rows, conjugate], noise, n, each) for each in stiffnesses]
    if not isinstance(noise, Known):
        found = [replace(guess, noise=priors.noise) for guess in found]

    def unshifted(values: Values) -> Array:
        with np.errstate(all="ignore"):
            return log_joint(priors.shifted(values))

    def log_mass(guess: Guess) -> float:
        height = unshifted({label: np.array([x]) for label, x in guess.values.items()})
        width = np.log(abs(np.diag(guess.factor))).sum() + np.log(guess.sigma) * bool(guess.noise)
        return float(np.nan_to_num(height[0] + width, nan=-np.inf))

    best, *others = sorted(found, key=log_mass, reverse=True) if len(found) > 1 else found
    if piled := [label for label, prior in design.priors.items() if prior.piles_up]:
        tails = [
            _tails(label, priors.unshifted[label].support(), best, unshifted)
            if label in piled
            else np.zeros(2)
            for label in best.values
        ]
        best = replace(best, tails=np.transpose(tails))
    return [best, *others]


def _tails(label: str, bounds: Bounds, guess: Guess, log_joint: Callable[[Values], Array]) -> Array:
    """How far past 2 the free coordinate goes towards each bound till its density falls by e."""
    distances = np.r_[0, 2.0 ** np.arange(10)]
    x, log_slope = bounds.bounded(
        bounds.unbounded(guess.values[label]) + np.outer([-1, 1], distances).ravel()
    )
    held = {other: np.full(len(x), value) for other, value in guess.values.items()}
    heights = (log_joint(held | {label: x}) + log_slope).reshape(2, -1)
    with np.errstate(invalid="ignore"):
        falls = np.clip(heights[:, :1] - heights, 0.01, 1)
    seen = np.isfinite(heights) & (distances > 0)
    reach = np.min(distances / falls, axis=1, where=seen & (falls > 0.01), initial=1000)
    return np.asarray(np.maximum(reach - 2, 0) * [1, all(bounds.finite)])


def _all_normal(design: Design) -> bool:
    return all(
        type(p) is Normal or not any((p.proper, *p.support().finite))
        for p in design.priors.values()
    )


def _settle(design: Design, rows: Array, noise: Prior, n: float, stiffness: float) -> Guess:
    """Alternate between the coefficients and sigma, letting each prior act as a Normal would."""
    priors = list(design.priors.values())
    starts = np.reshape(
        [_start(prior, rows[:, j], rows[:, -1]) for j, prior in enumerate(priors)], (-1, 2)
    )
    means, sds = starts.T
    sigma, log_sd = _noise(noise, lengths(rows[:, -1]) ** 2, n)
    if stiffness < 1:  # however tight a prior is, this start must be able to reach the data
        sds = np.maximum(sds, [_data_scale(column, rows[:, -1]) for column in rows.T[:-1]])
    fit = Fit.of(rows / sigma, as_rows(means, sds / stiffness))
    for _ in range(0 if stiffness == 1 else 12):
        degrees_of_freedom = n - (lengths(rows[:, :-1] @ fit.factor / sigma) ** 2).sum()
        squared_error = lengths(rows[:, :-1] @ fit.best - rows[:, -1]) ** 2
        before, (sigma, log_sd) = sigma, _noise(noise, squared_error, degrees_of_freedom)
        places = zip(priors, starts, fit.best, lengths(fit.factor), strict=True)
        pulls = np.reshape([_pull(*each) for each in places], (-1, 2)).T
        last, fit = fit, Fit.of(rows / sigma, as_rows(*pulls))
        moved = abs(fit.best - last.best) / lengths(fit.factor)
        if max(moved.max(initial=0), abs(np.log(sigma / before))) < 0.1:
            break
    centre = [_inside(*each)[0] for each in zip(priors, fit.best, lengths(fit.factor), strict=True)]
    return Guess(tuple(design.priors), np.array(centre), fit.factor, sigma, log_sd, rows)


def _start(prior: Prior, column: Array, target: Array) -> tuple[float, float]:
    """A prior's centre and width. One without a width of its own gets one too wide to matter."""
    if type(prior) is Normal:
        return prior.mu, prior.sigma
    if prior.proper and not isinstance(prior, ConjugateNormal):
        return prior.bulk
    return 0.0, 1e20 * _data_scale(column, target) or 1.0


def _data_scale(column: Array, target: Array) -> float:
    """The size of a coefficient that would explain the whole target by itself."""
    return float((lengths(target) or 1) / size) if (size := lengths(column)) else 0.0


def _pull(prior: Prior, start: Array, x: float, spread: float) -> tuple[float, float]:
    """The Normal that pulls on x as the prior does: hardly at all, in a heavy tail."""
    (lower, upper), (centre, width) = prior.support(), start
    if not lower < x < upper:
        return _inside(prior, x, spread)
    if type(prior) is Normal or isinstance(prior, ConjugateNormal) or abs(x - centre) < width:
        return centre, width
    inward = x + 1e-3 * (centre - x)
    here, there = np.maximum(prior.logpdf(np.array([x, inward])), -1e300)
    rise = 1e30 if here == -1e300 else min(there - here, 1e27) / 1e-3 * prior.proper
    return centre, abs(x - centre) / np.sqrt(np.clip(rise, 1e-2, 1e30))


def _inside(prior: Prior, x: float, spread: float) -> tuple[float, float]:
    """Where Normal(x, spread) has its bulk once it is cut at the prior's bounds, and how wide."""
    lower, upper = prior.support()
    bound, sign = (lower, 1) if x - lower < upper - x else (upper, -1)
    depth = sign * (x - bound) / spread
    if depth > 10:
        return x, spread
    gap = 2 * spread / (np.hypot(depth, 2) - depth)
    gap = min(max(gap, 16 * np.spacing(abs(bound))), (upper - lower) / 2)
    return bound + sign * gap, gap


def _noise(prior: Prior, squared_error: Array, degrees_of_freedom: float) -> tuple[float, float]:
    """The mode of log sigma given the squared error, and its width."""
    if isinstance(prior, Known):
        return prior.value, 0.0
    degrees_of_freedom = max(degrees_of_freedom, 0.01)
    typical = np.sqrt(squared_error / max(degrees_of_freedom, 1)) or 1.0
    marks = np.r_[prior.landmarks(), typical]
    marks = np.log(marks[marks > 0])
    grid = np.union1d(np.linspace(marks.min() - 1, marks.max() + 1, 100), marks)
    for _ in range(2):
        with np.errstate(all="ignore"):
            height = prior.logpdf(np.exp(grid)) + (1 - degrees_of_freedom) * grid
            height = np.nan_to_num(height - squared_error / 2 * np.exp(-2 * grid), nan=-np.inf)
        best = int(height.argmax())
        mode, grid = (
            grid[best],
            np.linspace(grid[max(best - 1, 0)], grid[min(best + 1, len(grid) - 1)], 100),
        )
    log_sd = 1 / np.sqrt(2 * degrees_of_freedom + 1)
    if prior.proper:
        log_sd = min(log_sd, prior.bulk[1] / prior.bulk[0])
    return float(_inside(prior, np.exp(mode), np.exp(mode) * log_sd)[0]), float(log_sd)
