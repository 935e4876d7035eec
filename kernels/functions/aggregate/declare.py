"""How an aggregate is declared: a class whose annotations are its state.

Zeroed bytes are the empty state. A `FirstArgument` or `SecondArgument` field is stored as that one is.
`update` sees only rows with no NULL argument. `merge` takes in another state, which may be empty, as if its
rows came later, and leaves it as it was. `finalize` returns (value, present), where a value that isn't
present is NULL, and may be called again after more rows. It is passed the call's
`options`, and calls that differ only in those share one state. A state with a true
`overflowed` field, or a value outside the result type, is an error. A text in a state may point at the
current batch: the table copies it before the batch goes. `growing.py` describes states of varying size.

Saved partial results hold each state's fields under their names. So to change those, or an aggregate's
states, is to change that format.
"""

import importlib
from collections.abc import Callable, Mapping, Sequence
from functools import cache
from typing import Any, TypeVar

from pelton.kernels.compiler.declare import helper
from pelton.kernels.declarations.registry import Registry
from pelton.kernels.declarations.scalar import Declared, Overload, key_of, macro, result_type
from pelton.kernels.functions.aggregate.growing import Growing
from pelton.planner.logical.aggregate_properties import AggregateProperties
from pelton.planner.logical.catalog import Parameter
from pelton.planner.logical.expressions import AggregateCall, Expr
from pelton.planner.types import Raw, SqlType

State = TypeVar("State", bound=type[Any])
FirstArgument = TypeVar("FirstArgument")
SecondArgument = TypeVar("SecondArgument")

AGGREGATES = Registry()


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
        for method in ("update", "anticipate", "merge", "finalize"):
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


def is_growing(call: AggregateCall) -> bool:
    return bool(call.key) and issubclass(state_of(call), Growing)


def is_rearranging(call: AggregateCall) -> bool:
    return is_growing(call) and state_of(call).rearranges


def is_appending(call: AggregateCall) -> bool:
    return is_growing(call) and state_of(call).appends


def ranking_of(call: AggregateCall) -> tuple[Expr, int] | None:
    """For a state that keeps its few best rows: their key, and how many, negated if the greatest are best."""
    ranking: Callable[[AggregateCall], tuple[Expr, int] | None] | None
    ranking = None if call.definition else getattr(state_of(call), "ranking", None)
    return ranking(call) if ranking else None


def aggregate_macro(
    names: str, *overloads: tuple[Parameter, ...], **options: Any
) -> Callable[[Declared], Declared]:
    """Declare an aggregate as a `macro`, whose expression holds one or more calls of states."""
    return macro(names, *overloads, registry=AGGREGATES, **options)
