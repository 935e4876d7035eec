"""Lists what a footer says of each column chunk."""

from pelton.kernels.compiler.declare import helper, kernel
from pelton.kernels.compiler.memory import Record
from pelton.kernels.compiler.primitives import is_below, stack_bytes
from pelton.kernels.formats.parquet import thrift
from pelton.kernels.formats.parquet.pages import PLAIN_DICTIONARY, RLE_DICTIONARY

_ROW_GROUP, _CHUNK = 0x4, 0x41


class ChunkEntry(Record):
    """A column chunk's metadata. A bound is its footer offset << 32 | length. Absent fields aren't set."""

    has_codes: int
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
    offset_index: int
    offset_index_size: int
    column_index: int
    column_index_size: int
    bloom_filter: int


@helper
def _note_number(entry: ChunkEntry, path: int, number: int) -> None:
    if path == 0x4132 and number in (PLAIN_DICTIONARY, RLE_DICTIONARY):
        entry.has_codes = 1
    elif path == 0x4134:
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
    elif path == 0x413E:
        entry.bloom_filter = number
    elif path == 0x414:
        entry.offset_index = number
    elif path == 0x415:
        entry.offset_index_size = number
    elif path == 0x416:
        entry.column_index = number
    elif path == 0x417:
        entry.column_index_size = number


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
    walk, group, column = thrift.Walk(stack_bytes(thrift.WALK_BYTES)), -1, -1
    thrift.start_walk(walk, start, end)
    while True:
        kind, path, value = thrift.next_field(walk)
        if kind < 0:
            return int(kind == thrift.FINISHED)
        if kind == thrift.STRUCT:
            group += int(path == _ROW_GROUP)
            column = -1 if path == _ROW_GROUP else column + int(path == _CHUNK)
        elif is_below(group, groups) and is_below(column, columns):
            entry = entries + (column * groups + group)
            if kind == thrift.BINARY:
                _note_bytes(entry, path, thrift.place_of(walk, start, value))
            elif thrift.INT16 <= kind <= thrift.INT64:
                _note_number(entry, path, value)
