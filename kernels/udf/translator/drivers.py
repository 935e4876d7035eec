"""How users' functions and methods are called. Each driver is both translated and run, so the two agree.

A driver takes its subject and a tuple of inputs, and returns a tuple of outputs. An aggregate's state goes in
and comes out as its fields, so a row that gives up has changed nothing.
"""

from collections.abc import Callable
from decimal import Decimal
from typing import Any, NamedTuple

from pelton.kernels.vectors.vector import Vector
from pelton.planner.types import SqlType

Values = tuple[Any, ...]
Driver = Callable[[Any, Values], Values]


class Casting(NamedTuple):
    """DuckDB's treatment of results: one of another type is cast, and NaN is NULL, so any may be NULL.

    None is an error all the same unless it `allows_none`, as is a failed cast unless it `nulls_misfits`.
    """

    cast: Callable[[Vector, SqlType], Vector]
    allows_none: bool
    nulls_misfits: bool


class Slot(NamedTuple):
    """An input or an output, which is NULL only where it `is_optional`."""

    type: SqlType
    is_optional: bool = False
    casting: Casting | None = None

    @property
    def allows_none(self) -> bool:
        return self.casting.allows_none if self.casting else self.is_optional


class StateClass(NamedTuple):
    """A user's aggregate class. `decimals` names the fields that are kept as text, to lose no digit."""

    kind: Any
    names: tuple[str, ...]
    decimals: tuple[str, ...]


def call(function: Any, arguments: Values) -> Values:
    return (function(*arguments),)


def update(states: StateClass, inputs: Values) -> Values:
    state = state_of(states, inputs)
    _check_in_place(state, state.update(*inputs[len(states.names) :]))
    return fields_of(states, state)


def merge(states: StateClass, inputs: Values) -> Values:
    state = state_of(states, inputs)
    _check_in_place(state, state.merge(state_of(states, inputs[len(states.names) :])))
    return fields_of(states, state)


def finalize(states: StateClass, inputs: Values) -> Values:
    return (state_of(states, inputs).finalize(),)


def _check_in_place(state: object, returned: object) -> None:
    if type(returned) is type(state) and returned is not state:
        raise TypeError("it returned another state, which would be lost. Change self instead")


# The translator has rules for these two.


def state_of(states: StateClass, inputs: Values) -> Any:
    state = object.__new__(states.kind)
    for name, value in zip(states.names, inputs, strict=False):
        setattr(state, name, Decimal(value) if name in states.decimals else value)
    return state


def fields_of(states: StateClass, state: Any) -> Values:
    if stray := getattr(state, "__dict__", {}).keys() - set(states.names):
        raise AttributeError(
            f"{min(stray)} is not an annotated field of {states.kind.__name__}, and would be lost. "
            "Annotate it in the class"
        )
    values = {name: getattr(state, name) for name in states.names}
    return tuple((values | {name: str(Decimal(values[name])) for name in states.decimals}).values())
