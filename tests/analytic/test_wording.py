import pickle

import numpy as np
import pytest
from scipy import stats

import bayesbook
from bayesbook.analytic.wording import worded


@pytest.mark.parametrize(
    ("written", "expected"),
    [
        ("raise --draws and --time-limit.", "raise `draws=` and `time_limit=`."),
        ('try --prior "mu=Normal(0, 1)"', 'try priors={"mu": "Normal(0, 1)"}'),
        ("write --coin 0.5=0.6 --coin 0.7=0.4", "write coins={0.5: 0.6, 0.7: 0.4}"),
        ('--candidate "a=b" --candidate "a=c"', 'candidates=[{"a": "b"}, {"a": "c"}]'),
        ("pass --y 'a --x', or --no-intercept", "pass y='a --x', or `intercept=False`"),
        ("write --y COLUMN --trials COLUMN", "write y=COLUMN trials=COLUMN"),
        (
            "the model's --x isn't w[a --x], a--x or --x.csv",
            "the model's `x=` isn't w[a --x], a--x or --x.csv",
        ),
        ("use `bayesbook priors`", "use `bayesbook.compare_priors`"),
        ("run `bayesbook exact --json`", "run `bayesbook exact --json`"),
    ],
)
def test_options_become_keywords(written, expected):
    assert worded(written) == expected


def test_python_gets_keywords_and_the_command_options(run):
    with pytest.raises(bayesbook.InputError, match="`time_limit=` is for"):
        bayesbook.exact("beta-bernoulli", time_limit=1)
    assert "--time-limit is for" in run("exact", "beta-bernoulli", "--time-limit", 1).stderr
    few = bayesbook.check(np.random.default_rng(0).normal(size=100), stats.norm())
    assert "take more draws" in few.reason


def test_the_callers_text_stays():
    with pytest.raises(bayesbook.InputError, match=r"my --y data\.csv"):
        bayesbook.exact("gaussian-gaussian", "my --y data.csv")
    assert pickle.loads(pickle.dumps(bayesbook.exact)) is bayesbook.exact
