"""Nested values as a routine reads them: in place, through a record for each column of their parts.

The records of a type lie in a row: its own, and then those of each of its `parts` in turn.
"""

from collections.abc import Iterator, Sequence

from pelton.kernels.compiler.memory import Record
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
