"""Handing results over: printed or as JSON, saved as files, and summed up in the exit status."""

from collections.abc import Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Any, Literal, NoReturn

from bayesbook.analytic.errors import InputError
from bayesbook.cli import options
from bayesbook.cli.saving import Files, save
from bayesbook.printing import candidates
from bayesbook.printing.console import note, stdout
from bayesbook.printing.result import conclusion, show

if TYPE_CHECKING:
    from bayesbook.api.answer import Answer
    from bayesbook.api.bayes_factors import Candidates
    from bayesbook.api.comparing import Comparison
    from bayesbook.tables import Selection


class Output:
    """Prints each result as it comes, and saves all their files together at the end."""

    def __init__(
        self,
        command: Literal["compare", "exact", "check"],
        given: Mapping[str, Any],
        as_list: bool = False,
    ) -> None:
        self.command, self.given, self.as_list = command, given, as_list
        saves = command != "exact" or given["out"] or given["predict"]
        self.folder = options.output_folder(given["out"], given["as_json"]) if saves else None
        for name in ("html", "groups"):
            if given.get(name) and not self.folder:
                raise InputError(
                    f"with --json, files are written only with --out; add it for --{name}"
                )
        self.results: list[tuple[Any, Files]] = []

    def add(self, result: "Answer | Comparison", new_inputs: "Selection | None") -> None:
        facts, table = result.to_dict(), None
        if new_inputs is not None:
            table = result.predict(new_inputs)
            for line in table.attrs["notes"][len(new_inputs.notes) :]:  # the others came earlier
                note(line)
            table.insert(0, "row", table.index + 1, allow_duplicates=True)
        if not self.given["as_json"]:
            stdout().print(end="\n" * bool(self.results))
            show(facts, stdout())
        elif table is not None:
            from bayesbook.api.result import jsonable

            rows = [dict(zip(table, row, strict=True)) for row in table.itertuples(index=False)]
            facts["predictions"] = jsonable(rows)
        name = facts.get("scenario") or facts["against"]
        stem = name + ("" if self.command == "compare" else f"-{self.command}")
        trace = result.idata if self.command == "compare" else None
        self.results.append((result, Files(stem, facts, trace=trace, predictions=table)))

    def finish(self) -> NoReturn:
        every = [files.facts for _, files in self.results]
        if self.given["as_json"]:
            options.print_json(every if self.as_list else every[0])
        if self.folder:
            save(self.folder, *self._drawn())
        options.exit_with(ending[0] for ending in map(conclusion, every) if ending)

    def _drawn(self) -> list[Files]:
        """The files with their figures. One report covers all, and goes with the first."""
        first, *rest = (
            replace(files, figures={f"{files.stem}.png": result.plot()})
            if files.facts["parameters"]
            else files
            for result, files in self.results
        )
        name = "report.html" if self.as_list else f"{first.stem}.html"
        if self.given.get("html"):
            from bayesbook.pages.report import report

            first = replace(
                first,
                pages={
                    name: report([result for result, _ in self.results], options.command_line())
                },
            )
        return [replace(first, other_names=[name] if self.as_list else []), *rest]


def output_candidates(result: "Candidates", given: Mapping[str, Any]) -> NoReturn:
    folder, facts = options.output_folder(given["out"], given["as_json"]), result.to_dict()
    for line in facts["candidates"][0]["notes"]:
        note(line)
    if given["as_json"]:
        options.print_json(facts)
    else:
        candidates.show(facts, stdout())
    if folder:
        from bayesbook.drawing import style

        style.save(result.plot(), path := folder / f"{facts['scenario']}-priors.png")
        note(f"Saved {path}")
    options.exit_with(ending[0] for ending in map(conclusion, facts["candidates"]) if ending)
