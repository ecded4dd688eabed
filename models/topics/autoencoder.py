"""The smallest variational autoencoder: one latent number, a linear encoder, a linear decoder."""

from typing import NamedTuple

import numpy as np

from bayesbook.analytic.rows import Array


class Autoencoder(NamedTuple):
    """q(z | x) = Normal(encoder · x, s) and p(x | z) = Normal(weights · z, sigma).

    The two sds are held as logs, so that no step can make them negative.
    """

    encoder: Array
    log_s: Array
    weights: Array
    log_sigma: Array


def gradient(model: Autoencoder, x: Array, epsilon: Array) -> Autoencoder:
    """The gradient of the rows' mean ELBO, from one draw ε ~ Normal(0, 1) for each row.

    x is (n, d) and epsilon is (n,).
    """
    mean, s, sigma = x @ model.encoder, np.exp(model.log_s), np.exp(model.log_sigma)
    z = mean + s * epsilon  # the reparameterisation trick
    error = (x - np.outer(z, model.weights)) / sigma
    dz = error @ model.weights / sigma  # d log p(x | z) / dz
    return Autoencoder(
        encoder=(dz - mean) @ x / len(x),  # −mean and 1 − s² come from the KL term
        log_s=np.mean(dz * s * epsilon) + 1 - s**2,
        weights=z @ error / sigma / len(x),
        log_sigma=np.sum(error**2 - 1) / len(x),
    )


def train(x: Array, rng: np.random.Generator, steps: int = 3000) -> list[Autoencoder]:
    """Stochastic gradient ascent on rows of about unit size. Returns the model after each step.

    The step shrinks to zero, which lets the noise of the draws average out.
    """
    encoder, weights = rng.normal(0, 0.5, size=(2, x.shape[1]))
    path = [Autoencoder(encoder, np.array(0.0), weights, np.array(0.0))]
    for rate in np.linspace(0.02, 0, steps, endpoint=False):
        gradients = gradient(path[-1], x, rng.standard_normal(len(x)))
        path.append(Autoencoder(*(p + rate * g for p, g in zip(path[-1], gradients, strict=True))))
    return path
