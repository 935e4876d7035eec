"""A file's columns, typed as DuckDB types them: by Parquet's own annotations, not by Arrow's metadata."""

import json
from collections.abc import Iterator, Set
from typing import Any

import pyarrow as pa

from pelton.io.parquet.layout import Leaf
from pelton.io.parquet.metadata import Metadata
from pelton.kernels.formats.parquet.values import TEXT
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
    "BYTE_ARRAY": types.BLOB,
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
_WIDTHS = {"INT32": 4, "INT64": 8, "FLOAT": 4, "DOUBLE": 8}


def leaves(metadata: Metadata, wide_type: SqlType, in_nanoseconds: Set[int] = frozenset()) -> list[Leaf]:
    """Return a Leaf for each top-level column. Decimals of too many digits have the `wide_type`.

    `in_nanoseconds` has the numbers of the INT96 columns that are to keep theirs.
    """
    stored = metadata.parsed.schema
    flat = [_flat(number, column, metadata, wide_type) for number, column in enumerate(stored)]
    for number in in_nanoseconds:
        flat[number] = flat[number]._replace(type=types.TIMESTAMP_NS)
    result, number = [], 0
    for field in stored.to_arrow_schema():
        count = _leaf_count(field.type)
        has_int96 = any(part.physical == "INT96" for part in flat[number : number + count])
        if _storage(field.type).num_fields:
            type = _nested(field.type, (flat[at].type for at in range(number, number + count)))
            result.append(Leaf(number, field.name, type, "", parts=count, checks_int96=has_int96))
        else:
            result.append(flat[number]._replace(name=field.name, checks_int96=has_int96))
        number += count
    return result


def _storage(type: pa.DataType) -> pa.DataType:
    return type.storage_type if isinstance(type, pa.BaseExtensionType) else type


def _leaf_count(type: pa.DataType) -> int:
    type = _storage(type)
    return sum(_leaf_count(type.field(index).type) for index in range(type.num_fields)) or 1


def _nested(type: pa.DataType, columns: Iterator[SqlType]) -> SqlType:
    """Build a nested type, whose structure Arrow's type gives, and whose inner types `columns` does."""
    type = _storage(type)
    if not type.num_fields:
        within = next(columns)
        return types.unsupported("INTERVAL within a nested column") if within is types.INTERVAL else within
    if pa.types.is_map(type):
        return nested_types.map_of(_nested(type.key_type, columns), _nested(type.item_type, columns))
    children = [_nested(type.field(index).type, columns) for index in range(type.num_fields)]
    if pa.types.is_struct(type):
        return nested_types.struct_of(unique_names(type.names), children)
    return nested_types.list_of(*children)


def _flat(number: int, column: Any, metadata: Metadata, wide_type: SqlType) -> Leaf:
    annotation, physical = json.loads(column.logical_type.to_json()), column.physical_type
    has_levels = column.max_definition_level > 0
    if number in metadata.invalid:
        return Leaf(number, "", types.unsupported(f"{physical} with an invalid annotation"), physical)
    if annotation["Type"] == "Decimal" and annotation["precision"] > types.MAX_DECIMAL_PRECISION:
        return Leaf(number, "", wide_type, physical, has_levels=has_levels)
    type = _type(annotation, physical)
    form = _WIDTHS.get(physical)
    if physical == "BYTE_ARRAY" and type.is_text:
        form = TEXT
    elif (
        physical == "FIXED_LEN_BYTE_ARRAY" and type.family is types.Family.DECIMAL and 0 < column.length <= 16
    ):
        form = column.length
    in_milliseconds = annotation.get("timeUnit") == "milliseconds"
    if type is types.NULL or (in_milliseconds and type is types.TIME):
        form = None
    has_bounds = number not in metadata.unknown and annotation["Type"] not in _SHAPES
    return Leaf(number, "", type, physical, form, has_levels, in_milliseconds, has_bounds=has_bounds)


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
