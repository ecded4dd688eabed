"""The reference for a trace whose formula terms were computed by Bambi or brms."""

import re
from collections.abc import Mapping
from dataclasses import replace

from bayesbook.analytic.errors import InputError
from bayesbook.api.solving import Exact
from bayesbook.comparisons.verdict.draws import Trace
from bayesbook.comparisons.verdict.names import Name
from bayesbook.tables import Selection
from bayesbook.tables.formula import LEARNED
from bayesbook.traces.conventions import find_foreign_terms

_LEARNED_CALL = re.compile(rf"\b({'|'.join(LEARNED)})\(")
_BAMBI_SCALE = re.compile(r"\b(scale|standardize)\(")


def adapt_terms(exact: Exact, trace: Trace, rename: Mapping[str, str]) -> tuple[Exact, list[str]]:
    """Return the answer whose terms mean what their names in `trace` mean, and the notes.

    Bambi's `scale` divides by the sd with ddof=0, and formulaic's and R's with ddof=1. Rescaling
    the draws would change what the priors apply to, so the problem is solved on Bambi's columns.
    """
    posed = exact.posed
    if not (formula := posed.coding.formula):
        return exact, []
    terms = find_foreign_terms(trace, exact.posterior.variables, posed.coding, rename)
    learned = {label: name for label, name in terms.items() if _LEARNED_CALL.search(label)}
    if learned and posed.start:
        label, name = next(iter(learned.items()))
        raise InputError(
            f"{label} has the mean, sd or knots of the first batch, and the trace's {name} those "
            f"of all its rows; solve all the rows as one batch, or if both are the same column, "
            f"pass --rename {f'{name}={label}'!r}"
        )
    scaled = {label: name for label, name in learned.items() if _BAMBI_SCALE.search(name)}
    renamed = _find_renamed_scales(exact, rename)
    recognized = find_foreign_terms(trace, exact.posterior.variables, posed.coding, {})
    # A rename that only repeats the default match, label and all, is the declaration of ddof=1.
    notes = []
    for label, name in renamed.items():
        is_redundant = recognized.get(label) == name and Name.parse(rename[name]).index
        if is_redundant or posed.start:
            notes.append(f"Took the renamed {name} to divide by the sd with ddof=1.")
        else:
            scaled[label] = name
    source = posed.source
    if not scaled or not isinstance(source, Selection) or source.inputs is None:
        return exact, notes
    levels = [each.levels for each in posed.coding.predictors]
    x, formula = formula.with_population_sd().design(source.inputs, levels)
    rows, coding = replace(source.rows, x=x), replace(source.coding, formula=formula)
    posed = replace(posed, source=replace(source, rows=rows, coding=coding))
    problem = replace(posed.problem, data=posed.problem.scenario.summarise(rows))
    posed = replace(posed, problem=problem).under(*posed.layers)
    label, name = next(iter(scaled.items()))
    remedy = f"pass --rename {f'{name}={label}'!r}"
    if recognized.get(label) != name:
        remedy = f"name it {label} in the draws"
    note = (
        f"The trace's {name} is Bambi's, which divides by the sd with ddof=0, so the reference was "
        f"solved on that scale; if yours has ddof=1, {remedy} and so on."
    )
    return Exact(posed.solve(), exact.interval, posed), [note]


def _find_renamed_scales(exact: Exact, rename: Mapping[str, str]) -> dict[str, str]:
    """Return, by label, the key of `rename` that maps a Bambi `scale` term to a scaled weight."""
    names = {
        Name.parse(new).folded: old
        for old, new in rename.items()
        if _BAMBI_SCALE.search(Name.parse(old).variable)
    }
    renamed = {}
    for variable in (each for each in exact.posterior.variables if each.role == "weights"):
        for label in filter(_BAMBI_SCALE.search, variable.labels):
            if name := names.get(Name.parse(label).folded) or names.get(variable.name.casefold()):
                renamed[label] = name
    return renamed
