"""Every example in a docstring, the README or the manual is run, and every command in them."""

import doctest
import importlib
import pkgutil
import re
import shlex
from pathlib import Path

import click
import pytest

import bayesbook
from bayesbook.analytic.priors.base import FAMILIES
from bayesbook.cli import main
from bayesbook.comparisons.scenarios import SCENARIOS

ROOT = Path(__file__).parents[2]
MODULES = [module.name for module in pkgutil.walk_packages(bayesbook.__path__, "bayesbook.")]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
FLAGS = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(encoding="utf-8"), re.M | re.S)


def test_docstrings():
    results = [
        doctest.testmod(importlib.import_module(name), optionflags=FLAGS) for name in MODULES
    ]
    assert sum(result.failed for result in results) == 0
    assert sum(result.attempted for result in results) > 50


@pytest.fixture
def registries():
    """The examples declare priors and scenarios, which must not outlive them."""
    before = dict(FAMILIES), dict(SCENARIOS)
    yield
    for registry, entries in zip((FAMILIES, SCENARIOS), before, strict=True):
        registry.clear()
        registry.update(entries)


@pytest.mark.usefixtures("registries")
@pytest.mark.parametrize("page", [p for p in PAGES if blocks(p, "pycon")], ids=lambda p: p.name)
def test_python_in_the_manual(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {"__name__": "__main__"}
    for code in blocks(page, "python"):
        exec(code, names)
    text = "\n".join(blocks(page, "pycon"))
    test = doctest.DocTestParser().get_doctest(text, names, page.name, str(page), 0)
    assert doctest.DocTestRunner(optionflags=FLAGS).run(test).failed == 0


@pytest.mark.usefixtures("registries")
def test_the_manuals_extensions_work_as_a_plugin(run):
    Path("mine.py").write_text("\n".join(blocks(ROOT / "docs" / "extending.md", "python")))
    done = run("exact", "waiting-times", "--plugin", "mine.py", "--prior", "rate=Rayleigh(2)")
    assert done.exit_code == 0
    assert "rate ~ Rayleigh(sigma=2)" in done.stdout


def test_the_manuals_sampler_passes_its_suite(tmp_path):
    suite = tmp_path / "test_metropolis.py"
    suite.write_text("\n".join(blocks(ROOT / "docs" / "samplers.md", "python")))
    assert (
        pytest.main([str(suite), "-q", "-p", "no:cacheprovider", "--rootdir", str(tmp_path)]) == 0
    )


def test_commands_in_the_manual_use_options_that_exist():
    text = "\n".join(block for page in PAGES for block in blocks(page, "sh")).replace("\\\n", " ")
    lines = re.findall(r"^(?:uv run )?bayesbook (\w.*)", text, re.M)
    assert len(lines) > 15
    for name, *words in (shlex.split(line, comments=True) for line in lines):
        options = [p for p in main.commands[name].params if isinstance(p, click.Option)]
        used = {word.split("=")[0] for word in words if word.startswith("--")}
        assert used <= {spelling for option in options for spelling in option.opts}, (name, words)


def test_links_in_the_manual_lead_somewhere():
    for page in PAGES:
        for target in re.findall(r"\]\((?!http|#)([^)#]+)", page.read_text(encoding="utf-8")):
            assert (page.parent / target).exists(), (page.name, target)
