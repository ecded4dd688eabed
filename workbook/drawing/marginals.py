"""Panels for one unknown: its densities overlaid, and the draws' ECDF less the exact CDF."""

import textwrap
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from scipy import special

from bayesbook.analytic.priors.distributions import Distribution, is_discrete, log_density
from bayesbook.analytic.rows import Array
from bayesbook.comparisons.verdict.autocorrelation import Layout
from bayesbook.drawing.style import EXACT, NUTS, PRIOR

SPIKE = 0.2  # of the mass in one bin; a curve would pass over so narrow a mode
ESS_LEVELS = np.array([0.01, 0.05, 0.25, 0.5, 0.75, 0.95, 0.99])


def short(text: str, width: int = 60) -> str:
    return textwrap.shorten(text, width, placeholder="…") if " " in text else text[:width]


def window(exact: Distribution | None, draws: Array | None = None) -> tuple[float, float]:
    """The range that holds the posterior's bulk, and the draws', without its far tails."""
    levels = np.array([0.001, 0.02, 0.98, 0.999])
    each = [] if exact is None else [exact.ppf(levels)]
    each += [] if draws is None else [np.quantile(draws, levels)]
    lows = [
        max(low, a - (b - a) / 2) if b > a + 1e-3 * (high - low) else low
        for low, a, b, high in each
    ]
    highs = [
        min(high, b + (b - a) / 2) if b > a + 1e-3 * (high - low) else high
        for low, a, b, high in each
    ]
    low, high = min(lows), max(highs)
    margin = max((high - low) / 20, 1e-13 * abs(low)) or 1
    lower, upper = (-np.inf, np.inf) if exact is None else exact.support()
    return max(low - margin, min(lower, low)), min(high + margin, max(upper, high))


def curve(axes: Axes, distribution: Distribution, span: tuple[float, float], **style: Any) -> None:
    x = np.linspace(*span, 402)[1:-1]
    with np.errstate(all="ignore"):
        axes.plot(x, np.exp(log_density(distribution, x)), **style)


def overlay(
    axes: Axes,
    label: str,
    prior: Distribution | None,
    exact: Distribution | None,
    draws: Array | None,
    name: str,
) -> None:
    """Prior, exact posterior and draws, whichever of them there are."""
    span = window(exact, draws)
    discrete = exact is not None and is_discrete(exact)
    edges = (
        np.arange(np.ceil(span[0]) - 0.5, np.floor(span[1]) + 1)[:500]
        if discrete
        else np.linspace(*span, 61)
    )
    if draws is not None:
        heights = np.histogram(draws, edges)[0] / draws.size / np.diff(edges)
        axes.stairs(heights, edges, fill=True, label=name, **NUTS)
    if exact is not None and discrete:
        axes.plot(edges[1:] - 0.5, np.diff(exact.cdf(edges)), "o", label="exact", **EXACT)
    elif exact is not None and (masses := np.diff(exact.cdf(edges))).max() > SPIKE:
        axes.stairs(masses / np.diff(edges), edges, label="exact", lw=1.5, **EXACT)
    elif exact is not None:
        curve(axes, exact, span, label="exact", **EXACT)
    top = axes.get_ylim()[1]
    if prior is not None:
        curve(axes, prior, span, label="prior", **PRIOR)
    axes.set(
        xlabel=short(label),
        ylabel="probability" if discrete else "density",
        xlim=edges[[0, -1]],
        ylim=(0, 1.05 * top),
    )
    axes.locator_params(axis="x", nbins=5, integer=discrete)


def ecdf_difference(
    axes: Axes, label: str, scores: Array, reference_ess: float, alpha: float, name: str
) -> None:
    """Right draws leave the band at any one point with probability `alpha`."""
    u = np.linspace(0, 1, 401)
    below = np.searchsorted(np.sort(scores, axis=None), special.ndtri(u)) / scores.size
    layout = Layout.of([scores])
    known = [layout.ess(scores < z, alpha) for z in special.ndtri(ESS_LEVELS)]
    sizes = np.interp(u, ESS_LEVELS, known)
    band = -special.ndtri(alpha / 2) * np.sqrt(u * (1 - u) * (1 / sizes + 1 / reference_ess))
    axes.fill_between(
        u, -band, band, color=EXACT["color"], alpha=0.12, lw=0, label="Monte Carlo error"
    )
    axes.axhline(0, lw=0.8, **EXACT)
    axes.plot(u, below - u, color=NUTS["color"], label=name)
    axes.set(xlabel=f"exact CDF of {short(label, 40)}", ylabel="ECDF − exact CDF", xlim=(0, 1))
