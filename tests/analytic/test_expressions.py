import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from bayesbook import InputError
from bayesbook.analytic.bounds import POSITIVE, REAL, UNIT, Bounds
from bayesbook.analytic.expressions import evaluate, names, parse
from bayesbook.analytic.solvers.tail_rules import Tails, tails

ARITHMETIC = st.recursive(
    st.sampled_from(["a", "b", "2.5", "0.5"]),
    lambda inner: st.one_of(
        st.tuples(inner, st.sampled_from("+-*/"), inner).map(lambda p: f"({' '.join(p)})"),
        st.tuples(st.sampled_from(["-", "exp", "abs"]), inner).map(lambda p: f"{p[0]}({p[1]})"),
        inner.map(lambda p: f"({p})**2"),
    ),
    max_leaves=6,
)
RNG = np.random.default_rng(0)
VALUES = {"a": RNG.uniform(-1, 2, 200), "b": RNG.uniform(0, 1, 200)}


@given(ARITHMETIC.filter(lambda text: "a" in text or "b" in text))
def test_an_expression_has_the_value_that_python_gives_it(text):
    floats = {"half": np.float64(0.5), "more": np.float64(2.5)}
    with np.errstate(all="ignore"):
        source = text.replace("2.5", "more").replace("0.5", "half")
        expected = eval(source, {"exp": np.exp, **VALUES, **floats})
    np.testing.assert_allclose(evaluate(parse(text), VALUES), expected, rtol=1e-12)


@given(ARITHMETIC)
def test_values_stay_within_the_range_that_is_worked_out(text):
    lower, upper = tails(parse(text), {"a": Tails(Bounds(-1, 2)), "b": Tails(UNIT)}).bounds
    x = np.atleast_1d(evaluate(parse(text), VALUES))
    x = x[np.isfinite(x)]
    assert (x >= lower - 1e-9 * abs(x)).all()
    assert (x <= upper + 1e-9 * abs(x)).all()


@pytest.mark.parametrize(
    ("text", "index"),
    [
        ("positive / real", 1),
        ("real / positive", np.inf),
        ("real ** -2", 0.5),
        ("1 / (positive - 1)", 1),
        ("log(abs(1 / real))", np.inf),
        ("1 / real > 3", np.inf),
        ("expit(1 / real)", np.inf),
        ("exp(real)", np.inf),
        ("exp(heavy)", 0),
        ("heavy ** 2", 1.5),
    ],
)
def test_poles_and_heavy_tails_bound_the_moments(text, index):
    known = {"real": Tails(REAL), "positive": Tails(POSITIVE), "heavy": Tails(REAL, 3)}
    assert tails(parse(text), known).index == index


def test_an_index_is_any_text():
    text = "w[I(x**2)] + theta[a & b, c] ^ 2 - `odd name` * w[s[1]]"
    assert [*names(parse(text))] == ["w[I(x**2)]", "theta[a & b, c]", "odd name", "w[s[1]]"]


@pytest.mark.parametrize(
    "text",
    [
        "__import__('os')",
        "a.real()",
        "[a]",
        "lambda: 1",
        "a if b else 2",
        "'a'",
        "log(a, b)",
        "a +",
        "(" * 300,
    ],
)
def test_anything_else_is_refused(text):
    with pytest.raises(InputError):
        parse(text)
