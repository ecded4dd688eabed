"""The posterior of a Normal hierarchy, in which every quantity is a mixture of Gaussians.

Quadrature takes tau, sigma and, if its prior is not Gaussian, mu. If a weight's prior is not,
importance sampling takes all of those. Either way the groups are integrated out exactly.
"""

from dataclasses import dataclass, replace
from functools import cache, cached_property

import numpy as np

from bayesbook.analytic.bounds import REAL
from bayesbook.analytic.linear.group_statistics import GroupStatistics, only
from bayesbook.analytic.linear.least_squares import lengths
from bayesbook.analytic.linear.random_intercepts import Coefficients, Collapsed, design_of
from bayesbook.analytic.posterior import Points, Posterior
from bayesbook.analytic.priors.distributions import (
    Distribution,
    Gaussians,
    MixtureDistribution,
    merged,
)
from bayesbook.analytic.priors.families import Normal
from bayesbook.analytic.priors.improper import Flat
from bayesbook.analytic.priors.joint import ConjugateNormal, Shifted
from bayesbook.analytic.priors.model_prior import Priors
from bayesbook.analytic.problem import Problem, Scenario
from bayesbook.analytic.rows import NEW_GROUP, Array
from bayesbook.analytic.solvers import importance
from bayesbook.analytic.solvers.grid import Grid, integrate
from bayesbook.analytic.solvers.hierarchy import Nodes, with_groups
from bayesbook.analytic.solvers.panels import Axis, interpolate
from bayesbook.analytic.solvers.parameterisation import target_of
from bayesbook.analytic.solvers.weighted import Weighted
from bayesbook.analytic.unknowns import Values

MOST_COMPONENTS = 2**15  # of a marginal, before those that are nearly alike are merged
PREDICTIVE_COST, PREDICTIVE_POINTS = 2**10, 2**14


def shrinkage(
    data: GroupStatistics, group: int, tau: Array, sigma: Array
) -> tuple[Array, Array, Array]:
    """theta = B mu + (1 − B)(ȳ − x̄ · weights) + Normal(0, √B tau), with B = σ² / (σ² + size · τ²).

    Returns its slopes on mu and the weights (m, d + 1), its constant and its sd.
    """
    size = 0 if group == NEW_GROUP else data.sizes[group]
    total = sigma**2 + size * tau**2
    pooling, own = sigma**2 / total, size * tau**2 / total
    slopes = np.column_stack([pooling, -own[:, None] * data.means[group, :-1]])
    return slopes, own * data.means[group, -1], np.sqrt(pooling) * tau


def _scales(priors: Priors, values: Values, size: int) -> tuple[Array, Array]:
    """tau and sigma, known or not. With known errors, sigma is 1."""
    tau, sigma = (np.full(size, values.get(k, priors.known.get(k, 1.0))) for k in ("tau", "sigma"))
    return tau, sigma


def _outcome(priors: Priors, sd: Array, sigma: Array, se: Array | None) -> Array:
    """A new row's sd around theta's conditional mean. With no error of any kind, it is theta."""
    return np.hypot(sd, sigma if priors.noise else 0 if se is None else se)


def solve(priors: Priors, data: GroupStatistics) -> Posterior:
    design = design_of(priors)
    gaussian = design.are(Flat, Normal, ConjugateNormal)
    others = {label for label, each in zip(design.priors, gaussian, strict=True) if not each}
    if others <= {"mu"}:
        top, marginals = _by_quadrature(priors, Collapsed.of(priors, data, gaussian))
    else:
        top, marginals = _by_importance(priors, Collapsed.of(priors, data, gaussian & False))
    if top.failure:
        return top

    def draw(values: Values, group: int, rng: np.random.Generator, size: int) -> Array:
        return _theta(priors, data, values, group, size).draw(rng, size)

    return with_groups(top, dict(zip(priors.unknowns[-1].labels, marginals, strict=True)), draw)


def _theta(
    priors: Priors, data: GroupStatistics, values: Values, group: int, size: int
) -> Gaussians:
    """A group's theta given so many values of everything else."""
    slopes, constant, sd = shrinkage(data, group, *_scales(priors, values, size))
    terms = zip(slopes.T, ("mu", *priors.labels("weights")), strict=True)
    every = {**priors.known, **values}
    return Gaussians(constant + sum(slope * every[label] for slope, label in terms), sd)


