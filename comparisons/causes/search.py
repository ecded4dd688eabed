"""Finding causes: score every explanation, and keep the best that the verdict then accepts."""

import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace

import numpy as np
from threadpoolctl import threadpool_limits

from bayesbook.analytic.posterior import Points, Posterior
from bayesbook.analytic.rows import Array
from bayesbook.analytic.solvers.budget import Budget, OutOfTimeError
from bayesbook.analytic.unknowns import Values
from bayesbook.comparisons.causes.catalogue import PRIOR_ALONE, catalogue
from bayesbook.comparisons.causes.in_samplers import Candidate, Distortions, warm_up
from bayesbook.comparisons.causes.mistakes import (
    COMMON,
    MOST_CAUSES,
    WINDOW,
    Cause,
    Mistake,
    distinct,
)
from bayesbook.comparisons.causes.moments import Implied, Moments, centre_and_width
from bayesbook.comparisons.causes.reweighting import Pool
from bayesbook.comparisons.causes.terms import Evaluated, Term, Terms, of_marginals
from bayesbook.comparisons.causes.work_budget import WorkBudget
from bayesbook.comparisons.verdict.draws import Draws
from bayesbook.comparisons.verdict.judgement import Judgement

# The work inside a user's graph cannot be counted, since one Op may run any code. This timeout
# stops only such graphs; every other search ends when its `WorkBudget` does.
GRAPH_TIMEOUT_SECONDS = 30.0
MARGIN = 3.0  # the model is blamed only at odds of e³, or 20, to 1 over a fault with no name
MOST_LABELS, MOST_DRAWS, MOST_VERDICTS = 8, 2**16, 5
FEW_UNKNOWNS = 5
LEAD = "the draws fit"
ELSEWHERE = "the exact density where they lie, but it has mass elsewhere: did they miss a mode?"


@contextmanager
def trying_mistakes() -> Iterator[None]:
    """A wrong model overflows, or averages over no rows, and then simply does not fit."""
    with threadpool_limits(1), np.errstate(all="ignore"), warnings.catch_warnings():
        warnings.simplefilter("ignore", RuntimeWarning)
        yield


