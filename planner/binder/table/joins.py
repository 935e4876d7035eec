"""FROM: its items, and the joins between them. Every item may read those to its left."""

from collections.abc import Sequence

from pelton.planner.binder.expression.expressions import bind_condition
from pelton.planner.binder.function.counted_tables import paddable
from pelton.planner.binder.scope import predicates, subqueries
from pelton.planner.binder.scope.columns import usable
from pelton.planner.binder.scope.schemas import split_name
from pelton.planner.binder.scope.scopes import Entry, Names, Scope, Source, renamed
from pelton.planner.binder.syntax.parts import take
from pelton.planner.binder.table.common_tables import table_alias
from pelton.planner.binder.table.full_joins import by_pairs, has_subquery_of_both
from pelton.planner.binder.table.ordered_joins import as_of, by_position
from pelton.planner.binder.table.samples import sampled
from pelton.planner.binder.table.series import with_ordinality
from pelton.planner.binder.table.tables import bind_named
from pelton.planner.common import limits
from pelton.planner.logical.expressions import TRUE, Coalesce, Column, Comparison, Expr, conjunction
from pelton.planner.logical.plan import DependentJoin, Filter, Join, JoinKind, Plan, Project, Scan
from pelton.planner.logical.statements import Query
from pelton.planner.logical.tables import ROW_ID
from pelton.planner.parser import syntax
from pelton.planner.parser.errors import error_at
from pelton.planner.parser.shapes import holds_tables
from pelton.planner.parser.syntax import ITEM_PARTS
from pelton.planner.parser.tree import Node

_CATALOG_SCHEMAS = ("information_schema", "pg_catalog")
_SERIES = ("range", "generate_series", "unnest")
# By side and kind. RIGHT is LEFT with its inputs swapped.
_KINDS = {
    **{("", kind): JoinKind.INNER for kind in ("", "INNER", "CROSS")},
    **{(side, kind): JoinKind.LEFT for side in ("LEFT", "RIGHT") for kind in ("", "OUTER")},
    **{("FULL", kind): JoinKind.FULL for kind in ("", "OUTER")},
    ("", "SEMI"): JoinKind.SEMI,
    ("", "ANTI"): JoinKind.ANTI,
}


def bind_from(first: Node, joins: Sequence[Node] | None, outer: Scope) -> Source:
    return _joined(_item(first, outer), joins, outer)


def _joined(current: Source, joins: Sequence[Node] | None, outer: Scope) -> Source:
    """Bind the joins after an item. A comma binds more loosely than JOIN, so items `before` it wait."""
    before: Source | None = None
    scope = outer
    limits.JOINED_TABLES.check(len(joins or ()) + 1)
    for join in joins or ():
        if join.args.get("comma"):
            before = _crossed(join, before, current)
            scope = outer.nested(before.names, "FROM")
            current = _item(take(join, "this", "comma")[0], scope)
        else:
            current = _completed(join, _join(join, current, scope), scope)
    return _crossed(joins[-1], before, current) if joins else current


def _crossed(node: Node, left: Source | None, right: Source) -> Source:
    if left is None:
        return right
    return Source(_pair(node, left.plan, right.plan, JoinKind.INNER, TRUE), left.names + right.names)


def _item(node: Node, scope: Scope) -> Source:
    match node:
        case syntax.Table():
            name, catalog, schema, *_ = take(node, "this", "catalog", "db", "ordinality", *ITEM_PARTS)
            query, default = bind_named(name, [catalog, schema], scope)
        case syntax.Subquery() if holds_tables(node):
            source = _item(take(node, "this", *ITEM_PARTS)[0], scope)
            if node.args.get("alias"):
                labels, values = zip(*source.names.entries, strict=True)
                source = Source(source.plan, _aliased(node, "", labels, values, scope))
            return _completed(node, source, scope)
        case _:
            query, default = scope.context.bind_query(node, scope), ""
    if node.args.get("ordinality"):
        query = with_ordinality(node, query, scope)
    plan, row_id = _with_row_id(node, query, scope)
    names = _aliased(node, default, query.names, query.plan.columns, scope, row_id)
    return _completed(node, Source(plan, names), scope)


