"""Exact Gaussian-process regression, with the kernel of an infinitely wide ReLU layer.

    f ~ GP(0, (sigma / ratio)² k),      y ~ Normal(intercept + f(x), sigma)

k is the arc-cosine kernel. The intercept has a flat prior and sigma the prior 1/sigma, and both
integrate out in closed form. One eigendecomposition then serves every `ratio` of noise to signal,
which is log-uniform and left to quadrature. Only the first layer's prior variances are not
integrated out: there is one for each predictor, and they are set to their posterior mode.

The predictors must be standardised. The outcomes may be in any units that can be squared.
"""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from scipy import linalg, optimize, special

from bayesbook.analytic.rows import Array

RATIOS = (1e-5, 1e3)  # the prior's range; below it the noise would be lost in k's rounding error
LOG_VARIANCE_SD, ROWS_FOR_UNIT_SPREAD = 3.0, 10
STARTING_RATIOS, MOST_ROWS_TO_RESTART = (0.1, 0.01, 0.001), 500  # there may be several modes
MOST_EVALUATIONS = 60
NEGLIGIBLE = 1e-12


def arc_cosine(u: Array, v: Array) -> Array:
    """2 E[relu(w·u) relu(w·v)] = |u| |v| (sin θ + (π − θ) cos θ) / π, for w ~ Normal(0, I).

    θ is the angle between a row of u and a row of v (Cho and Saul, 2009).

    >>> (np.pi * arc_cosine(np.eye(2), np.eye(2))).round(2).tolist()
    [[3.14, 1.0], [1.0, 3.14]]
    """
    sine_part, slope = _kernel_parts(u, v)
    return np.asarray(sine_part + slope * (u @ v.T))


class StudentMixture(NamedTuple):
    """New outcomes: Σ weights · StudentT(nu, means, scales), the last two being (rows, nodes)."""

    weights: Array
    nu: float
    means: Array
    scales: Array
    epistemic_sd: Array
    noise: float


@dataclass(frozen=True, eq=False)
class GaussianProcess:
    """The posterior at m quadrature nodes of the ratio, along the n eigenvectors of the kernel."""

    variances: Array
    """(d + 1,), of the first layer's bias and weights. They add up to 1."""
    inputs: Array
    kernel_means: Array
    eigenvectors: Array
    mean: float
    targets: Array
    ratios: Array
    weights: Array
    precisions: Array
    """(n, m): 1 / (eigenvalue + ratio²)."""

    @classmethod
    def fit(cls, x: Array, y: Array) -> Self:
        """The posterior given x (n, d) and y (n,)."""
        return cls.given(most_probable_variances(x, y), x, y)

    @classmethod
    def given(cls, variances: Array, x: Array, y: Array) -> Self:
        """The posterior for these variances of the first layer."""
        inputs = _inputs(x, variances)
        kernel = arc_cosine(inputs, inputs)
        eigenvalues, eigenvectors = linalg.eigh(_centred(kernel), driver="evd")
        targets = (y - y.mean()) @ eigenvectors
        # The posterior sd of log ratio is about √(2/n) or more, so even steps resolve it.
        lowest, highest = np.log(RATIOS)
        edges = np.linspace(lowest, highest, int(40 * np.sqrt(len(y))))
        nodes = (edges[1:] + edges[:-1]) / 2
        precisions = 1 / (eigenvalues[:, None] + np.exp(2 * nodes))
        log_determinants = -np.log(precisions).sum(axis=0)
        weights = special.softmax(
            _log_evidence(log_determinants, targets**2 @ precisions, nodes, len(y))
        )
        kept = weights > NEGLIGIBLE
        spectrum = kernel.mean(axis=0), eigenvectors, y.mean(), targets
        quadrature = np.exp(nodes[kept]), weights[kept], precisions[:, kept]
        return cls(variances, inputs, *spectrum, *quadrature)

    def predictive(self, x: Array) -> StudentMixture:
        """Given the ratio, with C = K + ratio² I, and the kernel centred for the intercept's sake:

        E f(x) = ȳ + kₓᵀ C⁻¹ y,      Var f(x) = (sigma / ratio)² (kₓₓ − kₓᵀ C⁻¹ kₓ + ratio² / n)
        """
        n, inputs = len(self.inputs), _inputs(x, self.variances)
        cross = arc_cosine(inputs, self.inputs)
        prior = (inputs**2).sum(axis=1) - 2 * cross.mean(axis=1) + self.kernel_means.mean()
        cross -= self.kernel_means
        along = (cross - cross.mean(axis=1, keepdims=True)) @ self.eigenvectors
        means = self.mean + (along * self.targets) @ self.precisions
        left = np.maximum(prior[:, None] - along**2 @ self.precisions, 0) + self.ratios**2 / n
        squares = self.targets**2 @ self.precisions
        signal = squares / (n - 3)  # the posterior mean of (sigma / ratio)²
        between = (means - (means @ self.weights)[:, None]) ** 2
        return StudentMixture(
            self.weights,
            n - 1,
            means,
            scales=np.sqrt((left + self.ratios**2) * squares / (n - 1)),
            epistemic_sd=np.sqrt((left * signal + between) @ self.weights),
            noise=float(np.sqrt((self.ratios**2 * signal) @ self.weights)),
        )


