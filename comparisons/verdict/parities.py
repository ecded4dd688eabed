"""Exact parity constraints among any number of bits, by Gaussian elimination over GF(2)."""

from collections.abc import Sequence

import numpy as np

from bayesbook.analytic.rows import Array

# Bits of rank r have 2^r parities. One that is odd a quarter of the time or more stays even through
# 4 r independent states with probability 0.75^(4 r) < 0.32^r, so chance is unlikely to give any.
MIN_STATES_PER_RANK = 4
MAX_CONSTRAINT_COUNT = 100


def find_constant_parities(bits: Sequence[Array], chain_count: int) -> list[list[int]]:
    """Return independent sets of indices into `bits` whose parity never changes within a chain.

    Each of `bits` has a 0 or 1 for every draw of `chain_count` chains laid end to end. Constant
    bits are omitted. The list is empty if there are too few distinct states to rule out chance.
    """
    basis: dict[int, tuple[int, int]] = {}  # by leading bit: a vector, and a mask of its terms
    constraints = []
    for index, column in enumerate(bits):
        chains = column.astype(bool).reshape(chain_count, -1)
        changes = int.from_bytes(np.packbits(chains != chains[:, :1]).tobytes())
        terms = 1 << index
        while pivot := basis.get(changes.bit_length()):
            changes, terms = changes ^ pivot[0], terms ^ pivot[1]
        if changes:
            basis[changes.bit_length()] = changes, terms
        elif terms.bit_count() > 1:
            constraints.append(terms)
    if not constraints or _count_states(bits) < MIN_STATES_PER_RANK * len(basis):
        return []
    shortest = sorted(constraints, key=int.bit_count)[:MAX_CONSTRAINT_COUNT]
    return [[index for index in range(len(bits)) if terms >> index & 1] for terms in shortest]


def compute_subset_parity(bits: Sequence[Array], indices: Sequence[int]) -> Array:
    """Return 1.0 for each draw in which an odd number of the `bits` at `indices` is set."""
    return np.asarray(np.bitwise_xor.reduce([bits[index] for index in indices]), dtype=float)


def _count_states(bits: Sequence[Array]) -> int:
    states = np.packbits(np.array(bits, dtype=bool), axis=0).T
    return len({state.tobytes() for state in states})
