"""Lists of pieces of texts. The pieces are views of the texts, so nothing is copied."""

from collections.abc import Callable

from pelton.kernels.compiler.declare import helper
from pelton.kernels.compiler.memory import Text, Texts
from pelton.kernels.compiler.primitives import choose
from pelton.kernels.vectors import moves
from pelton.kernels.vectors.buffers import allocate
from pelton.kernels.vectors.nested import ListVector, StructVector
from pelton.kernels.vectors.spans import Spans, offsets_for
from pelton.kernels.vectors.vector import AnyVector, DictionaryVector, Selection, Vector
from pelton.planner.types import Family, SqlType
from pelton.planner.types.nested_types import element_of

_GUESSED_BYTES_PER_PIECE = 8


def pieces_of(texts: Vector, type: SqlType, split: Callable[..., int], *options: int) -> ListVector:
    """Split each text by a kernel, into a list of pieces, or a map of keys and values that come in turn.

    The kernel takes the texts, their validity and number, the lists' offsets, the pieces, the room for them,
    and `options`. It returns how many it has found, and runs again if there was no room for them.
    """
    rows, offsets = texts.rows, offsets_for(texts.rows)
    room, count = 0, rows + moves.text_bytes(texts.data, Texts.width, rows, 0) // _GUESSED_BYTES_PER_PIECE + 1
    while count > room:
        room = Spans.counted(offsets, rows, count).items
        found = allocate(Texts.width * room)
        count = split(texts.data, texts.validity(), rows, offsets, found, room, *options)
    child: AnyVector = Vector(type.children[0], count, found, 0, texts)
    if type.family is Family.MAP:
        count //= 2
        evens = Spans.even(count, 2).offsets
        sides = [
            DictionaryVector(child.slice(side, 2 * count - side), Selection(evens, count)) for side in (0, 1)
        ]
        child = StructVector(element_of(type), count, sides if count else [child, child])
    return ListVector.of_offsets(type, rows, offsets, count, child, texts.valid, texts)


@helper
def add_piece(pieces: Texts, room: int, count: int, piece: Text) -> int:
    """Add a piece if there is room, and return the new count. The buffer's padding takes any others."""
    pieces[choose(count < room, count, room)] = piece
    return count + 1
