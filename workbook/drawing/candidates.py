"""Several priors on the same data: where each one leads, and how well each predicted the data."""

import textwrap
from collections.abc import Mapping

import numpy as np
from matplotlib.figure import Figure

from bayesbook.analytic.rows import Array
from bayesbook.drawing.marginals import curve, short, window
from bayesbook.drawing.solved import Solved
from bayesbook.drawing.style import styled

MOST_SHOWN = 3


@styled
def candidates_figure(candidates: Mapping[str, Solved], log_bayes_factors: Array) -> Figure:
    results, factors = list(candidates.values()), log_bayes_factors / np.log(10)
    names = [short(name, 48) for name in candidates]
    labels = list(
        {k: None for each in results if not each.posterior.means for k in each.posterior.marginals}
    )
    labels.sort(key=lambda label: -len({str(each.prior(label)) for each in results}))
    heights = [2.5] * len(labels[:MOST_SHOWN]) + [0.9 + 0.3 * len(results)]
    figure = Figure(figsize=(9, 0.7 + sum(heights)))
    *panels, bars = figure.subplots(len(heights), height_ratios=heights, squeeze=False)[:, 0]
    for axes, label in zip(panels, labels, strict=False):
        spans = [
            window(each.posterior.marginals[label])
            for each in results
            if label in each.posterior.marginals
        ]
        span = np.min(spans), np.max(spans)
        for index, each in enumerate(results):
            if label in each.posterior.marginals:
                curve(axes, each.posterior.marginals[label], span, color=f"C{index}")
                if prior := each.prior(label):
                    curve(axes, prior, span, color=f"C{index}", ls="--", lw=1, scaley=False)
            elif each.problem and label in each.problem.priors.known:
                axes.axvline(each.problem.priors.known[label], color=f"C{index}")
        axes.set(xlabel=f"{short(label)}: prior dashed, posterior solid", ylabel="density")
        axes.set_ylim(bottom=0)
    colours = [f"C{index}" for index in range(len(results))]
    bars.hlines(range(len(names)), np.nan_to_num(factors), 0, colors=colours)
    bars.scatter(factors, range(len(names)), c=colours, zorder=3)
    bars.set_yticks(range(len(names)), names)
    bars.set(xlabel="log₁₀ Bayes factor against the best", ylim=(len(names) - 0.5, -0.5))
    title = "These priors have no Bayes factors"
    if np.isfinite(factors).any():
        best, second = np.argsort(-factors)[:2]
        times = (
            f"{10 ** -factors[second]:.3g}" if factors[second] > -6 else f"1e{-factors[second]:.0f}"
        )
        title = f"{names[best]} predicted the data best, {times} times as well as the next"
    figure.suptitle(textwrap.fill(title, 85), x=0.01, ha="left")
    return figure
