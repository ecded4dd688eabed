"""Reading Parquet files."""

from collections.abc import Collection
from pathlib import Path

import pandas as pd
import pyarrow as pa
from pyarrow import parquet, types

from bayesbook.analytic.errors import InputError
from bayesbook.tables import limits
from bayesbook.tables.column_types import describe_unsupported_field
from bayesbook.tables.frames import Cells, frame_of, text_of
from bayesbook.tables.table import Table, format_unsupported_notes, is_among


def read_parquet(path: Path, source: str, labelled: Collection[str]) -> Table:
    """The table in a Parquet file, whose size is checked before anything is unpacked."""
    try:
        metadata = parquet.read_metadata(path)
        limits.require_shape(metadata.num_rows, metadata.num_columns, source)
        groups = map(metadata.row_group, range(metadata.num_row_groups))
        unpacked = sum(group.total_byte_size for group in groups)
        limits.require(unpacked, limits.BYTES, "bytes once unpacked", source)
        schema = metadata.schema.to_arrow_schema()
        indexes = (schema.pandas_metadata or {}).get("index_columns", [])
        unsupported = {f.name: held for f in schema if (held := describe_unsupported_field(f))}
        flat = [field for field in schema if not describe_unsupported_field(field)]
        columns: list[tuple[str, Cells]] = []
        # Read as a dictionary, a long text that is repeated in every row is held once.
        with parquet.ParquetFile(path, read_dictionary=[field.name for field in flat]) as file:
            for field in flat:
                values = file.read([field.name], use_threads=False)[0]
                try:
                    cells = _cells(values, field, is_among(field.name, labelled))
                except pa.ArrowInvalid, pa.ArrowNotImplementedError:  # such as bytes, not UTF-8
                    unsupported[field.name] = f"values of the type {field.type}"
                else:
                    columns.append((field.name, cells))
    except (pa.ArrowException, OSError) as error:
        raise InputError(
            f"{source} is a damaged or incomplete Parquet file ({error}); save it again"
        ) from error
    return Table(
        frame_of(columns),
        source,
        format_unsupported_notes(unsupported),
        saved_indexes=tuple(map(str, indexes)),
        unsupported=unsupported,
    )


def _cells(values: pa.ChunkedArray, field: pa.Field, as_text: bool) -> Cells:
    kind = values.type
    if types.is_decimal(kind):  # by way of its digits, to round correctly
        return values.cast(pa.string()).cast(pa.float64()).to_numpy()
    is_whole = types.is_integer(kind) or types.is_boolean(kind)
    if types.is_floating(kind) or (is_whole and not as_text):
        return values.cast(pa.float64(), safe=False).to_numpy()
    coded = values if types.is_dictionary(kind) else values.cast(pa.string()).dictionary_encode()
    return text_of(pd.Categorical(coded.to_pandas()), declared=types.is_dictionary(field.type))
