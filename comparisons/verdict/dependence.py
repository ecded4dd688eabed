"""The tests of how several unknowns move together, which right marginals do not settle.

Each statistic is averaged over the draws and over points of the exact joint posterior:

- for each pair, the correlations between their ranks and their distances from the median;
- for each unknown, the correlation of its rank with all the others' distances together, as when
  sigma sets the spread of every weight;
- for groups of discrete unknowns, and for all unknowns if they are few, the mass of sets of joint
  states, such as those of odd parity or alternate octants;
- for each unknown, the location and spread of its conditional residual, which is what the earlier
  ones leave unexplained. To these a correlation of 0.999 and one of 0.9999 look very different.
"""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from itertools import chain

import numpy as np
from scipy import linalg, special

from bayesbook.analytic.linear.qr import triangle
from bayesbook.analytic.posterior import Posterior
from bayesbook.analytic.rows import Array
from bayesbook.comparisons.verdict.autocorrelation import Layout
from bayesbook.comparisons.verdict.correlations import compare_correlations
from bayesbook.comparisons.verdict.interactions import STATE_BITS
from bayesbook.comparisons.verdict.joint_states import compare_states
from bayesbook.comparisons.verdict.marginals import TestResult
from bayesbook.comparisons.verdict.normal_scores import ARITHMETIC, Scores
from bayesbook.comparisons.verdict.ranks import KNOT_SCORES, SMALLEST_KNOT
from bayesbook.comparisons.verdict.rounding import Rounding
from bayesbook.comparisons.verdict.two_samples import Both, TwoSamples

MOST_CELLS, MOST_POINTS, LEAST_POINTS = 2**23, 2**18, 20_000
WORST_ROUNDING = 0.05  # of a conditional residual's sd, above which it is not tested