@dataclass(frozen=True, eq=False)
class _Components:
    """The Gaussian that a linear function of the coefficients has at each node."""

    priors: Priors
    collapsed: Collapsed
    nodes: Nodes

    @cached_property
    def scales(self) -> tuple[Array, Array]:
        return _scales(
            self.priors, self.nodes.scales, max([1, *map(len, self.nodes.scales.values())])
        )

    @cached_property
    def coefficients(self) -> Coefficients:
        return self.collapsed.coefficients(*self.scales)

    def linear(
        self, slopes: Array, constant: Array | float = 0.0, sd: Array | float = 0.0
    ) -> tuple[Array, Array, Array]:
        """Of slopes · [mu, weights] + constant + Normal(0, sd): means, sds, and slopes on mu."""
        (means, on_mu, factors), row = self.coefficients, self.nodes.row
        along = (slopes * on_mu).sum(axis=1)[row]
        sds = np.hypot(lengths(np.einsum("...k,...kg->...g", slopes, factors)), sd)[row]
        return ((slopes * means).sum(axis=1) + constant)[row] + along * self.nodes.mu, sds, along

    def of_group(self, group: int) -> tuple[Array, Array, Array]:
        return shrinkage(self.collapsed.data, group, *self.scales)

    def smooth(self, *quantity: Array) -> Gaussians:
        means, sds, along = self.linear(*quantity)
        return Gaussians(means, np.maximum(sds, abs(along) * self.nodes.resolution))

    def moments(self, *quantity: Array) -> tuple[float, float]:
        return self.nodes.moments(*self.linear(*quantity)[:2])


