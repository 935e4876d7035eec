"""How users' functions and methods are called. Each driver is both translated and run, so the two agree.

A driver takes its subject and a tuple of inputs, and returns a tuple of outputs. A class's state goes in and
comes out as its fields, so a call that gives up has changed nothing. Fields that take time to store are
passed in their stored form (`shapes.py`), once for a whole *run* of rows.
"""

import copy
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

from pelton.kernels.udf.translator.shapes import Row, check_unshared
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
    """An input or an output, which is NULL only where it `is_optional`. A list with a `dtype` is an array."""

    type: SqlType
    is_optional: bool = False
    casting: Casting | None = None
    dtype: Any = None

    @property
    def allows_none(self) -> bool:
        return self.casting.allows_none if self.casting else self.is_optional


class StateClass(NamedTuple):
    """A user's aggregate or window function, the names of its fields, and their shapes.

    `may_share` says whether the fields could hold a container twice. A call has `arguments` and a `result`.
    """

    kind: Any
    names: tuple[str, ...]
    shape: Row
    methods: tuple[str, ...]
    may_share: bool
    arguments: tuple[Slot, ...] = ()
    result: Any = None


def call(function: Any, arguments: Values) -> Values:
    return (function(*arguments),)


def with_arrays(function: Any, dtypes: Values, *arguments: Any) -> Any:
    """Call a function with each list that has a dtype as an array."""
    return function(*_as_arrays(arguments, dtypes))


def _as_arrays(values: Values, dtypes: Values) -> Values:
    import numpy as np

    if not values:
        return ()
    first = values[0] if values[0] is None or dtypes[0] is None else np.array(values[0], dtypes[0])
    return (first, *_as_arrays(values[1:], dtypes[1:]))


def update(states: StateClass, inputs: Values) -> Values:
    state = state_of(states, inputs)
    update_in_place(state, inputs[len(states.names) :])
    return fields_of(states, state)


def merge(states: StateClass, inputs: Values) -> Values:
    state = state_of(states, inputs)
    _check_in_place(state, state.merge(state_of(states, inputs[len(states.names) :])))
    return fields_of(states, state)


def finalize(states: StateClass, inputs: Values) -> Values:
    return (state_of(states, inputs).finalize(),)


def update_run(states: StateClass, inputs: Values) -> Values:
    return (stored(states, updated(states, *inputs), False),)


def merge_run(states: StateClass, inputs: Values) -> Values:
    fields, others = inputs
    state = restored(states, fields)
    for other in others:
        _check_in_place(state, state.merge(restored(states, other)))
    return (stored(states, state, False),)


def finalize_run(states: StateClass, inputs: Values) -> Values:
    return (restored(states, inputs[0]).finalize(),)


def step_run(states: StateClass, inputs: Values) -> Values:
    """The results, and the state if the partition goes on. Where a partition is cut must change nothing."""
    fields, goes_on, rows = inputs
    state = restored(states, fields)
    results = steps(states, state, rows)
    return results, stored(states, state, True) if goes_on else None


def updated(states: StateClass, fields: Values, rows: Iterable[Values]) -> Any:
    state = restored(states, fields)
    for row in called(states, rows):
        update_in_place(state, row)
    return state


def update_in_place(state: Any, row: Values) -> None:
    _check_in_place(state, state.update(*row))


def restored(states: StateClass, fields: Values) -> Any:
    return state_of(states, states.shape.restored(fields))


def stored(states: StateClass, state: Any, is_exact: bool) -> Any:
    values = fields_of(states, state)
    fields = states.shape.stored(values, is_exact)
    if states.may_share:
        check_unshared(states.shape, values, set())
    return fields


def check_fields(states: StateClass, state: Any) -> None:
    if stray := getattr(state, "__dict__", {}).keys() - states.names:
        raise AttributeError(
            f"{min(stray)} is not an annotated field of {states.kind.__name__}, and would be lost. "
            "Annotate it in the class"
        )


def _check_in_place(state: object, returned: object) -> None:
    if type(returned) is type(state) and returned is not state:
        raise TypeError("it returned another state, which would be lost. Change self instead")


def snapshot(result: Any) -> Any:
    """A result as it is now, which a later step may change."""
    kind = type(result)
    if kind in (int, float, str, bool, bytes):
        return result
    if kind in (list, tuple):
        return kind(map(snapshot, result))
    return {key: snapshot(each) for key, each in result.items()} if kind is dict else copy.deepcopy(result)


# The translator has rules for the rest.


def state_of(states: StateClass, inputs: Values) -> Any:
    state = object.__new__(states.kind)
    for name, value in zip(states.names, inputs, strict=False):
        setattr(state, name, value)
    return state


def fields_of(states: StateClass, state: Any) -> Values:
    check_fields(states, state)
    return tuple([getattr(state, name) for name in states.names])


def called(states: StateClass, rows: Iterable[Values]) -> Iterable[Values]:
    """The rows of a run, which have no NULL that would prevent a call."""
    return rows


def steps(states: StateClass, state: Any, rows: Iterable[Values]) -> list[Any]:
    step = state.step
    if states.result.type.is_text:
        return [snapshot(step(*row)) for row in rows]
    return [step(*row) for row in rows]
