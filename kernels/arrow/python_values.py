"""Arrow arrays as the Python objects that DuckDB's client gives, with no Python code run for each row."""

import datetime as dt
from collections.abc import Iterable
from contextlib import suppress
from decimal import Decimal
from itertools import chain, repeat
from operator import getitem
from typing import Any

from pelton.kernels.libraries import np
from pelton.kernels.vectors.raw import MOMENTS, nearest_python_value
from pelton.planner import types
from pelton.planner.logical.values import python_map
from pelton.planner.types import Family, SqlType
from pelton.planner.types.nested_types import struct_of

_EPOCH = dt.datetime(1970, 1, 1)
_DAY_SECONDS = 86_400
# Python's years, less a day at each end for time zones.
_FIRST_DAY, _LAST_DAY = (dt.datetime.min - _EPOCH).days + 1, (dt.datetime.max - _EPOCH).days - 1
_UNITS = {0: "D", 1: "s", 10**3: "ms", 10**6: "us"}
# A shorter column isn't worth importing Arrow's casts for.
_ROWS_WORTH_A_CAST = 10_000
# For so few, calling NumPy costs more than it saves.
_FEW_ROWS = 8


def python_values(column: Any, type: SqlType) -> list[Any]:
    chunks = [_values(chunk, type) for chunk in getattr(column, "chunks", [column]) if len(chunk)]
    return chunks[0] if len(chunks) == 1 else list(chain.from_iterable(chunks))


def _values(array: Any, type: SqlType) -> list[Any]:
    if type.is_nested:
        return _with_nulls(
            array, _structs(array, type) if type.family is Family.STRUCT else _lists(array, type)
        )
    if type.family is Family.DECIMAL and len(array) >= _ROWS_WORTH_A_CAST:
        return _with_nulls(array, map(Decimal, array.cast("string").fill_null("0").to_pylist()))
    if type is types.HUGEINT:
        return [None if value is None else int(value) for value in array.to_pylist()]
    if type is types.UHUGEINT:
        raws = map(int, array.fill_null(0).to_pylist())
        return _with_nulls(array, map(types.UUID_BIAS.__add__, raws))
    if type is types.BIT:
        return list(array.cast("string").to_pylist())
    if type is types.TIMETZ:
        return _offset_times(array)
    if type is types.INTERVAL:
        return _intervals(array)
    if type is types.UUID:
        import uuid

        return [text and uuid.UUID(text) for text in array.to_pylist()]
    if type.family in MOMENTS or type.family is Family.TIME:
        return _times(array, type)
    if type.family is Family.ENUM and len(array) >= _ROWS_WORTH_A_CAST:
        return _with_nulls(array, map(type.members.__getitem__, array.indices.fill_null(0).to_pylist()))
    return list(array.to_pylist())


def _is_null(array: Any) -> Any:
    bits = np.unpackbits(np.frombuffer(array.buffers()[0], np.uint8), bitorder="little")
    return bits[array.offset : array.offset + len(array)] == 0


def _with_nulls(array: Any, values: Iterable[Any]) -> list[Any]:
    """The values, with None wherever the array has a NULL."""
    if not array.null_count:
        return list(values)
    objects = np.fromiter(values, object, len(array))
    objects[_is_null(array)] = None
    return list(objects)


def _stored(array: Any, dtype: str) -> Any:
    """The array's own numbers, with zero under each NULL."""
    numbers = np.frombuffer(array.buffers()[1], dtype, array.offset + len(array))[array.offset :]
    return np.where(_is_null(array), np.zeros(1, dtype), numbers) if array.null_count else numbers


def _structs(array: Any, type: SqlType) -> Iterable[Any]:
    fields = map(python_values, array.flatten(), type.children)
    if type.is_union:
        members = zip(*fields, strict=True)
        return map(
            getitem, members, (array.field(0).fill_null(0).to_numpy() % len(type.members) + 1).tolist()
        )
    rows = zip(*fields, strict=True) if type.children else repeat((), len(array))
    return rows if type.labels is None else map(dict, map(zip, repeat(type.labels), rows))


