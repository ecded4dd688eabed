"""The one-panel figures of the chapters."""

import textwrap
from typing import Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from bayesbook.lessons.blocks import Picture

# Of every interval and band, as in the commands. A Gaussian's reaches Z sds from its mean.
LEVEL, TAILS, Z = 0.95, (0.025, 0.975), 1.96
PALE = "#cfd8e3"
HISTOGRAM: dict[str, Any] = {"density": True, "histtype": "stepfilled", "color": PALE}


def axes(finding: str, x: str, y: str) -> Axes:
    """One panel, small enough to be read on a phone, whose title states what it shows."""
    ax = Figure(figsize=(5.2, 3.5)).subplots()
    ax.set_title(textwrap.fill(finding, 54), fontweight="bold", fontsize=9.5)
    ax.set(xlabel=x, ylabel=y)
    return ax


def picture(ax: Axes, name: str, alt: str) -> Picture:
    """Finish a panel, with its legend underneath, where it can hide nothing."""
    figure = ax.get_figure(root=True)
    assert figure is not None
    if labels := ax.get_legend_handles_labels()[1]:
        in_one_row = sum(len(label) + 6 for label in labels) <= 72
        columns = len(labels) if in_one_row else 2
        figure.legend(loc="outside lower center", ncols=columns, columnspacing=1.2)
    return Picture(figure, name, " ".join(alt.split()))
