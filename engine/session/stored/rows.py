"""Brings some of a stored table's rows into memory, where they are changed and checked as any table's are."""

from collections.abc import Collection, Sequence

import numpy as np

from pelton.planner.binder.statement.constraints import matching_ids
from pelton.planner.logical.building import projected, scan
from pelton.planner.logical.expressions import Literal
from pelton.planner.logical.statements import Query
from pelton.planner.logical.tables import Table
from pelton.session.changes.results import ChangedRows
from pelton.session.changes.work import Work
from pelton.tables.chunks import Chunk
from pelton.tables.created import CreatedTable
from pelton.tables.edited import EditedRows, Edits
from pelton.tables.ids import Ids
from pelton.tables.rows import TableRows
from pelton.tables.stored import StoredTable


def files_with(table: StoredTable, ids: Ids) -> list[int]:
    """Return the numbers of the files that have any of these ascending ids."""
    numbers: list[int] = np.flatnonzero(np.diff(np.searchsorted(ids, table.first_ids))).tolist()
    return numbers


def loaded(work: Work, table: StoredTable, ids: Ids | None, positions: Collection[int]) -> CreatedTable:
    """Load the rows with these ascending ids, or all. They keep their ids, and other columns are NULL."""
    types, chunks = [field.type for field in table.fields], []
    if ids is None or len(ids):
        rows = scan(EditedRows(table if ids is None else table.only(files_with(table, ids)), Edits(ids)))
        wanted = {*positions, len(types)}
        values = [each if at in wanted else Literal(None, each.type) for at, each in enumerate(rows.columns)]
        query = Query(projected(rows, values), tuple(field.name for field in rows.table.fields), table)
        for (*columns, own_ids), count, *_ in work.rows_of(query).chunks:
            chunks.append(Chunk(tuple(columns), count, own_ids.extent.least, own_ids))
    return CreatedTable(
        table.name, table.fields, TableRows(types, chunks, table.first_ids[-1]), table.constraints
    )


def matching(work: Work, table: StoredTable, key: Sequence[int], other: Table, its_key: Sequence[int]) -> Ids:
    """Return the ascending ids of the rows whose `key` is that of some row of the `other` table."""
    plan = matching_ids(table.with_row_ids(), key, other, its_key)
    return np.sort(ChangedRows(work.rows_of(Query(plan, ("id",), table)), ()).ids())
