"""Trials, exposures, counts and labels give what the same data give one observation a row."""

import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx
from scipy import integrate, special, stats

import bayesbook
from bayesbook import InputError

ASSAY = pd.DataFrame({"dose": [-1.0, 0, 1, 2], "hit": [1, 3, 4, 8], "of": [9, 8, 6, 9]})
FLIPS = pd.DataFrame(
    [(row.dose, int(j < row.hit)) for row in ASSAY.itertuples() for j in range(row.of)],
    columns=["dose", "hit"],
)
ORDERINGS = np.log(special.comb(ASSAY["of"], ASSAY["hit"])).sum()


def moments(result):
    return result.summary()[["mean", "sd"]].to_numpy()


@pytest.mark.parametrize(
    ("scenario", "error"), [("beta-bernoulli", 1e-12), ("logistic-regression", 3e-3)]
)
def test_successes_among_trials_equal_their_flips(scenario, error):
    counted = bayesbook.exact(scenario, ASSAY, y="hit", trials="of")
    each = bayesbook.exact(scenario, FLIPS, y="hit")
    assert counted.priors == each.priors
    assert moments(counted) == approx(moments(each), abs=error)
    assert counted.log_evidence == approx(each.log_evidence + ORDERINGS, abs=error + 1e-9)


def test_an_exposure_matches_integration():
    events, hours = np.array([3, 0, 9]), np.array([0.5, 2, 4.5])

    def joint(rate):
        return stats.gamma.pdf(rate, 3, scale=0.5) * stats.poisson.pmf(events, rate * hours).prod()

    evidence = integrate.quad(joint, 0, 30)[0]
    result = bayesbook.exact(
        "gamma-poisson", y=events, exposure=hours, priors={"rate": "Gamma(3, 2)"}
    )
    assert result.log_evidence == approx(np.log(evidence))
    mean = integrate.quad(lambda rate: rate * joint(rate), 0, 30)[0] / evidence
    assert result.predict({"exposure": [1, 10]})["exact_mean"].tolist() == approx([mean, 10 * mean])


@given(st.lists(st.integers(0, 4), min_size=6, max_size=6).filter(lambda c: min(c[:4]) > 0))
def test_counts_equal_repeated_rows(counts):
    table = pd.DataFrame({"x": [0, 1, 2, 3, 4, 6], "y": [1, 0, 4, 2, 7, 3], "times": counts})
    repeated = table.loc[table.index.repeat(counts), ["x", "y"]]
    for scenario, options in [
        ("gamma-poisson", {"y": "y", "priors": {"rate": "Gamma(1, 1)"}}),
        ("gaussian-gaussian", {"y": "y"}),
        ("linear-regression", {"formula": "y ~ scale(x)", "sigma": 2}),
    ]:
        short = bayesbook.exact(scenario, table, counts="times", **options)
        long = bayesbook.exact(scenario, repeated, **options)
        assert moments(short) == approx(moments(long))
        assert (short.to_dict()["n"], short.log_evidence) == approx(
            (sum(counts), long.log_evidence)
        )


def test_counts_of_flips_need_no_row_each():
    result = bayesbook.exact("beta-bernoulli", y=["no", "yes"], counts=[3 * 10**9, 10**9])
    assert result["theta"].mean() == approx(0.25)


@pytest.mark.parametrize(
    ("labels", "event"),
    [(("case", "Control"), "CASE"), ((2, 1), 2), (("no", "yes"), "no"), ((False, True), False)],
)
def test_the_named_label_counts(labels, event):
    outcomes = [labels[0]] * 3 + [labels[1]]
    first = bayesbook.exact("beta-bernoulli", {"status": outcomes}, event=event)
    assert first["theta"].mean() == approx(4 / 6)
    saved = json.loads(json.dumps(first.to_dict()))
    later = bayesbook.exact("beta-bernoulli", {"status": [labels[1]] * 2}, prior_from=saved)
    assert later["theta"].mean() == approx(4 / 8)


