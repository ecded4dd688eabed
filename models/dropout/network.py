"""A ReLU network with inverted dropout, and its predictions with dropout left on.

MC dropout reads each random mask as one draw of the weights, so T passes are T functions f_t, and
a prediction is the mixture (1/T) Σ Normal(f_t(x), noise). Everything here is in standard units.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from bayesbook.analytic.rows import Array
from bayesbook.models.dropout import kernel

BLOCK = 512  # rows predicted at a time, which bounds memory whatever the size of the table


@dataclass(frozen=True)
class Settings:
    """What defines a network before it is trained.

    `rate` and `input_rate` are the chances that a hidden unit and an input are dropped. Each
    weight and bias has the prior Normal(0, 1 / length_scale), and `noise` is the sd of y about f.
    """

    hidden: tuple[int, ...] = (50,)
    rate: float = 0.05
    input_rate: float = 0.0
    length_scale: float = 1.0
    noise: float = 0.3

    @property
    def rates(self) -> Array:
        """The dropout rate on the way into each layer."""
        return np.array([self.input_rate] + [self.rate] * len(self.hidden), dtype=float)

    def unit_rates(self, inputs: int) -> list[Array]:
        """For each layer, the rate of each of its inputs and then of its bias, which is 0."""
        widths = [inputs, *self.hidden]
        return [np.array([rate] * n + [0]) for rate, n in zip(self.rates, widths, strict=True)]


@dataclass(frozen=True, eq=False)
class Network:
    """Trained `layers`, each a matrix (outputs, inputs + 1) whose last column is the bias."""

    layers: tuple[Array, ...]
    settings: Settings

    def features(self, x: Array) -> Array:
        """The last hidden layer (n, units), with dropout off."""
        for layer in self.layers[:-1]:
            x = np.maximum(x @ layer[:, :-1].T + layer[:, -1], 0)
        return x

    def sample(self, x: Array, count: int, seed: int = 0) -> Array:
        """f_t(x) for `count` masks, shaped (n, count). For many rows, use `passes`."""
        return np.concatenate(list(self.passes(x, count, seed)))

    def passes(self, x: Array, count: int, seed: int = 0) -> Iterator[Array]:
        """f_t(x) for `count` masks, as blocks (rows, count) that run through the rows of x.

        Every row meets the same masks, so a column is one function. Like masks are put side by
        side to share their work, so the columns are in no random order.
        """
        widths = np.array([x.shape[1], *self.settings.hidden, 1])
        rates = self.settings.unit_rates(x.shape[1])
        scaled = [layer / (1 - rate) for layer, rate in zip(self.layers, rates, strict=True)]
        theta = np.concatenate(scaled, axis=None, dtype=np.float32)
        dropped = self.masks(count, seed)
        for start in range(0, len(x), BLOCK):
            rows = x[start : start + BLOCK]
            units = np.ones((dropped.shape[1] + 1, len(rows)), np.float32)
            units[: x.shape[1]] = rows.T
            block = np.empty((count, len(rows)), np.float32)
            kernel.repeat_passes(theta, widths, dropped, units, block)
            yield block.T

    def masks(self, count: int, seed: int = 0) -> Array:
        """Whether each layer's inputs and bias are dropped, (count, units), in sorted order."""
        rates = np.concatenate(self.settings.unit_rates(self.layers[0].shape[1] - 1))
        dropped = np.random.default_rng(seed).random((count, len(rates)), np.float32) < rates
        return dropped[np.lexsort(np.packbits(dropped, axis=1).T[::-1])]


def mixture_log_density(residuals: Array, noise: Array | float) -> Array:
    """log (1/T) Σ Normal(y | f_t, noise) for each row of f_t − y, shaped (rows, T).

    >>> mixture_log_density(np.array([[-1.0, 1.0]]), noise=1.0).round(4)
    array([-1.4189])
    """
    noise = np.asarray(noise, residuals.dtype)
    terms = np.square(residuals)
    terms *= -0.5 / noise**2
    terms -= np.log(noise)
    # In place and in float32, this is several times as fast as SciPy's logsumexp.
    peak = terms.max(axis=1, keepdims=True)
    terms -= peak
    np.exp(np.maximum(terms, -60, out=terms), out=terms)  # e⁻⁶⁰ adds nothing; less is slow
    return np.asarray(peak[:, 0] + np.log(terms.mean(axis=1, dtype=float) / np.sqrt(2 * np.pi)))
