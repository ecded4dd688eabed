"""Draws with only positions are judged in one order, and never agree in another."""

import json

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from scipy import stats

from bayesbook import InputError, check, exact, targets

# The reference sorts these as a2, a10, B1, c.
COUNTS = {"c": 5, "a10": 20, "B1": 35, "a2": 50}
ORDERS = {
    "reference": ["a2", "a10", "B1", "c"],
    "appearance": ["c", "a10", "B1", "a2"],
    "text": ["B1", "a10", "a2", "c"],
    "caseless": ["a10", "a2", "B1", "c"],
}


def solve_groups(counts=COUNTS):
    table = {"site": [*counts], "k": [*counts.values()], "n": [60] * len(counts)}
    priors = {"theta": "Beta(1, 1)"}
    return exact("beta-bernoulli", table, y="k", trials="n", by="site", priors=priors)


def draw_rates(labels, counts=COUNTS):
    """Return draws (chain, draw, group) of the conjugate posterior, from NumPy."""
    successes = np.array([counts[label] for label in labels])
    return np.random.default_rng(0).beta(1 + successes, 61 - successes, (2, 1000, len(labels)))


@pytest.mark.parametrize("convention", ["appearance", "text", "caseless"])
def test_groups_in_another_convention_are_inconclusive_until_declared(convention):
    reference, theta = solve_groups(), draw_rates(ORDERS[convention])
    for draws in {"theta": theta}, theta:
        result = check(draws, reference)
        assert result.verdict == "inconclusive"
        assert ", ".join(ORDERS[convention]) in result.reason
        assert f'order="{convention}"' in result.reason
        assert check(draws, reference, order=convention).verdict == "agree"
        assert check(draws, reference, order=ORDERS[convention]).verdict == "agree"
        assert check(draws, reference, order="reference").verdict == "disagree"


def test_both_forms_of_appearance_are_conventions():
    sites = [None, "B1", *COUNTS]
    table = {"site": sites, "k": [1, np.nan, *COUNTS.values()], "n": [7, 9, 60, 60, 60, 60]}
    priors = {"theta": "Beta(1, 1)"}
    reference = exact("beta-bernoulli", table, y="k", trials="n", by="site", priors=priors)
    all_rows = {"theta": draw_rates(["B1", "c", "a10", "a2"])}
    assert 'order="appearance";' in check(all_rows, reference).reason
    assert check(all_rows, reference, order="appearance").verdict == "agree"
    kept_rows = {"theta": draw_rates(COUNTS)}
    for order in None, "appearance":
        result = check(kept_rows, reference, order=order)
        assert (result.verdict, 'order="appearance-kept"' in result.reason) == (
            "inconclusive",
            True,
        )
    assert check(kept_rows, reference, order="appearance-kept").verdict == "agree"
    text_order = {"theta": draw_rates(ORDERS["text"])}
    assert check(text_order, reference, order="appearance").verdict == "disagree"


def test_transposed_square_matrix_is_inconclusive():
    means, dims = np.array([[0, 1], [2, 3]]), ("chain", "draw", "shop", "size")
    first, second = np.random.default_rng(0).normal(means, 1, (2, 2, 1000, 2, 2))
    labelled = xr.Dataset({"m": (dims, first)}, {"shop": ["x", "y"], "size": ["l", "s"]})
    transposed = second.swapaxes(2, 3)
    for reference in labelled, {"m": stats.norm(means)}:
        assert check({"m": second}, reference).verdict == "agree"
        result = check({"m": transposed}, reference)
        assert (result.verdict, "pass transposed" in result.reason) == ("inconclusive", True)
        assert check({"m": transposed}, reference, order="reference").verdict == "disagree"
        assert check({"m": transposed + 0.5}, reference).verdict == "disagree"
    assert check(labelled.copy(data={"m": transposed}), labelled).verdict == "disagree"


def test_order_of_regression_weights_is_refused_with_the_remedy():
    a, b, y = np.random.default_rng(0).normal(size=(3, 20))
    reference = exact("linear-regression", {"a": a, "b": b, "y": y}, y="y", sigma=1)
    with pytest.raises(InputError, match="whose order is set by `x=`"):
        check(np.zeros((2, 50, 3)), reference, order="b,a")


def test_default_order_agrees_and_is_noted():
    draws = {"theta": draw_rates(ORDERS["reference"])}
    result = check(draws, solve_groups())
    assert result.verdict == "agree"
    assert "Took the elements along 'group' in the order a2, a10, B1, c." in result.notes
    assert check(draws, solve_groups(), order="text").verdict == "disagree"


def test_draws_that_fail_in_every_convention_disagree():
    for labels in ["a2", "a10", "c", "B1"], ["c", "a10", "B1", "B1"]:
        assert check({"theta": draw_rates(labels)}, solve_groups()).verdict == "disagree"


def test_coords_declare_the_order():
    labels = ORDERS["appearance"]
    draws = xr.Dataset({"theta": (("chain", "draw", "site"), draw_rates(labels))}, {"site": labels})
    assert check(draws, solve_groups()).verdict == "agree"
    mislabelled = draws.assign_coords(site=ORDERS["reference"])
    assert check(mislabelled, solve_groups()).verdict == "disagree"


