"""Every planted bug passes R-hat and fails the verdict."""

import json
import re
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from scipy import stats

import bayesbook
from bayesbook.api import gallery
from bayesbook.comparisons import planted_bugs, sampling
from bayesbook.comparisons.planted_bugs import BUGS
from bayesbook.models.sampler.settings import Settings


@pytest.fixture(autouse=True)
def _in_threads(monkeypatch):
    monkeypatch.setattr(gallery, "this_machine", lambda runs: ThreadPoolExecutor(1))


# What each mistake must do to the posterior of its example, worked out by hand.
EFFECTS = {
    "variance-as-sd": ("mu", "sd", (100 / 4**2 + 1 / 100) ** -0.5),
    "rate-as-scale": ("rate", "mean", (2 + 15) / (2 + 6)),
    "swapped-beta": ("theta", "mean", (2 + 7) / 15),
    "column-broadcast": ("weights[x]", "mean", 0),
    "data-used-twice": ("mu", "sd", (200 / 2**2 + 1 / 100) ** -0.5),
    "observation-dropped": ("weights[x]", "sd", 0.5 / (5 / 19 * np.sqrt(570))),
    "missing-jacobian": ("rate", "mean", (2 + 15 - 1) / (0.5 + 6)),
    "binomial-on-flips": ("theta", "mean", (2 + 7) / (4 + 100)),
    "ignored-likelihood": ("mu", "sd", 10),
    "narrow-draws": ("mu", "sd", 0.95 * (100 / 2**2 + 1 / 100) ** -0.5),
    "mean-field": ("intercept", "sd", 0.5 / np.sqrt(20)),
}


@pytest.mark.parametrize("name", BUGS)
def test_a_bug_does_what_it_says_and_is_caught(name):
    (exhibit,) = gallery.exhibits([name], 0, None, lambda done, total: None)
    facts = exhibit.to_dict()
    assert facts["verdict"] == "disagree"
    assert facts["r_hat"] < 1.01
    assert facts["ess"] > 400
    kind, words = BUGS[name].cause
    assert any(each["kind"] == kind and re.search(words, each["text"]) for each in facts["causes"])
    label, statistic, value = EFFECTS[name]
    sampled = exhibit.comparison.judgement.summary[label]
    sds = 0.15 if name == "mean-field" else 0.035  # ADVI's own noise, or four of NUTS's errors
    assert sampled[statistic] == pytest.approx(value, abs=sds * sampled["sd"])


def test_the_same_route_without_a_bug_agrees():
    sound = planted_bugs.Bug("none", "gaussian-gaussian")
    draws = sound.sample(sound.problem(), Settings())
    assert bayesbook.check(draws, bayesbook.exact(sound.host)).verdict == "agree"


def test_a_binomial_on_single_flips_is_the_model_that_stands_for_it():
    problem = BUGS["binomial-on-flips"].problem()
    model = sampling.build(problem)
    ours = model.compile_fn(model.logp(jacobian=False), mode="FAST_COMPILE")
    gaps = [
        ours({"theta_logodds__": np.log(theta / (1 - theta))})
        - stats.binom(10, theta).logpmf(problem.data.y).sum()
        - stats.beta(2, 2).logpdf(theta)
        for theta in (0.1, 0.6)
    ]
    assert gaps[0] == pytest.approx(gaps[1])


def test_calibration_fails_two_bugs_and_needs_the_log_likelihood_for_one(run):
    done = run("bugs", "ignored-likelihood", "variance-as-sd", "--runs", 150, "--json")
    ignored, variance = (bug["calibration"] for bug in json.loads(done.stdout))
    assert (done.exit_code, ignored["verdict"], variance["verdict"]) == (0, "disagree", "disagree")
    assert not ignored["quantities"]["mu"]["alarms"]
    assert "fit the data too loosely" in ignored["reason"]
    assert "spread" in variance["quantities"]["mu"]["alarms"]


def test_the_command_shows_each_bug_beside_its_r_hat(run, tmp_path):
    done = run("bugs", "narrow-draws", "--out", "shown")
    row = next(line for line in done.stdout.splitlines() if line.startswith("narrow-draws "))
    assert float(row.split()[2]) < 1.01
    assert row.split()[-1] == "disagree"
    assert "the draws fit the posterior" in done.stdout
    assert (tmp_path / "shown" / "bug-narrow-draws.png").exists()


def test_a_misspelt_bug_gets_a_suggestion(run):
    done = run("bugs", "mean-feild")
    assert done.exit_code == 2
    assert "mean-field" in done.stderr
