"""Statistics of the joint states of several unknowns, which no pair of them need show.

Each unknown is cut into bins of nearly equal mass, and the bin indices of a group of unknowns are
concatenated into a state of `STATE_BITS` bits. An interaction is the parity of a subset of those
bits. The Walsh-Hadamard transform of the states' histogram gives the mean of every one at once.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import Self

import numpy as np
from scipy import linalg

from bayesbook.analytic.rows import Array

STATE_BITS = 12
MAX_BITS_PER_UNKNOWN = 4
BLOCK_SIZE = STATE_BITS // 3  # three blocks form a group, so that any triple lies in one
CROSSED_BLOCK_COUNT = 8  # 56 groups hold every triple of the first 32 unknowns
TIE_TOLERANCE = 1e-9  # of the central range, within which two values are one
HADAMARD = linalg.hadamard(2 ** (STATE_BITS // 2), float)


def list_groups(unknown_count: int) -> list[list[int]]:
    """Return groups of at most `STATE_BITS` indices below `unknown_count`.

    Some group holds each triple of the first 32 indices, and each run of 9 consecutive ones.
    """
    indices = list(range(unknown_count))
    if unknown_count <= STATE_BITS:
        return [indices]
    blocks = [indices[start : start + BLOCK_SIZE] for start in indices[::BLOCK_SIZE]]
    triples = list(combinations(blocks[:CROSSED_BLOCK_COUNT], 3))
    for last in range(CROSSED_BLOCK_COUNT, len(blocks)):
        triples.append((blocks[last - 2], blocks[last - 1], blocks[last]))
    return [first + second + third for first, second, third in triples]


def find_cuts(values: Array, weights: Array, unknown_count: int) -> Array:
    """Return the edges of bins of nearly equal mass, for one of `unknown_count` unknowns.

    `values` ascend and `weights` sum to 1. An edge lies midway between two distinct values, so
    that rounding moves no discrete value across it.
    """
    bin_count = 2 ** int(np.clip(STATE_BITS // unknown_count, 1, MAX_BITS_PER_UNKNOWN))
    margin = len(values) // 100
    central_range = values[-1 - margin] - values[margin]
    steps = np.flatnonzero(np.diff(values) > TIE_TOLERANCE * central_range)
    if not len(steps):
        return np.empty(0)
    masses = np.cumsum(weights)[steps]
    levels = np.arange(1, bin_count) / bin_count
    nearest = np.searchsorted((masses[:-1] + masses[1:]) / 2, levels)
    chosen = steps if len(steps) < bin_count else steps[np.unique(nearest)]
    return np.asarray(values[chosen] / 2 + values[chosen + 1] / 2)


def assign_bins(values: Array, cuts: Array) -> Array:
    """Return the index of each of `values` among the bins that `cuts` separate."""
    bins = np.zeros(len(values), np.uint16)
    for cut in cuts:
        bins += values > cut
    return bins


@dataclass(frozen=True, eq=False)
class StateCode:
    """The bits that each unknown of a group occupies in their joint state."""

    members: Sequence[int]
    offsets: Sequence[int]
    """The first bit of each member, and then the total number of bits."""

    @classmethod
    def from_cuts(cls, members: Sequence[int], cuts: Sequence[Array]) -> Self:
        """Return the code of `members`, which index the `cuts` of all the unknowns."""
        widths = [len(cuts[member]).bit_length() for member in members]
        return cls(members, np.cumsum([0, *widths]).tolist())

    @property
    def state_count(self) -> int:
        return 1 << self.offsets[-1]

    def encode_states(self, bins: Sequence[Array]) -> Array:
        """Return the joint state of each draw, from `bins` for the members in their order."""
        states = np.zeros(len(bins[0]), np.uint16)
        for member_bins, offset in zip(bins, self.offsets[:-1], strict=True):
            states |= member_bins << offset
        return states

    def sum_interactions(self, states: Array, batches: Array, weights: Array) -> Array:
        """Return Σ weight × (−1)^parity, shaped (batch, mask).

        `states`, `weights` and the ascending indices in `batches` have an entry for each draw.
        """
        batch_count = batches[-1] + 1
        cells = batches * self.state_count + states
        histograms = np.bincount(cells, weights, batch_count * self.state_count)
        # The transform factorises into one over the low bits and one over the high bits.
        low_count = min(self.state_count, len(HADAMARD))
        high_count = self.state_count // low_count
        sums = histograms.reshape(-1, low_count) @ HADAMARD[:low_count, :low_count]
        sums = HADAMARD[:high_count, :high_count] @ sums.reshape(-1, high_count, low_count)
        return np.asarray(sums.reshape(batch_count, self.state_count))

    def mark_members(self, masks: Array | int) -> Array:
        """Return whether each member has a bit in each of `masks`, shaped (member, ...)."""
        member_masks = np.diff(1 << np.array(self.offsets))
        return np.asarray(np.bitwise_and.outer(member_masks, masks) > 0)

    def list_members(self, mask: int) -> list[int]:
        """Return the members that have a bit in `mask`, in ascending order."""
        return sorted(np.array(self.members)[self.mark_members(mask)].tolist())


def compute_parity(states: Array, mask: int) -> Array:
    """Return 1.0 for each of `states` that has an odd number of the bits in `mask`, else 0.0."""
    return np.asarray(np.bitwise_count(states & int(mask)) & 1, dtype=float)
