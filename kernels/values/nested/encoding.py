"""Values as items. An item is held in a BLOB, and is never SQL's NULL."""

from dataclasses import replace

from pelton.kernels.compiler.declare import helper
from pelton.kernels.compiler.memory import I64, U8, Text
from pelton.kernels.compiler.primitives import (
    choose,
    copy_bytes,
    float_bits,
    make_text,
    narrow,
    swap_bytes,
)
from pelton.kernels.declarations.scalar import Space, call, native
from pelton.kernels.vectors.comparing import NAN_BITS
from pelton.kernels.vectors.items import (
    FLOAT_ITEM_BYTES,
    INTERVAL_ITEM_BYTES,
    SIGN,
    integer_size,
    is_present,
    text_item_size,
    token_end,
    write_integer,
    write_interval,
    write_nested,
    write_text,
)
from pelton.planner.logical.expressions import FALSE, TRUE, Case, Expr, IsNull, Literal
from pelton.planner.types import (
    BLOB,
    END_TAG,
    FLOAT_TAG,
    INTERVAL_TAG,
    NULL,
    NULL_TAG,
    ZERO_TAG,
    Family,
    SqlType,
    items,
)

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
    return replace(made, function=replace(made.function, strict=False, encodes=True))


def has_twins(type: SqlType) -> bool:
    """Whether two nested values can be equal though their bytes differ."""
    return type.is_nested and type.holds(Family.FLOAT, Family.INTERVAL)


def canonical(value: Expr, type: SqlType | None = None, *, intervals: Expr = TRUE) -> Expr:
    """A nested value, or an item of `type`, in a form whose bytes are equal exactly when the values are.

    Without `intervals`, those keep their months and days, and so can be read back but may have twins.
    """
    if (type or value.type).holds(Family.FLOAT, Family.INTERVAL):
        made = call(canonical_bytes, [value, intervals], BLOB)
        return replace(made, function=replace(made.function, encodes=True))
    return value


def orderable(value: Expr) -> Expr:
    """`value`, for a function that picks by `kind_of`'s order. In a nested one, -0.0 would precede 0.0."""
    has_floats = value.type.is_nested and value.type.holds(Family.FLOAT)
    return call(canonical_bytes, [value, FALSE], value.type) if has_floats else value


@helper
def _finished(space: U8, length: int, present: bool) -> Text:
    space[0] = choose(present, space[0], NULL_TAG)
    return make_text(space, choose(present, length, 1))


@native(size=Space(17))
def _integer_item(space: U8, number: int, present: bool) -> Text:
    if present and narrow(number) == number:  # Whole words, since reading back single bytes would stall.
        count = integer_size(number, present) - 1
        tag = choose(number < 0, ZERO_TAG - 1 - count, ZERO_TAG + count)
        digits = choose(count > 0, swap_bytes(narrow(number) << (64 - 8 * count & 63)), 0)
        I64(space)[0], I64(space)[1] = tag | digits << 8, digits >> 56
        return make_text(space, 1 + count)
    return _finished(space, write_integer(space, number), present)


@native(size=Space(16))
def _float_item(space: U8, number: float, present: bool) -> Text:
    bits = choose(number != number, NAN_BITS, float_bits(float(number)))
    digits = swap_bytes(bits ^ (bits >> 63 | SIGN))
    I64(space)[0], I64(space)[1] = choose(present, FLOAT_TAG, NULL_TAG) | digits << 8, digits >> 56
    return make_text(space, choose(present, FLOAT_ITEM_BYTES, 1))


@native(size=Space(INTERVAL_ITEM_BYTES))
def _interval_item(space: U8, interval: int, present: bool) -> Text:
    return _finished(space, write_interval(space, interval), present)


_ENCODERS = {Family.FLOAT: _float_item, Family.INTERVAL: _interval_item}


@native(size=text_item_size)
def _text_item(space: U8, text: Text, present: bool) -> Text:
    return _finished(space, write_text(space, 0, text), present)


@native(size=Space(2, per_byte=1))
def _nested_item(space: U8, value: Text, present: bool) -> Text:
    return _finished(space, write_nested(space, value), present)


@native(size=Space(per_byte=1))
def canonical_bytes(space: U8, value: Text, intervals: bool) -> Text:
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
