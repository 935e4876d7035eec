"""The raw form of a nested value: its *items*, one after another, stored as a blob is.

A list's items are its elements, a struct's its fields, and a map's a struct of key and value for each entry.

| Item | Bytes |
|---|---|
| NULL | `NULL_TAG` |
| Whatever is stored as an integer | `ZERO_TAG` + n, or `ZERO_TAG` - 1 - n if negative; its n low bytes |
| Float | `FLOAT_TAG`; a double's 8 bytes, flipped so that they ascend |
| Interval | `INTERVAL_TAG`; its length in 16 bytes; its months and days in 8 |
| Text or blob | `TEXT_TAG`; its bytes, with 0 as 1 1 and 1 as 1 2; `END_TAG` |
| Nested | `NESTED_TAG`; its items; `END_TAG` |

Numbers are big-endian. So the bytes order as the values do, with inner NULLs last and a prefix first, and
whatever groups, joins or sorts blobs does the same for nested values. The exceptions are -0.0 and intervals
of one length, which differ until they are made canonical. An item's end can be found without its type.

Saved partial results hold these bytes. `pelton.kernels.values.nested` reads and writes them in compiled code.

>>> from pelton.planner.types.nested_types import list_of
>>> parts_of(item(300, types.INTEGER) + NULL_ITEM, list_of(types.INTEGER))
[(300, INTEGER), (None, INTEGER)]
"""

import math
import re
import struct

from pelton.planner import types
from pelton.planner.types import Family, Raw, SqlType
from pelton.planner.types.nested_types import part_types

NULL_ITEM = bytes([types.NULL_TAG])

_END = bytes([types.END_TAG])
_DAY_MICROSECONDS = 86_400_000_000
_SIGN, _ALL_BITS = 1 << 63, (1 << 64) - 1
_ESCAPED = re.compile(b"\1(.)", re.DOTALL)


def item(raw: Raw, type: SqlType) -> bytes:
    if raw is None:
        return NULL_ITEM
    if isinstance(raw, str | bytes):
        content = raw.encode() if isinstance(raw, str) else raw
        if type.is_nested:
            return bytes([types.NESTED_TAG]) + content + _END
        return bytes([types.TEXT_TAG]) + content.replace(b"\1", b"\1\2").replace(b"\0", b"\1\1") + _END
    if type.family is Family.FLOAT:
        bits = int.from_bytes(struct.pack(">d", math.nan if raw != raw else raw))
        return bytes([types.FLOAT_TAG]) + (bits ^ (_ALL_BITS if bits & _SIGN else _SIGN)).to_bytes(8)
    number = int(raw)
    if type is types.INTERVAL:
        length = _calendar_microseconds(number) + (number >> 64)
        return bytes([types.INTERVAL_TAG]) + (length + (1 << 127) << 64 | number & _ALL_BITS).to_bytes(24)
    count = ((~number if number < 0 else number).bit_length() + 7) // 8
    tag = types.ZERO_TAG - 1 - count if number < 0 else types.ZERO_TAG + count
    return bytes([tag]) + (number % (1 << 8 * count)).to_bytes(count)


def parts_of(raw: bytes, type: SqlType) -> list[tuple[Raw, SqlType]]:
    """The raw value and the type of each item."""
    parts, start, kinds = [], 0, part_types(type)
    while start < len(raw):
        end, kind = _end_of_item(raw, start), next(kinds)
        parts.append((_decoded(raw[start:end], kind), kind))
        start = end
    return parts


def _end_of_item(raw: bytes, start: int) -> int:
    tag, end = raw[start], start + 1
    if tag == types.TEXT_TAG:
        return raw.index(_END, end) + 1
    if tag == types.NESTED_TAG:
        while raw[end] != types.END_TAG:
            end = _end_of_item(raw, end)
        return end + 1
    digits = max(tag - types.ZERO_TAG, types.ZERO_TAG - 1 - tag)
    return end + {types.NULL_TAG: 0, types.FLOAT_TAG: 8, types.INTERVAL_TAG: 24}.get(tag, digits)


def _decoded(item: bytes, type: SqlType) -> Raw:
    if item == NULL_ITEM:
        return None
    if type.is_nested:
        return item[1:-1]
    if type.is_text:
        content = _ESCAPED.sub(lambda escape: bytes([escape[1][0] - 1]), item[1:-1])
        return content.decode(errors="replace") if type.is_unicode else content
    number = int.from_bytes(item[1:])
    if type.family is Family.FLOAT:
        return float(struct.unpack(">d", (number ^ (_SIGN if number & _SIGN else _ALL_BITS)).to_bytes(8))[0])
    if type is types.INTERVAL:
        calendar = number & _ALL_BITS
        return (number >> 64) - (1 << 127) - _calendar_microseconds(calendar) << 64 | calendar
    if item[0] < types.ZERO_TAG:
        number -= 1 << 8 * (len(item) - 1)
    return bool(number) if type is types.BOOLEAN else number


def _calendar_microseconds(interval: int) -> int:
    months, days, _ = types.unpack_interval(interval)
    return (months * types.DAYS_PER_MONTH + days) * _DAY_MICROSECONDS
