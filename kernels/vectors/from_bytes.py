"""Any column of nested values as a nested vector. The byte form is taken apart lazily, a level at a time."""

from copy import copy
from functools import partial
from typing import Any, TypeVar

from pelton.kernels.compiler.declare import kernel
from pelton.kernels.compiler.memory import F64, I128, U8, U32, Bools, Pointer, Texts
from pelton.kernels.compiler.primitives import empty_text
from pelton.kernels.vectors import items
from pelton.kernels.vectors.buffers import allocate
from pelton.kernels.vectors.nested import ListVector, StructVector
from pelton.kernels.vectors.spans import Spans, offsets_for
from pelton.kernels.vectors.vector import (
    AnyVector,
    DictionaryVector,
    LazyVector,
    NestedVector,
    Selection,
    Vector,
    nulls,
    resolved,
    storage,
)
from pelton.planner.types import BLOB, BOOLEAN, DOUBLE, FLOAT_TAG, NULL, Family, SqlType
from pelton.planner.types.nested_types import element_of, list_of

Values = TypeVar("Values", bound=Pointer[Any])


def as_lists(column: AnyVector) -> ListVector:
    """A column of lists, arrays or maps. A bare NULL passes for a list."""
    vector = as_nested(column)
    assert isinstance(vector, ListVector)
    return vector


def as_structs(column: AnyVector) -> StructVector:
    vector = as_nested(column)
    assert isinstance(vector, StructVector)
    return vector


def as_nested(column: AnyVector) -> NestedVector:
    source, selection = _taken_apart(column)
    return source.gather(selection) if selection else source


def field_of(structs: AnyVector, position: int) -> AnyVector:
    source, selection = _taken_apart(structs)
    assert isinstance(source, StructVector)
    return DictionaryVector(source.fields[position], selection) if selection else source.fields[position]


def _taken_apart(column: AnyVector) -> tuple[NestedVector, Selection | None]:
    source, selection = resolved(column)
    if isinstance(source, NestedVector):
        return source, selection
    if selection and selection.rows < source.rows:
        source, selection = column.flat(), None
    if not source.parts:
        # The parts hold a copy, since a cycle would keep the buffers from their pool.
        values = nulls(list_of(NULL), source.rows) if source.type is NULL else copy(source).flat()
        source.parts = _structs(values) if values.type.family is Family.STRUCT else _lists(values)
    return source.parts, selection


def _lists(values: Vector) -> ListVector:
    rows, offsets = values.rows, offsets_for(values.rows)
    spans = Spans.counted(offsets, rows, _count_items(values.data, values.validity(), rows, offsets))
    elements = LazyVector(partial(elements_of, values, spans))
    return ListVector.of_offsets(values.type, rows, offsets, spans.items, elements, values.valid, values)


def elements_of(lists: Vector, spans: Spans) -> Vector:
    """The elements of lists in their byte form, whose lengths are known."""
    type, count = element_of(lists.type), spans.items
    if type is DOUBLE:
        data, valid = allocate(type.width * count), allocate(count)
        has_nulls = _read_doubles(lists.data, spans.offsets, spans.rows, data, valid)
        return Vector(type, count, data, valid if has_nulls else 0)
    found = Vector(BLOB, count, allocate(BLOB.width * count), 0, lists)
    _split_elements(lists.data, spans.offsets, spans.rows, found.data)
    return _values(found, type)


def _structs(values: Vector) -> StructVector:
    rows, types = values.rows, values.type.children

    def split() -> Vector:
        found = Vector(BLOB, rows * len(types), allocate(BLOB.width * rows * len(types)), 0, values)
        _split_fields(values.data, values.validity(), rows, len(types), found.data)
        return found

    def field(position: int) -> Vector:
        return _values(every.flat().slice(position * rows, rows), types[position])

    every = LazyVector(split)
    fields = [LazyVector(partial(field, position)) for position in range(len(types))]
    return StructVector(values.type, rows, fields, values.valid, values)


