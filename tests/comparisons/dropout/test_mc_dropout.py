import json
import runpy
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from arviz_base import from_dict
from pytest import approx

import bayesbook
from bayesbook.analytic.rows import Rows
from bayesbook.comparisons import mc_dropout
from bayesbook.comparisons.dropout import experiments, methods
from bayesbook.comparisons.dropout.experiments import power_of_n
from bayesbook.comparisons.mc_dropout import Contest, Plan

QUICK = {"hidden": 20, "steps": 1000, "passes": 200, "nuts": False}


def curved(n, seed=0):
    rng = np.random.default_rng(seed)
    a, b = rng.uniform(-2, 2, (2, n))
    return pd.DataFrame({"y": a**2 + b + 0.3 * rng.normal(size=n), "a": a, "b": b})


def rows(table):
    return Rows.of(table["y"], a=table["a"], b=table["b"])


@pytest.fixture(scope="module")
def result():
    return bayesbook.dropout(curved(300), y="y", test=curved(500, seed=1), **QUICK)


def test_the_network_learns_the_curve_that_the_line_misses(result):
    scores = result.summary()
    assert result.verdict == "agree"
    for name in ("mc-dropout", "exact-last-layer", "exact-gp"):
        assert scores.loc[name, "rmse"] == approx(0.3, abs=0.06)
        assert scores.loc[name, "log_likelihood"] == approx(-np.log(0.3 * 17.08**0.5), abs=0.2)
        assert scores.loc[name, "coverage95"] == approx(0.95, abs=0.04)
    assert scores.loc["exact-linear", "rmse"] > 1
    assert "weights" in result.idata["posterior"]


def test_the_differences_are_those_of_the_saved_rows(result):
    saved, found = result.predictions(), result.differences()
    gaps = saved.loc["mc-dropout", "log_density"] - saved.loc["exact-gp", "log_density"]
    row = found.loc["mc-dropout", "exact-gp", "log_likelihood"]
    assert (row["difference"], row["se"]) == approx((gaps.mean(), gaps.sem()))
    assert found.loc["exact-linear", "mc-dropout", "rmse"]["significant"]
    assert found.reset_index().to_dict("records") == result.to_dict()["differences"]


def test_the_output_ends_with_dropout_and_not_with_the_check(result):
    text, html, scores = repr(result), result._repr_html_(), result.to_dict()["methods"]
    assert text.endswith("about dropout on this table\n" + "\n".join(result.conclusions))
    assert text.index("do not judge dropout") < text.index("agree") < text.index("What was found")
    assert html.index("agree") < html.index("What was found")
    ours, exact = scores["mc-dropout"], scores["exact-gp"]
    assert f"is {ours['epistemic_sd']:.3g}, against {exact['epistemic_sd']:.3g} for the G" in text
    assert f"to {ours['sd_far_outside']:.3g}, which" in result.conclusions[-1]
    assert exact["sd_far_outside"] > 10 * exact["sd_at_training_rows"]


@pytest.mark.parametrize("limit", ["MOST_PROCESS_ROWS", "MOST_HELD_OUT"])
def test_past_a_limit_the_process_is_not_started(monkeypatch, limit):
    monkeypatch.setattr(mc_dropout, limit, 29)
    monkeypatch.delattr(mc_dropout, "GaussianProcess")
    found = bayesbook.dropout(curved(30), y="y", test=curved(30, seed=1), **QUICK)
    assert "exact-gp" not in found.summary().index
    assert "Left out exact-gp" in found.notes[0]
    assert "the exact last layer" in found.conclusions[-1]


def test_the_command_scores_own_passes_without_the_incomplete_row(run):
    test = curved(40, seed=1)
    passes = np.random.default_rng(0).normal(test["a"] ** 2 + test["b"], 0.1, (50, 40))
    test.loc[3, "a"] = passes[:, 3] = np.nan
    curved(30).to_csv("train.csv", index=False)
    test.to_csv("test.csv", index=False)
    np.save("passes.npy", passes)
    options = "--own-passes passes.npy --own-noise 0.3 --hidden 8 --steps 200 --no-nuts"
    done = run("dropout", "train.csv", "--y", "y", "--test", "test.csv", *options.split())
    facts = json.loads(Path("results/dropout.json").read_text())
    rmse = np.sqrt(((test["y"] - passes.mean(axis=0)) ** 2).mean())
    assert (done.exit_code, facts["methods"]["own-network"]["rmse"]) == (0, approx(rmse, rel=1e-5))
    assert "own-network − exact-gp" in done.stdout
    assert "your network predicts" in done.stdout


