"""Reading `str` and `bytes`. The registers are the address, the size in bytes, and Python's length.

A `str` is UTF-8, in which the order and the searches of bytes are those of characters. A part of a text is a
text too, but nothing here builds one. What needs Unicode's tables gives up beyond ASCII.
"""

import operator
from typing import Any

from pelton.kernels.compiler import routine as r
from pelton.kernels.compiler.declare import helper
from pelton.kernels.compiler.memory import U8
from pelton.kernels.compiler.primitives import compare_bytes, make_text
from pelton.kernels.compiler.routine import Operand
from pelton.kernels.functions.scalar.texts.characters import first_code_point
from pelton.kernels.functions.scalar.texts.scanning import (
    NOT_FOUND,
    after_characters,
    continues_character,
    count_characters,
    find,
)
from pelton.kernels.udf.translator.builder import Builder
from pelton.kernels.udf.translator.bytecode import COMPARISONS
from pelton.kernels.udf.translator.semantics import prelude
from pelton.kernels.udf.translator.semantics.numbers import integer, is_within, pair
from pelton.kernels.udf.translator.semantics.objects import any_of, checked_index
from pelton.kernels.udf.translator.semantics.rules import (
    ANY,
    INTEGERS,
    LIFTERS,
    Outcome,
    applied,
    delegated,
    lifted,
    rule,
    tested,
)
from pelton.kernels.udf.translator.values import Abstract, Items, Known, UnsupportedError, Value, items_of

TEXTS = (str, bytes)
_ASCII = bytes(range(128))
_MOST_DIGITS = 18
# Every space beyond ASCII starts with one of these bytes.
_SPACE_LEADS = b"\xc2\xe1\xe2\xe3"
_OUT, _IN, _UNSURE = range(3)


def _constant(builder: Builder, text: str | bytes) -> list[Operand]:
    try:
        content = text.encode() if isinstance(text, str) else text
    except UnicodeError:
        raise UnsupportedError("text that is not valid Unicode") from None
    return [builder.address(builder.data.offset(content)), len(content), len(text)]


LIFTERS.update(dict.fromkeys(TEXTS, _constant))


@helper
def _characters(start: int, size: int) -> int:
    return count_characters(U8(start), size)


def text_at(builder: Builder, kind: type, start: Operand, size: Operand) -> Value:
    return Value(kind, start, size, builder.call(_characters, start, size) if kind is str else size)


def _spans(builder: Builder, *texts: Abstract) -> list[Operand]:
    if len({text.type for text in texts}) > 1:
        raise UnsupportedError(f"mixing {' and '.join(text.type.__name__ for text in texts)}")
    return [held for text in texts for held in lifted(builder, text).operands[:2]]


def _methods(names: str) -> list[Any]:
    return [getattr(kind, name) for kind in TEXTS for name in names.split()]


@rule(len, TEXTS)
def _length(builder: Builder, text: Abstract) -> Outcome:
    return Value(int, lifted(builder, text).operands[2])


@rule(bool, TEXTS)
def _truth(builder: Builder, text: Abstract) -> Outcome:
    return applied(builder, bool, Value(int, lifted(builder, text).operands[1]))


@rule(str, str)
def _itself(builder: Builder, text: Abstract) -> Outcome:
    return text


@helper
def order(start: int, size: int, other: int, other_size: int) -> int:
    for position in range(min(size, other_size)):
        if U8(start)[position] != U8(other)[position]:
            return U8(start)[position] - U8(other)[position]
    return size - other_size


@helper
def _are_equal(start: int, size: int, other: int, other_size: int) -> bool:
    return size == other_size and compare_bytes(start, other, other_size) == 0


@rule(list(COMPARISONS.values()), TEXTS, TEXTS)
def _compare(builder: Builder, function: Any, *texts: Abstract) -> Outcome:
    if function in (operator.eq, operator.ne):
        return applied(
            builder, function, Value(bool, builder.call(_are_equal, *_spans(builder, *texts))), Known(True)
        )
    return tested(builder, function, builder.call(order, *_spans(builder, *texts)), 0)


@helper
def _skip(start: int, size: int, characters: int) -> int:
    """The bytes that the first `characters` take."""
    return after_characters(make_text(U8(start), size), 0, characters)


@helper
def _part(start: int, size: int, length: int, first: int, end: int) -> tuple[int, int, int]:
    first, end = min(max(first + length * (first < 0), 0), length), min(end + length * (end < 0), length)
    count = max(end - first, 0)
    if size == length:
        return start + first, count, count
    skipped = _skip(start, size, first)
    return start + skipped, _skip(start + skipped, size - skipped, count), count


@helper
def _byte(start: int, position: int) -> int:
    return U8(start)[position]


