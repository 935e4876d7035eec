"""Functions that search or tidy a whole document."""

from pelton.kernels.compiler.declare import helper
from pelton.kernels.compiler.memory import I32, U8, Text
from pelton.kernels.compiler.primitives import make_text
from pelton.kernels.declarations.scalar import Space, call, macro, native
from pelton.kernels.functions.scalar.casts.scanning import END, byte_at
from pelton.kernels.functions.scalar.json.documents import (
    SORTING_BYTES,
    are_alike,
    copy_part,
    count_openers,
    document,
    is_null_at,
    next_member,
    sort_members,
    token_end,
    value_for,
)
from pelton.kernels.functions.scalar.json.scanning import (
    ARRAY,
    COLON,
    COMMA,
    OBJECT,
    QUOTE,
    member_value,
    next_child,
    value_end,
)
from pelton.kernels.functions.scalar.nested.common import ANY
from pelton.planner.logical.expressions import Expr
from pelton.planner.types import BOOLEAN, JSON, VARCHAR

_FRAME_WORDS = 3


@macro("json_contains", (ANY, ANY), examples={"""json_contains('{"a": [1, 2]}', '[2]')""": True})
def json_contains(haystack: Expr, needle: Expr) -> Expr:
    """Whether some value within the first has at least the keys and elements of the second."""
    return call(_contains, [document(haystack), document(needle)], BOOLEAN)


@helper
def _stack_size(haystack: Text, needle: Text) -> int:
    return 4 * _FRAME_WORDS * (count_openers(needle) + 1)


@native(size=_stack_size)
def _contains(space: U8, haystack: Text, needle: Text) -> bool:
    position = 0
    while position < len(haystack):
        after = token_end(haystack, position)
        is_key = haystack.data[position] == QUOTE and byte_at(haystack, after) == COLON
        if (
            haystack.data[position] == needle.data[0]
            and not is_key
            and _covers(I32(space), haystack, position, needle)
        ):
            return True
        position = after
    return False


@helper
def _covers(stack: I32, haystack: Text, start: int, needle: Text) -> bool:
    """Whether the value at `start` has all that the needle has.

    A frame has a container of the haystack, the needle's child that is sought in it, and the one last tried.
    """
    depth = sought = 0
    while True:
        opener, length = needle.data[sought], value_end(needle, sought) - sought
        is_covered = value_end(haystack, start) - start == length and are_alike(
            haystack, start, needle, sought, length
        )
        if not is_covered and opener in (ARRAY, OBJECT) and haystack.data[start] == opener:
            frame, depth = stack + _FRAME_WORDS * depth, depth + 1
            frame[0], frame[1], frame[2] = start, next_child(needle, sought + 1), END
        start = END
        while start == END:
            if depth == 0:
                return is_covered
            frame = stack + _FRAME_WORDS * (depth - 1)
            is_object, wanted, tried = haystack.data[frame[0]] == OBJECT, frame[1], frame[2]
            if tried != END and is_covered:
                wanted = (
                    next_member(needle, wanted)
                    if is_object
                    else next_child(needle, value_end(needle, wanted))
                )
                tried = END
            if wanted != END and is_object:
                start = value_for(haystack, frame[0], needle, wanted) if tried == END else END
                sought = member_value(needle, wanted)
            elif wanted != END:
                start, sought = (
                    next_child(haystack, frame[0] + 1 if tried == END else value_end(haystack, tried)),
                    wanted,
                )
            frame[1], frame[2], is_covered, depth = wanted, start, wanted == END, depth - (start == END)


@macro("json_normalize", (ANY,), examples={"""json_normalize('{"b": 1, "a": 2}')""": '{"a":2,"b":1}'})
def json_normalize(value: Expr) -> Expr:
    """The text without spaces, and with each object's keys in order."""
    return call(_normalized, [document(value)], VARCHAR)


@native(size=Space(8, per_byte=1 + SORTING_BYTES))
def _normalized(space: U8, json: Text) -> Text:
    sort_members(space, copy_part(space, 0, json, 0, len(json)), space + len(json))
    return make_text(space, len(json))


@macro("json_strip_nulls", (ANY,), examples={"""json_strip_nulls('[{"a": null}, null]')""": "[{},null]"})
def json_strip_nulls(value: Expr) -> Expr:
    """The document without the members of objects that are null."""
    return call(_without_nulls, [document(value)], JSON)


@native(size=Space(per_byte=1))
def _without_nulls(space: U8, json: Text) -> Text:
    position = end = 0
    while position < len(json):
        after = token_end(json, position)
        if json.data[position] == QUOTE and byte_at(json, after) == COLON and is_null_at(json, after + 1):
            after = token_end(json, after + 1)
            end -= json.data[after] != COMMA and space[end - 1] == COMMA
            after += json.data[after] == COMMA
        else:
            end = copy_part(space, end, json, position, after)
        position = after
    return make_text(space, end)
