"""PyMC models on simulated data, with answers found without bayesbook.

`MODELS[name].build()` gives a model, and `answers()[name]` its stored answer:

- `moments`: {label as `az.summary` writes it: {mean, sd, mean_error, sd_error}}. Errors are
  absolute: 0 for a closed form, the change from a coarser grid, or ArviZ's mcse. None stands
  for a moment that does not exist or, where `truth_from` is "none", is not known.
- `log_evidence` and `log_evidence_error`, from a closed form or a grid: the log integral of
  PyMC's density as written, so with no constant added for an ordering or a Potential. For a
  closed form it is the model's log density less the log posterior, and its error is rounding.
- `draws`, `divergences`, `target_accept` and `r_hat`, from NUTS.

Numbers are stored to twelve digits, which the errors do not count.
"""

import json
from pathlib import Path

from . import (  # noqa: F401 (each module adds its models)
    conjugate_scalar,
    conjugate_unnormalised,
    conjugate_vector,
    features,
    hard,
    hierarchies,
    long_runs,
    series,
)
from .registry import MODELS, Entry

__all__ = ["MODELS", "Entry", "answers"]

STORE = Path(__file__).with_name("answers.json")


def answers():
    """The stored answer of each model, by name."""
    return json.loads(STORE.read_text(encoding="utf-8"))
