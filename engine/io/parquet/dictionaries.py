"""Dictionary pages as vectors."""

import ctypes

from pelton.io.parquet.conversions import converted
from pelton.io.parquet.layout import Leaf
from pelton.io.parquet.pages import HeldPage
from pelton.kernels.compiler.memory import VIEW_BYTES
from pelton.kernels.formats.parquet.pages import PLAIN, PLAIN_DICTIONARY
from pelton.kernels.formats.parquet.values import read_dictionary_texts
from pelton.kernels.vectors import moves
from pelton.kernels.vectors.buffers import allocate, ones
from pelton.kernels.vectors.vector import Vector


def dictionary_of(leaf: Leaf, page: HeldPage) -> Vector | None:
    """Decode a dictionary page whose content is ready, or return None if it is damaged."""
    view = page.view
    rows, data, is_bits = view.entries, view.content, leaf.physical == "BOOLEAN"
    least_bits = 1 if is_bits else 8 * (leaf.width or 4)
    if view.encoding not in (PLAIN, PLAIN_DICTIONARY) or rows * least_bits > 8 * view.content_size:
        return None
    if is_bits:
        moves.unpack_bits(data, 0, rows, data := allocate(rows))
    elif not leaf.width and read_dictionary_texts(page.address, data := allocate(VIEW_BYTES * rows)):
        return None
    return converted(leaf, data, rows, (page, data))


def with_null(dictionary: Vector) -> Vector:
    """Add NULL as a dictionary's last entry. Its value lies in the padding, and a text's is made safe."""
    type, rows = dictionary.type, dictionary.rows
    valid, holder = ones.before_zero(rows)
    if type.is_text:
        ctypes.memset(dictionary.data + type.width * rows, 0, type.width)
    return Vector(type, rows + 1, dictionary.data, valid, (dictionary, holder))
