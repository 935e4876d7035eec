"""Writes SQLAlchemy's types as SQL, and finds the one that stands for each of Pelton's."""

import re
from collections.abc import Callable, Iterable
from functools import partial
from typing import Any

from sqlalchemy import types
from sqlalchemy.dialects import postgresql
from sqlalchemy.sql.compiler import GenericTypeCompiler

from pelton.planner.binder import named_type
from pelton.planner.errors import Error
from pelton.planner.types import Family, SqlType
from pelton.sqlalchemy.names import text_literal
from pelton.sqlalchemy.types import Array, Map, Named, Struct, Union

_PLAIN: dict[str, Callable[[], Any]] = {
    "BIGINT": types.BIGINT,
    "BLOB": types.BLOB,
    "BOOLEAN": types.BOOLEAN,
    "DATE": types.DATE,
    "DOUBLE": types.DOUBLE,
    "FLOAT": types.FLOAT,
    "INTEGER": types.INTEGER,
    "INTERVAL": postgresql.INTERVAL,
    "JSON": types.JSON,
    "SMALLINT": types.SMALLINT,
    "TIME": types.TIME,
    "TIME WITH TIME ZONE": partial(types.TIME, timezone=True),
    "TIMESTAMP": types.TIMESTAMP,
    "TIMESTAMP WITH TIME ZONE": partial(types.TIMESTAMP, timezone=True),
    "UUID": types.UUID,
    "VARCHAR": types.VARCHAR,
    **{own.sql_name: own for own in Named.__subclasses__()},
}


def reflected_type(name: str, declared: str | None, collation: str | None) -> types.TypeEngine[Any]:
    """Find the type of a listed column. A view's may be one that no table's can be, such as that of NULL."""
    if name == "VARCHAR":
        # A length isn't enforced, but a copy of the table in another database may need it.
        sized = re.fullmatch(r"([\w ]+)\((\d+)\)", declared or "")
        kind = types.CHAR if sized and sized[1].upper() in ("CHAR", "CHARACTER", "NCHAR") else types.VARCHAR
        return kind(int(sized[2]) if sized else None, collation)
    try:
        return _counterpart(named_type(name))
    except Error:
        return types.NullType()


def _counterpart(type: SqlType) -> types.TypeEngine[Any]:
    inner = [_counterpart(child) for child in type.children]
    match type.family:
        case Family.DECIMAL:
            return types.DECIMAL(type.precision, type.scale)
        case Family.ENUM:
            return types.Enum(*type.members)
        case Family.LIST | Family.ARRAY:
            return Array(inner[0], type.size or None)
        case Family.MAP:
            return Map(*inner)
        case Family.STRUCT if type.is_union:
            # The tag comes before the members.
            return Union(dict(zip(type.members, inner[1:], strict=True)))
        case Family.STRUCT if type.labels is not None:
            return Struct(dict(zip(type.labels, inner, strict=True)))
    plain: types.TypeEngine[Any] = _PLAIN.get(type.name, types.NullType)()
    return plain


class TypeCompiler(GenericTypeCompiler):
    def visit_named(self, type_: Named, **kw: Any) -> str:
        return type_.sql_name

    def visit_float(self, type_: types.Float[Any], **kw: Any) -> str:
        """A Python float is a DOUBLE, and FLOAT would round it."""
        return "DOUBLE" if type_.precision is None else self.visit_FLOAT(type_, **kw)

    def visit_datetime(self, type_: types.DateTime, **kw: Any) -> str:
        return self.visit_TIMESTAMP(type_, **kw)

    def visit_TIMESTAMP(self, type_: types.DateTime, **kw: Any) -> str:
        return "TIMESTAMP WITH TIME ZONE" if type_.timezone else "TIMESTAMP"

    visit_DATETIME = visit_TIMESTAMP

    def visit_TIME(self, type_: types.Time, **kw: Any) -> str:
        return "TIME WITH TIME ZONE" if type_.timezone else "TIME"

    def visit_INTERVAL(self, type_: postgresql.INTERVAL, **kw: Any) -> str:
        return "INTERVAL"

    def visit_CLOB(self, type_: types.CLOB, **kw: Any) -> str:
        return self.visit_TEXT(type_, **kw)

    def visit_BLOB(self, type_: Any, **kw: Any) -> str:
        return "BLOB"

    visit_BINARY = visit_VARBINARY = visit_BYTEA = visit_BLOB

    def visit_JSON(self, type_: types.JSON, **kw: Any) -> str:
        return "JSON"

    visit_JSONB = visit_JSON

    def visit_enum(self, type_: types.Enum, **kw: Any) -> str:
        if not type_.native_enum:
            return super().visit_enum(type_, **kw)
        if isinstance(type_, postgresql.ENUM):
            return self.type_name(type_)
        return enum_of(type_.enums)

    def visit_ARRAY(self, type_: types.ARRAY[Any], **kw: Any) -> str:
        size = getattr(type_, "size", None) or ""
        return self.process(type_.item_type, **kw) + f"[{size}]" * (type_.dimensions or 1)

    def visit_struct(self, type_: Struct, **kw: Any) -> str:
        return f"STRUCT({self._fields(type_, **kw)})"

    def visit_union(self, type_: Union, **kw: Any) -> str:
        return f"UNION({self._fields(type_, **kw)})"

    def visit_map(self, type_: Map, **kw: Any) -> str:
        return f"MAP({self.process(type_.key_type, **kw)}, {self.process(type_.value_type, **kw)})"

    def type_name(self, type_: postgresql.ENUM) -> str:
        preparer = self.dialect.identifier_preparer
        name = preparer.quote(type_.name or "")
        return f"{preparer.quote_schema(type_.schema)}.{name}" if type_.schema else name

    def _fields(self, type_: Struct | Union, **kw: Any) -> str:
        quote = self.dialect.identifier_preparer.quote
        return ", ".join(f"{quote(name)} {self.process(each, **kw)}" for name, each in type_.fields.items())


def enum_of(labels: Iterable[str]) -> str:
    return f"ENUM({', '.join(map(text_literal, labels))})"
