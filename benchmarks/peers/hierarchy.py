"""An intercept for each group, from a CSV file, in Bambi with its own defaults.

usage: python hierarchy.py FILE DRAWS {centred,non-centred}    (prints the smallest bulk ESS)
"""

import sys

import arviz as az
import bambi
import pandas as pd
from threadpoolctl import threadpool_limits

file, draws, form = sys.argv[1:]
table = pd.read_csv(file, engine="pyarrow")
threadpool_limits(1)  # faster, as the chains already fill the cores
model = bambi.Model("y ~ 1 + (1 | group)", table, noncentered=form == "non-centred")
idata = model.fit(
    draws=int(draws), tune=min(1000, int(draws)), chains=4, random_seed=0, progressbar=False
)
print(az.ess(idata["posterior"].to_dataset()).min().to_array().min().item())
