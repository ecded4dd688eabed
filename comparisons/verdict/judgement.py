"""Do these draws come from this posterior? An answer whose error rates are known."""

import zlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Literal

import numpy as np

from bayesbook.analytic.posterior import MOST_SHOWN, Posterior
from bayesbook.analytic.priors.distributions import Distribution
from bayesbook.analytic.rows import Array
from bayesbook.analytic.solvers.weighted import Atoms
from bayesbook.analytic.threads import in_background
from bayesbook.comparisons.verdict import diagnostics
from bayesbook.comparisons.verdict.autocorrelation import Layout, describe_layout
from bayesbook.comparisons.verdict.confinement import is_frozen
from bayesbook.comparisons.verdict.coverage import (
    describe_untested,
    list_joint_parts,
    select_joint_labels,
)
from bayesbook.comparisons.verdict.dependence import of_dependence
from bayesbook.comparisons.verdict.draws import Draws
from bayesbook.comparisons.verdict.extremes import beyond_reference, of_extremes
from bayesbook.comparisons.verdict.marginals import (
    TestResult,
    moment_errors,
    of_marginal,
    of_probability,
)
from bayesbook.comparisons.verdict.mixing import describe_joint_difference
from bayesbook.comparisons.verdict.modes import missed_modes
from bayesbook.comparisons.verdict.normal_scores import ARITHMETIC, Scores, normal_scores

type Verdict = Literal["agree", "disagree", "inconclusive"]

FALSE_ALARMS = 0.001
SPENT = 0.8 * FALSE_ALARMS  # the rest allows for effective sample sizes being estimates
DEPENDENCE_SHARE = 0.3
EXTREMES_SHARE = 0.1  # of each unknown's share
AUDITED = 2000
WORST_ROUNDING_STEP = 0.25
SCATTERED = 0.2  # the share of the distinct values that may recur at a distance
SHUFFLED = (
    "values repeat at a distance, so the draws were shuffled or resampled, which hides their "
    "correlation; pass them in the order of drawing, with any weights"
)
PLAINEST_FIRST = (
    {"location", "spread", "probability"},
    {"support"},
    {"extreme", "spike"},
    {"quantile"},
    {"pair"},
    {"states"},
    {"residual"},
)


@dataclass(frozen=True)
class Judgement:
    """The verdict, its reason in a sentence, ArviZ's summary, and every test that was made."""

    verdict: Verdict
    reason: str
    summary: diagnostics.Summary
    findings: Sequence[TestResult] = ()
    power: dict[str, float] | None = None
    """With `agree`: the shift in sds, and the relative error in an sd, that would be caught."""

    def shown(self, exact: Posterior, draws: Draws, most: int = MOST_SHOWN) -> list[str]:
        """The labels that tell most, starting with those that fail a test or mix worst."""
        suspects = [
            label for each in ranked([f for f in self.findings if f.alarm]) for label in each.labels
        ]
        if self.verdict == "inconclusive":
            suspects += sorted(
                self.summary, key=lambda k: np.nan_to_num(self.summary[k]["ess_bulk"], nan=np.inf)
            )[:3]
        tested = {label: each for label, each in exact.marginals.items() if label in draws.values}
        return [
            k
            for k in replace(exact, marginals=tested).most_telling(suspects, most)
            if k in draws.values
        ]


