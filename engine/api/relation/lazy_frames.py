"""A result as a Polars lazy frame, which reads only the columns and rows that it needs."""

from collections.abc import Iterator
from typing import Any

import pyarrow as pa

from pelton.api import python_rows
from pelton.api.spelling import listed, name_sql
from pelton.common.extras import imported


def lazy_frame(result: Any) -> Any:
    imported("polars", "polars")
    from polars.io.plugins import register_io_source

    def frames(columns: list[str] | None, predicate: Any, rows: int | None, _: object) -> Iterator[Any]:
        wanted = result.project(listed(map(name_sql, columns)) if columns else "*")
        wanted = wanted if rows is None else wanted.limit(rows)
        for batch in wanted._batches():
            frame = python_rows.to_polars(pa.table(batch), wanted._types)
            # The condition is one of Polars' own, and keeps the meaning that it has there.
            yield frame if predicate is None else frame.filter(predicate)

    empty = python_rows.to_polars(pa.Table.from_batches([], result._held_schema), result._types)
    return register_io_source(frames, schema=empty.schema)
