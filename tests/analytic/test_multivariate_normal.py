"""Normal vectors, against the textbook's update written with SciPy's distributions."""

import numpy as np
import pytest
from pytest import approx
from scipy import stats

import bayesbook
from bayesbook import InputError

Y = np.random.default_rng(1).normal(size=(9, 3)) @ [[1, 2, 0], [0, 3, -1], [0, 0, 1]] + [1, 5, -2]
SCALE, M, KAPPA, NU = np.array([[2, 1, 0], [1, 4, 1], [0, 1, 3.0]]), np.array([0, 4, 0]), 0.25, 4.5
CONJUGATE = {
    "mu": "ConjugateNormal(0, 2)",
    "mu[b]": "ConjugateNormal(4, 2)",
    "cov": f"InverseWishart({NU}, {SCALE.tolist()})",
}
KNOWN = {"cov": f"Known({SCALE.tolist()})"}


def exact(y=Y, priors=None, solve=bayesbook.exact, **inputs):
    table = dict(zip("abc", np.transpose(y), strict=False))
    return solve("multivariate-normal", table, priors=priors, **inputs)


def updated(y, m=M, kappa=KAPPA, nu=NU, scale=SCALE):
    """One row at a time; and the product of their predictive densities."""
    log_evidence = 0
    for row in y:
        shape = scale * (kappa + 1) / kappa / (nu - 2)
        log_evidence += stats.multivariate_t.logpdf(row, m, shape, nu - 2)
        scale = scale + kappa / (kappa + 1) * np.outer(row - m, row - m)
        m, kappa, nu = (kappa * m + row) / (kappa + 1), kappa + 1, nu + 1
    return m, kappa, nu, scale, log_evidence


def drawn(m, kappa, nu, scale):
    """mu (chain, draw, 3) and Σ (chain, draw, 3, 3)."""
    rng = np.random.default_rng(0)
    cov = stats.invwishart.rvs(nu, scale, (4, 2500), rng)
    return m + np.matvec(np.linalg.cholesky(cov / kappa), rng.normal(size=(4, 2500, 3))), cov


def test_the_evidence_is_the_product_of_the_predictives():
    assert exact(priors=CONJUGATE).log_evidence == approx(updated(Y)[-1])
    last = updated(Y)[-1] - updated(Y[:-1])[-1]
    assert exact(Y[:-1], CONJUGATE).predictive().logpdf(Y[-1]) == approx([last])


def test_the_prior_and_the_likelihood_have_scipys_densities():
    problem, sds = exact(priors=CONJUGATE).problem, np.sqrt(np.diag(SCALE))
    rho = (SCALE / np.outer(sds, sds))[np.triu_indices(3, 1)]
    values = dict(zip(problem.priors, np.c_[np.r_[Y[0], sds, rho]], strict=True))
    expected = stats.multivariate_normal.logpdf(Y, Y[0], SCALE).sum()
    expected += stats.multivariate_normal.logpdf(Y[0], M, SCALE / KAPPA)
    expected += stats.invwishart.logpdf(SCALE, NU, SCALE) + 3 * np.log(2 * sds.prod())
    assert problem.log_joint(values) == approx([expected])


@pytest.mark.parametrize("n", [5, 300])
def test_under_the_default_scipys_draws_agree_unless_nu_is_off(n):
    y = np.random.default_rng(n).normal(size=(n, 3)) @ SCALE * [1e-9, 1, 1e9]
    result, scatter = exact(y), (n - 1) * np.cov(y.T)
    for nu, verdict in (n - 1, "agree"), (1.05 * n, "disagree"):
        mu, cov = drawn(y.mean(axis=0), n, nu, scatter)
        assert bayesbook.check({"mu": mu, "Sigma": cov}, result).verdict == verdict


def test_draws_are_read_as_other_programs_keep_them():
    mu, cov = drawn(*updated(Y)[:-1])
    result, sds = exact(priors=CONJUGATE), np.sqrt(np.diagonal(cov, axis1=2, axis2=3))
    corr = cov / sds[..., None] / sds[..., None, :]
    stan = {f"Omega.{i + 1}.{j + 1}": corr[..., i, j] for j in range(3) for i in range(3)}
    for draws, rename in [
        (stan | {"sigma": sds}, {}),
        ({"L_omega": np.linalg.cholesky(corr), "tau": sds}, {"tau": "sigma"}),
        ({"precision": np.linalg.inv(cov)}, {}),
        ({"S": cov}, {"S": "cov"}),
    ]:
        checked = bayesbook.check(draws | {"mu": mu}, result, rename=rename)
        assert checked.draws.values["rho[a, c]"] == approx(corr[..., 0, 2])
        assert checked.draws.values["sigma[b]"] == approx(sds[..., 1])
    assert checked.verdict == "agree", checked.reason


