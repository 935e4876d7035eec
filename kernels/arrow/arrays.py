"""Arrow arrays as vectors, in place where the layouts agree, and vectors as Arrow arrays."""

from functools import lru_cache, partial
from typing import TypeVar

import pyarrow as pa

from pelton.kernels.arrow import uuids
from pelton.kernels.arrow.layout import ArrowColumn, ArrowLayout
from pelton.kernels.arrow.types import arrow_type
from pelton.kernels.compiler.declare import kernel
from pelton.kernels.compiler.memory import I32, I64, I128, INLINE_BYTES, U8, U32, Bools, Pointer, Texts
from pelton.kernels.compiler.primitives import checked_multiply, empty_text, make_text, quotient
from pelton.kernels.vectors import moves
from pelton.kernels.vectors.buffers import HeapBuffer, allocate, ones
from pelton.kernels.vectors.raw import vector_of
from pelton.kernels.vectors.vector import (
    AnyVector,
    DictionaryVector,
    LazyVector,
    Selection,
    Vector,
    gathered,
    nulls,
)
from pelton.planner.errors import ConversionException, InternalException
from pelton.planner.types import (
    BLOB,
    BOOLEAN,
    INTERVAL,
    MAX_DECIMAL_PRECISION,
    NULL,
    UUID,
    VARCHAR,
    Family,
    SqlType,
)
from pelton.planner.types.enums import code_type

Offsets = TypeVar("Offsets", bound=Pointer[int])
OFFSETS = {pa.string(): I32, pa.binary(): I32, pa.large_string(): I64, pa.large_binary(): I64}
_SPARSE = 8
_NANOSECONDS = {"s": 10**9, "ms": 10**6, "us": 10**3, "ns": 1}


def to_arrow(column: AnyVector) -> pa.Array:
    vector = gathered(column)
    layout = ArrowLayout([vector])
    memory = pa.allocate_buffer(layout.size)
    return array_in(memory, layout.write(memory.address)[0], vector.type, vector.rows)


def array_in(memory: pa.Buffer, column: ArrowColumn, type: SqlType, rows: int, zone: str = "UTC") -> pa.Array:
    """The array that an ArrowLayout wrote into `memory`. A TIMESTAMPTZ is labelled with `zone`."""
    buffers = [extent and memory.slice(*extent) for extent in column.buffers]
    if type.family is Family.ENUM:
        codes = pa.Array.from_buffers(arrow_type(type).index_type, rows, buffers)
        return pa.DictionaryArray.from_arrays(codes, _members(type))
    children = [array_in(memory, *child, zone) for child in column.children]
    if type.family is Family.MAP:
        children = [_entries(children[0], arrow_type(type, zone))]
    array = pa.Array.from_buffers(arrow_type(type, zone), rows, buffers, children=children or None)
    if type.is_unicode and not column.is_valid_text:
        try:
            array.validate(full=True)
        except pa.ArrowInvalid:
            raise ConversionException("The input holds text that is not valid UTF-8") from None
    return array


@lru_cache(64)
def _members(enum: SqlType) -> pa.Array:
    # `pa.array` would import pandas.
    return to_arrow(vector_of(enum.members, VARCHAR))


def _from_members(array: pa.Array, type: SqlType) -> Vector:
    import pyarrow.compute as pc

    if pa.types.is_dictionary(array.type) and array.dictionary.equals(_members(type)):
        codes = array.indices
    else:
        codes = pc.index_in(array.cast(pa.string()), _members(type))
    if codes.null_count > array.null_count:
        raise ConversionException(f"The input holds a text that is not in {type}")
    numbers = from_arrow(codes, code_type(len(type.members))).flat()
    return Vector(type, numbers.rows, numbers.data, numbers.valid, numbers)


def _entries(structs: pa.StructArray, map_type: pa.MapType) -> pa.StructArray:
    keys, values = structs.flatten()
    keys = keys.cast(map_type.key_type)
    # Before version 26, pyarrow aborts the process unless the keys' NULLs have been counted, as this does.
    if keys.null_count:
        raise InternalException("A map has a NULL key")
    return pa.StructArray.from_arrays([keys, values], fields=[map_type.key_field, map_type.item_field])


def lazy_from_arrow(array: pa.Array, type: SqlType) -> LazyVector:
    """`from_arrow`, once it is needed. Of texts, a few rows can be had without the rest."""
    is_plain_text = type.is_text and array.type in OFFSETS
    return LazyVector(
        partial(from_arrow, array, type), partial(_some_texts, array, type) if is_plain_text else None
    )


def _some_texts(array: pa.Array, type: SqlType, rows: Selection) -> tuple[Vector, Selection] | None:
    if rows.rows * _SPARSE > len(array):
        return None
    pointer, (bitmap, offsets, content) = OFFSETS[array.type], array.buffers()
    texts = Vector(type, rows.rows, allocate(type.width * rows.rows), 0, array)
    first = offsets.address + pointer.width * array.offset
    _from_some_offsets.of(pointer)(first, content.address if content else 0, rows.data, rows.rows, texts.data)
    if array.null_count:
        texts.valid = rows.gather(1, _flags(bitmap, array))
    return texts, Selection.span(0, rows.rows)


