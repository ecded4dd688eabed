"""Diffusion in one dimension: adding noise step by step, and undoing a step by Bayes' rule."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import softmax

from bayesbook.analytic import gaussian_gaussian
from bayesbook.analytic.priors.distributions import Gaussians, MixtureDistribution
from bayesbook.analytic.priors.families import Normal
from bayesbook.analytic.rows import Array

type Step = tuple[Array, Array, Array]  # a Gaussian mixture's weights, means and sds


@dataclass(frozen=True, eq=False)
class Schedule:
    """β₁ … β_T: the variance of the noise that each step adds. Steps count from 1."""

    betas: Array

    def __len__(self) -> int:
        return len(self.betas)

    def beta(self, t: int) -> float:
        return float(self.betas[t - 1])

    def alpha_bar(self, t: int) -> float:
        """ᾱₜ = (1 − β₁) ⋯ (1 − βₜ): the share of the data's variance that t steps leave."""
        return float(np.prod(1 - self.betas[:t]))

    def through(self, times: Sequence[int]) -> Schedule:
        """The same noising in longer steps, which end at these times."""
        kept = np.array([self.alpha_bar(t) for t in (0, *times)])
        return Schedule(1 - kept[1:] / kept[:-1])


def add_noise(x: Array, beta: float, rng: np.random.Generator) -> Array:
    """xₜ = √(1 − βₜ) xₜ₋₁ + √βₜ ε."""
    return np.asarray(np.sqrt(1 - beta) * x + np.sqrt(beta) * rng.standard_normal(x.shape))


def marginal(schedule: Schedule, t: int, mean: float, sd: float = 0) -> Normal:
    """Where xₜ is, if x₀ ~ Normal(mean, sd). With sd = 0, it is Normal(√ᾱₜ x₀, √(1 − ᾱₜ))."""
    kept = schedule.alpha_bar(t)
    return Normal(np.sqrt(kept) * mean, np.sqrt(kept * sd**2 + 1 - kept))


def undo_step(prior: Normal, x_t: float, beta: float) -> Normal:
    """xₜ/√αₜ is one noisy measurement of xₜ₋₁, so its posterior is a Gaussian update."""
    alpha = 1 - beta
    return gaussian_gaussian.update(prior, x_t / np.sqrt(alpha), np.sqrt(beta / alpha))


def ddpm_posterior(schedule: Schedule, t: int, x_t: Array, x_0: Array) -> Gaussians:
    """xₜ₋₁ given xₜ and x₀, as Ho, Jain and Abbeel (2020) write it."""
    beta, now, before = schedule.beta(t), schedule.alpha_bar(t), schedule.alpha_bar(t - 1)
    mean = (np.sqrt(before) * beta * x_0 + np.sqrt(1 - beta) * (1 - before) * x_t) / (1 - now)
    return Gaussians(mean, np.sqrt(beta * (1 - before) / (1 - now)))


@dataclass(frozen=True)
class GaussianMixture:
    """Data from a mixture of Gaussians, whose every reverse step is known exactly."""

    weights: tuple[float, ...]
    components: tuple[Normal, ...]

    def at(self, schedule: Schedule, t: int) -> MixtureDistribution:
        """The distribution of xₜ: each component is noised by itself, and keeps its weight."""
        noised = [marginal(schedule, t, each.mu, each.sigma) for each in self.components]
        return MixtureDistribution(np.array(self.weights), noised)


def exact_step(data: GaussianMixture, schedule: Schedule, t: int, x_t: Array) -> Step:
    """p(xₜ₋₁ | xₜ): Bayes' rule says which component, and a Gaussian update says where in it.

    For x_t (n,) and k components, returns weights (n, k), means (n, k) and sds (k,).
    """
    likelihoods = Gaussians(*_moments(data.at(schedule, t).parts)).logpdf(x_t[:, None])
    weights = softmax(np.log(data.weights) + likelihoods, axis=1)
    priors, beta = data.at(schedule, t - 1).parts, schedule.beta(t)
    # The updated mean is a straight line in xₜ, so two updates give it for every xₜ.
    at_0, sds = _moments([undo_step(prior, 0, beta) for prior in priors])
    at_1, _ = _moments([undo_step(prior, 1, beta) for prior in priors])
    return weights, at_0 + (at_1 - at_0) * x_t[:, None], sds


def denoise(data: GaussianMixture, schedule: Schedule, t: int, x_t: Array) -> Array:
    """E[x₀ | xₜ], which is what a diffusion model's network is trained to give."""
    weights, means, _ = exact_step(data, schedule.through([t]), 1, x_t)
    return np.asarray(np.sum(weights * means, axis=1))


def plug_in_step(data: GaussianMixture, schedule: Schedule, t: int, x_t: Array) -> Step:
    """The usual step: one Gaussian, with the best guess at x₀ standing in for x₀ itself."""
    step = ddpm_posterior(schedule, t, x_t, x_0=denoise(data, schedule, t, x_t))
    return np.ones(1), step.mu[:, None], step.sigma


def _moments(normals: Sequence[Normal]) -> tuple[Array, Array]:
    return np.array([each.mu for each in normals]), np.array([each.sigma for each in normals])
