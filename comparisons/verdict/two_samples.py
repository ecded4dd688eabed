"""Statistics of the draws against those of weighted points of the exact posterior."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from bayesbook.analytic.rows import Array
from bayesbook.comparisons.verdict import screening
from bayesbook.comparisons.verdict.autocorrelation import Layout

type Both = tuple[Array, Array]
"""Something computed from the draws (k, n), and from the exact points (k, m)."""


@dataclass(frozen=True, eq=False)
class TwoSamples:
    """Compares statistics of the draws with those of weighted exact points."""

    labels: list[str]
    layout: Layout
    raw_weights: Array
    reference_ess: float

    @cached_property
    def weights(self) -> Array:
        return np.asarray(self.raw_weights / self.raw_weights.sum())

    @cached_property
    def ess(self) -> float:
        return float(min(self.reference_ess, 1 / (self.weights @ self.weights)))

    @cached_property
    def sample_weights(self) -> Both:
        draw_count = int(np.prod(self.layout.shape))
        return np.full(draw_count, 1 / draw_count), self.weights

    @cached_property
    def batches(self) -> Both:
        ours, theirs = (screening.assign_batches(len(each)) for each in self.sample_weights)
        return ours, theirs

    def compare_means(self, statistic: Both, alpha: float) -> tuple[float, float, float]:
        """Return the sampled and the exact mean of `statistic`, and their difference's error."""
        ours, theirs = (each.astype(float, copy=False) for each in statistic)
        sampled, exact = ours.mean(), self.weights @ theirs
        squares = self.weights * (theirs - exact) ** 2
        variance = max(ours.var(), squares.sum(), 1e-12)
        of_exact = max(variance / self.ess, self.weights @ squares)
        error = np.sqrt(variance / self.layout.ess(ours, alpha) + of_exact)
        return float(sampled), float(exact), float(error)

    def compute_z_scores(self, batch_sums: Sequence[Iterator[Array]]) -> Array:
        """Return each statistic's gap in standard errors, from both samples' `batch_sums`."""
        sampled, exact = (
            screening.estimate_means(sums, np.bincount(batches, weights))
            for sums, batches, weights in zip(
                batch_sums, self.batches, self.sample_weights, strict=True
            )
        )
        design_effect = 1 / (self.weights @ self.weights) / self.ess
        return screening.compute_z_scores(sampled, exact, design_effect)
