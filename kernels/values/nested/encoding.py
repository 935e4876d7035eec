"""Values as items. An item is held in a BLOB, and is never SQL's NULL."""

from dataclasses import replace

from pelton.kernels.compiler.declare import helper
from pelton.kernels.compiler.memory import I64, U8, Text
from pelton.kernels.compiler.primitives import (
    choose,
    copy_bytes,
    float_bits,
    leading_zeros,
    make_text,
    narrow,
    swap_bytes,
    wide,
)
from pelton.kernels.declarations.scalar import Space, call, native
from pelton.kernels.values.comparing import NAN_BITS, interval_key
from pelton.kernels.values.nested.scanning import FLOAT_ITEM_BYTES, INTERVAL_ITEM_BYTES, is_present, token_end
from pelton.planner.logical.expressions import FALSE, TRUE, Case, Expr, IsNull, Literal
from pelton.planner.types import (
    BLOB,
    END_TAG,
    FLOAT_TAG,
    INTERVAL_TAG,
    NESTED_TAG,
    NULL,
    NULL_TAG,
    TEXT_TAG,
    ZERO_TAG,
    Family,
    SqlType,
    items,
)

SIGN = -(1 << 63)
ESCAPE = 1
NULL_ITEM = Literal(items.NULL_ITEM, BLOB)


def encoded(value: Expr) -> Expr:
    type = value.type
    if type is NULL:
        return Case(((IsNull(value), NULL_ITEM),), NULL_ITEM) if value.can_fail else NULL_ITEM
    if isinstance(value, Literal):
        return Literal(items.item(value.value, type), BLOB)
    if type.is_text:
        made = call(_nested_item if type.is_nested else _text_item, [value], BLOB)
    else:
        made = call(_ENCODERS.get(type.family, _integer_item), [value], BLOB)
    return replace(made, function=replace(made.function, strict=False))


def has_twins(type: SqlType) -> bool:
    """Whether two nested values can be equal though their bytes differ."""
    return type.is_nested and type.holds(Family.FLOAT, Family.INTERVAL)


def canonical(value: Expr, type: SqlType | None = None) -> Expr:
    """A nested value, or an item of `type`, in a form whose bytes are equal exactly when the values are."""
    if (type or value.type).holds(Family.FLOAT, Family.INTERVAL):
        return call(_canonical, [value, TRUE], BLOB)
    return value


def orderable(value: Expr) -> Expr:
    """`value`, for a function that picks by `kind_of`'s order. In a nested one, -0.0 would precede 0.0."""
    has_floats = value.type.is_nested and value.type.holds(Family.FLOAT)
    return call(_canonical, [value, FALSE], value.type) if has_floats else value


@helper
def _finished(space: U8, tag: int, length: int, present: bool) -> Text:
    space[0] = choose(present, tag, NULL_TAG)
    return make_text(space, choose(present, length, 1))


@helper
def _digits(number: int) -> int:
    magnitude = wide(number) ^ wide(number) >> 127
    high = narrow(magnitude >> 64)
    return (choose(high != 0, 135 - leading_zeros(high), 71 - leading_zeros(narrow(magnitude)))) >> 3


@helper
def integer_size(number: int, present: bool) -> int:
    return 1 + _digits(number)


@helper
def write_integer(space: U8, number: int) -> int:
    """Write an integer's item, and return its length."""
    count, rest = _digits(number), wide(number)
    space[0] = choose(rest < 0, ZERO_TAG - 1 - count, ZERO_TAG + count)
    for place in range(count, 0, -1):
        space[place] = narrow(rest)
        rest >>= 8
    return 1 + count


@native(size=integer_size)
def _integer_item(space: U8, number: int, present: bool) -> Text:
    length = write_integer(space, number)
    return _finished(space, space[0], length, present)


@native(size=Space(FLOAT_ITEM_BYTES))
def _float_item(space: U8, number: float, present: bool) -> Text:
    bits = choose(number != number, NAN_BITS, float_bits(float(number)))
    I64(space + 1)[0] = swap_bytes(bits ^ (bits >> 63 | SIGN))
    return _finished(space, FLOAT_TAG, FLOAT_ITEM_BYTES, present)


@native(size=Space(INTERVAL_ITEM_BYTES))
def _interval_item(space: U8, interval: int, present: bool) -> Text:
    length, words = interval_key(interval), I64(space + 1)
    words[0], words[1] = swap_bytes(narrow(length >> 64) ^ SIGN), swap_bytes(narrow(length))
    words[2] = swap_bytes(narrow(interval))
    return _finished(space, INTERVAL_TAG, INTERVAL_ITEM_BYTES, present)


_ENCODERS = {Family.FLOAT: _float_item, Family.INTERVAL: _interval_item}


@helper
def text_item_size(text: Text, present: bool) -> int:
    size = len(text) + 2
    for position in range(len(text)):
        size += text.data[position] <= ESCAPE
    return size


@helper
def write_escaped(space: U8, end: int, byte: int) -> int:
    """Writes one byte of a text item at `end`, and returns the new end."""
    space[end] = ESCAPE
    end += byte <= ESCAPE
    space[end] = byte + (byte <= ESCAPE)
    return end + 1


@helper
def write_text(space: U8, end: int, text: Text) -> int:
    """Writes an item at `end`, and returns the new end."""
    space[end] = TEXT_TAG
    end += 1
    for position in range(len(text)):
        end = write_escaped(space, end, text.data[position])
    space[end] = END_TAG
    return end + 1


@native(size=text_item_size)
def _text_item(space: U8, text: Text, present: bool) -> Text:
    return _finished(space, TEXT_TAG, write_text(space, 0, text), present)


@native(size=Space(2, per_byte=1))
def _nested_item(space: U8, value: Text, present: bool) -> Text:
    copy_bytes(space + 1, value.data, len(value))
    space[len(value) + 1] = END_TAG
    return _finished(space, NESTED_TAG, len(value) + 2, present)


@native(size=Space(per_byte=1))
def _canonical(space: U8, value: Text, intervals: bool) -> Text:
    """Copy a nested value with each -0.0 as 0.0. With `intervals`, each of those keeps only its length."""
    copy_bytes(space, value.data, len(value))
    start = 0
    while start < len(value):
        end, words = token_end(value, start), I64(space + start + 1)
        if space[start] == FLOAT_TAG and end - start == FLOAT_ITEM_BYTES and words[0] == swap_bytes(~SIGN):
            words[0] = swap_bytes(SIGN)
        elif intervals and space[start] == INTERVAL_TAG and end - start == INTERVAL_ITEM_BYTES:
            words[2] = 0
        start = end
    return make_text(space, len(value))


def sort_key(item: Expr, type: SqlType, descending: Expr = FALSE, nulls_first: Expr = FALSE) -> Expr:
    """Bytes that order an item of `type`. None is a prefix of another, so keys can be joined."""
    key = canonical(item, type)
    return (
        key if descending == nulls_first == FALSE else call(_directed, [key, descending, nulls_first], BLOB)
    )


@native(size=Space(1, per_byte=1))
def _directed(space: U8, item: Text, descending: bool, nulls_first: bool) -> Text:
    if not is_present(item):
        space[0] = choose(nulls_first, END_TAG, NULL_TAG)
        return make_text(space, 1)
    for position in range(len(item)):
        space[position] = item.data[position] ^ choose(descending, 0xFF, 0)
    return make_text(space, len(item))
