"""Any aggregate over the elements of a list, by the states that groups use.

These functions bind and run aggregations, so they sit above the operators and not with the others.
"""

from functools import partial

from pelton.kernels.declarations.scalar import SCALARS, call, macro
from pelton.kernels.declarations.vector import Invocation, on_vectors, vector_call
from pelton.kernels.evaluator.projection import Projection
from pelton.kernels.expression.generator.states import write_update_in_runs
from pelton.kernels.expression.step import Step
from pelton.kernels.functions.aggregate.declare import is_growing
from pelton.kernels.functions.scalar.nested.common import ANY, LIST, constant_text
from pelton.kernels.functions.scalar.texts.building import concat, concatenate, without_separator
from pelton.kernels.library import library
from pelton.kernels.operators.aggregate.keys import GroupKeys
from pelton.kernels.operators.aggregate.states import States, Updater, standing_in
from pelton.kernels.operators.aggregate.table import GroupTable
from pelton.kernels.values.nested.building import unless_null
from pelton.kernels.values.nested.mapping import Element, element_columns, transformed
from pelton.kernels.values.nested.texts import joined_elements
from pelton.kernels.vectors.buffers import allocate, zeros
from pelton.kernels.vectors.nested import ListVector
from pelton.kernels.vectors.vector import (
    BATCH_ROWS,
    AnyVector,
    Batch,
    Selection,
    Vector,
    nulls,
)
from pelton.planner.errors import (
    CatalogException,
    NotImplementedException,
    suggestion,
)
from pelton.planner.logical.coercion import cast
from pelton.planner.logical.expressions import AggregateCall, Expr, Literal
from pelton.planner.logical.nested import closed
from pelton.planner.types import NULL, VARCHAR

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
    # Workers import this module too, and have no use for the binder.
    from pelton.planner.binder.scope.overloads import resolved_call
    from pelton.planner.binder.syntax.vocabulary import is_duckdb_function

    if elements.type is NULL:
        return elements
    functions, key, each = library(), constant_text(name, "An aggregate's name").lower(), Element.of(elements)
    if key not in functions.aggregates:
        if is_duckdb_function(key) and key not in functions.scalars:
            raise NotImplementedException(f"The aggregate {key} is not supported")
        raise CatalogException(f'Aggregate "{key}" not found.{suggestion(key, functions.aggregates)}')

    def over_list(part: Expr) -> Expr:
        if not isinstance(part, AggregateCall):
            return part.map_operands(over_list)
        if part.distinct:
            raise NotImplementedException(f"{key} of a list's elements is not supported")
        closure, captured = closed(each, part)
        return vector_call(_aggregated, [elements, *captured], part.type, closure)

    result = resolved_call(key, functions.aggregates[key], [each.value, *options], functions)
    return unless_null(elements, over_list(result), is_safe=True)


@on_vectors(fails="")
def _aggregated(invocation: Invocation, lists: ListVector, *captured: AnyVector) -> Vector:
    closure = invocation.call.function.closure
    assert closure is not None
    assert isinstance(closure.body, AggregateCall)
    states, spans = States(GroupKeys([], []), [closure.body]), lists.packed()[0]
    batch = Batch(spans.items, dict(enumerate(element_columns(lists, captured))))
    if is_growing(closure.body):
        return _in_a_table(states, batch, spans.parents(), spans.rows)
    (varying, inputs, standing), stride = standing_in(closure.body), states.layout.stride
    operands = Projection(varying)(batch) if batch.rows else [nulls(each.type, 0) for each in varying]
    vectors, rows = [operand.flat() for operand in operands], allocate(stride * spans.rows)
    step = Step(inputs, write_update_in_runs, [standing])
    texts = step.run(
        step.program(vectors), spans.rows, vectors, (rows + states.offsets[0], stride, spans.offsets)
    )
    return states.finalize(0, rows, spans.rows, (rows, vectors, texts))


def _in_a_table(states: States, elements: Batch, parents: Selection, rows: int) -> Vector:
    """Aggregate by states that grow, and so need a table's memory."""
    table, updater = GroupTable(states.layout), Updater(states, grouped=True)
    table.append(zeros(8), zeros(8 * rows), rows)
    parts = [(start, min(BATCH_ROWS, elements.rows - start)) for start in range(0, elements.rows, BATCH_ROWS)]
    texts = [updater.update(elements.slice(*part), table, parents.slice(*part)) for part in parts]
    return states.finalize(0, table.rows, rows, (table, elements, texts))


def _declare_shorthand(name: str) -> None:
    overload = (LIST,), partial(list_aggregate, name=Literal(name, VARCHAR))
    SCALARS.add(
        f"list_{name}", [overload], f"`{name}` of the elements.", {f"list_{name}(NULL) IS NULL": True}
    )


for _name in _WITH_SHORTHANDS.split():
    _declare_shorthand(_name)


@macro("concat_ws", (VARCHAR, ANY), examples={"concat_ws('-', 'a', NULL, 1)": "a-1"}, variadic=True)
def concat_with_separator(separator: Expr, *values: Expr) -> Expr:
    """The values that aren't NULL, with the first argument between them."""
    joined = concat(*[_after_separator(separator, value) for value in values])
    return call(without_separator, [joined, separator], VARCHAR)


def _after_separator(separator: Expr, value: Expr) -> Expr:
    """A value's text after the separator. A list stands for its elements, each after a separator."""
    if not value.type.is_list:
        return concatenate(separator, cast(value, VARCHAR))

    pieces = transformed(value, lambda each: concatenate(separator, cast(each.value, VARCHAR)))
    return joined_elements(pieces, Literal("", VARCHAR), VARCHAR)
