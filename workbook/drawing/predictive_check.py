"""The data among replicates from the fitted model, and the residuals where they look worst."""

import textwrap

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from bayesbook.analytic.rows import Array
from bayesbook.comparisons.predictive_check import PredictiveCheck
from bayesbook.comparisons.residuals import FITTED, Residuals
from bayesbook.drawing.data import dot_size
from bayesbook.drawing.marginals import short
from bayesbook.drawing.style import DATA, EXACT, styled


@styled
def predictive_check_figure(check: PredictiveCheck) -> Figure:
    figure = Figure(figsize=(10, 3.8))
    left, right = figure.subplots(1, 2)
    outcome = check.worst_outcome
    shares = np.arange(1, len(outcome.rows) + 1) / len(outcome.rows)
    replicates = np.sort(outcome.replicates, axis=0)
    left.step(replicates, shares, where="post", lw=0.6, alpha=0.25, **EXACT)[0].set_label(
        "replicated data"
    )
    label = "sample of the data" if outcome.is_sample else "data"
    left.step(np.sort(outcome.rows.y), shares, where="post", lw=2, label=label, **DATA)
    left.set(xlabel=short(outcome.rows.name), ylabel="share of the rows at or below")
    left.legend(loc="lower right")
    _draw_residuals(right, outcome)
    finding = check.finding
    figure.suptitle(textwrap.fill(finding[0].upper() + finding[1:], 95), x=0.01, ha="left")
    return figure


def _draw_residuals(axes: Axes, outcome: Residuals) -> None:
    """Plot one draw's residuals. Averages over draws show a trend even in a correct hierarchy."""
    name = outcome.features[0].against
    parts = [outcome, outcome.extremes] if outcome.extremes else [outcome]
    x = np.concatenate([_get_axis(part, name) for part in parts])
    residuals = np.concatenate([part.values[:, 0] for part in parts])
    if not np.ptp(x):
        name, x = "sampled row" if outcome.is_sample else "row", np.arange(1, len(x) + 1)
    axes.axhspan(-1.96, 1.96, alpha=0.12, lw=0, label="95% of replicated residuals", **EXACT)
    axes.axhline(0, lw=0.8, **EXACT)
    row_count = len(outcome.rows)
    axes.plot(x[:row_count], residuals[:row_count], ".", ms=dot_size(row_count), **DATA)
    if outcome.extremes:
        label = f"most extreme of all {outcome.total_row_count:,} rows"
        axes.plot(x[row_count:], residuals[row_count:], "x", ms=4, label=label, **DATA)
    reach = 1.25 * np.max(abs(residuals), initial=2.5)
    axes.set(xlabel=short(name), ylabel="quantile residual in one draw", ylim=(-reach, reach))
    axes.legend(loc="upper center")


def _get_axis(outcome: Residuals, name: str) -> Array:
    """Return the predictor `name` of each row, or its fitted value in the first draw."""
    if name == FITTED:
        return outcome.fitted[:, 0]
    return outcome.rows.x[:, outcome.rows.columns.index(name)]
