"""Values as a file's statistics and Bloom filters have them, beside the raw values of their types."""

import struct
from typing import Any

from pelton.io.parquet.layout import Leaf
from pelton.kernels.vectors.raw import FLOAT_FORMATS
from pelton.planner.types import UUID, Family

_UUID_BIAS = 1 << 127


def bytes_at(content: bytes | memoryview, place: int) -> bytes:
    """Return the bytes at a place that the Thrift kernels have given."""
    return bytes(content[place >> 32 : (place >> 32) + (place & 0xFFFFFFFF)])


def is_unsigned(leaf: Leaf) -> bool:
    return bool(leaf.type.bounds and leaf.type.bounds[0] == 0)


def bounds_of(leaf: Leaf, least: bytes, greatest: bytes) -> tuple[Any, Any]:
    """Return stored bounds as an `Extent` has them."""
    if not leaf.has_bounds or not (leaf.type.is_text or len(least) == len(greatest) == leaf.width):
        return None, None
    low, high = _raw(leaf, least), _raw(leaf, greatest)
    return (low, high) if low <= high else (None, None)


def _raw(leaf: Leaf, stored: bytes) -> Any:
    if leaf.type.is_text:
        return stored
    if leaf.type.family is Family.FLOAT:
        return struct.unpack(FLOAT_FORMATS[leaf.width], stored)[0]
    if leaf.type is UUID:
        return int.from_bytes(stored, "big") - _UUID_BIAS
    if leaf.physical == "FIXED_LEN_BYTE_ARRAY":
        return int.from_bytes(stored, "big", signed=True)
    number = int.from_bytes(stored, "little", signed=not is_unsigned(leaf))
    return number * 1000 if leaf.in_milliseconds else number


def stored_form(leaf: Leaf, raw: Any) -> bytes | None:
    """Return the only bytes that a value is stored as, or None if there are several or none."""
    if not leaf.has_bounds or leaf.physical == "BOOLEAN":
        return None
    if leaf.type.is_text:
        return raw.encode() if isinstance(raw, str) else bytes(raw)
    try:
        if leaf.type.family is Family.FLOAT:
            return struct.pack(FLOAT_FORMATS[leaf.width], raw) if raw == raw and raw != 0 else None
        if leaf.type is UUID:
            return int(raw + _UUID_BIAS).to_bytes(leaf.width, "big")
        if leaf.physical == "FIXED_LEN_BYTE_ARRAY":
            return int(raw).to_bytes(leaf.width, "big", signed=True)
        number = raw // 1000 if leaf.in_milliseconds else raw
        return int(number).to_bytes(leaf.width, "little", signed=not is_unsigned(leaf))
    except OverflowError:
        return None
