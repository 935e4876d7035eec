"""Matches the columns of several files by name."""

from collections.abc import Iterable, Sequence

from pelton.planner.catalog import Field
from pelton.planner.coercion import Typing, united
from pelton.planner.errors import DataError
from pelton.planner.types import VARCHAR, Family, SqlType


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


def check_same(first_path: str, first: Sequence[Field], path: str, fields: Sequence[Field]) -> None:
    """They may differ in order, and in the case of their names."""
    if fields is first:
        return
    wanted, found = ({(field.name.lower(), field.type) for field in each} for each in (first, fields))
    if wanted != found:
        differing = ", ".join(sorted(f"{name} {type}" for name, type in wanted ^ found))
        raise DataError(
            f'"{first_path}" and "{path}" differ in their columns ({differing}). '
            "Reading them together needs union_by_name"
        )
