"""A user's window function, which steps through each partition's rows in order.

Many short partitions make one call, each as a run of its own. A long one is cut into runs that pass on their
state, so that a run's working memory stays small and a row that gives up takes few others to Python.
"""

import ctypes
import struct
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from typing import cast

from pelton.kernels.compiler.memory import U32, window
from pelton.kernels.evaluator.application import Application
from pelton.kernels.evaluator.projection import Projection
from pelton.kernels.operators.window.partitions import Partitions
from pelton.kernels.udf.python.classes import WindowFunction
from pelton.kernels.vectors import moves
from pelton.kernels.vectors.assembling import (
    appended,
    as_type,
    both_valid,
    detached,
    interleaved,
    validity_of,
)
from pelton.kernels.vectors.buffers import HeapBuffer, ones, zeros
from pelton.kernels.vectors.from_bytes import elements_of
from pelton.kernels.vectors.nested import ListVector, StructVector
from pelton.kernels.vectors.raw import vector_of
from pelton.kernels.vectors.spans import Spans, offsets_for
from pelton.kernels.vectors.vector import (
    AnyVector,
    Batch,
    DictionaryVector,
    Selection,
    Vector,
    nulls,
    repeated,
)
from pelton.planner.logical.frames import WindowCall
from pelton.planner.types import BOOLEAN
from pelton.planner.types.nested_types import list_of

_ROWS_PER_RUN = 1 << 15
# A run has a row for every so many bytes of its state, so that passing that on takes linear time.
_STATE_BYTES_PER_ROW = 8
# A larger state that has gone to Python stays there, since it has most likely outgrown the scratch memory.
_MOST_BYTES_RETURNED = 1 << 20


class Steps:
    """`least_rows` is how many rows it takes to pay for passing on the current state."""

    def __init__(self, call: WindowCall) -> None:
        from pelton.kernels.evaluator.python_runs import PythonSteps

        self._function = function = cast(WindowFunction, call.definition)
        self._arguments, self._python = Projection(call.arguments), PythonSteps(function)
        self._application = Application(function.procedures[0], self._python)
        self._state = self._initial = vector_of([function.initial], function.state_type)
        self.least_rows = 0

    def __call__(self, rows: Partitions) -> AnyVector:
        starts, offsets = rows.partitions.starts, offsets_for(rows.partitions.starts.rows)
        ctypes.memmove(offsets, starts.data, U32.width * starts.rows)
        ctypes.c_uint32.from_address(offsets + U32.width * starts.rows).value = rows.rows
        return self._results(rows.batch, Spans(offsets, starts.rows, rows.rows), goes_on=False)

    def going_on(self, batch: Batch) -> AnyVector:
        """The results for the next rows of the only partition."""
        return self._results(batch, Spans.even(1, batch.rows), goes_on=True)

    def _results(self, batch: Batch, partitions: Spans, *, goes_on: bool) -> AnyVector:
        type, arguments, valid = self._function.result.type, self._arguments(batch), 0
        for argument, slot in zip(arguments, self._function.arguments, strict=True):
            valid = both_valid(valid, 0 if slot.is_optional else validity_of(argument), batch.rows)
        called = Selection.where(valid, 0, batch.rows) if valid else None
        if called and called.rows == 0:
            return nulls(type, batch.rows)
        if not called or called.rows == batch.rows:
            return appended(type, list(self._in_runs(arguments, partitions, goes_on)))
        arguments = [DictionaryVector(argument, called) for argument in arguments]
        results = appended(type, list(self._in_runs(arguments, partitions.keeping(called), goes_on)))
        others = Selection.where(valid, 0, batch.rows, wanted=False)
        return interleaved(type, [(called, results), (others, nulls(type, others.rows))], batch.rows)

    def _in_runs(
        self, arguments: Sequence[AnyVector], partitions: Spans, goes_on: bool
    ) -> Iterator[AnyVector]:
        offsets = window(partitions.offsets, U32.width * (partitions.rows + 1)).cast("I")
        rows, first = StructVector(self._function.row_type, partitions.items, arguments), 0
        while (start := offsets[first]) < partitions.items:
            last = bisect_right(offsets, start + _ROWS_PER_RUN, first) - 1
            if last > first and not goes_on:
                if offsets[last] > start:
                    yield self._run(rows, partitions.offsets + U32.width * first, last - first, goes_on=False)
                first = last
                continue
            first += 1
            while start < offsets[first]:
                end = min(start + max(_ROWS_PER_RUN, self.least_rows), offsets[first])
                bounds = HeapBuffer.of(2 * U32.width, struct.pack("2I", start, end))
                yield self._run(rows, bounds, 1, goes_on=goes_on or end < offsets[first])
                start = end

    def _run(self, rows: StructVector, offsets: int, count: int, *, goes_on: bool) -> AnyVector:
        """Step through `count` runs from the current state. Only a single run `goes_on`."""
        lists = ListVector.of_offsets(list_of(rows.type), count, offsets, rows.rows, rows).compact()
        flags = Vector(BOOLEAN, count, (ones if goes_on else zeros)(count))
        columns: list[AnyVector] = [repeated(self._state, count), flags, lists]
        results, state = (self._application if self._python.live is None else self._python)(columns, count)
        self._state = detached(state.flat()) if goes_on and self._python.live is None else self._initial
        size = moves.text_bytes(self._state.data, 0, 1, 0)
        self.least_rows = size // _STATE_BYTES_PER_ROW
        if self._python.live is None:
            self._python.may_return = size < _MOST_BYTES_RETURNED
        return as_type(elements_of(results.flat(), lists.spans()), self._function.result.type)
