"""The methods of `str` and `bytes` that replace parts of a text, or pad it."""

import itertools
import struct
from types import NoneType
from typing import Any

from pelton.kernels.compiler import routine as r
from pelton.kernels.compiler.routine import Operand
from pelton.kernels.udf.runtime.code_pages import LAST_POINT
from pelton.kernels.udf.runtime.texts import building, editing
from pelton.kernels.udf.translator.builder import Builder, Data
from pelton.kernels.udf.translator.semantics.forms import DICT
from pelton.kernels.udf.translator.semantics.numbers import integer, is_within
from pelton.kernels.udf.translator.semantics.rules import (
    INTEGERS,
    Outcome,
    constant,
    give_up,
    lifted,
    rule,
    stand_in,
)
from pelton.kernels.udf.translator.semantics.texts import (
    ALIKE,
    bounds_or,
    built,
    point_of,
    spans,
    text_method,
    utf_8,
)
from pelton.kernels.udf.translator.values import (
    Abstract,
    Entries,
    Known,
    RaisesError,
    UnsupportedError,
    Value,
)

_SIDES = {"ljust": building.LEFT, "rjust": building.RIGHT, "center": building.CENTER}


@text_method("replace", ALIKE, ALIKE, INTEGERS, optional=1)
def _replace(builder: Builder, method: Any, *arguments: Abstract) -> Outcome:
    texts, kind, count = arguments[:3], arguments[0].type, bounds_or(builder, arguments[3:], [-1])
    return built(builder, kind, editing.replaced, *spans(builder, *texts), *count, kind is str)


def padded(
    builder: Builder, text: Abstract, width: Operand, fill: Abstract, side: int, head: Operand = 0
) -> Value:
    """A text that is filled out to a width. `head` bytes of it stay in front of the filling."""
    held = lifted(builder, text).operands
    span = builder.checked_all(building.padded, *held, width, *spans(builder, fill), side, head)
    return Value(text.type, *span, builder.apply(max, r.INTEGER, held[2], width))


def _ascii(kind: type, text: str) -> Known:
    return Known(text if kind is str else text.encode())


@text_method(" ".join(_SIDES), INTEGERS, ALIKE, optional=1)
def _justify(builder: Builder, method: Any, text: Abstract, width: Abstract, *given: Abstract) -> Outcome:
    fill = given[0] if given else _ascii(text.type, " ")
    if not isinstance(fill, Known) or len(fill.value) != 1:
        point_of(builder, fill)
    return padded(builder, text, integer(builder, width), fill, _SIDES[method.__name__])


@text_method("zfill", INTEGERS)
def _fill_with_zeros(builder: Builder, method: Any, text: Abstract, width: Abstract) -> Outcome:
    head = builder.call(building.sign_size, *spans(builder, text), False)
    return padded(builder, text, integer(builder, width), _ascii(text.type, "0"), building.RIGHT, head)


@text_method("expandtabs", INTEGERS, optional=1)
def _expand_tabs(builder: Builder, method: Any, text: Abstract, *given: Abstract) -> Outcome:
    (stop,) = bounds_or(builder, given, [8])
    builder.guard(builder.call(is_within, stop, -(2**31), 2**31 - 1))
    return built(builder, text.type, editing.expanded, *spans(builder, text), stop, text.type is str)


@rule(str.maketrans, dict)
def _make_table(builder: Builder, mapping: Abstract) -> Outcome:
    try:
        return Known(builder.data.once(_made_table, constant(mapping, "a table")))
    except (TypeError, ValueError):
        raise RaisesError from None


def _made_table(data: Data, mapping: dict[Any, Any]) -> dict[int, Any]:
    return str.maketrans(mapping)


@stand_in(str.maketrans, (DICT, Entries))
def _table_of_dict(mapping: dict[Any, Any]) -> dict[int, Any]:
    return {
        key if type(key) is int else ord(key) if type(key) is str and len(key) == 1 else give_up(): value
        for key, value in mapping.items()
    }


@stand_in(str.maketrans, str, str)
@stand_in(str.maketrans, str, str, str)
def _table_of_texts(old: str, new: str, removed: str = "") -> dict[int, int | None]:
    if len(old) != len(new):
        raise ValueError
    table: dict[int, int | None] = {ord(one): ord(other) for one, other in zip(old, new, strict=False)}
    for character in removed:
        table[ord(character)] = None
    return table


@rule(bytes.maketrans, bytes, bytes)
def _table_of_bytes(builder: Builder, *texts: Abstract) -> Outcome:
    return Known(bytes.maketrans(*(constant(text, "a table") for text in texts)))


def _table(data: Data, replacements: dict[int, bytes]) -> int:
    """The offset of a `Translations` record."""
    points, texts = zip(*sorted(replacements.items()), strict=True)
    bounds_at = editing.Translations.size + 8 * len(points)
    bounds = itertools.accumulate(map(len, texts), initial=bounds_at + 4 * (len(points) + 1))
    header = len(points), editing.Translations.size, bounds_at, max(1, *map(len, texts))
    layout = f"{len(header) + len(points)}q{len(points) + 1}I"
    return data.offset(struct.pack(layout, *header, *points, *bounds) + b"".join(texts))


def _table_of_mapping(data: Data, mapping: dict[Any, Any]) -> int:
    for key, value in mapping.items():
        is_character = type(value) is int and 0 <= value <= LAST_POINT
        if type(key) not in (int, str) or not (is_character or type(value) in (str, NoneType)):
            raise UnsupportedError("translate with a table of other than code points, texts and None")
    points = {*range(editing.LISTED_POINTS), *(k for k in mapping if type(k) is int and 0 <= k <= LAST_POINT)}
    return _table(data, {point: utf_8(chr(point).translate(mapping)) for point in points})


@rule(str.translate, str, dict)
def _translate(builder: Builder, text: Abstract, table: Abstract) -> Outcome:
    offset = builder.data.once(_table_of_mapping, constant(table, "a table"))
    return built(builder, str, editing.translated, *spans(builder, text), builder.address(offset), True)


@stand_in(str.translate, str, (DICT, Entries))
def _translate_by_looking_up(text: str, table: dict[int, Any]) -> str:
    changes = (table.get(ord(character), character) for character in text)
    return "".join(_replacement(change) for change in changes if change is not None)


def _replacement(change: Any) -> Any:
    return chr(change) if type(change) is int and 0 <= change <= LAST_POINT else change


@rule(bytes.translate, bytes, (bytes, NoneType))
@rule(bytes.translate, bytes, (bytes, NoneType), bytes)
def _translate_bytes(builder: Builder, text: Abstract, *tables: Abstract) -> Outcome:
    known = [constant(table, "a table") for table in tables]
    if known[0] is not None and len(known[0]) != editing.LISTED_POINTS:
        raise RaisesError(ValueError)
    replacements = {byte: bytes([byte]).translate(*known) for byte in range(editing.LISTED_POINTS)}
    table = builder.address(_table(builder.data, replacements))
    return built(builder, bytes, editing.translated, *spans(builder, text), table, False)
