"""Rates that borrow strength from each other: thetaⱼ ~ Beta(mu · kappa, (1 − mu) · kappa).

Every theta integrates out, which leaves a Beta-Binomial likelihood for quadrature over mu and
kappa. Given those two, each theta has the Beta update of `beta_bernoulli.py`.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import cache
from typing import ClassVar

import numpy as np
from scipy import special, stats

from bayesbook.analytic.bounds import POSITIVE, UNIT
from bayesbook.analytic.errors import InputError
from bayesbook.analytic.posterior import Posterior
from bayesbook.analytic.priors.distributions import Distribution, Frozen, MixtureDistribution
from bayesbook.analytic.priors.families import Beta, HalfCauchy
from bayesbook.analytic.priors.improper import Jeffreys
from bayesbook.analytic.priors.joint import Multivariate
from bayesbook.analytic.priors.model_prior import Priors
from bayesbook.analytic.rows import NEW_GROUP, Array, Rows
from bayesbook.analytic.solvers.grid import integrate
from bayesbook.analytic.solvers.hierarchy import Nodes, with_groups
from bayesbook.analytic.solvers.panels import Axis, interpolate
from bayesbook.analytic.summaries import Flips, GroupFlips
from bayesbook.analytic.unknowns import Arrays, Unknown, Values, each_row

BLOCK = 2**16  # numbers at a time, which fit the processor's cache
SCORES = np.linspace(-7, 7, 1401)  # of the values of theta over which a prediction is averaged


def shapes(values: Values) -> tuple[Array, Array]:
    """The population's α and β."""
    return values["mu"] * values["kappa"], (1 - values["mu"]) * values["kappa"]


class BetaPopulation(Multivariate, listed=False):
    """Where the groups come from."""

    structural: ClassVar[bool] = True

    def log_density(self, labels: Sequence[str], values: Mapping[str, Array]) -> Array:
        thetas = np.array([values[label] for label in labels])
        return np.asarray(stats.beta.logpdf(thetas, *shapes(values)).sum(axis=0))

    def sample(
        self, labels: Sequence[str], given: Mapping[str, Array], rng: np.random.Generator, size: int
    ) -> dict[str, Array]:
        return {label: rng.beta(*shapes(given), size) for label in labels}

    def __str__(self) -> str:
        return "Beta(mu·kappa, (1 − mu)·kappa)"


def unknowns(rows: Rows) -> list[Unknown]:
    """kappa counts trials, and it takes more of them to tell a rare event's rate."""
    flips = Flips.of(rows)
    share = (flips.heads + 1) / (flips.n + 2)
    scale = float(f"{2.5 / (share * (1 - share)):.2g}")
    return [
        Unknown("mu", Beta(1, 1), UNIT, role="hyperparameter"),
        Unknown("kappa", HalfCauchy(scale), POSITIVE, Jeffreys(), role="hyperparameter"),
        Unknown("theta", BetaPopulation(), UNIT, coords={"group": rows.groups}, optional=True),
    ]


def require_proper(priors: Priors, data: GroupFlips) -> None:
    if not priors["kappa"].proper:
        raise InputError(
            "the posterior of kappa is improper: no data can rule out that all groups share one "
            f"rate, which is kappa = ∞, where {priors['kappa']} has infinite mass; give a proper "
            'prior such as --prior "kappa=HalfCauchy(10)"'
        )


def marginal_likelihood(data: GroupFlips) -> Callable[[Values], Array]:
    """log Π B(α + heads, β + tails) / B(α, β): three rising factorials for each group."""
    each = data.heads, data.tails, data.heads + data.tails
    heads, tails, trials = (np.unique(counts[counts > 0], return_counts=True) for counts in each)

    def log_likelihood(values: Values) -> Array:
        alpha, beta = shapes(values)
        above = _log_rising(alpha, *heads) + _log_rising(beta, *tails)
        return np.asarray(above - _log_rising(values["kappa"], *trials))

    return log_likelihood


