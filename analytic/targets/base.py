"""A density with its exact answer, as the author of a sampler sees it."""

import warnings
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from numbers import Integral
from typing import Protocol, Self

import numpy as np
from numpy.typing import ArrayLike

from bayesbook.analytic.errors import InputError
from bayesbook.analytic.posterior import Points, Posterior
from bayesbook.analytic.priors.distributions import Distribution, Floats
from bayesbook.analytic.rows import Array
from bayesbook.analytic.unknowns import Values


class Density(Protocol):
    """Its functions take and give batches of points: (m, dim)."""

    def logp(self, x: Array) -> Array: ...
    def grad(self, x: Array) -> Array: ...
    def draw(self, rng: np.random.Generator, size: int) -> Array: ...


class KnownDensity(Density, Protocol):
    """One that integrates to 1, and knows the marginal of each coordinate."""

    def marginals(self) -> Mapping[str, Distribution]: ...


def numbered[T](elements: Sequence[T], name: str = "x") -> dict[str, T]:
    """By label: `x[0]`, `x[1]` and so on."""
    return {f"{name}[{j}]": each for j, each in enumerate(elements)}


@dataclass(frozen=True, eq=False, repr=False)
class ExactTarget:
    """A log density on ℝ^dim, with its gradient, its independent draws and its exact answer."""

    name: str
    description: str
    labels: Sequence[str]
    """Of the coordinates."""
    density: Density
    posterior: Posterior
    """Of the `values`."""
    values: Callable[[Array], Values]
    """The named quantities at points (m, dim)."""
    answer: object = None
    """The result of `exact` that it was made from, if any."""

    @classmethod
    def of(cls, name: str, description: str, density: KnownDensity) -> Self:
        marginals = density.marginals()

        def values(x: Array) -> Values:
            return dict(zip(marginals, x.T, strict=True))

        def joint(rng: np.random.Generator, size: int) -> Points:
            return Points.equal(values(density.draw(rng, size)))

        posterior = Posterior(marginals, log_evidence=0.0, joint=joint)
        return cls(name, description, [*marginals], density, posterior, values)

    @property
    def dim(self) -> int:
        return len(self.labels)

    @property
    def log_evidence(self) -> float:
        """log ∫ exp(logp)."""
        return self.posterior.log_evidence

    @property
    def ess(self) -> float:
        """Infinite, unless the answer and the draws rest on importance sampling."""
        return self.posterior.ess

    def logp(self, x: ArrayLike) -> Floats:
        """At a point (dim,), or at each of a batch (..., dim). −∞ where floats overflow."""
        points = self._points(x)
        with np.errstate(all="ignore"):
            heights = self.density.logp(points.reshape(-1, self.dim))
        return np.fmax(heights, -np.inf).reshape(points.shape[:-1])[()]

    def grad(self, x: ArrayLike) -> Array:
        """The gradient of `logp`, in the shape of x."""
        points = self._points(x)
        with np.errstate(all="ignore"):
            return self.density.grad(points.reshape(-1, self.dim)).reshape(points.shape)

    def draw(self, size: int, seed: int | np.random.Generator | None = None) -> Array:
        """Independent draws (size, dim). Those of importance sampling are among its points."""
        if not isinstance(size, Integral) or size < 1:
            raise InputError(f"size must be a whole number from 1 up, got {size!r}; try 1000")
        if size > self.ess:
            warnings.warn(
                f"{self.name} was solved by importance sampling, so its {size:,} draws are only as "
                f"precise as {1 / (1 / size + 1 / self.ess):,.0f} independent ones",
                stacklevel=2,
            )
        return self.density.draw(np.random.default_rng(seed), size)

    def _points(self, x: ArrayLike) -> Array:
        points = np.atleast_1d(np.asarray(x, float))
        if points.shape[-1] != self.dim:
            raise InputError(
                f"the last axis of x must have the length {self.dim} for {self.name}, got the "
                f"shape {points.shape}; give a point ({self.dim},) or a batch (m, {self.dim})"
            )
        return points

    def __repr__(self) -> str:
        basis = f"; by importance sampling, with an ESS of {self.ess:,.0f}"
        return f"<{self.name}, dim {self.dim}: {self.description}{basis * bool(self.ess < np.inf)}>"
