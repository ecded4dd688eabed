from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from pytest import approx
from scipy import optimize, special, stats
from scipy.integrate import quad

import bayesbook
from bayesbook.analytic.linear.gaussian_process import StudentMixture
from bayesbook.analytic.priors.improper import Jeffreys
from bayesbook.analytic.priors.known import Known
from bayesbook.analytic.rows import Rows
from bayesbook.analytic.topics.dropout_line import DropoutLine
from bayesbook.comparisons.dropout import methods
from bayesbook.comparisons.dropout.scores import of_mixture, of_student, of_student_mixture
from bayesbook.comparisons.dropout.standardising import StandardUnits
from bayesbook.comparisons.mc_dropout import Contest, Plan
from bayesbook.models.dropout.line import simulate

numbers = st.floats(-50, 50)


def crps_by_integration(cdf, y):
    below = quad(lambda t: cdf(t) ** 2, -np.inf, y)[0]
    return below + quad(lambda t: (1 - cdf(t)) ** 2, y, np.inf)[0]


@given(numbers, numbers, st.floats(0, 0.95), numbers)
def test_the_line_matches_its_four_masks(slope, intercept, rate, x):
    masks = list(product([0, 1], repeat=2))
    values = np.array([(a * slope * x + b * intercept) / (1 - rate) for a, b in masks])
    chances = np.array([(1 - rate) ** sum(mask) * rate ** (2 - sum(mask)) for mask in masks])
    mean, line = chances @ values, DropoutLine(slope, intercept, rate)
    assert line.mean(x) == approx(mean, abs=1e-9)
    # A variance can pass 1e7, where floats are over 1e-9 apart.
    assert line.variance(x) == approx(chances @ (values - mean) ** 2, abs=1e-9, rel=1e-13)
    assert line.distribution(x).mean() == approx(mean, abs=1e-9)


@pytest.mark.parametrize(
    ("rate", "scale", "verdict"),
    [(0.3, 1, "agree"), (0.32, 1, "disagree"), (0.3, 0.7, "disagree")],
    ids=["right", "wrong rate", "not inverted"],
)
def test_the_simulated_line_gets_a_verdict(rate, scale, verdict):
    draws = {"f": scale * simulate(2.1, 0.95, rate, 3, 40_000).reshape(4, -1)}
    law = DropoutLine(2.1, 0.95, 0.3).distribution(3)
    assert bayesbook.check(draws, {"f": law}).verdict == verdict


@pytest.mark.parametrize("varying", [False, True], ids=["one noise", "a noise for each pass"])
def test_mixture_scores_match_integration(varying):
    rng, y = np.random.default_rng(0), np.array([0.3, -2.0, 6.0])
    f = (rng.exponential(size=(3, 2000)) * [[1], [0.1], [2]]).astype("f4")
    noise = rng.uniform(0.4, 1, 2000) if varying else 0.7
    found = of_mixture([f[:2], f[2:]], noise, y)
    for i in range(3):
        parts = stats.norm(f[i].astype(float), noise)

        def cdf(t, i=i):
            return special.ndtr((t - f[i]) / noise).mean()

        assert found.log_density[i] == approx(np.log(parts.pdf(y[i]).mean()), abs=1e-4)
        assert found.sd[i] ** 2 == approx(parts.moment(2).mean() - f[i].mean() ** 2, rel=1e-4)
        # The rest come from 10,000 draws: about three standard errors are allowed.
        assert found.pit[i] == approx(cdf(y[i]), abs=0.01)
        assert [cdf(found.lower[i]), cdf(found.upper[i])] == approx([0.025, 0.975], abs=0.004)
        assert found.crps[i] == approx(crps_by_integration(cdf, y[i]), rel=0.02)


def test_a_far_outlier_keeps_a_finite_log_density():
    found = of_mixture([np.zeros((1, 100), "f4")], 0.01, np.array([1000.0]))
    assert found.log_density[0] == approx(stats.norm.logpdf(1000, 0, 0.01))


@pytest.mark.parametrize("nu", [3, 30, 10**6])
def test_student_scores_match_integration(nu):
    found, law = (
        of_student(nu, np.ones(1), np.full(1, 2.0), 1.5, np.full(1, 4.0)),
        stats.t(nu, 1, 2),
    )
    assert found.crps[0] == approx(crps_by_integration(law.cdf, 4), rel=1e-6)
    assert (found.lower[0], found.upper[0]) == approx(law.interval(0.95))
    assert (found.sd[0], found.log_density[0]) == approx((law.std(), law.logpdf(4)))


def test_student_mixture_scores_match_integration():
    weights, means, scales = np.array([0.3, 0.7]), np.array([[0.0, 1]]), np.array([[1.0, 2]])
    found = of_student_mixture(StudentMixture(weights, 9, means, scales, np.ones(1), 1), np.ones(1))

    def cdf(t):
        return special.stdtr(9, (t - means[0]) / scales[0]) @ weights

    assert found.pit[0] == approx(cdf(1))
    assert np.exp(found.log_density[0]) == approx((cdf(1.0001) - cdf(0.9999)) / 0.0002)
    assert [cdf(found.lower[0]), cdf(found.upper[0])] == approx([0.025, 0.975], abs=0.004)
    assert found.crps[0] == approx(crps_by_integration(cdf, 1), rel=0.02)


