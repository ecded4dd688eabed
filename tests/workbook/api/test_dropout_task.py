import json

import numpy as np
import pandas as pd
import pytest

import bayesbook
from bayesbook.api.dropout_task import load_regression_rows

INDEX = np.arange(44)
X = np.sin(INDEX)
NUMERIC_LABELS = {
    "booleans": INDEX % 2 == 0,
    "two fractions": np.where(INDEX % 2, -0.5, 0.5),
    "ten whole numbers": INDEX % 10 - 3.0,
    "whole numbers with gaps": np.where(INDEX % 7, 100 * (INDEX % 3), np.nan),
    "twenty categories": pd.Categorical(INDEX % 20),
}
TEXT_LABELS = {"text": np.resize(["oak", "elm", "ash"], 44)}


@pytest.mark.parametrize("name", [*NUMERIC_LABELS, *TEXT_LABELS])
def test_class_labels_are_refused(name):
    labels = (NUMERIC_LABELS | TEXT_LABELS)[name]
    message = 'only regression.*class labels.*task="regression"'
    with pytest.raises(bayesbook.InputError, match=message):
        bayesbook.dropout(y=labels, x=X)
    with pytest.raises(bayesbook.InputError, match=message):
        bayesbook.dropout(pd.DataFrame({"kind": labels, "x": X}), y="kind")


@pytest.mark.parametrize("name", NUMERIC_LABELS)
def test_task_regression_reads_labels_as_numbers(name):
    expected = pd.Series(NUMERIC_LABELS[name]).dropna().astype(float).tolist()
    assert (
        load_regression_rows(None, NUMERIC_LABELS[name], X, "regression").rows.y.tolist()
        == expected
    )


@pytest.mark.parametrize("y", [INDEX % 11, INDEX % 3 / 2], ids=["eleven counts", "three fractions"])
def test_quantities_need_no_task(y):
    assert load_regression_rows(None, y, X, None).rows.y.tolist() == y.tolist()


def test_a_stray_word_among_numbers_is_reported_with_its_row():
    with pytest.raises(bayesbook.InputError, match="'broken' in row 44"):
        bayesbook.dropout(y=[*X[1:].tolist(), "broken"], x=X)


def test_the_command_fits_ratings_only_as_a_regression(run):
    pd.DataFrame({"stars": (3 + 2 * X).round(), "x": X}).to_csv("ratings.csv", index=False)
    command = "dropout ratings.csv --y stars --hidden 4 --rate 0.1 --steps 100 --no-nuts --json"
    for task in [], ["--task", "classification"], ["--task", "ranking"]:
        refused = run(*command.split(), *task)
        assert (refused.exit_code, refused.stdout) == (2, "")
        assert '--task "regression"' in " ".join(refused.stderr.split())
    fitted = run(*command.split(), "--task", "regression")
    assert json.loads(fitted.stdout)["methods"]["exact-linear"]["rmse"] < 0.5
