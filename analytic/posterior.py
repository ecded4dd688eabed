"""An exact answer, in the one shape that every scenario and every method gives it."""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

import numpy as np

from bayesbook.analytic.errors import InputError
from bayesbook.analytic.priors.base import Prior
from bayesbook.analytic.priors.distributions import Distribution, MixtureDistribution
from bayesbook.analytic.rows import Array, Rows
from bayesbook.analytic.solvers import bayes_rule
from bayesbook.analytic.unknowns import Variable

type Reference = Literal["closed-form", "quadrature", "importance", "draws", "none"]

MOST_SHOWN = 30


@dataclass(frozen=True)
class Points:
    """m joint values of the unknowns, by label, with weights that add up to 1."""

    values: Mapping[str, Array]
    weights: Array

    @classmethod
    def equal(cls, values: Mapping[str, Array]) -> Points:
        size = len(next(iter(values.values())))
        return cls(values, np.full(size, 1 / size))

    def thinned(self, rng: np.random.Generator, size: int) -> Points:
        """At most so many points. Light ones are favoured, and weighted down, so tails are kept."""
        if len(self.weights) <= size:
            return self
        chances = self.weights**0.25
        chosen = Points({"": np.arange(len(chances))}, chances / chances.sum()).resample(rng, size)[
            ""
        ]
        weights = self.weights[chosen] ** 0.75
        return Points({k: x[chosen] for k, x in self.values.items()}, weights / weights.sum())

    def resample(self, rng: np.random.Generator, size: int) -> dict[str, Array]:
        """Equally weighted points, by systematic resampling."""
        marks = (rng.random() + np.arange(size)) / size
        order = rng.permutation(len(self.weights))  # even steps would beat against a Sobol sequence
        chosen = order[np.searchsorted(np.cumsum(self.weights[order])[:-1], marks)]
        return {label: column[chosen] for label, column in self.values.items()}


class Precision(NamedTuple):
    """A standard error in sds, and the number of independent draws that would have it."""

    error: float
    ess: float


