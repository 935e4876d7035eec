"""Lists what a footer says of each column chunk. pyarrow aborts the process over a damaged entry.

A field is known by its path: the ids that lead to it, one hexadecimal digit each.
"""

from pelton.kernels.compiler.declare import helper, kernel
from pelton.kernels.compiler.memory import U8, Record
from pelton.kernels.compiler.primitives import is_below, stack_bytes
from pelton.kernels.formats.parquet import thrift
from pelton.kernels.formats.parquet.varint import read_varint

_ROW_GROUP, _CHUNK = 0x4, 0x41
_MAX_DEPTH = 14


class ChunkEntry(Record):
    """A column chunk's metadata. A bound is its footer offset << 32 | length. Absent fields aren't set."""

    codec: int
    values: int
    content_size: int
    stored_size: int
    data_offset: int
    dictionary_offset: int
    nulls: int
    least: int
    greatest: int
    signed_least: int  # From older writers, which compared every type as signed.
    signed_greatest: int


class _Level(Record):
    """An open struct, whose `element` is STOP, or an open list."""

    path: int
    element: int
    last_id: int
    left: int


@helper
def _note_number(entry: ChunkEntry, path: int, number: int) -> None:
    if path == 0x4134:
        entry.codec = number
    elif path == 0x4135:
        entry.values = number
    elif path == 0x4136:
        entry.content_size = number
    elif path == 0x4137:
        entry.stored_size = number
    elif path == 0x4139:
        entry.data_offset = number
    elif path == 0x413B:
        entry.dictionary_offset = number
    elif path == 0x413C3:
        entry.nulls = number


@helper
def _note_bytes(entry: ChunkEntry, path: int, place: int) -> None:
    if path == 0x413C1:
        entry.signed_greatest = place
    elif path == 0x413C2:
        entry.signed_least = place
    elif path == 0x413C5:
        entry.greatest = place
    elif path == 0x413C6:
        entry.least = place


@kernel
def list_chunks(start: int, end: int, groups: int, columns: int, entries: ChunkEntry) -> int:
    """Fill `entries[column * groups + group]`. Returns whether the footer is well formed."""
    levels = _Level(stack_bytes(512))
    levels.path, levels.element, levels.last_id = 0, thrift.STOP, 0
    position, depth, group, column = start, 0, -1, -1
    while position < end and 0 <= depth < _MAX_DEPTH:
        level = levels + depth
        kind, path = level.element, level.path
        if kind == thrift.STOP:
            kind, field, position = thrift.read_field(position, end, level.last_id)
            level.last_id, path = field, path << 4 | (field if 0 < field < 15 else 15)
        elif level.left > 0:
            level.left -= 1
            kind = thrift.BYTE if kind <= thrift.FALSE else kind
        else:
            kind = thrift.STOP
        is_in_chunk = is_below(group, groups) and is_below(column, columns)
        inner = level + 1
        if kind == thrift.STOP:
            depth -= 1
        elif kind == thrift.STRUCT:
            inner.path, inner.element, inner.last_id, depth = path, thrift.STOP, 0, depth + 1
            group += int(path == _ROW_GROUP)
            column = -1 if path == _ROW_GROUP else column + int(path == _CHUNK)
        elif thrift.LIST <= kind <= thrift.SET:
            tag = U8(position)[0]
            count, position = tag >> 4, position + 1
            if count == 15:
                count, position = read_varint(position, end)
            # Some writers give an empty list no type of element.
            inner.path, inner.element, inner.left, depth = path, max(tag & 15, thrift.TRUE), count, depth + 1
        elif kind >= thrift.MAP:
            return 0
        else:
            value, position = thrift.read_scalar(kind, position, end)
            entry = entries + (column * groups + group)
            if is_in_chunk and kind == thrift.BINARY:
                _note_bytes(entry, path, (position - value - start) << 32 | value)
            elif is_in_chunk and thrift.INT16 <= kind <= thrift.INT64:
                _note_number(entry, path, value)
    return int(depth < 0 and position <= end)
