"""A stored column's type, as DuckDB gives it: by Parquet's own annotations, not by Arrow's metadata."""

import math
from collections.abc import Mapping
from typing import Any, NamedTuple

from pelton.io.parquet import thrift
from pelton.io.parquet.layout import Leaf, Levels
from pelton.planner import types
from pelton.planner.types import SqlType

# The numbers of a schema element's fields in parquet.thrift.
PHYSICAL, LENGTH, REPETITION, NAME, CHILDREN, CONVERTED, SCALE, PRECISION, FIELD_ID, LOGICAL = range(1, 11)

_BYTES, _FIXED = "BYTE_ARRAY", "FIXED_LEN_BYTE_ARRAY"
_PHYSICAL_TYPES = {
    0: ("BOOLEAN", 1, types.BOOLEAN),
    1: ("INT32", 4, types.INTEGER),
    2: ("INT64", 8, types.BIGINT),
    3: ("INT96", 12, types.TIMESTAMP),
    4: ("FLOAT", 4, types.FLOAT),
    5: ("DOUBLE", 8, types.DOUBLE),
    6: (_BYTES, 0, types.BLOB),
    7: (_FIXED, 0, types.BLOB),
}
_KIND_NAMES = (
    *("STRING", "MAP", "LIST", "ENUM", "DECIMAL", "DATE", "TIME", "TIMESTAMP", "RESERVED", "INTEGER", "NULL"),
    *("JSON", "BSON", "UUID", "FLOAT16", "VARIANT", "GEOMETRY", "GEOGRAPHY"),
)
_LOGICAL_KINDS = dict(enumerate(_KIND_NAMES, 1))
_UNITS = _MILLISECONDS, _MICROSECONDS, _NANOSECONDS = 1, 2, 3
# For each plain annotation: its type, and the physical type and width that it needs.
_PLAIN = {
    **dict.fromkeys(("STRING", "ENUM"), (types.VARCHAR, _BYTES, 0)),
    **dict.fromkeys(("BSON", "GEOMETRY", "GEOGRAPHY"), (types.BLOB, _BYTES, 0)),
    "JSON": (types.JSON, _BYTES, 0),
    "UUID": (types.UUID, _FIXED, 16),
    "DATE": (types.DATE, "INT32", 4),
    "INTERVAL": (types.INTERVAL, _FIXED, 12),
    "FLOAT16": (types.FLOAT, _FIXED, 2),
}
_UNORDERED = ("INTERVAL", "FLOAT16", "NULL", "GEOMETRY", "GEOGRAPHY")
_MOST_WIDE_DIGITS = 76


class Typing(NamedTuple):
    """The types of decimals that have too many digits for a DECIMAL, and of bytes without an annotation."""

    wide_decimal: SqlType
    binary: SqlType


class Annotation(NamedTuple):
    """A logical type, with its first two parameters in the order that parquet.thrift has them."""

    kind: str = ""
    first: Any = None
    second: Any = None


_CONVERTED_TYPES = dict(
    enumerate(
        [
            *map(Annotation, ["STRING", "MAP", "MAP", "LIST", "ENUM", "DECIMAL", "DATE"]),
            *(Annotation(kind, False, unit) for kind in ("TIME", "TIMESTAMP") for unit in _UNITS[:2]),
            *(Annotation("INTEGER", bits, signed) for signed in (False, True) for bits in (8, 16, 32, 64)),
            *map(Annotation, ["JSON", "BSON", "INTERVAL"]),
        ]
    )
)


def number_in(fields: thrift.Struct, field: int) -> int | None:
    """Return a field's number, or None if it is absent. As in Thrift, one of another kind is absent."""
    kind, value = fields.get(field, (0, None))
    return value if kind == thrift.I32 else None


