"""`calibrate`: is the model right on data sets from all over its prior?"""

import os
from collections.abc import Callable, Mapping
from concurrent.futures import BrokenExecutor, CancelledError, Executor
from contextlib import nullcontext
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, Unpack

import numpy as np

from bayesbook.analytic.errors import InputError
from bayesbook.analytic.priors.assignment import Names
from bayesbook.analytic.problem import Scenario
from bayesbook.analytic.wording import worded
from bayesbook.api import saved
from bayesbook.api.checkpoint import Checkpoint
from bayesbook.api.inputs import Posed, pose, refuse_with_model
from bayesbook.api.reading import Inputs
from bayesbook.api.result import jsonable
from bayesbook.comparisons.any_model.loading import is_model
from bayesbook.comparisons.calibration.judgement import RankJudgement
from bayesbook.comparisons.calibration.simulation import (
    Experiment,
    ModelSimulator,
    Simulate,
    Simulator,
)
from bayesbook.comparisons.calibration.uniformity import RANKS, coverage
from bayesbook.comparisons.calibration.workers import packed, this_machine
from bayesbook.comparisons.verdict.judgement import FALSE_ALARMS, Verdict
from bayesbook.files import require_writable
from bayesbook.models.sampler.settings import Advance, Settings, require_count

if TYPE_CHECKING:
    import pandas as pd
    import xarray as xr
    from matplotlib.figure import Figure

MOST_RUNS = 100_000
LEVELS = (50, 80, 90, 95)
FRESH_POOLS = 3
MOST_WORST = 20
SCOPES = {
    "model": "the model itself simulated the data, so this tests the sampler on it, not its code",
    "simulate": "the data came from simulate, so this tests the sampler and the model's code "
    "against that function",
}


class Subject(NamedTuple):
    """What is calibrated, with what the result says about it."""

    simulator: Simulator | ModelSimulator
    facts: Mapping[str, object]
    notes: tuple[str, ...]


def calibrate(
    scenario: object,
    data: object = None,
    *,
    runs: int = 1000,
    seed: int = Settings.seed,
    target_accept: float | None = None,
    simulate: Simulate | None = None,
    executor: Executor | None = None,
    checkpoint: str | os.PathLike[str] | None = None,
    advance: Advance = lambda done, total: None,
    **inputs: Unpack[Inputs],
) -> Calibration:
    """Simulation-based calibration: refit the model to `runs` data sets drawn from its prior.

    A scenario's data and priors are given as to `exact`, but only the data's size and predictors
    are used. A model of your own simulates its own data, unless `simulate(rng)` returns a truth
    and outcomes by the names of its variables, which tests the model's code too.

    The runs go to `executor`, or else to a process on each core, and the result depends on the seed
    alone. With a `checkpoint` folder, a call that was interrupted resumes when it is repeated.
    `advance(done, total)` is told of progress.
    """
    require_count("runs", runs, 1, MOST_RUNS)
    Settings(seed=seed, target_accept=target_accept)  # refuses a bad one before any worker starts
    if not is_model(scenario):
        known: Subject | None = _scenario(scenario, data, simulate, inputs)
    else:
        refuse_with_model(data=data, **inputs)
        # A worker of our own reads a file, so that this process need not import PyMC as well.
        in_worker = isinstance(scenario, str | os.PathLike) and not executor and simulate is None
        known = None if in_worker else _model(packed(scenario, simulate), simulate is None)
    if folder := Path(checkpoint) if checkpoint else None:
        require_writable(folder)

    def start(pool: Executor) -> tuple[Subject, Checkpoint]:
        subject = known or _model(pool.submit(packed, scenario, None).result(), from_file=True)
        experiment = Experiment(subject.simulator, int(seed), target_accept)
        return subject, Checkpoint(experiment, int(runs), folder)

    subject, done = _completed(start, int(runs), executor, advance)
    done.discard()
    judgement = RankJudgement(done.experiment.quantities, done.records)
    notes = tuple(map(worded, (*subject.notes, *done.notes)))
    return Calibration(subject, judgement, int(seed), done.resumed, notes)


def _model(simulator: ModelSimulator, from_file: bool) -> Subject:
    facts = {
        "scenario": simulator.name,
        "n": simulator.n,
        "data": {"file": simulator.file, "digest": simulator.digest},
        "priors": simulator.priors,
        "known": {},
        "simulator": "simulate" if simulator.is_own else "model",
    }
    note = f"The truths and the data come from the function simulate in {simulator.file}."
    return Subject(simulator, facts, (note,) if simulator.is_own and from_file else ())


def _scenario(scenario: object, data: object, simulate: Simulate | None, inputs: Inputs) -> Subject:
    if not isinstance(scenario, str | Scenario):
        raise InputError(
            f"cannot calibrate a {type(scenario).__name__}; give a scenario, a model or its file"
        )
    if simulate is not None:
        raise InputError("a scenario has its own simulator; drop simulate, or give a PyMC model")
    if inputs.get("prior_from") is not None:
        raise InputError("calibration draws from a stated prior; give --prior, not --prior-from")
    posed, notes = _with_proper_priors(pose(scenario, data, **inputs))
    priors = posed.problem.priors
    facts = {
        "scenario": posed.problem.scenario.name,
        "n": posed.n,
        "data": posed.batch.facts,
        "priors": priors.texts(free=True),
        "known": priors.known,
        "simulator": "scenario",
    }
    return Subject(
        Simulator(posed.problem.scenario, priors, posed.rows, posed.derived), facts, notes
    )


