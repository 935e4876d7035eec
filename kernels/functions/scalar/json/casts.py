"""Casts to and from JSON, and the functions that give JSON a structure."""

from pelton.kernels.declarations.scalar import call, macro
from pelton.kernels.functions.scalar.json import parts
from pelton.kernels.functions.scalar.json.extracting import as_json, json_keys
from pelton.kernels.functions.scalar.json.making import to_json
from pelton.kernels.functions.scalar.json.paths import Step, followed
from pelton.kernels.functions.scalar.json.spelling import is_whole, minified, unquoted
from pelton.kernels.functions.scalar.json.validating import validated
from pelton.kernels.functions.scalar.nested.common import ANY, constant_text, number
from pelton.kernels.functions.scalar.nested.maps import checked
from pelton.kernels.functions.scalar.nested.parts import list_extract
from pelton.kernels.functions.scalar.nested.searching import has_all
from pelton.kernels.values.nested import guards
from pelton.kernels.values.nested.building import fields, packed, retyped, unless_null
from pelton.kernels.values.nested.mapping import Element, transformed
from pelton.planner.common.frozen import frozen
from pelton.planner.errors import ProgrammingError
from pelton.planner.logical.expressions import TRUE, Case, Cast, Expr, IsNull, Literal, Not, conjunction
from pelton.planner.types import BOOLEAN, DOUBLE, JSON, VARCHAR, Family, SqlType
from pelton.planner.types.nested_types import element_of, list_of, struct_of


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
        return Case(((parts.is_kind(value, "NULL"), Literal(None, type)),), self._present(value, type))

    def _present(self, value: Expr, type: SqlType) -> Expr:
        if type is JSON:
            return minified(value)
        if type.labels is not None:
            return self._struct(value, type)
        if not type.is_nested:
            return self._scalar(value, type)
        is_map = type.family is Family.MAP
        value = self._shaped(value, parts.is_kind(value, "OBJECT" if is_map else "ARRAY"))
        if is_map:
            entries = retyped(transformed(parts.members(value), lambda each: self._entry(each, type)), type)
            return checked(entries, lenient=self.lenient)
        elements = parts.elements(value)
        if type.family is Family.STRUCT:
            found = [list_extract(elements, number(at + 1)) for at in range(len(type.children))]
            return unless_null(elements, packed(list(map(self.read, found, type.children)), type))
        element = element_of(type)
        values = transformed(elements, lambda each: self.read(each.value, element))
        return Cast(values, type, self.lenient)

    def _shaped(self, value: Expr, fits: Expr) -> Expr:
        return guards.json_shape(value, fits, lenient=self.lenient)

    def _entry(self, each: Element, type: SqlType) -> Expr:
        (key, value), (key_type, value_type) = fields(each.value), type.children
        pair = [Cast(unquoted(key), key_type, self.lenient), self.read(value, value_type)]
        return packed(pair, element_of(type))

    def _struct(self, value: Expr, type: SqlType) -> Expr:
        labels = type.labels or ()
        found = [followed(value, [Step(label)]) for label in labels]
        known = packed([Literal(label, VARCHAR) for label in labels], list_of(VARCHAR))
        needs = [
            parts.is_kind(value, "OBJECT"),
            *[Not(IsNull(each)) for each in found if self.needs_all_keys],
        ]
        needs += [has_all(known, json_keys(value))] if self.refuses_other_keys else []
        whole = self._shaped(value, TRUE if self.lenient else conjunction(needs))
        return unless_null(whole, packed(list(map(self.read, found, type.children)), type))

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
            (call(is_whole, [value], BOOLEAN), Cast(text, DOUBLE, self.lenient) if type is BOOLEAN else text),
        ]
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
    raise ProgrammingError("A JSON structure holds only names of types, objects, and arrays of one element")


def _transformed(value: Expr, structure: Expr, *, lenient: bool) -> Expr:
    import json

    try:
        type = _described(json.loads(constant_text(structure, "A JSON structure")))
    except ValueError as error:
        raise ProgrammingError(f"The JSON structure is malformed: {error}") from None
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
