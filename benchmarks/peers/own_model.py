"""Sample the `model` of a file with PyMC's defaults, and print the smallest bulk ESS."""

import runpy
import sys

import arviz as az
import pymc as pm

if __name__ == "__main__":
    model, draws = runpy.run_path(sys.argv[1])["model"], int(sys.argv[2])
    idata = pm.sample(
        draws, chains=4, model=model, random_seed=0, quiet=True, compute_convergence_checks=False
    )
    sizes = az.ess(idata, var_names=[rv.name for rv in model.free_RVs])
    print(min(float(each.min()) for each in sizes.data_vars.values()))
