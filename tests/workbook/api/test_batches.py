"""No batch is counted twice, and equal batches that could be chance are not refused."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from pytest import approx

import bayesbook

RNG = np.random.default_rng(0)
TABLE = pd.DataFrame({"x": RNG.normal(size=30), "y": RNG.normal(size=30)})


def regress(data, **options):
    return bayesbook.exact("linear-regression", data, y="y", **options)


@pytest.mark.parametrize(
    "again",
    [TABLE[:10], TABLE[:10][::-1], TABLE[:25], TABLE[10:20], TABLE[::-1], TABLE[15:]],
    ids=["the same", "sorted anew", "grown", "the second batch", "newest first", "overlapping"],
)
def test_rows_that_were_counted_are_refused(again):
    stored = regress(TABLE[10:20], prior_from=regress(TABLE[:10])).to_dict()
    with pytest.raises(bayesbook.InputError, match="already counted"):
        regress(again, prior_from=stored)
    assert len(regress(TABLE[20:], prior_from=stored).to_dict()["state"]["batches"]) == 3


def test_a_coin_can_be_updated_one_flip_at_a_time():
    result = None
    for flip in "HHHTH":
        result = bayesbook.exact("beta-bernoulli", flip, prior_from=result)
    assert str(result["theta"]) == "Beta(alpha=5, beta=2)"


@pytest.mark.parametrize(
    "batch", [["more.csv"], ["--data", "TH"], ["--successes", 1, "--trials", 2]]
)
def test_repeating_a_command_that_replaces_its_own_prior_is_refused(run, batch):
    Path("more.csv").write_text("toss\n0\n1\n")
    run("exact", "beta-bernoulli", "--data", "HHH", "--out", "out")
    saved = Path("out/beta-bernoulli-exact.json")
    again = "exact", "beta-bernoulli", *batch, "--out", "out", "--prior-from", saved
    assert [run(*again).exit_code for _ in range(2)] == [0, 2]
    assert json.loads(saved.read_text())["posterior"] == {"theta": "Beta(alpha=5, beta=2)"}


def test_a_result_names_its_data_but_neither_their_folder_nor_their_rows(tmp_path):
    classes = TABLE.assign(y=TABLE["y"] > 0).astype(float)
    classes.to_csv(tmp_path / "trial.csv", index=False)
    facts = bayesbook.exact("logistic-regression", tmp_path / "trial.csv", y="y").to_dict()
    assert (facts["data"]["file"], facts["data"]["outcome"]) == ("trial.csv", "y")
    assert facts["state"] is None
    assert str(tmp_path) not in json.dumps(facts)


def test_kept_rows_carry_forward_a_scenario_without_sufficient_statistics():
    classes, options = TABLE.assign(y=TABLE["y"] > 0), {"y": "y", "intercept": False}
    first = bayesbook.exact("logistic-regression", classes[:12], keep_rows=True, **options)
    whole = bayesbook.exact("logistic-regression", classes, priors=first.priors, **options)
    for start in (first, json.loads(json.dumps(first.to_dict()))):
        second = bayesbook.exact("logistic-regression", classes[12:], y="y", prior_from=start)
        assert second["weights[x]"].mean() == approx(whole["weights[x]"].mean())
        assert first.log_evidence + second.log_evidence == approx(whole.log_evidence)
    with pytest.raises(bayesbook.InputError, match="keep_rows="):
        bayesbook.exact("logistic-regression", classes[:5], y="y", prior_from=second.to_dict())
