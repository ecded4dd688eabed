"""Calibration of real models. Threads stand in for processes, so each model is compiled once."""

import json
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pymc as pm
import pytest
import xarray as xr
from scipy import stats

import bayesbook
from bayesbook.analytic.solvers import dispatch
from bayesbook.analytic.summaries import Flips
from bayesbook.api import calibrating
from bayesbook.comparisons.calibration import refitting
from bayesbook.comparisons.calibration.simulation import Experiment
from bayesbook.comparisons.scenarios import SCENARIOS
from bayesbook.models import beta_bernoulli

FLIPS = SCENARIOS["beta-bernoulli"]


@pytest.fixture(autouse=True)
def _in_threads(monkeypatch):
    monkeypatch.setattr(calibrating, "this_machine", lambda runs: ThreadPoolExecutor(1))


@pytest.mark.parametrize("name", SCENARIOS)
def test_every_scenario_passes(name):
    result = bayesbook.calibrate(name, runs=100)
    assert result.verdict == "agree", result.reason
    assert result.idata["sample_stats"]["ess"].min() >= refitting.WANTED_ESS


def test_each_rank_is_where_the_exact_posterior_puts_the_truth():
    result = bayesbook.calibrate("beta-bernoulli", runs=100, seed=3)
    experiment = Experiment(result.subject.simulator, 3)
    made = [experiment.simulator.draw(experiment.rng(run)) for run in range(100)]
    below = [dispatch.solve(p).marginals["theta"].cdf(truth["theta"][0]) for truth, p in made]
    ranks, independent = result.judgement.ranks["theta"], stats.binom(39, below)
    # Independent draws would make this χ²(100), and correlated ones would make it larger.
    chi_squared = ((ranks - independent.mean()) ** 2 / independent.var()).sum()
    assert 55 < chi_squared < 160


def test_a_chain_that_mixes_slowly_is_run_longer(monkeypatch):
    monkeypatch.setattr(refitting, "WANTED_ESS", 400)  # more than the first 312 draws are worth
    result = bayesbook.calibrate("beta-bernoulli", runs=3, seed=1)
    assert result.idata["sample_stats"]["ess"].min() >= 400


def test_a_model_that_changes_its_data_is_not_handed_the_right_ones():
    def swapped(priors, flips):
        return beta_bernoulli.model(priors, Flips(flips.tails, flips.heads))

    assert bayesbook.calibrate(replace(FLIPS, model=swapped), runs=60).verdict == "disagree"


def by_hand(container):
    def model(priors, flips):
        with pm.Model() as built:
            theta = pm.Beta("theta", 2, 2)
            pm.Binomial("flips", n=10, p=theta, observed=container(int(flips.heads)))
        return built

    return replace(FLIPS, model=model)


@pytest.mark.long
def test_data_under_any_name_and_type_are_swapped():
    scenario = by_hand(lambda heads: pm.Data("k", heads))
    assert bayesbook.calibrate(scenario, runs=60).verdict == "agree"


def test_data_held_as_constants_are_refused():
    with pytest.raises(bayesbook.InputError, match=r"as constants.*pm\.Data"):
        bayesbook.calibrate(by_hand(lambda heads: heads), runs=60)


def test_runs_that_fail_are_counted_aloud():
    # Counts may total at most 1e12, and about half of these data sets exceed that.
    result = bayesbook.calibrate(
        "gamma-poisson", runs=10, priors={"rate": "Gamma(1, 4e-12)"}, seed=1
    )
    facts = result.to_dict()
    assert result.verdict == "inconclusive"
    assert any("may total at most" in cause for cause in facts["troubles"])
    assert facts["runs"] - sum(facts["troubles"].values()) <= facts["ranked"] < facts["runs"] == 10


def test_a_file_lends_its_predictors_and_the_example_its_priors(run, tmp_path):
    (tmp_path / "a.csv").write_text("$dose/<b>$,y\n" + "".join(f"{i},{i % 3}\n" for i in range(7)))
    words = "a.csv", "--y", "y", "--prior", "intercept=Normal(3, 1)", "--runs", 60
    done = run("calibrate", "linear-regression", *words)
    assert done.exit_code == 0
    assert "for weights, sigma the built-in example's" in done.stderr
    assert "weights[$dose/<b>$]" in done.stdout
    files = {path.suffix: path for path in (tmp_path / "results").iterdir()}
    assert files.keys() == {".json", ".nc", ".png"}
    facts = json.loads(files[".json"].read_text())
    assert (facts["n"], facts["runs"], facts["known"]) == (7, 60, {"sigma": 0.5})
    assert facts["priors"]["intercept"] == "Normal(mu=3, sigma=1)"
    with xr.open_datatree(files[".nc"], engine="h5netcdf") as idata:
        assert idata["prior_sbc"]["pit"].shape == (1, 60, 3)


def test_json_alone_writes_nothing_and_a_short_run_is_inconclusive(run, tmp_path):
    done = run(
        "calibrate", "beta-bernoulli", "--successes", 1, "--trials", 9, "--runs", 5, "--json"
    )
    facts = json.loads(done.stdout)
    assert (done.exit_code, facts["verdict"], facts["n"]) == (3, "inconclusive", 9)
    assert facts["priors"] == {"theta": "Beta(alpha=1, beta=1)"}
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["gaussian-gaussian", "--prior", "mu=Flat()"], "mu=Flat() is improper"),
        (["linear-regression", "--prior", "weights=Flat()"], "is improper"),
        (["gamma-poisson", "--data", "1,2", "--prior", "rate=Jeffreys()"], "is improper"),
        (["beta-bernoulli", "--prior", "theta=Known(0.5)"], "nothing to rank"),
        (["beta-bernoulli", "--runs", "0"], "from 1 to 100,000"),
        (["beta-bernoulli", "--runs", "100001"], "from 1 to 100,000"),
        (["beta-bernoulli", "--target-accept", "2"], "between 0 and 1"),
        (["beta-bernoulli", "--prior-from", "a.json"], "not --prior-from"),
    ],
)
def test_bad_input_gets_one_message(run, words, message):
    done = run("calibrate", *words)
    assert done.exit_code == 2
    assert message in done.stderr


def test_the_result_shows_itself():
    result = bayesbook.calibrate("beta-bernoulli", runs=60)
    ranks = result.idata["sample_stats"]["rank"].sel(quantity="theta").values
    inside = np.mean((ranks >= 2) & (ranks <= 37))
    assert result.summary().loc["theta", "coverage90"] == inside
    assert f"{inside:.1%}" in repr(result)
    assert "truth ranks uniformly" in result._repr_html_()
    for panel in (panels := result.plot().axes):
        (band,) = panel.collections
        assert abs(panel.lines[-1].get_ydata()).max() < band.get_paths()[0].vertices[:, 1].max()
    assert len(panels) == 2
