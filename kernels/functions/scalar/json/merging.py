"""Patching one JSON document with another, and finding the patch between two."""

from collections.abc import Sequence
from functools import reduce

from pelton.kernels.compiler.declare import helper
from pelton.kernels.compiler.memory import I32, U8, Text
from pelton.kernels.compiler.primitives import address, compare_bytes, make_text
from pelton.kernels.declarations.scalar import call, macro, native
from pelton.kernels.functions.scalar.casts.scanning import END, word
from pelton.kernels.functions.scalar.casts.writing import write_word
from pelton.kernels.functions.scalar.json.documents import (
    SORTING_BYTES,
    copy_part,
    count_openers,
    document,
    is_null_at,
    next_member,
    sort_members,
    value_for,
)
from pelton.kernels.functions.scalar.json.scanning import (
    COMMA,
    OBJECT,
    OBJECT_END,
    member_value,
    next_child,
    value_end,
)
from pelton.kernels.functions.scalar.nested.common import ANY, number
from pelton.planner.logical.expressions import Case, Expr, IsNull
from pelton.planner.types import JSON

_PATCH, _MERGE, _COMPARE = range(3)
_FRAME_WORDS = 3
_NULL = word("null")


def _folded(mode: int, documents: Sequence[Expr]) -> Expr:
    def combined(first: Expr, second: Expr) -> Expr:
        return Case(((IsNull(first), second),), call(_combined, [first, second, number(mode)], JSON))

    return reduce(combined, map(document, documents))


@macro(
    "json_merge_patch",
    (ANY, ANY),
    examples={"""json_merge_patch('{"a": 1, "b": 2}', '{"a": null, "c": 3}')""": '{"b":2,"c":3}'},
    variadic=True,
)
def json_merge_patch(*documents: Expr) -> Expr:
    """The first, patched by each of the others as RFC 7396 describes."""
    return _folded(_PATCH, documents)


@macro(
    "json_deep_merge",
    (ANY, ANY),
    examples={"""json_deep_merge('{"a": 1}', '{"a": null, "c": 3}')""": '{"a":1,"c":3}'},
    variadic=True,
)
def json_deep_merge(*documents: Expr) -> Expr:
    """As `json_merge_patch`, but a null leaves what was there."""
    return _folded(_MERGE, documents)


@macro(
    "json_merge_patch_diff",
    (ANY, ANY),
    examples={"""json_merge_patch_diff('{"a": 1, "b": 2}', '{"b": 2, "c": 3}')""": '{"a":null,"c":3}'},
)
def json_merge_patch_diff(before: Expr, after: Expr) -> Expr:
    """The patch by which `json_merge_patch` turns the first into the second."""
    return _folded(_COMPARE, [before, after])


@helper
def _output_size(first: Text, second: Text) -> int:
    return 2 * len(first) + len(second) + 8


@helper
def _combined_size(first: Text, second: Text, mode: int) -> int:
    scratch = (2 + SORTING_BYTES) * len(second) + 8 if mode == _COMPARE else 0
    return _output_size(first, second) + 4 * _FRAME_WORDS * count_openers(second) + scratch


@helper
def _add_key(space: U8, end: int, json: Text, key: int) -> int:
    space[end] = COMMA
    return copy_part(space, end + (space[end - 1] != OBJECT), json, key, member_value(json, key))


@helper
def _open(space: U8, end: int, first: Text, own: int, second: Text, other: int, mode: int) -> int:
    """Start an object with what is left of the first's members, or for a comparison, with those removed."""
    space[end], end = OBJECT, end + 1
    key = next_child(first, own + 1) if own != END else END
    while key != END:
        value, change = member_value(first, key), value_for(second, other, first, key)
        if change == END or (mode == _MERGE and is_null_at(second, change)):
            end = _add_key(space, end, first, key)
            end = (
                write_word(space, end, _NULL)
                if mode == _COMPARE
                else copy_part(space, end, first, value, value_end(first, value))
            )
        key = next_member(first, key)
    return end


@helper
def _are_equal(first: Text, own: int, second: Text, other: int, scratch: U8) -> bool:
    """Whether two values are equal, whatever the order of their objects' members."""
    length = value_end(second, other) - other
    if own == END or value_end(first, own) - own != length:
        return False
    copy_part(scratch, copy_part(scratch, 0, first, own, own + length), second, other, other + length)
    for start in (0, length):
        sort_members(scratch + start, length, scratch + 2 * length)
    return compare_bytes(scratch, scratch + length, length) == 0


@native(size=_combined_size)
def _combined(space: U8, first: Text, second: Text, mode: int) -> Text:
    """Walk the second's objects. A frame has the first's object, the next key, and where the output began.

    Unlike RFC 7396, DuckDB keeps a patch's nulls if the whole target is no object.
    """
    if first.data[0] != OBJECT or second.data[0] != OBJECT:
        return first if mode == _MERGE and is_null_at(second, 0) else second
    frame = stack = I32(space + _output_size(first, second))
    scratch = U8(stack + _FRAME_WORDS * count_openers(second))
    frame[0], frame[1], frame[2] = 0, next_child(second, 1), 0
    end = _open(space, 0, first, 0, second, 0, mode)
    while True:
        key = frame[1]
        if key == END:
            is_unchanged = mode == _COMPARE and space[end - 1] == OBJECT
            space[end], end = OBJECT_END, end + 1
            if address(frame) == address(stack):
                return make_text(space, end)
            end, frame = frame[2] if is_unchanged else end, frame + -_FRAME_WORDS
            continue
        own, other, frame[1] = (
            value_for(first, frame[0], second, key),
            member_value(second, key),
            next_member(second, key),
        )
        has_object = own != END and first.data[own] == OBJECT
        if second.data[other] == OBJECT and (has_object or mode == _PATCH):
            frame += _FRAME_WORDS
            frame[0], frame[1], frame[2] = own if has_object else END, next_child(second, other + 1), end
            end = _open(space, _add_key(space, end, second, key), first, frame[0], second, other, mode)
        elif not (
            _are_equal(first, own, second, other, scratch) if mode == _COMPARE else is_null_at(second, other)
        ):
            end = copy_part(space, _add_key(space, end, second, key), second, other, value_end(second, other))
