"""Is a model right across its whole prior? The verdict on the records of many runs."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from bayesbook.analytic.rows import Array
from bayesbook.comparisons.calibration import uniformity
from bayesbook.comparisons.calibration.simulation import LOG_LIKELIHOOD
from bayesbook.comparisons.calibration.uniformity import GRID, SCORES, SumTest, coverage
from bayesbook.comparisons.verdict.judgement import FALSE_ALARMS, Verdict

LEAST_RUNS = 50
MOST_TROUBLED = 0.01
SPENT = 0.9 * FALSE_ALARMS  # the rest allows for thinned draws being not quite independent


class Alarm(NamedTuple):
    quantity: str
    test: str
    standard_errors: float
    claim: str

    @property
    def obscurity(self) -> tuple[bool, bool, float]:
        """Least for what is plainest to tell. A shift crowds one end, and so looks narrow too."""
        size = self.standard_errors * (2 if self.test == "location" else 1)
        return self.test == "band", self.quantity == LOG_LIKELIHOOD, -size


@dataclass(frozen=True, eq=False)
class RankJudgement:
    """Each quantity's ranks face three tests, which share 0.1% of false alarms equally."""

    quantities: Sequence[str]
    records: Array

    @cached_property
    def ranked(self) -> Array:
        """The records of the runs that did not fail."""
        return self.records[self.records["ess"] > 0]

    @cached_property
    def ranks(self) -> dict[str, Array]:
        return dict(zip(self.quantities, self.ranked["ranks"].T.astype(int), strict=True))

    @property
    def alpha(self) -> float:
        return SPENT / 3 / len(self.quantities)

    @cached_property
    def tests(self) -> dict[str, SumTest]:
        return {name: SumTest(each, len(self.ranked), self.alpha) for name, each in SCORES.items()}

    @property
    def band(self) -> tuple[Array, Array]:
        return uniformity.band(len(self.ranked), self.alpha)

    @cached_property
    def alarms(self) -> list[Alarm]:
        """The plainest first."""
        found = [a for each in self.quantities if len(self.ranked) for a in self._alarms(each)]
        return sorted(found, key=lambda alarm: alarm.obscurity)

    @cached_property
    def worst_first(self) -> list[str]:
        """The quantities that raised an alarm, then the others by how near they came to one."""

        def distance(quantity: str) -> float:
            ranks = self.ranks[quantity]
            return max(abs(test.standard_errors(ranks)) for test in self.tests.values())

        others = sorted(self.quantities, key=distance, reverse=True) if len(self.ranked) else []
        return [*dict.fromkeys([*(alarm.quantity for alarm in self.alarms), *others])]

    def _alarms(self, quantity: str) -> Iterator[Alarm]:
        ranks = self.ranks[quantity]
        for name, test in self.tests.items():
            if test.alarm(ranks):
                errors = test.standard_errors(ranks)
                yield Alarm(quantity, name, abs(errors), _claim(quantity, name, errors > 0, ranks))
        counts, (low, high) = uniformity.running_counts(ranks), self.band
        if (outside := (counts < low) | (counts > high)).any():
            shares = counts / len(ranks)
            gaps = outside * abs(shares - GRID) / np.sqrt(GRID * (1 - GRID) / len(ranks))
            at = gaps.argmax()
            claim = (
                f"the true {quantity} lies below the posterior's {100 * GRID[at]:g}% point in "
                f"{shares[at]:.1%} of runs"
            )
            yield Alarm(quantity, "band", float(gaps[at]), claim)

    @cached_property
    def troubles(self) -> Counter[str]:
        """How many runs failed or are in doubt, by cause."""
        return Counter(each.decode() for each in self.records["trouble"] if each)

    @cached_property
    def doubt(self) -> str | None:
        """Why these runs can support no verdict."""
        if (troubled := self.troubles.total()) > MOST_TROUBLED * len(self.records):
            return (
                f"{troubled:,} of {len(self.records):,} runs cannot be trusted, most often because "
                f"{self.troubles.most_common(1)[0][0]}; narrow the priors or raise --target-accept"
            )
        if len(self.ranked) < LEAST_RUNS and not self.alarms:
            return f"a verdict needs {LEAST_RUNS} runs, got {len(self.ranked)}; raise --runs"
        return None

    @property
    def verdict(self) -> Verdict:
        return "inconclusive" if self.doubt else "disagree" if self.alarms else "agree"

    @cached_property
    def power(self) -> dict[str, float] | None:
        """With `agree`: the shift in sds, and the relative error in an sd, that would be caught."""
        return uniformity.detectable(**self.tests) if self.verdict == "agree" else None

    @property
    def reason(self) -> str:
        if self.power:
            return (
                f"the truth ranks uniformly among the draws, and these {len(self.ranked):,} runs "
                f"would have caught a shift of {self.power['shift']:.2g} sd or an error of "
                f"{self.power['sd_error']:.0%} in an sd"
            )
        if self.doubt:
            hint = [f"it looks as if {alarm.claim}" for alarm in self.alarms[:1]]
            return ". Also, ".join([self.doubt, *hint])
        return f"{self.alarms[0].claim}, {self.alarms[0].standard_errors:.0f} standard errors"


def _claim(quantity: str, test: str, high: bool, ranks: Array) -> str:
    """Ranks that are high mean draws that are low; ranks at both ends mean draws too close."""
    if test == "spread":
        level = 0.9 if high else 0.5
        return (
            f"the posterior of {quantity} is too {'narrow' if high else 'wide'}: its {level:.0%} "
            f"interval holds the truth in {coverage(ranks, level):.0%} of runs"
        )
    share = f"{np.mean((ranks >= uniformity.RANKS / 2) == high):.0%} of runs"
    if quantity == LOG_LIKELIHOOD:
        return (
            f"the draws fit the data too {'loosely' if high else 'closely'}: the truth's "
            f"log-likelihood is {'above' if high else 'below'} their median in {share}"
        )
    return (
        f"the posterior of {quantity} is too {'low' if high else 'high'}: the truth is "
        f"{'above' if high else 'below'} its median in {share}"
    )
