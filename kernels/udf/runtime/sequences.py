"""Lists, tuples and deques in scratch memory. Each helper is told the `size` of an item, in bytes."""

from pelton.kernels.compiler.declare import helper, outlined
from pelton.kernels.compiler.memory import I64, Record
from pelton.kernels.compiler.primitives import copy_bytes, fill_bytes, move_bytes, unlikely
from pelton.kernels.udf.runtime.scratch import Scratch, reserve
from pelton.kernels.udf.runtime.words import WORD_BYTES

_FIRST_ITEMS_BYTES = 128


class Sequence(Record):
    """`length` items at `items`, where there are `room` bytes. `changes` counts additions and removals."""

    items: int
    length: int
    room: int
    changes: int


@helper
def new_sequence(scratch: int, header_bytes: int) -> tuple[int, bool]:
    """An empty sequence. A larger record may start with one, and the rest of that is zeroed."""
    header, fits = reserve(scratch, header_bytes + _FIRST_ITEMS_BYTES)
    if fits:
        fill_bytes(header, 0, header_bytes)
        Sequence(header).items, Sequence(header).room = header + header_bytes, _FIRST_ITEMS_BYTES
    return header, fits


@helper
def length_of(header: int) -> int:
    return Sequence(header).length


@helper
def changes_of(header: int) -> int:
    return Sequence(header).changes


@helper
def item_address(header: int, size: int, position: int) -> int:
    return Sequence(header).items + size * position


@outlined
def _grow(scratch: int, header: int, size: int, count: int) -> bool:
    """Make room for `count` items or more. At the top of the memory, that moves nothing."""
    sequence, room = Sequence(header), size * max(count, 2 * Sequence(header).length)
    is_at_top = sequence.items + sequence.room == Scratch(scratch).top
    place, fits = reserve(scratch, max(room - sequence.room, 0) if is_at_top else room)
    if fits and not is_at_top:
        copy_bytes(place, sequence.items, size * sequence.length)
        sequence.items = place
    if fits:
        sequence.room = room
    return fits


@helper
def add_items(scratch: int, header: int, size: int, count: int) -> tuple[int, bool]:
    """Lengthen a sequence, and return the address of the first new item."""
    sequence = Sequence(header)
    length = sequence.length
    if unlikely(size * (length + count) > sequence.room) and not _grow(scratch, header, size, length + count):
        return 0, False
    sequence.length, sequence.changes = length + count, sequence.changes + 1
    return sequence.items + size * length, True


@helper
def insert_item(scratch: int, header: int, size: int, position: int) -> tuple[int, bool]:
    end, fits = add_items(scratch, header, size, 1)
    place = item_address(header, size, position)
    if fits:
        move_bytes(place + size, place, end - place)
    return place, fits


@helper
def remove_items(header: int, size: int, position: int, count: int) -> None:
    """Take out items. At either end that moves none, so a list serves as a queue."""
    sequence, place = Sequence(header), item_address(header, size, position)
    sequence.length, sequence.changes = sequence.length - count, sequence.changes + 1
    if position < sequence.length and position == 0:
        sequence.items, sequence.room = place + size * count, sequence.room - size * count
    elif position < sequence.length:
        move_bytes(place, place + size * count, size * (sequence.length - position))


@helper
def copy_range(scratch: int, header: int, size: int, position: int, count: int) -> tuple[int, bool]:
    """A new sequence of some of the items."""
    copy, fits = reserve(scratch, _HEADER_BYTES + size * count)
    if fits:
        own = Sequence(copy)
        own.items, own.length, own.room, own.changes = copy + _HEADER_BYTES, count, size * count, 0
        copy_bytes(own.items, item_address(header, size, position), size * count)
    return copy, fits


_HEADER_BYTES = Sequence.size


@helper
def copy_item(target: int, size: int, position: int, source: int, source_position: int) -> None:
    copy_bytes(item_address(target, size, position), item_address(source, size, source_position), size)


@helper
def reverse_items(header: int, size: int) -> None:
    length = length_of(header)
    for position in range(length >> 1):
        one, other = (
            I64(item_address(header, size, position)),
            I64(item_address(header, size, length - 1 - position)),
        )
        for word in range(size // WORD_BYTES):
            one[word], other[word] = other[word], one[word]
    Sequence(header).changes += 1
