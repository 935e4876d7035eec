"""Compute DISTINCT aggregates by grouping twice: by the keys and the argument, then by the keys alone.

Where aggregates differ in their arguments or filters, an Expand gives each kind its own copy of every row,
told apart by a tag. Ordinary aggregates are finished in the first grouping, and carried through the second.

The trap is FILTER, which must act before duplicates are removed: a row that fails it gets no tag.
"""

from dataclasses import replace

from pelton.planner.building import column_for, extended
from pelton.planner.catalog import Functions, Wildcard
from pelton.planner.errors import InternalError
from pelton.planner.expressions import AggregateCall, Case, Column, Compare, Comparison, Expr, Literal
from pelton.planner.plan import Aggregate, Expand, Plan, Project
from pelton.planner.rules.per_group import Totals, padded_totals
from pelton.planner.types import INTEGER, Family

_INDIFFERENT_TO_DUPLICATES = frozenset(["min", "max", "any_value"])


def split_distinct_aggregates(plan: Plan, functions: Functions) -> Plan:
    return plan.rewrite(lambda node: _split(node, functions) if isinstance(node, Aggregate) else node)


def _split(plan: Aggregate, functions: Functions) -> Plan:
    if not any(call.distinct for _, call in plan.aggregates):
        return plan
    aggregates = tuple(
        (column, replace(call, distinct=False) if call.name in _INDIFFERENT_TO_DUPLICATES else call)
        for column, call in plan.aggregates
    )
    plan = replace(plan, aggregates=aggregates)
    calls = [call for _, call in aggregates]
    if not any(call.distinct for call in calls):
        return plan
    arguments = _varying(calls[0])
    if arguments and all(call.distinct and not call.filter and _varying(call) == arguments for call in calls):
        return _grouped_twice(plan, arguments)
    return _expanded(plan, functions)


def _varying(call: AggregateCall) -> tuple[Expr, ...]:
    return tuple(argument for argument in call.arguments if not isinstance(argument, Literal))


def _reading(call: AggregateCall, columns: dict[Expr, Column], condition: Expr | None) -> AggregateCall:
    arguments = tuple(columns.get(argument, argument) for argument in call.arguments)
    return replace(call, arguments=arguments, distinct=False, filter=condition)


def _grouped_twice(plan: Aggregate, arguments: tuple[Expr, ...]) -> Plan:
    inner = {value: column_for(value) for value in (*[key for _, key in plan.keys], *arguments)}
    first = Aggregate(plan.source, tuple((column, value) for value, column in inner.items()), ())
    keys = tuple((column, inner[key]) for column, key in plan.keys)
    only_arguments = {argument: inner[argument] for argument in arguments}
    return Aggregate(
        first, keys, tuple((c, _reading(call, only_arguments, None)) for c, call in plan.aggregates)
    )


class _Expansion:
    """The columns of an Expand, and what each variant puts in them: NULL unless told otherwise."""

    def __init__(self) -> None:
        self.tag = Column.new("tag", INTEGER)
        self.columns = [self.tag]
        self.variants: list[dict[Column, Expr]] = []

    def new_variant(self, condition: Expr | None) -> Expr:
        """Start a variant for the rows that meet `condition`, and return the test for its rows."""
        number = Literal(len(self.variants), INTEGER)
        self.variants.append({self.tag: _only_if(condition, number)})
        return Compare(Comparison.EQUAL, self.tag, number)

    def hold(self, value: Expr, condition: Expr | None) -> Column:
        """A column that has `value` in the newest variant."""
        self.columns.append(column := column_for(value))
        self.variants[-1][column] = _only_if(condition, value)
        return column

    def over(self, source: Plan, keys: dict[Column, Expr]) -> Plan:
        rows = [[variant.get(c, Literal(None, c.type)) for c in self.columns] for variant in self.variants]
        return Expand(source, (*keys, *self.columns), tuple((*keys.values(), *row) for row in rows))


def _only_if(condition: Expr | None, value: Expr) -> Expr:
    return Case(((condition, value),), Literal(None, value.type)) if condition else value


def _expanded(plan: Aggregate, functions: Functions) -> Plan:
    expansion = _Expansion()
    tag = expansion.tag.copy()
    inner_keys: list[tuple[Column, Expr]] = [(tag, expansion.tag)]
    outer_calls = []
    kinds: dict[tuple[tuple[Expr, ...], Expr | None], tuple[dict[Expr, Column], Expr]] = {}
    for column, call in plan.aggregates:
        if not call.distinct:
            continue
        kind = (_varying(call), call.filter)
        if kind not in kinds:
            is_own = expansion.new_variant(call.filter).substitute({expansion.tag: tag})
            kinds[kind] = {argument: column_for(argument) for argument in kind[0]}, is_own
            inner_keys += [(key, expansion.hold(value, call.filter)) for value, key in kinds[kind][0].items()]
        outer_calls.append((column, _reading(call, *kinds[kind])))

    ordinary: Totals = tuple((column, call) for column, call in plan.aggregates if not call.distinct)
    ordinary, restored = (ordinary, []) if plan.keys else padded_totals(ordinary)
    inner_calls = []
    if ordinary:
        is_own = expansion.new_variant(None).substitute({expansion.tag: tag})
        for column, call in ordinary:
            held = {argument: expansion.hold(argument, call.filter) for argument in _varying(call)}
            inner_calls.append(
                (column.copy(), _reading(call, held, call.filter and expansion.hold(call.filter, None)))
            )
            outer_calls.append((column, replace(_any_value(inner_calls[-1][0], functions), filter=is_own)))

    # Each key is computed once, beneath the Expand, and gets a new column at each level.
    computed, copied, grouped = ([column.copy() for column, _ in plan.keys] for _ in range(3))
    source = extended(plan.source, zip(computed, [value for _, value in plan.keys], strict=True))
    expanded = expansion.over(source, dict(zip(copied, computed, strict=True)))
    first = Aggregate(expanded, (*zip(grouped, copied, strict=True), *inner_keys), tuple(inner_calls))
    second = Aggregate(first, tuple(zip(plan.columns, grouped, strict=False)), tuple(outer_calls))
    values = dict(restored)
    return Project(second, tuple((column, values.get(column, column)) for column in plan.columns))


def _any_value(column: Column, functions: Functions) -> AggregateCall:
    suitable = [column.type, Wildcard.ANY, Wildcard.COMMON] + [Wildcard.DECIMAL] * (
        column.type.family is Family.DECIMAL
    )
    for signature in functions.aggregates["any_value"]:
        if signature.parameters[0] in suitable and isinstance(call := signature.build(column), AggregateCall):
            return call
    raise InternalError(f"There is no any_value({column.type})")