def annotation_of(element: thrift.Struct) -> Annotation:
    """Return an element's logical type, or else what its legacy annotation stands for."""
    for number, (_, fields) in _members(element, LOGICAL).items():
        if number in _LOGICAL_KINDS and isinstance(fields, dict):
            return Annotation(_LOGICAL_KINDS[number], _parameter(fields, 1), _parameter(fields, 2))
    if (converted := number_in(element, CONVERTED)) is None:
        return Annotation()
    annotation = _CONVERTED_TYPES.get(converted, Annotation("RESERVED"))
    if annotation.kind == "DECIMAL":
        return Annotation("DECIMAL", number_in(element, SCALE) or 0, number_in(element, PRECISION))
    return annotation


def leaf_of(element: thrift.Struct, number: int, name: str, levels: Levels, typing: Typing) -> Leaf:
    if (stored := number_in(element, PHYSICAL)) not in _PHYSICAL_TYPES:
        raise ValueError(f'the column "{name}" has no known physical type')
    physical, width, plain = _PHYSICAL_TYPES[stored]
    if physical == _FIXED and (width := number_in(element, LENGTH) or 0) < 1:
        raise ValueError(f'the column "{name}" has no length')
    leaf, annotation = Leaf(number, name, plain, levels, physical, width), annotation_of(element)
    kind, first, second = annotation
    if not kind:
        type: SqlType | None = typing.binary if physical == _BYTES else plain
    elif kind == "DECIMAL" and _holds_decimal(leaf, first, second):
        if second > types.MAX_DECIMAL_PRECISION:
            return leaf._replace(type=typing.wide_decimal, wide_decimal=(second, first))
        type = types.decimal(second, first)
    else:
        type = _annotated_type(annotation, leaf)
    if type is None:
        return leaf._replace(type=types.unsupported(f"{physical} with an invalid annotation"))
    # A type from a later version of the format may have an order of its own.
    is_known = _members(element, LOGICAL).keys() <= _LOGICAL_KINDS.keys()
    return leaf._replace(
        type=type,
        in_milliseconds=kind in ("TIME", "TIMESTAMP") and second == _MILLISECONDS,
        has_bounds=is_known and kind not in _UNORDERED and physical != "INT96",
    )


def _members(fields: thrift.Struct, field: int) -> Mapping[int, tuple[int, Any]]:
    kind, members = fields.get(field, (0, None))
    return members if kind == thrift.STRUCT else {}


def _parameter(fields: thrift.Struct, field: int) -> int | None:
    """Return a number, a truth, or which member a union has."""
    kind, value = fields.get(field, (0, None))
    if kind in (thrift.TRUE, thrift.FALSE):
        return kind == thrift.TRUE
    return value[0] if kind == thrift.BYTE else next(iter(_members(fields, field)), number_in(fields, field))


def _holds_decimal(leaf: Leaf, scale: int | None, precision: int | None) -> bool:
    if scale is None or not precision or leaf.physical not in ("INT32", "INT64", _BYTES, _FIXED):
        return False
    most_digits = (8 * leaf.width - 1) * math.log10(2) if leaf.width else math.inf
    return 0 <= scale <= precision <= min(most_digits, _MOST_WIDE_DIGITS)


def _annotated_type(annotation: Annotation, leaf: Leaf) -> SqlType | None:
    """Return the type that an annotation gives, or None if it doesn't suit the stored values."""
    match annotation:
        case ("NULL", _, _):
            return types.NULL
        case ("INTEGER", 8 | 16 | 32 | 64 as bits, bool(signed)) if leaf.physical == f"INT{max(bits, 32)}":
            return next(type for type in types.INTEGERS if type.storage == f"{'I' if signed else 'U'}{bits}")
        case ("TIME" | "TIMESTAMP" as kind, bool(is_zoned), unit) if unit in _UNITS:
            if leaf.physical != ("INT32" if (kind, unit) == ("TIME", _MILLISECONDS) else "INT64"):
                return None
            type = types.TIME if kind == "TIME" else types.TIMESTAMPTZ if is_zoned else types.TIMESTAMP
            return types.IN_NANOSECONDS[type] if unit == _NANOSECONDS else type
        case (kind, _, _) if kind in _PLAIN and _PLAIN[kind][1:] == (leaf.physical, leaf.width):
            return _PLAIN[kind][0]
    return None