def judge(
    draws: Draws,
    exact: Posterior,
    interval_probability: float = diagnostics.DEFAULT_INTERVAL_PROBABILITY,
) -> Judgement:
    """Test the draws of each label against the posterior, all at 0.1% false alarms together.

    `interval_probability` sets the quantiles of the summary's `ess_tail`, and never the verdict.
    """
    draws = replace(
        draws, values={k: _snapped(x, exact.marginals.get(k)) for k, x in draws.values.items()}
    )
    # What is derived mixes as well as its unknowns do, even where it seldom changes its value.
    own = replace(draws, values={k: x for k, x in draws.values.items() if k not in exact.derived})
    summarise = partial(diagnostics.summarise, interval_probability=interval_probability)
    with in_background(summarise, draws.values.values()) as summaries:
        cause = diagnostics.unusable(draws)
        failure = cause or exact.failure or _missed_by_reference(draws, exact)
        tested = None if failure else _tested(draws, own, exact)
        summary = dict(zip(draws.values, summaries, strict=True))
    if cause:
        return Judgement("inconclusive", cause, summary)
    faults = diagnostics.faults(
        own, {k: summary[k] for k in own.values}, _may_be_constant(summary, exact)
    )
    if not tested:
        remedy = "this says nothing against the sampler, which `bayesbook calibrate` can still test"
        reason = f"there is no reference to compare with: {failure}; {remedy}"
        return Judgement("inconclusive", ". Also, ".join([reason, *faults]), summary)
    scores, layout, shuffled, findings = tested
    step = max((each.rounding_step for each in scores.values()), default=0.0)
    alarms = ranked([finding for finding in findings if finding.alarm])
    faults = faults or _too_correlated(own, scores, layout)
    if not faults:
        joint_labels = select_joint_labels(own.values, exact)
        faults = describe_joint_difference(own.matched(joint_labels).values, layout)
    if alarms and shuffled:
        faults.append(SHUFFLED)
    # Chains that diverge can be stuck, which looks like a faulty layout too.
    if faults and not (layout.plain or draws.divergences) and draws.ess == np.inf:
        faults = [*describe_layout([*own.values.values()]), *faults]
    # The few values of chains that never move can lie on a grid by chance.
    if step > WORST_ROUNDING_STEP and not (faults and any(map(is_frozen, own.values.values()))):
        faults.append(f"the draws are rounded to steps of {step:.1g} sd; store more digits")
    if not np.isfinite([finding.p_value for finding in findings]).all():
        faults.append("a test could not be computed; check the reference's CDF at the draws")
    if not alarms:
        sizes = {k: ess for k in scores if np.isfinite(ess := exact.precision(k).ess)}
        far = (beyond_reference(k, draws.values[k], exact.marginals[k], sizes[k]) for k in sizes)
        faults += [*filter(None, far)][:1]
    suspects = {label: draws.values[label] for each in alarms for label in each.labels}
    missed = missed_modes(suspects, exact.marginals)
    if faults:
        hint = [missed or f"it looks as if {alarms[0].claim}"] if alarms else []
        return Judgement("inconclusive", ". Also, ".join(faults + hint), summary, findings)
    if alarms:
        return Judgement(
            "disagree", "; ".join(filter(None, [missed, str(alarms[0])])), summary, findings
        )
    errors = [moment_errors(x, exact.marginals[k]) for k, x in own.values.items() if k in scores]
    name = "the reference draws" if exact.reference == "draws" else "the exact posterior"
    agreement = _agreement(summary, findings, step, errors, name)
    discrete = {label for label, each in scores.items() if each.discrete}
    untested = describe_untested([k for k in own.values if k in scores], discrete, exact)
    return replace(agreement, reason="; ".join([agreement.reason, *untested]))


def _tested(
    draws: Draws, own: Draws, exact: Posterior
) -> tuple[dict[str, Scores], Layout, bool, list[TestResult]]:
    """The draws' normal scores, their layout, whether they were shuffled, and every test."""
    first = np.ascontiguousarray(next(iter(draws.values.values())))
    rng = np.random.default_rng(zlib.crc32(first.tobytes()))  # the same draws, the same verdict
    layout = Layout.of(list(own.values.values()))
    scores = {
        label: normal_scores(values, exact.marginals[label], exact.precision(label).ess, rng)
        for label, values in draws.values.items()
        if label in exact.marginals
    }
    if_shuffled = _ess_if_shuffled(scores) if layout.plain else np.inf
    layout = replace(layout, most_ess=min(draws.ess, if_shuffled))
    return scores, layout, if_shuffled < np.inf, _test(draws, scores, exact, layout, rng)


def _snapped(draws: Array, exact: Distribution | None) -> Array:
    """The draws of a constant, without the noise of their arithmetic."""
    if isinstance(exact, Atoms) and len(exact.values) == 1:
        close = np.isclose(draws, exact.values[0], rtol=1e-6, atol=1e-9)
        return np.where(close, exact.values[0], draws)
    return draws


def _may_be_constant(summary: diagnostics.Summary, exact: Posterior) -> set[str]:
    """The probabilities, and the constant unknowns that do have one value 98% of the time."""
    constant = [label for label in exact.marginals if summary.get(label, {}).get("sd") == 0]
    ends = {label: exact.marginals[label].ppf(np.array([0.01, 0.99])) for label in constant}
    return {*exact.means, *(k for k, (a, b) in ends.items() if b - a <= ARITHMETIC * abs(a))}