def _by_quadrature(priors: Priors, collapsed: Collapsed) -> tuple[Posterior, list[Distribution]]:
    data, design = collapsed.data, collapsed.design
    if (grid := _grid(priors, collapsed)).failure:
        return Posterior.none(grid.failure), []
    cost, count = max(len(data.sizes), len(design.labels) ** 2 // 32), len(data.sizes)

    def width(values: Values) -> Array:
        """Theta is mu to within tau, and a weight can follow mu as closely as the groups' mean."""
        tau = values.get("tau", priors.known.get("tau", 0.0))
        return np.asarray(tau / (count**0.5 if len(design.labels) > 1 else 1))

    exact, dense = (_Components(priors, collapsed, Nodes.of(grid, cost, w)) for w in (None, width))

    def marginal(*quantity: Array) -> Distribution:
        """Both sets of nodes have the same rows."""
        return _mixture(dense.nodes.weights, dense.smooth(*quantity), exact.moments(*quantity))

    @cache
    def sparse() -> _Components:
        return _Components(priors, collapsed, Nodes.of(grid, max(cost, PREDICTIVE_COST), width))

    def predictive(x: Array, group: int = NEW_GROUP, se: Array | None = None) -> Distribution:
        def outcomes(at: _Components) -> list[tuple[Array, Array, Array]]:
            slopes, constant, sd = at.of_group(group)
            errors = [None] * len(x) if se is None else np.broadcast_to(se, len(x))
            return [
                (slopes + np.append(0, row), constant, _outcome(priors, sd, at.scales[1], error))
                for row, error in zip(x, errors, strict=True)
            ]

        parts = [sparse().smooth(*each) for each in outcomes(sparse())]
        means, sds = np.transpose([exact.moments(*each) for each in outcomes(exact)])
        stacked = Gaussians(np.array([p.mu for p in parts]), np.array([p.sigma for p in parts]))
        return MixtureDistribution(sparse().nodes.weights, stacked, (means, sds))

    def joint(rng: np.random.Generator, size: int) -> Points:
        draws, nodes = grid.draw(rng, size)
        tau, sigma = _scales(priors, nodes, size)
        pairs, at = np.unique(tau + 1j * sigma, return_inverse=True)
        means, slopes, factors = collapsed.coefficients(pairs.real, pairs.imag)
        drawn = means[at].T + slopes[at].T * draws.get("mu", 0)
        for column in factors.T:
            drawn += column[:, at] * rng.standard_normal(size)
        free = {k: x for k, x in zip(design.labels, drawn, strict=True) if k in design.priors}
        return Points(draws | free, np.full(size, 1 / size))

    found: dict[str, Distribution] = dict(grid.marginals)
    for label, unit in zip(design.labels, np.eye(len(design.labels)), strict=True):
        if label in design.priors and (label not in found or isinstance(priors[label], Shifted)):
            found[label] = marginal(unit)
    ordered = {label: found[label] for label in priors.free if label in found}
    top = replace(grid.posterior(), marginals=ordered, predictive=predictive, joint=joint)
    return top, [marginal(*dense.of_group(group)) for group in range(count)]


def _grid(priors: Priors, collapsed: Collapsed) -> Grid:
    data, design = collapsed.data, collapsed.design
    tau, sigma = data.rough_scales(priors)
    axes = {label: priors[label] for label in ("tau", "sigma") if label in priors}
    precisions, count = data.precisions(tau, sigma)[: len(data.sizes)], len(collapsed.classes)
    rough = {
        "tau": (tau, tau / np.sqrt(2 * ((tau**2 * precisions) ** 2).sum())),
        "sigma": (sigma, sigma / np.sqrt(2 * (data.n - count) + 1)),
        "mu": (np.average(data.means[:, -1], weights=precisions), precisions.sum() ** -0.5),
    }
    if collapsed.gaussian < len(design.priors):
        axes["mu"] = design.priors["mu"]
    return integrate(collapsed.log_likelihood, axes, rough)


def _mixture(weights: Array, parts: Gaussians, moments: tuple[float, float]) -> Distribution:
    centre = parts.mu[weights.argmax()]
    means, sds = parts.mu - centre, parts.sigma
    if len(weights) > MOST_COMPONENTS:
        weights, means, sds = merged([weights, means, sds])
    peaks, scales = -np.log(np.sqrt(2 * np.pi) * sds), 0.5**0.5 / sds
    axis = Axis(REAL, centre, 4 * np.exp(weights @ np.log(np.hypot(sds, means))))
    span = np.array([(means - 8 * sds).min(), (means + 8 * sds).max()])
    table = interpolate(
        lambda x: peaks - ((x[:, None] - means) * scales) ** 2, weights, axis, span, moments
    )
    return table or MixtureDistribution(weights, Gaussians(centre + means, sds), moments)


def _by_importance(priors: Priors, collapsed: Collapsed) -> tuple[Posterior, list[Distribution]]:
    """Each point of the rest gets one draw of each theta, whose error adds to the points' own."""
    data, rest = collapsed.data, only(priors, "mu", "tau", "sigma", "weights")
    tau, sigma = data.rough_scales(priors)
    table = np.insert(sigma * data.weighted(tau, sigma), 1, 0, axis=1)
    on_tau = np.zeros(table.shape[1])
    on_tau[[1, -1]] = sigma * np.sqrt(len(data.sizes)) * np.array([1 / tau, 1])

    def log_likelihood(values: Values, _: GroupStatistics) -> Array:
        scales = {k: values[k].clip(1e-110, 1e110) for k in ("tau", "sigma") if k in values}
        return collapsed.log_likelihood({**values, **rest.without_shifts(values), **scales})

    scenario = Scenario(
        name="hierarchical-normal",
        unknowns=rest.unknowns,
        observation=Gaussians,
        example=(),
        model="the groups are integrated out, so this is never sampled",
        log_likelihood=log_likelihood,
        least_squares=lambda _: np.r_[table, [on_tau]],
    )
    target = target_of(Problem(scenario, rest, data))
    top = importance.solve(replace(target, cost=len(collapsed.sizes) + target.dim**3))
    if top.failure:
        return top, []
    rng, size = np.random.default_rng(0), int(np.clip(2**26 // len(data.sizes), 2**14, 2**18))
    values = top.points(rng, size).resample(rng, size)
    weights = np.full(size, 1 / size)

    def existing(group: int, mean: Array, sd: Array) -> tuple[Array, Array]:
        """A moment is claimed only if all that a quantity can grow with has it."""
        pinned = group != NEW_GROUP and data.sizes[group] > 0
        used = [each for k, each in top.marginals.items() if not (pinned and k in ("mu", "tau"))]
        return (
            mean + 0 * sum(each.mean() for each in used),
            sd + sum(each.std() for each in used if not np.isfinite(each.std())),
        )

    def marginal(group: int) -> Weighted:
        draws = np.sort(_theta(priors, data, values, group, size).draw(rng, size))
        found = Weighted.of(draws, weights, REAL)
        mean, sd = map(float, existing(group, *np.array(found.moments)))
        return replace(found, moments=(mean, sd))

    def predictive(x: Array, group: int = NEW_GROUP, se: Array | None = None) -> Distribution:
        few, count = {k: each[:PREDICTIVE_POINTS] for k, each in values.items()}, PREDICTIVE_POINTS
        theta = _theta(priors, data, few, group, count)
        errors = None if se is None else np.reshape(se, (-1, 1))
        sds = _outcome(priors, theta.sigma, _scales(priors, few, count)[1], errors)
        parts = Gaussians(theta.mu + x @ rest.complete(few)["weights"], sds)
        bare = MixtureDistribution(np.full(count, 1 / count), parts)
        return replace(bare, moments=existing(group, bare.mean(), bare.std()))

    def joint(rng: np.random.Generator, wanted: int) -> Points:
        chosen = rng.permutation(size)[:wanted]
        return Points.equal({label: each[chosen] for label, each in values.items()})

    error, ess = float(np.hypot(top.error, (2 / size) ** 0.5)), 1 / (1 / top.ess + 2 / size)
    top = replace(top, predictive=predictive, joint=joint, error=error, ess=ess)
    return top, [*map(marginal, range(len(data.sizes)))]
