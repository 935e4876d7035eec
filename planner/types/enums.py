"""ENUM: texts from a fixed list, stored and ordered by their place in it."""

from collections.abc import Iterable
from functools import cache

from pelton.planner import types
from pelton.planner.errors import BinderException
from pelton.planner.types import Family, SqlType

_CODES = (types.UTINYINT, types.USMALLINT, types.UINTEGER)


class _EnumType(SqlType):
    def __reduce__(self) -> tuple[object, tuple[object, ...]]:
        return _enum, (self.members,)


def enum_of(members: Iterable[str]) -> SqlType:
    """
    >>> enum_of(["low", "it's high"])
    ENUM('low', 'it''s high')
    """
    return _enum(tuple(members))


def code_type(count: int) -> SqlType:
    """The integers that number so many members."""
    return next(type for type in _CODES if type.bounds and count <= type.bounds[1])


@cache
def codes_of(type: SqlType) -> dict[str, int]:
    return {member: code for code, member in enumerate(type.members)}


@cache
def _enum(members: tuple[str, ...]) -> SqlType:
    if len(set(members)) < len(members):
        raise BinderException("An ENUM's values must all differ")
    listed = ", ".join("'" + member.replace("'", "''") + "'" for member in members)
    codes = code_type(len(members))
    return _EnumType(f"ENUM({listed})", Family.ENUM, codes.storage, codes.width, members=members)
