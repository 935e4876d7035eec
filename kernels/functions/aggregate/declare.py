"""How an aggregate is declared: a class whose annotations are its state.

Zeroed bytes are the empty state. A `FirstArgument` or `SecondArgument` field is stored as that one is.
`update` sees only rows with no NULL argument. `merge` takes in another state, which may be empty, as if its
rows came later, and leaves it as it was. `finalize` returns (value, present), where a value that isn't
present is NULL, and may be called again after more rows. A state with a true
`overflowed` field, or a value outside the result type, is an error. A text in a state may point at the
current batch: the table copies it before the batch goes. `growing.py` describes states of varying size.

Saved partial results hold each state's fields under their names. So to change those, or an aggregate's
states, is to change that format.
"""

import importlib
import inspect
from collections.abc import Callable, Mapping, Sequence
from functools import cache
from typing import Any, NamedTuple, TypeVar

from pelton.kernels.compiler.declare import helper
from pelton.kernels.compiler.memory import POINTERS, Fields, lay_out
from pelton.kernels.declare import Overload, key_of, result_type
from pelton.kernels.functions.aggregate.growing import Growing
from pelton.kernels.registry import Registry
from pelton.kernels.udf.python.definitions import AggregateFunction
from pelton.planner import types
from pelton.planner.logical.aggregate_properties import AggregateProperties
from pelton.planner.logical.expressions import AggregateCall, Expr
from pelton.planner.types import Raw, SqlType

State = TypeVar("State", bound=type[Any])
FirstArgument = TypeVar("FirstArgument")
SecondArgument = TypeVar("SecondArgument")

AGGREGATES = Registry()

_FIELD_TYPES = {t.storage: t for t in (types.BOOLEAN, types.BIGINT, types.HUGEINT, types.DOUBLE, types.BLOB)}


class StoredField(NamedTuple):
    name: str
    type: SqlType
    offset: int


def aggregate(
    names: str = "",
    *overloads: Overload,
    examples: Mapping[str, object] | None = None,
    empty: Raw = None,
    optional: tuple[int, ...] = (),
    **properties: Any,
) -> Callable[[State], State]:
    """Declare a state. `empty` is what `finalize` gives for no rows. With no `names`, it is for macros.

    The arguments at the `optional` positions may be NULL: `update` is told last whether each is present.
    The `properties` are fields of AggregateProperties, which every call of the state carries to the planner.
    """

    def declare(state: State) -> State:
        def builder(result: SqlType | Callable[..., SqlType]) -> Callable[..., Expr]:
            name = names.split()[0]
            return lambda *arguments: aggregate_call(name, state, arguments, result_type(result, arguments))

        state.empty, state.optional, state.properties = empty, optional, AggregateProperties(**properties)
        for method in ("update", "merge", "finalize"):
            if method in vars(state):
                helper(vars(state)[method])
        if names:
            builders = [(parameters, builder(result)) for parameters, result in overloads]
            AGGREGATES.add(names, builders, state, examples or {})
        return state

    return declare


def aggregate_call(name: str, state: Any, arguments: Sequence[Expr], type: SqlType) -> AggregateCall:
    return AggregateCall(name, key_of(state), tuple(arguments), type, state.empty, state.properties)


def state_of(call: AggregateCall) -> Any:
    return _state(call.key)


@cache
def _state(key: str) -> Any:
    module, _, name = key.partition(":")
    return getattr(importlib.import_module(module), name)


def fields_of(call: AggregateCall) -> tuple[Fields, int]:
    """The state's fields and size, which depend only on the aggregate and its SQL types."""
    if isinstance(call.definition, AggregateFunction):
        return call.definition.layout
    return _fields(state_of(call), tuple([argument.type.storage for argument in call.arguments]))


def is_growing(call: AggregateCall) -> bool:
    return not call.definition and issubclass(state_of(call), Growing)


def is_rearranging(call: AggregateCall) -> bool:
    return is_growing(call) and state_of(call).rearranges


def stored_fields(call: AggregateCall) -> list[StoredField]:
    """The fields that make up the state outside a table."""
    fields = fields_of(call)[0]
    if isinstance(call.definition, AggregateFunction):
        return [StoredField(*own, at) for own, (*_, at) in zip(call.definition.stored, fields, strict=True)]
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
