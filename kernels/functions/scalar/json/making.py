"""SQL values as JSON."""

from collections.abc import Sequence

from pelton.kernels.compiler.memory import U8, Text
from pelton.kernels.compiler.primitives import copy_bytes, make_text
from pelton.kernels.declarations.scalar import Space, call, macro, native
from pelton.kernels.functions.scalar.casts.scanning import MINUS, ZERO, byte_at
from pelton.kernels.functions.scalar.json.spelling import minified, quoted, spelled_double
from pelton.kernels.functions.scalar.nested.common import ANY, LIST, STRUCT
from pelton.kernels.values.nested import guards
from pelton.kernels.values.nested.building import fields, retyped, unless_null
from pelton.kernels.values.nested.mapping import Element, transformed
from pelton.kernels.values.nested.texts import joined, joined_elements
from pelton.kernels.values.nested.unions import by_member
from pelton.planner.errors import BinderException
from pelton.planner.logical.coercion import cast
from pelton.planner.logical.expressions import Coalesce, Expr, IsNull, Literal, Not
from pelton.planner.types import BOOLEAN, DOUBLE, JSON, NULL, VARCHAR, Family

# A decimal of more digits than this is written exactly, and any other as a double.
_DIGITS_IN_A_DOUBLE = 15


def _text(content: str) -> Literal:
    return Literal(content, JSON)


@macro("to_json json_quote", (ANY,), examples={"to_json({'a': [1, NULL]})": '{"a":[1,null]}'})
def to_json(value: Expr) -> Expr:
    """A value as JSON. A text becomes a string, where a cast to JSON would parse it."""
    type = value.type
    if type is NULL or type is JSON:
        return minified(cast(value, JSON))
    if type.is_union:
        names = [Literal(name, VARCHAR) for name in type.members]
        return by_member(value, lambda tag, member: _enclosed("{}", [_member(names[tag], member)]))
    if type.family is Family.STRUCT:
        labels = [Literal(label, VARCHAR) for label in type.labels or ()]
        pairs = list(map(_member, labels, fields(value)))
        return unless_null(
            value, json_array(*fields(value)) if type.labels is None else _enclosed("{}", pairs)
        )
    if type.is_nested:
        return _sequence(value)
    if type.family is Family.FLOAT or (
        type.family is Family.DECIMAL and type.precision <= _DIGITS_IN_A_DOUBLE
    ):
        return spelled_double(cast(value, DOUBLE))
    text = cast(value, VARCHAR)
    if type.family is Family.DECIMAL and type.precision == type.scale:
        return call(_with_whole_part, [text], JSON)
    return retyped(text, JSON) if type.is_numeric or type is BOOLEAN else quoted(text)


@native(size=Space(1, per_byte=1))
def _with_whole_part(space: U8, fraction: Text) -> Text:
    """Give a fraction its leading zero, so that `-.5` becomes `-0.5`."""
    point = int(byte_at(fraction, 0) == MINUS)
    copy_bytes(space + 1, fraction.data, len(fraction))
    space[0] = MINUS
    space[point] = ZERO
    return make_text(space, len(fraction) + 1)


def _sequence(value: Expr) -> Expr:
    is_map = value.type.family is Family.MAP

    def piece(each: Element) -> Expr:
        return _member(*fields(each.value)) if is_map else _part(each.value)

    return _enclosed("{}" if is_map else "[]", [joined_elements(transformed(value, piece), _text(","), JSON)])


def _part(value: Expr) -> Expr:
    return _text("null") if value.type is NULL else Coalesce((to_json(value), _text("null")))


def _member(key: Expr, value: Expr) -> Expr:
    string = quoted(cast(key, VARCHAR))
    return joined(
        [guards.json_key(Coalesce((string, _text(""))), Not(IsNull(string))), _text(":"), _part(value)]
    )


def _enclosed(brackets: str, parts: Sequence[Expr]) -> Expr:
    between = [piece for part in parts for piece in (_text(","), part)][1:]
    return joined([_text(brackets[0]), *between, _text(brackets[1])], JSON)


@macro("array_to_json", (LIST,), examples={"array_to_json([1])": "[1]"})
def array_to_json(elements: Expr) -> Expr:
    """`to_json` of a list."""
    return to_json(elements)


@macro("row_to_json", (STRUCT,), examples={"row_to_json({'a': 1})": '{"a":1}'})
def row_to_json(struct: Expr) -> Expr:
    """`to_json` of a struct."""
    return to_json(struct)


@macro("json_array", (ANY,), (), examples={"json_array(1, NULL, 'a')": '[1,null,"a"]'}, variadic=True)
def json_array(*values: Expr) -> Expr:
    """An array of the values."""
    return _enclosed("[]", list(map(_part, values)))


@macro("json_object", (ANY,), (), examples={"json_object('a', 1)": '{"a":1}'}, variadic=True)
def json_object(*pairs: Expr) -> Expr:
    """An object of keys and values, given in turn."""
    if len(pairs) % 2 or not all(key.type.is_unicode for key in pairs[::2]):
        raise BinderException("json_object takes a text for each key, and then its value")
    return _enclosed("{}", list(map(_member, pairs[::2], pairs[1::2])))
