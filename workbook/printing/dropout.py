"""The dropout comparison's dict as text and tables, for the terminal and the notebook."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import NamedTuple

from rich.console import Console

from bayesbook.analytic.wording import worded
from bayesbook.printing import result
from bayesbook.printing.console import captured
from bayesbook.printing.result import Facts, printable, rounded

CHECKS = {
    "exact-linear": "for NUTS against the exact linear regression",
    "dropout-line": "for simulated masks on a line against their closed form",
}
HEADINGS = {
    "rmse": "RMSE",
    "log_likelihood": "log-lik",
    "crps": "CRPS",
    "coverage95": "95% cover",
    "width95": "95% width",
    "epistemic_sd": "epistemic sd",
    "aleatoric_sd": "aleatoric sd",
    "seconds": "seconds",
}
PAIRED = "rmse", "log_likelihood", "crps", "coverage95", "epistemic_sd"


class Section(NamedTuple):
    """A heading, any table, whose first row is its header, and sentences to follow it."""

    heading: str
    table: list[list[str]]
    lines: list[str]


def sections(facts: Facts) -> Iterator[Section]:
    """Each experiment, or else the scores and their differences; the checks; the conclusions."""
    for each in facts["experiments"].values():
        lines = [
            f"gain: the log-likelihood less that of {row['method']}; se: its paired error."
            for row in each["table"]
            if any(key.endswith("_se") and value == 0 for key, value in row.items())
        ]
        lines += [*_settings(each.get("methods", {})), each["finding"]]
        yield Section(each["question"], _table(each["table"]), lines)
    if not facts["experiments"]:
        methods = facts["methods"]
        rows = [{"method": k, **{h: row[h] for h in HEADINGS}} for k, row in methods.items()]
        heading = f"{facts['outcome']}: {facts['n']:,} training rows, {facts['n_test']:,} test rows"
        yield Section(heading, _table(rows), [*_settings(methods)])
        heading = "Differences ± paired standard errors over the test rows (* significant at 5%)"
        yield Section(heading, _differences(facts["differences"]), [])
    checks = [f"{CHECKS[k]}: {c['verdict']}; {c['reason']}." for k, c in facts["checks"].items()]
    lines = [line[0].upper() + line[1:] for line in checks]
    yield Section("Checks on our own computations, which do not judge dropout", [], lines)
    where = "in these experiments" if facts["experiments"] else "on this table"
    yield Section(f"What was found about dropout {where}", [], facts["conclusions"])


def show(facts: Facts, console: Console) -> None:
    """Print every section."""
    for index, (heading, table, lines) in enumerate(sections(facts)):
        if index:
            console.print()
        console.print(printable(heading), style="bold")
        if table:
            console.print()
            result.print_table(console, table, text_columns=1)
        if lines:
            console.print(*[""] * bool(table), *map(printable, lines), sep="\n")


as_text = partial(captured, show)


def as_html(facts: Facts) -> str:
    """What `show` prints, for a notebook."""
    html = result.tagged("p", *facts["notes"])
    for heading, table, lines in sections(facts):
        html += result.tagged("h4", heading) + (result.html_table(table) if table else "")
        html += result.tagged("p", *lines)
    return f'<div class="tex2jax_ignore mathjax_ignore">{html}</div>'


def with_error(score: str, difference: float, se: float | None) -> str:
    """
    >>> with_error("rmse", -0.4321, 0.0712), with_error("coverage95", 0.0161, 0.0283)
    ('-0.43 ± 0.07', '1.6% ± 2.8%')
    """
    if score == "coverage95":
        return f"{difference:.1%} ± {'-' if se is None else f'{se:.1%}'}"
    step = max(se or 0, abs(difference) / 1000) / 3
    return f"{rounded(difference, step)} ± {rounded(se, step)}"


def _differences(differences: Sequence[Facts]) -> list[list[str]]:
    """Each dropout network against the others. The JSON has every pair and every score."""
    rows: dict[str, list[str]] = {}
    for each in differences:
        method, against, score = each["method"], each["against"], each["score"]
        if method in ("own-network", "mc-dropout") and against != "own-network" and score in PAIRED:
            cell = with_error(score, each["difference"], each["se"]) + " *"[each["significant"]]
            rows.setdefault(f"{method} − {against}", []).append(cell)
    return [["", *(HEADINGS[k] for k in PAIRED)], *([k, *cells] for k, cells in rows.items())]


def _settings(methods: Facts) -> Iterator[str]:
    if own := methods.get("own-network"):
        source = worded("fitted to the test rows, which flatters it; give it with --own-noise")
        if own["noise_given"]:
            source = f"as given; the most likely on the test rows is {own['most_likely_noise']:.3g}"
        yield f"own-network: {own['passes']:,} passes, noise sd {own['noise']:.3g}, {source}."
    if chosen := methods.get("mc-dropout"):
        yield (
            f"mc-dropout: {' + '.join(map(str, chosen['hidden']))} hidden units at rate "
            f"{chosen['rate']:g}, inputs at rate {chosen['input_rate']:g}, length scale "
            f"{chosen['length_scale']:g}, noise sd {chosen['noise']:.3g}, "
            f"{chosen['passes']:,} passes."
        )
        priors = [f"{row['prior']} for {name}" for name, row in methods.items() if "prior" in row]
        yield f"Priors on the standardised weights: {', '.join(priors)}."
    if run := methods.get("nuts-network"):
        state = "converged" if run["converged"] else "did NOT converge, so its scores are rough"
        yield (
            f"nuts-network: {state} (predictions and noise have R-hat ≤ "
            f"{rounded(run['r_hat'], 0.001)} and ESS ≥ {rounded(run['ess_bulk'], 1)}; "
            f"{run['divergent']:.1%} of draws diverged)."
        )


def _table(rows: Sequence[Facts]) -> list[list[str]]:
    return [[*map(_heading, rows[0])], *([_cell(*item) for item in row.items()] for row in rows)]


def _heading(key: str) -> str:
    """
    >>> _heading("coverage95_in_gap")
    '95% cover in gap'
    """
    for name, heading in HEADINGS.items():
        key = key.replace(name, heading)
    return key.replace("_", " ")


def _cell(key: str, value: object) -> str:
    if not isinstance(value, float):
        return "-" if value is None else str(value)
    if key.startswith(("coverage", "holds")):
        return f"{value:.1%}"
    if key.endswith("rate"):
        return f"{value:g}"
    if key.startswith(("log_likelihood", "gain", "seconds")) and abs(value) < 1e6:
        return f"{value:.{2 if key == 'seconds' else 3}f}"
    return rounded(value, abs(value) / 1000)
