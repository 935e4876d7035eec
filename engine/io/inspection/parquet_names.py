"""The names in parquet.thrift, spelt as DuckDB shows them."""

from collections.abc import Mapping, Sequence
from typing import Any

from pelton.io.parquet import thrift

TYPES = "BOOLEAN INT32 INT64 INT96 FLOAT DOUBLE BYTE_ARRAY FIXED_LEN_BYTE_ARRAY"
REPETITIONS = "REQUIRED OPTIONAL REPEATED"
CODECS = "UNCOMPRESSED SNAPPY GZIP LZO BROTLI LZ4 ZSTD LZ4_RAW"
PAGE_TYPES = "DATA_PAGE INDEX_PAGE DICTIONARY_PAGE DATA_PAGE_V2"
ENCODINGS = """
    PLAIN 1 PLAIN_DICTIONARY RLE BIT_PACKED DELTA_BINARY_PACKED DELTA_LENGTH_BYTE_ARRAY DELTA_BYTE_ARRAY
    RLE_DICTIONARY BYTE_STREAM_SPLIT
"""
CONVERTED_TYPES = """
    UTF8 MAP MAP_KEY_VALUE LIST ENUM DECIMAL DATE TIME_MILLIS TIME_MICROS TIMESTAMP_MILLIS TIMESTAMP_MICROS
    UINT_8 UINT_16 UINT_32 UINT_64 INT_8 INT_16 INT_32 INT_64 JSON BSON INTERVAL
"""
_LOGICAL_TYPES = """
    0 String Map List Enum Decimal Date Time Timestamp 9 Int Null Json Bson UUID Float16 Variant Geometry
    Geography
"""
_SHAPES = "unknown point linestring polygon multipoint multilinestring multipolygon geometrycollection"
_UNITS = {"MILLIS": "MilliSeconds()", "MICROS": "MicroSeconds()", "NANOS": "NanoSeconds()"}
_PARAMETERS: Mapping[str, Sequence[str]] = {
    "Decimal": ("scale", "precision"),
    "Time": ("isAdjustedToUTC", "unit"),
    "Timestamp": ("isAdjustedToUTC", "unit"),
    "Int": ("bitWidth", "isSigned"),
    "Variant": ("specification_version",),
    "Geometry": ("crs",),
    "Geography": ("crs", "algorithm"),
}


def named(number: int | None, names: str) -> str | None:
    """An enumeration's member, or its number if it is newer than these names."""
    members = names.split()
    return None if number is None else members[number] if 0 <= number < len(members) else str(number)


def shape(code: int) -> str:
    """A kind of geometry, by its code in well-known binary."""
    dimensions, kind = divmod(code, 1000)
    return f"{named(kind, _SHAPES)}{('', '_z', '_m', '_zm')[dimensions]}"


def value_of(struct: thrift.Struct, number: int) -> Any:
    """A field's plain value, or None if it is absent."""
    if number not in struct:
        return None
    type, value = struct[number]
    if type in (thrift.TRUE, thrift.FALSE):
        return type == thrift.TRUE
    return value[1] if type in (thrift.LIST, thrift.SET) else value


def logical_type(union: thrift.Struct | None) -> str | None:
    if not union:
        return None
    number, (_, fields) = next(iter(union.items()))
    name = str(named(number, _LOGICAL_TYPES))
    parts = [
        f"{label}={_shown(value_of(fields, at))}" for at, label in enumerate(_PARAMETERS.get(name, ()), 1)
    ]
    return None if name.isdigit() else f"{name}Type({', '.join(parts)})"


def _shown(value: object) -> str:
    if isinstance(value, dict):
        units = (
            f"{unit}={shown if at in value else '<null>'}"
            for at, (unit, shown) in enumerate(_UNITS.items(), 1)
        )
        return f"TimeUnit({', '.join(units)})"
    if isinstance(value, bytes):
        return value.decode(errors="replace")
    return str(int(value)) if isinstance(value, int) else "<null>"