def _log_rising(starts: Array, lengths: Array, repeats: Array) -> Array:
    """Σ repeats · log Γ(a + k)/Γ(a). For a large a these would cancel, so it is Stirling's series.

    >>> _log_rising(np.array([3, 1e30]), np.array([2]), np.array([1])).round(6)
    array([  2.484907, 138.155106])
    """

    def small(a: Array) -> Array:
        return np.asarray(special.gammaln(a + lengths) - special.gammaln(a))

    def large(a: Array) -> Array:
        series = (a + lengths - 0.5) * np.log1p(lengths / a) + lengths * (np.log(a) - 1)
        return np.asarray(series - lengths / (12 * a * (a + lengths)))

    flat, total = np.ravel(starts), np.empty(np.size(starts))
    for terms, chosen in (small, flat < 1e4), (large, flat >= 1e4):
        for at in np.array_split(np.flatnonzero(chosen), chosen.sum() * len(lengths) // BLOCK + 1):
            total[at] = terms(flat[at, None]) @ repeats
    return total.reshape(np.shape(starts))


def solve(priors: Priors, data: GroupFlips) -> Posterior:
    """p(thetaⱼ | y) = Σ p(mu, kappa | y) Beta(α + headsⱼ, β + tailsⱼ), over the grid's nodes."""
    hyperpriors = {label: priors[label] for label in ("kappa", "mu")}
    if (grid := integrate(marginal_likelihood(data), hyperpriors, _rough(data))).failure:
        return Posterior.none(grid.failure)
    known = {label: np.array(value) for label, value in priors.known.items()}

    def width(values: Values) -> Array:
        alpha, beta = shapes({**values, **known})
        return _moments(alpha, beta)[1]

    def at(nodes: Nodes) -> Values:
        scales = {label: each[nodes.row] for label, each in nodes.scales.items()}
        every = {"mu": nodes.mu, **scales, **known}
        return {label: np.broadcast_to(each, len(nodes.row)) for label, each in every.items()}

    cost = len({*zip(data.heads, data.tails, strict=True)})
    exact, dense = Nodes.of(grid, cost), Nodes.of(grid, cost, width)
    mu, kappa = at(dense)["mu"], at(dense)["kappa"]
    # No population may be narrower than the nodes of mu are apart, or their sum would be a comb.
    kappa = np.minimum(kappa, np.maximum(mu * (1 - mu) / (dense.resolution**2 + 1e-300), 1))
    pairs, twins = np.unique(mu + 1j * kappa, return_inverse=True)
    weights, smooth = (
        np.bincount(twins, dense.weights),
        shapes({"mu": pairs.real, "kappa": pairs.imag}),
    )
    alpha, beta = shapes(at(exact))

    @cache
    def theta(heads: float, tails: float) -> Distribution:
        moments = exact.moments(*_moments(alpha + heads, beta + tails))
        return _mixture(weights, smooth[0] + heads, smooth[1] + tails, moments)

    def predictive(x: Array, group: int = NEW_GROUP, trials: Array | None = None) -> Distribution:
        rate = theta(0, 0) if group == NEW_GROUP else theta(data.heads[group], data.tails[group])
        p, sd = rate.mean(), rate.std()
        if trials is None:
            return stats.bernoulli(each_row(p, x))  # type: ignore[no-any-return]
        parts = stats.binom(trials[:, None], rate.ppf(special.ndtr(SCORES)))
        spread = np.sqrt(trials * (p * (1 - p) + (trials - 1) * sd**2))
        return MixtureDistribution(special.softmax(-(SCORES**2) / 2), parts, (trials * p, spread))

    def draw(values: Values, group: int, rng: np.random.Generator, size: int) -> Array:
        alpha, beta = shapes({**values, **known})
        return rng.beta(alpha + data.heads[group], beta + data.tails[group], size)

    marginals = {k: grid.marginals[k] for k in priors.free if k in grid.marginals}
    if "kappa" in marginals and not np.isfinite(priors["kappa"].std()):
        # The likelihood levels off as kappa grows, however low, so the prior's tail is kept.
        mean = marginals["kappa"].mean() if np.isfinite(priors["kappa"].mean()) else np.nan
        marginals["kappa"] = replace(marginals["kappa"], moments=(mean, np.inf))
    top = replace(grid.posterior(data.log_orderings), marginals=marginals, predictive=predictive)
    thetas = map(theta, data.heads, data.tails, strict=True)
    return with_groups(top, dict(zip(priors.unknowns[-1].labels, thetas, strict=True)), draw)


def _rough(data: GroupFlips) -> dict[str, tuple[float, float]]:
    """A centre and an sd for mu and kappa, by the method of moments."""
    trials = (data.heads + data.tails)[seen := data.heads + data.tails > 0]
    mu, count = (data.heads.sum() + 0.5) / (data.n + 1), len(trials)
    excess = ((data.heads[seen] - mu * trials) ** 2 / trials).sum() / (mu * (1 - mu)) - count
    kappa = (data.n + 1) / max(excess, count**0.5)
    sd = np.sqrt(mu * (1 - mu) / (1 + (trials * (kappa + 1) / (kappa + trials)).sum()))
    return {"mu": (mu, sd), "kappa": (kappa, 2 * kappa / count**0.5)}


def _moments(alpha: Array, beta: Array) -> tuple[Array, Array]:
    total = alpha + beta
    return alpha / total, np.sqrt(alpha / total * beta / total / (total + 1))


def _mixture(
    weights: Array, alpha: Array, beta: Array, moments: tuple[float, float]
) -> Distribution:
    """Tabulated in the log-odds u, where a Beta's density is σ(u)^α σ(−u)^β / B(α, β)."""
    modes, sds = np.log(alpha / beta), np.sqrt(1 / alpha + 1 / beta)
    centre, both = modes[weights.argmax()], np.array([alpha, beta, -special.betaln(alpha, beta)])
    axis = Axis(UNIT, centre, 4 * np.exp(weights @ np.log(np.hypot(sds, modes - centre))))

    def log_densities(offsets: Array) -> Array:
        u = centre + offsets
        terms = np.array([special.log_expit(u), special.log_expit(-u), np.ones_like(u)])
        return np.asarray(terms.T @ both)

    span = np.array([(modes - 8 * sds - 25 / alpha).min(), (modes + 8 * sds + 25 / beta).max()])
    table = interpolate(log_densities, weights, axis, span - centre, moments)
    return table or MixtureDistribution(weights, stats.beta(alpha, beta), moments)


def log_likelihood(values: Values, data: GroupFlips) -> Array:
    """Σ heads · log theta + tails · log(1 − theta)."""
    theta = values["theta"].T
    terms = special.xlogy(data.heads, theta) + special.xlog1py(data.tails, -theta)
    return np.asarray(terms.sum(axis=-1) + data.log_orderings)


def observation(
    values: Arrays, x: Array, group: int = NEW_GROUP, trials: Array | int = 1
) -> Frozen:
    """A new group's theta is integrated out."""
    trials = np.asarray(trials, dtype=int)
    if group == NEW_GROUP:
        return stats.betabinom(trials, *shapes(values))
    return stats.binom(trials, values[values.variables["theta"].labels[group]])