def of_dependence(
    unknowns: Mapping[str, Scores],
    exact: Posterior,
    layout: Layout,
    rng: np.random.Generator,
    alpha: float,
) -> list[TestResult]:
    """Return the joint tests of `unknowns`. The kinds of statistic share `alpha` equally."""
    if exact.restricted and len(factors := exact.factors(unknowns)) == 1:
        exact = factors[0]  # its points omit the unknowns that are not tested
    most = int(np.clip(MOST_CELLS // len(unknowns), LEAST_POINTS, MOST_POINTS))
    points = exact.points(rng, int(np.clip(2 * np.prod(layout.shape), LEAST_POINTS, most)))
    chosen = rng.permutation(len(points.weights))[:most]
    if are_draws := exact.reference == "draws":  # in order, so that their halves are independent
        chosen.sort()
    labels = [
        label
        for label in unknowns
        if np.ptp(x := points.values[label][chosen]) > ARITHMETIC * abs(x[0])
    ]
    if len(labels) < 2:
        return []
    samples = TwoSamples(labels, layout, points.weights[chosen], exact.ess)
    ours = [unknowns[label].draws.ravel() for label in labels]
    theirs = [_rounded_like(unknowns[k], points.values[k][chosen].astype(float)) for k in labels]
    rounding = [
        np.median(unknowns[label].rounding.error(x[:: len(x) // 100 + 1].astype(float)))
        for label, x in zip(labels, ours, strict=True)
    ]
    if are_draws:
        rounding = [
            max(error, np.median(Rounding.of(x[None]).error(x)))
            for error, x in zip(rounding, theirs, strict=True)
        ]
    discrete = [index for index, label in enumerate(labels) if unknowns[label].discrete]
    state_sets = [discrete] if len(discrete) > 1 else []
    rounding_errors = {}
    if len(discrete) < len(labels) <= STATE_BITS:
        state_sets.append(list(range(len(labels))))
        rounding_errors = {
            index: np.maximum(
                unknowns[label].rounding.error(ours[index].astype(float)), rounding[index]
            )
            for index, label in enumerate(labels)
            if index not in discrete
        }
    kind_count = 6 + len(state_sets)
    state_tests = [
        compare_states(samples, ours, theirs, indices, rounding_errors, alpha / kind_count)
        for indices in state_sets
    ]
    return [
        *compare_correlations(samples, ours, theirs, alpha / kind_count),
        *chain.from_iterable(state_tests),
        *_compare_residuals(samples, ours, theirs, np.array(rounding), alpha / kind_count),
    ]


def _rounded_like(scores: Scores, x: Array) -> Array:
    """Exact points, each moved to the stored value that it would have been rounded to."""
    if scores.rounding_step < 0.001:
        return x
    stored = np.unique(scores.draws).astype(float)
    nearest = stored[np.searchsorted(stored[:-1] / 2 + stored[1:] / 2, x)]
    return np.where(abs(nearest - x) <= scores.rounding.error(nearest), nearest, x)


def _compare_residuals(
    samples: TwoSamples, ours: list[Array], theirs: list[Array], rounding: Array, alpha: float
) -> Iterator[TestResult]:
    # A regression flatters the points that it was fitted to, by k / ess. Where that would
    # show, one half of the points is fitted and the other half compared.
    half = len(samples.weights) // 2 if len(ours) > np.sqrt(samples.ess) / 4 else None
    fitted, compared = slice(half), slice(half, None)
    weights = samples.weights[fitted] / samples.weights[fitted].sum()
    centres = np.array([x[fitted] @ weights for x in theirs])
    r = triangle((_centred(theirs, centres, fitted) * np.sqrt(weights)).T)
    # An unknown that the earlier ones determine has no residual, and explains nothing more.
    least = np.maximum(rounding / WORST_ROUNDING, 1e-10 * abs(r).max(axis=0))
    if len(free := np.flatnonzero(np.diag(r) > least)) < 2:
        return
    whiten = np.zeros((len(free), len(r)))
    whiten[:, free] = linalg.solve_triangular(triangle(r[:, free]), np.eye(len(free))).T
    kept = 1 + np.flatnonzero(abs(whiten[1:]) @ rounding < WORST_ROUNDING)
    ess = samples.reference_ess / (2 if half else 1)
    test = replace(samples, raw_weights=samples.weights[compared], reference_ess=ess)
    a = whiten[kept] @ _centred(ours, centres, slice(None))
    b = whiten[kept] @ _centred(theirs, centres, compared)
    for j, sampled, exact in zip(free[kept], a, b, strict=True):
        # Where mass piles up at a bound, the last digits would set the residuals' ranks.
        x, y = _map_to_scores(test, sampled.round(9), exact.round(9))
        given = ", ".join(samples.labels[:j]) if j < 4 else "the unknowns before it"
        labels, level = (samples.labels[j],), alpha / len(kept)
        subject = f"given {given}, {samples.labels[j]}"
        mean, exact_mean, error = test.compare_means((x, y), level)
        claim = f"{subject} is off by {mean - exact_mean:.2g} sd"
        yield TestResult.normal("residual", labels, claim, mean - exact_mean, error, level)
        mean, exact_mean, error = test.compare_means((abs(x), abs(y)), level)
        claim = f"{subject} has {mean / (exact_mean or 1):.3g} times its exact spread"
        yield TestResult.normal("residual", labels, claim, mean - exact_mean, error, level)


def _map_to_scores(samples: TwoSamples, ours: Array, theirs: Array) -> Both:
    """Both samples through one continuous map, from the exact quantiles to normal scores."""
    rising = theirs[order := np.argsort(theirs)]
    places = np.searchsorted(np.cumsum(samples.weights[order])[:-1], special.ndtr(KNOT_SCORES))
    knots = rising[places]
    knots, tie = np.unique(knots * (abs(knots) > SMALLEST_KNOT), return_inverse=True)
    heights = np.bincount(tie, KNOT_SCORES) / np.bincount(tie)
    exact = np.empty(len(theirs))
    exact[order] = np.interp(rising, knots, heights)  # several times as fast as out of order
    return np.interp(ours, knots, heights), exact


def _centred(rows: list[Array], centres: Array, part: slice) -> Array:
    table = np.array([row[part] for row in rows], dtype=float)
    table -= centres[:, None]
    return table
