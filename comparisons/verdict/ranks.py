"""The two bounded features of an unknown from which the statistics of pairs are built."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import special

from bayesbook.analytic.rows import Array

KNOT_SCORES = np.linspace(-3.5, 3.5, 57)
SMALLEST_KNOT = 1e-290  # between knots as small as 1e-310, a slope would overflow

PAIR_STATISTICS = (
    ("rank", "rank", "rank correlation of {} and {}"),
    ("distance", "distance", "correlation of the distances from the median of {} and {}"),
    ("distance", "rank", "correlation of the distance from the median of {} with the rank of {}"),
)
"""The feature of the first unknown, that of the second, and the name of their correlation."""


@dataclass(frozen=True, eq=False)
class RankMap:
    """A piecewise linear map from a value to its rank in [0, 1]. Ties get their midrank."""

    knots: Array
    midranks: Array

    @classmethod
    def from_sorted(cls, values: Array, weights: Array) -> Self:
        """Return the map of the ascending `values`, whose `weights` sum to 1."""
        values = values * (abs(values) > SMALLEST_KNOT)
        cumulative = np.r_[0, np.cumsum(weights)]
        indices = np.searchsorted(cumulative[1:-1], special.ndtr(KNOT_SCORES))
        knots = np.unique(values[indices])
        mass_below = cumulative[np.searchsorted(values, knots, "left")]
        mass_up_to = cumulative[np.searchsorted(values, knots, "right")]
        return cls(knots, (mass_below + mass_up_to) / 2)

    def compute_features(self, values: Array) -> dict[str, Array]:
        """Return the "rank" of `values` and their "distance" from the median, each in [0, 1].

        With only two values the distance is a linear function of the rank, so it is set to 0.
        """
        ranks = np.interp(values, self.knots, self.midranks)
        distances = abs(2 * ranks - 1) if len(self.knots) > 2 else np.zeros_like(ranks)
        return {"rank": ranks, "distance": distances}


def build_pair_mask(unknown_count: int, symmetric: bool) -> Array:
    """Return a square boolean mask of the distinct pairs, in both orders unless `symmetric`."""
    off_diagonal = ~np.eye(unknown_count, dtype=bool)
    return np.triu(off_diagonal) if symmetric else off_diagonal
