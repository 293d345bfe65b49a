"""Parquet. Writing back keeps the schema and its metadata."""

import io

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from labelsift.base.errors import InputError, reading
from labelsift.data.formats.table import Edits, Hints, Table
from labelsift.data.limits import check_limit, check_shape


def read_parquet(name: str, raw: bytes, hints: Hints) -> Table:
    with reading(name, "Parquet"):
        file = pq.ParquetFile(pa.BufferReader(raw))
        about = file.metadata
        check_shape(name, about.num_rows, len(file.schema_arrow))
        groups = [about.row_group(at) for at in range(about.num_row_groups)]
        values = sum(g.column(at).num_values for g in groups for at in range(g.num_columns))
        check_limit(f"'{name}'", values, "cells")
        check_limit(f"'{name}'", sum(group.total_byte_size for group in groups), "unpacked bytes")
        cells = file.read().to_pandas(integer_object_nulls=True)

    def rewrite(edits: Edits) -> bytes:
        table = pq.ParquetFile(pa.BufferReader(raw)).read()
        at = table.schema.get_field_index(str(edits.column))
        field, labels = table.field(at), table.column(at).to_pylist()
        for row, value in edits.values.items():
            labels[row] = value
        try:
            table = table.set_column(at, field, pa.array(labels, field.type))
        except (pa.ArrowInvalid, pa.ArrowTypeError) as error:
            raise InputError(
                f"A new label does not fit column '{edits.column}', which holds {field.type}. "
                "Save as .csv or .xlsx, or give the new class a name of that type."
            ) from error
        kept = ~np.isin(np.arange(len(labels)), list(edits.dropped))
        pq.write_table(table.filter(kept), out := io.BytesIO())
        return out.getvalue()

    return Table(name, cells, ".parquet", rewrite)