def _lists(array: Any, type: SqlType) -> Iterable[Any]:
    """Convert the elements all at once, and then slice them by row."""
    start, rows = array.offset, len(array)
    if type.size:
        offsets = np.arange(start, start + rows + 1) * type.size
    else:  # Arrow's own `to_numpy` would import pandas.
        offsets = _stored(array.offsets, f"<i{array.offsets.type.byte_width}")
    is_map, first = type.family is Family.MAP, int(offsets[0])
    element = struct_of(None, type.children) if is_map else type.children[0]
    elements = python_values(array.values.slice(first, int(offsets[-1]) - first), element)
    ends = (offsets - first).tolist()
    lists = map(elements.__getitem__, map(slice, ends, ends[1:]))
    if is_map:
        return map(python_map, lists, repeat(type)) if type.children[0].is_nested else map(dict, lists)
    return map(tuple, lists) if type.size else lists


def _intervals(array: Any) -> list[Any]:
    parts = _stored(array, "<i4, <i4, <i8")
    months, days, microseconds = parts["f0"].astype(np.int64), parts["f1"], parts["f2"] // 1000
    all_days = months * types.DAYS_PER_MONTH + days
    if np.abs(all_days).max() <= _LAST_DAY:
        return _with_nulls(array, (all_days * _DAY_SECONDS * 10**6 + microseconds).view("m8[us]").tolist())
    raws = map(types.pack_interval, months.tolist(), days.tolist(), microseconds.tolist())
    return _with_nulls(array, map(nearest_python_value, raws, repeat(types.INTERVAL)))


def _times(array: Any, type: SqlType) -> list[Any]:
    if len(array) <= _FEW_ROWS and type in (types.DATE, types.TIMESTAMP) and not array.null_count:
        stored = array.buffers()[1].slice(type.width * array.offset, type.width * len(array))
        raws = memoryview(stored).cast("B").cast("q" if type.width == 8 else "i")
        return [nearest_python_value(raw, type) for raw in raws]
    ticks, is_time = _stored(array, f"<i{type.width}").astype(np.int64), type.family is Family.TIME
    own = types.IN_MICROSECONDS.get(type, type)
    if own is not type:
        ticks = np.where(np.abs(ticks) == types.BIGINT_MAX, ticks, ticks // 1000)
    zone = _zone(array.type.tz) if type.family is Family.TIMESTAMPTZ else None
    days = ticks // (own.ticks_per_second * _DAY_SECONDS or 1)
    if days.min() < (0 if is_time else _FIRST_DAY) or days.max() > (0 if is_time else _LAST_DAY):
        extremes = map(nearest_python_value, ticks.tolist(), repeat(own))
        return _with_nulls(array, map(_in_zone, extremes, repeat(zone)) if zone else extremes)
    unit = _UNITS[own.ticks_per_second]
    if zone:
        since_epoch = ticks.view(f"m8[{unit}]").tolist()
        return _with_nulls(array, map(zone.fromutc, map(_EPOCH.replace(tzinfo=zone).__add__, since_epoch)))
    moments = ticks.view(f"M8[{unit}]").tolist()
    return _with_nulls(array, map(dt.datetime.time, moments) if is_time else moments)


def _offset_times(array: Any) -> list[Any]:
    raws = _stored(array, "<i8")
    behind = raws & (1 << types.OFFSET_BITS) - 1
    microseconds = (raws >> types.OFFSET_BITS) - behind * 10**6
    if microseconds.max() >= _DAY_SECONDS * 10**6:
        return _with_nulls(array, map(nearest_python_value, raws.tolist(), repeat(types.TIMETZ)))
    zones = map(dt.timezone, (types.MAX_OFFSET_SECONDS - behind).view("m8[s]").tolist())
    times = map(dt.datetime.time, microseconds.view("M8[us]").tolist())
    return _with_nulls(array, map(dt.datetime.timetz, map(dt.datetime.combine, repeat(_EPOCH), times, zones)))


def _zone(name: str) -> dt.tzinfo:
    import zoneinfo

    return zoneinfo.ZoneInfo(name)


def _in_zone(moment: Any, zone: dt.tzinfo | None) -> Any:
    """Show a datetime in `zone`. The infinities have no zone, and stay as they are."""
    with suppress(OverflowError):
        return moment.astimezone(zone) if moment.tzinfo else moment
    return moment
