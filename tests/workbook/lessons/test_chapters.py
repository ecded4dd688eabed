"""The chapters, the book and the report, as a reader meets them. Each chapter is computed once."""

import html
import json
import re
from code import InteractiveConsole
from dataclasses import replace
from functools import cache

import numpy as np
import pytest
from click.testing import CliRunner
from pytest import approx
from scipy import stats
from selenium.webdriver import Keys
from sklearn.linear_model import Lasso, Ridge

import bayesbook
from bayesbook.analytic import moments
from bayesbook.analytic.topics import diffusion, fisher
from bayesbook.cli import main
from bayesbook.comparisons.scenarios import find
from bayesbook.lessons import appendix, intervals, lesson, regularisation
from bayesbook.lessons.blocks import Code, Exercise, Slider, Text
from bayesbook.lessons.checks import equal
from bayesbook.lessons.contents import CHAPTERS
from bayesbook.lessons.sampling import agrees
from bayesbook.pages import book
from bayesbook.pages.report import report

work_through, remembered = lesson.work_through, cache(lesson.work_through)
RAW = re.compile(r"\\[a-zA-Z,|]|\$|<<|[_^]\{")

# Each is worked out here, without the library. A slash leads into a table's column.
KNOWN = {
    "expectation": {
        "die_mean": 3.5,
        "die_variance": 35 / 12,
        "two_dice_mean": 7,
        "two_dice_variance": 35 / 6,
        "affine_mean": 6.5,
        "affine_variance": 25,
    },
    "bayes-rule": {
        "p_positive": 0.01 * 0.95 + 0.99 * 0.1,
        "p_ill_given_positive": 95 / 1085,
        "p_win_switching": 2 / 3,
        "p_fair": 1 / (1 + np.cumprod([0.4 / 0.6, 1.4, 1.4, 0.6, 0.6, 1.4])),
    },
    "likelihood": {"mle": 0.7, "log_likelihood": np.log(0.7**7 * 0.3**3)},
    "fisher": {"information": 1 / 0.21, "bound": 0.21 / 50},
    "conjugacy": {
        "strength/posterior mean": [8 / 12, 9 / 14, 12 / 20, 17 / 30, 27 / 50, 57 / 110],
        "sample_size/firm prior's mean": [57 / 110, 71 / 130, 0.6, 0.65, 75 / 110, 215 / 310],
    },
    "predictive": {
        "predictive": 13 / 19,
        "mle": 11 / 15,
        "two_heads": 1 / 7,
        "two_heads_plug_in": 1 / 9,
    },
    "intervals": {
        "hdi": stats.beta(1, 9).ppf([0, 0.95]),
        "equal_tailed": stats.beta(1, 9).ppf([0.025, 0.975]),
    },
    "regularisation": {"map_in_theta": 1 / 4, "map_in_log_odds": 1 / 3},
    "classification": {"untrained_loss": np.log(2), "separable_mle": "does not exist"},
    "evidence": {
        "evidence_of_count": 1 / 7,
        "evidence_of_sequence": 1 / 140,
        "bayes_factor": 140 / 64,
    },
    "dropout": {
        "slope": 2.1,
        "intercept": 0.95,
        "rate": 0.3,
        "odds": 3 / 7,
        "slope_squared": 4.41,
        "intercept_squared": 0.9025,
        "line/dropout mean": [7.25, 13.55, 21.95],
        "line/dropout sd": np.sqrt(3 / 7) * np.hypot([6.3, 12.6, 21], 0.95),
        "dropout_narrowest": 0,
    },
    "variational": {"collapsed_kl": 0, "centred_shrinkage": 1},
    "diffusion": {
        "forward/step": [1, 20, 60, 120, 200],
        "data_sd": np.sqrt(0.3 * 0.3**2 + 0.7 * 0.5**2 + 0.3 * 0.7 * 3**2),
    },
    "groups": {
        "p_when_touching": stats.norm.cdf(1.96 * 2**0.5),
        "devices/share": [0.08, 0.08, 0.03, 0.02],
    },
    "hierarchies": {"known_a": 6.4, "known_g": 6.8, "shrunk_error": 20},
    "samplers": {"no_jacobian_mean": 1, "silent/verdict": ["disagree"] * 3},
}
# The numbers of each chapter that its "Try it" must print too.
TRIED = {
    "expectation": ["die_variance", "two_dice_variance"],
    "bayes-rule": ["p_fair"],
    "likelihood": ["mle", "log_likelihood"],
    "fisher": ["information", "bound"],
    "conjugacy": ["theta_mean", "theta_sd"],
    "predictive": ["predictive", "mle"],
    "intervals": ["equal_tailed", "hdi"],
    "regularisation": ["weights/ridge"],
    "classification": ["separable_map", "separable_mean"],
    "evidence": ["degrees/log evidence"],
    "dropout": ["line/dropout sd", "line/exact sd", "exact_sd_at_0"],
    "variational": ["elbo", "log_evidence"],
    "diffusion": ["data_sd"],
    "groups": ["p_b_better"],
    "hierarchies": ["tau_mean", "school_a_mean", "school_a_sd"],
    "samplers": ["exact_rate_mean"],
}


