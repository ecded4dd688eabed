"""A Bambi model stands for the same posterior, under the same names, as Bambi's own trace."""

import bambi as bmb
import numpy as np
import pandas as pd
import pytest
from pytest import approx

import bayesbook
from bayesbook.comparisons.any_model.loading import load


@pytest.mark.filterwarnings("ignore::pandas.errors.Pandas4Warning", "ignore:DataTree.ds")  # Bambi's
@pytest.mark.long
def test_the_intercept_is_the_one_that_bambi_reports():
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"x": rng.normal(5, 1, 30), "site": [*"uvw"] * 10})
    table["y"] = 1 + 2 * table["x"] + rng.normal(size=30)
    model = bmb.Model("y ~ x + site", table)
    found = bayesbook.exact(model)
    line = bayesbook.exact("linear-regression", table, y="y")["intercept"]
    assert found["Intercept"].mean() == approx(line.mean(), abs=0.1 * line.std())
    assert found["Intercept_centered"].mean() == approx(table["y"].mean(), abs=0.01)
    result = bayesbook.check(
        model.fit(1000, chains=2, cores=1, random_seed=0, progressbar=False), found
    )
    assert result.verdict == "agree", result.reason
    assert "site[v]" in result.summary().index


@pytest.mark.filterwarnings("ignore::pandas.errors.Pandas4Warning")
def test_check_samples_a_bambi_model_with_its_real_intercept(monkeypatch):
    def sample_model(model, settings):
        raise LookupError([each.name for each in model.deterministics])

    monkeypatch.setattr("bayesbook.comparisons.sampling.sample_model", sample_model)
    table = pd.DataFrame({"x": [4.0, 5, 7], "y": [1.0, 3, 2]})
    with pytest.raises(LookupError, match="'Intercept'"):
        bayesbook.check(bmb.Model("y ~ x", table), "normal")


@pytest.mark.filterwarnings("ignore::pandas.errors.Pandas4Warning")
def test_initial_values_of_a_bambi_model_are_kept():
    table = pd.DataFrame({"x": [4.0, 5, 7], "y": [1.0, 3, 2]})
    model = bmb.Model("y ~ x", table, priors={"x": bmb.Prior("Normal", mu=0, sigma=1, initval=0.4)})
    copy = load(model).model
    assert copy.rvs_to_initial_values[copy["x"]] == 0.4
