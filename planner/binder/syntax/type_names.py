"""The types that a cast can name."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any

from pelton.planner import types
from pelton.planner.binder.syntax.parts import take
from pelton.planner.common.keywords import quoted
from pelton.planner.errors import CatalogException, suggestion
from pelton.planner.logical.catalog import Catalog
from pelton.planner.parser import parse_type
from pelton.planner.parser.errors import error_at, not_supported
from pelton.planner.parser.tree import Node
from pelton.planner.types import Family, SqlType, nested_types
from pelton.planner.types.enums import enum_of

# Spellings before the bar are keywords, which a column name shows as the type's own name.
_SPELLINGS = {
    types.BOOLEAN: "boolean|bool,logical",
    types.TINYINT: "|tinyint,int1",
    types.SMALLINT: "smallint|int2,int16,short",
    types.INTEGER: "integer,int|int4,int32,signed,integral",
    types.BIGINT: "bigint|int8,int64,long,oid",
    types.HUGEINT: "|hugeint,int128",
    types.UTINYINT: "|utinyint,uint8",
    types.USMALLINT: "|usmallint,uint16",
    types.UINTEGER: "|uinteger,uint32",
    types.UBIGINT: "|ubigint,uint64",
    types.FLOAT: "float,real|float4",
    types.DOUBLE: "double precision|double,float8",
    types.decimal(18, 3): "decimal,numeric,dec|",
    types.VARCHAR: "varchar,char,character,nchar,char varying,character varying|text,string,bpchar,nvarchar",
    types.BLOB: "|blob,bytea,binary,varbinary",
    types.DATE: "|date",
    types.TIMESTAMP: "timestamp|datetime,timestamp_us",
    types.TIMESTAMP_S: "|timestamp_s",
    types.TIMESTAMP_MS: "|timestamp_ms",
    types.TIMESTAMP_NS: "|timestamp_ns",
    types.TIMESTAMPTZ: "timestamp with time zone|timestamptz",
    types.TIMESTAMPTZ_NS: "|timestamptz_ns",
    types.TIME: "time|",
    types.TIME_NS: "|time_ns",
    types.INTERVAL: "interval|",
    types.UUID: "|uuid,guid",
    types.JSON: "|json",
    types.UHUGEINT: "|uhugeint,uint128",
    types.TIMETZ: "time with time zone|timetz",
    types.BIT: "bit,bit varying|bitstring",
}
_TYPES = {name: type for type, names in _SPELLINGS.items() for name in names.replace("|", ",").split(",")}
_KEYWORD_SPELLINGS = {name for names in _SPELLINGS.values() for name in names.partition("|")[0].split(",")}
_UNSUPPORTED = "bignum geometry list variant varint"
_NESTED = ("[]", "map", "row", "struct", "tuple", "union")
_FLOAT_BITS, _DOUBLE_BITS = 24, 53


def bind_type(node: Node, catalog: Catalog | None = None) -> SqlType:
    """Return the type that a node names. `catalog` has the types that CREATE TYPE has named."""
    spelling, modifiers, qualifiers = take(node, "this", "modifiers", "qualifiers")
    name = spelling.lower()
    if name in _NESTED:
        return _nested_type(node, name, modifiers or (), partial(bind_type, catalog=catalog))
    if name == "null":
        return types.NULL
    if name == "enum":
        if not all(isinstance(member, str) for member in modifiers or ()):
            raise error_at(node, "Only CREATE TYPE can make an ENUM from a query")
        return enum_of(modifiers or ())
    if name not in _TYPES:
        if catalog and not modifiers and (created := catalog.named_type(name, qualifiers or ())):
            return created
        if name in _UNSUPPORTED.split():
            raise not_supported(node, f"The type {name.upper()}")
        raise error_at(node, f'Type "{spelling}" not found.{suggestion(name, _TYPES)}', CatalogException)
    type = _TYPES[name]
    if not modifiers:
        return type
    size, *rest = modifiers
    if type.family is Family.DECIMAL and len(rest) <= 1:
        scale = rest[0] if rest else 0
        if 1 <= size <= types.MAX_DECIMAL_PRECISION and scale <= size:
            return types.decimal(size, scale)
        raise error_at(node, "A DECIMAL's precision must be from 1 to 38, and no less than its scale")
    if not rest and type in (types.VARCHAR, types.BIT):
        return type
    if not rest and name == "float" and 1 <= size <= _DOUBLE_BITS:
        return types.FLOAT if size <= _FLOAT_BITS else types.DOUBLE
    if not rest and type is types.TIMESTAMP and size <= 9:
        precise_enough = [type for type in types.TIMESTAMPS if type.ticks_per_second >= 10**size]
        return min(precise_enough, key=lambda type: type.ticks_per_second)
    raise error_at(node, f"The type {name.upper()} can't take ({', '.join(map(str, modifiers))})")


def _nested_type(node: Node, name: str, parts: Sequence[Any], bind: Callable[[Node], SqlType]) -> SqlType:
    if name in ("struct", "row"):
        return nested_types.struct_of([label for label, _ in parts], [bind(type) for _, type in parts])
    if name == "union":
        return nested_types.union_of([label for label, _ in parts], [bind(type) for _, type in parts])
    if name == "tuple":
        return nested_types.struct_of(None, map(bind, parts))
    if name == "map" and len(parts) == 2:
        return nested_types.map_of(*map(bind, parts))
    if name == "[]" and len(parts) <= 2:
        element = bind(parts[0])
        return nested_types.array_of(element, parts[1]) if parts[1:] else nested_types.list_of(element)
    raise error_at(node, "A MAP takes two types" if name == "map" else "An array takes one size")


def built_in_spellings() -> Mapping[str, SqlType]:
    return _TYPES


def is_built_in_type(name: str) -> bool:
    return name.lower() in (*_TYPES, *_NESTED, *_UNSUPPORTED.split(), "enum", "null")


def named_type(text: str) -> SqlType:
    """The type that `text` would name in a cast.

    >>> named_type("double  precision"), named_type("Decimal(9, 2)[]")
    (DOUBLE, DECIMAL(9,2)[])
    """
    return bind_type(parse_type(text))


def type_text(node: Node) -> str:
    """The type as a generated column name shows it."""
    spelling: str = node.this
    name, modifiers = spelling.lower(), node.args.get("modifiers")
    if name == "timestamp":
        return bind_type(node).name
    if name == "[]" and modifiers:
        return f"{type_text(modifiers[0])}[{''.join(map(str, modifiers[1:]))}]"
    if name in _NESTED and not modifiers:
        return name.upper()
    if name in ("struct", "row", "union"):
        listed = ", ".join(f"{quoted(label)} {type_text(type)}" for label, type in modifiers or ())
        return f"{'UNION' if name == 'union' else 'STRUCT'}({listed})"
    if name in _NESTED:
        return f"{name.upper()}({', '.join(map(type_text, modifiers or ()))})"
    if name == "enum":
        return spelling + enum_of(modifiers or ()).name.removeprefix("ENUM")
    if name == "json":
        return quoted(spelling)
    if name in _KEYWORD_SPELLINGS:
        spelling = _TYPES[name].name.partition("(")[0]
    return f"{spelling}({', '.join(map(str, modifiers))})" if modifiers else spelling
