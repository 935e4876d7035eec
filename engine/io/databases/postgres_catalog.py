"""What PostgreSQL's catalog says of its tables and their columns."""

import json
from typing import Any

from pelton.io.databases import postgres_types
from pelton.io.databases.columns import SAMPLE_ROWS, Relation, RemoteColumn, Transfer
from pelton.io.databases.connector import Description
from pelton.io.databases.link import Link
from pelton.io.databases.postgres_types import StoredType
from pelton.planner.types import VARCHAR, unsupported

_CONTENTS = """
    SELECT nspname::text, relname::text, relkind = 'v'
    FROM pg_namespace AS n
    LEFT JOIN pg_class ON relnamespace = n.oid AND relkind IN ('r', 'p', 'v', 'm', 'f')
    WHERE nspname !~ '^pg_(toast|temp_)' AND $1 IN ('', nspname)
"""
# Each step goes from a domain to its base or from an array to its element, and the last step is kept.
_COLUMNS = """
    WITH RECURSIVE steps AS (
        SELECT attnum, atttypid AS type, atttypmod AS modifier, 0 AS arrays, 0 AS depth
        FROM pg_attribute WHERE attrelid = $1::regclass AND attnum > 0 AND NOT attisdropped
        UNION ALL
        SELECT attnum, CASE typtype WHEN 'd' THEN typbasetype ELSE typelem END, greatest(modifier, typtypmod),
            arrays + (typtype <> 'd')::int, depth + 1
        FROM steps JOIN pg_type AS t ON t.oid = type
        WHERE typtype = 'd' OR typinput = 'array_in'::regproc
    )
    SELECT DISTINCT ON (a.attnum)
        attname::text, format_type(atttypid, atttypmod), format_type(type, -1),
        CASE WHEN typtype = 'b' THEN typname::text ELSE '' END, modifier, arrays,
        (SELECT json_agg(enumlabel ORDER BY enumsortorder) FROM pg_enum WHERE enumtypid = type)::text,
        coalesce((SELECT collisdeterministic FROM pg_collation WHERE oid = attcollation), true),
        has_column_privilege(attrelid, a.attnum, 'SELECT'),
        attnotnull,
        a.attnum IN (SELECT unnest(conkey) FROM pg_constraint WHERE conrelid = attrelid AND contype = 'p'),
        attgenerated <> ''
    FROM steps
    JOIN pg_attribute AS a ON attrelid = $1::regclass AND a.attnum = steps.attnum
    JOIN pg_type AS t ON t.oid = type
    ORDER BY a.attnum, depth DESC
"""
_FACTS = "SELECT reltuples, getdatabaseencoding() = 'UTF8' FROM pg_class WHERE oid = $1::regclass"
_DIGITS = """
    SELECT max(length(ltrim(trunc(n)::text, '-0'))), max(length(rtrim(split_part(n::text, '.', 2), '0')))
"""
_AS_TEXT = Transfer(VARCHAR, "{0}::text")


def contents(link: Link, only_schema: str) -> dict[str, list[Relation]]:
    found: dict[str, list[Relation]] = {}
    for schema, name, is_view in link.rows(_CONTENTS, only_schema):
        found.setdefault(schema, []).extend([Relation(schema, name, is_view)] if name else [])
    return found


def describe(link: Link, relation: Relation, *, as_text: bool) -> Description:
    ((rows, is_utf8),) = link.rows(_FACTS, relation.sql)
    listed = link.rows(_COLUMNS, relation.sql)
    columns = [_column(link, relation, row, is_utf8=is_utf8, as_text=as_text) for row in listed]
    return Description(columns, rows if rows > 0 else None)


def _column(link: Link, relation: Relation, row: Any, *, is_utf8: bool, as_text: bool) -> RemoteColumn:
    name, written, base, type_name, modifier, arrays, members, is_deterministic, may_be_read, *facts = row
    stored = StoredType(type_name, modifier, arrays > 0, json.loads(members or "[]"), is_deterministic)
    # It has no length or domain, since a cast to `varchar(3)` would cut a text that an INSERT refuses.
    declared = type_name if type_name in postgres_types.NATIVE.values() else base
    column = RemoteColumn(name, declared + "[]" * stored.is_array, _AS_TEXT, *facts)
    if as_text:
        return column
    decimal = stored.decimal
    if type_name == "numeric" and not decimal:
        digits = _digits(link, relation, column, stored) if may_be_read else (0, 0)
        decimal, column = postgres_types.guessed_decimal(*digits), column._replace(is_untyped=True)
    transfer = postgres_types.transfer_of(stored, decimal, is_utf8=is_utf8) if arrays < 2 else None
    return column._replace(transfer=transfer or Transfer(unsupported(written), "NULL::text"))


def _digits(link: Link, relation: Relation, column: RemoteColumn, stored: StoredType) -> tuple[int, int]:
    """Find the most digits that a `numeric` column's first values have, before the point and after it."""
    value = f"unnest({column.sql})" if stored.is_array else column.sql
    values = f"SELECT {value} AS n FROM {relation.sql} AS t WHERE {column.sql} IS NOT NULL"
    ((whole, scale),) = link.rows(f"{_DIGITS} FROM ({values} LIMIT {SAMPLE_ROWS}) AS sample")
    return whole or 0, scale or 0
