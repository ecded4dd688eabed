import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from bayesbook.analytic.errors import InputError
from bayesbook.traces.passes import read_passes

PASSES = np.random.default_rng(0).normal(5, 1, (12, 15))  # test rows × passes
ROWS = np.arange(12)
WRITERS = {
    "np.save": lambda a, path: np.save(path.with_suffix(".npy"), a[..., None].astype("f4")),
    "savetxt": lambda a, path: np.savetxt(path, a),
    "savetxt, commas": lambda a, path: np.savetxt(path, a, delimiter=","),
    "pandas": lambda a, path: pd.DataFrame(a).to_csv(path),
    "no index": lambda a, path: pd.DataFrame(a).to_csv(path, index=False),
    "no header": lambda a, path: pd.DataFrame(a).to_csv(path, header=False),
    "shuffled index": lambda a, path: pd.DataFrame(a, np.arange(len(a)) * 7 % 31).to_csv(path),
    "text index": lambda a, path: pd.DataFrame(a).add_prefix("r", axis=0).to_csv(path),
    "decimal commas": lambda a, path: pd.DataFrame(a).to_csv(path, sep=";", decimal=","),
    "other columns": lambda a, path: (
        pd.DataFrame(a).add_prefix("V").assign(y=1.5, sd=a.std(axis=1)).to_csv(path)
    ),
    "parquet": lambda a, path: pd.DataFrame(a).rename(columns=str).to_parquet(path),
    "excel": lambda a, path: pd.DataFrame(a).to_excel(path.with_suffix(".xlsx")),
}


class Tensor:
    """Like PyTorch's, it cannot become an array while it tracks gradients."""

    def __init__(self, values, tracked=True):
        self.values, self.tracked = values, tracked

    def detach(self):
        return Tensor(self.values, tracked=False)

    def cpu(self):
        return self

    double = cpu

    def numpy(self):
        assert not self.tracked
        return self.values


@pytest.mark.parametrize("turn", [np.asarray, np.transpose])
@pytest.mark.parametrize("writer", WRITERS)
def test_files_as_people_save_them(tmp_path, writer, turn):
    WRITERS[writer](turn(PASSES), tmp_path / "passes")
    assert_allclose(read_passes(next(tmp_path.iterdir()), ROWS, []), PASSES, rtol=1e-6)


def test_numbered_columns_are_no_pass_among_whole_predictions(tmp_path):
    pd.DataFrame((1e9 * PASSES.T).round()).to_csv(tmp_path / "passes", index=False)
    assert_allclose(read_passes(tmp_path / "passes", ROWS, []), 1e9 * PASSES)


@pytest.mark.parametrize(
    "given", [PASSES.tolist(), pd.DataFrame(PASSES.T), Tensor(PASSES), [*map(Tensor, PASSES.T)]]
)
def test_objects(given):
    assert_allclose(read_passes(given, ROWS, []), PASSES)


def test_incomplete_test_rows_may_be_there_or_not():
    kept = np.delete(ROWS, 4)
    for given in (np.where(ROWS[:, None] == 4, np.nan, PASSES), PASSES[kept]):
        assert_allclose(read_passes(given, kept, []), PASSES[kept])


@pytest.mark.parametrize(
    ("given", "message"),
    [
        (PASSES[1:], r"shaped \(passes, 12\) or \(12, passes\).* but are \(11, 15\)"),
        (PASSES[:, 0], r"but are \(12,\)"),
        (np.stack([PASSES] * 2, axis=2), r"but are \(12, 15, 2\)"),
        (PASSES[:, :12], "either axis"),
        (PASSES[:, :2], "not their mean and sd"),
        (np.where(PASSES[2, 6] == PASSES, np.nan, PASSES), "pass 7 has nan for test row 3"),
        (np.ma.masked_equal(PASSES, PASSES[2, 6]), "pass 7 has nan for test row 3"),
        ([[1, 2], [3]], "differ in length"),
        (PASSES + 1j, "real numbers"),
        ("passes.pt", "np.save"),
    ],
)
def test_bad_passes_get_a_message(given, message):
    with pytest.raises(InputError, match=message):
        read_passes(given, ROWS, [])


def test_bad_files_get_a_message(tmp_path):
    np.save(tmp_path / "objects.npy", PASSES.astype(object))
    np.save(cut := tmp_path / "cut.npy", PASSES)
    cut.write_bytes(cut.read_bytes()[:300])
    np.savetxt(tmp_path / "nan.csv", np.r_[np.full((1, 12), np.nan), PASSES.T])
    for name, message in {"objects.npy": "no array", cut: "damaged", "nan.csv": "pass 1"}.items():
        with pytest.raises(InputError, match=message):
            read_passes(tmp_path / name, ROWS, [])
