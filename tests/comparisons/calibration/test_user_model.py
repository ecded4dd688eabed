"""Calibration of a user's own model, from the model itself or from their `simulate`."""

import json
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pymc as pm
import pytest
from scipy import stats

import bayesbook
from bayesbook.api import calibrating
from bayesbook.comparisons.calibration.judgement import RankJudgement
from bayesbook.comparisons.calibration.simulation import Experiment, ModelSimulator, stream
from bayesbook.comparisons.calibration.source import Source

FILE = """
import numpy as np
import pymc as pm

with pm.Model(coords={"site": ["a", "b"]}) as model:
    mu = pm.Normal("mu", 0, 3, dims="site")
    pm.Normal("y", mu, 9.0, observed=np.ones((5, 2)))
"""
SIMULATE = """
from noise import draw

def simulate(rng):
    mu = rng.normal(0, 3, 2)
    return {"mu": mu, "y": mu + draw(rng)}
"""


def calibrate(model, threads=1, **options):
    with ThreadPoolExecutor(threads) as executor:
        return bayesbook.calibrate(model, executor=executor, **options)


def sites():
    exec(FILE, names := {})
    return names["model"]


def with_noise(sd):
    def simulate(rng):
        mu = rng.normal(0, 3, 2)
        return {"mu": mu, "y": rng.normal(mu, sd, (5, 2))}

    return simulate


def test_each_rank_is_where_the_exact_posterior_puts_the_truth():
    model = sites()
    before = dict(model.named_vars), dict(model.rvs_to_values)
    result = calibrate(model, runs=100)
    assert (model.named_vars, model.rvs_to_values) == before
    assert list(result.summary().index) == ["mu[a]", "mu[b]", "log-likelihood"]
    source, precision = Source(model, None), 1 / 9 + 5 / 81
    made = [source(stream(0, run)) for run in range(100)]
    z = [(m["mu"][1] - m["y"][:, 1].sum() / 81 / precision) * precision**0.5 for m in made]
    independent = stats.binom(39, stats.norm.cdf(z))
    errors = result.judgement.ranks["mu[b]"] - independent.mean()
    assert 55 < (errors**2 / independent.var()).sum() < 160  # χ²(100)


def test_only_a_simulator_catches_a_variance_used_as_an_sd():
    alone = calibrate(sites(), runs=100)
    assert alone.verdict == "agree"
    assert alone.reason.endswith("tests the sampler on it, not its code")
    assert calibrate(sites(), runs=100, simulate=with_noise(9)).verdict == "agree"
    assert calibrate(sites(), runs=200, simulate=with_noise(3)).verdict == "disagree"


def test_a_file_and_its_neighbour_reach_a_worker_process(run, tmp_path, monkeypatch):
    monkeypatch.setenv("LOKY_MAX_CPU_COUNT", "1")
    (tmp_path / "a").mkdir()
    (tmp_path / "a/sites.py").write_text(FILE + SIMULATE)
    (tmp_path / "a/noise.py").write_text("def draw(rng): return rng.normal(0, 9, (5, 2))")
    done = run("calibrate", "a/sites.py", "--runs", 60)
    assert done.exit_code == 0
    assert "function simulate in sites.py" in done.stderr
    files = {path.suffix: path for path in (tmp_path / "results").iterdir()}
    assert files.keys() == {".json", ".nc", ".png"}
    facts = json.loads(files[".json"].read_text())
    assert (facts["scenario"], facts["n"], facts["simulator"]) == ("sites", 10, "simulate")
    same = calibrate(sites(), threads=2, runs=60, simulate=with_noise(9))
    assert facts["quantities"] == same.to_dict()["quantities"]


def test_an_interrupted_calibration_resumes(tmp_path):
    def interrupt(done, total):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        calibrate(sites(), runs=40, checkpoint=tmp_path, advance=interrupt)
    assert calibrate(sites(), runs=40, checkpoint=tmp_path).resumed >= 20


def test_a_potential_on_one_count_in_a_container_follows_the_simulator():
    with pm.Model() as model:
        rate = pm.Exponential("rate", 0.1)
        pm.Potential("likelihood", pm.Data("count", 3) * pm.math.log(rate) - rate)

    def simulate(rng):
        return {"rate": (rate := rng.exponential(10)), "count": rng.poisson(rate)}

    def signed(rng):
        return simulate(rng) | {"rate": -1.0}

    assert calibrate(model, runs=60, simulate=simulate).verdict == "agree"
    assert model["count"].get_value() == 3
    assert calibrate(model, runs=20, simulate=signed).verdict == "disagree"


