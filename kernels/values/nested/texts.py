"""Putting the pieces of a nested value's text together, with each byte copied once."""

from collections.abc import Sequence
from itertools import groupby

from pelton.kernels.compiler.declare import kernel
from pelton.kernels.compiler.memory import I64, MAX_TEXT_BYTES, U8, U32, Bools, Texts
from pelton.kernels.compiler.primitives import make_text
from pelton.kernels.declarations.vector import Invocation, on_vectors, vector_call
from pelton.kernels.values.joining import append_text
from pelton.kernels.values.nested.building import retyped
from pelton.kernels.vectors.assembling import both_valid
from pelton.kernels.vectors.buffers import HeapBuffer, allocate
from pelton.kernels.vectors.nested import ListVector
from pelton.kernels.vectors.vector import AnyVector, Vector
from pelton.planner.errors import DataError
from pelton.planner.logical.expressions import Expr, Literal
from pelton.planner.types import BLOB, SqlType


def joined(pieces: Sequence[Expr], type: SqlType = BLOB) -> Expr:
    """The bytes of each piece in turn, or NULL if any is."""
    merged: list[Expr] = []
    for is_known, run in groupby(pieces, _is_known):
        parts = list(run)
        merged += [Literal(b"".join(map(_content, parts)), BLOB)] if is_known else parts
    if len(merged) > 1:
        return vector_call(_joined_columns, merged, type, strict=True)
    return retyped(merged[0] if merged else Literal(b"", BLOB), type)


def _is_known(piece: Expr) -> bool:
    return isinstance(piece, Literal) and piece.value is not None


def _content(piece: Expr) -> bytes:
    known = retyped(piece, BLOB)
    assert isinstance(known, Literal)
    assert isinstance(known.value, bytes)
    return known.value


def joined_elements(texts: Expr, separator: Expr, type: SqlType) -> Expr:
    """The bytes of a list's elements that aren't NULL, with a separator between them."""
    return vector_call(_joined, [texts, separator], type, strict=True)


def _heap(size: int) -> int:
    if size < 0:
        raise DataError(f"A text would be longer than the limit of {MAX_TEXT_BYTES} bytes")
    return allocate(size)


@on_vectors()
def _joined_columns(invocation: Invocation, *pieces: AnyVector) -> AnyVector:
    type, rows, valid, columns, words = invocation.call.type, invocation.rows, 0, [], list[int]()
    for piece, is_constant in zip(pieces, map(_is_known, invocation.call.arguments), strict=True):
        columns.append(column := piece.encoded()[0] if is_constant else piece.flat())
        valid = both_valid(valid, column.valid, rows)
        words += column.data, 0 if is_constant else Texts.width
    table, texts = HeapBuffer.of_words(words), allocate(type.width * rows)
    heap = _heap(_measure_columns(table, len(pieces), rows))
    _join_columns(table, len(pieces), rows, heap, texts)
    return Vector(type, rows, texts, valid, (heap, valid and columns))


@kernel
def _measure_columns(columns: I64, count: int, rows: int) -> int:
    """`columns` has the address and the stride of each. Returns their bytes, or -1 if a row has too many."""
    total = 0
    for row in range(rows):
        size = 0
        for at in range(count):
            size += len(Texts(columns[2 * at] + row * columns[2 * at + 1])[0])
        if size > MAX_TEXT_BYTES:
            return -1
        total += size
    return total


@kernel
def _join_columns(columns: I64, count: int, rows: int, heap: U8, joined: Texts) -> None:
    for row in range(rows):
        length = 0
        for at in range(count):
            length = append_text(heap, length, Texts(columns[2 * at] + row * columns[2 * at + 1])[0])
        joined[row] = make_text(heap, length)
        heap += length


@on_vectors()
def _joined(invocation: Invocation, lists: ListVector, separators: Vector) -> AnyVector:
    type, rows, (spans, elements) = invocation.call.type, lists.rows, lists.packed()
    pieces, valid = elements.flat(), both_valid(lists.valid, separators.valid, rows)
    arguments = pieces.data, pieces.validity(), spans.offsets, separators.data, rows
    heap, texts = _heap(_measure_pieces(*arguments)), allocate(type.width * rows)
    _join_pieces(*arguments, heap, texts)
    return Vector(type, rows, texts, valid, (heap, lists.valid and lists, separators.valid and separators))


@kernel
def _measure_pieces(pieces: Texts, valid: Bools, offsets: U32, separators: Texts, rows: int) -> int:
    """The room that the joined texts need, or -1 if one would be too long for a view."""
    total = 0
    for row in range(rows):
        size = 0
        for place in range(offsets[row], offsets[row + 1]):
            size += (len(pieces[place]) + len(separators[row])) * valid[place]
        if size > MAX_TEXT_BYTES:
            return -1
        total += size
    return total


@kernel
def _join_pieces(
    pieces: Texts, valid: Bools, offsets: U32, separators: Texts, rows: int, heap: U8, joined: Texts
) -> None:
    for row in range(rows):
        length, gap, separator = 0, 0, separators[row]
        for place in range(offsets[row], offsets[row + 1]):
            if valid[place]:
                length = append_text(heap, length, separator) if gap else length
                length, gap = append_text(heap, length, pieces[place]), 1
        joined[row] = make_text(heap, length)
        heap += length
