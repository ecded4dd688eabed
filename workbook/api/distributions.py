"""SciPy's distributions as a reference: frozen or new-style, for a scalar or a vector."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import compress
from types import EllipsisType

import numpy as np
from scipy import stats
from scipy.integrate import tanhsinh
from scipy.optimize import elementwise

from bayesbook.analytic.errors import InputError
from bayesbook.analytic.posterior import Points, Posterior
from bayesbook.analytic.priors.distributions import Distribution, Floats, Frozen
from bayesbook.analytic.rows import Array
from bayesbook.analytic.solvers.weighted import Atoms
from bayesbook.analytic.targets.shapes import normal
from bayesbook.analytic.unknowns import Variable

REMEDY = 'pass a result of exact, a target, other draws, or a dict such as {"mu": stats.norm(0, 1)}'
# The density of `vonmises` repeats along the whole line, and `vonmises_line` is one period of it.
CIRCULAR_FAMILIES = {"vonmises": stats.vonmises_line, "wrapcauchy": stats.wrapcauchy}


def is_distribution(given: object) -> bool:
    """Whether it is meant as one."""
    return any(callable(getattr(given, name, None)) for name in ("ppf", "icdf", "rvs"))


@dataclass(frozen=True, eq=False)
class Stated:
    """The marginals that one distribution states, and for a multivariate one, its draws."""

    marginals: np.ndarray
    rvs: Callable[..., Array] | None = None

    @classmethod
    def of(cls, name: object, given: Frozen) -> Stated:
        if not isinstance(name, str):
            raise InputError(f"the reference's keys must be names, got {name!r}; {REMEDY}")
        if not is_distribution(given) or callable(given):
            raise InputError(f"the reference for {name} is no frozen distribution; {REMEDY}")
        if not hasattr(given, "ppf") and not hasattr(given, "icdf"):
            return cls(np.array(_of_multivariate(name, given), object), given.rvs)
        median = given.ppf(0.5) if hasattr(given, "ppf") else given.icdf(0.5)
        if np.isnan(median).any():
            raise InputError(f"the reference for {name} has an invalid parameter; correct it")
        marginals = np.empty(shape := np.shape(median), object)
        is_discrete = any(kind.__name__ == "DiscreteDistribution" for kind in type(given).__mro__)
        for index in np.ndindex(shape):
            if hasattr(given, "icdf"):
                marginals[index] = (_NewDiscrete if is_discrete else _New)(given, index)
            else:
                marginals[index] = _mark_angle(_element(given, shape, index) if shape else given)
        return cls(marginals)

    def over(self, shape: tuple[int, ...]) -> Sequence[Distribution] | None:
        """For each element of an array, by NumPy's broadcasting; None if it does not fit."""
        own = self.marginals.shape
        if self.rvs or [n for n in own if n > 1] == [n for n in shape if n > 1]:
            return [*self.marginals.flat] if np.prod(shape) == np.prod(own) else None
        pairs = zip(own[::-1], shape[::-1], strict=False)
        fits = len(own) <= len(shape) and all(a in (1, b) for a, b in pairs)
        return [*np.broadcast_to(self.marginals, shape).flat] if fits else None


def as_posterior(
    stated: Mapping[str, Stated], coords: Mapping[str, Sequence[Sequence[str]] | None]
) -> Posterior:
    """Each distribution covers the `coords` of its name if there are any, else its own shape."""
    marginals: dict[str, Distribution] = {}
    variables, vectors = [], []
    for name, each in stated.items():
        axes: Sequence[Sequence[object]] | None = coords.get(name)
        axes = [*map(range, each.marginals.shape)] if axes is None else axes
        variable = Variable(name, coords={f"{name}_dim_{k}": axis for k, axis in enumerate(axes)})
        if twice := [*compress(variable.labels, map(marginals.__contains__, variable.labels))]:
            raise InputError(f"the reference has two distributions for {twice[0]}; keep one")
        if (elements := each.over(variable.shape)) is None:
            raise InputError(
                f"the reference for {name} has the shape {each.marginals.shape}, and one draw has "
                f"{variable.shape}; give draws shaped (chain, draw, ...) that fit it"
            )
        marginals |= zip(variable.labels, elements, strict=True)
        variables += [variable] if axes else []
        if each.rvs:
            own = {label: marginals[label] for label in variable.labels}
            vectors.append(Posterior(own, joint=partial(_points, variable.labels, each.rvs)))
    return Posterior(marginals, variables=variables, restricted=lambda labels: vectors)


