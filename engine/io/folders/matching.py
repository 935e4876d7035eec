"""Matches the columns of several files by name.

With `union_by_name`, a column has whatever type the files' own meet in, and is NULL where a file lacks it.
Without, files must agree in the columns that are read, so far that no value is changed or made up.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple

from pelton.planner.errors import DataError, InvalidDataError
from pelton.planner.logical.coercion import Typing, ordered, united
from pelton.planner.logical.tables import Field, FieldPath
from pelton.planner.types import DOUBLE, NULL, VARCHAR, Family, SqlType, nested_types


class Alike(NamedTuple):
    """Files that have the same `fields`, by their `numbers`."""

    fields: Sequence[Field]
    numbers: list[int]


class Holder(NamedTuple):
    """A file with values in a column, which it has as `field`."""

    number: int
    field: Field


# Whether the file of this number holds nothing but NULLs at this position.
IsBlank = Callable[[int, int], bool]


def union_of(schemas: Iterable[Sequence[Field]]) -> list[Field]:
    """Every column, in order of first appearance, in a type that holds each file's values."""
    columns: dict[str, Field] = {}
    for fields in dict.fromkeys(map(tuple, schemas)):
        for field in fields:
            known = columns.setdefault(field.name.lower(), field)
            columns[field.name.lower()] = Field(known.name, widened(known.type, field.type))
    return list(columns.values())


def widened(one: SqlType, other: SqlType) -> SqlType:
    if one is other or one.family is Family.UNSUPPORTED:
        return one
    return other if other.family is Family.UNSUPPORTED else united(Typing(one), Typing(other)) or VARCHAR


def common_fields(read: Sequence[Alike], others: Sequence[Alike], is_blank: IsBlank) -> list[Field]:
    """Every column of the files that are `read`. The `others` widen its type too, where they fit it."""
    found: dict[str, list[Field]] = {}
    for files in read:
        for field in files.fields:
            found.setdefault(field.name.lower(), []).append(field)
    types = {name: {field.type for field in fields} for name, fields in found.items()}
    for files in others:
        for field in files.fields:
            types.get(field.name.lower(), set()).add(field.type)
    common = []
    for name, fields in found.items():
        type = fields[0].type
        if len(types[name]) > 1:
            held = [
                _in_order(each.field.type for each in holders(name, files, is_blank))
                for files in (read, others)
            ]
            type = _widest([*held[0], *held[1]] or _in_order(types[name]))
        nullable = len(fields) < len(read) or any(field.nullable for field in fields)
        common.append(Field(fields[0].name, type, nullable))
    return common


def holders(name: str, groups: Iterable[Alike], is_blank: IsBlank) -> Iterator[Holder]:
    """The first file of each group that has values in the column."""
    for fields, numbers in groups:
        for position, field in enumerate(fields):
            if field.name.lower() == name.lower() and field.type is not NULL:
                filled = next((number for number in numbers if not is_blank(number, position)), None)
                if filled is not None:
                    yield Holder(filled, field)


def lossless(one: SqlType, other: SqlType) -> SqlType | None:
    """The type for the values of both. Each converts exactly or fails, but see `can_round`."""
    if one is other or other is NULL:
        return one
    if one is NULL:
        return other
    families = {one.family, other.family}
    if one.bounds and other.bounds:
        return ordered(Typing(one), Typing(other))
    if families <= {Family.INTEGER, Family.FLOAT}:
        return DOUBLE  # pandas writes integers as doubles in a file where one is missing.
    if len(families) > 1:
        return None
    if one.ticks_per_second:
        return max(one, other, key=lambda type: type.ticks_per_second)
    ours, theirs = ({label.lower() for label in type.labels or ()} for type in (one, other))
    is_same_shape = one.is_nested and ours == theirs and one.size == other.size
    return nested_types.merged(one, other, lossless) if is_same_shape else None


def field_in(struct: SqlType, labels: Sequence[str]) -> tuple[SqlType, FieldPath] | None:
    """Follow labels through a file's structs to a type and its path there, or None if the file lacks it."""
    path = []
    for label in labels:
        if (position := nested_types.position_of(label, struct)) is None:
            return None
        struct = struct.children[position]
        path.append(position)
    return struct, tuple(path)


def has_structs_of(stored: SqlType, wanted: SqlType) -> bool:
    """Whether each struct in a table's type, outside lists, is a struct in a file's, or missing from it."""
    if wanted.family is not Family.STRUCT or stored is NULL:
        return True
    if not (wanted.labels and stored.labels):
        return False
    pairs = zip(wanted.labels, wanted.children, strict=True)
    return all(has_structs_of(own[0], type) for label, type in pairs if (own := field_in(stored, [label])))


def can_round(stored: SqlType, wanted: SqlType) -> bool:
    """Whether a cast between them may turn an integer into another number, so that it must be checked."""
    return stored.holds(Family.INTEGER) and wanted.holds(Family.FLOAT)


def disagreement(name: str, *files: tuple[str, SqlType | None]) -> DataError:
    """Return the error for two files, each given as its path and the column's type unless it lacks it."""
    (path, one), (other_path, other) = files
    return InvalidDataError(
        f'"{path}" and "{other_path}" differ in the column "{name}", which is {one or "missing"} in the '
        f"first and {other or 'missing'} in the second. Reading it from both needs union_by_name"
    )


def _in_order(types: Iterable[SqlType]) -> list[SqlType]:
    """Sort types regardless of the files' order. Text is late, since the fewest expressions take it."""
    return sorted(types, key=lambda type: (type.family is Family.UNSUPPORTED, type.is_text, type.name))


def _widest(types: Sequence[SqlType]) -> SqlType:
    """Widen over the types in turn. One that doesn't fit is left out, and fails if its file is read."""
    common = NULL
    for type in types:
        common = lossless(common, type) or common
    return common
