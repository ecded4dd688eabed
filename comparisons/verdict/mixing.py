"""Whether the chains differ in their joint distribution, which no unknown's own R-hat shows.

The correlations of all pairs and the interactions of groups of unknowns are averaged over each
half of each chain, on a subsample. Those that vary most between the halves are then held to the
limit on R-hat, on all the draws. Of so many some exceed it by chance, so the excess must also be
significant. No reference is needed.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import special

from bayesbook.analytic.rows import Array
from bayesbook.comparisons.verdict import interactions, parities
from bayesbook.comparisons.verdict.autocorrelation import Layout
from bayesbook.comparisons.verdict.diagnostics import LEAST_DRAWS, WORST_R_HAT
from bayesbook.comparisons.verdict.names import briefly
from bayesbook.comparisons.verdict.ranks import PAIR_STATISTICS, RankMap, build_pair_mask
from bayesbook.comparisons.verdict.screening import find_largest

ALPHA = 1e-4  # the chance that right chains are said to differ
MAX_CHAIN_COUNT = 256  # more chains than this, like very short ones, are joined
JOINED_SEGMENT_COUNT = 8
SUBSAMPLE_SIZE, MIN_SEGMENT_SIZE = 4096, 64
CANDIDATE_COUNT = 5  # of each kind of statistic
MIN_VARIANCE_SHARE = 1 - WORST_R_HAT**-2  # between segments, since R-hat² ≈ total / within
SCREENING_SHARE = MIN_VARIANCE_SHARE / 2  # allows for the subsample's noise
MAX_DISCRETE_SHARE = 0.05  # of distinct values among the draws of a discrete unknown


@dataclass(frozen=True, eq=False)
class _Candidate:
    """A statistic of the unknowns at `indices`, with its value in `series` for every draw."""

    indices: Sequence[int]
    series: Array
    level: float


def describe_joint_difference(values: Mapping[str, Array], layout: Layout) -> list[str]:
    """Return a sentence that names unknowns in whose joint distribution the chains differ, if any.

    `values` has each unknown's draws (chain, draw), and `layout` is theirs.
    """
    labels = [label for label, draws in values.items() if np.ptp(draws) > 0]
    if not labels:
        return []
    chains = _Chains([values[label].ravel() for label in labels], layout)
    candidates = [*chains.screen_pairs(), *chains.screen_interactions()]
    confirmed = [each for each in candidates if chains.is_different(each)]
    if not confirmed:
        return []
    simplest = min(confirmed, key=lambda each: len(each.indices))
    names = briefly(labels[index] for index in simplest.indices)
    subject = "the chains" if layout.shape[0] > 1 else "the two halves of the chain"
    distribution = "joint distribution" if len(simplest.indices) > 1 else "distribution"
    return [
        f"{subject} differ in the {distribution} of {names}; check that the sampler can move "
        "between all their states and modes, or take more draws"
    ]


@dataclass(frozen=True, eq=False)
class _Chains:
    """The flat draws of each unknown in `columns`, split into segments that should be alike."""

    columns: Sequence[Array]
    layout: Layout

    @cached_property
    def segments(self) -> Array:
        """The indices of the flat draws, shaped (segment, draw)."""
        chain_count, length = self.layout.shape
        indices = np.arange(chain_count * length).reshape(chain_count, length)
        if chain_count > MAX_CHAIN_COUNT or length < LEAST_DRAWS:
            size = indices.size // JOINED_SEGMENT_COUNT * JOINED_SEGMENT_COUNT
            return indices.ravel()[:size].reshape(JOINED_SEGMENT_COUNT, -1)
        return indices[:, : length // 2 * 2].reshape(2 * chain_count, -1)

    @cached_property
    def subsample_indices(self) -> Array:
        """Some columns of `segments`, at random, since a stride could alias a periodic chain."""
        segment_count, length = self.segments.shape
        size = max(SUBSAMPLE_SIZE // segment_count, MIN_SEGMENT_SIZE)
        chosen = np.random.default_rng(0).permutation(length)[:size]
        return self.segments[:, np.sort(chosen)].ravel()

    @cached_property
    def subsamples(self) -> list[Array]:
        return [column[self.subsample_indices].astype(float) for column in self.columns]

    @cached_property
    def sorted_subsamples(self) -> list[Array]:
        return [np.sort(subsample) for subsample in self.subsamples]

    @cached_property
    def weights(self) -> Array:
        return np.full(len(self.subsample_indices), 1 / len(self.subsample_indices))

    def compute_features(self, index: int, values: Array) -> dict[str, Array]:
        """Return the centred features of `values`, which are draws of the unknown at `index`."""
        rank_map = RankMap.from_sorted(self.sorted_subsamples[index], self.weights)
        features = rank_map.compute_features(values)
        return {name: feature - feature.mean() for name, feature in features.items()}

    def screen_pairs(self) -> Iterator[_Candidate]:
        """Yield the products of two features whose means vary most between the segments."""
        count, segment_count = len(self.columns), len(self.segments)
        if count < 2:
            return
        shape = (count, len(self.weights))
        tables = {name: np.empty(shape, "f4") for name in ("rank", "distance")}
        for index, subsample in enumerate(self.subsamples):
            for name, feature in self.compute_features(index, subsample).items():
                tables[name][index] = feature / (feature.std() or 1)
        for left, right, _ in PAIR_STATISTICS:
            total, squares = np.zeros((2, count, count), "f4")
            left_parts = np.hsplit(tables[left], segment_count)
            right_parts = np.hsplit(tables[right], segment_count)
            for left_part, right_part in zip(left_parts, right_parts, strict=True):
                means = left_part @ right_part.T / left_part.shape[1]
                total += means
                squares += means**2
            between = squares / segment_count - (total / segment_count) ** 2
            mask = build_pair_mask(count, symmetric=left == right)
            pairs, shares = np.argwhere(mask), between[mask]
            level = ALPHA / 2 / len(PAIR_STATISTICS) / len(pairs)
            for index in find_largest(shares, CANDIDATE_COUNT):
                if shares[index] > SCREENING_SHARE:
                    first, second = pairs[index].tolist()
                    left_feature = self.compute_features(first, self.columns[first])[left]
                    right_feature = self.compute_features(second, self.columns[second])[right]
                    yield _Candidate(sorted([first, second]), left_feature * right_feature, level)

    def screen_interactions(self) -> Iterator[_Candidate]:
        """Yield the interactions whose means vary most between the segments.

        Discrete unknowns are grouped first, and are also taken alone, which gives them finer bins.
        """
        distinct_counts = [np.count_nonzero(np.diff(each)) for each in self.sorted_subsamples]
        is_discrete = np.array(distinct_counts) < MAX_DISCRETE_SHARE * len(self.weights)
        order = np.argsort(~is_discrete, kind="stable").tolist()
        yield from self.screen_states(order)
        if 0 < is_discrete.sum() < len(order):
            yield from self.screen_states(order[: is_discrete.sum()])
        if is_discrete.sum() > interactions.STATE_BITS:
            yield from self.screen_constraints(order[: is_discrete.sum()])

    def screen_constraints(self, indices: Sequence[int]) -> Iterator[_Candidate]:
        """Yield parities of the unknowns at `indices` that differ between chains but not within.

        They are too many for one group, so each is cut into two bins.
        """
        bits = []
        for index in indices:
            cuts = interactions.find_cuts(self.sorted_subsamples[index], self.weights, len(indices))
            bits.append(interactions.assign_bins(self.columns[index], cuts))
        level = ALPHA / 6 / parities.MAX_CONSTRAINT_COUNT
        for members in parities.find_constant_parities(bits, self.layout.shape[0]):
            if np.ptp(parity := parities.compute_subset_parity(bits, members)):
                yield _Candidate([indices[member] for member in members], parity, level)

    def screen_states(self, indices: Sequence[int]) -> Iterator[_Candidate]:
        """Yield such interactions among the unknowns at `indices`."""
        segment_count = len(self.segments)
        batches = np.repeat(np.arange(segment_count), len(self.weights) // segment_count)
        cuts = [
            interactions.find_cuts(self.sorted_subsamples[index], self.weights, len(indices))
            for index in indices
        ]
        bins = [
            interactions.assign_bins(self.subsamples[index], edges)
            for index, edges in zip(indices, cuts, strict=True)
        ]
        groups = interactions.list_groups(len(indices))
        codes = [interactions.StateCode.from_cuts(group, cuts) for group in groups]
        level = ALPHA / 6 / sum(code.state_count for code in codes)
        screened = []
        for code in codes:
            states = code.encode_states([bins[member] for member in code.members])
            means = segment_count * code.sum_interactions(states, batches, self.weights)
            variances = 1 - means.mean(axis=0) ** 2
            shares = means.var(axis=0) / np.maximum(variances, MIN_VARIANCE_SHARE)
            screened += [(shares[k], code, k) for k in find_largest(shares, CANDIDATE_COUNT)]
        screened.sort(key=lambda entry: -entry[0])
        for share, code, mask in screened[:CANDIDATE_COUNT]:
            if share > SCREENING_SHARE:
                all_bins = [
                    interactions.assign_bins(self.columns[indices[member]], cuts[member])
                    for member in code.members
                ]
                parity = interactions.compute_parity(code.encode_states(all_bins), mask)
                involved = sorted(indices[member] for member in code.list_members(mask))
                yield _Candidate(involved, parity, level)

    def is_different(self, candidate: _Candidate) -> bool:
        """Return whether the segments' means of `candidate` differ beyond R-hat's limit and chance.

        This is a one-way analysis of variance that allows for autocorrelation within a segment.
        """
        table = candidate.series[self.segments]
        means = table.mean(axis=1)
        if not means.var() > MIN_VARIANCE_SHARE * table.var():
            return False
        residuals = np.zeros(len(candidate.series))
        residuals[self.segments] = table - means[:, None]
        # Centring a short segment hides its autocorrelation, so the unknowns' own is a floor.
        features = [
            feature
            for index in candidate.indices
            for feature in self.compute_features(index, self.columns[index]).values()
        ]
        series = [residuals, *features]
        ess = min(self.layout.ess(each, candidate.level) for each in series)
        chi_square = ess * means.var() / table.var()
        return bool(special.chdtrc(len(means) - 1, chi_square) < candidate.level)
