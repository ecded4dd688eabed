"""Priors of a covariance matrix Σ, which users see as sds `sigma` and correlations `rho`."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from numbers import Real
from typing import Any, ClassVar, Self, cast

import numpy as np
from scipy import special

from bayesbook.analytic.errors import InputError
from bayesbook.analytic.priors.base import Limit, Positive, Prior, checked
from bayesbook.analytic.priors.families import Normal
from bayesbook.analytic.priors.improper import Flat, Jeffreys
from bayesbook.analytic.priors.joint import (
    Block,
    ConjugateNormal,
    Multivariate,
    MvNormal,
    cholesky_of,
    symmetric,
)
from bayesbook.analytic.priors.known import Known, KnownMatrix
from bayesbook.analytic.priors.model_prior import Priors
from bayesbook.analytic.priors.multivariate import (
    MultivariateT,
    correlation_matrix,
    sds_and_correlations,
    whitened,
)
from bayesbook.analytic.rows import Array
from bayesbook.analytic.unknowns import Unknown

KNOWN = "Known([[4, 1], [1, 9]])"


class Covariance(Block, listed=False):
    """p(Σ) ∝ |Σ|^−(ν + k + 1)/2 exp(−½ tr ΨΣ⁻¹). This one is Jeffreys', with ν = 0 and Ψ = 0."""

    name: ClassVar[str] = "cov"
    proper: ClassVar[bool] = False

    def shape(self, k: int) -> tuple[float, Array, float]:
        """ν, the upper triangle U of Ψ = UᵀU, and the log of the density's constant."""
        return 0.0, np.zeros((k, k)), 0.0

    def accept(self, name: str, priors: Sequence[Prior], elements: Sequence[str]) -> list[Prior]:
        k = len(elements)
        priors = [_element(prior, j, k) for j, prior in enumerate(priors)]
        if len(known := [prior.value for prior in priors if isinstance(prior, Known)]) == len(
            priors
        ):
            if min(known[:k]) <= 0:
                raise InputError(f"sigma must be above 0, got {min(known[:k]):g}; correct it")
            cholesky_of(correlation_matrix(np.array(known[k:])), "the known covariance")
            return priors
        first = priors[0]
        if not isinstance(first, Covariance | Jeffreys) or any(p != first for p in priors):
            raise InputError(
                f"sigma and rho make up one covariance; write cov=InverseWishart(nu, scale) or "
                f"cov={KNOWN}, or make all of both Known"
            )
        return [first.over(k) if isinstance(first, InverseWishart) else Covariance()] * len(priors)

    def log_density(self, labels: Sequence[str], values: Mapping[str, Array]) -> Array:
        """Of the sds and correlations, so with the Jacobian 2ᵏ Π σⱼᵏ."""
        sds, rho = vector(values, "sigma"), vector(values, "rho")
        (nu, u, log_constant), k = self.shape(sds.shape[-1]), sds.shape[-1]
        whitening, log_determinant = whitened(sds, rho)
        trace = ((u @ whitening.mT) ** 2).sum(axis=(-2, -1))
        log_jacobian = k * (np.log(2) + np.log(sds).sum(axis=-1))
        return cast(Array, log_constant + (nu + k + 1) * log_determinant - trace / 2 + log_jacobian)

    def __str__(self) -> str:
        return "Jeffreys()"


class InverseWishart(Covariance):
    """As if nu vectors had been seen, with the scatter matrix `scale`. A list is its diagonal.

    Left out, nu is k + 2, at which the mean of Σ is `scale`.
    """

    proper: ClassVar[bool] = True
    nu: Limit = np.inf
    scale: Any = 1.0

    def __post_init__(self) -> None:
        def nested(value: object) -> object:
            listed = isinstance(value, list | tuple | np.ndarray)
            return tuple(map(nested, value)) if listed else value  # type: ignore[call-overload]

        super().__post_init__()
        object.__setattr__(self, "scale", nested(self.scale))

    def over(self, k: int) -> InverseWishart:
        """For vectors of k numbers, with the scale as a matrix."""
        nu, scale = k + 2 if self.nu == np.inf else self.nu, self.scale
        if not k - 1 < nu <= 1e12:
            raise InputError(
                f"with {k} columns, InverseWishart's nu must be above {k - 1} and at most 1e12, "
                f"got {nu:g}; try {k + 2}"
            )
        diagonal = scale if isinstance(scale, tuple) else [scale] * k
        if all(isinstance(each, Real) for each in diagonal):
            scale = np.diag([checked(InverseWishart, "scale", each, Positive) for each in diagonal])
        what, like = "InverseWishart's scale", "a number, its diagonal, or [[4, 1], [1, 9]]"
        cholesky_of(scale := symmetric(scale, k, what, like), what)
        return InverseWishart(nu, scale)

    def shape(self, k: int) -> tuple[float, Array, float]:
        u = np.linalg.cholesky(self.scale).T
        return self.nu, u, -log_wishart_integral(self.nu, u)

    def sample(
        self, labels: Sequence[str], given: Mapping[str, Array], rng: np.random.Generator, size: int
    ) -> dict[str, Array]:
        factors = covariance_factors(*self.shape(len(self.scale))[:2], rng, size)
        return dict(zip(labels, sds_and_correlations(factors @ factors.mT).T, strict=True))

    __str__ = Prior.__str__


