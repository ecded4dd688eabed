"""The observations themselves, beside what the posterior predicts. No outlier is left out."""

import numpy as np
from matplotlib.axes import Axes

from bayesbook.analytic.priors.distributions import log_density
from bayesbook.analytic.rows import Array, Rows
from bayesbook.drawing.marginals import short
from bayesbook.drawing.solved import Solved
from bayesbook.drawing.style import DATA, EXACT

MOST_POINTS, EXTREMES, MOST_BARS = 1500, 50, 60
MARKERS = "o^sDvP"


def sample_with_extremes(oddness: Array, most: int = MOST_POINTS) -> Array:
    """The positions of at most so many rows: both ends of `oddness`, and others at random."""
    if len(oddness) <= most:
        return np.arange(len(oddness))
    few = min(EXTREMES, most // 4)
    ends = np.argpartition(oddness, [few, len(oddness) - few])[np.r_[:few, -few:0]]
    return np.union1d(ends, np.random.default_rng(0).choice(len(oddness), most - 2 * few, False))


def dot_size(count: int) -> float:
    return 6 if count < 200 else 2


def data_panel(axes: Axes, exact: Solved) -> None:
    """For rows with no predictors."""
    rows = exact.rows
    assert rows
    if rows.y.ndim > 1:
        _pairs(axes, rows)
    elif rows.trials is not None or rows.exposure is not None:
        _against_size(axes, exact, rows)
    else:
        _frequencies(axes, exact, rows)
    if axes.get_legend_handles_labels()[0]:
        axes.legend()


def _frequencies(axes: Axes, exact: Solved, rows: Rows) -> None:
    """A histogram over the whole range, with a tick for each row that it might hide."""
    kind, weights = exact.outcome, rows.column("counts")
    low, high = (0, 1) if kind == "flips" else (rows.y.min(), rows.y.max())
    new = exact.posterior.predictive_at(Rows.of([0])) if exact.posterior.predictive else None
    if new is not None and kind != "flips":
        reach = np.ravel(new.ppf(np.array([[0.02], [0.98]])))
        low, high = np.nanmin([low, reach[0]]), np.nanmax([high, reach[1]])
    whole = kind != "real" and high - low < MOST_BARS
    if whole:
        edges = np.arange(low - 0.5, high + 1)
    else:
        margin = (high - low) / 20 or abs(high) / 20 or 1
        edges = np.linspace(low - margin, high + margin, int(np.clip(2 * rows.n**0.5, 15, 61)))
        edges = edges if kind == "real" else np.unique(np.floor(edges)) + 0.5
    counted = np.histogram(rows.y, edges, weights=weights)[0]
    if whole:
        axes.bar(edges[1:] - 0.5, counted, 0.6, alpha=0.25, label="data", **DATA)
    else:
        axes.stairs(counted, edges, fill=True, alpha=0.25, label="data", **DATA)
        ticks = rows.y[sample_with_extremes(rows.y)]
        axes.plot(ticks, 0 * ticks, "|", ms=12, mew=1, clip_on=False, **DATA)
    if new is not None and kind == "real":
        x = np.linspace(edges[0], edges[-1], 300)
        with np.errstate(all="ignore"):
            expected = np.exp(log_density(new, x[:, None])).ravel() * rows.n * (edges[1] - edges[0])
        axes.plot(x, expected, label="posterior predictive", **EXACT)
    elif new is not None:
        expected = np.diff(np.ravel(new.cdf(edges[:, None]))) * rows.n
        axes.plot(
            (edges[1:] + edges[:-1]) / 2, expected, "o", label="posterior predictive", **EXACT
        )
    if whole:
        axes.locator_params(axis="x", integer=True)
    axes.set(xlabel=short(rows.name), ylabel="observations", ylim=(0, 1.15 * axes.get_ylim()[1]))


def _against_size(axes: Axes, exact: Solved, rows: Rows) -> None:
    """Each row's share or rate against its trials or exposure. Small rows scatter more."""
    extra = "trials" if rows.trials is not None else "exposure"
    size = rows.extras[extra]
    shown = sample_with_extremes(rows.y / size)
    axes.plot(
        size[shown],
        (rows.y / size)[shown],
        ".",
        ms=1.5 * dot_size(len(shown)),
        label="data",
        **DATA,
    )
    if exact.posterior.marginals:
        label, marginal = next(iter(exact.posterior.marginals.items()))
        lower, upper = marginal.ppf(0.5 + np.array([-0.5, 0.5]) * exact.probability)
        axes.axhspan(lower, upper, alpha=0.15, lw=0, label=f"{exact.share} of {label}", **EXACT)
    axes.set(xlabel=extra, ylabel=short(exact.per_unit, 40), xlim=(0, 1.05 * size.max()))


def _pairs(axes: Axes, rows: Rows) -> None:
    """The two columns that are most strongly correlated."""
    centred = rows.y - rows.y.mean(axis=0)
    z = centred / np.where(spread := centred.std(axis=0), spread, 1)
    i, j = np.unravel_index(np.argmax(np.triu(abs(z.T @ z) + 1, 1)), (z.shape[1],) * 2)
    shown = rows[sample_with_extremes((z**2).sum(axis=1))]
    each = [part for _, part in shown.by_group()] if len(rows.groups) <= len(MARKERS) else [shown]
    for part, marker in zip(each, MARKERS, strict=False):
        name = rows.groups[part.conditions()["group"]] if len(each) > 1 else "data"
        size = 0.8 * dot_size(len(shown))
        axes.plot(
            *part.y.T[[i, j]], marker, ms=size, mfc="none", label=" " + short(name, 30), **DATA
        )
    axes.set(xlabel=short(rows.levels[i]), ylabel=short(rows.levels[j], 30))
