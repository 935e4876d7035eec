"""Gathers batches into tables of a size that is worth encoding or dividing."""

from collections.abc import Iterable, Iterator

import pyarrow as pa

# Past this many, the objects that describe the batches weigh more than their rows.
_MOST_BATCHES = 4096


def buffered_tables(
    batches: Iterable[pa.RecordBatch], schema: pa.Schema, most_rows: int, most_bytes: int
) -> Iterator[tuple[pa.Table, bool]]:
    """Gather batches into tables, each with whether it is the last. There is always one, even if empty."""
    held: list[pa.RecordBatch] = []
    rows = size = 0
    for batch in batches:
        while len(batch):
            if rows == most_rows or size >= most_bytes:
                yield pa.Table.from_batches(held), False
                held, rows, size = [], 0, 0
            part, batch = batch.slice(0, most_rows - rows), batch.slice(min(most_rows - rows, len(batch)))
            held.append(part)
            rows, size = rows + len(part), size + max(part.nbytes, most_bytes // _MOST_BATCHES)
    yield pa.Table.from_batches(held, schema), True
