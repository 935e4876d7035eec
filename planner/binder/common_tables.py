"""WITH. A CTE is bound when first read, so an unused one is dropped unseen.

One that reads an outer query's columns, or is NOT MATERIALIZED, is bound again at each use. Any other is
read through Refs until the statement is complete and its uses are counted. Being uncorrelated, its Let can
stand at the root.
"""

from dataclasses import replace

from pelton.planner.binder.scopes import CommonTable, Context, Scope
from pelton.planner.binder.syntax import Node, error_at, not_supported, take
from pelton.planner.building import new_let_name
from pelton.planner.plan import Let, Plan, Project, Ref
from pelton.planner.statements import Query


def declare_common_tables(node: Node, scope: Scope) -> Scope:
    """`scope` with the CTEs of a WITH clause, each of which sees those before it."""
    definitions, recursive = take(node, "expressions", "recursive")
    declared = set()
    for definition in definitions:
        query, alias, materialized = take(definition, "this", "alias", "materialized")
        name, columns = table_alias(alias)
        key = name.lower()
        if key in declared:
            raise error_at(alias, f'Duplicate CTE name "{name}"')
        declared.add(key)
        table = CommonTable(query, columns, materialized, scope)
        if recursive:
            table.scope = replace(
                scope, common_tables={**scope.common_tables, key: replace(table, scope=None)}
            )
        scope = replace(scope, common_tables={**scope.common_tables, key: table})
    return scope


def table_alias(node: Node | None) -> tuple[str, list[str]]:
    """The name and the column names of `AS name(a, b)`."""
    if node is None:
        return "", []
    columns = take(node, "this", "columns")[1] or []
    for column in columns:
        take(column, "this", "quoted")
    return node.name, [column.name for column in columns]


def read_common_table(node: Node, table: CommonTable) -> Query:
    if table.scope is None:
        raise not_supported(node, "A recursive CTE")
    if table.query is None:
        context = table.scope.context
        query = context.bind_query(table.definition, table.scope)
        names = (*table.column_names, *query.names[len(table.column_names) :])
        query = Query(query.plan, names[: len(query.names)])
        if query.plan.free_columns or table.materialized is False:
            return query
        table.query, table.name = query, new_let_name()
        context.shared.append(table)
    table.uses += 1
    columns = tuple([column.copy() for column in table.query.plan.columns])
    return Query(Ref(table.name, columns, tuple(range(len(columns)))), table.query.names)


def define_common_tables(plan: Plan, context: Context) -> Plan:
    """`plan` with each CTE that was read once in place of its Ref, and beneath a Let for each other."""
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
