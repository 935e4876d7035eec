"""Stored values in their column's own type, and dictionaries of them."""

import ctypes

from pelton.io.parquet.layout import Leaf
from pelton.io.parquet.pages import DamagedError
from pelton.kernels.compiler.memory import I32, I64, I128
from pelton.kernels.formats.parquet import values
from pelton.kernels.formats.parquet.pages import PLAIN, PLAIN_DICTIONARY, Page
from pelton.kernels.vectors import moves
from pelton.kernels.vectors.buffers import allocate
from pelton.kernels.vectors.vector import Vector, storage
from pelton.planner.errors import DataError


def converted(leaf: Leaf, data: int, count: int, room: int) -> int:
    """Return `count` stored values in the column's own type, in a buffer with `room` for that many."""
    form = leaf.form or values.TEXT
    is_big_endian = leaf.physical == "FIXED_LEN_BYTE_ARRAY"
    if form in (values.TEXT, leaf.type.width) and not is_big_endian and not leaf.in_milliseconds:
        return data
    target = allocate(leaf.type.width * room)
    if is_big_endian:
        values.from_big_endian.of(storage(leaf.type))(data, form, count, target)
    elif not leaf.in_milliseconds:
        moves.convert.of(I32 if form == I32.width else I64, storage(leaf.type))(data, target, count)
    elif not values.to_microseconds(data, count, target):
        raise DataError(f'Column "{leaf.name}" has a timestamp that is out of range')
    return target


def dictionary_of(leaf: Leaf, page: Page, owner: object) -> Vector:
    """Decode a dictionary page, whose content `owner` holds."""
    rows, data, size = page.rows, page.content, page.content_size
    if page.encoding not in (PLAIN, PLAIN_DICTIONARY) or rows * (leaf.form or 4) > size:
        raise DamagedError
    if leaf.form == values.TEXT:
        data = allocate(I128.width * (rows + 1))
        if values.decode_texts(page.content, page.content + size, rows, data):
            raise DamagedError
    return Vector(leaf.type, rows, converted(leaf, data, rows, rows + 1), 0, owner)


def with_null(dictionary: Vector) -> Vector:
    """Add NULL as a dictionary's last entry. Its value may be padding, but for a text there is room."""
    type, rows, valid = dictionary.type, dictionary.rows, allocate(dictionary.rows + 1)
    ctypes.memset(valid, 1, rows)
    ctypes.memset(valid + rows, 0, 1)
    if type.is_text:
        ctypes.memset(dictionary.data + type.width * rows, 0, type.width)
    return Vector(type, rows + 1, dictionary.data, valid, dictionary)
