"""Types of column that hold neither numbers nor labels, in Parquet files and in data frames."""

import numpy as np
import pandas as pd
import pyarrow as pa

NESTED = "lists or records"
_CONTAINERS = (list, tuple, dict, set, frozenset, np.ndarray)


def describe_unsupported_field(field: pa.Field) -> str | None:
    """Return what the cells of an Arrow `field` hold, or None if its type can be read."""
    # An extension that no imported library has registered shows only in the field's metadata.
    unregistered = (field.metadata or {}).get(b"ARROW:extension:name", b"").decode(errors="replace")
    value_type = field.type.value_type if pa.types.is_dictionary(field.type) else field.type
    if extension := getattr(value_type, "extension_name", unregistered):
        return f"values of the extension type {extension}"
    return NESTED if pa.types.is_nested(value_type) else None


def describe_unsupported_column(values: object) -> str | None:
    """Return what the cells of an in-memory column hold, or None if `values` can be read.

    >>> describe_unsupported_column(pd.Series([None, [1, 2]]))
    'lists or records'
    """
    dtype = getattr(values, "dtype", None)
    if isinstance(dtype, pd.IntervalDtype | pd.PeriodDtype):
        return f"values of the extension type {dtype}"
    if isinstance(dtype, pd.ArrowDtype):
        return describe_unsupported_field(pa.field("", dtype.pyarrow_dtype))
    if isinstance(values, pa.Array | pa.ChunkedArray):
        return describe_unsupported_field(pa.field("", values.type))
    if is_nested := getattr(dtype, "is_nested", None):  # Polars
        return NESTED if is_nested() else None
    if isinstance(values, pd.Series) and pd.api.types.is_object_dtype(dtype):
        cell_types = set(map(type, values.to_numpy()))
        return NESTED if any(issubclass(each, _CONTAINERS) for each in cell_types) else None
    return None
