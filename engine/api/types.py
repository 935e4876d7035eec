"""SQL types as Python objects: those of columns, and those that users build."""

from collections.abc import Iterable, Mapping
from contextlib import suppress
from typing import Any, Self

from pelton.planner import types
from pelton.planner.errors import Error, InvalidInputException
from pelton.planner.types import Family, SqlType, nested_types
from pelton.udf.python_types import sql_type_of

Description = list[tuple[Any, ...]]


class DuckDBPyType(str):
    """A SQL type, made from its name, a Python class such as `list[int]`, or a dict of a struct's fields.

    It is also the text of its name, and equals that name in any case.
    """

    __module__ = "pelton"
    sql_type: SqlType

    def __new__(cls, type: object, connection: Any = None) -> Self:
        """`connection` knows the types that CREATE TYPE has named."""
        found = connection.type(type).sql_type if connection and isinstance(type, str) else sql_type_of(type)
        made = super().__new__(cls, '"NULL"' if found is types.NULL else found.name)
        made.sql_type = found
        return made

    def __reduce__(self) -> tuple[object, ...]:
        return DuckDBPyType, (self.sql_type,)

    def __repr__(self) -> str:
        return str(self)

    def __eq__(self, other: object) -> bool:
        if isinstance(other, DBAPITypeObject):
            return other == self
        if type(other) is str:
            return self.lower() == other.lower()
        with suppress(Error):
            return self.sql_type is sql_type_of(other)
        return False

    def __ne__(self, other: object) -> bool:
        return not self == other

    __hash__ = str.__hash__

    @property
    def id(self) -> str:
        """The kind of type in lower case, without its parameters: `decimal`, `list`, `struct` and so on."""
        type = types.VARCHAR if self.sql_type is types.JSON else self.sql_type
        return (type.family.name if type.is_list else type.name.partition("(")[0]).lower()

    @property
    def children(self) -> list[tuple[str, Any]]:
        """The names and values of its parameters."""
        type = self.sql_type
        if type.family is Family.DECIMAL:
            return [("precision", type.precision), ("scale", type.scale)]
        if type.family is Family.ENUM:
            return [("values", list(type.members))]
        if not type.is_nested:
            raise InvalidInputException(f"The type {self} is not nested, so it has no children")
        parts = list(map(DuckDBPyType, type.children))
        if type.is_list:
            return [("child", parts[0]), *[("size", type.size)] * bool(type.size)]
        if type.family is Family.MAP:
            return list(zip(("key", "value"), parts, strict=True))
        labels = ("", *type.members) if type.is_union else type.labels or [""] * len(parts)
        return list(zip(labels, parts, strict=True))

    def __getattr__(self, name: str) -> Any:
        for label, child in self.children if name != "sql_type" and self.sql_type.is_nested else ():
            if label.lower() == name.lower():
                return child
        raise AttributeError(f"The type {self} has no child named {name!r}")

    def __getitem__(self, key: Any) -> Any:
        return self.__getattr__(key) if isinstance(key, str) else super().__getitem__(key)


def _fields(given: Any) -> tuple[list[str], list[SqlType]]:
    if isinstance(given, list | tuple):
        given = {f"v{number}": each for number, each in enumerate(given, 1)}
    if not isinstance(given, Mapping):
        raise InvalidInputException(f"Give the fields as a dict of names and types, or a list, not {given!r}")
    return list(map(str, given)), list(map(sql_type_of, given.values()))


class TypeBuilders:
    """A connection's methods that build types from others."""

    def list_type(self, type: object) -> DuckDBPyType:
        return DuckDBPyType(nested_types.list_of(sql_type_of(type)))

    def array_type(self, type: object, size: int) -> DuckDBPyType:
        return DuckDBPyType(nested_types.array_of(sql_type_of(type), size))

    def map_type(self, key: object, value: object) -> DuckDBPyType:
        return DuckDBPyType(nested_types.map_of(sql_type_of(key), sql_type_of(value)))

    def struct_type(self, fields: object) -> DuckDBPyType:
        """A struct of a dict's names and types. Those of a list are named `v1`, `v2` and so on."""
        return DuckDBPyType(nested_types.struct_of(*_fields(fields)))

    row_type = struct_type

    def union_type(self, members: object) -> DuckDBPyType:
        return DuckDBPyType(nested_types.union_of(*_fields(members)))

    def decimal_type(self, width: int, scale: int) -> DuckDBPyType:
        return DuckDBPyType(f"DECIMAL({width:d}, {scale:d})")


class DBAPITypeObject:
    """A group of types, such as NUMBER, which equals the type of each column in it."""

    __module__ = "pelton"

    def __init__(self, *families: Family) -> None:
        self._families = families

    def __eq__(self, other: object) -> bool:
        return other is self or (isinstance(other, DuckDBPyType) and other.sql_type.family in self._families)

    def __hash__(self) -> int:
        return hash(self._families)

    def __repr__(self) -> str:
        return f"<DBAPITypeObject [{','.join(family.name for family in self._families)}]>"


def described(names: Iterable[str], column_types: Iterable[SqlType]) -> Description:
    """Return the columns as PEP 249 describes them."""
    pairs = zip(names, map(DuckDBPyType, column_types), strict=True)
    return [(name, type, None, None, None, None, None) for name, type in pairs]
