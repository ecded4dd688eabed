"""Priors and data as PyMC variables.

Every number goes into a `pm.Data`, so one compiled model serves any data and any prior values.
"""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
import pymc as pm
import pytensor.tensor as pt
from pymc.distributions import transforms
from pytensor.graph import graph_replace
from pytensor.tensor import TensorVariable as Tensor

from bayesbook.analytic.bounds import POSITIVE, REAL, UNIT
from bayesbook.analytic.errors import InputError, nearest
from bayesbook.analytic.priors.base import Prior
from bayesbook.analytic.priors.composite import Mixture, Noise, Truncated
from bayesbook.analytic.priors.improper import Flat, PowerLaw
from bayesbook.analytic.priors.joint import ConjugateNormal, Shifted
from bayesbook.analytic.priors.known import Known
from bayesbook.analytic.priors.model_prior import Priors
from bayesbook.analytic.rows import Rows
from bayesbook.analytic.unknowns import Unknown

__all__ = ["Tensor", "observed", "row_by_row", "unknown", "unknowns", "with_priors"]

TRANSFORMS = {REAL: None, POSITIVE: transforms.log, UNIT: transforms.logodds}


def observed(summary: object, *names: str) -> list[Tensor]:
    """Attributes of a data summary, each as the `pm.Data` of the same name."""
    return [pm.Data(name, np.asarray(getattr(summary, name), dtype=float)) for name in names]


def unknown(name: str, priors: Priors, dim: str | None = None) -> Tensor:
    """The variable `name` with its prior: `pm.Beta("theta", alpha, beta)`, if that is a Beta.

    It is made once in each model. `dim` renames the dimension of a vector.
    """
    model, declared = pm.modelcontext(None), {each.name: each for each in priors.unknowns}
    if name not in declared:
        raise InputError(f"the scenario has no unknown called {name}; {nearest(name, declared)}")
    if name in model.named_vars:
        return model[name]
    variable = declared[name]
    if not variable.labels:
        return pt.zeros(variable.shape)
    dims = (dim,) if dim else tuple(variable.coords)
    model.add_coords(dict(zip(dims, variable.coords.values(), strict=True)))
    own = {label: priors[label] for label in variable.labels}
    if isinstance(prior := own[variable.labels[0]], Noise):
        scale = _Group(prior.on, {name: prior.dist}).variable(priors)
        return pm.Deterministic(name, scale ** (1 / prior.power))
    groups: dict[object, dict[str, Prior]] = {}
    for label, prior in own.items():
        prior = prior.dist if isinstance(prior, Shifted) else prior
        groups.setdefault(_form(prior), {})[label] = prior
    if [*groups.values()] == [own] and len(dims) < 2:
        return _Group(name, own, vector=bool(dims)).variable(priors, dims or None)
    # Elements whose priors have one form share a variable.
    parts = [_Group(f"_{name}{i}", each, vector=True) for i, each in enumerate(groups.values())]
    order = np.argsort([variable.labels.index(label) for part in parts for label in part.priors])
    elements = pt.concatenate([part.variable(priors) for part in parts])[order]
    whole = _shifted(variable, elements, priors).reshape(variable.shape)
    return pm.Deterministic(name, whole, dims=dims or None)


unknowns = unknown  # as a vector reads


def _shifted(variable: Unknown, elements: Tensor, priors: Priors) -> Tensor:
    """θ = elements + S θ + the slopes times other unknowns, solved for θ."""
    slopes = [dict(getattr(priors[label], "slopes", ())) for label in variable.labels]
    for other in sorted(priors.unknowns, key=lambda other: other is variable):
        if not any(each.keys() & other.labels for each in slopes):
            continue
        matrix = np.array([[each.get(label, 0) for label in other.labels] for each in slopes])
        name = f"{variable.name}.on_{other.name}"
        if other is variable:
            elements = pm.Data(name, np.linalg.inv(np.eye(len(matrix)) - matrix)) @ elements
        else:
            elements = elements + pm.Data(name, matrix) @ unknown(other.name, priors).ravel()
    return elements


def with_priors(textbook: pm.Model, priors: Priors) -> pm.Model:
    """A model's likelihood as it was written, with these priors in place of its own."""
    with pm.Model(model=None) as built:
        swaps = {textbook[each.name]: unknown(each.name, priors) for each in priors.unknowns}
        for rv in textbook.observed_RVs:
            outcomes = textbook.rvs_to_values[rv].data
            built.register_rv(graph_replace(rv, swaps, strict=False), rv.name, observed=outcomes)
    return built


def row_by_row(
    likelihood: Callable[[Mapping[str, Tensor], Tensor], object], priors: Priors, rows: Rows
) -> pm.Model:
    """unknowns ~ priors;  each y ~ likelihood(unknowns, x)."""
    with pm.Model(model=None) as built:
        x, y = observed(rows, "x", "y")
        outcome = likelihood({each.name: unknown(each.name, priors) for each in priors.unknowns}, x)
        if not isinstance(outcome, Tensor) or outcome.ndim > 1 or outcome.name in built.named_vars:
            raise InputError(
                "a likelihood must return an unnamed distribution of one outcome a row, "
                "as in pm.Normal.dist(mean, sd)"
            )
        pm.Potential("rows", pm.logp(outcome, y))
    return built


