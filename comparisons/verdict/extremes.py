"""The tests of a few draws among many: wild ones, impossible ones, and spikes of one value.

A mean hardly notices these, and they inflate its standard error. The bounds here need no such
error: however n draws are correlated, one lands in a set of probability p with chance at most n p.
"""

from collections.abc import Iterator

import numpy as np
from scipy import special

from bayesbook.analytic.priors.distributions import Distribution, MixtureDistribution
from bayesbook.analytic.rows import Array
from bayesbook.comparisons.verdict.autocorrelation import Layout
from bayesbook.comparisons.verdict.marginals import TestResult
from bayesbook.comparisons.verdict.normal_scores import ARITHMETIC, Scores

BLOCKS = 16  # stretches of the draws, long enough to be independent if the layout is plain
SEVERAL = 4
LEAST_SPIKE = 20
KNOWN_TAIL = 20  # effective points that a reference needs in a tail to know it


def of_extremes(
    label: str, scores: Scores, exact: Distribution, ess: float, layout: Layout, alpha: float
) -> Iterator[TestResult]:
    """The farthest draw and several far ones on each side, and a spike, get a fifth of `alpha`."""
    x = scores.draws.ravel().astype(float)
    blocks = np.array_split(x, BLOCKS)

    def result(kind: str, claim: str, p_value: float) -> TestResult:
        return TestResult(kind, (label,), claim, np.nan, np.nan, min(p_value, 1), alpha / 5)

    def in_blocks(count: int, probability: float) -> float:
        return float(special.bdtrc(count - 1, BLOCKS, min(len(blocks[0]) * probability, 1)))

    if impossible := _impossible(label, scores, exact, ess):
        yield result("support", impossible, 0)
    for sign in (-1, 1) if np.isinf(ess) else ():
        peaks = sign * np.sort([(sign * block).max() for block in blocks])[[-1, -SEVERAL]]
        tails = _tail(exact, peaks - sign * _slack(scores, peaks), sign)
        first, several = (
            f"{'down' if sign < 0 else 'up'} to {peak:.6g}, where its exact tail holds "
            f"{f'{tail:.0e}' if tail > 1e-15 else 'less than 1e-15'}; is warm-up left in?"
            for peak, tail in zip(peaks, tails, strict=True)
        )
        yield result("extreme", f"the draws of {label} reach {first}", len(x) * tails[0])
        if layout.plain:
            claim = f"the draws of {label} repeatedly reach {several}"
            yield result("extreme", claim, in_blocks(SEVERAL, tails[1]))
    values, counts = np.unique(x, return_counts=True)
    top = int(counts.argmax())
    if scores.discrete or not layout.plain or counts[top] < max(LEAST_SPIKE, len(x) / 1000):
        return
    # A rejected proposal repeats a value in one place. A spike is met all through the run.
    if (visits := sum(values[top] in block for block in blocks)) >= BLOCKS / 2:
        neighbours = np.r_[-np.inf, values, np.inf][[top, top + 2]]
        with np.errstate(all="ignore"):
            room = float(np.ptp(exact.cdf(neighbours))) + KNOWN_TAIL / ess
        claim = f"{counts[top] / len(x):.2%} of the draws of {label} are exactly {values[top]:.6g}"
        yield result("spike", claim, len(values) * in_blocks(visits, room))


def _slack(scores: Scores, x: Array) -> Array:
    """Rounding, and a few more steps of the float type for the arithmetic that made the draw."""
    arithmetic = 3 * np.spacing(abs(x).astype(scores.draws.dtype))
    if scores.discrete:  # whose own even steps are no rounding
        return np.asarray(scores.rounding.format_error(x) + arithmetic + ARITHMETIC * abs(x))
    return np.asarray(scores.rounding.error(x) + arithmetic)


def _tail(exact: Distribution, x: Array, sign: int) -> Array:
    """The probability beyond x: from `sf` where there is one, since 1 − cdf rounds to 0."""
    with np.errstate(all="ignore"):
        if sign < 0:
            return np.asarray(exact.cdf(x))
        # A mixture always has the method, though its parts may not.
        sf = None if isinstance(exact, MixtureDistribution) else getattr(exact, "sf", None)
        return np.asarray(sf(x) if sf else 1 - exact.cdf(x))


def _impossible(label: str, scores: Scores, exact: Distribution, ess: float) -> str:
    """One draw outside the support settles the matter, however few there are."""
    lower, upper = exact.support()
    x = scores.draws[(scores.draws < lower) | (scores.draws > upper)].astype(float)
    if outside := int((np.maximum(lower - x, x - upper) > _slack(scores, x)).sum()):
        return f"{outside:,} draws of {label} lie outside its range, {lower:g} to {upper:g}"
    if scores.impossible and np.isinf(ess):  # weighted points can miss a rare value
        return f"{scores.impossible:,} draws of {label} have values that it cannot take"
    return ""


def beyond_reference(label: str, draws: Array, exact: Distribution, ess: float) -> str:
    """Name a draw too far out for weighted points either to rule out or to vouch for.

    Their tail is carried on as a power law, which is generous, to a chance of 1 in 100,000 a run.
    """
    known = min(KNOWN_TAIL / ess, 0.01)
    median = exact.ppf(0.5)
    for sign, peak in ((-1, float(draws.min())), (1, float(draws.max()))):
        near, far = abs(exact.ppf(0.5 + sign * (0.5 - known * np.array([10, 1]))) - median)
        decades = np.log10(known * draws.size / 1e-5)
        distance = sign * (peak - median)
        if 0 < near < far < distance and np.log(distance / far) > decades * np.log(far / near):
            return (
                f"a draw of {label} is {peak:.6g}, far beyond the tail that the reference knows; "
                "drop any warm-up that was left in"
            )
    return ""
