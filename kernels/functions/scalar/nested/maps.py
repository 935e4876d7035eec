"""Making maps, and looking into them."""

from pelton.kernels.declarations.scalar import macro
from pelton.kernels.functions.scalar.nested.common import (
    ANY,
    LIST,
    MAP,
    alike,
    as_list,
    equal,
    number,
    with_element,
)
from pelton.kernels.functions.scalar.nested.lists import concatenated, list_zip
from pelton.kernels.functions.scalar.nested.ordering import distinct_by, itself
from pelton.kernels.functions.scalar.nested.parts import list_slice
from pelton.kernels.functions.scalar.nested.searching import lacks_nulls, list_contains, position_in
from pelton.kernels.functions.scalar.nested.structs import struct_pack
from pelton.kernels.values.nested import guards
from pelton.kernels.values.nested.building import (
    element_at,
    field,
    field_of_each,
    length,
    retyped,
    unless_null,
)
from pelton.kernels.values.nested.mapping import Element
from pelton.planner.errors import BinderException
from pelton.planner.logical.coercion import cast
from pelton.planner.logical.expressions import Case, Coalesce, Expr, IsNull, Labelled, Literal, conjunction
from pelton.planner.types import BIGINT, NULL, UBIGINT
from pelton.planner.types.nested_types import element_of, list_of, map_of

_EMPTY = Literal(b"", map_of(NULL, NULL))


def _as_map(value: Expr) -> Expr:
    return Literal(None, _EMPTY.type) if value.type is NULL else value


def _key(entry: Element) -> Expr:
    return field(entry.value, 0)


def checked(entries: Expr, *, lenient: bool = False) -> Expr:
    """The map, with a check that fails if any of its keys is NULL or repeats."""
    present = guards.present_keys(entries, lacks_nulls(map_keys(entries)), lenient=lenient)
    keys = map_keys(present)
    return guards.unique_keys(
        present, equal(length(distinct_by(keys, itself)), length(entries)), lenient=lenient
    )


@macro("map", (), (LIST, LIST), examples={"MAP {'a': 1}": {"a": 1}, "map([1, 2], [3, 4])": {1: 3, 2: 4}})
def make_map(*lists: Expr) -> Expr:
    """A map from a list of keys to a list of values. Keys must be unique, and not NULL."""
    if not lists:
        return _EMPTY
    keys, values = map(as_list, lists)
    keys = guards.equal_lengths(keys, equal(length(keys), length(values)))
    return map_from_entries(unless_null(keys, list_zip(keys, values)))


@macro("map_from_entries", (LIST,), examples={"map_from_entries([('a', 1)])": {"a": 1}})
def map_from_entries(entries: Expr) -> Expr:
    """A map from a list of structs, each of a key and a value."""
    entry = element_of(entries.type)
    if entries.type is NULL:
        return entries
    present = guards.present_keys(entries, lacks_nulls(entries))
    if entry is NULL:
        return retyped(present, _EMPTY.type)
    if not entry.is_struct or len(entry.children) != 2:
        raise BinderException(f"map_from_entries takes a list of structs with two fields, not {entries.type}")
    return checked(retyped(present, map_of(*entry.children)))


@macro("map_entries", (MAP,), examples={"map_entries(MAP {'a': 1})": [{"key": "a", "value": 1}]})
def map_entries(entries: Expr) -> Expr:
    """A list of structs, each of a key and a value."""
    return retyped(entries, list_of(element_of(_as_map(entries).type)))


@macro("map_keys", (MAP,), examples={"map_keys(MAP {'a': 1})": ["a"]})
def map_keys(entries: Expr) -> Expr:
    """The keys, as a list."""
    return field_of_each(_as_map(entries), 0)


@macro("map_values", (MAP,), examples={"map_values(MAP {'a': 1})": [1]})
def map_values(entries: Expr) -> Expr:
    """The values, as a list."""
    return field_of_each(_as_map(entries), 1)


@macro("cardinality", (MAP,), examples={"cardinality(MAP {'a': 1})": 1})
def cardinality(entries: Expr) -> Expr:
    """The number of entries."""
    return length(entries, UBIGINT)


def _position(entries: Expr, key: Expr) -> Expr:
    return position_in(*with_element(map_keys(entries), key))


@macro("map_extract_value", (MAP, ANY), examples={"MAP {'a': 1}['a']": 1})
def map_extract_value(entries: Expr, key: Expr) -> Expr:
    """A key's value, or NULL if the map lacks it. Also written `map[key]`."""
    return element_at(map_values(entries), _position(entries, key))


@macro("map_extract element_at", (MAP, ANY), examples={"map_extract(MAP {'a': 1}, 'b')": []})
def map_extract(entries: Expr, key: Expr) -> Expr:
    """A list of a key's value, which is empty if the map lacks it."""
    position = Coalesce((cast(_position(entries, key), BIGINT), number(0)))
    return list_slice(map_values(entries), position, position)


@macro("map_contains contains", (MAP, ANY), examples={"map_contains(MAP {'a': 1}, 'a')": True})
def map_contains(entries: Expr, key: Expr) -> Expr:
    """Whether the map has a key. Also written `key IN map`."""
    return list_contains(map_keys(entries), key)


@macro("map_contains_value", (MAP, ANY), examples={"map_contains_value(MAP {'a': 1}, 1)": True})
def map_contains_value(entries: Expr, value: Expr) -> Expr:
    """Whether the map has a value."""
    return list_contains(map_values(entries), value)


@macro("map_contains_entry", (MAP, ANY, ANY), examples={"map_contains_entry(MAP {'a': 1}, 'a', 2)": False})
def map_contains_entry(entries: Expr, key: Expr, value: Expr) -> Expr:
    """Whether the map has a key with a value."""
    return list_contains(map_entries(entries), struct_pack(Labelled("key", key), Labelled("value", value)))


@macro(
    "map_concat",
    (MAP, MAP),
    examples={"map_concat(MAP {1: 2}, MAP {1: 3, 4: 5})": {1: 3, 4: 5}},
    variadic=True,
)
def map_concat(*maps: Expr) -> Expr:
    """The entries of the maps that aren't NULL. A key's last value wins."""
    maps = tuple(alike(*maps))
    type = maps[0].type
    if type is NULL:
        return maps[0]
    latest = distinct_by(concatenated(maps), _key, takes_last=True)
    all_null = conjunction(IsNull(each) for each in maps)
    return Case(((all_null, Literal(None, type)),), latest)