def test_own_passes_may_be_of_the_seeded_fifth():
    table = curved(100)
    earlier = bayesbook.dropout(table, y="y", **QUICK)
    held = table.iloc[earlier.test_rows]
    passes = np.random.default_rng(0).normal(held["y"] + 0.2, 0.01, (30, 20))
    found = bayesbook.dropout(table, y="y", own_passes=passes, **QUICK)
    assert found.summary().loc["own-network", "rmse"] == approx(0.2, abs=0.003)
    assert "must not have been trained" in found.notes[0]
    assert found.to_dict()["digest"] != earlier.to_dict()["digest"]  # so neither overwrites


def test_scores_follow_the_units_and_ignore_a_constant_column(result):
    train, test = (
        np.c_[1e6 + table["a"], 1e-9 * table["b"], np.full(len(table), 7)]
        for table in (curved(300), curved(500, seed=1))
    )
    outcomes, held = 1e12 * curved(300)["y"].values, 1e12 * curved(500, seed=1)["y"].values
    other = bayesbook.dropout(y=outcomes, x=train, test=(test, held), **QUICK)
    before, after = result.summary(), other.summary()
    # Rounding the inputs differently sends training along a slightly different path.
    for name in ("rmse", "crps", "width95"):
        assert after[name].values == approx(1e12 * before[name].values, rel=0.05)
    shifted = before["log_likelihood"].values - np.log(1e12)
    assert after["log_likelihood"].values == approx(shifted, abs=0.05)
    assert "constant" in " ".join(other.notes)


def test_test_rows_never_reach_the_choices(result):
    contest = Contest(rows(curved(300)), rows(5 * curved(20, seed=2)), result.contest.plan)
    contest.run_dropout()
    assert contest.network.settings == result.contest.network.settings
    assert np.array_equal(contest.network.layers[0], result.contest.network.layers[0])


def test_a_result_displays_and_keeps_names_as_text():
    name = "<b>$x^$[red]"
    found = bayesbook.dropout(curved(12).rename(columns={"y": name}), y=name, **QUICK)
    assert f"{name}: 10 training rows, 2 test rows" in repr(found)
    assert "&lt;b&gt;" in found._repr_html_()
    assert found.best is None  # two rows settle nothing
    assert name in found.plot().axes[2].get_xlabel()


def test_the_command_saves_the_forecasts_behind_its_scores(run):
    curved(100).to_csv("data.csv", index=False)
    quick = "--hidden", 8, "--hidden", 4, "--rate", 0.1, "--steps", 200, "--no-nuts"
    done = run("dropout", "data.csv", "--y", "y", *quick, "--json", "--out", "out")
    facts, saved = json.loads(done.stdout), pd.read_csv("out/dropout-predictions.csv")
    assert (done.exit_code, facts["n"], facts["n_test"]) == (0, 80, 20)
    assert "Tuning and training" in done.stderr
    assert [facts["methods"]["mc-dropout"][key] for key in ("hidden", "rate")] == [[8, 4], 0.1]
    assert saved["y"].values == approx(curved(100)["y"].values[saved["row"] - 1])
    for name, part in saved.groupby("method"):
        rmse = np.sqrt(np.mean((part["y"] - part["mean"]) ** 2))
        assert facts["methods"][name]["rmse"] == approx(rmse)
    assert Path("out/dropout-calibration.png").stat().st_size


@pytest.mark.parametrize(
    ("train", "test", "options", "message"),
    [
        (curved(11), None, [], "10 rows to train on and 2 to test on, got 11"),
        (curved(9), curved(9), [], "at least 10 training rows, got 9"),
        (curved(30), curved(9).rename(columns={"b": "c"}), [], "'b'"),
        (curved(30), curved(9).assign(b=1e20), [], "a test value of b lies"),
        (curved(30).assign(y=3), None, [], "nothing to predict"),
        (curved(30).assign(a=1, b=2), None, [], "a predictor that varies"),
        (curved(30), None, ["--rate", 5], "5% is 0.05"),
        (curved(30), None, ["--rate", "nan"], "got nan"),
        (curved(30), None, ["--own-noise", 1], "give both"),
        (curved(30), None, ["--own-passes", "absent.npy"], "cannot read absent.npy"),
        (curved(30), None, ["--hidden", 0], "from 1 to 512"),
        (curved(30), None, ["--passes", 10**9], "passes must be"),
        (curved(30), None, ["--nuts", "--hidden", 500, "--hidden", 500], "leave out --nuts"),
    ],
)
def test_bad_input_gets_one_message(run, train, test, options, message):
    train.to_csv("train.csv", index=False)
    if test is not None:
        test.to_csv("test.csv", index=False)
        options = ["--test", "test.csv"]
    done = run("dropout", "train.csv", "--y", "y", *options)
    assert (done.exit_code, done.stdout) == (2, "")
    assert message in done.stderr


