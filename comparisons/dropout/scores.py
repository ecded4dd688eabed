"""Predictive distributions on test rows, and the scores that rank them."""

from collections.abc import Callable, Iterable
from dataclasses import astuple, dataclass, fields
from typing import Self

import numpy as np
from scipy import linalg, special, stats

from bayesbook.analytic.linear.gaussian_process import StudentMixture
from bayesbook.analytic.priors.distributions import Frozen
from bayesbook.analytic.rows import Array
from bayesbook.models.dropout.network import BLOCK, mixture_log_density
from bayesbook.models.sampler.settings import Advance

FEWEST_DRAWS = 10_000  # of y, behind a mixture's quantiles


@dataclass(frozen=True, eq=False)
class Forecast:
    """One method's predictive distribution of each test outcome `y`; every field is (n,).

    `epistemic_sd` is doubt about the function and `aleatoric_sd` is the noise about it. `lower`
    and `upper` bound the central 95%, and `pit` is the predictive CDF at y.
    """

    y: Array
    mean: Array
    epistemic_sd: Array
    aleatoric_sd: Array
    lower: Array
    upper: Array
    log_density: Array
    crps: Array
    pit: Array

    @property
    def sd(self) -> Array:
        """Variances add, sds do not."""
        return np.asarray(np.hypot(self.epistemic_sd, self.aleatoric_sd))

    def in_units(self, centre: float, scale: float) -> Self:
        """The forecast of centre + scale × y."""
        return type(self)(
            y=centre + scale * self.y,
            mean=centre + scale * self.mean,
            epistemic_sd=scale * self.epistemic_sd,
            aleatoric_sd=scale * self.aleatoric_sd,
            lower=centre + scale * self.lower,
            upper=centre + scale * self.upper,
            log_density=self.log_density - np.log(scale),
            crps=scale * self.crps,
            pit=self.pit,
        )

    def where(self, rows: Array | slice) -> Self:
        """The forecast of some of the rows."""
        return type(self)(*(getattr(self, field.name)[rows] for field in fields(self)))

    def coverage(self, levels: Array | float) -> Array:
        """The share of outcomes inside the central interval of each probability in `levels`."""
        needed = np.sort(np.abs(2 * self.pit - 1))
        return np.asarray(np.searchsorted(needed, levels, side="right") / len(needed))

    def terms(self) -> dict[str, Array]:
        """For each score, a term for each row: their mean is the score, and has its error."""
        return {
            "rmse": _linearised(self.y - self.mean),
            "log_likelihood": self.log_density,
            "crps": self.crps,
            "coverage95": (np.abs(2 * self.pit - 1) <= 0.95).astype(float),
            "width95": self.upper - self.lower,
            "epistemic_sd": _linearised(self.epistemic_sd),
            "aleatoric_sd": _linearised(self.aleatoric_sd),
        }

    def scores(self) -> dict[str, float]:
        """Averages over the rows; the sds are root mean squares, so their squares still add."""
        return {score: float(terms.mean()) for score, terms in self.terms().items()}


def _linearised(values: Array) -> Array:
    """The delta method: near r, the root of a mean square m is r/2 + m/2r."""
    root = root_mean_square(values)
    return root * (1 + (values / root) ** 2) / 2 if root else 0 * values


def root_mean_square(values: Array) -> float:
    """√mean(values²), without overflow in any units."""
    return float(linalg.norm(values) / np.sqrt(len(values)))


def of_mixture(
    blocks: Iterable[Array], noise: Array | float, y: Array, advance: Advance | None = None
) -> Forecast:
    """The forecast (1/T) Σ Normal(f_t, noise), from blocks (rows, T) of f_t that run through y.

    `noise` is one sd, or one for each t. Moments and densities are exact. Quantiles, PIT and CRPS
    come from draws f_t + noise z_t, where the z_t are evenly spaced Normal quantiles, shuffled.

    >>> forecast = of_mixture([np.array([[-3.0, 3.0]])], noise=4.0, y=np.zeros(1))
    >>> forecast.epistemic_sd, forecast.aleatoric_sd, forecast.sd
    (array([3.]), array([4.]), array([5.]))
    """
    parts, done, errors = [], 0, None
    for block in blocks:
        if errors is None:
            errors = (noise * _even_normals(block.shape[1])).astype(block.dtype)
        outcomes, done = y[done : done + len(block)], done + len(block)
        parts.append(_of_block(block, noise, errors, outcomes))
        if advance:
            advance(done, len(y))
    return joined(parts)


def of_normal(mean: Array, scale: Array, noise: float, y: Array) -> Forecast:
    """A regression's exact forecast when its `noise` is known: Normal(mean, s).

    CRPS = s [z (2F(z) − 1) + 2 f(z) − 1/√π],      z = (y − mean) / s
    """
    unit = stats.norm()
    return _of_family(unit, lambda z: 2 * unit.pdf(z) - np.pi**-0.5, mean, scale, noise, y)