@pytest.mark.parametrize(
    ("mu", "prior"),
    [
        ("Normal(1, 2)", 4 * np.eye(3)),
        ("ConjugateNormal(1, 2)", 4 * SCALE),
        (f"MvNormal([1, 1, 1], {SCALE[::-1, ::-1].tolist()})", SCALE[::-1, ::-1]),
    ],
)
def test_with_a_known_covariance_all_the_rows_are_one_normal(mu, prior):
    result = exact(priors=KNOWN | {"mu": mu})
    whole = np.kron(np.eye(9), SCALE) + np.kron(np.ones((9, 9)), prior)
    assert result.log_evidence == approx(stats.multivariate_normal.logpdf(Y.ravel() - 1, cov=whole))
    gain = np.linalg.solve(whole, np.tile(prior[1], 9))
    variance = prior[1, 1] - gain @ np.tile(prior[1], 9)
    assert result["mu[b]"].mean() == approx(1 + gain @ (Y.ravel() - 1))
    assert result.predict()["exact_sd"].iloc[1] == approx(np.sqrt(variance + SCALE[1, 1]))


@pytest.mark.parametrize("priors", [None, CONJUGATE, KNOWN])
def test_two_batches_give_the_whole(priors):
    both = exact(Y[6:], prior_from=exact(Y[:6], priors).to_dict())
    assert both.summary().to_numpy() == approx(exact(Y, priors).summary().to_numpy())


def test_a_group_has_its_own_covariance_and_prior():
    by, priors = [*"xxxxxyyyy"], {"cov[y]": "InverseWishart(5, [1, 2, 3])"}
    result = exact(by=by, priors=priors, derive="gap=rho[y, a, b] - rho[x, a, b]")
    x, y = exact(Y[:5]), exact(Y[5:], {"cov": priors["cov[y]"]})
    assert result["gap"].mean() == approx(y["rho[a, b]"].mean() - x["rho[a, b]"].mean(), abs=3e-3)


@pytest.mark.parametrize(
    ("y", "priors", "message"),
    [
        (Y[:3], None, r"3 row\(s\) are too few for 3 columns"),
        (Y * [1, 0, 1] + 0.1, None, "'b' never varies"),
        (np.c_[Y[:, :2], Y[:, 0] - Y[:, 1]], None, "'c' is a combination"),
        (Y, {"cov": "InverseWishart(2, 1)"}, "nu must be above 2"),
        (Y, {"cov": "InverseWishart(5, [1, 2])"}, "3 × 3"),
        (Y[:, :2], {"cov": "Known([[1, 2], [2, 1]])"}, "positive definite"),
        (Y, {"sigma": "Known(1)", "rho": "Known(-0.9)"}, "positive definite"),
        (Y, {"sigma": "HalfNormal(1)"}, "make up one covariance"),
        (Y, {"mu": "Normal(0, 1)"}, "must be flat, or ConjugateNormal"),
    ],
)
def test_refusals_name_the_cause(y, priors, message):
    with pytest.raises(InputError, match=message):
        exact(y, priors)


@pytest.mark.long
def test_nuts_agrees_in_odd_units_and_its_trace_has_a_likelihood_for_each_row():
    y = Y[:, :2] * [1e-12, 1e12]
    result = exact(y, solve=bayesbook.compare, draws=1500, groups=True)
    assert result.verdict == "agree", result.reason
    mu, sds, rho = (result.idata["posterior"][k].values[1, 2] for k in ("mu", "sigma", "rho"))
    expected = stats.multivariate_normal.logpdf((y - mu) / sds, cov=[[1, *rho], [*rho, 1]])
    assert result.idata["log_likelihood"]["y"].values[1, 2] == approx(expected - np.log(sds.prod()))
    new = result.idata["posterior_predictive"]["y"].values.reshape(-1, 2)
    assert np.corrcoef(new.T)[0, 1] == approx(np.corrcoef(y.T)[0, 1], abs=0.05)
