"""Users' functions as one run of a query has them. They travel to workers inside its plan.

Each run has new ones, which translate the function again if anything that it uses has changed. So nothing is
ever stale, and since a kernel is named by its source, an unchanged function compiles only once.
"""

from __future__ import annotations

import contextvars
from collections.abc import Callable, Hashable, Sequence
from dataclasses import field
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol, TypeVar

from pelton.kernels.udf.python.whereabouts import Whereabouts
from pelton.kernels.udf.translator import drivers
from pelton.kernels.udf.translator.drivers import Driver, Slot
from pelton.planner.common.frozen import frozen
from pelton.planner.errors import FunctionError
from pelton.planner.logical.values import printable

if TYPE_CHECKING:
    from pelton.kernels.udf.translator.translation import Translation

Argument = TypeVar("Argument")

ROWS_PER_REMOTE_CALL = 2048
_PYTHON_NANOSECONDS, _REMOTE_NANOSECONDS, _LOOP_ROUNDS = 1e3, 1e7, 30


class RemoteCaller(Protocol):
    concurrency: int

    def call_all(self, function: ScalarFunction, calls: Sequence[Sequence[Any]]) -> list[Any]:
        """The result for each list of arguments. They end at a Failure that has an error."""


class Failure(NamedTuple):
    """Stands for the result of a call that failed. With no `error`, that is NULL."""

    error: FunctionError | None


class Procedure:
    """One call of `driver` over a user's object. With a `refusal`, it isn't compiled, for that reason.

    The first `state_fields` inputs are an aggregate's own, and the rest are a row's.
    """

    def __init__(
        self,
        what: str,
        driver: Driver,
        whereabouts: Whereabouts,
        slots: tuple[Sequence[Slot], Sequence[Slot]],
        manner: Manner,
        *,
        refusal: str = "",
        state_fields: int = 0,
    ) -> None:
        self.what, self.driver, self.nulls_on_error = what, driver, manner.nulls_on_error
        self.whereabouts, self.subject = whereabouts, whereabouts.shipment
        self.inputs, self.outputs = slots
        self._refusal, self.state_fields = refusal or manner.refusal, state_fields
        self.must_compile, self._earlier = manner.must_compile, manner.translations

    @cached_property
    def _translated(self) -> Translation | str:
        if self._refusal:
            return self._refusal
        from pelton.kernels.udf.translator import observations

        key = self.driver, *self.inputs, *self.outputs
        observed, outcome = self._earlier.get(key, (None, ""))
        if observed is None or not observed.still_hold():
            context = contextvars.copy_context()
            context.run(observations.current.set, observed := observations.Observations())
            outcome = context.run(self._translate)
            self._earlier[key] = observed, outcome
        return outcome

    def _translate(self) -> Translation | str:
        from pelton.kernels.udf.translator.translate import translate
        from pelton.kernels.udf.translator.values import RefusedError

        try:
            return translate(self.driver, self._prepared(self.subject.value), self.inputs, self.outputs)
        except RefusedError as error:
            return f"it can't be compiled: {printable(str(error))}"

    @property
    def _outcome(self) -> Translation | str:
        """The translation, or why there is none. State rules one out, since it is read as a constant."""
        translated = self._translated
        if isinstance(translated, str):
            return translated
        if translated.missed and (self.whereabouts.state or self.whereabouts.has_copied_state):
            return f"it can't be compiled: {translated.missed}"
        return self.whereabouts.state or translated

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_translated": self._outcome, "_earlier": None}

    @property
    def translation(self) -> Translation | None:
        return None if isinstance(self._outcome, str) else self._outcome

    @property
    def refusal(self) -> str:
        return self._outcome if isinstance(self._outcome, str) else ""

    @property
    def nanoseconds(self) -> float:
        if (translation := self.translation) is None:
            return _PYTHON_NANOSECONDS
        return translation.nanoseconds * (_LOOP_ROUNDS if translation.has_loop else 1)

    @property
    def is_unbounded(self) -> bool:
        return self.translation is None or self.translation.has_loop

    @property
    def nulls_misfits(self) -> bool:
        """Whether a result that doesn't fit its type is NULL, and not an error."""
        casting = self.outputs[0].casting
        return casting.nulls_misfits if casting else self.nulls_on_error

    def opened(self) -> Any:
        """The user's object. One with state runs in the caller's own context, which it may change."""
        return self._prepared(self.subject.opened(keeps_context=bool(self.whereabouts.state)))

    def _prepared(self, subject: Any) -> Any:
        dtypes = tuple(slot.dtype for slot in self.inputs)
        return partial(drivers.with_arrays, subject, dtypes) if any(dtypes) else subject

    def required(self, arguments: Sequence[Argument]) -> list[Argument]:
        """Those of a row's inputs that, by being NULL, prevent the call."""
        slots = self.inputs[self.state_fields :]
        return [argument for argument, slot in zip(arguments, slots, strict=True) if not slot.is_optional]


