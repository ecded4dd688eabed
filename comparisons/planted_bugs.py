"""A gallery of mistakes that R-hat cannot see, to show what the verdict catches."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pymc as pm

from bayesbook.analytic.priors.base import Prior
from bayesbook.analytic.priors.families import Beta
from bayesbook.analytic.priors.model_prior import Priors
from bayesbook.analytic.problem import Problem, Scenario
from bayesbook.analytic.rows import Array, Rows
from bayesbook.comparisons import sampling
from bayesbook.comparisons.scenarios import find
from bayesbook.comparisons.verdict.draws import Draws
from bayesbook.models import planted_bugs as faulty
from bayesbook.models.sampler.settings import Settings
from bayesbook.models.topics import advi

ADVI_STEPS = 8000


def too_narrow(problem: Problem, settings: Settings) -> dict[str, Array]:
    """Right draws, pulled 5% of the way to their mean."""
    right = Draws.of(sampling.sample(problem, settings)).values
    return {label: each.mean() + 0.95 * (each - each.mean()) for label, each in right.items()}


def mean_field(problem: Problem, settings: Settings) -> dict[str, Array]:
    """Draws of the independent Gaussians that ADVI fits, averaged over its last steps."""
    rng, shape = np.random.default_rng(settings.seed), (settings.chains, settings.draws)
    history = advi.fit(sampling.build(problem), int(rng.integers(2**32)), ADVI_STEPS)
    means, sds = (each[-ADVI_STEPS // 4 :].mean(axis=0) for each in history)
    fitted = zip(problem.priors.free, means, sds, strict=True)
    return {label: rng.normal(mean, sd, shape) for label, mean, sd in fitted}


@dataclass(frozen=True)
class Bug:
    """A mistake in one scenario: a faulty `model`, or a faulty way to `sample` the right one."""

    mistake: str
    host: str
    model: Callable[[Priors, Rows], pm.Model] | None = None
    sample: Callable[[Problem, Settings], Any] = sampling.sample
    priors: Mapping[str, Prior] = field(default_factory=dict)
    """Those that differ from the example's."""
    cause: tuple[str, str] = ("", "")
    """The kind of cause that is true of it, and a pattern for its text."""

    @property
    def scenario(self) -> Scenario[Any]:
        """The host with the faulty model in place of its own. Its exact answer stays right."""
        right = find(self.host)
        right = replace(right, example_priors={**right.example_priors, **self.priors})
        if not self.model:
            return right

        def on_rows(function: Any) -> Callable[..., Any]:
            return lambda first, rows: function(first, right.summarise(rows))

        return replace(
            right,
            model=self.model,
            summarise=lambda rows: rows,
            log_likelihood=on_rows(right.log_likelihood),
            solve=on_rows(right.solve),
            require_proper=on_rows(right.require_proper),
            least_squares=lambda rows: right.least_squares(right.summarise(rows)),
        )

    def problem(self, rows: Rows | None = None) -> Problem:
        """The faulty scenario on these rows, or on its built-in example."""
        scenario = self.scenario
        return scenario.problem(rows or scenario.example_rows(), scenario.example_priors)


FLIPS, MEAN = "beta-bernoulli", "gaussian-gaussian"
LINE, COUNTS = "linear-regression", "gamma-poisson"

BUGS = {
    "variance-as-sd": Bug(
        "a variance used as an sd",
        MEAN,
        faulty.variance_as_sd,
        cause=("likelihood", "variance used as the sd"),
    ),
    "rate-as-scale": Bug(
        "a rate used as a scale",
        COUNTS,
        faulty.rate_as_scale,
        cause=("prior", "a rate and a scale"),
    ),
    "swapped-beta": Bug(
        "swapped Beta parameters",
        FLIPS,
        faulty.swapped_beta,
        priors={"theta": Beta(3, 2)},
        cause=("prior", "swapped"),
    ),
    "column-broadcast": Bug(
        "(n, 1) broadcast against (n,)",
        LINE,
        faulty.column_broadcast,
        cause=("likelihood", "broadcast"),
    ),
    "data-used-twice": Bug(
        "the data used twice", MEAN, faulty.data_used_twice, cause=("likelihood", "twice")
    ),
    "observation-dropped": Bug(
        "one observation dropped",
        LINE,
        faulty.observation_dropped,
        cause=("likelihood", "last row"),
    ),
    "missing-jacobian": Bug(
        "a missing Jacobian", COUNTS, faulty.missing_jacobian, cause=("jacobian", "without")
    ),
    "binomial-on-flips": Bug(
        "a Binomial on single flips",
        FLIPS,
        faulty.binomial_on_flips,
        cause=("likelihood", "Binomial"),
    ),
    "ignored-likelihood": Bug(
        "an ignored likelihood",
        MEAN,
        faulty.ignored_likelihood,
        cause=("likelihood", "prior alone"),
    ),
    "narrow-draws": Bug(
        "sds 5% too small", MEAN, sample=too_narrow, cause=("sampler", "as wide|temperature")
    ),
    "mean-field": Bug(
        "mean-field ADVI on correlated weights",
        LINE,
        sample=mean_field,
        cause=("sampler", "mean-field"),
    ),
}
