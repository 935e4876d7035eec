"""Delta Lake's types, as its log spells them, and those in which it can hold each of Pelton's."""

import re
from collections.abc import Mapping
from typing import Any

from pelton.io.lakes.snapshot import LakeField
from pelton.planner import types
from pelton.planner.errors import NotImplementedException
from pelton.planner.types import Family, SqlType, nested_types

Json = Mapping[str, Any]

_PLAIN = {
    "boolean": types.BOOLEAN,
    "byte": types.TINYINT,
    "short": types.SMALLINT,
    "integer": types.INTEGER,
    "long": types.BIGINT,
    "float": types.FLOAT,
    "double": types.DOUBLE,
    "string": types.VARCHAR,
    "binary": types.BLOB,
    "date": types.DATE,
    "timestamp": types.TIMESTAMPTZ,
    "timestamp_ntz": types.TIMESTAMP,
}
_NAMES = {type: name for name, type in _PLAIN.items()}
_WIDEST = types.decimal(types.MAX_DECIMAL_PRECISION, 0)
_WIDER = {
    types.UTINYINT: types.SMALLINT,
    types.USMALLINT: types.INTEGER,
    types.UINTEGER: types.BIGINT,
    types.UBIGINT: types.decimal(20, 0),
    types.HUGEINT: _WIDEST,
    types.UHUGEINT: _WIDEST,
    types.TIMESTAMP_S: types.TIMESTAMP,
    types.TIMESTAMP_MS: types.TIMESTAMP,
    types.NULL: types.INTEGER,
}


def field_of(spelt: Json, mapping: str) -> LakeField:
    """Read a column or a struct's field. `mapping` is the table's mode of column mapping."""
    notes = spelt.get("metadata") or {}
    name = notes["delta.columnMapping.physicalName"] if mapping != "none" else spelt["name"]
    return _part(spelt["type"], mapping, spelt["nullable"])._replace(
        name=spelt["name"],
        stored_names=(name,),
        id=notes["delta.columnMapping.id"] if mapping == "id" else None,
    )


def _part(spelt: str | Json, mapping: str, nullable: bool) -> LakeField:
    children: tuple[LakeField, ...] = ()
    if isinstance(spelt, str):
        digits = re.fullmatch(r"decimal\((\d+), ?(\d+)\)", spelt)
        type = types.decimal(*map(int, digits.groups())) if digits else _PLAIN.get(spelt)
        type = type or (types.NULL if spelt == "void" else types.unsupported(f"Delta Lake's {spelt}"))
    elif spelt["type"] == "struct":
        children = tuple(field_of(each, mapping) for each in spelt["fields"])
        type = nested_types.struct_of([each.name for each in children], [each.type for each in children])
    elif spelt["type"] == "array":
        children = (_part(spelt["elementType"], mapping, spelt["containsNull"]),)
        type = nested_types.list_of(children[0].type)
    else:
        value = _part(spelt["valueType"], mapping, spelt["valueContainsNull"])
        children = _part(spelt["keyType"], mapping, True), value
        type = nested_types.map_of(*(each.type for each in children))
    return LakeField("", type, (), None, children, nullable)


def held_as(type: SqlType) -> SqlType:
    """Return the type in which Delta Lake holds this one. A cast to it and back changes no value.

    >>> [str(held_as(each)) for each in (types.UINTEGER, nested_types.list_of(types.UUID))]
    ['BIGINT', 'VARCHAR[]']
    """
    if type in _NAMES or type.family is Family.DECIMAL:
        return type
    if not type.is_nested:
        return _WIDER.get(type, types.VARCHAR)
    if type.is_list:
        return nested_types.list_of(held_as(type.children[0]))
    if type.family is Family.MAP:
        return nested_types.map_of(*map(held_as, nested_types.element_of(type).children))
    if type.is_union or not type.labels:
        raise NotImplementedException(
            f"Delta Lake can't hold the type {type}. Cast it to JSON, or to a STRUCT"
        )
    return nested_types.struct_of(type.labels, list(map(held_as, type.children)))


def spelling_of(name: str, type: SqlType, *, nullable: bool = True) -> Json:
    """Spell a column, whose type must be one that Delta Lake has."""
    return {"name": name, "type": _spelt(type), "nullable": nullable, "metadata": {}}


def _spelt(type: SqlType) -> str | Json:
    if type.is_list:
        return {"type": "array", "elementType": _spelt(type.children[0]), "containsNull": True}
    if type.family is Family.MAP:
        key, value = map(_spelt, nested_types.element_of(type).children)
        return {"type": "map", "keyType": key, "valueType": value, "valueContainsNull": True}
    if type.labels and type.is_nested:
        return {"type": "struct", "fields": list(map(spelling_of, type.labels, type.children))}
    return _NAMES.get(type) or f"decimal({type.precision},{type.scale})"
