"""One SELECT.

Every clause is first bound over the rows of FROM, with a column standing for each aggregate. Only then is
it known whether the query groups, and the later clauses are restated over the groups.
"""

from collections.abc import Callable, Mapping, Sequence

from pelton.planner.binder.expression.expressions import bind_condition, bind_expression
from pelton.planner.binder.expression.stars import expanded
from pelton.planner.binder.function.grouping import Grouping, group
from pelton.planner.binder.function.unnests import needed_by, repeated
from pelton.planner.binder.function.windows import windowed
from pelton.planner.binder.query.group_keys import bind_grouping
from pelton.planner.binder.query.limits import bind_limit
from pelton.planner.binder.query.ordering import bind_order, output_at
from pelton.planner.binder.query.select_list import SelectList, aliases_of, bind_select_list, items_of
from pelton.planner.binder.scope.collations import key_of
from pelton.planner.binder.scope.columns import bare_name, usable
from pelton.planner.binder.scope.scopes import Entry, Names, Scope, Source, Unnests, Windows
from pelton.planner.binder.scope.subqueries import Subquery, evaluable, filtered_by
from pelton.planner.binder.syntax.parts import take
from pelton.planner.binder.table.joins import bind_from
from pelton.planner.binder.table.samples import sampled
from pelton.planner.common import limits
from pelton.planner.logical.building import ONE_ROW, built_in_aggregate, column_for, keeping
from pelton.planner.logical.expressions import (
    AggregateCall,
    Case,
    Column,
    Expr,
    IsNull,
    Literal,
    conjunction,
    references,
)
from pelton.planner.logical.plan import LimitPerGroup, Plan, Project, Sort, SortKey
from pelton.planner.logical.statements import Query
from pelton.planner.parser import syntax
from pelton.planner.parser.errors import error_at, not_supported
from pelton.planner.parser.syntax import MODIFIERS
from pelton.planner.parser.tree import Node

_CLAUSES = ("expressions", "distinct", "from_", "joins", "sample", "where", "group", "having", "qualify")


def bind_select(node: Node, modifiers: Mapping[str, Node], outer: Scope) -> Query:
    clauses = take(node, *_CLAUSES, "windows", *MODIFIERS)
    nodes, distinct, tables, joins, sample, where, group_by, having, qualify, *_ = clauses
    plan, names = bind_from(tables, joins, outer) if tables else Source(ONE_ROW, Names())
    plan = sampled(plan, sample, outer) if sample else plan
    has_clauses = distinct or where or group_by or having or qualify or any(modifiers.values())
    if not has_clauses and _keeps_every_column(nodes, plan, names) and not outer.context.provenance:
        # Most views are so, and a projection of each column would slow every rule down.
        return Query(plan, tuple([entry.name for entry in names.entries]))
    scope = outer.nested(names, "WHERE")
    items = items_of(nodes, scope)
    limits.COLUMNS.check(len(items))
    scope = scope.changed(aliases=aliases_of(items), position=len(items))
    if where:
        plan = filtered_by(plan, _condition(where, scope))

    aggregates: dict[AggregateCall, Column] = {}
    windows: Windows = {}
    unnests: Unnests = {}
    scope = scope.changed(clause="SELECT", aggregates=aggregates, windows=windows, unnests=unnests)
    selected = bind_select_list(items, scope)
    outputs = selected.outputs
    grouping = bind_grouping(group_by, selected, scope) if group_by else Grouping([])
    drawn = [value for _, value in outputs if value.is_volatile and (distinct or value in grouping.keys)]
    if len(set(drawn)) < len(drawn):  # Keys are told apart by their expressions.
        raise not_supported(node, "Grouping by two volatile values that are written alike")
    condition = having and _having(having, grouping.keys, scope)
    qualifying = qualify and _condition(qualify, scope.changed(clause="QUALIFY", unnests=None))
    if qualify and not windows:
        raise error_at(qualify, "QUALIFY needs a window function, in itself or in the select list")
    order = bind_order(modifiers.get("order"), outputs, lambda key: _sort_key(key, selected, scope), scope)
    distinct_keys = _distinct_keys(distinct, selected, scope) if distinct else []
    if provenance := scope.context.provenance:
        provenance.note_names(
            [*names.entries, *(e for _, table in names.tables for e in table.entries)], outputs
        )

    functions, early = scope.context.catalog.functions, needed_by(references(grouping.keys), unnests)
    plan = repeated(plan, early, _unchanged, functions)
    lift: Callable[[Expr], Expr] = _unchanged
    if grouping.keys or aggregates or having or (group_by and not group_by.args.get("all")):
        plan, lift = group(node, plan, grouping, aggregates, scope.context)
        plan = filtered_by(plan, lift(condition)) if condition else plan
    plan = windowed(plan, windows, lift)
    plan = filtered_by(plan, lift(qualifying)) if qualifying else plan
    plan = repeated(plan, {key: unnests[key] for key in unnests if key not in early}, lift, functions)
    values = [lift(output.value) for output in outputs]
    order = [(lift(key), direction) for key, direction in order]
    if distinct and not distinct_keys:
        for output in outputs:
            usable(node, *output)
        plan, values, order = _distinct(node, plan, values, order, scope)

    named = [Entry(output.name, value) for output, value in zip(outputs, values, strict=True)]
    plan = _sorted(plan, named, order, list(map(lift, distinct_keys)))
    visible = plan.columns[: len(outputs)]
    plan = bind_limit(plan, modifiers.get("limit"), modifiers.get("offset"), outer)
    return Query(keeping(plan, visible), tuple([output.name for output in outputs]))


