"""The bounds on each file's values that a Delta Lake log holds.

Those of floats leave out NaN, and those of decimals pass through floats, so neither is read or written.
"""

import datetime as dt
import json
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from pelton.io.lakes.snapshot import LakeField
from pelton.planner.logical.tables import Extent
from pelton.planner.types import DATE, TIMESTAMP, TIMESTAMPTZ, VARCHAR, Family, SqlType

_MOST_COLUMNS, _LONGEST_TEXT = 32, 64
_EPOCH = dt.datetime(1970, 1, 1)


def extents_of(actions: pa.Table, fields: Sequence[LakeField]) -> dict[str, list[Extent]]:
    """Return each column's extent in every file, by the column's lower-case name."""
    if not len(actions) or "num_records" not in actions.column_names:
        return {}
    counts, extents = actions["num_records"].to_pylist(), {}
    for field in (field for field in fields if not field.type.is_nested):
        bounds = [_part(actions, kind, field) if _has_bounds(field.type) else None for kind in ("min", "max")]
        if (nulls := _part(actions, "null_count", field)) or all(bounds):
            least, greatest, nulls = (each or [None] * len(counts) for each in (*bounds, nulls))
            extents[field.name.lower()] = [
                Extent(*_widened(low, high, field.type), missing != 0, missing is None or missing != rows)
                for low, high, missing, rows in zip(least, greatest, nulls, counts, strict=True)
            ]
    return extents


def _has_bounds(type: SqlType) -> bool:
    return type.family is Family.INTEGER or type in (VARCHAR, DATE, TIMESTAMP, TIMESTAMPTZ)


def _part(actions: pa.Table, kind: str, field: LakeField) -> list[Any] | None:
    if kind not in actions.column_names or field.stored_names[0] not in actions[kind].type.names:
        return None
    every = actions[kind].combine_chunks()
    values = every.flatten()[every.type.names.index(field.stored_names[0])]
    if pa.types.is_temporal(values.type):
        values = values.cast(pa.int32() if field.type is DATE else pa.int64())
    return list(values.to_pylist())


def _widened(least: Any, greatest: Any, type: SqlType) -> tuple[Any, Any]:
    """Writers cut texts short, and timestamps to whole milliseconds."""
    if least is None or greatest is None:
        return None, None
    if type is VARCHAR:
        return least.encode(), greatest.rstrip("\ufffd").encode() + b"\xff"
    return (least - 1000, greatest + 1000) if type in (TIMESTAMP, TIMESTAMPTZ) else (least, greatest)


def statistics_of(path: str, fields: Sequence[LakeField]) -> tuple[int, str]:
    """Return the rows of a file that has just these columns, and its statistics as the log has them."""
    metadata = pq.read_metadata(path)
    groups = [metadata.row_group(number) for number in range(metadata.num_row_groups)]
    found: dict[str, Any] = {
        "numRecords": metadata.num_rows,
        "minValues": {},
        "maxValues": {},
        "nullCount": {},
    }
    leaf = 0
    for field in fields[:_MOST_COLUMNS]:
        parts, leaf = [group.column(leaf).statistics for group in groups], leaf + _leaf_count(field)
        if field.type.is_nested or not all(part is not None and part.has_null_count for part in parts):
            continue
        found["nullCount"][field.name] = sum(part.null_count for part in parts)
        filled = [part for part in parts if part.num_values]
        if _has_bounds(field.type) and filled and all(part.has_min_max for part in filled):
            with suppress(OverflowError):
                bounds = _spelt(min(p.min_raw for p in filled), max(p.max_raw for p in filled), field.type)
                found["minValues"][field.name], found["maxValues"][field.name] = bounds
    return metadata.num_rows, json.dumps(found)


def _leaf_count(field: LakeField) -> int:
    return sum(map(_leaf_count, field.children)) or 1


def _spelt(least: Any, greatest: Any, type: SqlType) -> tuple[Any, Any]:
    if type is VARCHAR:
        if max(len(least), len(greatest)) > _LONGEST_TEXT:
            raise OverflowError
        return least.decode(), greatest.decode()
    if type is DATE:
        return str(_EPOCH.date() + dt.timedelta(least)), str(_EPOCH.date() + dt.timedelta(greatest))
    if type in (TIMESTAMP, TIMESTAMPTZ):
        ends = (_EPOCH + dt.timedelta(milliseconds=each) for each in (least // 1000, -(-greatest // 1000)))
        first, last = (end.isoformat(timespec="milliseconds") + "Z" * (type is TIMESTAMPTZ) for end in ends)
        return first, last
    return least, greatest
