"""The PyMC model behind a Bambi model, with its variables as Bambi's own traces have them."""

from typing import Any

import pymc as pm
import pytensor.tensor as pt

from bayesbook.comparisons.any_model.model_copy import copy_model


def pymc_model(bambi_model: Any) -> pm.Model:
    """Bambi samples the intercept of centred predictors, and reports the real one under its name.

    Here the first is `NAME_centered`, and the second a Deterministic. As in Bambi's traces, the
    parameters of each observation are left out.
    """
    if bambi_model.backend is None:
        bambi_model.build()
    model = copy_model(bambi_model.backend.model)
    for built in bambi_model.backend.distributional_components.values():
        if (x := built.design_matrix_without_intercept) is None:
            continue
        terms = [built.component.intercept_term, *built.component.common_terms.values()]
        name, *others = (term.alias or term.name for term in terms)
        centred, dims = (
            _renamed(model, name, f"{name}_centered"),
            model.named_vars_to_dims.get(name),
        )
        shape = (-1, *centred.shape)  # a column for each category of the outcome, if it has them
        weights = pt.concatenate([model[other].reshape(shape) for other in others])
        pm.Deterministic(name, centred - x.mean(axis=0) @ weights, dims=dims, model=model)
    for each in list(model.deterministics):
        if "__obs__" in model.named_vars_to_dims.get(each.name, ()):
            model.deterministics.remove(each)
    return model


def _renamed(model: pm.Model, old: str, new: str) -> pt.TensorVariable:
    variable = model.named_vars[new] = model.named_vars.pop(old)
    variable.name = new
    if (value := model.rvs_to_values.get(variable)) is not None:
        value.name = value.name.replace(old, new, 1)
    if old in model.named_vars_to_dims:
        model.named_vars_to_dims[new] = model.named_vars_to_dims[old]
    return variable
