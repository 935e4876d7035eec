"""Putting the bytes of several values one after another, for texts, blobs and nested values alike."""

from collections.abc import Sequence

from pelton.kernels.compiler.declare import helper
from pelton.kernels.compiler.memory import I32, I64, INLINE_BYTES, U8, Text
from pelton.kernels.compiler.primitives import copy_bytes, make_text
from pelton.kernels.declarations.scalar import call, native
from pelton.planner.logical.expressions import Expr
from pelton.planner.types import SqlType


def joined_bytes(pieces: Sequence[Expr], type: SqlType) -> Expr:
    """Concatenate the values by halves, so that a byte is copied only a logarithmic number of times."""
    half = len(pieces) // 2
    if not half:
        return pieces[0]
    return call(_joined, [joined_bytes(pieces[:half], type), joined_bytes(pieces[half:], type)], type)


@helper
def _joined_size(left: Text, right: Text) -> int:
    return len(left) + len(right)


@native(size=_joined_size)
def _joined(space: U8, left: Text, right: Text) -> Text:
    copy_bytes(space, left.data, len(left))
    copy_bytes(space + len(left), right.data, len(right))
    return make_text(space, len(left) + len(right))


@helper
def append_text(space: U8, end: int, text: Text) -> int:
    """Copy a text to `end` of a padded buffer, and return the new end."""
    if len(text) <= INLINE_BYTES:
        I32(space + end)[0], I64(space + (end + 4))[0] = text.head >> 32, text.tail
    else:
        copy_bytes(space + end, text.data, len(text))
    return end + len(text)