def look_up(numbers, path):
    key, _, column = path.partition("/")
    return numbers[key][column] if column else numbers[key]


class Prompt(InteractiveConsole):
    """Python's own prompt, which is stricter than a file about blank lines."""

    def showtraceback(self, *_, **__):
        raise

    showsyntaxerror = showtraceback

    def paste(self, source):
        for line in [*source.splitlines(), ""]:
            self.push(line)
        return self.locals


@pytest.fixture(scope="module", autouse=True)
def _compute_each_chapter_once():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(lesson, "work_through", remembered)
        patch.setattr(book, "work_through", remembered)
        yield


@pytest.fixture
def numbers(run):
    return lambda name: json.loads(run("lesson", name, "--json").stdout)["numbers"]


@pytest.mark.parametrize("name", CHAPTERS)
def test_every_check_passes_and_the_numbers_are_right(name, run, tmp_path):
    result = run("lesson", name, "--json")
    found = json.loads(result.stdout)
    assert [check for check in found["checks"] if not check["passed"]] == []
    assert (result.exit_code, found["passed"], list(tmp_path.iterdir())) == (0, True, [])
    for path, expected in KNOWN[name].items():
        assert look_up(found["numbers"], path) == approx(expected, abs=5e-7), path


@pytest.mark.parametrize("name", CHAPTERS)
def test_try_it_prints_the_chapters_numbers_and_others_once_changed(name, numbers, capsys):
    script = [block for block in remembered(CHAPTERS[name], 0).blocks if type(block) is Code][-1]
    printed, found = re.findall(r"-?\d+\.(?:\d+)", script.output), numbers(name)
    for path in TRIED[name]:
        values = np.ravel(look_up(found, path))[int(path == "p_fair") :]  # less the prior
        for value in values:
            assert any(f"{value:.{len(text.split('.')[1])}f}" == text for text in printed), path
    changed, count = re.subn(r"= .*  # try (.*)", r"= \1", script.source)
    Prompt().paste(changed)
    assert count == 1
    assert capsys.readouterr().out.rstrip() not in ("", script.output)


def test_the_intervals_at_arvizs_level(capsys):
    Prompt().paste(intervals.SCRIPT.replace("0.95", "0.89"))
    assert capsys.readouterr().out == "eti: [0.0063, 0.2755]\nhdi: [0.0000, 0.2175]\n"


@pytest.mark.parametrize("name", appendix.PAGES)
def test_a_scenarios_page_builds_its_model_on_the_examples_data(name):
    model = Prompt().paste([*appendix.write(name)][-1].source)["model"]
    observed = model.rvs_to_values[model["y"]]
    assert observed.data == approx(find(name).example_rows().y)


