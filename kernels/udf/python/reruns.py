"""The way back to Python from inside a kernel, for a row on which a routine gave up or that has none.

Each call in a kernel has memory of its own, at an address among the kernel's constants:

    status   8 bytes. The kernel sets GAVE_UP, which is what stays there if Python fails.
    slots    24 bytes each: a value, and a validity byte. They hold the inputs, and then the outputs.
"""

import ctypes
from functools import cached_property

from pelton.kernels.compiler.routine import RETURNED
from pelton.kernels.udf.python import supervision
from pelton.kernels.udf.python.definitions import Procedure
from pelton.kernels.udf.runtime.scratch import ScratchMemory
from pelton.kernels.vectors.buffers import HeapBuffer
from pelton.kernels.vectors.raw import decode, encode, nearest_python_value
from pelton.planner.errors import FunctionError, FunctionResultError
from pelton.planner.types import Raw

RERUN_FAILED = -2
_STATUS_BYTES, _VALUE_BYTES, _SLOT_BYTES = 8, 16, 24
_CALLBACK = ctypes.CFUNCTYPE(None)


class Reruns:
    """All the places at which one kernel may call back into Python."""

    def __init__(self) -> None:
        self._sites: list[Rerun] = []

    def add(self, procedure: Procedure) -> "Rerun":
        self._sites.append(Rerun(procedure))
        return self._sites[-1]

    def finish(self, status: int) -> list[object]:
        """After the kernel has run, raise what Python raised, or return what holds the texts that it gave."""
        texts: list[object] = []
        for site in self._sites:
            texts += filter(None, site.texts)
            site.texts.clear()
            if site.failures:
                raise site.failures.pop()
        if status == RERUN_FAILED:  # It was thrown in where nothing could catch it.
            raise supervision.Stopped
        return texts


class Rerun:
    def __init__(self, procedure: Procedure) -> None:
        self._procedure = procedure
        self.memory = HeapBuffer.of(self.value_offset(max(len(procedure.inputs), len(procedure.outputs))))
        self.texts: list[object] = []
        self.failures: list[BaseException] = []
        self._function = _CALLBACK(self._called_back)
        self.callback = int(ctypes.cast(self._function, ctypes.c_void_p).value or 0)
        self._status = ctypes.c_int64.from_address(self.memory)

    @cached_property
    def scratch(self) -> ScratchMemory:
        return ScratchMemory()

    @staticmethod
    def value_offset(slot: int) -> int:
        return _STATUS_BYTES + _SLOT_BYTES * slot

    def valid_offset(self, slot: int) -> int:
        return self.value_offset(slot) + _VALUE_BYTES

    def _called_back(self) -> None:
        try:
            if translation := self._procedure.translation:
                supervision.current.get().rows_left_to_python += 1
                if translation.uses_scratch:
                    self.scratch.replenish()
            raws = run_in_python(
                self._procedure, [self._input(at) for at in range(len(self._procedure.inputs))]
            )
            for at, (raw, slot) in enumerate(zip(raws, self._procedure.outputs, strict=True)):
                content = encode(raw, slot.type, self.texts).ljust(_VALUE_BYTES) + bytes([raw is not None])
                ctypes.memmove(self.memory + self.value_offset(at), content, len(content))
            self._status.value = RETURNED
        except BaseException as error:  # ctypes would print it and go on.
            self.failures.append(error)

    def _input(self, at: int) -> Raw:
        if ctypes.string_at(self.memory + self.valid_offset(at), 1) == b"\0":
            return None
        return decode(self.memory + self.value_offset(at), self._procedure.inputs[at].type)


def run_in_python(procedure: Procedure, raws: list[Raw]) -> list[Raw]:
    values = tuple(
        [nearest_python_value(raw, slot.type) for raw, slot in zip(raws, procedure.inputs, strict=True)]
    )
    from pelton.kernels.udf.python.results import raw_result

    with supervision.current.get():
        subject = procedure.opened()
        try:
            try:
                results = procedure.driver(subject, values)
            except BaseException as error:
                supervision.pass_on_stop(error)
                raise supervision.function_error(
                    procedure.what, error, values[procedure.state_fields :]
                ) from None
            pairs = zip(results, procedure.outputs, strict=True)
            return [raw_result(result, slot, procedure.what) for result, slot in pairs]
        except FunctionError as error:
            is_misfit = isinstance(error, FunctionResultError)
            if not (procedure.nulls_misfits if is_misfit else procedure.nulls_on_error):
                raise
            return [None]
