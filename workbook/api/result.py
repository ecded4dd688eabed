"""What the results of `exact`, `compare` and `check` have in common."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from bayesbook.analytic.errors import InputError
from bayesbook.analytic.posterior import Posterior
from bayesbook.analytic.priors.distributions import Distribution, IntervalKind, interval

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True)
class Interval:
    """The interval to report: equal-tailed ("eti") or of highest density ("hdi")."""

    probability: float = 0.95
    kind: IntervalKind = "eti"

    def __post_init__(self) -> None:
        if not 0 < self.probability < 1:
            raise InputError(f"prob must be between 0 and 1, got {self.probability}; 95% is 0.95")
        if self.kind not in ("eti", "hdi"):
            raise InputError(f'interval must be "eti" or "hdi", got {self.kind!r}; choose one')

    @property
    def columns(self) -> dict[str, str]:
        """ArviZ's names for the two ends."""
        stem = f"{self.kind}{100 * self.probability:g}"
        return {"lower": f"{stem}_lb", "upper": f"{stem}_ub"}


def describe(distribution: Distribution, wanted: Interval) -> dict[str, float]:
    """A distribution's moments, quantiles and interval."""
    low, middle, high = distribution.ppf(np.array([0.025, 0.5, 0.975])).ravel()
    ends = (
        (low, high)
        if wanted == Interval()
        else interval(distribution, wanted.probability, wanted.kind)
    )
    values = [distribution.mean(), distribution.std(), low, middle, high, *ends]
    names = "mean", "sd", "q025", "q50", "q975", "lower", "upper"
    return {name: float(np.squeeze(value)) for name, value in zip(names, values, strict=True)}


def exact_statistics(posterior: Posterior, wanted: Interval) -> dict[str, dict[str, float]]:
    blank = dict.fromkeys(("sd", "q025", "q50", "q975", "lower", "upper"), np.nan)
    means = {label: {"mean": mean, **blank} for label, mean in posterior.means.items()}
    errors = {label: {"error": each.error} for label, each in posterior.derived.items()}
    marginals = posterior.marginals.items()
    return means | {k: describe(each, wanted) | errors.get(k, {}) for k, each in marginals}


def jsonable(value: Any) -> Any:
    """The same, with None for every number that is not finite."""
    if isinstance(value, dict):
        return {key: jsonable(each) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return [jsonable(each) for each in value]
    if isinstance(value, np.generic):
        value = value.item()
    return None if isinstance(value, float) and not np.isfinite(value) else value


class Result(ABC):
    """Prints as text and displays in a notebook, both from `to_dict()`."""

    interval: Interval

    @abstractmethod
    def to_dict(self) -> dict[str, Any]:
        """What `--json` prints."""

    def summary(self) -> "pd.DataFrame":
        """One row an unknown: the columns of `az.summary`, then the exact values, unrounded."""
        import pandas as pd

        names = {"mean": "mean", "sd": "sd", **self.interval.columns}
        checks = {k: k for k in ("ess_bulk", "ess_tail", "r_hat", "mcse_mean", "mcse_sd")}

        def row(routes: dict[str, Any]) -> dict[str, Any]:
            sampled, exact = routes.get("sampled", {}), routes.get("exact") or {}
            prefix = "exact_" if sampled else ""
            ours = {prefix + name: exact[key] for key, name in names.items() if exact}
            return {name: sampled[key] for key, name in (names | checks).items() if sampled} | ours

        rows = {label: row(routes) for label, routes in self.to_dict()["parameters"].items()}
        return pd.DataFrame.from_dict(rows, orient="index", dtype=float)

    def __repr__(self) -> str:
        from bayesbook.printing.result import as_text

        return as_text(self.to_dict())

    def _repr_html_(self) -> str:
        from bayesbook.printing.result import as_html

        return as_html(self.to_dict())
