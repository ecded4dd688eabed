"""A formula's terms mean what they mean in the program whose names the trace has."""

import formulae
import numpy as np
import pandas as pd
import pytest

from bayesbook import InputError, check, exact

RNG = np.random.default_rng(0)
TABLE = pd.DataFrame({"x": RNG.normal(5, 2, 12), "z": RNG.uniform(1, 3, 12)})
TABLE["y"] = RNG.normal(2 * TABLE["x"] + TABLE["z"], 0.5)
SIGMA, PRIOR_SD = 0.5, 0.3  # the prior matters, so that rescaling the draws would not do


def solve_formula(terms, table=TABLE, **options):
    priors = {"intercept": f"Normal(0, {PRIOR_SD})", "weights": f"Normal(0, {PRIOR_SD})"}
    formula = f"y ~ {terms}"
    return exact("linear-regression", table, formula=formula, sigma=SIGMA, priors=priors, **options)


def draw_weights(design):
    """Return draws (chain, draw, column) of the conjugate posterior for this design matrix."""
    covariance = np.linalg.inv(design.T @ design / SIGMA**2 + np.eye(design.shape[1]) / PRIOR_SD**2)
    mean = covariance @ design.T @ TABLE["y"] / SIGMA**2
    return np.random.default_rng(1).multivariate_normal(mean, covariance, (2, 4000))


def draw_like_bambi(terms):
    """Return draws under Bambi's names, from the design matrix of Bambi's formula library."""
    common = formulae.design_matrices(f"y ~ {terms}", TABLE).common
    weights = draw_weights(common.design_matrix)
    return {name: weights[..., columns].squeeze() for name, columns in common.slices.items()}


def draw_with_sample_sd(*names):
    x = TABLE["x"].to_numpy()
    weights = draw_weights(np.column_stack([np.ones(12), (x - x.mean()) / x.std(ddof=1)]))
    return dict(zip(names, np.moveaxis(weights, -1, 0), strict=True))


@pytest.mark.parametrize(
    "terms",
    [
        "scale(x)",
        "scale(x) * scale(z)",
        "scale(x) + I(scale(x) ** 2)",
        "center(x) + center(z)",
        "poly(x, 2) + z",
        "bs(x, df=5)",
        "bs(x, df=4, degree=2) + scale(z)",
    ],
)
def test_bambi_terms_agree(terms):
    result = check(draw_like_bambi(terms), solve_formula(terms))
    assert result.verdict == "agree", result.reason
    assert any("ddof=0" in note for note in result.notes) == ("scale" in terms)


def test_bambi_standardize_is_its_scale():
    assert check(draw_like_bambi("standardize(x)"), solve_formula("scale(x)")).verdict == "agree"


@pytest.mark.parametrize("terms", ["scale(np.log(x))", "np.log(x) * np.sqrt(z)"])
def test_numpy_prefix_is_ignored(terms):
    draws, reference = draw_like_bambi(terms), solve_formula(terms.replace("np.", ""))
    assert check(draws, reference).verdict == "agree"
    assert check({name: x + 0.1 for name, x in draws.items()}, reference).verdict == "disagree"


@pytest.mark.parametrize(
    ("name", "target"),
    [("scale(x)", "weights"), ("scale(dose)", "weights"), ("scale(dose)", "weights[scale(x)]")],
)
def test_renamed_bambi_scale_keeps_ddof_0(name, target):
    reference, rename = solve_formula("scale(x)"), {name: target}
    draws = dict(zip(["Intercept", name], draw_like_bambi("scale(x)").values(), strict=True))
    result = check(draws, reference, rename=rename)
    assert (result.verdict, any("ddof=0" in note for note in result.notes)) == ("agree", True)
    with_ddof_1 = draw_with_sample_sd("Intercept", name)
    assert check(with_ddof_1, reference, rename=rename).verdict == "disagree"


def test_names_decide_the_scale():
    reference = solve_formula("scale(x)")
    bambi_draws = draw_like_bambi("scale(x)").values()
    for names in ("intercept", "weights[scale(x)]"), ("b_Intercept", "b_scalex"):
        assert check(draw_with_sample_sd(*names), reference).verdict == "agree"
        assert check(dict(zip(names, bambi_draws, strict=True)), reference).verdict == "disagree"
    draws = draw_with_sample_sd("Intercept", "scale(x)")
    assert check(draws, reference).verdict == "disagree"
    result = check(draws, reference, rename={"scale(x)": "weights[scale(x)]"})
    assert result.verdict == "agree"
    assert "Took the renamed scale(x) to divide by the sd with ddof=1." in result.notes


def test_brms_counts_basis_columns_from_one():
    draws = draw_like_bambi("poly(x, 2)")
    linear, quadratic = np.moveaxis(draws["poly(x, 2)"], -1, 0)
    draws = {"b_Intercept": draws["Intercept"], "b_polyx22": quadratic, "b_polyx21": linear}
    assert check(draws, solve_formula("poly(x, 2)")).verdict == "agree"


def test_terms_learned_from_an_earlier_batch_are_refused():
    first = solve_formula("center(x)", TABLE[:6])
    reference = exact("linear-regression", TABLE[6:], prior_from=first)
    with pytest.raises(InputError, match="first batch"):
        check(draw_like_bambi("center(x)"), reference)
