"""Paths into JSON: `$.a[0]`, the pointer `/a/0`, or a bare key.

A *packed* path is its steps in turn: a word for the place, a word for the key's length, and the key. A
negative length stands for a step with no key, or for a wildcard.
"""

import struct
from collections.abc import Iterable
from enum import Enum
from typing import NamedTuple

from pelton.kernels.compiler.declare import helper, kernel
from pelton.kernels.compiler.memory import I64, U8, Text, Texts, window
from pelton.kernels.compiler.primitives import copy_bytes, make_text
from pelton.kernels.declarations.scalar import Space, call, native
from pelton.kernels.functions.scalar.casts.scanning import (
    BACKSLASH,
    END,
    MINUS,
    POINT,
    ZERO,
    byte_at,
    is_digit,
)
from pelton.kernels.functions.scalar.json.scanning import ARRAY, ARRAY_END, QUOTE
from pelton.kernels.vectors.buffers import HeapBuffer
from pelton.kernels.vectors.raw import vector_of
from pelton.planner.errors import BinderException
from pelton.planner.logical.expressions import Expr, Literal
from pelton.planner.types import BIGINT_MAX, BLOB, VARCHAR

AFTER_LAST = BIGINT_MAX - 1  # The place written `[#]` or `/-`.
_NO_KEY, _ELEMENT, _MEMBER, _DESCENDANT, _VALUE_WITHIN = range(-1, -6, -1)
_STEP_BYTES, _MOST_INDEX_DIGITS = 16, 18
_DOLLAR, _SLASH, _STAR, _HASH, _TILDE = b"$/*#~"


class Step(NamedTuple):
    """Into an object by `key`, or into an array by `place`, which counts from its end if negative."""

    key: str | None = None
    place: int = BIGINT_MAX


class Every(Enum):
    ELEMENT = _ELEMENT
    MEMBER = _MEMBER
    DESCENDANT = _DESCENDANT
    VALUE_WITHIN = _VALUE_WITHIN  # The value itself, and then its descendants.


def steps_of(path: str) -> list[Step | Every]:
    """Parse a path into its steps.

    >>> steps_of('$."a.b"[#-1].*')  # doctest: +ELLIPSIS
    [Step(key='a.b', ...), Step(key=None, place=-1), <Every.MEMBER: -3>]
    """
    text, content = vector_of([path], VARCHAR), path.encode()
    space = HeapBuffer.of(_STEP_BYTES * (len(content) + 2))
    end = _pack_one(text.data, space)
    if end < 0:
        raise BinderException(f"The JSON path {path!r} is malformed near {content[~end:].decode()!r}")
    packed, start, steps = bytes(window(space, end)), 0, list[Step | Every]()
    while start < end:
        place, length = struct.unpack_from("2q", packed, start)
        start += _STEP_BYTES + max(length, 0)
        key = packed[start - length : start].decode() if length >= 0 else None
        steps.append(Step(key, place) if length >= _NO_KEY else Every(length))
    return steps


def packed_steps(steps: Iterable[Step]) -> Expr:
    keys = [(None if key is None else key.encode(), place) for key, place in steps]
    packed = (struct.pack("2q", at, _NO_KEY if key is None else len(key)) + (key or b"") for key, at in keys)
    return Literal(b"".join(packed), BLOB)


def packed_path(path: Expr) -> Expr:
    """A path that may differ from row to row, and so can have no wildcard."""
    return call(_plain_path, [path], BLOB)


def packed_place(place: Expr) -> Expr:
    return call(_packed_place, [place], BLOB)


@helper
def step_at(steps: Text, start: int) -> tuple[int, bool, Text, int]:
    """A packed step's place, whether it has a key, that key, and where the next step starts."""
    place, length = I64(steps.data + start)[0], I64(steps.data + start)[1]
    key = make_text(steps.data + (start + _STEP_BYTES), max(length, 0))
    return place, length != _NO_KEY, key, start + _STEP_BYTES + len(key)


@helper
def _add_step(space: U8, end: int, place: int, length: int) -> int:
    """Add a step, whose key is in its place already."""
    I64(space + end)[0], I64(space + end)[1] = place, length
    return end + _STEP_BYTES + max(length, 0)


@native(size=Space(_STEP_BYTES))
def _packed_place(space: U8, place: int) -> Text:
    return make_text(space, _add_step(space, 0, place, _NO_KEY))


