"""The figure of a scenario: prior, exact posterior and draws, and how far the last two differ."""

import re
import textwrap
from collections.abc import Callable

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from bayesbook.analytic.errors import InputError
from bayesbook.analytic.groups import POSITIVE_DIFFERENCE
from bayesbook.analytic.posterior import Posterior
from bayesbook.analytic.priors.coins import Coins
from bayesbook.analytic.priors.distributions import interval
from bayesbook.analytic.solvers.weighted import Atoms
from bayesbook.comparisons.verdict.diagnostics import unusable
from bayesbook.comparisons.verdict.judgement import FALSE_ALARMS
from bayesbook.comparisons.verdict.normal_scores import normal_scores
from bayesbook.drawing.data import data_panel
from bayesbook.drawing.groups import compared, shrinkage_panel, side_by_side_panel
from bayesbook.drawing.marginals import ecdf_difference, overlay
from bayesbook.drawing.regression import fit_panel
from bayesbook.drawing.solved import Sampled, Solved
from bayesbook.drawing.style import EXACT, NUTS, PRIOR, styled

MOST_SHOWN = 4


@styled
def comparison_figure(exact: Solved, sampled: Sampled | None) -> Figure:
    """Panels for the data and the question itself, then a row for each of a few unknowns."""
    posterior = exact.posterior
    if not sampled and posterior.failure:
        raise InputError(f"there is nothing to draw: {posterior.failure}")
    usable = sampled if sampled and not unusable(sampled.draws) else None
    labels, name = _chosen(posterior, sampled), sampled.name if sampled else ""
    top = _top_panels(exact, usable)
    heights = [1.2] * len(top) + [1.0] * len(labels) or [1.0]
    columns = 2 if usable and posterior.marginals else 1
    figure = Figure(figsize=(5 + 2.5 * columns, 0.9 + 2.3 * sum(heights)))
    grid = figure.add_gridspec(len(heights), columns, height_ratios=heights)
    for row, draw in enumerate(top):
        draw(figure.add_subplot(grid[row, :]))
    for row, label in enumerate(labels if usable or posterior.marginals else [], len(top)):
        marginal, draws = (
            posterior.marginals.get(label),
            usable.draws.values[label] if usable else None,
        )
        panels = [figure.add_subplot(grid[row, column]) for column in range(columns)]
        overlay(panels[0], label, exact.prior(label), marginal, draws, name)
        if usable and draws is not None and marginal is not None:
            ess = posterior.precision(label).ess
            scores = normal_scores(draws, marginal, ess, np.random.default_rng(0)).values
            tests = [f.alpha for f in usable.judgement.findings if f.kind == "quantile"]
            ecdf_difference(panels[1], label, scores, ess, min([*tests, FALSE_ALARMS]), name)
        has_prior = any(exact.prior(each) for each in labels)
        if row == len(top) and has_prior and not exact.prior(label):  # a key for the later rows
            panels[0].plot([], [], label="prior", **PRIOR)
        for panel in panels if row == len(top) else []:
            panel.set_ylim(top=panel.get_ylim()[1] * 1.3)
            panel.legend(ncols=3, loc="upper center", borderaxespad=0)
    if not posterior.means and (
        total := len(sampled.draws.values if sampled else posterior.marginals)
    ) > len(labels):
        figure.supxlabel(
            f"{len(labels)} of the {total:,} quantities are plotted one by one.",
            x=0.01,
            ha="left",
            size="small",
        )
    figure.suptitle(
        textwrap.fill(_title(exact, sampled, labels), 45 + 25 * columns), x=0.01, ha="left"
    )
    return figure


def _top_panels(exact: Solved, sampled: Sampled | None) -> list[Callable[[Axes], None]]:
    rows, solved = exact.rows, bool(exact.posterior.marginals)
    if not rows or not exact.problem:
        return []
    if unknown := compared(exact):
        panels: list[Callable[[Axes], None]] = [
            lambda axes: side_by_side_panel(axes, exact, unknown, sampled)
        ]
        if "group" in exact.problem.scenario.reads:
            panels.append(lambda axes: shrinkage_panel(axes, exact, unknown))
        return panels
    if rows.y.ndim == 1 and (rows.groups or rows.levels):
        return []
    if rows.columns:
        values, name = (sampled.values, sampled.name) if sampled else (None, "")
        return [lambda axes: fit_panel(axes, exact, values, name)] if sampled or solved else []
    panels = [lambda axes: data_panel(axes, exact)]
    if exact.posterior.means:
        panels.append(lambda axes: _coin_panel(axes, exact, sampled))
    return panels


def _chosen(posterior: Posterior, sampled: Sampled | None) -> list[str]:
    """The quantities to show: all of a few, or else the most telling."""
    every = sampled.draws.values if sampled else posterior.marginals
    most = int(np.clip(len(posterior.derived) + 2, MOST_SHOWN, 2 * MOST_SHOWN))
    first = (
        sampled.judgement.shown(posterior, sampled.draws, most)
        if sampled
        else posterior.most_telling((), most)
    )
    if posterior.means:
        return [label for label in every if label not in posterior.means][: bool(sampled)]
    return [label for label in every if label in first and label != POSITIVE_DIFFERENCE]


def _coin_panel(axes: Axes, exact: Solved, sampled: Sampled | None) -> None:
    assert exact.problem
    coins, means = Coins.of(exact.problem.priors), exact.posterior.means
    prior = list(exact.earlier.means.values()) if exact.earlier else coins.p
    places = np.arange(len(means))
    if sampled:
        heights = [sampled.judgement.summary[label]["mean"] for label in means]
        axes.bar(places, heights, 0.5, label=sampled.name, **NUTS)
    axes.hlines(list(means.values()), places - 0.3, places + 0.3, label="exact", lw=2, **EXACT)
    axes.hlines(prior, places - 0.4, places + 0.4, label="prior", **PRIOR)
    step = -(-len(places) // 12)
    axes.set_xticks(places[::step], [f"{bias:.3g}" for bias in coins.biases[::step]])
    axes.set(
        xlabel="the coin's chance of heads",
        ylabel="probability",
        ylim=(0, 1.3 * axes.get_ylim()[1]),
    )
    axes.legend(ncols=3, loc="upper center")


def _title(exact: Solved, sampled: Sampled | None, labels: list[str]) -> str:
    name = f"{exact.name}: " if exact.name else ""
    if sampled and sampled.judgement.verdict == "agree" and (power := sampled.judgement.power):
        within = f"{power['shift']:.2g} sd" if "shift" in power else f"{power['probability']:.2g}"
        return f"{name}the draws agree with the exact posterior, to within {within}"
    if sampled:
        cause = re.split(r";|\. ", sampled.judgement.reason)[0]
        return f"{name}{sampled.judgement.verdict}, as {cause}"
    if means := exact.posterior.means:
        best = max(means, key=lambda label: means[label])
        return f"{name}{best} is the largest, at {means[best]:.3g}"
    marginals, first = exact.posterior.marginals, [*exact.posterior.derived, *labels][0]
    if isinstance(marginal := marginals[first], Atoms) and {*marginal.values} <= {0, 1}:
        return f"{name}{first} holds with probability {marginal.mean():.3g}"
    lower, upper = interval(marginal, exact.probability, exact.kind)
    span = f"between {lower:.5g} and {upper:.5g}"
    chance = marginals.get(POSITIVE_DIFFERENCE)
    positive = f", and above 0 with probability {chance.mean():.3g}" if chance else ""
    return f"{name}{first} is {span} with probability {exact.probability:g}{positive}"