def _values(found: Vector, type: SqlType) -> Vector:
    """Read a vector of items."""
    rows = found.rows
    if type is NULL:
        return nulls(type, rows)
    data, valid, heap = allocate(type.width * rows), allocate(rows), 0
    has_nulls = _find_nulls(found.data, rows, valid)
    if type.is_nested:
        _read_nested(found.data, rows, data)
    elif type.is_text:
        if escaped := _read_texts(found.data, rows, data, heap):
            _read_texts(found.data, rows, data, heap := allocate(escaped))
    elif type.family is Family.INTERVAL:
        _read_intervals(found.data, rows, data)
    else:
        read = _read_floats if type.family is Family.FLOAT else _read_integers
        read.of(U8 if type is BOOLEAN else storage(type))(found.data, rows, data)
    return Vector(type, rows, data, valid if has_nulls else 0, (found.owner, heap) if type.is_text else None)


@kernel
def _count_items(values: Texts, valid: Bools, rows: int, offsets: U32) -> int:
    count = offsets[0] = 0
    for row in range(rows):
        if valid[row]:
            count += items.count_items(values[row])
        offsets[row + 1] = count
    return count


@kernel
def _split_elements(values: Texts, offsets: U32, rows: int, found: Texts) -> None:
    for row in range(rows):
        value, start = values[row], 0
        for place in range(offsets[row], offsets[row + 1]):
            end = items.item_end(value, start)
            found[place] = items.between(value, start, end)
            start = end


@kernel
def _read_doubles(values: Texts, offsets: U32, rows: int, numbers: F64, valid: Bools) -> int:
    """Read the elements of lists of floats in one pass. Returns how many are NULL."""
    count = 0
    for row in range(rows):
        value, start = values[row], 0
        for place in range(offsets[row], offsets[row + 1]):
            is_float = start + items.FLOAT_ITEM_BYTES <= len(value) and value.data[start] == FLOAT_TAG
            numbers[place] = items.float_after_tag(value.data + start) if is_float else 0.0
            valid[place] = is_float
            start = start + items.FLOAT_ITEM_BYTES if is_float else items.item_end(value, start)
            count += not is_float
    return count


@kernel
def _split_fields(values: Texts, valid: Bools, rows: int, fields: int, found: Texts) -> None:
    """List every row's first item, then every row's second, and so on."""
    for row in range(rows):
        value, start = values[row] if valid[row] else empty_text(), 0
        for field in range(fields):
            end = items.item_end(value, start)
            found[field * rows + row] = items.between(value, start, end)
            start = end


@kernel
def _find_nulls(found: Texts, rows: int, valid: Bools) -> int:
    count = 0
    for row in range(rows):
        valid[row] = items.is_present(found[row])
        count += not valid[row]
    return count


@kernel
def _read_integers(found: Texts, rows: int, values: Values) -> None:
    for row in range(rows):
        values[row] = items.read_integer_item(found[row])


@kernel
def _read_floats(found: Texts, rows: int, values: Values) -> None:
    for row in range(rows):
        values[row] = items.read_float_item(found[row])


@kernel
def _read_intervals(found: Texts, rows: int, values: I128) -> None:
    for row in range(rows):
        values[row] = items.read_interval_item(found[row])


@kernel
def _read_nested(found: Texts, rows: int, values: Texts) -> None:
    for row in range(rows):
        values[row] = items.between(found[row], 1, len(found[row]) - 1)


@kernel
def _read_texts(found: Texts, rows: int, values: Texts, heap: int) -> int:
    """Read the texts, and return the bytes that those with escapes need. With no `heap`, skip those."""
    size = 0
    for row in range(rows):
        needed = items.unescaped_size(found[row])
        if heap != 0 or needed == 0:
            values[row] = items.read_text_item(U8(heap + size), found[row])
        size += needed
    return size