def _with_row_id(node: Node, query: Query, scope: Scope) -> tuple[Plan, tuple[Entry, ...]]:
    """Read a table's row ids too, but only if the query around it may read `rowid`."""
    select, catalog = node.find_ancestor(syntax.Select), scope.context.catalog
    # Generated columns are a projection of the scan.
    is_generating = isinstance(query.plan, Project) and type(node.this) is syntax.Identifier
    rows = query.plan.inputs[0] if is_generating else query.plan
    if not isinstance(rows, Scan) or select is None or not catalog.has_row_ids(rows.table.name):
        return query.plan, ()
    if is_generating and not any(field.formula for field in rows.table.fields):
        return query.plan, ()
    if "rowid" in map(str.lower, query.names) or not scope.context.finding(_names_row_id, select):
        return query.plan, ()
    table, row_id = catalog.with_row_ids(rows.table.name), Column.new(ROW_ID.name, ROW_ID.type)
    plan: Plan = Scan(table, (*rows.columns, row_id), (*rows.positions, len(rows.table.fields)))
    if isinstance(query.plan, Project):
        plan = Project(plan, (*query.plan.outputs, (row_id, row_id)))
    return plan, (Entry(row_id.name, row_id),)


def _names_row_id(select: Node) -> bool:
    return any(name.name.lower() == "rowid" for name in select.find_all(syntax.Identifier))


def _completed(node: Node, source: Source, scope: Scope) -> Source:
    """Apply the sample, pivots and joins that follow an item."""
    if sample := node.args.get("sample"):
        source = Source(sampled(source.plan, sample, scope), source.names)
    for pivot in node.args.get("pivots") or ():
        from pelton.planner.binder.table.pivots import bind_pivot

        query = bind_pivot(pivot, source, scope)
        source = Source(query.plan, _aliased(pivot, "unnamed_pivot", query.names, query.plan.columns, scope))
    return _joined(source, node.args.get("joins"), scope)


def _aliased(
    node: Node,
    default: str,
    names: Sequence[str],
    values: Sequence[Expr],
    scope: Scope,
    hidden: tuple[Entry, ...] = (),
) -> Names:
    alias, columns = table_alias(node.args.get("alias"))
    if not alias and not default:
        scope.context.unnamed_subqueries += 1
        count = scope.context.unnamed_subqueries
        default = f"unnamed_subquery{count if count > 1 else ''}"
    if alias and not columns and len(names) == 1 and _is_series(node) and alias.lower() != names[0]:
        return Names.of_table(alias, [alias], values, (Entry(names[0], values[0]),))
    is_stored = (
        not alias and type(node.this) is syntax.Identifier and default.lower() not in scope.common_tables
    )
    schema, alias = ("", alias) if alias else split_name(default, scope.context.catalog)
    if is_stored and (written := node.args.get("db")) and written.name.lower() in _CATALOG_SCHEMAS:
        schema = schema or written.name
    return Names.of_table(alias, renamed(node, names, columns), values, hidden, schema, is_stored)


def _is_series(node: Node) -> bool:
    """Tell whether an item is a series, whose alias names its one column too."""
    return type(node.this) is syntax.Call and node.this.name.lower() in _SERIES


