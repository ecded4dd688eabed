"""Regression whose coefficients are Gaussian once a few other things are given.

Those are the noise sd, under any prior at all, and the component that each mixture of Normal priors
takes. Given them, the coefficients integrate out in closed form. The combinations of components are
then summed, and sigma is left to quadrature.

One SVD for each combination serves every sigma: along each singular direction the problem is a
scalar Gaussian-Gaussian update, in which the prior has sd 1 and the data have sd sigma/d.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import product
from typing import Self

import numpy as np
from scipy import linalg, special

from bayesbook.analytic.linear.least_squares import Design, lengths
from bayesbook.analytic.linear.qr import triangle
from bayesbook.analytic.posterior import Points, Posterior
from bayesbook.analytic.priors.base import Prior
from bayesbook.analytic.priors.composite import components
from bayesbook.analytic.priors.distributions import Gaussians, MixtureDistribution, merged
from bayesbook.analytic.priors.families import Normal
from bayesbook.analytic.priors.improper import Flat
from bayesbook.analytic.priors.joint import ConjugateNormal
from bayesbook.analytic.priors.known import Known
from bayesbook.analytic.priors.model_prior import Priors
from bayesbook.analytic.rows import Array
from bayesbook.analytic.solvers.quadrature import OUT_OF_REACH, WORST_DOUBT, Tabulated, tabulate
from bayesbook.analytic.summaries import SufficientStatistics

NEGLIGIBLE = 1e-15
MOST_COMPONENTS = 2**15  # of a marginal that keeps them all, and of an exact predictive
BLOCK = 2**18  # numbers at a time, which fit the processor's cache


def applies(design: Design) -> bool:
    """Whether each coefficient's prior is flat, conjugate, Normal or a mixture of Normals."""
    return bool((design.are(Flat, ConjugateNormal) | _are_normal(design)).all())


def _are_normal(design: Design) -> Array:
    each = [all(type(part) is Normal for _, part in components(p)) for p in design.priors.values()]
    return np.array(each, dtype=bool)


