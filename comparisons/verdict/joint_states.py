"""The test of the joint states of several unknowns, which their correlations do not settle."""

from collections.abc import Iterator, Mapping

import numpy as np

from bayesbook.analytic.rows import Array
from bayesbook.comparisons.verdict import interactions, parities, screening
from bayesbook.comparisons.verdict.marginals import TestResult
from bayesbook.comparisons.verdict.names import briefly
from bayesbook.comparisons.verdict.two_samples import Both, TwoSamples

MIN_VIOLATION_SHARE = 0.25  # of the exact mass, as `parities.MIN_STATES_PER_RANK` assumes


def compare_states(
    samples: TwoSamples,
    ours: list[Array],
    theirs: list[Array],
    indices: list[int],
    rounding_errors: Mapping[int, Array],
    alpha: float,
) -> Iterator[TestResult]:
    """Yield tests of the interactions among the two or more unknowns at `indices`.

    `rounding_errors` has, by index, a bound on the error of each draw of a continuous unknown.
    """

    def encode_states(code: interactions.StateCode, sample: int) -> Array:
        return code.encode_states([bins[member][sample] for member in code.members])

    def sum_interactions(code: interactions.StateCode, sample: int) -> Array:
        states = encode_states(code, sample)
        return code.sum_interactions(
            states, samples.batches[sample], samples.sample_weights[sample]
        )

    def run_test(index: int, level: float) -> TestResult:
        code_index = int(np.searchsorted(starts, index, "right")) - 1
        code = codes[code_index]
        mask = masks[code_index][index - starts[code_index]]
        odd = [interactions.compute_parity(encode_states(code, s), mask) for s in (0, 1)]
        return compare_parity((odd[0], odd[1]), code.list_members(mask), level)

    def compare_parity(odd: Both, members: list[int], level: float) -> TestResult:
        sampled, exact, error = samples.compare_means(odd, level)
        labels = tuple(samples.labels[indices[member]] for member in members)
        claim = (
            f"a set of joint states of {briefly(labels)} holds {sampled:.1%} of the draws, "
            f"not {exact:.1%}"
        )
        tolerance = sum(ambiguous_shares[member] for member in members)
        excess = np.sign(sampled - exact) * max(abs(sampled - exact) - tolerance, 0)
        return TestResult.normal("states", labels, claim, excess, error, level)

    def compare_constraints(level: float) -> Iterator[TestResult]:
        """Yield a test of the first parity that is constant in the draws but not in the points."""
        our_bits, their_bits = zip(*bins, strict=True)
        for members in parities.find_constant_parities(our_bits, chain_count=1):
            their_parity = parities.compute_subset_parity(their_bits, members)
            our_parity = parities.compute_subset_parity(our_bits, members)
            if samples.weights @ (their_parity != our_parity[0]) >= MIN_VIOLATION_SHARE:
                yield compare_parity((our_parity, their_parity), members, level)
                return

    cuts, bins, ambiguous_shares = [], [], []
    for index in indices:
        order = np.argsort(theirs[index])
        edges = interactions.find_cuts(theirs[index][order], samples.weights[order], len(indices))
        cuts.append(edges)
        bins.append([interactions.assign_bins(x[index], edges) for x in (ours, theirs)])
        errors = rounding_errors.get(index)
        ambiguous_shares.append(
            0.0 if errors is None else _compute_ambiguous_share(ours[index], errors, edges)
        )
    groups = interactions.list_groups(len(indices))
    codes = [interactions.StateCode.from_cuts(group, cuts) for group in groups]
    masks, z_scores = [], []
    for code in codes:
        member_counts = code.mark_members(np.arange(code.state_count)).sum(axis=0)
        masks.append(np.flatnonzero(member_counts > 1))
        sums = [iter(sum_interactions(code, sample)) for sample in (0, 1)]
        z_scores.append(samples.compute_z_scores(sums)[masks[-1]])
    starts = np.cumsum([0, *map(len, masks)])
    if len(groups) > 1:  # each unknown is then one bit, and a constraint can span the groups
        alpha /= 2
        yield from compare_constraints(alpha)
    yield from screening.run_screened_tests(np.concatenate(z_scores), run_test, alpha)


def _compute_ambiguous_share(draws: Array, errors: Array, cuts: Array) -> float:
    """Return the share of `draws` that rounding by up to `errors` could move across `cuts`."""
    lower, upper = (interactions.assign_bins(draws + sign * errors, cuts) for sign in (-1, 1))
    return float(np.mean(lower != upper))
