"""Converts values as they are stored to their column's type."""

from pelton.io.parquet.layout import Leaf
from pelton.kernels.compiler.memory import I32, I64, I128, U8, U16, U32, VIEW_BYTES, AnyPointer
from pelton.kernels.formats.parquet import conversions as native
from pelton.kernels.formats.parquet import values
from pelton.kernels.vectors import moves
from pelton.kernels.vectors.buffers import allocate
from pelton.kernels.vectors.vector import Vector, storage
from pelton.planner.errors import InvalidDataError
from pelton.planner.types import BOOLEAN, INTERVAL, TIMESTAMP_NS, UUID, Family

_WIDE_DECIMAL_BYTES = 32
_BY_WIDTH: dict[int, AnyPointer] = {pointer.width: pointer for pointer in (U8, U16, U32, I64, I128)}


def converted(leaf: Leaf, data: int, count: int, owner: object) -> Vector:
    """Return `count` stored values in the column's type. `owner` holds whatever they lie in or point to."""
    type, physical = leaf.type, leaf.physical
    if leaf.wide_decimal:
        return _from_wide_decimals(leaf, _as_texts(leaf, data, count), count, *leaf.wide_decimal)
    if type.is_text:
        return Vector(type, count, _as_texts(leaf, data, count), 0, (owner, data))
    if leaf.width == type.width and physical != "FIXED_LEN_BYTE_ARRAY" and not leaf.in_milliseconds:
        return Vector(type, count, data, 0, owner)
    target = allocate(type.width * count)
    if physical == "INT96":
        _from_int96(leaf, data, count, target)
    elif physical in ("INT32", "INT64"):
        source = I32 if physical == "INT32" else I64
        if not leaf.in_milliseconds:
            moves.convert.of(source, storage(type))(data, target, count)
        elif not native.to_microseconds.of(source)(data, count, target):
            raise InvalidDataError(f'Column "{leaf.name}" has a timestamp that is out of range')
    elif type is UUID:
        native.to_uuids(data, count, target)
    elif type is INTERVAL:
        native.to_intervals(data, count, target)
    elif type.family is Family.FLOAT:
        native.from_half_floats(data, count, target)
    elif 0 < leaf.width <= VIEW_BYTES:
        native.from_big_endian.of(storage(type))(data, leaf.width, count, target)
    else:
        _from_big_endian(leaf, _as_texts(leaf, data, count), type.width, count, target)
    return Vector(type, count, target)


def spread(dense: Vector, valid: int, rows: int) -> Vector:
    """Copy values out to those of `rows` rows that are `valid`."""
    type, data = dense.type, allocate(dense.type.width * rows)
    values.spread.of(_BY_WIDTH[type.width])(dense.data, valid, rows, data)
    return Vector(type, rows, data, valid, dense.owner if type.is_text else None)


def _as_texts(leaf: Leaf, data: int, count: int) -> int:
    if not leaf.width:
        return data
    texts = allocate(VIEW_BYTES * count)
    native.to_texts(data, leaf.width, count, texts)
    return texts


def _from_big_endian(leaf: Leaf, texts: int, width: int, count: int, target: int) -> None:
    if not native.from_big_endian_texts(texts, width, count, target):
        raise InvalidDataError(f'Column "{leaf.name}" has a decimal with more digits than its type')


def _from_int96(leaf: Leaf, data: int, count: int, target: int) -> None:
    """Convert INT96 values. As BOOLEANs they say which have nanoseconds, which is how a type is chosen."""
    if leaf.type is BOOLEAN:
        native.flag_nanoseconds(data, count, target)
        return
    is_fine = leaf.type is TIMESTAMP_NS
    lacking = native.from_int96(data, count, is_fine, target) & (
        native.FAR_YEAR if is_fine else native.NANOSECONDS
    )
    if lacking and leaf.checks_int96:
        raise InvalidDataError(
            f'Column "{leaf.name}": a later value has '
            f"{'a year beyond 2261 or before 1678' if is_fine else 'nanoseconds'}, which the "
            f"first values' type {leaf.type} lacks. Set int96_unit to 'us' or 'ns'"
        )


def _from_wide_decimals(leaf: Leaf, texts: int, count: int, precision: int, scale: int) -> Vector:
    import pyarrow as pa

    from pelton.kernels.arrow.arrays import from_arrow
    from pelton.kernels.arrow.wide_decimals import LostDigitsError

    memory = pa.allocate_buffer(_WIDE_DECIMAL_BYTES * count)
    _from_big_endian(leaf, texts, _WIDE_DECIMAL_BYTES, count, memory.address)
    try:
        decimals = pa.Array.from_buffers(pa.decimal256(precision, scale), count, [None, memory])
        return from_arrow(decimals, leaf.type).flat()
    except LostDigitsError as error:
        raise InvalidDataError(
            f'{error}, in column "{leaf.name}". Read it with wide_decimals_as_text = true, and cast it'
        ) from None
