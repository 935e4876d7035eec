"""Turns rows of the catalog's listings into the dicts that SQLAlchemy reflects."""

from sqlalchemy import types
from sqlalchemy.engine.interfaces import (
    ReflectedCheckConstraint,
    ReflectedColumn,
    ReflectedForeignKeyConstraint,
    ReflectedIndex,
    ReflectedPrimaryKeyConstraint,
    ReflectedUniqueConstraint,
)

from pelton.planner.binder.statement.inspection import text_of
from pelton.planner.parser import parse, syntax
from pelton.sqlalchemy.listings import Row
from pelton.sqlalchemy.type_names import reflected_type


def columns(rows: list[Row]) -> list[ReflectedColumn]:
    return list(map(_column, rows))


def primary_key(rows: list[Row]) -> ReflectedPrimaryKeyConstraint:
    for row in _of_type(rows, "PRIMARY KEY"):
        return {"name": _name(row), "constrained_columns": row["constraint_column_names"]}
    return {"name": None, "constrained_columns": []}


def foreign_keys(rows: list[Row], schema: str | None) -> list[ReflectedForeignKeyConstraint]:
    return [
        {
            "name": _name(row),
            "constrained_columns": row["constraint_column_names"],
            # A foreign key never leaves its schema.
            "referred_schema": schema,
            "referred_table": row["referenced_table"],
            "referred_columns": row["referenced_column_names"],
            "options": {},
        }
        for row in _of_type(rows, "FOREIGN KEY")
    ]


def unique_constraints(rows: list[Row]) -> list[ReflectedUniqueConstraint]:
    return [
        {"name": _name(row), "column_names": row["constraint_column_names"]}
        for row in _of_type(rows, "UNIQUE")
    ]


def check_constraints(rows: list[Row]) -> list[ReflectedCheckConstraint]:
    return [{"name": _name(row), "sqltext": row["expression"]} for row in _of_type(rows, "CHECK")]


def indexes(rows: list[Row]) -> list[ReflectedIndex]:
    return sorted(map(_index, rows), key=lambda index: index["name"] or "")


def _column(row: Row) -> ReflectedColumn:
    name, default = row["column_name"], None if row["is_generated"] else row["column_default"]
    type = reflected_type(row["data_type"], row["declared_type"], row["collation_name"])
    column: ReflectedColumn = {
        "name": name,
        "type": type,
        "nullable": row["is_nullable"],
        "default": default,
        "autoincrement": isinstance(type, types.Integer) and (default or "").startswith("nextval("),
        "comment": row["comment"],
    }
    if row["is_generated"]:
        column["computed"] = {"sqltext": row["formula"], "persisted": False}
    return column


def _index(row: Row) -> ReflectedIndex:
    keys = parse(row["sql"])[0].node.expressions
    names = [key.name if type(key) is syntax.Column else None for key in keys]
    index: ReflectedIndex = {
        "name": row["index_name"],
        "column_names": names,
        "unique": row["is_unique"],
        "dialect_options": {},
    }
    if None in names:
        index["expressions"] = [name or text_of(key) or "" for name, key in zip(names, keys, strict=True)]
    return index


def _of_type(rows: list[Row], type: str) -> list[Row]:
    return sorted((row for row in rows if row["constraint_type"] == type), key=_name)


def _name(constraint: Row) -> str:
    return str(constraint["declared_name"] or constraint["constraint_name"])
