"""Runs a user's procedure over whole columns: compiled, and then in Python for the rows that gave up."""

import ctypes
import time
from collections import Counter
from collections.abc import Callable, Sequence
from functools import cached_property

from pelton.kernels.compiler import store
from pelton.kernels.compiler.declare import Kernel
from pelton.kernels.compiler.memory import U32
from pelton.kernels.expression.generator.applications import NEEDS_HEAP, Progress, application_kernel
from pelton.kernels.udf.python import supervision
from pelton.kernels.udf.python.definitions import Procedure
from pelton.kernels.udf.runtime.columns import described
from pelton.kernels.udf.runtime.scratch import ScratchMemory
from pelton.kernels.vectors.assembling import validity_of
from pelton.kernels.vectors.buffers import HeapBuffer, allocate, ones
from pelton.kernels.vectors.vector import AnyVector, DictionaryVector, Selection, Vector

InPython = Callable[[Sequence[AnyVector], int], Sequence[AnyVector]]

# Python does less than this sooner than a kernel that builds texts or containers is compiled.
_ROWS_WORTH_A_COMPILE, _SECONDS_WORTH_A_COMPILE = 1000, 0.02
_work_without_kernel: Counter[str] = Counter()
# After most rows of a batch gave up, this many times as many go straight to Python.
_RESPITE, _MOST = 16, 0.75
_FEWEST_ROWS_JUDGED = 256
_LEAST_HEAP_BYTES = 1 << 12


class Application:
    """Calls `procedure` for each row that has all its required inputs. Any other row's outputs are NULL.

    `in_python` does the same without the compiled form.
    """

    def __init__(self, procedure: Procedure, in_python: InPython) -> None:
        self._procedure, self._in_python = procedure, in_python
        self._respite_rows = 0
        self._heap_bytes_per_row = 32.0

    def __call__(self, columns: Sequence[AnyVector], rows: int) -> Sequence[AnyVector]:
        translation = self._procedure.translation
        if translation is None:
            return self._in_python(columns, rows)
        if self._respite_rows > 0:
            self._respite_rows -= rows
            return self._left_to_python(columns, rows)
        source = self._program[0].source
        _work_without_kernel[source] += rows
        is_small = _work_without_kernel[source] < _ROWS_WORTH_A_COMPILE
        may_wait = translation.uses_scratch and not self._procedure.must_compile
        if not (may_wait and is_small) or store.current.get().is_cached(source):
            return self._compiled(columns, rows)
        started = time.perf_counter()
        results = self._left_to_python(columns, rows)
        if time.perf_counter() - started > _SECONDS_WORTH_A_COMPILE:
            _work_without_kernel[source] = _ROWS_WORTH_A_COMPILE
        return results

    @cached_property
    def _program(self) -> tuple[Kernel, int]:
        return application_kernel(self._procedure)

    @cached_property
    def _scratch(self) -> ScratchMemory:
        return ScratchMemory()

    def _compiled(self, columns: Sequence[AnyVector], rows: int) -> Sequence[Vector]:
        addresses: list[int] = []
        inputs: list[object] = [self._program, addresses]
        for column, slot in zip(columns, self._procedure.inputs, strict=True):
            if slot.type.is_nested:
                data: int = described(column, slot.type)
            else:
                column = column.flat()
                data = column.data
            addresses += data, validity_of(column) or ones(rows)
            inputs.append(column)
        # Only a plain text may be part of an input. A state that held its inputs would hold all before it.
        lends = any(slot.type.is_text and not slot.type.is_nested for slot in self._procedure.outputs)
        owners: list[object] = [inputs] if lends else []
        outputs = [
            Vector(slot.type, rows, allocate(slot.type.width * rows), allocate(rows), owners)
            for slot in self._procedure.outputs
        ]
        stored = [address for output in outputs for address in (output.data, output.valid)]
        missed = self._run(rows, [*addresses, *stored], owners)
        if missed.rows:
            if rows >= _FEWEST_ROWS_JUDGED and missed.rows > _MOST * rows:
                self._respite_rows = _RESPITE * rows
            reruns = self._left_to_python([DictionaryVector(each, missed) for each in columns], missed.rows)
            for output, rerun in zip(outputs, reruns, strict=True):
                owners.append(values := rerun.flat())
                missed.scatter(output.type.width, values.data, output.data)
                missed.scatter(1, values.validity(), output.valid)
        for output in outputs:
            if b"\0" not in ctypes.string_at(output.valid, rows):
                output.valid = 0
        return outputs

    def _run(self, rows: int, addresses: Sequence[int], owners: list[object]) -> Selection:
        """Run the kernel to the end, with more memory as it asks. Returns the rows that gave up."""
        (kernel, constants), scratch = self._program, self._scratch
        missed, record = allocate(U32.width * rows), HeapBuffer.of(Progress.size)
        progress, heap_bytes = Progress.view(record), 0
        while status := kernel(rows, constants, record, scratch.address, missed, *addresses):
            if status == NEEDS_HEAP:
                per_row = (
                    heap_bytes / progress.row if heap_bytes and progress.row else self._heap_bytes_per_row
                )
                # A few long texts must not ask for the earth.
                expected = min(int(per_row * (rows - progress.row)), 4 * heap_bytes or 256 * rows)
                size = max(expected, heap_bytes // 4, _LEAST_HEAP_BYTES) + progress.wanted
                owners.append(heap := allocate(size))
                progress.heap, progress.heap_end, progress.wanted = heap, heap + size, 0
                heap_bytes += size
            elif not scratch.replenish():
                ctypes.c_uint32.from_address(missed + U32.width * progress.missed).value = progress.row
                progress.missed, progress.row = progress.missed + 1, progress.row + 1
        scratch.release()
        self._heap_bytes_per_row = 1.05 * (heap_bytes - (progress.heap_end - progress.heap)) / max(rows, 1)
        return Selection(missed, progress.missed)

    def _left_to_python(self, columns: Sequence[AnyVector], rows: int) -> Sequence[AnyVector]:
        supervision.current.get().rows_left_to_python += rows
        return self._in_python(columns, rows)
