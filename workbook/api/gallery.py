"""The planted bugs, each run on its scenario's built-in example and judged."""

from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from typing import Any

from bayesbook.analytic.errors import InputError, nearest
from bayesbook.api.calibrating import Calibration, calibrate
from bayesbook.api.checking import check
from bayesbook.api.comparing import Comparison
from bayesbook.api.result import jsonable
from bayesbook.api.solving import exact
from bayesbook.comparisons.calibration.workers import this_machine
from bayesbook.comparisons.planted_bugs import BUGS
from bayesbook.models.sampler.settings import Advance, Settings


@dataclass(frozen=True)
class Exhibit:
    """A bug's draws against the exact posterior, and the calibration of its model if asked for."""

    name: str
    comparison: Comparison
    calibration: Calibration | None

    def to_dict(self) -> dict[str, Any]:
        rows = self.comparison.judgement.summary.values()
        facts = {
            "name": self.name,
            "mistake": BUGS[self.name].mistake,
            "scenario": BUGS[self.name].host,
            "r_hat": max(row["r_hat"] for row in rows),
            "ess": min(min(row["ess_bulk"], row["ess_tail"]) for row in rows),
            "verdict": self.comparison.verdict,
            "reason": self.comparison.reason,
            "causes": self.comparison.causes,
        }
        if self.calibration is not None:
            facts["calibration"] = self.calibration.to_dict()
        return dict(jsonable(facts))


def exhibits(names: Sequence[str], seed: int, runs: int | None, advance: Advance) -> list[Exhibit]:
    """These bugs, or all of them. With `runs`, those that are faulty models are calibrated too."""
    if strangers := [name for name in names if name not in BUGS]:
        raise InputError(f"there is no bug called {strangers[0]}; {nearest(strangers[0], BUGS)}")
    found: list[Exhibit] = []
    with this_machine(runs) if runs and runs > 0 else nullcontext() as pool:
        for name in (chosen := dict.fromkeys(names or BUGS)):
            bug, ranked = BUGS[name], None
            if runs is not None and bug.model:
                ranked = calibrate(bug.scenario, runs=runs, seed=seed, executor=pool)
            reference = exact(bug.host, priors=bug.priors)
            draws = bug.sample(bug.problem(), Settings(seed=seed))
            found.append(Exhibit(name, check(draws, reference), ranked))
            advance(len(found), len(chosen))
    return found