def of_student(nu: float, mean: Array, scale: Array, noise: float, y: Array) -> Forecast:
    """A regression's exact forecast, StudentT(ν > 2, mean, s), of which √E[σ²] is the `noise`.

    CRPS = s [z (2F(z) − 1) + 2 f(z) (ν + z²)/(ν − 1) − 2 √ν B(½, ν − ½) / ((ν − 1) B(½, ν/2)²)]
    """
    unit = stats.t(nu)
    betas = np.exp(special.betaln(0.5, nu - 0.5) - 2 * special.betaln(0.5, nu / 2))

    def rest_of_crps(z: Array) -> Array:
        return np.asarray(2 * (unit.pdf(z) * (nu + z**2) - np.sqrt(nu) * betas) / (nu - 1))

    return _of_family(unit, rest_of_crps, mean, scale, noise, y)


def _of_family(
    unit: Frozen,
    rest_of_crps: Callable[[Array], Array],
    mean: Array,
    scale: Array,
    noise: float,
    y: Array,
) -> Forecast:
    z, half_width = (y - mean) / scale, scale * unit.ppf(0.975)
    pit = unit.cdf(z)
    return Forecast(
        y=y,
        mean=mean,
        epistemic_sd=np.sqrt(np.maximum(scale**2 * unit.var() - noise**2, 0)),
        aleatoric_sd=np.full(len(y), noise),
        lower=mean - half_width,
        upper=mean + half_width,
        log_density=unit.logpdf(z) - np.log(scale),
        crps=scale * (z * (2 * pit - 1) + rest_of_crps(z)),
        pit=pit,
    )


def of_student_mixture(mixture: StudentMixture, y: Array) -> Forecast:
    """A Gaussian process's forecast. Only its interval and CRPS come from draws."""
    weights, nu, means, scales, epistemic_sd, noise = mixture
    parts, levels = stats.t(nu, means, scales), (np.arange(FEWEST_DRAWS) + 0.5) / FEWEST_DRAWS
    nodes = np.searchsorted(np.cumsum(weights)[:-1], levels)
    errors = np.random.default_rng(0).permutation(stats.t.ppf(levels, nu))
    lower, upper, crps = _of_draws((means - y[:, None])[:, nodes] + scales[:, nodes] * errors, y)
    return Forecast(
        y=y,
        mean=means @ weights,
        epistemic_sd=epistemic_sd,
        aleatoric_sd=np.full(len(y), noise),
        lower=lower,
        upper=upper,
        log_density=special.logsumexp(parts.logpdf(y[:, None]), b=weights, axis=1),
        crps=crps,
        pit=parts.cdf(y[:, None]) @ weights,
    )


def joined(parts: Iterable[Forecast]) -> Forecast:
    """One forecast from those of consecutive blocks of rows."""
    return Forecast(*np.concatenate([astuple(part) for part in parts], axis=1, dtype=float))


def blocks_of(n: int) -> list[slice]:
    """Few enough rows at a time to bound the memory of their draws."""
    return [slice(start, start + BLOCK) for start in range(0, n, BLOCK)]


def _of_block(block: Array, noise: Array | float, errors: Array, y: Array) -> Forecast:
    residuals = np.subtract(block, y[:, None].astype(block.dtype), order="C")
    draws = (residuals[:, None] + errors).reshape(len(y), -1)
    lower, upper, crps = _of_draws(draws, y)
    return Forecast(
        y=y,
        mean=y + residuals.mean(axis=1),
        epistemic_sd=residuals.std(axis=1),
        aleatoric_sd=np.full(len(y), np.sqrt(np.mean(np.square(noise)))),
        lower=lower,
        upper=upper,
        log_density=mixture_log_density(residuals, noise),
        crps=crps,
        pit=np.array([np.searchsorted(row, row.dtype.type(0)) for row in draws]) / draws.shape[1],
    )


def _of_draws(draws: Array, y: Array) -> tuple[Array, Array, Array]:
    """The 95% interval's ends and the CRPS, from draws of Y − y, which are sorted in place."""
    draws.sort(axis=1)
    count = draws.shape[1]
    # CRPS = E|Y − y| − ½ E|Y − Y′|, and for sorted draws the second term is a weighted sum.
    weights = ((2 * np.arange(count) + 1 - count) / count**2).astype(draws.dtype)
    tail = round(0.025 * count)
    return y + draws[:, tail], y + draws[:, -1 - tail], np.abs(draws).mean(axis=1) - draws @ weights


def _even_normals(passes: int) -> Array:
    """Normal quantiles in a fixed random order, shaped (repeats, passes)."""
    count = passes * -(-FEWEST_DRAWS // passes)
    quantiles = special.ndtri((np.arange(count) + 0.5) / count)
    return np.random.default_rng(0).permutation(quantiles).reshape(-1, passes)