def from_arrow(array: pa.Array, type: SqlType) -> AnyVector:
    """`array` as a column of `type`, which is its own type or one that it converts to without loss."""
    rows = len(array)
    if isinstance(array, pa.UnionArray):
        from pelton.kernels.arrow.unions import as_struct

        array = as_struct(array)
    if array.null_count == rows:
        return nulls(type, rows)
    if type.family is Family.ENUM:
        return _from_members(array, type)
    if pa.types.is_dictionary(array.type):
        return _from_dictionary(array, type)
    if pa.types.is_run_end_encoded(array.type):
        import pyarrow.compute as pc

        return from_arrow(pc.run_end_decode(array), type)
    if isinstance(array, pa.ExtensionArray):
        return from_arrow(array.storage, type)
    if type.is_nested:
        from pelton.kernels.arrow.nested import nested_vector

        return nested_vector(
            array, type, _flags(array.buffers()[0], array) if array.null_count else 0, lazy_from_arrow
        )
    if type is UUID:
        texts, data = from_arrow(array, BLOB).flat(), allocate(type.width * rows)
        uuids.from_texts(texts.data, rows, data)
        return Vector(type, rows, data, texts.valid)
    if (
        pa.types.is_decimal256(array.type)
        and array.type.precision > MAX_DECIMAL_PRECISION
        and not type.bounds
    ):
        from pelton.kernels.arrow.wide_decimals import narrowed

        array = narrowed(array, type)
    if pa.types.is_fixed_size_binary(array.type):
        array = array.cast(pa.large_binary())
    elif not (type.is_text or type is INTERVAL) and array.type != arrow_type(type):
        array = _converted(array, type)
    buffers = array.buffers()
    valid = _flags(buffers[0], array) if array.null_count else 0
    return Vector(type, rows, _values(array, buffers, type, valid or ones(rows)), valid, array)


def _converted(array: pa.Array, type: SqlType) -> pa.Array:
    try:
        # Only nanoseconds can be cut, and DuckDB cuts them.
        return array.cast(arrow_type(type), safe=getattr(array.type, "unit", "") != "ns")
    except pa.ArrowInvalid as error:
        raise ConversionException(f"Could not read {array.type} values as {type}: {error}") from None


def _from_dictionary(array: pa.DictionaryArray, type: SqlType) -> AnyVector:
    values, codes = array.dictionary, array.indices
    if type.is_text and not type.is_nested and values.type not in OFFSETS:
        values = values.cast(pa.large_binary())
    if len(values) > len(array):
        return from_arrow(values.take(codes), type)
    if codes.type.bit_width != 32:
        codes = codes.cast(pa.uint32(), safe=False)
    if codes.null_count:
        codes = codes.fill_null(len(values))
        values = pa.concat_arrays([values, pa.nulls(1, values.type)])
    selection = Selection(codes.buffers()[1].address + 4 * codes.offset, len(codes), codes)
    return DictionaryVector(from_arrow(values, type), selection)


def _flags(bitmap: pa.Buffer, array: pa.Array) -> int:
    flags = allocate(len(array))
    moves.unpack_bits(bitmap.address, array.offset, len(array), flags)
    return flags


def _values(array: pa.Array, buffers: list[pa.Buffer], type: SqlType, valid: int) -> int:
    if type is BOOLEAN or type is NULL:
        return _flags(buffers[1], array)
    rows, offsets = len(array), OFFSETS.get(array.type)
    width = offsets.width if offsets else Texts.width if type.is_text else array.type.bit_width // 8
    source: int = buffers[1].address + width * array.offset
    if width == type.width and not type.is_text and type.family is not Family.INTERVAL:
        return source
    target = allocate(type.width * rows)
    places = [buffer.address if buffer else 0 for buffer in buffers[2:]]
    if offsets:
        _from_offsets.of(offsets)(source, places[0], rows, target)
    elif type.is_text:
        _from_views(source, HeapBuffer.of_words(places), valid, rows, target)
    elif type is INTERVAL:
        nanoseconds = _NANOSECONDS[getattr(array.type, "unit", "ns")]
        if not _to_intervals(source, width // 8, nanoseconds, valid, rows, target):
            if nanoseconds > 1:
                raise ConversionException(f"A {array.type} value is too long for an INTERVAL")
            raise ConversionException(
                f"A {array.type} value has a fraction of a microsecond, which an INTERVAL can't hold. "
                "Round the column to microseconds, or convert it to integers"
            )
    else:
        moves.convert.of(I128, I64)(source, target, rows)
    return target


@kernel
def _from_offsets(offsets: Offsets, content: U8, rows: int, texts: Texts) -> None:
    for row in range(rows):
        texts[row] = make_text(content + offsets[row], offsets[row + 1] - offsets[row])


@kernel
def _from_some_offsets(offsets: Offsets, content: U8, rows: U32, count: int, texts: Texts) -> None:
    for index in range(count):
        start = offsets[rows[index]]
        texts[index] = make_text(content + start, offsets[rows[index] + 1] - start)


@kernel
def _from_views(views: U32, buffers: I64, valid: Bools, rows: int, texts: Texts) -> None:
    for row in range(rows):
        view = views + 4 * row
        if not valid[row]:
            texts[row] = empty_text()
        elif view[0] <= INLINE_BYTES:
            texts[row] = make_text(U8(view + 1), view[0])
        else:
            texts[row] = make_text(U8(buffers[view[2]] + view[3]), view[0])


@kernel
def _to_intervals(source: I64, words: int, nanoseconds: int, valid: Bools, rows: int, target: I64) -> int:
    """Convert one-word durations or two-word intervals in units of `nanoseconds`. Returns whether all fit."""
    for row in range(rows):
        ticks = source[row * words + words - 1]
        microseconds, fits = quotient(ticks, 1000), ticks % 1000 == 0
        if nanoseconds > 1:
            microseconds, fits = checked_multiply(ticks, nanoseconds // 1000)
        if valid[row] and not fits:
            return 0
        target[2 * row] = source[row * words] if words == 2 else 0
        target[2 * row + 1] = microseconds
    return 1