def test_numbers_that_could_be_labels_or_positions():
    counts = {2: 10, 0: 30, 1: 50}
    reference, theta = solve_groups(counts), draw_rates(counts, counts)
    assert check({"theta": theta}, reference).verdict == "inconclusive"
    assert check({"theta": theta}, reference, order="appearance").verdict == "agree"
    labelled = xr.Dataset({"theta": (("chain", "draw", "group"), theta)}, {"group": [0, 1, 2]})
    assert check(labelled, reference).verdict == "disagree"


def test_groups_and_categories_are_both_permuted():
    table = {"shop": ["y", "y", "x", "x"], "size": ["s", "l", "s", "l"], "n": [5, 40, 30, 20]}
    priors = {"theta": "Dirichlet([1, 1])"}
    reference = exact(
        "dirichlet-multinomial", table, y="size", counts="n", by="shop", priors=priors
    )
    rng = np.random.default_rng(0)
    theta = np.stack([rng.dirichlet(alpha, (2, 1000)) for alpha in ([6, 41], [31, 21])], axis=2)
    assert 'order="appearance"' in check({"theta": theta}, reference).reason
    assert check({"theta": theta}, reference, order="appearance").verdict == "agree"


def test_variables_are_read_in_the_order_of_the_draws():
    x = targets.get("funnel").draw(1000, seed=0)
    assert check({"y": x[:, 0], "x": x[:, 1:]}, "funnel").verdict == "agree"
    draws = {"x": x[:, 1:], "y": x[:, 0]}
    result = check(draws, "funnel")
    assert (result.verdict, 'order="y,x"' in result.reason) == ("inconclusive", True)
    assert check(draws, "funnel", order="y,x").matched["x[0]"] == "y"
    assert check(draws, "funnel", order=["y", "x"]).verdict == "agree"
    assert check(draws, "funnel", order="reference").verdict == "disagree"
    assert check({**draws, "y": x[:, 0] + 1}, "funnel").verdict == "disagree"


def test_order_of_many_variables_is_found():
    means = np.arange(12)
    x = np.random.default_rng(0).normal(means, 1, (1000, 12))
    draws = dict(zip("lkjihgfedcba", x.T[::-1], strict=True))
    assert 'order="a,b,c,d,e,f,g,h,i,j,k,l"' in check(draws, stats.norm(means)).reason


def test_order_that_only_dependence_shows_is_found():
    reference = stats.multivariate_normal(cov=[[1, 0.8, 0], [0.8, 1, 0], [0, 0, 1]])
    a, b, c = reference.rvs(1000, random_state=0).T
    result = check({"c": c, "a": a, "b": b}, reference)
    assert result.verdict == "inconclusive"
    assert 'order="a,b,c"' in result.reason or 'order="b,a,c"' in result.reason


@pytest.mark.parametrize("order", ["apearance", "a2,a10", ["c", "c"], 3])
def test_invalid_order_is_refused(order):
    with pytest.raises(InputError, match="order"):
        check({"theta": draw_rates(COUNTS)}, solve_groups(), order=order)


def test_convention_without_groups_is_refused():
    with pytest.raises(InputError, match="applies to nothing"):
        check({"mu": draw_rates(["c"])}, stats.norm(), order="appearance")


def test_command_declares_the_order(run):
    def run_check(*arguments):
        return json.loads(run("check", *arguments, "--trace", "draws.csv", "--json").stdout)

    pd.DataFrame({"site": [*COUNTS], "k": [*COUNTS.values()], "n": 60}).to_csv("d.csv", index=False)
    columns = [f"theta.{number}" for number in range(1, 5)]
    pd.DataFrame(draw_rates(COUNTS)[0], columns=columns).to_csv("draws.csv", index=False)
    scenario = [
        "beta-bernoulli",
        "d.csv",
        "--y",
        "k",
        "--trials",
        "n",
        "--by",
        "site",
        "--prior",
        "theta=Beta(1,1)",
    ]
    assert '--order "appearance"' in run_check(*scenario)["reason"]
    assert run_check(*scenario, "--order", "appearance")["verdict"] == "agree"
    x = targets.get("banana").draw(1000, seed=0)
    pd.DataFrame({"v": x[:, 1], "u": x[:, 0]}).to_csv("draws.csv", index=False)
    assert '--order "u,v"' in run_check("banana")["reason"]
    assert run_check("banana", "--order", "u,v")["verdict"] == "agree"


def test_hierarchy_takes_a_declared_order():
    table = {"school": ["c", "a", "b"], "y": [9.0, -6.0, 1.0], "se": [1.0, 1.0, 1.0]}
    reference = exact("hierarchical-normal", table, y="y", se="se", by="school")
    labelled = reference.sample(500)["posterior"].to_dataset()
    draws = {name: labelled[name].values for name in labelled.data_vars}
    draws["theta"] = draws["theta"][..., [2, 0, 1]]
    assert 'order="appearance"' in check(draws, reference).reason
    assert check(draws, reference, order="appearance").verdict == "agree"


def test_labelled_reference_without_a_table_takes_the_text_order():
    labels = ORDERS["appearance"]
    theta = draw_rates(labels * 2)
    reference = xr.Dataset({"theta": (("chain", "draw", "site"), theta[..., :4])}, {"site": labels})
    draws = {"theta": theta[..., 4:][..., np.argsort(labels)]}
    assert 'order="text"' in check(draws, reference).reason
    assert check(draws, reference, order="text").verdict == "agree"
