"""Steps through a whole document that is valid and minified, so that equal keys and numbers have equal bytes.

Kernels can't recurse. One that must return to a container keeps a stack in its space, past its output.
"""

from pelton.kernels.compiler.declare import helper
from pelton.kernels.compiler.memory import I32, U8, Text
from pelton.kernels.compiler.primitives import compare_bytes, copy_bytes, make_text
from pelton.kernels.functions.scalar.casts.scanning import END, byte_at
from pelton.kernels.functions.scalar.json.extracting import as_json
from pelton.kernels.functions.scalar.json.scanning import (
    ARRAY,
    ARRAY_END,
    COLON,
    COMMA,
    OBJECT,
    OBJECT_END,
    QUOTE,
    member_value,
    next_bytes,
    next_child,
    string_end,
    value_end,
    word_end,
)
from pelton.kernels.functions.scalar.json.spelling import minified
from pelton.kernels.functions.scalar.json.validating import validated
from pelton.planner.logical.expressions import Expr
from pelton.planner.types import VARCHAR

PUNCTUATION = (ARRAY, ARRAY_END, OBJECT, OBJECT_END, COMMA, COLON)
# The scratch bytes that sorting members takes, for each byte of the document.
SORTING_BYTES = 3


def document(value: Expr) -> Expr:
    """A value as these steps need it. A column of JSON is checked too."""
    return minified(validated(value if value.type is VARCHAR else as_json(value)))


@helper
def count_openers(json: Text) -> int:
    """A bound on the depth."""
    count = 1
    for position in range(len(json)):
        count += json.data[position] in (ARRAY, OBJECT)
    return count


@helper
def token_end(json: Text, start: int) -> int:
    byte = json.data[start]
    return (
        string_end(json, start)
        if byte == QUOTE
        else start + 1
        if byte in PUNCTUATION
        else word_end(json, start)
    )


@helper
def is_null_at(json: Text, start: int) -> bool:
    return byte_at(json, start) == ord("n") and byte_at(json, start + 1) == ord("u")


@helper
def copy_part(space: U8, end: int, json: Text, start: int, after: int) -> int:
    copy_bytes(space + end, json.data + start, after - start)
    return end + after - start


@helper
def are_alike(one: Text, start: int, other: Text, other_start: int, length: int) -> bool:
    fits = start + length <= len(one) and other_start + length <= len(other)
    return fits and compare_bytes(one.data + start, other.data + other_start, length) == 0


@helper
def next_member(json: Text, key: int) -> int:
    """Where the key after this one starts, or END."""
    return next_child(json, value_end(json, member_value(json, key)))


@helper
def value_for(json: Text, start: int, other: Text, key: int) -> int:
    """Where the object at `start` has the value for a key of `other`, or END. `start` may be END too."""
    length = string_end(other, key) - key
    member = next_child(json, start + 1) if start != END else END
    while member != END and not are_alike(json, member, other, key, length):
        member = next_member(json, member)
    return END if member == END else member + length + 1


@helper
def _precedes(json: Text, key: int, other_key: int) -> bool:
    one, other = key + 1, other_key + 1
    while json.data[one] != QUOTE and json.data[other] != QUOTE:
        byte, _, one = next_bytes(json, one)
        other_byte, _, other = next_bytes(json, other)
        if byte != other_byte:
            return byte < other_byte
    return json.data[one] == QUOTE and (json.data[other] != QUOTE or key < other_key)


@helper
def _shell_sort(json: Text, keys: I32, count: int) -> None:
    gap = count
    while gap > 1:
        gap = max(gap * 5 // 11, 1)
        for index in range(gap, count):
            key, place = keys[index], index
            while place >= gap and _precedes(json, key, keys[place - gap]):
                keys[place], place = keys[place - gap], place - gap
            keys[place] = key


@helper
def sort_members(content: U8, length: int, scratch: U8) -> None:
    """Put every object's members in the order of their keys, in place and from the outside in."""
    position, json, keys = 0, make_text(content, length), I32(scratch + length)
    while position < length:
        if content[position] == OBJECT:
            count, key = 0, next_child(json, position + 1)
            while key != END:
                keys[count], count, key = key, count + 1, next_member(json, key)
            _shell_sort(json, keys, count)
            end = 0
            for index in range(count):
                end = copy_part(
                    scratch, end, json, keys[index], value_end(json, member_value(json, keys[index]))
                )
                scratch[end], end = COMMA, end + 1
            copy_bytes(content + (position + 1), scratch, max(end - 1, 0))
        position = token_end(json, position)
