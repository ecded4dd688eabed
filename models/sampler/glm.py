"""A generalised linear model's log-likelihood and its gradient, in one pass over the rows.

With η = intercept + x · weights, a row adds y η − size · A(η), and its slope is y − size · A′(η).
As a graph of whole arrays, this would read the table twice and compute each exp three times.
"""

from collections.abc import Callable
from functools import cache

import numba
import numpy as np
import pytensor.tensor as pt
from numba.extending import register_jitable
from pytensor.gradient import DisconnectedType, grad_not_implemented
from pytensor.graph import Apply, Op
from pytensor.link.numba.dispatch import numba_funcify

from bayesbook.analytic.rows import Array
from bayesbook.analytic.totals import Totals
from bayesbook.models.sampler.vector_math import exp, inlined, log1p
from bayesbook.models.variables import Tensor, observed

BLOCK = 512  # rows, which stay in the processor's cache from η to the gradient


@inlined
def _binomial(eta: float, odds: float, y: float, trials: float) -> tuple[float, float]:
    """A(η) = log(1 + exp η), counted from the likelier outcome so that nothing cancels."""
    surprises, expected = y - trials if eta > 0 else y, trials * odds / (1 + odds)
    return surprises * eta - trials * log1p(odds), surprises + (expected if eta > 0 else -expected)


@inlined
def _lesser_odds(eta: float) -> float:
    return exp(-abs(eta))


@inlined
def _poisson(eta: float, rate: float, y: float, exposure: float) -> tuple[float, float]:
    """A(η) = exp η."""
    return y * eta - exposure * rate, y - exposure * rate


# Each family's exp comes first, in a loop of its own: two short loops run faster than a long one.
FAMILIES = {"binomial": (_lesser_odds, _binomial), "poisson": (exp, _poisson)}


def log_likelihood(family: str, intercept: Tensor, weights: Tensor, totals: Totals) -> Tensor:
    """Of the rows with these totals, which become the model's `pm.Data`."""
    *table, constant = observed(totals, "features", "y", "size", "log_constant")
    return LogLikelihood(family)(pt.concatenate([[intercept], weights]), *table)[0] + constant


class LogLikelihood(Op):  # type: ignore[misc]
    """From the coefficients (d,), the features (d, n), y and the sizes: a sum and its gradient."""

    __props__ = ("family",)

    def __init__(self, family: str) -> None:
        self.family = family

    def make_node(self, *inputs: Tensor) -> Apply:
        doubles = [pt.as_tensor(each).astype("float64") for each in inputs]
        return Apply(self, doubles, [pt.dscalar(), pt.dvector()])

    def perform(self, node: Apply, inputs: list[Array], outputs: list[list[Array]]) -> None:
        outputs[0][0], outputs[1][0] = _one_pass(self.family)(*inputs)

    def pullback(
        self, inputs: list[Tensor], outputs: list[Tensor], cotangents: list[Tensor]
    ) -> list[Tensor]:
        slopes = [grad_not_implemented(self, place, each) for place, each in enumerate(inputs)]
        if isinstance(cotangents[1].type, DisconnectedType):  # else a second derivative is wanted
            slopes[0] = cotangents[0] * outputs[1]
        return slopes


@numba_funcify.register(LogLikelihood)  # type: ignore[untyped-decorator]
def _for_numba(op: LogLikelihood, **_: object) -> Callable[..., tuple[Array, Array]]:
    return _one_pass(op.family)


@cache
def _one_pass(family: str) -> Callable[..., tuple[Array, Array]]:
    exponential, term_and_slope = FAMILIES[family]

    def one_pass(theta: Array, features: Array, y: Array, size: Array) -> tuple[Array, Array]:
        total, gradient, work = np.zeros(()), np.zeros(len(theta)), np.empty((2, BLOCK))
        for start in range(0, len(y), BLOCK):
            ys, sizes = y[start : start + BLOCK], size[start : start + BLOCK]
            eta, terms = work[0, : len(ys)], work[1, : len(ys)]
            for i in range(len(ys)):
                eta[i] = 0
            for j in range(len(theta)):
                x, weight = features[j, start : start + BLOCK], theta[j]
                for i in range(len(ys)):
                    eta[i] += weight * x[i]
            for i in range(len(ys)):
                terms[i] = exponential(eta[i])
            for i in range(len(ys)):
                terms[i], eta[i] = term_and_slope(eta[i], terms[i], ys[i], sizes[i])
            total[()] += _dot(terms, features[0, start : start + BLOCK])  # a row of ones
            for j in range(len(theta)):
                gradient[j] += _dot(eta, features[j, start : start + BLOCK])
        return total, gradient

    compiled: Callable[..., tuple[Array, Array]] = numba.njit(one_pass, fastmath={"contract"})
    return compiled


@register_jitable(fastmath={"contract", "reassoc"})  # type: ignore[untyped-decorator]
def _dot(a: Array, b: Array) -> float:
    total = 0.0
    for i in range(len(a)):
        total += a[i] * b[i]
    return total
