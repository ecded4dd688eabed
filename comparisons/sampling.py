"""The sampled route to a problem's posterior."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from pkgutil import resolve_name

import numpy as np
import pymc as pm
import xarray as xr

from bayesbook.analytic.priors.coins import Coins
from bayesbook.analytic.priors.families import Beta, Gamma, Normal
from bayesbook.analytic.priors.improper import Flat
from bayesbook.analytic.priors.joint import ConjugateNormal
from bayesbook.analytic.problem import Problem
from bayesbook.analytic.rows import Array, Rows
from bayesbook.analytic.solvers.starting_points import Guess
from bayesbook.analytic.threads import in_background
from bayesbook.comparisons.verdict.autocorrelation import variance_of_mean
from bayesbook.comparisons.verdict.draws import Draws
from bayesbook.models.sampler import nuts, plain
from bayesbook.models.sampler.compiling import float64
from bayesbook.models.sampler.settings import (
    CAUTIOUS_TARGET,
    HIGHEST_TARGET,
    Advance,
    Settings,
    most_draws,
)
from bayesbook.models.variables import row_by_row

SMOOTH = (Beta, Coins, ConjugateNormal, Flat, Gamma, Normal)
MANY_GROUPS = 100  # in so many dimensions, the steps are small already
SLOW_MIXING = 0.05
LEAST_TO_JUDGE_MIXING = 4000
MOST_THINNING = 30
MOST_WORK = 3 * 10**10  # gradients × the numbers that each one reads


@float64()
def build(problem: Problem) -> pm.Model:
    """The problem's PyMC model."""
    scenario = problem.scenario
    if scenario.model:
        return _resolved(scenario.model)(problem.priors, problem.data)
    assert scenario.likelihood
    return row_by_row(scenario.likelihood, problem.priors, problem.data)


@float64()
def build_plain(problem: Problem, rows: Rows) -> pm.Model:
    """Its textbook model, with one term a row, if the scenario has one beside its own."""
    textbook = problem.scenario.plain
    return _resolved(textbook)(problem.priors, rows) if textbook else build(problem)


def _resolved(builder: str | Callable[..., pm.Model]) -> Callable[..., pm.Model]:
    function: Callable[..., pm.Model] = (
        resolve_name(builder) if isinstance(builder, str) else builder
    )
    return function


def best_guess(problem: Problem) -> Guess | None:
    """Where NUTS takes its units from, if the scenario can tell."""
    return None if problem.table is None else problem.guesses[0]


def suited(problem: Problem, settings: Settings) -> Settings:
    """Smaller steps under priors with kinks or heavy tails, which can bias NUTS with no warning."""
    priors = problem.priors
    smooth = all(type(p) in SMOOTH or k == priors.noise for k, p in priors.unshifted.items())
    many_groups = any(len(labels) >= MANY_GROUPS for labels in priors.blocks.values())
    return settings if smooth or many_groups else replace(settings, first_target=CAUTIOUS_TARGET)


def sample(problem: Problem, settings: Settings, advance: Advance | None = None) -> xr.DataTree:
    """Draws from NUTS, with settings chosen from the model and its diagnostics alone."""
    own = own_seed(problem.rng(settings.seed), suited(problem, settings))
    return _recorded(sample_model(build(problem), own, best_guess(problem), advance), settings)


def sample_plain(problem: Problem, rows: Rows, settings: Settings) -> xr.DataTree:
    """Draws of the textbook model from `pm.sample`."""
    return _recorded(
        plain.sample(build_plain(problem, rows), own_seed(problem.rng(settings.seed), settings)),
        settings,
    )


def sample_own(
    model: pm.Model,
    names: Sequence[str],
    settings: Settings,
    rng: np.random.Generator,
    advance: Advance | None = None,
) -> xr.DataTree:
    """Draws of a user's model as it was written."""
    own = own_seed(rng, settings)
    if not settings.plain:
        return _recorded(sample_model(model, own, advance=advance, names=names), settings)
    return _recorded(plain.sample(model, own, names), settings)


def own_seed(rng: np.random.Generator, settings: Settings) -> Settings:
    """From one seed, NUTS would take much the same path through any two posteriors of one shape."""
    return replace(settings, seed=int(rng.integers(2**63)))


def _recorded(idata: xr.DataTree, settings: Settings) -> xr.DataTree:
    idata["posterior"].attrs["seed"] = settings.seed
    return idata


def sample_model(
    model: pm.Model,
    settings: Settings,
    guess: Guess | None = None,
    advance: Advance | None = None,
    names: Sequence[str] = (),
) -> xr.DataTree:
    """Sample any model. Chains that mix slowly are run again, longer, and thinned to size."""
    sampler = nuts.Sampler(model, guess, names=names)
    settings.require_room(sampler.compiled.units.size)
    run = sampler.run(settings, advance=advance)
    if (thin := _thinning(run, sampler)) > 1:
        target = max(run.settings.target_accept or 0, CAUTIOUS_TARGET)
        run = sampler.run(
            replace(settings, thin=thin, first_target=min(target, HIGHEST_TARGET)), advance=advance
        )
    return sampler.as_idata(run)


def _thinning(run: nuts.Run, sampler: nuts.Sampler) -> int:
    """How many times longer to run, within what memory and a minute or so allow."""
    total = run.settings.chains * run.settings.draws
    if total < LEAST_TO_JUDGE_MIXING or run.statistics["diverging"].any():
        return 1
    with in_background(_efficiency, Draws.of(run.draws).values.values()) as efficiencies:
        efficiency = min(efficiencies)
    width = max(sampler.compiled.units.size, sum(each[0, 0].size for each in run.draws.values()))
    room = most_draws(width) // run.settings.chains - run.settings.tune
    cells = 1000 + sampler.compiled.cells
    affordable = MOST_WORK // (cells * int(run.statistics["n_steps"].sum()))
    wanted = 4 * SLOW_MIXING / efficiency if efficiency < SLOW_MIXING else 1
    return int(min(wanted, MOST_THINNING, room // run.settings.draws, affordable))


def _efficiency(draws: Array) -> float:
    """The effective share of the draws, in the worst of the two tails and the middle."""
    x = draws.ravel()
    sides = [1.0 * (x <= quantile) for quantile in np.quantile(x, [0.05, 0.5, 0.95])]
    times = [len(x) * variance_of_mean(side)[0] / side.var() for side in sides if not side.all()]
    return 1 / max([1.0, *times])
