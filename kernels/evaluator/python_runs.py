"""Runs users' aggregates and window functions as plain Python, on runs of rows."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from itertools import chain
from operator import length_hint
from typing import Any, cast

from pelton.kernels.arrow.arrays import to_arrow
from pelton.kernels.arrow.python_values import python_values
from pelton.kernels.evaluator.python_columns import column_of, results_of
from pelton.kernels.udf.python import supervision
from pelton.kernels.udf.python.classes import LoggedAggregate, WindowFunction
from pelton.kernels.udf.python.definitions import Procedure
from pelton.kernels.udf.translator import drivers
from pelton.kernels.udf.translator.drivers import StateClass, Values
from pelton.kernels.udf.translator.shapes import UnstorableError
from pelton.kernels.vectors.assembling import as_type
from pelton.kernels.vectors.from_bytes import as_lists
from pelton.kernels.vectors.nested import ListVector
from pelton.kernels.vectors.raw import nearest_python_value
from pelton.kernels.vectors.vector import AnyVector, nulls
from pelton.planner.errors import FunctionError, FunctionResultError
from pelton.planner.logical.values import printable


class _Run:
    """Some rows, which tell the one that a failing call was given."""

    def __init__(self, rows: list[Values]) -> None:
        self._rows, self._left, self._is_over = rows, iter(rows), False

    def __iter__(self) -> Iterator[Values]:
        return chain(self._left, self._end())

    def _end(self) -> Iterator[Values]:
        self._is_over = True
        yield from ()

    @property
    def current(self) -> Values:
        taken = len(self._rows) - length_hint(self._left)
        return self._rows[taken - 1] if taken and not self._is_over else ()


@contextmanager
def _calling(procedure: Procedure, runs: Sequence[_Run] = ()) -> Iterator[StateClass]:
    """Supervise calls of the user's code, and describe what they raise."""
    with supervision.current.get():
        states = procedure.opened()
        try:
            yield states
        except UnstorableError as error:
            raise FunctionResultError(printable(f"After {procedure.what}, {error}")) from None
        except BaseException as error:
            supervision.pass_on_stop(error)
            arguments = next(filter(None, (run.current for run in runs)), ())
            raise supervision.function_error(procedure.what, error, arguments) from None


def _inputs(procedure: Procedure, columns: Sequence[AnyVector]) -> list[list[Any]]:
    values = [
        python_values(to_arrow(c), slot.type) for c, slot in zip(columns, procedure.inputs, strict=True)
    ]
    if procedure.translation and procedure.inputs[-1].type.is_list:  # Each run has been counted as one row.
        supervision.current.get().rows_left_to_python += sum(map(len, values[-1])) - len(values[-1])
    return values


class PythonAggregate:
    """`update`, `merge` and `finalize` are what an Application leaves to Python."""

    def __init__(self, aggregate: LoggedAggregate) -> None:
        self._aggregate = aggregate

    def update(self, columns: Sequence[AnyVector], rows: int) -> list[AnyVector]:
        procedure = self._aggregate.update
        fields, lists = _inputs(procedure, columns)
        runs = list(map(_Run, lists))
        with _calling(procedure, runs) as states:
            stored = [drivers.update_run(states, inputs)[0] for inputs in zip(fields, runs, strict=True)]
        return [column_of(stored, self._aggregate.state_type, procedure.what)]

    def merge(self, columns: Sequence[AnyVector], rows: int) -> list[AnyVector]:
        procedure = self._aggregate.merge
        return [column_of(self._each(procedure, columns), self._aggregate.state_type, procedure.what)]

    def finalize(self, columns: Sequence[AnyVector], rows: int) -> list[AnyVector]:
        procedure = self._aggregate.finalize
        return [results_of(self._each(procedure, columns), self._aggregate.result, procedure.what)]

    def _each(self, procedure: Procedure, columns: Sequence[AnyVector]) -> list[Any]:
        calls = zip(*_inputs(procedure, columns), strict=True)
        with _calling(procedure) as states:
            return [procedure.driver(states, inputs)[0] for inputs in calls]

    def new_states(self, count: int) -> list[Any]:
        own = self._aggregate
        fields = cast(Values, nearest_python_value(own.initial, own.state_type))
        with _calling(own.update) as states:
            return [drivers.restored(states, fields) for _ in range(count)]

    def update_each(self, objects: Sequence[Any], rows: AnyVector) -> None:
        """Give each row to its own state."""
        run = _Run(python_values(to_arrow(rows), self._aggregate.row_type))
        with _calling(self._aggregate.update, [run]):
            for state, row in zip(objects, run, strict=True):
                drivers.update_in_place(state, row)

    def stored(self, objects: Sequence[Any]) -> AnyVector:
        own = self._aggregate
        with _calling(own.update) as states:
            stored = [drivers.stored(states, state, False) for state in objects]
        return column_of(stored, own.state_type, own.update.what)


class PythonSteps:
    """What an Application leaves to Python of a window function.

    Where a partition goes on, its state stays here as the `live` object, unless it can be stored as it is
    and there is a compiled form to go back to.
    """

    def __init__(self, function: WindowFunction) -> None:
        self._function, (self._procedure,) = function, function.procedures
        self.live: Any = None

    def __call__(self, columns: Sequence[AnyVector], rows: int) -> list[AnyVector]:
        function, procedure = self._function, self._procedure
        fields, goes_on, lists = _inputs(procedure, columns)
        runs, results, state = list(map(_Run, lists)), [], None
        with _calling(procedure, runs) as states:
            for own, run in zip(fields, runs, strict=True):
                state = drivers.restored(states, own) if self.live is None else self.live
                results += drivers.steps(states, state, run)
                drivers.fields_of(states, state)
        spans, values = as_lists(columns[-1]).spans(), results_of(results, function.result, procedure.what)
        values = as_type(values.flat(), procedure.outputs[0].type.children[0])
        stored = self._stored(state) if any(goes_on) and procedure.translation else None
        self.live = state if any(goes_on) and not stored else None
        return [
            ListVector.of_offsets(
                procedure.outputs[0].type, rows, spans.offsets, spans.items, values, 0, columns
            ),
            stored or nulls(function.state_type, rows),
        ]

    def _stored(self, state: Any) -> AnyVector | None:
        with suppress(FunctionError):
            with _calling(self._procedure) as states:
                fields = drivers.stored(states, state, True)
            return column_of([fields], self._function.state_type, self._procedure.what)
        return None
