import gc
import os
from pathlib import Path

import pytest
from click.testing import CliRunner
from hypothesis import HealthCheck, settings
from hypothesis.internal.conjecture.providers import HypothesisProvider
from hypothesis.internal.constants_ast import Constants

from bayesbook.cli import main
from bayesbook.models.sampler import workers

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    max_examples=40,
    deadline=None,  # tests time nothing
    suppress_health_check=[HealthCheck.too_slow],
)
# `pytest -m hypothesis --hypothesis-profile explore --hypothesis-seed N` looks for new failures.
settings.register_profile(
    "explore", settings.get_profile("seeded"), derandomize=False, max_examples=500
)
settings.load_profile("seeded")
# Even when derandomized, Hypothesis draws literals from the project's modules that are imported
# so far, so its examples would vary with the order of the tests. No setting turns that off.
HypothesisProvider._local_constants = Constants()

UNREACHABLE_SECONDS = 10**6  # the product's time limits must be finite


def pytest_configure(config):
    """Compiled models outlive a test run, but stay out of the user's own caches."""
    cache = config.rootpath / ".pytest_cache"
    os.environ.setdefault("BAYESBOOK_CACHE", str(cache / "models"))
    os.environ.setdefault("PYTENSOR_FLAGS", f"base_compiledir={cache / 'pytensor'}")
    os.environ.setdefault("MPLBACKEND", "agg")
    # Most of the suite's time is compiling, and its workers already fill the cores.
    os.environ.setdefault("NUMBA_OPT", "1")
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    gc.set_threshold(100_000)  # the libraries load millions of lasting objects


@pytest.fixture(scope="session", autouse=True)
def disable_timeouts():
    """No default timeout expires in this process. A subprocess must disable those it can reach."""
    with pytest.MonkeyPatch.context() as patch:
        for name in (
            "api.own_model.TIME_LIMIT",
            "comparisons.causes.search.GRAPH_TIMEOUT_SECONDS",
            "models.sampler.nuts.PATIENCE",
            "models.sampler.workers.IDLE_SECONDS",
        ):
            patch.setattr(f"bayesbook.{name}", UNREACHABLE_SECONDS)
        yield


@pytest.fixture(scope="module", autouse=True)
def release_idle_workers():
    """With no idle timeout, the compile workers would hold their memory to the end of the run."""
    yield
    workers.shutdown_pool()


@pytest.fixture(scope="session")
def shared():
    """The folder of other people's data sets, which the project does not hold."""
    if not (folder := os.environ.get("BAYESBOOK_DATA")):
        pytest.skip("set BAYESBOOK_DATA to the folder with the NIST, posteriordb and UCI data")
    return Path(folder)


@pytest.fixture
def run(tmp_path, monkeypatch):
    """Run the command in an empty folder: `run("exact", "beta-bernoulli", "--json")`."""
    monkeypatch.chdir(tmp_path)

    def invoke(*args, stdin=None):
        return CliRunner().invoke(main, [str(a) for a in args], stdin, catch_exceptions=False)

    return invoke