@pytest.mark.long
def test_a_discrete_unknown_ranks_uniformly_despite_its_ties():
    with pm.Model() as model:
        pm.Normal("y", pm.Categorical("k", [0.5, 0.3, 0.2]), 1, observed=0)
    assert calibrate(model, threads=2, runs=50).verdict == "agree"


def normal_mean(prior=pm.Normal, **options):
    with pm.Model() as model:
        pm.Normal("y", prior("mu", **options), observed=[1.0, 2])
    return model


def with_term(term):
    with pm.Model() as model:
        term(pm.Normal("mu"))
    return model


def unseeded(mu, rng, size):
    return np.random.default_rng().normal(mu, size=size)


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (lambda: normal_mean(pm.Flat), "mu has a flat prior"),
        (lambda: with_term(lambda mu: pm.Potential("p", mu)), "Potential p.*simulate"),
        (lambda: with_term(lambda mu: None), "no observed variable"),
        (
            lambda: with_term(lambda mu: pm.CustomDist("y", mu, logp=pm.math.minimum, observed=1)),
            "y cannot be drawn.*`random` or `dist`",
        ),
        (
            lambda: with_term(lambda mu: pm.CustomDist("y", mu, random=unseeded, observed=1)),
            "from one seed differ in y",
        ),
        (
            lambda: normal_mean(
                shape=2, transform=pm.distributions.transforms.ZeroSumTransform([-1])
            ),
            "transform of mu imposes a constraint",
        ),
    ],
)
def test_what_cannot_be_simulated_is_refused(model, message):
    with pytest.raises(bayesbook.InputError, match=message):
        calibrate(model)


@pytest.mark.parametrize(
    ("simulate", "message"),
    [
        (lambda rng: {"mu": 0}, "no value for y"),
        (lambda rng: {"y": [0, 0]}, "no value for mu"),
        (lambda rng: {"muu": 0, "y": [0, 0]}, "did you mean mu"),
        (lambda rng: {"mu": 0, "y": [0, 0, 0]}, r"y with shape \(3,\).*\(2,\)"),
        (lambda rng: {"mu": "low", "y": [0, 0]}, "'low' for mu"),
        (lambda rng: {"mu": None, "y": [0, 0]}, "NaN or None for mu"),
        (lambda rng: (0, [0, 0]), "returned a tuple"),
        (lambda rng: 1 / 0, r"test_user_model.py, line \d+: ZeroDivisionError"),
        (lambda n, seed: {}, "one argument"),
        (lambda rng: {"mu": np.random.default_rng().normal(), "y": [0, 0]}, "from one seed"),
    ],
)
def test_a_faulty_simulator_gets_one_message(simulate, message):
    with pytest.raises(bayesbook.InputError, match=message):
        calibrate(normal_mean(), simulate=simulate)


def test_a_simulator_that_fails_in_a_later_run_ends_the_calibration():
    def simulate(rng):
        values = with_noise(9)(rng)
        return values if values["mu"][0] < 5 else values["nothing"]

    with pytest.raises(bayesbook.InputError, match=r"simulate failed.*KeyError"):
        calibrate(sites(), runs=200, simulate=simulate)


@pytest.mark.parametrize("words", [["--prior", "mu=Normal(0, 1)"], ["--sigma", 0], ["a.csv"]])
def test_data_and_priors_are_refused_beside_a_model(run, words):
    done = run("calibrate", "model.py", *words)
    assert done.exit_code == 2
    assert "holds its data and priors" in done.stderr


def test_of_many_unknowns_the_worst_are_shown_and_the_rest_counted():
    labels = [f"a[{j}]" for j in range(200)]
    simulator = ModelSimulator("wide", b"", labels, {}, 1, None, "", is_own=False)
    records = (experiment := Experiment(simulator, 0)).records(200)
    records["ranks"], records["ess"] = np.random.default_rng(0).integers(40, size=(200, 201)), 99
    records["ranks"][:, 150] //= 2
    judgement = RankJudgement(experiment.quantities, records)
    result = calibrating.Calibration(calibrating._model(simulator, False), judgement, 0, 0, ())
    assert next(line for line in repr(result).splitlines() if "a[" in line).startswith("a[150]")
    assert "other 181 quantities, of which none failed" in repr(result)
    figure = result.plot()
    assert figure.axes[0].get_xlabel().endswith("a[150]")
    assert "worst 5 of 200" in figure.get_suptitle().replace("\n", " ")
