"""Users' aggregates and window functions as one run of a query has them."""

from collections.abc import Mapping, Sequence
from typing import Any, cast

from pelton.kernels.compiler.memory import POINTERS, Fields, lay_out
from pelton.kernels.udf.python.definitions import Located, Manner, Procedure, ScalarFunction, described
from pelton.kernels.udf.python.whereabouts import Whereabouts
from pelton.kernels.udf.translator import drivers
from pelton.kernels.udf.translator.drivers import Driver, Slot, StateClass
from pelton.kernels.udf.translator.shapes import AnyDecimal, Record, Scalar, Shape
from pelton.planner.logical.values import printable
from pelton.planner.types import BLOB, BOOLEAN, SqlType, items
from pelton.planner.types.nested_types import list_of, struct_of

SEEN_FIELD = "seen"

Slots = tuple[Sequence[Slot], Slot]
# A method's driver, its inputs that are states, its other inputs, and its outputs.
_Method = tuple[Driver, Sequence[Slot], Sequence[Slot], Sequence[Slot]]


class _OfClass(Located):
    """`initial` is the state that it starts with, as a raw value of `state_type`.

    `arguments` are the inputs of one row, `row_type` is their tuple, and `result` is the call's.
    """

    is_remote = False
    noun: str

    def __init__(
        self, name: str, whereabouts: Whereabouts, initial: bytes, slots: Slots, manner: Manner
    ) -> None:
        self.name, self.whereabouts, self.subject = name, whereabouts, whereabouts.shipment
        states = _states_of(whereabouts)
        self.initial, self.state_type = initial, states.shape.type
        self.arguments, self.result = slots
        self.row_type = struct_of(None, [slot.type for slot in self.arguments])
        methods = self._methods()
        self._names = list(methods)
        self.procedures = [
            Procedure(
                f'{method}() of the {self.noun} "{printable(name)}"',
                driver,
                whereabouts,
                ([*own, *others], outputs),
                manner,
                refusal=_refusal(states.shape),
                state_fields=len(own),
            )
            for method, (driver, own, others, outputs) in methods.items()
        ]

    def _methods(self) -> Mapping[str, _Method]:
        raise NotImplementedError

    @property
    def is_compiled(self) -> bool:
        return all(each.translation and not each.translation.missed for each in self.procedures)

    @property
    def nanoseconds(self) -> float:
        return self.procedures[0].nanoseconds

    @property
    def is_unbounded(self) -> bool:
        return self.procedures[0].is_unbounded

    @property
    def description(self) -> str:
        pairs = list(zip(self._names, self.procedures, strict=True))
        reasons = [f"for {name}(), {procedure.refusal}" for name, procedure in pairs if procedure.refusal]
        missed = [
            each.translation.missed for _, each in pairs if each.translation and each.translation.missed
        ]
        if missed and not reasons:
            return (
                f"compiled, but for runs that come to {missed[0]}; {printable(self.whereabouts.description)}"
            )
        return described("; ".join(reasons), self.whereabouts)


def _states_of(whereabouts: Whereabouts) -> StateClass:
    return cast(StateClass, whereabouts.shipment.value)


def _refusal(shape: Shape) -> str:
    for part in shape.walk():
        if isinstance(part, AnyDecimal | Record):
            return f"it has a {part.kind.__name__} field"
    return ""


class WindowFunction(_OfClass):
    """A run's results come as a list, in which a nested one is its bytes."""

    noun = "window function"

    def _methods(self) -> Mapping[str, _Method]:
        inputs = [Slot(self.state_type), Slot(BOOLEAN)], [Slot(list_of(self.row_type))]
        results = list_of(BLOB if self.result.type.is_nested else self.result.type)
        outputs = [Slot(results), Slot(self.state_type, is_optional=True)]
        return {"step": (drivers.step_run, *inputs, outputs)}


class UserAggregate(_OfClass):
    """`stored` has the names and the types of the columns in which a partial result keeps its states."""

    noun = "aggregate"

    def __init__(
        self, name: str, whereabouts: Whereabouts, initial: bytes, slots: Slots, manner: Manner
    ) -> None:
        super().__init__(name, whereabouts, initial, slots, manner)
        self.update, self.merge, self.finalize = self.procedures
        states = _states_of(whereabouts)
        self.stored = [*map(_column, states.names, states.shape.parts), ("has rows", BOOLEAN)]


def _column(name: str, shape: Shape) -> tuple[str, SqlType]:
    """No field of the user's can have a name with a space. A nested value is kept as its bytes."""
    if shape.type.is_nested:
        return f"{name} as {shape.type}", BLOB
    return name + " as text" * any(isinstance(part, AnyDecimal) for part in shape.walk()), shape.type


class FusedAggregate(UserAggregate):
    """One whose fields lie in its group's row, where generated kernels change them a row at a time."""

    def __init__(
        self, name: str, whereabouts: Whereabouts, initial: bytes, slots: Slots, manner: Manner
    ) -> None:
        super().__init__(name, whereabouts, initial, slots, manner)
        self.initial_fields = [raw for raw, _ in items.parts_of(initial, self.state_type)]
        # The user's own names for the fields stay out of generated code.
        self.field_names = [f"field{number}" for number in range(len(self.initial_fields))]
        storages = [POINTERS[type.storage] for type in self.state_type.children]
        self.layout: tuple[Fields, int] = lay_out(
            dict(zip(self.field_names, storages, strict=True)) | {SEEN_FIELD: bool}
        )

    def _methods(self) -> Mapping[str, _Method]:
        fields = list(map(Slot, self.state_type.children))
        return {
            "update": (drivers.update, fields, self.arguments, fields),
            "merge": (drivers.merge, fields * 2, [], fields),
            "finalize": (drivers.finalize, fields, [], [self.result]),
        }


class LoggedAggregate(UserAggregate):
    """One whose group's row has a log of rows and states, which are taken in a run at a time.

    One that is serial can't put off its calls, and keeps its states as `live` objects instead.
    """

    def __init__(
        self, name: str, whereabouts: Whereabouts, initial: bytes, slots: Slots, manner: Manner
    ) -> None:
        super().__init__(name, whereabouts, initial, slots, manner)
        self.live: list[Any] = []

    def _methods(self) -> Mapping[str, _Method]:
        state = [Slot(self.state_type)]
        return {
            "update": (drivers.update_run, state, [Slot(list_of(self.row_type))], state),
            "merge": (drivers.merge_run, state, [Slot(list_of(self.state_type))], state),
            "finalize": (drivers.finalize_run, state, [], [self.result]),
        }


def aggregate_of(
    name: str, whereabouts: Whereabouts, initial: bytes, slots: Slots, manner: Manner
) -> UserAggregate:
    """Choose the fused form where no call would have to copy a text or a container for each row."""
    shape = _states_of(whereabouts).shape
    is_flat = not any(slot.type.is_nested for slot in (*slots[0], slots[1]))
    if is_flat and all(isinstance(part, Scalar) for part in shape.parts):
        fused = FusedAggregate(name, whereabouts, initial, slots, manner)
        has_text = any(part.type.is_text for part in shape.parts)
        translations = [procedure.translation for procedure in fused.procedures]
        if not any(each.needs_application if each else has_text for each in translations):
            return fused
    return LoggedAggregate(name, whereabouts, initial, slots, manner)


UserDefinition = ScalarFunction | UserAggregate | WindowFunction