@pytest.mark.parametrize(("spread", "expected"), [(1, 0.95), (0.5, 0.673)])
def test_coverage_tells_a_calibrated_forecast_from_a_narrow_one(spread, expected):
    y = stats.norm.ppf((np.arange(1000) + 0.5) / 1000)
    found = of_student(10**6, 0 * y, spread + 0 * y, spread, y)
    assert found.scores()["coverage95"] == approx(expected, abs=0.002)
    assert found.coverage(0.95) == np.mean((found.lower <= y) & (y <= found.upper))


def regression(n, d, noise=1.0):
    rng = np.random.default_rng(0)
    x = rng.normal(size=(n, d))
    return Rows(x.sum(axis=1) + noise * rng.normal(size=n), x, tuple(f"x{i}" for i in range(d)))


def test_exact_linear_is_the_textbook_interval_even_with_a_repeated_column():
    rows = regression(30, 2)
    design = np.c_[np.ones(30), rows.x]
    hat = design @ np.linalg.pinv(design)
    s2 = np.sum((rows.y - hat @ rows.y) ** 2) / 27
    repeated = Rows(rows.y, np.c_[rows.x, rows.x @ [1, 2]], ("a", "b", "a + 2b"))
    found = methods.linear(repeated).forecast(repeated)
    half = stats.t.ppf(0.975, 27) * np.sqrt(s2 * (1 + np.diag(hat)))
    assert_allclose(found.upper, hat @ rows.y + half)
    assert_allclose(found.epistemic_sd**2, s2 * 27 / 25 * np.diag(hat))


@pytest.mark.parametrize("rows", [regression(12, 30), regression(40, 2, noise=0)])
def test_exact_linear_turns_to_a_proper_prior_when_a_flat_one_fails(rows):
    fit = methods.linear(rows)
    assert str(fit.prior).startswith("ConjugateNormal")
    assert np.isfinite(list(fit.forecast(rows).scores().values())).all()


def test_the_empirical_bayes_prior_maximises_the_evidence():
    rows = regression(25, 8, noise=2)
    x, y = rows.x - rows.x.mean(axis=0), rows.y - rows.y.mean()

    def cost(log_k):  # by the n × n covariance, with the intercept and sigma integrated out
        covariance = np.eye(25) + np.exp(2 * log_k) * x @ x.T
        return np.linalg.slogdet(covariance)[1] + 24 * np.log(y @ np.linalg.solve(covariance, y))

    best = optimize.minimize_scalar(cost, bounds=(-7, 7)).x
    assert np.log(methods.empirical_bayes(rows, Jeffreys()).prior.k) == approx(
        best, abs=0.35
    )  # half the grid's step


def test_a_known_noise_gives_the_gaussian_process_forecast():
    rows = regression(15, 4)
    fit = methods.empirical_bayes(rows, Known(1.3))
    found = fit.forecast(rows)
    prior = 1e7 + (1.3 * fit.prior.k) ** 2 * rows.x @ rows.x.T  # 10⁷ stands for the flat intercept
    gain = np.linalg.solve(prior + 1.3**2 * np.eye(15), prior)
    assert_allclose(found.mean, gain @ rows.y, atol=1e-5)
    assert_allclose(found.epistemic_sd**2, 1.3**2 * np.diag(gain), rtol=1e-5)
    law = stats.norm(found.mean[0], found.sd[0])
    assert found.crps[0] == approx(crps_by_integration(law.cdf, rows.y[0]), rel=1e-6)


@given(st.integers(-250, 250), st.floats(-1e6, 1e6))
def test_standard_units_forget_the_given_ones(power, offset):
    rows = regression(20, 2)
    other = Rows((rows.y + offset) * 10.0**power, (rows.x - offset) / 10.0**power, rows.columns)
    found = StandardUnits.of(other).applied_to(other)
    assert_allclose(np.c_[found.y, found.x], stats.zscore(np.c_[rows.y, rows.x]), atol=1e-8)


def test_copied_rows_do_not_talk_the_process_out_of_its_noise():
    rows = regression(60, 2)
    copied = rows[np.r_[:60, :30]]
    contest = Contest(copied, rows, Plan())
    assert contest.run_process().aleatoric_sd[0] == approx(1, abs=0.25)
    assert contest.notes == ["exact-gp leaves out training rows that copy others: 30."]
    assert methods.GaussianProcess.fit(copied.x, copied.y).predictive(rows.x).noise < 0.01


def test_replicates_that_sometimes_tie_are_no_copies():
    rows = Rows.of([1, 1, 2, 3, 4, 5], x=[0, 0, 1, 1, 2, 2])
    assert len(methods.without_copies(rows)) == 6


def test_the_process_follows_the_units():
    rows = regression(40, 2)
    other = Rows(1e150 * (rows.y + 1e3), rows.x * [1e-100, 1e9] + [0, 1e12], rows.columns)
    before, after = (Contest(r[:30], r[30:], Plan()).run_process() for r in (rows, other))
    assert_allclose(after.epistemic_sd, 1e150 * before.epistemic_sd, rtol=1e-4)
    assert_allclose(after.pit, before.pit, atol=1e-4)
