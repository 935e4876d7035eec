"""Nested values as a routine reads them: in place, through a record for each column of their parts.

The records of a type lie in a row: its own, and then those of each of its `parts` in turn.
"""

from collections.abc import Iterator, Sequence

from pelton.kernels.compiler.declare import helper
from pelton.kernels.compiler.memory import F32, F64, I8, I16, I32, I64, U8, U16, U32, Bools, Record, Texts
from pelton.kernels.compiler.primitives import address
from pelton.kernels.vectors.buffers import HeapBuffer
from pelton.kernels.vectors.from_bytes import as_nested
from pelton.kernels.vectors.nested import ListVector, StructVector
from pelton.kernels.vectors.vector import AnyVector
from pelton.planner.types import Family, SqlType
from pelton.planner.types.nested_types import element_of


class Part(Record):
    """One column. A list's `data` has the starts of its rows in the next column."""

    valid: int
    data: int
    ends: int


@helper
def is_present(part: int, row: int) -> bool:
    return Part(part).valid == 0 or Bools(Part(part).valid)[row]


@helper
def range_in(part: int, row: int) -> tuple[int, int]:
    """Where a list's elements start in the next column, and how many there are."""
    start = U32(Part(part).data)[row]
    return start, U32(Part(part).ends)[row] - start


@helper
def integer_in(part: int, row: int, width: int, is_signed: bool) -> int:
    data = Part(part).data
    if width == 1:
        return I8(data)[row] if is_signed else U8(data)[row]
    if width == 2:
        return I16(data)[row] if is_signed else U16(data)[row]
    if width == 4:
        return I32(data)[row] if is_signed else U32(data)[row]
    return I64(data)[row]


@helper
def float_in(part: int, row: int, width: int) -> float:
    return float(F32(Part(part).data)[row]) if width == 4 else F64(Part(part).data)[row]


@helper
def truth_in(part: int, row: int) -> bool:
    return Bools(Part(part).data)[row]


@helper
def text_in(part: int, row: int) -> tuple[int, int]:
    text = Texts(Part(part).data)[row]
    return address(text.data), len(text)


def parts(type: SqlType) -> Sequence[SqlType]:
    if not type.is_nested:
        return ()
    return type.children if type.family is Family.STRUCT else [element_of(type)]


def bytes_of_records(type: SqlType) -> int:
    return Part.size + sum(map(bytes_of_records, parts(type)))


def described(column: AnyVector, type: SqlType) -> HeapBuffer:
    """The records of a column, in a buffer that holds all that they point to."""
    owners, records = zip(*_records(column, type), strict=True)
    buffer = HeapBuffer.of_words([word for record in records for word in record])
    buffer.memory = buffer.memory, owners, records
    return buffer


def _records(column: AnyVector, type: SqlType) -> Iterator[tuple[object, tuple[int, int, int]]]:
    if not type.is_nested:
        values = column.flat()
        yield values, (values.valid, values.data, 0)
    elif isinstance(nested := as_nested(column), StructVector):
        yield nested, (nested.valid, 0, 0)
        for field, field_type in zip(nested.fields, parts(type), strict=True):
            yield from _records(field, field_type)
    else:
        assert isinstance(nested, ListVector)
        lists = nested.compact()
        yield lists, (lists.valid, lists.starts, lists.ends)
        yield from _records(lists.child, element_of(type))
