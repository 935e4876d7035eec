"""ENUMs to and from their texts, and the functions that list them."""

import struct
from functools import cache
from itertools import accumulate

from pelton.kernels.compiler.declare import helper
from pelton.kernels.compiler.memory import U32, Text
from pelton.kernels.compiler.primitives import make_text
from pelton.kernels.declarations.scalar import call, macro, native
from pelton.kernels.functions.scalar.constants import integer
from pelton.kernels.functions.scalar.nested.parts import list_slice
from pelton.kernels.vectors.comparing import text_order, texts_equal
from pelton.planner.errors import BinderException
from pelton.planner.logical.catalog import Wildcard
from pelton.planner.logical.expressions import Cast, Coalesce, Expr, Literal
from pelton.planner.types import BIGINT, BLOB, NULL, VARCHAR, Family, SqlType
from pelton.planner.types.enums import code_type
from pelton.planner.types.items import item
from pelton.planner.types.nested_types import list_of

_ANY = Wildcard.ANY
_SIZES = "ENUM('small', 'medium', 'large')"


def enum_cast(value: Expr, target: SqlType, *, lenient: bool) -> Expr | None:
    """Cast an ENUM, which goes to any type by its text and comes only from text. None for other casts."""
    if value.type.family is Family.ENUM:
        return Cast(call(_member, [value, *_table(value.type)], VARCHAR), target, lenient)
    return call(_code, [value, *_table(target)], target, lenient=lenient) if value.type is VARCHAR else None


@cache
def _table(type: SqlType) -> tuple[Literal, Literal]:
    """Where each member starts and the last ends, the codes in order of text, and the texts; and a count."""
    texts = [member.encode() for member in type.members]
    starts = accumulate(map(len, texts), initial=U32.width * (2 * len(texts) + 1))
    words = [*starts, *sorted(range(len(texts)), key=texts.__getitem__)]
    return Literal(struct.pack(f"{len(words)}I", *words) + b"".join(texts), BLOB), integer(len(texts))


@helper
def _text_at(table: Text, code: int) -> Text:
    starts = U32(table.data)
    return make_text(table.data + starts[code], starts[code + 1] - starts[code])


@native()
def _member(code: int, table: Text, count: int) -> Text:
    return _text_at(table, code) if code < count else table


@native(fails="Could not convert {0} to {type}")
def _code(text: Text, table: Text, count: int) -> tuple[int, bool]:
    if count == 0:
        return 0, False
    codes, low = U32(table.data) + (count + 1), 0
    while count > 1:
        half = count >> 1
        low += half * (text_order(_text_at(table, codes[low + half]), text) <= 0)
        count -= half
    return codes[low], texts_equal(_text_at(table, codes[low]), text)


@native()
def _same(code: int) -> int:
    return code


def _members(value: Expr) -> tuple[str, ...]:
    if value.type.family is not Family.ENUM:
        raise BinderException(f"An ENUM is needed, not {value.type}")
    return value.type.members


@macro("enum_code", (_ANY,), examples={f"enum_code('large'::{_SIZES})": 2})
def enum_code(value: Expr) -> Expr:
    """A value's place in its ENUM, from 0."""
    return call(_same, [value], code_type(len(_members(value))))


@macro("enum_first", (_ANY,), examples={f"enum_first(NULL::{_SIZES})": "small"})
def enum_first(value: Expr) -> Expr:
    """The first text of the argument's type."""
    return Literal(next(iter(_members(value)), None), VARCHAR)


@macro("enum_last", (_ANY,), examples={f"enum_last(NULL::{_SIZES})": "large"})
def enum_last(value: Expr) -> Expr:
    """The last text of the argument's type."""
    return Literal(next(reversed(_members(value)), None), VARCHAR)


@macro("enum_range", (_ANY,), examples={f"enum_range(NULL::{_SIZES})": ["small", "medium", "large"]})
def enum_range(value: Expr) -> Expr:
    """All the texts of the argument's type."""
    return Literal(b"".join(item(member, VARCHAR) for member in _members(value)), list_of(VARCHAR))


@macro(
    "enum_range_boundary",
    (_ANY, _ANY),
    examples={f"enum_range_boundary(NULL, 'medium'::{_SIZES})": ["small", "medium"]},
)
def enum_range_boundary(first: Expr, last: Expr) -> Expr:
    """The texts from one value to another. A NULL leaves that end open."""
    typed = last if first.type is NULL else first
    if last.type not in (typed.type, NULL):
        raise BinderException("enum_range_boundary takes two values of one ENUM")

    def position(end: Expr, otherwise: int) -> Expr:
        return Coalesce((call(_position, [Cast(end, typed.type)], BIGINT), integer(otherwise)))

    return list_slice(enum_range(typed), position(first, 1), position(last, -1))


@native()
def _position(code: int) -> int:
    return code + 1
