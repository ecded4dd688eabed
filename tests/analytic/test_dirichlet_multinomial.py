"""The chances of categories, against Pólya's urn and NumPy's Dirichlet."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx

import bayesbook
from bayesbook import InputError
from bayesbook.priors import Dirichlet

POLL = {"answer": ["red", "blue", "no idea"], "people": [7, 0, 4]}


def exact(prior=None, table=POLL, solve=bayesbook.exact, **inputs):
    inputs |= {"y": "answer", "counts": "people", "priors": prior and {"theta": prior}}
    return solve("dirichlet-multinomial", table, **inputs)


@given(st.lists(st.integers(0, 2)), st.lists(st.floats(1e-4, 100), min_size=3, max_size=3))
def test_the_evidence_and_next_chances_are_those_of_polyas_urn(more, alpha):
    y, urn, log_probability = [0, 1, 2, *more], np.array(alpha), 0
    for level in y:
        log_probability += np.log(urn[level] / urn.sum())
        urn[level] += 1
    result = bayesbook.exact("dirichlet-multinomial", y, priors={"theta": f"Dirichlet({alpha})"})
    assert result.log_evidence == approx(log_probability)
    assert [*result.to_dict()["chances"].values()] == approx(urn / urn.sum())
    assert result["theta[1]"].mean() == approx(urn[1] / urn.sum())


@pytest.mark.parametrize(
    "prior",
    [
        "Dirichlet([2, 3, 5])",
        "Dirichlet(2, 3, 5)",
        "Dirichlet({RED: 5, 'no idea': 3, blue: 2})",
        "Dirichlet(red=5, noidea=3, blue=2)",
        Dirichlet({"red": 5, "no idea": 3, "blue": 2}),
    ],
)
def test_a_prior_is_shown_by_name_and_reads_back(prior):
    first = exact(prior)
    assert first.priors == {"theta": "Dirichlet({'blue': 2, 'no idea': 3, 'red': 5})"}
    second = exact(table={"answer": ["blue"], "people": [6]}, prior_from=first.to_dict())
    assert str(second["theta[blue]"]) == "Beta(alpha=8, beta=19)"


@pytest.mark.parametrize(
    ("prior", "message"),
    [
        ("Beta(1, 1)", "share one prior, a Dirichlet"),
        ("Dirichlet([1, 2])", "one number for each of blue, no idea, red"),
        ("Dirichlet(red=1, bleu=1)", "did you mean blue"),
        ("Dirichlet([1, 0, 1])", "must be positive"),
        ("Known(0.5)", r"Known\(1/3\)"),
    ],
)
def test_a_prior_that_does_not_fit_is_refused(prior, message):
    with pytest.raises(InputError, match=message):
        exact(prior)


def test_a_dirichlet_is_no_prior_for_a_scalar():
    with pytest.raises(InputError, match="cannot be the prior of theta"):
        bayesbook.exact("beta-bernoulli", priors={"theta": "Dirichlet(1)"})


def test_equal_chances_can_be_a_candidate():
    candidates = [{"theta": "Known(1/3)"}, {"theta": "Jeffreys()"}]
    fair, _ = exact(solve=bayesbook.compare_priors, candidates=candidates).results.values()
    assert fair.log_evidence == approx(11 * np.log(1 / 3))


def test_each_group_has_every_level_and_its_own_predictions():
    result = exact(by=["A", "B", "B"], derive="gap=theta[A, red] - theta[B, red]")
    assert result["gap"].mean() == approx(8 / 10 - 1 / 7, abs=1e-3)
    table = result.predict().set_index(["group", "level"])
    assert table["exact_mean"]["B"].to_dict() == approx(
        {"blue": 1 / 7, "no idea": 5 / 7, "red": 1 / 7}
    )


def test_right_draws_that_pile_up_at_a_corner_agree_and_wrong_ones_do_not():
    result = exact("Dirichlet(0.022)", POLL | {"people": [0, 10, 0]})
    for extra, verdict in (0.022, "agree"), (0.03, "disagree"):
        draws = np.random.default_rng(0).dirichlet(np.array([10, 0, 0]) + extra, (4, 5000))
        assert bayesbook.check({"theta": draws}, result).verdict == verdict


@pytest.mark.long
def test_nuts_takes_a_small_concentration_on_a_level_never_seen():
    result = exact("Dirichlet(0.02)", solve=bayesbook.compare, draws=1500, groups=True)
    assert result.verdict == "agree", result.reason
    simulated = result.idata["posterior_predictive"]["y"].values
    assert np.bincount(simulated.ravel()) / simulated.size == approx([0, 4 / 11, 7 / 11], abs=0.02)
    assert np.exp(result.idata["log_likelihood"]["y"][..., 0]).mean() == approx(7 / 11, abs=0.02)