def test_the_script_is_the_command(monkeypatch, capsys):
    monkeypatch.setattr(sys, "argv", ["mc_dropout.py", "--rate", "0.1", "--json"])
    with pytest.raises(SystemExit, match="2"):
        runpy.run_path(Path(__file__).parents[3] / "comparisons/mc_dropout.py", run_name="__main__")
    assert "give a FILE" in capsys.readouterr().err


def test_the_experiments_show_the_known_trends(run, monkeypatch):
    monkeypatch.setattr(experiments, "TEST_ROWS", 251)
    monkeypatch.setattr(experiments, "SIZES", (30, 300, 3000))
    done = run("dropout", "--steps", 500, "--passes", 200, "--no-nuts")
    facts = json.loads(Path("results/dropout.json").read_text())
    found = facts["experiments"]
    assert (done.exit_code, facts["verdict"]) == (0, "agree")
    assert all(each["finding"] in done.stdout for each in found.values())
    assert done.stdout.endswith(facts["conclusions"][-1] + "\n")
    assert all(row["gain_se"] > 0 for row in found["rate"]["table"][1:])
    assert [row["exact_gp"] is None for row in found["sample-size"]["table"]] == [0, 0, 1]
    assert len(list(Path("results").glob("dropout-*.png"))) == 4
    assert "surest at x = 12.5" in found["extrapolation"]["finding"]
    assert found["extrapolation"]["finding"].endswith("on a line at 0.")
    assert power_of_n(found["sample-size"]["table"], "exact_linear") == approx(-0.5, abs=0.1)
    assert power_of_n(found["sample-size"]["table"], "dropout_fixed") == approx(0, abs=0.1)
    widths = [row["epistemic_sd"] for row in found["rate"]["table"][1:]]
    assert widths == sorted(widths)


@pytest.mark.long
def test_nuts_on_the_network_matches_importance_sampling():
    """With one unit and ten noisy rows, weighting draws of the prior gives the posterior."""
    rng, x = np.random.default_rng(0), np.linspace(-1, 1, 10)
    train, test = Rows.of(x + rng.normal(size=10), x=x), Rows.of([0, 0], x=[-2, 1])
    contest = Contest(train, test, Plan(hidden=(1,), steps=100, passes=100)).run()
    found, scale = contest.forecasts["nuts-network"], contest.units.scales[0]

    w, b, v, c = rng.normal(0, 1 / contest.network.settings.length_scale, (4, 400_000))
    sigma = abs(rng.normal(size=400_000))
    seen, new = (v * np.maximum(w * r.x + b, 0) + c for r in (contest.train, contest.test))
    log_weights = (
        -10 * np.log(sigma) - (((seen - contest.train.y[:, None]) / sigma) ** 2).sum(0) / 2
    )
    weights = np.exp(log_weights - log_weights.max())
    mean = np.average(new, axis=1, weights=weights)
    sd = np.sqrt(np.average((new - mean[:, None]) ** 2, axis=1, weights=weights))
    # Four standard errors, at about 500 effective draws.
    assert np.all(abs((found.mean - train.y.mean()) / scale - mean) < 0.18 * sd)
    assert found.epistemic_sd / scale == approx(sd, rel=0.2)


@pytest.mark.parametrize(("apart", "converged"), [(0, True), (1, False)])
def test_convergence_is_judged_on_predictions_and_not_on_weights(apart, converged):
    rng, sizes = np.random.default_rng(0), np.array([1, 2, 4, 8]).reshape(4, 1, 1, 1)
    posterior = {  # each chain scales the unit differently, which leaves f as it is
        "weights0": sizes * np.ones((4, 1000, 1, 1)),
        "biases0": np.zeros((4, 1000, 1)),
        "weights1": rng.normal(size=(4, 1000, 1, 1)) / sizes,
        "biases1": rng.normal(apart * sizes[..., 0], size=(4, 1000, 1)),
        "sigma": rng.uniform(size=(4, 1000)),
    }
    idata = from_dict({"posterior": posterior, "sample_stats": {"diverging": np.zeros((4, 1000))}})
    assert methods.convergence(idata, 1, np.ones((3, 1)))["converged"] is converged


@pytest.mark.long
def test_defaults_beat_the_published_result_on_a_yacht_split(shared):
    table = pd.read_csv(shared / "uci/yacht.csv")
    known = json.loads((shared / "uci/yacht.json").read_text())
    parts = table.drop(index=known["test_rows"][0]), table.loc[known["test_rows"][0]]
    contest = Contest(*(Rows.of(**part) for part in parts), Plan())
    for forecast in (contest.run_dropout(), contest.run_process()):
        assert forecast.scores()["log_likelihood"] > known["published_log_likelihood"][0]
