"""Columns made from other columns, of any type. Nested ones stay columnar, and their parts stay lazy."""

import ctypes
from collections.abc import Sequence
from functools import partial
from itertools import accumulate

from pelton.kernels.compiler.declare import kernel
from pelton.kernels.compiler.memory import INLINE_BYTES, U8, U32, Bools
from pelton.kernels.compiler.primitives import choose
from pelton.kernels.vectors import moves
from pelton.kernels.vectors.buffers import allocate
from pelton.kernels.vectors.from_bytes import as_lists, as_nested, as_structs
from pelton.kernels.vectors.nested import ListVector, StructVector
from pelton.kernels.vectors.spans import Spans, offsets_for
from pelton.kernels.vectors.vector import (
    AnyVector,
    DictionaryVector,
    LazyVector,
    NestedVector,
    Selection,
    Vector,
    concatenated,
    gathered,
    nulls,
    resolved,
)
from pelton.planner.types import NULL, Family, SqlType
from pelton.planner.types.nested_types import element_of


def both_valid(one: int, other: int, rows: int) -> int:
    """The validity of rows that are valid in both, where 0 stands for all."""
    if not one or not other:
        return one or other
    valid = allocate(rows)
    _both(one, other, rows, valid)
    return valid


def validity_of(column: AnyVector) -> int:
    """A column's validity, which it holds, or 0 if nothing is NULL. No value is gathered for it."""
    source, selection = resolved(column)
    return selection.gather(1, source.valid) if selection and source.valid else source.valid


def masked(column: AnyVector, valid: int, owner: object = None) -> AnyVector:
    """`column`, with NULL wherever `valid` has no flag. `owner` holds the flags, if they aren't a buffer."""
    if not valid:
        return column
    source, selection = resolved(column)
    is_repeated = selection and source.rows < selection.rows and source.type.is_nested
    vector = as_nested(column) if is_repeated else gathered(column)  # Each value is taken apart only once.
    type, rows, both = vector.type, vector.rows, both_valid(vector.valid, valid, vector.rows)
    if isinstance(vector, StructVector):
        fields = [LazyVector(partial(masked, field, valid, owner)) for field in vector.fields]
        return StructVector(type, rows, fields, both, owner)
    if isinstance(vector, ListVector):
        ends = allocate(U32.width * rows)
        if not _empty_nulls(vector.starts, vector.ends, valid, rows, ends):
            ends = vector.ends
        return ListVector(type, rows, vector.starts, ends, vector.items, vector.child, both, (vector, owner))
    assert isinstance(vector, Vector)
    return Vector(type, rows, vector.data, both, (vector, owner))


def elements_at(lists: ListVector, places: Selection, valid: int) -> AnyVector:
    """The child's rows at `places`, or NULL where `valid` has no flag. Each such place must be 0."""
    if not lists.items:
        return nulls(element_of(lists.type), places.rows)
    return masked(DictionaryVector(lists.child, places), valid)


def padded(lists: ListVector, spans: Spans) -> AnyVector:
    """The elements of lists that are cut, or filled with NULLs, to the lengths that `spans` have."""
    if _fit(lists.starts, lists.ends, spans.offsets, spans.rows):
        return lists.packed()[1]
    places, valid = allocate(U32.width * spans.items), allocate(spans.items)
    _pad(lists.starts, lists.ends, spans.offsets, spans.rows, places, valid)
    return elements_at(lists, Selection(places, spans.items), valid)


def appended(type: SqlType, parts: Sequence[AnyVector]) -> AnyVector:
    """The rows of each part in turn."""
    if len(parts) == 1:
        return parts[0]
    if not type.is_nested or not any(isinstance(resolved(part)[0], NestedVector) for part in parts):
        return concatenated([part.flat() for part in parts])
    if type.family is Family.STRUCT:
        structs = list(map(as_structs, parts))
        columns = zip(type.children, zip(*[each.fields for each in structs], strict=True), strict=True)
        fields = [LazyVector(partial(appended, *column)) for column in columns]
        return StructVector(type, sum(each.rows for each in structs), fields, _joined_validity(structs))
    return _appended_lists(type, [as_lists(part).compact() for part in parts])


def _appended_lists(type: SqlType, parts: Sequence[ListVector]) -> ListVector:
    *firsts, items = accumulate((part.items for part in parts), initial=0)
    *places, rows = accumulate((part.rows for part in parts), initial=0)
    starts, ends = Spans.counted(offsets_for(rows), rows, items).offsets, offsets_for(rows)
    for part, first, place in zip(parts, firsts, places, strict=True):
        _shift(part.starts, first, part.rows, starts + U32.width * place)
        _shift(part.ends, first, part.rows, ends + U32.width * place)
    child = LazyVector(partial(appended, element_of(type), [part.child for part in parts]))
    return ListVector(type, rows, starts, ends, items, child, _joined_validity(parts))