class ConjugateMvNormal(Multivariate, listed=False):
    """MvNormal(mu, k² Σ)."""

    conditional: ClassVar[bool] = True
    mu: tuple[float, ...]
    k: Positive

    def _given(self, values: Mapping[str, Array]) -> MultivariateT:
        sds, rho = vector(values, "sigma"), vector(values, "rho")
        return MultivariateT(np.array(self.mu), self.k * sds, rho)

    def log_density(self, labels: Sequence[str], values: Mapping[str, Array]) -> Array:
        return self._given(values).logpdf(vector(values, "mu"))

    def sample(
        self, labels: Sequence[str], given: Mapping[str, Array], rng: np.random.Generator, size: int
    ) -> dict[str, Array]:
        return dict(zip(labels, self._given(given).rvs((size,), rng).T, strict=True))


@dataclass(frozen=True, eq=False)
class PriorRows:
    """A Normal-inverse-Wishart prior, or a flat limit of one, as k + 1 more rows [1 y] of data.

    log p(mu, Σ) = log_constant − ½ (nu + k + 1 + conjugate) log |Σ| − ½ Σᵢ ‖yᵢ − 1ᵢ mu‖²,
    with lengths measured by Σ⁻¹.
    """

    r: Array
    nu: float
    conjugate: bool
    """Whether mu is Normal given Σ, and not flat."""
    log_constant: float

    @classmethod
    def of(cls, priors: Priors) -> Self:
        mean, *_, covariance = priors.values()
        k = len(priors.unknowns[0].labels)
        nu, u, log_constant = cast(Covariance, covariance).shape(k)
        r = np.pad(u, (1, 0))
        if not isinstance(mean, ConjugateMvNormal):
            return cls(r, nu, False, log_constant)
        r[0] = np.r_[1, mean.mu] / mean.k
        return cls(r, nu, True, log_constant - k * np.log(np.sqrt(2 * np.pi) * mean.k))


def vector(values: Mapping[str, Array], name: str) -> Array:
    """All the elements of one unknown, along a last axis."""
    return np.stack([x for label, x in values.items() if label.startswith(f"{name}[")], axis=-1)


def known_covariance(priors: Priors) -> Array | None:
    if priors.unknowns[1].labels[0] not in priors.known:
        return None
    sds, rho = (vector(cast(Any, priors.known), name) for name in ("sigma", "rho"))
    return np.asarray(correlation_matrix(rho) * np.outer(sds, sds))


def has_covariance(priors: Priors) -> bool:
    return any(isinstance(each.default, Covariance) for each in priors.unknowns)


def mean_given_covariance(mean: Unknown, priors: Priors) -> dict[str, Prior]:
    """ConjugateNormal(m, k) on each element of a mean is MvNormal(m, k² Σ) on the whole."""
    own, covariance = [priors[label] for label in mean.labels], known_covariance(priors)
    tied = [prior for prior in own if isinstance(prior, ConjugateNormal)]
    if isinstance(mean.default, Covariance) or all(isinstance(prior, Flat) for prior in own):
        return {}
    if covariance is not None and all(type(p) in (Flat, Known, MvNormal, Normal) for p in own):
        return {}
    if len(tied) < len(own) or len({prior.k for prior in tied}) > 1:
        raise InputError(
            f"{mean.name} must be flat, or ConjugateNormal(mu, k) with one k for all its elements; "
            f"beside cov={KNOWN} it may also be Normal, MvNormal or Known. For any other prior, "
            "write a model of your own"
        )
    centre, k = tuple(prior.mu for prior in tied), tied[0].k
    if covariance is None:
        return dict.fromkeys(mean.labels, ConjugateMvNormal(centre, k))
    given = MvNormal(centre, (k**2 * covariance).tolist()).given(mean.labels)
    return dict(zip(mean.labels, given, strict=True))


def log_wishart_integral(nu: float, u: Array) -> float:
    """log ∫ |Σ|^−(ν + k + 1)/2 exp(−½ tr UᵀUΣ⁻¹) dΣ = log 2^(νk/2) Γₖ(ν/2) / |U|^ν."""
    return float(special.multigammaln(nu / 2, len(u)) - nu * np.log(np.diag(u) / 2**0.5).sum())


def covariance_factors(nu: float, u: Array, rng: np.random.Generator, size: int) -> Array:
    """Matrices F (size, k, k) with FFᵀ ~ InverseWishart(ν, UᵀU), by Bartlett's decomposition."""
    k = len(u)
    bartlett = np.tril(rng.standard_normal((size, k, k)), -1)
    squares = rng.chisquare(nu - np.arange(k), (size, k))
    bartlett[:, range(k), range(k)] = np.sqrt(np.maximum(squares, 1e-100))
    return np.linalg.solve(bartlett, u[None]).mT


def _element(prior: Prior, place: int, k: int) -> Prior:
    """Of a known covariance, the sd or the correlation at this place. Any other prior as it is."""
    if not isinstance(prior, KnownMatrix):
        return prior
    what = "the known covariance"
    cholesky_of(matrix := symmetric(prior.rows, k, what, f"cov={KNOWN}"), what)
    return Known(sds_and_correlations(np.array(matrix))[place])