def test_ridge_and_lasso_are_scikit_learns(numbers):
    found, rows = numbers("regularisation"), regularisation.example()
    ridge = Ridge(found["ridge_penalty"], fit_intercept=False).fit(rows.x, rows.y)
    lasso = Lasso(found["lasso_alpha"], fit_intercept=False, tol=1e-12).fit(rows.x, rows.y)
    assert found["weights"]["ridge"] == approx(ridge.coef_)
    assert found["weights"]["lasso"] == approx(lasso.coef_)
    assert len(found["means_at_zeros"]) == np.sum(lasso.coef_ == 0) > 0


@pytest.mark.parametrize(
    ("name", "one", "other"),
    [
        ("classification", "cross_entropy", "negative_log_likelihood"),
        ("variational", "gap", "kl"),
        ("diffusion", "update_mean", "ddpm_mean"),
        ("diffusion", "update_variance", "ddpm_variance"),
    ],
)
def test_both_sides_of_each_identity_are_in_the_json(name, one, other, numbers):
    found = numbers(name)
    assert found[one] == approx(found[other], rel=1e-12)


def test_advi_loses_what_the_correlation_predicts(numbers):
    found = numbers("variational")
    factor = np.sqrt(1 - found["correlation"] ** 2)
    assert found["advi"]["ratio"] == approx([factor] * 2, rel=0.04)  # five standard errors


@pytest.mark.parametrize("name", CHAPTERS)
def test_a_chapter_has_every_part_and_gives_no_name_to_two_numbers(name):
    worked = remembered(CHAPTERS[name], 0)
    assert 2 <= len(worked.exercises) <= 3
    assert worked.pictures
    text = "".join(block.markdown for block in worked.blocks if isinstance(block, Text))
    assert "$$" in text
    assert "## What it means" in text
    names = [key for block in worked.quoting for key in block.numbers]
    assert len(names) == len(set(names))


@pytest.mark.parametrize("name", CHAPTERS)
def test_the_terminal_shows_whole_code_and_no_raw_tex(name, run, monkeypatch):
    monkeypatch.setattr("bayesbook.drawing.style.save", lambda *_: None)  # the book draws them all
    text = run("lesson", name).stdout
    assert RAW.findall(text) == []
    assert text.index("Try it") < text.index("Exercises") < text.index("Answers")
    for block in remembered(CHAPTERS[name], 0).blocks:
        assert type(block) is not Code or f"\n{block.source}\n" in text
        assert type(block) is not Slider or block.label in text


def test_a_lesson_saves_its_figures_and_says_where(run, tmp_path):
    text = run("lesson", "bayes-rule", "--out", "here").stdout
    (figure,) = (tmp_path / "here").iterdir()
    assert figure.read_bytes().startswith(b"\x89PNG")
    assert str(figure.relative_to(tmp_path)) in text
    assert "P(H | D) = (P(D | H) P(H))/P(D)" in text


def test_the_chapters_are_listed_and_a_wrong_name_is_refused(run):
    assert [each["name"] for each in json.loads(run("lesson", "--json").stdout)] == list(CHAPTERS)
    assert all(name in run("lesson").stdout for name in CHAPTERS)
    wrong = run("lesson", "bayes")
    assert wrong.exit_code == 2
    assert "bayes-rule" in wrong.stderr


def test_the_seed_settles_the_simulations():
    first, again, other = (work_through(CHAPTERS["fisher"], seed).checks for seed in (1, 1, 2))
    assert first == again != other


