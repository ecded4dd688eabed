"""A user's model against the reference, density against density, with no Monte Carlo error.

If the model's unknowns x map one to one to the reference's, θ = g(x), it is the same model when

    log q(x) − log |det ∂g/∂x| − log p(g(x))

is constant. That is tried at draws of x, and at those draws spread out to where only a prior tells.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import partial
from itertools import combinations

import numpy as np

from bayesbook.analytic.rows import Array
from bayesbook.analytic.solvers.budget import OutOfTimeError
from bayesbook.analytic.unknowns import Values
from bayesbook.comparisons.causes.catalogue import catalogue
from bayesbook.comparisons.causes.in_priors import stated
from bayesbook.comparisons.causes.mistakes import (
    MOST_CAUSES,
    WINDOW,
    Cause,
    Explanation,
    Kind,
    Mistake,
    distinct,
)
from bayesbook.comparisons.causes.terms import Evaluated, PriorTerm, Term, Terms
from bayesbook.comparisons.causes.work_budget import WorkBudget
from bayesbook.comparisons.verdict.names import briefly

SPREADS = 3.0 ** np.arange(12)
EACH, MOST_VARIABLES, MOST_POTENTIALS = 4, 8, 4
TOLERANCE = 0.002  # which lets a constant typed to four digits pass, and a shift of 0.003 sd
NEAR, PRIOR_BULK = 30, 5  # falls in log density
LEAD = "the model matches"


def spread(terms: Terms, draws: Values) -> tuple[Values, Array]:
    """A central draw, and then others moved away from it, in one variable or in all.

    It also gives the place among the priors of the variable that each point moved, or −1.
    """
    rng, size = np.random.default_rng(0), len(next(iter(draws.values())))
    some = rng.integers(size, size=32)
    centre = some[Evaluated(terms, {k: x[some] for k, x in draws.items()}).total().argmax()]
    owners = [-1, *range(len(terms.priors))[:MOST_VARIABLES]]
    moved = np.r_[-1, np.repeat(owners, EACH * len(SPREADS))]
    spreads = np.r_[0, np.resize(np.outer(SPREADS, np.resize([1, -1], EACH)), len(moved) - 1)]
    chosen = rng.integers(size, size=len(moved))
    return {
        k: draws[k][centre]
        + np.isin(moved, (-1, j)) * spreads * (draws[k][chosen] - draws[k][centre])
        for j, term in enumerate(terms.priors)
        for k in term.labels
    }, moved


def determinants(g: Callable[[Values], Values], x: Values, draws: Values) -> tuple[Array, Array]:
    """The sign and the log of det ∂g/∂x at each point. The log is NaN where it is in doubt."""

    def by_differences(step: float) -> tuple[Array, Array]:
        def column(label: str) -> Array:
            h = step * (np.std(draws[label]) + 1e-4 * abs(x[label] - x[label][0]))
            ahead, behind = (np.array([*g({**x, label: x[label] + d}).values()]) for d in (h, -h))
            return np.asarray((ahead - behind) / (2 * h))

        return np.linalg.slogdet(np.nan_to_num([*map(column, x)]).transpose(2, 0, 1))

    (signs, logs), (_, coarse) = by_differences(1e-4), by_differences(3e-4)
    return signs, np.where(abs(logs - coarse) < 1e-5, logs, np.nan)


def _from_centre(at: Evaluated, terms: Sequence[Term]) -> Array:
    total = at.total({term: 0.0 for term in at.each if term not in terms})
    return np.asarray(total - total[0])


def _exceeds(gap: Array, size: Array) -> Array:
    return np.asarray(abs(gap) > TOLERANCE * (1 + abs(size)))


class Densities:
    """Two densities at the same points. `own` is the user's, and `moved` is as from `spread`."""

    def __init__(self, own: Evaluated, reference: Evaluated, moved: Array, log_slopes: Array):
        self.own, self.reference, self.moved = own, reference, moved
        self.height = _from_centre(own, [*own.each])
        self.prior = _from_centre(reference, reference.terms.priors)
        self.likelihood = _from_centre(reference, reference.terms.likelihoods)
        self.log_slopes = log_slopes - log_slopes[0]
        self.gap = self.height - self.log_slopes - self.prior - self.likelihood
        self.near = np.isfinite(self.gap) & (abs(self.height) < NEAR)
        # Far out, rounding in a large likelihood would hide the prior. So there the priors are
        # compared on their own, wherever the likelihoods are equal.
        self.in_prior, self.in_likelihood = np.zeros_like(self.near), self.near
        for likelihoods in self._splits():
            of_likelihood = _from_centre(own, likelihoods) - self.likelihood
            priors = [term for term in own.each if term not in likelihoods]
            of_prior = _from_centre(own, priors) - self.log_slopes - self.prior
            equal = (abs(of_likelihood) < abs(of_prior) / 100) & (abs(self.prior) < 2 * NEAR)
            self.in_prior |= equal & np.isfinite(of_prior) & _exceeds(of_prior, self.prior)
            differs = self.near & _exceeds(of_likelihood, self.height)
            self.in_likelihood = min(self.in_likelihood, differs, key=np.count_nonzero)
        self.differs = self.in_prior | (self.near & _exceeds(self.gap, self.height))

    def _splits(self) -> Iterator[list[Term]]:
        """Each choice of the user's likelihood: a Potential may as well be a prior."""
        every = self.own.terms.likelihoods
        potentials = [term for term in every if term.y is None]
        count = len(potentials)
        for size in range(count + 1) if count <= MOST_POTENTIALS else (0, count):
            for priors in combinations(potentials, size):
                yield [term for term in every if term not in priors]

    def out_of_range(self) -> Array:
        """The points that one prior rules out, though they are in the bulk of the other."""
        own = _from_centre(self.own, self.own.terms.priors)
        sound = np.isfinite(self.log_slopes + sum(self.reference.values.values()))
        values, bounds = self.reference.values, self.reference.terms.bounds
        outside = np.any([values[k] != np.clip(values[k], *ends) for k, ends in bounds.items()], 0)
        ours_only = outside & np.isfinite(self.height) & (own > -PRIOR_BULK)
        # A range that is wide enough stands for an improper prior.
        for term in self.reference.terms.priors:
            for label in (k for k, prior in term.priors.items() if not prior.proper):
                x = self.reference.values[label]
                own = np.where(x == x[0], own, np.nan)
        return np.asarray(sound & (ours_only | (np.isinf(own) & (self.prior > -PRIOR_BULK))))

    def causes(self, suspects: Array) -> list[Cause]:
        """The known mistakes that give the model's density, or else the term that differs."""
        found: list[Explanation] = []
        used = self.near | self.in_prior
        with suppress(OutOfTimeError):
            mistakes = catalogue(self.reference.terms) if self.differs.any() else []
            for mistake in WorkBudget().iterate_mistakes(mistakes):
                bar = min((each.score for each in found), default=20) + WINDOW
                if mistake.least_cost < bar and self._may_be(mistake.kind):
                    score, numbers = mistake.fitted(self._stages(mistake, used), bar)
                    if score < bar:
                        found.append(Explanation(mistake.cause(LEAD, numbers), score))
        found = distinct(found)
        named = [each.cause for each in found if each.score < found[0].score + WINDOW]
        return (named or self._terms(suspects))[:MOST_CAUSES]

    def _may_be(self, kind: Kind) -> bool:
        if self.in_likelihood.any():
            return kind in ("likelihood", "data")
        by_hand = any(term.y is None for term in self.own.terms.likelihoods)
        return kind == "prior" or (kind == "jacobian" and by_hand)

    def _stages(self, mistake: Mistake, used: Array) -> list[Callable[[Sequence[float]], Array]]:
        wanted, allowed = self.height - self.log_slopes, abs(self.gap) / 100
        allowed = allowed + 1e-6 * (1 + abs(self.height))

        def residuals(scale: float, numbers: Sequence[float]) -> Array:
            implied = mistake.log_density(self.reference, numbers)
            errors = ((implied - implied[0] - wanted) / allowed)[used]
            return np.asarray(np.arcsinh(np.nan_to_num(errors, nan=1e9) / scale))

        return [partial(residuals, 100), partial(residuals, 1)]

    def _terms(self, suspects: Array) -> list[Cause]:
        if self.in_likelihood.any():
            names = briefly(term.name for term in self.own.terms.likelihoods) or "none"
            text = f"the model's likelihood ({names}) is not the reference's: check its family, "
            return [Cause(kind="likelihood", unknown=None, text=text + "its sd and its data")]
        places = [j for j in np.unique(self.moved[suspects]) if j >= 0]
        whole = Cause(kind="prior", unknown=None, text="the model's prior is not the reference's")
        return [self._prior_along(j) for j in places] or [whole]

    def _prior_along(self, place: int) -> Cause:
        """The reference's unknown that this variable of the model moves most."""

        def movement(term: PriorTerm) -> float:
            table = np.array([self.reference.values[label] for label in term.labels])
            own, every = ((table - table[:, :1])[:, self.moved == j][:, :EACH] for j in (place, -1))
            return float(np.nan_to_num(abs(own).sum() / abs(every).sum()))

        def written(term: PriorTerm) -> str:
            texts = [stated(term.name, prior) for prior in term.priors.values()]
            return f", {briefly(texts, 2)}," if texts else ""

        own, theirs = self.own.terms.priors[place], max(self.reference.terms.priors, key=movement)
        text = f"the model's prior on {own.name}{written(own)} is not the reference's on "
        return Cause(
            kind="prior", unknown=theirs.name, text=f"{text}{theirs.name}{written(theirs)[:-1]}"
        )
