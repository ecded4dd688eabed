"""MC dropout's opponents. Each takes rows in standard units."""

from contextlib import suppress
from dataclasses import replace

import numpy as np
import xarray as xr
from scipy import linalg

from bayesbook.analytic.errors import InputError
from bayesbook.analytic.linear.gaussian_process import GaussianProcess
from bayesbook.analytic.posterior import Posterior
from bayesbook.analytic.priors.assignment import assign
from bayesbook.analytic.priors.base import Prior
from bayesbook.analytic.priors.distributions import Frozen
from bayesbook.analytic.priors.improper import Flat, Jeffreys
from bayesbook.analytic.priors.joint import ConjugateNormal
from bayesbook.analytic.priors.known import Known
from bayesbook.analytic.problem import Problem
from bayesbook.analytic.rows import Array, Rows
from bayesbook.analytic.solvers import dispatch
from bayesbook.analytic.summaries import SufficientStatistics
from bayesbook.comparisons.dropout import scores
from bayesbook.comparisons.dropout.scores import Forecast
from bayesbook.comparisons.linear_regression import SCENARIO
from bayesbook.comparisons.verdict import diagnostics
from bayesbook.models.dropout import full_bayes
from bayesbook.models.dropout.network import Network

LEAST_DEGREES_OF_FREEDOM = 5  # for a flat prior to give a usable predictive variance
PRIOR_WIDTHS = [float(f"{k:.2g}") for k in np.logspace(-3, 3, 25)]
DIAGNOSED_ROWS = 40
MOST_DIVERGENT = 0.02  # a ReLU's kinks make a few trajectories diverge at any step size


class Regression:
    """Exact Bayesian linear regression on some `columns` of x; the intercept has a flat prior."""

    def __init__(
        self,
        rows: Rows,
        data: SufficientStatistics,
        weights: Prior,
        sigma: Prior,
        columns: Array | slice,
    ) -> None:
        self.prior, self.columns = weights, columns
        priors = assign(SCENARIO.unknowns_of(rows), {"weights": weights, "sigma": sigma})
        self.problem = Problem(SCENARIO, priors, data)
        self.posterior: Posterior = dispatch.solve(self.problem)

    def forecast(self, test: Rows) -> Forecast:
        """The posterior predictive: Normal if the noise is known, else Student-t."""
        assert self.posterior.predictive is not None
        predictive: Frozen = self.posterior.predictive(test.x[:, self.columns])
        if isinstance(known := self.problem.priors["sigma"], Known):
            return scores.of_normal(predictive.mean(), predictive.std(), known.value, test.y)
        sigma = self.posterior.marginals["sigma"]
        nu, mean, scale = predictive.args
        noise = float(np.hypot(sigma.mean(), sigma.std()))
        return scores.of_student(nu, mean, scale, noise, test.y)


def linear(rows: Rows) -> Regression:
    """Flat priors, on columns that repeat no others; a proper prior if the rows are too few.

    Under flat priors, leaving out a column that others add up to changes no prediction.
    """
    triangle, order = linalg.qr(SufficientStatistics.of(rows).x[1:], mode="r", pivoting=True)
    lengths = abs(np.diag(triangle))
    columns = np.sort(order[lengths > 1e-7 * lengths[0]])
    if len(rows) - len(columns) - 1 >= LEAST_DEGREES_OF_FREEDOM:
        kept = replace(rows, x=rows.x[:, columns], columns=tuple(rows.columns[i] for i in columns))
        with suppress(InputError):  # a perfect fit, whose posterior would be improper
            return Regression(kept, SufficientStatistics.of(kept), Flat(), Jeffreys(), columns)
    return empirical_bayes(rows, Jeffreys())


def empirical_bayes(rows: Rows, sigma: Prior) -> Regression:
    """Weights ~ Normal(0, k·sigma), with the k that gives the largest evidence."""
    data = SufficientStatistics.of(rows)
    fits = (Regression(rows, data, ConjugateNormal(0, k), sigma, slice(None)) for k in PRIOR_WIDTHS)
    return max(fits, key=lambda fit: fit.posterior.log_evidence)


def last_layer(network: Network, rows: Rows) -> Rows:
    """The rows with the network's last hidden layer as their predictors."""
    names = tuple(f"unit{i}" for i in range(network.settings.hidden[-1]))
    return Rows(rows.y, network.features(rows.x), names)


def without_copies(rows: Rows) -> Rows:
    """Rows that share their x and all have the same y count once, if most repeats are like that.

    Continuous noise never repeats itself, so copied rows would convince a Gaussian process that
    there is none. Where most repeats of an x differ in y, they are real replicates and all stay.
    """
    _, first, group = np.unique(rows.x, axis=0, return_index=True, return_inverse=True)
    repeats = first[group] != np.arange(len(rows))
    copies = repeats & (np.bincount(group, rows.y != rows.y[first[group]]) == 0)[group]
    return rows[~copies] if 2 * copies.sum() > repeats.sum() else rows


def process_forecast(process: GaussianProcess, test: Rows) -> Forecast:
    """The Gaussian process's posterior predictive."""
    blocks = (test[block] for block in scores.blocks_of(len(test)))
    return scores.joined(scores.of_student_mixture(process.predictive(b.x), b.y) for b in blocks)


def sampled_forecast(idata: xr.DataTree, depth: int, test: Rows) -> Forecast:
    """The mixture over the NUTS draws of a network with `depth` hidden layers."""
    blocks = (f.reshape(len(f), -1) for f in full_bayes.functions(idata, depth, test.x))
    return scores.of_mixture(blocks, np.ravel(idata["posterior/sigma"]), test.y)


def convergence(idata: xr.DataTree, depth: int, x: Array) -> dict[str, float]:
    """The worst R-hat and ESS of the noise and of the predictions at rows spread through x."""
    spread = x[:: -(-len(x) // DIAGNOSED_ROWS)]
    predictions = np.concatenate(list(full_bayes.functions(idata, depth, spread)))
    rows = [diagnostics.summarise(d) for d in (np.asarray(idata["posterior/sigma"]), *predictions)]
    r_hat = float(np.max([row["r_hat"] for row in rows]))
    ess = float(np.min([row["ess_bulk"] for row in rows]))
    divergent = float(idata["sample_stats"]["diverging"].mean())
    mixed = r_hat <= diagnostics.WORST_R_HAT and ess >= diagnostics.LEAST_ESS
    converged = mixed and divergent <= MOST_DIVERGENT
    return {"converged": converged, "r_hat": r_hat, "ess_bulk": ess, "divergent": divergent}
