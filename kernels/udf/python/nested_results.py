"""Takes apart what a user's function returns for a list, an array, a struct, a map or a union."""

import numbers
from collections.abc import Mapping
from typing import Any

from pelton.kernels.udf.python import misfits
from pelton.kernels.udf.python.misfits import class_of
from pelton.planner.types import Family, SqlType
from pelton.planner.types.nested_types import part_types


def parts_of(value: Any, type: SqlType, *, casts: bool) -> list[tuple[Any, SqlType]] | None:
    """Return what each item is made from, with its type, or None if the value has another shape."""
    if type.is_union:
        parts = _members(value, type)
    elif isinstance(value, Mapping):
        parts = _entries(value, type) if type.family is Family.MAP else _fields(value, type, casts)
    elif not isinstance(value, list | tuple) and getattr(value, "ndim", 0) < 1:
        parts = None
    else:
        parts, wanted = list(value), type.size or len(type.children)
        if type.family not in (Family.LIST, Family.MAP) and len(parts) != wanted:
            raise misfits.wrong_length(value, type, wanted)
    return None if parts is None else list(zip(parts, part_types(type), strict=False))


def _entries(value: Mapping[Any, Any], type: SqlType) -> list[Any]:
    """A map may come as a list of keys and a list of values, which is how one with nested keys is passed."""
    if value.keys() == {"key", "value"} and all(isinstance(each, list) for each in value.values()):
        are_plain_entries = type.children[1].is_list and not type.children[0].is_nested
        if len(value["key"]) == len(value["value"]) and not are_plain_entries:
            return list(zip(value["key"], value["value"], strict=True))
    return list(value.items())


def _fields(value: Mapping[Any, Any], type: SqlType, casts: bool) -> list[Any] | None:
    if type.labels is None:
        return None
    given, labels = {str(key).lower(): each for key, each in value.items()}, list(map(str.lower, type.labels))
    is_short = casts and len(given) < len(labels)
    if is_short or len(given) < len(value) or not given.keys() <= set(labels):
        raise misfits.wrong_keys(value, type)
    return list(map(given.get, labels))


def _members(value: Any, type: SqlType) -> list[Any] | None:
    """Choose the first member of the value's own class, and give the tag and a value for every member."""
    members = type.children[1:]
    chosen = [at for at, member in enumerate(members) if _is_of(value, member)]
    if not chosen and isinstance(value, numbers.Number):
        chosen = [at for at, member in enumerate(members) if member.is_numeric]
    if not chosen:
        return None
    return [chosen[0], *(value if at == chosen[0] else None for at in range(len(members)))]


def _is_of(value: Any, member: SqlType) -> bool:
    kind = class_of(member)
    if kind is int and isinstance(value, int) and member.bounds:
        return not isinstance(value, bool) and member.bounds[0] <= value <= member.bounds[1]
    return isinstance(value, kind) and (kind.__name__ != "date" or not hasattr(value, "hour"))
