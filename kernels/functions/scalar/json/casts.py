"""Casts to and from JSON, and the functions that give JSON a structure."""

from pelton.kernels.declarations.scalar import call, macro
from pelton.kernels.functions.scalar.json import children, parts
from pelton.kernels.functions.scalar.json.extracting import as_json
from pelton.kernels.functions.scalar.json.following import followed
from pelton.kernels.functions.scalar.json.making import to_json
from pelton.kernels.functions.scalar.json.members import MISSING_KEY, NO_OBJECT, UNKNOWN_KEY
from pelton.kernels.functions.scalar.json.spelling import is_whole, minified, unquoted
from pelton.kernels.functions.scalar.json.validating import validated
from pelton.kernels.functions.scalar.nested.common import ANY, constant_text, equal, number
from pelton.kernels.functions.scalar.nested.maps import checked
from pelton.kernels.values.nested import guards
from pelton.kernels.values.nested.building import (
    element_at,
    fields,
    length,
    packed,
    packed_like,
    retyped,
)
from pelton.kernels.values.nested.mapping import Element, transformed
from pelton.kernels.values.nested.unions import tagged
from pelton.planner.common.frozen import frozen
from pelton.planner.errors import BinderException
from pelton.planner.logical.expressions import And, Case, Cast, Expr, IsNull, Literal, Not
from pelton.planner.types import BOOLEAN, DOUBLE, JSON, VARCHAR, Family, SqlType
from pelton.planner.types.nested_types import element_of, list_of, map_of, struct_of


def json_cast(value: Expr, target: SqlType, *, lenient: bool) -> Expr:
    if target is JSON:
        return validated(value, lenient=lenient) if value.type is VARCHAR else to_json(value)
    if target is VARCHAR:
        return retyped(value, VARCHAR)
    return Reading(lenient, refuses_other_keys=not lenient).read(followed(value, []), target)


@frozen
class Reading:
    """Reads JSON as SQL values. When `lenient`, a part that doesn't fit its type is NULL."""

    lenient: bool
    refuses_other_keys: bool = False
    needs_all_keys: bool = True

    def read(self, value: Expr, type: SqlType) -> Expr:
        if type is VARCHAR:
            return parts.as_text(value)
        if type.is_union:
            return self._union(value, type)
        if type.is_nested:
            return self._nested(self.parts_of(value, type), type)
        present = minified(value) if type is JSON else self._scalar(value, type)
        return Case(((parts.is_kind(value, "NULL"), Literal(None, type)),), present)

    def parts_of(self, value: Expr, type: SqlType) -> Expr:
        """Take a value apart for a nested type, into a struct, a list or a map of JSON."""
        if type.labels is None:
            return children.contents(value, type, lenient=self.lenient)
        refused = NO_OBJECT | UNKNOWN_KEY * self.refuses_other_keys | MISSING_KEY * self.needs_all_keys
        return children.labelled(value, type.labels, 0 if self.lenient else refused)

    def _nested(self, found: Expr, type: SqlType) -> Expr:
        if type.family is Family.MAP:
            entries = retyped(transformed(found, lambda each: self._entry(each, type)), type)
            return checked(entries, lenient=self.lenient)
        if type.is_list:
            return Cast(
                transformed(found, lambda each: self.read(each.value, element_of(type))), type, self.lenient
            )
        places = range(1, len(type.children) + 1)
        values = [element_at(found, number(at)) for at in places] if type.labels is None else fields(found)
        return packed_like(found, list(map(self.read, values, type.children)), type)

    def _union(self, value: Expr, type: SqlType) -> Expr:
        """Read an object whose one key names a member."""
        entries = children.contents(value, map_of(JSON, JSON), lenient=self.lenient)
        key, content = fields(element_at(entries, number(1)))
        is_one = equal(length(entries), number(1))
        branches = [
            (
                And((is_one, equal(unquoted(key), Literal(name, VARCHAR)))),
                tagged(self.read(content, member), tag, type),
            )
            for tag, (name, member) in enumerate(zip(type.members, type.children[1:], strict=True))
        ]
        nothing = Literal(None, type)
        return Case((*branches, (IsNull(self._shaped(value, IsNull(entries))), nothing)), nothing)

    def _shaped(self, value: Expr, fits: Expr) -> Expr:
        return guards.json_shape(value, fits, lenient=self.lenient)

    def _entry(self, each: Element, type: SqlType) -> Expr:
        (key, value), (key_type, value_type) = fields(each.value), type.children
        pair = [Cast(unquoted(key), key_type, self.lenient), self.read(value, value_type)]
        return packed(pair, element_of(type))

    def _scalar(self, value: Expr, type: SqlType) -> Expr:
        if not type.is_numeric and type is not BOOLEAN:
            return Cast(
                parts.as_text(self._shaped(value, Not(parts.is_kind(value, "ARRAY", "OBJECT")))),
                type,
                self.lenient,
            )
        text = retyped(value, VARCHAR)
        ways = [
            (parts.is_kind(value, "VARCHAR"), unquoted(value)),
            (parts.is_kind(value, "BOOLEAN"), Cast(text, BOOLEAN, self.lenient)),
        ]
        if type not in (
            BOOLEAN,
            DOUBLE,
        ):  # On the way through a double, a long whole number would be rounded.
            ways.append((call(is_whole, [value], BOOLEAN), text))
        branches = tuple((test, Cast(way, type, self.lenient)) for test, way in ways)
        return Case(branches, Cast(Cast(text, DOUBLE, self.lenient), type, self.lenient))


def _described(structure: object) -> SqlType:
    from pelton.planner.binder import named_type

    match structure:
        case str():
            return named_type(structure)
        case [element]:
            return list_of(_described(element))
        case dict() if structure:
            return struct_of(structure, map(_described, structure.values()))
    raise BinderException("A JSON structure holds only names of types, objects, and arrays of one element")


def _transformed(value: Expr, structure: Expr, *, lenient: bool) -> Expr:
    import json

    try:
        type = _described(json.loads(constant_text(structure, "A JSON structure")))
    except ValueError as error:
        raise BinderException(f"The JSON structure is malformed: {error}") from None
    return Reading(lenient).read(followed(as_json(value), []), type)


@macro(
    "json_transform from_json",
    (ANY, VARCHAR),
    examples={"""from_json('{"a": "x", "b": 2}', '{"a": "INT", "b": "INT"}')""": {"a": None, "b": 2}},
    constants=(1,),
)
def json_transform(value: Expr, structure: Expr) -> Expr:
    """JSON as the type that a structure describes, with NULL for each part that is missing or doesn't fit."""
    return _transformed(value, structure, lenient=True)


@macro(
    "json_transform_strict from_json_strict",
    (ANY, VARCHAR),
    examples={"""from_json_strict('[1]', '["INT"]')""": [1]},
    constants=(1,),
)
def json_transform_strict(value: Expr, structure: Expr) -> Expr:
    """`json_transform`, for which such a part is an error."""
    return _transformed(value, structure, lenient=False)
