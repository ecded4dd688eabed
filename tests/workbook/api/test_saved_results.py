"""A saved posterior as the next prior: two batches must equal one."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from pytest import approx

import bayesbook

RNG = np.random.default_rng(0)
TABLE = pd.DataFrame(
    {"x": RNG.normal(1e4, 1, 20), "site": list("abc") * 3 + list("bc") * 5 + ["b"]}
)
TABLE["real"] = TABLE["x"] + RNG.normal(size=20)
TABLE["flip"], TABLE["count"] = RNG.integers(0, 2, 20), RNG.poisson(3, 20)
CONJUGATE = {"intercept": "ConjugateNormal(0, 9)", "weights": "ConjugateNormal(0, 2)"}


@pytest.mark.parametrize(
    ("scenario", "columns", "priors"),
    [
        ("coin-bias", {"y": "flip"}, {}),
        ("beta-bernoulli", {"y": "flip"}, {"theta": "Beta(2, 3)"}),
        ("gamma-poisson", {"y": "count"}, {"rate": "LogNormal(1, 1)"}),
        ("gaussian-gaussian", {"y": "real"}, {}),
        ("linear-regression", {"y": "real", "x": ["x", "site"]}, {}),
        (
            "linear-regression",
            {"y": "real", "x": ["x"]},
            CONJUGATE | {"variance": "InverseGamma(2, 1)"},
        ),
    ],
)
def test_two_batches_equal_one(scenario, columns, priors):
    whole = bayesbook.exact(scenario, TABLE, priors=priors, **columns)
    first = bayesbook.exact(scenario, TABLE[:9], priors=priors, **columns)
    stored = json.loads(json.dumps(first.to_dict(), sort_keys=True))
    second = bayesbook.exact(scenario, TABLE[9:], y=columns["y"], prior_from=stored)
    pd.testing.assert_frame_equal(second.summary(), whole.summary(), rtol=1e-7)
    assert first.posterior.log_evidence + second.log_evidence == approx(
        whole.posterior.log_evidence
    )
    assert second.to_dict()["n"] == 11


FORMAT_1 = """{"format": 1, "scenario": "beta-bernoulli", "state": {
    "priors": {"theta": "Beta(alpha=2, beta=2)"}, "summary": "Flips", "predictors": [],
    "data": {"heads": 7.0, "tails": 3.0, "log_orderings": 0.0}}}"""


def test_format_1_opens_and_nuts_follows_it(run):
    Path("first.json").write_text(FORMAT_1)
    done = run("compare", "beta-bernoulli", "--data", "HH", "--prior-from", "first.json", "--json")
    result = json.loads(done.stdout)
    assert result["priors"] == {"theta": "Beta(alpha=9, beta=5)"}
    assert result["log_evidence"] == approx(np.log(9 / 14 * 10 / 15))
    assert result["verdict"] == "agree"


@pytest.mark.parametrize(
    ("text", "options", "words"),
    [
        (FORMAT_1[:80], [], "damaged"),
        (FORMAT_1.replace("7.0", "-7"), [], "damaged"),
        (FORMAT_1.replace('"format": 1', '"format": 2'), [], "upgrade"),
        (FORMAT_1.replace("beta-bernoulli", "coin-bias"), [], "result of coin-bias"),
        (FORMAT_1, ["--prior", "theta=Beta(1, 1)"], "already fixes"),
    ],
    ids=["cut", "negative", "newer", "other scenario", "second prior"],
)
def test_a_bad_saved_result_is_refused(run, text, options, words):
    Path("first.json").write_text(text)
    done = run("exact", "beta-bernoulli", "--data", "HH", "--prior-from", "first.json", *options)
    assert done.exit_code == 2
    assert words in done.stderr
