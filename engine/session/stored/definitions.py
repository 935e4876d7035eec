"""A stored table's definition as JSON, and back: its columns, constraints, indexes and comments.

Names are relative to the table's schema or database, which may be attached under any name.
"""

from collections.abc import Mapping
from typing import Any

from pelton.io.lakes.delta_definitions import definition_of
from pelton.io.lakes.delta_log import DeltaLog
from pelton.planner.binder import named_type
from pelton.planner.binder.statement.stored_texts import expression_from, pinned_in, stored_text
from pelton.planner.errors import NotImplementedException
from pelton.planner.logical.catalog import Constraints, ForeignKey, Index, Stored
from pelton.planner.logical.tables import Field, Formula
from pelton.planner.types import NULL
from pelton.session.transactions.entries import (
    Entries,
    Entry,
    Key,
    comment_key,
    comments_of,
    indexes_of,
    key_of,
)
from pelton.tables.defined import DefinedTable
from pelton.tables.stored import StoredTable

Json = Mapping[str, Any]


def definition(table: DefinedTable, schema: str, entries: Entries) -> dict[str, Any]:
    """Describe a table, which is in the `schema` that has this full name."""
    own, comments = table.constraints, comments_of(entries, key_of(table.name))

    def within(name: str) -> str:
        return name[len(schema) + 1 :]

    document = {
        "columns": [_column(table, at, comments) for at in range(len(table.fields))],
        "keys": [
            _present(name=name, columns=list(key), primary=key == own.primary_key)
            for key, name in zip(own.keys, own.key_names, strict=True)
        ],
        "checks": [
            _present(name=name, sql=stored_text(check))
            for check, name in zip(own.checks, own.check_names, strict=True)
        ],
        "foreign_keys": [
            _present(
                name=name,
                columns=list(columns),
                table=None if parent.lower() == table.name.lower() else within(parent),
                key=list(key),
            )
            for (columns, parent, key), name in zip(own.foreign_keys, own.foreign_key_names, strict=True)
        ],
        "indexes": [
            _present(
                name=within(entries[key].name), unique=list(index.unique_key), sql=list(index.expressions)
            )
            for key, index in sorted(indexes_of(entries, table.name).items())
        ],
        "comment": comments.get(None),
    }
    return _present(**document)


def _column(table: DefinedTable, at: int, comments: Mapping[str | None, str]) -> Json:
    field, default = table.fields[at], dict(table.constraints.defaults).get(at)
    database = table.name.partition(".")[0].lower() + "."
    sequences = pinned_in(default) if default else []
    if not all(name.lower().startswith(database) for name in sequences if name):
        raise NotImplementedException(
            f'A default of "{table.name}" can use only a sequence of its own database'
        )
    return _present(
        name=field.name,
        type=str(field.formula.type if field.formula else field.type),
        collation=field.collation or None,
        not_null=at in table.constraints.required,
        default=default and stored_text(default),
        sequences=[name[len(database) :] for name in sequences],
        formula=field.formula and stored_text(field.formula.expression),
        comment=comments.get(field.name.lower()),
    )


def _present(**facts: Any) -> dict[str, Any]:
    return {name: value for name, value in facts.items() if value or value == ""}


def entries_of(log: DeltaLog, schema: str, own_name: str) -> dict[Key, Entry]:
    """Make the entries of a table, its indexes and its comments. Another tool may have added columns."""
    known, name = definition_of(log) or {}, f"{schema}.{own_name}"
    columns = list(known.get("columns", ()))
    described = {column["name"].lower() for column in columns}
    fields = [_field(column) for column in columns]
    fields += [Field(f.name, f.type) for f in log.snapshot.fields if f.name.lower() not in described]
    demanded = {field.name for field in log.snapshot.fields if not field.nullable}
    demanded |= {column["name"] for column in columns if column.get("not_null")}
    required = frozenset(at for at, field in enumerate(fields) if field.name in demanded)
    table = StoredTable(name, log.snapshot, fields, _constraints(known, required, schema, name), log)
    entries = [Entry(name, table)]
    for each in known.get("indexes", ()):
        index = Index(name, tuple(each.get("unique", ())), tuple(each["sql"]))
        entries.append(Entry(f"{schema}.{each['name']}", Stored("index", index)))
    subjects = [(None, known), *((column["name"].lower(), column) for column in columns)]
    if comments := {subject: facts["comment"] for subject, facts in subjects if "comment" in facts}:
        entries.append(Entry(name, Stored(comment_key(key_of(name))[1], comments)))
    return {key_of(entry.name, entry.kind): entry for entry in entries}


def _field(column: Json) -> Field:
    type = named_type(column["type"])
    if "formula" in column:
        return Field(column["name"], NULL, formula=Formula(expression_from(column["formula"]), type))
    return Field(column["name"], type, collation=column.get("collation", ""))


def _constraints(known: Json, required: frozenset[int], schema: str, name: str) -> Constraints:
    keys, checks, references = (known.get(part, ()) for part in ("keys", "checks", "foreign_keys"))
    database = schema.partition(".")[0]
    return Constraints(
        defaults=tuple(
            (
                at,
                expression_from(
                    each["default"], [s and f"{database}.{s}" for s in each.get("sequences", ())]
                ),
            )
            for at, each in enumerate(known.get("columns", ()))
            if "default" in each
        ),
        required=required,
        keys=tuple(tuple(key["columns"]) for key in keys),
        primary_key=next((tuple(key["columns"]) for key in keys if key.get("primary")), ()),
        checks=tuple(expression_from(check["sql"]) for check in checks),
        foreign_keys=tuple(
            ForeignKey(
                tuple(each["columns"]),
                f"{schema}.{each['table']}" if "table" in each else name,
                tuple(each["key"]),
            )
            for each in references
        ),
        key_names=tuple(key.get("name") for key in keys),
        check_names=tuple(check.get("name") for check in checks),
        foreign_key_names=tuple(each.get("name") for each in references),
    )