@rule(operator.getitem, TEXTS, INTEGERS)
def _character(builder: Builder, text: Abstract, index: Abstract) -> Outcome:
    held = lifted(builder, text).operands
    position = builder.checked(checked_index, integer(builder, index), held[2])
    if text.type is bytes:
        return Value(int, builder.call(_byte, held[0], position))
    start, size, _ = builder.call_all(
        _part, *held, position, builder.apply(operator.add, r.INTEGER, position, 1)
    )
    return Value(str, start, size, 1)


@rule(operator.getitem, TEXTS, slice)
def _slice(builder: Builder, text: Abstract, bounds: Any) -> Outcome:
    given = bounds.items if isinstance(bounds, Items) else [Known(getattr(bounds.value, n)) for n in _BOUNDS]
    if any(step.type is not type(None) for step in given[2:]):
        raise UnsupportedError("a slice with a step")
    held = lifted(builder, text).operands
    first, end = (
        default if bound.type is type(None) else integer(builder, bound)
        for bound, default in zip(given, (0, held[2]), strict=False)
    )
    return Value(text.type, *builder.call_all(_part, *held, first, end))


_BOUNDS = ("start", "stop", "step")


@helper
def _after_first(start: int, size: int) -> tuple[int, int, int]:
    taken = 1 if U8(start)[0] < 0x80 else _skip(start, size, 1)
    return taken, start + taken, size - taken


@rule(prelude.take_first, str)
def _take_first(builder: Builder, text: Abstract) -> Outcome:
    start, size = _spans(builder, text)
    taken, *rest = builder.call_all(_after_first, start, size)
    return pair(Value(str, start, taken, 1), text_at(builder, str, *rest))


@rule(iter, TEXTS, pure=False)
def _iterate(builder: Builder, text: Abstract) -> Outcome:
    return delegated(prelude.characters if text.type is str else prelude.each, text)


@helper
def _code_point(start: int, size: int, length: int) -> tuple[int, bool]:
    point = U8(start)[0] if size == 1 else first_code_point(make_text(U8(start), size))
    return point, length == 1 and size <= 4


@rule(ord, TEXTS)
def _ord(builder: Builder, text: Abstract) -> Outcome:
    return Value(int, builder.checked(_code_point, *lifted(builder, text).operands))


@rule(chr, INTEGERS)
def _chr(builder: Builder, point: Abstract) -> Outcome:
    held = integer(builder, point)
    builder.guard(builder.call(is_within, held, 0, len(_ASCII) - 1))
    return Value(str, builder.apply(operator.add, r.INTEGER, _constant(builder, _ASCII)[0], held), 1, 1)


@helper
def _parsed(start: int, size: int) -> tuple[int, bool]:
    is_negative = size > 1 and U8(start)[0] == 45
    number, is_plain = 0, 0 < size <= _MOST_DIGITS
    for position in range(is_negative, size * is_plain):
        digit = U8(start)[position] - 48
        number, is_plain = 10 * number + (digit & 15), is_plain & (0 <= digit <= 9)
    return -number if is_negative else number, is_plain


@rule(int, TEXTS)
def _int(builder: Builder, text: Abstract) -> Outcome:
    return Value(int, builder.checked(_parsed, *_spans(builder, text)))


@helper
def _find(start: int, size: int, needle: int, needle_size: int) -> int:
    return find(U8(start), 0, size, U8(needle), needle_size) if needle_size else 0


@helper
def _find_last(start: int, size: int, needle: int, needle_size: int) -> int:
    position = size - needle_size
    while position >= 0 and compare_bytes(start + position, needle, needle_size) != 0:
        position -= 1
    return max(position, NOT_FOUND)


@rule(operator.contains, TEXTS, TEXTS)
def _contains(builder: Builder, *texts: Abstract) -> Outcome:
    return tested(builder, operator.ge, builder.call(_find, *_spans(builder, *texts)), 0)


@helper
def _characters_before(start: int, position: int) -> int:
    return position if position < 0 else _characters(start, position)


@rule(_methods("find rfind index rindex"), TEXTS, TEXTS)
def _search(builder: Builder, method: Any, *texts: Abstract) -> Outcome:
    spans = _spans(builder, *texts)
    position = builder.call(_find_last if method.__name__[0] == "r" else _find, *spans)
    if method.__name__.endswith("index"):
        builder.guard(builder.apply(operator.ge, r.BOOLEAN, position, 0))
    return Value(
        int, builder.call(_characters_before, spans[0], position) if texts[0].type is str else position
    )


@helper
def _occurrences(start: int, size: int, needle: int, needle_size: int) -> tuple[int, bool]:
    count = position = 0
    while needle_size:
        position = find(U8(start), position, size, U8(needle), needle_size)
        if position == NOT_FOUND:
            break
        count, position = count + 1, position + needle_size
    return count, needle_size > 0


