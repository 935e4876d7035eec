"""Dictionary pages as vectors."""

import ctypes

from pelton.io.parquet.conversions import converted
from pelton.io.parquet.encodings import Pieces, stored_values
from pelton.io.parquet.layout import Leaf
from pelton.io.parquet.pages import HeldPage
from pelton.kernels.formats.parquet.levels import CURSOR_BYTES
from pelton.kernels.formats.parquet.pages import PLAIN, PLAIN_DICTIONARY
from pelton.kernels.vectors.buffers import allocate, zeroed
from pelton.kernels.vectors.vector import Vector


def dictionary_of(leaf: Leaf, page: HeldPage) -> Vector | None:
    """Decode a dictionary page, or return None if it is damaged."""
    view = page.view
    rows, data = view.entries, view.content
    least_bits = 1 if leaf.physical == "BOOLEAN" else 8 * (leaf.width or 4)
    if view.encoding not in (PLAIN, PLAIN_DICTIONARY) or rows * least_bits > 8 * view.content_size:
        return None
    if view.ready < view.content_size or least_bits != 8 * leaf.width:
        cursor = zeroed(CURSOR_BYTES)
        stored = stored_values(leaf, PLAIN, cursor, Pieces([page], (page.address, 0, rows)), rows)
        return None if stored is None else converted(leaf, stored, rows, page)
    return converted(leaf, data, rows, page)


def with_null(dictionary: Vector) -> Vector:
    """Add NULL as a dictionary's last entry. Its value may be padding, but a text must be safe to read."""
    type, rows, valid = dictionary.type, dictionary.rows, allocate(dictionary.rows + 1)
    ctypes.memset(valid, 1, rows)
    ctypes.memset(valid + rows, 0, 1)
    data = dictionary.data
    if type.is_text:
        data = allocate(type.width * (rows + 1))
        dictionary.copy_to(data, 0)
        ctypes.memset(data + type.width * rows, 0, type.width)
    return Vector(type, rows + 1, data, valid, dictionary)
