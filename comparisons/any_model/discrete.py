"""The joint states of a model's discrete unknowns, which are summed out.

The scalars are enumerated in the model's order, so that each one's range is read at every state of
its parents. A range without an end is truncated. `truncation.py` then measures what was left out.
"""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import product

import numpy as np

from bayesbook.analytic.rows import Array

MAX_STATE_COUNT = 1000
MAX_UNPRUNED_COUNT = 2**18  # states of a variable such as a Multinomial, before any is ruled out
MAX_DISTANCE = 10**5
DISTANCES = np.r_[1:2000, np.geomspace(2000, MAX_DISTANCE, 1000) // 1]  # searched past the probes
NEGLIGIBLE_LOG_RATIO = 25
PROBE_COUNT = 32
MARGINS = (4, 1, 0.5, 0.25, 0)  # added to each side of a truncated range, in units of its length

type Span = tuple[float, float]


@dataclass(frozen=True, eq=False)
class States:
    """The `table` (states, scalars), and which scalars have a truncated range."""

    table: Array
    is_truncated: Array


@dataclass(frozen=True, eq=False)
class StateSpace:
    """The densities of a model, at rows of continuous coordinates and then discrete scalars."""

    log_priors: Callable[[Array], Array]
    """(m, scalars): the log prior of each scalar given its parents."""
    log_density: Callable[[Array], Array]
    """(m,): the joint log density."""
    is_joint: Array
    """Which scalars belong to a multivariate variable. Each has that variable's whole log prior."""
    variable_ends: Array
    """Which scalars are the last of their variable."""

    def enumerate_states(self, probes: Array) -> States | None:
        """Return the states, or None if there are too many. `probes` are plausible rows.

        A truncated range covers the probes and the values that the data favour, with the widest
        margin that fits. If both do not fit, it covers only the favoured values.
        """
        states = probes[:, probes.shape[1] - len(self.is_joint) :]
        if (np.ptp(states, axis=0) > MAX_DISTANCE).any():
            return None
        probed = [*zip(states.min(axis=0), states.max(axis=0), strict=True)]
        probes = probes[:PROBE_COUNT]
        favoured = [self._find_favoured_span(probes, j, span) for j, span in enumerate(probed)]
        covering = [
            span and (min(span[0], low), max(span[1], high))
            for span, (low, high) in zip(favoured, probed, strict=True)
        ]
        is_truncated = np.array([span is not None for span in favoured], bool)
        for spans, margin in product((covering, favoured), MARGINS):
            windows = [
                _widen_span(span, np.ceil(margin * (span[1] - span[0] + 1)))
                if span
                else _widen_span(whole, MAX_STATE_COUNT)
                for span, whole in zip(spans, probed, strict=True)
            ]
            if (table := self._enumerate_within(probes, windows)) is not None:
                return States(table, is_truncated)
            if not is_truncated.any():
                break
        return None

    def _find_favoured_span(self, probes: Array, index: int, probed: Span) -> Span | None:
        """Return the values of one scalar that the data favour; None if its range has ends."""
        if self.is_joint[index]:  # it cannot move alone
            return probed
        low, high = probed
        far = np.array([low - MAX_STATE_COUNT - 1, high + MAX_STATE_COUNT + 1])
        if not np.isfinite(self.log_priors(self._vary_scalar(probes, index, far))[:, index]).any():
            return None
        between = np.unique(np.linspace(low, high, MAX_STATE_COUNT) // 1)
        values = np.r_[low - DISTANCES[::-1], between, high + DISTANCES]
        log_densities = self.log_density(self._vary_scalar(probes, index, values))
        best = log_densities.reshape(len(probes), -1).max(axis=0)
        if not np.isfinite(best.max()):
            return probed
        favoured = values[best >= best.max() - NEGLIGIBLE_LOG_RATIO]
        return favoured[0], favoured[-1]

    def _enumerate_within(self, probes: Array, windows: list[Span]) -> Array | None:
        """Return the states in these `windows` that the prior allows, or None if too many do."""
        table = np.zeros((1, 0))
        for index, (low, high) in enumerate(windows):
            values = np.arange(low, high + 1)
            if not self.is_joint[index]:
                rows = self._set_states(
                    np.resize(probes, (max(len(probes), len(table)), probes.shape[1])), table
                )
                log_priors = self.log_priors(self._vary_scalar(rows, index, values))[:, index]
                values = values[np.isfinite(log_priors).reshape(len(rows), -1).any(axis=0)]
            if len(table) * len(values) > MAX_UNPRUNED_COUNT:
                return None
            table = np.c_[np.repeat(table, len(values), axis=0), np.tile(values, len(table))]
            if self.variable_ends[index] or not self.is_joint[index]:
                table = table[self._find_possible(probes, table)]
                if not 0 < len(table) <= MAX_STATE_COUNT:
                    return None
        return table

    def _find_possible(self, probes: Array, table: Array) -> Array:
        """Return in which rows of `table` the last scalar is possible, at one probe or more."""
        is_possible = np.zeros(len(table), bool)
        for probe in probes:
            if is_possible.all() or is_possible.sum() > MAX_STATE_COUNT:
                break
            doubtful = table[~is_possible]
            rows = self._set_states(np.tile(probe, (len(doubtful), 1)), doubtful)
            is_possible[~is_possible] = np.isfinite(self.log_priors(rows)[:, table.shape[1] - 1])
        return is_possible

    def _set_states(self, rows: Array, table: Array) -> Array:
        """Set the first discrete scalars of `rows` to the states of `table`, in rotation."""
        start = rows.shape[1] - len(self.is_joint)
        rows[:, start : start + table.shape[1]] = table[np.arange(len(rows)) % len(table)]
        return rows

    def _vary_scalar(self, rows: Array, index: int, values: Array) -> Array:
        """Return each of `rows` with each of the `values` of one scalar."""
        varied = np.repeat(rows, len(values), axis=0)
        varied[:, index - len(self.is_joint)] = np.tile(values, len(rows))
        return varied


def _widen_span(span: Span, margin: float) -> Span:
    return span[0] - margin, span[1] + margin
