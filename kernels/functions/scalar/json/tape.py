"""Parses JSON into a *tape*, which lists where its values lie. A last comma, NaN and Infinity are allowed.

A tape has a *node* of two words for each value, in the order of the text. Node 0 stands for no value.

    word 0   48 bits: the value's address    8: how far before it its key starts    8: that key's length
    word 1   32 bits: the value's length     32: the number of nodes that it spans

So a container's first child is the next node, and a node's sibling lies its span further on. A key that has
escapes, or doesn't fit those bits, has 0 in them and is found in the text.

A vector keeps its tape, and so does any vector of values that were found on it. However many paths a query
follows into a column, each text is therefore parsed once.
"""

import ctypes
from copy import copy
from typing import NamedTuple

from pelton.kernels.compiler.declare import helper, kernel
from pelton.kernels.compiler.memory import I64, U8, U32, Bools, Text, Texts, read_integer
from pelton.kernels.compiler.primitives import address, choose, make_text
from pelton.kernels.functions.scalar.casts.scanning import BACKSLASH, byte_at
from pelton.kernels.functions.scalar.json.scanning import (
    ARRAY,
    COLON,
    COMMA,
    MALFORMED,
    OBJECT,
    OBJECT_END,
    QUOTE,
    TO_CLOSER,
    after_blanks,
    after_string,
    after_word,
    end_of_plain_key,
    is_key,
)
from pelton.kernels.vectors import moves
from pelton.kernels.vectors.buffers import HeapBuffer, allocate
from pelton.kernels.vectors.comparing import texts_equal
from pelton.kernels.vectors.spans import MOST_ELEMENTS
from pelton.kernels.vectors.vector import AnyVector, Vector, resolved
from pelton.planner.errors import InvalidDataError
from pelton.planner.types import JSON

NO_VALUE = 0
_NODE_BYTES = 16
_GUESSED_BYTES_PER_NODE = 6
_NO_ROOM = -2
_ADDRESS, _MOST_KEY_DISTANCE = (1 << 48) - 1, 255


class Parsed(NamedTuple):
    """A value for each row, as 32-bit numbers of `nodes` on a tape. `texts` holds what the tape points to."""

    tape: int
    nodes: int
    rows: int
    texts: object

    def at(self, nodes: int, rows: int) -> "Parsed":
        return Parsed(self.tape, nodes, rows, self.texts)

    def values(self, *, nulls_are_absent: bool = False) -> Vector:
        """The values as they are written, and NULL where there is none."""
        vector = Vector(JSON, self.rows, allocate(JSON.width * self.rows), allocate(self.rows), self.texts)
        nodes = allocate(U32.width * self.rows)
        if not _view(self.tape, self.nodes, self.rows, nulls_are_absent, nodes, vector.data, vector.valid):
            vector.valid = 0
        vector.parts = self.at(nodes, self.rows)
        return vector


def parsed(column: AnyVector) -> Parsed:
    """Parse a column of texts, unless it has been. A NULL or a malformed text has no value."""
    source, selection = resolved(column)
    assert isinstance(source, Vector)
    if selection and selection.rows < source.rows and not source.parts:
        source, selection = column.flat(), None
    # The tape holds a copy, since a cycle would keep the buffers from their pool.
    whole: Parsed = source.parts or _parse(copy(source).flat())
    source.parts = whole
    return whole.at(selection.gather(U32.width, whole.nodes), selection.rows) if selection else whole


def _parse(texts: Vector) -> Parsed:
    rows, nodes, progress = texts.rows, allocate(U32.width * texts.rows), HeapBuffer.of_words([0, 1])
    room = 1 + rows + moves.text_bytes(texts.data, JSON.width, rows, 0) // _GUESSED_BYTES_PER_NODE
    tape = allocate(_NODE_BYTES * room)
    while not _parse_rows(texts.data, texts.validity(), rows, tape, room, nodes, progress):
        if room == MOST_ELEMENTS:
            raise InvalidDataError(f"A batch of JSON holds more than the limit of {MOST_ELEMENTS} values")
        shorter, room = tape, min(2 * room + 16, MOST_ELEMENTS)
        tape = allocate(_NODE_BYTES * room)
        ctypes.memmove(tape, shorter, _NODE_BYTES * read_integer(progress + I64.width))
    return Parsed(tape, nodes, rows, texts)


@helper
def start_of(tape: I64, node: int) -> U8:
    return U8(tape[2 * node] & _ADDRESS)


@helper
def length_of(tape: I64, node: int) -> int:
    return U32(tape)[4 * node + 2]


