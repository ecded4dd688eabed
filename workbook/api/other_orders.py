"""Whether draws that fail would pass in another reading. That makes a verdict `inconclusive`."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain, combinations

import numpy as np

from bayesbook.analytic.errors import InputError
from bayesbook.analytic.posterior import Posterior
from bayesbook.analytic.rows import Array
from bayesbook.api.comparing import Comparison
from bayesbook.api.matching import Reading
from bayesbook.comparisons.verdict.draws import Draws
from bayesbook.comparisons.verdict.names import Name, briefly, by_stem
from bayesbook.traces.angles import find_unmarked_angles
from bayesbook.traces.orders import APPEARANCES, CONVENTIONS, DEFAULT, Order

MAX_BLOCK_COUNT = 50
BEAM_WIDTH = 120  # every order of 5 variables
MAX_PERMUTATION_COUNT = 6  # each one costs a verdict
MAX_ECDF_GAP = 0.1  # 4 standard errors of an ECDF, at the least ESS that gets a verdict


@dataclass(frozen=True)
class Alternative:
    """Another `reading`, and the `reason` to give if it passes: what it is, how to declare it."""

    reading: Reading
    reason: str


def report_passing_reading(
    result: Comparison,
    reading: Reading,
    declared: Order | None,
    read: Callable[[Order], Reading],
    judge: Callable[[Reading], Comparison],
) -> Comparison:
    """Return `result`, or an `inconclusive` one that names another reading in which no test fails.

    `result` is what `judge` returned for `reading`, which is what `read` returns for the `declared`
    order, or for the default one if that is None.
    """
    if not result.findings:
        return result
    alternatives = chain(
        _generate_reorderings(result, reading, declared, read),
        _generate_transpositions(reading) if declared is None else (),
        _generate_wrappings(result, reading),
    )
    for alternative in alternatives:
        other_result = judge(alternative.reading)
        if other_result.findings or not other_result.judgement.findings:  # failed, or not tested
            continue
        reason = f"{alternative.reason}. In the first reading, {result.judgement.reason}"
        judgement = replace(result.judgement, verdict="inconclusive", reason=reason)
        return replace(result, judgement=judgement)
    return result


def _generate_reorderings(
    result: Comparison, reading: Reading, declared: Order | None, read: Callable[[Order], Reading]
) -> Iterator[Alternative]:
    """Yield the distinct readings in other orders. A declared "appearance" has two forms."""
    if not reading.sequences or declared not in (None, Order("appearance")):
        return
    orders = map(Order, APPEARANCES) if declared else _generate_orders(result, reading)
    confirmation = "by listing its labels" if declared else f'with --order "{DEFAULT}"'
    judged_sources = [reading.match.sources]
    for order in orders:
        try:
            other = read(order)
        except InputError:  # the trace's names rule this order out
            continue
        if other.match.sources in judged_sources:
            continue
        judged_sources.append(other.match.sources)
        convention = "" if order.names else f", {CONVENTIONS[order.convention]}"
        declaration = repr(str(order)) if '"' in str(order) else f'"{order}"'
        reason = (
            f"the draws fail with {reading.description}, but pass with {other.description}"
            f"{convention}. If that is their order, declare it with --order {declaration}; if the "
            f"first is, {confirmation}"
        )
        yield Alternative(other, reason)


def _generate_transpositions(reading: Reading) -> Iterator[Alternative]:
    """Yield the readings with two equally long axes swapped: in all arrays, then in one."""
    swaps = [
        (variable, first, second)
        for variable in reading.unlabelled
        for first, second in combinations(range(len(variable.shape)), 2)
        if variable.shape[first] == variable.shape[second] > 1
    ]
    last_swaps = [*{swap[0].name: swap for swap in swaps}.values()]
    candidates = [last_swaps] * (len(last_swaps) > 1) + [[swap] for swap in swaps[::-1]]
    draws = reading.match.draws
    for candidate in candidates[:MAX_PERMUTATION_COUNT]:
        values, descriptions = dict(draws.values), []
        for variable, first, second in candidate:
            sources = np.reshape(variable.labels, variable.shape).swapaxes(first, second)
            values |= zip(variable.labels, map(draws.values.__getitem__, sources.flat), strict=True)
            dims = [*variable.coords]
            descriptions.append(f"{dims[first]!r} and {dims[second]!r} of {variable.name}")
        reason = (
            f"the draws fail, but pass transposed in the axes {briefly(descriptions)}. If that is "
            "their layout, swap those axes or pass xarray with the reference's dims; if not, "
            f'declare --order "{DEFAULT}"'
        )
        match = replace(reading.match, draws=replace(draws, values=values))
        yield Alternative(replace(reading, match=match), reason)


def _generate_wrappings(result: Comparison, reading: Reading) -> Iterator[Alternative]:
    """Yield the reading in which draws on the other conventional interval are angles, if any."""
    reference = reading.reference
    unmarked = [label for label in result.draws.values if label not in reference.angles]
    intervals = find_unmarked_angles(result.draws.matched(unmarked), result.posterior)
    if intervals:
        label, interval = next(iter(intervals.items()))
        expression = "(x + pi) % (2 * pi) - pi" if interval.lower < 0 else "x % (2 * pi)"
        reason = (
            f"the draws fail, but pass with {briefly(intervals)} compared on the circle. If the "
            f"values are angles, wrap them onto the reference's interval, as with {expression} "
            f"for {label}"
        )
        reference = replace(reference, angles={**reference.angles, **intervals})
        yield Alternative(replace(reading, reference=reference), reason)


def _generate_orders(result: Comparison, reading: Reading) -> Iterator[Order]:
    """Yield the conventions that apply to the reference, and then permutations of the variables."""
    reference, columns = reading.reference, reading.match.columns
    for order in map(Order, CONVENTIONS):
        if order.permute_dimensions(reference.variables, reference.rows, reference.input_rows):
            yield order
    if 1 < len(by_stem(columns)) <= MAX_BLOCK_COUNT:
        yield from _rank_permutations(columns, _compute_gaps(result.draws, result.posterior))


def _rank_permutations(columns: Sequence[Name], gaps: Array) -> list[Order]:
    """Return the orders of the variables whose marginals fit best, by beam search.

    `gaps[i, j]` is the misfit of `columns[i]` to the reference's marginal j. A block is a variable,
    or a family such as `b1` and `b2`, and its columns stay together.
    """
    indices = {name: index for index, name in enumerate(columns)}
    blocks = [[indices[name] for name in family] for family in by_stem(columns).values()]
    beam: list[tuple[float, list[int]]] = [(0.0, [])]
    for _ in blocks:
        extensions = []
        for cost, chosen in beam:
            for block in (block for block in blocks if block[0] not in chosen):
                block_gaps = gaps[block, len(chosen) + np.arange(len(block))]
                if block_gaps.max() <= MAX_ECDF_GAP:
                    extensions.append((cost + float(block_gaps @ block_gaps), chosen + block))
        beam = sorted(extensions)[:BEAM_WIDTH]
    variables = ([columns[index].variable for index in chosen] for _, chosen in beam)
    return [Order(names=tuple(dict.fromkeys(each))) for each in variables][:MAX_PERMUTATION_COUNT]


def _compute_gaps(draws: Draws, exact: Posterior) -> Array:
    """Return the largest gap between each column's ECDF and each marginal's CDF at its deciles."""
    marginals = [exact.marginals[label] for label in draws.values]
    deciles = np.array([each.ppf(np.arange(1, 10) / 10) for each in marginals])
    cdfs = np.array([each.cdf(x) for each, x in zip(marginals, deciles, strict=True)])
    gaps = []
    for column in draws.values.values():
        ecdfs = np.searchsorted(np.sort(column, None), deciles, "right") / column.size
        gaps.append(abs(ecdfs - cdfs).max(axis=1))
    return np.asarray(np.nan_to_num(gaps))
