"""Priors that tie unknowns together. By the chain rule, each is a prior given other unknowns."""

from collections.abc import Mapping, Sequence
from numbers import Real
from typing import ClassVar

import numpy as np
from numpy.typing import ArrayLike
from scipy import linalg

from bayesbook.analytic.errors import InputError
from bayesbook.analytic.priors.base import Joint, Number, Positive, Prior
from bayesbook.analytic.priors.composite import require_density
from bayesbook.analytic.priors.families import Normal
from bayesbook.analytic.rows import Array


class ConjugateNormal(Joint):
    """Normal(mu, k·sigma), where sigma is the noise sd."""

    mu: Number
    k: Positive


class Multivariate(Joint, listed=False):
    """One density for all the labels that have this prior. It may depend on scalar unknowns."""

    structural: ClassVar[bool] = False
    """Whether it is a part of the model, as a hierarchy's is, and so cannot be stated."""
    conditional: ClassVar[bool] = False
    """Whether it also depends on the labels of another multivariate prior."""

    def log_density(self, labels: Sequence[str], values: Mapping[str, Array]) -> Array:
        """At m values of every quantity: (m,)."""
        raise NotImplementedError

    def sample(
        self, labels: Sequence[str], given: Mapping[str, Array], rng: np.random.Generator, size: int
    ) -> dict[str, Array]:
        """Draws of these labels, given as many of the unknowns with priors of their own."""
        raise NotImplementedError


class Block(Multivariate, listed=False):
    """A multivariate prior that users state. As a default, it says what may take its place."""

    name: ClassVar[str | None] = None
    """The name under which it is stated, if it spans several unknowns."""

    def accept(self, name: str, priors: Sequence[Prior], elements: Sequence[str]) -> list[Prior]:
        """The priors stated for each of the block's labels, checked and fitted to the elements."""
        raise NotImplementedError


def is_structural(prior: object) -> bool:
    return isinstance(prior, Multivariate) and prior.structural


class Shifted(Joint, listed=False):
    """The prior of θ when θ − Σ slopeⱼ θⱼ has the prior `dist`. `slopes` are by label."""

    dist: Prior
    slopes: tuple[tuple[str, float], ...]

    def shift(self, values: Mapping[str, Array]) -> Array | float:
        return sum(slope * values[label] for label, slope in self.slopes)


class Centred(Joint):
    """A prior on intercept + at · weights, which is where brms and Bambi put the intercept's.

    Unless it is given, `at` holds the predictors' means.
    """

    dist: Prior
    at: Sequence[float] = ()

    def __post_init__(self) -> None:
        require_density(self.dist, "Centred")
        object.__setattr__(self, "at", _numbers(self.at, "Centred's at"))

    def given(self, weights: Sequence[str]) -> Prior:
        if len(self.at) != len(weights):
            raise InputError(
                f"Centred's at needs a value for each of the {len(weights)} predictors, got "
                f"{len(self.at)}; leave it out to use their means"
            )
        slopes = tuple((label, -at) for label, at in zip(weights, self.at, strict=True))
        return Shifted(self.dist, slopes) if slopes else self.dist


class MvNormal(Joint):
    """A multivariate Normal for a whole vector, with its means and its covariance matrix."""

    mu: Sequence[float]
    cov: Sequence[Sequence[float]]

    def __post_init__(self) -> None:
        mu, like = _numbers(self.mu, "MvNormal's mu"), "MvNormal([0, 0], [[1, 0.5], [0.5, 1]])"
        object.__setattr__(self, "mu", mu)
        object.__setattr__(self, "cov", symmetric(self.cov, len(mu), "MvNormal's cov", like))

    def given(self, labels: Sequence[str]) -> list[Prior]:
        """Each element given the earlier ones: with cov = LLᵀ, L⁻¹(θ − mu) is standard normal."""
        if len(self.mu) != len(labels):
            raise InputError(
                f"this MvNormal has {len(self.mu)} elements, for {len(labels)} unknown(s); "
                f"give it one for each of {', '.join(labels[:12])}"
            )
        cholesky = cholesky_of(self.cov, "MvNormal's cov")
        sds = np.diag(cholesky)
        rows = linalg.solve_triangular(cholesky, np.eye(len(sds)), lower=True) * sds[:, None]
        return [
            Shifted(Normal(row @ self.mu, sd), tuple(zip(labels, -row[:j], strict=False)))
            for j, (row, sd) in enumerate(zip(rows, sds, strict=True))
        ]


def symmetric(matrix: object, size: int, what: str, like: str) -> tuple[tuple[float, ...], ...]:
    """The rows of a matrix, once it is known to be symmetric and of this size."""
    listed = matrix if isinstance(matrix, Sequence | np.ndarray) else [None]
    rows = tuple(_numbers(row, f"each row of {what}") for row in listed)
    square = {len(rows), *map(len, rows)} == {size}
    if not square or not np.allclose(rows, np.transpose(rows), 1e-9, 0):
        raise InputError(f"{what} must be a symmetric {size} × {size} matrix; write {like}")
    return rows


def cholesky_of(matrix: ArrayLike, what: str) -> Array:
    """The lower triangle L of matrix = LLᵀ."""
    try:
        return np.asarray(linalg.cholesky(matrix, lower=True))
    except linalg.LinAlgError:
        raise InputError(
            f"{what} must be positive definite; is a correlation too close to ±1?"
        ) from None


def _numbers(values: object, what: str) -> tuple[float, ...]:
    listed = list(values) if isinstance(values, Sequence | np.ndarray) else [None]
    if not all(isinstance(value, Real) and np.isfinite(float(value)) for value in listed):
        raise InputError(f"{what} must be a list of finite numbers, got {values}; write [0, 1.5]")
    return tuple(map(float, listed))  # type: ignore[arg-type]
