"""The correspondence between SQL types and Arrow's, which is DuckDB's.

A type that `has_export_form` is the exception. It is held in its raw form, until `exports.py` converts it.
"""

import pyarrow as pa

from pelton.planner import types
from pelton.planner.errors import ProgrammingError
from pelton.planner.types import Family, SqlType, nested_types
from pelton.planner.types.enums import code_type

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
    types.TIMESTAMPTZ_NS: pa.timestamp("ns", "UTC"),
    types.TIME: pa.time64("us"),
    types.TIME_NS: pa.time64("ns"),
    types.INTERVAL: pa.month_day_nano_interval(),
}
_RAW = {types.UHUGEINT: pa.decimal128(38, 0), types.TIMETZ: pa.int64(), types.BIT: pa.binary()}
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
_EXTENSIONS = {"arrow.uuid": types.UUID, "arrow.json": types.JSON}


def arrow_type(type: SqlType, zone: str = "UTC") -> pa.DataType:
    if type.family is Family.TIMESTAMPTZ:
        return pa.timestamp(_ARROW[type].unit, zone)
    if type.family is Family.DECIMAL or type is types.HUGEINT:
        return pa.decimal128(type.precision, type.scale)
    if type.family is Family.ENUM:
        return pa.dictionary(_ARROW[code_type(len(type.members))], pa.string())
    if type.is_nested:
        return nested_arrow_type(type, [arrow_type(child, zone) for child in type.children])
    return pa.string() if type in (types.UUID, types.JSON) else _RAW.get(type) or _ARROW[type]


def nested_arrow_type(type: SqlType, children: list[pa.DataType]) -> pa.DataType:
    if type.family is Family.STRUCT:
        labels = type.labels or [f"element{at}" for at in range(1, len(children) + 1)]
        return pa.struct(zip(labels, children, strict=True))
    if type.family is Family.MAP:
        # pyarrow can't describe keys of no type, though only an empty map has them.
        return pa.map_(pa.int32() if children[0] == pa.null() else children[0], children[1])
    return pa.list_(*children, type.size or -1)


def sql_type(type: pa.DataType) -> SqlType:
    if isinstance(type, pa.BaseExtensionType):
        return _EXTENSIONS.get(type.extension_name) or types.unsupported(str(type))
    if pa.types.is_timestamp(type) and type.tz:
        return types.TIMESTAMPTZ_NS if type.unit == "ns" else types.TIMESTAMPTZ
    if pa.types.is_dictionary(type) or pa.types.is_run_end_encoded(type):
        return sql_type(type.value_type)
    if pa.types.is_decimal(type) and 0 <= type.scale <= type.precision <= types.MAX_DECIMAL_PRECISION:
        return types.decimal(type.precision, type.scale)
    if pa.types.is_fixed_size_binary(type):
        return types.BLOB
    try:
        return _SQL.get(type) or _nested_sql_type(type) or types.unsupported(str(type))
    except ProgrammingError:  # Fields that share a name, or an array of no elements.
        return types.unsupported(str(type))


def _nested_sql_type(type: pa.DataType) -> SqlType | None:
    if pa.types.is_struct(type):
        return nested_types.struct_of(type.names, [sql_type(field.type) for field in type])
    if pa.types.is_union(type):
        return nested_types.union_of([field.name for field in type], [sql_type(field.type) for field in type])
    if pa.types.is_map(type):
        return nested_types.map_of(sql_type(type.key_type), sql_type(type.item_type))
    if pa.types.is_fixed_size_list(type):
        return nested_types.array_of(sql_type(type.value_type), type.list_size)
    is_list = isinstance(type, pa.ListType | pa.LargeListType | pa.ListViewType | pa.LargeListViewType)
    return nested_types.list_of(sql_type(type.value_type)) if is_list else None