@helper
def _path_size(path: Text) -> int:
    steps = 1
    for position in range(len(path)):
        steps += path.data[position] in (POINT, ARRAY, _SLASH)
    return _STEP_BYTES * steps + len(path)


@native(
    size=_path_size,
    fails="The JSON path {0} is malformed, or has a wildcard though it is no constant that is only read",
)
def _plain_path(space: U8, path: Text) -> tuple[Text, bool]:
    start, end = 0, _pack(space, path)
    while start < end and I64(space + start)[1] >= _NO_KEY:
        start += _STEP_BYTES + max(I64(space + start)[1], 0)
    return make_text(space, max(end, 0)), start == end


@kernel
def _pack_one(paths: Texts, space: U8) -> int:
    return _pack(space, paths[0])


@helper
def _pack(space: U8, path: Text) -> int:
    """Returns the packed length, or the complement of where the path is malformed."""
    first, position, end = byte_at(path, 0), 1, 0
    if first not in (_DOLLAR, _SLASH):
        copy_bytes(space + _STEP_BYTES, path.data, len(path))
        return _add_step(space, 0, BIGINT_MAX, len(path)) if len(path) else 0
    while position < len(path) + (first == _SLASH):
        key = space + (end + _STEP_BYTES)
        if first == _SLASH:
            after, place, length = _pointer_step(path, position, key)
        elif path.data[position] == ARRAY:
            after, place, length = _index_step(path, position + 1)
        else:
            after, length = _key_step(path, position + 1, key) if path.data[position] == POINT else (END, 0)
            place = BIGINT_MAX
        if after == END:
            return ~position
        position, end = after, _add_step(space, end, place, length)
    return end


@helper
def _read_index(path: Text, start: int) -> tuple[int, int]:
    """Where some digits end, and their value, which stops short of overflowing."""
    end, index = start, 0
    while is_digit(byte_at(path, end)):
        index = index * 10 + path.data[end] - ZERO if index < BIGINT_MAX // 10 else BIGINT_MAX
        end += 1
    return end, index


@helper
def _pointer_step(path: Text, start: int, key: U8) -> tuple[int, int, int]:
    position, length = start, 0
    while position < len(path) and path.data[position] != _SLASH:
        byte, following = path.data[position], byte_at(path, position + 1)
        is_escape = byte == _TILDE and following in (ZERO, ZERO + 1)
        key[length] = _SLASH if is_escape and following != ZERO else byte
        position, length = position + 1 + is_escape, length + 1
    end, index = _read_index(path, start)
    is_index = end == position and 0 < length <= _MOST_INDEX_DIGITS and (length == 1 or key[0] != ZERO)
    place = index if is_index else AFTER_LAST if length == 1 and key[0] == MINUS else BIGINT_MAX
    return position + 1, place, length


@helper
def _index_step(path: Text, start: int) -> tuple[int, int, int]:
    first = byte_at(path, start)
    if first in (_STAR, _HASH) and byte_at(path, start + 1) == ARRAY_END:
        return start + 2, AFTER_LAST, _ELEMENT if first == _STAR else _NO_KEY
    is_negative = byte_at(path, start + (first == _HASH)) == MINUS
    digits = start + is_negative * (1 + (first == _HASH))
    end, index = _read_index(path, digits)
    is_sound = end > digits and byte_at(path, end) == ARRAY_END
    return end + 1 if is_sound else END, -index if is_negative else index, _NO_KEY


@helper
def _key_step(path: Text, start: int, key: U8) -> tuple[int, int]:
    """Read what follows a point: a key or a wildcard. Returns where it ends, and the key's length."""
    first, second, end, length = byte_at(path, start), byte_at(path, start + 1), start, 0
    if first == POINT and (second not in (_STAR, END) or start + 2 == len(path)):
        end = start + 2 if second == _STAR else start + (second == ARRAY)
        return end, _DESCENDANT if end == len(path) else _VALUE_WITHIN
    if first == second == _STAR:
        return start + 2, _DESCENDANT if start + 2 == len(path) else _VALUE_WITHIN
    if first != QUOTE:
        while byte_at(path, end) not in (POINT, ARRAY, END):
            key[end - start], end = path.data[end], end + 1
        return end if end > start else END, _MEMBER if first == _STAR and end == start + 1 else end - start
    end += 1
    while byte_at(path, end) not in (QUOTE, END):
        end += path.data[end] == BACKSLASH and byte_at(path, end + 1) in (QUOTE, BACKSLASH)
        key[length], end, length = path.data[end], end + 1, length + 1
    return end + 1 if length and end < len(path) else END, length