def _joined_validity(parts: Sequence[NestedVector]) -> int:
    *places, rows = accumulate((part.rows for part in parts), initial=0)
    valid = allocate(rows) if any(part.valid for part in parts) else 0
    for part, place in zip(parts, places, strict=True) if valid else ():
        ctypes.memmove(valid + place, part.validity(), part.rows)
    return valid


def interleaved(type: SqlType, parts: Sequence[tuple[Selection, AnyVector]], rows: int) -> AnyVector:
    """Put each part's rows at its places. Between them, the parts must have each of `rows` once."""
    if type.is_nested and any(isinstance(resolved(part)[0], NestedVector) for _, part in parts):
        order, start = allocate(U32.width * rows), 0
        for places, _ in parts:
            numbers = Selection.span(start, places.rows)
            places.scatter(U32.width, numbers.data, order)
            start += places.rows
        return DictionaryVector(appended(type, [part for _, part in parts]), Selection(order, rows))
    values = [part.flat() for _, part in parts]
    merged = Vector(type, rows, allocate(type.width * rows), 0, values if type.is_text else None)
    if any(part.valid for part in values):
        merged.valid = allocate(rows)
        ctypes.memset(merged.valid, 1, rows)
    for (places, _), part in zip(parts, values, strict=True):
        places.scatter(type.width, part.data, merged.data)
        if part.valid:
            places.scatter(1, part.valid, merged.valid)
    return merged


def transposed(type: SqlType, columns: Sequence[AnyVector], rows: int) -> AnyVector:
    """The first row of each column, then the second of each, and so on."""
    spans, firsts = Spans.even(rows, len(columns)), Selection.span(0, rows)
    return DictionaryVector(appended(type, columns), spans.places(firsts.data, rows))


def relabelled(column: AnyVector, type: SqlType) -> AnyVector:
    """The same values as another type, whose parts are stored alike or were of the type NULL."""
    source, selection = resolved(column)
    rows = source.rows
    if source.type is type:
        return column
    if isinstance(source, StructVector):
        fields = [
            LazyVector(partial(relabelled, *each)) for each in zip(source.fields, type.children, strict=True)
        ]
        result: AnyVector = StructVector(type, rows, fields, lambda: source.valid, source)
    elif isinstance(source, ListVector):
        child = LazyVector(partial(relabelled, source.child, element_of(type)))
        result = ListVector(type, rows, source.starts, source.ends, source.items, child, source.valid, source)
    elif source.type is NULL:
        result = nulls(type, rows)
    else:
        assert isinstance(source, Vector)
        result = Vector(type, rows, source.data, source.valid, source, source.base)
    return DictionaryVector(result, selection) if selection else result


def as_type(values: Vector, type: SqlType) -> Vector:
    """A flat column as another type that is stored alike, as a blob and a nested value's bytes are."""
    return Vector(type, values.rows, values.data, values.valid, values, values.base)


def detached(vector: Vector) -> Vector:
    """A copy of a flat column that holds none of what it was computed from."""
    rows, type = vector.rows, vector.type
    copy = Vector(type, rows, allocate(type.width * rows), vector.valid and allocate(rows))
    vector.copy_to(copy.data, copy.valid)
    if type.is_text:
        copy.owner = heap = allocate(moves.text_bytes(copy.data, type.width, rows, INLINE_BYTES))
        moves.copy_texts(copy.data, type.width, rows, 0, heap, 0)
    return copy


@kernel
def _both(one: U8, other: U8, rows: int, valid: U8) -> None:
    for row in range(rows):
        valid[row] = one[row] & other[row]


@kernel
def _empty_nulls(starts: U32, ends: U32, valid: Bools, rows: int, new_ends: U32) -> int:
    """Write the ends with no elements in any NULL. Returns whether some had any."""
    changes = 0
    for row in range(rows):
        new_ends[row] = choose(valid[row], ends[row], starts[row])
        changes |= new_ends[row] ^ ends[row]
    return changes


@kernel
def _fit(starts: U32, ends: U32, offsets: U32, rows: int) -> int:
    differences = 0
    for row in range(rows):
        differences |= ends[row] - starts[row] ^ offsets[row + 1] - offsets[row]
    return int(differences == 0)


@kernel
def _pad(starts: U32, ends: U32, offsets: U32, rows: int, places: U32, valid: Bools) -> None:
    for row in range(rows):
        shift, end = starts[row] - offsets[row], ends[row]
        for place in range(offsets[row], offsets[row + 1]):
            valid[place] = place + shift < end
            places[place] = choose(place + shift < end, place + shift, 0)


@kernel
def _shift(offsets: U32, by: int, count: int, shifted: U32) -> None:
    for index in range(count):
        shifted[index] = offsets[index] + by
