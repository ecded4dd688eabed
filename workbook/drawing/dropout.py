"""Figures of MC dropout against its Bayesian opponents."""

import textwrap
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure, SubFigure
from matplotlib.ticker import NullFormatter
from scipy import stats

from bayesbook.comparisons.dropout import experiments
from bayesbook.comparisons.dropout.conclusions import ranking
from bayesbook.comparisons.dropout.experiments import LINE, Experiment, truth
from bayesbook.comparisons.mc_dropout import Contest
from bayesbook.drawing.style import DATA, DROPOUT, EXACT, NUTS, PRIOR, styled
from bayesbook.printing.dropout import HEADINGS, with_error

LOOKS: dict[str, dict[str, Any]] = {
    "mc-dropout": {**DROPOUT, "label": "MC dropout"},
    "exact-linear": {**EXACT, "label": "exact line"},
    "exact-last-layer": {"color": "#009e73", "label": "exact last layer"},
    "exact-gp": {"color": "#cc79a7", "label": "Gaussian process"},
    "own-network": {"color": "#56b4e9", "label": "your network"},
    "nuts-network": {"color": NUTS["color"], "label": "same network, NUTS"},
}
LABEL: dict[str, Any] = {"ha": "center", "size": 9, "bbox": {"fc": "white", "lw": 0, "pad": 0.5}}


@styled
def calibration(contest: Contest) -> Figure:
    """Each method's calibration and widths, dropout's epistemic sds, and the paired differences."""
    figure = _figure(ranking(contest.forecasts), 7.6, width=14)
    top, bottom = figure.subfigures(2, 1, squeeze=False, height_ratios=[3, 2]).flat
    held, excess, widths, sds = top.subplots(1, 4)
    _against_reference(sds, contest)
    _differences(bottom, contest)
    levels, n = np.linspace(0, 1, 101), len(contest.test)
    low, high = stats.binom.ppf([[0.025], [0.975]], n, levels) / n
    for ax, base in ((held, 0 * levels), (excess, levels)):
        ax.fill_between(levels, low - base, high - base, color="0.88", label="95% range of chance")
        ax.plot(levels, levels - base, **PRIOR, lw=1)
        for name, forecast in contest.forecasts.items():
            ax.plot(levels, forecast.coverage(levels) - base, **LOOKS[name])
        ax.set_xlabel("probability of the central interval")
        for axis in (ax.xaxis, ax.yaxis):
            axis.set_major_formatter(lambda share, _: f"{round(100 * share, 6):g}%")
    held.set(title="Calibration", ylabel="test rows inside")
    top.legend(*held.get_legend_handles_labels(), loc="outside lower center", ncols=7)
    excess.set(title="Above zero is too wide", ylabel="test rows inside, less the probability")
    for row, (name, scores) in enumerate(contest.scores().items()):
        widths.barh(row, scores["width95"], 0.45, color=LOOKS[name]["color"])
        widths.text(0, row - 0.3, f" {LOOKS[name]['label']}: holds {scores['coverage95']:.0%}")
    widths.set(title="Mean width of the 95% interval", yticks=[], ylim=(row + 0.5, -0.7))
    widths.set_xlabel(textwrap.shorten(f"units of {contest.train.name}", 40))
    return figure


@styled
def extrapolation(experiment: Experiment) -> Figure:
    """Each method's band, then the epistemic sds with the data at 0 and away from it."""
    figure, bottom = _under_bands(experiment)
    panels = bottom.subplots(1, 2, sharey=True)
    for ax, contest in zip(panels, experiment.contests.values(), strict=True):
        x, seen = contest.given_test.x[:, 0], contest.given_train.x[:, 0]
        ax.plot(x, LINE.sd(x), **DROPOUT, ls=":", label=f"dropout on a line, rate {LINE.rate}")
        _sds(ax, contest)
        ax.set(yscale="log", title=f"Data on [{seen.min():g}, {seen.max():g}]")
    _plain_ticks(panels[0].yaxis)
    panels[0].set_ylabel("epistemic sd of y")
    bottom.legend(*panels[0].get_legend_handles_labels(), loc="outside lower center", ncols=6)
    return figure


