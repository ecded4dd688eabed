"""A regression's data, with the bands of its mean and of a new outcome, by both routes."""

import numpy as np
from matplotlib.axes import Axes

from bayesbook.analytic.posterior import Points
from bayesbook.analytic.rows import Array, Rows
from bayesbook.analytic.unknowns import Values
from bayesbook.comparisons.predictions import exact_bands, sampled_bands
from bayesbook.drawing.data import dot_size, sample_with_extremes
from bayesbook.drawing.marginals import short
from bayesbook.drawing.solved import Inputs, Solved
from bayesbook.drawing.style import DATA, EXACT, NUTS

BAND_DRAWS = 16_000


def fit_panel(axes: Axes, exact: Solved, draws: Values | None, name: str) -> None:
    """Along the predictor that moves the outcome most, with the others held at typical values."""
    problem, rows, rng = exact.problem, exact.rows, np.random.default_rng(0)
    assert problem
    assert rows
    inputs = exact.inputs or Inputs(rows.x, dict.fromkeys(rows.columns, ()), lambda x: x)
    routes = {} if exact.posterior.failure else {"exact": exact.posterior.points(rng, BAND_DRAWS)}
    routes |= {} if draws is None else {"sampled": Points.equal(draws)}
    values = {route: points.resample(rng, BAND_DRAWS) for route, points in routes.items()}
    typical = {
        label: np.median([each], axis=1) for label, each in next(iter(values.values())).items()
    }

    def fitted(at: Values, x: Array) -> Array:
        """The outcome's mean (n, m) for one trial or unit of exposure, or else its median."""
        outcome = problem.observation(at, Rows(np.zeros(len(x)), x))
        return np.asarray(mean if np.isfinite(mean := outcome.mean()).all() else outcome.median())

    per_unit, at_rows = (
        rows.y / rows.column("trials") / rows.column("exposure"),
        fitted(typical, rows.x)[:, 0],
    )
    shown = sample_with_extremes(per_unit - at_rows)
    table, has_levels = inputs.table[shown], np.array([*map(bool, inputs.levels.values())])
    centre = np.where(has_levels, 0, inputs.table.mean(axis=0))

    def along(j: int | Array, x: Array) -> Array:
        return inputs.terms(np.where(np.arange(len(centre)) == j, x[:, None], centre))

    # Three places for each predictor, since a curve can be as high at one end as at the other.
    places = np.quantile(table, [0.05, 0.5, 0.95], axis=0, method="nearest")
    moved = fitted(typical, along(np.tile(np.arange(len(centre)), 3)[:, None], places.ravel()))
    effects = np.nan_to_num(np.ptp(moved.reshape(places.shape), axis=0))
    j = int(np.lexsort((effects, ~has_levels))[-1])
    (predictor, levels), x, y = [*inputs.levels.items()][j], table[:, j], per_unit[shown]
    if real := exact.outcome == "real":
        y = y - (at_rows[shown] - fitted(typical, along(j, x))[:, 0])
    grid = np.linspace(x.min(), x.max(), 80 if exact.inputs else 40)
    if levels:  # a step for each
        grid = np.add.outer(np.arange(len(levels)), [-0.5, 0.499]).ravel()
        axes.set_xticks(range(len(levels)), [short(level, 16) for level in levels])
    on_grid = Rows(grid, along(j, np.floor(grid + 0.5) if levels else grid))
    tails = 0.5 + np.array([-0.5, 0, 0.5]) * exact.probability
    means = {k: np.quantile(fitted(each, on_grid.x), tails, axis=1) for k, each in values.items()}
    if draws is not None:
        label = f"{name}: {exact.share} of the mean"
        axes.fill_between(grid, *means["sampled"][::2], lw=0, label=label, **NUTS)
    if draws is not None and real:
        new = sampled_bands(problem, values["sampled"], on_grid, exact.probability)[2:]
        label = f"{name}: {exact.share} of new data"
        axes.fill_between(grid, *new, lw=0, label=label, color=NUTS["color"], alpha=0.2)
    if "exact" in values:
        lines = means["exact"]
        if real:
            lines = np.r_[lines, exact_bands(exact.posterior, on_grid, exact.probability)[2:]]
        axes.plot(grid, lines.T, lw=0.9, **EXACT)[0].set_label("exact")
    axes.plot(x, y, ".", ms=dot_size(len(y)), label="data", **DATA)
    held = "means or baselines" if np.delete(has_levels, j).any() else "means"
    others = f", the other predictors at their {held}" * (len(centre) > 1)
    adjusted = ", adjusted" * (real and bool(others))
    axes.set(xlabel=short(predictor) + others, ylabel=short(exact.per_unit, 40) + adjusted)
    axes.legend()
