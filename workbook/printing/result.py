"""A result's dict as a few lines and a table, for the terminal, the notebook and the report."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import partial
from html import escape
from math import floor, log10
from typing import Any

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from bayesbook.printing.console import captured

type Facts = Mapping[str, Any]

COLOURS = {"agree": "green", "disagree": "red", "inconclusive": "yellow"}
MOST_MATCHES, MOST_FINDINGS, MOST_NAMED, MOST_GROUPS = 30, 16, 12, 100
NO_CAUSE = "none of the known mistakes can be singled out as the cause"


def rounded(value: float | None, error: float | None) -> str:
    """The value down to the first digit of its error.

    >>> rounded(0.642857, 0.0009), rounded(7.3205916e-07, 1.2e-12), rounded(None, 1)
    ('0.6429', '7.32059e-07', '-')
    """
    if value is None:
        return "-"
    if not error:
        return f"{value:.6g}"
    place = floor(log10(error))
    size = floor(log10(max(abs(value), error)))
    if size < -4 or place > 3:
        return f"{value:.{min(size - place, 16)}e}" if abs(value) >= error else "0"
    return f"{round(value, -place) + 0.0:.{max(min(-place, 16 - size), 0)}f}"


def heading(facts: Facts) -> str:
    if "scenario" not in facts:
        return f"draws against {facts.get('against') or 'the given distributions'}"
    example = ", the built-in example" * facts.get("example", False)
    if facts.get("own_model") and not facts["n"]:
        return str(facts["scenario"])
    return f"{facts['scenario']}: {facts['n']:,} observation{'s' * (facts['n'] != 1)}{example}"


def setting(facts: Facts) -> Iterator[tuple[str, str]]:
    """What was assumed and how it was solved, as pairs of a label and a line."""
    if data := _data(facts):
        yield "data", data
    if model := facts.get("model"):
        yield from (("model", line) for line in model.splitlines())
    for name, prior in facts.get("priors", {}).items():
        yield (
            "prior",
            f"{name} ~ {prior}" + " (default)" * (name in facts.get("default_priors", ())),
        )
    for name, value in facts.get("known", {}).items():
        yield "known", f"{name} = {value:.10g}"
    for name, text in facts.get("derived", {}).items():
        if name != text:
            yield "derived", f"{name} = {text}"
    if reference := facts.get("reference"):
        error = facts["reference_error"]
        yield "exact", reference + (f", with a standard error of {error:.1g} sd" if error else "")
    if len(facts.get("posterior", {})) == 1 and "predictive" in facts:
        yield from (("posterior", f"{k} ~ {_brief(v)}") for k, v in facts["posterior"].items())
    if (log_evidence := facts.get("log_evidence")) is not None:
        yield "evidence", f"log p(data) = {log_evidence:.{2 if facts['reference_error'] else 4}f}"
    if new := facts.get("predictive"):
        yield "next value", _next_value(new, facts)
    for column, new in facts.get("predictives", {}).items():
        yield "next value", f"{column}: {_next_value(new, facts)}"
    if chances := facts.get("chances"):
        yield "next value", ", ".join(f"P({level}) = {p:.4g}" for level, p in chances.items())
    if run := facts.get("sampling"):
        extras = [f"{name} {run[name]}" for name in ("target_accept", "seed") if name in run]
        extras += [f"one draw in {run['thin']} kept"] if run.get("thin", 1) > 1 else []
        size = f"{run['chains']} × {run['draws']:,} draws"
        size += "" if run["divergences"] is None else f", {run['divergences']:,} divergent"
        yield run["sampler"], ", ".join([size, *extras])
        pairs = [f"{ours} = {theirs}" for ours, theirs in run.get("matched", {}).items()]
        if len(pairs) > MOST_MATCHES:
            pairs[MOST_MATCHES:] = [f"{len(pairs) - MOST_MATCHES:,} more in the JSON"]
        if pairs:
            yield "matched", "; ".join(pairs)
        yield from (("note", line) for line in run.get("notes", ()))
    if (shown := len(_shown(facts))) < (total := len(facts.get("parameters", ()))):
        yield (
            "shown",
            f"{shown} of {total:,} unknowns: the worst and the hyperparameters first",
        )


def _data(facts: Facts) -> str:
    """The file, and the part that each of its columns plays."""
    data, columns = facts.get("data") or {}, dict(facts.get("columns", {}))
    predictors = columns.pop("predictors", [])
    parts = [f"outcome {data['outcome']}"] if data.get("outcome") else []
    if predictors:
        more = f" and {len(predictors) - MOST_NAMED:,} more" * (len(predictors) > MOST_NAMED)
        parts.append(
            f"predictor{'s' * (len(predictors) > 1)} {', '.join(predictors[:MOST_NAMED])}{more}"
        )
    parts += [f"{extra} {name}" for extra, name in columns.items() if name != extra]
    return (
        "; ".join(filter(None, [data.get("file"), *parts]))
        if data.get("file") or data.get("outcome")
        else ""
    )


def fit(facts: Facts) -> str | None:
    """What the posterior predictive check found, as against what the verdict is about."""
    if not (check := facts.get("predictive_check")):
        return None
    lead = "The verdict judges the sampler, not the fit"
    return f"{lead}. Posterior predictive check: {check['finding']}."


def _next_value(new: Facts, facts: Facts) -> str:
    mean, sd, lower, upper = (
        rounded(new[k], _scale(new) / (100 if facts["reference_error"] else 1000))
        for k in ("mean", "sd", "lower", "upper")
    )
    span = f", {100 * facts['interval']['probability']:g}% in [{lower}, {upper}]"
    return f"mean {mean}, sd {sd}{span * ((new['q025'], new['q975']) != (0, 1))}"


def _shown(facts: Facts) -> list[str]:
    """A scenario's unknowns are all shown unless it has many groups, as are a small model's."""
    every, groups = [*facts.get("parameters", ())], (facts.get("state") or {}).get("groups", ())
    is_long = facts.get("own_model") or len(groups) > MOST_GROUPS
    return facts["shown"] if is_long and len(facts["shown"]) < len(every) else every


def _brief(text: str) -> str:
    return re.sub(r"\d+\.\d{9,}(e[-+]\d+)?", lambda number: f"{float(number[0]):.9g}", text)


def _scale(row: Facts) -> float:
    return (
        0
        if None in (row["q975"], row["q025"])
        else (row["q975"] - row["q025"]) / 4 or row["sd"] or 0
    )


def table(facts: Facts) -> list[list[str]]:
    """A header, then rows for each unknown, each to the digits that its error supports."""
    stem = "{kind}{0:g}".format(100 * facts["interval"]["probability"], **facts["interval"])
    checks = ["mcse_mean", "ess_bulk", "ess_tail", "r_hat"] if "sampling" in facts else []
    rows = [["", "", "mean", "sd", f"{stem}_lb", f"{stem}_ub", *checks]]
    for label in _shown(facts):
        routes = facts["parameters"][label]
        exact, sampled = routes["exact"], routes.get("sampled")
        error = sampled["mcse_mean"] if sampled else None
        precision = (exact or {}).get("error") or facts.get("reference_error") or 0
        error = error or _scale(exact or sampled) * max(precision, 1e-3)
        # Draws that are far off must not round away the exact values.
        own = min(error, _scale(exact) / 10 or error) if exact else error
        lines = [["exact", *_moments(exact, own)]] if exact else []
        if sampled:
            diagnostics = [rounded(sampled["mcse_mean"], error / 10)]
            diagnostics += [rounded(sampled[name], 1) for name in ("ess_bulk", "ess_tail")]
            diagnostics += [rounded(sampled["r_hat"], 0.001)]
            lines.append([facts["sampling"]["sampler"], *_moments(sampled, error), *diagnostics])
        for name, values in facts.get("estimates", {}).items():
            lines.append([name.upper(), rounded(values[label], error) if values else "none"])
        if "error" in (exact or {}) and {exact["q025"], exact["q50"], exact["q975"]} <= {0, 1}:
            for line in lines[: 1 + bool(sampled)]:  # of true or false, only the chance tells
                line[2:5] = [""] * 3
        for index, line in enumerate(lines):
            rows.append([label * (index == 0), *line, *[""] * (len(rows[0]) - len(line) - 1)])
    return rows


def _moments(row: Facts, error: float) -> list[str]:
    # A tail quantile's Monte Carlo error is about three times that of the mean.
    errors = {"mean": error, "sd": error, "lower": 3 * error, "upper": 3 * error}
    return [rounded(row[name], each) for name, each in errors.items()]


def conclusion(facts: Facts) -> tuple[str, str] | None:
    """The verdict and its reason as a sentence. An exact answer has one only if it failed."""
    if "reason" not in facts:
        return None
    return facts.get("verdict", "inconclusive"), f"{facts['reason']}."


def explanation(facts: Facts, most: int | None = None) -> Iterator[tuple[str, str]]:
    """The tests that failed, or so many of them, and then the causes, each with a label."""
    disagrees = facts.get("verdict") == "disagree"
    failed = [each["text"] for each in facts.get("findings", ()) if disagrees]
    yield from (("failed", text) for text in failed[:most])
    if most and len(failed) > most:
        yield "failed", f"{len(failed) - most:,} more tests, which the JSON lists"
    for place, cause in enumerate(facts.get("causes", ())):
        yield "or" if place else "cause", cause["text"]
    if disagrees and facts.get("causes") == []:
        yield "cause", NO_CAUSE


def print_table(console: Console, rows: Sequence[Sequence[str]], text_columns: int = 2) -> None:
    """Print a header and rows. A narrow terminal wraps the lines; no number is ever cut short."""
    grid = Table(box=box.SIMPLE_HEAD, pad_edge=False, show_edge=False, collapse_padding=True)
    for index, name in enumerate(rows[0]):
        grid.add_column(printable(name), justify="left" if index < text_columns else "right")
    for row in rows[1:]:
        grid.add_row(*map(printable, row))
    grid.width = console.measure(grid, options=console.options.update_width(10_000)).maximum
    console.print(grid, crop=False)


def printable(text: str) -> Text:
    """Text that carries no markup and no control codes."""
    return Text("".join(c if c.isprintable() else " " for c in text))


def print_setting(console: Console, title: str, lines: Iterable[tuple[str, str]]) -> None:
    console.print(printable(title), style="bold")
    print_lines(console, lines)


def print_lines(console: Console, lines: Iterable[tuple[str, str]]) -> None:
    for label, line in lines:
        console.print(Text.assemble((f"  {label:<11}", "dim"), printable(line)))


def print_verdict(console: Console, verdict: str, sentence: str, lead: str = "") -> None:
    word = f"{verdict.capitalize()}: ", f"bold {COLOURS[verdict]}"
    console.print(Text.assemble(lead, word, printable(sentence)))


def html_table(rows: Sequence[Sequence[str]]) -> str:
    """A header and rows."""
    cells = [tagged("th", *rows[0]), *(tagged("td", *row) for row in rows[1:])]
    return f"<table><tr>{'</tr><tr>'.join(cells)}</tr></table>"


def tagged(tag: str, *texts: str) -> str:
    return "".join(f"<{tag}>{escape(text)}</{tag}>" for text in texts)


def show(facts: Facts, console: Console) -> None:
    print_setting(console, heading(facts), setting(facts))
    if facts["parameters"]:
        console.print()
        rows = table(facts)
        for optional in ("ess_tail", "mcse_mean"):  # a narrow terminal leaves these to the JSON
            widths = [max(map(len, column)) + 2 for column in zip(*rows, strict=True)]
            if sum(widths) - 2 > console.width and optional in rows[0]:
                kept = [j for j, name in enumerate(rows[0]) if name != optional]
                rows = [[row[j] for j in kept] for row in rows]
        print_table(console, rows)
    if ending := conclusion(facts):
        console.print()
        print_verdict(console, *ending)
        print_lines(console, explanation(facts, MOST_FINDINGS))
    if finding := fit(facts):
        console.print(
            printable(finding), style="dim" if facts["predictive_check"]["fits"] else "yellow"
        )


as_text = partial(captured, show)


def as_html(facts: Facts) -> str:
    def lines(pairs: Iterable[tuple[str, str]]) -> str:
        return "".join(f"<br><i>{label}</i> {escape(line)}" for label, line in pairs)

    html = f"<p>{tagged('b', heading(facts))}{lines(setting(facts))}</p>{html_table(table(facts))}"
    if ending := conclusion(facts):
        html += f"<p><b>{ending[0].capitalize()}:</b> {escape(ending[1])}"
        html += f"{lines(explanation(facts, MOST_FINDINGS))}</p>"
    html += tagged("p", *filter(None, [fit(facts)]))
    return f'<div class="tex2jax_ignore mathjax_ignore">{html}</div>'