def _join(node: Node, left: Source, scope: Scope) -> Source:
    assert isinstance(node, syntax.Join)
    item, on, using, *_ = take(node, "this", "on", "using", "side", "kind", "method", "pivots")
    kind = _KINDS.get((node.side, node.kind))
    conditions = bool(on) + bool(using) + (node.method in ("NATURAL", "POSITIONAL")) + (node.kind == "CROSS")
    if kind is None or conditions != 1:
        raise error_at(node, "Syntax error: a join needs exactly one of ON, USING, NATURAL and CROSS")
    right = _item(item, scope.nested(left.names, "FROM"))
    if node.side in ("RIGHT", "FULL") or node.method == "POSITIONAL":
        left = paddable(node, left, scope)
    if node.side in ("LEFT", "FULL") or node.method == "POSITIONAL":
        right = paddable(node, right, scope)
    names = left.names + right.names
    if node.method == "POSITIONAL":
        return Source(by_position(node, left.plan, right.plan), names)
    condition: Expr = TRUE
    if on:
        condition = bind_condition(on, scope.nested(names, "ON"))
    elif using or node.method:
        shared = [name.name for name in using] if using else _common_names(node, left.names, right.names)
        condition, names = _using(node, shared, left.names, right.names, scope)
    if node.side in ("RIGHT", "FULL") and not right.plan.free_columns.isdisjoint(left.plan.columns):
        raise error_at(node, f"The right side of a {node.side} JOIN cannot read its left side")
    names = names if kind.yields_right else left.names
    if node.method == "ASOF":
        return Source(as_of(node, left.plan, right.plan, kind, condition), names)
    if kind is JoinKind.FULL and has_subquery_of_both(condition, left.plan, right.plan):
        return by_pairs(node, left.plan, right.plan, condition, names)
    first, second = (right, left) if node.side == "RIGHT" else (left, right)
    return Source(_pair(node, first.plan, second.plan, kind, condition), names)


def joined_on(node: syntax.Join, left: Source, right: Source, kind: JoinKind, scope: Scope) -> Source:
    """Join two sides that are bound already, by the ON or the USING of `node`."""
    if on := node.args.get("on"):
        names = left.names + right.names
        condition = bind_condition(on, scope.nested(names, "ON"))
    else:
        condition, names = _using(
            node, [name.name for name in node.args["using"]], left.names, right.names, scope
        )
    return Source(_pair(node, left.plan, right.plan, kind, condition), names)


def _common_names(node: Node, left: Names, right: Names) -> list[str]:
    shared = [entry.name for entry in left.entries if right.find(node, entry.name)]
    if not shared:
        raise error_at(node, "The sides of a NATURAL JOIN have no column in common")
    return shared


def _using(
    node: syntax.Join, shared: list[str], left: Names, right: Names, scope: Scope
) -> tuple[Expr, Names]:
    """The condition of USING, and the names after it: each key once, where the left side had it."""
    terms = []
    merged: dict[Entry, Entry | None] = {}
    for name in dict.fromkeys(map(str.lower, shared)):
        ours, theirs = left.find(node, name), right.find(node, name)
        if ours is None or theirs is None:
            raise error_at(
                node, f'Column "{name}" not found on the {"right" if ours else "left"} side of the join'
            )
        keys = [usable(node, *ours), usable(node, *theirs)]
        is_nearest = node.method == "ASOF" and name == shared[-1].lower()
        comparison = Comparison.GREATER_OR_EQUAL if is_nearest else Comparison.EQUAL
        terms.append(predicates.compare(node, comparison, keys, scope.context.catalog.functions))
        merged[theirs] = None
        if node.side == "RIGHT":
            merged[ours] = theirs
        elif node.side == "FULL":
            merged[ours] = Entry(ours.name, Coalesce(tuple(predicates.unified(node, keys, "USING"))))
    both = left + right
    entries, synonyms = (
        tuple(filter(None, [merged.get(entry, entry) for entry in listed]))
        for listed in (both.entries, both.synonyms)
    )
    return conjunction(terms), Names(entries, both.tables, synonyms)


def _pair(node: Node, left: Plan, right: Plan, kind: JoinKind, condition: Expr) -> Plan:
    """Join two plans. A subquery in the condition goes on the side that it reads, if it reads only one."""
    wanted = subqueries.subqueries(condition)
    condition = subqueries.resolved(condition) if wanted else condition
    if wanted and kind is JoinKind.INNER:
        return Filter(subqueries.attach(_pair(node, left, right, kind, TRUE), wanted), condition)
    for subquery in dict.fromkeys(wanted):
        if subquery.references.isdisjoint(right.columns):
            left = subqueries.attach(left, [subquery])
        else:
            right = subqueries.attach(right, [subquery])
    if not right.free_columns or right.free_columns.isdisjoint(left.columns):
        return Join(left, right, kind, condition)
    return DependentJoin(left, right, kind, condition)
