"""A regression from a CSV file in textbook PyMC or in Bambi, both with low-rank nutpie.

usage: python regression.py {pymc,bambi,logistic} FILE DRAWS [FAMILY]

It prints the smallest bulk ESS. FAMILY is that of PyMC's prior on the weights.
"""

import sys

import arviz as az
import nutpie
import pandas as pd
import pymc as pm
from threadpoolctl import threadpool_limits

tool, file, draws, family = [*sys.argv[1:], "Normal"][:4]
table = pd.read_csv(file, engine="pyarrow")
x, y = table.drop(columns="y"), table["y"].to_numpy()

if tool == "bambi":
    import bambi

    formula = bambi.Model(f"y ~ {' + '.join(x)}", table)
    formula.build()
    model = formula.backend.model
else:
    with pm.Model() as model:
        weights = getattr(pm, family)("weights", 0, 10, shape=x.shape[1])
        eta = pm.Normal("intercept", 0, 10) + x.to_numpy() @ weights
        if tool == "logistic":
            pm.Bernoulli("y", logit_p=eta, observed=y)
        else:
            pm.Normal("y", eta, pm.HalfNormal("sigma", 10), observed=y)

names = [variable.name for variable in model.free_RVs]
threadpool_limits(1)  # faster, as the chains already fill the cores
idata = nutpie.sample(
    nutpie.compile_pymc_model(model, var_names=names),
    draws=int(draws),
    tune=min(1000, int(draws)),
    chains=4,
    seed=0,
    adaptation="low_rank",
    progress_bar=False,
)
print(az.summary(idata, var_names=names, round_to="none")["ess_bulk"].min())
