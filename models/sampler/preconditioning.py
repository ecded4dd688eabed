"""A change of variables that lets NUTS work in the posterior's own units.

The model stays as it was written. NUTS samples z, and the model's unconstrained values are

    u = origin + factor @ z,

with the origin and the factor from a least-squares guess. Where the noise is unknown, the part of z
that the data pin down also stretches with sigma, which straightens the funnel of a small data set.
Bounded coefficients take this step in their own units, and then pass through `soft_bounds.py`.
Where mass piles up at a bound, the long tail that this gives u is shortened last.
The Jacobian is counted, so any choice of these numbers leaves the posterior as it is.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from math import prod

import numpy as np
import pymc as pm
import pytensor.tensor as pt
from pymc.initial_point import make_initial_point_expression
from pytensor import function
from pytensor.compile import Mode
from pytensor.graph import graph_replace

from bayesbook.analytic.bounds import Bounds
from bayesbook.analytic.priors.composite import NOISE_POWERS
from bayesbook.analytic.rows import Array
from bayesbook.analytic.solvers.soft_bounds import FAR, SoftBounds
from bayesbook.analytic.solvers.starting_points import Guess
from bayesbook.models.variables import Tensor


@dataclass(frozen=True)
class Preconditioner:
    """The shapes of a model's unconstrained values, and the numbers of the change of variables."""

    shapes: list[tuple[int, ...]]
    numbers: Mapping[str, Array]
    noise: str | None = None

    @classmethod
    def of(cls, model: pm.Model, guess: Guess | None) -> Preconditioner:
        """From the guess, or else just a shift to the point at which PyMC would start."""
        if guess and all(hasattr(rv.tag, "priors") for rv in model.free_RVs):
            shapes: list[tuple[int, ...]] = [(len(v.tag.priors),) * v.ndim for v in model.free_RVs]
            return cls(shapes, _numbers(model, guess), guess.noise)
        start = make_initial_point_expression(
            free_rvs=model.free_RVs,
            rvs_to_transforms=model.rvs_to_transforms,
            initval_strategies=model.rvs_to_initial_values,
            return_transformed=True,
        )
        points = function([], start, mode=Mode("py", None), on_unused_input="ignore")()
        origin = np.concatenate([np.ravel(point) for point in points], dtype=float)
        return cls([np.shape(point) for point in points], {"origin": origin})

    @property
    def size(self) -> int:
        return len(self.numbers["origin"])

    def change(
        self, model: pm.Model, z: Tensor, numbers: Mapping[str, Tensor]
    ) -> tuple[Tensor, Tensor]:
        """u, and the log Jacobian, from z and these `numbers`."""
        if "share" not in numbers:
            return _placed(z, numbers)
        (sigma,) = model.replace_rvs_by_values([model[self.noise]])
        sigma = graph_replace(sigma, self.values(model, _placed(z, numbers)[0]), strict=False)
        excess = (numbers["sigma"] / sigma) ** 2 - 1
        width = (1 + numbers["share"] * excess) ** -0.5
        u, log_jacobian = _placed(width * (z + width * excess * numbers["drift"]), numbers)
        return u, log_jacobian + pt.log(width).sum()

    def values(self, model: pm.Model, u: Tensor) -> dict[Tensor, Tensor]:
        """The model's unconstrained values, as pieces of u."""
        pairs = zip(model.value_vars, cut(u, self.shapes), strict=True)
        return {value: piece.astype(value.dtype) for value, piece in pairs}


def _placed(z: Tensor, numbers: Mapping[str, Tensor]) -> tuple[Tensor, Tensor]:
    u = numbers["origin"] + (numbers["factor"] @ z if "factor" in numbers else z)
    log_jacobian = pt.zeros(())
    if "follow" in numbers:
        u, log_jacobian = _within_bounds(u, numbers)
    if "tails" in numbers:
        u, log_slopes = _lengthened(u, *(numbers["tails"][i] for i in range(3)))
        log_jacobian += log_slopes
    return u, log_jacobian


