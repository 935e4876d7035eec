"""Finds what a footer says of its whole file."""

from pelton.kernels.compiler.declare import helper, kernel
from pelton.kernels.compiler.memory import I64, Record
from pelton.kernels.compiler.primitives import stack_bytes
from pelton.kernels.formats.parquet import thrift

_SCHEMA, _ROWS, _GROUP, _GROUP_ROWS, _NOTE, _KEY, _VALUE, _WRITER = 0x2, 0x3, 0x4, 0x43, 0x5, 0x51, 0x52, 0x6


class Outline(Record):
    """Offsets are from the footer's start. The schema's last element may go on with some closing bytes."""

    schema_start: int
    schema_end: int
    elements: int
    rows: int
    groups: int
    notes: int
    writer: int


@helper
def _note_text(outline: Outline, notes: I64, room: int, path: int, place: int) -> None:
    if path == _WRITER:
        outline.writer = place
    elif _KEY <= path <= _VALUE and 0 < outline.notes <= room:
        notes[2 * outline.notes - 2 + path - _KEY] = place


@kernel
def outline_footer(start: int, end: int, outline: Outline, room: int, group_rows: I64, notes: I64) -> int:
    """Fill a zeroed outline, and return whether the footer is well formed.

    It lists up to `room` groups' rows, and as many pairs of the places of a key and its value.
    """
    walk, has_rows = thrift.Walk(stack_bytes(thrift.WALK_BYTES)), False
    thrift.start_walk(walk, start, end)
    while True:
        before = walk.position - start
        kind, path, value = thrift.next_field(walk)
        is_element = kind == thrift.STRUCT and path == _SCHEMA
        if outline.elements and not outline.schema_end and path < 0x10 and not is_element:
            outline.schema_end = before
        if kind < 0:
            return int(kind == thrift.FINISHED and has_rows and outline.elements > 0)
        if is_element and not outline.schema_end:
            outline.schema_start = outline.schema_start or walk.position - start
            outline.elements += 1
        elif kind == thrift.STRUCT:
            outline.notes += int(path == _NOTE)
            outline.groups += int(path == _GROUP)
            if path == _GROUP and outline.groups <= room:
                group_rows[outline.groups - 1] = -1
        elif kind == thrift.BINARY:
            _note_text(outline, notes, room, path, thrift.place_of(walk, start, value))
        elif kind == thrift.INT64 and path == _ROWS:
            outline.rows, has_rows = value, True
        elif kind == thrift.INT64 and path == _GROUP_ROWS and 0 < outline.groups <= room:
            group_rows[outline.groups - 1] = value
