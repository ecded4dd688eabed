"""Scenarios that a user declares: what is derived for them, and what is not assumed of them."""

import json
from dataclasses import dataclass, replace

import numpy as np
import pymc as pm
import pytest
from pytest import approx
from scipy import stats

import bayesbook
from bayesbook import POSITIVE, InputError, Scenario, Unknown, register
from bayesbook.analytic.rows import Rows
from bayesbook.analytic.unknowns import each_row
from bayesbook.models.variables import observed, unknown, unknowns
from bayesbook.priors import Gamma, Jeffreys, Normal, Prior

Y = np.array([0.3, -1.2, 0.7, 2.5, -0.4, 1.1])
TABLE = {"a": [0.5, 1, 1.5, 2, 3, 4], "b": [1, 0, 0, 1, 1, 0], "y": [1, 0, 2, 4, 6, 7]}


@pytest.mark.parametrize("name", ["variance", "precision", "sigma"])
def test_an_unknown_is_not_the_noise_for_its_name(name):
    scenario = Scenario(
        name="spread",
        unknowns=[Unknown(name, "InverseGamma(3, 2)", POSITIVE)],
        observation=lambda values, x: stats.norm(0, values[name] ** 0.5),
        likelihood=lambda values, x: pm.Normal.dist(0, values[name] ** 0.5),
        example=Y,
    )
    found = bayesbook.exact(scenario, priors={name: "InverseGamma(4, 1)"})[name]
    assert found.mean() == approx(stats.invgamma.mean(4 + len(Y) / 2, scale=1 + Y @ Y / 2))


def test_the_unknown_declared_as_the_noise_takes_the_noises_names():
    scenario = Scenario(
        name="spread",
        unknowns=[Unknown("tau", "HalfNormal(1)", role="noise")],
        observation=lambda values, x: stats.norm(0, values["tau"]),
        likelihood=lambda values, x: pm.Normal.dist(0, values["tau"]),
        example=Y,
    )
    result = bayesbook.compare(scenario, priors={"variance": "InverseGamma(4, 1)"})
    median = stats.invgamma.median(4 + len(Y) / 2, scale=1 + Y @ Y / 2)
    assert result.exact["tau"].ppf(0.5) == approx(median**0.5)
    assert result.verdict == "agree"


@dataclass(frozen=True)
class Waits:
    total: float
    n: float


def waits_model(priors, waits):
    with pm.Model() as built:
        total, n = observed(waits, "total", "n")
        pm.Gamma("waits", alpha=n, beta=unknown("rate", priors), observed=total)
    return built


WAITS = Scenario(
    name="waits",
    outcome="real",
    unknowns=lambda rows: [Unknown("rate", Jeffreys(), POSITIVE, jeffreys=Jeffreys())],
    summarise=lambda rows: Waits(rows.y.sum(), len(rows)),
    log_likelihood=lambda values, w: w.n * np.log(values["rate"]) - values["rate"] * w.total,
    observation=lambda values, x: stats.expon(scale=1 / each_row(values["rate"], x)),
    model=waits_model,
    example=lambda: Rows.of([0.3, 1.2, 0.7, 2.5]),
    example_priors={"rate": Gamma(2, 1)},
)


def test_a_summary_whose_fields_add_up_is_saved_and_pooled():
    stored = json.loads(json.dumps(bayesbook.exact(WAITS, [1.0, 2.5]).to_dict()))
    assert bayesbook.exact(WAITS, [0.5], prior_from=stored)["rate"].mean() == approx(3 / 4)


def test_a_summary_whose_fields_do_not_add_up_is_pooled_from_its_rows_or_not_at_all():
    by_mean = replace(
        WAITS,
        summarise=lambda rows: {"mean": rows.y.mean(), "n": len(rows)},
        log_likelihood=lambda v, w: w["n"] * (np.log(v["rate"]) - v["rate"] * w["mean"]),
    )
    first = bayesbook.exact(by_mean, [1.0, 2.5])
    assert bayesbook.exact(by_mean, [0.5], prior_from=first)["rate"].mean() == approx(3 / 4)
    with pytest.raises(InputError, match="keep_rows="):
        bayesbook.exact(by_mean, [0.5], prior_from=first.to_dict())


@pytest.mark.long
def test_weights_declared_whole_or_one_by_one_give_one_answer_and_a_figure():
    whole = Scenario(
        name="counts",
        outcome="counts",
        unknowns=[
            Unknown("weights", "Normal(0, 1)", role="weights"),
            Unknown("base", "Normal(0, 1)"),
        ],
        observation=lambda v, x: stats.poisson(np.exp(v["base"] + x @ v["weights"])),
        likelihood=lambda v, x: pm.Poisson.dist(pm.math.exp(v["base"] + x @ v["weights"])),
        example=TABLE,
    )

    def model(priors, rows):
        with pm.Model() as built:
            x, y = observed(rows, "x", "y")
            eta = x @ unknowns("weights", priors, dim="column") + unknown("base", priors)
            pm.Poisson("counts", pm.math.exp(eta), observed=y)
        return built

    labels = "weights[a]", "weights[b]", "base"
    one_by_one = replace(
        whole,
        unknowns=lambda rows: [Unknown(label, Normal(0, 1)) for label in labels],
        observation=lambda v, x: stats.poisson(np.exp(v["base"] + x @ [v[k] for k in labels[:2]])),
        model=model,
    )
    results = [bayesbook.compare(each) for each in (whole, one_by_one)]
    assert all(results)
    assert results[0].exact.summary().values == approx(results[1].exact.summary().values)
    assert [each.plot().axes[0].get_xlabel()[:2] for each in results] == ["a,", "a,"]


def test_nothing_built_in_is_replaced():
    with pytest.raises(InputError, match="built-in scenario"):
        register(replace(WAITS, name="Gamma_Poisson"))
    with pytest.raises(InputError, match="built-in family"):
        type("gamma", (Prior,), {})
    assert (
        bayesbook.exact("gamma-poisson", priors={"rate": "gamma(2, 1)"}).reference == "closed-form"
    )