@dataclass(frozen=True, eq=False)
class Conditional:
    """The posterior given sigma, under each of c combinations. With t and z independent Normals,

        φ = base + lift @ (means + loadings @ t) + scaled @ (sigma · z).

    t has an entry for each of the k coefficients with Normal priors, and z one for each other.
    """

    base: Array
    lift: Array
    scaled: Array
    means: Array
    loadings: Array
    strengths: Array
    """The singular values d (c, k). The data observe each d · t, with noise sigma, as `targets`."""
    targets: Array
    squared_error: float
    degrees_of_freedom: float
    log_constants: Array

    @classmethod
    def of(cls, design: Design, data: SufficientStatistics) -> Self:
        normal = _are_normal(design)
        priors = [prior for prior, kept in zip(design.priors.values(), normal, strict=True) if kept]
        choices = [[(w, *p.parameters.values()) for w, p in components(each)] for each in priors]
        combinations = list(product(*choices))
        weights, means, sds = np.reshape(combinations, (len(combinations), -1, 3)).transpose(
            2, 0, 1
        )
        conjugate_rows, log_constant = design.prior_rows(ConjugateNormal)
        rows = np.r_[design.rows(data.r), conjugate_rows]
        x, y, j = rows[:, :-1], rows[:, -1], int((~normal).sum())
        r = triangle(np.c_[x[:, ~normal], x[:, normal], y])
        strengths, targets = np.empty_like(sds), r[j:-1, -1] - means @ r[j:-1, j:-1].T
        loadings = np.empty((*sds.shape, len(priors)))
        for c, sd in enumerate(sds):
            u, strengths[c], v = _graded_svd(r[j:-1, j:-1] * sd)
            targets[c], loadings[c] = targets[c] @ u, sd[:, None] * v
        # The other coefficients follow from the Normal ones by back-substitution.
        others = linalg.solve_triangular(r[:j, :j], np.c_[np.eye(j), -r[:j, j:-1], r[:j, -1]])
        order = np.argsort(np.r_[np.flatnonzero(~normal), np.flatnonzero(normal)])
        both = np.r_[others, np.eye(len(priors), len(normal) + 1, j)][order]
        scaled, lift, base = np.split(both, [j, len(normal)], axis=1)
        log_constant -= (data.n - j) / 2 * np.log(2 * np.pi) + np.log(np.diag(r)[:j]).sum()
        return cls(
            *(base[:, 0], lift, scaled, means, loadings, strengths, targets, r[-1, -1] ** 2),
            degrees_of_freedom=data.n + len(conjugate_rows) - len(normal),
            log_constants=log_constant + np.log(weights).sum(axis=1),
        )

    def blocks(self, sigmas: Array) -> Iterator[slice]:
        step = max(BLOCK // (len(sigmas) * self.means.shape[1] + 1), 1)
        return (slice(start, start + step) for start in range(0, len(self.means), step))

    def log_joint(self, sigmas: Array, block: slice) -> Array:
        """log p(y, combination | sigma): (c, m). Each target is Normal(0, √(sigma² + d²))."""
        variances = sigmas**2 + self.strengths[block, :, None] ** 2
        directions = (np.log(variances) + self.targets[block, :, None] ** 2 / variances).sum(axis=1)
        return np.asarray(self.log_constants[block, None] - directions / 2 + self._rest(sigmas))

    def _rest(self, sigmas: Array) -> Array:
        """What no coefficient can explain is noise."""
        squares = self.squared_error / sigmas**2
        return np.asarray(-self.degrees_of_freedom * np.log(sigmas) - squares / 2)

    def log_likelihood(self, sigmas: Array) -> Array:
        """log p(y | sigma), the sum over the combinations."""
        each = [special.logsumexp(self.log_joint(sigmas, b), axis=0) for b in self.blocks(sigmas)]
        return np.asarray(special.logsumexp(each, axis=0))

    def upper_bound(self, sigmas: Array) -> Array:
        """On that sum, as no variance is below sigma². It costs the same for any number."""
        directions = self.means.shape[1] * np.log(sigmas)
        return np.asarray(special.logsumexp(self.log_constants) - directions + self._rest(sigmas))

    def t(self, sigmas: Array, block: slice | int) -> Gaussians:
        """(c, k, m)."""
        strengths, targets = self.strengths[block, :, None], self.targets[block, :, None]
        variances = sigmas**2 + strengths**2
        return Gaussians(strengths * targets / variances, sigmas / np.sqrt(variances))


def solve(priors: Priors, data: SufficientStatistics) -> Posterior:
    """p(θ | y) = Σ ∫ p(θ | c, σ, y) p(c, σ | y) dσ, where the sum is over the combinations c."""
    design, name = Design.of(priors), str(priors.noise)
    given, sigma = Conditional.of(design, data), None
    if isinstance(prior := priors[name], Known):
        nodes, masses = np.array([prior.value]), np.ones(1)
    else:
        sigma = _noise_posterior(given, prior, data.n)
        if sigma.failure or sigma.masses[[0, -1]].sum() > WORST_DOUBT:  # θ is known only at nodes
            return Posterior.none(OUT_OF_REACH)
        nodes, masses = (each[sigma.masses > NEGLIGIBLE] for each in (sigma.nodes, sigma.masses))
    log_joint = np.concatenate([given.log_joint(nodes, block) for block in given.blocks(nodes)])
    mixture = _Mixture(given, sigma, nodes, special.softmax(log_joint, axis=0) * masses)

    def joint(rng: np.random.Generator, size: int) -> Points:
        phi, sigmas = mixture.draw(rng, size)
        return Points.equal(design.values(phi) | ({name: sigmas} if sigma else {}))

    marginals = zip(design.priors, mixture.marginals(*design.coefficients), strict=True)
    return Posterior(
        {**dict(marginals), **({name: sigma} if sigma else {})},
        sigma.log_total if sigma else float(special.logsumexp(log_joint)),
        (lambda x: mixture.predictive(*design.inputs(x))) if mixture.is_small else None,
        joint,
        reference="quadrature" if sigma else "closed-form",
    )


def _noise_posterior(given: Conditional, prior: Prior, n: float) -> Tabulated:
    unexplained = np.sort(lengths(given.targets))[[0, -1]] ** 2
    errors = given.squared_error + np.r_[0, unexplained]
    typical = np.outer(np.sqrt(errors / n), np.exp(np.arange(-4, 5, 2) / np.sqrt(n))).ravel()
    landmarks = np.r_[prior.landmarks(), typical]

    def exact(sigmas: Array) -> Array:
        return np.asarray(given.log_likelihood(sigmas) + prior.logpdf(sigmas))

    if given.means.size < MOST_COMPONENTS:
        return tabulate(exact, prior.support(), landmarks)
    with np.errstate(all="ignore"):
        best = landmarks[np.nanargmax(heights := exact(landmarks) + np.log(landmarks))]

    def where_it_matters(sigmas: Array) -> Array:
        """A sum of many terms is worked out only where its bound could move sigma's variance."""
        bound = given.upper_bound(sigmas) + prior.logpdf(sigmas)
        leverage = np.log(sigmas) + 2 * np.log1p(sigmas / best)
        if (matters := bound + leverage > np.nanmax(heights) - 50).any():
            bound[matters] = exact(sigmas[matters])
        return np.asarray(bound)

    return tabulate(where_it_matters, prior.support(), landmarks)


@dataclass(frozen=True, eq=False)
class _Mixture:
    """The whole posterior: a Gaussian for each combination and node of sigma, with `weights`."""

    given: Conditional
    sigma: Tabulated | None
    nodes: Array
    weights: Array

    @property
    def is_small(self) -> bool:
        return bool(np.count_nonzero(self.weights > NEGLIGIBLE) <= MOST_COMPONENTS)

    def predictive(self, features: Array, known: Array) -> MixtureDistribution:
        """Of known + features @ φ + Normal(0, sigma), at each row."""
        parts, moments = self._components(features, known, noise=1)
        weights, mu, sd = map(np.array, zip(*parts, strict=True))
        return MixtureDistribution(weights[0], Gaussians(mu, sd), moments)

    def marginals(self, features: Array, known: Array) -> list[MixtureDistribution]:
        """Of known + features @ φ, one for each row."""
        parts, moments = self._components(features, known, noise=0)
        return [
            MixtureDistribution(weights, Gaussians(mu, sd), (mean, std))
            for (weights, mu, sd), mean, std in zip(parts, *moments, strict=True)
        ]

    def _components(
        self, features: Array, known: Array, noise: float
    ) -> tuple[list[Array], tuple[Array, Array]]:
        """For each row, its components' weights, means and sds (3, p). And the rows' moments."""
        given, lifted = self.given, features @ self.given.lift
        per_sigma = np.hypot(lengths(features @ given.scaled), noise)
        # Sums of squares are taken about the heaviest component.
        c, node = np.unravel_index(self.weights.argmax(), self.weights.shape)
        t = given.t(self.nodes[[node]], int(c)).mu[:, 0]
        origin = given.means[c] + given.loadings[c] @ t
        centre = known + features @ given.base + lifted @ origin
        shift, square, found = np.zeros(len(features)), np.zeros(len(features)), []
        reduce = np.asarray if self.is_small else merged
        for block in given.blocks(self.nodes):
            if not (kept := self.weights[block] > NEGLIGIBLE).any():
                continue
            weights, ts = self.weights[block][kept], given.t(self.nodes, block)
            loadings = lifted @ given.loadings[block]
            offsets = ((given.means[block] - origin) @ lifted.T)[..., None] + loadings @ ts.mu
            mu, variance = (
                each.swapaxes(0, 1)[:, kept] for each in (offsets, loadings**2 @ ts.sigma**2)
            )
            shift, square = shift + mu @ weights, square + (mu**2 + variance) @ weights
            sd = np.sqrt(variance + np.outer(per_sigma, self.nodes[kept.nonzero()[1]]) ** 2)
            found.append([reduce([weights, *each]) for each in zip(mu, sd, strict=True)])
        rows = [reduce(np.hstack(each)) for each in zip(*found, strict=True)]
        # Only the part that grows with sigma can lose its moments to sigma's tail.
        mean, sd = (self.sigma.mean(), self.sigma.std()) if self.sigma else (self.nodes[0], 0)
        variance, grows = square - shift**2, per_sigma > 0
        variance[grows] += per_sigma[grows] ** 2 * (mean**2 + sd**2 if sd < np.inf else np.inf)
        means = np.where(grows & np.isnan(mean), np.nan, centre + shift)
        moved = [row + np.c_[[0, each, 0]] for row, each in zip(rows, centre, strict=True)]
        return moved, (means, np.sqrt(variance))

    def draw(self, rng: np.random.Generator, size: int) -> tuple[Array, Array]:
        """φ (k, size) and sigma: first sigma, then a combination, then the coefficients."""
        given, levels = self.given, rng.random(size)
        sigmas = np.full(size, self.nodes[0])
        if self.sigma:
            scores = np.linspace(-7, 7, 2001)
            table = np.clip(self.sigma.ppf(special.ndtr(scores)), *self.sigma.edges[[0, -1]])
            sigmas = np.exp(np.interp(special.ndtri(levels), scores, np.log(table)))
        node = np.searchsorted(np.cumsum(self.weights.sum(axis=0))[:-1], levels)
        chosen, normal = np.empty(size, int), np.empty((given.means.shape[1], size))
        for each, at in _groups(node):
            weights = self.weights[:, each]
            chosen[at] = rng.choice(len(weights), len(at), p=weights / weights.sum())
        for c, at in _groups(chosen):
            t = given.t(sigmas[at], c)
            normal[:, at] = given.means[c, :, None] + given.loadings[c] @ rng.normal(t.mu, t.sigma)
        z = sigmas * rng.standard_normal((given.scaled.shape[1], size))
        return given.base[:, None] + given.lift @ normal + given.scaled @ z, sigmas


def _groups(keys: Array) -> Iterator[tuple[int, Array]]:
    """Each distinct key, with the places at which it stands."""
    distinct, counts = np.unique(keys, return_counts=True)
    return zip(distinct, np.split(np.argsort(keys), np.cumsum(counts)[:-1]), strict=True)


def _graded_svd(matrix: Array) -> tuple[Array, Array, Array]:
    """matrix = u diag(d) vᵀ by LAPACK's Jacobi SVD, which stays accurate in any columns' units."""
    if not matrix.any():
        return np.eye(len(matrix)), np.zeros(len(matrix)), np.eye(len(matrix))
    d, u, v, scale, *_ = linalg.lapack.dgejsv(matrix, joba=2, jobr=0, jobt=0, jobp=0)
    return u, d * scale[0] / scale[1], v
