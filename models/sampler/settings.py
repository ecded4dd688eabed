"""How long and how carefully to sample. This file imports no sampler, so checking them is quick."""

from collections.abc import Callable
from dataclasses import asdict, dataclass, replace
from numbers import Integral

from bayesbook.analytic.errors import InputError

type Advance = Callable[[float, float], None]
"""Told how much work is done, and how much there is."""

LIMITS = {"draws": (1, 1_000_000), "chains": (1, 64), "tune": (20, 100_000), "seed": (0, 2**63 - 1)}
TIME_LIMIT = 30  # seconds, for the reference of a user's own model
MOST_DRAWS = 2_000_000
MOST_VALUES = 25_000_000
MOST_PRODUCTS = 3 * 10**10  # draws × predictors², as each step multiplies by a square matrix
# The largest hierarchies still get 4 × 1,500 draws. With fewer, some R-hat is high by chance alone.
LEAST_ROOM, MOST_UNKNOWNS = 10_000, 20_200
# Target acceptance rates. A higher one means smaller steps.
TARGETS = USUAL_TARGET, CAUTIOUS_TARGET, HIGHEST_TARGET = 0.8, 0.95, 0.995


def require_count(name: str, value: object, least: int, most: int) -> None:
    """Refuse anything but a whole number in this range."""
    if not isinstance(value, Integral) or not least <= int(value) <= most:
        raise InputError(
            f"{name} must be a whole number from {least} to {most:,}, got {value}; "
            "choose one in that range"
        )


def most_draws(unknowns: int) -> int:
    """The limit on a run's draws over all chains, tuning included."""
    room = min(MOST_DRAWS, MOST_VALUES // max(unknowns, 1))
    return max(room, LEAST_ROOM) if unknowns <= MOST_UNKNOWNS else room


@dataclass(frozen=True)
class Settings:
    """`draws` and `tune` count for each chain, which keeps one draw in `thin`.

    Without a `target_accept`, NUTS starts at `first_target` and raises it while it diverges.
    """

    draws: int = 10_000
    chains: int = 4
    tune: int = 1000
    seed: int = 0
    target_accept: float | None = None
    first_target: float = USUAL_TARGET
    thin: int = 1
    plain: bool = False
    """Whether the model is sampled as written, by `pm.sample`."""

    def __post_init__(self) -> None:
        for name, limits in LIMITS.items():
            require_count(name, getattr(self, name), *limits)
        if self.target_accept is not None and not 0 < self.target_accept < 1:
            raise InputError(
                f"target_accept must be between 0 and 1, got {self.target_accept}; try 0.95"
            )

    def require_room(self, unknowns: int) -> None:
        """Refuse a run whose trace would not fit in a few GB."""
        most = most_draws(unknowns)
        if (wanted := self.chains * (self.draws * self.thin + self.tune)) > most:
            raise InputError(
                f"a run with {unknowns} unknown(s) is limited to {most:,} draws over all chains, "
                f"tuning included, got {wanted:,}; lower --draws or --chains"
            )

    def require_time(self, predictors: int) -> None:
        """Refuse a regression so wide that it would take more than a few minutes."""
        most = MOST_PRODUCTS // max(predictors, 1) ** 2
        if (wanted := self.chains * (self.draws + self.tune)) > most:
            raise InputError(
                f"NUTS on {predictors:,} predictors is limited to {most:,} draws over all chains, "
                f"tuning included, got {wanted:,}; lower --draws, or use `exact`"
            )

    def fitted(self, unknowns: int) -> Settings:
        """With fewer than the default draws if those would not fit. Any other number must fit."""
        room = (most_draws(unknowns) // self.chains - self.tune) // 100 * 100
        fewer = self.draws == Settings.draws and 500 <= room < self.draws
        (settings := replace(self, draws=room) if fewer else self).require_room(unknowns)
        return settings

    def to_dict(self) -> dict[str, float]:
        return {
            k: v
            for k, v in asdict(self).items()
            if v is not None and k not in ("first_target", "plain")
        }