def _points(
    labels: Sequence[str], rvs: Callable[..., Array], rng: np.random.Generator, size: int
) -> Points:
    drawn = rvs(size=size, random_state=rng).reshape(size, -1)
    return Points.equal(dict(zip(labels, drawn.T, strict=True)))


def _of_multivariate(name: str, given: Frozen) -> list[Distribution]:
    """SciPy does not export these classes, so they are known by their names."""
    match type(given).__name__:
        case "multivariate_normal_frozen":
            centres, scales, family = given.mean, np.sqrt(np.diag(given.cov)), normal
        case "multivariate_t_frozen":
            centres, scales = given.loc, np.sqrt(np.diag(given.shape))
            family = partial(stats.t, given.df)
        case "dirichlet_frozen":
            return [stats.beta(alpha, given.alpha.sum() - alpha) for alpha in given.alpha]
        case other:
            raise InputError(
                f"the marginals of {other.removesuffix('_frozen')}, the reference for {name}, are "
                "not known here; pass many of its draws as the reference"
            )
    return [
        family(centre, scale) if scale else Atoms(np.array([centre]), np.ones(1))
        for centre, scale in zip(centres, scales, strict=True)
    ]


def _element(given: Frozen, shape: tuple[int, ...], index: tuple[int, ...]) -> Frozen:
    args = [np.broadcast_to(each, shape)[index] for each in given.args]
    return given.dist(*args, **{k: np.broadcast_to(v, shape)[index] for k, v in given.kwds.items()})


@dataclass(frozen=True, eq=False)
class Angle:
    """A distribution on the circle, as the frozen distribution of one `period`.

    SciPy's generic quantiles and moments of a von Mises take seconds, so they are computed here.
    """

    period: Frozen

    def logpdf(self, x: Floats) -> Array:
        return np.asarray(self.period.logpdf(x))

    def cdf(self, x: Floats) -> Array:
        return np.asarray(self.period.cdf(x))

    def ppf(self, q: Floats) -> Array:
        root = elementwise.find_root(lambda x, q: self.cdf(x) - q, self.support(), args=(q,))
        return np.asarray(root.x)

    def mean(self) -> float:
        return self._moments[0]

    def std(self) -> float:
        return self._moments[1]

    def support(self) -> tuple[float, float]:
        lower, upper = self.period.support()
        return float(lower), float(upper)

    @cached_property
    def _moments(self) -> tuple[float, float]:
        """The mean and sd, by tanh-sinh quadrature between the quartiles."""
        lower, upper = self.support()
        edges = np.r_[lower, self.ppf(np.array([0.25, 0.5, 0.75])), upper]

        def compute_expectation(function: Callable[[Array], Array]) -> float:
            panels = tanhsinh(lambda x: function(x) * self.period.pdf(x), edges[:-1], edges[1:])
            return float(panels.integral.sum())

        mean = edges[2] + compute_expectation(lambda x: x - edges[2])
        return float(mean), compute_expectation(lambda x: (x - mean) ** 2) ** 0.5


def _mark_angle(given: Frozen) -> Frozen:
    """Return an `Angle` if `given` is one of SciPy's circular distributions, or else `given`."""
    family = CIRCULAR_FAMILIES.get(getattr(getattr(given, "dist", None), "name", ""))
    return Angle(family(*given.args, **given.kwds)) if family else given


@dataclass(frozen=True, eq=False)
class _New:
    """One element of a new-style distribution, under the names that the frozen ones use."""

    whole: Frozen
    index: tuple[int, ...]

    def _at(self, method: Callable[[Array], Array], x: Floats) -> Array:
        x = np.reshape(x, np.shape(x) + (1,) * len(self.index)).astype(float)
        place: tuple[EllipsisType | int, ...] = (..., *self.index)
        return np.asarray(method(x))[place]

    def logpdf(self, x: Floats) -> Array:
        return self._at(self.whole.logpdf, x)

    def cdf(self, x: Floats) -> Array:
        return self._at(self.whole.cdf, x)

    def ppf(self, q: Floats) -> Array:
        return self._at(self.whole.icdf, q)

    def mean(self) -> float:
        return float(np.asarray(self.whole.mean())[self.index])

    def std(self) -> float:
        return float(np.asarray(self.whole.standard_deviation())[self.index])

    def support(self) -> tuple[float, float]:
        lower, upper, _ = np.broadcast_arrays(*self.whole.support(), self.whole.median())
        return lower[self.index], upper[self.index]


class _NewDiscrete(_New):
    def logpmf(self, x: Floats) -> Array:
        return self._at(self.whole.logpmf, x)

    def cdf(self, x: Floats) -> Array:
        return super().cdf(np.floor(x))  # that of stats.Binomial rises between whole numbers
