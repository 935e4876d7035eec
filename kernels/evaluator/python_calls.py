"""Calls a function that isn't compiled on a batch: row by row, or with Arrow arrays."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from itertools import repeat
from typing import Any

import pyarrow as pa

from pelton.kernels.arrow.arrays import from_arrow, to_arrow
from pelton.kernels.arrow.exports import exported
from pelton.kernels.arrow.python_values import python_values
from pelton.kernels.arrow.types import arrow_type, sql_type
from pelton.kernels.evaluator.python_columns import plain_array
from pelton.kernels.udf.python import misfits, supervision
from pelton.kernels.udf.python.definitions import ROWS_PER_REMOTE_CALL, Failure, ScalarFunction
from pelton.kernels.udf.python.results import raw_result, raw_results
from pelton.kernels.vectors.buffers import ones, zeroed
from pelton.kernels.vectors.raw import vector_of
from pelton.kernels.vectors.vector import AnyVector, Selection, Vector, nulls
from pelton.planner.errors import Error, FunctionResultError
from pelton.planner.explain.figures import counted
from pelton.planner.logical.values import printable
from pelton.planner.types import Family, Raw


def call_on_vectors(
    function: ScalarFunction, vectors: Sequence[Vector], rows: int, unused: list[Any]
) -> AnyVector:
    """Call a function for each row. `unused` keeps a failed batch's results, so a retry repeats no call."""
    type, called = function.outputs[0].type, None
    for vector in function.required(vectors):
        if vector.valid:
            valid = called.gather(1, vector.valid) if called else vector.valid
            present = Selection.where(valid, 0, called.rows if called else rows)
            called = present.of(called) if called else present
    if called and called.rows == 0:
        return nulls(type, rows)
    arrays = [to_arrow(vector.gather(called) if called else vector) for vector in vectors]
    count = called.rows if called else rows
    values = _vector(function, _call_on_arrays(function, arrays, count, unused))
    if not called:
        return values
    spread = Vector(type, rows, zeroed(type.width * rows), zeroed(rows), values)
    called.scatter(type.width, values.data, spread.data)
    called.scatter(1, values.valid or ones(count), spread.valid)
    return spread


def _call_on_arrays(
    function: ScalarFunction, arrays: Sequence[pa.Array], rows: int, unused: list[Any]
) -> Any:
    """An Arrow array of the results, or a list of their raw values."""
    if function.arrays:
        step = ROWS_PER_REMOTE_CALL if function.is_remote else rows
        # Halving a failed call would repeat rows, and with no argument, a function can't count them.
        if (function.is_serial and function.nulls_on_error) or not arrays:
            step = 1
        arrays = [exported(array, slot.type) for array, slot in zip(arrays, function.inputs, strict=True)]
        parts = _vectorized(
            function, arrays, [range(at, min(at + step, rows)) for at in range(0, rows, step)]
        )
        return parts[0] if len(parts) == 1 else pa.concat_arrays(parts)
    calls = _calls(function, arrays, rows)
    if not function.is_remote and not function.is_serial:
        return _converted(function, _call_each(function, calls))
    unused[:] = unused or _call_each(function, calls)
    results = _converted(function, unused[:rows])
    del unused[:rows]
    return results


def _calls(function: ScalarFunction, arrays: Sequence[pa.Array], rows: int) -> Iterable[Sequence[Any]]:
    columns = [python_values(array, slot.type) for array, slot in zip(arrays, function.inputs, strict=True)]
    return zip(*columns, strict=True) if columns else repeat((), rows)


def call_row_by_row(
    functions: Sequence[ScalarFunction], arguments: Sequence[Sequence[Vector]], rows: int
) -> list[Vector]:
    """Make all the calls for one row before any for the next. Each function has its own `arguments`."""
    calls = [
        _calls(function, [to_arrow(vector) for vector in vectors], rows)
        for function, vectors in zip(functions, arguments, strict=True)
    ]
    results: list[list[Any]] = [[] for _ in functions]
    with supervision.current.get():
        callees = [
            (f, f.opened(), f.required(range(len(f.inputs))), own)
            for f, own in zip(functions, results, strict=True)
        ]
        for row in zip(*calls, strict=True):
            for (function, code, required, own), values in zip(callees, row, strict=True):
                try:
                    is_called = None not in values or all(values[at] is not None for at in required)
                    own.append(code(*values) if is_called else Failure(None))
                except BaseException as error:
                    if failure := _failure(function, error, values).error:
                        raise failure from None
                    own.append(Failure(None))
    return [_vector(f, _converted(f, own)) for f, own in zip(functions, results, strict=True)]


