"""Choose the network's settings on validation rows, then train it on all the rows.

A trial trains one network a fold and is scored by the log-likelihood of the rows held out, at the
noise that makes it largest. A coordinate search of the grid changes one setting at a time.
"""

import os
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy.optimize import minimize_scalar
from threadpoolctl import threadpool_limits

from bayesbook.analytic.rows import Array
from bayesbook.models.dropout.network import Network, Settings, mixture_log_density
from bayesbook.models.dropout.training import train
from bayesbook.models.sampler.settings import Advance

type Grid = Mapping[str, Sequence[Any]]

GRID: Grid = {
    "rate": (0.0003, 0.001, 0.005, 0.02, 0.05, 0.15, 0.3, 0.5),
    "input_rate": (0.0, 0.01, 0.05, 0.15),
    "length_scale": (0.3, 1.0, 3.0),
    "hidden": ((100,), (50,), (50, 50)),  # the published network, between a wider and a deeper
}
START = Settings(hidden=(50,), rate=0.05, input_rate=0.01, length_scale=1.0)
# The rates come round again, because the best ones depend on the prior and on the depth.
SEARCH_ORDER = ("input_rate", "rate", "length_scale", "hidden", "rate", "input_rate")
FOLDS = 5
ENOUGH_VALIDATION_ROWS, MOST_VALIDATION_ROWS = 2000, 5000
TRIAL_STEPS = 20_000  # shared among a trial's folds, so the search costs the same at any n
FINAL_EFFORT = 4  # the chosen network trains this many times as long as a trial's
NOISE_RANGE = (1e-4, 2.0)  # in sds of y


@dataclass(frozen=True)
class Trial:
    """Settings, with the noise, the mean log-likelihood and the RMSE found on validation rows."""

    settings: Settings
    log_likelihood: float
    rmse: float


def fit(
    x: Array,
    y: Array,
    grid: Grid = GRID,
    *,
    steps: int = TRIAL_STEPS,
    seed: int = 0,
    advance: Advance = lambda done, total: None,
) -> tuple[Network, Trial]:
    """The network for standardised x and y, and the trial that chose its settings from `grid`."""
    folds = validation_folds(len(y), seed)
    steps //= len(folds)
    if x.shape[1] == 1:  # a pass without the only predictor would know nothing
        grid = {**grid, "input_rate": [0.0]}
    start = replace(START, **{k: v[0] for k, v in grid.items() if getattr(START, k) not in v})
    # The matrices are too small to share among threads; the folds are shared instead.
    with threadpool_limits(1), ThreadPoolExecutor(min(len(folds), os.cpu_count() or 1)) as pool:

        def attempt(settings: Settings, effort: int = 1) -> Trial:
            def residuals(held: Array) -> Array:
                x_fit, y_fit = np.delete(x, held, axis=0), np.delete(y, held)
                network = train(x_fit, y_fit, settings, effort * steps, seed + int(held[0]))
                passes = network.sample(x[held], 400 * effort, seed)
                return np.asarray(passes - y[held, None], np.float32)

            return best_noise(settings, np.concatenate(list(pool.map(residuals, folds))))

        # The weight decay depends on the noise, so a first trial finds the noise's size.
        pilot = attempt(start).settings
        winner = _search(pilot, grid, attempt, advance)
        chosen = attempt(winner, FINAL_EFFORT)
        return train(x, y, chosen.settings, FINAL_EFFORT * steps, seed), chosen


def validation_folds(n: int, seed: int) -> list[Array]:
    """The rows to hold out in turn: every fifth of a small table, one part of a large one.

    >>> [[len(fold) for fold in validation_folds(n, 0)] for n in (10, 8000, 10**6)]
    [[2, 2, 2, 2, 2], [1600, 1600], [5000]]
    """
    fifths = np.array_split(np.random.default_rng(seed).permutation(n), FOLDS)
    needed = int(np.ceil(ENOUGH_VALIDATION_ROWS / len(fifths[0])))
    return [fold[:MOST_VALIDATION_ROWS] for fold in fifths[:needed]]


def best_noise(settings: Settings, residuals: Array) -> Trial:
    """The trial of these settings at their most likely noise."""
    noise, log_likelihood = most_likely_noise(residuals)
    rmse = float(np.sqrt(np.mean(residuals.mean(axis=1) ** 2)))
    return Trial(replace(settings, noise=noise), log_likelihood, rmse)


def most_likely_noise(residuals: Array) -> tuple[float, float]:
    """The noise, and the mixture's mean log-likelihood at it, given f_t(x) − y (rows, passes)."""
    found = minimize_scalar(
        lambda log_noise: -mixture_log_density(residuals, np.exp(log_noise)).mean(),
        bounds=np.log(NOISE_RANGE),
        options={"xatol": 0.02},
    )
    return float(np.exp(found.x)), -float(found.fun)


def _search(
    start: Settings,
    grid: Grid,
    attempt: Callable[[Settings], Trial],
    advance: Advance,
) -> Settings:
    """Step up and then down each setting's values for as long as the validation score improves."""
    trials, best = {start: attempt(start)}, start
    for done, name in enumerate(SEARCH_ORDER):
        advance(done, len(SEARCH_ORDER) + 2)  # the final training takes as long as two of these
        values = grid[name]
        here = values.index(getattr(best, name))
        for direction in (values[here + 1 :], values[:here][::-1]):
            for value in direction:
                settings = replace(best, **{name: value})
                if settings not in trials:
                    trials[settings] = attempt(settings)
                if trials[settings].log_likelihood <= trials[best].log_likelihood:
                    break
                best = settings
    return trials[best].settings