def _with_proper_priors(posed: Posed) -> tuple[Posed, tuple[str, ...]]:
    """Where a default prior is improper, the example's takes its place. And the notes to show."""
    priors = posed.problem.priors
    names, layers = Names(priors.unknowns), posed.layers
    improper = {label for label, prior in priors.items() if not prior.proper}
    taken = {
        name: prior
        for name, prior in posed.problem.scenario.example_priors.items()
        if improper & {*names.labels.get(name, ())}
    }
    posed = posed.under(taken, *layers)  # one that the user stated still comes last
    if not posed.problem.priors.free:
        raise InputError("every quantity is known, so there is nothing to rank; free one of them")
    posed.problem.priors.draw(np.random.default_rng(0), 1)  # refuses an improper one
    if not taken:
        return posed, posed.notes
    note = (
        f"Nothing can be drawn from an improper default prior, so for {', '.join(taken)} the "
        "built-in example's choice is used; state your own with --prior."
    )
    return posed, (*posed.notes, note)


def _completed(
    start: Callable[[Executor], tuple[Subject, Checkpoint]],
    runs: int,
    executor: Executor | None,
    advance: Advance,
) -> tuple[Subject, Checkpoint]:
    """One lost process breaks a whole pool, so a pool of our own is started again."""
    begun = None
    for _ in range(1 if executor else FRESH_POOLS):
        try:
            with nullcontext(executor) if executor else this_machine(runs) as pool:
                begun = begun or start(pool)
                begun[1].fill(pool, advance)
                return begun
        except (BrokenExecutor, CancelledError) as error:
            lost = error
    saved_runs = begun and begun[1].path
    remedy = "repeat the call to resume" if saved_runs else "give --out so that a repeat resumes"
    raise InputError(f"the workers were lost, perhaps for want of memory; {remedy}") from lost


@dataclass(frozen=True, eq=False, repr=False)
class Calibration:
    """A verdict, with the ranks that it rests on. `resumed` runs came from a checkpoint."""

    subject: Subject
    judgement: RankJudgement
    seed: int
    resumed: int
    notes: tuple[str, ...]

    @property
    def verdict(self) -> Verdict:
        return self.judgement.verdict

    @property
    def reason(self) -> str:
        scope = SCOPES.get(str(self.subject.facts["simulator"]))
        return worded(self.judgement.reason) + (
            f"; {scope}" if scope and not self.judgement.doubt else ""
        )

    @property
    def name(self) -> str:
        return self.subject.simulator.name

    def __bool__(self) -> bool:
        return self.verdict == "agree"

    @cached_property
    def idata(self) -> "xr.DataTree":
        """Each run is a draw. `prior_sbc`, which `az.plot_ecdf_pit` reads, has the ranks spread
        evenly over [0, 1]; `sample_stats` has them whole, with each run's number and ESS.
        """
        import xarray as xr

        ranked, dims = self.judgement.ranked[None], ("chain", "draw", "quantity")
        within = np.random.default_rng(self.seed).random(ranked["ranks"].shape)
        coords = {"chain": [0], "draw": ranked["run"][0], "quantity": [*self.judgement.quantities]}
        pit = {"pit": (dims, (ranked["ranks"] + within) / RANKS)}
        statistics = {"rank": (dims, ranked["ranks"]), "ess": (dims[:2], ranked["ess"])}
        facts = {"format": saved.FORMAT, "verdict": self.verdict, "reason": self.reason}
        groups = {
            "/": xr.Dataset(attrs=facts | {"scenario": self.name}),
            "prior_sbc": xr.Dataset(pit, coords),
            "sample_stats": xr.Dataset(statistics, coords),
        }
        return xr.DataTree.from_dict(groups)

    def summary(self) -> "pd.DataFrame":
        """One row a quantity: how often each central interval held the truth, and the tests."""
        import pandas as pd

        return pd.DataFrame.from_dict(self._rows(), orient="index").drop(columns="rank_counts")

    def _rows(self) -> dict[str, dict[str, Any]]:
        judgement = self.judgement
        return {
            quantity: {
                **{f"coverage{level}": coverage(ranks, level / 100) for level in LEVELS},
                **{f"{k}_z": test.standard_errors(ranks) for k, test in judgement.tests.items()},
                "alarms": sorted(a.test for a in judgement.alarms if a.quantity == quantity),
                "rank_counts": np.bincount(ranks, minlength=RANKS).tolist(),
            }
            for quantity, ranks in judgement.ranks.items()
            if len(ranks)
        }

    def plot(self) -> "Figure":
        from bayesbook.drawing.calibration import calibration_figure

        return calibration_figure(self.name, self.judgement, self.idata)

    def to_dict(self) -> dict[str, Any]:
        """What `--json` prints."""
        judgement = self.judgement
        facts = {
            "format": saved.FORMAT,
            **self.subject.facts,
            "seed": self.seed,
            "runs": len(judgement.records),
            "ranked": len(judgement.ranked),
            "resumed": self.resumed,
            "troubles": dict(judgement.troubles),
            "draws_kept": RANKS - 1,
            "false_alarm_rate": FALSE_ALARMS,
            "verdict": self.verdict,
            "reason": self.reason,
            "power": judgement.power,
            "quantities": self._rows(),
            "worst": judgement.worst_first[:MOST_WORST],
            "notes": self.notes,
        }
        return dict(jsonable(facts))

    def __repr__(self) -> str:
        from bayesbook.printing.calibration import as_text

        return as_text(self.to_dict())

    def _repr_html_(self) -> str:
        from bayesbook.printing.calibration import as_html

        return as_html(self.to_dict())