@styled
def gap(experiment: Experiment) -> Figure:
    """Each method's band, then the epistemic sds across the gap."""
    figure, bottom = _under_bands(experiment)
    _sds(ax := bottom.subplots(), experiment.contests["here"])
    ax.set(ylabel="epistemic sd of y", ylim=(0, None))
    ax.legend(loc="upper left")
    return figure


@styled
def sample_size(experiment: Experiment) -> Figure:
    """The epistemic sd against n, on log scales."""
    figure = _figure(experiment.finding, 5, width=8)
    ax, n = figure.subplots(), np.array(_column(experiment, "n"))
    fixed = f"MC dropout at rate {experiments.USUAL_RATE}"
    looks = {
        "dropout_fixed": {**DROPOUT, "label": fixed},
        "dropout_tuned": {**DROPOUT, "label": "MC dropout, rate tuned at each n", "ls": "--"},
        "exact_linear": LOOKS["exact-linear"],
        "exact_last_layer": LOOKS["exact-last-layer"],
        "exact_gp": LOOKS["exact-gp"],
    }
    ax.loglog(n, experiments.NOISE * np.sqrt(2 / n), **PRIOR, label="σ √(2/n)")
    for name, look in looks.items():
        ax.loglog(n, _column(experiment, name), marker="o", **look)
    ax.set(xlabel="training rows, n", ylabel="epistemic sd of y on [0, 5]")
    _plain_ticks(ax.xaxis)
    _plain_ticks(ax.yaxis)
    ax.legend(handlelength=4)
    return figure


@styled
def rate(experiment: Experiment) -> Figure:
    """What the rate does to the two sds and to the score, against the exact values."""
    figure = _figure(experiment.finding, 4.4)
    rates = _column(experiment, "rate")[1:]
    labels = {
        "epistemic_sd": "epistemic sd of y",
        "aleatoric_sd": "aleatoric sd of y, from validation",
        "gain": "log-likelihood less the exact, ± 2 paired se",
    }
    for ax, (name, label) in zip(figure.subplots(1, 3), labels.items(), strict=True):
        exact, *values = _column(experiment, name)
        ax.semilogx(rates, values, marker="o", **LOOKS["mc-dropout"])
        ax.axhline(exact, **LOOKS["exact-linear"])
        ax.set(xlabel="dropout rate", ylabel=label)
        if name.endswith("sd"):
            ax.set_ylim(0, 1.1 * max(exact, *values))
        else:
            ax.errorbar(rates, values, 2 * np.array(_column(experiment, "gain_se")[1:]), **DROPOUT)
        _plain_ticks(ax.xaxis)
    figure.axes[0].legend()
    return figure


FIGURES = {"extrapolation": extrapolation, "gap": gap, "sample-size": sample_size, "rate": rate}


def _figure(finding: str, height: float, width: float = 11.5) -> Figure:
    figure = Figure(figsize=(width, height))
    figure.suptitle(textwrap.fill(finding, int(9.2 * width)))
    return figure


def _against_reference(ax: Axes, contest: Contest) -> None:
    exact = contest.forecasts[contest.reference].epistemic_sd
    for name, marker in zip(reversed(contest.subjects), ".+", strict=False):
        ax.plot(exact, contest.forecasts[name].epistemic_sd, marker, alpha=0.7, **LOOKS[name])
    ax.plot([0, exact.max()], [0, exact.max()], **PRIOR, lw=1, label="equal")
    ax.set(title="Epistemic sd of each test row", xlabel=LOOKS[contest.reference]["label"])
    ax.set(ylabel="dropout", xlim=(0, None), ylim=(0, None))
    ax.legend()


