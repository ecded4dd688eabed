"""Status 1 means "disagree": what else can go wrong, and how each such run ends."""

import os
import subprocess
import sys
from pathlib import Path

import click
import numpy as np
import pytest

from bayesbook.api import solving
from bayesbook.cli import main, streams

EXACT = "exact", "beta-bernoulli"
FULL = Path("/dev/full")


def status(*args, cwd, env=None, **redirected):
    redirected = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE} | redirected
    command = [sys.executable, "-m", "bayesbook", *args]
    return subprocess.run(command, cwd=cwd, env=os.environ | (env or {}), **redirected)


@pytest.fixture
def closed_pipe():
    reader, writer = os.pipe()
    os.close(reader)
    yield writer
    os.close(writer)


@pytest.mark.parametrize("args", [["--help"], ["dropout", "-h"], ["--version"], ["lesson"]])
def test_a_closed_pipe_is_no_failure(args, closed_pipe, tmp_path):
    done = status(*args, cwd=tmp_path, stdout=closed_pipe)
    assert (done.returncode, done.stderr) == (0, b"")


@pytest.mark.skipif(not FULL.exists(), reason="needs a device that is always full")
def test_full_streams_cost_no_file(tmp_path, closed_pipe):
    with FULL.open("wb") as full:
        done = status(*EXACT, "--out", "out", cwd=tmp_path, stdout=full)
        assert status("exact", "--nonsense", cwd=tmp_path, stderr=full).returncode == 2
        assert status("--help", cwd=tmp_path, stdout=full, stderr=closed_pipe).returncode == 2
    assert done.returncode == 2
    assert b"cannot write to standard output: No space left" in done.stderr
    assert len(list((tmp_path / "out").iterdir())) == 2


def test_a_terminal_without_unicode_gets_ascii(tmp_path):
    (tmp_path / "d.csv").write_text("θ²,y\n1,2\n2,3\n4,4\n5,7\n7,8\n", encoding="utf-8")
    args = "exact", "linear-regression", "d.csv", "--y", "y"
    done = status(*args, cwd=tmp_path, env={"PYTHONIOENCODING": "ascii"})
    assert done.returncode == 0
    assert "weights[theta^2]" in done.stdout.decode("ascii")


def test_every_character_has_a_stand_in():
    assert all(streams.in_ascii(chr(code)).isascii() for code in range(0x20000))


@pytest.mark.parametrize(
    ("error", "expected"),
    [
        (SystemExit(1), 70),
        (BaseException("a panic"), 70),
        (BrokenPipeError(32, "a worker's pipe"), 70),
        (EOFError(), 70),
        (click.Abort(), 130),
        (click.FileError("f"), 2),
    ],
)
def test_no_error_passes_for_a_verdict(run, monkeypatch, error, expected):
    def fail(*args, **options):
        raise error

    monkeypatch.setattr(solving, "answer", fail)
    assert run(*EXACT).exit_code == expected


SINGLE = [
    (name, option.opts[0])
    for name, command in main.commands.items()
    for option in command.params
    if isinstance(option, click.Option) and not (option.multiple or option.is_flag)
]


def test_every_option_with_one_value_is_refused_twice(run):
    assert len(SINGLE) > 50
    for command, option in SINGLE:
        done = run(command, option, 1, f"{option}=2")
        assert (done.exit_code, f"{option} is given 2 times" in done.stderr) == (2, True)
    assert run(*EXACT, "--json", "--json").exit_code == 0


@pytest.mark.parametrize(
    ("source", "words"),
    [
        (b"import sys\nsys.exit(1)", "mine.py, line 2: SystemExit: 1"),
        (b"\n\nif True\n", "mine.py, line 3: SyntaxError: expected ':'"),
        (b"import json\ndef f():\n  json.loads('')\nf()", "mine.py, line 3: JSONDecodeError"),
        (b"\x00\xff", "mine.py"),
        (
            b"from bayesbook.api import solving\nsolving.answer = lambda *a, **k: 1 / 0",
            "line 2: Zero",
        ),
    ],
)
def test_an_error_in_a_plugin_is_bad_input(run, monkeypatch, source, words):
    monkeypatch.setattr(solving, "answer", solving.answer)  # to be restored
    Path("mine.py").write_bytes(source)
    done = run(*EXACT, "--plugin", "mine.py")
    assert (done.exit_code, len(done.stderr.splitlines())) == (2, 1)
    assert words in done.stderr


def test_a_plugin_runs_once(run):
    Path("mine.py").write_text("print('loaded')")
    done = run("compare", "--plugin", "mine.py", "--plugin", "./mine.py", "--json", "--html")
    assert done.stdout == "loaded\n"


@pytest.mark.parametrize(
    ("predictors", "options", "message"),
    [(1500, [], "limited to 13,333 draws"), (1, ["--predict", "new.csv"], "at most 100,000 rows")],
)
def test_refusals_come_before_the_exact_answer(run, monkeypatch, predictors, options, message):
    monkeypatch.setattr("bayesbook.api.inputs.Posed.solve", lambda self: pytest.fail("it solved"))
    header = ",".join(["y", *(f"x{j}" for j in range(predictors))])
    table = np.random.default_rng(0).normal(size=(9, 1 + predictors))
    np.savetxt("data.csv", table, delimiter=",", header=header, comments="")
    Path("new.csv").write_text("x0\n" + "1.5\n" * 100_001)

    result = run("compare", "linear-regression", "data.csv", "--y", "y", *options)

    assert result.exit_code == 2
    assert message in result.stderr
