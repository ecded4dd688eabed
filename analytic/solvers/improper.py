"""Telling from its density alone that a target with flat priors has no finite integral."""

import numpy as np

from bayesbook.analytic.errors import InputError
from bayesbook.analytic.linear.least_squares import lengths
from bayesbook.analytic.rows import Array
from bayesbook.analytic.solvers.laplace import climb
from bayesbook.analytic.solvers.target import Starts, Target

ELONGATED, ENDLESS = 100, 1e10  # a ridge's length over its width


def require_proper(target: Target, centre: Array, factor: Array) -> None:
    """Refuse mass that runs off from this Gaussian, the heaviest, until floats give out."""
    for j, name in target.improper.items():
        if any(test(target, centre, factor, j) for test in (_ran_off, _plateau, _ridge)):
            raise InputError(
                f"the posterior is improper: the data do not pin {name} down, and its prior is "
                "flat; give it a proper prior"
            )


def _ran_off(target: Target, centre: Array, factor: Array, j: int) -> bool:
    sd, (points, factors) = lengths(factor)[j], target.starts
    if target.logarithmic[j]:
        return bool(max(sd, abs(centre[j])) > 100)
    return bool(sd > 1e13 * (lengths(factors[0])[j] + abs(points[0, j])))


def _plateau(target: Target, centre: Array, factor: Array, j: int) -> bool:
    """Whether the density levels off along this coordinate, however low."""
    step = lengths(factor)[j] * np.eye(len(centre))[j]
    near, far = target.logp(centre + np.outer([1e6, -1e6, 1e9, -1e9], step)).reshape(2, 2)
    with np.errstate(invalid="ignore"):
        return bool((abs(near - far) < 1e-3).any())


def _ridge(target: Target, centre: Array, factor: Array, j: int) -> bool:
    """Whether the others can make up for any move of this coordinate, as b can for a in a + b."""
    sd, width = lengths(factor)[j], 1 / lengths(np.linalg.inv(factor).T)[j]
    if target.logarithmic[j] or not ELONGATED < sd / width < ENDLESS / 100:
        return False
    step, lowest = factor @ factor[j] / sd, target.logp(centre[None])[0] - 1
    while abs(step[j]) < ENDLESS * width:  # each climb back onto the ridge corrects the direction
        (tops, _), heights = climb(target, Starts(centre + 30 * step[None], factor[None]))
        if heights[0] < lowest or abs(tops[0, j] - centre[j]) < 10 * abs(step[j]):
            return False
        step = tops[0] - centre
    return True
