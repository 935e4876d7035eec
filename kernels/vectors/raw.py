"""Raw Python values into and out of memory: literals, VALUES lists, and the values in error messages."""

import ctypes
import datetime as dt
import struct
from collections.abc import Sequence

from pelton.kernels.compiler.memory import INLINE_BYTES, read_text, text_view
from pelton.kernels.vectors.buffers import HeapBuffer
from pelton.kernels.vectors.vector import Vector, storage
from pelton.planner.errors import DataError
from pelton.planner.logical.values import nested_python_value, python_value
from pelton.planner.types import BOOLEAN, DATE, Family, Raw, SqlType

FLOAT_FORMATS = {4: "<f", 8: "<d"}
MOMENTS = (Family.DATE, Family.TIMESTAMP, Family.TIMESTAMPTZ)


def encode(value: Raw, type: SqlType, owners: list[object]) -> bytes:
    """The bytes of one value. Memory that they point to is added to `owners`."""
    if value is None:
        return bytes(type.width)
    if isinstance(value, str | bytes):
        content = value.encode() if isinstance(value, str) else value
        place = HeapBuffer.of(len(content), content) if len(content) > INLINE_BYTES else 0
        owners.append(place)
        return text_view(content, place)
    if type.family is Family.FLOAT:
        return struct.pack(FLOAT_FORMATS[type.width], value)
    return int(value).to_bytes(type.width, "little", signed=storage(type).signed)


def decode(address: int, type: SqlType) -> Raw:
    if type.is_text:
        content = read_text(address)
        return content.decode(errors="replace") if type.is_unicode else content
    content = ctypes.string_at(address, type.width)
    if type.family is Family.FLOAT:
        return float(struct.unpack(FLOAT_FORMATS[type.width], content)[0])
    number = int.from_bytes(content, "little", signed=storage(type).signed)
    return bool(number) if type is BOOLEAN else number


def vector_of(values: Sequence[Raw], type: SqlType) -> Vector:
    owners: list[object] = []
    data = b"".join([encode(value, type, owners) for value in values])
    valid = HeapBuffer.of(len(values), bytes(v is not None for v in values)) if None in values else 0
    return Vector(type, len(values), HeapBuffer.of(len(data), data), valid, owners)


def value_at(vector: Vector, row: int) -> Raw:
    if vector.valid and ctypes.string_at(vector.valid + row, 1) == b"\0":
        return None
    return decode(vector.data + row * vector.type.width, vector.type)


def nearest_python_value(raw: Raw, type: SqlType) -> object:
    """A raw value in Python, where infinities are the last and first moments. Out of range, it raises."""
    if isinstance(raw, bytes) and type.is_nested:
        return nested_python_value(raw, type, nearest_python_value)
    if isinstance(raw, int) and type.family in MOMENTS and abs(raw) == (1 << 8 * type.width - 1) - 1:
        kind = dt.date if type is DATE else dt.datetime
        return kind.max if raw > 0 else kind.min
    try:
        return python_value(raw, type)
    except OverflowError:
        raise DataError(
            f"A {type} is outside the range of Python's. Cast it to VARCHAR, or fetch Arrow"
        ) from None
