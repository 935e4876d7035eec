"""The pieces of a text between separators."""

from pelton.kernels.compiler.declare import helper, kernel
from pelton.kernels.compiler.memory import U32, Bools, Text, Texts
from pelton.kernels.compiler.primitives import (
    trailing_zeros,
)
from pelton.kernels.declarations.scalar import macro
from pelton.kernels.declarations.vector import Invocation, on_vectors, vector_call
from pelton.kernels.functions.scalar.texts.scanning import NOT_FOUND, after_characters, find, marks_of
from pelton.kernels.values.nested.pieces import add_piece, pieces_of
from pelton.kernels.vectors.items import between
from pelton.kernels.vectors.vector import AnyVector, Vector
from pelton.planner.logical.expressions import Expr
from pelton.planner.types import VARCHAR
from pelton.planner.types.nested_types import list_of


@macro(
    "string_split str_split string_to_array split",
    (VARCHAR, VARCHAR),
    examples={"string_split('a,b,', ',')": ["a", "b", ""], "string_split('żó', '')": ["ż", "ó"]},
)
def string_split(text: Expr, separator: Expr) -> Expr:
    """The pieces between separators. An empty separator gives characters, and a NULL one the whole text."""
    return vector_call(_split, [text, separator], list_of(VARCHAR))


@on_vectors()
def _split(invocation: Invocation, texts: Vector, separators: Vector) -> AnyVector:
    return pieces_of(texts, invocation.call.type, _split_texts, separators.data, separators.validity())


@kernel
def _split_texts(
    texts: Texts,
    valid: Bools,
    rows: int,
    offsets: U32,
    pieces: Texts,
    room: int,
    separators: Texts,
    has_separator: Bools,
) -> int:
    count = offsets[0] = 0
    for row in range(rows):
        text, separator = texts[row], separators[row]
        if valid[row] and not has_separator[row]:
            count = add_piece(pieces, room, count, text)
        elif valid[row] and len(separator) == 1:
            count = _split_at_byte(text, separator.data[0], pieces, room, count)
        elif valid[row]:
            count = _split_at_text(text, separator, pieces, room, count)
        offsets[row + 1] = count
    return count


@helper
def _split_at_byte(text: Text, separator: int, pieces: Texts, room: int, count: int) -> int:
    start = 0
    for block in range(0, len(text), 32):
        marks = marks_of(text, block, separator)
        while marks:
            found = block + trailing_zeros(marks)
            count, start = add_piece(pieces, room, count, between(text, start, found)), found + 1
            marks &= marks - 1
    return add_piece(pieces, room, count, between(text, start, len(text)))


@helper
def _split_at_text(text: Text, separator: Text, pieces: Texts, room: int, count: int) -> int:
    start = 0
    while start < len(text) + (len(separator) > 0):
        if len(separator) == 0:
            found = after_characters(text, start, 1)
        else:
            found = find(text.data, start, len(text), separator.data, len(separator))
            found = len(text) if found == NOT_FOUND else found
        start, count = found + len(separator), add_piece(pieces, room, count, between(text, start, found))
    return count
