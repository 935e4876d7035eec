"""A user's aggregate as one run of a query has it."""

from collections.abc import Sequence

from pelton.kernels.compiler.memory import POINTERS, Fields, lay_out
from pelton.kernels.udf.python.definitions import Located, Manner, Procedure, ScalarFunction, described
from pelton.kernels.udf.python.whereabouts import Whereabouts
from pelton.kernels.udf.translator import drivers
from pelton.kernels.udf.translator.drivers import Slot, StateClass
from pelton.planner.logical.values import printable
from pelton.planner.types import BOOLEAN, Raw

SEEN_FIELD = "seen"


class AggregateFunction(Located):
    """A user's aggregate. `initial` has the raw values that its fields start with."""

    is_remote = False

    def __init__(
        self,
        name: str,
        states: StateClass,
        fields: Sequence[Slot],
        initial: Sequence[Raw],
        slots: tuple[Sequence[Slot], Slot],
        manner: Manner,
    ) -> None:
        self.name, self.initial = name, initial
        self.whereabouts = Whereabouts(states, any(slot.type.is_nested for slot in slots[0]), manner.parallel)
        self.subject = self.whereabouts.shipment
        refusal = "it has a Decimal field" if states.decimals else manner.refusal
        self.update, self.merge, self.finalize = self.procedures = [
            Procedure(
                f'{driver.__name__}() of the aggregate "{printable(name)}"',
                driver,
                self.whereabouts,
                own,
                refusal=refusal,
                state_fields=len(fields) * (1 + (driver is drivers.merge)),
            )
            for driver, own in (
                (drivers.update, ([*fields, *slots[0]], fields)),
                (drivers.merge, ([*fields, *fields], fields)),
                (drivers.finalize, (fields, [slots[1]])),
            )
        ]
        # No field of the user's can have a name with a space.
        names = [name + " as text" * (name in states.decimals) for name in states.names]
        self.stored = [*zip(names, (slot.type for slot in fields), strict=True), ("has rows", BOOLEAN)]
        # The user's own names for the fields stay out of generated code.
        self.field_names = [f"field{number}" for number in range(len(fields))]
        storages = [POINTERS[slot.type.storage] for slot in fields]
        self.layout: tuple[Fields, int] = lay_out(
            dict(zip(self.field_names, storages, strict=True)) | {SEEN_FIELD: bool}
        )

    @property
    def is_compiled(self) -> bool:
        return all(procedure.translation for procedure in self.procedures)

    @property
    def nanoseconds(self) -> float:
        return self.update.nanoseconds

    @property
    def is_unbounded(self) -> bool:
        return self.update.is_unbounded

    @property
    def description(self) -> str:
        reasons = [f"for {p.driver.__name__}(), {p.refusal}" for p in self.procedures if p.refusal]
        return described("; ".join(reasons), self.whereabouts)


UserDefinition = ScalarFunction | AggregateFunction
