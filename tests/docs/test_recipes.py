"""Each recipe runs as pasted, NUTS agrees, and every number in bold is one of its results."""

import json
import re
import shlex
from pathlib import Path

import pytest

PAGE = (Path(__file__).parents[2] / "docs" / "recipes.md").read_text(encoding="utf-8")
RECIPES = dict(section.split("\n", 1) for section in PAGE.split("\n## ")[1:])


@pytest.mark.parametrize("title", RECIPES)
@pytest.mark.parametrize("verb", ["exact", pytest.param("compare", marks=pytest.mark.long)])
def test_recipe(title, verb, run):
    _, script, finding = re.split(r"```(?:sh)?\n", RECIPES[title])
    command, _, table = script.replace("\\\n", "").removesuffix("END\n").partition("<<END\n")
    done = run(verb, *shlex.split(command)[2:], "--json", stdin=table)
    assert done.exit_code == 0, done.output
    result = json.loads(done.stdout)
    rows = [each["exact"] for each in result["parameters"].values()]
    values = [row[name] for row in rows for name in ("mean", "sd", "q50") if row[name] is not None]
    quoted = re.findall(r"\*\*(-?[\d.]+)\*\*", finding)
    assert quoted
    for text in quoted:
        assert text in [f"{value:.{len(text.partition('.')[2])}f}" for value in values]
