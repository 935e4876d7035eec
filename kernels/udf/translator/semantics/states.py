"""The states of users' aggregates and window functions: to and from their fields, and through runs."""

from collections.abc import Iterable, Iterator
from typing import Any

from pelton.kernels.udf.translator import drivers, shapes
from pelton.kernels.udf.translator.builder import Builder
from pelton.kernels.udf.translator.drivers import Slot, StateClass
from pelton.kernels.udf.translator.semantics import hashing
from pelton.kernels.udf.translator.semantics.forms import DEFAULTDICT, MADE_DICTS, MADE_SEQUENCES, MADE_SETS
from pelton.kernels.udf.translator.semantics.results import encoded
from pelton.kernels.udf.translator.semantics.rules import ANY, Outcome, built_in, give_up, rule, stand_in
from pelton.kernels.udf.translator.values import Abstract, Instance, Known, Value, gathered, items_of

# Each recursion here ends on a constant, and so is unrolled.


@rule(drivers.state_of, StateClass, tuple, pure=False)
def _state(builder: Builder, states: Known, values: Abstract) -> Outcome:
    return Instance(states.value.kind, dict(zip(states.value.names, items_of(values) or [], strict=False)))


@rule(drivers.fields_of, StateClass, ANY, pure=False)
def _fields(builder: Builder, states: Known, state: Instance) -> Outcome:
    return gathered(tuple, [state.fields[name] for name in states.value.names])


@stand_in(drivers.called, StateClass, ANY, pure=False)
def _called(states: StateClass, rows: Iterable[Any]) -> Iterator[Any]:
    """Saying where there is no None spares the user's code a version for each."""
    return (_arguments(states.arguments, row) for row in rows)


def _arguments(slots: tuple[Slot, ...], row: Any) -> tuple[Any, ...]:
    return (*_arguments(slots[:-1], row), _checked(slots[-1], row[len(slots) - 1])) if slots else ()


def _checked(slot: Slot, value: Any) -> Any:
    return give_up() if value is None and not slot.is_optional else value


@stand_in(drivers.steps, StateClass, ANY, ANY, pure=False)
def _steps(states: StateClass, state: Any, rows: Iterable[Any]) -> list[Any]:
    results = []
    for row in _called(states, rows):
        result = _checked(states.result, state.step(*row))
        results.append(encoded(result, states.result) if _is_nested(states.result) else result)
    return results


@built_in(Slot)
def _is_nested(builder: Builder, slot: Known) -> Outcome:
    return Known(slot.value.type.is_nested)


@stand_in(shapes.each_restored, tuple, ANY, pure=False)
def _each_restored(parts: tuple[shapes.Shape, ...], stored: Any) -> tuple[Any, ...]:
    return (*_each_restored(parts[:-1], stored), parts[-1].restored(stored[len(parts) - 1])) if parts else ()


@stand_in(shapes.each_stored, tuple, ANY, bool, pure=False)
def _each_stored(parts: tuple[shapes.Shape, ...], values: Any, is_exact: bool) -> tuple[Any, ...]:
    if not parts:
        return ()
    return *_each_stored(parts[:-1], values, is_exact), parts[-1].stored(values[len(parts) - 1], is_exact)


@rule(shapes.each_alone, ANY, pure=False)
def _each_alone(builder: Builder, values: Abstract) -> Outcome:
    items = items_of(values)
    return None if items is None else gathered(tuple, [gathered(tuple, [item]) for item in items])


rule(shapes.factory_of, DEFAULTDICT, pure=False)(hashing.factory_of)


@rule(shapes.are_alike, ANY, ANY, pure=False)
def _are_alike(builder: Builder, one: Known, other: Known) -> Outcome:
    return Known(shapes.are_alike(one.value, other.value))


@rule(shapes.identity, ANY, pure=False)
def _identity(builder: Builder, container: Abstract) -> Outcome:
    """One that isn't in scratch memory is never changed, and so may as well be two."""
    is_made = container.form in (*MADE_SEQUENCES, *MADE_DICTS, *MADE_SETS)
    return Value(int, vars(container)["operands"][0]) if is_made else Known(0)
