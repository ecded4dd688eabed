"""The checks can fail, and formulas mean the same on one line as they do typeset."""

import numpy as np
import pytest

from bayesbook.analytic.solvers import bayes_rule
from bayesbook.lessons.blocks import Table, say
from bayesbook.lessons.checks import OPTIMISER, above, below, equal, estimated, simulated
from bayesbook.lessons.formulas import as_text
from bayesbook.lessons.listings import code
from bayesbook.pages.book import link
from bayesbook.pages.markup import prose

DRAWS = np.random.default_rng(0).normal(1, 1, size=10_000)


@pytest.mark.parametrize(
    ("check", "passes"),
    [
        (equal("", [1, 2], [1, 2 + 1e-12], ""), True),
        (equal("", [1, 2], [1 + 1e-7, 2], ""), False),
        (equal("", [1, 2], [1 + 1e-7, 2], "", OPTIMISER), True),
        (equal("", 1e-12, 2e-12, ""), False),
        (equal("", [1, 2], [1, np.nan], ""), False),
        (equal("", np.inf, np.inf, ""), False),
        (simulated("", 1, DRAWS, ""), True),
        (simulated("", 1.07, DRAWS, ""), False),
        (simulated("", 1, DRAWS[:10], ""), False),  # close, but too few to tell
        (simulated("", 0.5, np.ones(100), ""), False),
        (estimated("", 1, 1, np.nan, ""), False),
        (estimated("", 2, -9, 4, ""), False),
        (below("", 3, [1, 2], ""), True),
        (below("", 3, [1, 3], ""), False),
        (below("", 3, np.nan, ""), False),
        (above("", 0, [1, 2], ""), True),
        (above("", 0, [0, 2], ""), False),
    ],
)
def test_checks_pass_only_what_they_should(check, passes):
    assert check.passed is passes


@pytest.mark.parametrize(
    ("tex", "line"),
    [
        (r"\frac{a + b}{c - d}", "(a + b)/(c − d)"),
        (r"\frac{1}{2\sigma^2}", "1/(2σ²)"),
        (r"\frac{1}{n\,I(\theta)}", "1/(n I(θ))"),
        (r"\frac{1}{\theta(1 - \theta)}", "1/(θ(1 − θ))"),
        (r"\frac{1}{\frac{a}{b}}", "1/(a/b)"),
        (r"\frac{r}{1 - r}\,(w + b)", "(r/(1 − r)) (w + b)"),
        (r"\sqrt{2\pi}", "√(2π)"),
        (r"\sqrt{\bar\alpha_t}\,x_0", "√α\u0304ₜ x₀"),
        (r"e^{-(b + w)}", "e^(−(b + w))"),
        (r"x \sim \mathrm{Normal}(0, -1)", "x ~ Normal(0, −1)"),
        (r"\sum_i y_i \log p_i", "Σᵢ yᵢ log pᵢ"),
    ],
)
def test_a_formula_on_one_line_keeps_its_grouping(tex, line):
    assert as_text(tex) == line


def test_formulas_become_mathml_and_markup_stays_text():
    page = prose("$a < b$ <b>\n\n$$x \\qquad y$$")
    assert "<mo>&lt;</mo>" in page
    assert "&lt;b&gt;" in page
    assert page.count('display="block"') == 2


def test_a_formula_may_break_on_the_page_and_stays_whole_in_the_terminal():
    tex = r"a + b \allowbreak = c"
    assert prose(f"$${tex}$$").count("<math") == 2
    assert as_text(tex) == "a + b = c"
    assert as_text(r"a \allowbreak {} - b") == "a − b"


def test_a_minus_is_a_sign_only_where_nothing_stands_before_it():
    assert prose("$a - b = -c$").count('form="prefix">−') == 1


def test_a_number_that_was_not_computed_cannot_be_quoted():
    with pytest.raises(KeyError, match="median"):
        say("<<median>>", mean=1)


def test_a_table_aligns_words_left_and_numbers_right():
    table = Table("t", {"kind": ["a"], "n": [12000], "p": [-0.5]}, ".2f")
    assert table.markdown.splitlines()[1:] == ["| :-- | --: | --: |", "| a | 12,000 | −0.50 |"]


def test_shown_code_is_the_real_function_without_its_examples():
    def double(x):
        """2x.

        More words.
        """
        return 2 * x

    assert code(double).source == 'def double(x):\n    """2x."""\n    return 2 * x'


def test_shown_code_imports_what_it_uses_and_no_more():
    listing = code(bayes_rule.in_sequence, then="print(in_sequence([1, 3], [[0, 0]])[-1])")
    assert [line for line in listing.source.splitlines() if "import" in line] == [
        "import numpy as np",
        "from numpy.typing import ArrayLike",
        "from bayesbook.analytic.rows import Array",
        "from bayesbook.analytic.solvers.bayes_rule import update",
    ]
    assert listing.output == "[0.25 0.75]"


def test_a_mention_is_linked_across_a_line_break_and_by_its_whole_number():
    assert (
        link("Chapter\n12, chapter 1") == "[Chapter\n12](#variational), [chapter 1](#expectation)"
    )
