import io

import numpy as np
import pandas as pd
import pytest

from bayesbook import InputError
from bayesbook.tables import load

# Sum 46, mean 7.667, median 7.5, sd 3.777; the first three add up to 19, and the rest to 27.
FIRST, REST = "ash,3\nelm,9\noak,7\n", "fir,5\nyew,14\nbox,8\n"
ROWS = FIRST + REST
NUMBERS = "3\n9\n7\n5\n14\n8\n"
SUMMARIES = [
    *(
        f"tree,y\n{ROWS}{last}\n"
        for last in [
            ",46",
            ",7.7",
            ",46\n,7.67",
            "Total,46\nN,6",
            "Total (n=6),46",
            "Total,51",
            "Average,7.67",
            "Mean,7.7\nSD,3.8",
            "Std. dev.,3.78",
            "Median,7.5",
            "Min,3\nMax,14",
            "n,6",
            "All trees,46",
            "Mittelwert,7.667",
            "合計,46",
            "Kokku,46",
            "Keskmine,7.667",
            "Range,11",
            "CV,0.49",
            "CV (%),49.3",
            "95% CI,3.96",
            "Lower 95% CI,3.7\nUpper 95% CI,11.6",
            "% change,166.7",
            "IQR,3.25",
        ]
    ),
    f"tree,y\nTotal,46\n{ROWS}",
    f"tree,y\nAverage,7.67\n{ROWS}",
    f"tree,y\n{FIRST}Subtotal,19\n{REST}Subtotal,27\n",
    f"tree,y\n{FIRST}Average,6.33\n{REST}Average,9\n",
    f"tree,y\n{FIRST}North total,19\n{REST}",
    f"tree,y\nSum,19\n{FIRST}Sum,27\n{REST}",
    f"tree,y\n{FIRST},19\n{REST},27\n",
    f"tree,y\n{FIRST}Average,6.33\nSD,3.06\n{REST}Average,9\nSD,4.58\n",
    f"y\n{NUMBERS}46\n",
    f"y\n{NUMBERS}\n7.7\n",
    "x,y\n1,2\n2,5\n4,3\n,10\n",
    "x,y\n1,2\n2,5\n4,3\n1,1\n8,11\n",
    "x,y\n1,2\n2,5\n4,3\nTotal,10\n",
    "tree;y\nash;1,5\nelm;2,25\noak;4\nDurchschnitt;2,58\n",
    "who,y\na,1\nb,0\nc,1\nd,0\n,2\n",
]
DATA = [
    "y\n1\n2\n3\n",
    "y\n1\n1\n2\n4\n8\n16\n",
    "y\n1\n0\n2\n1\n4\n",
    "x,y\n1,2\n2,4\n3,6\n",
    "x,y\n-1,-2\n1,2\n-1,1\n1,-1\n0,0\n",
    "grade,y\nGood,1\nPoor,4\nGood,2\nAverage,9\n",
    "grade,y\nGood,3\nPoor,1\nAverage,2\nGood,4\n",
    "grade,y\nGood,3\nPoor,1\nAverage,2\nAverage,5\n",
    "brand,y\nShell,3\nTotal,5\nEsso,4\nTotal,6\n",
    "who,y\nAnn,1\nBo,0\nCy,1\nMax,1\n",
    "side,y\nS,3\nE,5\nW,4\nN,9\n",
    f"tree,y\n{ROWS},11\n",
    "appliance,y\nOven,3\nFridge,9\nKettle,4\nRange,5\n",
    "country,y\nAO,3\nBJ,9\nCM,4\nCV,5\n",
    "milk,y\nWhole,3\nSkim,9\nOat,4\n2% fat,5\n",
]


@pytest.mark.parametrize("content", SUMMARIES)
def test_a_summary_row_is_refused(read, content):
    with pytest.raises(InputError, match="looks like a summary"):
        read(content, predictors=False)


@pytest.mark.parametrize("content", DATA)
def test_an_observation_that_resembles_a_summary_is_kept(read, content):
    assert len(read(content, predictors=False).rows) == content.count("\n") - 1


@pytest.mark.parametrize(
    "content",
    [
        f"y\n{NUMBERS}\n7.7\n3.78\n",
        f"y\n{NUMBERS}\n7.7\n\n3.78\n",
        f"y\n{NUMBERS}\n6\n7.7\n7.5\n3\n14\n",
        f"y\n{NUMBERS}\n2019\n",
        f"y\n{NUMBERS}\n7.7\n2.5\n",
        f"tree,y\n{ROWS},\n,3.78\n",
        f"tree,y\n{ROWS}\nYear,2019\n",
        f"tree,y\n{ROWS}\n1 Revised on May,12\n",
        f"tree,y\n{ROWS}\nRange,10\n",
        "x,y\n1,3\n2,9\n3,7\n4,5\n5,14\n6,8\n\nsee p,4\n",
    ],
)
def test_an_odd_block_below_a_blank_row_is_refused(read, content):
    with pytest.raises(InputError, match=r"row 9 .* set apart .* blank row"):
        read(content, predictors=False)


@pytest.mark.parametrize(
    "content",
    [
        *(f"tree,y\n{ROWS}".replace(f"\n{tree}", f"\n\n{tree}") for tree in ["fir", "yew"]),
        f"tree,y\n{ROWS}\nlarch,12\n",
        f"tree,y\n{ROWS}".replace("\n", "\n\n"),
        f"y\n{NUMBERS}\n3\n",
        "y\n4\n2\n4\n6\n3\n5\n\n4\n",
        f"y\n{NUMBERS}\n210\n260\n190\n",
        "plot,y\na,3\na,9\na,7\n\nb,5\nb,4\nb,8\n\ncontrol,250\ncontrol,310\n",
    ],
)
def test_more_of_the_same_below_a_blank_row_is_kept(read, content):
    values = [float(line.split(",")[-1]) for line in content.split()[1:]]
    assert read(content, predictors=False).rows.y.tolist() == values


def test_blank_rows_and_comments_are_counted_apart(read):
    notes = read("x,y\n1,2\n\n# checked\n3,4\n,\n7,5\n# end\n").notes
    assert notes == ("Skipped 2 comments, from row 4.", "Left out 2 blank rows.")


def test_a_total_that_pandas_has_read_is_refused():
    with pytest.raises(InputError, match=r"row 7 .* summary"):
        load(pd.read_csv(io.StringIO(f"tree,y\n{ROWS}Total,46\n")), y="y")


def test_random_tables_are_kept_and_their_totals_are_refused(tmp_path):
    rng, path = np.random.default_rng(0), tmp_path / "a.csv"
    for _ in range(40):
        shape = rng.integers(6, 30), rng.integers(1, 4)
        values = rng.gamma(4, 5, shape).round(rng.integers(3))
        np.savetxt(path, values, "%.10g", ",")
        assert len(load(path, y="column1").rows) == len(values)
        np.savetxt(path, [*values, values.sum(axis=0)], "%.10g", ",")
        with pytest.raises(InputError, match="holds the total"):
            load(path, y="column1")
