"""Walks through all the parts of a column, at any depth."""

from pelton.kernels.compiler.memory import INLINE_BYTES, U32
from pelton.kernels.vectors.from_bytes import as_nested
from pelton.kernels.vectors.moves import text_bytes
from pelton.kernels.vectors.nested import ListVector, StructVector
from pelton.kernels.vectors.vector import AnyVector, gathered
from pelton.planner.types import SqlType
from pelton.planner.types.nested_types import element_of


def loaded(column: AnyVector, type: SqlType) -> AnyVector:
    """Load every part of a column, so that it no longer holds its file open."""
    if not type.is_nested:
        return column.flat()
    own = as_nested(column)
    if isinstance(own, ListVector):
        child = loaded(own.child, element_of(type))
        return ListVector(type, own.rows, own.starts, own.ends, own.items, child, own.valid, own.owner)
    assert isinstance(own, StructVector)
    return StructVector(type, own.rows, list(map(loaded, own.fields, type.children)), own.valid, own.owner)


def bytes_of(column: AnyVector) -> int:
    """About how much memory a column takes once it is stored."""
    vector = gathered(column)
    if isinstance(vector, StructVector):
        return sum(map(bytes_of, vector.fields))
    if isinstance(vector, ListVector):
        items = vector.spans().items
        # Lists that share their elements may be too large to gather before they are sliced.
        elements = (
            bytes_of(vector.child) * items // vector.items
            if items > vector.items
            else bytes_of(vector.packed()[1])
        )
        return vector.rows * U32.width + elements
    rows, width = vector.rows, vector.type.width
    return rows * width + (vector.type.is_text and text_bytes(vector.flat().data, width, rows, INLINE_BYTES))
