"""The functions that look into JSON. A path with a wildcard, or a list of paths, gives a list."""

from collections.abc import Callable, Sequence

from pelton.kernels.declarations.scalar import macro
from pelton.kernels.functions.scalar.json import children, parts
from pelton.kernels.functions.scalar.json.following import at_packed_path, element_at, followed
from pelton.kernels.functions.scalar.json.paths import Every, Step, packed_path, steps_of
from pelton.kernels.functions.scalar.json.spelling import minified, unquoted
from pelton.kernels.functions.scalar.nested.common import ANY, equal, number
from pelton.kernels.functions.scalar.nested.lists import flatten, list_value
from pelton.kernels.functions.scalar.nested.maps import map_values
from pelton.kernels.functions.scalar.nested.parts import pop_front
from pelton.kernels.values.nested.building import field, or_empty, retyped, unless_null
from pelton.kernels.values.nested.mapping import transformed
from pelton.planner.errors import BinderException
from pelton.planner.logical.coercion import cast
from pelton.planner.logical.expressions import Case, Expr, IsNull, Literal, Not
from pelton.planner.types import BIGINT, JSON, NULL, VARCHAR, Family

_ROOT = Literal("$", VARCHAR)
_WITH_OR_WITHOUT_PATH = (ANY,), (ANY, ANY)
_EXPANSIONS: dict[Step | Every, Callable[[Expr], Expr]] = {
    Every.ELEMENT: children.elements,
    Every.MEMBER: lambda value: map_values(children.members(value)),
    Every.DESCENDANT: lambda value: pop_front(children.values_within(value)),
    Every.VALUE_WITHIN: children.values_within,
}
_ORDER = """'{"id": 7, "items": [{"sku": "a"}, {"sku": "b"}]}'"""


def as_json(value: Expr) -> Expr:
    if not (value.type.is_unicode or value.type.is_nested or value.type is NULL):
        raise BinderException(f"A JSON function takes JSON or text, not {value.type}: add an explicit cast")
    return cast(value, JSON)


def _at_path(json: Expr, path: Expr, read: Callable[[Expr], Expr]) -> Expr:
    """Apply `read` to each value that `path` finds, or to NULL where there is none."""
    json = as_json(json)
    if path.type.is_list:
        return unless_null(json, transformed(path, lambda each: _at_path(json, each.value, read)))
    if path.type.family is Family.INTEGER:
        found = element_at(json, cast(path, BIGINT))
    elif not isinstance(path, Literal) or not isinstance(path.value, str):
        found = at_packed_path(json, packed_path(cast(path, VARCHAR)))
    else:
        steps = steps_of(path.value)
        if any(isinstance(step, Every) for step in steps):
            return unless_null(json, _all_found(json, steps, read))
        found = followed(json, [step for step in steps if isinstance(step, Step)])
    return read(found)


def _all_found(json: Expr, steps: Sequence[Step | Every], read: Callable[[Expr], Expr]) -> Expr:
    """A list of what `read` makes of each match."""
    plain = next((at for at, step in enumerate(steps) if isinstance(step, Every)), len(steps))
    found = followed(json, [step for step in steps[:plain] if isinstance(step, Step)])
    if plain == len(steps):
        return or_empty(unless_null(found, list_value(read(found))))
    matches = _EXPANSIONS[steps[plain]](found)
    return or_empty(
        flatten(transformed(matches, lambda each: _all_found(each.value, steps[plain + 1 :], read)))
    )


@macro(
    "json_extract json_extract_path",
    (ANY, ANY),
    examples={f"{_ORDER} -> '$.items[0]'": '{"sku":"a"}', f"json_extract({_ORDER}, '/items/1/sku')": '"b"'},
)
def json_extract(json: Expr, path: Expr) -> Expr:
    """The JSON at a path, at a key or at an index from 0, or NULL. Also written `json -> path`."""
    return _at_path(json, path, minified)


@macro(
    "json_extract_string json_extract_path_text ->>",
    (ANY, ANY),
    examples={f"{_ORDER} ->> '$.items[*].sku'": ["a", "b"]},
)
def json_extract_string(json: Expr, path: Expr) -> Expr:
    """`json_extract` as text: a string has no quotes, and `null` is NULL."""
    return _at_path(json, path, parts.as_text)


@macro("json_value", (ANY, ANY), examples={f"json_value({_ORDER}, 'items')": None})
def json_value(json: Expr, path: Expr) -> Expr:
    """`json_extract`, but NULL for an array, an object or `null`."""

    def scalar(value: Expr) -> Expr:
        lacking = parts.is_kind(value, "NULL", "ARRAY", "OBJECT"), Literal(None, VARCHAR)
        return Case((lacking,), retyped(minified(value), VARCHAR))

    return _at_path(json, path, scalar)


@macro("json_exists", (ANY, ANY), examples={f"json_exists({_ORDER}, 'id')": True})
def json_exists(json: Expr, path: Expr) -> Expr:
    """Whether there is a value at a path."""
    return unless_null(json, unless_null(path, _at_path(json, path, lambda value: Not(IsNull(value)))))


@macro("json_type", *_WITH_OR_WITHOUT_PATH, examples={f"json_type({_ORDER}, 'id')": "UBIGINT"})
def json_type(json: Expr, path: Expr = _ROOT) -> Expr:
    """One of OBJECT, ARRAY, VARCHAR, UBIGINT, BIGINT, DOUBLE, BOOLEAN and NULL."""

    def name(value: Expr) -> Expr:
        names = [
            (equal(parts.kind(value), number(at)), Literal(each, VARCHAR))
            for at, each in enumerate(parts.KINDS)
        ]
        return Case(tuple(names), Literal(None, VARCHAR))

    return _at_path(json, path, name)


@macro("json_keys", *_WITH_OR_WITHOUT_PATH, examples={f"json_keys({_ORDER})": ["id", "items"]})
def json_keys(json: Expr, path: Expr = _ROOT) -> Expr:
    """An object's keys. Any other value has none."""

    def keys(value: Expr) -> Expr:
        return transformed(children.members(value), lambda each: unquoted(field(each.value, 0)))

    return _at_path(json, path, keys)


@macro("json_array_length", *_WITH_OR_WITHOUT_PATH, examples={f"json_array_length({_ORDER}, 'items')": 2})
def json_array_length(json: Expr, path: Expr = _ROOT) -> Expr:
    """An array's number of elements, or 0 for any other value."""
    return _at_path(json, path, children.array_length)


@macro("json", (ANY,), examples={"json('[1, 2.50]')": "[1,2.5]"})
def minify(json: Expr) -> Expr:
    """The same JSON without blanks."""
    return minified(as_json(json))
