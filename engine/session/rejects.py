"""The rows that `ignore_errors` has left out: a warning, `Result.rejects` and the table `reject_errors`."""

from collections.abc import Sequence

import pyarrow as pa

from pelton.common.log import warn
from pelton.io.folders.path_columns import storable
from pelton.io.text.faults import MOST_KEPT, Fault, line_numbers
from pelton.session.names import Names

# The names are DuckDB's, but for `file_path`, which it keeps in a table of scans.
SCHEMA = pa.schema(
    {
        "file_path": pa.string(),
        "line": pa.uint64(),
        "column_idx": pa.uint64(),
        "column_name": pa.string(),
        "error_type": pa.string(),
        "csv_line": pa.string(),
        "error_message": pa.string(),
    }
)


def keep_rejects(names: Names, faults: Sequence[Fault], count: int) -> pa.Table:
    """Warn of the rejected rows, and keep each file's from the last query that had any."""
    by_place = {
        (fault.content.file.path, line, fault.row): fault
        for fault, line in zip(faults, line_numbers(faults), strict=True)
    }
    places = sorted(by_place)[:MOST_KEPT]
    rows = [
        (storable(path), line, *(fault.column or (None, None)), fault.kind, row, fault.problem)
        for path, line, row in places
        for fault in [by_place[path, line, row]]
    ]
    table = pa.table(list(map(list, zip(*rows, strict=True))), schema=SCHEMA)
    names.rejects = _after(names.rejects, table)
    counted = f"{count:,} row{'s were' if count > 1 else ' was'}"
    first = by_place[places[0]].described(places[0][1])
    warn(f"{counted} rejected (see reject_errors). The first: {first}")
    return table


def _after(earlier: pa.Table | None, latest: pa.Table) -> pa.Table:
    if earlier is None:
        return latest
    paths = set(latest["file_path"].to_pylist())
    others = earlier.filter(
        pa.array([path not in paths for path in earlier["file_path"].to_pylist()], pa.bool_())
    )
    return pa.concat_tables([others, latest]).combine_chunks()[-MOST_KEPT:]
