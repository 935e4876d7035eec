"""Nested values as text, and lists joined into one."""

from pelton.kernels.compiler.declare import helper
from pelton.kernels.compiler.memory import U8, Text
from pelton.kernels.compiler.primitives import make_text
from pelton.kernels.declarations.scalar import call, macro, native
from pelton.kernels.functions.scalar.casts.scanning import is_space
from pelton.kernels.functions.scalar.nested.common import LIST, equal, number
from pelton.kernels.functions.scalar.nested.searching import is_present
from pelton.kernels.values.nested.building import fields, length, unless_null
from pelton.kernels.values.nested.mapping import Element, kept, transformed
from pelton.kernels.values.nested.texts import joined, joined_elements
from pelton.kernels.values.nested.unions import by_member
from pelton.planner.logical.coercion import cast
from pelton.planner.logical.expressions import Case, Coalesce, Expr, Literal, Not
from pelton.planner.types import JSON, VARCHAR, Family
from pelton.planner.types.nested_types import list_of

APOSTROPHE, QUOTE, BACKSLASH = b"'\"\\"
_SPECIAL = tuple(b"\"'(),:=[\\]{}")
_NULL_WORD = int.from_bytes(b"null", "little")
_LOWER_CASE = 0x20202020


def _text(value: str) -> Literal:
    return Literal(value, VARCHAR)


def as_text(value: Expr) -> Expr:
    type = value.type
    if type.family is Family.STRUCT:
        return unless_null(value, joined(_struct_pieces(value), VARCHAR))
    is_map = type.family is Family.MAP

    def piece(each: Element) -> Expr:
        parts = list(map(_spelled, fields(each.value) if is_map else [each.value]))
        return joined([parts[0], _text("="), parts[1]] if is_map else parts, VARCHAR)

    opener, closer = map(_text, "{}" if is_map else "[]")
    return joined([opener, joined_elements(transformed(value, piece), _text(", "), VARCHAR), closer], VARCHAR)


def _struct_pieces(struct: Expr) -> list[Expr]:
    labels, pieces = struct.type.labels, []
    for at, part in enumerate(fields(struct)):
        label = "'" + labels[at].replace("\\", "\\\\").replace("'", "\\'") + "': " if labels else ""
        pieces += [_text(", " * bool(at) + label), _spelled(part)]
    opener, closer = "{}" if labels is not None else ("(", ",)" if len(pieces) == 2 else ")")
    return [_text(opener), *pieces, _text(closer)]


def _spelled(part: Expr) -> Expr:
    if part.type.is_union:
        return Coalesce((by_member(part, lambda _, member: _spelled(member)), _text("NULL")))
    text = cast(part, VARCHAR)
    is_plain = part.type.is_nested or part.type.is_numeric or part.type is JSON
    return Coalesce((text if is_plain else call(_quoted, [text], VARCHAR), _text("NULL")))


@helper
def spells_null(text: Text) -> bool:
    return len(text) == 4 and text.head >> 32 | _LOWER_CASE == _NULL_WORD


@helper
def _quoted_size(text: Text) -> int:
    """The bytes that a text takes in quotes, or 0 if it needs none to be read rightly."""
    needs_quotes = (
        len(text) == 0 or spells_null(text) or is_space(text.data[0]) or is_space(text.data[len(text) - 1])
    )
    for position in range(len(text)):
        needs_quotes |= text.data[position] in _SPECIAL
    return 2 * len(text) + 2 if needs_quotes else 0


@native(size=_quoted_size)
def _quoted(space: U8, text: Text) -> Text:
    if _quoted_size(text) == 0:
        return text
    space[0], end = APOSTROPHE, 1
    for position in range(len(text)):
        byte = text.data[position]
        space[end] = BACKSLASH
        end += byte in (APOSTROPHE, BACKSLASH)
        space[end] = byte
        end += 1
    space[end] = APOSTROPHE
    return make_text(space, end + 1)


@macro("array_to_string", (LIST, VARCHAR), examples={"array_to_string([1, NULL, 2], '-')": "1-2"})
def array_to_string(elements: Expr, separator: Expr) -> Expr:
    """The elements that aren't NULL as one text, with a separator between them. NULL if all are NULL."""
    present, between = kept(elements, is_present), Coalesce((separator, _text(",")))
    text = joined_elements(cast(present, list_of(VARCHAR)), between, VARCHAR)
    is_empty, has_text = equal(length(elements), number(0)), Not(equal(length(present), number(0)))
    return Case(((is_empty, _text("")), (has_text, text)), Literal(None, VARCHAR))


@macro(
    "array_to_string_comma_default",
    (LIST,),
    (LIST, VARCHAR),
    examples={"array_to_string_comma_default([1, 2])": "1,2"},
)
def with_commas(elements: Expr, separator: Expr | None = None) -> Expr:
    """`array_to_string`, with a comma unless a separator is given."""
    return array_to_string(elements, separator or _text(","))
