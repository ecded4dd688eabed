"""Groups or categories side by side, and how far a hierarchy pulls its groups together."""

import numpy as np
from matplotlib.axes import Axes

from bayesbook.analytic.rows import Array, Rows
from bayesbook.analytic.unknowns import Unknown
from bayesbook.drawing.data import MOST_POINTS, dot_size, sample_with_extremes
from bayesbook.drawing.marginals import short
from bayesbook.drawing.solved import Sampled, Solved
from bayesbook.drawing.style import DATA, EXACT, NUTS

MOST_LINES, MOST_NAMED, MOST_SHRUNK = 80, 30, 200


def compared(exact: Solved) -> Unknown | None:
    """The unknown with an element for each group or category, if its elements have answers."""
    rows, marginals = exact.rows, exact.posterior.marginals
    if not (exact.problem and rows and (rows.groups or rows.levels)) or rows.y.ndim > 1:
        return None
    axes = [each for each in (rows.groups, rows.levels) if each]
    own = (
        each
        for each in exact.problem.priors.unknowns
        if [*map(tuple, each.coords.values())] == axes
    )
    return next((each for each in own if marginals.keys() >= {*each.labels}), None)


def side_by_side_panel(
    axes: Axes, exact: Solved, unknown: Unknown, sampled: Sampled | None
) -> None:
    """Each element's median and interval by both routes, with its own data."""
    marginals, levels = (
        exact.posterior.marginals,
        0.5 + np.array([-0.5, 0, 0.5]) * exact.probability,
    )
    places = np.arange(len(unknown.labels))
    if len(places) > MOST_NAMED:
        means = np.array([marginals[label].mean() for label in unknown.labels])
        places = np.argsort(means)[
            np.unique(np.linspace(0, len(means) - 1, MOST_LINES).astype(int))
        ]
    labels, at = [unknown.labels[j] for j in places], np.arange(len(places))
    owners, values = _observed(exact)
    position = np.full(len(unknown.labels), -1)
    position[places] = at
    shown = np.flatnonzero(position[owners] >= 0)
    shown = shown[sample_with_extremes(values[shown], 2 * MOST_POINTS)]
    crowded = len(shown) > len(places)
    jitter = np.random.default_rng(0).uniform(-0.07, 0.07, len(shown)) * crowded
    size = dot_size(len(shown)) * (1 if crowded or len(places) > MOST_NAMED else 1.5)
    axes.plot(
        position[owners[shown]] - 0.2 + jitter, values[shown], ".", ms=size, label="data", **DATA
    )
    width = 1.5 if len(places) <= MOST_NAMED else 0.7
    routes = [("exact", 0.0, EXACT, [marginals[label].ppf(levels) for label in labels])]
    if sampled:
        drawn = [np.quantile(sampled.values[label], levels) for label in labels]
        routes.append((sampled.name, 0.15, NUTS, drawn))
    for name, shift, style, quantiles in routes:
        lower, median, upper = np.transpose(quantiles)
        axes.vlines(at + shift, lower, upper, lw=width, label=f"{name}: {exact.share}", **style)
        axes.plot(at + shift, median, "_", ms=5 * width, mew=width, **style)
    names = [short(unknown.elements[j], 16) for j in places]
    if len(places) <= MOST_NAMED:
        axes.set_xticks(at, names, rotation=45 * (sum(map(len, names)) + 2 * len(names) > 70))
    else:
        some = f"{len(places)} of the " * (len(places) < len(unknown.labels))
        axes.set(
            xticks=[], xlabel=f"{some}{len(unknown.labels):,} in all, sorted by {unknown.name}"
        )
    axes.set(ylabel=f"{unknown.name}, and {short(exact.per_unit, 30)}", xlim=(-0.7, len(at) - 0.3))
    low, high = axes.get_ylim()
    axes.set_ylim(top=high + 0.15 * (high - low))
    axes.legend(ncols=3, loc="upper center", borderaxespad=0)


def _observed(exact: Solved) -> tuple[Array, Array]:
    """Data on the unknown's own scale, and the element that each value belongs to."""
    rows = exact.rows
    assert rows
    group, counts = (
        np.zeros(len(rows), int) if rows.group is None else rows.group,
        rows.column("counts"),
    )
    if rows.levels:
        cells = np.bincount(
            group * len(rows.levels) + rows.y.astype(int),
            counts,
            max(len(rows.groups), 1) * len(rows.levels),
        )
        table = cells.reshape(-1, len(rows.levels))
        return np.arange(len(cells)), (table / table.sum(axis=1, keepdims=True).clip(1)).ravel()
    if exact.outcome == "flips" and rows.trials is None:
        present = np.unique(group)
        return present, np.bincount(group, rows.y * counts)[present] / np.bincount(group, counts)[
            present
        ]
    return group, _less_predictors(exact, rows) / rows.column("trials") / rows.column("exposure")


def _less_predictors(exact: Solved, rows: Rows) -> Array:
    assert exact.problem
    marginals, priors = exact.posterior.marginals, exact.problem.priors
    weights = [marginals.get(label, priors[label]).ppf(0.5) for label in priors.labels("weights")]
    return np.asarray(rows.y - rows.x @ np.reshape(weights, -1))


def shrinkage_panel(axes: Axes, exact: Solved, unknown: Unknown) -> None:
    """Each group's estimate from its own data, in the hierarchy, and with all groups as one."""
    rows = exact.rows
    assert rows
    assert rows.group is not None
    size = rows.column("trials") * rows.column("counts") / rows.column("se") ** 2
    totals = np.bincount(rows.group, size * _less_predictors(exact, rows) / rows.column("trials"))
    sizes = np.bincount(rows.group, size)
    present = np.flatnonzero(sizes)
    alone = totals[present] / sizes[present]
    shown = sample_with_extremes(alone, MOST_SHRUNK)
    partly = [exact.posterior.marginals[unknown.labels[j]].ppf(0.5) for j in present[shown]]
    pooled = np.full(len(shown), totals.sum() / sizes.sum())
    faint = min(1, 5 / len(shown) ** 0.5)
    axes.plot(
        [0, 1, 2], [alone[shown], np.ravel(partly), pooled], lw=0.8, alpha=0.6 * faint, **EXACT
    )
    axes.plot(0 * shown, alone[shown], ".", **DATA)
    axes.plot(0 * shown + 1, np.ravel(partly), ".", **EXACT)
    written = -np.inf
    for j in np.argsort(alone) if len(alone) <= MOST_NAMED else ():
        if alone[j] - written > np.ptp(alone) / 16:  # else it would overprint the last
            axes.text(
                -0.03,
                written := alone[j],
                short(rows.groups[present[j]], 12),
                ha="right",
                va="center",
                size="small",
            )
    axes.set_xticks([0, 1, 2], ["no pooling", "partial pooling:\nposterior median", "full pooling"])
    axes.set(ylabel=unknown.name, xlim=(-0.35, 2.25))
