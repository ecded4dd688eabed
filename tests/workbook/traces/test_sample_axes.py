"""The elements of a wide array are never pooled as if they were the draws of many chains."""

import numpy as np
import pytest
import xarray as xr
from scipy import stats

from bayesbook import InputError, check


def draw_normals(*shape):
    return np.random.default_rng(0).normal(size=shape)


@pytest.mark.parametrize("shape", [(150, 200), (150, 150)])
def test_ambiguous_axes_are_refused(shape):
    x = draw_normals(*shape)
    for draws, reference in ({"x": x}, {"x": stats.norm()}), (x, stats.norm()):
        with pytest.raises(InputError, match=r"the draws could be 150 draws .*array\[None\]"):
            check(draws, reference)
    with pytest.raises(InputError, match="the reference draws could be 150 draws"):
        check({"x": x[None]}, {"x": x})


def test_declared_axes_are_accepted():
    x = draw_normals(130, 140)
    assert check({"x": x[None]}, {"x": stats.norm()}).draws.shape == (1, 130)
    assert check(xr.DataArray(x, dims=("chain", "draw")), stats.norm()).draws.shape == (130, 140)


def test_reference_shape_decides():
    x = draw_normals(130, 140)
    assert check(x, stats.norm(np.zeros(140))).draws.shape == (1, 130)
    assert check({"x": x}, "normal").draws.shape == (130, 140)


@pytest.mark.parametrize("sibling_shape", [(130,), (130, 135)])
def test_sibling_shape_decides(sibling_shape):
    draws = {"other": draw_normals(*sibling_shape), "x": draw_normals(130, 140)}
    assert check(draws, {"x": stats.norm()}).draws.shape == (1, 130)


def test_weight_shape_decides():
    x = draw_normals(130, 140)
    weights = np.random.default_rng(1).uniform(1, 2, x.shape)
    assert len(check(x, stats.norm(), weights=weights).draws.values) == 1
    assert len(check(x, stats.norm(), weights=weights[:, 0]).draws.values) == 140


@pytest.mark.parametrize(
    ("shape", "expected"),
    [((4, 1000), (4, 1000)), ((32, 2000), (32, 2000)), ((1000, 8), (1, 1000))],
)
def test_usual_shapes_need_no_declaration(shape, expected):
    x = draw_normals(*shape)
    result = check({"x": x}, {"x": stats.norm()})
    assert (result.verdict, result.draws.shape) == ("agree", expected)
    assert check(x + 0.5, stats.norm()).verdict == "disagree"
