"""Any aggregate over the elements of a list, by the states that groups use."""

from collections.abc import Callable

from pelton.kernels.declare import SCALARS, macro
from pelton.kernels.functions.scalar.nested.common import ANY, LIST, constant_text
from pelton.kernels.nested.building import retyped, unless_null
from pelton.kernels.nested.declare import Invocation, on_vectors, vector_call
from pelton.kernels.nested.mapping import Element, only_if
from pelton.kernels.nested.spans import split
from pelton.kernels.vectors.buffers import zeros
from pelton.kernels.vectors.vector import BATCH_ROWS, AnyVector, Batch, DictionaryVector, Vector
from pelton.planner.common.errors import NotSupportedError, ProgrammingError, suggestion
from pelton.planner.logical.expressions import AggregateCall, Expr, IsNull, Literal
from pelton.planner.logical.nested import closed
from pelton.planner.types import BLOB, NULL, VARCHAR

_WITH_SHORTHANDS = """
    any_value approx_count_distinct avg bit_and bit_or bit_xor bool_and bool_or count entropy first histogram
    kurtosis kurtosis_pop last mad max median min mode product sem skewness stddev_pop stddev_samp string_agg
    sum var_pop var_samp
"""


@macro(
    "list_aggregate list_aggr array_aggregate array_aggr aggregate",
    (LIST, VARCHAR),
    (LIST, VARCHAR, ANY),
    (LIST, VARCHAR, ANY, ANY),
    examples={"list_aggregate([4, NULL, 5], 'sum')": 9},
    constants=(1,),
)
def list_aggregate(elements: Expr, name: Expr, *options: Expr) -> Expr:
    """A built-in aggregate of the elements, by its name. Any more arguments are passed on to it."""
    # Both import this module.
    from pelton.kernels.library import Library
    from pelton.planner.binder.scope.overloads import resolved_call
    from pelton.planner.binder.syntax.vocabulary import is_duckdb_function

    if elements.type is NULL:
        return elements
    functions, key, each = Library(), constant_text(name, "An aggregate's name").lower(), Element.of(elements)
    if key not in functions.aggregates:
        if is_duckdb_function(key) and key not in functions.scalars:
            raise NotSupportedError(f"The aggregate {key} is not supported")
        raise ProgrammingError(f'Aggregate "{key}" not found.{suggestion(key, functions.aggregates)}')

    def over_list(part: Expr) -> Expr:
        if not isinstance(part, AggregateCall):
            return part.map_operands(over_list)
        if part.distinct:
            raise NotSupportedError(f"{key} of a list's elements is not supported")
        closure, captured = closed([each.item], part)
        return vector_call(_aggregated, [retyped(elements, BLOB), *captured], part.type, closure)

    # An aggregate that read no item would be taken for one of the query's own.
    value = only_if(IsNull(each.item), each.value) if each.value.type is NULL else each.value
    result = resolved_call(key, functions.aggregates[key], [value, *options], functions)
    return unless_null(elements, over_list(result))


@on_vectors(can_fail=True)
def _aggregated(invocation: Invocation, lists: Vector, *captured: Vector) -> Vector:
    from pelton.kernels.operators.aggregate.keys import (
        GroupKeys,  # These evaluate expressions, and so import casts.
    )
    from pelton.kernels.operators.aggregate.states import States, Updater
    from pelton.kernels.operators.aggregate.table import GroupTable

    closure = invocation.call.function.closure
    assert closure is not None
    assert isinstance(closure.body, AggregateCall)
    states = States(GroupKeys([], []), [closure.body])
    table, updater = GroupTable(states.layout), Updater(states, grouped=True)
    table.append(zeros(8), zeros(8 * lists.rows), lists.rows)
    spans, items = split(lists)
    parents, texts = spans.parents(), []
    for start in range(0, items.rows, BATCH_ROWS):
        groups = parents.slice(start, min(BATCH_ROWS, items.rows - start))
        columns: list[AnyVector] = [
            items.slice(start, groups.rows),
            *[DictionaryVector(each, groups) for each in captured],
        ]
        texts.append(updater.update(Batch(groups.rows, dict(enumerate(columns))), table, groups))
    return states.finalize(0, table.rows, lists.rows, (table, items, texts))


def _shorthand(name: str) -> Callable[[Expr], Expr]:
    return lambda elements: list_aggregate(elements, Literal(name, VARCHAR))


def _declare_shorthands() -> None:
    for name in _WITH_SHORTHANDS.split():
        build = _shorthand(name)
        build.__doc__ = f"`{name}` of the elements."
        SCALARS.add(f"list_{name}", [((LIST,), build)], build, {f"list_{name}(NULL) IS NULL": True})


_declare_shorthands()
