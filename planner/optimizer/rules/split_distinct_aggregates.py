"""Compute DISTINCT aggregates by grouping twice: by the keys and the argument, then by the keys alone.

    Before: SELECT k, count(DISTINCT v) FROM t GROUP BY k
    After:  SELECT k, count(v) FROM (SELECT k, v FROM t GROUP BY k, v) GROUP BY k

Where aggregates differ in their arguments or filters, each kind groups the shared input by itself, and so do
the ordinary ones. So each has narrow rows, and adapts to its own number of groups. A last grouping puts
their results side by side.

The trap is FILTER, which must act before duplicates are removed, and yet must not remove a group.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import cast

from pelton.planner.logical.building import column_for, extended, keeping, new_let_name, ref_to, side_by_side
from pelton.planner.logical.catalog import Functions
from pelton.planner.logical.expressions import AggregateCall, Column, Expr, Literal, only_where, references
from pelton.planner.logical.plan import Aggregate, Let, Plan


def split_distinct_aggregates(plan: Plan, functions: Functions) -> Plan:
    return plan.rewrite(lambda node: _split(node, functions) if isinstance(node, Aggregate) else node)


def plainest(call: AggregateCall) -> AggregateCall:
    """Return `call` without a DISTINCT that makes no difference."""
    return replace(call, distinct=False) if call.properties.ignores_duplicates else call


def _split(plan: Aggregate, functions: Functions) -> Plan:
    if not any(call.distinct for _, call in plan.aggregates):
        return plan
    plan = _with_costly_operands_computed(plan)
    kinds: dict[object, list[tuple[Column, AggregateCall]]] = {}
    for column, call in plan.aggregates:
        call = plainest(call)
        kinds.setdefault(call.distinct and (_varying(call), call.filter), []).append((column, call))
    aggregates = [replace(plan, aggregates=tuple(calls)) for calls in kinds.values()]
    return _of_one_kind(aggregates[0]) if len(kinds) == 1 else _sharing_input(plan, aggregates, functions)


def _with_costly_operands_computed(plan: Aggregate) -> Aggregate:
    """Compute costly operands once beforehand, or each kind would call a user's function again."""
    operands = (operand for _, call in plan.aggregates for operand in call.operands)
    columns = {value: column_for(value) for value in operands if value.is_costly}
    calls = [(c, call.map_operands(lambda value: columns.get(value, value))) for c, call in plan.aggregates]
    source = extended(plan.source, ((column, value) for value, column in columns.items()))
    return Aggregate(source, plan.keys, tuple((c, cast(AggregateCall, call)) for c, call in calls))


def _varying(call: AggregateCall) -> tuple[Expr, ...]:
    """Return the arguments to group by: at least one, or no rows could give a row, for lack of a key."""
    return tuple(value for value in call.arguments if not isinstance(value, Literal)) or call.arguments


def _of_one_kind(plan: Aggregate) -> Plan:
    kind = plan.aggregates[0][1]
    if not kind.distinct:
        return plan
    condition = kind.filter
    held = {value: only_where(condition, value) if condition else value for value in _varying(kind)}
    inner_keys = [*(key for _, key in plan.keys), *held.values(), *filter(None, [condition])]
    inner = {value: column_for(value) for value in inner_keys}
    first = Aggregate(plan.source, tuple((column, value) for value, column in inner.items()), ())

    def reading(call: AggregateCall) -> AggregateCall:
        arguments = tuple(inner[held[value]] if value in held else value for value in call.arguments)
        return replace(call, arguments=arguments, distinct=False, filter=condition and inner[condition])

    keys = tuple((column, inner[key]) for column, key in plan.keys)
    return Aggregate(first, keys, tuple((column, reading(call)) for column, call in plan.aggregates))


def _sharing_input(plan: Aggregate, kinds: Sequence[Aggregate], functions: Functions) -> Plan:
    # Each key is computed once, since it may be volatile.
    keys = [column.copy() for column, _ in plan.keys]
    read = references(call for _, call in plan.aggregates)
    shared = (*keys, *(column for column in plan.source.columns if column in read))
    definition = keeping(extended(plan.source, zip(keys, (key for _, key in plan.keys), strict=True)), shared)
    name, branches = new_let_name(), []
    for kind in kinds:
        own = {column: column.copy() for column in shared}
        results = {column: column.copy() for column in kind.columns}
        own_keys = tuple((results[c], own[key]) for (c, _), key in zip(plan.keys, keys, strict=True))
        calls = tuple((results[c], cast(AggregateCall, call.substitute(own))) for c, call in kind.aggregates)
        grouped = Aggregate(ref_to(name, own.values()), own_keys, calls)
        branches.append((_of_one_kind(grouped), results))
    keys, totals = ([column for column, _ in named] for named in (plan.keys, plan.aggregates))
    return Let(name, definition, side_by_side(keys, totals, branches, functions))