@frozen
class Manner:
    """How a function is called. `arrays` makes what a vectorized one is passed of an Arrow array.

    `parallel` is the user's word on whether workers may have copies, and is None if there is none.
    `translations` keeps the latest for each driver and types, with what it has read, from run to run.
    """

    may_compile: bool = True
    nulls_on_error: bool = False
    parallel: bool | None = None
    arrays: Callable[[Any], Any] | None = None
    must_compile: bool = False
    translations: dict[Hashable, tuple[Any, Translation | str]] = field(default_factory=dict)

    @property
    def refusal(self) -> str:
        if self.arrays:
            return "it is vectorized"
        return "" if self.may_compile else "compile=False"


class Located:
    """The properties by which the planner asks where a definition runs."""

    name: str
    whereabouts: Whereabouts

    @property
    def is_serial(self) -> bool:
        return bool(self.whereabouts.state)

    @property
    def is_portable(self) -> bool:
        return self.whereabouts.is_portable

    def meet(self, other: Any) -> None:
        self.whereabouts.meet(other.name, other.whereabouts)


class ScalarFunction(Procedure, Located):
    def __init__(
        self,
        name: str,
        function: object,
        slots: tuple[Sequence[Slot], Slot],
        manner: Manner,
        remote: RemoteCaller | None,
    ) -> None:
        self.name, self.arrays, self.remote, self.is_remote = name, manner.arrays, remote, remote is not None
        self.remote_calls = 0
        takes_containers = bool(manner.arrays) or any(slot.type.is_nested for slot in slots[0])
        super().__init__(
            f'The function "{printable(name)}"',
            drivers.call,
            Whereabouts(function, takes_containers, manner.parallel, is_remote=self.is_remote),
            (slots[0], [slots[1]]),
            manner,
            refusal="it is remote" if remote else "",
        )
        self.concurrency = remote.concurrency if remote else 1

    def __getstate__(self) -> dict[str, Any]:
        return super().__getstate__() | {"remote": None}

    @property
    def procedures(self) -> Sequence[Procedure]:
        return [self]

    @property
    def is_compiled(self) -> bool:
        return self.translation is not None and not self.translation.missed

    @property
    def is_fusible(self) -> bool:
        """Whether other kernels may call it. They rerun rows singly, which is slow where many may give up."""
        translation = self.translation
        if (
            translation is None
            or translation.needs_application
            or translation.has_loop
            or self.nulls_on_error
        ):
            return False
        return not any(slot.type.is_nested for slot in (*self.inputs, *self.outputs))

    @property
    def nanoseconds(self) -> float:
        return _REMOTE_NANOSECONDS if self.is_remote else super().nanoseconds

    @property
    def description(self) -> str:
        if self.is_remote:
            return f"remote, on threads of the calling process, {self.concurrency} calls at a time"
        if self.translation and self.translation.missed:
            rest = f"compiled, but for rows that come to {self.translation.missed}"
            return f"{rest}; {printable(self.whereabouts.description)}"
        return described(self.refusal, self.whereabouts)


def described(refusal: str, whereabouts: Whereabouts) -> str:
    how = "plain Python" + f", since {refusal}" * (refusal != whereabouts.state) if refusal else "compiled"
    return f"{how}; {printable(whereabouts.description)}"
