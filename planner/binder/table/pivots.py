"""PIVOT and UNPIVOT.

A PIVOT groups twice: by its groups and keys, and then by the groups alone, where each new column takes the
one row with its keys. So its cost for each row of the source doesn't grow with the number of columns.
"""

from collections.abc import Sequence
from dataclasses import replace
from itertools import product
from math import prod
from typing import NamedTuple

from pelton.planner import types
from pelton.planner.binder.expression.expressions import bind_constant, bind_expression
from pelton.planner.binder.expression.stars import expanded_item
from pelton.planner.binder.function.grouping import Grouping, group
from pelton.planner.binder.scope import predicates
from pelton.planner.binder.scope.collations import is_folded
from pelton.planner.binder.scope.columns import bare_name, usable
from pelton.planner.binder.scope.scopes import Entry, Scope, Source
from pelton.planner.binder.scope.subqueries import evaluable
from pelton.planner.binder.syntax.output_names import output_name
from pelton.planner.binder.syntax.parts import take
from pelton.planner.binder.syntax.type_names import bind_type
from pelton.planner.binder.table.common_tables import define_common_tables
from pelton.planner.common import limits
from pelton.planner.common.naming import unique_names
from pelton.planner.logical import coercion, nested
from pelton.planner.logical.building import built_in_aggregate, distinct, filtered, projected
from pelton.planner.logical.expressions import (
    TRUE,
    AggregateCall,
    Case,
    Coalesce,
    Column,
    Compare,
    Comparison,
    Expr,
    IsNull,
    Literal,
    Not,
    conjunction,
    references,
)
from pelton.planner.logical.plan import Direction, Limit, Plan, Sort, Unnest
from pelton.planner.logical.statements import Query
from pelton.planner.parser import syntax
from pelton.planner.parser.errors import error_at, not_supported
from pelton.planner.parser.tree import Node

_MOST_FILTERED_CELLS = 8


class _Heading(NamedTuple):
    """One value of one level of keys, and what it adds to a column's name."""

    name: str
    values: Sequence[Expr]


def bind_pivot(node: Node, source: Source, outer: Scope) -> Query:
    scope = outer.nested(source.names, "PIVOT")
    plan, outputs = (_pivot if type(node) is syntax.Pivoting else _unpivot)(node, source, scope)
    plan = projected(*evaluable(plan, [value for _, value in outputs]))
    return Query(plan, tuple(unique_names([name for name, _ in outputs])))


def _pivot(node: Node, source: Source, scope: Scope) -> tuple[Plan, list[Entry]]:
    on, written, group_names, _ = take(node, "on", "aggregates", "groups", "alias")
    levels = [_level(key, source.plan, scope) for key in on or ()]
    if prod(len(headings) for _, headings in levels) > limits.COLUMNS.most:
        raise error_at(node, f"A PIVOT can have at most {limits.COLUMNS.most:,} columns")
    calls: dict[AggregateCall, Column] = {}
    results = _results(
        written or [syntax.Call(this="count_star")] * bool(on), bool(on), scope.changed(aggregates=calls)
    )
    keys = [key for own, _ in levels for key in own]
    read = references([*keys, *calls])
    groups = [entry for entry in source.names.entries if read.isdisjoint(entry.value.references)]
    if group_names:
        groups = [
            Entry(name.name, bind_expression(syntax.Column(this=name.copy()), scope)) for name in group_names
        ]
    values = [usable(node, *entry) for entry in groups]
    # A few cells each filter the rows. More pick from a first grouping, so that a row updates only one state.
    is_direct = 0 < len(calls) * prod(
        len(headings) for _, headings in levels
    ) <= _MOST_FILTERED_CELLS and not any(
        each.can_fail or each.is_volatile or each.definitions or getattr(each, "distinct", False)
        for each in (*keys, *calls)
    )
    plan, picks = source.plan, [value for _, value in results]
    if not is_direct:
        plan, lift = group(node, plan, Grouping([*values, *keys]), calls, scope.context)
        values, keys, picks = (list(map(lift, each)) for each in (values, keys, picks))

    cells: dict[AggregateCall, Column] = {}
    outputs = [Entry(entry.name, value) for entry, value in zip(groups, values, strict=True)]
    for headings in product(*(headings for _, headings in levels)):
        wanted = [value for heading in headings for value in heading.values]
        test = conjunction(Compare(Comparison.NOT_DISTINCT, *pair) for pair in zip(keys, wanted, strict=True))
        picked: dict[Column, Expr] = {}
        for call, column in calls.items():
            if is_direct:
                filtered = replace(call, filter=conjunction([test, call.filter or TRUE]))
                picked[column] = cells.setdefault(filtered, column.copy())
                continue
            any_value = built_in_aggregate(scope.context.catalog.functions, "any_value", column)
            cell = cells.setdefault(replace(any_value, filter=test), column.copy())
            picked[column] = cell if call.empty is None else Coalesce((cell, Literal(call.empty, cell.type)))
        for (name, _), value in zip(results, picks, strict=True):
            title = "_".join([*(heading.name for heading in headings), *[name] * bool(name)])
            outputs.append(Entry(title, value.substitute(picked)))
    if not outputs:
        raise error_at(node, "This PIVOT has no columns")
    plan, lift = group(node, plan, Grouping(values), cells, scope.context)
    return plan, [Entry(name, lift(value)) for name, value in outputs]


