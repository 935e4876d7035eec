"""How users' functions and methods are called. Each driver is both translated and run, so the two agree.

A driver takes its subject and a tuple of inputs, and returns a tuple of outputs. An aggregate's state goes in
and comes out as its fields, so a row that gives up has changed nothing.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

from pelton.planner.types import SqlType

Values = tuple[Any, ...]
Driver = Callable[[Any, Values], Values]


class Slot(NamedTuple):
    """An input or an output. NULL passes as None only where it `is_optional`."""

    type: SqlType
    is_optional: bool = False


class StateClass(NamedTuple):
    kind: Any
    names: tuple[str, ...]


def call(function: Any, arguments: Values) -> Values:
    return (spread(function, arguments),)


def update(states: StateClass, inputs: Values) -> Values:
    state = state_of(states, inputs)
    spread(state.update, inputs[len(states.names) :])
    return fields_of(states, state)


def merge(states: StateClass, inputs: Values) -> Values:
    state = state_of(states, inputs)
    state.merge(state_of(states, inputs[len(states.names) :]))
    return fields_of(states, state)


def finalize(states: StateClass, inputs: Values) -> Values:
    return (state_of(states, inputs).finalize(),)


# The translator has rules for these three.


def spread(function: Any, arguments: Values) -> Any:
    return function(*arguments)


def state_of(states: StateClass, inputs: Values) -> Any:
    state = object.__new__(states.kind)
    for name, value in zip(states.names, inputs, strict=False):
        setattr(state, name, value)
    return state


def fields_of(states: StateClass, state: Any) -> Values:
    if stray := getattr(state, "__dict__", {}).keys() - set(states.names):
        raise AttributeError(
            f"{min(stray)} is not an annotated field of {states.kind.__name__}, and would be lost"
        )
    return tuple([getattr(state, name) for name in states.names])
