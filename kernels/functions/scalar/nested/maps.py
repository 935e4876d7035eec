"""Making maps, and looking into them."""

from pelton.kernels.declarations.scalar import macro
from pelton.kernels.functions.scalar.nested.common import (
    ANY,
    LIST,
    MAP,
    alike,
    as_list,
    equal,
    meeting,
    number,
)
from pelton.kernels.functions.scalar.nested.lists import list_reverse, list_zip
from pelton.kernels.functions.scalar.nested.ordering import distinct_by
from pelton.kernels.functions.scalar.nested.searching import is_found, lacks_nulls, list_contains, position_in
from pelton.kernels.functions.scalar.nested.structs import struct_pack
from pelton.kernels.values.nested import guards
from pelton.kernels.values.nested.building import item_at, joined, length, or_empty, retyped, unless_null
from pelton.kernels.values.nested.decoding import decoded
from pelton.kernels.values.nested.encoding import canonical, encoded
from pelton.kernels.values.nested.mapping import Element, flat_map
from pelton.planner.errors import ProgrammingError
from pelton.planner.logical.coercion import Typing, cast, typing
from pelton.planner.logical.expressions import Case, Expr, IsNull, Labelled, Literal, conjunction
from pelton.planner.types import NULL, UBIGINT, Family
from pelton.planner.types.nested_types import element_of, list_of, map_of

_EMPTY = Literal(b"", map_of(NULL, NULL))


def _as_map(value: Expr) -> Expr:
    return Literal(None, _EMPTY.type) if value.type is NULL else value


def key_item(entry: Element) -> Expr:
    return item_at(entry.value, number(1))


def _with_distinct_keys(entries: Expr) -> Expr:
    return distinct_by(entries, lambda entry: canonical(key_item(entry), entries.type.children[0]))


def checked(entries: Expr, *, lenient: bool = False) -> Expr:
    """The map, with a check that fails if any of its keys is NULL or repeats."""
    present = guards.present_keys(entries, lacks_nulls(map_keys(entries)), lenient=lenient)
    return guards.unique_keys(
        present, equal(length(_with_distinct_keys(present)), length(entries)), lenient=lenient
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
    if entry.family is not Family.STRUCT or len(entry.children) != 2:
        raise ProgrammingError(
            f"map_from_entries takes a list of structs with two fields, not {entries.type}"
        )
    return checked(retyped(present, map_of(*entry.children)))


@macro("map_entries", (MAP,), examples={"map_entries(MAP {'a': 1})": [{"key": "a", "value": 1}]})
def map_entries(entries: Expr) -> Expr:
    """A list of structs, each of a key and a value."""
    return retyped(entries, list_of(element_of(_as_map(entries).type)))


def _side(entries: Expr, position: int) -> Expr:
    entries = _as_map(entries)
    type = list_of(entries.type.children[position])
    return flat_map(entries, lambda entry: item_at(entry.value, number(position + 1)), type)


@macro("map_keys", (MAP,), examples={"map_keys(MAP {'a': 1})": ["a"]})
def map_keys(entries: Expr) -> Expr:
    """The keys, as a list."""
    return _side(entries, 0)


@macro("map_values", (MAP,), examples={"map_values(MAP {'a': 1})": [1]})
def map_values(entries: Expr) -> Expr:
    """The values, as a list."""
    return _side(entries, 1)


@macro("cardinality", (MAP,), examples={"cardinality(MAP {'a': 1})": 1})
def cardinality(entries: Expr) -> Expr:
    """The number of entries."""
    return length(entries, UBIGINT)


def _value_item(entries: Expr, key: Expr) -> Expr:
    """The item of a key's value in a map, or NULL if the map lacks the key."""
    entries = _as_map(entries)
    key_type, value_type = entries.type.children
    common = meeting([Typing(key_type), typing(key)])
    position = position_in(
        cast(entries, map_of(common, value_type)), encoded(cast(key, common)), common, of_key=True
    )
    return item_at(decoded(item_at(entries, position), element_of(entries.type)), number(2))


@macro("map_extract_value", (MAP, ANY), examples={"MAP {'a': 1}['a']": 1})
def map_extract_value(entries: Expr, key: Expr) -> Expr:
    """A key's value, or NULL if the map lacks it. Also written `map[key]`."""
    return decoded(_value_item(entries, key), _as_map(entries).type.children[1])


@macro("map_extract element_at", (MAP, ANY), examples={"map_extract(MAP {'a': 1}, 'b')": []})
def map_extract(entries: Expr, key: Expr) -> Expr:
    """A list of a key's value, which is empty if the map lacks it."""
    type = list_of(_as_map(entries).type.children[1])
    return unless_null(entries, retyped(or_empty(_value_item(entries, key)), type))


@macro("map_contains contains", (MAP, ANY), examples={"map_contains(MAP {'a': 1}, 'a')": True})
def map_contains(entries: Expr, key: Expr) -> Expr:
    """Whether the map has a key. Also written `key IN map`."""
    return is_found(entries, key, _value_item(entries, key))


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
    every = joined([or_empty(each) for each in maps], type)
    backwards = list_reverse(every)

    def latest(entry: Element) -> Expr:
        return item_at(backwards, position_in(backwards, key_item(entry), type.children[0], of_key=True))

    all_null = conjunction(IsNull(each) for each in maps)
    return Case(((all_null, Literal(None, type)),), flat_map(_with_distinct_keys(every), latest, type))
