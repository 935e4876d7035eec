"""One SELECT.

Every clause is first bound over the rows of FROM, with a column standing for each aggregate. Only then is
it known whether the query groups, and the later clauses are restated over the groups.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from sqlglot import exp

from pelton.planner.binder.columns import bare_name, resolve, usable
from pelton.planner.binder.expressions import bind_condition, bind_expression
from pelton.planner.binder.grouping import group
from pelton.planner.binder.joins import Source, bind_from
from pelton.planner.binder.ordering import MODIFIERS, bind_limit, bind_order, output_at
from pelton.planner.binder.output_names import render
from pelton.planner.binder.scopes import Alias, Entry, Names, Scope
from pelton.planner.binder.subqueries import Subquery, evaluable
from pelton.planner.binder.syntax import Node, error_at, take
from pelton.planner.building import ONE_ROW, built_in_aggregate, column_for, keeping
from pelton.planner.errors import Error, suggestion
from pelton.planner.expressions import AggregateCall, Case, Column, Expr, IsNull, Literal
from pelton.planner.plan import Filter, Plan, Project, Sort, SortKey
from pelton.planner.statements import Query

_CLAUSES = ("expressions", "distinct", "from_", "joins", "where", "group", "having")


class _SelectList(NamedTuple):
    """Each binding of a subquery differs from any other, so the outputs that hold one are known `by_text`."""

    outputs: list[Entry]
    by_alias: dict[str, Entry]
    by_text: dict[str, Entry]

    def repeated_by(self, node: Node) -> Entry | None:
        return self.by_text.get(render(node)) if self.by_text and node.find(exp.Select) else None


def bind_select(node: Node, modifiers: Mapping[str, Node], outer: Scope) -> Query:
    items, distinct, tables, joins, where, grouping, having, *_ = take(node, *_CLAUSES, *MODIFIERS)
    if not items or (joins and not tables):
        raise error_at(node, "Syntax error: SELECT needs a list of columns, and JOIN needs FROM")
    plan, names = bind_from(take(tables, "this")[0], joins, outer) if tables else Source(ONE_ROW, Names())
    aliases = {
        item.alias.lower(): Alias(at, item.this) for at, item in enumerate(items) if type(item) is exp.Alias
    }
    scope = Scope(outer.context, outer, outer.common_tables, outer.views, names, "WHERE", aliases, len(items))
    if where:
        plan = _filtered(plan, bind_condition(take(where, "this")[0], scope))

    aggregates: dict[AggregateCall, Column] = {}
    scope = replace(scope, clause="SELECT", aggregates=aggregates)
    selected = _select_list(items, scope)
    outputs = selected.outputs
    keys = _group_keys(grouping, selected, scope) if grouping else []
    condition = having and _having(having, keys, scope)
    order = bind_order(modifiers.get("order"), outputs, lambda key: _sort_key(key, selected, scope))
    values = [output.value for output in outputs]
    if trail := scope.context.trail:
        trail.note_names([*names.entries, *(e for _, table in names.tables for e in table.entries)], outputs)

    if keys or aggregates or having or (grouping and not grouping.args.get("all")):
        plan, lift = group(plan, keys, aggregates, partial(_ungrouped, node), trail)
        values, order = list(map(lift, values)), [(lift(key), direction) for key, direction in order]
        if condition:
            plan = _filtered(plan, lift(condition))
    if distinct:
        take(distinct)
        for output in outputs:
            usable(node, *output)
        samples: dict[AggregateCall, Column] = {}
        order = [
            (key if _follows_from(key, values) else _sampled(key, samples, scope), direction)
            for key, direction in order
        ]
        plan, lift = group(plan, values, samples, partial(_ungrouped, node), trail)
        values, order = list(map(lift, values)), [(lift(key), direction) for key, direction in order]

    plan = _sorted(
        plan, [Entry(output.name, value) for output, value in zip(outputs, values, strict=True)], order
    )
    visible = plan.columns[: len(outputs)]
    plan = bind_limit(plan, modifiers.get("limit"), modifiers.get("offset"), outer)
    return Query(keeping(plan, visible), tuple([output.name for output in outputs]))


def _filtered(plan: Plan, condition: Expr) -> Plan:
    plan, (condition,) = evaluable(plan, [condition])
    return Filter(plan, condition)


def _select_list(items: Sequence[Node], scope: Scope) -> _SelectList:
    outputs, by_alias, by_text = selected = _SelectList([], {}, {})
    for position, item in enumerate(items):
        if type(item) is exp.Star or (type(item) is exp.Column and type(item.this) is exp.Star):
            outputs += _star(item, scope.names)
            continue
        item_scope = replace(scope, position=position) if scope.aliases else scope
        if type(item) is exp.Alias:
            if not item.alias:
                raise error_at(item, "Syntax error: an alias can't be empty")
            output = Entry(item.alias, bind_expression(take(item, "this", "alias")[0], item_scope))
            by_alias[item.alias.lower()] = output
        elif type(item) is exp.Column:
            found, _ = resolve(item, item_scope)
            output = (
                found if isinstance(found, Entry) else Entry(item.name, bind_expression(item, item_scope))
            )
        else:
            value = bind_expression(item, item_scope)
            output = Entry(render(item), value)
        outputs.append(output)
        if type(output.value) is not Column and item.find(exp.Select):
            by_text[render(item.this if type(item) is exp.Alias else item)] = output
    return selected


def _star(node: Node, names: Names) -> Sequence[Entry]:
    if type(node) is exp.Star:
        take(node)
        if not names.tables:
            raise error_at(node, "SELECT * needs a FROM clause")
        aliases = [alias for alias, _ in names.tables]
        for alias in {alias for alias in aliases if aliases.count(alias) > 1}:
            for entry in names.tables_named(alias)[0].entries:
                names.find(node, entry.name, alias)  # Raises if the tables can't be told apart.
        return names.entries
    star, table = take(node, "this", "table")
    take(star)
    tables = names.tables_named(table.name)
    if len(tables) > 1:
        raise error_at(table, f'The table name "{table.name}" is ambiguous')
    if not tables:
        nearest = suggestion(table.name, [alias for alias, _ in names.tables])
        raise error_at(table, f'Table "{table.name}" not found in FROM.{nearest}')
    return tables[0].entries


def _group_keys(node: Node, selected: _SelectList, scope: Scope) -> list[Expr]:
    outputs, by_alias, _ = selected
    items, is_all = take(node, "expressions", "all")
    aggregated = frozenset((scope.aggregates or {}).values())
    if is_all:
        if items:
            raise error_at(node, "Syntax error: GROUP BY ALL takes no expressions")
        varying = [
            output for output in outputs if not output.value.references.isdisjoint(scope.names.columns)
        ]
        return [usable(node, *output) for output in varying if aggregated.isdisjoint(output.value.references)]
    key_scope = scope.parent.nested(scope.names, "GROUP BY") if scope.parent else scope
    keys = []
    for item in items or ():
        for part in take(item, "expressions")[0] or () if type(item) is exp.Tuple else [item]:
            name = bare_name(part)
            output = by_alias.get(name) if name and not scope.names.find(part, name) else None
            output = output or output_at(part, outputs, "GROUP BY") or selected.repeated_by(part)
            if output and not aggregated.isdisjoint(output.value.references):
                raise error_at(part, "GROUP BY cannot contain aggregates")
            keys.append(usable(part, *output) if output else bind_expression(part, key_scope))
    return keys


def _having(node: Node, keys: Sequence[Expr], scope: Scope) -> Expr:
    """Here an alias hides a column of the same name, unless that column is a key."""
    grouped = {entry.name.lower() for entry in scope.names.entries if entry.value in keys}
    return bind_condition(
        take(node, "this")[0], replace(scope, overriding=frozenset(scope.aliases) - grouped)
    )


def _sort_key(node: Node, selected: _SelectList, scope: Scope) -> Expr:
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


def _sorted(plan: Plan, outputs: Sequence[Entry], order: Sequence[SortKey]) -> Plan:
    """The outputs as distinct columns, followed by any sort keys that aren't among them."""
    values = [output.value for output in outputs] + [key for key, _ in order]
    plan, values = evaluable(plan, values)
    passable = set(plan.columns)
    named: list[tuple[Column, Expr]] = []
    for output, value in zip(outputs, values, strict=False):
        if isinstance(value, Column) and value in passable:
            passable.remove(value)
            named.append((value, value))
        else:
            named.append((Column.new(output.name, value.type), value))
    if not order:
        return Project(plan, tuple(named))
    columns = {value: column for column, value in reversed(named)}
    keys = []
    for value, (_, direction) in zip(values[len(outputs) :], order, strict=True):
        if value not in columns:
            columns[value] = value if isinstance(value, Column) and value in passable else column_for(value)
            named.append((columns[value], value))
        keys.append((columns[value], direction))
    return Sort(Project(plan, tuple(named)), tuple(keys))


def _ungrouped(node: Node, column: Column) -> Error:
    uses = (use for use in node.find_all(exp.Column, bfs=False) if use.name.lower() == column.name.lower())
    message = f'Column "{column.name}" must appear in the GROUP BY clause or be part of an aggregate'
    return error_at(next(uses, node), message)
