"""LIST, ARRAY, STRUCT, TUPLE, UNION and MAP: making these types, and where two of them meet."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import cache
from itertools import repeat

from pelton.planner import types
from pelton.planner.common.keywords import quoted
from pelton.planner.errors import BinderException
from pelton.planner.types import Family, SqlType

MAX_ARRAY_SIZE = 100_000
_MOST_MEMBERS = 255
# The field of a union that holds its tag, by the name that DuckDB writes to Parquet.
_TAG = "element1"


class _NestedType(SqlType):
    def __reduce__(self) -> tuple[object, tuple[object, ...]]:
        if self.is_union:
            return _union, (self.members, self.children[1:])
        return _nested, (self.family, self.children, self.labels, self.size)


def list_of(element: SqlType) -> SqlType:
    return _nested(Family.LIST, (element,), None, 0)


def array_of(element: SqlType, size: int) -> SqlType:
    if not 1 <= size <= MAX_ARRAY_SIZE:
        raise BinderException(f"An array's size must be from 1 to {MAX_ARRAY_SIZE}")
    return _nested(Family.ARRAY, (element,), None, size)


def map_of(key: SqlType, value: SqlType) -> SqlType:
    return _nested(Family.MAP, (key, value), None, 0)


def struct_of(labels: Iterable[str] | None, fields: Iterable[SqlType]) -> SqlType:
    """A STRUCT, or a TUPLE if it has no `labels`.

    >>> struct_of(["a", "order"], [types.DATE, list_of(types.NULL)]), struct_of(None, [types.DATE])
    (STRUCT(a DATE, "order" "NULL"[]), TUPLE(DATE))
    """
    names = None if labels is None else tuple(labels)
    seen: set[str] = set()
    for name in names or ():
        if name.lower() in seen:
            raise BinderException(f'Duplicate struct field name "{name}"')
        seen.add(name.lower())
    return _nested(Family.STRUCT, tuple(fields), names, 0)


def union_of(names: Iterable[str], members: Iterable[SqlType]) -> SqlType:
    """A UNION. Its first child is the tag, which counts the members from 0.

    >>> union_of(["n", "order"], [types.INTEGER, types.VARCHAR])
    UNION(n INTEGER, "order" VARCHAR)
    """
    tags = tuple(names)
    if not 1 <= len(tags) <= _MOST_MEMBERS or len(set(map(str.lower, tags))) < len(tags):
        raise BinderException(f"A UNION has from 1 to {_MOST_MEMBERS} members, whose names all differ")
    return _union(tags, tuple(members))


def members_of(union: SqlType) -> SqlType:
    """The struct of a union's members, without its tag."""
    return struct_of(union.members, union.children[1:])


def element_of(type: SqlType) -> SqlType:
    """What a list, an array or a map is a sequence of. A bare NULL passes for a list of them."""
    if type.family is Family.MAP:
        return struct_of(("key", "value"), type.children)
    return type if type is types.NULL else type.children[0]


def part_types(type: SqlType) -> Iterator[SqlType]:
    """The type of each item of a nested value in turn."""
    return iter(type.children) if type.family is Family.STRUCT else repeat(element_of(type))


def position_of(label: str, struct: SqlType) -> int | None:
    """Where a field is, from 0. Case is ignored."""
    return next((at for at, own in enumerate(struct.labels or ()) if own.lower() == label.lower()), None)


def merged(
    one: SqlType, other: SqlType, meet: Callable[[SqlType, SqlType], SqlType | None]
) -> SqlType | None:
    """The type that holds two nested ones, given where their parts `meet`. Structs pool their fields."""
    if one.family is not other.family and not (one.is_list and other.is_list):
        return None
    if one.is_union or other.is_union:
        pooled = merged(members_of(one), members_of(other), meet) if one.is_union and other.is_union else None
        return pooled and union_of(pooled.labels or (), pooled.children)
    labels, ours, theirs = one.labels, one.children, other.children
    if labels is not None and other.labels is not None:
        added = [label for label in other.labels if position_of(label, one) is None]
        labels, ours = (*labels, *added), ours + (types.NULL,) * len(added)
        places = [position_of(label, other) for label in labels]
        theirs = tuple(types.NULL if place is None else other.children[place] for place in places)
    children = tuple(filter(None, map(meet, ours, theirs)))
    if not len(children) == len(ours) == len(theirs):
        return None
    size = max(one.size, other.size)
    return _nested(Family.ARRAY if size else one.family, children, labels or other.labels, size)


@cache
def _union(names: tuple[str, ...], members: tuple[SqlType, ...]) -> SqlType:
    struct = struct_of(names, members)
    name = "UNION" + struct.name.removeprefix("STRUCT")
    if struct.family is Family.UNSUPPORTED:
        return types.unsupported(name)
    return replace(
        struct, name=name, children=(types.UTINYINT, *members), labels=(_TAG, *names), members=names
    )


@cache
def _nested(
    family: Family, children: tuple[SqlType, ...], labels: tuple[str, ...] | None, size: int
) -> SqlType:
    parts = ['"NULL"' if child is types.NULL else child.name for child in children]
    if family in (Family.LIST, Family.ARRAY):
        name = f"{parts[0]}[{size or ''}]"
    else:
        if labels:
            parts = [f"{quoted(label)} {part}" for label, part in zip(labels, parts, strict=True)]
        name = "TUPLE" if family is Family.STRUCT and labels is None else family.name
        name += f"({', '.join(parts)})" if parts else ""
    if any(child.family is Family.UNSUPPORTED for child in children):
        return types.unsupported(name)
    storage, width = types.BLOB.storage, types.BLOB.width
    return _NestedType(name, family, storage, width, children=children, labels=labels, size=size)
