"""The fields of an aggregate's state, built-in or a user's, in memory and in saved partial results."""

import inspect
from functools import cache
from typing import Any, NamedTuple, TypeVar

from pelton.kernels.compiler.memory import POINTERS, Fields, lay_out
from pelton.kernels.functions.aggregate.declare import SecondArgument, state_of
from pelton.kernels.udf.python.classes import FusedAggregate, LoggedAggregate
from pelton.planner import types
from pelton.planner.logical.expressions import AggregateCall
from pelton.planner.types import SqlType

_FIELD_TYPES = {t.storage: t for t in (types.BOOLEAN, types.BIGINT, types.HUGEINT, types.DOUBLE, types.BLOB)}


class StoredField(NamedTuple):
    name: str
    type: SqlType
    offset: int


def fields_of(call: AggregateCall) -> tuple[Fields, int]:
    """The state's fields and size, which depend only on the aggregate and its SQL types."""
    if isinstance(call.definition, FusedAggregate):
        return call.definition.layout
    return _fields(state_of(call), tuple([argument.type.storage for argument in call.arguments]))


def stored_fields(call: AggregateCall) -> list[StoredField]:
    """The fields that make up the state outside a table."""
    fields = fields_of(call)[0]
    if isinstance(call.definition, FusedAggregate):
        return [StoredField(*own, at) for own, (*_, at) in zip(call.definition.stored, fields, strict=True)]
    if isinstance(call.definition, LoggedAggregate):  # These are made from its log, and lie nowhere.
        return [StoredField(*own, 0) for own in call.definition.stored]
    followed = _followed(state_of(call))
    return [
        StoredField(
            name, call.arguments[followed[name]].type if name in followed else _FIELD_TYPES[s.__name__], at
        )
        for name, s, at in fields
        if name != "capacity"
    ]


@cache
def _fields(state: type, storages: tuple[str, ...]) -> tuple[Fields, int]:
    followed = {name: POINTERS[storages[at]] for name, at in _followed(state).items()}
    return lay_out(_annotations(state) | followed)


def _followed(state: type) -> dict[str, int]:
    """The position of the argument that each field is stored as."""
    return {
        name: int(a is SecondArgument) for name, a in _annotations(state).items() if isinstance(a, TypeVar)
    }


@cache
def _annotations(state: type) -> dict[str, Any]:
    found = [
        pair for ancestor in reversed(state.__mro__) for pair in inspect.get_annotations(ancestor).items()
    ]
    return {name: annotation for name, annotation in found if "ClassVar" not in str(annotation)}
