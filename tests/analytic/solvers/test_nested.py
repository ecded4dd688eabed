"""Nested importance sampling on hierarchies written in NumPy, against integrals over a grid."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx
from scipy import special, stats

from bayesbook.analytic.bounds import REAL
from bayesbook.analytic.solvers import any_target, nested
from bayesbook.analytic.solvers.budget import Budget
from bayesbook.analytic.solvers.sparse_hessian import Pattern
from bayesbook.analytic.solvers.target import Starts, Target


def target_of(logp, grad, dim, shown=3):
    """The first coordinate is the log of a hyperparameter."""
    labels = [f"u{j}" for j in range(shown)]
    starts = np.r_[np.zeros((1, dim)), np.random.default_rng(0).normal(size=(8, dim))]
    return Target(
        logp=lambda u: np.nan_to_num(logp(u[:, :1], u[:, 1:]), nan=-np.inf, neginf=-np.inf),
        grad=grad and (lambda u: np.c_[0 * u[:, 0], grad(u[:, :1], u[:, 1:])]),
        starts=Starts(starts, np.array([np.eye(dim)] * len(starts))),
        values=lambda u: dict(zip(labels, u.T, strict=False)),
        coordinates=lambda values: np.transpose([*values.values()]),
        supports=dict.fromkeys(labels, REAL),
        landmarks=np.zeros((dim, 0)),
        logarithmic=np.arange(dim) == 0,
        cost=1500,  # as if costly, which keeps the runs short
    )


def solve(target):
    return nested.solve(target, target.logarithmic, target.logarithmic, Budget())


def assert_matches(found, grid, log_joint, means, variances):
    """Of the hyperparameter and the first latent, whose moments are given at each grid point."""
    weights = special.softmax(log_joint)
    assert found.error < 0.01
    assert found.log_evidence == approx(
        special.logsumexp(log_joint) + np.log(grid[1] - grid[0]), abs=0.02
    )
    for label, mean, variance in (("u0", grid, 0), ("u1", means, variances)):
        sd = np.sqrt(weights @ (variance + (mean - weights @ mean) ** 2))
        assert found.marginals[label].mean() == approx(weights @ mean, abs=5 * found.error * sd)
        assert found.marginals[label].std() == approx(sd, rel=5 * found.error)


def test_a_centred_funnel():
    y = np.array([0.3, -0.5, 1.1, 0.2, -0.9, 0.1])

    def logp(h, theta):
        each = stats.norm.logpdf(theta, 0, np.exp(h)) + stats.norm.logpdf(y, theta)
        return each.sum(axis=1) + stats.norm.logpdf(h[:, 0], -1, 2)

    found = solve(target_of(logp, lambda h, theta: y - theta - theta * np.exp(-2 * h), 7))
    h = np.linspace(-14, 6, 400)
    shrinkage = special.expit(2 * h)
    log_joint = stats.norm.logpdf(y, 0, np.hypot(1, np.exp(h))[:, None]).sum(axis=1)
    assert_matches(found, h, log_joint + stats.norm.logpdf(h, -1, 2), y[0] * shrinkage, shrinkage)


@pytest.mark.long
def test_many_skewed_latents():
    """Log rates of small Poisson counts, which a Gaussian proposal would fit far too poorly."""
    counts = np.random.default_rng(0).negative_binomial(2, 0.5, 60)

    def logp(h, x):
        shape = np.exp(h)
        each = (
            (shape + counts) * x
            - 2 * np.exp(x)
            - special.gammaln(shape)
            - special.gammaln(counts + 1)
        )
        return each.sum(axis=1) + stats.norm.logpdf(h[:, 0])

    found = solve(target_of(logp, lambda h, x: np.exp(h) + counts - 2 * np.exp(x), 61))
    h = np.linspace(-1, 2, 300)
    log_joint = stats.nbinom.logpmf(counts, np.exp(h)[:, None], 0.5).sum(
        axis=1
    ) + stats.norm.logpdf(h)
    shape = np.exp(h) + counts[0]
    assert_matches(
        found, h, log_joint, special.digamma(shape) - np.log(2), special.polygamma(1, shape)
    )


def test_latents_with_mirrored_modes_get_no_answer():
    def logp(h, x):
        return -((x**2 - 9) ** 2).sum(axis=1) - h[:, 0] ** 2 - (x - 0.01) ** 2 @ np.full(4, 0.1)

    found = solve(target_of(logp, lambda h, x: -4 * x * (x**2 - 9) - 0.2 * (x - 0.01), 5))
    assert "several modes" in found.failure or "far from Normal" in found.failure


def test_a_spent_budget_gives_no_answer_and_its_remedy():
    budget = Budget(seconds=-1)
    target = target_of(lambda h, x: budget.check(), lambda h, x: x, 3)
    found = any_target.solve(target, target.logarithmic, target.logarithmic, False, budget)
    assert found.reference == "none"
    assert "--time-limit" in found.failure


@given(st.integers(0, 2**32), st.integers(1, 30), st.integers(0, 3), st.integers(0, 3))
def test_a_few_gradients_give_the_whole_of_a_banded_hessian_with_a_border(seed, n, width, border):
    rng, size = np.random.default_rng(seed), n + border
    i, j = np.indices((size, size))
    nonzero = (abs(i - j) <= width) | (np.maximum(i, j) >= n)
    matrix = nonzero * (half := rng.normal(size=nonzero.shape)) + nonzero * half.T + 30 * (i == j)
    matrix = matrix[np.ix_(shuffled := rng.permutation(size), shuffled)]
    pattern = Pattern.of(matrix != 0)
    ordered, steps = matrix[np.ix_(pattern.order, pattern.order)], rng.uniform(1, 2, size)
    cholesky = pattern.factorised((pattern.moves[1:] * steps) @ ordered, steps)
    assert pattern.gradients <= 4 * width + 1 + border
    assert cholesky.solve_transposed(cholesky.solve(ordered)) == approx(np.eye(size), abs=1e-9)
    assert 2 * cholesky.log_determinant == approx(np.linalg.slogdet(matrix)[1])


@pytest.mark.parametrize("shift", [0, 30])
def test_one_coordinate_goes_to_quadrature(shift):
    def logp(h, x):
        return np.logaddexp(stats.norm.logpdf(h[:, 0]), stats.norm.logpdf(h[:, 0], shift, 0.5))

    target = target_of(logp, None, 1, shown=1)
    found = any_target.by_quadrature(target)
    assert found.log_evidence == approx(np.log(2))
    assert found.marginals["u0"].std() == approx(
        np.sqrt(1.25 / 2 + shift**2 / 4), rel=5 * found.error
    )
