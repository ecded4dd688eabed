"""The tests of one unknown: its location, its spread and its quantiles.

Each is measured in Monte Carlo standard errors, from the effective sample size of that very
statistic. A reference made of weighted points adds its own error.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import special

from bayesbook.analytic.priors.distributions import Distribution
from bayesbook.analytic.rows import Array
from bayesbook.comparisons.verdict.autocorrelation import Layout
from bayesbook.comparisons.verdict.normal_scores import ARITHMETIC, Scores
from bayesbook.comparisons.verdict.rounding import Rounding

TAILS = (0.25, 0.05, 0.01, 0.001)
LEAST_EXPECTED = 10  # effective draws in a tail, below which it is not tested
POWER = 0.95


@dataclass(frozen=True)
class TestResult:
    """One test. It raises an alarm if its p-value is below `alpha`, its share of false alarms."""

    kind: str
    labels: tuple[str, ...]
    """The unknowns that it is about."""
    claim: str
    difference: float
    """NaN, like `standard_error`, for a test of a few single draws."""
    standard_error: float
    p_value: float
    alpha: float

    @classmethod
    def normal(
        cls,
        kind: str,
        labels: tuple[str, ...],
        claim: str,
        difference: float,
        error: float,
        alpha: float,
    ) -> Self:
        p_value = 2 * special.ndtr(-abs(difference) / error)
        return cls(kind, labels, claim, difference, error, p_value, alpha)

    @property
    def alarm(self) -> bool:
        return self.p_value < self.alpha

    @property
    def standard_errors(self) -> float:
        return abs(self.difference) / self.standard_error

    @property
    def detectable(self) -> float:
        """The smallest difference that this test catches 95% of the time."""
        return float((special.ndtri(POWER) - special.ndtri(self.alpha / 2)) * self.standard_error)

    def __str__(self) -> str:
        if np.isnan(self.difference):
            return self.claim
        return f"{self.claim}, {self.standard_errors:,.0f} standard errors"


def of_marginal(
    label: str,
    scores: Scores,
    exact: Distribution,
    reference_ess: float,
    layout: Layout,
    alpha: float,
) -> list[TestResult]:
    """Location, spread and all the quantiles together get a third of `alpha` each."""
    z, alpha = scores.values, alpha / 3
    shift, ratio = z.mean(), z.std()
    shift_size, spread_size = (
        _with(layout.ess(each, alpha), reference_ess) for each in (z, (z - shift) ** 2)
    )
    shift_words, spread_words = _in_words(label, moment_errors(scores.draws, exact), shift, ratio)
    shift_error, spread_error = max(ratio, 1) / shift_size**0.5, (2 * spread_size) ** -0.5
    # The variance of n independent standard normals is χ²(n)/n.
    below = special.chdtr(spread_size, spread_size * ratio**2)
    p_value = 2 * min(below, special.chdtrc(spread_size, spread_size * ratio**2))
    return [
        TestResult.normal("location", (label,), shift_words, shift, shift_error, alpha),
        TestResult("spread", (label,), spread_words, ratio - 1, spread_error, p_value, alpha),
        *_of_quantiles(label, z, reference_ess, layout, alpha / (2 * len(TAILS) + 1)),
    ]


def _with(ess: float, reference_ess: float) -> float:
    """Two errors' variances add, and each is one over a sample size."""
    return 1 / (1 / ess + 1 / reference_ess)


def moment_errors(draws: Array, exact: Distribution) -> tuple[float, float]:
    """The error of the draws' own mean in sds, and the relative error of their sd; else zeros."""
    with np.errstate(all="ignore"):
        mean, sd = np.float64(exact.mean()), exact.std()
        if not ARITHMETIC * abs(mean) < sd < np.inf:
            return 0.0, 0.0
        errors = (draws - mean) / sd
        return float(errors.mean()), float(errors.std() - 1)


def _in_words(
    label: str, moments: tuple[float, float], shift: float, ratio: float
) -> tuple[str, str]:
    """By mean and sd where those show the difference, and else by the scores' centre and spread."""
    centre, spread = "centre", "spread"
    if moments[0] * np.sign(shift) > abs(shift) / 2:
        centre, shift = "mean", moments[0]
    if moments[1] * np.sign(ratio - 1) > abs(ratio - 1) / 2:
        spread, ratio = "sd", 1 + moments[1]
    return (
        f"the {centre} of {label} is {abs(shift):.2g} sd too {'high' if shift > 0 else 'low'}",
        f"the {spread} of {label} is {abs(ratio - 1):.1%} too {'large' if ratio > 1 else 'small'}",
    )


def _of_quantiles(
    label: str, scores: Array, reference_ess: float, layout: Layout, alpha: float
) -> list[TestResult]:
    def beyond(side: str, tail: float, size: float) -> TestResult:
        quantile = tail if side == "below" else 1 - tail
        share = sides[side].mean()
        claim = (
            f"{share:.2%} of the draws of {label} lie {side} its exact "
            f"{100 * quantile:g}% point, not {100 * tail:g}%"
        )
        return _of_share("quantile", label, claim, share, tail, _with(size, reference_ess), alpha)

    sides = {"below": scores < 0}
    found = [beyond("below", 0.5, layout.ess(sides["below"], alpha))]
    for side, sign in (("below", 1), ("above", -1)):
        inner = np.inf
        for tail in TAILS:
            sides[side] = sign * scores < special.ndtri(tail)
            own = layout.ess(sides[side], alpha)
            # A tail that was seldom visited looks well mixed, so its inner neighbour caps its ESS.
            size, inner = min(own, inner), own
            if _with(size, reference_ess) * tail >= LEAST_EXPECTED:
                found.append(beyond(side, tail, size))
    return found


def _of_share(
    kind: str, label: str, claim: str, share: float, expected: float, size: float, alpha: float
) -> TestResult:
    """A binomial test on the effective number of draws."""
    hits = share * size
    at_most = special.betaincc(hits + 1, size - hits, expected) if share < 1 else 1
    at_least = special.betainc(hits, size - hits + 1, expected) if share > 0 else 1
    error = max(np.sqrt(expected * (1 - expected) / size), 1e-12)
    p_value = 2 * min(at_most, at_least)
    return TestResult(kind, (label,), claim, share - expected, error, p_value, alpha)


def of_probability(
    label: str, draws: Array, exact: float, layout: Layout, alpha: float
) -> TestResult:
    """The test of a quantity in [0, 1] of which only the mean is known."""
    mean, sd = draws.mean(dtype=float), draws.std(dtype=float)
    size = layout.ess((draws - mean) / sd, alpha) if sd else draws.size
    claim = f"the mean of {label} is {mean:.4g}, not {exact:.4g}"
    if np.isin(draws, (0, 1)).all():
        return _of_share("probability", label, claim, mean, exact, size, alpha)
    # A constant such as 0.5 is no evidence of coarse rounding.
    rounding = min(Rounding.of(draws).error(draws.astype(float)).mean(), max(sd, 5e-5))
    error = sd / size**0.5 + rounding + 100 * np.finfo(draws.dtype).eps
    return TestResult.normal("probability", (label,), claim, mean - exact, error, alpha)
