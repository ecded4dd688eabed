import json

import pytest
from pytest import approx

from bayesbook import InputError, exact

TABLE = {
    "arm": list("ababcbcac"),
    "sex": list("fmmffmfmm"),
    "y": [1.0, 4, 2, 6, 9, 5, 7, 6, 11],
}
ONLY_ARM = {"y": "y", "x": "arm", "sigma": 1}


def stored(result):
    return json.loads(json.dumps(result.to_dict()))


def means(result):
    return {name: each["exact"]["mean"] for name, each in result.to_dict()["parameters"].items()}


@pytest.mark.parametrize("option", [{"intercept": False}, {"priors": {"Intercept": "Known(0)"}}])
def test_without_an_intercept_each_level_gets_its_group_mean(option):
    first = exact("linear-regression", TABLE, **ONLY_ARM, **option)
    assert means(first) == approx({"weights[arm_a]": 3, "weights[arm_b]": 5, "weights[arm_c]": 9})
    later = exact("linear-regression", {"arm": ["a"], "y": [7]}, y="y", prior_from=stored(first))
    assert later["weights[arm_a]"].mean() == approx(4)


def test_only_the_first_text_predictor_loses_its_baseline():
    columns = exact("linear-regression", TABLE, y="y", intercept=False).posed.rows.columns
    assert columns == ("arm_a", "arm_b", "arm_c", "sex_m")


def test_a_result_stored_with_a_baseline_and_no_intercept_keeps_it():
    old = stored(exact("linear-regression", TABLE, **ONLY_ARM))
    for key in ("without_baseline", "outcome", "flips"):
        del old["state"][key]
    old["state"]["priors"]["intercept"] = "Known(value=0)"
    batch = {"arm": ["b"], "y": [9]}
    later = exact("linear-regression", batch, y="y", intercept=False, prior_from=old)
    assert means(later) == approx({"weights[arm_b]": 6, "weights[arm_c]": 9})


def test_a_text_column_of_one_level_can_be_continued():
    table = {"site": ["a"] * 3, "y": [1, 2, 6]}
    first = stored(exact("linear-regression", table, y="y", sigma=1))
    later = exact("linear-regression", {"site": ["a"], "y": [7]}, y="y", prior_from=first)
    assert later["intercept"].mean() == approx(4)


@pytest.mark.parametrize(
    ("first", "heads"), [("TFF", 3), ("true,false,false", 3), ("HTT", 1), ("TTT", 0)]
)
@pytest.mark.parametrize("batch", ["TT", ["T", "t"]])
def test_t_keeps_its_meaning_even_across_a_count(first, heads, batch):
    result = exact("beta-bernoulli", first)
    result = exact("beta-bernoulli", successes=0, trials=1, prior_from=stored(result))
    result = exact("beta-bernoulli", batch, prior_from=stored(result))
    assert result["theta"].mean() == approx((1 + heads) / 8)


@pytest.mark.parametrize(("first", "later"), [("TTT", "TF"), ("TF", "HT")])
def test_a_batch_that_changes_the_meaning_of_t_is_refused(first, later):
    with pytest.raises(InputError, match="'T' counted as"):
        exact("beta-bernoulli", later, prior_from=stored(exact("beta-bernoulli", first)))


def test_another_outcome_is_refused():
    table = {"x": [1, 2, 4, 3], "y": [2, 5, 9, 5], "z": [1, 0, 3, 1]}
    first = stored(exact("linear-regression", table, y="y", x="x", sigma=1))
    with pytest.raises(InputError, match="earlier outcome was 'y'"):
        exact("linear-regression", table, y="z", prior_from=first)
    del first["state"]["outcome"]
    with pytest.raises(InputError, match="'x' was a predictor"):
        exact("linear-regression", table, y="x", prior_from=first)


def test_outcomes_without_a_name_go_with_any_column():
    named = exact("gamma-poisson", {"calls": [1, 2]}, prior_from=exact("gamma-poisson", [4]))
    assert stored(exact("gamma-poisson", "3,1", prior_from=named))["state"]["outcome"] == "calls"
