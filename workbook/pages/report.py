"""A user's own results as one HTML page, to hand in or to share."""

from collections.abc import Sequence

from bayesbook.api.comparing import Comparison
from bayesbook.drawing.predictive_check import predictive_check_figure
from bayesbook.pages.markup import render
from bayesbook.printing.result import heading


def report(results: Sequence[Comparison], command: str | None = None) -> str:
    """Each result's data, model, verdict and fit, in a page that loads nothing."""
    facts = [result.to_dict() for result in results]
    checks = [result.predictive_check for result in results]
    return render(
        "report.html",
        results=results,
        titles=[*map(heading, facts)],
        fits=[each["predictive_check"] for each in facts],
        figures=[check and predictive_check_figure(check) for check in checks],
        command=command,
    )
