"""The Python functions on real NUTS runs: many unknowns, a user's model, and ArviZ's tools."""

import inspect

import arviz as az
import matplotlib.pyplot as plt
import numpy as np
import pymc as pm
import pytest
from pytest import approx
from scipy import special, stats

import bayesbook


@pytest.mark.long
def test_a_ten_weight_lasso_agrees():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(50, 10)) + 0.5 * rng.normal(size=(50, 1))
    y = x[:, :3] @ [1, -2, 0.5] + rng.normal(size=50)
    result = bayesbook.compare("linear-regression", x=x, y=y, priors={"weights": "Laplace(0, 0.3)"})
    assert (result.posterior.reference, result.verdict) == ("importance", "agree"), result.reason
    assert result.posterior.error < 0.005


@pytest.mark.long
def test_a_thirty_weight_logistic_regression_agrees():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(300, 30))
    y = rng.random(300) < special.expit(x @ rng.normal(0, 0.3, 30))
    result = bayesbook.compare("logistic-regression", x=x, y=y, draws=2500)
    assert (result.posterior.reference, result.verdict) == ("importance", "agree"), result.reason


def test_a_users_own_model_is_sampled_and_its_bug_is_found():
    exact = bayesbook.exact("gaussian-gaussian", [1, 2, 3], sigma=2, priors={"mu": "Normal(0, 1)"})
    for sigma, verdict in ((2, "agree"), (4, "disagree")):
        with pm.Model() as model:
            pm.Normal("y", pm.Normal("m", 0, 1), pm.Data("sd", float(sigma)), observed=[1, 2, 3])
        result = bayesbook.check(model, exact, rename={"m": "mu"})
        assert result.verdict == verdict
    assert result.causes[0]["text"].startswith("the model matches an sd of sigma² for y")
    with pm.Model() as discrete:
        pm.Poisson("mu", 3)
    with pytest.raises(bayesbook.InputError, match="continuous"):
        bayesbook.check(discrete, exact)


@pytest.mark.filterwarnings("ignore:DataTree.ds is deprecated")  # inside ArviZ's psense
def test_arviz_works_on_the_extra_groups():
    result = bayesbook.compare("linear-regression", draws=2000, groups=True)
    rows, priors = (
        result.exact.posed.rows,
        {"intercept": "Normal(0, 10)", "weights": "Normal(0, 10)"},
    )

    def left_out(i):
        rest = {"x": np.delete(rows.x, i, axis=0), "y": np.delete(rows.y, i)}
        fit = bayesbook.exact("linear-regression", sigma=0.5, priors=priors, **rest)
        return fit.predictive(rows.x[[i]]).logpdf(rows.y[i]).item()

    assert az.loo(result.idata).elpd == approx(sum(map(left_out, range(20))), abs=0.15)
    sensitivity = az.psense_summary(result.idata)
    assert sensitivity["prior"].max() < 0.01 < sensitivity["likelihood"].min()
    assert result.idata["prior"]["weights"].std().item() == approx(10, rel=0.1)
    for group in ("prior_predictive", "posterior_predictive"):
        assert az.plot_ppc_dist(result.idata, group=group, num_samples=3).viz["figure"].item().axes
    plt.close("all")


@pytest.mark.parametrize("scenario", ["coin-bias", "gamma-poisson", "logistic-regression"])
def test_every_scenario_predicts_draws_and_displays(scenario):
    result = bayesbook.compare(scenario, draws=2000, groups=True)
    table = result.predict([0.5] if scenario == "logistic-regression" else None)
    assert table["sampled_mean"].item() == approx(table["exact_mean"].item(), rel=0.02)
    assert {"log_likelihood", "prior_predictive"} <= set(result.idata.children)
    assert scenario in result._repr_html_()
    assert "agree" in result.plot().get_suptitle()
    assert result.exact.plot()._repr_png_().startswith(b"\x89PNG")


def test_exact_draws_serve_arviz():
    draws = bayesbook.exact("beta-bernoulli").idata["posterior"]["theta"]
    assert stats.kstest(draws.values.ravel(), stats.beta(9, 5).cdf).pvalue > 0.001


def test_groups_too_large_to_hold_are_refused_before_sampling():
    with pytest.raises(bayesbook.InputError, match="lower `draws=`"):
        bayesbook.compare("beta-bernoulli", successes=1, trials=10**6, groups=True)


def test_a_label_stays_text_in_a_notebook():
    result = bayesbook.exact("linear-regression", x={"<script>": [0, 1, 2, 4]}, y=[1, 0, 3, 4])
    assert "weights[&lt;script&gt;]" in result._repr_html_()


def test_candidates_that_would_need_two_codings_are_refused():
    table, candidates = {"arm": [*"aabb"], "y": [1, 2, 4, 5]}, ["Known(0)", "Normal(0, 1)"]
    with pytest.raises(bayesbook.InputError, match="coded differently"):
        bayesbook.compare_priors(
            "linear-regression",
            table,
            y="y",
            candidates=[{"intercept": each} for each in candidates],
        )


@pytest.mark.parametrize("method", ["summary", "predict", "plot"])
def test_a_signature_can_be_read_although_its_types_are_imported_late(method):
    result = bayesbook.exact("beta-bernoulli")
    assert inspect.signature(getattr(result, method)).return_annotation
