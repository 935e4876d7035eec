"""The byte form of a nested vector, for where its values are keys or are stored.

It takes two passes over the columns, so that each byte is written once however deep it lies. The first adds
each item's size to its row's word in `places`. In the second, that word is the address at which the row goes
on, or 0 for a row that lies within a NULL, and so is left out.
"""

from collections.abc import Callable
from typing import Any, TypeVar

from pelton.kernels.compiler.declare import helper, kernel
from pelton.kernels.compiler.memory import I64, I128, MAX_TEXT_BYTES, U8, U32, Bools, Pointer, Texts
from pelton.kernels.compiler.primitives import choose, make_text
from pelton.kernels.vectors import items
from pelton.kernels.vectors.buffers import allocate, zeroed
from pelton.kernels.vectors.spans import Spans
from pelton.kernels.vectors.vector import AnyVector, NestedVector, Vector, gathered, storage
from pelton.planner.errors import DataError
from pelton.planner.types import END_TAG, NESTED_TAG, NULL_TAG, Family

Values = TypeVar("Values", bound=Pointer[Any])
# The second pass, which takes `places`.
Writing = Callable[[int], object]


def to_bytes(vector: NestedVector) -> Vector:
    rows, valid, sizes = vector.rows, vector.validity(), zeroed(I64.width * vector.rows)
    write = vector.measure(sizes)
    total = _total(sizes, valid, rows)
    if total < 0:
        raise DataError(f"A {vector.type} would be longer than the limit of {MAX_TEXT_BYTES} bytes")
    heap, places, views = allocate(total), allocate(I64.width * rows), allocate(Texts.width * rows)
    _place(sizes, rows, heap, valid, places)
    write(places)
    _view(sizes, rows, heap, views)
    return Vector(vector.type, rows, views, vector.valid, (heap, vector.owner))


def measure_items(column: AnyVector, sizes: int) -> Writing:
    """Add the size of each row's item to `sizes`."""
    vector = gathered(column)
    rows, valid, type = vector.rows, vector.validity(), vector.type
    if isinstance(vector, NestedVector):
        inner = zeroed(I64.width * rows)
        write_parts = vector.measure(inner)
        _bracket(inner, valid, rows, sizes, False)
        return lambda places: (_bracket(inner, vector.validity(), rows, places, True), write_parts(inner))
    if type.is_text:
        code = _nested if type.is_nested else _texts
    elif type.family is Family.INTERVAL:
        code = _intervals
    else:
        code = _floats if type.family is Family.FLOAT else _integers
    run = code if type.is_text or code is _intervals else code.of(storage(type))
    run(vector.data, valid, rows, sizes, False)
    return lambda places: run(vector.data, vector.validity(), rows, places, True)


def measure_elements(spans: Spans, child: AnyVector, sizes: int) -> Writing:
    """Add the size of each row's elements to `sizes`."""
    inner = zeroed(I64.width * spans.items)
    write_elements = measure_items(child, inner)
    _spread(spans.offsets, spans.rows, inner, sizes, False)
    return lambda places: (_spread(spans.offsets, spans.rows, inner, places, True), write_elements(inner))


@helper
def _is_written(places: I64, row: int, is_valid: bool) -> bool:
    """Whether the row has a value for the caller to write. A NULL is written here."""
    if places[row] != 0 and not is_valid:
        U8(places[row])[0] = NULL_TAG
        places[row] += 1
    return places[row] != 0 and is_valid


@kernel
def _integers(values: Values, valid: Bools, rows: int, places: I64, is_writing: int) -> None:
    for row in range(rows):
        if not is_writing:
            places[row] += choose(valid[row], items.integer_size(values[row], True), 1)
        elif _is_written(places, row, valid[row]):
            places[row] += items.write_integer(U8(places[row]), values[row])


@kernel
def _floats(values: Values, valid: Bools, rows: int, places: I64, is_writing: int) -> None:
    for row in range(rows):
        if not is_writing:
            places[row] += choose(valid[row], items.FLOAT_ITEM_BYTES, 1)
        elif _is_written(places, row, valid[row]):
            places[row] += items.write_float(U8(places[row]), values[row])


@kernel
def _intervals(values: I128, valid: Bools, rows: int, places: I64, is_writing: int) -> None:
    for row in range(rows):
        if not is_writing:
            places[row] += choose(valid[row], items.INTERVAL_ITEM_BYTES, 1)
        elif _is_written(places, row, valid[row]):
            places[row] += items.write_interval(U8(places[row]), values[row])


@kernel
def _texts(values: Texts, valid: Bools, rows: int, places: I64, is_writing: int) -> None:
    for row in range(rows):
        if not is_writing:
            places[row] += items.text_item_size(values[row], True) if valid[row] else 1
        elif _is_written(places, row, valid[row]):
            places[row] += items.write_text(U8(places[row]), 0, values[row])


@kernel
def _nested(values: Texts, valid: Bools, rows: int, places: I64, is_writing: int) -> None:
    for row in range(rows):
        if not is_writing:
            places[row] += choose(valid[row], len(values[row]) + 2, 1)
        elif _is_written(places, row, valid[row]):
            places[row] += items.write_nested(U8(places[row]), values[row])


@kernel
def _bracket(inner: I64, valid: Bools, rows: int, places: I64, is_writing: int) -> None:
    """Enclose parts of the sizes in `inner`. Writing replaces each size with where the parts go."""
    for row in range(rows):
        size = inner[row]
        if not is_writing:
            places[row] += choose(valid[row], size + 2, 1)
        elif _is_written(places, row, valid[row]):
            U8(places[row])[0], U8(places[row])[size + 1] = NESTED_TAG, END_TAG
            inner[row] = places[row] + 1
            places[row] += size + 2
        else:
            inner[row] = 0


@kernel
def _spread(offsets: U32, rows: int, inner: I64, places: I64, is_writing: int) -> None:
    """Put elements of the sizes in `inner` side by side. Writing replaces each size with where it goes."""
    for row in range(rows):
        place = places[row]
        is_left_out = is_writing != 0 and place == 0
        for element in range(offsets[row], offsets[row + 1]):
            size = inner[element]
            if is_writing:
                inner[element] = place
            place += choose(is_left_out, 0, size)
        places[row] = place


@kernel
def _total(sizes: I64, valid: Bools, rows: int) -> int:
    """Clear the sizes of NULLs, and return the sum, or -1 if a value is too long for a view."""
    total = longest = 0
    for row in range(rows):
        sizes[row] *= valid[row]
        total, longest = total + sizes[row], max(longest, sizes[row])
    return total if longest <= MAX_TEXT_BYTES else -1


@kernel
def _place(sizes: I64, rows: int, heap: int, valid: Bools, places: I64) -> None:
    for row in range(rows):
        places[row] = choose(valid[row], heap, 0)
        heap += sizes[row]


@kernel
def _view(sizes: I64, rows: int, heap: U8, views: Texts) -> None:
    for row in range(rows):
        views[row] = make_text(heap, sizes[row])
        heap += sizes[row]