@rule(_methods("count"), TEXTS, TEXTS)
def _count(builder: Builder, method: Any, *texts: Abstract) -> Outcome:
    return Value(int, builder.checked(_occurrences, *_spans(builder, *texts)))


@helper
def _has_affix(start: int, size: int, affix: int, affix_size: int, is_suffix: bool) -> bool:
    return (
        affix_size <= size and compare_bytes(start + (size - affix_size) * is_suffix, affix, affix_size) == 0
    )


@rule(_methods("startswith endswith"), TEXTS, ANY)
def _starts_or_ends(builder: Builder, method: Any, text: Abstract, affixes: Abstract) -> Outcome:
    is_suffix = method.__name__ == "endswith"
    choices = (items_of(affixes) or []) if affixes.type is tuple else [affixes]
    found = [builder.call(_has_affix, *_spans(builder, text, affix), is_suffix) for affix in choices]
    return any_of(builder, [Value(bool, each) for each in found])


@helper
def _without_affix(start: int, size: int, affix: int, affix_size: int, is_suffix: bool) -> tuple[int, int]:
    removed = affix_size * _has_affix(start, size, affix, affix_size, is_suffix)
    return start + removed * (not is_suffix), size - removed


@rule(_methods("removeprefix removesuffix"), TEXTS, TEXTS)
def _remove(builder: Builder, method: Any, *texts: Abstract) -> Outcome:
    rest = builder.call_all(_without_affix, *_spans(builder, *texts), method.__name__ == "removesuffix")
    return text_at(builder, texts[0].type, *rest)


def _verdicts(builder: Builder, kind: type, test: Any, unsure: Any) -> Operand:
    """A table of what `test` says of each byte. In a `str`, that is only known for ASCII."""
    table = bytes(
        _UNSURE * (byte in unsure)
        if kind is str and byte >= 128
        else test(chr(byte) if kind is str else bytes([byte]))
        for byte in range(256)
    )
    return _constant(builder, table)[0]


@helper
def _stripped(start: int, size: int, verdicts: int, left: bool, right: bool) -> tuple[int, int, bool]:
    data, table, first = U8(start), U8(verdicts), 0
    while left and first < size and table[data[first]] == _IN:
        first += 1
    while right and first < size and table[data[size - 1]] == _IN:
        size -= 1
    last = size - 1
    while last > first and continues_character(data[last]):
        last -= 1
    is_unsure = first < size and (
        (left and table[data[first]] == _UNSURE) or (right and table[data[last]] == _UNSURE)
    )
    return start + first, size - first, not is_unsure


@rule(_methods("strip lstrip rstrip"), TEXTS)
@rule(_methods("strip lstrip rstrip"), TEXTS, TEXTS)
def _strip(builder: Builder, method: Any, text: Abstract, *removed: Any) -> Outcome:
    if any(
        not isinstance(each, Known) or each.type is not text.type or not each.value.isascii()
        for each in removed
    ):
        raise UnsupportedError("stripping other than constant ASCII characters")
    known = [each.value for each in removed]
    verdicts = _verdicts(builder, text.type, lambda c: not c.strip(*known), () if removed else _SPACE_LEADS)
    sides = method.__name__ != "rstrip", method.__name__ != "lstrip"
    return text_at(
        builder, text.type, *builder.checked_all(_stripped, *_spans(builder, text), verdicts, *sides)
    )


@helper
def _tally(start: int, size: int, verdicts: int) -> tuple[int, bool]:
    count, seen = 0, 0
    for position in range(size):
        verdict = U8(verdicts)[U8(start)[position]]
        count, seen = count + verdict, seen | verdict
    return count, seen < _UNSURE


def _passing(builder: Builder, text: Abstract, name: str) -> Value:
    unsure = () if name == "isascii" else range(256)
    verdicts = _verdicts(builder, text.type, getattr(text.type, name), unsure)
    return Value(int, builder.checked(_tally, *_spans(builder, text), verdicts))


@rule([*_methods("isdigit isalpha isalnum isspace isascii"), str.isdecimal, str.isnumeric], TEXTS)
def _are_all(builder: Builder, method: Any, text: Abstract) -> Outcome:
    size = Value(int, _spans(builder, text)[1])
    every = applied(builder, operator.eq, _passing(builder, text, method.__name__), size)
    if method.__name__ == "isascii":
        return every
    return applied(builder, operator.and_, every, applied(builder, bool, size))


@rule(_methods("isupper islower"), TEXTS)
def _has_one_case(builder: Builder, method: Any, text: Abstract) -> Outcome:
    names = method.__name__, "islower" if method.__name__ == "isupper" else "isupper"
    wanted, other = (applied(builder, bool, _passing(builder, text, name)) for name in names)
    return applied(builder, operator.gt, wanted, other)