def _form(prior: Prior) -> object:
    """What of a prior shapes the graph: everything but its numbers."""
    support, values = prior.support(), prior.parameters.values()
    parts = [part for v in values for part in (v if isinstance(v, Sequence) else [v])]
    inner = tuple(_form(part) for part in parts if isinstance(part, Prior))
    return type(prior), support if support in (POSITIVE, UNIT) else support.finite, inner


class _Group:
    """Priors of one form, by label, whose numbers become arrays if they make up a vector."""

    def __init__(self, name: str, priors: Mapping[str, Any], vector: bool = False) -> None:
        self.name, self.priors, self.vector = name, priors, vector
        self.first = next(iter(priors.values()))

    def number(self, what: str, read: Callable[..., float]) -> Tensor:
        values = np.array([read(prior) for prior in self.priors.values()], dtype=float)
        return pm.Data(f"{self.name}.{what}", values if self.vector else values[0])

    def part(self, what: object, read: Callable[..., Prior]) -> _Group:
        parts = {label: read(prior) for label, prior in self.priors.items()}
        return _Group(f"{self.name}.{what}", parts, self.vector)

    def parameters(self) -> dict[str, Tensor]:
        names = [name for name, value in self.first.parameters.items() if np.isfinite(value)]
        return {name: self.number(name, lambda p, name=name: getattr(p, name)) for name in names}

    def bounds(self) -> list[Tensor]:
        """The two ends of the support, each None if it is infinite."""
        return [
            self.number(f"support{end}", lambda p, end=end: p.support()[end]) if finite else None
            for end, finite in enumerate(self.first.support().finite)
        ]

    def variable(self, priors: Priors, dims: tuple[str, ...] | None = None) -> Tensor:
        if isinstance(self.first, Known):
            values = np.array([prior.value for prior in self.priors.values()])
            return pm.Data(self.name, values if self.vector else values[0])
        shape = (len(self.priors),) if self.vector else ()
        options: dict[str, object] = {"shape": shape, "dims": dims}
        if (support := self.first.support()) in TRANSFORMS:
            options["default_transform"] = TRANSFORMS[support]
        if isinstance(self.first, ConjugateNormal):
            mu, k = self.parameters().values()
            sigma = unknown(str(priors.noise), priors)
            return self._tagged(pm.Normal(self.name, mu=mu, sigma=k * sigma, **options))
        if family := self._pymc_family():
            return self._tagged(family(self.name, **self.parameters(), **options))
        value = self._flat(options)
        self._tagged(pm.Potential(f"{self.name}.prior", self.logp(value)))
        return value

    def _tagged(self, term: Tensor) -> Tensor:
        """A term of the prior that remembers which unknowns it is about, for the sampler."""
        term.tag.priors = self.priors
        return term

    def _flat(self, options: dict[str, object]) -> Tensor:
        """A variable with density 1 over the support, moved there from (0, 1) or from (0, ∞)."""
        support = self.first.support()
        family = (pm.Flat, pm.HalfFlat, pm.Uniform)[sum(support.finite)]
        if support in TRANSFORMS:
            return self._tagged(family(self.name, **options))
        lower, upper = self.bounds()
        distance = self._tagged(family(f"_{self.name}", **options))
        if all(support.finite):
            self._tagged(pm.Potential(f"{self.name}.width", pt.log(upper - lower)))
            distance = distance * (upper - lower)
        value = upper - distance if lower is None else lower + distance
        return pm.Deterministic(self.name, value, dims=options["dims"])

    def _pymc_family(self) -> type[pm.Distribution] | None:
        own = isinstance(self.first, Truncated | Mixture | PowerLaw) or hasattr(self.first, "logp")
        return None if own else getattr(pm, type(self.first).__name__, None)

    def logp(self, value: Tensor) -> Tensor:
        """The log density at a value inside the support."""
        match self.first:
            case Flat():
                return pt.zeros_like(value)
            case PowerLaw():
                return self.first.power * pt.log(value)
            case Truncated():
                inner = self.part("dist", lambda p: p.dist)
                return inner.logp(value) - self.number("log_mass", lambda p: np.log(p.mass))
            case Mixture():
                return pt.logsumexp(
                    pt.stack([self._term(k, value) for k in range(len(self.first.w))]), axis=0
                )
        if family := self._pymc_family():
            return pm.logp(family.dist(**self.parameters()), value)
        if not hasattr(self.first, "logp"):
            raise InputError(
                f"PyMC has no distribution called {type(self.first).__name__}; "
                "give the class a static method logp(value, ...) written with pymc.math"
            )
        return self.first.logp(value, **self.parameters())

    def _term(self, k: int, value: Tensor) -> Tensor:
        """log wₖ fₖ(value). Out of its support a part is read at its centre, so no slope is NaN."""
        part = self.part(k, lambda p: p.comp_dists[k])
        log_weight = self.number(f"log_w{k}", lambda p: np.log(p.w[k]))
        lower, upper = part.bounds()
        if lower is None and upper is None:
            return log_weight + part.logp(value)
        above, below = (-np.inf if lower is None else lower), (np.inf if upper is None else upper)
        inside = (value > above) & (value < below)
        safe = pt.switch(inside, value, part.number("centre", lambda p: p.bulk[0]))
        return pt.switch(inside, log_weight + part.logp(safe), -np.inf)