@dataclass(frozen=True)
class Posterior:
    """What is known exactly about the unknowns, given the data."""

    marginals: Mapping[str, Distribution]
    log_evidence: float = np.nan
    """log ∫ likelihood × prior. It is the evidence only if the prior is proper."""
    predictive: Callable[..., Distribution] | None = None
    """A new outcome's distribution at each row of x (n, d). Its keywords are those of a scenario's
    `observation`, shaped (n,)."""
    joint: Callable[[np.random.Generator, int], Points] | None = None
    """About so many points of the joint posterior; None if there is a single unknown."""
    reference: Reference = "closed-form"
    means: Mapping[str, float] = field(default_factory=dict)
    """Further quantities, of which only the mean is known."""
    variables: Sequence[Variable] = ()
    """The shapes, coordinates and roles of the quantities that have these labels."""
    error: float = 0.0
    """The largest standard error in the marginals' own centres and widths, in sds."""
    ess: float = np.inf
    """How many independent draws would be as precise as this answer."""
    unseen: Callable[[Mapping[str, Array]], float] = lambda values: 0.0
    """The share of some values that lie where the posterior has mass that this answer missed."""
    restricted: Callable[[Collection[str]], Sequence[Posterior]] | None = None
    """Independent posteriors that hold these labels, whose points cost less than the whole's."""
    derived: Mapping[str, Precision] = field(default_factory=dict)
    """The marginals that are functions of the others, each with an `error` and `ess` of its own."""
    failure: str = ""
    """Why there is no answer, when the reference is "none"."""

    @classmethod
    def none(cls, failure: str) -> Posterior:
        return cls({}, reference="none", failure=failure)

    def precision(self, label: str) -> Precision:
        return self.derived.get(label) or Precision(self.error, self.ess)

    @property
    def unestimated(self) -> list[str]:
        """The labels whose sd exists, but rests on a tail that the points cannot measure."""
        weighted = [label for label in self.marginals if np.isfinite(self.precision(label).ess)]
        return [label for label in weighted if np.isnan(self.marginals[label].std())]

    def points(self, rng: np.random.Generator, size: int) -> Points:
        if self.joint:
            return self.joint(rng, size)
        strata = (np.arange(size) + rng.random(size)) / size
        return Points.equal({label: each.ppf(strata) for label, each in self.marginals.items()})

    def factors(self, labels: Collection[str]) -> list[Posterior]:
        """As little of the posterior as holds these labels, in independent parts."""

        def least(part: Posterior) -> Posterior:
            own = {label: part.marginals[label] for label in labels if label in part.marginals}
            return Posterior(own) if len(own) == 1 and np.isinf(part.ess) else part

        return [*map(least, self.restricted(labels) if self.restricted else [self])]

    def draw(self, rng: np.random.Generator, size: int) -> dict[str, Array]:
        """Independent draws. Those of importance sampling are among its points."""
        if self.failure:
            raise InputError(f"there is no exact posterior: {self.failure}")
        if not self.joint:
            return {
                k: each.draw(rng, size) if isinstance(each, Prior) else each.ppf(rng.random(size))
                for k, each in self.marginals.items()
            }
        points = self.joint(rng, size)
        if len(points.weights) == size and np.ptp(points.weights) == 0:
            chosen = rng.permutation(size)
        else:
            chosen = rng.choice(len(points.weights), size, p=points.weights)
        return {label: column[chosen] for label, column in points.values.items()}

    def most_telling(self, suspects: Iterable[str] = (), most: int = MOST_SHOWN) -> list[str]:
        """What to show if not all can be: suspects, what was derived, noise and hyperparameters."""
        labels = [*self.means, *self.marginals] or [k for v in self.variables for k in v.labels]
        ranks = {
            label: (
                each.role not in ("noise", "hyperparameter"),
                each.role == "deterministic",
                len(each.labels) > most // 2 and j // 4,
            )
            for each in self.variables
            for j, label in enumerate(each.labels)
        }
        weights = [k for v in self.variables if v.role == "weights" for k in v.labels]
        if len(labels) > most:  # those that are most clearly not zero stand for the rest
            clearest = sorted(weights, key=lambda label: -self._distance_from_zero(label))
            ranks |= {label: (True, False, j // 4 - (j < 4)) for j, label in enumerate(clearest)}
            labels = [*dict.fromkeys([*filter({*labels}.__contains__, clearest), *labels])]
        ordered = sorted(labels, key=lambda label: ranks.get(label, (True, False, 0)))
        worst = list(dict.fromkeys(suspects))[: max(most // 2, 1)]
        return list(dict.fromkeys([*worst, *self.derived, *ordered]))[:most]

    def _distance_from_zero(self, label: str) -> float:
        if label not in self.marginals:
            return 0
        return float(np.nan_to_num(abs(self.marginals[label].mean()) / self.marginals[label].std()))

    def predictive_at(self, rows: Rows) -> Distribution:
        if not self.predictive:
            raise InputError(f"there is no exact posterior: {self.failure}; use compare instead")
        return self.predictive(rows.x, **rows.conditions())


def mix(prior: Array, parts: Sequence[Posterior]) -> Posterior:
    """Under a mixture of priors, the posterior is a mixture too: wₖ moves to wₖ Zₖ / Σ wⱼ Zⱼ."""
    weights, log_evidence = bayes_rule.update(prior, [part.log_evidence for part in parts])
    predictives = [part.predictive for part in parts if part.predictive]

    def joint(rng: np.random.Generator, size: int) -> Points:
        counts = rng.multinomial(size, weights)
        drawn = [part.points(rng, n).values for part, n in zip(parts, counts, strict=True) if n]
        return Points.equal({k: np.concatenate([each[k] for each in drawn]) for k in drawn[0]})

    return Posterior(
        {
            k: MixtureDistribution(weights, [part.marginals[k] for part in parts])
            for k in parts[0].marginals
        },
        log_evidence,
        (lambda x, **given: MixtureDistribution(weights, [p(x, **given) for p in predictives]))
        if predictives
        else None,
        joint if parts[0].joint else None,
        "closed-form" if all(part.reference == "closed-form" for part in parts) else "quadrature",
    )
