"""A file's columns, typed as DuckDB types them: by Parquet's own annotations, not by Arrow's metadata."""

import json
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import pyarrow as pa

from pelton.io.parquet.layout import Branch, Leaf, Levels, Node
from pelton.io.parquet.metadata import Metadata
from pelton.kernels.formats.parquet.levels import MAX_LEVEL
from pelton.planner import types
from pelton.planner.common.naming import unique_names
from pelton.planner.types import SqlType, nested_types

_PLAIN_TYPES = {
    "BOOLEAN": types.BOOLEAN,
    "INT32": types.INTEGER,
    "INT64": types.BIGINT,
    "INT96": types.TIMESTAMP,
    "FLOAT": types.FLOAT,
    "DOUBLE": types.DOUBLE,
    "FIXED_LEN_BYTE_ARRAY": types.BLOB,
}
_SHAPES = ("Geometry", "Geography")
_ANNOTATED_TYPES = {
    "String": types.VARCHAR,
    "Enum": types.VARCHAR,
    "JSON": types.JSON,
    "UUID": types.UUID,
    **dict.fromkeys(("BSON", *_SHAPES), types.BLOB),
    "Date": types.DATE,
    "Interval": types.INTERVAL,
    "Float16": types.FLOAT,
    "Null": types.NULL,
}
_WIDTHS = {"BOOLEAN": 1, "INT32": 4, "INT64": 8, "INT96": 12, "FLOAT": 4, "DOUBLE": 8, "BYTE_ARRAY": 0}
_UNORDERED = ("Interval", "Float16", "Null", *_SHAPES)


class Typing(NamedTuple):
    """The types of decimals that have too many digits for a DECIMAL, and of bytes without an annotation."""

    wide_decimal: SqlType
    binary: SqlType


def leaves_of(metadata: Metadata, typing: Typing) -> list[Leaf]:
    """Return every leaf, yet without its name."""
    return [_leaf(number, column, metadata, typing) for number, column in enumerate(metadata.parsed.schema)]


def columns_of(metadata: Metadata, leaves: Iterable[Leaf]) -> list[Node]:
    """Return the top-level columns. pyarrow knows what each legacy layout of lists and maps stands for."""
    remaining = iter(leaves)
    return [
        _node(field, field.name, Levels(), remaining) for field in metadata.parsed.schema.to_arrow_schema()
    ]


def _node(
    field: pa.Field, name: str, outer: Levels, leaves: Iterator[Leaf], *, is_nested: bool = False
) -> Node:
    stored = field.type.storage_type if isinstance(field.type, pa.BaseExtensionType) else field.type
    levels = outer._replace(defined=outer.defined + field.nullable)
    if not stored.num_fields:
        leaf = next(leaves)
        is_as_stored = leaf.levels[::2] == levels[::2] and levels.defined < MAX_LEVEL
        type = leaf.type if is_as_stored else types.unsupported(f"{leaf.physical} nested in an unknown way")
        levels = levels._replace(defined=levels.defined + leaf.is_optional_key)
        return leaf._replace(name=name, type=type, levels=levels, is_nested=is_nested)
    if pa.types.is_struct(stored):
        fields = tuple(_node(own, f"{name}.{own.name}", levels, leaves, is_nested=True) for own in stored)
        type = nested_types.struct_of(unique_names(stored.names), [own.type for own in fields])
        return Branch(name, type, levels, fields)
    inner = Levels(levels.depth + 1, levels.defined + 1, levels.defined + 1)
    element = _node(stored.field(0), name, inner, leaves, is_nested=True)
    if pa.types.is_map(stored) and isinstance(element, Branch):
        type = nested_types.map_of(*(own.type for own in element.children))
        if type.family is types.Family.MAP:
            element = element._replace(type=nested_types.element_of(type))
        return Branch(name, type, levels, (element,))
    return Branch(name, nested_types.list_of(element.type), levels, (element,))


def _leaf(number: int, column: Any, metadata: Metadata, typing: Typing) -> Leaf:
    annotation, physical = json.loads(column.logical_type.to_json()), column.physical_type
    levels = Levels(column.max_repetition_level, 0, column.max_definition_level)
    leaf = Leaf(number, "", types.NULL, levels, physical, width := _WIDTHS.get(physical, column.length))
    leaf = leaf._replace(is_optional_key=number in metadata.optional_keys)
    if number in metadata.invalid:
        return leaf._replace(type=types.unsupported(f"{physical} with an invalid annotation"))
    if annotation["Type"] == "Decimal" and annotation["precision"] > types.MAX_DECIMAL_PRECISION:
        return leaf._replace(
            type=typing.wide_decimal, wide_decimal=(annotation["precision"], annotation["scale"])
        )
    is_binary = annotation["Type"] == "None" and physical == "BYTE_ARRAY"
    type = typing.binary if is_binary else _type(annotation, physical)
    is_ordered = (
        number not in metadata.unknown and annotation["Type"] not in _UNORDERED and physical != "INT96"
    )
    in_milliseconds = annotation.get("timeUnit") == "milliseconds"
    return leaf._replace(
        type=type, in_milliseconds=in_milliseconds, has_bounds=is_ordered and (type.is_text or width > 0)
    )


def _type(annotation: dict[str, Any], physical: str) -> SqlType:
    match annotation:
        case {"Type": "None"}:
            return _PLAIN_TYPES[physical]
        case {"Type": "Int", "bitWidth": bits, "isSigned": signed}:
            return next(type for type in types.INTEGERS if type.storage == f"{'I' if signed else 'U'}{bits}")
        case {"Type": "Decimal", "precision": precision, "scale": scale}:
            return types.decimal(precision, scale)
        case {"Type": "Time" | "Timestamp" as kind, "timeUnit": unit}:
            is_zoned = annotation["isAdjustedToUTC"] and not annotation.get("is_from_converted_type")
            type = types.TIME if kind == "Time" else types.TIMESTAMPTZ if is_zoned else types.TIMESTAMP
            return types.IN_NANOSECONDS[type] if unit == "nanoseconds" else type
        case _:
            return _ANNOTATED_TYPES.get(annotation["Type"]) or types.unsupported(annotation["Type"].upper())
