"""MC dropout against full Bayesian regression: train on some rows, and score each on the others."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import asdict, dataclass, field
from functools import partial
from itertools import pairwise, permutations
from time import perf_counter
from typing import Any

import numpy as np
import xarray as xr

from bayesbook.analytic.errors import InputError
from bayesbook.analytic.linear.gaussian_process import GaussianProcess
from bayesbook.analytic.priors.known import Known
from bayesbook.analytic.rows import Array, Rows
from bayesbook.comparisons import sampling
from bayesbook.comparisons.dropout import growth, methods
from bayesbook.comparisons.dropout.differences import Difference, paired
from bayesbook.comparisons.dropout.own_network import OwnPasses
from bayesbook.comparisons.dropout.scores import Forecast, blocks_of, of_mixture, root_mean_square
from bayesbook.comparisons.dropout.standardising import StandardUnits
from bayesbook.comparisons.script import run_command
from bayesbook.comparisons.verdict.draws import Draws
from bayesbook.comparisons.verdict.judgement import Judgement, judge
from bayesbook.models.dropout import full_bayes, tuning
from bayesbook.models.dropout.tuning import GRID, START, Grid
from bayesbook.models.sampler.settings import Advance, Settings

type Stage = Callable[[str], AbstractContextManager[Advance]]
"""Announces a piece of work, and yields a function that takes its progress."""

FEWEST_ROWS = 10
MOST_HELD_OUT = 20_000
SMALL = 150  # rows; up to here the network stays one that NUTS can sample
NUTS_BY_DEFAULT, NUTS_AT_MOST = 50_000, 2_000_000  # rows × weights
FEWEST_PROCESS_ROWS, MOST_PROCESS_ROWS = 5, 2000  # a Gaussian process costs rows³
MOST_CHECKED = 200  # coefficients of the linear regression


def quietly(doing: str) -> AbstractContextManager[Advance]:
    """The stage that shows nothing."""
    return nullcontext(lambda done, total: None)


@dataclass(frozen=True)
class Plan:
    """What the user fixes. Any of `hidden` and `rate` left as None is chosen on validation rows."""

    hidden: tuple[int, ...] | None = None
    rate: float | None = None
    passes: int = 10_000
    steps: int = tuning.TRIAL_STEPS
    nuts: bool | None = None
    seed: int = 0
    fixed: Grid = field(default_factory=dict)

    def grid(self, n: int) -> Grid:
        """The choices for each setting, given n training rows."""
        grid = dict(GRID)
        if n <= SMALL or self.nuts:  # a wider prior leaves NUTS too far to travel
            grid |= {"hidden": [START.hidden], "length_scale": [1.0, 3.0]}
        given = {"hidden": self.hidden, "rate": self.rate}
        return {**grid, **self.fixed, **{k: [v] for k, v in given.items() if v is not None}}

    def samples_network(self, train: Rows) -> bool:
        """Whether NUTS samples the network too. A job that would take hours is refused."""
        widths = [train.x.shape[1], *(self.hidden or START.hidden), 1]
        size = len(train) * sum((n_in + 1) * n_out for n_in, n_out in pairwise(widths))
        if self.nuts and size > NUTS_AT_MOST:
            raise InputError(
                f"NUTS on the network is limited to {NUTS_AT_MOST:,} rows × weights, got {size:,}; "
                "leave out --nuts, or give fewer --hidden units"
            )
        return len(train) <= SMALL and size <= NUTS_BY_DEFAULT if self.nuts is None else self.nuts


class Contest:
    """Training and test rows, and each method's forecast in the units of y once it has run."""

    def __init__(self, train: Rows, test: Rows, plan: Plan, stage: Stage = quietly) -> None:
        if len(train) < FEWEST_ROWS:
            raise InputError(
                f"dropout needs at least {FEWEST_ROWS} training rows, got {len(train)}; "
                "give more, or use `bayesbook exact linear-regression`"
            )
        self.given_train, self.given_test, self.plan, self.stage = train, test, plan, stage
        self.units = StandardUnits.of(train)
        self.train, self.test = self.units.applied_to(train), self.units.applied_to(test)
        self.forecasts: dict[str, Forecast] = {}
        self.details: dict[str, dict[str, Any]] = {}
        self.notes: list[str] = []
        self.predictors: dict[str, Callable[[Rows], Forecast]] = {}

    @property
    def subjects(self) -> list[str]:
        """The dropout networks under study, the user's own first."""
        return [name for name in ("own-network", "mc-dropout") if name in self.forecasts]

    @property
    def reference(self) -> str:
        """The method whose epistemic sd dropout's is held against."""
        return "exact-gp" if "exact-gp" in self.forecasts else "exact-last-layer"

    def run(self) -> Contest:
        """Run every method that suits the data."""
        samples_network = self.plan.samples_network(self.train)
        self.run_dropout()
        self.run_linear()
        self.run_last_layer()
        self.run_process()
        if samples_network:
            self.run_nuts()
        return self

    def run_own(self, own: OwnPasses) -> Forecast:
        """The mixture over the passes of a user's network. Unless given, its noise is fitted."""
        passes, y = own.standardised(self.units, self.train, self.test), self.test.y
        scale = self.units.scales[0]
        fitted = scale * tuning.most_likely_noise(passes - y[:, None].astype(np.float32))[0]
        forecast = of_mixture(
            (passes[b] for b in blocks_of(len(y))), (own.noise or fitted) / scale, y
        )
        self.details["own-network"] = {
            "passes": passes.shape[1],
            "noise": own.noise or fitted,
            "noise_given": own.noise is not None,
            "most_likely_noise": fitted,
            "seconds": None,
        }
        if root_mean_square(y - forecast.mean) > 1.1 * root_mean_square(y):
            self.details["own-network"]["doubt"] = doubt = (
                "Your network predicts worse than the training mean does; check that the passes "
                "are in the units of the outcome and in the order of the test rows, unshuffled."
            )
            self.notes.append(doubt)
        return self._keep("own-network", forecast)

    def run_dropout(self) -> Forecast:
        """The mixture over passes of a network tuned on validation rows."""
        train, plan, grid = self.train, self.plan, self.plan.grid(len(self.train))
        with self._timed("mc-dropout") as details:
            with self.stage("Tuning and training the network") as advance:
                self.network, self.validation = tuning.fit(
                    train.x, train.y, grid, steps=plan.steps, seed=plan.seed, advance=advance
                )
            with self.stage(f"Making {plan.passes:,} passes") as advance:
                forecast = self._passes(self.test, advance)
            self.predictors["mc-dropout"], noise = self._passes, self.network.settings.noise
            details |= asdict(self.network.settings)
            details |= {"noise": noise * self.units.scales[0], "passes": plan.passes}
        return self._keep("mc-dropout", forecast)

    def run_linear(self) -> Forecast:
        """Exact linear regression on the predictors."""
        with self._timed("exact-linear") as details:
            self.regression = methods.linear(self.train)
            details["prior"] = str(self.regression.prior)
            return self._predict("exact-linear", self.regression.forecast)

    def run_last_layer(self) -> Forecast:
        """Exact linear regression on the trained network's last hidden layer.

        The features were fitted to the training rows, whose residuals therefore understate the
        noise. Like dropout, this method takes its noise from the validation rows instead.
        """
        with self._timed("exact-last-layer") as details:
            features = methods.last_layer(self.network, self.train)
            regression = methods.empirical_bayes(features, Known(self.validation.rmse))
            details["prior"] = str(regression.prior)
            units = partial(methods.last_layer, self.network)
            return self._predict("exact-last-layer", lambda rows: regression.forecast(units(rows)))

    def run_process(self) -> Forecast | None:
        """Exact Gaussian-process regression, or a note that says why not."""
        rows = self.train
        if len(rows) <= MOST_PROCESS_ROWS:
            rows = methods.without_copies(rows)
        fits = FEWEST_PROCESS_ROWS <= len(rows) <= MOST_PROCESS_ROWS
        if not fits or len(self.test) > MOST_HELD_OUT:
            self.notes.append(
                f"Left out exact-gp, which takes {FEWEST_PROCESS_ROWS} to {MOST_PROCESS_ROWS:,} "
                f"training rows and up to {MOST_HELD_OUT:,} test rows; it would have "
                f"{len(rows):,} and {len(self.test):,}."
            )
            return None
        if copies := len(self.train) - len(rows):
            self.notes.append(f"exact-gp leaves out training rows that copy others: {copies:,}.")
        with self._timed("exact-gp") as details, self.stage("Fitting the Gaussian process"):
            process = GaussianProcess.fit(rows.x, rows.y)
            relative = process.variances[1:] / process.variances[0]
            details["weight_sds"] = dict(zip(rows.columns, np.sqrt(relative), strict=True))
            return self._predict("exact-gp", partial(methods.process_forecast, process))

    def run_nuts(self) -> Forecast:
        """The trained network's architecture and prior, with its whole posterior."""
        settings, train = self.network.settings, self.train
        depth = len(settings.hidden)
        with self._timed("nuts-network") as details, self.stage("Sampling the network") as advance:
            idata = full_bayes.sample(train.x, train.y, settings, self.plan.seed, advance)
            details |= methods.convergence(idata, depth, self.test.x)
            return self._predict("nuts-network", partial(methods.sampled_forecast, idata, depth))

    def measure_growth(self) -> None:
        """Add to each method's details how its epistemic sd grows away from the data."""
        for name, forecast in self.forecasts.items():
            self.details[name] |= growth.on_test_rows(forecast, self.train, self.test)
        for name, predict in self.predictors.items():
            near, far = self.units.scales[0] * np.array(growth.beyond_data(predict, self.train))
            self.details[name] |= {"sd_at_training_rows": near, "sd_far_outside": far}

    def check_linear(self) -> tuple[Judgement, xr.DataTree | None]:
        """The verdict on NUTS against the exact linear regression, and its draws."""
        problem, exact = self.regression.problem, self.regression.posterior
        if len(problem.priors.free) > MOST_CHECKED:
            reason = f"NUTS checks at most {MOST_CHECKED} coefficients; choose fewer with --x"
            return Judgement("inconclusive", reason, {}), None
        with self.stage("Checking the linear regression with NUTS") as advance:
            idata = sampling.sample(problem, Settings(draws=2500, seed=self.plan.seed), advance)
            return judge(Draws.of(idata).matched(list(exact.marginals)), exact), idata

    def scores(self) -> dict[str, dict[str, Any]]:
        """Each method's scores on the test rows, its time and its settings."""
        return {name: each.scores() | self.details[name] for name, each in self.forecasts.items()}

    def differences(self) -> dict[tuple[str, str], dict[str, Difference]]:
        """For each ordered pair of methods, the first's scores less the second's."""
        pairs = permutations(self.forecasts.items(), 2)
        return {(a, b): paired(first, second) for (a, first), (b, second) in pairs}

    def _passes(self, rows: Rows, advance: Advance | None = None) -> Forecast:
        blocks = self.network.passes(rows.x, self.plan.passes, self.plan.seed)
        return of_mixture(blocks, self.network.settings.noise, rows.y, advance)

    def _predict(self, name: str, predict: Callable[[Rows], Forecast]) -> Forecast:
        self.predictors[name] = predict
        return self._keep(name, predict(self.test))

    @contextmanager
    def _timed(self, name: str) -> Iterator[dict[str, Any]]:
        self.details[name], start = {}, perf_counter()
        yield self.details[name]
        self.details[name]["seconds"] = perf_counter() - start

    def _keep(self, name: str, forecast: Forecast) -> Forecast:
        self.forecasts[name] = forecast.in_units(self.units.centres[0], self.units.scales[0])
        return self.forecasts[name]


def held_out(n: int, seed: int) -> Array:
    """Which of n rows to test on: a seeded fifth of them.

    >>> int(held_out(100, seed=0).sum())
    20
    """
    count = min(n // 5, MOST_HELD_OUT)
    if n - count < FEWEST_ROWS:
        raise InputError(
            f"dropout needs {FEWEST_ROWS} rows to train on and 2 to test on, got {n} in all; "
            "give more, or use `bayesbook exact linear-regression`"
        )
    return np.random.default_rng([seed, n]).permutation(n) < count


if __name__ == "__main__":
    run_command("dropout")
