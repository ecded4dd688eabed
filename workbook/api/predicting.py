"""Predictions at new inputs, exact beside sampled."""

from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from bayesbook import tables
from bayesbook.analytic.errors import InputError
from bayesbook.analytic.posterior import Posterior
from bayesbook.analytic.rows import NEW_GROUP, Array, Rows
from bayesbook.analytic.unknowns import Values
from bayesbook.api.inputs import Posed
from bayesbook.comparisons.predictions import exact_bands, sampled_bands
from bayesbook.tables.spelling import listed, quoted

if TYPE_CHECKING:
    import pandas as pd

MOST_ROWS = 100_000
STATISTICS = "mean", "sd", "lower", "upper"
LEVEL_NAMES = {"category": "level", "vector": "column"}
NO_VALUE = (
    "{:,} prediction(s) have an exact value left empty: it does not exist, rests on a tail too "
    "rare to measure, or is too large to compute. Use the interval, or predict nearer the data."
)
WITHOUT = {
    "trials": "one trial",
    "exposure": "one unit of exposure",
    "se": "the group's own mean, without error",
    "group": "of a new group",
}


def new_inputs(posed: Posed, x: object) -> tables.Selection:
    """New rows, coded as the data's were. Without predictors, each group has one blank row."""
    if isinstance(x, tables.Selection):  # read already
        return x
    coding, pools = posed.coding, "group" in posed.problem.scenario.reads
    if x is None and coding.names:
        raise InputError(f"a prediction needs values of {', '.join(coding.names)}; pass x")
    if x is None:
        group = np.r_[: len(coding.groups), [NEW_GROUP] * pools].astype(int)
        rows = replace(Rows.of(0 * group), group=group, groups=coding.groups)
        return tables.Selection.of(rows if coding.groups else Rows.of([0]))
    if not isinstance(posed.source, tables.Selection) or not (
        coding.names or coding.extras.keys() - {"counts"}
    ):
        raise InputError("this model has no predictors, so its prediction takes no inputs")
    new = posed.source.like(x, need_y=False)
    rows, notes = new.rows, [*new.notes]
    if len(rows) > MOST_ROWS:
        raise InputError(f"at most {MOST_ROWS:,} rows can be predicted at once; split the table")
    lacking = [extra for extra in coding.extras if extra not in (*rows.extras, "counts")]
    strangers = rows.groups[len(coding.groups) :]
    if (strangers or "group" in lacking) and not pools:
        raise InputError(
            f"each row to predict at needs one of {listed(coding.groups)} in a column "
            f"{quoted(coding.extras['group'])}; only a hierarchical scenario predicts a new group"
        )
    notes += [
        f"There is no column {quoted(coding.extras[k])}, so each row is {WITHOUT[k]}."
        for k in lacking
    ]
    if pools:
        group = np.full(len(rows), NEW_GROUP) if rows.group is None else rows.group
        rows = replace(rows, group=np.where(group < len(coding.groups), group, NEW_GROUP))
    return replace(new, rows=rows, notes=tuple(notes))


def _shown(new: tables.Selection) -> dict[str, Array]:
    """The inputs of each row, by their columns' names."""
    rows, names = new.rows, new.coding.extras
    shown = {names[extra]: rows.extras[extra] for extra in names if extra in rows.extras}
    if rows.group is not None:
        shown[names.get("group", "group")] = np.array([*rows.groups, "a new group"])[rows.group]
    if new.inputs is None:
        return shown | dict(zip(rows.columns, rows.x.T, strict=True))
    pairs = zip(new.coding.predictors, new.inputs.T, strict=True)
    return shown | {p.name: np.array(p.levels)[x.astype(int)] if p.levels else x for p, x in pairs}


def predictions(
    posed: Posed, posterior: Posterior, x: object, draws: Values | None, probability: float
) -> "pd.DataFrame":
    """One row for each complete row of `x`, indexed by its position there.

    Categories and vectors have one for each of their levels or columns.
    """
    import pandas as pd

    new, levels = new_inputs(posed, x), posed.coding.levels
    table = pd.DataFrame(_shown(new), index=new.kept)
    if levels:
        table = table.loc[table.index.repeat(len(levels))]
        name = LEVEL_NAMES[posed.problem.scenario.outcome]
        table.insert(table.shape[1], name, levels * len(new.rows), allow_duplicates=True)
    routes = {}
    if draws is None or posterior.predictive:
        routes["exact"] = partial(exact_bands, posterior)
    if draws is not None:
        routes["sampled"] = partial(sampled_bands, posed.problem, draws)
    for route, bands_of in routes.items():
        each = [bands_of(new.rows, probability, j) for j in [*range(len(levels))] or [None]]
        bands = np.stack(each, axis=-1).reshape(len(STATISTICS), -1)
        for name, column in zip(STATISTICS, bands, strict=True):
            table.insert(table.shape[1], f"{route}_{name}", column, allow_duplicates=True)
    gaps = table.filter(regex="^exact_(mean|sd|lower|upper)$").isna().any(axis=1).sum()
    table.attrs["notes"] = (*new.notes, *[NO_VALUE.format(gaps)] * bool(gaps))
    return table
