"""NIST's certified values and posteriordb's reference draws, which live outside the project."""

import json

import pytest
from pytest import approx


def published(shared, collection):
    folder = shared / "cases" / collection
    for case in json.loads((folder / "cases.json").read_text(encoding="utf-8")):
        yield case, [arg.replace("{file}", str(folder / case["file"])) for arg in case["args"]]


@pytest.mark.parametrize("collection", ["nist", "posteriordb"])
def test_exact_answers(run, shared, collection):
    for case, args in published(shared, collection):
        done = run("exact", *args, "--json")
        assert done.exit_code == (2 if "refuse" in case else 0), case["id"]
        for label, expected in case.get("expect", {}).items():
            exact = json.loads(done.stdout)["parameters"][label]["exact"]
            for name, (value, tolerance) in expected.items():
                assert exact[name] == approx(value, abs=tolerance), (case["id"], label, name)


@pytest.mark.parametrize("name", ["Longley", "Pontius", "Filip"])
@pytest.mark.long
def test_nuts_copes_with_the_worst_conditioned_regressions(run, shared, name):
    (args,) = [args for case, args in published(shared, "nist") if case["id"] == name]
    result = json.loads(run("compare", *args, "--json").stdout)
    assert result["verdict"] == "agree", result["reason"]