def _too_correlated(draws: Draws, scores: Mapping[str, Scores], layout: Layout) -> list[str]:
    """ArviZ's ESS misses correlation at long lags. Ours is cautious, so half as much will do."""
    for label, values in draws.values.items():
        ess = layout.ess(scores[label].values if label in scores else values, FALSE_ALARMS)
        if ess < diagnostics.LEAST_ESS / 2:
            return [
                f"{label} has only {ess:.0f} effective draws once correlation at long lags and "
                "across chains is counted; take more draws"
            ]
    return []


def _ess_if_shuffled(scores: Mapping[str, Scores]) -> float:
    """A chain repeats a value only in a row. If repeats are scattered, they bound the ESS."""
    fine = [
        s.draws for s in scores.values() if not s.discrete and s.rounding_step * s.draws.size < 0.1
    ]
    ess = 0.0 if fine else np.inf
    for x in map(np.ravel, fine):
        visits = np.unique_counts(x[np.r_[True, x[1:] != x[:-1]]]).counts
        if (visits > 1).mean() <= SCATTERED or len(visits) < len(x) / 20:  # or a few atoms
            return np.inf
        ess = max(ess, len(x) ** 2 / (np.unique_counts(x).counts ** 2).sum())
    return ess


def _missed_by_reference(draws: Draws, exact: Posterior) -> str:
    """Draws that found a mode which importance sampling did not are not the ones at fault."""
    step = max(np.prod(draws.shape) // AUDITED, 1)
    share = exact.unseen({k: v.ravel()[::step].astype(float) for k, v in draws.values.items()})
    missed = f"importance sampling missed a mode that holds {share:.1%} of the draws"
    return missed if share > 2 / AUDITED else ""


def _test(
    draws: Draws,
    scores: Mapping[str, Scores],
    exact: Posterior,
    layout: Layout,
    rng: np.random.Generator,
) -> list[TestResult]:
    """Every test, with `SPENT` divided among them."""
    findings, left = [], SPENT
    parts = list_joint_parts([label for label in scores if label not in exact.derived], exact)
    for labels, part in parts:
        share = DEPENDENCE_SHARE * SPENT / len(parts)
        findings += of_dependence({k: scores[k] for k in labels}, part, layout, rng, share)
        left -= share
    alpha = left / len(draws.values)
    for label, values in draws.values.items():
        if label in scores:
            unknown = (
                label,
                scores[label],
                exact.marginals[label],
                exact.precision(label).ess,
                layout,
            )
            findings += of_marginal(*unknown, (1 - EXTREMES_SHARE) * alpha)
            findings += of_extremes(*unknown, EXTREMES_SHARE * alpha)
        else:
            findings.append(of_probability(label, values, exact.means[label], layout, alpha))
    return findings


def ranked(alarms: list[TestResult]) -> list[TestResult]:
    def order(finding: TestResult) -> tuple[int, float]:
        plainness = [finding.kind in kinds for kinds in PLAINEST_FIRST].index(True)
        return plainness, -np.nan_to_num(finding.standard_errors)

    return sorted(alarms, key=order)


def _agreement(
    summary: diagnostics.Summary,
    findings: Sequence[TestResult],
    rounding_step: float,
    errors: Sequence[tuple[float, float]],
    reference: str,
) -> Judgement:
    def detectable(kind: str) -> float:
        return max(each.detectable for each in findings if each.kind == kind)

    if not errors:
        power = {"probability": detectable("probability")}
        claim = f"an error of {power['probability']:.2g} in a probability"
    else:
        # A heavy tail lets a few right draws move a mean or an sd further than the scores show,
        # and an error that this very run let pass is not one that it would have caught.
        shift, sd_error = np.abs(errors).max(axis=0).tolist()
        power = {
            "shift": max(detectable("location") + rounding_step, shift),
            "sd_error": max(detectable("spread") + rounding_step / 2, sd_error),
        }
        claim = (
            f"a shift of {power['shift']:.2g} sd or an error of {power['sd_error']:.1%} in an sd"
        )
    reason = f"the draws match {reference}, and this run would have caught {claim}"
    return Judgement("agree", reason, summary, findings, power)