@helper
def after_node(tape: I64, node: int) -> int:
    """The first node that isn't this one or within it."""
    return node + U32(tape)[4 * node + 3]


@helper
def opener_of(tape: I64, node: int) -> int:
    """The first byte of a node's value, or 0 if it has none."""
    return start_of(tape, node)[0]


@helper
def text_of(tape: I64, node: int) -> Text:
    return make_text(start_of(tape, node), length_of(tape, node))


@helper
def is_null(tape: I64, node: int) -> bool:
    return length_of(tape, node) == 4 and opener_of(tape, node) == ord("n")


@helper
def key_of(tape: I64, node: int) -> tuple[U8, int]:
    """The start and the length of a member's key, without its quotes."""
    end, distance = start_of(tape, node) + -1, U8(tape)[16 * node + 6]
    if distance:
        return start_of(tape, node) + -distance, U8(tape)[16 * node + 7]
    while end[0] != QUOTE:
        end += -1
    start = end
    while start[-1] != QUOTE or start[-2] == BACKSLASH:
        start += -1
    return start, address(end) - address(start)


@helper
def has_key(tape: I64, node: int, key: Text) -> bool:
    start, length = key_of(tape, node)
    if U8(tape)[16 * node + 6]:
        return length == len(key) and texts_equal(make_text(start, length), key)
    return is_key(start, length, key)


@kernel
def _parse_rows(
    texts: Texts, valid: Bools, rows: int, tape: I64, room: int, nodes: U32, progress: I64
) -> int:
    """Go on from the row and the node in `progress`. Returns whether there was room for all."""
    count = progress[1]
    tape[0], tape[1] = address(tape + 1), 1 << 32  # No value, whose first byte is the 0 of its own length.
    for row in range(progress[0], rows):
        after = _parse_text(texts[row], tape, room, count) if valid[row] else MALFORMED
        if after == _NO_ROOM:
            progress[0], progress[1] = row, count
            return 0
        nodes[row], count = choose(after == MALFORMED, NO_VALUE, count), max(after, count)
    return 1


@helper
def _parse_text(text: Text, tape: I64, room: int, count: int) -> int:
    """Add a text's nodes, and return their new count. An open container's second word is its parent."""
    position, parent, closer = after_blanks(text, 0), NO_VALUE, 0
    while count < room:
        key_bits = 0
        if closer == OBJECT_END:
            key, end = position + 1, end_of_plain_key(text, position + 1)
            if byte_at(text, position) != QUOTE:
                return MALFORMED
            is_plain = byte_at(text, end) == QUOTE
            position = end + 1 if is_plain else after_string(text, position)
            position = position if position == MALFORMED else after_blanks(text, position)
            if position == MALFORMED or byte_at(text, position) != COLON:
                return MALFORMED
            position = after_blanks(text, position + 1)
            if is_plain and position - key <= _MOST_KEY_DISTANCE:
                key_bits = position - key << 48 | end - key << 56
        byte, node, count = byte_at(text, position), count, count + 1
        tape[2 * node] = address(text.data) + position | key_bits
        if byte in (ARRAY, OBJECT):
            tape[2 * node + 1], parent, closer = parent, node, byte + TO_CLOSER
            position = after_blanks(text, position + 1)
            if byte_at(text, position) != closer:
                continue
        else:
            end = after_string(text, position) if byte == QUOTE else after_word(text, position)
            if end == MALFORMED:
                return MALFORMED
            tape[2 * node + 1], position = end - position | 1 << 32, after_blanks(text, end)
        while parent != NO_VALUE:
            if byte_at(text, position) == COMMA:
                position = after_blanks(text, position + 1)
                if byte_at(text, position) != closer:
                    break
            elif byte_at(text, position) != closer:
                return MALFORMED
            node, parent = parent, tape[2 * parent + 1]
            tape[2 * node + 1] = (
                address(text.data) + position + 1 - address(start_of(tape, node)) | count - node << 32
            )
            position, closer = after_blanks(text, position + 1), opener_of(tape, parent) + TO_CLOSER
        if parent == NO_VALUE:
            return count if position == len(text) else MALFORMED
    return _NO_ROOM


@kernel
def _view(tape: I64, nodes: U32, rows: int, drops_nulls: int, kept: U32, texts: Texts, valid: Bools) -> int:
    """Make a text of each node, and return how many rows have none."""
    absent = 0
    for row in range(rows):
        node = NO_VALUE if drops_nulls and is_null(tape, nodes[row]) else nodes[row]
        kept[row], texts[row], valid[row] = node, text_of(tape, node), node != NO_VALUE
        absent += node == NO_VALUE
    return absent
