"""Whether an outcome is fit for `dropout`'s regression, or may be class labels."""

from typing import Literal

import numpy as np

from bayesbook import tables
from bayesbook.analytic.errors import InputError
from bayesbook.tables.outcomes import LabelOutcomeError
from bayesbook.tables.spelling import quoted

type Task = Literal["regression", "classification"]

MAX_CLASS_COUNT = 10


def validate_task(task: Task | None) -> None:
    """Raise an InputError unless `task` is None or "regression"."""
    if task not in (None, "regression"):
        raise InputError(
            f"dropout supports only regression, not classification, got the task {task!r}; "
            'for an outcome that is a quantity, give --task "regression"'
        )


def load_regression_rows(data: object, y: object, x: object, task: Task | None) -> tables.Selection:
    """Return the rows of `data`, `y` and `x`. With no `task`, refuse what may be class labels."""
    try:
        selection = tables.load(data, y=y, x=x, refuse_labels=task is None)
    except LabelOutcomeError as error:
        raise _build_label_error(error.column_name, "holds text or categories") from None
    if task is not None:
        return selection
    name, values = selection.rows.name, np.unique(selection.rows.y)
    if len(values) == 2:
        raise _build_label_error(name, f"has only the values {values[0]:g} and {values[1]:g}")
    if 2 < len(values) <= MAX_CLASS_COUNT and (values == values.round()).all():
        raise _build_label_error(name, f"has only {len(values)} distinct whole numbers")
    return selection


def _build_label_error(column_name: str, evidence: str) -> InputError:
    return InputError(
        f"dropout supports only regression, but the outcome {quoted(column_name)} {evidence}, as "
        'class labels do; if it is a quantity, write it as numbers and give --task "regression"'
    )