def _keeps_every_column(nodes: Sequence[Node], plan: Plan, names: Names) -> bool:
    if len(nodes) > 1 or type(nodes[0]) is not syntax.Star or nodes[0].args or len(names.tables) != 1:
        return False
    limits.COLUMNS.check(len(names.entries))
    return bool(plan.columns) and plan.columns == tuple([entry.value for entry in names.entries])


def _unchanged(value: Expr) -> Expr:
    return value


def _condition(clause: Node, scope: Scope) -> Expr:
    terms = [bind_condition(term, scope) for term in expanded(clause, scope)]
    return conjunction(terms) if len(terms) > 1 else terms[0]


def _distinct_keys(node: Node, selected: SelectList, scope: Scope) -> list[Expr]:
    """Bind the keys of DISTINCT ON."""
    keys = []
    for key in [part for item in node.expressions for part in expanded(item, scope)]:
        output = output_at(key, selected.outputs, "DISTINCT ON")
        keys.append(
            usable(key, *output) if output else usable(key, key.name, _sort_key(key, selected, scope))
        )
    return [key_of(key, scope.context.catalog.functions) for key in keys]


def _distinct(
    node: Node, plan: Plan, values: list[Expr], order: list[SortKey], scope: Scope
) -> tuple[Plan, list[Expr], list[SortKey]]:
    samples: dict[AggregateCall, Column] = {}
    order = [
        (key if _follows_from(key, values) else _sampled(key, samples, scope), direction)
        for key, direction in order
    ]
    plan, lift = group(node, plan, Grouping(values), samples, scope.context)
    return plan, list(map(lift, values)), [(lift(key), direction) for key, direction in order]


def _having(node: Node, keys: Sequence[Expr], scope: Scope) -> Expr:
    """Bind HAVING, where an alias hides a column of the same name unless that column is a key."""
    grouped = {entry.name.lower() for entry in scope.names.entries if entry.value in keys}
    overriding = frozenset(scope.aliases) - grouped
    return _condition(node, scope.changed(clause="HAVING", overriding=overriding, windows=None, unnests=None))


def _sort_key(node: Node, selected: SelectList, scope: Scope) -> Expr:
    outputs, by_alias, _ = selected
    if repeated := selected.repeated_by(node):
        return repeated.value
    if name := bare_name(node):
        if name in by_alias:
            return by_alias[name].value
        alike = {output.value for output in outputs if output.name.lower() == name}
        if len(alike) == 1:
            return alike.pop()
    return bind_expression(node, scope)


def _follows_from(key: Expr, values: Sequence[Expr]) -> bool:
    if key in values or not key.references:
        return True
    return not isinstance(key, Column | Subquery) and all(
        _follows_from(part, values) for part in key.operands
    )


def _sampled(key: Expr, samples: dict[AggregateCall, Column], scope: Scope) -> Expr:
    """A sort key that DISTINCT leaves out, as one of the equal rows has it. That may be a NULL."""

    def sample(value: Expr) -> Column:
        call = built_in_aggregate(scope.context.catalog.functions, "any_value", value)
        return samples.setdefault(call, column_for(value))

    return Case(((sample(IsNull(key)), Literal(None, key.type)),), sample(key))


def _sorted(plan: Plan, outputs: Sequence[Entry], order: Sequence[SortKey], firsts: Sequence[Expr]) -> Plan:
    """The outputs as distinct columns, followed by any keys that aren't among them.

    With `firsts`, only the first row for each of their values is left.
    """
    values = [output.value for output in outputs] + [key for key, _ in order] + list(firsts)
    plan, values = evaluable(plan, values)
    passable = set(plan.columns)
    named: list[tuple[Column, Expr]] = []
    for output, value in zip(outputs, values, strict=False):
        if isinstance(value, Column) and value in passable:
            passable.remove(value)
            named.append((value, value))
        else:
            named.append((Column.new(output.name, value.type, value.collation), value))
    if not order and not firsts:
        return Project(plan, tuple(named))
    columns = {value: column for column, value in reversed(named)}
    for value in values[len(outputs) :]:
        if value not in columns:
            columns[value] = value if isinstance(value, Column) and value in passable else column_for(value)
            named.append((columns[value], value))
    held = [columns[value] for value in values[len(outputs) :]]
    keys = tuple((column, direction) for column, (_, direction) in zip(held, order, strict=False))
    plan = Project(plan, tuple(named))
    if groups := tuple(held[len(order) :]):
        plan = LimitPerGroup(plan, groups, tuple(key for key in keys if key[0] not in groups), 1)
    return Sort(plan, keys) if keys else plan