def find_causes(
    draws: Draws,
    exact: Posterior,
    judgement: Judgement,
    terms: Callable[[Budget], Terms | None] | None = None,
) -> list[Cause]:
    """Best first. An `inconclusive` run can only be put down to warm-up.

    `terms` gives those of the reference's density, if it has any that are to be doubted.
    """
    if judgement.verdict == "agree" or not judgement.findings:
        return []
    with trying_mistakes():
        if not (telling := _telling(draws, exact, judgement)):
            return []
        if cause := warm_up(draws.matched(telling), exact):
            return [cause]
        if judgement.verdict == "inconclusive":
            return []
        step = -(-np.prod(draws.shape) // MOST_DRAWS)
        thinned = replace(draws, values={k: x[:, ::step] for k, x in draws.values.items()})
        moments = Moments(thinned.matched(telling), joint=bool(exact.joint))
        search = _Search(thinned.values, exact, moments)
        with suppress(OutOfTimeError):  # the most probable mistakes have been tried by then
            if terms:
                search.try_mistakes(terms(Budget(GRAPH_TIMEOUT_SECONDS)))
            elif not exact.joint and np.isinf(exact.ess):
                search.try_mistakes(of_marginals({k: exact.marginals[k] for k in telling}))
        return search.confirmed()


def _telling(draws: Draws, exact: Posterior, judgement: Judgement) -> list[str]:
    """A few unknowns that vary, with the worst among them."""
    derived = {k for each in exact.variables if each.role == "deterministic" for k in each.labels}
    shown = [
        label
        for label in judgement.shown(exact, draws, len(draws.values))
        if label in exact.marginals and label not in exact.derived
    ]
    hyper = {k for v in exact.variables if v.role in ("noise", "hyperparameter") for k in v.labels}
    free = [label for label in shown if label not in derived] or shown
    free = [*sorted(free, key=lambda label: label not in hyper)[: MOST_LABELS // 2], *free]
    chosen = [*dict.fromkeys(free)][: 2 * MOST_LABELS]
    chosen = [
        k
        for k in chosen
        if centre_and_width(draws.values[k].ravel())[1] > 0
        and np.ptp(exact.marginals[k].ppf(np.array([0.01, 0.99]))) > 0
    ]
    return [label for label in draws.values if label in chosen[:MOST_LABELS]]


class _Search:
    """The `candidates` that are more probable than a fault with no name, whose score is `bar`."""

    def __init__(self, draws: Mapping[str, Array], exact: Posterior, moments: Moments) -> None:
        self.draws, self.moments, self.budget = draws, moments, WorkBudget()
        self.rng = np.random.default_rng(0)
        self.points, self.exact_ess = self._exact_points(exact), exact.ess
        table = moments.stacked(self.points)
        size = table.shape[1] if exact.joint else 10 * table.shape[1]  # quantiles are evenly spread
        self.distortions = Distortions(moments, exact, table, 1 / (1 / size + 1 / exact.ess))
        self.bar = self.distortions.rivals()
        most = min(self.bar + WINDOW, self.distortions.unchanged)
        self.candidates = [each for each in self.distortions.candidates() if each.score < most]

    def _exact_points(self, exact: Posterior) -> Values:
        size = int(np.clip(2**23 // len(exact.marginals), 2**12, 2**15))
        if exact.joint:
            points, order = exact.points(self.rng, size), self.rng.permutation(size)
            return {label: x[order] for label, x in points.resample(self.rng, size).items()}
        levels, knots = (np.arange(size) + 0.5) / size, np.r_[:64, 64:size:16, size - 64 : size]

        def quantiles(label: str) -> Array:
            """A quantile can be costly, and between near ones a line is enough."""
            x = exact.marginals[label].ppf(levels[places := np.unique(knots)])
            between = np.interp(levels, levels[places], x)
            return between if (x % 1).any() else between.round()

        return {label: self.rng.permutation(quantiles(label)) for label in self.moments.labels}

    @property
    def best(self) -> float:
        return min((each.score for each in self.candidates), default=np.inf)

    def try_mistakes(self, terms: Terms | None) -> None:
        """On one source of points after another, until one gives an explanation."""
        if not terms:
            return
        mistakes, size = catalogue(terms), 2 ** int(np.clip(np.log2(2**20 / terms.cost), 11, 13))
        if self.distortions.stuck_cause:  # tempering would fit any width
            mistakes = [mistake for mistake in mistakes if mistake.kind != "sampler"]
        if pool := Pool.around(self.draws, terms, self.moments, size):
            self._try(pool, mistakes)
        ratios = self.distortions.ratios
        if terms.draw_prior and terms.likelihoods and ratios.max() > 1.1 and not self._explained():
            self._try_prior(terms.draw_prior(self.rng, size // 2), size // 2)
        if self._explained() or (pool and len(terms.bounds) <= FEW_UNKNOWNS):
            return
        if np.log(ratios).mean() > 0 and terms.bounds.keys() <= self.draws.keys():
            exact = {k: self.points[k][None, : 2 * size] for k in self.moments.labels}
            draws = {label: x.ravel() for label, x in self.draws.items()}
            moments, ess = Moments(Draws(exact), self.moments.joint), self.moments.typical_ess
            pool = Pool.of(draws, ess, terms, moments, size, backwards=True)
        elif terms.bounds.keys() <= self.points.keys():
            pool = Pool.of(self.points, self.exact_ess, terms, self.moments, size)
        else:
            return
        self._try(pool, mistakes)

    def _explained(self) -> bool:
        in_model = any(each.cause["kind"] != "sampler" for each in self.candidates)
        return in_model or self.best < self.bar - 2 * WINDOW

    def _try(self, pool: Pool, mistakes: Sequence[Mistake]) -> None:
        def keep(mistake: Mistake, score: float, numbers: Sequence[float] = ()) -> None:
            cause, implied = mistake.cause(LEAD, numbers), pool.implied(mistake, numbers)
            self.candidates.append(Candidate(cause, score, implied, pool.moments))

        def near_the_draws(at: Evaluated) -> dict[Term, Array]:
            term, draws, pad = at.terms.priors[0], self.moments.table, 3 * self.moments.width
            x = self.moments.stacked(at.values)
            near = (draws.min(axis=1)[:, None] - pad < x) & (x < draws.max(axis=1)[:, None] + pad)
            return {term: np.where(near.all(axis=0), at.each[term], -np.inf)}

        # If the right density fits the draws where they lie, the model is not at fault. If the
        # exact posterior is far off all the same, they miss a mode, even if no marginal shows it.
        local = Mistake("sampler", None, 0, ELSEWHERE, near_the_draws)
        if (unchanged := pool.scored(local, np.inf)[0]) < self.bar:
            if self.distortions.unchanged > 100 + 10 * unchanged and not self._explained():
                keep(local, unchanged + COMMON)
            self.bar = unchanged
        for mistake in self.budget.iterate_mistakes(mistakes):
            bar = min(self.bar - MARGIN * (mistake.kind != "sampler"), self.best + WINDOW)
            if mistake.least_cost + self._floor < bar:
                score, numbers = pool.scored(mistake, bar)
                if score < bar:
                    keep(mistake, score, numbers)

    @property
    def _floor(self) -> float:
        """A right explanation's ½ χ² is almost never less."""
        count = np.linalg.matrix_rank(self.moments.mixing)
        return float(max(count - 3 * np.sqrt(2 * count), 0) / 2)

    def _try_prior(self, values: Values, size: int) -> None:
        if values.keys() >= set(self.moments.labels):
            gaps = self.moments.gaps_to(implied := Implied(Points.equal(values), size))
            if (score := COMMON + gaps @ gaps / 2) < self.bar - MARGIN:
                cause = Cause(kind="likelihood", unknown=None, text=f"{LEAD} {PRIOR_ALONE}")
                self.candidates.append(Candidate(cause, score, implied, self.moments))

    def confirmed(self) -> list[Cause]:
        """The best few whose posterior the draws agree with.

        If there are none, return `stuck_cause` if it is set. It implies no posterior to test.
        """
        causes: list[Cause] = []
        bar = np.inf
        for candidate in distinct(self.candidates)[:MOST_VERDICTS]:
            if len(causes) == MOST_CAUSES or candidate.score > bar:
                break
            if candidate.moments.pass_against(candidate.implied):
                causes.append(candidate.cause)
                bar = min(bar, candidate.score + WINDOW)
        if not causes and self.distortions.stuck_cause:
            return [self.distortions.stuck_cause]
        return causes
