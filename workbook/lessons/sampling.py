"""NUTS as a chapter's second route."""

from typing import Any

from arviz_stats.base import array_stats
from numpy.random import Generator
from numpy.typing import ArrayLike

from bayesbook.analytic.rows import Array, Rows
from bayesbook.api.comparing import Comparison, compare
from bayesbook.comparisons.verdict.judgement import Verdict
from bayesbook.lessons.checks import Check, estimated


def run_nuts(rng: Generator, scenario: str, data: object, **options: Any) -> Comparison:
    """`bayesbook.compare`, seeded by the chapter."""
    if isinstance(data, Rows):
        data = dict(zip(data.columns, data.x.T, strict=True), y=data.y)
        options["y"] = "y"
    return compare(scenario, data, seed=int(rng.integers(2**31)), **options)


def agrees(claim: str, comparison: Comparison) -> Check:
    """NUTS, which never sees the exact answer, arrives at it. `inconclusive` is not enough."""
    return judged(claim, comparison, "agree")


def judged(claim: str, comparison: Comparison, *expected: Verdict) -> Check:
    """The verdict is one of those expected."""
    finding = f"The verdict is “{comparison.verdict}”: {comparison.reason}."
    return Check(claim, comparison.verdict in expected, finding)


def mean_matches(claim: str, expected: ArrayLike, draws: Array, by: str = "NUTS") -> Check:
    """Draws (chain, draw) average to the expected value, allowing for their autocorrelation."""
    error = array_stats.mcse(draws, method="mean")
    return estimated(claim, expected, draws.mean(), error, by)