def _vector(function: ScalarFunction, results: Any) -> Vector:
    type = function.outputs[0].type
    return vector_of(results, type) if isinstance(results, list) else from_arrow(results, type).flat()


def _failure(function: ScalarFunction, error: BaseException, arguments: Sequence[Any]) -> Failure:
    supervision.pass_on_stop(error)
    return Failure(
        None if function.nulls_on_error else supervision.function_error(function.what, error, arguments)
    )


def _call_each(function: ScalarFunction, calls: Iterable[Sequence[Any]]) -> list[Any]:
    """Make each call and return the results, which end early at a Failure that has an error."""
    if function.remote:
        return function.remote.call_all(function, list(calls))
    results = []
    with supervision.current.get():
        code = function.opened()
        for arguments in calls:
            try:
                results.append(code(*arguments))
            except BaseException as error:
                results.append(_failure(function, error, arguments))
                if results[-1].error:
                    break
    return results


def _converted(function: ScalarFunction, results: list[Any]) -> Any:
    if (plain := plain_array(results, function.outputs[0])) is not None:
        return plain
    values = [result for result in results if type(result) is not Failure]
    raws = iter(_raws(function, values))
    if error := next((r.error for r in results if type(r) is Failure and r.error), None):
        raise error
    return [None if type(result) is Failure else next(raws) for result in results]


def _raws(function: ScalarFunction, values: list[Any]) -> list[Raw]:
    try:
        return raw_results(values, function.outputs[0], function.what)
    except FunctionResultError:
        if not function.nulls_misfits:
            raise
    raws: list[Raw] = [None] * len(values)
    for at, value in enumerate(values):
        with suppress(FunctionResultError):
            raws[at] = raw_result(value, function.outputs[0], function.what)
    return raws


def _vectorized(function: ScalarFunction, arrays: Sequence[pa.Array], spans: list[range]) -> list[pa.Array]:
    """Call a vectorized function on each span, halving a failed one so that NULLs don't depend on batches."""
    assert function.arrays
    calls = [[function.arrays(array.slice(span.start, len(span))) for array in arrays] for span in spans]
    parts = []
    for span, result in zip(spans, _call_each(function, calls), strict=False):
        if type(result) is not Failure:
            parts.append(_as_array(function, result, len(span)))
        elif result.error:
            raise result.error
        elif len(span) == 1:
            parts.append(pa.nulls(1, arrow_type(function.outputs[0].type)))
        else:
            parts += _vectorized(function, arrays, [span[: len(span) // 2], span[len(span) // 2 :]])
    return parts


def _as_array(function: ScalarFunction, result: Any, rows: int) -> pa.Array:
    slot, array = function.outputs[0], _one_column(function, result, rows)
    type, source = slot.type, sql_type(array.type)
    if array.null_count and not slot.allows_none:
        raise misfits.unwanted_none(slot).error(function.what, None, type)
    if slot.casting and (source is not type or type.has_export_form):
        try:
            return to_arrow(slot.casting.cast(from_arrow(array, source).flat(), type))
        except Error as error:
            if not function.nulls_misfits:
                fault = f"{function.what} gave an array of {array.type}, where {type} is declared: {error}"
                raise FunctionResultError(
                    printable(f"{fault}. Convert it, or declare another type")
                ) from None
    elif array.type == arrow_type(type):
        return array
    elif type.family in (Family.INTEGER, Family.TEXT, Family.BLOB) and source.family is type.family:
        with suppress(pa.ArrowException):
            return array.cast(arrow_type(type))
    results = _converted(function, array.to_pylist())
    return to_arrow(vector_of(results, type)) if isinstance(results, list) else results


def _one_column(function: ScalarFunction, result: Any, rows: int) -> pa.Array:
    if isinstance(result, pa.Table):
        if result.num_columns != 1:
            raise FunctionResultError(
                f"{function.what} gave a table of {result.num_columns} columns. Give one, or a struct array"
            )
        result = result.column(0)
    try:
        if isinstance(result, str | bytes | dict | set):
            raise TypeError
        array = result.to_arrow() if hasattr(result, "to_arrow") else result
        array = array if isinstance(array, pa.Array | pa.ChunkedArray) else pa.array(array)
    except (pa.ArrowException, TypeError, LookupError, OverflowError, UnicodeError):
        raise FunctionResultError(
            f"{function.what} gave {supervision.shown(result)}, which is not an array of one type. "
            "Give an Arrow or NumPy array, a series or a list, with a value for each row"
        ) from None
    if len(array) != rows:
        raise FunctionResultError(
            f"{function.what} gave {counted(len(array), 'value')} for {counted(rows, 'row')}. "
            "Give one for each row, in their order"
        )
    return array.combine_chunks() if isinstance(array, pa.ChunkedArray) else array
