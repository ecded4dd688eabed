"""Keeping correlated coefficients within their bounds without bending the ridge between them.

A log or a log-odds is curved everywhere, so it turns a thin ridge into a banana. This map is the
identity until w comes within a few `scale` of a bound, where it eases off:

    x = w + shift,    shift = scale · [softplus((lower − w)/scale) − softplus((w − upper)/scale)]

The coefficients with no bound then `follow` the shift along the ridge.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from bayesbook.analytic.bounds import Bounds
from bayesbook.analytic.linear.least_squares import lengths
from bayesbook.analytic.rows import Array
from bayesbook.analytic.solvers.starting_points import Guess

FAR = 1e30  # in scales; it stands in for an infinite bound


@dataclass(frozen=True, eq=False)
class SoftBounds:
    """For each of k coefficients: `lower`, `upper` and `scale` (k,), and `follow` (k, k).

    `distances` also works if these are PyTensor's tensors, which is how NUTS uses it.
    """

    lower: Array
    upper: Array
    scale: Array
    follow: Array

    @classmethod
    def of(cls, guess: Guess, supports: Sequence[Bounds]) -> Self | None:
        """None if there is no bound, or no second coefficient to make a ridge with."""
        bounded = np.array([any(support.finite) for support in supports], dtype=bool)
        if len(supports) < 2 or not bounded.any():
            return None
        scale, follow = lengths(guess.factor), np.zeros((len(supports), len(supports)))
        unit = guess.factor / scale[:, None]
        slopes = np.linalg.lstsq(unit[bounded].T, guess.factor[~bounded].T)[0]
        follow[np.ix_(~bounded, bounded)] = slopes.T / scale[bounded]
        ends = np.clip(np.transpose(supports), *(guess.centre + np.outer([-FAR, FAR], scale)))
        return cls(ends[0], ends[1], scale, follow)

    def distances(
        self, w: Array, softplus: Callable[[Array], Array]
    ) -> tuple[Array, Array, Array, Array]:
        """x, x − lower, upper − x, and each log dx/dw up to a constant.

        Past a bound, w + shift would cancel; the distance from that bound does not.
        """
        a, b = (w - self.lower) / self.scale, (self.upper - w) / self.scale
        shift = self.scale * (softplus(-a) - softplus(-b))
        above_lower = self.scale * (softplus(a) - softplus(-b))
        below_upper = self.scale * (softplus(b) - softplus(-a))
        x = w + shift + (self.follow @ shift.T).T
        return x, above_lower, below_upper, -softplus(-a) - softplus(-b)

    def apply(self, w: Array) -> tuple[Array, Array]:
        """x at each row of w (m, k), and log |dx/dw| (m,)."""
        x, above_lower, below_upper, log_slopes = self.distances(w, lambda t: np.logaddexp(0, t))
        past = [w < self.lower, w > self.upper]
        x = np.select(past, [self.lower + above_lower, self.upper - below_upper], x)
        constant = np.log(-np.expm1((self.lower - self.upper) / self.scale)).sum()
        return x, log_slopes.sum(axis=1) + constant

    def undo(self, x: Array) -> Array:
        """The w of each row of x."""
        gaps = (self.lower - x) / self.scale, (x - self.upper) / self.scale
        shift = self.scale * (np.log(-np.expm1(gaps[1])) - np.log(-np.expm1(gaps[0])))
        return np.asarray(x - shift - shift @ self.follow.T)