def test_a_later_batch_cannot_count_the_other_outcome():
    first = bayesbook.exact("beta-bernoulli", [1, 0, 0])
    with pytest.raises(InputError, match="counted the 1s"):
        bayesbook.exact("beta-bernoulli", [0, 1], event=0, prior_from=first)


def test_a_later_batch_keeps_its_exposure():
    table = pd.DataFrame({"y": [3, 1, 8, 2], "hours": [1, 2, 5, 0.5]})
    first = bayesbook.exact("gamma-poisson", table[:2], y="y", exposure="hours").to_dict()
    both = bayesbook.exact("gamma-poisson", table[2:], y="y", prior_from=first)
    assert both["rate"].mean() == approx(14.5 / 8.5)
    with pytest.raises(InputError, match=r"exposure.*'hours'"):
        bayesbook.exact("gamma-poisson", table[2:][["y"]], prior_from=first)


def test_kept_rows_hold_their_trials():
    options = {
        "y": "hit",
        "trials": "of",
        "priors": {"intercept": "Normal(0, 2)", "weights": "Normal(0, 2)"},
    }
    first = bayesbook.exact("logistic-regression", ASSAY[:2], keep_rows=True, **options).to_dict()
    both = bayesbook.exact("logistic-regression", ASSAY[2:], y="hit", prior_from=first)
    assert moments(both) == approx(
        moments(bayesbook.exact("logistic-regression", ASSAY, **options))
    )


@pytest.mark.parametrize(
    ("csv", "words", "message"),
    [
        (
            "k,n\n7,5\n1,4",
            "beta-bernoulli --y k --trials n",
            "row 2, but that row has only 5 trials",
        ),
        (
            "k,n\n1,4.5\n1,4",
            "beta-bernoulli --y k --trials n",
            "4.5 in row 2, which is not a count",
        ),
        ("k,n\n1,4\n3,4", "beta-bernoulli --y k --trials k", "named twice"),
        ("k,n\n0,0\n0,0", "beta-bernoulli --y k --trials n", "is 0 in every row"),
        ("k,n\n1,4\n3,4", "beta-bernoulli --y k", "give --trials"),
        (
            "k,t\n2,1\n3,0",
            "gamma-poisson --y k --exposure t",
            "row 3, but that row has no exposure",
        ),
        ("k,t\n2,1\n3,-1", "gamma-poisson --y k --exposure t", "never negative"),
        ("k,t\n2,1\n3,2", "gaussian-gaussian --y k --exposure t", "use gamma-poisson"),
        ("s\ncase\ncontrol", "beta-bernoulli --y s", "say which counts with --event"),
        ("s\ncase\ncontrol", "beta-bernoulli --y s --event cas", "did you mean 'case'"),
        ("s\ncase\ncontrol\nother", "beta-bernoulli --y s --event case", "must have two labels"),
        ("g\nAA\nAa\nbb", "dirichlet-multinomial", "differ only in letter case"),
        ("n\n727\n583\n137", "dirichlet-multinomial", "looks like counts"),
        ("g,y\na,1\nA,0", "beta-bernoulli --y y --by g", "two or more groups"),
        ("g,y\na,1\na,2\nb,3", "gaussian-gaussian --y y --by g", "in the group 'b'"),
        (
            "g,k,n\na,1,2\nb,0,0",
            "beta-bernoulli --y k --trials n --by g",
            "'b' has no observations",
        ),
        ("g,x,y\na,1,2\nb,2,3", "linear-regression --y y --by g", "make the group a term"),
    ],
)
def test_impossible_data_get_a_message(run, tmp_path, csv, words, message):
    (tmp_path / "d.csv").write_text(csv)
    scenario, *options = words.split()
    result = run("exact", scenario, "d.csv", *options)
    assert (result.exit_code, message in result.stderr) == (2, True), result.stderr


def test_a_number_stands_for_a_column_of_it(run):
    result = run("exact", "beta-bernoulli", "--data", "10,7", "--trials", 10, "--json")
    assert json.loads(result.stdout)["parameters"]["theta"]["exact"]["mean"] == approx(18 / 22)
