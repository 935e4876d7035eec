"""Arrow arrays as the Python objects that DuckDB's client gives."""

from contextlib import suppress
from itertools import islice
from typing import Any

from pelton.kernels.vectors.raw import MOMENTS, nearest_python_value
from pelton.planner import types
from pelton.planner.logical.values import python_container, python_map
from pelton.planner.types import Family, SqlType
from pelton.planner.types.nested_types import struct_of


def python_values(column: Any, type: SqlType) -> list[Any]:
    if type.is_nested:
        return [
            value for chunk in getattr(column, "chunks", [column]) for value in _nested_values(chunk, type)
        ]
    if type is types.HUGEINT:
        return [None if value is None else int(value) for value in column.to_pylist()]
    if type is types.INTERVAL:
        raws = [
            v and types.pack_interval(v.months, v.days, v.nanoseconds // 1000) for v in column.to_pylist()
        ]
        return [nearest_python_value(raw, type) for raw in raws]
    if type is types.UUID:
        import uuid

        return [text and uuid.UUID(text) for text in column.to_pylist()]
    if type.family in MOMENTS or type.family is Family.TIME:
        try:
            if type is not types.TIME and type not in types.IN_MICROSECONDS:
                return list(column.to_pylist())
        except (OverflowError, ValueError):
            pass
        values = [nearest_python_value(raw, type) for raw in _ticks(column, type)]
        is_zoned = type.family is Family.TIMESTAMPTZ
        return [_in_zone(value, column.type.tz) for value in values] if is_zoned else values
    return list(column.to_pylist())


def _nested_values(array: Any, type: SqlType) -> list[Any]:
    """Convert a nested array to Python values. Each child array is converted whole, and then split by row."""
    from pelton.kernels.arrow.nested import as_entries

    if type.family is Family.STRUCT:
        fields = zip(*map(python_values, array.flatten(), type.children), strict=True)
        rows = fields if type.children else [()] * len(array)
        present = array.is_valid().to_pylist()
        return [
            python_container(list(row), type) if kept else None
            for row, kept in zip(rows, present, strict=True)
        ]
    is_map = type.family is Family.MAP
    array = as_entries(array) if is_map else array
    parts = iter(
        python_values(array.flatten(), struct_of(None, type.children) if is_map else type.children[0])
    )
    container, lengths = python_map if is_map else python_container, array.value_lengths().to_pylist()
    return [None if length is None else container(list(islice(parts, length)), type) for length in lengths]


def _in_zone(moment: Any, zone: str) -> Any:
    """Show a datetime in `zone`. NULL and the infinities have no zone, and stay as they are."""
    import zoneinfo

    with suppress(OverflowError):
        return moment.astimezone(zoneinfo.ZoneInfo(zone)) if moment and moment.tzinfo else moment
    return moment


def _ticks(column: Any, type: SqlType) -> list[int | None]:
    chunks = getattr(column, "chunks", [column])
    return [ticks for chunk in chunks for ticks in chunk.view(f"int{8 * type.width}").to_pylist()]
