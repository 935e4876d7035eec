"""The correspondence between SQL types and Arrow's, which is DuckDB's."""

import pyarrow as pa

from pelton.planner import types
from pelton.planner.types import Family, SqlType

_ARROW = {
    types.NULL: pa.null(),
    types.BOOLEAN: pa.bool_(),
    types.TINYINT: pa.int8(),
    types.SMALLINT: pa.int16(),
    types.INTEGER: pa.int32(),
    types.BIGINT: pa.int64(),
    types.UTINYINT: pa.uint8(),
    types.USMALLINT: pa.uint16(),
    types.UINTEGER: pa.uint32(),
    types.UBIGINT: pa.uint64(),
    types.FLOAT: pa.float32(),
    types.DOUBLE: pa.float64(),
    types.VARCHAR: pa.string(),
    types.BLOB: pa.binary(),
    types.DATE: pa.date32(),
    types.TIMESTAMP: pa.timestamp("us"),
    types.TIMESTAMP_S: pa.timestamp("s"),
    types.TIMESTAMP_MS: pa.timestamp("ms"),
    types.TIMESTAMP_NS: pa.timestamp("ns"),
    types.TIMESTAMPTZ: pa.timestamp("us", "UTC"),
    types.TIME: pa.time64("us"),
    types.INTERVAL: pa.month_day_nano_interval(),
}
_SQL = {arrow: sql for sql, arrow in _ARROW.items()} | {
    pa.float16(): types.FLOAT,
    pa.large_string(): types.VARCHAR,
    pa.string_view(): types.VARCHAR,
    pa.large_binary(): types.BLOB,
    pa.binary_view(): types.BLOB,
    pa.date64(): types.DATE,
    **dict.fromkeys((pa.time32("s"), pa.time32("ms")), types.TIME),
    **{pa.duration(unit): types.INTERVAL for unit in ("s", "ms", "us", "ns")},
}


def arrow_type(type: SqlType) -> pa.DataType:
    if type.family is Family.DECIMAL or type is types.HUGEINT:
        return pa.decimal128(type.precision, type.scale)
    return pa.string() if type is types.UUID else _ARROW[type]


def sql_type(type: pa.DataType) -> SqlType:
    if isinstance(type, pa.BaseExtensionType):
        return types.UUID if type.extension_name == "arrow.uuid" else types.unsupported(str(type))
    if pa.types.is_timestamp(type) and type.tz:
        return types.TIMESTAMPTZ
    if pa.types.is_dictionary(type) or pa.types.is_run_end_encoded(type):
        return sql_type(type.value_type)
    if pa.types.is_decimal(type) and 0 <= type.scale <= type.precision <= types.MAX_DECIMAL_PRECISION:
        return types.decimal(type.precision, type.scale)
    if pa.types.is_fixed_size_binary(type):
        return types.BLOB
    return _SQL.get(type) or types.unsupported(str(type))
