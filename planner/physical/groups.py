"""Turns aggregates into sinks, and finds those that can share one pass over their input."""

from dataclasses import replace
from typing import NamedTuple, cast

from pelton.planner.common.nesting import SHALLOW
from pelton.planner.logical.building import built_in_aggregate, column_for
from pelton.planner.logical.catalog import Functions
from pelton.planner.logical.expressions import AggregateCall, Column, Expr
from pelton.planner.logical.nullability import is_non_null, non_null_columns
from pelton.planner.logical.plan import Aggregate, Let, Named, Plan, Ref
from pelton.planner.physical.pipelines import Columns, Group
from pelton.planner.physical.stages import as_columns
from pelton.planner.types import Family


class Grouping(NamedTuple):
    """A sink, what must be `computed` before it, and where in its output the aggregate's columns are."""

    sink: Group
    computed: tuple[Named, ...]
    columns: Columns
    positions: tuple[int, ...]


def as_grouping(aggregate: Aggregate, functions: Functions) -> Grouping:
    non_null = non_null_columns(aggregate.source)
    keys, computed = as_columns([key for _, key in aggregate.keys])
    calls: dict[AggregateCall, int] = {}
    outputs = {column: position for position, (column, _) in enumerate(aggregate.keys)}
    # Equal intervals can be spelled differently, so the key that is hashed can't be what is shown.
    spellings = [
        (c, built_in_aggregate(functions, "any_value", key))
        for (c, _), key in zip(aggregate.keys, keys, strict=True)
        if key.type.holds(Family.INTERVAL)
    ]
    deep: dict[Expr, Column] = {}  # A Project has room for any depth, and the sink does not.
    fields: dict[Column, tuple[int, int]] = {}
    for column, call in (*aggregate.aggregates, *spellings):
        field, call = call.field, call if call.field is None else replace(call, field=None)
        if call.properties.counts_values and is_non_null(call.arguments[0], non_null):
            call = (
                replace(built_in_aggregate(functions, "count_star"), filter=call.filter)
                if not call.can_fail
                else call
            )
        if call.depth > SHALLOW:
            call = cast(AggregateCall, call.map_operands(lambda v: deep.setdefault(v, column_for(v))))
        outputs[column] = len(keys) + calls.setdefault(call, len(calls))
        if field is not None:
            fields[column] = calls[call], field
    outputs |= {column: at for at, column in enumerate(fields, len(keys) + len(calls))}
    computed += tuple((column, value) for value, column in deep.items())
    nullable = tuple(not is_non_null(key, non_null) for _, key in aggregate.keys)
    sink = Group(keys, nullable, tuple(calls), tuple(fields.values()))
    return Grouping(sink, computed, tuple(outputs), tuple(outputs.values()))


def aggregating_readers(let: Let, *, has_limit: bool) -> list[Aggregate]:
    """List the readers of `let` if all aggregate. A bare DISTINCT that a limit may stop doesn't."""

    def is_reference(plan: Plan) -> bool:
        return isinstance(plan, Ref) and plan.name == let.name

    nodes = list(let.body.walk())
    groupings = [node for node in nodes if isinstance(node, Aggregate)]
    totals = [node for node in groupings if node.aggregates]
    beneath = {id(node.source) for node in totals}
    distincts = [node for node in groupings if not node.aggregates and (id(node) in beneath or not has_limit)]
    readers = [node for node in totals + distincts if is_reference(node.source)]
    return readers if len(readers) == sum(map(is_reference, nodes)) else []


def reading(definition: Plan, reader: Aggregate) -> Aggregate:
    """Put `reader` directly over the definition that its Ref stands for."""
    ref = cast(Ref, reader.source)
    columns = {column: definition.columns[at] for column, at in zip(ref.columns, ref.positions, strict=True)}
    return cast(
        Aggregate, replace(reader, source=definition).map_expressions(lambda value: value.substitute(columns))
    )
