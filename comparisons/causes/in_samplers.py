"""The faults of a sampler, which need no density, and the rivals of every explanation.

A shift of a Normal posterior is also a prior with another mean, and a stretch is also a power of
the likelihood. So a mistake in the model is named only if it is more probable than its rivals: that
something unknown moved or stretched the draws, by an amount that could as well have been any other.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy import optimize, stats

from bayesbook.analytic.bounds import REAL, Bounds
from bayesbook.analytic.posterior import Points, Posterior
from bayesbook.analytic.rows import Array
from bayesbook.comparisons.causes.collapse import MAX_STUCK_RATIO, compute_min_ratios
from bayesbook.comparisons.causes.mistakes import COMMON, RARE, UNUSUAL, Cause, Explanation
from bayesbook.comparisons.causes.moments import Implied, Moments, centre_and_width
from bayesbook.comparisons.causes.reweighting import LEAST_ESS, holding, unconstrained
from bayesbook.comparisons.verdict.autocorrelation import Layout
from bayesbook.comparisons.verdict.draws import Draws
from bayesbook.comparisons.verdict.judgement import judge
from bayesbook.comparisons.verdict.modes import missed_modes
from bayesbook.comparisons.verdict.names import briefly
from bayesbook.comparisons.verdict.normal_scores import normal_scores

SPAN = 22  # √(2π) × 2 signs × log 100: an arbitrary error's size is spread over two decades
CLEARLY_BETTER = 10.0
EARLY_THRESHOLD = 5.0  # standard errors


@dataclass(frozen=True, eq=False)
class Candidate(Explanation):
    """An explanation that the verdict has yet to accept."""

    implied: Implied
    moments: Moments


def _sampler(text: str, unknown: str | None = None) -> Cause:
    return Cause(kind="sampler", unknown=unknown, text=text)


def warm_up(draws: Draws, exact: Posterior) -> Cause | None:
    """If the start of the chains stands out from their second half, and the rest agrees."""
    chains, length = draws.shape
    rng, steps, ends = np.random.default_rng(0), np.arange(1, length // 2 + 1), []
    for label, values in draws.values.items() if length >= 40 else ():
        z = normal_scores(values, exact.marginals[label], exact.precision(label).ess, rng).values
        for statistic in (z, z**2):
            late = statistic[:, length // 2 :]
            lag = np.minimum(late.size / Layout(late.shape).ess(late, 0.05), steps)
            excess = np.cumsum(statistic.sum(axis=0) - chains * late.mean())[: len(steps)]
            errors = abs(excess) / (late.std() * np.sqrt(chains * steps * np.maximum(lag, 1)))
            ends += [steps[errors.argmax()]] * bool(errors.max() > EARLY_THRESHOLD)
    for wanted in (2 * max(ends), 8 * max(ends)) if ends else ():
        cut = min(int(float(f"{1.4 * wanted:.0e}")), length * 3 // 5)
        rest = replace(draws, values={k: x[:, cut:] for k, x in draws.values.items()})
        if judge(rest, exact).verdict == "agree":
            text = f"the draws agree without the first {cut:,} of each chain: was warm-up left in?"
            return _sampler(text)
    return None


@dataclass(frozen=True, eq=False)
class Distortions:
    """The exact posterior's points (unknowns, m), moved in ways that no density is needed for."""

    moments: Moments
    exact: Posterior
    table: Array
    ess: float
    scales: Mapping[str, Bounds] | None = None
    """With these, the points are moved on the unconstrained scale that samplers work on."""

    def _implied(self, table: Array) -> Implied:
        points = Points.equal(dict(zip(self.moments.labels, table, strict=True)))
        return Implied(points, self.ess * table.shape[1] / self.table.shape[1])

    def _candidate(self, text: str, cost: float, table: Array) -> Candidate:
        gaps = self.moments.gaps_to(implied := self._implied(table))
        return Candidate(_sampler(text), cost + gaps @ gaps / 2, implied, self.moments)

    @cached_property
    def _bounds(self) -> dict[str, Bounds]:
        draws = self.moments.draws.items()
        return {k: holding(Bounds(*self.exact.marginals[k].support()), x) for k, x in draws}

    def _on_scale(self, table: Array) -> Array:
        if not self.scales:
            return table
        u = [*map(Bounds.unbounded, self.scales.values(), table, strict=True)]
        return np.asarray(np.nan_to_num(u, posinf=50, neginf=-50))

    @cached_property
    def _frames(self) -> tuple[tuple[Array, Array], ...]:
        """The centres and widths of the exact points, and of the draws."""
        return tuple(centre_and_width(self._on_scale(x)) for x in (self.table, self.moments.table))

    @cached_property
    def ratios(self) -> Array:
        """Of each unknown's width in the draws to its exact one."""
        return np.asarray(self._frames[1][1] / self._frames[0][1])

    @cached_property
    def _shifts(self) -> Array:
        return np.asarray((self._frames[1][0] - self._frames[0][0]) / self._frames[0][1])

    def _moved(self, shift: Array | float, factor: Array | float) -> Array:
        centre, width = self._frames[0]
        table = centre + shift * width + factor * (self._on_scale(self.table) - centre)
        return _bounded(self.scales, table) if self.scales else np.asarray(table)

    def _cost(self, sizes: Array | float) -> float:
        """Of errors in sds, where each is either none or of any size."""
        errors = np.abs(sizes) / np.sqrt(1 / self.moments.typical_ess + 1 / self.ess)
        share = 1 / errors.size
        each = (1 - share) * np.exp(-(errors**2) / 2) + share / (SPAN * np.maximum(errors, 1))
        return float(1 - np.log(each).sum())

    @cached_property
    def _matched(self) -> tuple[float, Array]:
        """The cost and the points, with each centre and each width as in the draws."""
        errors = np.r_[self._shifts / self.ratios, 2**0.5 * np.log(self.ratios)]
        return self._cost(errors), self._moved(self._shifts, self.ratios)

    def _stretched(self) -> tuple[float, float, Array]:
        """The one factor that suits all the unknowns, its cost, and the points."""
        factor = np.exp(np.log(self.ratios).mean())
        cost = self._cost(np.log(factor) * np.sqrt(2 * len(self.table)))
        return float(factor), cost, self._moved(0, factor)

    @cached_property
    def unchanged(self) -> float:
        """The score of the exact posterior itself."""
        return self._candidate("", 0, self.table).score

    def rivals(self) -> float:
        """The best score of a fault that has no name. It may leave some moments far off."""
        shift, scores = self._shifts.mean(), []
        shifted = self._cost(shift), self._moved(shift, 1)
        for cost, table in (0, self.table), shifted, self._stretched()[1:], self._matched:
            gaps = self.moments.gaps_to(self._implied(table))
            each = 0.9 * stats.norm.pdf(gaps) + 0.1 * stats.cauchy.pdf(gaps, scale=5)
            scores.append(cost - np.log(each / stats.norm.pdf(0)).sum())
        if not self.scales and set(self._bounds.values()) != {REAL}:
            scores.append(replace(self, scales=self._bounds).rivals())
        return float(np.nanmin(scores))

    def candidates(self) -> Iterator[Candidate]:
        factor, cost, table = self._stretched()
        text = (
            f"the draws fit the posterior made {factor:.3g} times as wide about its centre: was it "
            "tempered or approximated, or does the sampler skip its accept step?"
        )
        if not self.stuck_cause:
            yield self._candidate(text, cost, table)
        yield from self._gaussians()
        yield from self._one_mode()
        yield from self._reordered()
        if self.moments.joint and len(self.table) > 1:
            text = "each unknown fits on its own, but independently of the others: were the "
            text += "columns shuffled or drawn apart?"
            yield self._candidate(
                text, COMMON, np.random.default_rng(0).permuted(self.table, axis=1)
            )

    def _reordered(self) -> Iterator[Candidate]:
        """Each column of draws is paired with the unknown that is nearest in centre and width."""
        (centre, width), (drawn_centre, drawn_width) = self._frames
        distances = np.hypot((drawn_centre - centre.T) / width.T, np.log(drawn_width / width.T))
        _, order = optimize.linear_sum_assignment(np.nan_to_num(np.log1p(distances), nan=1e3))
        if moved := [label for j, label in enumerate(self.moments.labels) if order[j] != j]:
            text = f"the draws fit with the columns of {briefly(moved)} exchanged: are they in "
            cost = UNUSUAL + (len(moved) - 2) * np.log(len(order))
            yield self._candidate(text + "another order, or misnamed?", cost, self.table[order])

    @cached_property
    def _collapse_text(self) -> str | None:
        """A cause's text, if the draws are too narrow for a variational or Laplace fit."""
        labels, ratios = self.moments.labels, self.ratios.ravel()
        scaled = replace(self, scales=self._bounds)
        points = scaled._on_scale(self.table)
        min_ratios = compute_min_ratios(self.exact, labels, points, scaled._shifts.ravel())
        collapsed = np.flatnonzero(scaled.ratios.ravel() < min_ratios)
        if not len(collapsed):
            return None
        index = collapsed[ratios[collapsed].argmin()]
        return (
            f"the draws of {labels[index]} are only {ratios[index]:.2g} times as wide as the "
            "posterior: is the sampler stuck near its start?"
        )

    @cached_property
    def stuck_cause(self) -> Cause | None:
        """The question about a stuck sampler, if the draws are also too narrow for tempering."""
        text = self._collapse_text if self.ratios.min() < MAX_STUCK_RATIO else None
        return _sampler(text) if text else None

    def _gaussians(self) -> Iterator[Candidate]:
        """Named if they explain a shape or a lost correlation that a mere stretch does not."""
        draws, several, own = self.moments.draws, len(self.table) > 1, self._bounds
        bar = self._candidate("", 0, self._matched[1]).score - CLEARLY_BETTER
        # Marginals alone show no correlation, but a mean-field fit is narrower than each of them.
        narrow = several and not self.moments.joint and self.ratios.max() < 1.02
        narrow = narrow and self.ratios.min() < 0.9
        shaped = stats.normaltest(self.table, axis=1).statistic.max() > 100
        noise = np.random.default_rng(0).normal(size=self.table.shape)
        noise = (noise - noise.mean(axis=1, keepdims=True)) / noise.std(axis=1, keepdims=True)
        for bounds in [own] + [dict.fromkeys(own, REAL)] * (set(own.values()) != {REAL}):
            u = unconstrained(draws, bounds)
            sizes, axes = np.linalg.eigh(np.atleast_2d(np.nan_to_num(np.corrcoef(u))))
            fits = {"independent Gaussians: is this mean-field ADVI?": noise} if several else {}
            text = "a Gaussian: is this a variational (mean-field or full-rank) or Laplace fit?"
            if shaped:  # of a posterior that is Gaussian itself, that would say nothing
                fits[text] = axes * np.sqrt(abs(sizes)) @ noise
            for extra, (text, z) in enumerate(fits.items()):
                z = u.mean(axis=1, keepdims=True) + u.std(axis=1, keepdims=True) * z
                claim = self._collapse_text or f"the draws fit {text}"
                found = self._candidate(claim, 0, _bounded(bounds, z))
                if narrow and not extra and abs(sizes - 1).max() < 0.1:
                    yield replace(found, score=found.score + RARE)
                elif found.score < bar:
                    yield replace(found, score=found.score + self._matched[0] + 5 * extra)

    def _one_mode(self) -> Iterator[Candidate]:
        """The exact points that lie near some draw."""
        if not (missed := missed_modes(self.moments.draws, self.exact.marginals)):
            return
        near = np.ones(self.table.shape[1], bool)
        for draws, x in zip(np.sort(self.moments.table), self.table, strict=True):
            reach = 20 * np.median(np.diff(np.quantile(draws, np.linspace(0, 1, 101))))
            near &= np.searchsorted(draws, x - reach) < np.searchsorted(draws, x + reach, "right")
        if near.sum() >= LEAST_ESS / 2:
            text = f"{missed}, and fit the rest: start the chains farther apart"
            yield self._candidate(text, 0, self.table[:, near])


def _bounded(bounds: Mapping[str, Bounds], u: Array) -> Array:
    return np.array([x for x, _ in map(Bounds.bounded, bounds.values(), u, strict=True)])
