"""`compare`: draws from NUTS against the exact posterior, with a verdict."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, TypedDict, Unpack

import xarray as xr

from bayesbook.analytic.errors import InputError
from bayesbook.analytic.posterior import Posterior
from bayesbook.analytic.priors.distributions import IntervalKind
from bayesbook.analytic.unknowns import Values
from bayesbook.analytic.wording import worded
from bayesbook.api import idata as extra
from bayesbook.api import saved
from bayesbook.api.answer import Answer
from bayesbook.api.explaining import density_causes
from bayesbook.api.inputs import Subject
from bayesbook.api.reading import Inputs
from bayesbook.api.result import Interval, Result, exact_statistics, jsonable
from bayesbook.api.solving import Exact, answer
from bayesbook.comparisons.causes.mistakes import Cause
from bayesbook.comparisons.causes.search import find_causes
from bayesbook.comparisons.predictive_check import PredictiveCheck
from bayesbook.comparisons.verdict.diagnostics import LIMIT_ESS_KEY, sampled_interval
from bayesbook.comparisons.verdict.draws import Draws, Trace
from bayesbook.comparisons.verdict.judgement import Judgement, Verdict, judge, ranked
from bayesbook.comparisons.verdict.matching import match
from bayesbook.models.sampler.settings import Advance, Settings

if TYPE_CHECKING:
    import pandas as pd
    import pymc as pm
    from matplotlib.figure import Figure

WHAT_WAS_TESTED = (
    "This tests the sampler against the model's own density, not whether it is the model you meant"
)
DENSITIES_DIFFER = "the model's log density differs from the reference's"


def compare(
    scenario: Subject,
    data: object = None,
    *,
    draws: int = Settings.draws,
    chains: int = Settings.chains,
    tune: int = Settings.tune,
    seed: int = Settings.seed,
    target_accept: float | None = None,
    prob: float = 0.95,
    interval: IntervalKind = "eti",
    groups: bool = False,
    plain: bool = False,
    time_limit: float | None = None,
    **inputs: Unpack[Inputs],
) -> Comparison:
    """Solve a scenario or a model exactly and with NUTS, and say whether the two agree.

    The data and priors are given as to `exact`. With `groups`, the trace also gets what `az.loo`,
    `az.psense_summary` and the predictive plots need. With `plain`, the textbook model is sampled
    by `pm.sample`.
    """
    settings = Settings(draws, chains, tune, seed, target_accept, plain=plain)
    shown = Interval(prob, interval)
    exact = answer(scenario, data, shown, time_limit, settings=settings, groups=groups, **inputs)
    return sampled(exact, settings, groups)


def sampled(
    exact: Answer, settings: Settings, groups: bool = False, advance: Advance | None = None
) -> Comparison:
    """Sample the problem that `exact` solved, and judge the draws."""
    idata, sampler = exact.run_sampler(settings, advance)
    labels = question(exact.posterior, exact) if settings.plain else exact.labels
    found = match(Trace.of(idata), labels, exact.posterior.variables)
    result = judged(idata, found.draws, exact.posterior, exact, sampler)
    for name, derived in result.draws.values.items():
        if name not in found.draws.values:
            idata["posterior"][name] = xr.Variable(("chain", "draw"), derived)
    if groups and isinstance(exact, Exact):
        extra.add_groups(idata, exact.posed, exact.earlier, result.values, settings.seed)
    facts = {"format": saved.FORMAT, "scenario": exact.name}
    facts |= {
        "priors": json.dumps(exact.priors),
        "verdict": result.verdict,
        "reason": result.reason,
    }
    idata.attrs.update(facts)
    return result


def question(posterior: Posterior, exact: Answer | None) -> list[str]:
    """Where only means are the question, the other marginals belong to our way of sampling it."""
    return [*posterior.means] or (exact.labels if exact else [*posterior.marginals])


def judged(
    idata: xr.DataTree, draws: Draws, posterior: Posterior, exact: Answer | None, sampler: str
) -> Comparison:
    interval = exact.interval if exact else Interval()
    if exact:
        draws = replace(draws, values={**draws.values, **exact.derived_from(draws.values)})
    judgement = judge(draws, posterior, interval.probability)
    if exact and not isinstance(exact, Exact) and judgement.verdict != "inconclusive":
        judgement = replace(judgement, reason=f"{judgement.reason}. {WHAT_WAS_TESTED}")
    return Comparison(idata, draws, posterior, judgement, exact, interval, sampler)


class Finding(TypedDict):
    """A test that failed."""

    kind: str
    unknowns: list[str]
    text: str
    p_value: float


@dataclass(frozen=True, eq=False, repr=False)
class Comparison(Result):
    """A verdict, with the draws and the reference that it rests on."""

    idata: xr.DataTree
    draws: Draws
    posterior: Posterior
    judgement: Judgement
    exact: Answer | None
    interval: Interval
    sampler: str
    matched: Mapping[str, str] = field(default_factory=dict)
    """What stood for each unknown in the trace, where that is not its own label."""
    trace_notes: Sequence[str] = ()
    against: str = ""
    """The name of a reference that is no result of `exact`."""
    density_causes: Sequence[Cause] | None = None
    """How the sampled model's density differs from the reference's, if the two were compared."""

    def with_density_of(self, model: "pm.Model") -> Comparison:
        """With the model that was sampled held against the reference, which needs no draws."""
        if not self.exact:
            return self
        causes = density_causes(model, self.idata, self.matched, self.exact)
        if not causes:
            return replace(self, density_causes=causes)
        reason = {
            "agree": f"{DENSITIES_DIFFER}, though by too little for these draws to show",
            "disagree": f"{self.reason}. Also, {DENSITIES_DIFFER}",
            "inconclusive": f"{DENSITIES_DIFFER}. Also, {self.reason}",
        }[self.verdict].replace(f". {WHAT_WAS_TESTED}", "")
        judgement = replace(self.judgement, verdict="disagree", reason=reason, power=None)
        return replace(self, judgement=judgement, density_causes=causes)

    @property
    def findings(self) -> list[Finding]:
        """Every test that failed, the plainest first."""
        failed = ranked([each for each in self.judgement.findings if each.alarm])
        found = [
            Finding(kind=f.kind, unknowns=[*f.labels], text=str(f), p_value=float(f.p_value))
            for f in failed
        ]
        if causes := self.density_causes:
            unknowns = [*dict.fromkeys(filter(None, (each["unknown"] for each in causes)))]
            found.append(
                Finding(kind="density", unknowns=unknowns, text=DENSITIES_DIFFER, p_value=0)
            )
        return found

    @cached_property
    def causes(self) -> list[Cause]:
        """The known mistakes that explain a disagreement, best first, sought on first use."""
        if self.density_causes:
            return [*self.density_causes]
        terms = self.exact.terms if self.exact else None
        if self.density_causes is not None:  # the model is right, so only the sampler can be wrong
            terms = lambda budget: None  # noqa: E731
        return find_causes(self.draws, self.posterior, self.judgement, terms)

    @property
    def notes(self) -> tuple[str, ...]:
        return (*(self.exact.notes if self.exact else ()), *map(worded, self.trace_notes))

    @property
    def verdict(self) -> Verdict:
        return self.judgement.verdict

    @property
    def reason(self) -> str:
        return worded(self.judgement.reason)

    def __bool__(self) -> bool:
        return self.verdict == "agree"

    @cached_property
    def values(self) -> Values:
        """All chains' draws in one array for each label, with any summed-out unknown drawn."""
        flat = {label: values.ravel() for label, values in self.draws.values.items()}
        return self.exact.completed(flat) if self.exact else flat

    @cached_property
    def predictive_check(self) -> PredictiveCheck | None:
        """How well the model fits its data, of which the verdict says nothing."""
        return self.exact.predictive_check(self.values) if self.exact else None

    def predict(self, x: object = None) -> "pd.DataFrame":
        """A new outcome's mean, sd and interval at each row of `x`, exact beside sampled."""
        if not self.exact:
            raise InputError("prediction needs a scenario; check against a result of exact")
        return self.exact.predict(x, self.values)

    def plot(self) -> "Figure":
        from bayesbook.drawing.comparison import comparison_figure
        from bayesbook.drawing.solved import Sampled, Solved

        solved = self.exact.solved if self.exact else Solved(self.posterior)
        return comparison_figure(
            solved, Sampled(self.sampler, self.draws, self.judgement, self.values)
        )

    def to_dict(self) -> dict[str, Any]:
        facts = self.exact.to_dict() if self.exact else self._bare_reference()
        parameters = {}
        for label, values in self.draws.values.items():
            ends = sampled_interval(values, self.interval.probability, self.interval.kind)
            sampled = {**self.judgement.summary[label], "lower": ends[0], "upper": ends[1]}
            del sampled[LIMIT_ESS_KEY]
            exact = facts["parameters"].get(label, {}).get("exact")
            parameters[label] = {"exact": exact, "sampled": sampled}
        run = dict(zip(("chains", "draws"), self.draws.shape, strict=True))
        attrs = self.idata["posterior"].attrs if self.sampler != "sampled" else {}
        run |= {
            name: attrs[name] for name in ("tune", "thin", "seed", "target_accept") if name in attrs
        }
        verdict: dict[str, object] = {"verdict": self.verdict, "reason": self.reason}
        verdict |= {"power": self.judgement.power, "findings": self.findings, "causes": self.causes}
        sampling: dict[str, object] = {"sampler": self.sampler, **run}
        sampling["divergences"] = self.draws.divergences
        if self.sampler == "sampled":
            sampling |= {"matched": dict(self.matched), "notes": [*map(worded, self.trace_notes)]}
        facts |= {"notes": self.notes, "shown": self.judgement.shown(self.posterior, self.draws)}
        facts["predictive_check"] = self.predictive_check and self.predictive_check.to_dict()
        return dict(jsonable(facts | verdict | {"parameters": parameters, "sampling": sampling}))

    def _bare_reference(self) -> dict[str, Any]:
        statistics = exact_statistics(self.posterior, self.interval)
        parameters = {label: {"exact": row} for label, row in statistics.items()}
        facts = {"format": saved.FORMAT, "against": self.against or None}
        return facts | {"interval": asdict(self.interval), "parameters": parameters}
