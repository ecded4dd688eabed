"""The prior of `coin-bias`: a few coins, and a probability for each."""

from collections.abc import Mapping, Sequence
from numbers import Real
from typing import cast

import numpy as np

from bayesbook.analytic.bounds import Bounds
from bayesbook.analytic.errors import InputError
from bayesbook.analytic.priors.base import (
    Prior,
    number_text,
    probabilities,
)
from bayesbook.analytic.rows import Array

MOST_COINS = 200


class Coins(Prior):
    """Which of several coins is being flipped: each one's chance of heads, and its probability."""

    biases: Sequence[float]
    p: Sequence[float]

    def __post_init__(self) -> None:
        object.__setattr__(self, "p", probabilities(self.p, "the coins' prior probabilities"))
        biases = list(self.biases) if isinstance(self.biases, Sequence | np.ndarray) else []
        if not all(isinstance(bias, Real) and 0 <= float(bias) <= 1 for bias in biases):
            raise InputError(f"a coin's bias must be between 0 and 1, got {biases}; 70% is 0.7")
        if not 2 <= len(set(biases)) == len(biases) == len(self.p) <= MOST_COINS:
            raise InputError(
                f"there must be 2 to {MOST_COINS} different coins, each with a probability, got "
                f"{len(set(biases))} for {len(self.p)}; write --coin 0.5=0.6 --coin 0.7=0.4"
            )
        object.__setattr__(self, "biases", tuple(map(float, biases)))

    @staticmethod
    def of(priors: Mapping[str, Prior]) -> Coins:
        return cast(Coins, priors["coin"])

    @property
    def names(self) -> list[str]:
        return [number_text(bias) for bias in self.biases]

    @property
    def concentration(self) -> Array:
        """The Dirichlet, with mean p, that NUTS samples in place of the discrete coin.

        Any multiple of p gives the same posterior for the coin. With every entry at least 5, a
        ratio of two weights has the four moments that a test of its mean needs.
        """
        return np.array([5 * p / min(self.p) for p in self.p])

    def draw(self, rng: np.random.Generator, size: int) -> Array:
        return rng.choice(self.biases, size, p=self.p)

    def support(self) -> Bounds:
        return Bounds(min(self.biases), max(self.biases))
