"""The look that every figure shares. Each role keeps its colour, safe for colour-blind readers."""

import textwrap
import warnings
from collections.abc import Callable
from functools import partial, wraps
from io import BytesIO
from pathlib import Path
from typing import Any

import matplotlib.style
from matplotlib.figure import Figure

from bayesbook.files import atomic

PRIOR: dict[str, Any] = {"color": "#8c8c8c", "linestyle": "--"}
EXACT: dict[str, Any] = {"color": "#1b2a49"}
NUTS: dict[str, Any] = {"color": "#e07b00", "alpha": 0.55}
DROPOUT: dict[str, Any] = {"color": "#0072b2"}
DATA: dict[str, Any] = {"color": "black"}


def styled[**P, R](draw: Callable[P, R]) -> Callable[P, R]:
    """Run `draw` in the project's style, and leave the user's own settings alone."""

    @wraps(draw)
    def in_style(*args: P.args, **kwargs: P.kwargs) -> R:
        with matplotlib.style.context(Path(__file__).with_name("bayesbook.mplstyle")):
            drawn = draw(*args, **kwargs)
        if isinstance(drawn, Figure):  # a notebook shows it even if pyplot was never imported
            drawn._repr_png_ = partial(_png, drawn)  # type: ignore[attr-defined]
        return drawn

    return in_style


def _png(figure: Figure) -> bytes:
    figure.savefig(image := BytesIO(), format="png")
    return image.getvalue()


@styled
def stack(figure: Figure) -> None:
    """Rearrange a figure's panels in one narrow column, in which a phone can read them."""
    grid = figure.add_gridspec(len(figure.axes) or 1, 1)
    for row, panel in enumerate(figure.axes):
        panel.set_subplotspec(grid[row])
        for text in (panel.xaxis.label, panel.yaxis.label):
            text.set_text(textwrap.fill(text.get_text(), 36))
        if (legend := panel.get_legend()) and not panel.get_title("left"):  # it would hide the data
            labels = [text.get_text() for text in legend.get_texts()]
            columns = 3 if sum(map(len, labels)) < 25 else 2
            panel.legend(filter(None, legend.legend_handles), labels, ncols=columns, loc=(0, 1))
    for text in figure.texts:
        text.set_text(textwrap.fill(text.get_text(), 38))
    figure.set_size_inches(4.5, 0.9 + 2.7 * grid.nrows)


@styled
def save(figure: Figure, path: Path) -> None:
    """Write a figure atomically, in the format that the path's ending names."""
    with atomic(path) as draft, warnings.catch_warnings():
        # A column's name may use letters that the font lacks; they are drawn as boxes.
        warnings.filterwarnings("ignore", "Glyph .* missing from font")
        figure.savefig(draft)
