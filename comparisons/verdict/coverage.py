"""Which unknowns' dependence is tested, and the words for what is not."""

from collections.abc import Collection, Sequence

from bayesbook.analytic.posterior import Posterior
from bayesbook.comparisons.verdict.interactions import STATE_BITS
from bayesbook.comparisons.verdict.names import briefly

MAX_JOINT_UNKNOWNS = 2000  # time and memory grow with the square of this
MAX_NAMED_COUNT = 6


def select_joint_labels(labels: Collection[str], exact: Posterior) -> list[str]:
    """Return those of `labels` that enter the joint tests, in their order.

    Beyond `MAX_JOINT_UNKNOWNS`, these are the noise and hyperparameters of `exact`, and then the
    first of the others.
    """
    shared = {
        label
        for variable in exact.variables
        if variable.role in ("noise", "hyperparameter")
        for label in variable.labels
    }
    by_priority = sorted(labels, key=lambda label: label not in shared)
    selected = set(by_priority[:MAX_JOINT_UNKNOWNS])
    return [label for label in labels if label in selected]


def list_joint_parts(labels: Sequence[str], exact: Posterior) -> list[tuple[list[str], Posterior]]:
    """Return each set of two or more `labels` to test jointly, with its joint posterior.

    Without a joint posterior of all the unknowns, `exact` may still have one of some vectors.
    """
    selected = select_joint_labels(labels, exact)
    posteriors = [exact] if exact.joint or not exact.restricted else exact.restricted(selected)
    parts = [([k for k in selected if k in part.marginals], part) for part in posteriors]
    return [(members, part) for members, part in parts if len(members) > 1 and part.joint]


def describe_untested(
    labels: Sequence[str], discrete_labels: Collection[str], exact: Posterior
) -> list[str]:
    """Return a clause for each reason that dependence among `labels` is not tested."""
    selected = select_joint_labels(labels, exact)
    parts = [members for members, _ in list_joint_parts(labels, exact)]
    in_parts = {label for members in parts for label in members}
    units = [f"({briefly(members, 2)})" for members in parts]
    units += [label for label in selected if label not in in_parts]
    clauses = []
    if len(units) > 1:
        clauses.append(
            f"dependence between {briefly(units, MAX_NAMED_COUNT)} was not tested, since the "
            "reference does not state it"
        )
    if omitted := set(labels) - set(selected):
        ordered = [label for label in labels if label in omitted]
        names = f"the {len(ordered):,} unknowns from {ordered[0]} to {ordered[-1]}"
        clauses.append(
            f"pairs that include {names if len(ordered) > 1 else ordered[0]} were not tested, "
            f"since the limit is {MAX_JOINT_UNKNOWNS:,} unknowns"
        )
    discrete_counts = [sum(label in discrete_labels for label in members) for members in parts]
    if grouped_count := sum(count for count in discrete_counts if count > STATE_BITS):
        clauses.append(
            f"the joint states of {grouped_count:,} discrete unknowns were tested only in groups "
            f"of up to {STATE_BITS}"
        )
    return clauses
