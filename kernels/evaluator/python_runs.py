"""Runs users' aggregates and window functions as plain Python, on runs of rows."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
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


class _Position:
    """Follows runs of rows, to tell which row a failing call was given."""

    def __init__(self) -> None:
        self.leave()

    def along(self, rows: Sequence[Values]) -> Iterator[Values]:
        self._rows, self._left = rows, iter(rows)
        return self._left

    def leave(self) -> None:
        self.along(())

    @property
    def row(self) -> Values:
        taken = len(self._rows) - length_hint(self._left)
        return self._rows[taken - 1] if taken else ()


@contextmanager
def _calling(procedure: Procedure, position: _Position | None = None) -> Iterator[StateClass]:
    """Supervise calls of the user's code, and describe what they raise."""
    with supervision.current.get():
        states = procedure.opened()
        try:
            yield states
        except UnstorableError as error:
            raise FunctionResultError(printable(f"After {procedure.what}, {error}")) from None
        except BaseException as error:
            supervision.pass_on_stop(error)
            raise supervision.function_error(
                procedure.what, error, position.row if position else ()
            ) from None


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
        procedure, position, stored = self._aggregate.update, _Position(), []
        fields, runs = _inputs(procedure, columns)
        with _calling(procedure, position) as states:
            for own, run in zip(fields, runs, strict=True):
                state = drivers.updated(states, own, position.along(run))
                position.leave()
                stored.append(drivers.stored(states, state, False))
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
        position = _Position()
        run = position.along(python_values(to_arrow(rows), self._aggregate.row_type))
        with _calling(self._aggregate.update, position):
            for state, row in zip(objects, run, strict=True):
                drivers.update_in_place(state, row)

    def stored(self, objects: Sequence[Any]) -> AnyVector:
        own = self._aggregate
        with _calling(own.update) as states:
            stored = [drivers.stored(states, state, False) for state in objects]
        return column_of(stored, own.state_type, own.update.what)


class PythonSteps:
    """What an Application leaves to Python of a window function.

    Where a partition goes on, its state stays here as the `live` object. While that `may_return` to the
    compiled form, there is an attempt to store it as it is each time that its rows have doubled.
    """

    def __init__(self, function: WindowFunction) -> None:
        self._function, (self._procedure,) = function, function.procedures
        self.live: Any = None
        self.may_return = True
        self._rows_lived = self._rows_at_attempt = 0

    def __call__(self, columns: Sequence[AnyVector], rows: int) -> list[AnyVector]:
        function, procedure, position = self._function, self._procedure, _Position()
        fields, goes_on, runs = _inputs(procedure, columns)
        results, state = [], None
        with _calling(procedure, position) as states:
            for own, run in zip(fields, runs, strict=True):
                state = drivers.restored(states, own) if self.live is None else self.live
                results += drivers.steps(states, state, position.along(run))
                position.leave()
                drivers.check_fields(states, state)
        type, spans = procedure.outputs[0].type, as_lists(columns[-1]).spans()
        values = as_type(results_of(results, function.result, procedure.what).flat(), type.children[0])
        stored = self._stored(state, spans.items) if any(goes_on) else None
        self.live = state if any(goes_on) and not stored else None
        if self.live is None:
            self._rows_lived = self._rows_at_attempt = 0
        return [
            ListVector.of_offsets(type, rows, spans.offsets, spans.items, values, 0, columns),
            stored or nulls(function.state_type, rows),
        ]

    def _stored(self, state: Any, rows: int) -> AnyVector | None:
        self._rows_lived += rows
        if self.may_return and self._procedure.translation and self._rows_lived >= 2 * self._rows_at_attempt:
            self._rows_at_attempt = self._rows_lived
            with suppress(FunctionError):
                with _calling(self._procedure) as states:
                    fields = drivers.stored(states, state, True)
                return column_of([fields], self._function.state_type, self._procedure.what)
        return None
