"""Another set of draws as the reference. Its own Monte Carlo error counts in every test."""

from dataclasses import replace

import numpy as np

from bayesbook.analytic.bounds import REAL
from bayesbook.analytic.posterior import Points, Posterior
from bayesbook.analytic.priors.distributions import Distribution
from bayesbook.analytic.rows import Array
from bayesbook.analytic.solvers.weighted import Atoms, Weighted
from bayesbook.comparisons.verdict import diagnostics
from bayesbook.comparisons.verdict.autocorrelation import Layout, rank_scores
from bayesbook.comparisons.verdict.coverage import MAX_JOINT_UNKNOWNS
from bayesbook.comparisons.verdict.draws import Draws
from bayesbook.comparisons.verdict.judgement import FALSE_ALARMS, WORST_ROUNDING_STEP
from bayesbook.comparisons.verdict.mixing import describe_joint_difference
from bayesbook.comparisons.verdict.rounding import LEAST_DISTINCT, Rounding

TAIL = 1.645  # the normal score beyond which 5% lie


def as_posterior(draws: Draws) -> Posterior:
    """The draws must pass the diagnostics that those under test must, or there is no reference."""
    if cause := diagnostics.unusable(draws):
        return _unfit(cause)
    summary = {label: diagnostics.summarise(x) for label, x in draws.values.items()}
    constant = {label for label, row in summary.items() if row["sd"] == 0}
    if faults := diagnostics.faults(
        draws, summary, constant if summary.keys() - constant else set()
    ):
        return _unfit(faults[0])
    moving = [x for label, x in draws.values.items() if label not in constant]
    layout = replace(Layout.of(moving), most_ess=draws.ess)
    if (ess := min(_least_ess(x, layout) for x in moving)) < diagnostics.LEAST_ESS / 2:
        return _unfit(f"only {ess:.0f} are effective; take more")
    compared = draws.matched([*draws.values][:MAX_JOINT_UNKNOWNS])
    if differences := describe_joint_difference(compared.values, layout):
        return _unfit(differences[0])
    points = Points.equal({k: x.ravel().astype(float) for k, x in draws.values.items()})
    marginals: dict[str, Distribution] = {}
    rng = np.random.default_rng(0)
    for label, x in points.values.items():
        if (x == x.round()).all() or len(np.unique(x)) < LEAST_DISTINCT:
            marginals[label] = Atoms.of(x, points.weights)
            continue
        error = Rounding.of(draws.values[label]).error(x)
        if (step := 2 * np.median(error) / summary[label]["sd"]) > WORST_ROUNDING_STEP:
            return _unfit(f"{label} is rounded to steps of {step:.1g} sd; store more digits")
        spread_out = x + error * rng.uniform(-1, 1, len(x))  # over all that rounds to each value
        marginals[label] = Weighted.of(np.sort(spread_out), points.weights, REAL)
    return Posterior(
        marginals, joint=lambda rng, size: points, reference="draws", error=ess**-0.5, ess=ess
    )


def _unfit(cause: str) -> Posterior:
    return Posterior.none(f"among the reference draws, {cause}")


def _least_ess(draws: Array, layout: Layout) -> float:
    """Of the statistics that the tests use: location, spread, the median and both tails."""
    z = rank_scores(draws)
    return min(layout.ess(each, FALSE_ALARMS) for each in (z, z**2, z < 0, z < -TAIL, z > TAIL))