@pytest.mark.parametrize(
    ("name", "module", "function", "wrong"),
    [
        (
            "expectation",
            moments,
            "affine",
            lambda mean, variance, a, b: (a * mean + b, a * variance),
        ),
        ("fisher", fisher, "cramer_rao_bound", lambda information, n: 1.1 / (n * information)),
        ("fisher", fisher, "gaussian_information", lambda sigma: np.nan),
        ("diffusion", diffusion, "add_noise", lambda x, beta, rng: rng.normal(x, np.sqrt(beta))),
    ],
)
def test_a_wrong_formula_fails_the_command(name, module, function, wrong, run, monkeypatch):
    monkeypatch.setattr(lesson, "work_through", work_through)
    monkeypatch.setattr(module, function, wrong)
    result = run("lesson", name, "--json")
    assert (result.exit_code, json.loads(result.stdout)["passed"]) == (1, False)


def test_an_inconclusive_verdict_is_no_pass():
    few = bayesbook.check(
        {"mu": np.random.default_rng(0).normal(size=(4, 20))}, {"mu": stats.norm()}
    )
    assert few.verdict == "inconclusive"
    assert not agrees("", few).passed


def test_a_failed_check_is_marked_in_the_terminal_and_the_book(run, monkeypatch, tmp_path):
    failing = Exercise("Is it?", Text("No.", {}), equal("One is two.", 1, 2, by="Counting"))
    broken = replace(remembered(CHAPTERS["fisher"], 0), blocks=(failing,))
    monkeypatch.setattr(lesson, "work_through", lambda *_: broken)
    monkeypatch.setattr(book, "compute", lambda seed, starting: book.Book([broken], [], seed))
    for command in (["lesson", "fisher"], ["book", "--out", "mine.html"]):
        result = run(*command)
        assert result.exit_code == 1
        assert re.search("(?i)failed:? One is two", result.stdout)
    assert "Failed: One is two" in (tmp_path / "mine.html").read_text(encoding="utf-8")


@pytest.mark.parametrize(("blocker", "out"), [("file", "file"), ("a.html/file", "a.html")])
def test_the_book_refuses_a_place_it_cannot_write_before_any_work(blocker, out, run, tmp_path):
    (tmp_path / blocker).parent.mkdir(exist_ok=True)
    (tmp_path / blocker).write_text("mine")
    result = run("book", "--out", out)
    assert result.exit_code == 2
    assert "Computing" not in result.stderr


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    folder = tmp_path_factory.mktemp("book")
    result = CliRunner().invoke(main, ["book", "--out", str(folder)], catch_exceptions=False)
    return result, folder / "book.html"


def test_the_book_builds_with_progress(built):
    result, path = built
    assert result.exit_code == 0, result.stdout
    assert all(chapter.title in result.stderr for chapter in CHAPTERS.values())
    assert list(path.parent.iterdir()) == [path]


def test_every_block_of_python_runs_as_pasted_and_prints_what_is_shown(built, capsys):
    page = built[1].read_text(encoding="utf-8")
    blocks = re.findall(r'"highlight"><pre>(.*?)</pre>.*?"output">(.*?)</pre>', page, re.S)
    assert len(blocks) == page.count('class="highlight"') > 2 * len(CHAPTERS)
    for block in blocks:
        source, shown = (html.unescape(re.sub("<.*?>", "", part)) for part in block)
        Prompt().paste(source)
        assert capsys.readouterr().out.rstrip() == shown, source


def test_every_interval_in_the_book_has_one_width(built):
    text = re.sub(
        r"<style>.*</style>|<[^>]*>", "", built[1].read_text(encoding="utf-8"), flags=re.S
    )
    assert set(re.findall(r"(\d+)% (?:credible |confidence )?(?:interval|band)", text)) == {"95"}
    assert set(re.findall(r"eti(\d+)_", text)) == {"95"}


