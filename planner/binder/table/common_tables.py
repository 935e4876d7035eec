"""WITH. A CTE is bound when first read, so an unused one is dropped unseen.

One that reads an outer query's columns or a recursion's last round, or is NOT MATERIALIZED, is bound again at
each use. Any other is read through Refs until the statement is complete and its uses are counted. Being
uncorrelated, its Let can stand at the root.
"""

from pelton.planner.binder.scope.columns import usable
from pelton.planner.binder.scope.scopes import CommonTable, Context, Scope
from pelton.planner.binder.syntax.parts import take
from pelton.planner.errors import ParserException
from pelton.planner.logical.building import new_let_name, projected, ref_to
from pelton.planner.logical.coercion import cast
from pelton.planner.logical.expressions import Column
from pelton.planner.logical.plan import Let, Plan, Project, Ref
from pelton.planner.logical.statements import Query
from pelton.planner.parser import syntax
from pelton.planner.parser.errors import error_at, not_supported
from pelton.planner.parser.syntax import MODIFIERS
from pelton.planner.parser.tree import Node

# What precedes a recursive CTE's name, to read the rows of all its rounds so far.
RECURRING = "recurring."


def declare_common_tables(node: Node, scope: Scope) -> Scope:
    """Return `scope` with the CTEs of a WITH clause, each of which sees those before it."""
    definitions, recursive = take(node, "expressions", "recursive")
    declared = set()
    for definition in definitions:
        query, alias, materialized, using = take(definition, "this", "alias", "materialized", "key")
        name, columns = table_alias(alias)
        key = name.lower()
        if key in declared:
            raise error_at(alias, f'Duplicate CTE name "{name}"')
        declared.add(key)
        table = CommonTable(
            query, columns, materialized, scope, own_name=key if recursive else None, key=using or ()
        )
        scope = scope.changed(common_tables={**scope.common_tables, key: table})
    return scope


def table_alias(node: Node | None) -> tuple[str, list[str]]:
    """The name and the column names of `AS name(a, b)`."""
    if node is None:
        return "", []
    columns = take(node, "this", "columns")[1] or []
    return node.name, [column.name for column in columns]


def read_common_table(table: CommonTable) -> Query:
    table.uses += 1
    if table.read:
        return table.read()
    if table.query is None:
        assert table.scope
        context, query = table.scope.context, _bound(table, table.scope)
        changing = context.open_recursions
        changes = changing and any(
            isinstance(part, Ref) and part.name in changing for part in query.plan.walk()
        )
        if table.materialized is False:
            return query
        if query.plan.free_columns or changes:
            values = (value for part in query.plan.walk() for value in part.expressions)
            if table.uses > 1 and any(value.is_volatile for value in values):
                raise not_supported(
                    table.definition, "Reading a volatile CTE twice, where it depends on an outer query,"
                )
            return query
        table.query, table.name = query, new_let_name()
        context.shared.append(table)
        table.scope = None  # Or a cycle would keep the statement's tables until the next collection.
    return Query(ref_to(table.name, map(Column.copy, table.query.plan.columns)), table.query.names)


def _bound(table: CommonTable, outer: Scope) -> Query:
    node, name = table.definition, table.own_name
    while type(node) is syntax.Subquery and not any(
        value for key, value in node.args.items() if key != "this"
    ):
        node = node.this
    if not name or type(node) is not syntax.Union:
        return _plain(table, table.definition, outer)
    if not table.key and not any(t.name.lower() == name for t in node.expression.find_all(syntax.Table)):
        return _plain(table, table.definition, outer)
    first, second, is_distinct, common, *refused = take(node, "this", "expression", "distinct", *MODIFIERS)
    if any(refused):
        raise error_at(node, "A recursive CTE can't have ORDER BY, LIMIT or OFFSET", ParserException)
    context = outer.context
    base = _plain(table, first, declare_common_tables(common, outer) if common else outer)
    columns = tuple(Column.new(c.name, usable(node, c.name, c).type, c.collation) for c in base.plan.columns)
    from pelton.planner.binder.table.recursion import Keyed, Rounds

    keyed = Keyed(table.key, base.names, columns, bool(is_distinct), outer) if table.key else None
    rounds = keyed or Rounds(base.names, columns, bool(is_distinct))
    own = {
        name: CommonTable(node, (), None, None, read=rounds.latest),
        RECURRING + name: CommonTable(node, (), None, None, read=rounds.so_far),
    }
    scope = outer.changed(common_tables={**outer.common_tables, **own})
    context.open_recursions |= {rounds.name, rounds.history}
    step = context.bind_query(second, declare_common_tables(common, scope) if common else scope).plan
    context.open_recursions -= {rounds.name, rounds.history}
    is_recursive = any(each.uses for each in own.values())
    if not is_recursive and not keyed:  # The name was another table's.
        return _plain(table, table.definition, outer)
    if len(step.columns) != len(base.names):
        raise error_at(node, "The queries of UNION must have the same number of columns")
    step = projected(step, [cast(ours, its.type) for ours, its in zip(step.columns, columns, strict=True)])
    return rounds.result(base.plan, step) if is_recursive or not keyed else keyed.of_both(base.plan, step)


def _plain(table: CommonTable, definition: Node, scope: Scope) -> Query:
    query = scope.context.bind_query(definition, scope)
    names = (*table.column_names, *query.names[len(table.column_names) :])
    return Query(query.plan, names[: len(query.names)])


def define_common_tables(plan: Plan, context: Context) -> Plan:
    """Put each CTE that was read once in place of its Ref, and give each other a Let above `plan`."""
    inlined: dict[int, Plan] = {}

    def inline(node: Plan) -> Plan:
        if isinstance(node, Ref) and node.name in inlined:
            definition = inlined[node.name]
            return Project(definition, tuple(zip(node.columns, definition.columns, strict=True)))
        return node

    lets = []
    for table in context.shared:
        assert table.query
        definition = table.query.plan.rewrite(inline) if inlined else table.query.plan
        if table.uses == 1 and not table.materialized:
            inlined[table.name] = definition
        else:
            lets.append((table.name, definition))
    if inlined:
        plan = plan.rewrite(inline)
    for name, definition in reversed(lets):
        plan = Let(name, definition, plan)
    return plan
