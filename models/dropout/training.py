"""Train the dropout network, which Gal and Ghahramani (2016) read as variational inference.

    minimise  ½ mean (f(x) − y)²  +  λ ‖M‖²,      λ = (1 − rate) length_scale² noise² / (2n)

with a fresh mask for every row of every batch. M is the weights as a pass uses them: inverted
dropout stores W = (1 − rate) M. Times n / noise², this is the expected negative log-likelihood
plus the expected negative log prior.
"""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np
from numpy.typing import ArrayLike

from bayesbook.analytic.rows import Array
from bayesbook.models.dropout import kernel
from bayesbook.models.dropout.network import Network, Settings

BATCH = 128
HIGHEST_LEARNING_RATE = 0.03
UNIFORMS_AT_A_TIME = 2**19  # few enough to stay in the processor's cache


def weight_decay(rate: ArrayLike, length_scale: float, noise: float, n: int) -> Array:
    """λ = (1 − rate) l² / (2nτ), where the precision τ is 1 / noise².

    >>> weight_decay(rate=0.5, length_scale=2, noise=1, n=100).item()
    0.01
    """
    return np.asarray((1 - np.asarray(rate)) * length_scale**2 * noise**2 / (2 * n))


def train(x: Array, y: Array, settings: Settings, steps: int, seed: int = 0) -> Network:
    """Take `steps` Adam steps on standardised x (n, d) and y (n,).

    >>> x = np.linspace(-1, 1, 50)[:, None]
    >>> network = train(x, abs(x[:, 0]), Settings(noise=0.01), steps=1000)
    >>> round(float(network.sample(np.array([[-0.5]]), count=1000).mean()), 1)
    0.5
    """
    rng = np.random.Generator(np.random.SFC64(seed))
    x, y = np.ascontiguousarray(x, np.float32), np.ascontiguousarray(y, np.float32)
    widths = np.array([x.shape[1], *settings.hidden, 1])
    shapes = [(n_out, n_in + 1) for n_in, n_out in pairwise(widths)]
    theta = np.concatenate([_initial(shape, rng).ravel() for shape in shapes])
    state = np.array([theta, 0 * theta, 0 * theta], np.float32)
    decay = penalties(settings, x.shape[1], len(y))
    units = np.ones((sum(widths[:-1] + 1) + 1, min(BATCH, len(y))), np.float32)

    run = max(1, UNIFORMS_AT_A_TIME // units.size)
    sizes = np.split(_step_sizes(steps), range(run, steps, run))
    for size, batches in zip(sizes, _batches(len(y), (run, units.shape[1]), rng), strict=False):
        uniforms = _uniforms((len(size), *units.shape), rng)
        rows = batches[: len(size)]
        kernel.adam_steps(state, widths, settings.rates, decay, x, y, rows, uniforms, size, units)

    pieces = np.split(state[0], np.cumsum([rows * columns for rows, columns in shapes[:-1]]))
    return Network(tuple(map(np.reshape, pieces, shapes, strict=True)), settings)


def penalties(settings: Settings, inputs: int, n: int) -> Array:
    """What multiplies the square of each stored weight and bias in the loss."""
    layers = zip(settings.unit_rates(inputs), [*settings.hidden, 1], strict=True)
    rates = np.concatenate([np.tile(rates, n_out) for rates, n_out in layers])
    decay = weight_decay(rates, settings.length_scale, settings.noise, n)
    return np.asarray(decay / (1 - rates) ** 2, np.float32)


def _initial(shape: tuple[int, int], rng: np.random.Generator) -> Array:
    """Random biases too, so that the units' kinks start spread over the data."""
    reach = shape[1] ** -0.5
    return rng.uniform(-reach, reach, shape)


def _step_sizes(steps: int) -> Array:
    """The learning rate of each step, times Adam's correction for moments that start at zero.

    It starts at 1/√steps, since a longer run can afford finer steps, and falls along a cosine.
    """
    peak = min(steps**-0.5, HIGHEST_LEARNING_RATE)
    t = np.arange(1, steps + 1)
    correction = np.sqrt(1 - float(kernel.BETA2) ** t) / (1 - float(kernel.BETA1) ** t)
    cosine = (1 + np.cos(np.pi * (t - 1) / steps)) / 2
    return np.asarray(peak * cosine * correction, np.float32)


def _batches(n: int, shape: tuple[int, int], rng: np.random.Generator) -> Iterator[Array]:
    """Row numbers, in arrays (steps, batch) cut from one shuffled epoch after another."""
    wanted, waiting = shape[0] * shape[1], np.empty(0, np.int64)
    while True:
        if len(waiting) < wanted:
            epochs = np.tile(np.arange(n), (wanted // n + 1, 1))
            waiting = np.append(waiting, rng.permuted(epochs, axis=1, out=epochs))
        yield waiting[:wanted].reshape(shape)
        waiting = waiting[wanted:]


def _uniforms(shape: tuple[int, ...], rng: np.random.Generator) -> Array:
    """Uniform 16-bit numbers, four from each 64 random bits."""
    count = int(np.prod(shape))
    return rng.bit_generator.random_raw(count // 4 + 1).view(np.uint16)[:count].reshape(shape)
