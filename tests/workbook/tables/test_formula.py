import json

import numpy as np
import pandas as pd
import pytest
from pytest import approx

import bayesbook
from bayesbook import InputError

RNG = np.random.default_rng(0)
TABLE = pd.DataFrame(
    {
        "a": RNG.uniform(1, 5, 36),
        "b c": RNG.normal(size=36),
        "Sepal.Width": RNG.normal(size=36),
        "s": list("xyz") * 12,
        "k": [3, 10] * 18,
    }
)
TABLE["y"] = np.exp(0.2 * (TABLE["a"] - 3) ** 2 + RNG.normal(0, 0.1, 36))
A, B, W, S, K, Y = (TABLE[name].to_numpy() for name in TABLE)


def solved(formula, table=TABLE, **options):
    return bayesbook.exact("linear-regression", table, formula=formula, **options)


@pytest.mark.parametrize(
    ("formula", "columns"),
    [
        ("y ~ a + I(a^2) + a:`b c`", {"a": A, "I(a**2)": A**2, "a:b c": A * B}),
        (
            "Y ~ A * s",
            {
                "A": A,
                "s_y": S == "y",
                "s_z": S == "z",
                "A:s_y": A * (S == "y"),
                "A:s_z": A * (S == "z"),
            },
        ),
        ("y ~ a:s", {f"a:s_{level}": A * (level == S) for level in "xyz"}),
        (
            "y ~ C(k) + np.log(a) + I(a > 3)",
            {"k_10": K == 10, "np.log(a)": np.log(A), "I(a>3)": A > 3},
        ),
        (
            "y ~ scale(a) + abs(Sepal.Width)",
            {"scale(a)": (A - A.mean()) / A.std(ddof=1), "abs(Sepal.Width)": abs(W)},
        ),
        ("y ~ . - s - k", {"a": A, "b c": B, "Sepal.Width": W}),
        ("y ~ 1", {}),
    ],
)
def test_the_terms_are_the_columns_made_by_hand(formula, columns):
    x = np.column_stack([np.ones(36), *columns.values()]).astype(float)
    labels = ["intercept", *(f"weights[{name}]" for name in columns)]
    summary = solved(formula).summary()
    assert [*summary.index] == [*labels, "sigma"]
    assert summary["mean"][labels].to_numpy() == approx(np.linalg.lstsq(x, Y)[0])


def test_no_intercept_gives_each_level_its_mean():
    for result in solved("log(y) ~ 0 + s"), solved("log(y) ~ s", intercept=False):
        means = [result[f"weights[s_{level}]"].mean() for level in "xyz"]
        assert means == approx([np.log(Y[level == S]).mean() for level in "xyz"])


@pytest.mark.parametrize(
    "terms", ["poly(a, 3)", "bs(a, df=3)", "scale(a) + I(center(a)**2) + I(a**3)"]
)
def test_predictions_and_later_batches_keep_the_first_basis(terms):
    """Each of these spans the cubics, so a fit of a cubic is the independent route."""
    first = json.loads(json.dumps(solved(f"y ~ {terms}", TABLE[:20]).to_dict()))
    both = bayesbook.exact("linear-regression", TABLE[20:], prior_from=first)
    at = np.array([0.5, 2, 4.9])
    assert both.predict({"a": at})["exact_mean"].to_numpy() == approx(
        np.polyval(np.polyfit(A, Y, 3), at)
    )


def test_a_saved_formula_is_never_run(tmp_path):
    saved = solved("y ~ a").to_dict()
    saved["state"]["formula"]["terms"] = [
        [f"I(a + open({str(tmp_path / 'made')!r}, 'w').fileno())"]
    ]
    with pytest.raises(InputError):
        bayesbook.exact("linear-regression", TABLE.assign(y=Y + 1), prior_from=saved)
    assert not [*tmp_path.iterdir()]


def test_the_figure_draws_a_curve():
    line = solved("y ~ a + I(a**2)").plot().axes[0].lines[1]
    x, y = line.get_data()
    assert y == approx(np.polyval(np.polyfit(A, Y, 2), x), abs=0.01)


@pytest.mark.parametrize(
    ("formula", "message"),
    [
        ("y ~ a + a^2", r"write I\(x\*\*2\)"),
        ("y ~ a + (1 | s)", "hierarchical-normal"),
        ("y ~ a + offset(log(k))", "exposure"),
        ("y ~ aa", "no column 'aa'"),
        ("y ~ log(s)", "holds labels"),
        ("y ~ log(`b c`)", "not a finite number in row"),
        ("log(`b c`) ~ a", "is not finite"),
        ("y ~ a +", "cannot read the formula"),
        ("y + a ~ k", "one outcome"),
        ("y ~ y + a", "is the outcome"),
        ("y ~ poly(a, 5000)", "at most 49 columns"),
        ("y ~ " + "*".join("abcdefghijklmnopqrstuvwx"), "too many terms"),
        ("y ~ print(a)", "no function called print"),
    ],
)
def test_a_doubtful_formula_is_refused(formula, message):
    with pytest.raises(InputError, match=message):
        solved(formula)


@pytest.mark.parametrize(
    "names",
    [
        ["Intercept", "I(a ** 2)", "s:a[x]", "s:a[y]", "s:a[z]"],
        ["b_Intercept", "b_IaE2", "b_a:sx", "b_a:sy", "b_a:sz"],
    ],
)
def test_bambis_and_brmss_names_of_terms_match(names):
    exact = solved("y ~ I(a**2) + a:s", sigma=0.1)
    drawn = exact.posterior.draw(np.random.default_rng(0), 2000).values()
    draws = dict(reversed([*zip(names, drawn, strict=True)]))
    assert bayesbook.check(draws, exact).verdict == "agree"
