"""Dicts and sets in scratch memory: a sequence of entries in their order, and once that is long, an index.

An entry starts with its key's hash, which is never zero unless the entry was deleted. Entries are found by
hash alone. The routine then compares the keys, and leaves the row to Python if two keys share all 63 bits.
"""

from pelton.kernels.compiler.declare import helper, outlined
from pelton.kernels.compiler.memory import I64, U8, U32, Record
from pelton.kernels.compiler.primitives import choose, fill_bytes, float_bits, leading_zeros, move_bytes
from pelton.kernels.keys.packing import mix
from pelton.kernels.udf.runtime.scratch import reserve
from pelton.kernels.udf.runtime.sequences import add_items

_MOST_SCANNED = 8
_INDEX_BYTES = U32.width


class Table(Record):
    """A `Sequence` of entries, of which `live` aren't deleted. `index` has their numbers, from 1."""

    items: int
    length: int
    room: int
    changes: int
    live: int
    index: int
    mask: int


@helper
def hash_integer(seed: int, number: int) -> int:
    return mix(mix(seed, number), 0) | 1


@helper
def hash_float(seed: int, number: float) -> tuple[int, bool]:
    """Hash a whole number as the equal int. Only Python can tell one NaN from another."""
    whole = int(choose(-(2.0**63) <= number < 2.0**63, number, 0.0))
    return hash_integer(seed, choose(float(whole) == number, whole, float_bits(number))), number == number


@helper
def hash_text(seed: int, start: int, size: int) -> int:
    code, last = mix(seed, size), 0
    for offset in range(0, size - 8, 8):
        code = mix(code, I64(start + offset)[0])
    if size >= 8:
        last = I64(start + size - 8)[0]
    elif size >= 4:
        last = U32(start)[0] | U32(start + size - 4)[0] << 32
    elif size:
        last = U8(start)[0] | U8(start)[size >> 1] << 8 | U8(start)[size - 1] << 16
    return hash_integer(code, last)


@helper
def live_entries(header: int) -> int:
    return Table(header).live


@helper
def find_entry(header: int, size: int, code: int) -> int:
    """The address of the entry with this hash, or 0."""
    table = Table(header)
    if table.index == 0:
        for number in range(table.length):
            if I64(table.items + size * number)[0] == code:
                return table.items + size * number
        return 0
    slot = code >> 1 & table.mask
    while U32(table.index)[slot]:
        entry = table.items + size * (U32(table.index)[slot] - 1)
        if I64(entry)[0] == code:
            return entry
        slot = slot + 1 & table.mask
    return 0


@helper
def _enter(table: Table, code: int, number: int) -> None:
    slot = code >> 1 & table.mask
    while U32(table.index)[slot]:
        slot = slot + 1 & table.mask
    U32(table.index)[slot] = number + 1


@outlined
def _rebuild(scratch: int, header: int, size: int) -> bool:
    """Drop the deleted entries, and index the others, with room for as many again."""
    table = Table(header)
    slots = 4 << 64 - leading_zeros(table.live | _MOST_SCANNED)
    if slots > table.mask + 1:
        index, fits = reserve(scratch, _INDEX_BYTES * slots)
        if not fits:
            return False
        table.index, table.mask = index, slots - 1
    fill_bytes(table.index, 0, _INDEX_BYTES * (table.mask + 1))
    kept = 0
    for number in range(table.length):
        code = I64(table.items + size * number)[0]
        if code:
            move_bytes(table.items + size * kept, table.items + size * number, size)
            _enter(table, code, kept)
            kept += 1
    table.length = kept
    return True


@helper
def add_entry(scratch: int, header: int, size: int, code: int) -> tuple[int, bool]:
    """Add an entry for a hash that has none, and return its address. Other entries may move."""
    table = Table(header)
    if table.length >= max(_MOST_SCANNED, table.mask >> 1) and not _rebuild(scratch, header, size):
        return 0, False
    entry, fits = add_items(scratch, header, size, 1)
    if fits:
        I64(entry)[0], table.live = code, table.live + 1
        if table.index:
            _enter(table, code, table.length - 1)
    return entry, fits


@helper
def delete_entry(header: int, entry: int) -> None:
    table = Table(header)
    I64(entry)[0], table.live, table.changes = 0, table.live - 1, table.changes + 1


@helper
def clear_table(header: int) -> None:
    table = Table(header)
    table.length, table.live, table.index, table.mask, table.changes = 0, 0, 0, 0, table.changes + 1


@helper
def neighbour(header: int, size: int, entry: int, direction: int) -> int:
    """The next entry in a direction, 1 or -1, or 0 if there is none. From 0, that is the one at the end."""
    table = Table(header)
    end = table.items + size * table.length
    entry = entry + size * direction if entry else choose(direction > 0, table.items, end - size)
    while table.items <= entry < end:
        if I64(entry)[0]:
            return entry
        entry += size * direction
    return 0
