"""The table of what a user's function makes of a result's rows, one pandas frame at a time."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import pyarrow as pa

from pelton.api import python_rows
from pelton.api.relation.composing import Input
from pelton.api.spelling import listed, name_sql, type_sql
from pelton.common.extras import imported
from pelton.io.arrow.streams import StreamTable
from pelton.planner.errors import FunctionError, FunctionResultError, InvalidInputException


def mapped(result: Any, function: Callable[[Any], Any], schema: Mapping[str, object] | None) -> StreamTable:
    pandas, session = imported("pandas", "pandas"), result._session

    def applied(rows: pa.Table) -> Any:
        frame = python_rows.to_pandas(rows, result._types)
        try:
            frame = function(frame)
        except Exception as error:
            raise FunctionError(f"The function of map() raised {type(error).__name__}: {error}") from error
        if not isinstance(frame, pandas.DataFrame):
            raise FunctionResultError(f"The function of map() must return a pandas frame, not {frame!r}")
        return result._reading(session, Input.of(frame, "mapped"), "MAP", "mapped")

    if schema is None:
        shape = applied(pa.Table.from_batches([], result._held_schema))
    elif isinstance(schema, Mapping) and schema:
        select = listed(f"NULL::{type_sql(type)} AS {name_sql(name)}" for name, type in schema.items())
        shape = result._of(session, f"SELECT {select}", {}, "MAP", "mapped")
    else:
        raise InvalidInputException(f"schema must be a dict of names and types, not {schema!r}")

    def batches(positions: Sequence[int]) -> Iterator[pa.RecordBatch]:
        for batch in result._batches():
            made = applied(pa.table(batch))
            yield from _conformed(made, shape, is_declared=schema is not None).select(positions).to_batches()

    return StreamTable("map", shape._held_schema, batches, shape._types)


def _conformed(made: Any, shape: Any, *, is_declared: bool) -> pa.Table:
    """Return the rows in the shape's types. Only an untyped column of NULLs is cast, so no value changes."""
    is_alike = len(made.columns) == len(shape.columns) and (is_declared or made.columns == shape.columns)
    table = made._rows()[0]
    pairs = zip(table.columns, made._types, shape._types, strict=True)
    if not is_alike or any(
        ours is not its and column.null_count < len(column) for column, ours, its in pairs
    ):
        given, wanted = (dict(zip(each.columns, each.types, strict=True)) for each in (made, shape))
        raise FunctionResultError(
            f"The function of map() returned the columns {given}, where {wanted} are expected. "
            "Declare what it returns with schema="
        )
    columns = (
        column if column.type == field.type else pa.nulls(len(column), field.type)
        for column, field in zip(table.columns, shape._held_schema, strict=True)
    )
    return pa.table(list(columns), schema=shape._held_schema)
