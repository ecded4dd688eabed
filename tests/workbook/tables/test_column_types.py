"""A column of an unsupported type is harmless until it is used."""

import uuid

import pandas as pd
import pyarrow as pa
import pytest
from pyarrow import parquet

from bayesbook import InputError
from bayesbook.tables import load

PLAIN = {"y": [2.5, 1.0, 4.0], "dose": [0.5, 3.0, 1.5]}
PANDAS_COLUMNS = {
    "intervals": pd.interval_range(0.0, 1.5, periods=3),
    "periods": pd.period_range("2020-01", periods=3, freq="M"),
    "lists": [[1], None, [2, 3]],
    "records": [{"a": 1}, {"a": 2}, {"a": 3}],
}
ARROW_COLUMNS = {
    "uuids": pa.array([uuid.UUID(int=2**127 + i).bytes for i in range(3)], pa.uuid()),
    "maps": pa.array([[("a", 1)], [], [("b", 2)]], pa.map_(pa.string(), pa.int8())),
    "tensors": pa.ExtensionArray.from_storage(
        pa.fixed_shape_tensor(pa.int8(), [2]), pa.array([[1, 2]] * 3, pa.list_(pa.int8(), 2))
    ),
}


def build_forms(name, path):
    """Return the table with the column `name` as "odd": in memory, and as the file `path`."""
    if name in PANDAS_COLUMNS:
        frame = pd.DataFrame(PLAIN | {"odd": PANDAS_COLUMNS[name]})
        frame.to_parquet(path)
        return [frame, path]
    table = pa.table(PLAIN | {"odd": ARROW_COLUMNS[name]})
    parquet.write_table(table, path)
    return [table, table.to_pandas(types_mapper=pd.ArrowDtype), path]


def assert_set_aside(data):
    selection = load(data, y="y")
    assert selection.rows.y.tolist() == PLAIN["y"]
    assert selection.rows.columns == ("dose",)
    assert selection.notes[0].startswith("Set aside 'odd': its cells hold")
    for options in {"y": "odd"}, {"y": "y", "x": ["dose", "ODD"]}, {"formula": "y ~ odd"}:
        with pytest.raises(InputError, match="numbers or text, but 'odd' holds"):
            load(data, **options)


@pytest.mark.parametrize("name", [*PANDAS_COLUMNS, *ARROW_COLUMNS])
def test_an_unsupported_column_is_refused_only_when_used(name, tmp_path):
    for data in build_forms(name, tmp_path / "table.parquet"):
        assert_set_aside(data)


@pytest.mark.parametrize(
    ("field", "cells"),
    [
        (pa.field("odd", pa.int64(), metadata={"ARROW:extension:name": "acme.day"}), [7, 1, 3]),
        (pa.field("odd", pa.binary(1)), [b"\xff", b"\xfe", b"\xff"]),
    ],
    ids=["unregistered extension", "fixed-size bytes"],
)
def test_opaque_parquet_columns_are_set_aside(field, cells, tmp_path):
    table = pa.table(PLAIN).append_column(field, pa.array(cells, field.type))
    parquet.write_table(table, tmp_path / "table.parquet")
    assert_set_aside(tmp_path / "table.parquet")


def test_unsupported_values_given_directly_are_refused():
    frame = pd.DataFrame(PLAIN | {"odd": PANDAS_COLUMNS["periods"]})
    for y, x in (
        (frame["odd"], None),
        (frame["y"], frame["odd"]),
        (frame["y"], frame[["dose", "odd"]]),
    ):
        with pytest.raises(InputError, match="'odd' holds"):
            load(y=y, x=x)
    with pytest.raises(InputError, match="'odd' holds"):
        load(frame[["odd"]])


def test_periods_name_groups_and_converted_columns_are_predictors():
    frame = pd.DataFrame(PLAIN | {"odd": PANDAS_COLUMNS["periods"]})
    grouped = load(frame, y="y", columns={"group": "odd"})
    assert grouped.rows.groups == ("2020-01", "2020-02", "2020-03")
    binned = frame.assign(odd=pd.cut(frame["dose"], [0, 2, 4]))
    assert load(binned, y="y").rows.columns == ("dose", "odd_(2, 4]")
