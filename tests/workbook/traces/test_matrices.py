"""A matrix is what its name says, whatever its values."""

import numpy as np
import pytest
from pytest import approx

from bayesbook import check, exact

CORRELATION = np.array([[1, 0.6], [0.6, 1]])


@pytest.mark.parametrize(
    ("name", "matrix", "expected"),
    [
        ("corr", CORRELATION, 0.6),
        ("corr", np.linalg.cholesky(CORRELATION), 0),  # not taken for the factor that it is
        ("L_corr", np.linalg.cholesky(CORRELATION), 0.6),
        ("precision", CORRELATION, -0.6),
        ("Omega", CORRELATION, 0.6),
    ],
)
def test_name_fixes_the_meaning_of_a_matrix(name, matrix, expected):
    rng = np.random.default_rng(0)
    reference = exact("multivariate-normal", {"a": rng.normal(size=9), "b": rng.normal(size=9)})
    draws = {"mu": rng.normal(size=(2, 50, 2)), "sigma": rng.gamma(5, size=(2, 50, 2))}
    result = check(draws | {name: np.tile(matrix, (2, 50, 1, 1))}, reference)
    assert result.draws.values["rho[a, b]"] == approx(expected)
