"""`dropout`: MC dropout against full Bayesian regression, on a table or in four experiments."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from numbers import Real
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
import xarray as xr
from threadpoolctl import threadpool_limits

from bayesbook import tables
from bayesbook.analytic.errors import InputError
from bayesbook.analytic.rows import Array
from bayesbook.analytic.wording import worded
from bayesbook.api.dropout_task import Task, load_regression_rows, validate_task
from bayesbook.api.result import jsonable
from bayesbook.api.saved import FORMAT
from bayesbook.comparisons.dropout import experiments
from bayesbook.comparisons.dropout.conclusions import conclusions
from bayesbook.comparisons.dropout.differences import leaders
from bayesbook.comparisons.dropout.experiments import Experiment
from bayesbook.comparisons.dropout.own_network import OwnPasses
from bayesbook.comparisons.mc_dropout import Contest, Plan, Stage, held_out, quietly
from bayesbook.comparisons.verdict.judgement import Judgement, Verdict
from bayesbook.models.sampler.settings import Settings, require_count
from bayesbook.printing import dropout as printing
from bayesbook.traces.passes import read_passes

if TYPE_CHECKING:
    from matplotlib.figure import Figure

MOST_LAYERS, MOST_UNITS = 5, 512
LIMITS = {"passes": (100, 50_000), "steps": (100, 1_000_000)}


def dropout(
    data: object = None,
    *,
    y: object = None,
    x: object = None,
    test: object = None,
    task: Task | None = None,
    own_passes: object = None,
    own_noise: float | None = None,
    hidden: int | Sequence[int] | None = None,
    rate: float | None = None,
    passes: int = Plan.passes,
    steps: int | None = None,
    nuts: bool | None = None,
    seed: int = 0,
    stage: Stage = quietly,
) -> DropoutResult:
    """Score MC dropout and its Bayesian opponents on test rows; with no data, run the experiments.

    `y` and `x` name columns of `data`, or are arrays. `test` is a table like `data`, or a pair
    (x, y) of arrays; without it, a seeded fifth of the rows is held out. `hidden` (the layers'
    widths) and `rate` are chosen on validation rows unless given. `steps` is the training effort
    of each trial in that search. `nuts` says whether NUTS samples the network too, which by
    default it does on small data. `stage` is for showing progress.

    Only regression is supported. An outcome with two values, or up to ten distinct whole numbers,
    may be class labels, and is refused unless `task` is "regression".

    `own_passes` are your own network's predictions of the test rows in the units of y, as passes ×
    rows or rows × passes: a file, a table, an array or a tensor. `own_noise` is its noise sd, by
    default the most likely one on the test rows.
    """
    Settings(seed=seed)  # checks it
    validate_task(task)
    counts = {"passes": passes, "steps": Plan.steps if steps is None else steps}
    for name, count in counts.items():
        require_count(name, count, *LIMITS[name])
    if rate is not None and not (isinstance(rate, Real) and 0.0001 <= (rate := float(rate)) <= 0.9):
        raise InputError(f"rate must be from 0.0001 to 0.9, got {rate}; 5% is 0.05")
    if own_noise is not None and (own_passes is None or not isinstance(own_noise, Real)):
        raise InputError("--own-noise is one number, the noise sd of --own-passes; give both")
    widths = None if hidden is None else _widths(hidden)
    plan = Plan(widths, rate, passes, counts["steps"], nuts, seed)
    with threadpool_limits(1):  # every matrix here is too small to gain from threads
        if data is not None or y is not None or x is not None:
            selection = load_regression_rows(data, y, x, task)
            return _on_table(selection, test, own_passes, own_noise, plan, stage)
        if any(each is not None for each in (test, own_passes, hidden, rate)):
            raise InputError(
                "--test, --own-passes, --hidden and --rate apply to your own data; "
                "give a FILE and --y too"
            )
        return _experiments(replace(plan, steps=steps or experiments.STEPS), stage)


@dataclass(frozen=True, eq=False, repr=False)
class DropoutResult:
    """The methods' scores, any experiments, and a verdict on the checks behind them.

    The verdict says whether the references can be trusted, not whether dropout is good. `idata`
    holds the NUTS draws that checked the linear regression, in standard units.
    """

    contest: Contest
    checks: dict[str, Judgement]
    idata: xr.DataTree | None
    test_rows: Array
    notes: tuple[str, ...] = ()
    experiments: tuple[Experiment, ...] = ()
    own: OwnPasses | None = None

    @property
    def conclusions(self) -> list[str]:
        """What was found about dropout."""
        if self.experiments:
            return list(experiments.conclusions(self.experiments))
        return list(conclusions(self.contest))

    @property
    def best(self) -> str | None:
        """The method whose log-likelihood is significantly above every other's, if there is one."""
        first, *others = leaders(self.contest.forecasts)
        return None if others else first

    @property
    def verdict(self) -> Verdict:
        """The worst verdict of any check."""
        order = "agree", "inconclusive", "disagree"
        return max((check.verdict for check in self.checks.values()), key=order.index)

    @property
    def reason(self) -> str:
        worst = {k: check for k, check in self.checks.items() if check.verdict == self.verdict}
        return "; ".join(f"{printing.CHECKS[k]}, {worded(c.reason)}" for k, c in worst.items())

    def __bool__(self) -> bool:
        return self.verdict == "agree"

    def summary(self) -> pd.DataFrame:
        """One row a method: its scores on the test rows, in the units of y, and its time."""
        return pd.DataFrame.from_dict(self.contest.scores(), orient="index")[
            list(printing.HEADINGS)
        ]

    def differences(self) -> pd.DataFrame:
        """Each method's score less each other's, with its standard error paired over test rows."""
        return pd.DataFrame(_differences(self.contest)).set_index(["method", "against", "score"])

    def predictions(self) -> pd.DataFrame:
        """Each method's forecast of each test row, indexed by method and position in the input."""
        frames = {
            name: pd.DataFrame(
                {f.name: getattr(each, f.name) for f in fields(each)}, self.test_rows
            )
            for name, each in self.contest.forecasts.items()
        }
        return pd.concat(frames, names=["method", "row"])

    @property
    def figure_names(self) -> list[str]:
        """What `plot` can draw."""
        return [each.name for each in self.experiments if each.name != "line"] or ["calibration"]

    def plot(self, name: str | None = None) -> "Figure":
        """The calibration plot, or one experiment's figure; by default the first."""
        from bayesbook.drawing import dropout as drawing

        if (name := name or self.figure_names[0]) not in self.figure_names:
            raise InputError(f"there is no figure {name}; choose {', '.join(self.figure_names)}")
        if name == "calibration":
            return drawing.calibration(self.contest)
        return drawing.FIGURES[name](next(each for each in self.experiments if each.name == name))

    def to_dict(self) -> dict[str, Any]:
        """What `--json` prints."""
        facts = {
            "format": FORMAT,
            "scenario": "dropout",
            "outcome": self.contest.train.name,
            "digest": _digest(self.contest, self.own),
            "n": len(self.contest.train),
            "n_test": len(self.contest.test),
            "seed": self.contest.plan.seed,
            "methods": self.contest.scores(),
            "differences": _differences(self.contest),
            "best": self.best,
            "verdict": self.verdict,
            "reason": self.reason,
            "checks": {
                k: {"verdict": c.verdict, "reason": worded(c.reason)}
                for k, c in self.checks.items()
            },
            "notes": self.notes,
            "experiments": {each.name: _described(each) for each in self.experiments},
            "conclusions": self.conclusions,
        }
        return dict(jsonable(facts))

    def __repr__(self) -> str:
        return printing.as_text(self.to_dict())

    def _repr_html_(self) -> str:
        return printing.as_html(self.to_dict())


