"""A Normal hierarchy with its groups integrated out, which leaves a weighted regression.

Given tau and sigma, its coefficients mu and the weights are Gaussian too if their priors are, as in
`linear_gaussian.py`. Here each node of a grid has its own least squares, solved in batches.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from bayesbook.analytic.linear.group_statistics import GroupStatistics, only
from bayesbook.analytic.linear.least_squares import Design
from bayesbook.analytic.priors.families import Normal
from bayesbook.analytic.priors.joint import ConjugateNormal
from bayesbook.analytic.priors.model_prior import Priors
from bayesbook.analytic.rows import Array
from bayesbook.analytic.unknowns import Values

BLOCK = 2**18  # numbers at a time, which fit the processor's cache
WORST_CONDITION = 1e5


class Coefficients(NamedTuple):
    """At r pairs of scales: [mu, weights] = means + slopes · given + factors @ z, z ~ Normal(0, 1).

    `given` is the one coefficient, if any, that is not integrated out.
    """

    means: Array
    slopes: Array
    factors: Array


@dataclass(frozen=True, eq=False)
class Collapsed:
    """Rows [X y] whose columns are the Gaussian entries of φ, then the others, less an `origin`."""

    design: Design
    order: Array
    gaussian: int
    origin: Array
    data: GroupStatistics
    sizes: Array
    """The distinct sizes of groups, of which there are `counts`."""
    counts: Array
    classes: Array
    """Each group's place among those sizes."""
    between: Array
    by_sigma: Array
    """The rows within groups and those of conjugate priors, whose errors have sd sigma."""
    fixed: Array
    log_constant: float

    @classmethod
    def of(cls, priors: Priors, data: GroupStatistics, gaussian: Array) -> Self:
        design, seen = design_of(priors), data.sizes > 0
        order = np.argsort(~gaussian, kind="stable")
        rows, log_constant = design.rows(data.table), -data.log_errors
        blocks = [rows[: len(seen)][seen], rows[len(seen) :], rows[:0]]
        for place, kind in ((1, ConjugateNormal), (2, Normal)) if gaussian.any() else ():
            prior_rows, log_height = design.prior_rows(kind)
            blocks[place], log_constant = (
                np.r_[blocks[place], prior_rows],
                log_constant + log_height,
            )
        # An offset is taken out here, once, so that its rounding is the same at every node.
        origin = np.zeros(len(order))
        origin[:1] = blocks[0][data.sizes[seen].argmax(), -1] * ("mu" in design.priors)
        blocks = [np.c_[each[:, order], each[:, -1] - each[:, :-1] @ origin] for each in blocks]
        sizes, classes, counts = np.unique(data.sizes[seen], False, True, True)
        log_constant -= (data.n - gaussian.sum()) / 2 * np.log(2 * np.pi)
        head = design, order, int(gaussian.sum()), origin[order], data, sizes, counts, classes
        return cls(*head, blocks[0], blocks[1], blocks[2], log_constant)

    @cached_property
    def _products(self) -> tuple[Array, Array, Array] | None:
        """Groups of one size share a weight, so each size needs only its sums of products.

        They are taken in a basis that is orthonormal at middling weights. At any other weights the
        condition number is at most √(largest size / smallest); None if squaring would lose digits.
        """
        if np.sqrt(self.sizes[-1] / self.sizes[0]) > WORST_CONDITION:
            return None
        middling = 1 / (1 / self.sizes + (self.sizes[0] * self.sizes[-1]) ** -0.5)
        q, r = np.linalg.qr(np.sqrt(middling)[self.classes, None] * self.between)
        parts = np.split(q[np.argsort(self.classes)], self.counts.cumsum()[:-1])
        return middling, np.array([(part.T @ part).ravel() for part in parts]), r

    def _solved(self, tau: Array, sigma: Array) -> Iterator[tuple[Array, Array]]:
        """In blocks: the weighted rows' triangle (m, k, k), and log √det of y's covariance."""
        k, products = self.between.shape[1], self._products
        step = BLOCK // (len(self.sizes) + 3 * k * k if products else self.between.size) + 1
        conjugate = len(self.by_sigma) - len(self.data.within)
        for start in range(0, len(tau), step):
            taus, sigmas = tau[start : start + step, None], sigma[start : start + step, None]
            variances = sigmas**2 + taus**2 * self.sizes
            if products:
                middling, sums, r = products
                squares = (self.sizes / middling / variances @ sums).reshape(-1, len(r), len(r))
                between = np.linalg.cholesky(squares, upper=True) @ r
            else:
                between = np.sqrt(self.sizes / variances)[:, self.classes, None] * self.between
            fixed = np.broadcast_to(self.fixed, (len(taus), *self.fixed.shape))
            rows = np.concatenate([between, self.by_sigma / sigmas[..., None], fixed], axis=1)
            within = (self.data.n - len(self.classes) + conjugate) * np.log(sigmas[:, 0])
            yield np.linalg.qr(rows, mode="r"), within + np.log(variances) @ self.counts / 2

    def log_likelihood(self, values: Values) -> Array:
        """log p(y | tau, sigma, the coefficients that are not Gaussian). The values broadcast."""
        tau, sigma = np.broadcast_arrays(values["tau"], values.get("sigma", 1.0))
        g, heights, corners = self.gaussian, [], []
        for r, log_root in self._solved(tau.ravel(), sigma.ravel()):
            heights.append(-log_root - np.log(abs(r.diagonal(0, 1, 2)[:, :g])).sum(axis=1))
            corners.append(r[:, g:, g:].copy())
        total = self.log_constant + np.concatenate(heights).reshape(tau.shape)
        labels = np.array([*self.design.priors])[self.order[g:]]
        given = [*(values[k] - at for k, at in zip(labels, self.origin[g:], strict=True)), -1]
        corner = np.moveaxis(np.concatenate(corners), 0, -1)
        for i, row in enumerate(corner.reshape(len(given), len(given), *tau.shape)):
            total = total - sum(map(np.multiply, row[i:], given[i:], strict=True)) ** 2 / 2
        return np.asarray(total)

    def coefficients(self, tau: Array, sigma: Array) -> Coefficients:
        """By back-substitution in each triangle."""
        r, g = np.concatenate([each for each, _ in self._solved(tau, sigma)]), self.gaussian
        basis = self.design.basis[:, self.order]
        factors = basis[:, :g] @ np.linalg.inv(r[:, :g, :g])
        slopes = (basis[:, g:] - factors @ r[:, :g, g:-1]).sum(axis=-1)
        means = self.design.known + basis @ self.origin + (factors @ r[:, :g, -1:])[..., 0]
        return Coefficients(means - slopes * self.origin[g:].sum(), slopes, factors)


def design_of(priors: Priors) -> Design:
    return Design.of(only(priors, "mu", "weights"))