def _results(nodes: Sequence[Node], has_keys: bool, scope: Scope) -> list[Entry]:
    """Bind what each cell holds. One value alone adds nothing to the names, unless it has an alias."""
    items = [item for node in nodes for item in expanded_item(node, scope)]
    results = []
    for node, name in items:
        value = bind_expression(node, scope)
        if value.references.isdisjoint((scope.aggregates or {}).values()):
            raise error_at(node, "Each expression of a PIVOT's USING needs an aggregate")
        results.append(Entry(name or ("" if has_keys and len(items) == 1 else output_name(node)), value))
    return results


def _level(node: Node, source: Plan, scope: Scope) -> tuple[list[Expr], list[_Heading]]:
    """One level's keys and values. As in DuckDB, they are compared as text."""
    written, listed, query, enum = take(node, "expressions", "values", "query", "enum")
    keys = [coercion.cast(bind_expression(key, scope), types.VARCHAR) for key in written]
    if any(not key.references for key in keys):
        raise error_at(node, "A PIVOT can't be ON a constant")
    if any(map(is_folded, keys)):
        raise not_supported(node, "A PIVOT ON a collated text")
    if enum:
        members = bind_type(enum, scope.context.catalog)
        if members.family is not types.Family.ENUM or len(keys) != 1:
            raise error_at(enum, "A PIVOT's IN takes a list, a query, or an ENUM for one key")
        return keys, [_Heading(text, [Literal(text, types.VARCHAR)]) for text in members.members]
    if listed:
        headings = [_heading(entry, len(keys), scope) for entry in listed]
        if len({tuple(heading.values) for heading in headings}) < len(headings):
            raise error_at(node, "A value can stand only once in a PIVOT's IN list")
        return keys, headings
    rows = scope.context.bind_query(query, scope).plan if query else _present(source, keys[0])
    if rows.free_columns or len(rows.columns) != 1 or len(keys) != 1:
        raise error_at(node, "The values of a PIVOT must be one column, and not depend on an outer query")
    rows = Limit(projected(rows, [coercion.cast(rows.columns[0], types.VARCHAR)]), limits.COLUMNS.most + 1)
    texts = dict.fromkeys(scope.context.catalog.texts_of(define_common_tables(rows, scope.context)))
    return keys, [_Heading(text, [Literal(text, types.VARCHAR)]) for text in texts if text is not None]


def _present(source: Plan, key: Expr) -> Plan:
    """The values that `key` has, in order."""
    values = distinct(projected(*evaluable(source, [key])))
    return Sort(values, ((values.columns[0], Direction()),))


def _heading(entry: Node, width: int, scope: Scope) -> _Heading:
    """Bind one value of a PIVOT's IN list, where a bare name stands for its text."""
    node, alias = (entry.this, entry.alias) if type(entry) is syntax.Alias else (entry, "")
    parts = node.expressions if type(node) is syntax.Tuple and width > 1 else [node]
    if len(parts) != width:
        raise error_at(entry, f"Each value of this PIVOT must have {width} parts")
    values = [
        Literal(part.name, types.VARCHAR)
        if bare_name(part)
        else bind_constant(part, scope, "PIVOT", types.VARCHAR)
        for part in parts
    ]
    texts = ["NULL" if value.value is None else str(value.value) for value in values]
    return _Heading(alias or "_".join(texts), values)


def _unpivot(node: Node, source: Source, scope: Scope) -> tuple[Plan, list[Entry]]:
    on, name, value_names, keeps_nulls, _ = take(node, "on", "name", "values", "keeps_nulls", "alias")
    headings = [
        _stacked(part, alias, source, scope) for item in on for part, alias in expanded_item(item, scope)
    ]
    width = len(headings[0].values)
    titles = [each.name for each in value_names] if value_names else ["value"]
    if len(titles) != width or any(len(heading.values) != width for heading in headings):
        raise error_at(node, "UNPIVOT needs as many names for values as each of its entries has columns")
    functions, which = scope.context.catalog.functions, Column.new("which", types.INTEGER)
    numbers = [Literal(at, types.INTEGER) for at in range(len(headings))]

    def chosen(values: Sequence[Expr]) -> Expr:
        *others, last = predicates.unified(node, list(map(coercion.settled, values)), "UNPIVOT")
        tests = [Compare(Comparison.EQUAL, which, number) for number in numbers]
        return Case(tuple(zip(tests, others, strict=False)), last) if others else last

    stacked = list(map(chosen, zip(*(heading.values for heading in headings), strict=True)))
    plan: Plan = Unnest(source.plan, ((which, nested.built(functions, "list_value", *numbers)),))
    plan, stacked = evaluable(plan, stacked)
    plan = filtered(plan, [] if keeps_nulls else [Not(IsNull(value)) for value in stacked])
    read = references(value for heading in headings for value in heading.values)
    kept = [entry for entry in source.names.entries if read.isdisjoint(entry.value.references)]
    names = chosen([Literal(heading.name, types.VARCHAR) for heading in headings])
    return plan, [*kept, Entry(name.name if name else "name", names), *map(Entry, titles, stacked)]


def _stacked(node: Node, alias: str | None, source: Source, scope: Scope) -> _Heading:
    """One entry of UNPIVOT, which is named after its columns. A literal is a column's name."""
    parts = node.expressions if type(node) is syntax.Tuple else [node]
    values, names = [], []
    for part in parts:
        entry = source.names.find(part, part.name) if type(part) is syntax.Literal else None
        values.append(usable(part, *entry) if entry else bind_expression(part, scope))
        read = [
            e.name for e in source.names.entries if not values[-1].references.isdisjoint(e.value.references)
        ]
        if len(read) != 1 and type(part) is not syntax.Known:
            raise error_at(part, "Each expression of UNPIVOT must read exactly one column")
        names += read[:1]
    return _Heading(alias or "_".join(names), values)