def _within_bounds(w: Tensor, numbers: Mapping[str, Tensor]) -> tuple[Tensor, Tensor]:
    """The map of `soft_bounds.py`, then PyMC's own: ±log of the distance to each finite bound."""
    soft = SoftBounds(*(numbers[field.name] for field in fields(SoftBounds)))
    x, below, above, log_slopes = soft.distances(w, pt.softplus)
    by_below, by_above = numbers["by_below"], numbers["by_above"]
    unbounded = pt.eq(by_below + abs(by_above), 0)
    u = by_below * pt.log(below) + by_above * pt.log(above) + unbounded * x
    slope = by_below / below + abs(by_above) / above + unbounded
    return u, (pt.log(slope) + log_slopes).sum()


def _lengthened(v: Tensor, centre: Tensor, down: Tensor, up: Tensor) -> tuple[Tensor, Tensor]:
    """A map with slope 1 + down far below the centre and 1 + up far above, and its log Jacobian."""
    u = v - down * pt.softplus(centre - v) + up * pt.softplus(v - centre)
    return u, pt.log1p(down * pt.sigmoid(centre - v) + up * pt.sigmoid(v - centre)).sum()


def cut(vector: Tensor, shapes: Sequence[tuple[int, ...]]) -> list[Tensor]:
    """A vector in consecutive pieces of these shapes."""
    ends = np.cumsum([0, *(prod(shape) for shape in shapes)]).tolist()
    spans = zip(shapes, ends, ends[1:], strict=False)
    return [vector[a:b].reshape(shape) if shape else vector[a] for shape, a, b in spans]


def _numbers(model: pm.Model, guess: Guess) -> dict[str, Array]:
    """z has the coefficients in the guess's order and then the noise; u is in the model's order."""
    holders = {label: rv for rv in model.free_RVs for label in rv.tag.priors}
    supports = [holders[label].tag.priors[label].support() for label in guess.values]
    order, size = [[*guess.values].index(label) for label in holders], len(guess.labels)
    centre, factor = np.array([*guess.values.values()]), guess.full_factor
    numbers: dict[str, Array] = {}
    if guess.noise:  # the model's variable may be the variance or the precision
        name = holders[guess.noise].name.lstrip("_")
        power = 1 if name == guess.noise else NOISE_POWERS[name]
        centre[size] = guess.sigma**power
        factor[size, size] = centre[size] * power * guess.log_sd
    if guess.noise and size:
        factor[:size, :size], numbers = _turned(guess)
    if guess.tails is not None:
        places = [bounds.unbounded(x) for bounds, x in zip(supports, centre, strict=True)]
        numbers["tails"] = np.array([places, *guess.tails])[:, order]
    if soft := SoftBounds.of(guess, supports[:size]):
        numbers |= _bound_numbers(soft, supports[:size], order)
    for j in range(size if soft else 0, len(supports)):
        centre[j], factor[j] = supports[j].free(centre[j], factor[j])
    return numbers | {"origin": centre[order], "factor": factor[order]}


def _turned(guess: Guess) -> tuple[Array, dict[str, Array]]:
    """The factor, turned so that the data supply a definite share of each axis's precision."""
    rows, targets = guess.rows[:, :-1] / guess.sigma, guess.rows[:, -1] / guess.sigma
    left, strengths, turn = np.linalg.svd(rows @ guess.factor, full_matrices=False)
    return guess.factor @ turn.T, {
        "share": np.append(np.minimum(strengths**2, 1 - 1e-12), 0),
        "drift": np.append(strengths * (left.T @ (targets - rows @ guess.centre)), 0),
        "sigma": np.array(guess.sigma),
    }


def _bound_numbers(soft: SoftBounds, supports: list[Bounds], order: list[int]) -> dict[str, Array]:
    """In the model's order. The noise is already on its own free scale, so it has no bound."""
    has_lower, has_upper = np.transpose([support.finite for support in supports])
    vectors = {
        "lower": np.append(soft.lower, -FAR),
        "upper": np.append(soft.upper, FAR),
        "scale": np.append(soft.scale, 1),
        "by_below": np.append(has_lower, 0.0),
        "by_above": np.append(has_upper * np.where(has_lower, -1, 1), 0.0),
    }
    follow = np.pad(soft.follow, (0, 1))[np.ix_(order, order)]
    return {name: vector[order] for name, vector in vectors.items()} | {"follow": follow}
