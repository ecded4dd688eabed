"""The figure of a calibration: ArviZ's ECDF difference of the ranks, inside the verdict's band."""

import textwrap

import numpy as np
import xarray as xr
from arviz_plots import PlotCollection, plot_ecdf_pit
from matplotlib.figure import Figure

from bayesbook.analytic.errors import InputError
from bayesbook.comparisons.calibration.judgement import RankJudgement
from bayesbook.comparisons.calibration.simulation import LOG_LIKELIHOOD
from bayesbook.comparisons.calibration.uniformity import GRID
from bayesbook.drawing.marginals import short
from bayesbook.drawing.style import EXACT, NUTS, styled

MOST_SHOWN, ACROSS = 6, 3
LEFT_OUT = ("suspicious_points", "p_value_text", "xlabel", "ylabel", "title")


@styled
def calibration_figure(name: str, judgement: RankJudgement, idata: xr.DataTree) -> Figure:
    """A panel for each of a few quantities. Ranks of a right model keep within every band."""
    if (runs := len(judgement.ranked)) < 2:
        raise InputError(f"there is nothing to draw: {judgement.reason}")
    shown = _chosen(judgement)
    across = 2 if len(shown) == 4 else min(len(shown), ACROSS)
    down = -(-len(shown) // across)
    figure = Figure(figsize=(1 + 3.3 * across, 1.3 + 2.5 * down))
    panels = [figure.add_subplot(down, across, place + 1) for place in range(len(shown))]
    pit = idata["prior_sbc"].to_dataset().sel(quantity=shown)
    targets = xr.Dataset({"pit": ("quantity", np.array(panels))}, {"quantity": shown})
    canvas = xr.DataTree.from_dict({"/": xr.Dataset({"figure": ((), figure)}), "plot": targets})
    # ArviZ's own band is simulated, which cannot reach the verdict's level; ours is exact.
    plot_ecdf_pit(
        xr.DataTree.from_dict({"prior_sbc": pit}),
        plot_collection=PlotCollection(pit, canvas, backend="matplotlib"),
        method="piet_c",
        visuals={
            "ecdf_lines": {"color": NUTS["color"], "label": "NUTS"},
            **dict.fromkeys(LEFT_OUT, False),
        },
    )
    edges = np.r_[0, GRID, 1]
    band = [np.r_[0, counts / runs - GRID, 0] for counts in judgement.band]
    for quantity, axes in zip(shown, panels, strict=True):
        axes.fill_between(edges, *band, alpha=0.12, lw=0, label="simultaneous band", **EXACT)
        reach = 1.1 * max(abs(axes.dataLim.intervaly))
        axes.set(
            xlim=(0, 1), ylim=(-reach, reach), xlabel=f"rank of the true {short(quantity, 28)}"
        )
    for axes in panels[::across]:
        axes.set_ylabel("ECDF − uniform CDF")
    figure.legend(*panels[0].get_legend_handles_labels(), ncols=2, loc="outside lower center")
    title = f"{name}: {judgement.reason.split(';')[0]}"
    if len(shown) < (total := len(judgement.quantities)):
        title += f" (shown: the worst {len(shown) - 1} of {total - 1:,} unknowns)"
    figure.suptitle(textwrap.fill(title, 30 * across + 8), x=0.01, ha="left")
    return figure


def _chosen(judgement: RankJudgement) -> list[str]:
    """All of a few quantities, or else the worst first, with the log-likelihood among them."""
    if len(judgement.quantities) <= MOST_SHOWN:
        return [*judgement.quantities]
    unknowns = [each for each in judgement.worst_first if each != LOG_LIKELIHOOD]
    wanted = {LOG_LIKELIHOOD, *unknowns[: MOST_SHOWN - 1]}
    return [each for each in judgement.worst_first if each in wanted]
