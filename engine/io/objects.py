"""Tables from the Python objects that users register, or name in a query."""

from __future__ import annotations

import os
import sys
from typing import Any

from pelton.io.file_tables import read_by_name
from pelton.io.filesystem.listing import Files
from pelton.io.python.source import Source
from pelton.io.table import BaseTable
from pelton.kernels.libraries import pa
from pelton.planner.errors import Error, InvalidInputException


def as_patterns(source: object) -> list[str] | None:
    """Return `source` as paths or globs, if it is one or a list of them."""
    items = list(source) if isinstance(source, list | tuple) else [source]
    patterns = [os.fsdecode(item) for item in items if isinstance(item, str | os.PathLike)]
    return patterns if patterns and len(patterns) == len(items) else None


def is_table(source: object) -> bool:
    if isinstance(source, Source) or _is(source, "pandas", "Series") or _numpy_columns(source):
        return True
    if _is(source, "pyiceberg.table", "Table"):
        return True
    is_lazy = _is(source, "polars", "LazyFrame") or _is(source, "pyarrow.dataset", "Dataset", "Scanner")
    return is_lazy or _is(source, "pandas", "DataFrame") or hasattr(type(source), "__arrow_c_stream__")


def table_of(name: str, source: Any) -> BaseTable:
    if isinstance(source, BaseTable):
        return source
    if patterns := as_patterns(source):
        source = Files(patterns)
    if isinstance(source, Files):
        return read_by_name(name, source)
    if _is(source, "pyiceberg.table", "Table"):
        from pelton.io.lakes.iceberg_scan import registered_table

        return registered_table(name, source)
    if isinstance(source, Source):
        from pelton.io.python.table import SourceTable

        return _known_as(source, SourceTable(name, source))
    if not is_table(source):
        raise InvalidInputException(
            f"An object of type {type(source).__name__} can't be a table. Use paths, a pandas or Polars "
            "frame, NumPy arrays, an Arrow table, dataset or stream, a Result, or a pelton.Source"
        )
    try:
        table = _in_memory(name, source)
        if not table.fields:
            raise ValueError("it has no columns")
        return _known_as(source, table)
    except Error:
        raise
    except Exception as error:  # Each library has errors of its own.
        raise InvalidInputException(
            f'This {type(source).__name__} can\'t be the table "{name}": {error}'
        ) from None


def _known_as(source: object, table: BaseTable) -> BaseTable:
    table.source_id, table.is_reusable = id(source), isinstance(source, pa.Table)
    return table


def _in_memory(name: str, source: Any) -> BaseTable:
    if _is(source, "pandas", "Series"):
        source = source.to_frame("value" if source.name is None else source.name)
    if columns := _numpy_columns(source):
        import pandas

        source = pandas.DataFrame(columns, copy=False)
    if _is(source, "pandas", "DataFrame"):
        from pelton.io.python.pandas import PandasTable

        return PandasTable(name, source)
    from pelton.io.arrow.table import ArrowTable

    if isinstance(source, pa.Table | pa.RecordBatch):
        return ArrowTable(name, source if isinstance(source, pa.Table) else pa.table(source))
    from pelton.io.arrow.lazy import DatasetTable, LazyFrameTable, from_polars

    if _is(source, "polars", "DataFrame"):
        return ArrowTable(name, from_polars(source))
    from pelton.io.arrow.streams import StreamTable, foreign_stream

    if _is(source, "pelton.api.result", "Result"):
        return StreamTable(
            name,
            source._held_schema,
            lambda at: (b.select(at) for b in source._batches()),
            source._types,
            definition=lambda: source._query()[0].plan,
        )
    if _is(source, "polars", "LazyFrame"):
        return LazyFrameTable(name, source)
    if _is(source, "pyarrow.dataset", "Dataset"):
        return DatasetTable(name, source)
    if _is(source, "pyarrow.dataset", "Scanner"):
        return StreamTable(
            name, source.projected_schema, lambda at: (b.select(at) for b in source.to_batches())
        )
    return foreign_stream(name, source)


def _numpy_columns(source: Any) -> dict[str, Any]:
    """Return the columns of a NumPy array, or of a list or dict of them. A matrix has one in each row."""
    if _is(source, "numpy", "ndarray"):
        source = [source] if source.ndim == 1 else list(source) if source.ndim == 2 else []
    if type(source) not in (list, dict):
        return {}
    arrays = source.values() if type(source) is dict else source
    if not all(_is(array, "numpy", "ndarray") and array.ndim == 1 for array in arrays):
        return {}
    return dict(source) if type(source) is dict else {f"column{at}": each for at, each in enumerate(arrays)}


def _is(value: object, module: str, *classes: str) -> bool:
    """Do as `isinstance`, without importing a library that the caller hasn't."""
    loaded = sys.modules.get(module)
    return loaded is not None and isinstance(value, tuple(getattr(loaded, name) for name in classes))
