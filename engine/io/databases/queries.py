"""The query that a scan sends."""

from collections.abc import Sequence

from pelton.common.log import log
from pelton.io.databases.columns import RemoteColumn
from pelton.io.databases.conditions import Parameters, Where
from pelton.io.databases.connector import Selection
from pelton.planner.types import BIGINT_MAX


def query_for(selection: Selection, parameters: Parameters, shown: str) -> str:
    """Write the query, and add its constants to `parameters`.

    `shown` is SQL for the text by which an error shows a value.
    """
    columns, where = selection.columns, Where(selection.conditions, selection.tested, parameters)
    outputs = [column.transfer.selected.format(column.sql) for column in columns]
    if check := misfits(columns, shown):
        outputs.append(check)
    sql = f"SELECT {', '.join(outputs) or 1} FROM {selection.relation.sql} AS t"
    if where.terms:
        sql += f" WHERE {' AND '.join(where.terms)}"
    if selection.limit is not None and selection.limit <= BIGINT_MAX and where.is_exact:
        sql += f" LIMIT {selection.limit:d}"
    if not columns:
        sql = f"SELECT count(*) FROM ({sql}) AS counted"
    log.info("Sent to the database: %s", sql)
    return sql


def misfits(columns: Sequence[RemoteColumn], shown: str) -> str:
    """Write an expression that is NULL for a good row, and else has a column's position and its value."""
    branches = [
        f"WHEN {column.transfer.misfit.format(column.sql)} THEN '{at} ' || {shown.format(column.sql)}"
        for at, column in enumerate(columns)
        if column.transfer.misfit
    ]
    return f"CASE {' '.join(branches)} END" if branches else ""