def test_contents_previous_and_next_are_in_reach_at_any_scroll_position(built, browser):
    browser.open(built[1], width=360)
    without = browser.run("""
        const reachable = a => {
          const box = a.getBoundingClientRect();
          return document.elementFromPoint(box.left + box.width / 2, box.top + box.height / 2) == a;
        };
        const bars = [...document.querySelectorAll(".bar")], without = [];
        for (let y = 0; y < document.body.scrollHeight; y += 1234) {
          scrollTo(0, y);
          if (!bars.some(bar => [...bar.children].every(reachable))) without.push(y);
        }
        return without""")
    assert without == []
    order = ["top", *CHAPTERS, "scenarios", *(f"scenario-{name}" for name in appendix.PAGES)]
    assert browser.each("[rel=next]", "e.hash.slice(1)") == [*order[1:], "contents"]
    assert browser.each("[rel=prev]", "e.hash.slice(1)") == order[:-1]
    for link, target in [("#fisher [rel=next]", "conjugacy"), ("#conjugacy .up", "contents")]:
        browser.all(link)[0].click()
        assert 0 <= round(browser.each(f"#{target}", "e.getBoundingClientRect().top")[0]) < 60


def test_every_link_has_its_target_and_every_mention_of_a_chapter_is_one(built, browser):
    browser.open(built[1], width=360)
    assert all(browser.each("a", "document.querySelector(e.hash) != null"))
    words = "e.innerHTML.replace(/<a .*?<\\/a>/gs, '')"
    unlinked = " ".join(browser.each("p:not(.kicker), li, td, dd", words))
    assert re.findall(r"(?i)chapters?\s+\d+|(?:next|last) chapter", unlinked) == []


def test_a_slider_shows_the_picture_and_marks_the_row_of_each_position(built, browser):
    browser.open(built[1], width=1280)
    lessons = [remembered(chapter, 0) for chapter in CHAPTERS.values()]
    sliders = [block for each in lessons for block in each.blocks if type(block) is Slider]
    assert len(sliders) == 4
    for at, (slider, control) in enumerate(zip(sliders, browser.all("input"), strict=True)):
        for keys, row in [(Keys.END, -1), (Keys.HOME + Keys.RIGHT, 1)]:
            control.send_keys(keys)
            pictures = browser.each(".slider figure:not([hidden]) img", "e.naturalWidth && e.alt")
            assert (len(pictures), pictures[at]) == (4, slider.pictures[row].description)
            value = slider.table.markdown.splitlines()[2:][row].split(" | ")[0][2:]
            assert browser.each("output")[at] == browser.each(".chosen td:first-child")[at] == value


def test_formulas_are_typeset(built, browser):
    browser.open(built[1], width=1280)
    assert RAW.findall("".join(browser.each("section p, td"))) == []
    top, bottom = (f"e.children[{i}].getBoundingClientRect()" for i in (0, 1))
    stacked = browser.each("section > .math mfrac", f"{top}.bottom <= {bottom}.top + 1")
    assert len(stacked) > 40
    assert all(stacked)


@pytest.mark.parametrize("width", [360, 700, 1280])
def test_nothing_in_the_book_is_cut(width, built, browser):
    browser.open(built[1], width)
    browser.each("details", "e.open = true")
    cut = browser.cut()
    browser.each("details", "e.open = false")
    assert cut == []
    name = "getComputedStyle(e, '::before').content" if width < 640 else "'none'"
    r_hats = browser.each(".summary tr:first-child [data-name=r_hat]", f"e.offsetWidth && {name}")
    assert len(r_hats) >= len(appendix.PAGES)
    assert all(each and (each != "none") == (width < 640) for each in r_hats)


def test_a_table_that_is_too_wide_would_be_noticed(built, browser):
    browser.open(built[1], width=360)
    browser.run("document.querySelector('table').style.minWidth = '400px'")
    cut = browser.cut()
    browser.run("document.querySelector('table').style.minWidth = ''")
    assert cut


def test_a_dark_reader_gets_dark_pages_and_figures(built, browser):
    browser.open(built[1], width=1280)
    for colour, shades in (("backgroundColor", range(40)), ("color", range(200, 256))):
        (found,) = browser.each("body", f"getComputedStyle(e).{colour}")
        assert all(int(shade) in shades for shade in re.findall(r"\d+", found))
    assert all("invert" in each for each in browser.each("img", "getComputedStyle(e).filter"))


