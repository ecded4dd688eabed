"""PyMC's Zarr backend has statistics for each step method."""

import numpy as np
import pymc as pm
import pytest
import xarray as xr
from pymc.backends.zarr import ZarrTrace
from scipy import stats
from zarr.storage import LocalStore

from bayesbook import check


def test_a_draw_diverges_if_any_step_method_does():
    x = np.random.default_rng(0).normal(size=(2, 1000))
    flags = {"sampler_0__diverging": x > 2, "sampler_2__diverging": x < -2}
    flags["sampler_0__divergences"] = flags["sampler_0__diverging"].cumsum(axis=1)

    def check_flags(flags):
        groups = {"posterior": {"x": x}, "sample_stats": flags}
        return check(groups, {"x": stats.norm()})

    result = check_flags(flags)
    assert (result.verdict, result.draws.divergences) == ("inconclusive", (abs(x) > 2).sum())
    assert check_flags({name: 0 * each for name, each in flags.items()}).verdict == "agree"


@pytest.mark.filterwarnings(
    "ignore::UserWarning", "ignore::FutureWarning", "ignore::RuntimeWarning"
)
@pytest.mark.long
def test_real_compound_run_counts_divergences_after_warm_up(tmp_path):
    backend = ZarrTrace(store=LocalStore(tmp_path / "run.zarr"))
    with pm.Model():
        variables = [pm.Normal("a"), pm.Normal("b")]
        pm.Bernoulli("k", 0.5)
        # A low threshold on the energy error makes both step methods diverge often.
        steps = [pm.NUTS([variable], Emax=0.3) for variable in variables]
        options = {"chains": 2, "cores": 1, "random_seed": 0, "progressbar": False}
        tree = pm.sample(
            100, tune=50, trace=backend, step=steps, discard_tuned_samples=False, **options
        )
    statistics = tree["sample_stats"].to_dataset()
    flags = [statistics[name] for name in statistics.data_vars if name.endswith("__diverging")]
    expected = int(xr.concat(flags, "step").any("step").sum())
    assert expected > max(int(each.sum()) for each in flags)
    assert "warmup_posterior" in tree.children
    for source in tree, backend, tmp_path / "run.zarr":
        draws = check(source, {"a": stats.norm()}).draws
        assert (draws.shape, draws.divergences) == ((2, 100), expected)