def most_probable_variances(x: Array, y: Array) -> Array:
    """Automatic relevance determination: a predictor that matters gets a larger variance.

        log variance_j / bias's = −log d + 3 z + spread · z_j,      z, z_j ~ Normal(0, 1)

    A mode of d variances would overfit few rows, so the `spread` narrows with the rows for each
    predictor, until all share one variance as the network's weights do.
    """
    n, d = x.shape
    spread = min(n / d / ROWS_FOR_UNIT_SPREAD, LOG_VARIANCE_SD)

    def variances_at(z: Array) -> Array:
        logits = LOG_VARIANCE_SD * z[0] + spread * z[1:] - np.log(d)
        return np.asarray(special.softmax(np.r_[0, logits]))

    def cost(point: Array) -> tuple[float, Array]:
        log_ratio, z, variances = point[0], point[1:], variances_at(point[1:])
        value, by_ratio, by_log_variance = evidence_and_gradient(x, y, log_ratio, variances)
        by_logit = (by_log_variance - variances * by_log_variance.sum())[1:]
        by_z = np.r_[LOG_VARIANCE_SD * by_logit.sum(), spread * by_logit]
        return z @ z / 2 - value, np.r_[-by_ratio, z - by_z]

    bounds = [np.log(RATIOS), *[(-6, 6)] * (d + 1)]
    options = {"maxfun": MOST_EVALUATIONS, "ftol": 1e-6, "gtol": 0.01}
    starts = [np.r_[np.log(ratio), np.zeros(d + 1)] for ratio in STARTING_RATIOS]
    modes = [
        optimize.minimize(cost, start, jac=True, bounds=bounds, options=options)
        for start in (starts if n <= MOST_ROWS_TO_RESTART else starts[:1])
    ]
    return variances_at(min(modes, key=lambda mode: mode.fun).x[1:])


def evidence_and_gradient(
    x: Array, y: Array, log_ratio: float, variances: Array
) -> tuple[float, float, Array]:
    """The log evidence, and its derivatives by `log_ratio` and by the log of each variance.

    d log p = ½ tr(W dC), where W = (n − 1) ααᵀ / yᵀα − C⁻¹ and α = C⁻¹ y.
    """
    n, u, noise = len(y), _inputs(x, variances), np.exp(2 * log_ratio)
    sine_part, slope = _kernel_parts(u, u)
    covariance = _centred(sine_part + slope * (u @ u.T)) + noise * np.eye(n)
    cholesky = linalg.cholesky(covariance, lower=True)
    alpha = linalg.cho_solve((cholesky, True), y := y - y.mean())
    value = _log_evidence(2 * np.log(np.diag(cholesky)).sum(), y @ alpha, log_ratio, n)
    lower = linalg.lapack.dpotri(cholesky, lower=True)[0]  # of C⁻¹, whose trace is needed
    w = _centred(np.outer(alpha, alpha * (n - 1) / (y @ alpha)) - lower - np.tril(lower, -1).T)
    through_products = (((w * slope) @ u) * u).sum(axis=0)
    through_lengths = ((w * sine_part).sum(axis=1) / (u**2).sum(axis=1)) @ u**2
    return float(value), noise * np.trace(w), (through_products + through_lengths) / 2


def _kernel_parts(u: Array, v: Array) -> tuple[Array, Array]:
    """|u| |v| sin θ / π, and (π − θ) / π, which is also the kernel's derivative by u·v."""
    lengths = np.outer(linalg.norm(u, axis=1), linalg.norm(v, axis=1))
    cosine = np.clip(u @ v.T / lengths, -1, 1)
    return lengths * np.sqrt((1 - cosine) * (1 + cosine)) / np.pi, np.arccos(-cosine) / np.pi


def _log_evidence(
    log_determinant: Array, squares: Array, log_ratio: Array | float, n: int
) -> Array:
    """−½ log |C| − ½ (n − 1) log yᵀC⁻¹y, up to a constant. The intercept's direction is omitted."""
    return np.asarray(log_ratio - log_determinant / 2 - (n - 1) / 2 * np.log(squares))


def _inputs(x: Array, variances: Array) -> Array:
    return np.asarray(np.c_[np.ones(len(x)), x] * np.sqrt(variances))


def _centred(matrix: Array) -> Array:
    """Under a flat prior on the intercept, only differences between outcomes inform f."""
    means = matrix.mean(axis=0)
    return np.asarray(matrix - means - (means - means.mean())[:, None])
