"""The limit of a cause search, counted in work so that every machine tries the same mistakes.

One unit of work is one number that a log density reads at one point.
"""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import partial

from bayesbook.analytic.rows import Array
from bayesbook.comparisons.causes.mistakes import Mistake
from bayesbook.comparisons.causes.terms import Evaluated, LikelihoodTerm, Term

WORK_LIMIT = 5 * 10**8  # about five times the longest search among the tests' mistakes
# What an evaluation costs beside its log density: the Python calls, and each point's reweighting.
WORK_PER_CALL = 100_000
WORK_PER_POINT = 10


@dataclass
class WorkBudget:
    """The units of work that a search has `remaining`."""

    remaining: int = field(default_factory=lambda: WORK_LIMIT)

    def iterate_mistakes(self, mistakes: Iterable[Mistake]) -> Iterator[Mistake]:
        """Yield copies of `mistakes` that charge each evaluation here, while any work remains."""
        for mistake in mistakes:
            if self.remaining <= 0:
                return
            yield replace(mistake, change=partial(self._evaluate_change, mistake))

    def _evaluate_change(
        self, mistake: Mistake, at: Evaluated, *numbers: float
    ) -> Mapping[Term, Array | float]:
        """Return the terms that `mistake` changes at the points `at`, and charge for them."""
        changed = mistake.change(at, *numbers)
        point_count = len(next(iter(at.values.values())))
        likelihoods = [term for term in changed if isinstance(term, LikelihoodTerm)]
        numbers_per_point = at.terms.cost if likelihoods else len(at.values)
        self.remaining -= WORK_PER_CALL + point_count * (WORK_PER_POINT + numbers_per_point)
        if mistake.kind == "data":  # the changed rows are summarised again
            columns = [x for term in likelihoods for x in (term.y, *term.x.values())]
            self.remaining -= sum(x.size for x in columns if x is not None)
        return changed
