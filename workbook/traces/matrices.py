"""Sds and correlations from the matrices in which Stan, NumPyro and PyMC keep them."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from bayesbook.analytic.priors.covariance import Covariance
from bayesbook.analytic.priors.multivariate import sds_and_correlations
from bayesbook.analytic.rows import Array
from bayesbook.analytic.unknowns import Variable
from bayesbook.comparisons.verdict.draws import Trace
from bayesbook.comparisons.verdict.names import Name, axes, by_variable

_NAMES = {
    "covariance": r"sigma|cov(ariance)?(_?mat(rix)?)?",
    "Cholesky factor": r"(l|chol)_(sigma|cov)|(sigma|cov)_chol|chol(esky)?|scale_tril",
    "correlation matrix": r"rho|corr?(elation)?(_?mat(rix)?)?",
    "correlation's factor": r"(l|chol)_?(omega|rho|corr?)|(omega|rho|corr?)_chol",
    "precision": r"prec(ision)?(_?mat(rix)?)?",
}
ROUNDING = 1e-4


def unpacked(
    trace: Trace, variables: Sequence[Variable], rename: Mapping[str, str]
) -> tuple[Trace, Mapping[str, str]]:
    """The trace with the `sigma` and `rho` that it holds only as a matrix, and the other renames.

    A matrix is what its name says. Under a name that says nothing, such as `Omega`, only a
    correlation matrix or its factor is read, which is known by its unit diagonal.
    """
    wanted = [each for each in variables if isinstance(getattr(each, "default", None), Covariance)]
    if not wanted or len(wanted[0].coords) > 1:
        return trace, rename
    labels, k = [label for each in wanted for label in each.labels], len(wanted[0].labels)
    families = by_variable(trace.values)
    square = {
        name: matrix
        for name in sorted(families, key=lambda name: name not in rename)
        if (matrix := _matrix(trace, families[name], wanted[0].elements)) is not None
    }
    have = {rename.get(name, name).casefold() for name in families.keys() - square.keys()}
    values, notes, rename = dict(trace.values), [*trace.notes], dict(rename)
    for name, matrix in square.items():
        kind, covariance = _meaning(rename.get(name, name), matrix)
        gives = {"rho"} if "correlation" in kind else {"sigma", "rho"}
        if covariance is None or not (gives := gives - have):
            continue
        with np.errstate(all="ignore"):  # an impossible value becomes NaN, and is reported
            columns = np.moveaxis(sds_and_correlations(covariance), -1, 0)
        for j, (label, column) in enumerate(zip(labels, columns, strict=True)):
            values |= {Name.parse(label): column} if ("sigma", "rho")[j >= k] in gives else {}
        values = {key: x for key, x in values.items() if key not in families[name]}
        notes.append(f"Took {' and '.join(sorted(gives))} from {name}, as a {kind}.")
        have |= gives
        rename.pop(name, None)
    return replace(trace, values=values, notes=notes), rename


def _matrix(trace: Trace, family: Sequence[Name], columns: Sequence[str]) -> Array | None:
    """(chain, draw, k, k) in the order of our columns, if the variable is such a matrix."""
    found, k = axes(family), len(columns)
    if not found or [*map(len, found)] != [k, k]:
        return None
    if all({*axis} == {*columns} for axis in found):
        family = [Name.of(family[0].variable, (a, b)) for a in columns for b in columns]
    elif not all(name.numbered for name in family):
        return None
    return np.stack([trace.values[name] for name in family], -1).reshape(*trace.shape, k, k)


def _meaning(name: str, matrix: Array) -> tuple[str, Array | None]:
    """What the matrix is, and the covariance that follows from it."""
    matrix = matrix.astype(float)
    product = matrix @ matrix.mT
    kind = next((k for k, names in _NAMES.items() if re.fullmatch(names, name.casefold())), "")
    correlations = {"correlation matrix": matrix, "correlation's factor": product}
    if kind == "precision":
        return kind, np.linalg.inv(matrix) if (np.linalg.det(matrix) > 0).all() else None
    if kind:
        return kind, {"covariance": matrix, "Cholesky factor": product, **correlations}[kind]
    for kind, each in correlations.items():
        if np.allclose(np.diagonal(each, axis1=-2, axis2=-1), 1, 0, ROUNDING):
            return kind, each
    return "", None
