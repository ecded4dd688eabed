"""The Binomial hierarchy against a plain grid of SciPy's Beta-Binomial."""

import numpy as np
import pytest
from pytest import approx
from scipy import special, stats

import bayesbook

COLUMNS = {"y": "y", "trials": "n", "by": "g"}


def exact(y, n, groups=None, **inputs):
    data = {"y": y, "n": n, "g": groups or [*range(len(y))]}
    return bayesbook.exact("hierarchical-binomial", data, **COLUMNS, **inputs)


@pytest.mark.parametrize(
    ("y", "n", "mu", "kappa"),
    [
        ([0, 5, 2, 19], [5, 12, 20, 90], "Beta(2, 2)", "LogNormal(3, 1)"),
        ([0, 0, 0], [9, 20, 4], "Beta(1, 1)", "Gamma(2, 0.1)"),
        ([20, 21, 19], [100, 100, 100], "LogitNormal(0, 1)", "LogNormal(9, 1)"),
        ([0, 9, 9, 1], [9, 9, 9, 30], "Beta(3, 3)", "HalfNormal(5)"),
    ],
    ids=["mixed", "no successes", "alike", "apart"],
)
def test_marginals_evidence_and_predictions_match_a_plain_grid(y, n, mu, kappa):
    result = exact(y, n, priors={"mu": mu, "kappa": kappa})
    priors, centre = result.problem.priors, np.log(result.problem.priors["kappa"].ppf(0.5))
    u = np.linspace(-4, 2, 1001) if centre > 8 else np.linspace(-16, 8, 161)
    v = centre + np.linspace(-12, 6, 61)
    mu, kappa = special.expit(u)[:, None], np.exp(v)
    a, b = mu * kappa, (1 - mu) * kappa
    log_joint = sum(stats.betabinom.logpmf(*row, a, b) for row in zip(y, n, strict=True))
    log_joint += priors["mu"].logpdf(mu) + priors["kappa"].logpdf(kappa)
    log_joint += np.log(mu * (1 - mu) * kappa * (u[1] - u[0]) * (v[1] - v[0]))
    masses = special.softmax(log_joint)
    assert result.log_evidence == approx(special.logsumexp(log_joint), abs=1e-5)
    assert result["kappa"].mean() == approx((masses * kappa).sum(), rel=1e-4)
    for j in 0, 1:
        theta, given = result[f"theta[{j}]"], (a + y[j], b + n[j] - y[j])
        assert theta.mean() == approx((masses * stats.beta.mean(*given)).sum(), rel=1e-5)
        for level in 0.025, 0.5, 0.9:
            if (quantile := theta.ppf(level)) < 1 - 1e-12:
                assert (masses * special.betainc(*given, quantile)).sum() == approx(level, abs=2e-4)
    for group, shapes in (1, given), (99, (a, b)):
        expected = (masses * stats.betabinom.pmf(np.arange(3)[:, None, None], 10, *shapes)).sum()
        assert result.predictive({"g": [group], "n": [10]}).cdf(2) == approx([expected], abs=2e-4)


def test_kappa_lacks_the_moments_that_its_prior_lacks_however_much_the_groups_differ():
    y, n = [1000, 9000, 5000], [10_000] * 3
    for prior, count in ("HalfCauchy(10)", 0), ("Pareto(1.5, 1)", 1), ("Pareto(3, 1)", 2):
        kappa = exact(y, n, priors={"kappa": prior})["kappa"]
        assert np.isfinite([kappa.mean(), kappa.std()]).sum() == count


def test_a_vast_kappa_pools_the_groups_completely():
    result = exact([3, 9, 0], [10, 11, 1], priors={"kappa": "Known(1e30)"})
    levels = np.array([0.01, 0.5, 0.9])
    assert stats.beta(13, 11).cdf(result["theta[0]"].ppf(levels)) == approx(levels, abs=2e-4)


@pytest.mark.parametrize("prior", ["HalfFlat()", "Jeffreys()"])
def test_an_improper_prior_on_kappa_is_refused(prior):
    with pytest.raises(bayesbook.InputError, match=r"improper.*HalfCauchy"):
        exact([0, 0], [5, 5], priors={"kappa": prior})


def test_flips_counts_and_batches_give_the_totals_posterior():
    priors = {"mu": "Beta(3, 3)", "kappa": "LogNormal(2, 0.5)"}
    totals = exact([2, 0, 3, 1], [3, 2, 4, 1], [*"abcd"], priors=priors)
    flips = {"y": [1, 0, 0, 1, 0, 1], "g": [*"aabccd"], "times": [2, 1, 2, 3, 1, 1]}
    counted = bayesbook.exact(
        "hierarchical-binomial", flips, y="y", by="g", counts="times", priors=priors
    )
    first = exact([1, 0, 3], [2, 2, 4], [*"abc"], priors=priors)
    second = exact([1, 1], [1, 1], [*"ad"], prior_from=first.to_dict())
    for label, marginal in totals.posterior.marginals.items():
        for other in counted, second:
            assert other[label].ppf(0.7) == approx(marginal.ppf(0.7))
    assert counted.log_evidence == approx(totals.log_evidence - np.log(3 * 4))