def test_the_book_loads_nothing_and_every_figure_shows_and_has_a_description(built, browser):
    browser.open(built[1], width=1280)
    assert browser.run("return performance.getEntriesByType('resource')") == []
    assert all(browser.each("img", "e.src.startsWith('data:') && e.naturalWidth && e.alt"))


def assert_summaries_are_printed(browser, text):
    words = " ".join(text.split())
    assert words.count("ess_tail r_hat") >= len(browser.all(".summary"))
    for row in browser.each(".summary tbody tr", "[...e.cells].slice(1).map(c => c.textContent)"):
        assert " ".join(filter(None, row)) in words


def test_the_printed_book_has_every_summary_and_every_answer(built, browser, tmp_path):
    browser.open(built[1], width=1280)
    text = browser.print(tmp_path / "book.pdf")
    assert_summaries_are_printed(browser, text)
    assert text.count("✓") == len(browser.all(".check"))  # each answer ends in one
    assert "Previous" not in text


def test_the_book_reads_whole_with_scripts_off(built, browser, tmp_path):
    page = built[1].read_text(encoding="utf-8")
    (path := tmp_path / "still.html").write_text(page.replace("script-src", "x"), encoding="utf-8")
    browser.open(path, width=360)  # its policy now forbids every script
    shown = "[...e.querySelectorAll('input, img, table')].filter(c => c.offsetWidth)"
    assert browser.each(".slider", f"{shown}.map(c => c.tagName)") == [["IMG", "TABLE"]] * 4
    answer = "document.querySelector('details p').checkVisibility()"
    assert not browser.run(f"return {answer}")
    browser.run("document.querySelector('summary').scrollIntoView({block: 'center'})")
    browser.all("summary")[0].click()
    assert browser.run(f"return {answer}")


COLUMN = '<i id="mine">$\\frac{a$ [bold]{{ 7 * 7 }} & **身長** ' + "long" * 20


@pytest.fixture(scope="module")
def reported(tmp_path_factory):
    """A report with awkward names, and with numbers of many digits."""
    rng = np.random.default_rng(0)
    table = {COLUMN: rng.normal(size=20), "<u>y</u>": rng.normal(size=20)}
    priors = {"intercept": "Normal(0, 10)", "weights": "Normal(0, 10)"}
    draws = rng.normal(123456.79, 0.001, (4, 1000))
    results = [
        bayesbook.compare("linear-regression", table, y="<u>y</u>", sigma=1, priors=priors),
        bayesbook.check({"<u>mu": draws}, {"<u>mu": stats.norm(123456.789, 0.001)}),
    ]
    path = tmp_path_factory.mktemp("report") / "report.html"
    path.write_text(report(results, command="bayesbook compare " + "long/" * 40), encoding="utf-8")
    return path


def test_the_report_keeps_a_users_text_as_text(reported, browser):
    browser.open(reported, width=360)
    assert browser.all("i, u, math") == []
    assert f"weights[{COLUMN}]" in browser.each("tbody th")
    assert browser.each(".agree b, .disagree b") == ["agree:", "disagree:"]


def test_nothing_in_a_report_is_cut_on_a_screen_or_on_paper(reported, browser, tmp_path):
    for width in (360, 660):
        browser.open(reported, width)
        assert browser.cut() == []
    assert_summaries_are_printed(browser, browser.print(tmp_path / "report.pdf"))


def test_a_summary_that_paper_cuts_would_be_noticed(reported, browser, tmp_path):
    browser.open(reported, width=660)
    browser.each(".summary", "e.style.fontSize = '20px'")
    text = browser.print(tmp_path / "cut.pdf")
    browser.each(".summary", "e.style.fontSize = ''")
    with pytest.raises(AssertionError):
        assert_summaries_are_printed(browser, text)
