"""What a result says of its data and its model, in the user's own names."""

from bayesbook.analytic.groups import ungrouped
from bayesbook.analytic.priors.known import Known
from bayesbook.api.inputs import Posed

MOST_TERMS = 8


def equation(posed: Posed) -> str | None:
    """The scenario's `equation`, filled in. A plugin may give none."""
    rows, names, problem = posed.counted_rows, posed.coding.extras, posed.problem
    scenario = ungrouped(problem.scenario)
    terms = [f"weights[{column}] · {column}" for column in rows.columns]
    if len(terms) > MOST_TERMS:
        terms[MOST_TERMS - 1 : -1] = ["…"]
    has_intercept = problem.priors.get("intercept", Known(0)) != Known(0)
    fields = {
        "y": f"({', '.join(rows.levels)})" if rows.y.ndim > 1 else rows.name,
        "linear": " + ".join(["intercept"] * has_intercept + terms) or "0",
        "terms": "".join(f" + {term}" for term in terms),
        "flips": f"Binomial({names['trials']}, " if rows.trials is not None else "Bernoulli(",
        "exposure": f"{names['exposure']} · " if rows.exposure is not None else "",
        "noise": names.get("se", "sigma"),
        "group": f"[{names['group']}]" if rows.groups else "",
    }
    return scenario.equation.format(**fields) or None


def default_priors(posed: Posed) -> list[str]:
    """The names whose priors in force are the defaults."""
    if posed.start:
        return []
    defaults, in_force = (
        posed.priors_under().texts(free=True),
        posed.problem.priors.texts(free=True),
    )
    return [name for name, text in in_force.items() if defaults.get(name) == text]


def columns(posed: Posed) -> dict[str, object]:
    """The table's columns, by the part that each plays."""
    return dict([("predictors", posed.coding.names), *posed.coding.extras.items()])
