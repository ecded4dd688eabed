"""Files that commit 2dffbdc wrote open whole. Never regenerate those in `format_1/`."""

import json
from pathlib import Path

import arviz as az
import pandas as pd
import pytest
from pytest import approx

import bayesbook

FOLDER = Path(__file__).with_name("format_1")
FIRST = pd.read_csv(FOLDER / "first.csv")
LATER = pd.DataFrame({"x": [8, 9], "site": ["c", "b"], "y": [17.0, 19.5]})
MEASURED = [4.1, 5.3, 4.8, 5.0, 4.4, 5.6]


@pytest.mark.parametrize(
    ("file", "scenario", "later", "whole"),
    [
        ("coins.json", "coin-bias", "TH", "HHTTH"),
        ("counts.json", "gamma-poisson", [5], [3, 0, 2, 5]),
        ("mean.json", "gaussian-gaussian", [4.9], [*MEASURED, 4.9]),
        ("regression.json", "linear-regression", LATER, pd.concat([FIRST, LATER])),
    ],
)
def test_a_stored_result_continues_to_the_answer_of_all_the_data(file, scenario, later, whole):
    column = {"y": "y"} if later is LATER else {}
    continued = bayesbook.exact(scenario, later, prior_from=FOLDER / file, **column)
    expected = bayesbook.exact(scenario, whole, **column)
    pd.testing.assert_frame_equal(continued.summary(), expected.summary(), rtol=1e-9)


def test_a_stored_result_without_an_intercept_keeps_its_baseline():
    continued = bayesbook.exact(
        "linear-regression", LATER, y="y", prior_from=FOLDER / "no-intercept.json"
    )
    coded = pd.get_dummies(pd.concat([FIRST, LATER]), drop_first=True, dtype=float)
    priors = {"precision": "Gamma(2, 1)", "weights": "Normal(0, 5)"}
    expected = bayesbook.exact("linear-regression", coded, y="y", intercept=False, priors=priors)
    pd.testing.assert_frame_equal(continued.summary(), expected.summary(), rtol=1e-7)


def test_a_stored_trace_opens_whole_and_gives_its_stored_summary():
    stored, trace = json.loads((FOLDER / "mean.json").read_text()), FOLDER / "mean.nc"
    assert az.from_netcdf(trace).attrs["verdict"] == stored["verdict"]
    found = bayesbook.check(trace, bayesbook.exact("gaussian-gaussian", MEASURED)).to_dict()
    assert found["sampling"]["divergences"] == stored["sampling"]["divergences"]
    for label, routes in stored["parameters"].items():
        # A stored ess_tail is at the 11% and 89% quantiles, and a new one at the interval's ends.
        tail_ess = az.ess(az.from_netcdf(trace), method="tail", prob=0.025)[label].item()
        expected = routes["sampled"] | {"ess_tail": tail_ess}
        assert found["parameters"][label]["sampled"] == approx(expected)
        assert found["parameters"][label]["exact"] == approx(routes["exact"])


def test_a_new_result_has_every_key_of_a_stored_one():
    stored = json.loads((FOLDER / "regression.json").read_text())
    assert stored.keys() <= bayesbook.exact("linear-regression", FIRST, y="y").to_dict().keys()