def _differences(figure: SubFigure, contest: Contest) -> None:
    subject = contest.subjects[0]
    gaps = {b: scores for (a, b), scores in contest.differences().items() if a == subject}
    figure.suptitle(
        f"Scores of {LOOKS[subject]['label']} less each other method's, ± a paired standard error. "
        "Bars reach two errors; a filled dot is significant."
    )
    readings = {"rmse": "lower", "log_likelihood": "higher", "crps": "lower", "coverage95": ""}
    panels = figure.subplots(1, len(readings), sharey=True)
    for ax, (score, better) in zip(panels, readings.items(), strict=True):
        ax.axvline(0, **PRIOR, lw=1)
        for row, (name, scores) in enumerate(gaps.items()):
            (gap, se, significant), colour = scores[score], LOOKS[name]["color"]
            fill = colour if significant else "white"
            ax.errorbar(gap, row, xerr=2 * se, fmt="o", color=colour, mfc=fill)
            label = with_error(score, gap, None if np.isnan(se) else se)
            ax.annotate(label, (gap, row), (0, 7), textcoords="offset points", **LABEL)
        ax.margins(x=0.2)
        ax.set_xlabel(f"difference in {HEADINGS[score]}" + f" ({better} is better)" * bool(better))
    panels[0].set_yticks(range(len(gaps)), [LOOKS[name]["label"] for name in gaps])
    panels[0].set_ylim(len(gaps) - 0.6, -0.7)


def _plain_ticks(axis: Axis) -> None:
    """A log axis labels itself with TeX, which the project's style leaves unread."""
    axis.set_major_formatter("{x:,g}")
    axis.set_minor_formatter(NullFormatter())


def _column(experiment: Experiment, name: str) -> list[Any]:
    return [row[name] for row in experiment.table]


def _under_bands(experiment: Experiment) -> tuple[Figure, SubFigure]:
    """A figure with each method's band in its top half, and its empty bottom half."""
    figure = _figure(experiment.finding, 7.6)
    top, bottom = figure.subfigures(2, 1, squeeze=False).flat
    _bands(top, experiment.contests["here"])
    return figure, bottom


def _bands(figure: SubFigure, contest: Contest) -> None:
    """The true line is subtracted, since its slope would dwarf every band."""
    x, seen = contest.given_test.x[:, 0], contest.given_train
    panels = figure.subplots(1, len(contest.forecasts), sharey=True)
    for ax, (name, forecast) in zip(panels, contest.forecasts.items(), strict=True):
        colour, error = LOOKS[name]["color"], forecast.mean - truth(x)
        edges = forecast.lower - truth(x), forecast.upper - truth(x)
        ax.fill_between(x, *edges, color=colour, alpha=0.15, lw=0, label="95% of new y")
        edges = error - 2 * forecast.epistemic_sd, error + 2 * forecast.epistemic_sd
        ax.fill_between(x, *edges, color=colour, alpha=0.35, lw=0, label="± 2 epistemic sd")
        ax.axhline(0, **PRIOR, lw=1)
        ax.plot(x, error, color=colour)
        ax.plot(seen.x, seen.y - truth(seen.x[:, 0]), ".", **DATA, ms=4)
        unsure = "" if contest.details[name].get("converged", True) else "\n(not converged)"
        ax.set(title=LOOKS[name]["label"] + unsure, xlabel="x")
    panels[0].set_ylabel("y − (2x + 1)")
    panels[0].legend(loc="upper left")


def _sds(ax: Axes, contest: Contest) -> None:
    seen = contest.given_train.x[:, 0]
    for name, forecast in contest.forecasts.items():
        ax.plot(contest.given_test.x[:, 0], forecast.epistemic_sd, **LOOKS[name])
    ax.plot(seen, 0 * seen + 0.03, "|", **DATA, transform=ax.get_xaxis_transform())
    ax.set_xlabel("x")
