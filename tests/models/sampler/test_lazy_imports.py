import subprocess
import sys

import pytest

from bayesbook.models.sampler.lazy_imports import deferred


def test_sampling_loads_no_plots_and_leaves_arviz_whole_for_nutpie_and_the_user():
    code = """import sys, bayesbook
assert bayesbook.compare("beta-bernoulli").to_dict()["verdict"] == "agree"
assert not {"arviz", "matplotlib"} & set(sys.modules)
from_dict = sys.modules["nutpie.sample"].arviz.from_dict
import arviz, matplotlib.style
assert from_dict is arviz.from_dict and "arviz-darkgrid" in matplotlib.style.available"""
    subprocess.run([sys.executable, "-c", code], check=True)


def test_a_module_that_is_loaded_already_is_left_alone():
    with deferred("pytest"):
        assert sys.modules["pytest"] is pytest
    assert sys.modules["pytest"] is pytest


def test_an_import_that_fails_leaves_nothing_behind():
    with pytest.raises(ImportError), deferred("absent"):
        from absent import anything  # noqa: F401
    assert "absent" not in sys.modules
