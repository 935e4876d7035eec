"""What is known of a stored column without reading it: bounds on its values, and about how many there are."""

import math
from typing import Any, TypeVar

from pelton.kernels.compiler.declare import kernel
from pelton.kernels.compiler.memory import I64, U8, Bools, Pointer, Texts, read_text, window
from pelton.kernels.compiler.primitives import choose, leading_zeros
from pelton.kernels.keys.packing import KeyLayout
from pelton.kernels.vectors.buffers import allocate, zeroed
from pelton.kernels.vectors.comparing import text_order
from pelton.kernels.vectors.raw import decode
from pelton.kernels.vectors.vector import NestedVector, Vector, storage
from pelton.planner.logical.tables import Extent
from pelton.planner.types import BOOLEAN, INTERVAL, UTINYINT

Values = TypeVar("Values", bound=Pointer[Any])

_LONGEST_BOUND = 128
SKETCH_REGISTERS = 1 << 10


def has_null(valid: int, rows: int) -> bool:
    return bool(valid) and _count_valid(valid, rows) < rows


def extent_of(vector: Vector | NestedVector) -> Extent:
    rows, type = vector.rows, vector.type
    present = _count_valid(vector.valid, rows) if vector.valid else rows
    # The raw form of an interval doesn't order as its value does.
    is_bounded = present and type is not INTERVAL
    least, greatest = _bounds(vector) if is_bounded and isinstance(vector, Vector) else (None, None)
    return Extent(least, greatest, present < rows, present > 0)


def _bounds(vector: Vector) -> tuple[Any, Any]:
    type, found = vector.type, allocate(2 * vector.type.width)
    if not type.is_text:
        find = _find_bounds.of(storage(UTINYINT if type is BOOLEAN else type))
        if not find(vector.data, vector.validity(), vector.rows, found):
            return None, None
        return decode(found, type), decode(found + type.width, type)
    _find_text_bounds(vector.data, vector.validity(), vector.rows, found)
    least, greatest = read_text(found)[:_LONGEST_BOUND], read_text(found + type.width)
    if len(greatest) <= _LONGEST_BOUND:
        return least, greatest
    start = greatest[:_LONGEST_BOUND].rstrip(b"\xff")
    return (least, start[:-1] + bytes([start[-1] + 1])) if start else (None, None)


def sketch_of(values: Vector) -> bytes:
    """The registers of a HyperLogLog sketch of flat values. Two sketches merge by their maxima."""
    keys, registers = KeyLayout([values.type], [False]), zeroed(SKETCH_REGISTERS)
    packed = keys.pack([values], values.rows, zero_nulls=True)
    _note_hashes(keys.hashes(packed, values.rows), values.rows, registers)
    return bytes(window(registers, SKETCH_REGISTERS))


def distinct_in(sketch: bytes) -> float:
    """Estimate how many values a sketch has seen, to within about 3%."""
    size, empty = len(sketch), sketch.count(0)
    estimate = 0.7213 * size * size / sum(sketch.count(rank) / 2**rank for rank in set(sketch))
    return size * math.log(size / empty) if empty and estimate < 2.5 * size else float(estimate)


@kernel
def _count_valid(valid: U8, rows: int) -> int:
    count = 0
    for row in range(rows):
        count += valid[row]
    return count


@kernel
def _find_bounds(values: Values, valid: Bools, rows: int, found: Values) -> int:
    """Write the least and the greatest value, and return whether there is any. A NaN passes no comparison."""
    first = 0
    while first < rows and not (valid[first] and values[first] == values[first]):
        first += 1
    if first == rows:
        return 0
    least = greatest = some = values[first]
    for row in range(first, rows):
        value = choose(valid[row], values[row], some)
        least, greatest = choose(value < least, value, least), choose(value > greatest, value, greatest)
    found[0], found[1] = least, greatest
    return 1


@kernel
def _find_text_bounds(texts: Texts, valid: Bools, rows: int, found: Texts) -> None:
    least = greatest = -1
    for row in range(rows):
        if not valid[row]:
            continue
        if least < 0:
            least = greatest = row
        elif text_order(texts[row], texts[greatest]) > 0:
            greatest = row
        elif text_order(texts[row], texts[least]) < 0:
            least = row
    found[0], found[1] = texts[least], texts[greatest]


@kernel
def _note_hashes(hashes: I64, rows: int, registers: U8) -> None:
    for row in range(rows):
        register = hashes[row] & SKETCH_REGISTERS - 1
        registers[register] = max(registers[register], leading_zeros(hashes[row] | 1) + 1)