def _digest(contest: Contest, own: OwnPasses | None) -> str:
    """Tells these training rows, test rows and own passes from any others."""
    arrays = [a for rows in (contest.given_train, contest.given_test) for a in (rows.x, rows.y)]
    arrays += [own.values, np.array(own.noise, float)] if own else []
    return hashlib.sha256(b"".join(a.tobytes() for a in arrays)).hexdigest()


def _differences(contest: Contest) -> list[dict[str, object]]:
    return [
        {"method": method, "against": against, "score": score, **difference._asdict()}
        for (method, against), scores in contest.differences().items()
        for score, difference in scores.items()
    ]


def _described(experiment: Experiment) -> dict[str, object]:
    facts = {k: getattr(experiment, k) for k in ("question", "finding", "table")}
    if contest := experiment.contests.get("here"):
        facts |= {"methods": contest.scores(), "differences": _differences(contest)}
    return facts


def _on_table(
    selection: tables.Selection,
    test: object,
    passes: object,
    noise: float | None,
    plan: Plan,
    stage: Stage,
) -> DropoutResult:
    rows, notes = selection.rows, list(selection.notes)
    if test is None:
        held = held_out(len(rows), plan.seed)
        train, testing, places = rows[~held], rows[held], selection.kept[held]
    else:
        x, y = test if isinstance(test, tuple) and len(test) == 2 else (test, None)
        other = selection.like(x, y=y)
        train, testing, places = rows, other.rows, other.kept
        notes += [f"Test rows: {note}" for note in other.notes]
    contest, own = Contest(train, testing, plan, stage), None
    if passes is not None:  # first, so that a mistake in them costs no training
        kept = np.arange(len(testing)) if test is None else places
        contest.run_own(own := OwnPasses(read_passes(passes, kept, notes), noise))
        if test is None:
            notes.append(
                "With no --test, the own passes are taken to be of the seeded fifth, in the "
                "table's order. Your network must not have been trained on those rows."
            )
    contest.run().measure_growth()
    notes += contest.notes
    if constant := [name for name in rows.columns if name not in contest.train.columns]:
        notes.append(f"Left out, as constant in the training rows: {', '.join(constant)}.")
    judgement, idata = contest.check_linear()
    checks = {"exact-linear": judgement}
    return DropoutResult(contest, checks, idata, places, tuple(map(worded, notes)), own=own)


def _experiments(plan: Plan, stage: Stage) -> DropoutResult:
    line, on_line = experiments.check_line(plan.seed)
    done = [run(plan, stage) for run in experiments.ALL]
    first = done[0].contests["here"]
    on_regression, idata = first.check_linear()
    checks = {"exact-linear": on_regression, "dropout-line": on_line}
    return DropoutResult(first, checks, idata, np.arange(len(first.test)), (), (line, *done))


def _widths(hidden: int | Sequence[int]) -> tuple[int, ...]:
    widths = tuple(np.atleast_1d(hidden).tolist())
    require_count("the number of hidden layers", len(widths), 1, MOST_LAYERS)
    for width in widths:
        require_count("a hidden layer's width", width, 1, MOST_UNITS)
    return widths
